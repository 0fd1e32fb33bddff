"""A namespace's newest entries on a plane, where like ones lie together."""

import asyncio
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import asdict

from continuum import ContinuumMemory, Heat, Scope, Tier
from continuum.memory import inside
from continuum.model.ageing import IN_USE
from continuum.model.filters import Filters
from continuum.model.record import Record
from continuum.search.embedding.embedders import resolve

if TYPE_CHECKING:
    from coordinator.admin.vector_map import Chart, Matrix

_PREVIEW = 300
_COMPARED = 2000  # characters
_GUTTER = 0.05  # on each side of the border between two parts of the plane


class Member(msgspec.Struct):
    key: str
    scope: Scope
    profile: str
    session: str | None
    tier: Tier
    heat: Heat
    preview: str


class Point(Member):
    x: float
    y: float
    cluster: int


class Clusters(msgspec.Struct):
    """`labels` names each cluster. Without an embedder's vectors, `by_meaning` is false.

    `by_words` counts the entries that have no vector, such as those in a script that the model
    cannot read. They lie apart, on the right, grouped by the words that they share.
    """

    points: list[Point]
    labels: list[str]
    by_meaning: bool
    by_words: int


async def members(memory: ContinuumMemory, limit: int, *, all_profiles: bool) -> list[Member]:
    """The entries that `clusters` would place, for far less work."""
    return list(map(_member, await _newest(memory, limit, all_profiles)))


async def clusters(memory: ContinuumMemory, limit: int, *, all_profiles: bool) -> Clusters:
    """The newest `limit` hot and warm entries."""
    records = await _newest(memory, limit, all_profiles)
    vectors = await inside(memory)[0].vectors(records) if records else []
    rows = [chunks.mean(axis=0) for chunks in vectors if chunks is not None]
    read = [r for r, chunks in zip(records, vectors, strict=True) if chunks is not None]
    unread = [r for r, chunks in zip(records, vectors, strict=True) if chunks is None]
    spans = [(0.0, 1.0)] * 2
    if read and unread:
        border = min(0.85, max(0.15, 1 / (1 + math.sqrt(len(unread) / len(read)))))
        spans = [(0.0, border - _GUTTER), (border + _GUTTER, 1.0)]
    points: list[Point] = []
    labels: list[str] = []
    for part, known, (left, right) in zip((read, unread), (rows, None), spans, strict=True):
        if not part:
            continue
        drawn = await asyncio.to_thread(_chart, part, known)
        for record, (x, y), group in zip(part, drawn.places, drawn.groups, strict=True):
            x, cluster = round(left + x * (right - left), 4), len(labels) + group
            points.append(Point(**asdict(_member(record)), x=x, y=y, cluster=cluster))
        labels += drawn.labels
    return Clusters(points, labels, bool(read), len(unread))


async def _newest(memory: ContinuumMemory, limit: int, all_profiles: bool) -> list[Record]:
    storage, viewpoint = inside(memory)
    owners = None if all_profiles else [owner.id for owner in viewpoint.owners]
    records: list[Record] = []
    in_use = storage.records(viewpoint.namespace, owners, Filters(heat=IN_USE), reverse=True)
    async for record in in_use:
        if record.index:
            records.append(record)
        if len(records) == limit:
            break
    return records


def _member(r: Record) -> Member:
    state = r.state
    return Member(
        r.key, r.scope, r.profile, r.session, state.tier, state.heat, r.content[:_PREVIEW]
    )


def _chart(records: Sequence[Record], vectors: "Sequence[Matrix] | None") -> "Chart":
    """Without `vectors`, by the words that the texts share."""
    import numpy as np

    from coordinator.admin.vector_map import chart

    texts = [record.text[:_COMPARED] for record in records]
    rows = resolve("tfidf").embed(texts) if vectors is None else vectors
    return chart(texts, np.asarray(rows, np.float32))
