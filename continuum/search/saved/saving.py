"""Brings one owner's saved index up to date: new pieces for what it lacks, then a new head."""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from continuum.model.ageing import FINDABLE, is_archived, level
from continuum.model.record import Owner, Record, digest
from continuum.search.index.segment import HEAT_BITS, NEVER, capacity
from continuum.search.saved import format as heads
from continuum.search.saved import format as pieces
from continuum.search.saved.format import STATE, Head, Row
from continuum.search.saved.reading import TIERS, SavedIndexReader
from continuum.stores.sql.saved_index import Overtaken
from continuum.stores.sql.store import SqlStore

# A delete costs the next search one piece's entries, and each piece costs every load a little.
PIECE_ROWS = 512
_PIECE_BYTES = 4 * 1024 * 1024  # of text and vectors; a piece ends with the page that passes it
_PAGE = 128
_MOST_SMALL_PIECES = 8
_TRIES = 3


def _new_name() -> int:
    return secrets.randbits(63)


class Saving:
    def __init__(self, sql: SqlStore, owner: Owner, budget: int) -> None:
        """`budget` is the setting `index_bytes`: an owner that cannot be loaded gets no index."""
        self._sql = sql
        self._owner = owner
        self._budget = budget
        self._reader = SavedIndexReader(sql, owner)
        self._model = ""
        self._queue: deque[str] = deque()
        self._pieces: list[tuple[int, int]] = []
        self._states: list[Any] = []
        self._complete = True

    async def run(
        self, damaged: Collection[int], interrupted: Callable[[], bool], fewest: int = 1
    ) -> bool:
        """False if `interrupted` cut it short. What was made until then is kept.

        An owner with under `fewest` entries gets no new index. `damaged` pieces are made again.
        """
        if not await self._prepare(fewest):
            return True
        self._keep_useful_pieces(damaged)
        try:
            while self._queue:
                await self._add_piece()
                if interrupted():
                    break
            await self._finish()
        except Overtaken:  # another process has done the same work
            await self._reader.tables.drop([name for name, _ in self._made()])
            return True
        return not self._queue

    def _made(self) -> list[tuple[int, int]]:
        found = {piece.name for piece in self._reader.pieces}
        return [piece for piece in self._pieces if piece[0] not in found]

    async def _prepare(self, fewest: int) -> bool:
        """Read the saved index, if the owner should have one."""
        self._model = await self._sql.meta.get("embedder") or ""
        dimensions = json.loads(self._model)[1] if self._model else 0
        most = capacity(self._budget, dimensions)
        count = await self._reader.open(self._model)
        if count is None:
            count = await self._sql.holdings.count_at_heats(self._owner, [*FINDABLE], most + 1)
            if count < fewest and self._reader.name is None:
                return False
        if count > most:
            return False
        await self._reader.read()
        return True

    def _keep_useful_pieces(self, damaged: Collection[int]) -> None:
        """Queue what is lacking, and the rows of pieces that are mostly dead, or many and small."""
        reader = self._reader
        ends = np.cumsum(reader.sizes, dtype=np.intp).tolist()
        spans = [slice(end - size, end) for end, size in zip(ends, reader.sizes, strict=True)]
        weights = reader.column("weight")
        small = [
            span.stop - span.start < PIECE_ROWS // 2 and weights[span].sum() < _PIECE_BYTES // 2
            for span in spans
        ]
        merging = sum(small) > _MOST_SMALL_PIECES
        for piece, span, is_small in zip(reader.pieces, spans, small, strict=True):
            states = reader.states[span]
            held = np.flatnonzero(states["heat"]) + span.start
            if piece.name in damaged or 2 * len(held) < len(states) or (merging and is_small):
                self._queue += [reader.ids[row] for row in held.tolist()]
            else:
                self._pieces.append((piece.name, len(states)))
                self._states.append(states)
        self._queue += reader.lacking

    async def _add_piece(self) -> None:
        rows: list[Row] = []
        states: dict[str, tuple[int, int, float]] = {}
        weight = 0
        while self._queue and len(rows) < PIECE_ROWS and weight < _PIECE_BYTES:
            count = min(_PAGE, len(self._queue), PIECE_ROWS - len(rows))
            records = await self._findable([self._queue.popleft() for _ in range(count)])
            page = await self._rows(records)
            for row, record in zip(page, records, strict=True):
                state = record.state
                heat = HEAT_BITS[level(state)]
                states[row.id] = heat, TIERS[state.tier], state.expires_at or NEVER
                weight += row.columns["weight"]
            rows += page
        name = _new_name()
        rows = await self._store(name, rows)
        if rows:
            self._pieces.append((name, len(rows)))
            self._states.append(np.array([states[row.id] for row in rows], STATE))

    async def _findable(self, ids: list[str]) -> list[Record]:
        key_states, _ = await self._sql.key_states(self._owner.namespace, ids, [])
        records = [key_states[entry_id].durable for entry_id in ids if entry_id in key_states]
        return [record for record in records if record and not is_archived(record)]

    async def _rows(self, records: list[Record]) -> list[Row]:
        digests = [digest(record.text) for record in records]
        vectors: dict[str, list[bytes]] = {}
        if self._model:
            vectors = await self._sql.vectors(self._owner.namespace, self._model, set(digests))

        def describe() -> list[Row]:
            pairs = zip(records, digests, strict=True)
            return [pieces.row_of(record, vectors.get(name, [])) for record, name in pairs]

        return await asyncio.to_thread(describe)

    async def _store(self, name: int, rows: list[Row]) -> list[Row]:
        """The rows that were stored. The feed names those that were left out for having changed."""
        for _ in range(_TRIES):
            if not rows:
                return []
            packed = await asyncio.to_thread(pieces.pack_piece, name, rows)
            versions = {row.id: row.columns["version"] for row in rows}
            changed = await self._reader.tables.add_piece(packed, versions, self._reader.name)
            if not changed:
                return rows
            rows = [row for row in rows if row.id not in changed]
        self._complete = False
        return []

    async def _finish(self) -> None:
        reader = self._reader
        position = reader.position if self._complete and not self._queue else None
        states = memoryview(b"".join(each.tobytes() for each in self._states))
        head = Head(heads.recipe(), self._model, position, self._pieces, states)
        kept = [name for name, _ in self._pieces]
        await reader.tables.set_head(
            heads.pack_head(_new_name(), head), reader.name, kept, reader.listed
        )
