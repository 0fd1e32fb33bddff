"""One suite for the built-in vector index, sqlite-vec, Chroma, and Qdrant in its local mode."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import numpy as np
import pytest
from chromadb.api.models.Collection import Collection

from benchmarks import corpus
from continuum import ContinuumMemory, InvalidInput, TierUnavailable
from continuum.search.vectors import chroma, external, qdrant, sqlite_vec
from continuum.search.vectors.choice import factory
from continuum.search.vectors.exact import ExactIndex
from tests.apps.integrations import test_reindex
from tests.contract import test_embedding, test_search
from tests.helpers import WordEmbedder, eventually, found

OTHERS = ["qdrant", "chroma", "sqlite-vec"]
indexes = pytest.mark.parametrize("choice", ["exact", *OTHERS])


class TestContract:
    """The search, embedding and reindex suites, which elsewhere run on the built-in index."""

    @pytest.fixture(autouse=True, params=OTHERS)
    def _on_another_index(self, request, monkeypatch):
        monkeypatch.setenv("CONTINUUM_VECTOR_INDEX", request.param)


def uses_vectors(test):
    """A test whose memory has no embedder never makes a vector index."""
    return "open_memory" in test.__code__.co_varnames or "store" in test.__code__.co_varnames


for _module in (test_search, test_embedding, test_reindex):
    for _name, _test in vars(_module).items():
        if _name.startswith("test_") and uses_vectors(_test):
            setattr(TestContract, _name, staticmethod(_test))


async def follows_changes(open_memory, choice, points):
    """`points` gives the number of vectors in each of the engine's collections."""
    embedder = WordEmbedder(synonyms={"hound": "dog", "feline": "cat"})
    reader = await open_memory(embedder=embedder, settings={"vector_index": choice})
    writer = await open_memory(embedder=embedder)
    await writer.remember("dog", key="pet")
    await writer.remember("teapot")
    assert (await found(reader, "hound"), points()) == (["pet"], [2])
    await writer.update("pet", "cat")
    assert (await found(reader, "hound"), await found(reader, "feline")) == ([], ["pet"])
    await writer.delete("pet")
    assert (await found(reader, "feline"), points()) == ([], [1])
    await reader.aclose()

    async def emptied():
        return points() == []

    await eventually(emptied)


async def test_qdrant_follows_another_process_s_changes(open_memory, monkeypatch):
    link = qdrant.Qdrant(None)
    monkeypatch.setattr(qdrant, "Qdrant", lambda url: link)

    def count():
        names = [each.name for each in link.client.get_collections().collections]
        return [link.client.count(name).count for name in names]

    await follows_changes(open_memory, "qdrant", lambda: link.thread.submit(count).result())


@pytest.fixture
async def chroma_server(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    program, url = Path(sys.executable).with_name("chroma"), f"http://127.0.0.1:{port}"
    command = [program, "run", "--path", tmp_path / "chroma", "--host", "127.0.0.1"]
    environment = os.environ | {"ANONYMIZED_TELEMETRY": "False", "HOME": str(tmp_path)}

    async def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        [*command, "--port", str(port)], env=environment, stdout=subprocess.DEVNULL
    ) as server:
        try:
            await eventually(listening, timeout=60)
            yield url
        finally:
            server.kill()


async def test_a_chroma_server_follows_another_process_s_changes(open_memory, chroma_server):
    place = f"{chroma_server}/api/v2/tenants/default_tenant/databases/default_database/collections"

    def points():
        return [httpx.get(f"{place}/{each['id']}/count").json() for each in httpx.get(place).json()]

    await follows_changes(open_memory, f"chroma:{chroma_server}", points)


async def test_chroma_has_no_telemetry_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "True")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    link = chroma.Chroma(None)
    index = link.index(16)
    index.put(0, vector := units(np.random.default_rng(0), 1))
    await index.similarities(vector[0], 1)
    assert link._client.get_settings().anonymized_telemetry is False
    assert list(tmp_path.iterdir())
    index.close()
    assert link.thread.submit(lambda: list(tmp_path.iterdir())).result() == []


@pytest.mark.parametrize("choice", OTHERS)
async def test_a_saved_index_gives_another_engine_its_vectors(open_memory, choice):
    writer = await open_memory(embedder=WordEmbedder(dimensions=64))
    await writer.remember("dog", key="dog")
    await corpus.fill(writer, 0, 260)
    embedder = WordEmbedder(dimensions=64, synonyms={"hound": "dog"})
    reader = await open_memory(embedder=embedder, settings={"vector_index": choice})
    assert await found(reader, "hound", limit=1) == ["dog"]
    assert embedder.count == 1


async def test_chroma_cloud_is_never_asked_for_over_300(monkeypatch):
    local = chroma.Chroma(None)
    link = chroma.Chroma("https://api.trychroma.com")
    monkeypatch.setattr(link, "_connect", local._connect)  # so nothing leaves this process
    sizes = []

    def measured(name, size):
        call = getattr(Collection, name)

        def measuring(self, first, *rest, **options):
            sizes.append((name, size(first, options)))
            return call(self, first, *rest, **options)

        monkeypatch.setattr(Collection, name, measuring)

    measured("upsert", lambda ids, _: len(ids))
    measured("delete", lambda ids, _: len(ids))
    measured("query", lambda _, options: options["n_results"])
    index, vectors = link.index(16), units(np.random.default_rng(0), 700)
    for row, vector in enumerate(vectors):
        index.put(row, vector[None])
    assert (await index.similarities(vectors[5], 700)).argmax() == 5
    for row in range(400):
        index.remove(row)
    assert (await index.similarities(vectors[500], 700)).argmax() == 500
    index.close()
    link.thread.submit(local._closing.close).result()
    assert {name for name, size in sizes if size == 300} == {"upsert", "delete", "query"}
    assert max(size for _, size in sizes) == 300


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
    monkeypatch.setattr(external, "_NEAREST", 5)
    monkeypatch.setattr(sqlite_vec, "_MOST_NEAREST", 10)
    embedder = WordEmbedder(synonyms={"hound": "dog"})
    memory = await open_memory(embedder=embedder, settings={"vector_index": choice})
    await memory.put_many({"content": "dog", "tier": "slow"} for _ in range(20))
    await memory.remember("a dog sleeps", key="far", tags=["wanted"])
    assert await found(memory, "hound", tags="wanted") == ["far"]


@pytest.mark.parametrize("engine", ["Qdrant", "Chroma"])
async def test_a_server_that_is_down_fails_searches_but_no_write(open_memory, monkeypatch, engine):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.socket() as deaf:  # bound but not listening, so it refuses
        deaf.bind(("127.0.0.1", 0))
        settings = {"vector_index": f"{engine.lower()}:http://127.0.0.1:{deaf.getsockname()[1]}"}
        memory = await open_memory(embedder=WordEmbedder(), settings=settings)
        await memory.remember("dog", key="dog")
        with pytest.raises(TierUnavailable, match=engine):
            await memory.search("dog")
        assert (await memory.get("dog")).content == "dog"


async def test_an_index_is_named_by_import_path_and_a_wrong_name_is_refused():
    assert factory("continuum.search.vectors.exact:ExactIndex") is ExactIndex
    for choice in ("faiss", "absent.module:Index", "math:pi", "qdrant:localhost", "chroma:x"):
        with pytest.raises(InvalidInput, match="vector_index"):
            await ContinuumMemory.open(":memory:", settings={"vector_index": choice})
