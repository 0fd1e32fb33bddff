"""Fits the ranker's weights to all kinds of text, and measures recall on what a fit left out."""

import argparse
import asyncio
from contextlib import AsyncExitStack
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks import recall
from benchmarks.cached import CachedMiniLM
from continuum import ContinuumMemory
from continuum.search.ranking import ranker, signals

SHRINK = 0.002
FOLDS = 5
# These keep their weights, since the labelled sets hold too few cases of them, or none.
FIXED = {
    "of_entries": {"named", "author", "date", "soon_after", "speaker", "complete"},
    "of_turns": {"named", "label", "complete", "leading"},
}


class Case(NamedTuple):
    """One question: the signals of the rows that could be hits, and which of those are evidence."""

    kind: str
    fold: int
    side: str
    signals: np.ndarray
    evidence: np.ndarray
    any_one: bool


async def captured(view, corpus, kind, fold, names):
    cases, measure = [], signals.measure

    def capture(rows, *arguments):
        measured = measure(rows, *arguments)
        if measured is not None:
            side = "of_entries" if measured.of_turns is None else "of_turns"
            eligible = np.flatnonzero(measured.eligible)
            values, zero = getattr(measured, side).at(rows, eligible), np.zeros(len(eligible))
            matrix = np.stack([values.get(name, zero) for name in names], axis=1, dtype=np.float32)
            evidence = np.array([rows.record(row).key in question.evidence for row in eligible])
            if evidence.any():
                cases.append(Case(kind, fold, side, matrix, evidence, question.any_one))

    with patch.object(signals, "measure", capture):
        for question in corpus.questions:
            await view.search(question.text, touch=False)
    return cases


def _slope_and_curve(cases, weights):
    """Of the softmax loss of the evidence. Each kind counts the same, however many cases it has."""
    kinds = [case.kind for case in cases]
    shares = {kind: 1 / kinds.count(kind) / len(set(kinds)) for kind in set(kinds)}
    slope, curve = SHRINK * weights, SHRINK * np.eye(len(weights))
    for case in cases:
        scores = case.signals @ weights.astype(np.float32)
        odds = np.exp(scores - scores.max())
        odds /= odds.sum()
        # Where any one entry answers, it is enough that the likeliest comes first.
        wanted = case.evidence * (odds + 1e-12 if case.any_one else 1)
        mean = odds @ case.signals
        slope += shares[case.kind] * (mean - wanted @ case.signals / wanted.sum())
        curve += shares[case.kind] * ((case.signals.T * odds) @ case.signals - np.outer(mean, mean))
    return slope, curve


def fit(cases, side, shipped):
    """Newton's method, with no weight below zero. A side with no case keeps its weights."""
    cases = [case for case in cases if case.side == side]
    if not cases:
        return shipped
    fixed = np.array([name in FIXED[side] for name in shipped])
    weights = np.array(list(shipped.values())) * fixed
    for step in (0.3, 0.5, 0.7, 1, 1, 1, 1, 1, 1, 1):
        slope, curve = _slope_and_curve(cases, weights)
        free = ~fixed & ((weights > 0) | (slope < 0))
        change = step * np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        weights[free] -= change * min(1, 3 / np.abs(change).max())
        weights = weights.clip(0)
    return dict(zip(shipped, weights.round(1).tolist(), strict=True))


async def ask_with(fitted, shipped, views, tally):
    entries = patch.dict(shipped.of_entries, fitted.of_entries)
    with entries, patch.dict(shipped.of_turns, fitted.of_turns):
        for view, corpus in views:
            await recall.ask(view, corpus, tally)


async def run(variants, embedder, shipped):
    def fitted_to(cases):
        return ranker.Weights(*(fit(cases, *side) for side in shipped._asdict().items()))

    async with AsyncExitStack() as stack:
        memory = await stack.enter_async_context(
            ContinuumMemory.open(":memory:", embedder=embedder)
        )
        views, cases = {name: [] for name in variants}, []
        for name, corpora in variants.items():
            for number, corpus in enumerate(corpora):
                view = await stack.enter_async_context(recall.stored(memory, corpus))
                views[name].append((view, corpus))
                fold = number % FOLDS if len(corpora) > 1 else -1
                kind = name.partition(",")[0]
                cases += await captured(view, corpus, kind, fold, list(shipped.of_entries))
        by_fold = [fitted_to([c for c in cases if c.fold != fold]) for fold in range(FOLDS)]
        kinds = {case.kind for case in cases}
        by_kind = {kind: fitted_to([c for c in cases if c.kind != kind]) for kind in kinds}
        for name, own in views.items():
            print(recall.heading(name, variants[name]))
            if len(own) > 1:
                tally = recall.Tally()
                for fold, fitted in enumerate(by_fold):
                    await ask_with(fitted, shipped, own[fold::FOLDS], tally)
                print(tally.line("fitted to other sets"))
            tally = recall.Tally()
            await ask_with(by_kind[name.partition(",")[0]], shipped, own, tally)
            print(tally.line("fitted to other kinds"), flush=True)
    for side, weights in fitted_to(cases)._asdict().items():
        print(f"\n{side}, fitted to all:", *(f"{n}={w}" for n, w in weights.items() if w))


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file or folder of labelled sets")
    variants = recall.variants(parser.parse_args().data)
    print("With MiniLM")
    await run(variants, CachedMiniLM(), ranker.HYBRID)
    print("\nWith no embedder")
    await run(variants, None, ranker.KEYWORD_ONLY)


if __name__ == "__main__":
    asyncio.run(main())
