"""Whether two texts say the same, judged by their words alone.

Each caller sets its own threshold, since a wrong match costs each a different amount.
"""

import re
from collections.abc import Set as AbstractSet
from functools import lru_cache

from continuum.text.terms import terms

_WORD = re.compile(r"\w+")
_STEM_LETTERS = 5
_DETAIL = re.compile(r"\d+|(?<=[a-z,] )[A-Z]\w+")  # numbers, and names inside a sentence
_NEGATION = re.compile(r"\b(?:not?|never|cannot|without)\b|n['\u2019]t\b", re.IGNORECASE)
# Words that join others, mark a statement as lasting, or acknowledge one. None names a subject.
_FILLER = """a about absolutely actually again ahead all also always am an and any anymore are as at
    avoid back be because been but by can certainly course d decided did do does don for forward
    from future given go going good got great had has have here i if in instead into is it its just
    keep know like ll m make me mind more my never no not note noted now of ok okay on one only or
    our out over please prefer preference prefers promise rather re really remember right s said
    shall should since so stick sure t than thank thanks that the their them then there these they
    this to told understand understood us use user uses using ve want was we well were what when
    will with without won would yes you your"""
_FILLER_WORDS = frozenset(_FILLER.split())


@lru_cache(maxsize=1024)
def term_set(text: str) -> frozenset[str]:
    """The distinct search terms of a text."""
    return frozenset(terms(text))


def subject_stems(text: str) -> set[str]:
    """The first letters of each word that names a subject.

    They are looser than search terms, so that "Postgres" matches "PostgreSQL".
    """
    words = (word for word in _WORD.findall(text.casefold()) if word not in _FILLER_WORDS)
    return {word.removesuffix("s").removesuffix("e")[:_STEM_LETTERS] for word in words}


def overlap(one: AbstractSet[str], other: AbstractSet[str]) -> float:
    """The share of the larger set that both have: 1 for equal sets, and 0 if either is empty."""
    return len(one & other) / max(len(one), len(other), 1)


def containment(one: AbstractSet[str], other: AbstractSet[str]) -> float:
    """The share of the smaller set that both have: 1 if it lies within the other, or is empty."""
    return len(one & other) / min(len(one), len(other)) if one and other else 1.0


def restates(text: str, statement: AbstractSet[str]) -> bool:
    """Whether a text says part of a statement and nothing else, or most of it and little else.

    `statement` is given as its `subject_stems`.
    """
    own = subject_stems(text)
    shared, others = len(own & statement), len(own - statement)
    if not others:
        return shared > 0
    return 3 * shared >= 2 * len(statement) and others <= shared // 2


def adds_no_detail(text: str, known: str) -> bool:
    """Whether `text` has no number or name that `known` lacks, and both or neither deny something.

    Texts that are alike but for one of these state different facts.
    """
    (details, denies), (known_details, known_denies) = _details(text), _details(known)
    new = details - known_details
    return denies == known_denies and not any(
        detail.isdigit() or detail.lower() not in known.lower() for detail in new
    )


@lru_cache(maxsize=1024)
def _details(text: str) -> tuple[frozenset[str], bool]:
    """Its numbers and names, and whether it denies something."""
    return frozenset(_DETAIL.findall(text)), bool(_NEGATION.search(text))
