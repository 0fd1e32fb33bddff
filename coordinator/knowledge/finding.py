"""Finding debates as people look for them: by a few typed letters, and while they still run."""

from dataclasses import dataclass
from datetime import UTC, datetime

from continuum import Kind
from continuum.engine.storage import Storage
from continuum.model import debates
from continuum.model.ageing import is_hidden
from continuum.model.filters import Filters
from continuum.model.record import Record
from coordinator.knowledge import consensus, details

_SHORTEST_PART = 3  # characters
_LONGEST_PART = 3  # words. Looking for a part reads every debate, and a whole question is none.


@dataclass(frozen=True, slots=True)
class DebateInProgress:
    """A debate that has not concluded. `round` is the one in progress, and `turns` counts all."""

    id: str
    topic: str
    round: int
    turns: int
    updated_at: datetime


def _mentions(record: Record, part: str) -> bool:
    texts = (debates.debate_id_of(record) or "", record.content)
    return any(part.casefold() in text.casefold() for text in texts)


async def concluded(
    storage: Storage, namespace: str, topic: str, limit: int, *, archived: bool
) -> list[Record]:
    """The consensus records nearest to a topic, and then the newest that have it inside a word."""
    nearest = await consensus.similar(storage, namespace, topic, limit, archived=archived)
    found = {hit.record.key: hit.record for hit in nearest}
    part = topic.strip()
    if len(found) < limit and len(part) >= _SHORTEST_PART and len(part.split()) <= _LONGEST_PART:
        owners, filters = (
            [consensus.shared(namespace).id],
            Filters(kinds=frozenset({Kind.CONSENSUS})),
        )
        async for record in storage.records(namespace, owners, filters, reverse=True):
            if _mentions(record, part) and (archived or not is_hidden(record, storage.settings)):
                found.setdefault(record.key, record)
                if len(found) == limit:
                    break
    return list(found.values())


async def in_progress(storage: Storage, namespace: str, topic: str) -> list[DebateInProgress]:
    """Those with every word of `topic` somewhere in their own or in their id, the latest first."""
    found = []
    for header in await _headers(storage, namespace):
        if all(_mentions(header, word) for word in topic.split()):
            facts, at = header.metadata or {}, datetime.fromtimestamp(header.updated_at, UTC)
            found.append(
                DebateInProgress(
                    facts["debate"], header.content, facts["round"], facts["turns"], at
                )
            )
    return sorted(found, key=lambda each: (each.updated_at, each.id), reverse=True)


async def _headers(storage: Storage, namespace: str) -> list[Record]:
    """A debate's stored header is erased with its opener, and then only its turns show it."""
    shared = consensus.shared(namespace)
    filters = Filters(
        prefix=debates.PREFIX, kinds=frozenset({Kind.STATUS}), where=(("turns", "$gte", 0),)
    )
    headers = {}
    async for record in storage.records(namespace, [shared.id], filters):
        name = debates.debate_id_of(record)
        if name is not None and record.key == debates.key_of(name, "open"):
            headers[name] = record
    for name in await storage.sql.holdings.unconcluded_debates(shared):
        if name not in headers and (rebuilt := await details.header(storage, namespace, name)):
            headers[name] = rebuilt
    return list(headers.values())
