"""What a user asks not to have stored, and a reply's echo of it."""

import re

from continuum.text.sameness import subject_stems
from continuum.text.sentences import sentences_of
from continuum.text.small_talk import is_small_talk
from continuum.text.terms import STOP_WORDS
from coordinator.forgetting import LAST_MESSAGE, topic_in

PRIVATE = "[private]"  # stands where such text was
_TAGGED = re.compile(r"(?is)(?<!`)<private>.*?(?:</private>|\Z)")
_THIS = r"(?:any of )?(?:this|that|it|the following|what (?:follows|i.m about to \w+(?: you)?))"
# It has to be an order, and a whole clause: "don't store this in a cookie" is about something else.
_NOT_TO_BE_STORED = re.compile(
    r"(?im)(?:^|[^\w\s]|\b(?:please|pls|so|but|and|just|also|btw|this is|strictly)\b) *(?:"
    r"(?:(?:do not|don.?t|never) (?:\w+ or )?|i (?:don.?t|do not) want you to )"
    rf"(?:store|save|record|remember|memori[sz]e|retain|log(?= this)|keep a record of) {_THIS}"
    r"(?: (?:message|one|part|bit|info\w*|conversation|chat))?"
    r"(?: (?:(?:in|to) (?:your )?memory|anywhere|please|ok|okay))*"
    rf"|(?:keep|leave) {_THIS} out of (?:your )?memory|off the record"
    rf"|(?:don.?t|do not) (?:add|put|commit|keep) {_THIS} (?:in|to) (?:your )?memory"
    r")(?= *(?:[^\w\s]|$|but\b)|(?<!that) (?:i|im|my|we)\b)"
)
_ENDS_THERE = re.compile(r"\s*(?:[,.!]|\Z)")
_DETAIL = re.compile(r"\w*\d\w*|(?<=[\w,:] )[A-Z]\w+")  # a number, or a name inside a sentence


def is_private(text: str) -> bool:
    """Whether nothing else is left of a message."""
    return PRIVATE in text and re.search(r"\w", text.replace(PRIVATE, "")) is None


def has_private_part(text: str) -> bool:
    """By its tags alone. In a note, "don't store it" is a rule about something else."""
    return _TAGGED.search(text) is not None


class Privacy:
    """Takes the private text out of one list of messages. Give it each in turn."""

    def __init__(self) -> None:
        self._whole = False  # whether all of the user's last message was private
        self._stems: set[str] = set()  # the words that only the private part of that one had
        self.details: set[str] = set()  # the names and numbers in all private text so far

    def of_user(self, text: str) -> str:
        order = _NOT_TO_BE_STORED.search(untagged := _TAGGED.sub("", text))
        self._whole = order is not None
        kept = PRIVATE if self._whole else _TAGGED.sub(PRIVATE, text)
        self._stems = set()
        if kept != text:
            hidden = text if self._whole else " ".join(_TAGGED.findall(text))
            hidden = re.sub(r"(?i)</?private>", ", ", hidden)
            self._whole = is_private(kept)
            self._stems = subject_stems(hidden) - subject_stems(kept)
            details = set(_DETAIL.findall(hidden)) - set(_DETAIL.findall(kept))
            self.details |= {word for word in details if word.lower() not in STOP_WORDS}
        if order is not None and _ENDS_THERE.match(untagged, order.end()):
            # Said first, "don't store that" is about the last message too, so `observe` needs it.
            *before, opening = sentences_of(untagged[: order.end()].strip())
            if all(map(is_small_talk, before)) and topic_in(opening) == LAST_MESSAGE:
                return f"{opening}. {PRIVATE}"
        return kept

    def of_reply(self, text: str) -> str:
        """A reply loses each sentence with a private word. Later ones lose names and numbers."""
        if self._whole:
            return PRIVATE
        text = _TAGGED.sub(PRIVATE, text)
        if not (self._stems or self.details):
            return text
        return "".join(
            sentence.replace(sentence.strip(), PRIVATE) if self._echoes(sentence) else sentence
            for sentence in sentences_of(text)
        )

    def _echoes(self, sentence: str) -> bool:
        has_detail = not self.details.isdisjoint(re.findall(r"\w+", sentence))
        return has_detail or not self._stems.isdisjoint(subject_stems(sentence))
