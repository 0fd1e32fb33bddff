"""Listings across all tiers: entries in write order, an entry's versions, and counts."""

from array import array
from collections import Counter, deque
from collections.abc import AsyncIterator, Collection, Mapping

from continuum.engine.reader import Stack, Tiers
from continuum.engine.runtime import Runtime
from continuum.model.entry import Heat, Stats, Tier
from continuum.model.filters import Filters
from continuum.model.record import Record, Todo, Viewpoint
from continuum.stores.fast import Ref
from continuum.stores.key_state import KeyState, first_live
from continuum.stores.sql.queries.entries import Place
from continuum.stores.sql.store import SqlStore

_FIRST_PAGE = 64
_LAST_PAGE = 1000
# Finding a page's places takes a look at every owner, so with many owners it finds more at once.
_PLACES_AN_OWNER = 4


class _Horizon:
    """A put moves its entry to the end, where a loop that writes would meet it for ever.

    So past the `end` that a listing began with, it takes only older entries that it has not shown.
    """

    def __init__(self, started: float) -> None:
        self.end: Place | None = None
        self._started = started
        self._before = array("q")  # eight bytes an entry, since few listings pass their end
        self._shown: set[int] = set()

    def admits(self, place: Place, record: Record) -> bool:
        mark = hash(place[1])
        if self.end is None or place <= self.end:
            self._before.append(mark)
            return True
        self._shown.update(self._before)
        del self._before[:]
        if mark in self._shown or record.created_at >= self._started:
            return False
        self._shown.add(mark)
        return True


async def records(
    tiers: Tiers, namespace: str, owners: Collection[str] | None, filters: Filters, *, reverse: bool
) -> AsyncIterator[Record]:
    """What readers see of these owners (ids; None for all), a page at a time."""
    await tiers.usage.catch_up(namespace)
    drafted, draft_places = await _drafts(tiers, namespace, owners, filters)
    ahead = deque(sorted(draft_places, reverse=reverse))
    sql = tiers.shared.sql
    if owners is None:
        owners = await sql.listing.owners(namespace)
    horizon = _Horizon(tiers.clock())
    size, after = _FIRST_PAGE, None
    while True:
        durable = await sql.listing.page(namespace, owners, after, size, filters, reverse=reverse)
        more = len(durable) == size
        if more and not reverse and horizon.end is None:
            last = await sql.listing.page(namespace, owners, None, 1, Filters(), reverse=True)
            horizon.end = max([durable[-1], *last])
        # A key that has a draft is listed where the draft stands.
        places = [place for place in durable if place[1] not in drafted]
        while ahead and (not more or (ahead[0] > durable[-1]) == reverse):
            places.append(ahead.popleft())
        places.sort(reverse=reverse)
        async for place, record in _read(tiers, namespace, places, drafted):
            if filters.matches(record) and (place[1] in drafted or horizon.admits(place, record)):
                yield record
        if not more:
            return
        after = durable[-1]
        size = min(4 * size, max(_LAST_PAGE, _PLACES_AN_OWNER * len(owners)))


async def _drafts(
    tiers: Tiers, namespace: str, owners: Collection[str] | None, filters: Filters
) -> tuple[dict[str, Ref], list[Place]]:
    """Every key that has a draft, by id, and the places of the drafts that match."""
    tops = {name: stack[0] for name, stack in (await tiers.drafts(namespace, owners)).items()}
    drafted = {name: (top.owner, top.key) for name, top in tops.items()}
    return drafted, [(top.position, name) for name, top in tops.items() if filters.matches(top)]


async def _read(
    tiers: Tiers, namespace: str, places: list[Place], drafted: Mapping[str, Ref]
) -> AsyncIterator[tuple[Place, Record]]:
    """The entries as they are now. Drafts are read again, in one look with the rest of their page.

    Otherwise a listing could show one write of a transaction, and then an older state of another.
    """
    place_of = {place[1]: place for place in places}
    ids = list(place_of)
    for start in range(0, len(ids), _LAST_PAGE):
        for page in await tiers.shared.sql.sizes.pages(namespace, ids[start : start + _LAST_PAGE]):
            # The fast tier first: a promotion writes the medium copy before it drops the fast one.
            fast = {}
            for name in page:
                held = tiers.fast.peek(drafted[name], tiers.clock()) if name in drafted else None
                if held is not None:
                    fast[name] = tiers.fast_record(held)
            states, _ = await tiers.shared.look(namespace, [n for n in page if n not in fast])
            for name in page:
                key_state = states.get(name, KeyState())
                record = fast.get(name) or first_live(key_state.records, tiers.clock())
                if record is not None:
                    yield place_of[name], record


async def census(
    tiers: Tiers, namespace: str, owners: Collection[str] | None
) -> Counter[tuple[Tier, Heat]]:
    """How many entries readers see in each tier at each heat. A shadowed copy is not counted."""
    cells: Counter[tuple[Tier, Heat]] = Counter()
    for stack in (await tiers.drafts(namespace, owners)).values():
        top, copy = stack[0], stack[-1]
        cells[top.state.tier, top.state.heat] += 1
        if copy.durable:
            cells[copy.state.tier, copy.state.heat] -= 1
    for cell in await tiers.shared.sql.namespaces.census(namespace, tiers.clock(), owners):
        if cell.fate == "live":
            cells[Tier(cell.tier), Heat(cell.heat)] += cell.entries
        elif cell.fate == "cold":
            cells[Tier.GLACIAL, Heat.COLD] += cell.entries
    return +cells


async def versions(
    sql: SqlStore, stack: Stack, limit: int | None, offset: int, *, reverse: bool
) -> list[Record]:
    """With `reverse`, the newest comes first, and `offset` counts from it."""
    namespace, entry_id = stack[0].namespace, stack[0].id
    stored = await sql.retention.history_length(namespace, entry_id) if stack[-1].durable else 0
    total = stored + len(stack)
    # The page runs from `first` up to `past`, counted from the oldest version.
    first, past = min(offset, total), total if limit is None else min(offset + limit, total)
    if reverse:
        first, past = total - past, total - first
    page: list[Record] = []
    if first < stored:
        size = min(past, stored) - first
        page += await sql.retention.history_page(namespace, entry_id, size, first)
    page += stack[::-1][max(0, first - stored) : max(0, past - stored)]
    return page[::-1] if reverse else page


async def stats(runtime: Runtime, viewpoint: Viewpoint, owners: Collection[str] | None) -> Stats:
    namespace, sql, fast = viewpoint.namespace, runtime.shared.sql, runtime.tiers.fast
    await runtime.tiers.usage.catch_up(namespace)
    cells = await census(runtime.tiers, namespace, owners)
    embedder = runtime.embedding.name
    unembedded = await sql.queues.count_todo(namespace, Todo.EMBED) if embedder else 0
    reads = {f"get_{tier}": n for tier, n in runtime.tiers.meters[namespace].reads.items()}
    return Stats(
        entries=cells.total(),
        tiers={tier.value: sum(cells[tier, heat] for heat in Heat) for tier in Tier},
        heat={heat.value: sum(cells[tier, heat] for tier in Tier) for heat in Heat},
        cells={tier.value: {heat.value: cells[tier, heat] for heat in Heat} for tier in Tier},
        moves=await sql.namespaces.tallies(namespace),
        counters={**runtime.counters, **reads, "fast_bytes": fast.bytes},
        cycle=(await runtime.shared.load_cycles(namespace)).get(viewpoint.profile, 0),
        unembedded=unembedded,
        backend=runtime.backend,
        embedder=embedder,
        degraded=runtime.degraded,
        fast_elsewhere=await runtime.reporter.fast_elsewhere(namespace),
    )


async def namespaces(runtime: Runtime) -> list[str]:
    await runtime.tiers.usage.catch_up_all()
    now = runtime.clock()
    found = {
        ref[0].namespace for ref, held in runtime.tiers.fast.held.items() if now < held.deadline
    }
    stored = await runtime.shared.sql.namespaces.holding(now)
    for namespace, has_rows in stored.items():
        if has_rows or (runtime.shared.redis and await runtime.tiers.drafts(namespace)):
            found.add(namespace)
    return sorted(found)


async def profiles(runtime: Runtime, namespace: str) -> list[str]:
    await runtime.tiers.usage.catch_up(namespace)
    drafts = await runtime.tiers.drafts(namespace)
    stored = await runtime.shared.sql.namespaces.profiles(namespace, runtime.clock())
    return sorted({*stored, *(stack[0].profile for stack in drafts.values())})
