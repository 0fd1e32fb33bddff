"""Keeps a secret or a private name out of the later turns that repeat it.

`observe` does so only within one call, and a hook sends just a log's new lines. So a bookmark notes
where in the log such things were told, and the next hook reads those lines again.
"""

from collections.abc import Sequence
from dataclasses import replace

from coordinator.extraction.messages import Message, sound_text
from coordinator.extraction.privacy import Privacy
from coordinator.extraction.redaction import WITHHELD, Secrets, redacted

Spans = Sequence[Sequence[int]]  # where each secret starts and ends in a message's text


class Echoes:
    """What a log has told so far. Give it each message in turn, with the offset of its line.

    `prompt` is the user's latest message.
    """

    def __init__(self) -> None:
        self._secrets, self._privacy = Secrets(), Privacy()
        self._telling: dict[int, Spans] = {}
        self._latest: dict[str, int] = {}  # by role
        self._before = self._private = self.prompt = ""

    @property
    def places(self) -> list[tuple[int, Spans]]:
        """The lines that `recall` needs to get to this state."""
        offsets = sorted({*self._telling, *self._latest.values()})
        return [(offset, self._telling.get(offset, ())) for offset in offsets]

    def recall(self, offset: int, message: Message, spans: Spans) -> None:
        """It does not search for secrets, which in a pasted log would take each hook seconds."""
        text = sound_text(message.text)
        self._secrets.add(text[start:end] for start, end in spans)
        self._latest[message.role], self._before = offset, text
        if message.role == "user":
            self.prompt = text
            # The replies to a private message are left to `observe`, so it counts from the next on.
            self._privacy.of_user(self._private)
            self._privacy.of_user("")
            self._private = text if Privacy().of_user(text) != text else ""
        if spans or (message.role == "user" and self._private):
            self._telling[offset] = spans

    def without(self, offset: int, said: Message, kept: Message) -> Message:
        """`kept`, the part of `said` that is to be stored, with no secret and no echo."""
        text = sound_text(said.text)
        if not text.strip():
            return kept
        own, values = redacted(text, self._before)
        starts = {value: text.find(value) for value in values if value in text}
        self.recall(offset, said, sorted((at, at + len(value)) for value, at in starts.items()))
        is_reply = said.role != "user"
        text = own if kept.text == said.text else sound_text(kept.text)
        text = self._secrets.without_echoes(text, is_reply=is_reply)
        text = self._privacy.of_reply(text) if is_reply else text
        return replace(kept, text="" if text.strip(" \n.") == WITHHELD else text)
