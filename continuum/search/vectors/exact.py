"""The vectors of one index segment, behind a protocol that another engine can implement."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import simsimd

Floats = np.ndarray[Any, np.dtype[np.float32]]
_BATCH = 1000
_ONE_THREAD = 230_000  # multiplications; OpenBLAS shares a product out from 262,144


class VectorIndex(Protocol):
    """Rows are small whole numbers. A row has one unit vector for each chunk of its text.

    Optional: `pieces(row)`, a row's vectors or None. With it, passages and rewordings are found by
    meaning, and without it by their words alone.
    """

    @property
    def bytes(self) -> int:
        """The memory that the index takes in this process."""

    def put(self, row: int, vectors: Floats) -> None:
        """Called at most once for a row."""

    def remove(self, row: int) -> None: ...

    async def similarities(self, query: Floats, rows: int) -> Floats:
        """The best cosine of each row below `rows`; 0 for those it lacks or finds too far."""

    def close(self) -> None: ...


class ExactIndex:
    """Compares the query with every vector. Each is kept as bytes and a scale, which takes a
    quarter of the memory and time of floats, and moves a cosine by about 0.001."""

    def __init__(self, dimensions: int) -> None:
        self._codes = np.zeros((0, dimensions), np.int8)
        self._scales: Floats = np.zeros(0, np.float32)
        self._rows = np.zeros(0, np.intp)
        self._spans = np.zeros((0, 2), np.int32)  # where the vectors of each row start and end
        self._size = 0
        self._chunked = False
        self._cosines: Floats = np.zeros(0, np.float32)  # of each vector, to the last query
        self._pending: list[tuple[int, Floats]] = []

    @property
    def bytes(self) -> int:
        return self._codes.nbytes + self._scales.nbytes + self._rows.nbytes + self._spans.nbytes

    def start_from(self, codes: Sequence[Any], scales: Floats, chunks: Any) -> None:
        """Take a saved index's quantised vectors. `chunks` says how many each row has."""
        size = self._size = len(scales)
        room = size + _BATCH  # or the first new row would have all of them copied
        self._codes = np.zeros((room, self._codes.shape[1]), np.int8)
        np.concatenate(codes, out=self._codes[:size].reshape(-1))
        self._scales = _longer(scales, _BATCH)
        self._rows = _longer(np.repeat(np.arange(len(chunks)), chunks), _BATCH)
        ends = np.cumsum(chunks, dtype=np.int32)
        self._spans = np.stack([ends - chunks, ends], axis=1)
        self._chunked = bool(chunks.max() > 1)

    def put(self, row: int, vectors: Floats) -> None:
        self._pending.append((row, vectors))
        if len(self._pending) == _BATCH:
            self._take_pending()

    def _take_pending(self) -> None:
        rows, matrices = zip(*self._pending, strict=True)
        self._pending = []
        codes, scales = quantised(np.concatenate(matrices))
        self._chunked = self._chunked or len(codes) > len(rows)
        start, self._size = self._size, self._size + len(codes)
        if self._size > len(self._codes):
            room = self._size + self._size // 4 - len(self._codes)
            self._codes = _longer(self._codes, room)
            self._scales = _longer(self._scales, room)
            self._rows = _longer(self._rows, room)
        taken = slice(start, self._size)
        self._codes[taken], self._scales[taken] = codes, scales
        counts = np.array([len(each) for each in matrices])
        self._rows[taken] = np.repeat(rows, counts)
        if max(rows) >= len(self._spans):
            self._spans = _longer(self._spans, max(rows) * 5 // 4 + 1 - len(self._spans))
        ends = start + np.cumsum(counts)
        self._spans[list(rows)] = np.stack([ends - counts, ends], axis=1)

    def pieces(self, row: int) -> Floats | None:
        """The vectors that were put for a row. Call it after `similarities`."""
        start, end = self._spans[row].tolist() if row < len(self._spans) else (0, 0)
        if start == end:
            return None
        vectors: Floats = self._codes[start:end] * self._scales[start:end, None]
        return vectors

    def wholes(self, rows: Any) -> Floats | None:
        """The first vector of each row, or None if any has none. Call it after `similarities`."""
        if rows.max() >= len(self._spans):
            return None
        starts, ends = self._spans[rows].T
        if (starts == ends).any():
            return None
        vectors: Floats = self._codes[starts] * self._scales[starts, None]
        return vectors

    def piece_cosines(self, rows: Any) -> list[Floats | None]:
        """For each row that has several vectors, their cosines in the last `similarities`."""
        spans = self._spans[rows].tolist()
        return [self._cosines[start:end] if end - start > 1 else None for start, end in spans]

    def remove(self, row: int) -> None:
        """The segment masks dead rows, and is rebuilt when they are many."""

    async def similarities(self, query: Floats, rows: int) -> Floats:
        if self._pending:
            self._take_pending()
        scores, size = np.zeros(rows, np.float32), self._size
        if size:
            code, scale = quantised(query[None])
            products = simsimd.cdist(code, self._codes[:size], metric="dot", out_dtype="float32")
            cosines: Floats = np.asarray(products)[0] * self._scales[:size]
            cosines *= scale[0]
            self._cosines = cosines
            scores[self._rows[:size]] = cosines
            if self._chunked:
                np.maximum.at(scores, self._rows[:size], cosines)
        return scores

    def close(self) -> None:
        """There is nothing to release but memory."""


def dots(rows: Floats, columns: Floats) -> Floats:
    """The product of each of `rows` with each of `columns`, on this thread.

    One large `@` would wake BLAS's threads, which costs more than small matrices do on a busy
    machine. BLAS keeps a product of two small blocks to the calling thread.
    """
    side = max(1, math.isqrt(_ONE_THREAD // max(1, rows.shape[1])))

    def blocks(matrix: Floats) -> Any:
        padded = _longer(matrix, -len(matrix) % side)
        return padded.reshape(len(padded) // side, side, matrix.shape[1])

    products = blocks(rows)[:, None] @ blocks(columns).transpose(0, 2, 1)
    down, across = (count * side for count in products.shape[:2])
    whole: Floats = products.transpose(0, 2, 1, 3).reshape(down, across)
    return whole[: len(rows), : len(columns)]


def quantised(matrix: Floats) -> tuple[np.ndarray[Any, np.dtype[np.int8]], Floats]:
    scales = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-9)) / np.float32(127)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def _longer(values: Any, more: int) -> Any:
    return np.concatenate([values, np.zeros((more, *values.shape[1:]), values.dtype)])
