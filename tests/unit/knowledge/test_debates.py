"""Committing debates, and the consensus and critique stores."""

import asyncio

import pytest

from continuum import Conflict, InvalidInput, NotFound, TierUnavailable
from continuum.stores.sql.commit.transaction import Commit
from coordinator import Critique, DebateOutcome, Dissent, MemoryCoordinator
from tests.helpers import content, found, keys
from tests.unit.knowledge.outcomes import TOPIC, outcome, snapshot

PARTS = {
    "context": ("fast", "status"),
    "round:1": ("medium", "observation"),
    "round:2": ("medium", "observation"),
    "decision": ("slow", "decision"),
    "critique:1.1": ("slow", "critique"),
    "knowledge": ("mound", "decision"),
    "consensus": ("slow", "consensus"),
}
KEYS = tuple(f"debate:d1:{part}" for part in PARTS)


async def test_an_outcome_lands_on_every_tier(memory, coordinator, open_memory, clock):
    result = await coordinator.commit_debate(outcome())
    assert (result.landed, result.failed, result.repeated) == (KEYS, {}, False)
    stored = {e.key: (e.tier, e.kind) async for e in memory.view(profile="other").entries()}
    assert stored == dict(zip(KEYS, PARTS.values(), strict=True))
    clock.advance(10**8)
    later = await open_memory(profile="newcomer")
    assert await keys(later, heat="warm") == list(KEYS[3:])
    decision = await later.get("debate:d1:decision")
    assert (decision.content, decision.confidence) == ("Use Postgres", 0.9)
    debate = await MemoryCoordinator(later).debate("d1")
    assert (debate.topic, debate.conclusion, debate.rounds) == (TOPIC, "Use Postgres", 2)
    assert debate.dissents == (Dissent("cy", ("Nobody runs backups",)),)
    assert debate.to_dict()["strength"] == "majority"
    assert await coordinator.view(namespace="other").debate("d1") is None


async def test_only_a_validated_confident_outcome_enters_the_mound(coordinator):
    for name, validated, confidence in (("a", True, 0.7), ("b", True, 0.69), ("c", False, 1)):
        await coordinator.commit_debate(
            outcome(id=name, validated=validated, confidence=confidence)
        )
    assert [entry.key for entry in await coordinator.mound()] == ["debate:a:knowledge"]
    assert [debate.id for debate in await coordinator.debates()] == ["c", "b", "a"]
    assert [debate.id for debate in await coordinator.debates(limit=1, offset=1)] == ["b"]


async def test_committing_an_id_again_changes_nothing(memory, coordinator):
    await coordinator.commit_debate(outcome())
    before = await snapshot(memory)
    again = await coordinator.commit_debate(outcome(conclusion="Use files", notes=["a", "b", "c"]))
    assert (again.repeated, again.landed) == (True, ())
    assert await snapshot(memory) == before


@pytest.mark.servers
async def test_of_racing_commits_one_wins_whole(open_memory):
    rivals = [MemoryCoordinator(await open_memory()) for _ in range(4)]
    results = await asyncio.gather(
        *(c.commit_debate(outcome(conclusion=f"Plan {n}")) for n, c in enumerate(rivals))
    )
    (winner,) = [n for n, result in enumerate(results) if not result.repeated]
    assert await content(rivals[0].memory, "debate:d1:decision") == f"Plan {winner}"
    assert (await rivals[0].debate("d1")).conclusion == f"Plan {winner}"


async def test_a_fault_at_each_step_leaves_every_earlier_value(memory, coordinator, monkeypatch):
    await coordinator.commit_debate(outcome(id="d0", conclusion="Use files"))
    for part, (tier, _) in list(PARTS.items())[:4]:
        await memory.put("earlier", key=f"debate:d1:{part}", tier=tier, scope="shared")
    before, run = await snapshot(memory), Commit.run

    def failing_at(step):
        def faulty(self, body):
            program, rows = run(self, body), None
            for _ in range(step):
                try:
                    rows = yield program.send(rows)
                except StopIteration as finished:
                    return finished.value
            raise TierUnavailable("injected")

        return faulty

    for step in range(30):
        monkeypatch.setattr(Commit, "run", failing_at(step))
        try:
            await coordinator.commit_debate(outcome(supersedes="d0"))
            break
        except TierUnavailable:
            monkeypatch.undo()
            after = await snapshot(memory)
            assert after == before
    monkeypatch.undo()
    assert step > 3, "the faults must fall inside the transaction"
    assert set(await keys(memory, prefix="debate:d1:")) == set(KEYS)
    assert "earlier" not in repr(await snapshot(memory))
    assert (await coordinator.debate("d0")).superseded_by == "d1"


async def test_uncoordinated_writes_say_what_landed_and_can_be_finished(open_memory, monkeypatch):
    memory = await open_memory(settings={"enable_coordinated_writes": False})
    coordinator = MemoryCoordinator(memory)
    write = memory._storage.write

    async def faulty(viewpoint, writes):
        if writes[-1].record.key == "debate:d1:decision":
            raise TierUnavailable("The disk is full.")
        return await write(viewpoint, writes)

    monkeypatch.setattr(memory._storage, "write", faulty)
    result = await coordinator.commit_debate(outcome())
    assert list(result.failed) == ["debate:d1:decision", "debate:d1:consensus"]
    assert "disk is full" in result.failed["debate:d1:decision"]
    assert list(result.landed) == await keys(memory) == [k for k in KEYS if k not in result.failed]
    monkeypatch.undo()
    assert (await coordinator.commit_debate(outcome())).landed == KEYS
    assert (await coordinator.commit_debate(outcome())).repeated


async def test_a_later_consensus_supersedes_one_that_stays_in_history(memory, coordinator):
    await coordinator.commit_debate(outcome())
    await coordinator.commit_debate(outcome(id="tea", topic="What tea to buy?", conclusion="Assam"))
    later = outcome(id="d2", conclusion="Use TigerBeetle", supersedes="d1")
    await coordinator.commit_debate(later)
    (standing,) = await coordinator.similar_debates("a database for the ledger")
    assert (standing.id, standing.supersedes, standing.dissents[0].agent) == ("d2", "d1", "cy")
    old = await coordinator.debate("d1")
    assert (old.conclusion, old.superseded_by) == ("Use Postgres", "d2")
    assert await found(memory, "Postgres") == []
    assert "debate:d1:decision" in await found(memory, "Postgres", archived=True)
    assert "debate:d1:knowledge" not in [entry.key for entry in await coordinator.mound()]
    assert (await coordinator.commit_debate(later)).repeated
    assert (await coordinator.commit_debate(outcome())).repeated
    before = await snapshot(memory)
    with pytest.raises(InvalidInput, match="'d2' has superseded"):
        await coordinator.commit_debate(outcome(id="d3", supersedes="d1"))
    with pytest.raises(NotFound, match="nothing"):
        await coordinator.commit_debate(outcome(id="d3", supersedes="nothing"))
    assert await snapshot(memory) == before


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize(
    ("agreed", "dissented", "abstained", "strength"),
    [
        (3, 0, 0, "unanimous"),
        (3, 1, 0, "strong"),
        (3, 0, 1, "strong"),
        (3, 1, 1, "majority"),
        (2, 2, 0, "split"),
        (1, 0, 4, "split"),
        (0, 0, 3, "unvoted"),
    ],
)
async def test_strength_follows_the_votes(coordinator, agreed, dissented, abstained, strength):
    names = [f"agent{n}" for n in range(agreed + dissented + abstained)]
    dissents = [Dissent(name) for name in names[agreed : agreed + dissented]]
    votes = {"participants": names, "agreed": names[:agreed] * 2, "dissents": dissents}
    await coordinator.commit_debate(outcome(confidence=1, **votes))
    debate = await coordinator.debate("d1")
    assert (debate.strength, debate.support) == (strength, agreed / len(names))


async def test_recurring_critiques_are_grouped_with_how_often_they_helped(coordinator):
    raised = [
        (TOPIC, ["No restore plan for backups", "Vague costs"], "Drill monthly", 8, True),
        ("Where do photos go?", ["There is no plan to restore backups"], "Buy tape", 4, False),
        ("Which queue do we adopt?", ["Backups lack a restore plan"], "Drill monthly", 6, True),
        ("Which font for invoices?", ["no restore plan for backups!"], "Ask Ben", 2, None),
        ("What tea to buy?", ["Too bitter"], "Add milk", 1, True),
    ]
    for number, (topic, issues, suggestion, severity, helped) in enumerate(raised):
        critique = Critique("cy", "ana", issues, [suggestion], severity, helped)
        await coordinator.commit_debate(outcome(id=str(number), topic=topic, critiques=[critique]))
    restore, costs = await coordinator.critiques("pick a ledger database")
    assert (restore.count, restore.acted, restore.helped, restore.severity) == (4, 3, 2, 5)
    assert restore.success_rate == 2 / 3
    assert restore.suggestions == ("Drill monthly", "Ask Ben", "Buy tape")
    assert sorted(restore.debates) == ["0", "1", "2", "3"]
    assert (costs.issue, costs.count) == ("Vague costs", 1)
    assert [group.issue for group in await coordinator.critiques("bitter")] == ["Too bitter"]
    assert await coordinator.critiques("volcanoes") == []


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"id": ""}, "id"),
        ({"topic": " "}, "topic"),
        ({"conclusion": "a\0b"}, "conclusion"),
        ({"confidence": float("nan")}, "confidence"),
        ({"validated": "yes"}, "validated"),
        ({"rounds": 1}, "notes"),
        ({"notes": [1]}, "notes"),
        ({"agreed": ["ana", "cy"]}, "one vote"),
        ({"agreed": ["zed"]}, "zed"),
        ({"supersedes": "d1"}, "supersedes"),
        ({"dissents": ["cy"]}, "dissent"),
        ({"critiques": [{"author": "a", "target": "b"}]}, "issues"),
        (
            {"critiques": [{"author": "a", "target": "b", "issues": "x", "severity": 11}]},
            "severity",
        ),
    ],
)
def test_a_bad_outcome_is_refused_by_name(changes, named):
    with pytest.raises(InvalidInput, match=named):
        outcome(**changes)


def test_an_outcome_can_come_from_plain_values():
    plain = {"id": "x", "topic": "t", "conclusion": "c", "confidence": 1, "agreed": ["ana"]}
    made = DebateOutcome.from_dict(plain | {"dissents": [{"agent": "cy", "reasons": "too slow"}]})
    assert (made.participants, made.dissents[0].reasons) == (("ana", "cy"), ("too slow",))
    with pytest.raises(InvalidInput, match="winner"):
        DebateOutcome.from_dict(plain | {"winner": "ana"})


async def test_an_outcome_that_cannot_be_stored_writes_nothing(memory, coordinator):
    with pytest.raises(InvalidInput, match="consensus: metadata"):
        await coordinator.commit_debate(outcome(dissents=[Dissent("cy", ["x" * 70_000])]))
    assert await keys(memory) == []
    await memory.put("mine", key="debate:d1:consensus", tier="slow", scope="shared")
    with pytest.raises(Conflict, match="no debate"):
        await coordinator.commit_debate(outcome())
    assert await keys(memory) == ["debate:d1:consensus"]
