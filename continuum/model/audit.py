"""The audit trail's values: who did what, when, and to which key. Never an entry's text."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import msgspec

from continuum.model.record import Viewpoint

_caller: ContextVar[str] = ContextVar("continuum_caller", default="python")


class Action(StrEnum):
    DELETE = "delete"
    ERASE = "erase"
    RETRACT = "retract"
    SUPERSEDE = "supersede"
    RESTORE = "restore"
    RECORD_RESULT = "record_result"
    IMPORT = "import"
    EXPORT = "export"
    CREATE_TOKEN = "create_token"
    REVOKE_TOKEN = "revoke_token"
    CONFIGURE = "configure"


class Deed(msgspec.Struct, frozen=True):
    """An action and who asked for it. An operation that carries one is audited in its commit."""

    action: Action
    by: str
    profile: str
    session: str


class AuditEvent(msgspec.Struct, frozen=True):
    """One line of the trail.

    `by` is the way in, such as `token 3f9a1c0b7d2e (ci)`, and `profile` and `session` are whom it
    spoke for. `key` is None if the action was not on one entry, or an erasure has scrubbed it.
    `namespace` is None for what covers the whole store: an operator's token, or a full export.
    """

    at: datetime
    namespace: str | None
    action: Action
    by: str
    profile: str
    session: str
    key: str | None
    detail: str


class TrailFilter(NamedTuple):
    """Which lines to list. An empty text allows any."""

    action: str
    key: str
    whole_key: bool
    by: str


def token_label(id: str, name: str) -> str:
    """How the trail names a token. A line holds the name itself, since it outlives the token."""
    return f"{id} ({name})" if name else id


def deed(action: Action, viewpoint: Viewpoint) -> Deed:
    return Deed(action, _caller.get(), viewpoint.profile, viewpoint.session)


@contextmanager
def called_by(caller: str) -> Iterator[None]:
    """Name the way in for all that this block does, and for the tasks that it starts."""
    previous = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(previous)
