"""A batch: frozen operations on one namespace, applied all or not at all."""

from collections.abc import Mapping
from typing import Any

import msgspec

from continuum.model.ageing import Reading
from continuum.model.audit import Deed
from continuum.model.entry import DURABLE, Scope
from continuum.model.graph_batch import GraphOperation
from continuum.model.record import Owner, Record, Writer, digest


class Swap(msgspec.Struct, frozen=True):
    """Give a mark a new value. Unless it has the `old` one, the batch raises `Conflict`."""

    mark: str
    old: str
    new: str


class Put(msgspec.Struct, frozen=True):
    """Write a record. It takes a new stamp, unless it is a promoted draft that brings its own.

    `expect` is the version that must be current, 0 for none, or the batch raises `Conflict`.
    `adjacent` stamps the write just above that version, so that it cannot bury a medium write
    that it never saw. `merge` keeps the standing of a copy that has the same content.
    `restored` keeps the record's state as given, and `past` becomes its history. `marks` are
    hashes by which `observe` knows a message again. They outlive the entry. `follows` says that a
    turn only follows its findings, and `purge` drops the entry's history and vectors.
    `ends_turn` names a profile whose cycle the commit advances.
    """

    record: Record
    expect: int | None = None
    adjacent: bool = False
    merge: bool = False
    restored: bool = False
    past: tuple[Record, ...] = ()
    deed: Deed | None = None
    marks: tuple[str, ...] = ()
    swap: Swap | None = None
    follows: bool = False
    purge: bool = False
    ends_turn: str | None = None


class Delete(msgspec.Struct, frozen=True):
    """Remove a key from every tier, with its history, vectors and quotations."""

    owner: Owner
    key: str
    expect: int | None = None
    deed: Deed | None = None


class Move(msgspec.Struct, frozen=True):
    """Change a record's state under the same version.

    It is skipped unless the version, tier and heat are still those of `record`, so a move happens
    once however many workers try it; with `strict`, a skip raises `Conflict` instead. `done`
    clears `Todo` flags. A move without a `reason` is bookkeeping and leaves no trace.
    """

    record: Record
    changes: Mapping[str, Any] = {}
    reason: str = ""
    done: int = 0
    strict: bool = False
    deed: Deed | None = None


class Touch(msgspec.Struct, frozen=True):
    """Count reads, if this version is still there."""

    record: Record
    reading: Reading


class Reclaim(msgspec.Struct, frozen=True):
    """Store what the clock has already decided for a record, or with `evict` drop a draft."""

    record: Record
    evict: bool = False


EntryOperation = Put | Delete | Move | Touch | Reclaim
Operation = EntryOperation | GraphOperation


class Batch(msgspec.Struct, frozen=True):
    namespace: str
    operations: tuple[Operation, ...]

    @property
    def must_last(self) -> bool:
        """Whether it has to survive a power cut. Drafts, reads and ageing need not."""
        return any(map(_must_last, self.operations))


def _must_last(operation: Operation) -> bool:
    if isinstance(operation, Put):
        return operation.record.durable
    if isinstance(operation, Move):
        return operation.strict  # a caller's own, such as a pin
    return not isinstance(operation, Touch | Reclaim)


class Erasure(msgspec.Struct, frozen=True):
    """All that a `namespace`, `profile` or `session` wrote, or a session's own `scope`.

    With `of_profile`, only what that profile wrote in the session.
    """

    namespace: str
    field: str
    name: str = ""
    of_profile: str | None = None

    @property
    def id(self) -> str:
        narrowed = () if self.of_profile is None else (self.of_profile,)
        return digest("erased", self.field, self.name, *narrowed)

    def covers(self, record: Record) -> bool:
        return record.namespace == self.namespace and self in erasures_over(record)

    def names(self, writer: Writer) -> bool:
        """Whether this erases that profile, or that session."""
        return self in _erasures_of(self.namespace, writer)


def _erasures_of(namespace: str, writer: Writer) -> list[Erasure]:
    found = [Erasure(namespace, "profile", writer.profile)]
    if writer.session is not None:
        found.append(Erasure(namespace, "session", writer.session))
        found.append(Erasure(namespace, "session", writer.session, writer.profile))
    return found


def erasures_over(record: Record) -> list[Erasure]:
    namespace = record.namespace
    found = [Erasure(namespace, "namespace")]
    if record.session is not None and record.scope is Scope.SESSION:
        found.append(Erasure(namespace, "scope", record.session))
    for writer in filter(None, (record.writer, record.creator, *record.editors)):
        found += _erasures_of(namespace, writer)
    return found


class Change(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """One line of a change feed. It holds hashes, so that a delete leaves no text behind.

    `type` is an `Event` type, or `state` or `vector`, which only search indexes care about.
    A removal names its `key` only while someone listens for events.
    """

    type: str
    id: str
    owner: str
    reason: str = ""
    scope: Scope | None = None
    key: str | None = None


def lifts(move: Move) -> bool:
    """Whether the move takes a draft into a durable tier."""
    return not move.record.durable and move.changes.get("tier") in DURABLE


def target(operation: Operation) -> tuple[Owner, str]:
    if isinstance(operation, Delete):
        return operation.owner, operation.key
    assert not isinstance(operation, GraphOperation)
    return operation.record.owner, operation.record.key
