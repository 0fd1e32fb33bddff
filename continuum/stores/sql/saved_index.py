"""The tables of one owner's saved search index. `continuum.search.saved` knows what they hold."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, cast

from continuum.model.record import Owner
from continuum.stores.sql.commit.transaction import Commit
from continuum.stores.sql.program import Program
from continuum.stores.sql.queries.base import INLINE
from continuum.stores.sql.store import SqlStore

_PAGE = 2000
# A durable entry's id, version, heat, tier, deadline and `Todo` flags.
Standing = tuple[str, int, str, str, float | None, int]


class StoredHead(NamedTuple):
    """Every head has a new `name`, by which a writer sees that another has come between."""

    name: int
    body: bytes


class StoredPiece(NamedTuple):
    name: int
    roster: bytes
    terms: bytes | None
    vectors: bytes | None


class Overtaken(Exception):
    """The head is no longer the one that the writer started from."""


class SavedIndex:
    def __init__(self, sql: SqlStore, owner: Owner) -> None:
        self._sql = sql
        self._driver = sql.driver
        self._namespace = owner.namespace
        self._owner = owner.id

    async def head(self) -> StoredHead | None:
        rows = await self._driver.fetch("index_head", self._namespace, self._owner)
        return StoredHead(*rows[0]) if rows else None

    async def pieces(self, names: list[int], *, terms: bool, vectors: bool) -> list[StoredPiece]:
        """Those that are still there, in any order."""
        asked = (self._namespace, names, int(terms), int(vectors))
        rows = await self._driver.fetch("index_pieces", *asked, bulk=True)
        return [StoredPiece(*row) for row in rows]

    async def standings(self, heats: list[str]) -> Sequence[Standing]:
        """Of all the owner's durable entries at these heats."""
        rows = await self._driver.fetch("standings", self._namespace, self._owner, heats, bulk=True)
        return cast("Sequence[Standing]", rows)

    async def standings_of(self, ids: list[str]) -> Sequence[Standing]:
        found: list[Standing] = []
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            bulk = len(page) > INLINE
            rows = await self._driver.fetch("standings_of", self._namespace, page, bulk=bulk)
            found += cast("Sequence[Standing]", rows)
        return found

    async def add_piece(
        self, piece: StoredPiece, versions: Mapping[str, int], head: int | None
    ) -> set[str]:
        """Store a piece that was made from these versions of its entries.

        If any of them has changed, nothing is stored and their ids are returned. The check is
        under the namespace's lock, so a piece can never bring back what a delete has removed.
        """
        namespace, ids = self._namespace, sorted(versions)

        def body(_: Commit[set[str]]) -> Program[set[str]]:
            yield from self._expect(head)
            current = {row[0]: row[1] for row in (yield "standings_of", (namespace, ids))}
            changed = {name for name in ids if current.get(name) != versions[name]}
            if not changed:
                yield "put_index_piece", (namespace, self._owner, *piece)
                yield "put_index_members", (namespace, piece.name, ids)
            return changed

        return await self._sql.run(namespace, body, bulk=True, sync=False)

    async def set_head(
        self, new: StoredHead, old: int | None, kept: Collection[int], former: Collection[int]
    ) -> None:
        """Replace the head `old`, and drop all pieces but `kept`.

        `former` are those that it listed. A delete may have dropped one and left its members.
        """

        def body(_: Commit[None]) -> Program[None]:
            yield from self._expect(old)
            stored = yield "index_piece_names", (self._namespace, self._owner)
            unused = {*former, *(row[0] for row in stored)}.difference(kept)
            yield from self._drop(sorted(unused))
            yield "put_index_head", (self._namespace, self._owner, *new)

        await self._sql.run(self._namespace, body, bulk=True, sync=False)

    async def drop(self, names: list[int]) -> None:
        if names:
            await self._sql.run(self._namespace, lambda _: self._drop(names), bulk=True, sync=False)

    def _drop(self, names: list[int]) -> Program[None]:
        if names:
            yield "drop_index_pieces", (self._namespace, names)
            yield "drop_index_piece_members", (self._namespace, names)

    def _expect(self, head: int | None) -> Program[None]:
        rows = yield "index_head_name", (self._namespace, self._owner)
        if (rows[0][0] if rows else None) != head:
            raise Overtaken
