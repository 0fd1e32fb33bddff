"""Each namespace's running totals of the room that writes have reserved, and have settled."""

from continuum.model.tenancy import Usage
from continuum.stores.sql.queries.base import Calls


class Reservations(Calls):
    async def settled(self, namespace: str, lapsed_before: float) -> Usage:
        """The settled total. If the last reservation has lapsed, that is all of them."""
        (row,) = await self._driver.execute("settled_room", namespace, lapsed_before)
        return Usage(*row)

    async def reserve(self, namespace: str, room: Usage, ceiling: Usage, now: float) -> bool:
        """Add to the reserved total, unless that would take it past `ceiling`."""
        return bool(await self._driver.execute("reserve_room", namespace, *room, *ceiling, now))

    async def settle(self, namespace: str, room: Usage) -> None:
        await self._driver.execute("settle_room", namespace, *room)
