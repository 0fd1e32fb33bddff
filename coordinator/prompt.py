"""Text for a prompt: what it costs in tokens, and stored text made safe to quote."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from continuum import Entry

TokenCounter = Callable[[str], int]

_PIECES = re.compile(r" ?[A-Z]?[a-z]+| ?[A-Z]+|[ \t]+|[^ \t]")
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
