"""Cuts a text into the pieces that get a vector each.

A model averages over what it reads, so one sentence among ten others is lost: of the paraphrases
that find a sentence alone, MiniLM finds 45% in 64 tokens of other text and 2% in 250. So a piece is
about a sentence, and never more than the model reads.

A stored vector is matched to its piece by position, so these boundaries are part of the stored
format, and changing them needs a migration. That is why they do not come from `text.sentences`.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

Span = tuple[int, int]
Fits = Callable[[str], bool]  # whether the model reads all of a text

SHORT = 300  # characters: a text up to this long is one piece
MOST_PIECES = 256
_FRAGMENT = 50  # a piece shorter than this, such as a heading, joins the next
_LAST_FRAGMENT = 20
_LONGEST = 400
_LONGEST_WHOLE = 3000
_LONGEST_PACKED = 1000  # in a text that has too many sentences for a piece each

_BREAK = re.compile(
    r"""
    [.!?\u061f\u0964]["'\u201d\u2019)\]*_`]*\s+(?![a-z])    # the end of a sentence
    | [\u3002\uff01\uff1f]\s*                               # the same in Chinese and Japanese
    | \n\s*\n\s*                                            # an empty line
    | \n[ \t]*(?=[-*+\u2022]\s|\d{1,3}[.)]\s|\#{1,6}\s|\|)  # a list item, heading or table row
    | \n(?=[A-Z][a-z' ])                                    # a line that starts like a sentence
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"(?:^|\s)\d{1,3}\.\s+\Z")
# Where to cut a piece that is too long, best first.
_WEAK_BREAKS = ("\n", ". ", "; ", ", ", ",", "\uff0c", " ")


class Cut(NamedTuple):
    """The texts that a model is given for one entry. The first is the whole entry if the model
    reads it all. If not, the mean of the pieces' vectors stands in for the whole's."""

    texts: list[str]
    has_whole: bool

    @property
    def vectors(self) -> int:
        """How many are stored: the whole's, then one for each piece if there are several."""
        return len(self.texts) + (not self.has_whole)


def cut(text: str, fits: Fits) -> Cut:
    texts = [text[start:end] for start, end in pieces(text, fits)]
    if len(texts) == 1:
        return Cut(texts, has_whole=True)
    if len(text) <= _LONGEST_WHOLE and fits(text):
        return Cut([text, *texts], has_whole=True)
    return Cut(texts, has_whole=False)


def sentences(text: str) -> list[Span]:
    """The text's sentences, list items and blocks of code, end to end. It needs no model."""
    spans: list[Span] = []
    start = 0
    for match in _BREAK.finditer(text):
        end = match.end()
        if end - start < _FRAGMENT or _LIST_NUMBER.search(text[max(start, end - 8) : end]):
            continue
        spans += _cut(text, start, end, _not_too_long)
        start = end
    if spans and len(text[start:].strip()) < _LAST_FRAGMENT:
        spans[-1] = (spans[-1][0], len(text))
    else:
        spans += _cut(text, start, len(text), _not_too_long)
    return spans


def pieces(text: str, fits: Fits) -> list[Span]:
    """What the model is given. Those of a huge text are spread evenly, and include both ends."""
    spans = [(0, len(text))] if len(text) <= SHORT else grouped(text, sentences(text))
    return _spread([part for start, end in spans for part in _cut(text, start, end, fits)])


def grouped(text: str, spans: list[Span]) -> list[Span]:
    """The sentences, or runs of them if they are too many for a vector each."""
    if len(spans) <= MOST_PIECES:
        return spans
    size = min(_LONGEST_PACKED, 3 * len(text) // (2 * MOST_PIECES))
    return _spread(_packed(spans, size))


def _not_too_long(piece: str) -> bool:
    return len(piece) <= _LONGEST


def _cut(text: str, start: int, end: int, fits: Fits) -> list[Span]:
    """Halve a span, at the best break near its middle, until every part fits."""
    if end - start < 2 or fits(text[start:end]):
        return [(start, end)]
    quarter = (end - start) // 4
    middle = (start + end) // 2
    for mark in _WEAK_BREAKS:
        found = text.find(mark, middle, end - quarter - 1)
        if found < 0:
            found = text.rfind(mark, start + quarter, middle)
        if found >= 0:
            middle = found + len(mark)
            break
    return _cut(text, start, middle, fits) + _cut(text, middle, end, fits)


def _packed(spans: list[Span], size: int) -> list[Span]:
    """Join neighbours up to `size` characters."""
    packed = spans[:1]
    for start, end in spans[1:]:
        if end - packed[-1][0] <= size:
            packed[-1] = (packed[-1][0], end)
        else:
            packed.append((start, end))
    return packed


def _spread(spans: list[Span]) -> list[Span]:
    if len(spans) <= MOST_PIECES:
        return spans
    last = len(spans) - 1
    return [spans[last * step // (MOST_PIECES - 1)] for step in range(MOST_PIECES)]
