"""Text for a prompt: what it costs in tokens, and stored text made safe to quote."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from continuum import Entry

TokenCounter = Callable[[str], int]

_PIECES = re.compile(r" ?[A-Z]?[a-z]+| ?[A-Z]+|[ \t]+|[^ \t]")
_WIDEST_TOKEN = 16  # characters
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


@dataclass(frozen=True, slots=True)
class Context:
    """`text` is ready for a prompt, costs `tokens`, and shows `entries`."""

    text: str
    tokens: int
    entries: tuple[Entry, ...]


def estimate_tokens(text: str) -> int:
    """Needs no vocabulary, and errs high on prose, code and CJK alike."""
    tokens = 0
    for piece in _PIECES.findall(text):
        if len(piece) == 1:
            tokens += 1 if piece.isascii() else len(piece.encode("utf-8", "replace")) - 1
        else:
            tokens += -(-len(piece.lstrip() or piece) // (2 if piece.isupper() else 5))
    return tokens


def one_line(text: str) -> str:
    """Stored text on one line, so that it cannot start a heading or an item of its own."""
    return _BREAKS.sub(" ", text).strip()


def clipped(text: str, tokens: int, count_tokens: TokenCounter) -> tuple[str, bool]:
    """`text` on one line, cut with an ellipsis if it is over `tokens`; and whether it is whole."""
    reach = tokens * _WIDEST_TOKEN
    line = one_line(text)
    if len(line) <= reach and count_tokens(line) <= tokens:
        return line, True
    line = line[:reach]
    while line and (cost := count_tokens(f"{line} …")) > tokens:
        line = line[: min(len(line) - 1, len(line) * tokens // cost)]
    head, _, tail = line.rpartition(" ")
    return f"{head if head and len(tail) <= _WIDEST_TOKEN else line} …", False
