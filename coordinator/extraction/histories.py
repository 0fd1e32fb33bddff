"""What was made of each conversation's last list of messages, so that a longer one costs its end.

Most frameworks send the whole history each turn. Parsing and redacting it again would make a turn
slower with every message. This only saves work: `resends` decides what is new, from the store.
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
from coordinator.extraction.transcript import Transcript

_FEWEST = 8  # messages; a shorter list is read again as quickly
_MOST_NEW = 64
_BYTES = 64 * 1024 * 1024  # for all conversations, roughly
_LARGEST = _BYTES // 8
_INLINE = 4000  # characters, which take less time to read than a thread takes to start


class _Parsed(NamedTuple):
    copies: list[object]  # of the caller's items, which it may change afterwards
    messages: list[Message]
    size: int


class _Read(NamedTuple):
    messages: list[Message]
    transcript: Transcript
    size: int


_kept: WeakKeyDictionary[object, LRUCache[object, _Parsed | _Read]] = WeakKeyDictionary()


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
        self._kept = _kept[storage.tiers]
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

    async def transcript(self, given: Sequence[Message]) -> Transcript:
        """One that the caller may change."""
        messages, before = list(given), self._kept.get((_Read, self._name))
        if not isinstance(before, _Read) or messages[: len(before.messages)] != before.messages:
            before = _Read([], Transcript(()), 0)
        new = messages[len(before.messages) :]
        transcript, size = before.transcript.copy(), _size(new)
        if is_short(new):
            transcript.extend(new)
        else:
            await to_thread.run_sync(transcript.extend, new)
        if len(messages) >= _FEWEST:
            self._keep(_Read(messages, transcript.copy(), before.size + size))
        return transcript

    def _keep(self, made: _Parsed | _Read) -> None:
        if made.size <= _LARGEST:
            self._kept[type(made), self._name] = made
