"""Amounts as people type them. Each reader gives None for text that is no such amount."""

import re
from decimal import Decimal

_AMOUNT = re.compile(r"([1-9]\d{0,2}(?:,\d{3}){1,9}|\d{1,30})(\.\d{1,30})?\s*([a-z]*)", re.ASCII)
_TIMES = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_SECONDS = {"": 1} | {
    spelling: length for unit, length in _TIMES.items() for spelling in (unit[0], unit, f"{unit}s")
}
_BYTES = dict.fromkeys(("", "b", "byte", "bytes"), 1) | {
    prefix + ending: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for ending, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def number(text: str) -> float | None:
    """Such as `0.35` or `10,000`. A whole number comes as an `int`."""
    amount = _read(text, {"": 1})
    if amount is None:
        return None
    return float(amount) if "." in text else int(amount)


def seconds(text: str) -> float | None:
    """Such as `90`, `2h` or `30 days`."""
    amount = _read(text, _SECONDS)
    return None if amount is None else float(amount)


def size(text: str) -> int | None:
    """Bytes, from such as `4096`, `200MB` or `1.5 GiB`."""
    amount = _read(text, _BYTES)
    return None if amount is None else round(amount)


def _read(text: str, units: dict[str, int]) -> Decimal | None:
    match = _AMOUNT.fullmatch(text.strip().lower())
    if match is None or match[3] not in units:
        return None
    return Decimal(match[1].replace(",", "") + (match[2] or "")) * units[match[3]]
