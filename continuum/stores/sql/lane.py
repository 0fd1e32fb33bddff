"""A SQLite connection that is never open across a fork.

SQLite notes its file locks in memory, and a child inherits the notes without the locks. It would
wait for ever on a transaction of its parent's, or write to a log that its parent then deletes.
"""

import os
import sqlite3
import threading
from weakref import WeakSet

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = NORMAL",
    "secure_delete = ON",
    "wal_autocheckpoint = 0",
    "journal_size_limit = 67108864",
    "cache_size = -16000",
)


class Lane:
    """A connection, and the lock that gives it to one thread at a time."""

    def __init__(self, location: str, timeout: float = 0) -> None:
        self.lock = threading.Lock()
        self._location = location
        self._timeout = timeout
        self._connection: sqlite3.Connection | None = None
        self._closed = False
        if location != ":memory:":
            with _forking:
                _lanes.add(self)

    @property
    def connection(self) -> sqlite3.Connection:
        """Opened on first use and after a fork. Take it anew each time, under a lane's lock."""
        return self._connection or self._connect()

    def _connect(self) -> sqlite3.Connection:
        if self._closed:
            raise sqlite3.ProgrammingError("the connection is closed")
        connection = sqlite3.connect(
            self._location, timeout=self._timeout, isolation_level=None, check_same_thread=False
        )
        try:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}").fetchall()
        except sqlite3.Error:
            connection.close()
            raise
        self._connection = connection
        return connection

    def disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self.disconnect()


_lanes: WeakSet[Lane] = WeakSet()
_held: list[Lane] = []
_forking = threading.Lock()


def _before_fork() -> None:
    _forking.acquire()
    for lane in list(_lanes):
        lane.lock.acquire()
        _held.append(lane)
    for lane in _held:
        lane.disconnect()


def _after_fork() -> None:
    while _held:
        _held.pop().lock.release()
    _forking.release()


def _in_child() -> None:
    _lanes.clear()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
