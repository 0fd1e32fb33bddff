"""One namespace as an operator manages it: its stored settings, its quotas and its audit trail."""

from collections.abc import Mapping
from typing import Any

import msgspec

from continuum import ContinuumMemory
from continuum.memory import inside
from continuum.model import checks, storable
from continuum.model.audit import Action, AuditEvent, TrailFilter, deed
from continuum.model.storable import GROUPS, STORABLE, Sort, Value
from continuum.model.tenancy import Policy, Quotas

_FOLLOWED_WITHIN = 1.0  # seconds


class Setting(msgspec.Struct, frozen=True):
    """One value that can be stored, in words for people. `default` holds while none is."""

    name: str
    group: str
    label: str
    meaning: str
    sort: Sort
    takes: str
    default: Value


class Configuration(msgspec.Struct, frozen=True):
    """`stored` has what was set for the namespace, and `effective` all that can be, as it holds.

    `entries` and `bytes` are what counts against the quotas now. The `fast_elsewhere` entries in
    other processes' fast tiers do not.
    """

    stored: dict[str, Value]
    effective: dict[str, Value]
    entries: int
    bytes: int
    fast_elsewhere: int
    settings: list[Setting]


class Tenant:
    """The settings, quotas and audit trail of one view's namespace."""

    def __init__(self, memory: ContinuumMemory) -> None:
        self._storage, self._viewpoint = inside(memory)
        self._tenants = self._storage.sql.tenants
        self._namespace = memory.namespace

    async def quotas(self) -> Quotas:
        """Cheap enough for every request. It also keeps this process's stored settings current."""
        await self._tenants.follow(_FOLLOWED_WITHIN)
        return self._tenants.policy(self._namespace).quotas

    async def configuration(self) -> Configuration:
        await self._tenants.follow()
        effective = _values(self._tenants.policy(self._namespace))
        defaults = _values(self._tenants.policy(None))
        settings = [
            Setting(name, group, label, meaning, allowed.sort, allowed.takes, defaults[name])
            for group, members in GROUPS.items()
            for name, (label, meaning, allowed) in members.items()
        ]
        usage = await self._storage.quotas.usage(self._namespace)
        stored = dict(self._tenants.stored.get(self._namespace, {}))
        elsewhere = await self._storage.inspection.fast_elsewhere(self._namespace)
        return Configuration(stored, effective, *usage, elsewhere, settings)

    async def configure(self, changes: Mapping[str, Any]) -> None:
        """Store all of these values, or raise `InvalidInput` and store none.

        A value may be text, such as "200MB". None removes one.
        """
        self._storage.check_open()
        if values := storable.checked(changes):
            done = deed(Action.CONFIGURE, self._viewpoint)
            await self._tenants.store(self._namespace, values, done)

    async def audit(
        self,
        *,
        action: str | None = None,
        key: str = "",
        whole_key: bool = False,
        by: str = "",
        all_namespaces: bool = False,
        limit: int = 50,
        offset: int = 0,
    ) -> list[AuditEvent]:
        """The trail, newest first.

        `key` is part of a key, or with `whole_key` all of it. `by` is part of the way in, such as
        a token's id or name, or of the profile that it spoke for. Parts match in either case.
        """
        self._storage.check_open()
        wanted = TrailFilter(
            "" if action is None else checks.member("action", action, Action).value,
            checks.text("key", key, checks.QUERY_BYTES),
            checks.flag("whole_key", whole_key),
            checks.text("by", by, checks.QUERY_BYTES),
        )
        return await self._storage.sql.audit.newest(
            None if all_namespaces else self._namespace,
            wanted,
            checks.limit(limit),
            checks.whole("offset", offset),
        )


def _values(policy: Policy) -> dict[str, Value]:
    quotas = policy.quotas._asdict()
    return {
        name: quotas[name] if name in quotas else getattr(policy.settings, name)
        for name in STORABLE
    }
