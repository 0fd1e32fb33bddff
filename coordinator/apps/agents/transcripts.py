"""Stores the new part of an agent's log. A line that cannot be stored does not cost the rest."""

import heapq
import json
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from continuum import InvalidInput
from continuum.formats.tools.chats import starts_unattended_log
from coordinator.apps.agents.bookmarks import Bookmark, Note, asked, digest
from coordinator.apps.agents.echoes import Echoes
from coordinator.apps.agents.hosts import Moment, warn
from coordinator.apps.agents.requests import Request, request_in
from coordinator.extraction.messages import Message, message_of, sound_text, without_narration

if TYPE_CHECKING:
    from coordinator import MemoryCoordinator

LINE_BYTES = 32 << 20  # a line may hold images, and a tool's whole output
MESSAGE_CHARACTERS = 500_000  # a pasted log of this size takes some seconds to store
# When this many hooks have run out of time on one piece, its longest message is taken as the cause.
_TIMEOUTS = 2
_QUICK_CHARACTERS = 10_000  # a message up to this length is never the cause
# One call of `observe` takes about this much, so that a hook that runs out of time has got further.
_PIECE_CHARACTERS = 200_000
_PIECE_MESSAGES = 1000
_CHECKED_BYTES = 256
_NOT_STRUCTURE = re.compile(rb'[^"{}\n]')

Piece = dict[int, Message]  # by the offset of each one's line


def is_unattended(transcript: Path) -> bool:
    """Whether its first line says that a script or another agent writes the prompts."""
    with suppress(FileNotFoundError, ValueError, RecursionError), transcript.open("rb") as file:
        return starts_unattended_log(json.loads(file.readline(LINE_BYTES)))
    return False


async def store_new_lines(
    transcript: Path,
    bookmark: Bookmark,
    project: "MemoryCoordinator",
    carry_out: Callable[[Request], Awaitable[None]],
    moment: Moment,
    until: float,
) -> bool:
    """False if lines were left for a later hook, as when `time.monotonic` passed `until`."""
    if not transcript.exists() or is_unattended(transcript):
        return True
    for is_first, piece, echoes in new_pieces(transcript, bookmark.place):
        timeouts = bookmark.place.read().get("timeouts", 0)
        # The user waits for a start, so it leaves a piece that is known to be slow.
        if time.monotonic() > until or (timeouts and moment is Moment.START):
            return False
        said = _without_longest(piece, timeouts + 1 - _TIMEOUTS)
        kept = await _without_requests(said, echoes.prompt, bookmark.requests, carry_out)
        # At the deadline the process ends with no clean-up, so a timeout is counted beforehand.
        # A hook at the end has too little time for its timeout to tell anything.
        bookmark.place.update(timeouts=timeouts + (moment is not Moment.END))
        try:
            messages = list(map(echoes.without, said, said.values(), without_narration(kept)))
            await _observe(project, messages, transcript.name, whole=is_first)
        except Exception:
            bookmark.place.update(timeouts=timeouts)
            raise
    return True


def _without_longest(piece: Piece, count: int) -> Piece:
    long = [(len(m.text), at) for at, m in piece.items() if len(m.text) > _QUICK_CHARACTERS]
    left = dict(piece)
    for length, offset in heapq.nlargest(count, long):
        warn(f"a message of {length:,} characters takes too long, and was skipped.")
        del left[offset]
    return left


async def _without_requests(
    said: Piece, prompt: str, requests: Note, carry_out: Callable[[Request], Awaitable[None]]
) -> list[Message]:
    """A rule for the team or for all projects is kept only there, so that one retraction ends it.

    The replies lose it too. `prompt` is the user's last message before the piece.
    """
    request, kept = await _carried_out(prompt, requests, carry_out), []
    for message in said.values():
        if message.role == "user" and (typed := sound_text(message.text)).strip():
            request = await _carried_out(typed, requests, carry_out)
            message = replace(message, text=request.rest) if request else message
        elif request is not None:
            text, closing = map(request.without_rule, (message.text, message.closing))
            message = replace(message, text=text, closing=closing)
        kept.append(message)
    return kept


async def _carried_out(
    prompt: str, requests: Note, carry_out: Callable[[Request], Awaitable[None]]
) -> Request | None:
    """The prompt's request, if a hook took it. If the store was out of reach, it is done now."""
    request = request_in(prompt)
    if request is None or request.refusal is not None:
        return None
    is_done = requests.read().get(request.name)
    if is_done is None and not asked(request.name).path.exists():
        return None
    if is_done is False:
        await carry_out(request)
        requests.update(**{request.name: True})
    return request


async def _observe(
    project: "MemoryCoordinator", messages: Sequence[Message], source: str, *, whole: bool
) -> None:
    """If the messages are refused, halves of them are tried, down to the one that is at fault."""
    try:
        await project.observe(messages, source=source, cycle=False, whole=whole)
    except InvalidInput as refusal:
        # This raises if the call itself is at fault, and then no message may be skipped.
        await project.observe([], source=source, cycle=False)
        if len(messages) == 1:
            warn(f"a message cannot be stored, and was skipped: {refusal}")
            return
        middle = len(messages) // 2
        await _observe(project, messages[:middle], source, whole=whole)
        await _observe(project, messages[middle:], source, whole=False)


def new_pieces(transcript: Path, place: Note) -> Iterator[tuple[bool, Piece, Echoes]]:
    """The unread messages of a log a piece at a time, each with whether it is the log's first.

    The `Echoes` know the log up to the piece, and are to be given its messages. A piece counts as
    read once the next is asked for, so a hook that fails to store one gets it again.
    """
    with transcript.open("rb") as file:

        def digest_before(offset: int) -> str:
            """Of the lines' structure alone, or a guess of a secret could be tested against it."""
            file.seek(max(0, offset - _CHECKED_BYTES))
            return digest(_NOT_STRUCTURE.sub(b" ", file.read(min(offset, _CHECKED_BYTES))))

        saved = place.read()
        start = saved.get("offset", 0)
        if digest_before(start) != saved.get("before"):  # the log was written anew
            start = 0
        echoes = Echoes()
        for offset, spans in saved.get("told", ()) if start else ():
            file.seek(offset)
            with suppress(ValueError):  # that line has been changed since
                if message := _message(file.readline(LINE_BYTES + 1)):
                    echoes.recall(offset, message, spans)
        while True:
            file.seek(start)
            messages, end = _piece(file)
            if end == start:
                return
            if messages:
                yield start == 0, messages, echoes
            place.update(offset=end, before=digest_before(end), told=echoes.places, timeouts=0)
            start = end


def _piece(file: BinaryIO) -> tuple[Piece, int]:
    """The next messages, and the offset after them."""
    messages: Piece = {}
    skipped: dict[str, int] = {}
    characters, end = 0, file.tell()
    while characters < _PIECE_CHARACTERS and len(messages) < _PIECE_MESSAGES:
        line = file.readline(LINE_BYTES + 1)
        try:
            message = _message(line)
        except ValueError as cause:
            if len(line) > LINE_BYTES:
                while line and not line.endswith(b"\n"):
                    line = file.readline(LINE_BYTES)
            if not line.endswith(b"\n"):  # the log's end, or a line that the host is still writing
                break
            skipped[str(cause)] = skipped.get(str(cause), 0) + 1
        else:
            if message is not None and (message.role or message.shell):
                messages[end] = message
                characters += len(message.text)
        end = file.tell()
    for reason, count in skipped.items():
        warn(f"{count} of the transcript's new lines were skipped: {reason}.")
    return messages, end


def _message(line: bytes) -> Message | None:
    """None for a blank line. Raises `ValueError`, with a cause that quotes nothing."""
    if len(line) > LINE_BYTES:
        raise ValueError(f"a line may have {LINE_BYTES >> 20} MiB at most")
    if line.isspace():
        return None
    try:
        message = message_of(json.loads(line.decode("utf-8-sig", "replace"), strict=False))
    except (ValueError, RecursionError):
        raise ValueError("they are not messages in JSON") from None
    if message.role not in ("user", "assistant"):
        return replace(message, text="")
    if len(message.text) > MESSAGE_CHARACTERS:
        raise ValueError(f"a message may have {MESSAGE_CHARACTERS:,} characters at most")
    return message
