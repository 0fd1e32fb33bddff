"""Looks at a whole store or namespace, for operators. These may read every row."""

from continuum.stores.sql.queries.base import Calls


class Inspection(Calls):
    async def lowest_ids(
        self, namespace: str, heats: list[str], owners: list[str] | None, limit: int
    ) -> list[str]:
        """An even sample of the durable entries of these owners, or of all."""
        whose = (int(owners is None), owners or [])
        return await self._column("lowest_ids", namespace, heats, *whose, limit, bulk=True)

    async def hot_loads(
        self, namespace: str, longest: int
    ) -> list[tuple[str, str | None, int, int]]:
        """Each owner's id, its profile if it is one, and the number and size of its hot entries.

        No entry counts for more than `longest` characters.
        """
        rows = await self._driver.fetch("hot_loads", namespace, longest, bulk=True)
        return [(owner, profile, count, int(size)) for owner, profile, count, size in rows]

    async def newest_ids(self, namespace: str, owners: list[str]) -> list[str]:
        return await self._column("newest_ids", namespace, owners, bulk=True)

    async def gone_ids(self, namespace: str, now: float) -> list[str]:
        """Entries that have expired, and that no sweep has removed yet."""
        return await self._column("gone_ids", namespace, now, bulk=True)

    async def engine_version(self) -> str:
        (version,) = await self._column("engine_version")
        return version

    async def file_damage(self) -> list[str]:
        """What SQLite's own check finds wrong with its file. Postgres has no such check."""
        if self._driver.dialect != "sqlite":
            return []
        return await self._column("file_damage", bulk=True)

    async def unpaired_rows(self) -> int:
        """Entries without a state, and states without an entry."""
        return await self._number("unpaired_rows", bulk=True)

    async def large_owners(self, least: int) -> list[tuple[str, str, int]]:
        """On Postgres: the namespace, id and size of each owner with more entries than `least`."""
        rows = await self._driver.fetch("large_owners", least, bulk=True)
        return [(namespace, owner, size) for namespace, owner, size in rows]

    async def large_indexes(self) -> dict[str, bool]:
        """On Postgres: the indexes made for large owners, and whether each one's build finished."""
        return {row[0]: row[1] for row in await self._driver.fetch("large_indexes")}
