"""The part of a long entry that a query matched."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from continuum.search.embedding import chunks
from continuum.search.embedding.chunks import Span
from continuum.text import terms as analyzer

LENGTH = 480  # characters; an entry up to this long is its own passage
_MEANING = 1.0  # what a cosine of 1 is worth, where having every term of the query is worth 1
_FOLLOWING = 0.5  # what a term or a cosine counts for when it is not in the first sentence
_MOST_MENTIONS = 200
_MOST_TERMS = 24
_MOST_STARTS = 8
_CACHED_LENGTH = 20_000


class Clues(NamedTuple):
    """Each term of the query as its forms and its weight, and the cosine of each stored vector."""

    terms: Sequence[tuple[Sequence[str], float]] = ()
    cosines: Sequence[float] | None = None


NO_CLUES = Clues()


def find(text: str, clues: Clues) -> str:
    """A slice of the text, from the sentence that matches best. With no clue, it is the opening."""
    if len(text) <= LENGTH:
        return text
    spans = _cached_sentences(text) if len(text) <= _CACHED_LENGTH else chunks.sentences(text)
    held = _terms_by_sentence(text, spans, clues)
    nearness = _nearness(text, spans, clues.cosines)

    def alone(place: int) -> float:
        return sum(held[place].values()) + _MEANING * nearness[place]

    def with_what_follows(place: int) -> float:
        after = range(place + 1, _last_that_fits(spans, place) + 1)
        later = {term: weight for each in after for term, weight in held[each].items()}
        new = sum(weight for term, weight in later.items() if term not in held[place])
        return alone(place) + _FOLLOWING * new

    starts = sorted(range(len(spans)), key=alone, reverse=True)[:_MOST_STARTS]
    first = max(starts, key=with_what_follows)
    last = _last_that_fits(spans, first)
    # A sentence that starts with "it" or "they" needs the one before, so that is added if it fits.
    if first and spans[last][1] - spans[first - 1][0] <= LENGTH and _leans_back(text, spans[first]):
        first -= 1
    return text[spans[first][0] : spans[last][1]].strip()


_cached_sentences = lru_cache(maxsize=256)(chunks.sentences)


def _leans_back(text: str, span: Span) -> bool:
    return text.startswith(("It ", "Its ", "They ", "This ", "That ", "These ", "So "), span[0])


def _last_that_fits(spans: list[Span], first: int) -> int:
    last = first
    while last + 1 < len(spans) and spans[last + 1][1] - spans[first][0] <= LENGTH:
        last += 1
    return last


def _terms_by_sentence(text: str, spans: list[Span], clues: Clues) -> list[dict[int, float]]:
    """For each sentence, the weights of the query's terms that it has.

    Looking for the stems is many times quicker than analysing the text. A term that is all over
    this entry says little about where to look, so it weighs less.
    """
    folded = analyzer.folded_in_place(text)
    starts = [start for start, _ in spans]
    held: list[dict[int, float]] = [{} for _ in spans]
    rarest = sorted(clues.terms, key=lambda term: -term[1])[:_MOST_TERMS]
    for number, (forms, weight) in enumerate(rarest):
        places = {bisect_right(starts, at) - 1 for form in forms for at in _mentions(folded, form)}
        for place in places:
            held[place][number] = weight / (1 + math.log(len(places)) / 2)
    return held


def _mentions(folded: str, term: str) -> list[int]:
    # `happy` has the stem `happi`, and `hoping` has `hope`.
    stem = term[:-1] if len(term) > 3 and term[-1] in "ie" else term
    # A short stem is inside many other words.
    whole_start = len(stem) < 5 and stem.isascii()
    found: list[int] = []
    at = folded.find(stem)
    while at >= 0 and len(found) < _MOST_MENTIONS:
        if not (whole_start and at and folded[at - 1].isalnum()):
            found.append(at)
        at = folded.find(stem, at + len(stem))
    return found


def _nearness(text: str, spans: list[Span], cosines: Sequence[float] | None) -> list[float]:
    """The cosine of each sentence. The first vector is the whole text's, and is passed over."""
    if cosines is None or len(cosines) < 2:
        return [0.0] * len(spans)
    of_pieces = cosines[1:]
    if len(of_pieces) == len(spans):
        return list(of_pieces)
    # The pieces are not the sentences: the text is huge, or some were too dense for the model.
    starts = [start for start, _ in chunks.grouped(text, spans)]
    step = len(of_pieces) / len(starts)
    return [of_pieces[int((bisect_right(starts, start) - 0.5) * step)] for start, _ in spans]
