"""Transcript files: a JSON list of messages, an object with `messages`, or JSON Lines of either."""

from collections.abc import Iterator
from os import PathLike

from continuum.formats.documents import Object, records
from continuum.formats.files import BadFile, located, unfenced
from continuum.formats.tools import gemini
from continuum.formats.tools.chats import starts_unattended_log
from coordinator.extraction.messages import Message, message_of

_LISTS = ("messages", "input", "items", "conversation", "history", "contents")


def read_transcript(text: str, name: str | PathLike[str]) -> list[Message]:
    """Raises `BadFile`, with the line at which the faulty message starts."""
    messages = []
    for line, item in _items(unfenced(text), str(name)):
        if starts_unattended_log(item):
            raise BadFile(name, None, "this is a sub-agent's log or a script's, with no user.")
        with located(name, line):
            messages.append(message_of(item))
    if not any(message.role for message in messages):
        raise BadFile(name, None, "there are no messages, each with a role and content, in it.")
    return messages


def _items(text: str, name: str) -> Iterator[tuple[int, object]]:
    if gemini.is_session(next(records(text, name), (1, None))[1]):
        yield from gemini.read_session(records(text, name), name).messages
        return
    for record in records(text, name):
        yield from _messages(*record)


def _messages(line: int, value: object) -> Iterator[tuple[int, object]]:
    """Each message within a JSON value, with its line. Only objects know a line of their own."""
    if isinstance(value, list):
        for item in value:
            yield from _messages(line, item)
        return
    if isinstance(value, Object):
        line = value.line
        # A message or a tool call may have a name and a list too. A conversation has `messages`.
        is_named_call = "name" in value and "messages" not in value
        for name in () if "role" in value or is_named_call else _LISTS:
            if isinstance(value.get(name), list):
                yield from _messages(line, value[name])
                return
    yield line, value
