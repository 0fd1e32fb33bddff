"""The ids of entries that wait: for background work, for a cycle, or for a sweep."""

from collections.abc import Collection

from continuum.model.entry import Heat
from continuum.model.record import Owner, Todo
from continuum.stores.sql.queries.base import NO_LIMIT, Calls, flagged


class Queues(Calls):
    # Background work

    async def todo(self, namespace: str, todo: Todo, limit: int) -> list[str]:
        return await self._column("todo", namespace, flagged(todo), limit)

    async def owner_todo(self, owner: Owner, todo: Todo, limit: int) -> list[str]:
        return await self._column("owner_todo", owner.namespace, flagged(todo), limit, [owner.id])

    async def count_todo(self, namespace: str, todo: Todo) -> int:
        return await self._number("count_todo", namespace, flagged(todo), bulk=True)

    async def namespaces_with(self, todo: Todo) -> list[str]:
        return await self._column("namespaces_with_todo", flagged(todo), bulk=True)

    # Cycles

    async def idle_since(self, owner: Owner, heat: Heat, review: int, limit: int) -> list[str]:
        """Durable entries at one heat, idle since the cycle `review` or before, longest first."""
        return await self._column("heat_due", owner.namespace, owner.id, heat.value, review, limit)

    async def warm_latest(self, owner: Owner, limit: int) -> list[str]:
        """Durable warm entries, those read or written in the latest cycles first."""
        return await self._column("warm_latest", owner.namespace, owner.id, limit)

    async def count_idle_since(self, owner: Owner, heat: Heat, review: int) -> int:
        asked = (owner.namespace, owner.id, heat.value, review)
        return await self._number("count_heat_due", *asked, bulk=True)

    async def read_while_warm(self, namespace: str, owners: list[str], limit: int) -> list[str]:
        return await self._column("heat_flagged", namespace, flagged(Todo.HEAT), owners, limit)

    async def count_read_while_warm(self, namespace: str, owners: list[str]) -> int:
        asked = (namespace, flagged(Todo.HEAT), owners)
        return await self._number("count_heat_flagged", *asked, bulk=True)

    async def hot_leaders(self, owner: Owner, now: float, each: int) -> list[str]:
        """The newest `each` hot entries of every kind and standing."""
        return await self._column("hot_leaders", owner.namespace, owner.id, now, each, bulk=True)

    # Sweeps

    async def lapsed(self, namespace: str, now: float, limit: int) -> list[str]:
        """Entries whose deadline has passed, the earliest first."""
        return await self._column("lapsed", namespace, now, limit)

    async def expiring(self, namespace: str, now: float, limit: int) -> list[str]:
        """Entries with a TTL of their own that is still to run out, the soonest first."""
        return await self._column("expiring", namespace, now, limit, bulk=True)

    async def drafts(self, namespace: str, limit: int = NO_LIMIT) -> list[str]:
        """The drafts that SQL holds, the least recently read first."""
        return await self._column("drafts", namespace, limit)

    async def drafts_of(self, namespace: str, owners: Collection[str]) -> list[str]:
        return await self._column("owned_drafts", namespace, list(owners))
