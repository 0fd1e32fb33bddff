"""A person as the memory knows them: their profile with its sources, and their conversations.

It counts no reads.
"""

from collections.abc import AsyncIterator
from datetime import UTC, datetime

import msgspec

from continuum import ContinuumMemory, Entry, Scope
from continuum.memory import inside
from continuum.model import turns
from continuum.model.ageing import is_archived
from continuum.model.filters import Filters
from continuum.model.record import Record
from coordinator.budget import estimate_tokens
from coordinator.coordinator import MemoryCoordinator
from coordinator.prompts.profile import written

_PROFILE_TOKENS = 100_000  # room for all that `user_profile` reads
_OPENING, _MESSAGE = 200, 4000  # characters


class Occasion(msgspec.Struct):
    """When and where a person said something. `turn` is the key of the message."""

    conversation: str
    turn: str
    at: datetime


class SourcedLine(msgspec.Struct):
    """A line of the profile. `said` is empty if its entry came from no stored conversation.

    `rewordings` are the other entries that say the same. One of them takes over the line if its
    entry goes, so whoever forgets or corrects the line must retire them too.
    """

    section: str
    words: str
    entry: Entry
    said: list[Occasion]
    rewordings: list[Entry]


class Conversation(msgspec.Struct):
    """The turns of one session. `opening` is the start of the user's first that is in use."""

    name: str
    started: datetime
    ended: datetime
    turns: int
    opening: str


class Conversations(msgspec.Struct):
    """A page of the `total`, with the one that was last spoken in first."""

    total: int
    conversations: list[Conversation]


class Utterance(msgspec.Struct):
    """A turn. `text` is its start, and null if it has been retracted or replaced."""

    key: str
    scope: Scope
    speaker: str | None
    by_user: bool
    at: datetime
    text: str | None
    truncated: bool


class Utterances(msgspec.Struct):
    """A conversation's turns from `offset` on, of its `total`, oldest first."""

    total: int
    offset: int
    turns: list[Utterance]


async def profile(coordinator: MemoryCoordinator) -> list[SourcedLine]:
    storage, viewpoint = inside(coordinator.memory)
    storage.check_open()
    _, rows = await written(storage, viewpoint, _PROFILE_TOKENS, estimate_tokens, keys=False)
    sourced = []
    for statement, line in rows:
        record = statement.record
        twins = {twin.id: storage.entry(twin) for twin in statement.twins if twin.id != record.id}
        quoting = [record] if record.is_turn else await storage.lineage.turns_of(record)
        own = (t for t in quoting if t.by_user and t.created_by.profile == viewpoint.profile)
        said = [Occasion(_name(t), t.key, _time(t)) for t in sorted(own, key=_order)]
        entry = storage.entry(record)
        sourced.append(SourcedLine(line.section, line.words, entry, said, list(twins.values())))
    return sourced


async def conversations(memory: ContinuumMemory, offset: int, limit: int) -> Conversations:
    found: dict[str, Conversation] = {}
    async for turn in _turns(memory):
        name, at = _name(turn), _time(turn)
        each = found.pop(name, None) or Conversation(name, at, at, 0, "")
        found[name] = each  # in the order of writing, which decides between equal times
        each.started, each.ended = min(each.started, at), max(each.ended, at)
        each.turns += 1
        if not each.opening and turn.by_user and turn.in_prompts and not is_archived(turn):
            each.opening = turn.content[:_OPENING]
    latest = sorted(found.values(), key=lambda each: each.ended)[::-1]
    return Conversations(len(latest), latest[offset : offset + limit])


async def conversation(
    memory: ContinuumMemory, name: str, offset: int, limit: int, around: str | None
) -> Utterances:
    """With `around`, the page that holds the turn with that key, if there is one."""
    said = [(_order(t), _utterance(t)) async for t in _turns(memory) if _name(t) == name]
    ordered = [each for _, each in sorted(said, key=lambda pair: pair[0])]
    pages = (place - place % limit for place, each in enumerate(ordered) if each.key == around)
    offset = next(pages, offset)
    return Utterances(len(ordered), offset, ordered[offset : offset + limit])


async def _turns(memory: ContinuumMemory) -> AsyncIterator[Record]:
    """The turns that this profile observed, private or shared, in the order of writing.

    All are read, since an edited turn has its editor's session, and a filter would miss it.
    """
    storage, viewpoint = inside(memory)
    owners = [owner.id for owner in viewpoint.owners]
    async for record in storage.records(viewpoint.namespace, owners, Filters(tags=(turns.TURN,))):
        if record.is_turn and record.created_by.profile == viewpoint.profile:
            yield record


def _name(turn: Record) -> str:
    return turn.created_by.session or ""


def _time(turn: Record) -> datetime:
    return datetime.fromtimestamp(turn.when, UTC)


def _order(turn: Record) -> tuple[float, int]:
    return turn.when, turn.position


def _utterance(turn: Record) -> Utterance:
    text = None if is_archived(turn) else turn.content[:_MESSAGE]
    truncated = text is not None and len(turn.content) > _MESSAGE
    return Utterance(turn.key, turn.scope, turn.author, turn.by_user, _time(turn), text, truncated)
