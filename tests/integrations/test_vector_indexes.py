"""One suite for the built-in vector index and for Qdrant, in its client's local mode."""

import socket

import numpy as np
import pytest

from continuum import ContinuumMemory, InvalidInput, TierUnavailable
from continuum.search import qdrant
from continuum.search.vectors import ExactIndex, factory
from tests.contract import test_embedding, test_search
from tests.helpers import WordEmbedder, found
from tests.integrations import test_reindex

indexes = pytest.mark.parametrize("choice", ["exact", "qdrant"])


@pytest.fixture
def backend():
    return "sqlite"


class TestContractOnQdrant:
    """The search, embedding and reindex suites, which elsewhere run on the built-in index."""

    @pytest.fixture(autouse=True)
    def _on_qdrant(self, monkeypatch):
        monkeypatch.setenv("CONTINUUM_VECTOR_INDEX", "qdrant")

    async def test_qdrant_follows_another_process_s_changes(self, open_memory, monkeypatch):
        link = qdrant.Qdrant(None)
        monkeypatch.setattr(qdrant, "Qdrant", lambda url: link)
        embedder = WordEmbedder(synonyms={"hound": "dog", "feline": "cat"})
        reader = await open_memory(embedder=embedder)
        writer = await open_memory(embedder=embedder, settings={"vector_index": "exact"})

        def points():
            names = [each.name for each in link.client.get_collections().collections]
            return [link.client.count(name).count for name in names]

        await writer.remember("dog", key="pet")
        await writer.remember("teapot")
        assert (await found(reader, "hound"), points()) == (["pet"], [2])
        await writer.update("pet", "cat")
        assert (await found(reader, "hound"), await found(reader, "feline")) == ([], ["pet"])
        await writer.delete("pet")
        assert (await found(reader, "feline"), points()) == ([], [1])
        await reader.aclose()
        assert link.thread.submit(points).result() == []


for _module in (test_search, test_embedding, test_reindex):
    for _name, _test in vars(_module).items():
        if _name.startswith("test_"):
            setattr(TestContractOnQdrant, _name, staticmethod(_test))


def units(rng, count):
    vectors = rng.standard_normal((count, 16), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@indexes
async def test_each_row_scores_its_best_chunk_and_indexes_are_apart(choice):
    rng, make = np.random.default_rng(0), factory(choice)
    index, other = make(16), make(16)
    (query,) = units(rng, 1)
    assert not (await index.similarities(query, 3)).any()
    rows = {row: units(rng, 1 + row % 3) for row in rng.permutation(40).tolist() if row != 7}
    for row, vectors in rows.items():
        index.put(row, vectors)
    other.put(7, query[None])
    assert (await other.similarities(query, 8))[7] == pytest.approx(1, abs=0.02)
    other.close()
    expected = [(rows[row] @ query).max() if row in rows else 0 for row in range(42)]
    assert await index.similarities(query, 42) == pytest.approx(expected, abs=0.02)
    assert index.bytes > 0
    index.close()


@indexes
async def test_a_filter_reaches_a_related_entry_behind_many_nearer_ones(
    open_memory, monkeypatch, choice
):
    monkeypatch.setattr(qdrant, "_NEAREST", 5)
    embedder = WordEmbedder(synonyms={"hound": "dog"})
    memory = await open_memory(embedder=embedder, settings={"vector_index": choice})
    await memory.put_many({"content": "dog", "tier": "slow"} for _ in range(20))
    await memory.remember("a dog sleeps", key="far", tags=["wanted"])
    assert await found(memory, "hound", tags="wanted") == ["far"]


async def test_a_server_that_is_down_fails_searches_but_no_write(open_memory, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.socket() as deaf:  # bound but not listening, so it refuses
        deaf.bind(("127.0.0.1", 0))
        settings = {"vector_index": f"qdrant:http://127.0.0.1:{deaf.getsockname()[1]}"}
        memory = await open_memory(embedder=WordEmbedder(), settings=settings)
        await memory.remember("dog", key="dog")
        with pytest.raises(TierUnavailable, match="Qdrant"):
            await memory.search("dog")
        assert (await memory.get("dog")).content == "dog"


async def test_an_index_is_named_by_import_path_and_a_wrong_name_is_refused():
    assert factory("continuum.search.vectors:ExactIndex") is ExactIndex
    for choice in ("faiss", "absent.module:Index", "math:pi", "qdrant:localhost"):
        with pytest.raises(InvalidInput, match="vector_index"):
            await ContinuumMemory.open(":memory:", settings={"vector_index": choice})
