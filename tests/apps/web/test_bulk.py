"""Naming all matches, and acting on many entries, over HTTP."""

from coordinator.apps.web.routes import bulk
from tests.apps.web.support import on_sqlite
from tests.helpers import keys


def named(*names):
    return [{"key": name} for name in names]


async def test_each_entry_is_changed_or_skipped_on_its_own(client, memory):
    await memory.remember("one", key="a", tags=["Smith, John"], metadata={"n": 2**60 + 1})
    await memory.remember("two", key="b", tags=["new"])

    async def change(action, entries, **rest):
        body = {"action": action, "entries": entries, **rest}
        return (await client.post("/api/bulk", json=body)).json()

    gone = {"index": 1, "reason": "It was deleted or archived meanwhile."}
    untagged = await memory.get("a", touch=False)
    tally = await change("tag", named("a", "absent", "b"), tags=["new"])
    assert (tally["done"], tally["skipped"]) == (2, [gone])
    first, second = [await memory.get(key, touch=False) for key in "ab"]
    assert [(c["index"], c["was"], c["entry"]["version"]) for c in tally["changed"]] == [
        (0, untagged.version, first.version),
        (2, second.version, second.version),
    ]
    assert (set(first.tags), first.metadata) == ({"Smith, John", "new"}, {"n": 2**60 + 1})
    assert (first.reads, len(await memory.history("b"))) == (0, 1)
    await change("untag", named("a"), tags=["new"])
    await change("pin", named("a"))
    first = await memory.get("a")
    assert (first.tags, first.pinned) == (("Smith, John",), True)
    assert "tags are needed" in (await change("tag", named("a")))["detail"]

    await memory.update("b", "two, edited")
    seen = [
        {"key": "a", "if_version": str(first.version)},
        {"key": "b", "if_version": second.version},
    ]
    for _ in range(2):  # a repeat, as after a lost reply, gives the same account
        tally = (await client.request("DELETE", "/api/bulk", json={"entries": seen})).json()
        assert tally == {
            "done": 1,
            "skipped": [{"index": 1, "reason": "Somebody changed it meanwhile."}],
        }
    assert await keys(memory) == ["b"]


@on_sqlite
async def test_matches_are_those_of_the_listing_and_say_when_they_stop(client, memory, monkeypatch):
    for profile in ("default", "other"):
        await memory.view(profile=profile).remember("tea " * 100, key=profile, tags=["drink"])
    await memory.remember("bread", key="food")

    async def matches(**params):
        found = (await client.get("/api/matches", params=params)).json()
        assert all(len(entry["content"]) <= 100 for entry in found["entries"])
        return sorted(entry["key"] for entry in found["entries"]), found["truncated"]

    for narrowing in ({"q": "tea"}, {"tag": "drink"}):
        assert await matches(**narrowing) == (["default"], False)
        assert await matches(**narrowing, all_profiles=True) == (["default", "other"], False)
    assert (await memory.get("default", touch=False)).reads == 0
    monkeypatch.setattr(bulk, "_MOST_LISTED", 1)
    assert await matches() == (["food"], True)
