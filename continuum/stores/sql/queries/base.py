"""What every group of calls shares."""

from functools import cache

from continuum.model.record import Todo
from continuum.stores.sql.program import Driver

INLINE = 64  # more rows than this are handled off the event loop
NO_LIMIT = 2**31 - 1


@cache
def flagged(todo: Todo) -> list[int]:
    """Every value of the `todo` column that has one of these flags. Do not edit it."""
    return [value for value in range(1, 2 * max(Todo)) if value & todo.value]


class Calls:
    """`bulk` marks a statement that may be slow, and keeps it off the event loop."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    async def _column(self, name: str, *args: object, bulk: bool = False) -> list[str]:
        return [row[0] for row in await self._driver.fetch(name, *args, bulk=bulk)]

    async def _number(self, name: str, *args: object, bulk: bool = False) -> int:
        rows = await self._driver.fetch(name, *args, bulk=bulk)
        return int(rows[0][0]) if rows else 0

    async def _counts(self, name: str, *args: object, bulk: bool = False) -> dict[str, int]:
        rows = await self._driver.fetch(name, *args, bulk=bulk)
        return dict(sorted((row[0], row[1]) for row in rows))
