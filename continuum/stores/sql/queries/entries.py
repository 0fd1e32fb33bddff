"""What owners hold: ids by heat and in write order, relations, sizes and history."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from continuum.model.ageing import DISUSED
from continuum.model.batch import Erasure
from continuum.model.entry import Heat
from continuum.model.filters import Filters
from continuum.model.record import Owner, Record
from continuum.stores import codec
from continuum.stores.sql.program import Composed, Program, Snapshot
from continuum.stores.sql.queries.base import INLINE, Calls
from continuum.stores.sql.queries.filters import Arguments, conditions

Place = tuple[int, str]  # an entry's position, and its id
_FIRST: Place = (-1, "")
_LAST: Place = (2**63 - 1, "")
_FEW_OWNERS = 8
_PAGE_BYTES = 8 * 1024 * 1024
_PAGE_IDS = 1000
SMALL = _PAGE_BYTES // _PAGE_IDS  # a full page of these fits, so their sizes need not be sent
_FEW = 8  # so many of the largest entries fit


class Holdings(Calls):
    """What an owner holds, and how its entries are related. No call here reads an entry's text.

    Owners are given by `Owner.id`, and heats by their values. Results are entries' ids.
    """

    async def at_heats(self, namespace: str, owner: str, heats: list[str]) -> list[str]:
        return await self._column("owned", namespace, owner, heats, bulk=True)

    async def count_at_heats(self, owner: Owner, heats: list[str], most: int) -> int:
        """Counting stops at `most`."""
        return await self._number("count_owned", owner.namespace, owner.id, heats, most, bulk=True)

    async def everything(self, owner: Owner) -> list[str]:
        return await self._column("written_in_scope", owner.namespace, owner.id)

    async def drafts(self, owner: Owner) -> list[str]:
        return await self._column("owned_drafts", owner.namespace, [owner.id])

    async def item_keys(self, owner: Owner, first: str, past: str, now: float) -> list[str]:
        """The keys of live adapter items from `first` up to `past`, oldest first."""
        asked = (owner.namespace, owner.id, first, past, now)
        return await self._column("item_keys", *asked, bulk=True)

    async def unconcluded_debates(self, shared: Owner) -> list[str]:
        """The ids of the debates that have turns and no consensus record."""
        starts = await self._column("unconcluded_debates", shared.namespace, shared.id, bulk=True)
        return [start.removeprefix("debate:").removesuffix(":turn:") for start in starts]

    async def mound(
        self, namespace: str, owners: list[str] | None, now: float, limit: int, offset: int
    ) -> list[str]:
        """The mound entries of these owners, or of all, newest first."""
        whose = (int(owners is None), owners or [])
        return await self._column("mound_page", namespace, now, *whose, limit, offset, bulk=True)

    async def spread(self, owner: Owner, limit: int) -> tuple[int, int]:
        """Among at most `limit` durable entries: their number, and their sessions'."""
        asked = (owner.namespace, owner.id, limit)
        ((entries, sessions),) = await self._driver.fetch("session_spread", *asked, bulk=True)
        return entries, sessions

    async def derived_from(self, namespace: str, ids: list[str]) -> set[str]:
        rows = await self._driver.fetch("derived", namespace, ids, bulk=len(ids) > INLINE)
        return {derived for _, derived in rows}

    async def observed_after(
        self, namespace: str, last: tuple[str, str], limit: int
    ) -> list[tuple[str, str, str]]:
        """A page of a namespace's marks, in order: the name of the owner, the mark, its value."""
        rows = await self._driver.fetch("observed_after", namespace, *last, limit, bulk=True)
        return [(owner, mark, value) for owner, mark, value in rows]

    async def add_observed(self, namespace: str, owner_name: str, marks: dict[str, str]) -> None:
        def program() -> Program[None]:
            yield {"put_observed": [(namespace, owner_name, *mark) for mark in marks.items()]}

        await self._driver.transact(program, bulk=True)

    async def set_observed(self, owner: Owner, mark: str, value: str) -> None:
        def program() -> Program[None]:
            yield "set_observed", (owner.namespace, owner.name, mark, value)

        await self._driver.transact(program, bulk=True)

    async def observed(self, owner: Owner, marks: list[str]) -> dict[str, str]:
        """Those of the marks that `observe` has left, with their values."""
        asked = (owner.namespace, owner.name, marks)
        rows = await self._driver.fetch("observed", *asked, bulk=len(marks) > INLINE)
        return {row[0]: row[1] for row in rows}

    async def linked_to(self, target: Record, kinds: Sequence[str]) -> list[str]:
        """The entries that have a link of one of these kinds to `target`."""
        asked = (target.namespace, target.id, list(kinds))
        return await self._column("entries_linked_to", *asked, bulk=True)

    async def neighbours(self, namespace: str, ids: list[str]) -> set[str]:
        """The entries that their owners wrote just before and just after these."""
        rows = await self._driver.fetch("neighbours", namespace, ids, bulk=True)
        return {name for row in rows for name in row if name}

    async def vector_counts(
        self, namespace: str, model: str, ids: list[str]
    ) -> dict[tuple[str, str], int]:
        """How many vectors each entry has, by its id and the digest of its text."""
        rows = await self._driver.fetch("vector_counts", namespace, model, ids, bulk=True)
        return {(entry_id, text_digest): count for entry_id, text_digest, count in rows}

    async def drop_other_vectors(self, namespace: str, model: str) -> None:
        """Remove the vectors of every embedder but `model`."""
        await self._driver.execute("drop_other_models", namespace, model)


class Listing(Calls):
    """Where owners' durable entries stand in write order, a page at a time, narrowed by filters."""

    async def owners(self, namespace: str) -> list[str]:
        """The ids of the owners that SQL holds entries of, at the cost of one look for each."""
        return await self._column("listed_owners", namespace, bulk=True)

    async def page(
        self,
        namespace: str,
        owners: Collection[str],
        after: Place | None,
        limit: int,
        filters: Filters,
        *,
        reverse: bool = False,
    ) -> list[Place]:
        """The next entries of all these owners together. `Filters.matches` may drop some yet."""
        position, entry_id = after or (_LAST if reverse else _FIRST)
        arguments = Arguments([namespace, list(owners), position, entry_id, limit])
        narrowed = conditions(filters, arguments, self._driver.dialect)
        narrowed += _on_heat(filters, arguments)
        sign, direction = ("<", "DESC") if reverse else (">", "ASC")
        beyond = f"(e.position, e.id) {sign} ($3, $4)"
        where = " AND ".join(["e.namespace = $1", "e.layer = 0", beyond, *narrowed])
        first = f"ORDER BY 1 {direction}, 2 {direction} LIMIT $5"
        # Both forms read no more than a page of any one owner's entries.
        if self._driver.dialect == "sqlite":
            sql = (
                "SELECT e.position, e.id FROM continuum_entries e INDEXED BY "
                f"continuum_entries_order WHERE e.owner = ANY($2) AND {where} {first}"
            )
        else:
            sql = (
                "SELECT own.* FROM unnest((SELECT $2::text[])) AS asked (owner), LATERAL ("
                "SELECT e.position, e.id FROM continuum_entries e "
                f"WHERE e.owner = asked.owner AND {where} {first}) AS own {first}"
            )
        bulk = limit > INLINE or bool(narrowed) or len(owners) > _FEW_OWNERS
        rows = await self._driver.fetch(Composed(sql), *arguments, bulk=bulk)
        return [(row[0], row[1]) for row in rows]


def _on_heat(filters: Filters, arguments: Arguments) -> list[str]:
    # The clock turns any entry cold before its row says so.
    if filters.heat is None or Heat.COLD in filters.heat:
        return []
    disused = [DISUSED] if Heat.FORGOTTEN in filters.heat else []
    heats = arguments.add([*sorted(map(str, filters.heat)), *disused])
    return [
        "EXISTS (SELECT 1 FROM continuum_states h WHERE h.namespace = e.namespace "
        f"AND h.id = e.id AND h.layer = e.layer AND h.heat = ANY({heats}))"
    ]


@dataclass
class Size:
    """The bytes of an entry's copies, and of each earlier version by its number."""

    copies: int = 0
    past: dict[int, int] = field(default_factory=dict)


class Places:
    def __init__(self, snapshot: Snapshot, namespace: str) -> None:
        self._snapshot = snapshot
        self._namespace = namespace

    async def pages(self) -> AsyncIterator[list[Place]]:
        """A draft and the copy under it each have a place."""
        async for rows in self._snapshot.stream("every_place", self._namespace):
            yield [(position, entry_id) for position, entry_id in rows]

    async def sizes(self, ids: list[str]) -> defaultdict[str, Size]:
        found: defaultdict[str, Size] = defaultdict(Size)
        for name, version, size in await self._snapshot.fetch("stored_sizes", self._namespace, ids):
            if version is None:
                found[name].copies += size
            else:
                found[name].past[version] = size
        return found

    async def versions(self, entry_id: str, first: int, last: int) -> list[Record]:
        rows = await self._snapshot.fetch("history_between", self._namespace, entry_id, first, last)
        return [codec.decode_record(body) for (body,) in rows]


class Sizes(Calls):
    """How large entries are, so that a page of them can be bounded in bytes before it is read."""

    async def pages(self, namespace: str, ids: Sequence[str]) -> list[list[str]]:
        """The ids, in order, cut into pages whose entries take about 16 MiB of SQL at most."""
        pages: list[list[str]] = []
        for part in _parts(ids):
            large = {}
            if len(part) > _FEW:
                large = await self._counts("large_entries", namespace, part, SMALL, bulk=True)
            pages += _cut(part, large)
        return pages


def pages(namespace: str, ids: Sequence[str]) -> Program[list[list[str]]]:
    """`Sizes.pages`, inside a commit."""
    found: list[list[str]] = []
    for part in _parts(ids):
        rows = (yield "large_entries", (namespace, part, SMALL)) if len(part) > _FEW else ()
        found += _cut(part, {row[0]: row[1] for row in rows})
    return found


def _parts(ids: Sequence[str]) -> Iterator[list[str]]:
    for start in range(0, len(ids), _PAGE_IDS):
        yield list(ids[start : start + _PAGE_IDS])


def _cut(ids: list[str], large: Mapping[str, int]) -> list[list[str]]:
    cut: list[list[str]] = []
    room = 0
    for entry_id in ids:
        if room <= 0:
            cut.append([])
            room = _PAGE_BYTES
        cut[-1].append(entry_id)
        room -= large.get(entry_id, 0)
    return cut


class Retention(Calls):
    """Pages of history, and what there is too much of."""

    async def history_length(self, namespace: str, entry_id: str) -> int:
        return await self._number("history_length", namespace, entry_id, bulk=True)

    async def history_page(
        self, namespace: str, entry_id: str, limit: int, offset: int
    ) -> list[Record]:
        """Oldest first."""
        bodies = await self._column("history_page", namespace, entry_id, limit, offset, bulk=True)
        return [codec.decode_record(body) for body in bodies]

    async def long_histories(self, namespace: str, most: int) -> list[str]:
        """The ids of the entries that have more than `most` earlier versions."""
        return await self._column("long_histories", namespace, most, bulk=True)

    async def old_tombstones(self, namespace: str, before: float, below: int) -> int:
        """The highest stamp under `below` of a tombstone from `before` that time, or 0."""
        floor_id = Erasure(namespace, "namespace").id
        return await self._number("old_tombstones", namespace, before, floor_id, below, bulk=True)
