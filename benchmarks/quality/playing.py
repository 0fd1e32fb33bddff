"""Lives a life through `context` and `observe`, and gives the plain baseline's prompts for it."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np

from benchmarks.cached import CachedMiniLM
from benchmarks.quality import lives
from benchmarks.quality.lives import Life
from continuum import ContinuumMemory
from continuum.testing import ManualClock
from coordinator import MemoryCoordinator, estimate_tokens

END, YEAR, NO_CYCLES, BASELINE = "at the end", "a year later", "with no cycles", "baseline"
SEARCH = 0  # in place of a budget: the top ten of `search`
_PATIENT = {"vector_wait": 600}  # so that a busy machine gives the same prompts
_STEPS_A_YEAR, _DAYS_A_STEP, _CYCLES_A_STEP = 10, 36, 100

Shares = dict[int, list[float]]  # by budget: each question's share of its evidence


@dataclass(frozen=True)
class DataSet:
    """`lives` is how many are played by default.

    With `by_sentence`, the baseline ranks sentences. With `by_entry`, a prompt holds a message if
    it shows any passage of it, since the set's messages are pages long.
    """

    name: str
    read: Callable[[Path], Iterator[Life]]
    budgets: tuple[int, ...]
    lives: int
    by_sentence: bool = False
    by_entry: bool = False


SETS = (
    DataSet("Memora", lives.memora, (2500, 1000), 5),
    DataSet("PrefEval, stated", lives.prefeval_stated, (2500, 500), 3, by_sentence=True),
    DataSet("PrefEval, in passing", lives.prefeval_in_passing, (2500, 500), 3, by_sentence=True),
    DataSet("LoCoMo", lives.locomo_named, (2500, 1000, SEARCH), 5),
    DataSet("BEAM", lives.beam, (2500,), 10, by_entry=True),
)


async def live(
    coordinator: MemoryCoordinator, clock: ManualClock, life: Life, cycles: bool
) -> None:
    for conversation in life.conversations:
        clock.advance(max(timedelta(), conversation.at - clock.now()))
        view = coordinator.view(session=conversation.name)
        for exchange in conversation.exchanges:
            await view.context(exchange[0]["content"])
            await view.observe(exchange, cycle=cycles)
            clock.advance(timedelta(minutes=1))
        await coordinator.promote()


async def let_a_year_pass(coordinator: MemoryCoordinator, clock: ManualClock, cycles: bool) -> None:
    for _ in range(_STEPS_A_YEAR):
        clock.advance(timedelta(days=_DAYS_A_STEP))
        if cycles:
            report = await coordinator.run_cycle(await coordinator.cycle() + _CYCLES_A_STEP)
            while report.backlog:
                report = await coordinator.run_cycle()
        await coordinator.sweep()


async def _prompt(coordinator: MemoryCoordinator, data_set: DataSet, text: str, budget: int) -> str:
    """No read is counted, so that one question cannot warm the evidence of the next."""
    if budget == SEARCH:
        hits = await coordinator.memory.search(text, touch=False)
        return "\n".join(hit.entry.content for hit in hits)
    context = await coordinator.context(text, budget=budget, touch=False)
    if data_set.by_entry:
        return "\n".join(entry.content for entry in context.entries)
    return context.text


async def _ask(coordinator: MemoryCoordinator, data_set: DataSet, life: Life) -> Shares:
    return {
        budget: [
            question.share_in(await _prompt(coordinator, data_set, question.text, budget))
            for question in life.questions
        ]
        for budget in data_set.budgets
    }


async def play(data_set: DataSet, life: Life, cycles: bool) -> tuple[Shares, Shares]:
    """The shares at the end of the life, and a year later. Without `cycles`, only the latter."""
    clock = ManualClock(life.conversations[0].at)
    opening = ContinuumMemory.open(
        ":memory:", embedder=CachedMiniLM(), clock=clock, settings=_PATIENT
    )
    async with opening as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        await live(coordinator, clock, life, cycles)
        at_the_end = await _ask(coordinator, data_set, life) if cycles else {}
        await let_a_year_pass(coordinator, clock, cycles)
        return at_the_end, await _ask(coordinator, data_set, life)


def baseline(data_set: DataSet, life: Life) -> Shares:
    """The user's messages, dated, nearest first by MiniLM's cosine, until the budget is full."""
    texts, lines = [], []
    for conversation in life.conversations:
        said = (each for exchange in conversation.exchanges for each in exchange)
        for message in (each for each in said if each["role"] == "user"):
            speaker = f"{message['name']}: " if "name" in message else ""
            content = message["content"]
            for text in lives.sentences(content) if data_set.by_sentence else [content]:
                texts.append(speaker + text)
                lines.append(f"- {conversation.at.date()} {lives.plain(texts[-1])}\n")
    model = CachedMiniLM()
    vectors, costs = model.embed(texts), np.array(list(map(estimate_tokens, lines)))
    shares: Shares = {budget: [] for budget in data_set.budgets}
    for question in life.questions:
        nearest = np.argsort(-vectors @ model.embed([question.text])[0], kind="stable")
        for budget in data_set.budgets:
            taken = nearest[:10] if budget == SEARCH else nearest[costs[nearest].cumsum() <= budget]
            shares[budget].append(question.share_in("".join(lines[place] for place in taken)))
    return shares


def columns(data_set: DataSet, life: Life, no_cycles: bool) -> dict[str, Shares]:
    """All that is measured on one life."""
    found = dict(zip((END, YEAR), asyncio.run(play(data_set, life, True)), strict=True))
    if no_cycles:
        found[NO_CYCLES] = asyncio.run(play(data_set, life, False))[1]
    return found | {BASELINE: baseline(data_set, life)}
