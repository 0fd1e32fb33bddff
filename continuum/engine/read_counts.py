"""Reads of shared entries, counted in memory and written in batches, and the ageing that follows.

A turn's commit only counts its cycle. The moves of that cycle depend on the reads, so they wait
here too, and several turns share one pass. A call that shows heat has both done first.

Writing them takes the namespace's lock, which a frozen process may hold. So each namespace's are
written by a task of their own, and a reader does not wait for that task.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from itertools import islice
from typing import NamedTuple

from continuum.model.ageing import IN_USE, OVER_BUDGET, Reading, may_turn_hot
from continuum.model.batch import Batch, Touch
from continuum.model.entry import Heat
from continuum.model.errors import TierUnavailable
from continuum.model.record import Record, Viewpoint
from continuum.model.settings import Settings
from continuum.stores.shared import SharedStores

_NEVER = float("inf")
_BATCH = 500
# Pending reads hold on to their records. This is for all namespaces together.
_MOST_BYTES = 32 * 1024 * 1024
# A read this close to a deadline is written at once, so that other processes see the renewal.
_URGENT = 10.0
# Real seconds. A write that takes longer is behind a lock or an outage, and nobody waits for it.
_PATIENCE = 0.5
_MOST_OWED = 20  # cycles that share one pass, where turns follow one another with no pause
_MOST_RISING = 10_000
_Key = tuple[str, int]

Ageing = Callable[[], Awaitable[object]]  # makes the moves of the cycles that a view has counted


class _Owed(NamedTuple):
    ageing: Ageing
    cycles: int


def _weight(record: Record) -> int:
    return 1000 + len(record.content)


class Unwritten:
    """One namespace's reads. `due` and `pressing` are times by the injected clock.

    From `due`, they should be on their way. From `pressing`, an entry could seem expired or cold
    without them. With `heat_behind`, the store has an outdated heat for some entry.
    """

    __slots__ = (
        "due",
        "heat_behind",
        "owed",
        "pressing",
        "rising",
        "stalls_at",
        "this_cycle",
        "touches",
        "writing",
    )

    def __init__(self) -> None:
        self.touches: dict[_Key, Touch] = {}
        self.this_cycle: dict[str, list[Reading]] = {}  # by the counter that ages their entries
        self.owed: dict[tuple[str, str], _Owed] = {}  # by profile and session
        self.heat_behind = False
        self.rising = False  # one of those cycles may change the head of a prompt
        self.due = self.pressing = _NEVER
        self.writing: asyncio.Task[Exception | None] | None = None
        self.stalls_at = _NEVER  # by `time.monotonic`; it stays in the past until a write succeeds


class Usage:
    """The reads that this process has counted and not yet written, by namespace."""

    def __init__(self, shared: SharedStores, settings: Settings) -> None:
        self._shared = shared
        self._settings = settings
        self._interval = settings.flush_interval
        # By namespace and profile: whose reads may change the head of a prompt at the next cycle.
        self._rising: set[tuple[str, str]] = set()
        self._weight = 0
        self._fault: Exception | None = None
        self.unwritten: dict[str, Unwritten] = {}

    def _of(self, namespace: str, now: float) -> Unwritten:
        reads = self.unwritten.get(namespace)
        if reads is None:
            reads = self.unwritten[namespace] = Unwritten()
        if not reads.touches:
            reads.due = min(reads.due, now + self._interval)
            reads.pressing = min(reads.pressing, now + self._interval + _URGENT / 2)
        return reads

    def note(self, entry_id: str, record: Record, reader: Viewpoint, now: float) -> bool:
        """Count a read. True if it should be written at once: see `catch_up`."""
        reads, state = self._of(record.namespace, now), record.state
        touch = reads.touches.get((entry_id, record.version))
        full = self._weight >= _MOST_BYTES
        if touch is None:
            if full and reads.stalls_at < time.monotonic():
                return False  # the rest of an outage's reads go uncounted
            touch = reads.touches[entry_id, record.version] = Touch(record, Reading())
            self._weight += _weight(record)
        reading = touch.reading
        if reading.count == reading.earlier:
            reads.this_cycle.setdefault(record.counter, []).append(reading)
        reading.count += 1
        reading.at = now
        if not record.durable:
            reading.note(reader)
        if state.heat is not Heat.HOT and not record.is_turn:
            self._note_rising(record, reading, reader)
        lapsing = state.expires_at is not None and state.expires_at - now < _URGENT + self._interval
        if full or lapsing:
            reads.due = reads.pressing = now
        warms = state.heat not in IN_USE
        reads.heat_behind |= warms
        return full or lapsing or warms

    def _note_rising(self, record: Record, reading: Reading, reader: Viewpoint) -> None:
        """One that has lost its place to the budget could only take another's, which can wait."""
        name, state, settings = (reader.namespace, reader.profile), record.state, self._settings
        if name in self._rising or (state.trail and state.trail[-1].reason == OVER_BUDGET):
            return
        recent = state.recent + reading.recent(self._shared.cycle_of(record), settings.heat_reads)
        if may_turn_hot(record, recent, settings):
            if len(self._rising) > _MOST_RISING:
                self._rising.clear()
            self._rising.add(name)

    def end_cycle(self, view: Viewpoint, ended: Mapping[str, int], ageing: Ageing) -> None:
        """A commit has counted a cycle. `ended` has the counters as they were before it.

        `ageing` takes the place of any that the view still owes.
        """
        now = self._shared.sql.clock()
        reads = self._of(view.namespace, now)
        for counter, cycle in ended.items():
            for reading in reads.this_cycle.pop(counter, ()):
                reading.end_cycle(cycle, self._settings.heat_reads)
        before = reads.owed.get((view.profile, view.session))
        owed = _Owed(ageing, 1 if before is None else before.cycles + 1)
        reads.owed[view.profile, view.session], reads.heat_behind = owed, True
        if (view.namespace, view.profile) in self._rising:
            self._rising.remove((view.namespace, view.profile))
            reads.rising = True
            reads.due = reads.pressing = now
        elif owed.cycles >= _MOST_OWED:
            reads.due = now

    def unflushed(self, record: Record) -> Reading | None:
        reads = self.unwritten.get(record.namespace)
        touch = reads and reads.touches.get((record.id, record.version))
        return touch.reading if touch else None

    async def keep_up(self, namespace: str, *, heat: bool) -> None:
        """Before a read: see that overdue counts are on their way. With `heat`, it is current."""
        reads = self.unwritten.get(namespace)
        if reads is None:
            return
        now = self._shared.sql.clock()
        if reads.pressing <= now or (heat and reads.heat_behind):
            await self.catch_up(namespace)
        elif reads.due <= now:
            self._start(namespace, reads)
            await asyncio.sleep(0)  # reads of SQLite never give the task a turn by themselves

    async def catch_up(self, namespace: str) -> None:
        """Give the namespace's counts a moment to land, for a read whose answer they can change.

        It never fails, and once they are held up it returns at once. `stats` shows the fault.
        """
        for _ in range(2):  # the write under way, and then the reads that it did not take
            reads = self.unwritten.get(namespace)
            if reads is None:
                return
            writing = self._start(namespace, reads)
            await asyncio.wait([writing], timeout=max(0, reads.stalls_at - time.monotonic()))
            if not writing.done() or writing.cancelled() or writing.result() is not None:
                return

    async def catch_up_all(self) -> None:
        for namespace in list(self.unwritten):
            await self.catch_up(namespace)

    async def flush_in_background(self) -> None:
        """A namespace that is held up delays no other. Its fault is raised by a later round."""
        await self.catch_up_all()
        fault, self._fault = self._fault, None
        if fault is not None:
            raise fault

    async def flush(self, namespace: str | None = None) -> None:
        """Write the reads so far of one namespace, or of all, however long that takes."""
        for name in list(self.unwritten) if namespace is None else [namespace]:
            for _ in range(2):
                reads = self.unwritten.get(name)
                if reads is not None:
                    fault = await asyncio.shield(self._start(name, reads))
                    if fault is not None:
                        raise fault

    async def close(self) -> None:
        """Abandon what is still being written."""
        tasks = [reads.writing for reads in self.unwritten.values() if reads.writing]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start(self, namespace: str, reads: Unwritten) -> asyncio.Task[Exception | None]:
        if reads.writing is None:
            reads.writing = asyncio.get_running_loop().create_task(self._write(namespace, reads))
            reads.stalls_at = min(reads.stalls_at, time.monotonic() + _PATIENCE)
        return reads.writing

    async def _write(self, namespace: str, reads: Unwritten) -> Exception | None:
        """Writes as many reads as there are now. It returns a fault, since nobody may wait."""
        fault, owed, reads.owed, reads.rising = None, reads.owed, {}, False
        try:
            for _ in range(0, len(reads.touches), _BATCH):
                await self._write_page(namespace, reads)
            for name in list(owed):
                reads.stalls_at = time.monotonic() + _PATIENCE
                await owed[name].ageing()
                del owed[name]
            reads.stalls_at = _NEVER
        except Exception as error:
            fault = self._fault = error
        finally:
            reads.writing = None
            reads.owed = owed | reads.owed
        if reads.touches or reads.owed:  # those that came meanwhile, or that failed
            left = reads.touches.values()
            cold = any(touch.record.state.heat not in IN_USE for touch in left)
            reads.heat_behind = cold or bool(reads.owed)
            reads.this_cycle = {}
            for touch in left:
                if touch.reading.count > touch.reading.earlier:
                    reads.this_cycle.setdefault(touch.record.counter, []).append(touch.reading)
            if not reads.rising:
                reads.due = self._shared.sql.clock() + self._interval
                reads.pressing = reads.due + _URGENT / 2
        else:
            del self.unwritten[namespace]
        return fault

    async def _write_page(self, namespace: str, reads: Unwritten) -> None:
        page = {key: reads.touches.pop(key) for key in list(islice(reads.touches, _BATCH))}
        try:
            await self._shared.commit(Batch(namespace, tuple(page.values())), {})
        except TierUnavailable:  # any other fault may have landed, and must not count twice
            self._put_back(page, reads)
            raise
        finally:
            self._weight -= sum(_weight(touch.record) for touch in page.values())

    def _put_back(self, page: dict[_Key, Touch], reads: Unwritten) -> None:
        for key, touch in page.items():
            kept = reads.touches.setdefault(key, touch)
            if kept is touch:
                self._weight += _weight(touch.record)
            else:  # it has been read again since
                kept.reading.count += touch.reading.count
                kept.reading.earlier += touch.reading.earlier
                kept.reading.cycles = touch.reading.cycles + kept.reading.cycles
                kept.reading.sessions |= touch.reading.sessions
                kept.reading.rounds |= touch.reading.rounds
