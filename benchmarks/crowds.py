"""One writer and 64 writers in one namespace, with the servers 4 ms away.

`make bench` runs this too. Every figure is a time: for writers, a run's seconds over its puts.
"""

import asyncio
import itertools
import os
import sys
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

from benchmarks import corpus, peers
from benchmarks.distance import away
from continuum import ContinuumMemory
from tests import services
from tests.stores import sql

ROUND_TRIP = 0.004
WRITERS = 64
TURNS, SECONDS = 3, 1.0
TEXTS = [corpus.text(number) for number in range(2000)]
TARGETS = (
    ("64 writers, a put", "1 writer, a put", 1 / 8),
    ("64 writers with Redis, a put", "1 writer with Redis, a put", 1 / 8),
    ("another tenant's get, meanwhile", "another tenant's get, alone", 2),
    ("64 writers, a put", "64 LangGraph writers, a put", None),
    ("64 writers with vectors, a put", "64 LangGraph writers with vectors, a put", None),
)


async def database(stack, url):
    name = f"bench_{os.urandom(4).hex()}"
    await sql(url, f"CREATE DATABASE {name}")
    stack.push_async_callback(sql, url, f"DROP DATABASE {name} WITH (FORCE)")
    return urlsplit(url)._replace(path=f"/{name}").geturl()


async def run(writers, put, numbers, settle=None):
    """Seconds a put. They include `settle`, which finishes what the puts have left for later."""
    started, done = time.perf_counter(), 0

    async def write():
        nonlocal done
        while time.perf_counter() < started + SECONDS:
            number = next(numbers)
            await put(f"k{number}", f"{TEXTS[number % len(TEXTS)]} {number}")
            done += 1

    await asyncio.gather(*(write() for _ in range(writers)))
    if settle:
        await settle()
    return (time.perf_counter() - started) / done


async def gets(memory):
    times, end = [], time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        times += await corpus.timed(memory.get, ["k"])
        await asyncio.sleep(0.013)
    return times


def putting(memory):
    return lambda key, text: memory.put(text, key=key, tier="slow")


async def measure(urls, *, with_peers):
    times, numbers = defaultdict(list), itertools.count()
    async with AsyncExitStack() as stack:
        postgres = stack.enter_context(away(await database(stack, urls[0]), ROUND_TRIP))
        redis = stack.enter_context(away(urls[1], ROUND_TRIP))

        async def opened(namespace, redis_url=None, embedder=None):
            options = {"redis_url": redis_url, "namespace": namespace, "embedder": embedder}
            return await stack.enter_async_context(ContinuumMemory.open(postgres, **options))

        plain, cached = await opened("plain"), await opened("cached", redis)
        embedded = await opened("embedded", embedder=corpus.embedder())
        bystander = plain.view(namespace="another")
        await bystander.remember("text", key="k")
        runs = {
            "1 writer": (1, putting(plain), None),
            "1 writer with Redis": (1, putting(cached), None),
            "64 writers with Redis": (WRITERS, putting(cached), None),
            "64 writers with vectors": (WRITERS, putting(embedded), lambda: corpus.embed(embedded)),
        }
        for label, vectors in (("", False), (" with vectors", True)) if with_peers else ():
            put = await stack.enter_async_context(peers.langgraph_pooled(postgres, vectors=vectors))
            runs[f"64 LangGraph writers{label}"] = (WRITERS, put, None)
        for turn in range(TURNS + 1):
            if turn == 1:  # the first turn opens connections, and prepares statements
                times.clear()
            for name, (writers, put, settle) in runs.items():
                times[f"{name}, a put"].append(await run(writers, put, numbers, settle))
                for memory in (plain, cached, embedded):  # so that none works in another's turn
                    await corpus.settle(memory)
            times["another tenant's get, alone"] += await gets(bystander)
            crowd = run(WRITERS, putting(plain), numbers)
            each, meanwhile = await asyncio.gather(crowd, gets(bystander))
            times["64 writers, a put"].append(each)
            times["another tenant's get, meanwhile"] += meanwhile
            await corpus.settle(plain)
    return times


def main():
    with services.servers() as urls:
        times = asyncio.run(
            measure(urls or sys.exit("The servers cannot be had."), with_peers=False)
        )
    corpus.report(times, TARGETS)


if __name__ == "__main__":
    main()
