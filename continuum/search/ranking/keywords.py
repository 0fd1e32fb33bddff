"""The terms of a query, and the rows that have each."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from continuum.search.index import features
from continuum.search.index.postings import COUNT_BITS
from continuum.search.ranking.rows import Array, Rows, join
from continuum.text import languages
from continuum.text import terms as analyzer

_COUNT_MASK = (1 << COUNT_BITS) - 1
_LANGUAGES = tuple(features.LANGUAGE + language for language in languages.ALL)
_NO_ROWS = np.zeros(0, np.intp)
USUAL_TERMS = 40  # no entry is marked down for its length until it has more terms than this
# The number of terms that each value of the column `size` stands for.
LENGTHS = 2 ** (np.arange(256) / features.SIZE_STEPS)


def _strengths() -> Array:
    """BM25's saturation, with k1 = 0.6, by an entry's size and the term's count in it.

    Length is measured against a constant and not the owner's mean, so one huge entry changes no
    other's score. Its square root is taken, so a long document that has the answer is not buried.
    """
    counts = np.arange(_COUNT_MASK + 1.0)
    counts[features.IN_KEY_ONLY] = 0.25
    norms = np.sqrt(np.maximum(LENGTHS / USUAL_TERMS, 1))[:, None]
    strengths: Array = (counts * 1.6 / (counts + 0.6 * norms)).astype(np.float32)
    return strengths


_STRENGTHS = _strengths()


class Term(NamedTuple):
    forms: tuple[str, ...]  # its English stem, then those of other languages
    rows: Array
    strength: Array
    rarity: float

    @property
    def code(self) -> bool:
        """An identifier or a number, which no model reads well."""
        return not self.forms[0].isalpha()


def rarity(holders: float, count: float) -> float:
    return math.log(1 + (max(count, holders) - holders + 0.5) / (holders + 0.5))


def forms(text: str, stored_languages: Iterable[str] = ()) -> list[tuple[str, ...]]:
    """Each term of a query in all its forms. A word or two do not show their language, so they
    are stemmed in each of `stored_languages`."""
    terms = list(dict.fromkeys(analyzer.terms(text, query=True)))
    words = text.lower().split()
    spoken = languages.of(text, words)
    common = frozenset().union(*map(languages.common_words, spoken))
    if spoken or not languages.looks_english(words):
        spoken = list(dict.fromkeys([*spoken, *stored_languages]))
    if not spoken:
        return [(term,) for term in terms]
    stemmers = [languages.stemmer(language) for language in spoken]
    typed = analyzer.spellings(text)
    found = []
    for term in terms:
        spellings = sorted(typed.get(term, ()))
        if not any(word.lower() in common for word in spellings):
            stems = [analyzer.foreign_stem(word, stem) for word in spellings for stem in stemmers]
            found.append(tuple(dict.fromkeys([term, *stems])))
    return found or [(term,) for term in terms]


def _postings(rows: Rows, term: str) -> Array:
    """The visible rows that have a term, each with its count in the lowest bits."""
    found = [
        packed.astype(np.intp) + (span.start << COUNT_BITS)
        for segment, span in rows.each()
        if (packed := segment.postings.get(term)) is not None
    ]
    if not found:
        return _NO_ROWS
    postings = join(found)
    visible: Array = postings[rows.visible[postings >> COUNT_BITS]]
    return visible


def holders(rows: Rows, term: str) -> Array:
    postings = _postings(rows, term)
    return postings >> COUNT_BITS if len(postings) else postings


def holders_of_any(rows: Rows, terms: Sequence[str]) -> Array:
    """In order, the visible rows that have one of the terms."""
    held = np.zeros(rows.size, np.bool_)
    for segment, span in rows.each():
        found = [packed for packed in map(segment.postings.get, terms) if packed is not None]
        if found:
            held[span][np.concatenate(found) >> COUNT_BITS] = True
    return np.flatnonzero(held & rows.visible)


def _stored_languages(rows: Rows) -> list[str]:
    marks = {mark for part in rows.parts for mark in part.segment.postings.present(_LANGUAGES)}
    return sorted(mark.removeprefix(features.LANGUAGE) for mark in marks)


def look_up(rows: Rows, text: str) -> list[Term]:
    """A term that no entry has weighs as much as the rarest could."""
    count = int(np.count_nonzero(rows.visible)) + sum(part.beyond.entries for part in rows.parts)
    sizes = rows.column("size")
    terms = []
    for spellings in forms(text, _stored_languages(rows)):
        postings = join([_postings(rows, form) for form in spellings])
        if len(spellings) > 1:
            # Of a row's postings, keep the one with the highest count.
            postings = np.sort(postings)
            postings = postings[np.diff(postings >> COUNT_BITS, append=-1) != 0]
        held = postings >> COUNT_BITS
        elsewhere = sum(part.beyond.holders.get(spellings[0], 0) for part in rows.parts)
        strength = _STRENGTHS[sizes[held], postings & _COUNT_MASK]
        terms.append(Term(spellings, held, strength, rarity(len(held) + elsewhere or 1, count)))
    return terms
