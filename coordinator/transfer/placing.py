"""From notes to records, under keys that overwrite nothing and repeat nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from unicodedata import normalize

import msgspec
from msgspec.structs import replace

from continuum import Heat, Kind, Scope, Tier
from continuum.engine.storage import Storage
from continuum.formats.documents import folded
from continuum.formats.markdown.headings import heading_of
from continuum.formats.notes import Note
from continuum.model import checks, requests, turns
from continuum.model.ageing import IN_USE, UNREAD, traced
from continuum.model.filters import Filters
from continuum.model.record import Owner, Record, Viewpoint, digest
from coordinator.budget import one_line

_SELF_CONTAINED = 12  # words: a text this long means the same under any heading of another file
# The fields that say when a row holds, who wrote it and what it is about.
_TELLING = frozenset(
    {"occurredat", "createdat", "date", "timestamp", "author"}
    | {"name", "title", "subject", "person", "customer", "project"}
)
_field = lru_cache(maxsize=1024)(folded)
_Held = tuple[Record, dict[str, str]]


def record_of(
    note: Note,
    source: str,
    view: Viewpoint,
    scope: Scope,
    storage: Storage,
    cycles: Mapping[str, int],
) -> Record:
    """A durable entry. Raises `InvalidInput` as a put of the same would."""
    now = storage.now()
    writer = Viewpoint(
        checks.name("namespace", note.namespace or view.namespace),
        checks.name("profile", note.profile or view.profile),
        checks.name("session", note.session or view.session),
        view.round,
    )
    record = requests.put(
        writer,
        storage.settings,
        now,
        note.content,
        key=note.key or _text_key(checks.content(note.content), is_turn=note.is_turn),
        tier=Tier.SLOW if note.heat in IN_USE else Tier.GLACIAL,
        kind=note.kind,
        scope=note.scope or scope,
        tags=note.tags,
        metadata={"source": source} | note.metadata,
        author=note.author,
        confidence=note.confidence,
        ttl=None if note.expires_at is None else max(1, note.expires_at - now),
        index=note.index,
    ).record
    created = now if note.created_at is None else min(now, note.created_at)
    cycle = cycles.get(record.counter, 0) - note.idle_cycles
    record = replace(
        record,
        created_at=created,
        updated_at=created,
        occurred_at=note.occurred_at,
        base=note.base,
        half_life=note.half_life,
        role=note.role and checks.name("role", note.role),
        zone=note.zone and checks.time_zone("zone", note.zone),
        frame=note.frame and checks.name("frame", note.frame),
    )
    is_disused = note.disused and note.heat is Heat.FORGOTTEN
    return traced(
        record,
        now,
        f"{UNREAD} a long time before it was imported" if is_disused else "imported",
        heat=note.heat,
        expires_at=note.expires_at,
        pinned=note.pinned,
        resolved=note.resolved,
        reads=note.reads,
        read_at=now if note.read_at is None else min(now, note.read_at),
        read_cycle=cycle,
        review=None if note.heat is Heat.FORGOTTEN else cycle,
    )


def linked(turn: Record, keys: Iterable[str], findings: Mapping[str, Record]) -> Record:
    """The turn, with spans for those of the keys that `findings` has under their ids."""
    link = turns.with_origin if turn.by_user else turns.with_echoes
    for key in keys:
        if finding := findings.get(turn.owner.entry_id(key)):
            turn = link(turn, key, finding.content)
    return turn


def _text_key(content: str, *, is_turn: bool) -> str:
    return (f"{turns.TURN}:" if is_turn else "") + requests.content_key(content)


def _plain(record: Record) -> str:
    """The text, whichever way its spaces and accents were saved."""
    return normalize("NFC", one_line(record.content))


def _saying(record: Record) -> str:
    return digest(record.kind, _plain(record))


def _source(record: Record) -> str:
    return str((record.metadata or {}).get("source"))


def _is_keyless(record: Record) -> bool:
    return record.key == _text_key(record.content, is_turn=record.is_turn)


def _row(record: Record) -> tuple[Owner, str, str]:
    """What rows have in common if only their other fields can tell them apart."""
    return record.owner, "" if _is_keyless(record) else record.key, _saying(record)


class Placer:
    """Remembers what it has placed, so a dry run and a repeat in a later file come out right."""

    def __init__(self, storage: Storage, viewpoint: Viewpoint) -> None:
        self._storage = storage
        self._viewpoint = viewpoint
        # For a saying, the entries that have it, each with its `_fields`.
        self._said: dict[str, list[_Held]] = {}
        self._by_value: dict[tuple[str, str], dict[str, list[_Held]]] = {}  # for a saying's field
        # For a saying and a file, the headings that the file has it under.
        self._headings: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._placed: dict[str, Record] = {}
        # For each `_row`, the fields in which one file's repeats of it differ.
        self._varying: dict[tuple[Owner, str, str], frozenset[str]] = {}
        self._began = storage.now()

    def survey_rows(self, records: Iterable[Record]) -> None:
        """Take these for one file's rows, where a text on another date is another entry."""
        firsts: dict[tuple[Owner, str, str], Record] = {}
        for record in records:
            row = _row(record)
            self._varying.setdefault(row, frozenset())
            if (first := firsts.setdefault(row, record)) is not record:
                differing = self._fields(first).items() ^ self._fields(record).items()
                self._varying[row] |= {name for name, _ in differing}

    async def survey(self, records: Iterable[Record]) -> None:
        """Find which of these the view already says, under whatever key."""
        kinds: set[Kind] = set()
        self._by_value.clear()
        for record in records:
            kinds.add(record.kind)
            saying = _saying(record)
            self._said.setdefault(saying, [])
            if heading := heading_of(record):
                self._headings[saying, _source(record)].add(heading)
        view = self._viewpoint
        owners = [owner.id for owner in view.owners]
        if kinds:
            wanted = Filters(kinds=frozenset(kinds))
            async for held in self._storage.records(view.namespace, owners, wanted):
                if held.durable and (saying := _saying(held)) in self._said:
                    self._said[saying].append((held, self._fields(held)))

    async def place(self, batch: Sequence[Record]) -> list[Record]:
        """For each record of one namespace, the entry that already says it, or else a new one.

        Only a new one has version 0.
        """
        if not batch:
            return []
        namespace = batch[0].namespace
        refs: list[tuple[Owner, str]] = [(r.owner, key) for r in batch for key in self._keys(r)]
        stacks = [stack for stack in await self._storage.stacks(namespace, refs) if stack]
        held = {stack[0].id: stack for stack in stacks}
        past = await self._storage.sql.history(namespace, list(held)) if held else {}
        known = {name: (*stack, *past.get(name, ())) for name, stack in held.items()}
        return [self._placing(record, known) for record in batch]

    def _placing(self, record: Record, known: Mapping[str, Sequence[Record]]) -> Record:
        own, *spares = self._keys(record)
        keyless, telling = _is_keyless(record), self._telling(record)
        # Finding a row by its key spares a long log a comparison of every pair of rows.
        if telling and (copies := known.get(record.owner.entry_id(spares[-1]))):
            return copies[0]
        owners = (record.owner, Owner(record.namespace, Scope.SHARED, ""))
        for same, fields in reversed(self._candidates(_saying(record), telling)) if keyless else ():
            if _fits(fields, telling) and same.owner in owners and self._same_subject(same, record):
                return same
        for key in (own, *spares):
            name = record.owner.entry_id(key)
            earlier = self._placed.get(name)
            copies = [earlier] if earlier else known.get(name)
            if not copies:
                break
            # A spare key is made from the text, so whatever holds it once said the same.
            same_kind = keyless or earlier is not None
            same_text = key != own or any(_covers(copy, record, same_kind) for copy in copies)
            same_fact = same_text and (not keyless or self._same_subject(copies[0], record))
            same_row = not telling or any(_fits(self._fields(copy), telling) for copy in copies)
            if (same_fact and same_row) or key == spares[-1]:
                return replace(earlier, version=-1) if earlier else copies[0]
        self._placed[name] = record = replace(record, key=key)
        return record

    def _candidates(self, saying: str, telling: Mapping[str, set[str]]) -> list[_Held]:
        """The entries with this saying, narrowed by the field that rules out most of them."""
        narrowest = [held := self._said.get(saying, [])]
        for name, allowed in telling.items() if len(held) > 1 else ():
            if (index := self._by_value.get((saying, name))) is None:
                index = self._by_value[saying, name] = {}
                for each in held:
                    index.setdefault(each[1].get(name, ""), []).append(each)
            fitting = [index.get(value, []) for value in sorted(allowed)]
            narrowest = min(narrowest, fitting, key=lambda lists: sum(map(len, lists)))
        return [each for some in narrowest for each in some]

    def _keys(self, record: Record) -> list[str]:
        """Its own key, and spares for when another text, heading or row holds that."""
        start, saying = record.key[: checks.KEY_CHARACTERS - 9], _saying(record)
        keys = [record.key, f"{start}~{saying[:8]}"]
        if heading := heading_of(record):
            keys.append(f"{start}~{digest(saying, heading)[:8]}")
        if telling := self._telling(record):
            values = (f"{name}={max(each)}" for name, each in sorted(telling.items()))
            # Thousands of rows may share a text, so this hash is longer.
            ending = f"~{digest(saying, heading, *values)[:16]}"
            keys.append(record.key[: checks.KEY_CHARACTERS - len(ending)] + ending)
        return keys

    def _fields(self, record: Record) -> dict[str, str]:
        """Its metadata, author and times. One that was created by this import has no such time."""
        created = record.created_at if record.created_at < self._began else None
        times = {"occurredat": record.occurred_at, "createdat": created}
        fields = {_field(name): value for name, value in (record.metadata or {}).items()}
        fields |= {name: round(time) for name, time in times.items() if time is not None}
        fields |= {"author": record.author} if record.author else {}
        return {name: msgspec.json.encode(x, order="sorted").decode() for name, x in fields.items()}

    def _telling(self, record: Record) -> dict[str, set[str]]:
        """For each field that identifies a row, what its entry may have there. "" is no value."""
        varying = self._varying.get(_row(record))
        if varying is None:
            return {}
        fields = self._fields(record)
        # An id outlasts a change of date or author. An entry that names neither may be this row's.
        named = fields.keys() & _TELLING if _is_keyless(record) else ()
        telling = {name: {fields[name], ""} for name in named}
        return telling | {name: {fields.get(name, "")} for name in varying}

    def _same_subject(self, held: Record, record: Record) -> bool:
        """Whether it is one fact in both places: "Backups: nightly" may be said of two servers."""
        heading, held_heading = heading_of(record), heading_of(held)
        if heading == held_heading or not heading:
            return True
        if len(self._headings[_saying(record), _source(record)]) > 1:
            return False
        renamed = _source(held) == _source(record)
        return renamed or not held_heading or len(record.content.split()) >= _SELF_CONTAINED


def _fits(fields: Mapping[str, str], telling: Mapping[str, set[str]]) -> bool:
    return all(fields.get(name, "") in values for name, values in telling.items())


def _covers(copy: Record, record: Record, same_kind: bool) -> bool:
    """One text under two kinds' headings is two entries, but a key's kind may have been changed."""
    same_text = _plain(copy) == _plain(record)
    return same_text and (copy.kind is record.kind or not same_kind)
