"""What a process keeps of each conversation from one call to the next. None of it is stored.

Most frameworks send the whole history each turn. Parsing and redacting it again would make a turn
slower with every message. That only saves work: `resends` decides what is new, from the store.

Others send one exchange a call. Its reply may repeat a secret that only an earlier call had.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec
from anyio import to_thread
from cachetools import LRUCache

from continuum import InvalidInput
from continuum.engine.storage import Storage
from continuum.model.record import Viewpoint
from coordinator.extraction.messages import Message, messages_of
from coordinator.extraction.transcript import Told, Transcript

_FEWEST = 8  # messages; a shorter list is read again as quickly
_MOST_NEW = 64
_BYTES = 64 * 1024 * 1024  # for all conversations, roughly
_LARGEST = _BYTES // 8
_TOLD_FOR = 86400.0  # seconds; unnamed calls are one conversation, which would never end
_MOST_TOLD = 100_000  # values, of all conversations
_INLINE = 4000  # characters, which take less time to read than a thread takes to start


class _Parsed(NamedTuple):
    copies: list[object]  # of the caller's items, which it may change afterwards
    messages: list[Message]
    size: int


class _Read(NamedTuple):
    messages: list[Message]
    transcript: Transcript
    size: int


class _Withheld(NamedTuple):
    told: Told
    until: float


# Both by open memory. They are apart, so that long histories cannot push a secret out.
_kept: WeakKeyDictionary[object, LRUCache[object, _Parsed | _Read]] = WeakKeyDictionary()
_withheld: WeakKeyDictionary[object, LRUCache[object, _Withheld]] = WeakKeyDictionary()


def _size(messages: Sequence[Message]) -> int:
    return sum(500 + len(message.text) for message in messages)


def is_short(messages: Sequence[Message]) -> bool:
    """Whether they are read on the event loop."""
    return (
        len(messages) < _FEWEST
        and _size(messages) <= _INLINE
        and not any(m.shell for m in messages)
    )


class History:
    """One conversation of one open memory."""

    def __init__(self, storage: Storage, viewpoint: Viewpoint) -> None:
        if storage.tiers not in _kept:
            _kept[storage.tiers] = LRUCache(_BYTES, lambda each: each.size)
            _withheld[storage.tiers] = LRUCache(_MOST_TOLD, lambda each: sum(map(len, each.told)))
        self._kept, self._withheld = _kept[storage.tiers], _withheld[storage.tiers]
        self._now = storage.now
        self._name = viewpoint.owners

    def parsed(self, given: object) -> list[Message]:
        """As `messages_of`. Do not edit the list."""
        if type(given) is not list or len(given) < _FEWEST:
            return messages_of(given, to_store=True)
        before = self._kept.get((_Parsed, self._name))
        if isinstance(before, _Parsed) and 0 <= len(given) - len(before.copies) <= _MOST_NEW:
            # An error must count the messages from the start, so the whole list is read for it.
            with suppress(InvalidInput, ValueError):
                if given[: len(before.copies)] == before.copies:
                    return self._parse_after(before, given)
        return self._parse_after(_Parsed([], [], 0), given)

    def _parse_after(self, before: _Parsed, given: list[object]) -> list[Message]:
        items = given[len(before.copies) :]
        new = messages_of(items, to_store=True)
        messages = before.messages + new
        if all(type(item) is dict for item in items) and _size(new) < _LARGEST:
            with suppress(TypeError, ValueError, RecursionError):  # they are not plain data
                size = before.size + _size(new) + len(msgspec.json.encode(items))
                copies = before.copies + msgspec.to_builtins(items)
                self._keep(_Parsed(copies, messages, size))
        return messages

    async def transcript(self, given: Sequence[Message], answering: str = "") -> Transcript:
        """One that the caller may change. `answering` is what the first message answers."""
        messages, before = list(given), self._kept.get((_Read, self._name))
        if not isinstance(before, _Read) or messages[: len(before.messages)] != before.messages:
            before = _Read([], Transcript((), answering), 0)
        new = messages[len(before.messages) :]
        transcript, size = before.transcript.copy(), _size(new)
        transcript.heed(self._told())
        if is_short(new):
            transcript.extend(new)
        else:
            await to_thread.run_sync(transcript.extend, new)
        if len(messages) >= _FEWEST:
            self._keep(_Read(messages, transcript.copy(), before.size + size))
        if transcript.withheld:
            self._note(transcript.told)
        return transcript

    def _told(self) -> Told:
        known = self._withheld.get(self._name)
        if known is not None and known.until <= self._now():
            del self._withheld[self._name]
            known = None
        return Told() if known is None else known.told

    def _note(self, told: Told) -> None:
        known = self._told()  # another call may have added to it meanwhile
        both = Told(known.secrets | told.secrets, known.details | told.details)
        if both != known and sum(map(len, both)) <= _MOST_TOLD:
            self._withheld[self._name] = _Withheld(both, self._now() + _TOLD_FOR)

    def _keep(self, made: _Parsed | _Read) -> None:
        if made.size <= _LARGEST:
            self._kept[type(made), self._name] = made
