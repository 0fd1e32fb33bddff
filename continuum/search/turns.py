"""What the wording of a turn in a conversation, or of a query about one, gives away."""

import re
from collections.abc import Iterable
from enum import IntFlag
from functools import lru_cache

from continuum.search import analyzer

_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|the other day|(?:19|20)\d\d"
    r"|(?:year|month|week)s?|(?:last|next|this|past) (?:\w+day|night|weekend|summer|winter|spring"
    r"|fall|autumn|mon|tues?|wed|thurs?|fri|sat|sun))\b",
    re.IGNORECASE,
)
_ASKS_WHEN = re.compile(
    r"\W*(?:when|how long|(?:(?:in|on) )?(?:what|which) (?:year|month|day|date))\b", re.IGNORECASE
)
_NAME_INSIDE = re.compile(r"\b[a-z]+ [A-Z][a-z]")  # not the name in "Thanks, Ana" or "Hi Ana"
_FIGURE = re.compile(r"[\d\"\u201c]")
_QUESTION_MARKS = ("?", "\uff1f", "\u061f")


class Trait(IntFlag):
    ASKS = 1
    STATES = 2  # it does not end on a question
    DATED = 4
    SPECIFIC = 8  # it has a name, a number or a quotation


def traits(text: str) -> int:
    found = 0 if text.rstrip().endswith(_QUESTION_MARKS) else Trait.STATES.value
    if any(mark in text for mark in _QUESTION_MARKS):
        found |= Trait.ASKS.value
    if _TIME.search(text):
        found |= Trait.DATED.value
    if _FIGURE.search(text) or _NAME_INSIDE.search(text):
        found |= Trait.SPECIFIC.value
    return found


def asks_when(query: str) -> bool:
    return _ASKS_WHEN.match(query) is not None


@lru_cache(maxsize=10_000)
def _mention(author: str) -> re.Pattern[str]:
    """The whole name in any letter case, or a capitalised first name alone."""
    words = re.findall(r"\w+", author) or [author]
    forms = ["(?i:{})".format(r"\W+".join(map(re.escape, words)))]
    if len(words) > 1 and words[0].istitle():
        forms.append(re.escape(words[0]))
    return re.compile(rf"(?<!\w)(?:{'|'.join(forms)})(?:['\u2019]s)?(?!\w)")


def named_authors(query: str, authors: Iterable[str]) -> list[str]:
    asked = set(analyzer.terms(query, query=True))
    likely = (author for author in authors if not asked.isdisjoint(analyzer.name_terms(author)))
    return sorted({author for author in likely if _mention(author).search(query)})


def without_authors(query: str, named: Iterable[str]) -> str:
    """The query for the embedder. A name pulls its vector towards greetings, not the topic."""
    topic = query
    for author in named:
        topic = _mention(author).sub("", topic)
    return topic if set(analyzer.terms(topic)) - analyzer.STOP_WORDS else query
