"""The lines of an export, format 2. These names are a promise: add fields, never change them.

`docs/export.md` lists the types of line. These are the fields of an entry's line:

- `namespace`, `profile`, `scope`, `key`, `kind`, `content`, `tier`, `heat`, `created_at`,
  `updated_at`: always present, and as on `Entry`.
- `version`, `session`, `round`, `author`, `tags`, `metadata`, `occurred_at`, `confidence`,
  `pinned`, `resolved`, `validated`, `reads`: as on `Entry`.
- `life`, `ttl`, `expires_at`: `life` is always present: `tier`, `fixed`, `sliding` or `forever`.
  `ttl` is in seconds.
- `read_at`, `read_cycle`, `recent_cycles`: the last read or write (always present), its cycle, and
  the cycles of the last few reads.
- `review_cycle`: the cycle that idleness is next judged from; `null` for never.
- `read_in_sessions`, `read_in_rounds`: checksums of the sessions, and the rounds, that have read a
  draft.
- `index`, `search_text`: whether it is searched, and the text that is searched in place of the
  content.
- `base`, `half_life`: its own terms for relevance.
- `sources`: the `id`, `key` and quoted `line` of each entry that it derives from.
- `creator`, `editors`: the `profile` and `session` that created it, where that is not its last
  writer, and of others who had a hand in this version. Erasure goes by them.
- `spans`, `uncut`: of a turn, the characters that each `finding` was drawn from or that `echo` it,
  whether they are `hidden`, and the text that they are counted in, if that is not the content.
- `quoted`, `drawn`: of a finding, whether turns have spans of it, and are its only sources.
- `before`: of a replaced or retracted entry, the `tier`, `heat`, `pinned` and `validated` that a
  restore gives back.
- `role`, `zone`: of a turn or a finding, the speaker's role where `author` is their name, and their
  time zone.
- `frame`: of a turn, what an earlier message made all of it, such as `role-play`.
- `repeats`: of a finding, the earlier times at which it was said.
- `credit`: checksums of the debates that relied on it and `worked` or `failed`, and of a verdict,
  whether its `own` decision worked.
- `before_results`: the `tier`, `validated` and `confidence` that it gets back once results no
  longer decide them.
- `trail`: its last moves, each with `at`, `tier`, `heat` and `reason`.

Format 1 lacks `spans` to `before_results`. An import works the spans out from its metadata.
"""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from msgspec.structs import astuple

from continuum.model import checks
from continuum.model.entry import DURABLE, Heat, Kind, Scope, Tier
from continuum.model.errors import InvalidInput
from continuum.model.record import (
    Credit,
    Life,
    PriorState,
    Record,
    Source,
    Span,
    State,
    Trace,
    Vouching,
    Writer,
)

FORMAT = 2
SIGNATURE = "continuum-export"

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Cycle = Annotated[int, Meta(ge=-(2**53), le=2**53)]
Share = Annotated[float, Meta(ge=0, le=1)]
Time = Annotated[datetime, Meta(tz=True)]


class Line(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="type"):
    """Every line is an object whose `type` says what it holds."""


class Header(Line, frozen=True, tag=SIGNATURE):
    format: int


class End(Line, frozen=True, tag="end"):
    """`lines` counts those between the header and this one."""

    lines: Count


class Counters(Line, frozen=True, tag="counters"):
    """Each profile's cycle, the shared entries' under the empty name, and the tally of moves."""

    namespace: str
    cycles: dict[str, Annotated[int, Meta(ge=0, le=2**53)]] = {}
    moves: dict[str, Count] = {}

    def of_profile(self, profile: str) -> "Counters":
        cycles = {name: cycle for name, cycle in self.cycles.items() if name in ("", profile)}
        return Counters(self.namespace, cycles)


class Observed(Line, frozen=True, tag="observed"):
    """Hashes of messages that `observe` has seen. `profile` is empty for shared turns."""

    namespace: str
    profile: str
    marks: list[str]
    values: dict[str, str] = {}  # of the marks that have one


class GraphPart(Line, frozen=True, tag="graph"):
    """A node, an edge or a link, in the form that the graph gives it."""

    namespace: str
    item: dict[str, Any]


class Step(msgspec.Struct, frozen=True):
    at: Time
    tier: Tier
    heat: Heat
    reason: str


class Quoted(msgspec.Struct, frozen=True):
    id: str
    key: str
    line: str


class Hand(msgspec.Struct, frozen=True):
    profile: str
    session: str | None = None


class Quote(msgspec.Struct, frozen=True):
    finding: str
    start: Count
    end: Count
    echo: bool
    hidden: bool


class Before(msgspec.Struct, frozen=True):
    tier: Tier
    heat: Heat
    pinned: bool
    validated: bool


class Results(msgspec.Struct, frozen=True):
    worked: tuple[Count, ...]
    failed: tuple[Count, ...]
    own: bool | None


class BeforeResults(msgspec.Struct, frozen=True):
    tier: Tier
    validated: bool
    confidence: Share | None


class Copy(Line, frozen=True):
    namespace: str
    profile: str
    scope: Scope
    key: str
    kind: Kind
    content: str
    tier: Tier
    heat: Heat
    life: Life
    created_at: Time
    updated_at: Time
    read_at: Time
    version: int = 0  # for the reader's information: an import takes a new one
    session: str | None = None
    round: Count | None = None
    author: str | None = None
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] | None = None
    occurred_at: Time | None = None
    index: bool = True
    search_text: str | None = None
    base: Share | None = None
    half_life: float | None = None
    sources: tuple[Quoted, ...] = ()
    ttl: float | None = None
    expires_at: Time | None = None
    confidence: Share | None = None
    pinned: bool = False
    resolved: bool = False
    validated: bool = False
    reads: Count = 0
    read_cycle: Cycle = 0
    review_cycle: Cycle | None = 0
    recent_cycles: tuple[Cycle, ...] = ()
    read_in_sessions: tuple[Count, ...] = ()
    read_in_rounds: tuple[Count, ...] = ()
    trail: tuple[Step, ...] = ()
    creator: Hand | None = None
    editors: tuple[Hand, ...] = ()
    said_at: Time | None = None
    spans: tuple[Quote, ...] = ()
    uncut: str | None = None
    quoted: bool = False
    drawn: bool = False
    before: Before | None = None
    credit: Results | None = None
    before_results: BeforeResults | None = None
    role: str | None = None
    zone: str | None = None
    frame: str | None = None
    repeats: tuple[Time, ...] = ()


class Current(Copy, frozen=True, tag="entry"):
    """An entry as readers see it."""


class Shadowed(Copy, frozen=True, tag="shadowed"):
    """A copy that the next entry line, a draft, hides."""


class Past(Copy, frozen=True, tag="history"):
    """An earlier version of the next entry line, oldest first."""


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def copy_of(record: Record, form: type[Copy]) -> Copy:
    state = record.state
    return form(
        namespace=record.namespace,
        profile=record.profile,
        scope=record.scope,
        key=record.key,
        kind=record.kind,
        content=record.content,
        tier=state.tier,
        heat=state.heat,
        life=state.life,
        created_at=_time(record.created_at),
        updated_at=_time(record.updated_at),
        read_at=_time(state.read_at),
        version=0 if form is Past else record.version,
        session=record.session,
        round=record.round,
        author=record.author,
        tags=record.tags,
        metadata=record.metadata,
        occurred_at=None if record.occurred_at is None else _time(record.occurred_at),
        said_at=None if record.said_at is None else _time(record.said_at),
        index=record.index,
        search_text=record.search_text,
        base=record.base,
        half_life=record.half_life,
        sources=tuple(Quoted(each.id, each.key, each.line) for each in record.sources),
        ttl=state.ttl,
        expires_at=None if state.expires_at is None else _time(state.expires_at),
        confidence=state.confidence,
        pinned=state.pinned,
        resolved=state.resolved,
        validated=state.validated,
        reads=state.reads,
        read_cycle=state.read_cycle,
        review_cycle=state.review,
        recent_cycles=state.recent,
        read_in_sessions=state.sessions,
        read_in_rounds=state.rounds,
        trail=tuple(Step(_time(x.at), x.tier, x.heat, x.reason) for x in state.trail),
        creator=None if record.creator is None else Hand(*record.creator),
        editors=tuple(Hand(*editor) for editor in record.editors),
        spans=tuple(Quote(*astuple(span)) for span in record.spans),
        uncut=record.uncut,
        role=record.role,
        zone=record.zone,
        frame=record.frame,
        repeats=tuple(map(_time, record.repeats)),
        quoted=state.quoted,
        drawn=state.drawn,
        before=None if state.before is None else Before(*astuple(state.before)),
        credit=None if state.credit is None else Results(*astuple(state.credit)),
        before_results=None
        if state.before_results is None
        else BeforeResults(*astuple(state.before_results)),
    )


def _text(field: str, value: str) -> str:
    return checks.text(field, value, checks.CONTENT_BYTES)


def _seconds(field: str, time: datetime | None) -> float | None:
    return None if time is None else checks.instant(field, time)


def _writer_of(field: str, hand: Hand) -> Writer:
    session = None if hand.session is None else checks.name(field, hand.session)
    return Writer(checks.name(field, hand.profile), session)


def _state_of(copy: Copy) -> State:
    return State(
        tier=copy.tier,
        heat=copy.heat,
        life=copy.life,
        ttl=None if copy.ttl is None else checks.ttl(copy.ttl),
        expires_at=_seconds("expires_at", copy.expires_at),
        confidence=copy.confidence,
        read_at=checks.instant("read_at", copy.read_at),
        pinned=copy.pinned,
        resolved=copy.resolved,
        validated=copy.validated,
        reads=copy.reads,
        read_cycle=copy.read_cycle,
        recent=copy.recent_cycles,
        sessions=copy.read_in_sessions,
        rounds=copy.read_in_rounds,
        review=copy.review_cycle,
        quoted=copy.quoted,
        drawn=copy.drawn,
        before=None if copy.before is None else PriorState(*astuple(copy.before)),
        credit=None if copy.credit is None else Credit(*astuple(copy.credit)),
        before_results=None
        if copy.before_results is None
        else Vouching(*astuple(copy.before_results)),
        trail=tuple(
            Trace(checks.instant("trail", x.at), x.tier, x.heat, _text("trail", x.reason))
            for x in copy.trail
        ),
    )


def record_of(copy: Copy) -> Record:
    """Checked as any write is, since the file may have been edited."""
    if copy.scope is Scope.SESSION and (copy.tier in DURABLE or copy.session is None):
        raise InvalidInput("scope 'session' needs a session, and the fast or medium tier.")
    return Record(
        namespace=checks.name("namespace", copy.namespace),
        scope=copy.scope,
        key=checks.key(copy.key),
        content=checks.content(copy.content),
        kind=copy.kind,
        profile=checks.name("profile", copy.profile),
        session=None if copy.session is None else checks.name("session", copy.session),
        created_at=checks.instant("created_at", copy.created_at),
        updated_at=checks.instant("updated_at", copy.updated_at),
        state=_state_of(copy),
        round=copy.round,
        author=None if copy.author is None else checks.name("author", copy.author),
        tags=checks.tags(copy.tags),
        metadata=checks.metadata(copy.metadata),
        occurred_at=_seconds("occurred_at", copy.occurred_at),
        said_at=_seconds("said_at", copy.said_at),
        index=copy.index,
        search_text=copy.search_text and _text("search_text", copy.search_text),
        base=copy.base,
        half_life=None if copy.half_life is None else checks.ttl(copy.half_life),
        sources=tuple(
            Source(*(_text("sources", part) for part in (x.id, x.key, x.line)))
            for x in copy.sources
        ),
        creator=None if copy.creator is None else _writer_of("creator", copy.creator),
        editors=tuple(_writer_of("editors", editor) for editor in copy.editors),
        spans=tuple(Span(checks.key(x.finding), *astuple(x)[1:]) for x in copy.spans),
        uncut=copy.uncut and _text("uncut", copy.uncut),
        role=None if copy.role is None else checks.name("role", copy.role),
        zone=None if copy.zone is None else checks.time_zone("zone", copy.zone),
        frame=None if copy.frame is None else checks.name("frame", copy.frame),
        repeats=tuple(checks.instant("repeats", time) for time in copy.repeats),
    )
