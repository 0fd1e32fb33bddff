"""The bank and the context: bounded, stable, and with nothing twice."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from continuum import InvalidInput, Settings
from continuum.model import requests
from continuum.model.record import Viewpoint
from coordinator import MemoryCoordinator
from coordinator.budget import clipped, estimate_tokens
from coordinator.heat import bank_text
from tests.helpers import keys
from tests.unit.knowledge.outcomes import THEME, TOPIC, outcome, write_theme

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])
BANK = """\
# Memory Bank

## Current Status

- Sprint 4 ends on Friday

## Blockers

- ~~CI is red~~
- No staging database

## Decisions

- Use Postgres because of pgvector

---

_Not shown: 1 warm and 0 cold entries._
"""


async def test_the_bank_has_a_section_a_kind_and_counts_the_rest(memory, coordinator):
    await memory.remember("Use Postgres\nbecause of pgvector", kind="decision", scope="shared")
    await memory.remember("CI is red", kind="blocker", key="ci")
    await memory.put("No staging database", kind="blocker", tier="medium")
    await memory.put("Sprint 4 ends on Friday", kind="status", scope="session")
    await memory.put("A warm fact", tier="slow")
    await memory.view(profile="other").remember("Not ours")
    await memory.view(profile="other").put("Nor this", tier="medium")
    await coordinator.resolve("ci")
    assert await coordinator.bank() == BANK
    assert {entry.reads async for entry in memory.entries()} == {0}


async def test_the_context_adds_what_bears_on_the_task_and_nothing_twice(memory, coordinator):
    await memory.remember("Backups run nightly", key="hot")
    await memory.remember("The logo is green", key="hot, unrelated")
    await memory.put("Backups run nightly", key="same words", tier="slow")
    details = {"author": "ana", "occurred_at": "2026-03-01T10:00:00Z", "kind": "lesson"}
    await memory.put("Backups need a restore drill", key="warm", tier="slow", **details)
    await memory.put("Lunch is at noon", key="unrelated", tier="slow")
    context = await coordinator.context("check the backups")
    assert [entry.key for entry in context.entries] == ["hot", "hot, unrelated", "warm"]
    assert context.text.endswith("- 2026-03-01 (lesson, ana) Backups need a restore drill\n")
    assert context.tokens == estimate_tokens(context.text)
    assert [entry.key async for entry in memory.entries() if entry.reads] == ["hot", "warm"]


@pytest.mark.parametrize("entries", [5, 150])
async def test_an_unchanged_hot_set_gives_the_same_bytes(open_memory, coordinator, clock, entries):
    memory = coordinator.memory
    for number in range(entries):
        await memory.remember(f"Service s{number} listens on its own port", key=f"k{number}")
    prefix = (await coordinator.context("")).text
    await memory.put("s0 was renamed", tier="slow")
    for _ in range(4):
        await memory.get("k1")
        clock.advance(3600)
        assert (await coordinator.context("s0")).text.startswith(prefix + "\n## Relevant")
    assert (await MemoryCoordinator(await open_memory()).context("")).text == prefix


async def test_a_flood_of_hot_entries_hides_no_pin_or_decision(memory, coordinator):
    await memory.remember("Use Postgres", key="decision", kind="decision")
    await memory.remember("Kept by a pin", key="pinned", kind="role_state")
    await coordinator.pin("pinned")
    for number in range(520):
        await memory.remember(f"n{number}", key=f"n{number}")
    bank = await coordinator.bank()
    assert len(bank.splitlines()) == 99
    assert all(f"- {text}\n" in bank for text in ("Use Postgres", "Kept by a pin", "n519"))
    assert (await coordinator.context("n3")).entries[-1].key == "n3"


@on_sqlite
@pytest.mark.parametrize(
    "counter",
    [estimate_tokens, len, lambda text: len(text.split()), lambda text: len(text) ** 2 // 500],
)
async def test_every_budget_holds_by_any_counter(memory, counter):
    coordinator = MemoryCoordinator(memory, count_tokens=counter)
    texts = ["disk " * 50_000, "disk 磁盘已满。" * 40, "disk " + "7" * 900]
    texts += [f"disk {number} " + "is nearly full " * (number % 9) for number in range(100)]
    for number, text in enumerate(texts):
        await memory.remember(text, key=f"hot{number}")
        await memory.put(f"{text} again", key=f"warm{number}", tier="slow")
    for budget in (1, 7, 40, 300, 2500, 9000):
        context = await coordinator.context("disk", budget=budget)
        assert counter(context.text) == context.tokens <= budget
        assert len(set(context.entries)) == len(context.entries) == context.text.count("\n- ")
        assert context.entries or budget < 300
    default = await coordinator.context("disk")
    assert default.tokens <= 2500
    assert counter(await coordinator.bank()) <= 2000
    for bad in ({"budget": 0}, {"budget": "9"}, {"graph": 1}):
        with pytest.raises(InvalidInput):
            await coordinator.context("disk", **bad)


async def test_an_agent_can_be_a_new_process_every_cycle(store, clock):
    for cycle in range(12):
        async with store.open(clock=clock) as memory, MemoryCoordinator(memory) as coordinator:
            assert await coordinator.cycle() == cycle
            if cycle == 0:
                await memory.put("The heron host needs a VPN", key="wanted", tier="slow")
                await memory.remember("The logo is green", key="idle")
            assert "heron" in (await coordinator.context("reach heron")).text
            await coordinator.run_cycle()
            hot = await keys(memory, heat="hot")
    assert hot == ["wanted"]


async def test_the_graph_joins_the_context_within_the_budget(memory, coordinator):
    await memory.remember("Config is in TOML")
    for number in range(12):
        await memory.graph.add_node("Function", f"parse_config_{number}")
        await memory.put(f"parse_config note {number} " + "and more " * 30, tier="slow")
    plain = await coordinator.context("fix parse_config")
    assert "## From the Graph" not in plain.text
    for budget in (300, 2500):
        context = await coordinator.context("fix parse_config", budget=budget, graph=True)
        assert "parse_config_" in context.text.partition("## From the Graph")[2]
        assert "## Relevant" in context.text
        assert context.tokens <= budget


MARKUP = ["#", "## ", "- ", "* ", "1. ", "2) ", ">", "```", "~~~", "<!--", "<div>", "---", "==="]
MARKUP += ["[a]: b", "\n", "\r", "\u2028", "    ", "\t", "x", "_", "*", "+"]


@given(st.lists(st.sampled_from(MARKUP), min_size=1).map("".join).filter(str.strip), st.booleans())
def test_stored_text_is_one_list_item_whatever_it_holds(text, resolved):
    record = requests.put(Viewpoint("n", "p", "s", None), Settings(), 0, text).record
    line = bank_text.line_of(record.with_state(resolved=resolved), estimate_tokens)
    blocks = [token.type for token in MarkdownIt().parse(bank_text.body([line]))]
    assert blocks[6:-4] == ["bullet_list_open", "list_item_open", "paragraph_open"]


@given(st.text(), st.integers(5, 60))
def test_clipped_text_fits(text, tokens):
    assert estimate_tokens(clipped(text, tokens, estimate_tokens)[0]) <= tokens


@on_sqlite
async def test_a_text_that_several_hot_entries_hold_is_said_once(memory, coordinator):
    await memory.remember("The port is 8443", key="mine")
    await memory.remember("The port  is 8443\n", key="ours", scope="shared")
    await memory.put("The port is 8443")
    context = await coordinator.context("port")
    assert (context.text.count("8443"), len(context.entries)) == (1, 1)
    assert (await coordinator.bank()).count("8443") == 3


@on_sqlite
@pytest.mark.parametrize("task", ["Postgres", "database for the ledger", "use Postgres for ledger"])
async def test_a_debates_conclusion_is_said_once_with_its_topic(coordinator, task):
    await coordinator.commit_debate(outcome())
    text = (await coordinator.context(task)).text
    assert text.count("Use Postgres") == text.count(f"{TOPIC} Use Postgres") == 1


@on_sqlite
async def test_a_pattern_repeats_none_of_its_members(memory, coordinator):
    await write_theme(memory)
    await coordinator.promote()
    context = await coordinator.context("redis pool")
    assert await keys(memory, kinds="pattern")
    assert [context.text.count(text) for text in THEME] == [1, 1, 1]
