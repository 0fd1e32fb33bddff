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
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import redis.asyncio
from cachetools import TTLCache

from continuum import ContinuumMemory
from tests import services
from tests.benchmarks import corpus, peers
from tests.benchmarks.peers import Contender
from tests.stores import sql

ROUNDS, CALLS, SEARCHES = 10, 100, 30
TARGETS = (
    ("fast get", "TTLCache get", 1.5),
    ("fast put", "TTLCache put", 4),
    ("embedded get", "aragora get", 2),
    ("embedded put", "aragora put", 1.5),
    ("embedded search", "aragora search", 1 / 15),
    ("embedded search", "numpy search", 5),
    ("server put", "LangGraph put", 0.25),
    ("server get", "LangGraph get", 0.7),
    ("server search", "LangGraph search", 0.8),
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
        lambda: corpus.settle(memory),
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


async def database(stack, url):
    name = f"bench_{os.urandom(4).hex()}"
    await sql(url, f"CREATE DATABASE {name}")
    stack.push_async_callback(sql, url, f"DROP DATABASE {name} WITH (FORCE)")
    return urlsplit(url)._replace(path=f"/{name}").geturl()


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
    for turn in range(ROUNDS):
        numbers = {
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
    """The first search of a new handle, and the time from a put until its vector can be found."""
    opening = ContinuumMemory.open(
        url, redis_url=redis_url, namespace="slow", embedder=corpus.embedder()
    )
    async with opening as memory:
        _, first, stall = await corpus.longest_stall(memory.search(corpus.query(0)))

        async def put_and_find(n):
            await memory.put(corpus.text(n), tier="slow")
            await memory.search(corpus.text(n), touch=False)

        fresh = await corpus.timed(put_and_find, range(2 * size, 2 * size + 50))
    return {
        "first search": [first],
        "stall in the first search": [stall],
        "put, then search": fresh,
    }


def report(times):
    p50 = {name: corpus.milliseconds(each) for name, each in times.items()}
    print(f"{corpus.machine()}\n\n{'ms':40}{'p50':>10}{'p99':>10}")
    for name in sorted(p50, key=lambda name: (name.split()[-1], p50[name])):
        print(f"{name:40}{p50[name]:10.4f}{corpus.milliseconds(times[name], 99):10.4f}")
    print(f"\n{'ratio of p50':40}{'is':>10}{'aim':>10}")
    for ours, other, most in TARGETS:
        if ours in p50 and other in p50:
            ratio = p50[ours] / p50[other]
            print(
                f"{f'{ours} / {other}':40}{ratio:10.3f}{most:10.3f}",
                "" if ratio <= most else "MISSED",
            )
    return p50


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=10_000)
    parser.add_argument("--no-peers", action="store_true", help="only Continuum and the floors")
    parser.add_argument("--only", nargs="+", help="the contenders to run")
    parser.add_argument("--chart", type=Path, help="also draw the medians into this image")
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
    medians = report(times)
    if options.chart:
        from tests.benchmarks import chart

        chart.draw(medians, options.chart)


if __name__ == "__main__":
    asyncio.run(main())
