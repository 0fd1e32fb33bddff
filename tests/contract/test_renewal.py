"""A store whose long entries were cut by characters keeps working, and gets new vectors."""

import pytest

from continuum.search.embedding import chunks
from continuum.search.embedding.runner import Model
from coordinator import Worker
from tests.helpers import WordEmbedder, eventually, found

FILLER = " ".join(
    f"Line {n} of the manual is about topic{n} and subject{n} only." for n in range(60)
)
LONG = f"{FILLER} The dog sleeps beside the old kitchen stove."
QUERY = "hound naps"


def embedder(*, free):
    made = WordEmbedder(synonyms={"hound": "dog", "naps": "sleeps"})
    made.free = free
    return made


async def cut_by_characters(_, texts):
    def windows(text):
        span = len(text) - 900
        steps = -(-span // 800)
        return [text[span * step // steps :][:900] for step in range(steps + 1)]

    return [chunks.Cut(windows(text) if len(text) > 1000 else [text], True) for text in texts]


@pytest.fixture(autouse=True)
async def _old_store(store, clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Model, "cut", cut_by_characters)
        async with store.open(clock=clock, embedder=embedder(free=False)) as memory:
            for key, text in {"long": LONG, "copy": LONG, "short": "The cat purrs."}.items():
                await memory.remember(text, key=key)
            await memory.search("cat")
    await store.query("DELETE FROM continuum_meta WHERE name = 'cut_by_sentences'")


async def test_a_free_embedder_renews_in_a_worker(open_memory):
    reader = await open_memory(embedder=embedder(free=False))
    assert await found(reader, QUERY) == []
    await Worker(await open_memory(embedder=embedder(free=True))).run_once()

    async def both_found():
        return sorted(await found(reader, QUERY)) == ["copy", "long"]

    await eventually(both_found)
    assert (await reader.search(QUERY))[0].passage == "The dog sleeps beside the old kitchen stove."


async def test_a_paid_embedder_renews_only_on_reindex(open_memory):
    paid = embedder(free=False)
    memory = await open_memory(embedder=paid)
    assert sorted(await found(memory, "topic7")) == ["copy", "long"]
    await Worker(memory).run_once()
    assert paid.count == 1  # the query
    assert await memory.reindex() == 2
    assert sorted(await found(memory, QUERY)) == ["copy", "long"]
    assert await memory.reindex() == 0
