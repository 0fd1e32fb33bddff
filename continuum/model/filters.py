"""The one predicate that filters every tier, in listings and in search."""

import operator
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any, TypedDict, TypeVar

import msgspec

from continuum.model import checks
from continuum.model.ageing import is_archived
from continuum.model.entry import Heat, Kind, Scope, Tier
from continuum.model.errors import InvalidInput
from continuum.model.record import Record

_E = TypeVar("_E", bound=StrEnum)
_ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$eq", "$ne", *_ORDERINGS, "$in", "$nin", "$exists")
_ABSENT = object()


class FilterArguments(TypedDict, total=False):
    """The filters that `search` and `entries` take. None is the same as leaving one out."""

    prefix: str | None
    kinds: str | Iterable[str] | None
    scopes: str | Iterable[str] | None
    tiers: str | Iterable[str] | None
    heat: str | Iterable[str] | None
    tags: str | Iterable[str] | None
    author: str | None
    session: str | None
    round: int | None
    since: datetime | str | None
    until: datetime | str | None
    where: Mapping[str, Any] | None


class Filters(msgspec.Struct, frozen=True):
    """Without `archived`, a forgotten record matches only if it is disused."""

    prefix: str | None = None
    kinds: frozenset[Kind] | None = None
    scopes: frozenset[Scope] | None = None
    tiers: frozenset[Tier] | None = None
    heat: frozenset[Heat] | None = None
    tags: tuple[str, ...] = ()
    author: str | None = None
    session: str | None = None
    round: int | None = None
    since: float | None = None
    until: float | None = None
    where: tuple[tuple[str, str, Any], ...] = ()
    archived: bool = True

    @classmethod
    def parse(cls, given: Mapping[str, Any], default_heat: Iterable[Heat]) -> "Filters":
        values: dict[str, Any] = {"heat": frozenset(default_heat)}
        for field, value in given.items():
            if field not in _PARSERS:
                raise InvalidInput(f"{field!r} is not a filter; use {', '.join(_PARSERS)}.")
            if value is not None:
                values[field] = _PARSERS[field](field, value)
        return cls(**values)

    def admits(self, kind: Kind, tier: Tier) -> bool:
        """False only if no entry of this kind on this tier can match."""
        return (self.kinds is None or kind in self.kinds) and (
            self.tiers is None or tier in self.tiers
        )

    def matches(self, record: Record) -> bool:
        return (
            (self.heat is None or record.state.heat in self.heat)
            and (self.archived or not is_archived(record))
            and (self.kinds is None or record.kind in self.kinds)
            and (self.scopes is None or record.scope in self.scopes)
            and (self.tiers is None or record.state.tier in self.tiers)
            and (self.prefix is None or record.key.startswith(self.prefix))
            and (self.author is None or record.author == self.author)
            and (self.session is None or record.session == self.session)
            and (self.round is None or record.round == self.round)
            and (self.since is None or record.when >= self.since)
            and (self.until is None or record.when < self.until)
            and (not self.tags or all(tag in record.tags for tag in self.tags))
            and (not self.where or all(_holds(record.metadata, *test) for test in self.where))
        )


def _members(kind: type[_E]) -> Callable[[str, Any], frozenset[_E]]:
    return lambda field, value: frozenset(
        checks.member(field, item, kind) for item in checks.several(field, value)
    )


def _where(field: str, value: Any) -> tuple[tuple[str, str, Any], ...]:
    tests = []
    for path, test in (checks.metadata(value, field) or {}).items():
        if path.startswith("$"):
            raise InvalidInput("where takes metadata names at its top level, not operators.")
        is_test = isinstance(test, dict) and any(name.startswith("$") for name in test)
        for name, operand in test.items() if is_test else [("$eq", test)]:
            if name not in _OPERATORS:
                raise InvalidInput(f"where has no {name!r}; use {', '.join(_OPERATORS)}.")
            if name in ("$in", "$nin") and not isinstance(operand, list):
                raise InvalidInput(f"where needs a list after {name}.")
            if name in _ORDERINGS and _family(operand) not in (float, str):
                raise InvalidInput(f"where needs a number or text after {name}.")
            if name == "$exists":
                checks.flag("where's $exists", operand)
            tests.append((path, name, operand))
    return tuple(tests)


def _family(value: Any) -> type:
    return float if type(value) is int else type(value)


def _same(left: Any, right: Any) -> bool:
    return _family(left) is _family(right) and bool(left == right)


def _holds(metadata: dict[str, Any] | None, path: str, name: str, operand: Any) -> bool:
    value: Any = metadata or {}
    for part in [path] if path in value else path.split("."):
        value = value.get(part, _ABSENT) if isinstance(value, dict) else _ABSENT
    if name == "$exists":
        return bool((value is not _ABSENT) == operand)
    if name in _ORDERINGS:
        return _family(value) is _family(operand) and bool(_ORDERINGS[name](value, operand))
    options = operand if name in ("$in", "$nin") else [operand]
    return any(_same(value, option) for option in options) == (name in ("$eq", "$in"))


_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    "prefix": lambda field, value: checks.text(field, value, 4 * checks.KEY_CHARACTERS),
    "kinds": _members(Kind),
    "scopes": _members(Scope),
    "tiers": _members(Tier),
    "heat": _members(Heat),
    "tags": lambda _, value: checks.tags(value),
    "author": checks.name,
    "session": checks.name,
    "round": checks.whole,
    "since": checks.instant,
    "until": checks.instant,
    "where": _where,
}
