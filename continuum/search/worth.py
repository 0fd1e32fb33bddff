"""How likely an entry is to matter later, whatever the query: a prior for the lines of a prompt."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from continuum.model import speech
from continuum.model.record import Record
from continuum.search import traits
from continuum.search.traits import Trait
from continuum.text import languages
from continuum.text import terms as analyzer
from continuum.text.classifier import classify
from continuum.text.sentences import sentence_ranges
from continuum.text.small_talk import is_small_talk

ONE_THOUGHT = 120  # characters up to which a message is not cut into sentences
_OPENING = 1200  # characters; further into a message, the words are mostly pasted
_AFTERTHOUGHT = 30  # a sentence this short, such as "Sorry, I mean Deal.", joins the one before
# `make quality` judges these.
_LEARNED = 0.65  # the classifier's share of a sentence's worth; the rest is for the first person
_TOLD = 0.8  # of a message that is one statement, with a name or a number: it was sent to tell that
_UNKNOWN = 0.5  # of a sentence in another language than the classifier's
_IDLE = 0.1  # the classifier's score under which a sentence is only talk
_LONGEST_CHATTER = 200  # characters; a user's longer message has substance, whatever its score
_FIRST_PERSON = (Trait.FIRST_PERSON | Trait.SOME_FIRST_PERSON).value


class Voice(IntEnum):
    """Whose words an entry holds."""

    NOTE = 0  # it is no turn: somebody chose to keep it
    USER = 1
    NAMED = 2  # a user whose messages have a name
    REPLY = 3


class Sentence(NamedTuple):
    """Some characters of a user's message, and their worth from 0 to 1.

    `idle` says that it surely holds nothing to keep.
    """

    start: int
    end: int
    worth: float
    idle: bool


def voice_of(record: Record) -> Voice:
    if not record.is_turn:
        return Voice.NOTE
    if not record.by_user:
        return Voice.REPLY
    return Voice.NAMED if record.speaker else Voice.USER


def of(record: Record) -> float:
    """A note has full worth and a reply none. A user's message has that of its best sentence."""
    if not record.is_turn:
        return 1.0
    return max((each.worth for each in sentences(record)), default=0.0) if record.by_user else 0.0


def is_chatter(record: Record) -> bool:
    """Whether it is a reply, or a user's short message of nothing but idle sentences."""
    if not (record.is_turn and record.by_user):
        return record.is_turn
    return len(record.content) <= _LONGEST_CHATTER and all(s.idle for s in sentences(record))


def sentences(turn: Record, start: int = 0, end: int = _OPENING) -> tuple[Sentence, ...]:
    """The sentences in some characters of a user's turn, without small talk.

    Pasted words and role-play have no worth, however much they sound like the user's own.
    """
    found = _sentences(turn.content[start:end], start)
    frames = speech.frames_of(turn) if found else ()
    if not frames:
        return found
    return tuple(
        each._replace(worth=0.0)
        if any(frame.start < each.end and each.start < frame.end for frame in frames)
        else each
        for each in found
    )


@lru_cache(maxsize=16_384)
def _sentences(text: str, offset: int) -> tuple[Sentence, ...]:
    ranges = [(0, len(text))]
    if len(text) > ONE_THOUGHT:
        ranges = []
        for start, end in sentence_ranges(text):
            joins = ranges and end - start <= _AFTERTHOUGHT
            ranges.append((ranges.pop()[0] if joins else start, end))
    alone = len(ranges) == 1 and not offset
    return tuple(
        Sentence(offset + start, offset + end, *_judged(text[start:end], alone=alone))
        for start, end in ranges
        if not is_small_talk(text[start:end])
    )


def _judged(text: str, *, alone: bool) -> tuple[float, bool]:
    words = text.lower().split()
    if languages.of(text, words) or not (text.isascii() or languages.looks_english(words)):
        return _UNKNOWN, False
    found, learned = traits.traits(text, words, analyzer.terms(text)), classify(text).worth
    worth = _LEARNED * learned + (1 - _LEARNED) * bool(found & _FIRST_PERSON)
    if alone and found & Trait.SPECIFIC.value and not found & Trait.ASKS.value:
        return max(worth, _TOLD), False
    return worth, learned < _IDLE
