"""Which namespaces have changed, and how many entries moved in each minute."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from continuum.model.record import digest
from continuum.stores.sql.queries.base import Calls

# Moves by the minute in which they happened, kept for a day in the registry's table.
#
# They are written in the commit that makes the move, so no process has to be watching.

_MINUTE = 60
_KEPT = 86400.0


def minute_of(at: float) -> int:
    """The start of its minute."""
    return int(at // _MINUTE) * _MINUTE


def section(namespace: str) -> str:
    return f"flows:{digest(namespace)}"


def row(namespace: str, minute: int, move: str, count: int) -> tuple[str, str, str, float]:
    """The arguments of the statement that adds to a minute's count."""
    return section(namespace), f"{minute} {move}", str(count), minute + _KEPT


def by_minute(stored: Mapping[str, str]) -> dict[int, dict[str, int]]:
    """A section's records as counts of each move, oldest minute first."""
    minutes: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for name, count in stored.items():
        minute, move = name.split()
        minutes[int(minute)][move] = int(count)
    return dict(sorted(minutes.items()))


class Mark(NamedTuple):
    """`mark` rises with each change of the namespace, and `sequence` dates the last one."""

    namespace: str
    mark: int
    sequence: int
    erased: bool


class Activity(Calls):
    """Which namespaces have changed, so that background work can leave the others alone."""

    async def total(self) -> int:
        """The sum of every namespace's mark."""
        return await self._number("sum_of_marks", bulk=True)

    async def marks_of(self, namespaces: Collection[str]) -> dict[str, int]:
        return await self._counts("marks_of", list(namespaces))

    async def marks_since(self, sequence: int) -> tuple[list[Mark], int | None]:
        """The namespaces that changed at or after `sequence`, and if any did, the `total` then."""
        rows = await self._driver.fetch("marks_since", sequence, bulk=True)
        marks = [Mark(row[0], row[1], row[2], bool(row[3])) for row in rows]
        return marks, int(rows[0][4]) if rows else None

    async def nudge(self, namespaces: Collection[str], sequence: int) -> None:
        """Raise the marks of namespaces that have changed in Redis alone."""
        await self._driver.execute("nudge", list(namespaces), sequence)

    async def to_sweep(self, now: float) -> list[str]:
        return await self._column("namespaces_to_sweep", now, bulk=True)
