"""A debate from a script: each command is a process of its own."""

import pytest

from tests.unit.knowledge.outcomes import outcome, write_theme

TOPIC = "Which queue should carry orders?"


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_debate_is_run_read_overruled_and_deleted(cli):
    assert await cli.json("debate", "open", "q1", TOPIC) == {"round": 1}
    await cli("debate", "say", "q1", "ana", "SQS needs no servers")
    assert await cli.json("debate", "next", "q1", "--note", "Ana wants SQS") == {"round": 2}
    assert "- ana: SQS needs no servers" in (await cli("debate", "transcript", "q1")).stdout
    votes = ("--confidence", 0.8, "--agreed", "ana", "--dissent", "ben=It reorders")
    await cli("debate", "conclude", "q1", "Use SQS", *votes)
    assert "[debate:q1:decision]" in (await cli("context", "orders", "--keys")).stdout

    await cli("debate", "open", "q2", TOPIC)
    later = await cli("debate", "conclude", "q2", "Use Kafka", "--confidence", 1)
    assert "q1 still stands on this: Use SQS" in later.stderr
    await cli("retract", "debate:q1:decision", "--reason", "Too slow")
    shown = (await cli("debate", "show", "q1")).stdout
    for fact in ("retracted", "Too slow", "ben: It reorders", "(note) Ana wants SQS", "no servers"):
        assert fact in shown
    assert "\tretracted\t" in (await cli("debate", "list", "queue")).stdout

    assert "--yes" in (await cli("debate", "delete", "q1", code=2)).stderr
    assert await cli.json("debate", "delete", "q1", "--yes") == {"deleted": 4}
    assert [each["id"] for each in await cli.json("debate", "list")] == ["q2"]


async def test_a_result_is_recorded_shown_and_counted(cli):
    await cli("debate", "open", "q1", TOPIC)
    votes = ("--confidence", 0.8, "--agreed", "ana", "--dissent", "cy=It reorders")
    assert (
        "AGENT=SHARE"
        in (await cli("debate", "conclude", "q1", "SQS", *votes, "--sure", "ana", code=2)).stderr
    )
    reasons = ("--sure", "ana=0.9", "--rationale", "No servers")
    await cli("debate", "conclude", "q1", "Use SQS", *votes, *reasons)
    await cli("debate", "result", "q1", "failed", "--note", "Orders were swapped")
    shown = (await cli("debate", "show", "q1")).stdout
    assert "No servers" in shown and "failed: Orders were swapped" in shown
    records = (await cli("debate", "records")).stdout
    assert "cy\t1\t1 of 1\t1 of 1" in records and "90% sure, right in 0 of 1" in records
    assert (await cli.json("debate", "result", "q1", "unknown"))["result"] is None
    assert await cli.json("debate", "patterns") == []


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_waiting_pattern_is_listed_with_the_results_that_relied_on_it(cli, coordinator):
    await write_theme(coordinator.memory, scope="shared")
    await coordinator.promote()
    (pattern,) = await coordinator.waiting_patterns()
    await coordinator.memory.remember("A private namesake", key=pattern.key)
    await cli("debate", "open", "q1", TOPIC)
    basis = ("--relied-on", pattern.key, "--relied-scope", "shared")
    await cli("debate", "conclude", "q1", "Use SQS", "--confidence", 0.5, *basis)
    await cli("debate", "result", "q1", "worked")
    assert f"{pattern.key}\t1\t0\t" in (await cli("debate", "patterns")).stdout


async def test_debates_are_listed_while_they_run_and_found_by_part_of_a_word(cli):
    await cli("debate", "open", "db", "Should we shard Postgres?")
    assert "--running lists them" in (await cli("debate", "list")).stderr
    (running,) = await cli.json("debate", "list", "--running", "postg")
    assert (running["id"], running["round"], running["turns"]) == ("db", 1, 0)
    assert await cli.json("debate", "list", "--running", "mysql") == []
    await cli("debate", "conclude", "db", "Not yet.", "--confidence", "0.9")
    assert await cli.json("debate", "list", "--running") == []
    assert [each["id"] for each in await cli.json("debate", "list", "postg")] == ["db"]


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_reasons_and_results_stay_with_the_text_that_they_were_about(cli, coordinator):
    await coordinator.commit_debate(outcome(topic=TOPIC, rationale="No servers"))
    await coordinator.record_result("d1", worked=False)
    await coordinator.memory.update("debate:d1:decision", "Use Kafka")
    shown = (await cli("debate", "show", "d1")).stdout
    assert "earlier text's rationale" in shown and "its earlier text failed" in shown
    assert 'Why the earlier text: "No servers"' in (await coordinator.seed(TOPIC)).text
    assert "No servers" not in (await coordinator.context(f"{TOPIC} No servers")).text
