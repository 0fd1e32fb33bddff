"""When a process saves an owner's index: while its writes pause, and as it closes."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable

from continuum.model.entry import Scope
from continuum.model.record import Owner, Record
from continuum.model.settings import Settings
from continuum.stores.sql.store import SqlStore

# Fewer entries or changes than this are read from the tables in a few hundredths of a second.
WORTH_SAVING = 256
TEXT_WORTH_SAVING = 100_000  # characters, which take about as long
_PAUSE = 1.0  # seconds without a write, after which saving gets in no writer's way
_MOST_OWNERS = 10_000
# Closing may take this long to save, and longer in a process that has itself written much.
_CLOSING = 2.0
_CLOSING_AN_ENTRY = 0.0005
_LONGEST_CLOSING = 30.0


class Schedule:
    """Counts each owner's writes, and saves the indexes that are due.

    Every write passes here, so numpy is not imported until there is an index to save.
    """

    def __init__(self, sql: SqlStore, settings: Settings, *, enabled: bool) -> None:
        """A store in memory is not `enabled`: no other process will ever search it."""
        self._sql = sql
        self._settings = settings
        self._enabled = enabled
        self._written: Counter[Owner] = Counter()
        self._written_at = 0.0
        self._due: set[Owner] = set()
        self._asked: dict[Owner, set[int]] = {}  # by searches, with the pieces they found damaged
        self._saving = asyncio.Lock()
        self._stopping = False

    def note(self, records: Iterable[Record | None]) -> None:
        """Count entries that this process has written, removed, moved or embedded."""
        self._written_at = time.monotonic()
        if len(self._written) > _MOST_OWNERS:
            self._written.clear()
        for record in records:
            if record is not None and record.durable:
                owner = record.owner
                self._written[owner] += 1
                if self._written[owner] == WORTH_SAVING:
                    self._make_due(owner)

    def ask(self, owner: Owner, damaged: Iterable[int] = ()) -> None:
        """A search had to read much: save the owner's index soon, without the damaged pieces."""
        if self._make_due(owner):
            self._asked.setdefault(owner, set()).update(damaged)

    def _make_due(self, owner: Owner) -> bool:
        wanted = self._enabled and owner.scope is not Scope.SESSION
        if wanted:
            self._due.add(owner)
        return wanted

    async def save_in_a_pause(self) -> None:
        def busy() -> bool:
            return self._stopping or time.monotonic() < self._written_at + _PAUSE

        await self.save(busy)

    def stop(self) -> None:
        self._stopping = True

    async def save_before_closing(self) -> None:
        own = sum(self._written[owner] for owner in self._due)
        deadline = time.monotonic() + min(_LONGEST_CLOSING, _CLOSING + own * _CLOSING_AN_ENTRY)
        await self.save(lambda: time.monotonic() > deadline)

    async def save(self, interrupted: Callable[[], bool] = bool) -> None:
        """Save the indexes that are due. `interrupted` is asked between pieces."""
        async with self._saving:
            while self._due and not interrupted():
                from continuum.search.saved.saving import Saving

                # It leaves the queue first, so that a store that refuses it is not asked for ever.
                owner = self._due.pop()
                written = self._written.pop(owner, 0)
                saving = Saving(self._sql, owner, self._settings.index_bytes)
                # A small owner gets an index only if a search asked for one.
                fewest = 1 if owner in self._asked else WORTH_SAVING
                if not await saving.run(self._asked.pop(owner, set()), interrupted, fewest):
                    self._written[owner] += written
                    self._due.add(owner)
