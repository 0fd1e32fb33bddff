"""Small named records that processes share: leases, reports and access tokens."""

from collections.abc import Callable

from continuum.stores.sql.program import Driver


class Registry:
    """Values are text, grouped in sections. One with a `ttl` disappears by the injected clock."""

    def __init__(self, driver: Driver, clock: Callable[[], float]) -> None:
        self._driver = driver
        self._clock = clock

    async def put(self, section: str, name: str, value: str, ttl: float | None = None) -> None:
        deadline = None if ttl is None else self._clock() + ttl
        await self._driver.execute("registry_put", section, name, value, deadline, sync=ttl is None)

    async def claim(self, section: str, name: str, holder: str, ttl: float) -> bool:
        """Take or renew a lease, unless another holder has it."""
        now = self._clock()
        return bool(
            await self._driver.execute("registry_claim", section, name, holder, now + ttl, now)
        )

    async def get(self, section: str, name: str) -> str | None:
        rows = await self._driver.fetch("registry_get", section, name, self._clock())
        return str(rows[0][0]) if rows else None

    async def list(self, section: str) -> dict[str, str]:
        rows = await self._driver.fetch("registry_list", section, self._clock())
        return {row[0]: row[1] for row in rows}

    async def drop(self, section: str, name: str, value: str | None = None) -> bool:
        """Remove a record; with `value`, only if it still has that value."""
        is_lease = value is not None
        asked = (section, name, value)
        return bool(await self._driver.execute("registry_drop", *asked, sync=not is_lease))

    async def trim(self) -> None:
        await self._driver.execute("registry_trim", self._clock())
