"""Input checks. Each returns a clean value or raises `InvalidInput` naming the field."""

import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from itertools import islice
from typing import Any, TypeVar

import msgspec

from continuum.model.errors import InvalidInput
from continuum.text import dates

CONTENT_BYTES = 1024 * 1024
METADATA_BYTES = 64 * 1024
METADATA_DEPTH = 32
KEY_CHARACTERS = 512
NAME_CHARACTERS = 256
TAGS = 64
QUERY_BYTES = 16 * 1024
WRITES = 10_000
RESULTS = 1_000_000
BUDGET_TOKENS = 10_000_000
TASK_BYTES = 16 * 1024 * 1024
_LONGEST_TTL = 1000 * 365 * 86400.0
_EARLIEST = datetime(1, 1, 3, tzinfo=UTC).timestamp()
_LATEST = datetime(9999, 12, 29, tzinfo=UTC).timestamp()

_E = TypeVar("_E", bound=StrEnum)


def text(field: str, value: object, max_bytes: int) -> str:
    if type(value) is not str:
        if not isinstance(value, str):
            raise InvalidInput(f"{field} must be text, not {type(value).__name__}.")
        value = str.__str__(value)
    size = len(value)
    if size <= max_bytes and not value.isascii():
        try:
            size = len(value.encode())
        except UnicodeEncodeError:
            raise InvalidInput(f"{field} holds a lone surrogate, which is not text.") from None
    if size > max_bytes:
        raise InvalidInput(f"{field} is over the limit of {max_bytes:,} bytes.")
    if "\0" in value:
        raise InvalidInput(f"{field} holds a NUL character.")
    return value


def content(value: object) -> str:
    clean = text("content", value, CONTENT_BYTES)
    if not clean or clean.isspace():
        raise InvalidInput("content is empty.")
    return clean


def name(field: str, value: object, limit: int = NAME_CHARACTERS) -> str:
    if isinstance(value, str) and not 0 < len(value) <= limit:
        raise InvalidInput(f"{field} must have 1 to {limit} characters.")
    return text(field, value, 4 * limit)


def key(value: object) -> str:
    # The usual key passes without the calls below, since every get and put comes here.
    if type(value) is str and 0 < len(value) <= KEY_CHARACTERS:  # noqa: SIM102
        if value.isascii() and "\0" not in value:
            return value
    return name("key", value, KEY_CHARACTERS)


def member(field: str, value: object, kind: type[_E]) -> _E:
    try:
        return kind(value)  # type: ignore[arg-type]
    except ValueError:
        raise InvalidInput(f"{field} must be one of: {', '.join(kind)}.") from None


def several(field: str, value: object) -> list[Any]:
    """One string, or an iterable of values."""
    if isinstance(value, str):
        return [value]
    if not isinstance(value, Iterable) or isinstance(value, bytes | Mapping):
        raise InvalidInput(f"{field} must be a list, not {type(value).__name__}.")
    listed = list(islice(value, WRITES + 1))
    if len(listed) > WRITES:
        raise InvalidInput(f"{field} is over the limit of {WRITES:,} items.")
    return listed


def tags(value: object) -> tuple[str, ...]:
    listed = several("tags", () if value is None else value)
    if len(listed) > TAGS:
        raise InvalidInput(f"tags is over the limit of {TAGS} tags.")
    return tuple(dict.fromkeys(name("tags", tag) for tag in listed))


def flag(field: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{field} must be true or false.")
    return value


def whole(field: str, value: object, least: int = 0, most: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise InvalidInput(f"{field} must be a whole number from {least} to {most:,}.")
    return int(value)


def limit(value: object) -> int:
    """How many results a call is to return at once."""
    return whole("limit", value, most=RESULTS)


def budget(value: object, least: int = 1) -> int:
    return whole("budget", value, least, BUDGET_TOKENS)


def fraction(field: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInput(f"{field} must be a number from 0 to 1.")
    return float(value)


def ttl(value: object) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise InvalidInput("ttl must be seconds, a timedelta or None.")
    if not 0 < seconds <= _LONGEST_TTL:
        raise InvalidInput("ttl must be above 0 and at most 1,000 years; None means no expiry.")
    return float(seconds)


def time_zone(field: str, value: object) -> str:
    zone = name(field, value)
    try:
        dates.zone_of(zone)
    except (KeyError, ValueError, OSError):
        raise InvalidInput(
            f"{field} must be a time zone such as Europe/Berlin, or an offset such as +05:30."
        ) from None
    return zone


def instant(field: str, value: object) -> float:
    """An aware `datetime`, or the same in ISO 8601, as seconds since the epoch."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            raise InvalidInput(f"{field} is not an ISO 8601 time.") from None
    if not isinstance(value, datetime) or value.utcoffset() is None:
        raise InvalidInput(f"{field} must be a datetime with a time zone.")
    seconds = value.timestamp()
    if not _EARLIEST <= seconds <= _LATEST:
        raise InvalidInput(f"{field} must fall in the years 1 to 9999.")
    return seconds


def metadata(value: object, field: str = "metadata") -> dict[str, Any] | None:
    """A private copy of a JSON object, or None for an empty one."""
    if value is None:
        return None
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{field} must be a mapping, not {type(value).__name__}.")
    copy: dict[str, Any] = _json(field, value, 1, [METADATA_BYTES])
    if len(msgspec.json.encode(copy)) > METADATA_BYTES:
        raise InvalidInput(f"{field} is over the limit of {METADATA_BYTES:,} bytes.")
    return copy or None


def _json(field: str, value: object, depth: int, room: list[int]) -> Any:
    # Counting down as we go refuses a huge or self-repeating value before it is copied.
    room[0] -= len(value) + 1 if isinstance(value, str) else 1
    if room[0] < 0:
        raise InvalidInput(f"{field} is over the limit of {METADATA_BYTES:,} bytes.")
    if isinstance(value, str):
        return text(field, value, METADATA_BYTES)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int) and value.bit_length() <= 1024:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if not isinstance(value, Mapping | list | tuple):
        raise InvalidInput(f"{field} holds a {type(value).__name__} that JSON cannot hold.")
    if depth > METADATA_DEPTH:
        raise InvalidInput(f"{field} is nested deeper than {METADATA_DEPTH} levels.")
    if not isinstance(value, Mapping):
        return [_json(field, item, depth + 1, room) for item in value]
    if not all(isinstance(label, str) for label in value):
        raise InvalidInput(f"{field} keys must be text.")
    return {
        _json(field, label, depth, room): _json(field, item, depth + 1, room)
        for label, item in value.items()
    }
