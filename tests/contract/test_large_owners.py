"""Owners that are searched in SQL give what the in-process index gives."""

import pytest

from benchmarks import corpus
from continuum.memory import inside
from tests.helpers import found

SMALL_BUDGET = {"index_bytes": 200_000}


@pytest.fixture
async def filled(open_memory):
    memory = await open_memory(embedder=corpus.embedder())
    await memory.put_many(
        {
            "content": corpus.text(n),
            "key": f"k{n}",
            "tier": "slow",
            "metadata": {"n": n, "a": {"b": n % 50}},
        }
        | ({"tags": ["rare"], "kind": "lesson", "author": "Ana"} if n % 50 == 0 else {})
        for n in range(600)
    )
    await corpus.settle(memory)
    return memory


@pytest.mark.parametrize("indexed", [False, True])
async def test_candidates_rank_like_the_whole_index(filled, open_memory, store, indexed):
    large = await open_memory(embedder=corpus.embedder(), settings=SMALL_BUDGET)
    storage, _ = inside(large)
    if indexed:
        built = [await storage.build_indexes() for _ in range(2)]
        assert built == [0 if store.backend == "sqlite" else 3, 0]
    for number, filters in enumerate(
        [
            {},
            {"tags": "rare"},
            {"kinds": "lesson", "author": "Ana", "prefix": "k", "tiers": "slow"},
            {"where": {"n": {"$gte": 150}}, "since": "2020-01-01T00:00Z"},
            {"where": {"a.b": 0}},
        ]
    ):
        words = " ".join(corpus.text(50 * number).split()[:4] + corpus.text(550).split()[:2])
        expected = await found(filled, words, limit=2, touch=False, **filters)
        assert len(expected) == 2
        storage._runtime.index.close()  # or earlier candidates would still be loaded
        assert await found(large, words, limit=2, touch=False, **filters) == expected
    assert storage._runtime.index._bytes < inside(filled)[0]._runtime.index._bytes / 1.5


async def test_a_large_owner_s_drafts_edits_and_deletes_show_at_once(filled, open_memory, clock):
    large = await open_memory(embedder=corpus.embedder(), settings=SMALL_BUDGET)
    await filled.put("a walrus draft", key="k1", tier="medium")
    await large.put("a walrus in this process", key="fast")
    assert sorted(await found(large, "walrus")) == ["fast", "k1"]
    assert "k1" not in await found(large, corpus.text(1))
    before = clock.now()
    clock.advance(1)
    await filled.update("k2", "北京烤鸭 and a walrus")
    await filled.delete("k1")
    assert sorted(await found(large, "walrus")) == ["fast", "k2"]
    fresh = await open_memory(settings=SMALL_BUDGET)
    assert (await found(fresh, corpus.text(2), as_of=before))[0] == "k2"
    assert await found(await open_memory(settings=SMALL_BUDGET), "北京") == ["k2"]


async def test_only_a_second_search_loads_an_owner_that_is_slow_to_load(filled, open_memory, store):
    await store.query("DELETE FROM continuum_index_heads")
    memory = await open_memory(embedder=corpus.embedder(), settings={"quick_load": 100})
    sizes = []
    for _ in range(2):
        assert (await found(memory, corpus.text(7)))[0] == "k7"
        sizes.append(inside(memory)[0]._runtime.index._bytes)
    assert sizes[0] < sizes[1] / 2


@pytest.mark.parametrize("backend", ["postgres"])
async def test_indexes_go_when_their_owner_has_been_erased(filled, open_memory, store):
    storage, _ = inside(await open_memory(settings=SMALL_BUDGET))
    await storage.build_indexes()
    names = "SELECT 1 FROM pg_indexes WHERE schemaname = current_schema() AND indexname ~ 'large'"
    assert len(await store.query(names)) == 3
    await filled.erase(namespace="default")
    await storage.build_indexes()
    assert await store.query(names) == []


async def test_a_large_owner_finds_words_as_they_were_typed(memory, open_memory):
    texts = {"Über": "über alles", "москва": "Это Москва", "Łódź": "in ŁÓDŹ", "dying": "is dying"}
    await memory.put_many({"content": f"filler {n}", "tier": "slow"} for n in range(30))
    await memory.put_many({"content": text, "key": q, "tier": "slow"} for q, text in texts.items())
    large = await open_memory(settings={"index_bytes": 10_000})
    await inside(large)[0].build_indexes()
    assert [await found(large, query) for query in texts] == [[query] for query in texts]
