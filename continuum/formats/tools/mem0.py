"""Reads what mem0's `get_all` and `search` return: `{"results": [...]}`, or the bare list."""

from collections.abc import Iterable, Iterator, Mapping

from continuum.formats import values
from continuum.formats.documents import Object, folded
from continuum.formats.files import BadFile, located
from continuum.formats.notes import Note
from continuum.formats.owners import user_of
from continuum.formats.tools.chats import objects
from continuum.model import checks
from continuum.model.entry import Kind
from continuum.model.errors import InvalidInput

_AROUND_RESULTS = frozenset({"results", "relations", "count", "next", "previous"})
_OWNERS = ("user_id", "agent_id", "app_id", "run_id", "actor_id")
_OWN_FIELDS = frozenset({*map(folded, _OWNERS), "hash", "categories"})


def is_mem0(record: object) -> bool:
    if not isinstance(record, Object):
        return False
    results, memories = record.get("results"), record.get("memories")
    if not isinstance(results, list):
        return any(map(_is_memory, memories if isinstance(memories, list) else [record]))
    if not results:
        return record.keys() <= _AROUND_RESULTS
    return any(isinstance(each, dict) and "memory" in each for each in results)


def _is_memory(item: object) -> bool:
    """Other tools' lists have a `memory` too, but not mem0's fields beside it."""
    return (
        isinstance(item, Object) and "memory" in item and not _OWN_FIELDS.isdisjoint(item.fields())
    )


def read_mem0(
    records: Iterable[tuple[int, object]], name: str, remarks: list[str]
) -> Iterator[Note]:
    """Each record is one memory or a page of them. `remarks` gets what the import will lack."""
    listed = empty = total = nobodys = 0
    goes_on = False
    for line, record in records:
        if not isinstance(record, Object) or not ("memory" in record or is_mem0(record)):
            raise BadFile(name, line, "this is not a memory, or an object with results.")
        field = "results" if "results" in record else "memories"
        memories = [record] if "memory" in record else list(objects(name, record, field))
        for memory in memories:
            listed += 1
            if not str(memory.get("memory", "absent") or "").strip():
                empty += 1
            elif memory.get("event") != "DELETE":  # `add` lists what it removed too
                with located(name, memory.line):
                    yield _memory(memory)
        if isinstance(record.get("relations"), list):
            users = {_as_node(user): user for user in map(user_of, memories) if user}
            for relation in objects(name, record, "relations"):
                with located(name, relation.line):
                    note = _relation(relation, users)
                if note.user or not users:
                    yield note
                else:
                    nobodys += 1
        total = max(total, record["count"] if isinstance(record.get("count"), int) else 0)
        goes_on = bool(record.get("next"))
    if empty:
        remarks.append(f"Passed over {empty:,} without text.")
    if nobodys:
        remarks.append(
            f"Passed over {nobodys:,} of its relations, which do not say whose they are. "
            "Save each user's `get_all` apart to import those."
        )
    if total > listed or goes_on:
        part = f"{listed:,} of {total:,} memories" if total > listed else "only some of the pages"
        remarks.append(f"The file has {part}. Save and import mem0's other pages too.")


def _as_node(name: object) -> str:
    """A name as mem0's graph spells it."""
    return str(name).lower().replace(" ", "_")


def _memory(memory: Object) -> Note:
    fields = memory.fields()  # the JavaScript client has `userId` and `createdAt`
    if not isinstance(fields.get("memory"), str):
        raise InvalidInput("a result needs a `memory` that is text.")
    owners = {owner: fields[folded(owner)] for owner in _OWNERS if fields.get(folded(owner))}
    created_at = values.instant("created_at", fields.get("createdat"))
    return Note(
        checks.content(fields["memory"]),
        Kind.FACT,
        memory.line,
        key=str(fields.get("id") or "") or None,
        user=user_of(memory),
        # mem0 leaves the subject out, as in "Likes tea", so a prompt must say whose it is.
        author=str(owners.get("user_id") or owners.get("agent_id") or "") or None,
        tags=values.tags(fields.get("categories")),
        metadata=(checks.metadata(fields.get("metadata")) or {}) | owners,
        created_at=created_at,
        occurred_at=values.instant("updated_at", fields.get("updatedat")) or created_at,
    )


def _relation(relation: Object, users: Mapping[str, str]) -> Note:
    """`users` are those of the memories beside it, by node. It is the only one's, or an end's."""
    source, verb = relation.get("source"), relation.get("relationship")
    target = relation.get("target") or relation.get("destination")
    if not (source and verb and target):
        raise InvalidInput("a relation needs a source, a relationship and a target.")
    text = f"{source} {verb} {target}".replace("_", " ")
    metadata = {"from": source, "relation": verb, "to": target}
    ends = list(users) if len(users) == 1 else [_as_node(source), _as_node(target)]
    user = next((users[end] for end in ends if end in users), None)
    return Note(text, Kind.FACT, relation.line, user=user, metadata=metadata)
