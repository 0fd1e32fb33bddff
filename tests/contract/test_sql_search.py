"""Whenever the matches fit the limit, a search in SQL finds what a loaded index finds."""

import random

import pytest

from benchmarks import corpus
from continuum.memory import inside
from continuum.search.large import candidates
from tests.helpers import WordEmbedder, found

pytestmark = pytest.mark.parametrize("backend", ["sqlite", "postgres"])

IN_SQL = {"index_bytes": 10_000}
# Each group is ways to write one term.
SPELLINGS = [
    ["école", "ECOLE", "l'école", "e\u0301cole", "ÉCOLE"],
    ["Straße", "strasse", "STRASSE"],
    ["Łódź", "lodz", "ŁÓDŹ"],
    ["Москва", "МОСКВА", "москва"],
    ["北京烤鸭", "北京", "京"],
    ["ﬁle", "files", "ＦＩＬＥ", "src/file.py"],
    ["getUserName", "user_name", "users"],
    ["dying", "die", "dies"],
    ["possibility", "possible"],
    ["happy", "happiness"],
    ["using", "use"],
    ["C++", "c++"],
    ["שָׁלוֹם", "שלום"],
    ["3.14", "v3.14"],
]
FILTERS = [
    {},
    {"tags": "t1"},
    {"where": {"customer": "c3"}},
    {"where": {"n": {"$gte": 140}}},
    {"where": {"shade": {"$ne": "grey"}}},  # this one cannot be put in SQL
    {"prefix": "k1", "kinds": "lesson"},
    {"author": "Zoë"},
]


def entry(number, chance):
    words = [chance.choice(group) for group in chance.sample(SPELLINGS, chance.randrange(3))]
    return {
        "content": " ".join(["deploy note", *corpus.text(number).split()[:3], *words]),
        "key": f"k{number}" if number % 40 else f"k{number}-walrus",
        "tier": "slow",
        "kind": "lesson" if number % 7 == 0 else "fact",
        "tags": [f"t{number % 25}"],
        "author": "Zoë" if number % 30 == 0 else None,
        "occurred_at": "2025-05-08T10:00Z" if number % 45 == 1 else None,
        "metadata": {
            "customer": f"c{number // 5}",
            "n": number,
            "shade": "grey" if number % 20 else "red",
        },
    }


@pytest.fixture(autouse=True)
def _few_candidates(monkeypatch):
    """So that a small store meets the cuts that a large one does."""
    monkeypatch.setattr(candidates, "_FEWEST", 3)
    monkeypatch.setattr(candidates, "_ALL_NARROWED", 5)
    monkeypatch.setattr(candidates, "_UNFILTERED", 2)
    monkeypatch.setattr(candidates, "_MOST_HOLDERS", 20)


@pytest.mark.parametrize("embedded", [False, True])
async def test_both_ways_find_the_same_set(open_memory, embedded):
    chance = random.Random(embedded)
    options = {"embedder": WordEmbedder(synonyms={"ship": "deploy"})} if embedded else {}
    loaded = await open_memory(**options)
    await loaded.put_many(entry(number, chance) for number in range(150))
    await corpus.settle(loaded)
    large = await open_memory(settings=IN_SQL, **options)
    storage, _ = inside(large)
    await storage.build_indexes()
    queries = [chance.choice(group) for group in SPELLINGS]
    queries += ["deploy", "ship note", "walrus", "t3", "zoe deploy", "on 2025-05-08", "narwhal"]
    compared = 0
    for query in queries:
        for filters in [{}, *chance.sample(FILTERS[1:], 2)]:
            expected = await found(loaded, query, limit=40, touch=False, **filters)
            if len(expected) < 40:
                storage._runtime.index.close()  # or earlier candidates would still be loaded
                limit = len(expected) + chance.randrange(2) or 1
                actual = await found(large, query, limit=limit, touch=False, **filters)
                assert set(actual) == set(expected), (query, filters)
                compared += bool(expected)
    assert compared > 30


async def test_a_first_filtered_search_finds_every_match(memory, open_memory, store, monkeypatch):
    """With a saved index, and in SQL without one, among entries that all score the same."""
    monkeypatch.setattr("continuum.search.lazy_records._NARROW_AT", 100)
    await memory.put_many(
        {"content": "deploy the build", "key": f"k{n}", "tier": "slow", "metadata": {"c": n // 5}}
        for n in range(400)
    )
    await corpus.settle(memory)
    for settings in ({}, IN_SQL):
        for customer in (0, 40, 79):
            fresh = await open_memory(settings=settings)
            keys = await found(fresh, "deploy", where={"c": customer}, touch=False)
            assert set(keys) == {f"k{5 * customer + n}" for n in range(5)}
