"""A context's lines, the cause of a missing entry, and the profile, over HTTP."""


async def test_a_context_gives_its_lines_and_explains_itself(client):
    for key, content in (("home", "I live in Porto"), ("gone", "I live in Faro")):
        await client.post("/api/memory", json={"key": key, "content": content})
    (first, _) = (await client.get("/api/context")).json()["lines"]
    assert (first["key"], first["words"], first["reason"]) == ("home", "I live in Porto", "hot")
    tight = {"key": "home", "task": "live", "budget": 1}
    assert (await client.get("/api/context/explain", params=tight)).json()["cause"] == "no room"
    assert (await client.get("/api/context/explain", params={"key": "no"})).status_code == 404
    profile = (await client.get("/api/user-profile", params={"keys": True})).json()
    assert "Life and Home" in profile["text"] and "[home] I live in Porto" in profile["text"]
