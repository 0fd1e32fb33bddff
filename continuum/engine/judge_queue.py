"""Marking work for the judge. It is done only where a judge is set, and no write waits for one."""

from typing import TypeVar

from msgspec.structs import replace

from continuum.model.batch import Put
from continuum.model.entry import RESERVED_KINDS
from continuum.model.record import Record, Todo
from continuum.model.requests import Write
from continuum.model.sessions import is_unnamed
from continuum.model.settings import Settings

_W = TypeVar("_W", bound=Write)
FILE_TAG = "memory-file"  # on a file that a model keeps, and edits, itself


def is_statement(record: Record) -> bool:
    """Whether it is something that a person or an agent holds to be true, and so can go stale."""
    is_derived = bool(record.sources) or "debate" in (record.metadata or {})
    is_reply = record.is_turn and not record.by_user
    is_file = FILE_TAG in record.tags
    is_searched = record.index and record.kind not in RESERVED_KINDS
    return record.durable and is_searched and not (is_derived or is_reply or is_file)


class JudgeQueue:
    """What one open memory knows about its judge.

    Attributes:
        judged: Whether a judge is set, here or in a worker, so that new entries are marked.
        observed: Whether this process has called `observe`, so that its session may have turns.
    """

    def __init__(self, settings: Settings, own_session: str | None) -> None:
        self.judged = bool(settings.judge)
        self.observed = False
        self._own_session = own_session

    def made_up(self, session: str) -> bool:
        """Whether `open` or a client made this session's name up, so that it ends with them."""
        return session == self._own_session or is_unnamed(session)

    def marked(self, write: _W) -> _W:
        """The write, marked if it brings a new statement. A stored one has a position already."""
        if not self.judged or not isinstance(write, Put):
            return write
        if write.restored or write.record.position or not is_statement(write.record):
            return write
        return replace(write, record=flagged(write.record, Todo.JUDGE))


def flagged(record: Record, todo: Todo) -> Record:
    """The record with this flag added."""
    return record.with_state(todo=record.state.todo | todo.value)
