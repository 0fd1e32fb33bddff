"""A text without its secrets. Each value goes, and the words around it stay."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from threading import Lock

from cachetools import LRUCache, cached

from continuum.model.record import digest
from continuum.text.sentences import sentences_of
from coordinator.extraction.secrets import (
    COMPOUND,
    NAMED_SECRET,
    ODD_WORD,
    has_secret,
    secret_values,
)

WITHHELD = "[withheld]"
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\Z)", re.DOTALL
)
_ASKS_FOR_ONE = re.compile(
    rf"(?i)\b(?:pass(?:word|phrase|code)|{NAMED_SECRET}|secret(?= key|:)|token|api key"
    rf"|(?<!\bi )(?<!\bwe )(?<!\byou )(?<!\bto )pin)\b(?! {COMPOUND})"
    r"[^.!?\n]{0,40}(?:[:?]|\bis)\W*$"
)
_YES_OR_NO = re.compile(r"(?i)\W*(?:yes|yeah|yep|no|nope|sure|ok|okay|thanks)\W*")
_SHORTEST_VALUE = 4  # characters; a shorter one would be found in any text


# A history is sent again each turn, and the check is slow. The cache holds hashes, and no text.
@cached(LRUCache(maxsize=20_000), key=digest, lock=Lock())
def _may_hold_one(text: str) -> bool:
    return has_secret(text) or any(map(_ASKS_FOR_ONE.search, text.splitlines()[:-1]))


def asks_for_a_secret(text: str) -> bool:
    return _ASKS_FOR_ONE.search(text[-200:]) is not None


def may_be_a_password(text: str) -> bool:
    return len(text.split(maxsplit=1)) == 1 and not _YES_OR_NO.fullmatch(text)


def _answers_with_one(before: str, sentence: str) -> bool:
    """A password alone looks like any word, but not after "What is the password?"."""
    return may_be_a_password(sentence) and asks_for_a_secret(before)


def _without_values(sentence: str) -> tuple[str, list[str]]:
    """If what is left would still look like a secret, the whole sentence goes."""
    places = secret_values(sentence)
    values = [sentence[start:end] for start, end in places]
    edges = [0, *chain.from_iterable(places), len(sentence)]
    rest = WITHHELD.join(sentence[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    if has_secret(rest):
        return WITHHELD, [*values, *ODD_WORD.findall(sentence)]
    first_words = [value.split()[0].strip(".,;\"'`") for value in values]
    return rest, [*values, *first_words, *ODD_WORD.findall(" ".join(values))]


def redacted(text: str, before: str = "") -> tuple[str, set[str]]:
    """The text with `[withheld]` in place of each secret, and those secrets.

    `before` is the message that it answers.
    """
    if not (_may_hold_one(text) or _answers_with_one(before, text)):
        return text, set()
    kept, found = [], set[str]()
    for sentence in sentences_of(_PRIVATE_KEY.sub(WITHHELD, text)):
        rest = words = sentence.strip()
        values: list[str] = []
        if words and _answers_with_one(before, words):
            rest, values = WITHHELD, [words.strip(".\"'`")]
        elif words and has_secret(words):
            rest, values = _without_values(words)
        kept.append(sentence.replace(words, rest))
        found.update(value for value in values if len(value) >= _SHORTEST_VALUE)
        before = words or before
    return "".join(kept), found


class Secrets:
    """The values that were withheld so far, which a later text may repeat unannounced."""

    def __init__(self) -> None:
        # A log may bring thousands. So a line is searched only for those whose ending it has.
        self._by_ending: dict[str, set[str]] = defaultdict(set)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._by_ending.values())

    def add(self, values: Iterable[str]) -> None:
        for value in values:
            self._by_ending[value.lower()[-_SHORTEST_VALUE:]].add(value)

    def without_echoes(self, text: str, *, is_reply: bool) -> str:
        """A value that is an ordinary word is looked for only in replies."""
        if not self._by_ending:
            return text
        lines = text.split("\n")
        return "\n".join(_without(line, self._possible(line), is_reply) for line in lines)

    def _possible(self, line: str) -> list[str]:
        line = line.lower()
        pieces = {line[start : start + _SHORTEST_VALUE] for start in range(len(line))}
        return [value for piece in pieces for value in self._by_ending.get(piece, ())]


def _without(text: str, values: Collection[str], is_reply: bool) -> str:
    lowered = text.lower()
    for value in sorted((v for v in values if v.lower() in lowered), key=lambda v: (-len(v), v)):
        if ODD_WORD.fullmatch(value):
            text = re.sub(rf"(?i)\w{{0,20}}{re.escape(value)}\w{{0,20}}", WITHHELD, text)
        elif is_reply or not value.isalpha():
            text = re.sub(rf"(?i)(?<![^\W_]){re.escape(value)}(?![^\W_])", WITHHELD, text)
    return text


def without_secret_sentences(text: str) -> str:
    """A redacted text with nothing left of the sentences that held a secret."""
    sentences = sentences_of(text)
    return "".join(s.replace(s.strip(), WITHHELD) if WITHHELD in s else s for s in sentences)
