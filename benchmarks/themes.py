"""Precision and recall of theme detection, through the real engine: `make bench-themes`."""

import asyncio
import random
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from continuum import ContinuumMemory
from continuum.search.embedding.embedders import resolve
from coordinator import MemoryCoordinator

SETS = Path(__file__).with_name("data")
ORDERS = 5
SESSIONS = 20


class Quality(NamedTuple):
    """Entries: promoted ones that have a theme. Pairs: two members that have the same theme."""

    entry_precision: float
    entry_recall: float
    pair_precision: float
    pair_recall: float


class MiniLm:
    """The built-in model. It embeds each text once, however many orders are tried."""

    def __init__(self):
        self._model, self._vectors = resolve("minilm"), {}
        self.name, self.dimensions = self._model.name, self._model.dimensions
        self.floor, self.fetch = self._model.floor, self._model.fetch

    def embed(self, texts):
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, self._model.embed(new), strict=True))
        return [self._vectors[text] for text in texts]


def load(name):
    """The themes, and the entries that stand alone."""
    _, *blocks = (SETS / f"themes_{name}.txt").read_text("utf-8").strip().split("\n\n")
    *themes, alone = (block.splitlines() for block in blocks)
    return themes, alone


def _pairs(groups):
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def _shares(found, true):
    return len(found & true) / (len(found) or 1), len(found & true) / len(true)


async def measure(name, embedder, seed, settings=None):
    """The entries arrive shuffled, over many sessions, with a pass after each."""
    themes, alone = load(name)
    texts = [text for theme in themes for text in theme] + alone
    random.Random(seed).shuffle(texts)
    async with ContinuumMemory.open(":memory:", embedder=embedder, settings=settings) as memory:
        coordinator = MemoryCoordinator(memory)
        for session in range(SESSIONS):
            await memory.view(session=str(session)).put_many(
                {"content": texts[number], "key": str(number), "tier": "slow"}
                for number in range(session, len(texts), SESSIONS)
            )
            await coordinator.promote()
        if (degraded := (await memory.stats()).degraded) != ():
            raise RuntimeError(f"not measured, since this failed: {degraded}")
        glacial = [entry async for entry in memory.entries(tiers="glacial")]
    promoted = {entry.content for entry in glacial if entry.kind != "pattern"}
    groups = [
        [texts[int(k)] for k in e.metadata["members"]] for e in glacial if e.kind == "pattern"
    ]
    themed = {text for theme in themes for text in theme}
    return Quality(*_shares(promoted, themed), *_shares(_pairs(groups), _pairs(themes)))


async def main():
    print(
        f"Mean (lowest) of {ORDERS} orders.\n\n| set | embedder |", " | ".join(Quality._fields), "|"
    )
    for name in ("held_out", "tuning"):
        for embedder in (MiniLm(), None):
            runs = [await measure(name, embedder, seed) for seed in range(ORDERS)]
            cells = (f"{fmean(each):.2f} ({min(each):.2f})" for each in zip(*runs, strict=True))
            print(f"| {name} | {embedder and embedder.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
