"""Stored text made safe for a terminal."""

import re

# C0 and C1 controls but tab and newline, line separators, bidi overrides, and surrogates.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BLANKS = re.compile(r"[ \t\r\n]+")


def safe(text: str) -> str:
    """Each character that could steer a terminal is spelled out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def line(text: str, limit: int | None = None) -> str:
    """`safe` text on one line, cut to `limit` characters."""
    if limit is None:
        return safe(_BLANKS.sub(" ", text).strip())
    text = text.lstrip()
    start = line(text[: 8 * limit])
    return start if len(start) <= limit and len(text) <= 8 * limit else f"{start[: limit - 1]}…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """As in `1 cycle` and `1,200 entries`."""
    many = plural or (f"{noun[:-1]}ies" if re.search(r"[^aeiou]y$", noun) else f"{noun}s")
    return f"{number:,} {noun if number == 1 else many}"
