"""An entry as the stores keep it. The field names here are part of the stored format."""

from enum import IntFlag, StrEnum
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec

from continuum.model.entry import DURABLE, Heat, Kind, Scope, Tier


def digest(*parts: str) -> str:
    """NUL is refused in all input, so it can separate the parts."""
    return blake2b("\0".join(parts).encode(), digest_size=16).hexdigest()


class Owner(NamedTuple):
    """A session, a profile, or (with an empty name) the namespace itself."""

    namespace: str
    scope: Scope
    name: str

    @property
    def id(self) -> str:
        return _owner_id(self)

    def entry_id(self, key: str) -> str:
        return digest(*self, key)


@lru_cache(maxsize=4096)
def _owner_id(owner: Owner) -> str:
    return digest(*owner)[:16]


class Writer(NamedTuple):
    """Who made a write."""

    profile: str
    session: str | None


class Life(StrEnum):
    """What decides when an entry expires."""

    TIER = "tier"
    FIXED = "fixed"
    SLIDING = "sliding"
    FOREVER = "forever"


class Todo(IntFlag):
    """Background work that an entry waits for."""

    PROMOTE = 1
    EMBED = 2
    THEME = 4
    HEAT = 8
    JUDGE = 16
    SUMMARY = 32


class Trace(msgspec.Struct, frozen=True, array_like=True, gc=False):
    at: float
    tier: Tier
    heat: Heat
    reason: str


class Source(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An entry that another was derived from, and the line of the other that quotes it."""

    id: str
    key: str
    line: str


class Span(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The characters of a turn that a finding was drawn from, or with `echo` that restate it."""

    finding: str  # its key
    start: int
    end: int
    echo: bool = False
    hidden: bool = False


class PriorState(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What an entry loses when it goes to the archive, and gets back when it is restored."""

    tier: Tier
    heat: Heat
    pinned: bool
    validated: bool


class Credit(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The results that bear on an entry: see `results.py`."""

    worked: tuple[int, ...] = ()  # checksums of the ids of debates that relied on it
    failed: tuple[int, ...] = ()
    own: bool | None = None  # of a verdict: whether its own debate's decision worked


NO_CREDIT = Credit()


class Vouching(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The part of an entry's state that validating it changes."""

    tier: Tier
    validated: bool
    confidence: float | None


class State(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Where an entry is and how it has been used: all that can change under one version."""

    tier: Tier = Tier.SLOW
    heat: Heat = Heat.WARM
    life: Life = Life.TIER
    ttl: float | None = None
    expires_at: float | None = None
    confidence: float | None = None
    read_at: float = 0.0  # the last read, or else the write
    pinned: bool = False
    resolved: bool = False
    validated: bool = False
    reads: int = 0
    read_cycle: int = 0
    recent: tuple[int, ...] = ()  # the cycles of the last few reads
    sessions: tuple[int, ...] = ()  # checksums of the first few sessions that read a draft
    rounds: tuple[int, ...] = ()
    review: int | None = 0  # the cycle that idleness is indexed from; None when never due
    todo: int = 0
    quoted: bool = False  # it is a finding, and turns have spans of it
    drawn: bool = False  # those turns are its only sources
    before: PriorState | None = None  # while it is replaced or retracted
    trail: tuple[Trace, ...] = ()
    credit: Credit | None = None
    before_results: Vouching | None = None  # while results decide whether it is validated


NO_STATE = State()


class Record(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What was written under one version, and its state."""

    namespace: str
    scope: Scope
    key: str
    content: str
    kind: Kind
    profile: str
    session: str | None
    created_at: float
    updated_at: float
    state: State = NO_STATE
    version: int = 0
    position: int = 0  # orders listings; an update keeps it
    round: int | None = None
    author: str | None = None
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] | None = None
    occurred_at: float | None = None
    index: bool = True
    search_text: str | None = None  # searched in place of the content
    base: float | None = None
    half_life: float | None = None
    sources: tuple[Source, ...] = ()
    creator: Writer | None = None  # None if it is this version's own writer: see `authorship.py`
    editors: tuple[Writer, ...] = ()
    said_at: float | None = None  # when its text was last written, if not at `updated_at`
    spans: tuple[Span, ...] = ()  # of a turn: see `turns.py`
    uncut: str | None = None  # the text that they are counted in, if that is not the content
    role: str | None = None  # of the speaker of a turn or finding, where `author` is their name
    zone: str | None = None  # the speaker's time zone, by name or as an offset; None is UTC
    frame: str | None = None  # of a turn that an earlier message framed: see `text/frames.py`
    repeats: tuple[float, ...] = ()  # of a finding: the times before `said` at which it was said

    @property
    def writer(self) -> Writer:
        return Writer(self.profile, self.session)

    @property
    def created_by(self) -> Writer:
        return self.creator or self.writer

    @property
    def owner(self) -> Owner:
        if self.scope is Scope.PERSISTENT:
            return Owner(self.namespace, self.scope, self.profile)
        name = self.session if self.scope is Scope.SESSION else None
        return Owner(self.namespace, self.scope, name or "")

    @property
    def id(self) -> str:
        return self.owner.entry_id(self.key)

    @property
    def durable(self) -> bool:
        return self.state.tier in DURABLE

    @property
    def is_turn(self) -> bool:
        """Whether it is a message that `observe` stored."""
        return self.key.startswith("turn:") and "turn" in self.tags

    @property
    def speaker_role(self) -> str | None:
        """Such as "user" or "assistant", even where the message had a name."""
        return self.role or self.author

    @property
    def by_user(self) -> bool:
        return self.speaker_role == "user"

    @property
    def speaker(self) -> str | None:
        """The name that its message had, if any."""
        return self.author if self.role else None

    @property
    def in_prompts(self) -> bool:
        """False for a turn that is kept only as a record, such as a request to forget."""
        return self.index or not self.is_turn

    @property
    def text(self) -> str:
        return self.content if self.search_text is None else self.search_text

    @property
    def when(self) -> float:
        return self.created_at if self.occurred_at is None else self.occurred_at

    @property
    def said(self) -> float:
        """The date of its text: when it happened, or else when it was last written or repeated."""
        if self.occurred_at is not None:
            return self.occurred_at
        return self.updated_at if self.said_at is None else self.said_at

    @property
    def counter(self) -> str:
        """The profile whose cycles age this entry; the empty name counts for shared entries."""
        return "" if self.scope is Scope.SHARED else self.profile

    @property
    def size(self) -> int:
        """Roughly the bytes that the entry takes in a cache."""
        content = self.content
        size = 400 + len(self.key) + len(content if content.isascii() else content.encode())
        if self.metadata or self.tags:
            size += len(msgspec.json.encode((self.metadata, self.tags)))
        return size

    def with_state(self, **changes: Any) -> "Record":
        return msgspec.structs.replace(self, state=msgspec.structs.replace(self.state, **changes))


class Viewpoint:
    """Who is reading or writing. `owners` are in the order that `get` tries them."""

    __slots__ = ("namespace", "owners", "profile", "round", "session")

    def __init__(self, namespace: str, profile: str, session: str, round: int | None) -> None:
        self.namespace = namespace
        self.profile = profile
        self.session = session
        self.round = round
        self.owners = (
            Owner(namespace, Scope.SESSION, session),
            Owner(namespace, Scope.PERSISTENT, profile),
            Owner(namespace, Scope.SHARED, ""),
        )

    def owners_of(self, scope: Scope | None) -> tuple[Owner, ...]:
        if scope is None:
            return self.owners
        return tuple(owner for owner in self.owners if owner.scope is scope)
