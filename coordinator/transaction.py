"""Writes to several tiers that land together or not at all."""

from types import TracebackType
from typing import Self, Unpack

from continuum import ContinuumError, ContinuumMemory, Entry, InvalidInput, checks, writes
from continuum.batch import Put
from continuum.memory import inside
from continuum.writes import Details, PutArguments, Removal, Write


class Transaction:
    """Collects writes, and commits them when its `async with` block ends without an error.

    `results` then has one item a call: an `Entry` for a put or update, a `bool` for a delete.
    """

    def __init__(self, memory: ContinuumMemory) -> None:
        self._storage, self._viewpoint = inside(memory)
        self._writes: list[Write] = []
        self._results: list[Entry | bool] | None = None
        self._open = False
        self._used = False

    @property
    def results(self) -> list[Entry | bool]:
        if self._results is None:
            raise ContinuumError("This transaction has no results, since it has not committed.")
        return self._results

    def put(self, content: str, **arguments: Unpack[PutArguments]) -> None:
        writes.refuse_unknown(arguments)
        storage = self._storage
        self._add(
            writes.put(self._viewpoint, storage.settings, storage.now(), content, **arguments)
        )

    def update(
        self,
        key: str,
        content: str | None = None,
        *,
        scope: str | None = None,
        **changes: Unpack[Details],
    ) -> None:
        self._add(writes.update(key, content, scope, changes))

    def delete(self, key: str, *, scope: str | None = None, if_version: int | None = None) -> None:
        self._add(writes.removal(key, scope, if_version))

    def _add(self, write: Write) -> None:
        if not self._open:
            raise ContinuumError("A transaction takes writes only inside its `async with` block.")
        if len(self._writes) == checks.WRITES:
            raise InvalidInput(f"A transaction is limited to {checks.WRITES:,} writes.")
        self._writes.append(write)

    async def __aenter__(self) -> Self:
        if self._used:
            raise ContinuumError("A transaction is used once: ask the coordinator for another.")
        self._open = self._used = True
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._open = False
        if kind is not None:
            return
        now = self._storage.now()
        batch = [writes.dated(w, now) if isinstance(w, Put) else w for w in self._writes]
        records = await self._storage.write(self._viewpoint, batch)
        self._results = [
            record is not None
            if record is None or isinstance(write, Removal)
            else self._storage.entry(record)
            for write, record in zip(batch, records, strict=True)
        ]
