"""What later debates learn from reasons and results, and what the record keeps."""

import pytest

from continuum import ContinuumMemory, InvalidInput, NotFound
from coordinator import Calibration, Critique, Dissent, HitRate, MemoryCoordinator
from coordinator.knowledge import consensus
from tests.unit.knowledge.outcomes import TOPIC, outcome, write_theme


async def test_a_seed_says_why_and_leads_with_the_dissent_from_a_failure(coordinator):
    dissents = [Dissent("ben", ["It costs too much"]), Dissent("cy", ["Nobody runs backups"])]
    await coordinator.commit_debate(
        outcome(rationale="It has transactions", agreed=["ana"], dissents=dissents)
    )
    assert 'Why: "It has transactions"' in (await coordinator.seed(TOPIC)).text
    await coordinator.record_result("d1", worked=False, note="No backups when the disk died")
    lines = (await coordinator.seed(TOPIC)).text.splitlines()
    assert lines[0] == "## Warnings" and "cy: Nobody" in lines[1] and "ben: It" in lines[2]
    assert lines[3] == "## Prior decisions" and "(failed, 1 of 3 agreed" in lines[4]
    assert lines[4].endswith('Result: "No backups when the disk died"')
    assert "This decision failed. No backups" in (await coordinator.context(TOPIC)).text
    await coordinator.record_result("d1", worked=True)
    text = (await coordinator.seed(TOPIC)).text
    assert text.startswith("## Validated knowledge") and "(worked, " in text


async def test_a_failure_is_not_blamed_on_the_text_that_corrects_it(memory, coordinator):
    await coordinator.commit_debate(outcome(conclusion="Use Postgres"))
    await coordinator.record_result("d1", worked=False, note="It ran out of disk")
    await memory.update("debate:d1:decision", "Use Oracle")
    text = (await coordinator.context(TOPIC)).text
    assert "Use Oracle (It replaces a decision that failed. It ran out of disk)" in text
    assert "(its earlier text failed, " in (await coordinator.seed(TOPIC)).text

    for note in ("It is quick", "It is quick and cheap"):
        await coordinator.record_result("d1", worked=True, note=note)
    assert "(worked, edited" in (await coordinator.seed(TOPIC)).text
    votes = {each.agent: each.votes for each in await coordinator.track_records()}
    assert (votes["ana"], votes["cy"]) == (HitRate(0, 1), HitRate(1, 1))
    await memory.update("debate:d1:decision", "Use MySQL")
    assert "(its earlier text worked, " in (await coordinator.seed(TOPIC)).text


async def test_the_seed_for_an_overruled_question_has_what_overruled_it(coordinator):
    await coordinator.commit_debate(outcome(topic="Which queue?", conclusion="RabbitMQ"))
    for name, earlier, topic in (("d2", "d1", "Migrate?"), ("d3", "d2", "Replay events?")):
        later = outcome(id=name, topic=topic, conclusion=f"Kafka {name}", supersedes=earlier)
        await coordinator.commit_debate(later)
    text = (await coordinator.seed("Which queue?")).text
    assert '"Kafka d3" Overrules: "Kafka d2"' in text and "RabbitMQ" not in text


@pytest.mark.parametrize("successors", [0, 1, 2])
async def test_an_overruled_failure_still_warns(memory, coordinator, successors):
    dissents = [Dissent("ben", ["It costs too much"]), Dissent("cy", ["It loses orders"])]
    await coordinator.commit_debate(outcome(conclusion="Rabbit", agreed=["ana"], dissents=dissents))
    await coordinator.record_result("d1", worked=False, note="Lost orders")
    for n in range(successors):
        later = outcome(id=f"d{n + 2}", conclusion="Kafka", supersedes=f"d{n + 1}")
        await coordinator.commit_debate(later)
    if not successors:
        await memory.remember("Kafka", key="plain", scope="shared")
        await coordinator.supersede("debate:d1:decision", by="plain")
    seed = await coordinator.seed(TOPIC)
    (line,) = [line for line in seed.text.splitlines() if "Rabbit" in line]
    assert ': "Kafka"' in line and line.endswith(
        'Overrules a decision that failed: "Rabbit" How it failed: "Lost orders" '
        'Dissent from it: "cy: It loses orders | ben: It costs too much"'
    )
    assert not any(entry.archived for entry in seed.entries)


async def test_a_hot_verdict_brings_the_later_one_on_its_question(coordinator):
    await coordinator.commit_debate(outcome(conclusion="Use Postgres"))
    await coordinator.make_hot("debate:d1:decision")
    await coordinator.commit_debate(outcome(id="d2", conclusion="Use Oracle", validated=False))
    assert "Oracle" in (await coordinator.context("Book a room")).text
    for budget in (60, 2500):
        text = (await coordinator.seed(TOPIC, budget=budget)).text
        assert "Oracle" in text.partition("Postgres")[0]


@pytest.mark.parametrize(("meant", "credits"), [("persistent", [1, 0]), ("shared", [0, 1])])
async def test_of_two_entries_with_one_key_only_the_meant_one_gets_credit(
    memory, coordinator, meant, credits
):
    scopes = ("persistent", "shared")
    for scope in scopes:
        await memory.remember(f"A {scope} view of ledgers", key="both", scope=scope)
    await memory.remember("Only I think so", key="mine")
    with pytest.raises(InvalidInput, match=r"'both'.*relied_scope"):
        await coordinator.commit_debate(outcome(relied_on=["both"]))
    debate = await coordinator.open_debate("d1", TOPIC)
    await debate.conclude("Yes", confidence=0.5, relied_on=["both", "mine"], relied_scope=meant)
    await coordinator.record_result("d1", worked=True)
    assert [(await memory.get("both", scope=scope)).worked for scope in scopes] == credits
    assert (await memory.get("mine")).worked == 1


async def test_being_seeded_earns_nothing_and_a_private_key_stays_private(memory, coordinator):
    await memory.remember("The ledger database is big", key="shown")
    await memory.remember("My ledger database hunch", key="secret")
    await memory.remember("Ledgers need transactions", key="known", scope="shared")
    assert "shown" in (await coordinator.seed("ledger database")).text
    await coordinator.commit_debate(outcome(relied_on=["secret", "known"]))
    other = coordinator.view(profile="ben")
    assert (await other.record_result("d1", worked=True)).relied_on == ("known",)
    assert "secret" not in str((await other.memory.get("debate:d1:consensus")).metadata)
    assert [(await memory.get(key)).worked for key in ("shown", "secret", "known")] == [0, 1, 1]
    with pytest.raises(NotFound, match=r"relied_on.*'secret'"):
        await other.commit_debate(outcome(id="d2", relied_on=["secret"]))
    assert (await memory.update("secret", tags=["kept"])).worked == 1
    assert (await memory.update("secret", "Another text")).worked == 0


@pytest.mark.parametrize("worked", [True, False])
async def test_a_result_holds_through_the_archive(coordinator, worked):
    await coordinator.commit_debate(outcome())
    await coordinator.retract("debate:d1:decision")
    assert (await coordinator.record_result("d1", worked=worked)).standing == "retracted"
    assert await coordinator.mound() == []
    await coordinator.restore("debate:d1:decision")
    debate = await coordinator.debate("d1")
    assert (debate.standing, debate.result.worked) == ("standing", worked)
    assert len(await coordinator.mound()) == worked
    await coordinator.record_result("d1", worked=None)
    assert len(await coordinator.mound()) == 1


async def test_erasing_an_editor_does_not_bring_a_failure_back_to_the_mound(memory, coordinator):
    await coordinator.commit_debate(outcome())
    await memory.view(profile="ben").update("debate:d1:decision", "Use Oracle")
    await coordinator.record_result("d1", worked=False)
    await memory.erase(profile="ben")
    debate = await coordinator.debate("d1")
    assert (debate.conclusion, debate.validated) == ("Use Postgres", False)
    assert await coordinator.mound() == []


async def test_results_survive_an_export_and_can_still_be_undone(memory, coordinator, tmp_path):
    await write_theme(memory, scope="shared")
    await coordinator.promote()
    (pattern,) = await coordinator.waiting_patterns()
    for name in "ab":
        await coordinator.commit_debate(
            outcome(id=name, validated=False, rationale="Why not", relied_on=[pattern.key])
        )
        await coordinator.record_result(name, worked=True, note="Fine")
    await coordinator.export(tmp_path / "all.jsonl")
    async with ContinuumMemory.open(":memory:", embedder=None) as other:
        copy = MemoryCoordinator(other)
        await copy.import_path(tmp_path / "all.jsonl")
        assert await copy.debates() == await coordinator.debates()
        assert (len(await copy.mound()), (await other.get(pattern.key)).worked) == (3, 2)
        await copy.record_result("a", worked=None)
        assert [entry.key for entry in await copy.mound()] == ["debate:b:knowledge"]


async def test_track_records_count_votes_dissent_critiques_and_calibration(memory, coordinator):
    ignored = [Critique("cy", "ana", ["Too slow", "Too big"])]
    stated = {"ana": 0.9, "cy": 0.6}
    await coordinator.commit_debate(outcome(id="a", confidences=stated))
    await coordinator.commit_debate(outcome(id="b", confidences={"ana": 0.7}, critiques=ignored))
    await coordinator.commit_debate(
        outcome(id="c", topic="Which tea?", conclusion="Assam", critiques=ignored)
    )
    for name in ("open", "edited"):
        await coordinator.commit_debate(outcome(id=name, topic="Hats?", critiques=[]))
    await memory.update("debate:edited:decision", "Nobody voted on this")
    for name, worked in (("a", True), ("b", False), ("c", True), ("edited", False)):
        await coordinator.record_result(name, worked=worked)

    ana, ben, cy = await coordinator.track_records()
    assert (ana.agent, ana.debates, ana.votes, ana.dissents) == (
        "ana",
        5,
        HitRate(2, 3),
        HitRate(0, 0),
    )
    assert ana.calibration == Calibration(count=2, right=1, confidence=0.8, brier=0.25)
    assert ben.calibration is None
    assert (cy.votes, cy.dissents, cy.critiques) == (HitRate(1, 3), HitRate(1, 3), HitRate(2, 3))
    assert {r.agent: str(r.votes) for r in await coordinator.track_records("tea")}["cy"] == "0 of 1"
    assert await coordinator.track_records("volcanoes") == []


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("confidences", {"zed": 0.5}),
        ("confidences", {"ana": 2}),
        ("confidences", [0.5]),
        ("rationale", None),
        ("relied_on", [""]),
        ("relied_scope", "ours"),
        ("relied_on", [str(n) for n in range(101)]),
    ],
)
def test_a_bad_field_is_named(field, value):
    with pytest.raises(InvalidInput, match=field):
        outcome(**{field: value})


@pytest.mark.parametrize("part", ["decision", "consensus", "knowledge"])
async def test_overrules_follows_later_calls_and_restores(coordinator, part):
    async def overruled():
        return {d.id: (d.overrules, d.superseded_by) for d in await coordinator.debates()}

    await coordinator.commit_debate(outcome(id="a"))
    await coordinator.commit_debate(outcome(id="b", supersedes="a"))
    await coordinator.restore(f"debate:a:{part}")
    assert await overruled() == {"a": ((), None), "b": ((), None)}
    await coordinator.supersede(f"debate:b:{part}", by=f"debate:a:{part}")
    assert await overruled() == {"a": (("b",), None), "b": ((), "a")}


async def test_a_debate_cannot_be_superseded_by_its_own_part(coordinator):
    await coordinator.commit_debate(outcome())
    for part in ("decision", "consensus"):
        with pytest.raises(InvalidInput, match="cannot replace itself"):
            await coordinator.supersede(f"debate:d1:{part}", by="debate:d1:knowledge")
    await coordinator.retract("debate:d1:consensus")
    assert (await coordinator.debate("d1")).standing == "retracted"


@pytest.mark.parametrize("name", ["_FORMAT", "RESULT_FORMAT"])
async def test_a_newer_record_or_result_is_refused(coordinator, monkeypatch, name):
    with monkeypatch.context() as newer:
        newer.setattr(consensus, name, 99)
        newer.setattr(consensus, "_READABLE", (2, 99))
        await coordinator.commit_debate(outcome())
        await coordinator.record_result("d1", worked=True)
    for call in (coordinator.debates, coordinator.track_records, lambda: coordinator.seed(TOPIC)):
        with pytest.raises(InvalidInput, match="upgrade"):
            await call()
