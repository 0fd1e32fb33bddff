"""The values that callers get back."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

import msgspec


class Tier(StrEnum):
    """How long an entry lives, and where."""

    FAST = "fast"
    MEDIUM = "medium"
    SLOW = "slow"
    GLACIAL = "glacial"
    MOUND = "mound"


class Heat(StrEnum):
    """How an entry is read."""

    HOT = "hot"
    WARM = "warm"
    COLD = "cold"
    FORGOTTEN = "forgotten"


class Scope(StrEnum):
    """Who sees an entry: its session, its profile, or its whole namespace."""

    SESSION = "session"
    PERSISTENT = "persistent"
    SHARED = "shared"


class Kind(StrEnum):
    """What an entry is. The last four are written only by debates and adapters."""

    DECISION = "decision"
    CORRECTION = "correction"
    BLOCKER = "blocker"
    PREFERENCE = "preference"
    LESSON = "lesson"
    THREAD = "thread"
    PATTERN = "pattern"
    QUESTION = "question"
    FACT = "fact"
    STATUS = "status"
    OBSERVATION = "observation"
    METRIC = "metric"
    ROLE_STATE = "role_state"
    CONSENSUS = "consensus"
    CRITIQUE = "critique"
    STORE_ITEM = "store_item"
    SESSION_ITEM = "session_item"


DURABLE = frozenset({Tier.SLOW, Tier.GLACIAL, Tier.MOUND})
ADAPTER_KINDS = frozenset({Kind.STORE_ITEM, Kind.SESSION_ITEM})
RESERVED_KINDS = ADAPTER_KINDS | {Kind.CONSENSUS, Kind.CRITIQUE}


class Entry(msgspec.Struct, frozen=True):
    """One memory. `reads`, `importance` and `relevance` are snapshots.

    `profile` wrote its present text. `creator` is the profile that wrote its first version.
    A forgotten entry is `archived` if it was replaced, retracted or pruned, and not just unused.
    `worked` and `failed` count the decisions that relied on it, by how they turned out.
    At `expires_at` it is deleted, unless it only `turns_cold` then.
    """

    key: str
    content: str
    tier: Tier
    heat: Heat
    kind: Kind
    scope: Scope
    namespace: str
    profile: str
    session: str | None
    round: int | None
    author: str | None
    tags: tuple[str, ...]
    metadata: Mapping[str, Any]
    confidence: float | None
    pinned: bool
    resolved: bool
    validated: bool
    version: int
    reads: int
    importance: float
    relevance: float
    created_at: datetime
    updated_at: datetime
    occurred_at: datetime | None
    expires_at: datetime | None
    reason: str
    creator: str = ""
    archived: bool = False
    worked: int = 0
    failed: int = 0
    turns_cold: bool = False

    def __hash__(self) -> int:
        return hash((self.namespace, self.scope, self.key, self.version))

    def to_dict(self) -> dict[str, Any]:
        """The entry as plain JSON values."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain


class Erased(int):
    """What `erase` returns: the number of entries that it removed.

    `reverted` has the keys of other writers' entries, which lost the erased writer's edits.
    `others` names the other profiles that still have entries from a session of the erased name.
    """

    reverted: tuple[str, ...]
    others: tuple[str, ...]

    def __new__(
        cls, removed: int, reverted: Iterable[str] = (), others: Iterable[str] = ()
    ) -> Self:
        erased = super().__new__(cls, removed)
        erased.reverted = tuple(reverted)
        erased.others = tuple(others)
        return erased


class Hit(msgspec.Struct, frozen=True):
    """A search result. `why` gives each signal's share of `score`, which runs from 0 to 1.

    `passage` is where it matched: a few sentences of a long entry, and all of a short one.
    """

    entry: Entry
    score: float
    why: Mapping[str, float]
    passage: str = ""


class Step(msgspec.Struct, frozen=True):
    """One move in an entry's life: where it arrived, and why."""

    at: datetime
    tier: Tier
    heat: Heat
    reason: str


class Event(msgspec.Struct, frozen=True):
    """A change: `put`, `move`, `delete`, `expire`, `cycle`, or `reset` if anything may differ.

    `entry` is the entry as it is when the event is delivered, if it still exists.
    """

    type: str
    namespace: str
    at: datetime
    key: str | None = None
    scope: Scope | None = None
    entry: Entry | None = None
    reason: str = ""


class Stats(msgspec.Struct, frozen=True):
    """Counts of entries, and the state of this process.

    `cells[tier][heat]` counts entries. `moves` counts past moves in the namespace, such as
    `slow>glacial`. `degraded` names what is out of reach, and is empty when all is well.
    `fast_elsewhere` counts the fast entries that other processes hold in the namespace. Only they
    can read those, so the other counts leave them out.
    """

    entries: int
    tiers: dict[str, int]
    heat: dict[str, int]
    cells: dict[str, dict[str, int]]
    moves: dict[str, int]
    counters: dict[str, int]
    cycle: int
    unembedded: int
    backend: str
    embedder: str | None
    degraded: tuple[str, ...]
    fast_elsewhere: int = 0
