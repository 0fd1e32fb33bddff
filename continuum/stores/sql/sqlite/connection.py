"""A SQLite connection that is never open across a fork.

SQLite notes its file locks in memory, and a child inherits the notes without the locks. It would
wait for ever on a transaction of its parent's, or write to a log that its parent then deletes.
"""

import os
import sqlite3
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from weakref import WeakSet

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = NORMAL",
    "fullfsync = ON",  # on macOS, a plain fsync stops at the drive's cache
    "secure_delete = ON",
    "wal_autocheckpoint = 0",
    "journal_size_limit = 67108864",
    "cache_size = -16000",
)


_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_SHMOPEN)
# The files that this process had to open for reading only, because their disk was full.
without_room: set[str] = set()


def lacks_room(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) in _NO_ROOM


def read_only_uri(location: str) -> str:
    """A way to read that keeps the log's index in memory, since its file needs 32 KiB of disk."""
    path = Path(location).resolve()
    for suffix in ("-wal", "-shm"):
        # Only ever create them: closing one that SQLite has open would drop its locks.
        with suppress(OSError):
            Path(f"{path}{suffix}").touch(mode=0o600, exist_ok=False)
    return f"{path.as_uri()}?mode=ro&readonly_shm=1"


def reopen(location: str) -> None:
    """Let a file's connections open anew, in case there is room again.

    They all go at once, since a process's connections share the index that the first one opened.
    """
    with _forking, ExitStack() as locks:
        of_file = [each for each in _connections if each.location == location]
        for each in of_file:
            locks.enter_context(each.lock)
        if not any(each.busy for each in of_file):
            for each in of_file:
                each.disconnect()
            without_room.discard(location)


class Link(sqlite3.Connection):
    """SQLite's connection, which remembers whether its commits wait for the disk."""

    _synced = False

    def set_synced(self, synced: bool) -> None:
        if synced != self._synced:
            self.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            self._synced = synced


class Connection:
    """A connection, and the lock that gives it to one thread at a time."""

    def __init__(self, location: str, timeout: float = 0) -> None:
        self.lock = threading.Lock()
        self.location = location
        self._timeout = timeout
        self._connection: Link | None = None
        self._closed = False
        if location != ":memory:":
            with _forking:
                _connections.add(self)

    @property
    def connection(self) -> Link:
        """Opened on first use and after a fork. Take it anew each time, under `lock`."""
        return self._connection or self._connect()

    @property
    def busy(self) -> bool:
        """Whether it has a transaction open between calls, as a snapshot does."""
        return self._connection is not None and self._connection.in_transaction

    def _connect(self) -> Link:
        if self._closed:
            raise sqlite3.ProgrammingError("the connection is closed")
        try:
            connection = self._open(self.location)
        except sqlite3.Error as error:
            if not lacks_room(error):
                raise
            connection = self._open(read_only_uri(self.location), uri=True)
            without_room.add(self.location)
        self._connection = connection
        return connection

    def _open(self, name: str, *, uri: bool = False) -> Link:
        connection = sqlite3.connect(
            name,
            timeout=self._timeout,
            isolation_level=None,
            check_same_thread=False,
            uri=uri,
            factory=Link,
        )
        try:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}").fetchall()
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self.disconnect()


_connections: WeakSet[Connection] = WeakSet()
_held: list[Connection] = []
_forking = threading.Lock()


def _before_fork() -> None:
    _forking.acquire()
    for each in list(_connections):
        each.lock.acquire()
        _held.append(each)
    for each in _held:
        each.disconnect()


def _after_fork() -> None:
    while _held:
        _held.pop().lock.release()
    _forking.release()


def _in_child() -> None:
    _connections.clear()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
