"""How long commands and the terminal browser take on a large embedded store."""

import argparse
import asyncio
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from continuum import ContinuumMemory
from coordinator import MemoryCoordinator
from coordinator.apps.tui.browser import Browser

COMMANDS = (
    "--help",
    "add a new fact",
    "get note:7",
    "list",
    "stats",
    "context",
    "gc",
    "search w17 w230",
    "list --json --limit 0",
)


async def fill(path, entries):
    pick = random.Random(0)
    async with ContinuumMemory.open(path, embedder=None) as memory:
        for start in range(0, entries, 5000):
            await memory.put_many(
                {
                    "content": " ".join(f"w{pick.randrange(5000)}" for _ in range(15)),
                    "key": f"note:{number}",
                    "tier": "slow",
                    "scope": pick.choice(("persistent", "shared")),
                }
                for number in range(start, min(entries, start + 5000))
            )


def report(what, seconds):
    print(f"{what:<44}{statistics.median(seconds) * 1000:>9,.0f} ms", flush=True)


def time_commands(path, repeats):
    program = (sys.executable, "-m", "coordinator.apps.cli", "--url", path, "--embedder", "none")
    for words in COMMANDS:
        seconds = []
        for _ in range(repeats):
            started = time.perf_counter()
            subprocess.run((*program, *words.split()), check=True, capture_output=True)
            seconds.append(time.perf_counter() - started)
        report(f"continuum {words}", seconds)


async def until(holds, started):
    while not holds():
        await asyncio.sleep(0.002)
    return time.perf_counter() - started


async def time_browser(path, repeats):
    async with (
        ContinuumMemory.open(path, embedder=None) as memory,
        ContinuumMemory.open(path, embedder=None) as other,
    ):
        started, browser = time.perf_counter(), Browser(MemoryCoordinator(memory))
        async with browser.run_test(size=(120, 40)):
            table = browser.table
            report("browser: first page", [await until(lambda: table.selected, started)])
            jumps, writes = [], []
            for number in range(repeats):
                started = time.perf_counter()
                table.move_to(random.Random(number).randrange(len(table.rows.ids)))
                jumps.append(await until(lambda: table.selected, started))
                await asyncio.sleep(2)  # past its rest after the last refresh
                before, started = len(table.rows.ids), time.perf_counter()
                await other.remember(f"Written meanwhile {number}")
                writes.append(await until(lambda n=before: len(table.rows.ids) > n, started))
            report("browser: jump to any row", jumps)
            report("browser: another handle's write appears", writes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "large.db"))
        asyncio.run(fill(path, asked.entries))
        print(f"{asked.entries:,} entries, keyword search, medians of {asked.repeats}")
        time_commands(path, asked.repeats)
        asyncio.run(time_browser(path, asked.repeats))


if __name__ == "__main__":
    main()
