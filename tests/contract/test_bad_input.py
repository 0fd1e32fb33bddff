"""Bad input names its field and writes nothing."""

from datetime import datetime

import pytest

from continuum import InvalidInput
from tests.helpers import keys


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


BAD = [
    *(
        case
        for text in ("a\x00b", "\ud800")
        for case in (
            ("content", text),
            ("key", text),
            ("tags", [text]),
            ("author", text),
            ("metadata", {"a": text}),
            ("metadata", {text: 1}),
        )
    ),
    ("content", "x" * (2**20 + 1)),
    ("content", ""),
    ("content", 7),
    ("key", "k" * 513),
    ("key", ""),
    ("tags", [str(n) for n in range(65)]),
    ("metadata", {"a": "x" * 2**16}),
    ("metadata", nested(33)),
    ("metadata", {"a": float("nan")}),
    ("metadata", {"a": object()}),
    ("kind", "rumour"),
    ("kind", "consensus"),
    ("scope", "world"),
    ("confidence", 1.5),
    ("ttl", 0),
    ("ttl", "soon"),
    ("sliding", True),
    ("occurred_at", datetime(2024, 1, 1)),  # noqa: DTZ001
    ("if_version", -1),
]


async def test_bad_fields_get_the_same_error_on_every_tier(memory):
    for field, value in BAD:
        messages = set()
        for tier in ("fast", "medium", "slow"):
            with pytest.raises(InvalidInput, match=field) as caught:
                await memory.put(**{"content": "text", "tier": tier, field: value})
            messages.add(str(caught.value))
        assert len(messages) == 1
    assert await keys(memory) == []


async def test_values_at_the_limits_are_taken(memory):
    limits = {"key": "k" * 512, "tags": [str(n) for n in range(64)], "metadata": nested(32)}
    for tier in ("fast", "medium", "slow"):
        await memory.put("x" * 2**20, tier=tier, **limits)
        assert len((await memory.get(limits["key"])).content) == 2**20


async def test_one_bad_item_stops_the_whole_list(memory):
    with pytest.raises(InvalidInput, match=r"items\[1\]: scope"):
        await memory.put_many(
            [{"content": "a"}, {"content": "b", "tier": "slow", "scope": "session"}]
        )
    with pytest.raises(InvalidInput, match="10,000"):
        await memory.put_many({"content": "a"} for _ in range(10_001))
    assert await keys(memory) == []


async def test_other_calls_check_their_arguments(memory):
    for field, call in (
        ("query", memory.search("a\x00b")),
        ("query", memory.search("\ud800")),
        ("query", memory.search("x" * (2**14 + 1))),
        ("limit", memory.search("text", limit=-1)),
        ("colour", memory.search("text", colour="red")),
        ("where", memory.search("text", where={"n": {"$near": 1}})),
        ("since", keys(memory, since="yesterday")),
        ("key", memory.get("a\x00b")),
        ("key", memory.delete(["k"])),
        ("tier", memory.update("k", tier="slow")),
        ("exactly one", memory.erase()),
        ("exactly one", memory.erase(profile="a", session="b")),
    ):
        with pytest.raises(InvalidInput, match=field):
            await call
