"""Replacing a fact over HTTP."""

from continuum import ContinuumMemory, TierUnavailable


async def add(client, content, **body):
    reply = await client.post("/api/memory", json={"content": content, **body})
    assert reply.status_code == 201, reply.text
    return reply.json()


async def live(client):
    return [row["key"] for row in (await client.get("/api/memory")).json()["entries"]]


async def test_a_new_fact_comes_with_its_neighbours_and_can_replace_them(client):
    assert (await add(client, "The rate limit is 100", key="a"))["similar"] == []
    second = await add(client, "The rate limit is 500", key="b")
    assert [row["key"] for row in second["similar"]] == ["a"]
    found = (await client.get("/api/similar", params={"text": "The rate limit is 500"})).json()
    assert [row["key"] for row in found] == ["b", "a"]
    assert found[1]["score"] == second["similar"][0]["score"]

    await client.post("/api/supersede/a", params={"by": "b"}, json={"reason": "Raised"})
    assert (await client.get("/api/provenance/a")).json()["reason"] == "Raised"
    await client.post("/api/restore/a")
    assert (await add(client, "There is no limit", key="c", replaces=["a", "b"]))["similar"] == []
    assert await live(client) == ["c"]
    missing = await client.post("/api/memory", json={"content": "x", "replaces": "nowhere"})
    assert missing.status_code == 404
    await client.post("/api/retract/c")
    assert await live(client) == []


async def test_a_write_stands_when_its_neighbours_cannot_be_found(client, monkeypatch):
    async def failing(self, text, limit):
        raise TierUnavailable("Postgres is out of reach.")

    monkeypatch.setattr(ContinuumMemory, "similar", failing)
    assert (await add(client, "The rate limit is 100", key="a"))["similar"] is None
    assert await live(client) == ["a"]
