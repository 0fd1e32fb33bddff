"""Dates, numbers, flags and lists, as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal
from unicodedata import normalize

import msgspec

from continuum.model import checks
from continuum.model.errors import InvalidInput

DateOrder = Literal["dmy", "mdy"]

_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?(?![\d/.-])")
_NAMED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:(?P<d>\d{1,2})(?:st|nd|rd|th|\.)?[- ]"
    r"(?P<m>[a-z]{3,9})|(?P<m2>[a-z]{3,9})\.? (?P<d2>\d{1,2})(?:st|nd|rd|th)?)[.,]?[- ]"
    r"(?P<y>\d{4}|\d\d)\b"
)
_TIME = re.compile(
    r"(?:,? (?:at )?|t)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?([-+]\d\d(?::?\d\d)?)?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_YES = frozenset({"true", "yes", "y", "1", "1.0", "x", "✓", "✔", "✅", "on", "t"})
_YES |= {"wahr", "vrai", "verdadero", "ja", "oui", "sí"}
_NO = frozenset(
    {"false", "no", "n", "0", "0.0", "off", "f", "falsch", "faux", "falso", "nein", "non"}
)
_ABSENT = frozenset(
    {"", "-", "\u2013", "\u2014", "n/a", "#n/a", "na", "null", "none", "nan", "\\n"}
)


class AmbiguousDate(InvalidInput):
    """A date such as 01/02/2026, with no order given."""


def absent(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _ABSENT)


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else text[:39] + "…"


def date_order(dates: Iterable[str]) -> DateOrder | None:
    """The one order of day and month that all of these dates allow, if there is only one."""
    orders: set[DateOrder] = set()
    for match in map(_NUMERIC.match, dates):
        if match and len(match[1]) <= 2:
            if int(match[1]) > 12:
                orders.add("dmy")
            elif int(match[3]) > 12:
                orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None


def instant(field: str, value: object, order: DateOrder | None = None) -> float | None:
    """Seconds since the epoch. A time without a zone is UTC."""
    if absent(value):
        return None
    try:
        moment = _moment(" ".join(normalize("NFKC", str(value)).split()), order)
    except InvalidInput as error:
        raise type(error)(f"{field} {shown(value)} {error}") from None
    except (ValueError, OverflowError, OSError):
        raise InvalidInput(f"{field} {shown(value)} is not a date. Write 2026-01-31.") from None
    return checks.instant(field, moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def offset(value: object) -> str | None:
    """The zone of a time that `instant` can read, as in "+02:00".

    None for UTC too, in which programs write their times wherever their users are.
    """
    written = _moment(" ".join(normalize("NFKC", str(value)).split()), None).strftime("%z")
    return f"{written[:3]}:{written[3:5]}" if written.strip("+0") else None


def _moment(text: str, order: DateOrder | None) -> datetime:
    if re.fullmatch(r"\d{5}(?:[.,]\d+)?", text):
        days = float(text.replace(",", "."))
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
    if re.fullmatch(r"\d{9,13}(?:\.\d+)?", text):
        count = float(text)
        return datetime.fromtimestamp(count / 1000 if count > 1e11 else count, UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    (year, month, day), rest = _day(text.lower(), order)
    if year < 100:
        year += 2000 if year < 70 else 1900
    return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}{_time(rest)}")


def _day(text: str, order: DateOrder | None) -> tuple[tuple[int, int, int], str]:
    if named := _NAMED.match(text):
        month = _MONTHS.index((named["m"] or named["m2"])[:3]) + 1
        return (int(named["y"]), month, int(named["d"] or named["d2"])), text[named.end() :]
    match = _NUMERIC.match(text)
    if not match:
        raise ValueError(text)
    first, second, third, rest = int(match[1]), int(match[3]), int(match[4]), text[match.end() :]
    if len(match[1]) == 4:
        return (first, second, third), rest
    order = order or date_order([text]) or ("dmy" if match[2] == "." or first == second else None)
    if order is None:
        raise AmbiguousDate("may have its day or its month first. Write it as 2026-01-31.")
    return (third, second, first) if order == "dmy" else (third, first, second), rest


def _time(text: str) -> str:
    if not text:
        return ""
    match = _TIME.fullmatch(text)
    if not match:
        raise ValueError(text)
    hour = int(match[1]) % 12 + 12 * (match[5] == "p") if match[5] else int(match[1])
    return f"T{hour:02}:{match[2]}:{match[3] or '00'}.{match[4] or '0'}{match[6] or ''}"


def number(field: str, value: object) -> float | None:
    """Takes a decimal comma and a per cent sign."""
    if absent(value):
        return None
    text = "".join(normalize("NFKC", str(value)).split()).replace(",", ".")
    if not re.fullmatch(r"[-+]?(?:\d{1,20}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?%?", text):
        raise InvalidInput(f"{field} {shown(value)} is not a number.")
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def fraction(field: str, value: object) -> float | None:
    found = number(field, value)
    return None if found is None else checks.fraction(field, found)


def count(field: str, value: object) -> int:
    if isinstance(value, str) and re.fullmatch(r"\d{1,3}(?:[,.'\u2019\s]\d{3})+", value):
        value = re.sub(r"\D", "", value)
    found = number(field, value) or 0.0
    return checks.whole(field, int(found) if found.is_integer() else found, most=10**15)


def flag(field: str, value: object) -> bool:
    text = str(value).strip().lower()
    if text not in _YES and text not in _NO and not absent(value):
        raise InvalidInput(f"{field} {shown(value)} is neither true nor false.")
    return text in _YES


def tags(value: object) -> tuple[str, ...]:
    """A list, a JSON list in a cell, or names between commas, semicolons or bars."""
    if isinstance(value, list):
        return checks.tags([str(tag) for tag in value if tag not in (None, "")])
    text = "" if absent(value) else str(value).strip()
    with suppress(msgspec.DecodeError, UnicodeError):
        return tags(msgspec.json.decode(text, type=list[str]))
    if text[:1] + text[-1:] == "[]":
        text = re.sub("['\"]", "", text[1:-1])
    return tags([tag.strip() for tag in re.split(r"[,;|\n]", text)])


def words(text: str) -> str:
    """Lower-case words with single spaces: no markup, emoji or punctuation."""
    bare = re.sub(r"['\u2019\u2139]", "", text)
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", bare).casefold()))
