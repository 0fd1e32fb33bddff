"""A note: one entry as a reader found it in a file, before it has an owner."""

from typing import Any, NamedTuple

import msgspec

from continuum.formats.files import BadFile
from continuum.model.entry import Heat, Kind, Scope


class Note(msgspec.Struct, frozen=True):
    """`label` is the file's name for it, such as ADR-7 or a role. It need not be unique.

    `user` is the person whose memory the file says it is. If an import has several, that becomes
    the `profile`. `findings` has the keys of the findings whose words a turn holds.
    """

    content: str
    kind: Kind
    line: int
    heat: Heat = Heat.WARM
    key: str | None = None
    label: str | None = None
    namespace: str | None = None
    profile: str | None = None
    user: str | None = None
    scope: Scope | None = None
    session: str | None = None
    author: str | None = None
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    confidence: float | None = None
    pinned: bool = False
    resolved: bool = False
    occurred_at: float | None = None
    created_at: float | None = None
    read_at: float | None = None
    reads: int = 0
    idle_cycles: int = 0
    disused: bool = False  # if it is forgotten, that is only for disuse, and reads still find it
    base: float | None = None
    half_life: float | None = None
    expires_at: float | None = None
    index: bool = True
    is_turn: bool = False  # without a `key`, it gets a turn's
    role: str | None = None
    zone: str | None = None
    frame: str | None = None
    findings: tuple[str, ...] = ()


class Said(NamedTuple):
    """A message in any shape that extraction reads, and the line that it starts on."""

    line: int
    message: object


class Conversation(NamedTuple):
    """Messages in order. They are observed, as live ones are, and not stored one for one.

    `user` and `profile` are as in a `Note`.
    """

    session: str | None
    title: str | None
    messages: list[Said]
    user: str | None = None
    profile: str | None = None


class Unrecognised(BadFile):
    """A sound file that holds something other than memory."""
