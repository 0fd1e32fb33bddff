"""From a caller's arguments to checked writes. Pure: nothing here touches a store."""

import itertools
import os
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from enum import Enum
from typing import Any, TypedDict

import msgspec
from msgspec.structs import replace

from continuum.model import authorship, checks
from continuum.model.ageing import IN_USE, renewed, traced
from continuum.model.batch import Move, Put
from continuum.model.entry import DURABLE, RESERVED_KINDS, Heat, Kind, Scope, Tier
from continuum.model.errors import InvalidInput
from continuum.model.graph_batch import GraphOperation
from continuum.model.record import Life, Record, State, Viewpoint, digest
from continuum.model.settings import Settings


class Default(Enum):
    """Stands for the tier's own TTL, since `ttl=None` means no expiry."""

    TIER = "the tier's"


Ttl = float | timedelta | Default | None


class Details(TypedDict, total=False):
    """What `put`, `remember` and `update` all take."""

    kind: str
    tags: Iterable[str]
    metadata: Mapping[str, Any] | None
    author: str | None
    occurred_at: datetime | str | None
    confidence: float | None
    ttl: Ttl
    sliding: bool
    index: bool
    if_version: int | None


class PutArguments(Details, total=False):
    key: str | None
    tier: str
    scope: str


class Update(msgspec.Struct, frozen=True):
    """An edit of whichever entry `get` finds. `fields` are checked `Record` and `State` fields."""

    key: str
    scope: Scope | None
    fields: Mapping[str, Any]
    state: Mapping[str, Any]
    expect: int | None
    stops_sliding: bool = False


class Removal(msgspec.Struct, frozen=True):
    """A delete of whichever entry `get` finds."""

    key: str
    scope: Scope | None
    expect: int | None = None


Write = Put | Update | Removal | Move | GraphOperation

_TIERS: dict[object, Tier] = {tier.value: tier for tier in Tier}
_SCOPES: dict[object, Scope] = {scope.value: scope for scope in Scope}
_KINDS: dict[object, Kind] = {kind.value: kind for kind in Kind if kind not in RESERVED_KINDS}
_PUT_NAMES = frozenset(PutArguments.__annotations__)


class _Keys:
    """Made-up keys: unique to a process, and sorted in the order of writing."""

    def __init__(self) -> None:
        self.restart()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.restart)

    def restart(self) -> None:
        self.prefix = os.urandom(8).hex()
        self.numbers = itertools.count()


_keys = _Keys()


def scope_of(value: object) -> Scope | None:
    return None if value is None else checks.member("scope", value, Scope)


def _kind(value: object) -> Kind:
    if isinstance(value, str) and value in _KINDS:
        return _KINDS[value]
    raise InvalidInput(f"kind must be one of: {', '.join(_KINDS.values())}.")


def _expected(value: object) -> int | None:
    return None if value is None else checks.whole("if_version", value)


def _life(ttl: object, sliding: object) -> tuple[Life, float | None]:
    if ttl is not Default.TIER and ttl is not None:
        return Life.SLIDING if checks.flag("sliding", sliding) else Life.FIXED, checks.ttl(ttl)
    if checks.flag("sliding", sliding):
        raise InvalidInput("sliding needs a ttl in seconds.")
    return Life.FOREVER if ttl is None else Life.TIER, None


def refuse_unknown(given: Iterable[object], known: Iterable[str] = _PUT_NAMES) -> None:
    if unknown := set(given).difference(known):
        raise InvalidInput(f"{min(map(repr, unknown))} is not one of: {', '.join(sorted(known))}.")


def put(
    viewpoint: Viewpoint,
    settings: Settings,
    now: float,
    content: str,
    key: str | None = None,
    tier: str = "fast",
    kind: str = "observation",
    scope: str = "persistent",
    tags: Iterable[str] = (),
    metadata: Mapping[str, Any] | None = None,
    author: str | None = None,
    occurred_at: datetime | str | None = None,
    confidence: float | None = None,
    ttl: Ttl = Default.TIER,
    sliding: bool = False,
    index: bool = True,
    if_version: int | None = None,
) -> Put:
    place = (type(tier) is str and _TIERS.get(tier)) or checks.member("tier", tier, Tier)
    reach = (type(scope) is str and _SCOPES.get(scope)) or checks.member("scope", scope, Scope)
    durable = place in DURABLE
    if durable and reach is Scope.SESSION:
        raise InvalidInput("scope 'session' cannot be durable: use the fast or medium tier.")
    if ttl is Default.TIER and sliding is False:
        life, seconds = Life.TIER, None
        lasts = settings.fast_ttl if place is Tier.FAST else settings.tier_ttl(place)
    else:
        life, seconds = _life(ttl, sliding)
        lasts = seconds
    state = State(
        place,
        Heat.WARM if durable else Heat.HOT,
        life,
        seconds,
        None if lasts is None else now + lasts,
        None if confidence is None else checks.fraction("confidence", confidence),
        now,
    )
    record = Record(
        viewpoint.namespace,
        reach,
        f"{_keys.prefix}{next(_keys.numbers):08x}" if key is None else checks.key(key),
        checks.content(content),
        _kind(kind),
        viewpoint.profile,
        viewpoint.session,
        now,
        now,
        state,
        0,
        0,
        viewpoint.round,
        None if author is None else checks.name("author", author),
        () if type(tags) is tuple and not tags else checks.tags(tags),
        None if metadata is None else checks.metadata(metadata),
        None if occurred_at is None else checks.instant("occurred_at", occurred_at),
        index is True or checks.flag("index", index),
    )
    if durable:
        record = renewed(record, now, settings)
    return Put(record) if if_version is None else Put(record, _expected(if_version), adjacent=True)


def remember(
    viewpoint: Viewpoint, settings: Settings, now: float, content: str, given: Mapping[str, Any]
) -> Put:
    refuse_unknown(given)
    arguments = {"tier": "slow", "kind": "fact", "ttl": None, **given}
    keyless = arguments.get("key") is None
    if keyless:
        arguments["key"] = content_key(checks.content(content))
    write = put(viewpoint, settings, now, content, **arguments)
    return replace(write, record=write.record.with_state(heat=Heat.HOT), merge=keyless)


def content_key(content: str) -> str:
    """The key under which `remember` keeps a text."""
    return digest(content.strip())[:20]


def dated(write: Put, now: float) -> Put:
    """A write that was prepared earlier, as if it were made now."""
    record, state = write.record, write.record.state
    deadline = None if state.expires_at is None else state.expires_at + now - record.updated_at
    record = replace(record, created_at=now, updated_at=now)
    return replace(write, record=record.with_state(read_at=now, expires_at=deadline))


def update(key: str, content: str | None, scope: str | None, given: Mapping[str, Any]) -> Update:
    refuse_unknown(given, Details.__annotations__)
    fields: dict[str, Any] = {} if content is None else {"content": checks.content(content)}
    state: dict[str, Any] = {}
    for name, value in given.items():
        match name:
            case "kind":
                fields[name] = _kind(value)
            case "tags":
                fields[name] = checks.tags(value)
            case "metadata":
                fields[name] = checks.metadata(value)
            case "author":
                fields[name] = None if value is None else checks.name(name, value)
            case "occurred_at":
                fields[name] = None if value is None else checks.instant(name, value)
            case "index":
                fields[name] = checks.flag(name, value)
            case "confidence":
                state[name] = None if value is None else checks.fraction(name, value)
    if "ttl" in given or given.get("sliding", False) is not False:
        life = _life(given.get("ttl", Default.TIER), given.get("sliding", False))
        state["life"], state["ttl"] = life
    expect, stops_sliding = _expected(given.get("if_version")), given.get("sliding") is False
    return Update(checks.key(key), scope_of(scope), fields, state, expect, stops_sliding)


def removal(key: str, scope: str | None, if_version: int | None) -> Removal:
    return Removal(checks.key(key), scope_of(scope), _expected(if_version))


def _unvouched(record: Record, earlier_text: str, now: float) -> Record:
    """A validation vouches for a text, and so does not pass to another text under the same key."""
    state = record.state
    if not state.validated or record.content.split() == earlier_text.split():
        return record
    tier = Tier.GLACIAL if state.tier is Tier.MOUND else state.tier
    return traced(record, now, "edited since it was validated", tier=tier, validated=False)


def in_place(stack: tuple[Record, ...], now: float) -> Record:
    """The entry to write back: a draft that shadows a durable copy takes that copy's place."""
    top, copy = stack[0], stack[-1]
    record = replace(top, version=0)
    if copy.durable and copy is not top:
        confidence = top.state.confidence
        record = replace(record, state=copy.state, position=copy.position)
        record = record if confidence is None else record.with_state(confidence=confidence)
        record = _unvouched(record, copy.content, now)
    if record.state.heat not in IN_USE:
        record = traced(record, now, "edited", heat=Heat.WARM)
    return record


def edited(
    stack: tuple[Record, ...], edit: Update, editor: Viewpoint, settings: Settings, now: float
) -> Record:
    record = in_place(stack, now)
    if record.kind in RESERVED_KINDS and edit.fields.keys() & {"content", "kind", "metadata"}:
        raise InvalidInput(f"key {edit.key!r} is a {record.kind}, which update cannot rewrite.")
    fields = dict(edit.fields, updated_at=now)
    if fields.get("content", record.content) != record.content:
        fields["search_text"] = None
        fields.setdefault("author", authorship.next_author(record, editor.profile))
    state = dict(edit.state, read_at=now)
    if "life" in state:
        state["expires_at"] = None if state["ttl"] is None else now + state["ttl"]
    elif record.state.life is Life.SLIDING and record.state.ttl is not None:
        state["expires_at"] = now + record.state.ttl
        state["life"] = Life.FIXED if edit.stops_sliding else Life.SLIDING
    record = _unvouched(replace(record, **fields), record.content, now)
    record = authorship.edited(stack[0], record, editor)
    return renewed(record.with_state(**state), now, settings)
