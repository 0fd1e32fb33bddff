"""sqlite-vec as a vector index, in a temporary database that SQLite removes by itself.

The driver is APSW, since many builds of Python's own `sqlite3` cannot load an extension.
"""

from continuum.model.errors import MissingExtra
from continuum.search.vectors.exact import Floats
from continuum.search.vectors.external import ExternalIndex
from continuum.support.threads import Threads

try:
    import apsw
    import sqlite_vec
except ImportError:
    raise MissingExtra("The sqlite-vec vector index", "sqlite-vec") from None

_MOST_NEAREST = 4096  # sqlite-vec refuses a larger k
_NEAREST = "SELECT rowid, 1 - distance FROM points WHERE vector MATCH ? AND k = ? ORDER BY distance"
_ALL = "SELECT rowid, 1 - vec_distance_cosine(vector, ?) FROM points ORDER BY 2 DESC LIMIT ?"


class SqliteVec:
    """The indexes of one open memory, which share a thread."""

    def __init__(self) -> None:
        self._thread = Threads(1, "continuum-sqlite-vec")

    def index(self, dimensions: int) -> ExternalIndex:
        return ExternalIndex(_Table(dimensions), self._thread)


class _Table:
    engine = "sqlite-vec"
    faults = (apsw.Error,)
    point_bytes = 0  # what does not fit in SQLite's small cache is in the temporary file

    def __init__(self, dimensions: int) -> None:
        self._dimensions = dimensions
        self._connection: apsw.Connection | None = None

    def _connect(self) -> apsw.Connection:
        if self._connection is None:
            connection = apsw.Connection("")
            connection.enable_load_extension(True)
            connection.load_extension(sqlite_vec.loadable_path())
            connection.enable_load_extension(False)
            column = f"vector float[{self._dimensions:d}] distance_metric=cosine"
            connection.execute(f"CREATE VIRTUAL TABLE points USING vec0({column}, chunk_size=256)")
            self._connection = connection
        return self._connection

    def add(self, numbers: list[int], vectors: Floats) -> None:
        self.remove(numbers)  # the table has no upsert, and a call may be repeated
        rows = zip(numbers, (vector.tobytes() for vector in vectors), strict=True)
        with self._connect() as connection:
            connection.executemany("INSERT INTO points (rowid, vector) VALUES (?, ?)", rows)

    def remove(self, numbers: list[int]) -> None:
        with self._connect() as connection:
            connection.executemany("DELETE FROM points WHERE rowid = ?", zip(numbers))

    def nearest(self, query: Floats, limit: int) -> list[tuple[int, float]]:
        statement = _NEAREST if limit <= _MOST_NEAREST else _ALL
        return list(self._connect().execute(statement, (query.tobytes(), limit)))

    def drop(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
