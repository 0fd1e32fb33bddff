"""A commit on Postgres that takes no lock while it reads, and so needs two round trips.

The first reads the keys, the number of the namespace's last commit, and a stamp. The second writes
everything in one statement, which lands only as the very next commit. Whatever was read in between
is then still current. If another commit came first, or the program has to write before it has
finished reading, nothing is written, and the caller runs the same program under the lock.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, Generic

from continuum.stores.sql.commit.transaction import Commit
from continuum.stores.sql.merging import joined, merged
from continuum.stores.sql.program import Composed, Driver, Program, Query, T, Writes, statements

_LOCK_ROW = 4  # the layer that `peek` gives its row, after those of `key_states`
_SPELLED_OUT = 3
_INSERT = re.compile(
    r"(INSERT INTO [^;]*?) ?\s(?:VALUES \(([^()]*)\)|(SELECT \* FROM unnest\([^()]*\)))"
)


@cache
def _with_peek(name: str) -> Composed:
    known = statements("postgres")
    return Composed(f"{known[name]}\nUNION ALL\n{known['peek']}")


@cache
def _guarded(name: str) -> str | None:
    """The statement, made to do nothing unless `w0` has a row. None if its form is not known."""
    sql = statements("postgres")[name]
    if sql.startswith("DELETE"):
        return f"{sql} AND (SELECT true FROM w0)"
    if (match := _INSERT.match(sql)) is None:
        return None
    rows = f"SELECT {match[2]} FROM w0" if match[2] else f"{match[3]} WHERE (SELECT true FROM w0)"
    return f"{match[1]} {rows}{sql[match.end() :]}"


@lru_cache(maxsize=256)
def _if_next(names: tuple[str, ...]) -> Composed | None:
    writes = [sql for sql in map(_guarded, names) if sql is not None]
    if len(writes) < len(names):
        return None
    return Composed(merged([statements("postgres")["be_next"], *writes]) + " FROM w0")


def _only_reads(step: Query) -> bool:
    return statements("postgres")[step[0]].startswith("SELECT")


class Attempt(Generic[T]):
    """One try. `contended` says that it failed because of another process's commit."""

    def __init__(self, driver: Driver, commit: Commit[T]) -> None:
        self._driver = driver
        self._commit = commit
        self.contended = False

    async def run(
        self, body: Callable[[Commit[T]], Program[T]], ids: list[str], counters: list[str]
    ) -> tuple[T] | None:
        """The result, or None if nothing was written. It may raise `ReplyLost`.

        `ids` and `counters` are what the body is going to load first.
        """
        commit, driver = self._commit, self._driver
        rows = await driver.fetch(*self._peek(ids, counters))
        head = next((row for row in rows if row[1] == _LOCK_ROW), None)
        if head is None:  # the namespace is new
            return None
        _, _, draft_bytes, watched_until, seq, sequence = head

        def preloaded(commit: Commit[T]) -> Program[T]:
            commit.take(ids, [row for row in rows if row is not head])
            return body(commit)

        program = commit.run(preloaded)
        next(program)  # its request for the lock
        step = program.send([(seq + 1, int(draft_bytes), float(watched_until), sequence)])
        while isinstance(step, tuple) and len(step) == 2 and _only_reads(step):
            step = program.send(await driver.fetch(step[0], *step[1]))
        if not isinstance(step, dict) or "put_change" not in step:
            return None
        if not await self._write(step, float(watched_until)):
            return None
        try:
            program.send(())
        except StopIteration as finished:
            return (finished.value,)
        raise AssertionError("a commit ends with its row of the feed")

    def _peek(self, ids: list[str], counters: list[str]) -> Sequence[Any]:
        namespace, profiles = self._commit.namespace, [name for name in counters if name]
        if 0 < len(ids) <= _SPELLED_OUT and len(profiles) <= 1:  # it needs no new query plan
            return _with_peek(f"key_states_of_{len(ids)}"), namespace, "".join(profiles), *ids
        return _with_peek("key_states"), namespace, ids, counters

    async def _write(self, writes: Writes, watched_until: float) -> bool:
        commit = self._commit
        # One statement cannot change the namespace's row twice.
        ((_, draft_bytes),) = writes.pop("set_draft_bytes", [("", commit.draft_bytes)])
        together, apart = joined(writes)
        statement = None if apart else _if_next(tuple(together))
        if statement is None:
            return False
        values = [commit.namespace, commit.seq, watched_until, draft_bytes]
        values += [value for arguments in together.values() for value in arguments]
        self.contended = not await self._driver.execute_once(lambda: (statement, values))
        return not self.contended
