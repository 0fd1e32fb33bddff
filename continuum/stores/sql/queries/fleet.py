"""Counts for many namespaces at once. Where a call takes `only`, None means all of them."""

from collections import Counter, defaultdict
from typing import NamedTuple

from continuum.model.record import Record
from continuum.stores import codec
from continuum.stores.sql.queries.base import Calls


class Cell(NamedTuple):
    """How many live entries and drafts are at one tier and heat, with the same `Todo` flags."""

    namespace: str
    tier: str
    heat: str
    todo: int
    entries: int


class OwnerLoad(NamedTuple):
    """An owner's hot durable entries, and their stored characters. Shared ones have no profile."""

    namespace: str
    owner: str
    profile: str | None
    entries: int
    size: int


def _span(only: str | None) -> tuple[str, str | None]:
    return ("", None) if only is None else (only, only)


class FleetCalls(Calls):
    async def commits(self, only: str | None) -> dict[str, int]:
        """Each namespace's count of commits, which tells whether it has changed."""
        return await self._counts("fleet_namespaces", *_span(only), bulk=True)

    async def census(self, only: str | None, now: float) -> list[Cell]:
        rows = await self._driver.fetch("fleet_census", *_span(only), now, bulk=True)
        return [Cell(*row) for row in rows]

    async def tallies(self, only: str | None) -> dict[str, dict[str, int]]:
        rows = await self._driver.fetch("fleet_tallies", *_span(only), bulk=True)
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for namespace, move, total in rows:
            found[namespace][move] = total
        return found

    async def growth(self, only: str | None, since: float) -> dict[str, int]:
        """How many of the durable entries were created since then."""
        return await self._counts("fleet_growth", *_span(only), since, bulk=True)

    async def sizes(self, namespaces: list[str]) -> Counter[str]:
        """The bytes of entries and their history."""
        sizes: Counter[str] = Counter()
        for namespace, size in await self._driver.fetch("fleet_bytes", namespaces, bulk=True):
            sizes[namespace] += int(size)
        return sizes

    async def hot_loads(self, namespaces: list[str], now: float, longest: int) -> list[OwnerLoad]:
        rows = await self._driver.fetch("fleet_hot_loads", namespaces, now, longest, bulk=True)
        return [OwnerLoad(*row) for row in rows]

    async def hot(
        self, loads: list[OwnerLoad], now: float, longest: int, each: int
    ) -> list[Record]:
        """Up to `each` hot entries of these owners, with their text cut to `longest` characters."""
        namespaces = sorted({load.namespace for load in loads})
        owners = [load.owner for load in loads]
        asked = (namespaces, now, owners, longest, each)
        rows = await self._driver.fetch("fleet_hot", *asked, bulk=True)
        return [codec.join(body, state) for body, state in rows]
