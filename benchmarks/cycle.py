"""The time of `run_cycle` and `context` as a store grows, with the same number of entries due."""

import argparse
import asyncio
import statistics
import tempfile
import time
from contextlib import nullcontext

from coordinator import MemoryCoordinator
from tests import services
from tests.stores import BACKENDS, empty_store

DUE = (0, 100, 1000)
HOT = 60
LATER = 40  # the cycle at which the entries that never fall due are written


async def fill(memory, count, label):
    for start in range(0, count, 5000):
        await memory.put_many(
            {"content": f"Note {n} of {label} is about service {n % 997}", "tier": "slow"}
            for n in range(start, min(count, start + 5000))
        )


async def timed(call, clock):
    started = clock()
    result = await call
    return (clock() - started) * 1000, result


async def measure(store, size, repeats, clock):
    """Entries written in cycle n turn cold in cycle n + 50, so each timed cycle has its own."""
    plan = [due for due in DUE for _ in range(repeats)]
    times = {due: [] for due in (*DUE, "context")}
    async with store.open() as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        for due in plan:
            await fill(memory, due, "the due")
            await coordinator.run_cycle()
        await coordinator.run_cycle(LATER)
        await fill(memory, size - sum(plan) - HOT, "the rest")
        for number in range(HOT):
            await memory.remember(f"Service {number} keeps its own schema", kind="decision")
        if store.backend != "sqlite":
            await store.query("ANALYZE continuum_states, continuum_entries")
        await coordinator.run_cycle(memory.settings.warm_idle_cycles - 1)
        for due in plan:
            elapsed, report = await timed(coordinator.run_cycle(), clock)
            assert (len(report.moves), report.backlog) == (due, 0)
            times[due].append(elapsed)
        for number in range(20):
            elapsed, _ = await timed(coordinator.context(f"fix {number + 100}"), clock)
            times["context"].append(elapsed)
    return [statistics.median(each) for each in times.values()]


async def run(options, urls):
    clock = time.process_time if options.cpu else time.perf_counter
    print("| backend | entries |", *(f"{due} due, ms |" for due in DUE), "context, ms |")
    print("|---" * (len(DUE) + 3) + "|")
    for backend in options.backends:
        for size in options.sizes:
            with tempfile.TemporaryDirectory() as folder:
                async with empty_store(backend, folder, urls) as store:
                    medians = await measure(store, size, options.repeats, clock)
            print(f"| {backend} | {size:,} |", *(f"{ms:.1f} |" for ms in medians), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=5, choices=range(1, 10))
    parser.add_argument(
        "--cpu", action="store_true", help="this process's CPU time, not the wall's"
    )
    options = parser.parse_args()
    with services.servers() if set(options.backends) != {"sqlite"} else nullcontext() as urls:
        asyncio.run(run(options, urls))


if __name__ == "__main__":
    main()
