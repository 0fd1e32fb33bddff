"""The messages of one `observe`, as they may be stored, and the hashes by which each is known."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import NamedTuple

from continuum.model.record import digest
from coordinator.extraction import redaction
from coordinator.extraction.messages import Message, sound
from coordinator.extraction.privacy import Privacy
from coordinator.extraction.redaction import WITHHELD
from coordinator.extraction.resends import Said, mark
from coordinator.prompts.context_text import own_ranges

_SPEAKERS = ("user", "assistant")
_PUNCTUATION = ".,;:!?\"'`*()"


def _hash(message: Message, words: str) -> str:
    time = "" if message.time is None else f"{message.time:.3f}"
    return digest(message.role, words, time, *filter(None, [message.name]))


def _of_text(message: Message, text: str) -> str:
    return _hash(message, digest(*text.split()))


def _of_echo(message: Message) -> str:
    """A message that repeats a secret is known by its ordinary words.

    No guess of the secret can be tested against those, and they can be told again in a window
    that has lost the message in which the secret was given.
    """
    words = [word for word in message.text.split() if word.strip(_PUNCTUATION).isalpha()]
    return _hash(message, digest("echo", *words))


def _of_plain_echo(message: Message, before: Said) -> str:
    """A reply whose secret looks like any word is known by its length and what it answers."""
    return _hash(message, digest("echo", before.words, str(len(message.text.split()))))


def _without_our_text(text: str) -> str:
    """A context that an app has put into a message would bring deleted entries back."""
    for start, end in reversed(own_ranges(text)):
        text = text[:start] + text[end:]
    return text


class Told(NamedTuple):
    """What later messages must not repeat: secrets, and the names and numbers in private text."""

    secrets: frozenset[str] = frozenset()
    details: frozenset[str] = frozenset()


class Transcript:
    """The messages, and which of them are turns: `said[n]` is `messages[indexes[n]]`.

    `withheld` has the indexes of the messages that held a secret or private text. `before` is
    what the first message answers.
    """

    def __init__(self, given: Sequence[Message], before: str = "") -> None:
        self.messages: list[Message] = []
        self.said: list[Said] = []
        self.indexes: list[int] = []
        self.withheld: set[int] = set()
        self._without_context: list[str] = []  # each turn's text, with its echoes still in it
        self._redacted: list[str] = []  # the same without those, but with what is private or ours
        # What the messages so far mean for the next.
        self._before, self._secrets, self._privacy = before, redaction.Secrets(), Privacy()
        self.extend(given)

    def copy(self) -> "Transcript":
        twin = copy(self)
        for name, value in vars(self).items():
            setattr(twin, name, copy(value) if isinstance(value, list | set) else deepcopy(value))
        return twin

    @property
    def told(self) -> Told:
        return Told(frozenset(self._secrets), frozenset(self._privacy.details))

    def heed(self, told: Told) -> None:
        """Withhold the echoes of what was told outside this list too, in the messages to come."""
        self._secrets.add(told.secrets)
        self._privacy.details |= told.details

    def extend(self, given: Sequence[Message]) -> None:
        secrets, privacy, first = self._secrets, self._privacy, len(self.messages)
        self.messages += map(sound, given)
        for index, message in enumerate(self.messages[first:], first):
            if message.role not in _SPEAKERS or not message.text.strip():
                continue
            by_user = message.role == "user"
            own, values = redaction.redacted(message.text, self._before)
            secrets.add(values)
            text = secrets.without_echoes(own, is_reply=not by_user)
            if text != message.text:
                self.withheld.add(index)
                self.messages[index] = replace(message, text=text)
            public = privacy.of_user(text) if by_user else privacy.of_reply(text)
            kept = _without_our_text(public) if by_user else public
            if kept.strip() and (
                text == message.text or text.replace(WITHHELD, "").strip(" \n.!?,")
            ):
                words = _of_text(message, text) if text == own else _of_echo(self.messages[index])
                if text != own and self.said and words != _of_echo(replace(message, text=own)):
                    words = _of_plain_echo(message, self.said[-1])
                # A reply's hash must not depend on whether the list has the message before it.
                if by_user and kept != text:
                    words = _of_text(message, kept)
                self._redacted.append(text)
                self._without_context.append(own)
                asks = not by_user and redaction.asks_for_a_secret(text)
                self.said.append(Said(words, by_user, message.time is not None, message.id, asks))
                self.indexes.append(index)
            if kept != text:
                self.messages[index] = replace(message, text=kept)
                self.withheld.update([index] if public != text else [])
            self._before = message.text

    def message(self, place: int) -> Message:
        return self.messages[self.indexes[place]]

    def answered_by(self, place: int) -> int | None:
        """If a reply stands at this place, the place of the user's message that it answers."""
        if place == len(self.said) or self.said[place].by_user:
            return None
        return next((n for n in reversed(range(place)) if self.said[n].by_user), None)

    def _aliases(self, place: int, *, alone: bool) -> Iterator[str]:
        """The other hashes under which a message may have been stored."""
        message, said = replace(self.message(place), text=self._redacted[place]), self.said[place]
        nameless = replace(message, name=None)  # earlier releases dropped the name
        if (unaware := self._without_context[place]) != message.text:
            yield _of_text(message, unaware)  # as it was stored before the secret was told
        if alone:  # with no time or id, it may be a second person who says the same
            is_changed = message.name or message.text != self.message(place).text
            if is_changed and (said.timed or said.id):
                yield _of_text(nameless, message.text)
            return
        for each in dict.fromkeys((message, nameless)):
            yield _of_text(each, each.text)
            yield _of_echo(each)
            if place and not said.by_user:
                yield _of_plain_echo(each, self.said[place - 1])
        if WITHHELD in message.text:  # under schema 7, a secret took its sentence and left echoes
            yield _of_text(
                nameless, redaction.without_secret_sentences(self._without_context[place])
            )

    def alias_marks(self, *, alone: bool) -> list[str]:
        """The marks that `take_aliases` needs to know about. `alone` is for a lone exchange."""
        places = range(len(self.said))
        aliases = [words for n in places for words in self._aliases(n, alone=alone)]
        return [*map(mark, [*aliases, *(said.words for said in self.said)])] if aliases else []

    def take_aliases(self, taken: Collection[str], *, alone: bool) -> bool:
        """Know each unknown message by an alias that is known. True if any was."""
        changed = {}
        for place, said in enumerate(self.said):
            if mark(said.words) not in taken:
                known = [w for w in self._aliases(place, alone=alone) if mark(w) in taken]
                if known:
                    changed[place] = said._replace(words=known[0])
        for place, said in changed.items():
            self.said[place] = said
        return bool(changed)
