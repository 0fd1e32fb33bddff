"""Runs writers, readers and a worker through faults, and checks the promises on their history.

The seed fixes the faults to choose from and each client's calls, but not how they interleave.
"""

import argparse
import asyncio
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from math import ceil, inf
from pathlib import Path
from random import Random

from tests.faults import arenas, client
from tests.faults.broken import FLAWS
from tests.faults.checker import PROMISES, Checker, Violation
from tests.faults.exchange_checker import ExchangeChecker
from tests.faults.history import Complaint, Exchanges, Log, Read, Write
from tests.faults.topologies import run_to_end

ROLES = ("writer", "writer", "reader", "worker")
_FAULTS_A_ROUND = 100
_LEAST_WRITES = 250
_STALLED = 120.0
# Forking a process that has already imported everything makes a kill cheap to recover from.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        "tests.faults.client",
        "continuum.search.indexes",
        "continuum.stores.redis.connection",
        "continuum.stores.sql.postgres.driver",
        "structlog",
    ]
)


@dataclass
class Report:
    operations: int = 0
    reads: int = 0
    faults: Counter = field(default_factory=Counter)
    outcomes: Counter = field(default_factory=Counter)
    calls: Counter = field(default_factory=Counter)
    violations: list = field(default_factory=list)

    def add(self, other):
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def __str__(self):
        broken = Counter(violation.promise for violation in self.violations)
        return "\n".join(
            [
                *(f"{number:>7,}  {name}" for name, number in sorted(self.faults.items())),
                f"{self.faults.total():,} faults, {self.operations:,} completed operations, "
                f"{self.reads:,} answers checked; writes: {dict(self.outcomes)}, "
                f"of those done: {dict(self.calls)}",
                *(f"{broken[name]:>7,}  violations: {says}" for name, says in PROMISES.items()),
            ]
        )


class Round:
    """One store, and the client processes that use it."""

    def __init__(self, arena, folder, seed, flaw):
        self.arena, self.folder, self.seed, self.flaw = arena, Path(folder), seed, flaw
        self.random = arena.random
        self.logs, self.deaths, self.running = [], {}, {}
        self.report = Report()
        arena.add("client killed", "process", 6, self.kill)
        arena.add("client stopped", "process", 5, self.freeze)
        arena.add("calls cancelled", "calls", 6, lambda: self.tell("cancel", 40))
        arena.add("clock skewed", "clock", 2, self.skew)
        arena.add("embedder failing", "embedder", 1, lambda: self.briefly("embedder", True, False))
        if arena.stores[0].backend == "sqlite":
            arena.add("disk full", "disk", 6, self.fill_disk)
        if "Postgres" in arena.proxies:
            arena.add("abandoned put arrives late", "link to Postgres", 3, self.hold_up)

    @property
    def operations(self):
        return sum(log.operations for log in self.logs)

    def spawn(self, place):
        number, stores = len(self.logs), self.arena.stores
        path = self.folder / str(number)
        self.logs.append(Log(path))
        theirs, orders = _processes.Pipe(duplex=False)
        store = stores[-1] if place == 0 or (place > 1 and number % 2) else stores[0]
        arguments = (number, ROLES[place], store, path, self.seed, self.flaw, theirs)
        process = _processes.Process(target=client.main, args=arguments, daemon=True)
        process.start()
        theirs.close()
        self.running[place] = number, process, orders

    async def tell(self, order, value, places=None):
        for place in places or range(len(ROLES)):
            number, process, orders = self.running[place]
            if number not in self.deaths and process.is_alive():
                orders.send((order, value))

    async def briefly(self, order, value, normal):
        await self.tell(order, value)
        await self.arena.hold()
        await self.tell(order, normal)

    async def skew(self):
        place = self.random.randrange(len(ROLES))
        await self.tell("skew", self.random.uniform(-3, 3) * 3600, [place])

    async def fill_disk(self):
        """A limit on file size. Writes past it fail, in the middle of a page too."""
        log = Path(f"{self.arena.stores[0].url}-wal")
        await self.briefly("disk", self.random.randrange(1, log.stat().st_size + 2), None)

    async def hold_up(self):
        """The first writer goes through the proxy. It gives a put up, and writes the key again."""
        with self.arena.proxies["Postgres"].delay(client.HELD_UP.encode()) as caught:
            await self.tell("abandon", None, [0])
            if not (await asyncio.wait([caught], timeout=2))[0]:
                return False
            await asyncio.sleep(2 * client.PATIENCE)
        return True

    async def kill(self):
        place = self.random.randrange(len(ROLES))
        number, process, _ = self.running[place]
        self.deaths[number] = None
        process.kill()
        await asyncio.to_thread(process.join)
        self.deaths[number] = time.monotonic()
        if process.exitcode != -signal.SIGKILL:
            self.complain("errors", f"client {number} had exited with {process.exitcode}")
        self.spawn(place)

    async def freeze(self):
        _, process, _ = self.running[self.random.randrange(len(ROLES))]
        os.kill(process.pid, signal.SIGSTOP)
        try:
            await self.arena.hold()
        finally:
            os.kill(process.pid, signal.SIGCONT)

    def complain(self, promise, what):
        self.report.violations.append(Violation(promise, what))

    async def reach(self, operations, writes=0):
        deadline = time.monotonic() + _STALLED
        while self.operations < operations or sum(log.writes for log in self.logs) < writes:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the clients are stuck at {self.operations} operations")
            await asyncio.sleep(0.05)

    async def run(self, faults, operations, deadline):
        try:
            for place in range(len(ROLES)):
                self.spawn(place)
            await self.torment(faults, operations, deadline)
            await self.stop()
        finally:
            for _, process, _ in self.running.values():
                process.kill()
                process.join()
        self.judge(await replace(self.arena.stores[0], redis_url=None).dump())
        return self.report

    async def torment(self, faults, operations, deadline):
        """Every kind of fault comes once, and then they come by weight."""
        kinds = self.arena.faults
        first, turns = self.random.sample(kinds, len(kinds)), {}

        async def inject(fault):
            while await fault.inject() is False:
                await self.reach(self.operations + 1)
            self.report.faults[fault.name] += 1

        async with asyncio.TaskGroup() as group:
            for number in range(faults):
                if time.monotonic() > deadline:
                    operations = self.operations
                    break
                await self.reach(operations * (number + 1) // (faults + 1))
                weights = [kind.weight for kind in kinds]
                fault = first.pop() if first else self.random.choices(kinds, weights)[0]
                if fault.target in turns:
                    await turns[fault.target]
                turns[fault.target] = group.create_task(inject(fault))
        # Reads go on through faults that stop writes, and could fill a short round by themselves.
        writes = min(_LEAST_WRITES, operations // 10)
        await self.reach(max(operations, self.operations + 50), writes)

    async def stop(self):
        await self.tell("cancel", 0)
        await self.tell("stop", None)
        for number, process, _ in self.running.values():
            await asyncio.to_thread(process.join, _STALLED)
            if process.exitcode != 0:
                self.complain("recovery", f"client {number} ended with {process.exitcode}")

    def judge(self, sql_text):
        writes, reads, exports, report = {}, [], [], self.report
        for number, log in enumerate(self.logs):
            for event in log.events():
                match event:
                    case Write():
                        event.end = event.end or self.deaths.get(number) or time.monotonic()
                        writes[event.id] = event
                    case Read():
                        reads.append(event)
                    case Exchanges():
                        exports.append(event)
                    case Complaint():
                        self.complain(event.promise, event.what)
        report.operations, report.reads = self.operations, len(reads)
        report.outcomes.update(write.outcome for write in writes.values())
        checker = Checker(list(writes.values()), reads, self.arena.losses)
        report.violations += checker.violations(sql_text)
        report.violations += ExchangeChecker(list(writes.values())).violations(exports, sql_text)
        done = [write for write in writes.values() if write.outcome == "done"]
        report.calls["observe"] = sum(bool(write.says) for write in done)
        report.calls["forget"] = sum(len(write.forgets) == 1 for write in done)
        for log in self.logs:
            log.close()


async def one_round(name, faults, operations, seed, flaw=None, only=None, deadline=inf):
    """`only` names the kinds of fault to use, in place of all."""
    async with arenas.built(name, Random(f"{name} {seed}")) as arena:
        with tempfile.TemporaryDirectory() as folder:
            played = Round(arena, folder, seed, flaw)
            arena.faults = [kind for kind in arena.faults if only is None or kind.name in only]
            return await played.run(faults, operations, deadline)


def _rounds(names, faults, operations):
    """Each round's arena, faults and operations. Arenas take turns, in case time runs out."""
    shares, rounds = {name: arenas.ARENAS[name] for name in names}, []
    for name, share in shares.items():
        own = ceil(faults * share.faults / sum(each.faults for each in shares.values()))
        part = operations * share.operations / sum(each.operations for each in shares.values())
        for done in range(0, own, _FAULTS_A_ROUND):
            now = min(own - done, _FAULTS_A_ROUND)
            rounds.append((done / own, name, now, now * ceil(part / own)))
    return [each[1:] for each in sorted(rounds, key=lambda each: each[0])]


async def run(names, faults, operations, first_seed, flaw, minutes):
    total, deadline = Report(), time.monotonic() + 60 * minutes
    for seed, (name, *size) in enumerate(_rounds(names, faults, operations), first_seed):
        if (started := time.monotonic()) > deadline:
            break
        report = await one_round(name, *size, seed, flaw, deadline=deadline)
        print(
            f"{name}, seed {seed}: {report.faults.total()} faults, "
            f"{report.operations:,} operations, {len(report.violations)} violations, "
            f"{time.monotonic() - started:.0f} s",
            flush=True,
        )
        for promise, what in report.violations[:5]:
            print(f"[{promise}] {what}", flush=True)
        total.add(report)
    return total


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--operations", type=int, default=500_000)
    parser.add_argument("--minutes", type=float, default=inf, help="inject no fault after so long")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--arena", choices=arenas.ARENAS, action="append", help="default: all")
    parser.add_argument("--flaw", choices=FLAWS, help="break the protocol, to test the checker")
    given = parser.parse_args()
    if given.faults < 1:
        parser.error("--faults must be at least 1")
    names = given.arena or arenas.ARENAS
    size = given.faults, given.operations
    report = run_to_end(run(names, *size, given.seed, given.flaw, given.minutes))
    print(report)
    sys.exit(bool(report.violations))


if __name__ == "__main__":
    main()
