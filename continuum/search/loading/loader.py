"""Decides how an owner is loaded: from its saved index, from its entries, or only in part."""

import asyncio

from continuum.model.ageing import ARCHIVED, is_archived
from continuum.model.entry import Scope
from continuum.model.record import Owner, Todo
from continuum.model.settings import Settings
from continuum.search.embedding.runner import Model
from continuum.search.index.segment import Segment, capacity
from continuum.search.large.candidates import Candidates
from continuum.search.loading.follower import Follower, heats
from continuum.search.query import Query
from continuum.search.saved.reading import SavedIndexReader, mount
from continuum.search.saved.schedule import TEXT_WORTH_SAVING, WORTH_SAVING, Schedule
from continuum.search.vectors.choice import factory
from continuum.stores.sql.queries.large import LargeOwner
from continuum.stores.sql.store import SqlStore

_ANY_NUMBER = 2**31 - 1
_UNEMBEDDED = 2048


def _text_to_save(segment: Segment) -> int:
    """The characters that a load has analysed, and that a saved index would have spared it."""
    analysed = filter(None, segment.records[len(segment.unread) :])
    return sum(len(r.text) for r in analysed if r.durable and not is_archived(r))


class Loader:
    """An owner past the budget is searched in SQL. So is the first search of one with many
    entries that no saved index has, since a process that asks once should not wait for them."""

    def __init__(self, sql: SqlStore, schedule: Schedule, settings: Settings) -> None:
        self._sql = sql
        self._schedule = schedule
        self._settings = settings
        self._vector_index = factory(settings.vector_index)

    def segment(self, model: Model | None, *, whole: bool, entries: int = 0) -> Segment:
        vectors = None if model is None else self._vector_index(model.dimensions)
        return Segment(vectors, whole=whole, entries=entries)

    def _capacity(self, model: Model | None) -> int:
        return capacity(self._settings.index_bytes, model.dimensions if model else 0)

    async def update(
        self, follower: Follower, owner: Owner, query: Query, model: Model | None
    ) -> Segment:
        """The owner's segment, current and fit for the query."""
        held = follower.segments.get(owner)
        whole = query.as_of is not None or ARCHIVED in query.levels
        if held is None:
            await self._load(follower, owner, model, whole=whole, hurried=query.as_of is None)
        elif self._outgrown(held, model) or (whole and not held.whole):
            await self._load(follower, owner, model, whole=whole or held.whole, hurried=False)
        else:
            await follower.refresh(owner)
        return follower.segments[owner]

    def _outgrown(self, held: Segment, model: Model | None) -> bool:
        most = self._capacity(model)
        if held.entries:  # it was loaded in part, either for haste or for lack of room
            return held.entries <= most or held.wasteful
        return len(held.rows) > most * 1.25 > 0 or held.wasteful

    async def _load(
        self, follower: Follower, owner: Owner, model: Model | None, *, whole: bool, hurried: bool
    ) -> None:
        holdings, most = self._sql.holdings, self._capacity(model)
        reader, saved, unsaved = None, 0, 0
        if owner.scope is not Scope.SESSION:
            reader = await self._read_saved(owner, model)
            if reader is None:
                unsaved = await holdings.count_at_heats(owner, heats(whole), _ANY_NUMBER)
                if WORTH_SAVING <= unsaved <= most:
                    self._schedule.ask(owner)
            else:
                saved, unsaved = reader.held, len(reader.lacking)
                if whole:
                    unsaved += await holdings.count_at_heats(owner, [ARCHIVED], _ANY_NUMBER)
        partial = saved + unsaved > most or (hurried and unsaved > self._settings.quick_load)
        segment = self.segment(model, whole=whole, entries=saved + unsaved if partial else 0)
        if partial:
            ids = await holdings.drafts(owner)
            if model is not None:  # SQL cannot find these by meaning yet
                ids += await self._sql.queues.owner_todo(owner, Todo.EMBED, _UNEMBEDDED)
        elif reader is None:
            ids = await holdings.at_heats(owner.namespace, owner.id, heats(whole))
        else:
            if reader.pieces:
                await asyncio.to_thread(mount, reader, segment)
            ids = reader.lacking + await holdings.drafts(owner)
            if whole:
                ids += await holdings.at_heats(owner.namespace, owner.id, [ARCHIVED])
        await follower.load(owner, segment, ids)
        if not partial and _text_to_save(segment) >= TEXT_WORTH_SAVING:
            self._schedule.ask(owner)

    async def _read_saved(self, owner: Owner, model: Model | None) -> SavedIndexReader | None:
        """The owner's saved index, if it has one that fits. One that lags is to be saved anew."""
        reader = SavedIndexReader(self._sql, owner)
        count = await reader.open(None if model is None else model.identity)
        if count is None or count > self._capacity(model):
            return None
        await reader.read(terms=True, vectors=model is not None)
        if reader.lost or max(len(reader.lacking), reader.effort) >= WORTH_SAVING:
            self._schedule.ask(owner, reader.lost)
        return reader

    def source(self, owner: Owner, model: Model | None) -> LargeOwner:
        identity = (model.identity, model.dimensions) if model else ("", 0)
        return LargeOwner(self._sql.driver, owner.namespace, owner.id, *identity)

    def candidates(
        self, owner: Owner, entries: int, query: Query, model: Model | None
    ) -> Candidates:
        floor = None if model is None else model.floor
        return Candidates(self.source(owner, model), query, entries, floor, self._sql.clock())

    async def add(self, follower: Follower, owner: Owner, ids: list[str]) -> None:
        """Load candidates, and for turns of a conversation the two turns on either side."""
        segment = follower.segments[owner]
        await follower.add(owner, ids)
        turns = [name for name in ids if name in segment.rows and segment.stacks[name][0].author]
        for _ in range(2 if turns else 0):
            turns = list(await self._sql.holdings.neighbours(owner.namespace, turns))
            await follower.add(owner, turns)
