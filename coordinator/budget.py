"""Text for a prompt: what it costs in tokens, and stored text made safe to quote."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import msgspec

from continuum import Entry, Scope
from continuum.text import languages

TokenCounter = Callable[[str], int]
Reason = Literal["asked for", "hot", "said later", "match", "spare", "recent", "profile", "graph"]

# Each match is one token. Tokenizers know English words whole, and cut other languages' up.
_NO_WORD = (
    r"| ?[A-Z]{1,2}|[0-9]{1,2}|[ \t]{1,5}(?![!-/:-@\[-`{-~])|'(?:[stmd]|ll|re|ve)\b| ?[\x00-\x7f]"
)
_ENGLISH = re.compile(r" [a-z]{1,8}| ?[A-Z][a-z]{1,5}|[a-z]{1,5}" + _NO_WORD)
_FOREIGN = re.compile(r" ?[A-Z][a-z]{1,2}| [a-z]{1,2}|[a-z]{1,3}" + _NO_WORD)
_EITHER = re.compile(r" ?[A-Z][a-z]{1,3}| ?[a-z]{1,4}" + _NO_WORD)
# Hashes, ids and base64 hold no words, and cost about a token a character.
_CODES = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{4,}")
# Tenths of a token a character, by the code point at which each range ends.
_SCRIPTS = (
    (0x036F, 10),  # Latin
    (0x052F, 12),  # Greek, Cyrillic
    (0x058F, 21),  # Armenian
    (0x07FF, 12),  # Hebrew, Arabic
    (0x1FFF, 20),  # Indic scripts, Thai, Georgian
    (0x206F, 10),  # dashes and quotation marks
    (0x2FFF, 20),  # symbols
    (0x30FF, 17),  # kana
    (0xABFF, 23),  # Han
    (0xFFFF, 26),  # Hangul
    (0x10FFFF, 30),  # emoji
)
_ENDS = [chr(end) for end, _ in _SCRIPTS]
_WIDEST_TOKEN = 16  # characters
_LINE = 1000  # characters up to which the work on a text is cached
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


class ContextLine(msgspec.Struct, frozen=True):
    """One line of a context.

    Attributes:
        section: The heading that it stands under.
        text: The line as the context has it, with its bullet, date and labels.
        words: The stored words that it shows.
        reason: Why it is there: "asked for" (pinned or made hot), "hot", "said later" (it may
            reverse a hot line), "match", "spare" (there was room), "recent" (it is hot or was
            read lately), "profile" or "graph".
        key: Its entry's key. None for a line from the graph.
        scope: Its entry's scope.
    """

    section: str
    text: str
    words: str
    reason: Reason
    key: str | None = None
    scope: Scope | None = None


@dataclass(frozen=True, slots=True)
class Context:
    """`text` is ready for a prompt, costs `tokens`, and shows `entries`.

    `lines` are those of a context or a profile as data, from top to bottom.
    """

    text: str
    tokens: int
    entries: tuple[Entry, ...]
    lines: tuple[ContextLine, ...] = ()


def estimate_tokens(text: str) -> int:
    """Needs no vocabulary, is about right for English chat, and errs high on other text."""
    lines = text.splitlines(keepends=True)
    return sum(
        [_cached_estimate(each) if len(each) <= _LINE else _estimate(each) for each in lines]
    )


def _estimate(line: str) -> int:
    words = line.lower().split()
    if languages.of(line, words):
        pieces = _FOREIGN
    else:
        pieces = _ENGLISH if languages.looks_english(words) else _EITHER
    plain = _CODES.sub("0", line)
    tokens = len(pieces.findall(plain)) + len(line) - len(plain)
    if line.isascii():
        return tokens
    tenths = sum(_SCRIPTS[bisect_left(_ENDS, c)][1] for c in line if c > "\x7f")
    return tokens + -(-tenths // 10)


# Every cycle and every context count mostly the same lines again.
_cached_estimate = lru_cache(maxsize=16_384)(_estimate)


def one_line(text: str) -> str:
    """Stored text on one line, so that it cannot start a heading or an item of its own."""
    if text.isprintable() and "  " not in text:
        return text.strip()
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
