"""What happens when `remember` is given a text that it already has: nothing is taken away."""

from msgspec.structs import replace

from continuum.model import retirement
from continuum.model.ageing import traced
from continuum.model.entry import Kind, Tier
from continuum.model.errors import Conflict
from continuum.model.record import Life, Record, State

_HEIGHT = {tier: height for height, tier in enumerate(Tier)}
_WITH_DEADLINE = (Life.FIXED, Life.SLIDING)
_MOST_TAGS = 64
_MOST_REPEATS = 98


class KeyTaken(Conflict):
    """The key that a text hashes to holds another text, since its entry was edited."""


def same_text(one: Record, other: Record) -> bool:
    return one.content.strip() == other.content.strip()


def require_unedited(stored: Record | None, new: Record) -> None:
    if stored is not None and not same_text(stored, new):
        raise KeyTaken(f"{new.key!r} was edited, and holds another text.")


def restated(old: Record, new: Record) -> Record:
    """The entry after its text is added again. It gains what `new` gives, and keeps the rest."""
    was_retired = retirement.is_retired(old)
    if was_retired:
        old = retirement.unmarked(old)
    metadata = {**(old.metadata or {}), **(new.metadata or {})}
    # A text that is true again is so from now on, and not from the first time that it was said.
    occurred_at = None if was_retired else old.occurred_at
    record = replace(
        new,
        content=old.content,
        kind=old.kind if new.kind is Kind.FACT else new.kind,
        occurred_at=occurred_at if new.occurred_at is None else new.occurred_at,
        said_at=new.updated_at,
        position=old.position,
        tags=tuple(dict.fromkeys((*old.tags, *new.tags)))[:_MOST_TAGS],
        metadata=metadata or None,
        author=new.author or old.author,
        role=new.role if new.author else old.role,
        zone=old.zone if new.occurred_at is None else new.zone,
        repeats=_repeats(old, new),
    )
    was = old.state
    if _HEIGHT[was.tier] >= _HEIGHT[new.state.tier]:
        record = record.with_state(tier=was.tier, trail=was.trail, validated=was.validated)
    if was_retired:
        record = traced(record, new.updated_at, "remembered again")
    if new.state.confidence is None:
        record = record.with_state(confidence=was.confidence)
    if _outlasts(was, new.state):
        record = record.with_state(life=was.life, ttl=was.ttl, expires_at=was.expires_at)
    return record


def _repeats(old: Record, new: Record) -> tuple[float, ...]:
    """A finding counts the times that it was said. The first and the latest are kept."""
    if not (old.state.quoted and new.state.quoted):
        return old.repeats
    *earlier, _ = sorted((*old.repeats, old.said, min(new.repeats, default=new.said)))
    return (earlier[0], *earlier[1:][-_MOST_REPEATS:])


def _outlasts(old: State, new: State) -> bool:
    if old.life is Life.FOREVER:
        return True
    if new.life not in _WITH_DEADLINE:
        return False
    if old.life not in _WITH_DEADLINE:
        return True
    return (old.expires_at or 0) > (new.expires_at or 0)


def dated_like(old: Record, new: Record) -> Record:
    """A new version keeps the date of its text, unless the text has changed."""
    if old.content != new.content:
        return new if new.said_at is None else replace(new, said_at=None)
    return replace(new, said_at=old.updated_at if old.said_at is None else old.said_at)
