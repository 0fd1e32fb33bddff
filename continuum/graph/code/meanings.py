"""What an expression can turn out to be, and what the languages' own containers do."""

from dataclasses import dataclass
from enum import Enum

from continuum.graph.code import facts as f


class Lack(Enum):
    UNKNOWN = "it could be anything"
    MISSING = "there is no such name here, so the search may go on"


@dataclass(frozen=True, slots=True)
class Place:
    """A scope of a file: a function, type, module or object. Or an `instance` of that type."""

    path: str
    scope: str
    instance: bool = False


@dataclass(frozen=True, slots=True)
class Holder:
    """A container, whose `kind` is the operator that makes it."""

    kind: str
    items: "tuple[Meaning, ...]"


Meaning = Lack | Place | Holder

_ONE_OF_MANY = {"pop", "popleft", "shift", "at", "find", "__enter__", "__aenter__"}
_SAME_MANY = {
    *("iter", "iter_mut", "into_iter", "rev", "skip", "take", "cloned", "copied", "peekable"),
    *("drain", "clone", "to_vec", "as_slice", "copy", "slice", "filter", "values", "sort"),
}
_MAYBE_OF_MANY = {"pop", "first", "last", "next", "get", "get_mut", "last_mut", "peek", "find"}
_UNWRAPS = {
    *("unwrap", "expect", "unwrap_or", "unwrap_or_else", "unwrap_or_default"),
    *("borrow", "borrow_mut", "get", "get_mut", "into_inner"),
}
_SAME_MAYBE = {
    *("as_ref", "as_mut", "as_deref", "ok", "ok_or", "ok_or_else", "map_err", "take", "clone"),
    *("cloned", "copied", "lock", "read", "write", "context", "with_context"),
}


def holding(kind: str, *items: Meaning) -> Holder:
    return Holder(kind, items)


def method_result(holder: Holder, name: str, *, rust: bool) -> Meaning:
    """What a built-in method of a container gives."""
    if holder.kind in (f.TUPLE, f.GIVES):
        return Lack.UNKNOWN
    item = holder.items[0]
    one = holding(f.MAYBE, item) if rust else item
    if holder.kind == f.MAYBE:
        return item if name in _UNWRAPS else holder if name in _SAME_MAYBE else Lack.UNKNOWN
    if holder.kind == f.MANY and name in (_MAYBE_OF_MANY if rust else _ONE_OF_MANY):
        return one
    if holder.kind == f.MANY and name in _SAME_MANY:
        return holder
    if name in ("enumerate", "items", "entries", "iter", "iter_mut"):
        return holding(f.MANY, holding(f.TUPLE, Lack.UNKNOWN, item))
    if holder.kind == f.MAPPING and name in ("get", "get_mut", "pop", "remove", "setdefault"):
        return one
    return holding(f.MANY, item) if name in ("values", "values_mut") else Lack.UNKNOWN


def agreed(meanings: list[Meaning]) -> Meaning:
    """A name that may be either of two things is unknown: it is never guessed."""
    found = {meaning for meaning in meanings if meaning is not Lack.MISSING}
    return found.pop() if len(found) == 1 else Lack.UNKNOWN if found else Lack.MISSING
