"""Arguments and results as JSON, in a form that keeps their Python types.

A value that JSON has no type for travels as `{"$": its type's name, "v": its value}`. So the server
checks the very arguments that the caller gave, and the client builds a result without importing the
method that made it.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from typing import Any

import msgspec

import coordinator
from continuum.model import entry
from continuum.model.entry import Erased
from continuum.model.errors import ContinuumError, InvalidInput

_MOST_ITEMS = 1_000_000  # more would not fit in a body, and an iterator may have no end
_BUILDERS: dict[str, Callable[[Any], object]] = {
    "tuple": tuple,
    "dict": dict,
    "datetime": datetime.fromisoformat,
    "timedelta": lambda seconds: timedelta(seconds=seconds),
    "Erased": lambda parts: Erased(*parts),
}


class _Unsendable(Exception):
    """Says what an argument holds that has no form in JSON."""


class Packed(dict[str, object]):
    """Arguments that are in the wire's form already."""


_AS_THEY_ARE = (str, int, float, Packed)


def _tagged(name: str, value: object) -> dict[str, object]:
    return {"$": name, "v": value}


def _packed(value: Any, record: Callable[[Any], object]) -> object:
    """`record` gives the fields of one of Continuum's own types."""
    if isinstance(value, Erased):
        return _tagged("Erased", [int(value), value.reverted, value.others])
    if value is None or isinstance(value, _AS_THEY_ARE):
        return value
    if isinstance(value, msgspec.Struct) or is_dataclass(value) or hasattr(value, "_asdict"):
        return _tagged(type(value).__name__, record(value))
    if isinstance(value, Mapping):
        if "$" not in value and all(isinstance(name, str) for name in value):
            return {name: _packed(item, record) for name, item in value.items()}
        return _tagged("dict", [[_packed(x, record) for x in pair] for pair in value.items()])
    if isinstance(value, datetime):
        return _tagged("datetime", value.isoformat())
    if isinstance(value, timedelta):
        return _tagged("timedelta", value.total_seconds())
    if not isinstance(value, Iterable) or isinstance(value, bytes | bytearray):
        raise _Unsendable(f"a {type(value).__name__}")
    items = [_packed(item, record) for item in islice(value, _MOST_ITEMS + 1)]
    if len(items) > _MOST_ITEMS:
        raise _Unsendable(f"over {_MOST_ITEMS:,} items")
    return _tagged("tuple", items) if isinstance(value, tuple) else items


def unpacked(value: Any, record: Callable[[str, Any], object]) -> Any:
    """`record` builds one of Continuum's own types, from its name and its fields."""
    if isinstance(value, list):
        return [unpacked(item, record) for item in value]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {name: unpacked(item, record) for name, item in value.items()}
    if value["$"] in _BUILDERS:
        return _BUILDERS[value["$"]](unpacked(value["v"], record))
    return record(value["$"], value["v"])


@cache
def _defaults(kind: Any) -> dict[str, object]:
    """Each field of a record's type, with its default, or else with a value that none has."""
    if is_dataclass(kind):
        return {each.name: each.default for each in fields(kind)}
    return dict.fromkeys(getattr(kind, "_fields", None) or kind.__struct_fields__, MISSING)


def _fields(record: Any) -> object:
    """Those that are not at their default. In a long history, most of a message's are."""
    return {
        name: _packed(value, _fields)
        for name, default in _defaults(record.__class__).items()
        if (value := getattr(record, name)) is not default
    }


def arguments(args: Iterable[object], kwargs: Mapping[str, object]) -> Packed:
    """A call's arguments, as `args` and `kwargs`. They share nothing with what was given."""

    def packed(name: str, value: object) -> object:
        try:
            return _packed(value, _fields)
        except _Unsendable as what:
            raise InvalidInput(f"{name} holds {what}, which cannot be sent to a server.") from None
        except RecursionError:
            raise InvalidInput(f"{name} is nested too deeply.") from None

    return Packed(
        args=[packed(f"Argument {n}", value) for n, value in enumerate(args, 1)],
        kwargs={name: packed(name, value) for name, value in kwargs.items()},
    )


def request(args: Iterable[object], kwargs: Mapping[str, object], on: object = None) -> bytes:
    """The body of a call. `on` says which running debate a `debate.` call is made on."""
    body = {**arguments(args, kwargs), "on": on}
    # Unlike msgspec, this keeps NaN and half an emoji, for the call itself to refuse or mend.
    try:
        return json.dumps(body, separators=(",", ":")).encode()
    except ValueError:
        raise InvalidInput("An argument holds a number that is too long.") from None


def reply(result: object) -> object:
    """A call's result, ready for msgspec to encode. It writes the records itself, and quickly."""
    return _packed(result, lambda record: record)


def result_type(name: str) -> Any:
    """One of the memory's or the coordinator's, which is loaded when a reply first holds it."""
    return getattr(coordinator, name) if name in coordinator.__all__ else vars(entry)[name]


def result(body: bytes) -> Any:
    """What a reply's body holds."""
    try:
        plain = msgspec.json.decode(body)
        return unpacked(plain, lambda name, value: msgspec.convert(value, result_type(name)))
    except (msgspec.DecodeError, LookupError) as error:
        raise ContinuumError(
            f"The server's reply cannot be read ({error}): use the same release on both sides."
        ) from None
