"""Forgetting a topic, and a profile's time zone, over HTTP."""


async def test_a_topic_is_previewed_and_then_deleted(client):
    await client.post("/api/memory", json={"key": "k", "content": "Daniel likes jazz"})
    for body, status in (({}, 200), ({"mode": "delete"}, 404)):
        report = (await client.post("/api/forget", json={"topic": "Daniel", **body})).json()
        assert [entry["key"] for entry in report["matches"]] == ["k"]
        assert (await client.get("/api/memory/k")).status_code == status


async def test_a_profile_has_a_time_zone(client):
    await client.put("/api/time-zone", json={"zone": "Asia/Tokyo"})
    assert (await client.put("/api/time-zone", json={"zone": "Nowhere"})).is_client_error
    assert (await client.get("/api/time-zone")).json() == {"zone": "Asia/Tokyo"}
    assert (await client.get("/api/time-zone", params={"profile": "b"})).json() == {"zone": None}
