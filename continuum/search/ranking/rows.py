"""The segments of one search laid end to end, so that signals are whole arrays."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from continuum.model.record import Record
from continuum.search.index.segment import NO_ROW, Segment, Unread
from continuum.search.vectors.exact import ExactIndex, Floats

Array = np.ndarray[Any, Any]


class Beyond(NamedTuple):
    """What a segment of candidates leaves out of its owner: entries, and each term's holders."""

    entries: int = 0
    holders: Mapping[str, int] = {}
    lowest_cosine: float | None = None


class Part(NamedTuple):
    """A segment, which of its rows the search can see, and their cosines to the query."""

    segment: Segment
    visible: Array
    cosines: Floats | None
    beyond: Beyond = Beyond()
    vector: Floats | None = None  # the query's


def join(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class Dialogue(NamedTuple):
    """For each row its conversation, and the turns around it. A missing turn is row `size`."""

    talk: Array
    turn: Array
    previous: Array
    following: Array
    earlier: Array  # two turns back
    later: Array
    talks: int


class Rows:
    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self._starts = [0]
        for part in parts:
            self._starts.append(self._starts[-1] + len(part.segment))
        self.size = self._starts.pop()
        self._spans = [
            (part.segment, slice(start, start + len(part.segment)))
            for part, start in zip(parts, self._starts, strict=True)
        ]
        self.visible = join([part.visible for part in parts])

    def column(self, name: str) -> Array:
        return join([part.segment.column(name) for part in self.parts])

    def each(self) -> Sequence[tuple[Segment, slice]]:
        """Each segment, and where its rows are."""
        return self._spans

    def _place(self, row: int) -> tuple[Part, int]:
        place = len(self.parts) - 1
        while row < self._starts[place]:
            place -= 1
        return self.parts[place], row - self._starts[place]

    def record(self, row: int) -> Record:
        for segment, span in self._spans:
            if row < span.stop:
                return segment.record(row - span.start)
        raise IndexError(row)

    def following(self, row: int) -> int | None:
        """The next turn of a row's conversation, if the search can see it."""
        part, own_row = self._place(row)
        after = int(part.segment.column("after")[own_row])
        return row - own_row + after if after != NO_ROW and part.visible[after] else None

    def require(self, rows: Array) -> None:
        """Raises `Unread` for all of a segment's rows at once, where `record` would for each."""
        for segment, span in self.each():
            own = (
                rows[(rows >= span.start) & (rows < span.start + len(segment.unread))] - span.start
            )
            if len(unread := own[segment.unread[own]]):
                raise Unread(segment, unread)

    def vectors(self, row: int) -> Floats | None:
        """The whole text's vector and then each piece's, if the query has one and they are here."""
        part, own_row = self._place(row)
        pieces = getattr(part.segment.vectors, "pieces", None)
        return None if pieces is None or part.cosines is None else pieces(own_row)

    def wholes(self, rows: Sequence[int]) -> Floats | None:
        """The whole text's vector of each of these rows, if `vectors` would give all of them."""
        part = self.parts[0]
        if len(self.parts) == 1 and isinstance(part.segment.vectors, ExactIndex):
            return None if part.cosines is None else part.segment.vectors.wholes(np.array(rows))
        found = [vectors[0] for vectors in map(self.vectors, rows) if vectors is not None]
        return np.array(found) if len(found) == len(rows) else None

    def _embedded(self, rows: Array) -> Iterator[tuple[Part, Array, Array]]:
        """Each part, the places of its rows that have vectors, and their numbers in that part."""
        for part, start in zip(self.parts, self._starts, strict=True):
            if part.cosines is not None and hasattr(part.segment.vectors, "pieces"):
                places = np.flatnonzero((rows >= start) & (rows < start + len(part.segment)))
                places = places[part.segment.column("embedded")[rows[places] - start]]
                if len(places):
                    yield part, places, rows[places] - start

    def known_wholes(self, rows: Array) -> tuple[Array, Floats]:
        """The places of those rows that have a vector here, and their whole texts' vectors."""
        known, wholes = [], []
        for part, places, own in self._embedded(rows):
            index = part.segment.vectors
            if isinstance(index, ExactIndex):
                found = index.wholes(own)
            else:
                found = self.wholes(rows[places].tolist())
            if found is not None:
                known.append(places)
                wholes.append(found)
        return (join(known), join(wholes)) if known else (rows[:0], np.zeros((0, 0), np.float32))

    def piece_cosines(self, rows: Array) -> dict[int, Floats | None]:
        """By their places, the cosine of each vector of those rows that have several."""
        cosines: dict[int, Floats | None] = {}
        for part, places, own in self._embedded(rows):
            index = part.segment.vectors
            if isinstance(index, ExactIndex):
                found = index.piece_cosines(own)
            else:
                pieces, asked = map(self.vectors, rows[places].tolist()), np.asarray(part.vector)
                found = [None if each is None else each @ asked for each in pieces]
            cosines.update(zip(places.tolist(), found, strict=True))
        return cosines

    @cached_property
    def dialogue(self) -> Dialogue | None:
        """None if no two authors ever wrote in one session."""
        if not any(part.segment.dialogues for part in self.parts):
            return None
        talk = np.zeros(self.size, np.intp)
        previous, following = np.full((2, self.size + 1), self.size, np.intp)
        count = 0
        for segment, span in self.each():
            numbers = np.zeros(len(segment.talks) + 1, np.intp)
            numbers[list(segment.dialogues)] = range(count + 1, count + 1 + len(segment.dialogues))
            count += len(segment.dialogues)
            talk[span] = numbers[segment.column("talk")]
            for links, name in ((previous, "before"), (following, "after")):
                local = segment.column(name)
                links[span] = np.where(
                    (local == NO_ROW) | (talk[span] == 0), self.size, local + span.start
                )
        around = (previous, following, previous[previous], following[following])
        return Dialogue(talk, talk > 0, around[0], around[1], around[2], around[3], count)
