"""Continuum, its peers and the raw floors, taking turns in one run at 10,000 entries."""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from tempfile import TemporaryDirectory

import numpy as np
import redis.asyncio
from cachetools import TTLCache

from benchmarks import cold, corpus, crowds, peers
from benchmarks.crowds import database
from benchmarks.peers import Contender
from continuum import ContinuumMemory
from tests import services
from tests.helpers import WordEmbedder
from tests.stores import sql

ROUNDS, CALLS, SEARCHES = 10, 100, 30
OVERWRITES, NEW_HANDLES, FINDS = 50, 5, 50
TARGETS = (
    ("fast get", "TTLCache get", 1.5),
    ("fast put", "TTLCache put", 4),
    ("embedded get", "aragora get", 1),
    ("embedded put", "aragora put", 1.5),
    ("embedded search", "aragora search", 1 / 15),
    ("embedded search", "numpy search", 4),
    ("embedded overwrite", "embedded put", 1.3),
    ("server put", "LangGraph put", 0.25),
    ("server get", "LangGraph get", 0.7),
    ("server get", "mem0 get", 1),
    ("server overwrite", "server put", 1.3),
    ("server search", "LangGraph search", 0.8),
    ("embedded search", "LangGraph search", 1, 99),
    ("server search", "LangGraph search", 1, 99),
    ("embedded first search", "LangGraph search", 15),
    ("server first search", "LangGraph search", 15),
    ("server put until found by vector", "LangGraph put", None),
    ("server put until found by vector", "mem0 put", None),
    ("medium get", "Redis get", 1.5),
    ("medium put", "Redis put", 3),
    ("import continuum", "import LangGraph", 1 / 3),
    ("continuum --help", "import LangGraph", 2 / 3),
)
STARTS = {
    "import continuum": "import continuum",
    "continuum --help": "from coordinator.apps.cli import main; main()",
    "import LangGraph": "import langgraph.store.postgres",
}


def continuum(memory, tier, texts, queries):
    keys, durable = [f"k{n}" for n in range(len(texts))], tier == "slow"
    return Contender(
        lambda n: memory.put(texts[n], key=keys[n], tier=tier),
        (lambda n: memory.get(keys[n], quick=True))
        if tier == "medium"
        else lambda n: memory.get(keys[n]),
        (lambda n: memory.search(queries[n])) if durable else None,
        lambda: corpus.catch_up(memory),
        (lambda n: memory.put(texts[n] + " anew", key=keys[n], tier=tier)) if durable else None,
    )


def ttl_cache(texts):
    cache, keys = TTLCache(len(texts), 3600), [f"k{n}" for n in range(len(texts))]

    async def put(key, value):
        cache[key] = value

    async def get(key):
        return cache.get(key)

    return Contender(lambda n: put(keys[n], texts[n]), lambda n: get(keys[n]))


def exact_top_ten(texts, queries):
    matrix, asked = (corpus.embedder().embed(each) for each in (texts, queries))

    def search(n):
        scores = matrix @ asked[n]
        best = np.argpartition(scores, -10)[-10:]
        return best[np.argsort(-scores[best])]

    return Contender(None, None, search)


async def contenders(stack, folder, urls, texts, queries, options):
    postgres, redis_url = await database(stack, urls[0]), urls[1]
    client = await stack.enter_async_context(redis.asyncio.from_url(redis_url))
    prefix = os.urandom(4).hex()

    async def ours(tier, url, **more):
        opening = ContinuumMemory.open(url, embedder=corpus.embedder(), namespace=tier, **more)
        return continuum(await stack.enter_async_context(opening), tier, texts, queries)

    found = {
        "TTLCache": ttl_cache(texts),
        "fast": await ours("fast", ":memory:", settings={"fast_ttl": 3600}),
        "numpy": exact_top_ten(texts[: options.entries], queries),
        "Redis": Contender(
            lambda n: client.set(f"{prefix}:{n}", texts[n], ex=3600),
            lambda n: client.get(f"{prefix}:{n}"),
        ),
        "medium": await ours("medium", postgres, redis_url=redis_url),
        "embedded": await ours("slow", f"{folder}/continuum.db"),
        "server": await ours("slow", postgres, redis_url=redis_url),
    }
    if not options.no_peers:
        peers.silence(folder)
        found["aragora"] = peers.aragora(folder, texts, queries)
        found["LangGraph"] = await stack.enter_async_context(
            peers.langgraph(postgres, texts, queries)
        )
        found["mem0"] = peers.mem0(postgres, folder, texts, queries)
    return {name: found[name] for name in options.only or found}, postgres


async def take_turns(entrants, size):
    times, chance = defaultdict(list), random.Random(1)
    overwritten = random.Random(2).sample(range(size), min(size, ROUNDS * OVERWRITES))
    for turn in range(ROUNDS):
        numbers = {
            "overwrite": overwritten[turn::ROUNDS],
            "put": range(size + turn * CALLS, size + (turn + 1) * CALLS),
            "get": chance.choices(range(size), k=CALLS),
            "search": range(turn * SEARCHES, (turn + 1) * SEARCHES),
        }
        for operation, arguments in numbers.items():
            for name, entrant in entrants.items():
                if call := getattr(entrant, operation):
                    timer = corpus.timed_in_bulk if name in ("fast", "TTLCache") else corpus.timed
                    times[f"{name} {operation}"] += await timer(call, arguments)
                    if entrant.settle:
                        await entrant.settle()
    return times


def start_times(names):
    times = defaultdict(list)
    for name in names * 7:
        started = time.perf_counter()
        command = [sys.executable, "-c", STARTS[name], "--help"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times[name].append(time.perf_counter() - started)
    return times


async def what_deferring_costs(url, redis_url, size):
    """A handle's first search, a put until it is found by vector, and a search after a burst."""
    times, numbers = defaultdict(list), range(2 * size, 2 * size + FINDS)
    # No entry has these words, and each has the vector of one that an entry does have.
    aliases = {f"xx{word}": word for n in numbers for word in corpus.text(n).split()}
    options = {"redis_url": redis_url, "namespace": "slow"}
    for number in range(NEW_HANDLES):
        async with ContinuumMemory.open(url, embedder=corpus.embedder(), **options) as memory:
            _, first, stall = await corpus.longest_stall(memory.search(corpus.query(number)))
            times["first search"].append(first)
            times["stall in the first search"].append(stall)
    embedder = WordEmbedder("stand-in", corpus.DIMENSIONS, aliases)
    async with ContinuumMemory.open(url, embedder=embedder, **options) as memory:

        async def put_and_find(text):
            entry = await memory.put(text, tier="slow")
            asked = " ".join(f"xx{word}" for word in text.split())
            async with asyncio.timeout(30):
                while entry.key not in [
                    h.entry.key for h in await memory.search(asked, touch=False)
                ]:
                    await asyncio.sleep(0.001)

        await memory.search(corpus.query(0))
        await corpus.settle(memory)
        times["put until found by vector"] = await corpus.timed(
            put_and_find, list(map(corpus.text, numbers))
        )
        for turn in range(NEW_HANDLES):
            for number in range(3 * size + turn * CALLS, 3 * size + (turn + 1) * CALLS):
                await memory.put(corpus.text(number), tier="slow")
            times["100 puts, then at once a search"] += await corpus.timed(
                memory.search, [corpus.query(turn)]
            )
    return times


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=10_000)
    parser.add_argument("--no-peers", action="store_true", help="only Continuum and the floors")
    parser.add_argument("--only", nargs="+", help="the contenders to run")
    parser.add_argument("--skip", nargs="+", default=[], choices=["crowds", "cold"])
    options = parser.parse_args()
    texts = [corpus.text(n) for n in range(options.entries + ROUNDS * CALLS)]
    queries = [corpus.query(n) for n in range(ROUNDS * SEARCHES)]
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        urls = stack.enter_context(services.servers()) or sys.exit("The servers cannot be had.")
        entrants, postgres = await contenders(stack, folder, urls, texts, queries, options)
        for name, entrant in entrants.items():
            print(f"filling {name}", file=sys.stderr)
            await corpus.timed(entrant.put, range(options.entries if entrant.put else 0))
            if entrant.settle:
                await entrant.settle()
            await corpus.timed(entrant.search, range(3 if entrant.search else 0))
        await sql(postgres, "VACUUM ANALYZE")
        times = await take_turns(entrants, options.entries)
        stores = {"embedded": (f"{folder}/continuum.db", None), "server": (postgres, urls[1])}
        for name in stores.keys() & entrants.keys():
            costs = await what_deferring_costs(*stores[name], options.entries)
            times |= {f"{name} {what}": each for what, each in costs.items()}
    if not options.only:
        times |= start_times(list(STARTS)[: 2 if options.no_peers else 3])
    corpus.report(times, TARGETS)
    # The other parts come once the stores above are closed, so that those take none of their time.
    sys.stdout.flush()
    if not options.only and "crowds" not in options.skip:
        with services.servers() as urls, TemporaryDirectory() as folder:
            peers.silence(folder)
            corpus.report(
                await crowds.measure(urls, with_peers=not options.no_peers), crowds.TARGETS
            )
        sys.stdout.flush()
    if not options.only and "cold" not in options.skip:
        corpus.report(await cold.measure(), cold.TARGETS)


if __name__ == "__main__":
    asyncio.run(main())
