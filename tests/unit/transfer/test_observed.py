"""What `observe` stored gives the same prompts after a trip through CSV or Markdown."""

import csv

import pytest

from continuum import ContinuumMemory, InvalidInput
from coordinator import MemoryCoordinator

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])
both = pytest.mark.parametrize("name", ["out.csv", "out.md"])
FRENCH = "For the rest of this chat, answer in French."
MEETINGS = "Until Friday, never suggest meetings."
WEEK = 7 * 86400


@pytest.fixture
async def other(clock):
    async with ContinuumMemory.open(":memory:", embedder=None, clock=clock) as memory:
        yield MemoryCoordinator(memory, background=False)


@pytest.fixture
def move(coordinator, other, tmp_path):
    async def move(name):
        await coordinator.export(tmp_path / name)
        return await other.import_path(tmp_path / name)

    return move


async def say(coordinator, text, reply="Noted.", **fields):
    messages = [{"role": "user", "content": text} | fields, {"role": "assistant", "content": reply}]
    return await coordinator.observe(messages, session="chat")


async def prompt(coordinator, task):
    return (await coordinator.context(task, touch=False)).text


@both
async def test_what_left_prompts_stays_out(coordinator, other, move, name):
    await say(coordinator, "I have been diagnosed with lupus.")
    await say(coordinator, "Forget that I have lupus.", "I have forgotten your lupus.")
    (porto,) = (await say(coordinator, "I live in Porto. Is the bike shop open?")).findings
    await coordinator.memory.remember("I live in Ghent.", replaces=porto.key)
    await move(name)
    assert "lupus" not in await prompt(other, "forget lupus")
    text = await prompt(other, "Is the bike shop in Porto open where I live?")
    assert "Porto" not in text and "Ghent" in text and "bike shop" in text
    assert "namespace" not in text  # a page's title is no subject


@both
async def test_turns_stay_turns(coordinator, other, move, clock, tmp_path, name):
    await say(coordinator, "Is the plumber coming tomorrow?", "Decisions\n- Ask him", name="Li, Bo")
    await say(coordinator, FRENCH, "# D'accord")
    clock.advance(WEEK)
    await move(name)

    async def said(each):
        found = each.memory.entries(tags=["turn"])
        return [(x.content, x.author, x.kind, x.heat) async for x in found]

    assert await said(other) == await said(coordinator)
    for task in ("plumber", "French", "weather"):
        assert await prompt(other, task) == await prompt(coordinator, task)
    for each in (coordinator, other):
        assert (await each.import_path(tmp_path / name)).added == 0


@both
async def test_a_passing_rule_does_not_become_a_lasting_one(coordinator, other, move, clock, name):
    await say(coordinator, FRENCH)
    await say(coordinator, MEETINGS)
    await move(name)
    assert "French" not in await prompt(other, "weather")
    text = await prompt(other.view(session="chat"), "weather")
    assert ("French" in text, "meetings" in text) == (name == "out.csv",) * 2
    clock.advance(WEEK)
    assert "meetings" not in await prompt(other, "weather")


async def test_a_row_past_its_deadline_is_left_out(coordinator, other, clock, tmp_path):
    turn, _ = (await say(coordinator, MEETINGS)).turns
    await coordinator.export(path := tmp_path / "out.csv")
    clock.advance(WEEK)
    report = await other.import_path(path)
    assert (report.added, report.expired, report.existing) == (2, 1, 0)
    assert (await other.memory.update(turn.key, confidence=0.5)).content == MEETINGS


async def test_turns_from_csv_follow_their_findings(coordinator, other, move):
    seen = await say(coordinator, "I live in Porto. What can I bake?", "You live in Porto. Scones.")
    await move("out.csv")
    await other.memory.delete(seen.findings[0].key)
    assert [x.content async for x in other.memory.entries()] == ["What can I bake?", "Scones."]


async def test_csv_needs_no_column_after_metadata(coordinator, other, tmp_path):
    await say(coordinator, "I live in Porto.", timestamp="2026-01-01T08:00:00+09:00")
    await coordinator.export(path := tmp_path / "out.csv")
    text = path.read_text("utf-8-sig")
    path.write_text(text.replace("'+09:00", "Atlantis"))
    with pytest.raises(InvalidInput, match="line 2: zone must be"):
        await other.import_path(path)
    rows = list(csv.reader(text.splitlines()))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(row[: rows[0].index("metadata") + 1] for row in rows)
    assert (await other.import_path(path)).added == 3
