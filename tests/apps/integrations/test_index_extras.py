"""Each outside vector index works with only its own extra installed, as in `make test-lowest`."""

import pytest

from tests.helpers import WordEmbedder, found


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("choice", ["qdrant", "chroma", "sqlite-vec"])
async def test_an_index_finds_by_meaning_and_forgets(open_memory, choice):
    embedder = WordEmbedder(synonyms={"automobile": "car"})
    memory = await open_memory(embedder=embedder, settings={"vector_index": choice})
    for text in ("car", "boat"):
        await memory.remember(text, key=text)
    assert await found(memory, "automobile") == ["car"]
    await memory.delete("car")
    assert await found(memory, "automobile") == []
