"""Pattern detection, slow to glacial. Only new entries are searched for, each in its own owner."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from continuum import Conflict, Heat, Kind, Tier
from continuum.engine.storage import Storage
from continuum.model.ageing import IN_USE, renewed, settled, traced
from continuum.model.batch import Move, Put
from continuum.model.entry import DURABLE, RESERVED_KINDS
from continuum.model.filters import Filters
from continuum.model.record import Owner, Record, State, Todo, Viewpoint, digest
from continuum.model.requests import Write
from continuum.search.query import Found, Query
from continuum.text import terms
from coordinator.promotion import themes, titles
from coordinator.promotion.cosines import on_one_scale
from coordinator.promotion.report import Moved, between
from coordinator.promotion.themes import Theme

_PAGE = 512
_SEARCHED = 32  # new entries in one piece of work
_NEIGHBOURS = 16
_PATTERNS = 3
_CROWDS = 1500  # entries that are read, in one piece of work, only to learn what a crowd shares
_NEAR = 0.6  # a neighbour this close to a new entry may still be close to its group
_SAMPLE = 256  # rows worth scanning to save one search
_BATCHED = 16  # new entries that are worth loading a model for
_SHARED_WORDS = 2
_QUERY = 1000  # characters
_THEMED = Filters(kinds=frozenset(Kind) - RESERVED_KINDS - {Kind.PATTERN}, heat=IN_USE)
# A mound entry stays in its theme but joins none, or a debate's verdict would count twice.
_MEMBERS = replace(_THEMED, tiers=frozenset({Tier.SLOW, Tier.GLACIAL}))
_NAMED = Filters(kinds=frozenset({Kind.PATTERN}), tiers=DURABLE, heat=IN_USE)


def pattern_of(members: Sequence[Record], old: Record | None, storage: Storage) -> Put | None:
    """The write that makes a pattern name these members, or None if it already does."""
    content, point, sources = titles.wording(members)
    if old is not None and (old.content, old.sources) == (content, sources):
        return None
    now, lead = storage.now(), members[0]
    if old is None:
        key = f"pattern:{digest(*sorted(f'{m.id}{m.version}' for m in members))[:12]}"
        where = (lead.namespace, lead.scope, key, content, Kind.PATTERN, lead.profile, None)
        record = traced(Record(*where, now, now, State(Tier.GLACIAL)), now, "names a theme")
    else:
        record = replace(old, version=0, updated_at=now, profile=lead.profile)
        retired = (old.metadata or {}).keys() & {"retracted", "superseded_by"}
        if old.state.heat not in IN_USE and not retired:
            record = traced(record, now, "its theme came up again", heat=Heat.WARM)
    record = replace(
        record.with_state(read_at=now),
        content=content,
        # A prompt shows the title, and must not date an old member's words as new.
        occurred_at=next(member.said for member in members if member.key == sources[0].key),
        # Searched by all its lines, a pattern would outrank each of its members.
        search_text=point,
        metadata=(record.metadata or {}) | {"members": [source.key for source in sources]},
        sources=sources,
    )
    return Put(renewed(record, now, storage.settings), old.version if old else 0)


async def can_wait(storage: Storage, namespace: str) -> bool:
    """Whether the new entries are few, safe from the clock, and too unlike to suggest a theme."""
    new = [each.record for each in await storage.waiting(namespace, Todo.THEME, _BATCHED)]
    if len(new) >= _BATCHED or any(
        r.state.expires_at is not None or r.state.tier is not Tier.SLOW or r.state.validated
        for r in new
    ):
        return False
    words = [set(terms.terms(record.text[:_QUERY], query=True)) for record in new]
    alike = (sum(len(own & other) >= _SHARED_WORDS for other in words) for own in words)
    return max(alike, default=0) < storage.settings.theme_entries


class Detection:
    """One pass over a namespace's new entries. `moves` and `risen` gather what it has promoted."""

    def __init__(self, storage: Storage, namespace: str) -> None:
        self._storage = storage
        self._namespace = namespace
        self._stuck: set[str] = set()  # still flagged after their turn, and left for the next pass
        self.moves: list[Moved] = []
        self.risen: set[str] = set()

    async def step(self) -> int:
        """Judge a bounded number of entries, and return how many. 0 means that none is left."""
        storage, now = self._storage, self._storage.now()
        waiting = await storage.waiting(self._namespace, Todo.THEME, _PAGE + len(self._stuck))
        by_owner: dict[Owner, list[Record]] = defaultdict(list)
        idle: list[Record] = []
        for record in (each.record for each in waiting if each.record.id not in self._stuck):
            current = settled(record, now)
            if current is record and _THEMED.matches(record):
                by_owner[record.owner].append(record)
            else:
                idle.append(current or record)
        judged, room = len(idle), _SEARCHED
        for owner, new in by_owner.items():
            if not room:
                break
            if await self._hopeless(owner, new):
                idle += new
            else:
                new = sorted(new, key=lambda record: record.position)[:room]
                room -= len(new)
                idle += await self._judge(owner, new)
            judged += len(new)
        cleared = await storage.move(self._namespace, [Move(r, done=Todo.THEME) for r in idle])
        self._stuck.update(r.id for r, after in zip(idle, cleared, strict=True) if after is None)
        return judged

    async def progress(self) -> int:
        """One step, or more if it took no entry off the queue. Returns how many it took off."""
        while True:
            stuck = len(self._stuck)
            judged = await self.step()
            if not judged or judged > len(self._stuck) - stuck:
                return max(0, judged - len(self._stuck) + stuck)

    async def _hopeless(self, owner: Owner, new: Sequence[Record]) -> bool:
        """An owner with few entries or one session has no theme, so it needs no index or model."""
        if any(record.state.tier is not Tier.SLOW for record in new):
            return False
        settings, limit = self._storage.settings, _SAMPLE * len(new)
        if len({record.session for record in new}) >= settings.theme_sessions:
            limit = settings.theme_entries
        entries, sessions = await self._storage.sql.holdings.spread(owner, limit)
        few = entries < settings.theme_entries or sessions < settings.theme_sessions
        return few and entries < limit

    async def _nearest(
        self,
        owner: Owner,
        records: Sequence[Record],
        filters: Filters,
        limit: int,
        *,
        pool: bool = False,
    ) -> list[list[Found]]:
        found = []
        for record, chunks in zip(records, await self._storage.vectors(records), strict=True):
            vector = None if chunks is None else chunks[0]
            query = Query(record.text[:_QUERY], filters, limit, vector=vector, pool=pool)
            found.append(await self._storage.search(self._namespace, [owner], query))
            await asyncio.sleep(0)
        return found

    async def _crowds(
        self, owner: Owner, new: Sequence[Record], hits: Sequence[Sequence[Found]]
    ) -> dict[str, Found]:
        """The further entries on the subject of those new ones whose neighbours are all on it."""
        from coordinator.promotion import likeness  # numpy is slow to import

        def nearer(found: Sequence[Found], least: float) -> list[Found]:
            return [
                hit
                for hit in found
                if hit.cosine and on_one_scale(self._storage, hit.cosine) >= least
            ]

        crowds: dict[str, Found] = {}
        for record, found in zip(new, hits, strict=True):
            if (
                len(crowds) < _CROWDS
                and 2 * len(nearer(found, likeness.CROWD_COSINE)) > _NEIGHBOURS
            ):
                (wider,) = await self._nearest(
                    owner, [record], _MEMBERS, likeness.LARGEST_CROWD, pool=True
                )
                crowds |= {
                    hit.record.id: hit
                    for hit in nearer(wider, likeness.SUBJECT_COSINE)
                    if not hit.record.is_turn
                }
        return crowds

    async def _judge(self, owner: Owner, new: list[Record]) -> list[Record]:
        """Promote the themes that these entries complete, and return the entries that have none."""
        from coordinator.promotion import likeness  # numpy is slow to import

        storage = self._storage
        nearest = await self._nearest(owner, new, _MEMBERS, _NEIGHBOURS + 1)
        crowds = await self._crowds(owner, new, nearest)
        # A turn and its finding say one thing, and must not count as two members.
        hits = [[hit.record for hit in found if not hit.record.is_turn] for found in nearest]
        pool = {record.id: record for found in (new, *hits) for record in found}
        places = {entry_id: place for place, entry_id in enumerate(pool)}
        closeness = (await likeness.measure(storage, list(pool.values()))).row
        near = {
            place: [
                p for r in found if (p := places[r.id]) != place and closeness(place)[p] >= _NEAR
            ]
            for place, found in enumerate(hits)
        }
        ids = list(pool)
        linked = {ids[p] for place, others in near.items() for p in (place, *others)}
        patterns = await self._patterns(owner, linked, [new[p] for p in near if near[p]])
        quoted = {source.id for pattern in patterns for source in pattern.sources}
        members = await storage.lineage.durable(self._namespace, sorted(quoted))
        pool |= members
        places, records = {entry_id: place for place, entry_id in enumerate(pool)}, [*pool.values()]
        alike = await likeness.measure(storage, records, crowds)
        known = [Theme([places[s.id] for s in p.sources if s.id in members], p) for p in patterns]
        found = await asyncio.to_thread(
            themes.detect, records, near, known, alike.row, alike.crowding, storage.settings
        )
        for theme in found:
            newest = sorted(theme.members, key=lambda place: -records[place].position)
            listed = themes.central(newest[: themes.MOST_LISTED], alike.row)
            write = pattern_of([records[place] for place in listed], theme.pattern, storage)
            await self._commit([records[place] for place in theme.members], theme.pattern, write)
        themed = {place for theme in found for place in theme.members}
        return [record for place, record in enumerate(new) if place not in themed]

    async def _patterns(self, owner: Owner, ids: set[str], alike: list[Record]) -> list[Record]:
        """The patterns that list these entries, and those that read like the new ones."""
        names = await self._storage.sql.holdings.derived_from(self._namespace, list(ids))
        for found in await self._nearest(owner, alike, _NAMED, _PATTERNS):
            names.update(hit.record.id for hit in found)
        stored = await self._storage.lineage.durable(self._namespace, sorted(names))
        return [record for record in stored.values() if record.sources and record.owner == owner]

    async def _commit(
        self, members: Sequence[Record], old: Record | None, pattern: Put | None
    ) -> None:
        """All members must be as they were read, so that a pattern never quotes a deleted text."""
        sessions = len({member.session for member in members} - {None})
        reason = f"one of {len(members)} entries on a theme, from {sessions} sessions"
        moves = [
            Move(member, {"tier": Tier.GLACIAL}, reason, Todo.THEME, strict=True)
            if member.state.tier is Tier.SLOW
            else Move(member, done=Todo.THEME, strict=True)
            for member in members
        ]
        changes: list[Write] = [*moves]
        if pattern is not None:
            # A result or a validation may have moved the pattern, under the same version.
            changes += [pattern] if old is None else [Move(old, strict=True), pattern]
        lead = members[0]
        try:
            results = await self._storage.write(
                Viewpoint(self._namespace, lead.profile, lead.session or "", None), changes
            )
        except Conflict:
            self._stuck.update(member.id for member in members)
            return
        for move, after in zip(moves, results, strict=False):
            if move.reason and after is not None:
                self.moves.append(between(move.record, after))
                self.risen.add(after.id)
