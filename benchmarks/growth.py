"""How put, get, search and memory grow with the number of entries."""

import argparse
import asyncio
import json
import os
import random
import resource
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import bulk, corpus
from continuum import ContinuumMemory
from continuum.memory import inside
from tests import services

# Postgres's defaults are for a tiny machine, on which a million vectors do not fit in its cache.
POSTGRES = ("shared_buffers=3GB", "max_wal_size=8GB")
QUERIES = 50
COLUMNS = ("entries", "put", "get", "search", "first search", "stall", "MB", "one-shot")


def resident_megabytes():
    """The peak. Linux's `ru_maxrss` would count the size of the process that started this one."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e3


async def measure(url, size):
    """Runs in a process of its own, so that its memory and its first search are its own."""
    async with ContinuumMemory.open(url, embedder=corpus.embedder()) as memory:
        _, first, _ = await corpus.longest_stall(memory.search(corpus.query(0)))
        _, _, stall = await corpus.longest_stall(memory.search(corpus.query(1)))
        search = await corpus.timed(memory.search, map(corpus.query, range(2, 2 + QUERIES)))
        await corpus.settle(memory)
        keys = [f"k{n}" for n in random.Random(0).choices(range(size), k=500)]
        get = await corpus.timed(memory.get, keys)
        await corpus.settle(memory)
        texts = [corpus.text(n) for n in range(10**8, 10**8 + 200)]
        put = await corpus.timed(lambda text: memory.put(text, tier="slow"), texts)
        megabytes = resident_megabytes()
        await memory.erase(session=memory.session)
    times = (*map(corpus.milliseconds, (put, get, search)), 1000 * first, 1000 * stall)
    return size, *times, megabytes


def one_shot(url):
    """`continuum search`, with the stand-in embedder in place of the store's recorded one."""
    source = (
        "from continuum.search.embedding import embedders; "
        "from tests.helpers import WordEmbedder; "
        "embedders.built_in = lambda name: WordEmbedder(name); "
        "from coordinator.apps.cli import main; main()"
    )
    times = []
    for number in range(5):
        started = time.perf_counter()
        command = [sys.executable, "-c", source, "search", corpus.query(number)]
        subprocess.run(
            command, env=os.environ | {"CONTINUUM_URL": url}, check=True, capture_output=True
        )
        times.append(time.perf_counter() - started)
    return corpus.milliseconds(times)


async def agreement(url):
    """The share of the in-process top 10 that the search in SQL finds, and its time."""
    queries = [corpus.query(n) for n in range(100, 100 + QUERIES)]
    whole = {"index_bytes": 2**40, "quick_load": 2**40}
    options = {"embedder": corpus.embedder()}
    async with (
        ContinuumMemory.open(url, settings=whole, **options) as exact,
        ContinuumMemory.open(url, settings={"index_bytes": 2**26}, **options) as large,
    ):
        await inside(large)[0].build_indexes()
        for name, filters in (("no filter", {}), ("a filter that keeps 1%", {"tags": "rare"})):
            shares, times = [], []
            for query in queries:
                wanted = {
                    hit.entry.key for hit in await exact.search(query, touch=False, **filters)
                }
                started = time.perf_counter()
                hits = await large.search(query, touch=False, **filters)
                times.append(time.perf_counter() - started)
                if wanted:
                    shares.append(len(wanted & {hit.entry.key for hit in hits}) / len(wanted))
            print(f"in SQL, {name}: {np.mean(shares):.3f} of the exact top 10, "
                  f"{corpus.milliseconds(times):.1f} ms")  # fmt: skip


async def grow(url, size):
    async with ContinuumMemory.open(url, embedder=corpus.embedder()) as memory:
        if (start := (await memory.stats()).entries) and url.startswith("postgres"):
            await bulk.fill(memory, url, start, size)
        else:
            await corpus.fill(memory, start, size)
        await inside(memory)[0].build_indexes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="start one, in place of SQLite")
    parser.add_argument("--url", help="a store that only this benchmark uses")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--measure", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(asyncio.run(measure(options.url, options.measure))))
        return
    with ExitStack() as stack:
        url = options.url or str(Path(stack.enter_context(TemporaryDirectory()), "growth.db"))
        if options.postgres:
            url = stack.enter_context(services.Postgres(*POSTGRES)).url
        print(f"{corpus.machine()}; times in ms\n", *(f"{name:>12}" for name in COLUMNS))
        for size in options.sizes:
            asyncio.run(grow(url, size))
            command = [sys.executable, "-m", __spec__.name, "--url", url, "--measure", str(size)]
            row = [*json.loads(subprocess.check_output(command)), one_shot(url)]
            print("", f"{row[0]:12}", *(f"{value:12.3f}" for value in row[1:]), flush=True)
        if url.startswith("postgres"):
            asyncio.run(agreement(url))


if __name__ == "__main__":
    main()
