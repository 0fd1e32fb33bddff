"""Programs: store logic as generators that yield statements and are sent the rows.

A program does no I/O itself, so the same one runs inline or in a thread on SQLite, and
asynchronously on Postgres.
"""

import re
from collections.abc import AsyncIterator, Callable, Generator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Protocol, TypeVar

from continuum.model.errors import ContinuumError, OutcomeUnknown
from continuum.stores.sql.lookups import with_lookups

T = TypeVar("T")
Rows = Sequence[Sequence[Any]]
Query = tuple[str, Sequence[Any]]
# Rows for several statements. They may run in any order, so no two may change the same row.
Writes = dict[str, list[tuple[Any, ...]]]
FOLDER = Path(__file__).parent
# Erasing a namespace empties its rows in each of these.
NAMESPACE_TABLES = (
    "entries",
    "states",
    "floors",
    "history",
    "sources",
    "entry_links",
    "vectors",
    "index_heads",
    "index_pieces",
    "index_members",
    "changes",
    "cycles",
    "tallies",
    "settings",
    "observed",
    "nodes",
    "edges",
    "links",
    "node_vectors",
    "readings",
    "graphs",
)
CURSOR_ROWS = 500
_FIRST_RENAMED = 8


class Script(NamedTuple):
    """Literal SQL without parameters: a migration, or the definition of an index."""

    sql: str


class Composed(str):
    """A statement put together at run time. It stands wherever a statement's name does."""

    __slots__ = ()


class _Statements(dict[str, str]):
    def __init__(self, named: dict[str, str], dialect: str) -> None:
        self._finished = with_lookups if dialect == "postgres" else str
        super().__init__({name: self._finished(sql) for name, sql in named.items()})

    def __missing__(self, name: str) -> str:
        if isinstance(name, Composed):
            return self._finished(str(name))
        raise KeyError(name)


Program = Generator[Query | Writes | Script, Rows, T]


class ReplyLost(Exception):
    """The link broke after a statement may have been sent."""


class Driver(Protocol):
    dialect: str

    @property
    def down(self) -> bool: ...

    async def fetch(self, name: str, *args: Any, bulk: bool = False) -> Rows:
        """Run one statement that only reads. `bulk` keeps it off the event loop."""

    def fetch_now(self, name: str, args: tuple[str, ...]) -> Rows | None:
        """`fetch` for a point read, if it can be done in this thread and at once. Else None."""

    async def execute(self, name: str, *args: Any, sync: bool = False) -> Rows:
        """Run one statement that writes, and that is safe to repeat. `sync` is as in `transact`."""

    async def execute_once(self, statement: Callable[[], Query]) -> Rows:
        """Run one statement that must not be repeated. It may raise `ReplyLost`.

        The statement is made at the last moment, when nothing is left to wait for.
        """

    async def transact(
        self, program: Callable[[], Program[T]], *, bulk: bool = False, sync: bool = True
    ) -> T:
        """Run a program in one transaction. It is started again if the link breaks.

        Without `sync`, a power cut may lose it: that is for counts, heat and derived data.
        """

    async def migrate(self, program: Callable[[], Program[T]]) -> T:
        """Like `transact`, but one process at a time."""

    async def snapshot(self) -> "Snapshot":
        """A connection of its own for reading one moment. The caller closes it."""

    async def compact(self) -> None:
        """Clear deleted bytes out of the engine's own log, where that is possible."""

    async def close(self) -> None: ...


def in_doubt() -> OutcomeUnknown:
    return OutcomeUnknown(
        "The link to Postgres broke during a commit, which landed whole or not at all: "
        "read the entry to see which."
    )


def _spelled_out(union: str, lists: dict[str, list[str]], dialect: str) -> str:
    """A union of selects that each end in `= ANY(list)`, with the lists' members written in.

    SQLite builds a temporary table for each `IN`, which takes longer than a select for each member.
    """
    selects = []
    for select in union.split("\nUNION ALL\n"):
        head, _, name = select.removesuffix(")").partition("= ANY(")
        if dialect == "sqlite":
            selects += [f"{head}= {member}" for member in lists[name]]
        else:
            selects.append(f"{head}IN ({', '.join(lists[name])})")
    return "\nUNION ALL\n".join(selects)


def migrations(dialect: str) -> list[Path]:
    return sorted((FOLDER / "migrations" / dialect).glob("[0-9]*.sql"))


def stamps_name(schema: int) -> str:
    """What the source of stamps is called in a schema. Statements say `continuum_stamps`.

    Every write takes a stamp. So a new name stops the writes of a process of an older release that
    is still running, which would not keep the new schema's rules.
    """
    return "continuum_stamps" if schema < _FIRST_RENAMED else f"continuum_stamps_{schema}"


@cache
def statements(dialect: str) -> dict[str, str]:
    """The SQL of every statement in `statements/`, by the name in the comment above it.

    A name that ends in `.sqlite` or `.postgres` is for that engine alone. `= ANY($n)` takes a
    list on both.
    """
    found = {
        f"erase_{table}": f"DELETE FROM continuum_{table} WHERE namespace = $1"
        for table in NAMESPACE_TABLES
    }
    for path in sorted(FOLDER.glob("statements/*.sql")):
        parts = re.split(r"^-- name: (\S+)\n", path.read_text("utf-8"), flags=re.MULTILINE)
        for label, sql in zip(parts[1::2], parts[2::2], strict=True):
            name, _, only = label.partition(".")
            if only in ("", dialect):
                found[name] = sql.rpartition(";")[0].strip()  # a comment may follow it
    for count in (1, 2, 3):
        lists = {"$2": [f"${3 + n}" for n in range(count)], "$3": ["''", "$2"]}
        found[f"key_states_of_{count}"] = _spelled_out(found["key_states"], lists, dialect)
    if dialect == "postgres":
        for name in ("insert_one", "insert_many"):
            found[name] = found["insert"].replace("{rows}", found[name])
    stamps = stamps_name(len(migrations(dialect)))
    named = {name: sql.replace("continuum_stamps", stamps) for name, sql in found.items()}
    return _Statements(named, dialect)


class Snapshot(Protocol):
    """One moment of the store, fixed by `begin`, on a connection that blocks no writer."""

    async def begin(self) -> None:
        """End the moment before, if any, and fix a new one."""

    async def fetch(self, name: str, *args: Any, bulk: bool = False) -> Rows: ...

    def stream(self, name: str, *args: Any) -> AsyncIterator[Rows]:
        """A statement's rows, `CURSOR_ROWS` at a time."""

    async def close(self) -> None: ...


class ReadOnly:
    """A snapshot in the shape of a `Driver`, so that the store's own readers work on it."""

    down = False

    def __init__(self, snapshot: Snapshot, dialect: str) -> None:
        self.dialect = dialect
        self.fetch = snapshot.fetch

    def __getattr__(self, name: str) -> NoReturn:
        raise ContinuumError(f"A snapshot only reads, and has no {name}.")
