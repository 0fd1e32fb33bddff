"""The summary of an ended session. It lists its turns as sources, and so goes when one does."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from continuum.engine.storage import Storage
from continuum.model import requests, retirement, turns
from continuum.model.batch import Move, Put
from continuum.model.filters import Filters
from continuum.model.record import Life, Record, Source, Todo, digest
from coordinator.budget import one_line
from coordinator.extraction import redaction
from coordinator.extraction.messages import sound_text
from coordinator.judging.cases import writer_of
from coordinator.judging.verdicts import MalformedAnswer, called

_FEWEST_TURNS = 2
_MOST_TURNS = 300
_LONGEST = 2000  # characters


async def summarise(storage: Storage, summariser: Callable[..., object], marked: Record) -> None:
    """Write the summary of the session of a marked turn, and clear the mark.

    Raises:
        Conflict: A turn changed while the judge was writing, and nothing was stored.
    """
    done = Move(marked, done=Todo.SUMMARY)
    key = f"{turns.SUMMARY}:{digest(marked.profile, marked.session or '')[:24]}"
    (stored,) = await storage.stacks(marked.namespace, [(marked.owner, key)])
    said = await _turns_beside(storage, marked)
    if len(said) < _FEWEST_TURNS or (stored and retirement.is_retired(stored[0])):
        await storage.move(marked.namespace, [done])
        return
    text = await called(summariser, tuple(map(storage.entry, said)))
    if not isinstance(text, str) or not text.strip():
        raise MalformedAnswer("The judge's summary is not a text.")
    text = redaction.redacted(one_line(sound_text(text))[:_LONGEST])[0]
    # Every turn must be as it was read, so that a summary never quotes a deleted one.
    unchanged = [Move(turn, strict=True) for turn in said]
    await storage.write(writer_of(marked), [*unchanged, done, _summary(storage, key, text, said)])


async def _turns_beside(storage: Storage, marked: Record) -> list[Record]:
    """The latest turns of its session, oldest first."""
    wanted = Filters(archived=False, tags=(turns.TURN,), session=marked.session)
    said = []
    async for record in storage.records(marked.namespace, [marked.owner.id], wanted, reverse=True):
        if record.is_turn and record.durable and record.profile == marked.profile:
            said.append(record)
        if len(said) == _MOST_TURNS:
            break
    return said[::-1]


def _summary(storage: Storage, key: str, text: str, said: Sequence[Record]) -> Put:
    last, now = said[-1], storage.now()
    put = requests.put(
        writer_of(last),
        storage.settings,
        now,
        text,
        key=key,
        tier="slow",
        kind="status",
        scope=last.scope,
        tags=[turns.SUMMARY],
        ttl=None,
    )
    sources = tuple(Source(turn.id, turn.key, "") for turn in said)
    record = replace(put.record, sources=sources, occurred_at=last.said)
    deadlines = [turn.state.expires_at for turn in said if turn.state.expires_at is not None]
    if deadlines:  # it must not outlive the retention of any turn
        seconds = max(min(deadlines) - now, 1.0)
        record = record.with_state(life=Life.FIXED, ttl=seconds, expires_at=min(deadlines))
    return Put(record)
