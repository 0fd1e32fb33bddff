"""A debate over HTTP, from its first turn to its deletion."""

import pytest

from tests.unit.knowledge.outcomes import write_theme


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_debate_is_run_read_and_deleted(client):
    opening = {"id": "team/q1", "topic": "Which queue should carry orders?"}
    assert (await client.post("/api/running-debates", json=opening)).json()["round"] == 1
    said = await client.post("/api/debate-turns/team/q1", json={"agent": "ana", "text": "SQS"})
    assert said.status_code == 201
    ends = [await client.post("/api/debate-rounds/team/q1", json={"round": 1}) for _ in range(2)]
    assert [end.status_code for end in ends] == [200, 409]
    running = (await client.get("/api/running-debates/team/q1")).json()
    assert (running["round"], running["turns"]) == (2, [said.json()])
    assert "- ana: SQS" in (await client.get("/api/debate-transcripts/team/q1")).json()["text"]

    outcome = opening | {"conclusion": "Use SQS", "confidence": 0.8}
    assert (await client.post("/api/debates", json=outcome)).status_code == 201
    later = outcome | {"id": "q2", "conclusion": "Use Kafka", "supersedes": ["team/q1"]}
    await client.post("/api/debates", json=later)
    details = (await client.get("/api/debate-details/team/q1")).json()
    assert (details["debate"]["standing"], details["turns"]) == ("superseded", [said.json()])

    assert (await client.delete("/api/debates/team/q1")).json() == {"deleted": 4}
    assert (await client.delete("/api/debates/team/q1")).status_code == 404
    assert (await client.get("/api/running-debates/team/q1")).status_code == 404


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_result_is_recorded_audited_and_counted(client):
    outcome = {"id": "team/q1", "topic": "Which queue?", "conclusion": "SQS", "confidence": 0.8}
    votes = {"agreed": ["ana"], "confidences": {"ana": 1}, "rationale": "No servers"}
    assert (await client.post("/api/debates", json=outcome | votes)).status_code == 201
    route = "/api/debate-results/team/q1"
    debate = (await client.put(route, json={"worked": False, "note": "It reorders"})).json()
    assert (debate["rationale"], debate["result"]["note"]) == ("No servers", "It reorders")
    (record,) = (await client.get("/api/track-records", params={"topic": "queue"})).json()
    assert (record["votes"], record["calibration"]["brier"]) == ({"right": 0, "of": 1}, 1)
    (event,) = (await client.get("/api/audit")).json()["events"]
    assert (event["action"], event["key"]) == ("record_result", "debate:team/q1:result")
    assert (await client.put(route, json={"worked": "no"})).is_client_error
    assert (await client.put(route, json={"worked": None})).json()["result"] is None
    assert (await client.put("/api/debate-results/q2", json={"worked": True})).status_code == 404


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_waiting_pattern_is_listed_with_the_results_that_relied_on_it(client, coordinator):
    await write_theme(coordinator.memory, scope="shared")
    await coordinator.promote()
    (pattern,) = (await client.get("/api/waiting-patterns")).json()
    await coordinator.memory.remember("A private namesake", key=pattern["key"])
    outcome = {"id": "q1", "topic": "Which queue?", "conclusion": "SQS", "confidence": 0.5}
    basis = {"relied_on": [pattern["key"]], "relied_scope": "shared"}
    assert (await client.post("/api/debates", json=outcome | basis)).status_code == 201
    await client.put("/api/debate-results/q1", json={"worked": True})
    (listed,) = (await client.get("/api/waiting-patterns")).json()
    assert (listed["key"], listed["worked"], listed["failed"]) == (pattern["key"], 1, 0)
