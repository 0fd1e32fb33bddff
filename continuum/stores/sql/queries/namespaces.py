"""The store's own facts, its namespaces, and the settings that are stored for each."""

import json
import random
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from continuum.model import tenancy
from continuum.model.audit import Deed
from continuum.model.settings import Settings
from continuum.model.tenancy import Policy, Quotas, Usage
from continuum.stores.sql.program import Driver, Program
from continuum.stores.sql.queries import activity
from continuum.stores.sql.queries.audit import event_row
from continuum.stores.sql.queries.base import Calls

_marks = random.SystemRandom()


class Meta(Calls):
    """Named facts about the store as a whole, such as its schema version and its embedder."""

    async def get(self, name: str) -> str | None:
        values = await self._column("meta", name)
        return values[0] if values else None

    async def set(self, name: str, value: str) -> None:
        await self._driver.execute("set_meta", name, value, sync=True)

    async def add(self, name: str, value: str) -> None:
        """A value that is already there stays."""
        await self._driver.execute("add_meta", name, value)


class Cell(NamedTuple):
    """How many durable entries an owner has at one tier and heat.

    `fate` is what the clock has made of them: `live`, `cold` or `gone`.
    """

    owner: str
    tier: str
    heat: str
    fate: str
    entries: int


class Namespaces(Calls):
    """Namespaces: which exist, who holds entries in them, and their counters."""

    async def all(self) -> list[str]:
        """Every namespace that has been written to, emptied ones too."""
        return await self._column("namespaces", bulk=True)

    async def holding(self, now: float) -> dict[str, bool]:
        """For every namespace, whether SQL holds a live entry of it."""
        rows = await self._driver.fetch("holding_namespaces", now, bulk=True)
        return {namespace: bool(holds) for namespace, holds in rows}

    async def register(self, namespace: str) -> None:
        await self._driver.execute("register_namespace", namespace)

    async def watch(self, namespace: str, until: float) -> None:
        """Ask writers to name, in the feed, the keys that they remove."""
        await self._driver.execute("watch", namespace, until)

    async def profiles(self, namespace: str, now: float) -> list[str]:
        """The profiles that wrote its live durable entries."""
        return await self._column("holding_profiles", namespace, now, bulk=True)

    async def owners(self, namespace: str) -> list[str]:
        return await self._column("owners", namespace, bulk=True)

    async def census(
        self, namespace: str, now: float, owners: Collection[str] | None = None
    ) -> list[Cell]:
        """Of these owners (ids), or of all."""
        if owners is None:
            rows = await self._driver.fetch("census", namespace, now, bulk=True)
        else:
            rows = await self._driver.fetch("owner_census", namespace, now, list(owners), bulk=True)
        return [Cell(*row) for row in rows]

    async def draft_bytes(self, namespace: str) -> int:
        return await self._number("draft_bytes", namespace)

    async def cycles(self, namespace: str) -> dict[str, int]:
        """Each profile's cycle. The empty name has the highest."""
        return await self._counts("cycles", namespace)

    async def tallies(self, namespace: str) -> dict[str, int]:
        """How often each move, such as `slow>glacial`, has been made."""
        return await self._counts("tallies", namespace)

    async def count_moves(self, namespace: str, move: str, count: int, at: float) -> None:
        """For moves that no commit counts, since they were made in Redis."""
        await self._driver.execute("tally", namespace, move, count)
        flow = activity.row(namespace, activity.minute_of(at), move, count)
        await self._driver.execute("add_flow", *flow)

    async def raise_tally(self, namespace: str, move: str, total: int) -> None:
        """A tally that is already higher stays, so this is safe to repeat."""
        await self._driver.execute("raise_tally", namespace, move, total)


class Tenants(Calls):
    """The settings and quotas that are stored for namespaces, with this process's copy of them.

    Each stored value has a random mark, so one sum tells whether any of them has changed.
    """

    def __init__(self, driver: Driver, defaults: Settings, clock: Callable[[], float]) -> None:
        super().__init__(driver)
        self._clock = clock
        self._default = Policy(defaults, Quotas())
        self._policies: dict[str, Policy] = {}
        self._mark = 0
        self._checked_at = clock()
        # By namespace. One that is not here has nothing stored, which is all that most calls ask.
        self.stored: dict[str, dict[str, Any]] = {}

    def policy(self, namespace: str | None) -> Policy:
        if namespace is None or namespace not in self.stored:
            return self._default
        if namespace not in self._policies:
            defaults = self._default.settings
            self._policies[namespace] = tenancy.policy(defaults, self.stored[namespace])
        return self._policies[namespace]

    async def follow(self, older_than: float = 0.0) -> None:
        """Take in what other processes have stored, unless that was done a moment ago."""
        now = self._clock()
        if 0 <= now - self._checked_at < older_than:
            return
        self._checked_at = now
        if await self._number("stored_settings_mark") == self._mark:
            return
        rows = await self._driver.fetch("stored_settings")
        stored: dict[str, dict[str, Any]] = {}
        for namespace, name, value, _ in rows:
            stored.setdefault(namespace, {})[name] = json.loads(value)
        self.stored, self._policies = stored, {}
        self._mark = sum(mark for *_, mark in rows)

    def forget(self, namespace: str) -> None:
        """Drop this process's copy of an erased namespace's values."""
        if self.stored.pop(namespace, None) is not None:
            self._mark = -1

    async def store(self, namespace: str, changes: Mapping[str, Any], deed: Deed) -> None:
        """Store all of these values or none. None removes one."""
        detail = " ".join(f"{name}={json.dumps(value)}" for name, value in changes.items())

        def program() -> Program[None]:
            yield "register_namespace", (namespace,)
            for name, value in sorted(changes.items()):  # in one order, so that none deadlock
                if value is None:
                    yield "drop_setting", (namespace, name)
                else:
                    mark = _marks.randrange(1, 2**31)
                    yield "put_setting", (namespace, name, json.dumps(value), mark)
            yield "put_audit", event_row(namespace, self._clock(), deed, detail)

        await self._driver.transact(program)
        await self.follow()

    async def durable_usage(self, namespace: str) -> Usage:
        rows = await self._driver.fetch("durable_usage", namespace, self._clock(), bulk=True)
        ((entries, size),) = rows
        return Usage(entries, int(size))
