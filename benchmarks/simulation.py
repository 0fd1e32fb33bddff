"""An agent's loop over many cycles: what its context costs, and how often it holds what is needed.

Each cycle the agent stores a few notes and works on a task that needs three of them. Needs are
skewed: most go to recent notes, and the rest follow Zipf's law over all notes. The task names only
some of what it needs. A needed note that the context lacks is a miss, and is then fetched by key.
"""

import argparse
import asyncio
import random
from collections import Counter, OrderedDict
from itertools import accumulate, product

from continuum import ContinuumMemory
from continuum.testing import ManualClock
from coordinator import MemoryCoordinator
from coordinator.budget import estimate_tokens

BUDGET = 2500
KINDS = {"fact": 40, "observation": 25, "status": 10, "metric": 5, "lesson": 8, "decision": 7}
KINDS |= {"thread": 3, "preference": 2}
VOCABULARY = (
    "cache queue schema index replica token retry timeout deploy rollback invoice ledger session "
    "quota backup alert metric shard worker client gateway cursor batch export import audit limit "
    "region cluster release build branch review report budget latency storage network certificate"
)
WORDS = VOCABULARY.split()
WRITES, NEEDS = 2, 3


class Workload:
    """Seeded, and blind to the memory, so that every policy meets the same needs."""

    def __init__(self, seed, *, skew, recent, named, lifetime):
        self._rng = rng = random.Random(seed)
        self._skew, self._recent, self._named = skew, recent, named
        self._lifetime = lifetime
        syllables = [a + b for a, b in product("bdfgklmnprtvz", "aiou")]
        self._names = ["".join(parts) + "x" for parts in product(syllables, repeat=3)]
        rng.shuffle(self._names)
        self.notes, self.kinds, self._popular = {}, {}, []

    def write(self):
        rng, key = self._rng, self._names.pop()
        self.notes[key] = f"The {key} {' '.join(rng.choices(WORDS, k=rng.randint(6, 16)))}."
        self.kinds[key] = rng.choices(list(KINDS), list(KINDS.values()))[0]
        # A new note can take any rank, so what is popular drifts.
        self._popular.insert(rng.randint(0, len(self._popular)), key)
        return key

    def task(self):
        rng, written = self._rng, list(self.notes)
        if self._lifetime:
            lasting = [key for key in self._popular if rng.random() >= 1 / self._lifetime]
            self._popular = lasting or self._popular
        zipf = list(accumulate(rank**-self._skew for rank in range(1, len(self._popular) + 1)))
        needs = [
            written[-1 - int(rng.expovariate(1 / (5 * WRITES))) % len(written)]
            if rng.random() < self._recent
            else rng.choices(self._popular, cum_weights=zipf)[0]
            for _ in range(NEEDS)
        ]
        named = [key for key in needs if rng.random() < self._named]
        return " ".join(["Work on", *named, *rng.choices(WORDS, k=2)]), needs


class Lru:
    """The most recently written or needed notes that fit the budget."""

    def __init__(self):
        self.held, self.tokens = OrderedDict(), 0

    def use(self, key, cost):
        self.tokens += cost - self.held.pop(key, 0)
        self.held[key] = cost
        while self.tokens > BUDGET:
            self.tokens -= self.held.popitem(last=False)[1]


async def simulate(cycles, seed=1, *, skew=1.1, recent=0.5, named=0.5, lifetime=None):
    work = Workload(seed, skew=skew, recent=recent, named=named, lifetime=lifetime)
    clock, lru = ManualClock(), Lru()
    costs, tally, tokens = {}, Counter(), {"continuum": [], "lru": [], "whole": []}
    forgotten = set()
    async with ContinuumMemory.open(":memory:", embedder=None, clock=clock) as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        for _ in range(cycles):
            for key in [work.write() for _ in range(WRITES)]:
                await memory.remember(work.notes[key], key=key, kind=work.kinds[key])
                costs[key] = estimate_tokens(f"- {work.notes[key]}\n")
                lru.use(key, costs[key])
            task, needs = work.task()
            context = await coordinator.context(task)
            shown = {entry.key for entry in context.entries}
            sizes = (context.tokens, lru.tokens, sum(costs.values()))
            for series, size in zip(tokens.values(), sizes, strict=True):
                series.append(size)
            tally.update(whole=NEEDS, continuum=sum(key in shown for key in needs))
            tally.update(lru=sum(key in lru.held for key in needs))
            for key in needs:
                lru.use(key, costs[key])
                if key not in shown:
                    await memory.get(key)
            clock.advance(600)
            report = await coordinator.run_cycle()
            forgotten.update(move.key for move in report.moves if move.to_heat == "forgotten")
        stats = await memory.stats()
        lost = [key for key, text in work.notes.items() if (await memory.get(key)).content != text]
    return {
        "tokens": tokens,
        "hit rate": {name: tally[name] / tally["whole"] for name in tokens},
        "heat": stats.heat,
        "forgotten": len(forgotten),
        "read again": stats.moves.get("forgotten>warm", 0),
        "decisions forgotten": sum(work.kinds[key] == "decision" for key in forgotten),
        "lost": len(lost),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--skew", type=float, default=1.1, help="Zipf's exponent")
    parser.add_argument("--recent", type=float, default=0.5, help="the share of recent needs")
    parser.add_argument("--named", type=float, default=0.5, help="the share that a task names")
    parser.add_argument("--lifetime", type=float, help="mean cycles until a note is obsolete")
    result = asyncio.run(simulate(**vars(parser.parse_args())))
    print("| policy | mean tokens | most tokens | hit rate |\n|---|---|---|---|")
    for name, series in result.pop("tokens").items():
        sizes = f"{sum(series) / len(series):,.0f} | {max(series):,}"
        print(f"| {name} | {sizes} | {result['hit rate'][name]:.1%} |")
    print({name: value for name, value in result.items() if name != "hit rate"})


if __name__ == "__main__":
    main()
