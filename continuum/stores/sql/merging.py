"""Makes one statement of a commit's many writes, so that they take one round trip on Postgres."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from continuum.stores.sql.program import Writes, statements

_PARAMETER = re.compile(r"\$(\d+)")
_CHUNK_ROWS = 1000
_CHUNK_BYTES = 8 * 1024 * 1024
_Row = tuple[Any, ...]


def joined(writes: Writes) -> tuple[dict[str, Sequence[Any]], list[tuple[str, list[_Row]]]]:
    """The statements that can go as one, with their arguments, and the chunks of the others."""
    known = statements("postgres")
    together: dict[str, Sequence[Any]] = {}
    apart: list[tuple[str, list[_Row]]] = []
    for name, rows in writes.items():
        chunks = [rows] if len(rows) == 1 else list(_chunks(rows))
        if len(rows) == 1:
            together[name] = rows[0]
        elif len(chunks) == 1 and f"{name}_many" in known:
            together[f"{name}_many"] = columns(rows)
        else:
            apart += [(name, chunk) for chunk in chunks]
    return together, apart


def columns(rows: list[_Row]) -> list[_Row]:
    return list(zip(*rows, strict=True))


def _chunks(rows: list[_Row]) -> Iterator[list[_Row]]:
    start = size = 0
    for end, row in enumerate(rows, start=1):
        last = row[-1]  # where every table keeps its long value
        size += len(last) if isinstance(last, str | bytes) else 0
        if end - start == _CHUNK_ROWS or size >= _CHUNK_BYTES or end == len(rows):
            yield rows[start:end]
            start, size = end, 0


def merged(several: Sequence[str]) -> str:
    """Several statements as one, named `w0` and on, with their parameters numbered through."""
    parts, used = [], 0
    for number, sql in enumerate(several):
        pieces = _PARAMETER.split(sql)
        numbers = [int(piece) + used for piece in pieces[1::2]]
        pieces[1::2] = [f"${parameter}" for parameter in numbers]
        parts.append(f"w{number} AS ({''.join(pieces)})")
        used = max(numbers)
    return f"WITH {', '.join(parts)} SELECT"
