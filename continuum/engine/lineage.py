"""How entries are related: a finding's turns, the marks of `observe`, and the mound."""

from collections.abc import Iterable

from continuum.engine.reader import Tiers
from continuum.model.entry import Scope
from continuum.model.links import QUOTES
from continuum.model.record import Owner, Record, Viewpoint
from continuum.model.speech import TIME_ZONE


class Lineage:
    """Reads of durable entries by their relations, and of the marks that `observe` leaves."""

    def __init__(self, tiers: Tiers) -> None:
        self._tiers = tiers
        self._holdings = tiers.shared.sql.holdings

    async def durable(self, namespace: str, ids: Iterable[str]) -> dict[str, Record]:
        """The live durable copies with these ids, in that order, whatever drafts shadow them."""
        stacks = await self._tiers.shared_stacks(namespace, list(ids))
        return {entry_id: stack[-1] for entry_id, stack in stacks.items() if stack[-1].durable}

    async def turns_of(self, finding: Record) -> list[Record]:
        """The turns that a finding was drawn from, or that restate it, oldest first."""
        ids = await self._holdings.linked_to(finding, QUOTES) if finding.state.quoted else []
        found = await self.durable(finding.namespace, ids)
        return sorted(found.values(), key=lambda turn: turn.position)

    async def marks(self, owner: Owner, marks: Iterable[str]) -> dict[str, str]:
        """Those of the marks that `observe` has left, with their values."""
        asked = list(dict.fromkeys(marks))
        return await self._holdings.observed(owner, asked) if asked else {}

    async def time_zone(self, viewpoint: Viewpoint) -> str | None:
        """The time zone that was set for the viewpoint's profile."""
        (profile,) = viewpoint.owners_of(Scope.PERSISTENT)
        return (await self.marks(profile, [TIME_ZONE])).get(TIME_ZONE) or None

    async def set_time_zone(self, viewpoint: Viewpoint, zone: str | None) -> None:
        (profile,) = viewpoint.owners_of(Scope.PERSISTENT)
        await self._holdings.set_observed(profile, TIME_ZONE, zone or "")

    async def taken(self, owner: Owner, keys: list[str]) -> set[str]:
        """Those of the keys that hold a durable entry, or that `observe` has left as marks."""
        marked = set(await self.marks(owner, keys))
        others = [owner.entry_id(key) for key in keys if key not in marked]
        stored = await self.durable(owner.namespace, others)
        return marked | {record.key for record in stored.values()}

    async def restore_marks(self, namespace: str, profile: str, marks: dict[str, str]) -> None:
        """For an import. `profile` is empty for the marks of shared turns. It is safe to repeat."""
        if marks:
            await self._holdings.add_observed(namespace, profile, marks)

    async def link_turns(self, namespace: str) -> None:
        """After an import, give spans to the turns of an export in format 1."""
        await self._tiers.shared.sql.link_turns(namespace)

    async def mound(
        self, namespace: str, owners: Iterable[Owner] | None, limit: int, offset: int
    ) -> list[Record]:
        """The mound entries of these owners, or of all, newest first."""
        whose = None if owners is None else [owner.id for owner in owners]
        ids = await self._holdings.mound(namespace, whose, self._tiers.clock(), limit, offset)
        return list((await self.durable(namespace, ids)).values())
