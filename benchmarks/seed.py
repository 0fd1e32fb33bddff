"""What `seed` costs in searches, at 100,000 entries: `make bench-seed`."""

import argparse
import asyncio
import os
import random
import time
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from continuum import ContinuumMemory
from coordinator import Critique, DebateOutcome, Dissent, MemoryCoordinator
from tests.helpers import WordEmbedder

TOPICS = 100
PAGE = 5000
KINDS = ["observation"] * 12 + ["fact"] * 6 + ["decision", "lesson"]
WORDS = ["".join(random.Random(n).choices("bcdfghklmnprtaeiou", k=7)) for n in range(20_000)]
ZIPF = list(accumulate(1 / (rank + 20) for rank in range(len(WORDS))))
chance = random.Random(0)


def sentence(length=14):
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=length))


async def fill(coordinator, entries):
    """A tenth are decisions and lessons, and there is a debate for every 200 entries."""
    for start in range(0, entries, PAGE):
        await coordinator.memory.put_many(
            {"content": sentence(), "kind": chance.choice(KINDS), "tier": "slow", "scope": "shared"}
            for _ in range(min(PAGE, entries - start))
        )
    topics = [sentence(6) for _ in range(max(TOPICS, entries // 200))]
    for number, topic in enumerate(topics):
        outcome = DebateOutcome(
            id=str(number),
            topic=topic,
            conclusion=sentence(),
            confidence=0.9,
            validated=number % 2 == 0,
            agreed=["ana", "ben"],
            dissents=[Dissent("cy", [sentence()])],
            critiques=[Critique("cy", "ana", [sentence()], [sentence()])],
        )
        await coordinator.commit_debate(outcome)
    return topics[:TOPICS]


async def timed(call):
    started = time.perf_counter()
    result = await call
    return 1000 * (time.perf_counter() - started), result


async def compare(coordinator, topics):
    """Searches and seeds alternate on the same topics, so that noise falls on both."""
    await coordinator.seed(topics[0])  # loads and embeds the index
    searches, seeds = [], []
    for topic in topics:
        searches.append(await timed(coordinator.memory.search(topic)))
        seeds.append(await timed(coordinator.seed(topic)))
    search, seed = (median(ms for ms, _ in each) for each in (searches, seeds))
    tokens = median(context.tokens for _, context in seeds)
    print(f"p50: search {search:.1f} ms, seed {seed:.1f} ms ({tokens:.0f} tokens)")
    print(f"a seed costs {seed / search:.2f} searches")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--url", help="default: a temporary SQLite file")
    parser.add_argument("--redis-url")
    options, namespace = parser.parse_args(), f"seed-{os.urandom(4).hex()}"
    with TemporaryDirectory() as folder:
        async with ContinuumMemory.open(
            options.url or Path(folder, "seed.db"),
            redis_url=options.redis_url,
            namespace=namespace,
            embedder=WordEmbedder(),
        ) as memory:
            coordinator = MemoryCoordinator(memory)
            try:
                await compare(coordinator, await fill(coordinator, options.entries))
            finally:
                await memory.erase(namespace=namespace)


if __name__ == "__main__":
    asyncio.run(main())
