"""Whether two texts state one fact in other words. Pure.

A prompt that drops a different fact is worse than one that says a fact twice, and a model's cosine
is 0.98 for "on Tuesdays" and "on Thursdays". So two texts must first agree in every particular: a
name, a number, a day, a negation. Only then do their words, or their vectors, decide.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from continuum.text import terms as analyzer

SAME_MEANING = 0.85  # the cosine from which two differently built sentences say the same
_LONGEST = 1200  # characters; longer texts are the same only if they are equal

# A number keeps its sign, unit and separators. A symbol such as `<` or `?` is a token of its own.
_TOKEN = re.compile(r"-?[$€£¥]?\w+(?:['\u2019]\w+|(?<=\d)[.,:/-]\d\w*)*[%+#]*|[^\w\s.,;:!'\"()`*-]")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _classes(**members: str) -> dict[str, str]:
    return {word: name for name, words in members.items() for word in words.split()}


# Words that change what a sentence claims, each with the particular that it stands for.
_TELLING = _classes(
    negation="no not never cannot without neither nor none nobody nothing avoid stop stopped quit",
    past="was were had did used formerly previously lived worked liked owned ran",
    future="will shall",
    doubt="if may might maybe could would perhaps probably unless",
    he="he him his",
    she="she her hers",
    they="they them their",
    you="you your",
) | {
    word: word
    for word in _words(
        """off out up down before after above below over under more less most least only or all
        some until since first last next today tomorrow yesterday tonight morning afternoon evening
        night noon midnight hourly daily nightly weekly monthly yearly can from against
        zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty
        fifty hundred thousand million half once twice
        january february march april june july august september october november december"""
    )
}
_TELLING |= {
    day + plural: day
    for day in _words("monday tuesday wednesday thursday friday saturday sunday weekday weekend")
    for plural in ("", "s")
}
# Words that a speaker adds or leaves out without changing the fact.
_LIGHT = _words(
    """always actually really currently now still just please must need needs every per happen
    happens takes place note remember btw fyi ok okay indeed definitely use uses using starts
    begins"""
)
# The ways to voice a wish, which all come to the same: as a liking, or as an order.
_WISH = re.compile(
    r"(?i)^(?:(?:please|always) )*(?:use|keep|stick|make your|give me|get me)\b|^always\b"
    r"|\bplease\b|\b(?:likes?|prefer(?:s|red|ence)?|loves?|enjoys?|wants?)\b|(?<=d) rather\b"
)
_WISHER = re.compile(r"(?i)^(?:the |this )?user\b|\bby the user\b|\b(?:their|your|from now on)\b")
_SYNONYMS = _classes(
    short="short brief briefly concise concisely succinct",
    answer="answer answers reply replies response responses respond",
    live="live lives living reside resides based located home",
    allergic="allergic allergy",
    called="called named name",
    choose="choose chose chosen pick picked",
    big="big large",
)
_DIRECTIONS = _words("to from than over into before after instead by not")
_ACTS, _IS_ACTED_ON = _words("i i'm i've we we're we've"), _words("me us")
_ARTICLES = _words("a an the")
_OPPOSITE = ("un", "dis", "non", "in", "de")


class Gist(NamedTuple):
    """`terms` carry the content, in order. `frame` is the small words that hold them together."""

    plain: str
    particulars: frozenset[str]
    names: frozenset[str]
    terms: tuple[str, ...]
    frame: tuple[str, ...]
    words: frozenset[str]
    bucket: object  # equal for the texts that are worth comparing even without vectors


@lru_cache(maxsize=16_384)
def _gist(text: str) -> Gist:
    particulars, names, terms, frame, words = set(), set(), [], [], set()
    claim, wishes = _WISH.subn(" wish ", text)
    if wishes:
        claim = _WISHER.sub(" ", claim).strip()
        particulars.add("wish")
    for token in _TOKEN.findall(claim):
        word = token.casefold().replace("\u2019", "'")
        telling = "negation" if word.endswith("n't") else _TELLING.get(word)
        if telling is not None:
            particulars.add(telling)
        if word in _LIGHT or word in _ARTICLES:
            continue
        words.add(word)
        if any(map(str.isdigit, word)) or not word[-1].isalnum():
            particulars.add(word)
            terms.append(word)
        elif word.partition("'")[0] in analyzer.STOP_WORDS or telling == "negation":
            frame.append(word)
        else:
            stems = [_SYNONYMS[word]] if word in _SYNONYMS else analyzer.terms(word, query=True)
            terms += stems
            if token != token.lower():
                names.update(stems)
    for end in (0, -1):  # between terms it stays, to tell "Ana likes Ben" from "Ben likes Ana"
        while wishes and terms and terms[end] == "wish":
            del terms[end]
    plain = " ".join(text.casefold().split())
    return Gist(
        plain,
        frozenset(particulars),
        frozenset(names),
        tuple(terms),
        tuple(frame),
        frozenset(words),
        frozenset(terms) or plain,
    )


def gist(text: str) -> Gist:
    if len(text) <= _LONGEST:
        return _gist(text)
    plain = " ".join(text.split())
    return Gist(plain, frozenset(), frozenset(), (), (), frozenset(), plain)


def same_fact(one: Gist, other: Gist, cosine: float = 0.0) -> bool:
    """`cosine` is that of the two texts on MiniLM's scale, if they have vectors."""
    if one.plain == other.plain:
        return True
    if not one.terms or not other.terms or one.particulars != other.particulars:
        return False
    first, second = set(one.terms), set(other.terms)
    if not (one.names <= second and other.names <= first) or _trade_places(one, other):
        return False
    if first == second:
        return True
    # "My niece is allergic" only adds a word to "I am allergic", and is another fact.
    if first < second or second < first or cosine < SAME_MEANING:
        return False
    # The particulars are English, so they have cleared only English texts.
    english = one.frame and other.frame
    # One frame with another word in a slot is how a changed value looks.
    same_frame = one.frame == other.frame and _shared(one, other) == _shared(other, one)
    return bool(english) and not same_frame and not _opposed(first - second, second - first)


def _shared(one: Gist, other: Gist) -> list[str]:
    """The terms that both have, in the order of the first."""
    return [term for term in one.terms if term in other.terms]


def _trade_places(one: Gist, other: Gist) -> bool:
    """Whether the order differs in a way that may swap roles, as in "Ana reports to Ben"."""
    if _speaker_moves(one, other) or _speaker_moves(other, one):
        return True
    order, other_order = _shared(one, other), _shared(other, one)
    if ("by" in one.words) != ("by" in other.words):
        # A passive says the same as an active only with its parties the other way round.
        return order[:1] == other_order[:1]
    if order == other_order:
        return False
    if _DIRECTIONS & one.words and _DIRECTIONS & other.words:
        return True
    # Moving a phrase to the front changes nothing. Any other order of the same words may.
    rotations = (order[start:] + order[:start] for start in range(len(order)))
    return one.words == other.words and other_order not in rotations


def _speaker_moves(one: Gist, other: Gist) -> bool:
    """As from "I owe Sam" to "Sam owes me", or from "I am Sam's boss" to "Sam is my boss"."""
    if _ACTS.isdisjoint(one.words) or not _ACTS.isdisjoint(other.words):
        return False
    if _IS_ACTED_ON.isdisjoint(one.words) and not _IS_ACTED_ON.isdisjoint(other.words):
        return True
    owners = (word for word in one.words - other.words if word not in one.frame)
    return any(word.endswith("'s") for word in owners)


def _opposed(only_first: set[str], only_second: set[str]) -> bool:
    """Whether one has a word such as "enabled" or "safe", and the other its opposite."""

    def roots(terms: set[str]) -> set[str]:
        prefixes = (*_OPPOSITE, "en")
        return terms | {term.removeprefix(prefix) for term in terms for prefix in prefixes}

    return not roots(only_first).isdisjoint(roots(only_second))
