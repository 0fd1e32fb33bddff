"""Erasure takes what a writer created, and undoes its edits of what others created."""

import io

import pytest

from continuum import Erased
from coordinator import MemoryCoordinator
from tests.helpers import WordEmbedder, content, found, keys
from tests.unit.knowledge.outcomes import THEME, outcome, write_theme


def people(memory):
    return (memory.view(profile=name, session=name) for name in ("maya", "bob", "cy"))


async def texts(memory, key):
    return [version.content for version in await memory.history(key)]


@pytest.mark.parametrize("field", ["profile", "session"])
async def test_what_a_writer_created_goes_and_its_edits_are_undone(open_memory, store, field):
    memory = await open_memory(embedder=WordEmbedder())
    maya, bob, cy = people(memory)
    for tier in ("fast", "medium", "slow"):
        await maya.put("Phone CANARY", key=f"phone-{tier}", tier=tier, scope="shared")
        edited = await bob.update(f"phone-{tier}", "Phone CANARY, evenings")
        assert (edited.profile, edited.creator) == ("bob", "maya")
    await maya.remember("Address CANARY", key="address", scope="shared")
    await bob.remember("Address CANARY, upstairs", key="address", scope="shared")
    await cy.put("Address CANARY, in a draft", key="address", tier="medium", scope="shared")

    await bob.remember("Restart the queue", key="runbook", scope="shared")
    await cy.update("runbook", "Restart the queue twice")
    await maya.update("runbook", "Restart the queue twice, CANARY")
    before = await bob.update("runbook", "Restart the queue twice, CANARY, then wait")
    await bob.remember("Tagged", key="tagged", scope="shared")
    await maya.update("tagged", tags=["CANARY"])
    await bob.remember("Underneath", key="shadowed", scope="shared")
    await maya.put("CANARY on top", key="shadowed", tier="medium", scope="shared")
    await bob.remember("Said twice", key="same", scope="shared")
    await maya.remember("Said twice", key="same", scope="shared")
    await bob.remember("Only names her", key="mention", scope="shared", tags=["maya", "maya "])
    await found(bob, "canary")

    erased = await maya.erase(**{field: "maya"})
    assert isinstance(erased, Erased)
    assert (erased, erased.reverted) == (4, ("runbook", "shadowed", "tagged"))
    assert await keys(bob) == ["runbook", "tagged", "shadowed", "same", "mention"]
    assert await texts(bob, "runbook") == ["Restart the queue", "Restart the queue twice"]
    runbook = await bob.get("runbook")
    assert (runbook.profile, runbook.creator) == ("cy", "bob")
    assert runbook.version > before.version
    assert await content(bob, "shadowed") == "Underneath"
    assert (await found(bob, "canary"), await found(bob, "queue")) == ([], ["runbook"])
    assert "CANARY" not in await store.dump()


async def test_an_edit_of_a_draft_is_remembered_though_drafts_have_no_history(memory, store):
    maya, bob, cy = people(memory)
    await bob.put("A draft", key="draft", tier="medium", scope="shared")
    await maya.update("draft", "A draft, CANARY")
    await cy.update("draft", "A draft, CANARY, and more")
    await bob.remember("Durable", key="under", scope="shared")
    await maya.put("CANARY", key="under", tier="medium", scope="shared")
    await cy.update("under", "CANARY, made durable")
    erased = await memory.erase(profile="maya")
    assert (erased, erased.reverted) == (1, ("under",))
    assert await texts(bob, "under") == ["Durable"]
    assert "CANARY" not in await store.dump()


async def test_a_pattern_does_not_keep_an_erased_edit(memory, coordinator, store):
    maya, bob, _ = people(memory)
    await write_theme(bob, scope="shared")
    await maya.update("t1", f"{THEME[1]} CANARY")
    await coordinator.promote()
    (pattern,) = [entry async for entry in bob.entries(kinds=["pattern"])]
    assert "CANARY" in pattern.content
    assert (await memory.erase(profile="maya")).reverted == ("t1",)
    assert "CANARY" not in await store.dump()


async def test_creators_survive_an_export(memory, coordinator, tmp_path):
    maya, bob, _ = people(memory)
    for tier in ("medium", "slow"):
        await maya.put("Phone", key=tier, tier=tier, scope="shared")
        await bob.update(tier, "Phone, evenings")
    stream = io.BytesIO()
    await coordinator.export(stream)
    (tmp_path / "all.jsonl").write_bytes(stream.getvalue())
    await memory.erase(namespace="default")
    await MemoryCoordinator(memory).import_path(tmp_path / "all.jsonl")
    assert await memory.erase(profile="maya") == 2


async def test_a_short_history_keeps_what_erasure_needs(open_memory):
    memory = await open_memory(settings={"history_versions": 1})
    maya, bob, _ = people(memory)
    await bob.remember("0", key="k", scope="shared")
    for number, editor in enumerate([bob, bob, maya, bob, bob, maya, bob], 1):
        await editor.update("k", str(number))
    assert await texts(bob, "k") == ["2", "3", "6", "7"]
    await memory.erase(profile="maya")
    assert await texts(bob, "k") == ["2"]


async def test_a_fact_that_the_erased_writer_replaced_comes_back(memory, store):
    maya, bob, _ = people(memory)
    await bob.remember("Standup is at nine", key="old", scope="shared")
    await maya.remember("Standup is at CANARY", key="CANARY-new", scope="shared", replaces="old")
    await bob.remember("Lunch is at one", key="lunch", scope="shared")
    await MemoryCoordinator(maya).retract("lunch", reason="CANARY")
    erased = await memory.erase(profile="maya")
    assert (erased, erased.reverted) == (1, ("lunch", "old"))
    assert (await keys(bob), await found(bob, "standup")) == (["old", "lunch"], ["old"])
    assert "CANARY" not in await store.dump()


async def test_what_a_profile_said_goes_with_all_that_was_drawn_from_it(memory, store):
    maya, bob, _ = people(memory)
    said = [{"role": "user", "content": "I prefer CANARY for breakfast. Always use CANARY."}]
    observed = await MemoryCoordinator(maya).observe(said, scope="shared")
    await bob.update(observed.findings[0].key, "Maya prefers CANARY, warm")
    await found(bob, "canary")
    await memory.erase(profile="maya")
    assert await keys(bob) == []
    assert "canary" not in (await store.dump()).lower()


@pytest.mark.parametrize("deed", ["overrule", "retract", "reword"])
async def test_another_s_debate_is_whole_again(memory, store, deed):
    maya, bob, _ = map(MemoryCoordinator, people(memory))
    await bob.commit_debate(outcome())
    before = await bob.debate("d1"), await keys(memory), await bob.mound()
    if deed == "overrule":
        await maya.commit_debate(outcome(id="CANARY", supersedes="d1"))
    elif deed == "retract":
        await maya.retract("debate:d1:decision", reason="CANARY")
    else:
        await maya.memory.update("debate:d1:decision", "Use CANARY")
    await memory.erase(profile="maya")
    assert await bob.debate("d1") == before[0]
    assert sorted(await keys(memory)) == sorted(before[1])
    assert [entry.content for entry in await bob.mound()] == [entry.content for entry in before[2]]
    assert "CANARY" not in await store.dump()


async def test_another_s_turn_comes_back_with_its_finding(memory, store):
    maya, bob, _ = people(memory)
    said = [{"role": "user", "content": "I prefer tea in the morning."}]
    observed = await MemoryCoordinator(bob).observe(said, scope="shared")
    before = [entry.content async for entry in bob.entries()]
    await maya.remember("Coffee", key="CANARY", scope="shared", replaces=observed.findings[0].key)
    await memory.erase(profile="maya")
    assert [entry.content async for entry in bob.entries()] == before
    assert "CANARY" not in await store.dump()


@pytest.mark.parametrize("field", ["profile", "session"])
async def test_a_finding_that_another_said_too_stays_as_theirs(memory, field, store):
    coordinator = MemoryCoordinator(memory, background=False)
    for name, rest in (("maya", "Book CANARY."), ("bob", "Book Rome.")):
        message = {"role": "user", "content": f"We always take trains, not planes. {rest}"}
        speaker = coordinator.view(profile=name, session=name)
        seen = await speaker.observe([message], scope="shared", source=rest)

    erased = await memory.view(profile="maya").erase(**{field: "maya"})
    assert (erased, erased.reverted) == (1, ())
    (finding,), (turn,) = seen.findings, seen.turns
    assert set(await keys(memory)) == {turn.key, finding.key}
    assert await content(memory, turn.key) == message["content"]
    assert (await memory.get(finding.key)).creator == "bob"
    assert "CANARY" not in await store.dump()
    await memory.view(profile="bob").erase(**{field: "bob"})
    assert await keys(memory) == []


async def test_a_session_is_erased_for_its_own_profile_and_for_others_on_request(memory):
    ana, bob = (memory.view(profile=name, session="monday") for name in ("ana", "bob"))
    for view in (ana, bob):
        for tier in ("fast", "medium", "slow"):
            await view.put(view.profile, key=tier, tier=tier)
        await view.remember(view.profile, key=view.profile, scope="shared")
        await view.graph.add_node("Service", view.profile)
    erased = await ana.erase(session="monday")
    assert (erased, erased.others) == (4, ("bob",))
    assert await keys(ana) == ["bob"]
    assert set(await keys(bob)) == {"fast", "medium", "slow", "bob"}
    assert [bool(await bob.graph.node(name)) for name in ("ana", "bob")] == [False, True]
    erased = await ana.erase(session="monday", all_profiles=True)
    assert (erased, erased.others, await keys(bob)) == (4, (), [])


async def test_an_erased_writer_s_note_is_not_in_a_debate_s_context(memory, coordinator, store):
    debate = await coordinator.view(profile="ana").open_debate("r", "Which database?")
    bob = await coordinator.view(profile="bob").open_debate("r")
    await bob.say("bob", "Mongo")
    await bob.next_round("Bob wants CANARY")
    await debate.conclude("Use Postgres", confidence=0.9)
    await memory.erase(profile="bob")
    for _ in range(2):
        assert "CANARY" not in (await memory.get("debate:r:context")).content
    await coordinator.promote()
    assert "CANARY" not in await store.dump()
