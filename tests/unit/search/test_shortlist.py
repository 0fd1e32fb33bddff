"""In a large memory, a prompt's search scores only a shortlist of rows."""

import pytest

from continuum.search.ranking import prompt, ranker, tuning
from coordinator import MemoryCoordinator
from tests.helpers import WordEmbedder


def exchange(number):
    asked = f"What does plant{number} need in month{number % 12}?"
    reply = f"Give plant{number} some food{number} and water."
    return [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}]


@pytest.fixture(params=[WordEmbedder, lambda: None], ids=["model", "keywords"])
async def coordinator(request, open_memory):
    coordinator = MemoryCoordinator(await open_memory(embedder=request.param()), background=False)
    for first in range(0, 400, 100):
        told = [message for number in range(first, first + 100) for message in exchange(number)]
        await coordinator.observe(told, session=f"chat{first}")
    await coordinator.memory.put("The shed key is under plant7", tier="slow", scope="shared")
    return coordinator


async def test_a_shortlist_is_short_and_has_the_same_leading_lines(coordinator, monkeypatch):
    sizes, score = [], ranker.score
    monkeypatch.setattr(ranker, "score", lambda r, *rest: sizes.append(r.size) or score(r, *rest))
    task = "Which food7 does plant7 get?"
    whole = await coordinator.context(task, budget=90, touch=False)
    monkeypatch.setattr(tuning, "SHORTLIST_FROM", 0)
    monkeypatch.setattr(tuning, "SHORTLISTED", 1)
    short = await coordinator.context(task, budget=90, touch=False)
    assert sizes[-1] < 600 < sizes[0]
    for context in (whole, short):
        assert "Give plant7 some food7" in context.text
        assert "The shed key" in context.text


async def test_a_shortlist_raises_what_was_said_later_on_a_subject(open_memory, monkeypatch):
    followed, sequels = [], prompt._sequels
    monkeypatch.setattr(prompt, "_sequels", lambda *given: followed.append(1) or sequels(*given))
    monkeypatch.setattr(tuning, "SHORTLIST_FROM", 0)
    memory = await open_memory(embedder=WordEmbedder())
    await memory.put("The shed key is under the mat", tier="slow")
    await MemoryCoordinator(memory).context("Where is the shed key?")
    assert followed


async def test_all_rows_are_scored_if_the_caller_holds_the_shortlist(coordinator, monkeypatch):
    held = [{"role": "user", "content": f"Water plant7, round {n}"} for n in range(150)]
    await coordinator.observe(held, session="now")
    monkeypatch.setattr(tuning, "SHORTLIST_FROM", 0)
    monkeypatch.setattr(tuning, "SHORTLISTED", 1)
    context = await coordinator.context("Water plant7, round", held=held)
    assert "Give plant7 some food7" in context.text
