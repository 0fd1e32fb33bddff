"""The vectors of one index segment, behind a protocol that another engine can implement."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np

from continuum.errors import InvalidInput

Floats = np.ndarray[Any, np.dtype[np.float32]]


class VectorIndex(Protocol):
    """Rows are small whole numbers. A row has one unit vector for each chunk of its text."""

    @property
    def bytes(self) -> int:
        """The memory that the index takes in this process."""

    def put(self, row: int, vectors: Floats) -> None:
        """Called at most once for a row."""

    def remove(self, row: int) -> None: ...

    async def similarities(self, query: Floats, rows: int) -> Floats:
        """The best cosine of each row below `rows`; 0 for those it lacks or finds too far."""

    def close(self) -> None: ...


def factory(choice: str) -> Callable[[int], VectorIndex]:
    """What makes an empty index of some dimensions, by the name that the settings give."""
    family, _, url = choice.partition(":")
    if choice == "exact":
        return ExactIndex
    if family == "qdrant":
        from continuum.search.qdrant import Qdrant

        return Qdrant(url or None).index
    try:
        found: Callable[[int], VectorIndex] | None = resolve_name(choice) if url else None
    except (ImportError, AttributeError, ValueError) as error:
        raise InvalidInput(f"The setting vector_index cannot be imported: {error}") from error
    if not callable(found):
        raise InvalidInput(
            "The setting vector_index must be 'exact', 'qdrant', 'qdrant:<url>', or "
            "'module:attribute' of a class or function that makes an index."
        )
    return found


class _Growing:
    def __init__(self, dimensions: int) -> None:
        self.matrix: Floats = np.zeros((0, dimensions), np.float32)
        self.size = 0

    def write(self, start: int, vectors: Floats) -> None:
        end = start + len(vectors)
        if end > len(self.matrix):
            grown = np.zeros((end + end // 4 + 16, self.matrix.shape[1]), np.float32)
            grown[: self.size] = self.matrix[: self.size]
            self.matrix = grown
        self.matrix[start:end] = vectors
        self.size = max(self.size, end)


class ExactIndex:
    """A matrix product over every vector, which is exact."""

    def __init__(self, dimensions: int) -> None:
        self._first = _Growing(dimensions)
        self._further = _Growing(dimensions)
        self._further_rows: list[int] = []

    @property
    def bytes(self) -> int:
        return self._first.matrix.nbytes + self._further.matrix.nbytes

    def put(self, row: int, vectors: Floats) -> None:
        self._first.write(row, vectors[:1])
        if len(vectors) > 1:
            self._further.write(self._further.size, vectors[1:])
            self._further_rows += [row] * (len(vectors) - 1)

    def remove(self, row: int) -> None:
        """The segment masks dead rows, and is rebuilt when they are many."""

    async def similarities(self, query: Floats, rows: int) -> Floats:
        scores = np.zeros(rows, np.float32)
        first, further = self._first, self._further
        np.matmul(first.matrix[: first.size], query, out=scores[: first.size])
        if further.size:
            np.maximum.at(scores, self._further_rows, further.matrix[: further.size] @ query)
        return scores

    def close(self) -> None:
        """There is nothing to release but memory."""
