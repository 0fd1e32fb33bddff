"""Traits of an entry's or a query's wording, such as first person, a date or an amount."""

import re
from collections.abc import Iterable, Sequence
from enum import IntFlag
from functools import lru_cache

from continuum.text import terms as analyzer

_TIME_WORDS = """yesterday today tonight tomorrow ago recently since year month week weekend night
    day hour minute monday tuesday wednesday thursday friday saturday sunday
    summer winter spring autumn"""
_TIME_TERMS = frozenset([*analyzer.terms(_TIME_WORDS), *map(str, range(1900, 2100))])
_ASKS_WHEN = re.compile(
    r"\W*(?:when|how long|(?:(?:in|on) )?(?:what|which) (?:year|month|day|date))\b", re.IGNORECASE
)
_ASKS_AMOUNT = re.compile(
    r"\bhow (?:many|much|long|big|large|often|old|far|soon|fast|quickly)\b", re.IGNORECASE
)
_NUMBER_WORDS = """two three four five six seven eight nine ten eleven twelve fourteen fifteen
    twenty thirty forty fifty sixty ninety hundred thousand million dozen half twice"""
_NUMBER_TERMS = frozenset(analyzer.terms(_NUMBER_WORDS))
_NAME_INSIDE = re.compile(r" [a-z]+ [A-Z][a-z]")  # not the name in "Thanks, Ana" or "Hi Ana"
_DIGIT = re.compile(r"\d")
_QUESTION_MARKS = ("?", "\uff1f", "\u061f")
_PRONOUNS = "i me my we our i'm i've i'd i'll we're we've we'd we'll"
_FIRST_PERSON = frozenset(_PRONOUNS.split() + _PRONOUNS.replace("'", "\u2019").split())
# First-person words for each term, from which a text is partly or wholly about its author.
_SOMETIMES, _OFTEN = 1 / 100, 1 / 40
_ASKER = re.compile(r"\b(?:i|me|my|we|our)\b", re.IGNORECASE)
_ADDRESSEE = re.compile(
    r"\b(?:(?:did|have) you|you (?:\w+ed|said|gave|told|wrote|made|sent)|your)\b", re.IGNORECASE
)
ASSISTANTS = frozenset({"assistant", "ai", "bot", "model"})
# Authors whose names are ordinary words too, as in "user table" and "system design".
_ROLES = ASSISTANTS | {"user", "human", "system", "tool", "agent", "developer"}
_AS_SPEAKER = (
    r"(?:(?<=did )|(?<=does )|(?<=has )|(?<=by ))the {0}\b(?:['\u2019]s)?"
    r"|\b{0}(?:['\u2019]s|(?= (?:\w+ed|said|says|told|wrote|likes|prefers|wants)\b))"
)


class Trait(IntFlag):
    ASKS = 1
    STATES = 2  # it does not end on a question
    DATED = 4
    SPECIFIC = 8  # it has a name, a number or a quotation
    SOME_FIRST_PERSON = 16
    FIRST_PERSON = 32  # its author speaks of themselves throughout
    AMOUNT = 64


# Plain numbers, since `traits` runs for every entry that is indexed, and an enum is slow.
_ASKS, _STATES, _DATED, _SPECIFIC, _SOME, _THROUGHOUT, _AMOUNT = (trait.value for trait in Trait)


def traits(text: str, words: Sequence[str], terms: Sequence[str]) -> int:
    """`words` is the text, split and in lower case."""
    found = _STATES
    if any(map(text.__contains__, _QUESTION_MARKS)):
        found = _ASKS if text.rstrip().endswith(_QUESTION_MARKS) else _ASKS | _STATES
    if not _TIME_TERMS.isdisjoint(terms):
        found |= _DATED
    if _DIGIT.search(text) or not _NUMBER_TERMS.isdisjoint(terms):
        found |= _SPECIFIC | _AMOUNT
    elif '"' in text or "\u201c" in text or _NAME_INSIDE.search(text):
        found |= _SPECIFIC
    if not _FIRST_PERSON.isdisjoint(words):
        pronouns = sum(map(_FIRST_PERSON.__contains__, words))
        if pronouns >= _OFTEN * len(terms):
            found |= _THROUGHOUT
        elif pronouns >= _SOMETIMES * len(terms):
            found |= _SOME
    return found


def asks_when(query: str) -> bool:
    return _ASKS_WHEN.match(query) is not None


def asks_an_amount(query: str) -> bool:
    return _ASKS_AMOUNT.search(query) is not None


def asks_about_the_other(query: str) -> bool:
    """As in "What did you recommend?", and not "Can you tell me where I live?"."""
    return _ADDRESSEE.search(query) is not None


def asks_about_oneself(query: str) -> bool:
    return _ASKER.search(query) is not None and not asks_about_the_other(query)


@lru_cache(maxsize=10_000)
def _mention(author: str) -> re.Pattern[str]:
    """The whole name in any letter case, or a capitalised first name alone."""
    if author.lower() in _ROLES:
        return re.compile(_AS_SPEAKER.format(author), re.IGNORECASE)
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
