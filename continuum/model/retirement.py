"""Taking an entry that is no longer true into the archive, and bringing it back.

An entry that was replaced or retracted is *retired*. It is forgotten like one that aged out, but
its metadata says why, and it has a version of its own, so that `as_of` can see the time before.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from continuum.model import requests
from continuum.model.ageing import DISUSED, level, prior_state, renewed, restored_state, traced
from continuum.model.batch import Put
from continuum.model.entry import Heat, Kind, Tier
from continuum.model.record import Record
from continuum.model.settings import Settings

# Names in the metadata of a retired entry. They are part of the stored format.
SUPERSEDED_BY = "superseded_by"  # the successor's key
RETRACTED = "retracted"  # the reason, where there is no successor
BECAUSE = "replaced_because"  # the reason, where there is one
JUDGE = "judged_by"  # the judge's name, if a judge decided it
# In the metadata of a successor: the key that it replaced, or a list of several.
SUPERSEDES = "supersedes"

_MARKS = (SUPERSEDED_BY, RETRACTED, BECAUSE, JUDGE)
_ARCHIVED = {"tier": Tier.GLACIAL, "heat": Heat.FORGOTTEN, "validated": False, "pinned": False}
# These work only while they are in every prompt.
_STANDING = (Kind.PREFERENCE, Kind.CORRECTION, Kind.DECISION)
_MOST_NAMED = 100  # keys in `supersedes`


def is_retired(record: Record) -> bool:
    """Whether it was replaced or retracted, and not merely forgotten for its age."""
    if record.state.heat is not Heat.FORGOTTEN or record.metadata is None:
        return False
    return SUPERSEDED_BY in record.metadata or RETRACTED in record.metadata


def unmarked(record: Record) -> Record:
    """The record without the metadata that says why it was retired."""
    kept = {name: value for name, value in (record.metadata or {}).items() if name not in _MARKS}
    return replace(record, metadata=kept or None)


def archiving(
    stack: Sequence[Record], reason: str, marks: Mapping[str, Any], now: float, settings: Settings
) -> Put:
    """The write that retires an entry, if it is still at the version that was read.

    Keys and users' words go in `marks`, not `reason`. A reason is copied to the change feed, where
    deleting the entry would not reach it.
    """
    record = unmarked(requests.in_place(tuple(stack), now))
    record = replace(record, metadata={**(record.metadata or {}), **marks}, updated_at=now)
    before = prior_state(record.state, stack[0].state.heat)
    record = traced(record, now, reason, before=before, **_ARCHIVED)
    return Put(renewed(record, now, settings), stack[0].version)


def restoring(record: Record, now: float, settings: Settings) -> Put:
    """The write that brings a retired entry back, as it stood before."""
    revived = traced(unmarked(record), now, "restored", read_at=now, **restored_state(record))
    revived = replace(renewed(revived, now, settings), version=0, updated_at=now)
    return Put(revived, record.version)


def bare_marks(record: Record) -> dict[str, Any]:
    """The metadata that makes a record retired, without anyone's reasons."""
    marks = (record.metadata or {}) if is_retired(record) else {}
    if SUPERSEDED_BY in marks:
        return {SUPERSEDED_BY: marks[SUPERSEDED_BY]}
    return {RETRACTED: ""} if marks else {}


def replaced_keys(record: Record) -> tuple[str, ...]:
    """The keys of the entries that this one replaced. Metadata may hold anything, so it checks."""
    named = (record.metadata or {}).get(SUPERSEDES)
    keys = named if isinstance(named, list) else [named]
    return tuple(key for key in keys if isinstance(key, str))


def naming(successor: Record, keys: Sequence[str]) -> Record:
    """The successor, with these as the keys that it replaced."""
    metadata = {n: value for n, value in (successor.metadata or {}).items() if n != SUPERSEDES}
    distinct = list(dict.fromkeys(keys))[-_MOST_NAMED:]
    if distinct:
        metadata[SUPERSEDES] = distinct[0] if len(distinct) == 1 else distinct
    return replace(successor, metadata=metadata or None)


def succeeding(successor: Record, olds: Sequence[Record]) -> Record:
    """The successor, with these entries added to those that it replaced."""
    # A shared entry must not name a private one.
    keys = [old.key for old in olds if old.scope is successor.scope]
    return naming(successor, [*replaced_keys(successor), *keys])


def inheriting(successor: Record, olds: Sequence[Record]) -> Record:
    """What replaces a preference is a preference, or it would soon leave the prompt."""
    kinds = {old.kind for old in olds}
    prior_state = next((kind for kind in _STANDING if kind in kinds), None)
    if successor.kind is not Kind.FACT or prior_state is None:
        return successor
    return replace(successor, kind=prior_state)


def heat_then(past: Record, current: Record) -> Heat:
    """The heat under which `as_of` shows a past version of an entry."""
    if is_retired(past):
        return Heat.FORGOTTEN
    if is_retired(current) or level(current.state) == DISUSED:
        return Heat.WARM
    return current.state.heat
