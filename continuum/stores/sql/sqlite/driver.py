"""The SQLite driver. Small work runs inline without waiting; the rest goes to a thread."""

import asyncio
import re
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from continuum.model.errors import ContinuumError, InvalidInput, TierUnavailable
from continuum.model.settings import Settings
from continuum.stores.sql.migrate import refuse_newer
from continuum.stores.sql.program import (
    CURSOR_ROWS,
    Program,
    Query,
    Rows,
    Script,
    Snapshot,
    T,
    statements,
)
from continuum.stores.sql.sqlite.connection import (
    Connection,
    Link,
    lacks_room,
    read_only_uri,
    reopen,
    without_room,
)
from continuum.support.threads import Threads

Execute = Callable[[sqlite3.Connection, str, Sequence[Any]], sqlite3.Cursor]
_APPLICATION_ID = 0x434E544D
_LEAST_VERSION = (3, 35)  # for RETURNING
_COMMITS_PER_CHECKPOINT = 500
_OVERDUE = 2 * _COMMITS_PER_CHECKPOINT  # from so many, the next commit waits for all of one
_LONG_LOG = 4 * 1024 * 1024
# Large entries fill the log in few commits. It is cut back to this size when it starts again.
_FULL_LOG = 64 * 1024 * 1024
_LARGE_COMMIT = 0.0005  # seconds; a quicker one wrote too little to be worth a look at the log
_READERS_WAIT = 0.05
_SHORT_LIST = 8
_LIST = re.compile(r"= ANY\(\$(\d+)\)")
_PARAMETER = re.compile(r"\$(\d+)")


class SqliteSnapshot:
    """A read transaction on a connection of its own, which the write-ahead log lets writers pass.

    A store in memory has no log, so the snapshot then reads a copy of the `original`.
    """

    def __init__(self, guarded: Connection, execute: Execute, original: Connection | None) -> None:
        self._guarded = guarded
        self._execute = execute
        self._original = original
        self._copied_at: int | None = None

    async def _ask(self, work: Callable[[sqlite3.Connection], T], *, begun: bool = True) -> T:
        def locked() -> T:
            with self._guarded.lock:
                connection = self._guarded.connection
                if begun and not connection.in_transaction:
                    raise TierUnavailable("This process forked during a snapshot: try again.")
                return work(connection)

        try:
            return await asyncio.to_thread(locked)
        except sqlite3.Error as error:
            raise TierUnavailable(f"The SQLite store could not be read ({error}).") from error

    async def begin(self) -> None:
        await self._ask(self._begin, begun=False)

    def _begin(self, connection: sqlite3.Connection) -> None:
        if connection.in_transaction:
            connection.execute("ROLLBACK")
        if self._original is not None:
            with self._original.lock:
                source = self._original.connection
                if source.total_changes != self._copied_at:
                    source.backup(connection)
                    self._copied_at = source.total_changes
        connection.execute("PRAGMA temp_store = MEMORY")  # a sort must not need room on the disk
        connection.execute("BEGIN")
        connection.execute("SELECT count(*) FROM continuum_meta").fetchall()  # fixes the moment

    async def fetch(self, name: str, *args: Any, bulk: bool = False) -> Rows:
        return await self._ask(lambda connection: self._execute(connection, name, args).fetchall())

    async def stream(self, name: str, *args: Any) -> AsyncIterator[Rows]:
        cursor = await self._ask(lambda connection: self._execute(connection, name, args))
        while rows := await self._ask(lambda _: cursor.fetchmany(CURSOR_ROWS)):
            yield rows

    async def close(self) -> None:
        await asyncio.shield(asyncio.to_thread(self._guarded.close))


@lru_cache(maxsize=1024)
def _translate(name: str, shape: tuple[int, ...]) -> str:
    """`shape` has each short list's length, and -1 for any other argument."""
    spare = len(shape) + 1
    lists = {}
    for number, length in enumerate(shape, start=1):
        if length >= 0:
            lists[number] = ", ".join(f"?{spare + offset}" for offset in range(length))
            spare += length

    def members(match: re.Match[str]) -> str:
        return f"IN ({lists.get(int(match[1]), f'SELECT value FROM json_each(?{match[1]})')})"

    return _PARAMETER.sub(r"?\1", _LIST.sub(members, statements("sqlite")[name]))


def _query(connection: sqlite3.Connection, name: str, args: Sequence[Any]) -> Rows:
    if list not in map(type, args):
        return connection.execute(_translate(name, ()), args).fetchall()
    return _execute(connection, name, args).fetchall()


def _execute(connection: sqlite3.Connection, name: str, args: Sequence[Any]) -> sqlite3.Cursor:
    # A short list becomes plain parameters, which is twice as quick as reading it from JSON.
    shape, values, members = [], [], []
    for value in args:
        if type(value) is not list:
            shape.append(-1)
            values.append(value)
        elif 0 < len(value) <= _SHORT_LIST:
            shape.append(len(value))
            values.append(None)
            members += value
        else:
            shape.append(-1)
            values.append(msgspec.json.encode(value).decode())
    return connection.execute(_translate(name, tuple(shape)), values + members)


def _split(script: str) -> Iterator[str]:
    # executescript() would commit the open transaction first.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


def _transact(connection: sqlite3.Connection, start: Callable[[], Program[T]]) -> T:
    connection.execute("BEGIN IMMEDIATE")
    try:
        program = start()
        step = next(program)
        while True:
            rows: Rows = ()
            if isinstance(step, dict):
                for name, many in step.items():
                    if len(many) == 1:
                        connection.execute(_translate(name, ()), many[0])
                    else:
                        connection.executemany(_translate(name, ()), many)
            elif isinstance(step, Script):
                for statement in _split(step.sql):
                    connection.execute(statement)
            else:
                rows = _query(connection, *step)
            step = program.send(rows)
    except StopIteration as finished:
        connection.execute("COMMIT")
        result: T = finished.value
        return result
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def _synced(connection: Link, start: Callable[[], Program[T]]) -> T:
    """A transaction that is on the disk when it ends, and with it all that came before."""
    connection.set_synced(True)
    return _transact(connection, start)


def _unsynced(connection: Link, start: Callable[[], Program[T]]) -> T:
    connection.set_synced(False)
    return _transact(connection, start)


def _busy(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)


def _unavailable(error: sqlite3.Error) -> ContinuumError:
    if _busy(error):
        return TierUnavailable("Another process has held the SQLite store too long: try again.")
    read_only = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY
    if lacks_room(error) or (read_only and without_room):
        return TierUnavailable("The SQLite store's disk is full: make room. Reads still work.")
    if "no such table: continuum_stamps" in str(error):
        return TierUnavailable("A later release has migrated this store: upgrade Continuum here.")
    return TierUnavailable(f"The SQLite store failed ({error}): check the file and its disk.")


def _copy_log(connection: sqlite3.Connection) -> Rows:
    """One row: whether another checkpoint was running, the log's pages, and those now copied."""
    return connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def _checkpoint(writer: sqlite3.Connection, copier: sqlite3.Connection) -> None:
    """Copy the log into the file while no process can write, so that the next write reuses it.

    SQLite's own RESTART gives up on a busy store, whose log then grows without end.
    """
    writer.execute("BEGIN IMMEDIATE")
    try:
        deadline = time.monotonic() + _READERS_WAIT
        while True:
            [(busy, written, copied)] = _copy_log(copier)
            if (not busy and written == copied) or time.monotonic() > deadline:
                return
            time.sleep(0.001)
    finally:
        writer.execute("ROLLBACK")


class SqliteDriver:
    dialect = "sqlite"

    def __init__(self, path: Path | None, settings: Settings) -> None:
        """`path` is None for a store in memory."""
        self._path = path
        self._syncs = settings.sync_writes and path is not None
        self._patience = settings.sql_timeout
        self._retry_interval = settings.retry_interval
        self._write_thread = Threads(1, "continuum-sqlite-write")
        self._read_thread = Threads(1, "continuum-sqlite-read")
        self._connections: list[Connection] = []
        self._commits = 0
        self._copying: Future[Rows] | None = None
        self._log_limit = _FULL_LOG
        self.down = False

    async def connect(self) -> None:
        if sqlite3.sqlite_version_info < _LEAST_VERSION:
            raise InvalidInput(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Continuum needs 3.35 or "
                "later: use a newer build of Python, or a Postgres url."
            )
        try:
            await asyncio.wrap_future(self._write_thread.submit(self._connect))
        except (sqlite3.Error, OSError) as error:
            if isinstance(error, sqlite3.Error) and (_busy(error) or lacks_room(error)):
                raise _unavailable(error) from error
            raise InvalidInput(
                f"{self._path} cannot be opened as a Continuum store ({error}): "
                "give the path of a store, or of a new file in a folder that you can write to."
            ) from error

    def _connect(self) -> None:
        if self._path is not None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if not self._path.exists():
                self._path.touch(mode=0o600)
            try:
                self._inspect(self._path, self._path.as_uri())
            except sqlite3.Error as error:
                if not lacks_room(error):
                    raise
                self._inspect(self._path, read_only_uri(str(self._path)))
        for timeout in (0,) if self._path is None else (0, 0, 0, 1):  # only the copier waits
            guarded = Connection(":memory:" if self._path is None else str(self._path), timeout)
            self._connections.append(guarded)
            self._retry_while_busy(guarded, lambda _: None, time.monotonic() + self._patience)
        self._inline, self._writer, self._reader, self._copier = (self._connections * 4)[:4]
        # Processes that each write a little would otherwise never reach a checkpoint.
        if self._path is not None and self._log_bytes() > _LONG_LOG:
            self._commits = _OVERDUE

    def _log_bytes(self) -> int:
        try:
            return Path(f"{self._path}-wal").stat().st_size
        except FileNotFoundError:
            return 0

    def _check_log(self) -> None:
        """Have the next commit start with a checkpoint, if the log has outgrown its limit."""
        size = self._log_bytes()
        if size > self._log_limit:
            self._commits = _OVERDUE
            # A long read, such as an export, defeats checkpoints. Don't wait for it at each commit.
            self._log_limit = size + _FULL_LOG // 4
        elif size <= _FULL_LOG:
            self._log_limit = _FULL_LOG

    def _inspect(self, path: Path, uri: str) -> None:
        """Refuse a file that is not ours, before anything can change it."""
        peek = sqlite3.connect(uri, timeout=self._patience, isolation_level=None, uri=True)
        with closing(peek):
            peek.execute("BEGIN")
            tables = peek.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
            owner = peek.execute("PRAGMA application_id").fetchone()[0]
            if owner == _APPLICATION_ID:
                refuse_newer(int(_query(peek, "meta", ["schema_version"])[0][0]), self.dialect)
            elif tables or owner or path.stat().st_size == 1:  # SQLite takes one byte for empty
                raise InvalidInput(f"{path} is not a Continuum store: choose another path.")

    @staticmethod
    def _retry_while_busy(guarded: Connection, work: Callable[[Link], T], deadline: float) -> T:
        # SQLite's own busy handler backs off to 100 ms, which lets other writers starve this one.
        while True:
            try:
                with guarded.lock:
                    return work(guarded.connection)
            except sqlite3.Error as error:
                if not _busy(error) or time.monotonic() > deadline:
                    raise
            time.sleep(0.001)

    async def _run(self, work: Callable[[Link], T], *, bulk: bool, write: bool) -> T:
        try:
            if not bulk and self._inline.lock.acquire(blocking=False):
                try:
                    return work(self._inline.connection)
                except sqlite3.Error as error:
                    if not _busy(error):
                        raise
                finally:
                    self._inline.lock.release()
            if not self._connections:
                raise ContinuumError("This memory is closed.")
            thread = self._write_thread if write else self._read_thread
            guarded = self._writer if write else self._reader
            # Once a frozen process has cost one full wait, later calls give up sooner.
            patience = min(self._retry_interval, self._patience) if self.down else self._patience
            deadline = time.monotonic() + patience
            return await asyncio.wrap_future(
                thread.submit(self._retry_while_busy, guarded, work, deadline)
            )
        except sqlite3.Error as error:
            if not self._connections:
                raise ContinuumError("This memory is closed.") from None
            self.down = self.down or write
            raise _unavailable(error) from error

    async def fetch(self, name: str, *args: Any, bulk: bool = False) -> Rows:
        return await self._run(lambda link: _query(link, name, args), bulk=bulk, write=False)

    def fetch_now(self, name: str, args: tuple[str, ...]) -> Rows | None:
        guarded = self._inline
        if not guarded.lock.acquire(False):
            return None
        try:
            return guarded.connection.execute(_translate(name, ()), args).fetchall()
        except sqlite3.Error:
            return None  # `fetch` then waits if the store is busy, or says what is wrong
        finally:
            guarded.lock.release()

    async def execute(self, name: str, *args: Any, sync: bool = False) -> Rows:
        def program() -> Program[Rows]:
            return (yield name, args)

        return await self.transact(program, sync=sync)

    async def execute_once(self, statement: Callable[[], Query]) -> Rows:
        name, args = statement()
        return await self.execute(name, *args, sync=True)  # there is no link to lose

    async def transact(
        self, program: Callable[[], Program[T]], *, bulk: bool = False, sync: bool = True
    ) -> T:
        if without_room and str(self._path) in without_room:
            await asyncio.to_thread(reopen, str(self._path))
        self._commits += 50 if bulk else 1
        if self._commits >= _COMMITS_PER_CHECKPOINT and self._path is not None:
            await self._checkpoint()
        wanted = True

        def start() -> "Program[T]":  # quoted, or it is built anew on every write
            # A write whose caller was cancelled must not land after that caller's next one.
            if not wanted:
                raise ContinuumError("The write was cancelled.")
            return program()

        # The event loop must not wait for the disk, and the writes that come meanwhile share one.
        run, bulk = (_synced, True) if sync and self._syncs else (_unsynced, bulk)
        started = time.monotonic()
        try:
            result = await self._run(lambda link: run(link, start), bulk=bulk, write=True)
        finally:
            wanted = False
        self.down = False
        if self._path is not None and time.monotonic() - started > _LARGE_COMMIT:
            self._check_log()
        return result

    async def migrate(self, program: Callable[[], Program[T]]) -> T:
        def marked() -> Program[T]:
            yield Script(f"PRAGMA application_id = {_APPLICATION_ID};")
            return (yield from program())

        return await self.transact(marked, bulk=True)

    async def snapshot(self) -> Snapshot:
        if not self._connections:
            raise ContinuumError("This memory is closed.")
        if self._path is None:
            return SqliteSnapshot(Connection(":memory:"), _execute, self._inline)
        return SqliteSnapshot(Connection(str(self._path), self._patience), _execute, None)

    async def compact(self) -> None:
        if self._path is not None:
            truncate = "PRAGMA wal_checkpoint(TRUNCATE)"
            await self._run(
                lambda _: self._copier.connection.execute(truncate).fetchall(),
                bulk=True,
                write=True,
            )

    async def _checkpoint(self) -> None:
        """Most of the log is first copied while commits go on, so that one waits only for the rest.

        If that first copy fails, the second meets the same fault and raises it.
        """
        if self._commits < _OVERDUE and not (self._copying and self._copying.done()):
            self._copying = self._copying or self._read_thread.submit(
                self._retry_while_busy, self._reader, _copy_log, 0
            )
            return
        self._commits, self._copying = 0, None
        copier = self._copier  # only the write thread uses it
        await self._run(lambda link: _checkpoint(link, copier.connection), bulk=True, write=True)

    async def close(self) -> None:
        opened, self._connections = self._connections, []

        def shut() -> None:
            self._read_thread.shutdown()
            for guarded in opened:
                guarded.close()

        finished = self._write_thread.submit(shut)
        self._write_thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(finished))
