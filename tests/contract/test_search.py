"""Search, filters and the past."""

import time
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from tests.helpers import WordEmbedder, found, keys


async def test_search_covers_every_tier_and_explains_its_scores(open_memory):
    memory = await open_memory(embedder=WordEmbedder())
    for tier in ("fast", "medium", "slow", "glacial", "mound"):
        await memory.put(f"deploying the {tier} service", key=tier, tier=tier)
    await memory.put("deploy secretly", key="unindexed", tier="slow", index=False)
    await memory.put("lunch menu", key="unrelated", tier="slow")
    hits = await memory.search("deploys")
    assert sorted(hit.entry.key for hit in hits) == ["fast", "glacial", "medium", "mound", "slow"]
    for hit in hits:
        assert 0 < hit.score <= 1
        assert sum(hit.why.values()) == pytest.approx(hit.score)
    assert await memory.search("quantum chromodynamics") == []


async def test_ties_break_by_key_and_pages_join_up(memory):
    names = [f"k{n:02}" for n in range(60)]
    await memory.put_many({"content": "same words", "key": k, "tier": "slow"} for k in names[::-1])
    pages = [
        await found(memory, "words", limit=7, offset=at, touch=False) for at in range(0, 63, 7)
    ]
    assert [key for page in pages for key in page] == names


async def test_another_process_s_changes_show_at_once(memory, open_memory):
    other = await open_memory()
    for tier in ("medium", "slow"):
        assert await found(memory, "walrus") == []
        await other.put("a walrus", key="k", tier=tier)
        assert await found(memory, "walrus") == ["k"]
        await other.update("k", "a narwhal")
        assert (await found(memory, "walrus"), await found(memory, "narwhal")) == ([], ["k"])
        assert await memory.get("k")
        await other.delete("k")
        assert (await memory.get("k"), await found(memory, "narwhal")) == (None, [])


async def test_a_hit_counts_as_a_read(memory):
    await memory.put("a walrus", key="k", tier="slow")
    await memory.search("walrus")
    await memory.search("walrus", touch=False)
    assert (await memory.get("k", touch=False)).reads == 1


@pytest.mark.parametrize("embedder", [None, WordEmbedder()])
async def test_a_query_equal_to_a_text_finds_it_first(open_memory, embedder):
    memory = await open_memory(embedder=embedder)
    texts = ["red apples", "red apples red apples", "apples red", "the who", "?!", "Red apples"]
    for number, text in enumerate(texts):
        await memory.put(text, key=str(number), tier="slow", author="ana" if number % 2 else None)
    for text in texts:
        assert (await memory.search(text))[0].entry.content == text


async def test_a_small_tenant_gets_its_own_best_ten(open_memory):
    memory = await open_memory(embedder=WordEmbedder(dimensions=64))
    crowd = ({"content": f"green tea {n % 50}", "tier": "slow"} for n in range(5000))
    await memory.view(namespace="large").put_many(crowd)
    small = memory.view(namespace="small")
    await small.put_many(
        {"content": f"{'green ' * (n < 10)}tea with milk", "key": f"k{n}", "tier": "slow"}
        for n in range(20)
    )
    assert sorted(await found(small, "green tea")) == [f"k{n}" for n in range(10)]


async def test_filters_apply_before_the_cut(memory):
    await memory.put_many({"content": "green tea", "tier": "slow"} for _ in range(200))
    await memory.put("tea and many other drinks", key="k", tier="slow", tags=["rare"])
    assert await found(memory, "green tea", tags=["rare"], limit=1) == ["k"]


async def test_each_filter_means_the_same_in_listings_and_search(memory):
    await memory.put("text", key="other", tier="glacial")
    view = memory.view(session="s", round=2)
    for tier in ("fast", "medium", "slow"):
        details = {"kind": "lesson", "scope": "shared", "tags": ["a", "b"], "author": "Ana"}
        await view.put("text", key=f"x%{tier}", tier=tier, metadata={"a": {"b": 1}}, **details)
    for filters in (
        {"prefix": "x%"},
        {"kinds": ["lesson"]},
        {"scopes": "shared"},
        {"tiers": ["fast", "medium", "slow"]},
        {"tags": ["a", "b"]},
        {"author": "Ana"},
        {"session": "s"},
        {"round": 2},
        {"where": {"a.b": 1}},
    ):
        assert await keys(memory, **filters) == ["x%fast", "x%medium", "x%slow"]
        assert sorted(await found(memory, "text", **filters)) == await keys(memory, **filters)


async def test_metadata_tests_are_typed(memory):
    for tier in ("fast", "medium", "slow"):
        for n in (9, 10, "x", True):
            await memory.put("text", key=f"{tier}{n}", tier=tier, metadata={"n": n})
    expected = ["fast10", "medium10", "slow10"]
    assert await keys(memory, where={"n": {"$gte": 10}}) == expected
    assert sorted(await found(memory, "text", where={"n": {"$gte": 10}})) == expected


async def test_a_time_range_is_the_same_in_any_zone(memory, clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        try:
            clock.advance(1800)
            entry = await memory.put("text", key="k", tier="slow")
            assert entry.created_at == datetime(2026, 1, 1, 0, 30, tzinfo=UTC)
            for since, until, expected in (
                ("2026-01-01T00:00Z", "2026-01-01T01:00Z", ["k"]),
                ("2026-01-01T13:00+13:00", "2026-01-01T14:00+13:00", ["k"]),
                ("2026-01-01T00:00+13:00", "2026-01-01T01:00+13:00", []),
            ):
                assert await keys(memory, since=since, until=until) == expected
                assert await found(memory, "text", since=since, until=until) == expected
        finally:
            patch.undo()
            time.tzset()


async def test_an_expired_entry_is_missed_without_a_sweep(memory, clock):
    for tier in ("fast", "medium", "slow", "mound"):
        await memory.put("text", key=tier, tier=tier, ttl=1)
    assert len(await found(memory, "text")) == 4
    clock.advance(2)
    assert [await memory.get(tier) for tier in ("fast", "medium", "slow", "mound")] == [None] * 4
    assert (await found(memory, "text", archived=True), await keys(memory)) == ([], [])


async def test_as_of_finds_what_was_true_then(memory, clock):
    start = clock.now()
    clock.advance(10)
    await memory.remember("Ana works at Acme", key="job")
    before = clock.now()
    clock.advance(10)
    await memory.remember("Ana works at Bolt", key="job")
    for as_of, expected in (
        (None, ["Bolt"]),
        (before, ["Acme"]),
        (start, []),
        (clock.now(), ["Bolt"]),
    ):
        hits = await memory.search("where does Ana work", as_of=as_of)
        assert [hit.entry.content[-4:] for hit in hits] == expected
    assert [entry.content[-4:] for entry in await memory.history("job")] == ["Acme", "Bolt"]


async def test_any_script_and_any_punctuation_can_be_searched(memory):
    uuid = str(uuid4())
    texts = {
        "北京": "我喜欢北京烤鸭",
        "C++": "written in C++",
        "C": "written in C",
        "a-b": "the a-b test",
        "cafe": "Café crème",
        "user name": "call getUserName first",
        "नमस्ते": "नमस्ते दुनिया",
        uuid: f"request {uuid} failed",
    }
    await memory.put_many(
        {"content": text, "key": key, "tier": "slow"} for key, text in texts.items()
    )
    for query in texts:
        assert await found(memory, query) == [query]
    for query in ('"', "!", "NEAR(", "", "%", "' OR 1=1 --"):
        assert set(await found(memory, query)) <= {uuid}


async def test_an_answer_is_found_through_the_turn_before_it(memory):
    talk = memory.view(session="chat")
    turns = ["Nice weather.", "Yes.", "Indeed.", "What is your puppy called?", "Biscuit!"]
    for number, text in enumerate(turns):
        await talk.put(text, key=str(number), tier="slow", author=("Ana", "Ben")[number % 2])
    assert (await found(memory, "puppy"))[:2] == ["3", "4"]


async def test_indexes_stay_within_their_budget_and_reload(open_memory):
    memory = await open_memory(settings={"index_bytes": 45_000})
    views = [memory.view(namespace=f"n{number}") for number in range(6)]
    for view in views:
        await view.put_many({"content": f"note {n}", "tier": "slow"} for n in range(8))
    for view in views * 2:
        assert len(await view.search("note")) == 8
        assert memory._runtime.index._bytes <= 45_000


async def test_a_named_author_and_a_named_date_lift_their_entries(memory):
    for author in ("Ana", "Ben"):
        for month in (5, 6):
            when = datetime(2023, month, 8, tzinfo=UTC)
            details = {"key": f"{author}{month}", "author": author, "occurred_at": when}
            await memory.view(session=details["key"]).remember("went hiking", **details)
    assert (await found(memory, "Did Ben go hiking in May?"))[0] == "Ben5"
    assert (await found(memory, "Ana's hiking on 2023-06-08"))[0] == "Ana6"


async def test_one_author_s_notes_are_no_conversation(memory):
    for text in ("What about the walrus?", "Lunch is at noon."):
        await memory.remember(text, key=text, author="Ana")
    assert await found(memory, "walrus") == ["What about the walrus?"]


async def test_of_two_entries_with_a_changed_value_the_newer_is_first(memory, clock):
    await memory.remember("The rate limit is 100 requests a minute, the limit for all", key="old")
    clock.advance(5)
    await memory.remember("The rate limit is 500 requests a minute", key="new")
    hits = await memory.search("rate limit", touch=False)
    assert [hit.entry.key for hit in hits] == ["new", "old"]
    assert hits[0].why["newer"] > 0
    assert await found(memory, "rate limit", limit=1) == ["new"]
    assert await found(memory, "rate limit of 100") == ["old", "new"]
