"""Whether debates on one question are told from look-alikes, and what a new topic is seeded with.

The baseline is the cosine of the two topics, cut where it does best on the tuning set.
"""

import argparse
import asyncio
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.themes import MiniLm
from continuum import ContinuumMemory
from coordinator import DebateOutcome, MemoryCoordinator

SETS = Path(__file__).parents[1] / "data"
UNRELATED = "-"
CUTS = np.arange(0.2, 0.8, 0.01)
FIGURES = (
    "same question, precision",
    "same question, recall",
    "seeds with the newest verdict",
    "unrelated topics with no seed",
)


class Held(NamedTuple):
    question: str
    supersedes: bool
    topic: str
    conclusion: str
    rationale: str = ""


class Probe(NamedTuple):
    question: str
    topic: str


class Answers(NamedTuple):
    """Debates are known by their place: the pairs called the same, and those in each seed."""

    pairs: set[tuple[int, int]]
    seeded: list[set[int]]


def load(name):
    """The debates and the probes of each store in a set."""
    text = (SETS / f"debates_{name}.txt").read_text("utf-8")
    return [_store(part) for part in text.split("\n=\n")]


def _store(text):
    debates, probes = [], []
    for line in text.splitlines():
        question, *texts = line.split(" | ")
        if line.startswith("? "):
            probes.append(Probe(question[2:], *texts))
        elif line and not line.startswith("#"):
            debates.append(Held(question.rstrip("!"), question.endswith("!"), *texts))
    return debates, probes


async def _commit(coordinator, place, debate, *, rationale, supersede):
    outcome = DebateOutcome(
        id=str(place),
        topic=debate.topic,
        conclusion=debate.conclusion,
        rationale=debate.rationale if rationale else "",
        confidence=0.8,
        supersedes=str(place - 1) if supersede and debate.supersedes else None,
    )
    return await coordinator.commit_debate(outcome)


async def answers(debates, probes, embedder, *, rationale=True):
    """Alerts are taken where nothing is superseded, so that every pair can be found."""
    pairs, seeded = set(), []
    async with ContinuumMemory.open(":memory:", embedder=embedder) as memory:
        seeds = MemoryCoordinator(memory)
        alerts = seeds.view(namespace="alerts")
        for place, debate in enumerate(debates):
            await _commit(seeds, place, debate, rationale=rationale, supersede=True)
            commit = await _commit(alerts, place, debate, rationale=rationale, supersede=False)
            pairs.update((int(other.id), place) for other in commit.same_question)
        for probe in probes:
            seed = await seeds.seed(probe.topic, touch=False)
            seeded.append({int(entry.metadata["debate"]) for entry in seed.entries})
    return Answers(pairs, seeded)


def by_cosine(debates, probes, embedder, same, related):
    topics, asked = (
        np.array(embedder.embed([each.topic for each in texts])) for texts in (debates, probes)
    )
    topics, asked = (m / np.linalg.norm(m, axis=1, keepdims=True) for m in (topics, asked))
    pairs = {(a, b) for a, b in np.argwhere(topics @ topics.T >= same).tolist() if a < b}
    return Answers(
        pairs, [set(np.flatnonzero(row >= related).tolist()) for row in asked @ topics.T]
    )


def counts(debates, probes, given):
    """For each of `FIGURES`: how many were right, and of how many."""
    places = combinations(range(len(debates)), 2)
    true = {(a, b) for a, b in places if debates[a].question == debates[b].question}
    newest = {debate.question: place for place, debate in enumerate(debates)}
    seeds = [(probe.question, seed) for probe, seed in zip(probes, given.seeded, strict=True)]
    held = [newest[question] in seed for question, seed in seeds if question != UNRELATED]
    empty = [not seed for question, seed in seeds if question == UNRELATED]
    found = len(given.pairs & true)
    return [
        (found, len(given.pairs)),
        (found, len(true)),
        (sum(held), len(held)),
        (sum(empty), len(empty)),
    ]


def _totals(stores, answer):
    return np.sum([counts(*store, answer(*store)) for store in stores], axis=0)


def _best_cuts(embedder):
    tuning = load("tuning")
    totals = np.array(
        [_totals(tuning, partial(by_cosine, embedder=embedder, same=c, related=c)) for c in CUTS]
    )
    shares = totals[..., 0] / totals[..., 1].clip(1)
    return CUTS[shares[:, :2].prod(axis=1).argmax()], CUTS[shares[:, 2:].prod(axis=1).argmax()]


def report(name="held_out"):
    embedder, stores = MiniLm(), load(name)
    cuts = _best_cuts(embedder)
    columns = {
        "Continuum": lambda *store: asyncio.run(answers(*store, embedder)),
        "no rationales": lambda *store: asyncio.run(answers(*store, embedder, rationale=False)),
        "baseline": lambda *store: by_cosine(*store, embedder, *cuts),
    }
    print(f"\n{f'debates, {name}':32}" + "".join(f"{head:>16}" for head in columns))
    rows = zip(FIGURES, *(_totals(stores, answer) for answer in columns.values()), strict=True)
    for figure, *cells in rows:
        shown = (f"{right / (of or 1):.2f} ({right}/{of})" for right, of in cells)
        print(f"{figure:32}" + "".join(f"{cell:>16}" for cell in shown), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", choices=("held_out", "tuning"), default="held_out")
    report(parser.parse_args().set)
