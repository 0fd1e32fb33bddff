"""The substrings by which SQL, which cannot stem or fold, looks for a search term."""

import re
import unicodedata
from collections.abc import Collection

from continuum.model.record import Record
from continuum.stores import codec
from continuum.text import terms

# What the stemmer may put at a stem's end: `happy` has the stem `happi`, `hoping` has `hope`, and
# `possibility` has `possibl`.
_ADDED = re.compile(r"(?<=.)(?:(?<=b)le?|[eiy])$")


def usual(stems: Collection[str], typed: Collection[str]) -> list[str]:
    """The forms that a term most often has, given its stems and the words that were typed."""
    term = min(stems, key=len)
    substring = term[:-1] if len(term) > 3 and term[-1] in "ie" else term
    found = {substring}
    for word in sorted(typed)[:2]:
        if not word.isascii():  # SQL folds neither accents nor, beyond ASCII, letter case
            start = word[: len(substring)]
            found |= {start, start.lower(), start.capitalize(), start.upper()}
        elif substring not in word.lower():
            found.add(word)
    return sorted(found)


def sure(term: str) -> list[str]:
    """Every text that has the term has one of these, once its case and accents are folded."""
    if not term.isascii():
        return [_folded(term[:-1] if len(term) > 3 else term)]
    if len(term) == 3 and term.endswith("ie"):  # `dying` has the stem `die`
        return [term[:-1], f"{term[0]}ying"]
    return [_ADDED.sub("", term)]


def _folded(text: str) -> str:
    return terms.fold(unicodedata.normalize("NFKC", text).replace("\u2019", "'"))


def may_hold(record: Record, substrings: Collection[str]) -> bool:
    """Whether any substring is anywhere in the record, which is far quicker than analysing it."""
    text = _folded(codec.encode_body(record).decode())
    return any(substring in text for substring in substrings)
