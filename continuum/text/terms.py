"""Text to search terms: Unicode folding, stems, code identifiers, and bigrams for CJK."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from hashlib import blake2b

import Stemmer

from continuum.text.patterns import lazily

# Scripts that are written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_DENSE = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
)
# `\w` leaves out combining marks, which would cut words of Indic and Semitic scripts apart.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0610-\u061a\u064b-\u065f"
    "\u0900-\u0963\u0966-\u0dff"
)
_LETTER = rf"(?:[^\W{_DENSE}]|[{_MARKS}])"
_TOKEN = lazily(
    rf"[{_DENSE}]+|{_LETTER}+(?:(?:'|(?<=\d)\.(?=\d)){_LETTER}+)*(?:(?:\+\+|#)(?!\w))?"
    "|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ASCII_TOKEN = re.compile(r"\w+(?:(?:'|(?<=\d)\.(?=\d))\w+)*(?:(?:\+\+|#)(?!\w))?", re.ASCII)
_IS_DENSE = lazily(f"[{_DENSE}]")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Accents, and the vowel marks of Hebrew and Arabic, which most writing leaves out.
_ACCENT = lazily("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f]")
# Letters that Unicode does not take apart into a base and a mark.
_PLAIN = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
)
_ELIDED = re.compile(r"(?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll)'(?=\w\w)")
_CLITIC = re.compile(r"'(?:s|m|d|ll|re|ve)$")
_LONGEST_TERM = 64

STOP_WORDS = frozenset(
    """a about above after again all also am an and any are aren't as at be because been before
    being below between both but by can can't cannot could couldn't did didn't do does doesn't
    doing don't down during each few for from further had hadn't has hasn't have haven't having he
    her here hers herself him himself his how i if in into is isn't it its itself just me more most
    my myself no nor not of off on once only or other our ours ourselves out over own same she
    should shouldn't so some such than that the their theirs them themselves then there these they
    this those through to too under until up very was wasn't we were weren't what when where which
    while who whom whose why will with won't would wouldn't you your yours yourself yourselves
    """.split()  # noqa: SIM905
)
_stem = Stemmer.Stemmer("english", 0).stemWord


def _tokens(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).replace("\u2019", "'"))


def fold(word: str) -> str:
    word = word.casefold()
    if not word.isascii():
        word = _ACCENT.sub("", unicodedata.normalize("NFD", word)).translate(_PLAIN)
    return _CLITIC.sub("", word) if "'" in word else word


@lru_cache(maxsize=100_000)
def _word_terms(token: str) -> tuple[str, ...]:
    word = fold(token)
    if word in STOP_WORDS and not (token.isupper() and len(token) > 1):  # IT and WHO are names
        return ()
    found = [_stem(word)]
    if elided := _ELIDED.match(word):  # l'école, dell'arte
        found += _word_terms(word[elided.end() :])
    if "_" in token:
        found += [term for part in token.split("_") if part for term in _word_terms(part)]
    elif token.isascii() and token[1:] != token[1:].lower() and not token.isupper():
        parts = (part.lower() for part in _PART.findall(token) if len(part) > 1)
        found += [_stem(part) for part in parts if part not in STOP_WORDS]
    return tuple(dict.fromkeys(found))


def terms(text: str, *, query: bool = False) -> list[str]:
    """The terms in order. A text of nothing but stop words keeps them."""
    found: list[str] = []
    tokens, ascii_only = _tokens(text), text.isascii()
    for token in tokens:
        if ascii_only or not _IS_DENSE.match(token):
            found += _word_terms(token[:_LONGEST_TERM])
            continue
        found += [token[start : start + 2] for start in range(len(token) - 1)]
        if not query or len(token) == 1:  # single characters serve one-character queries
            found += token
    return found or [fold(token) for token in tokens]


def spellings(query: str) -> dict[str, set[str]]:
    """For each term of a query, the words that it came from, as they were typed."""
    found: dict[str, set[str]] = {}
    for token in _tokens(query):
        if not _IS_DENSE.match(token):
            for term in _word_terms(token[:_LONGEST_TERM])[:1]:
                found.setdefault(term, set()).add(token[:_LONGEST_TERM])
    return found


def fingerprint(text: str) -> int:
    """Equal for texts that differ only in letter case and spacing."""
    plain = " ".join(text.casefold().split())
    return int.from_bytes(blake2b(plain.encode(), digest_size=8).digest(), signed=True)


@lru_cache(maxsize=10_000)
def name_terms(name: str) -> frozenset[str]:
    return frozenset(terms(name, query=True))


def words(text: str) -> list[str]:
    """The words of a text as they are written, without those of scripts that have no spaces."""
    return [token for token in _tokens(text) if not _IS_DENSE.match(token)]


@lru_cache(maxsize=100_000)
def foreign_stem(word: str, stem: Callable[[str], str]) -> str:
    """The term of a word in another language than English. A stemmer needs the accents."""
    lowered = word[:_LONGEST_TERM].lower()
    elided = _ELIDED.match(lowered)
    return fold(stem(lowered[elided.end() :] if elided else lowered) or lowered)


def folded_in_place(text: str) -> str:
    """The text in lower case and without accents, with every character where it was."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(each): fold(each)[:1] or each for each in set(text)})
