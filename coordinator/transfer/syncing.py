"""Keeps a bank file and the store in step: hand edits go in, and the hot set comes out."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from anyio import to_thread

from continuum import Conflict, Heat, Scope
from continuum.engine.reader import Stack
from continuum.engine.storage import Storage
from continuum.formats.files import FILE_BYTES, BadFile, decode, located, numbered, replacing
from continuum.formats.markdown.reader import read_markdown
from continuum.formats.markdown.repeats import merge_repeats
from continuum.formats.notes import Note
from continuum.formats.values import words
from continuum.model import checks
from continuum.model.ageing import traced
from continuum.model.batch import Put
from continuum.model.entry import RESERVED_KINDS
from continuum.model.record import Record, Viewpoint, digest
from continuum.model.requests import Update, Write
from coordinator.budget import TokenCounter, one_line
from coordinator.heat import bank_text, marks, rules
from coordinator.heat.bank_text import Line
from coordinator.heat.cycle import visible_drafts
from coordinator.prompts import hot_set
from coordinator.transfer.importing import file_name
from coordinator.transfer.placing import Placer, record_of
from coordinator.transfer.reports import SyncReport

# What a person did to a bank file, worked out from what was last written to it. Pure.

_ALIKE = 0.6
_CUT = " …"


class Shown(NamedTuple):
    """An entry, and its line as the reader takes it."""

    line: Line
    note: Note


class Change(NamedTuple):
    """`fields` are those of the record, and `state` those of its state."""

    record: Record
    fields: dict[str, object]
    state: dict[str, object]


class Edits(NamedTuple):
    added: list[Note]
    changed: list[Change]
    removed: list[Record]


def mark(note: Note) -> str:
    """Stands for a line wherever it is in its section, and however it is wrapped."""
    return digest(note.kind, one_line(note.content), str(note.resolved))[:16]


def shown(lines: Iterable[Line]) -> list[Shown]:
    """A line that reads as a placeholder is left out, and so is never taken for removed."""
    ordered = bank_text.in_order(lines)
    text = bank_text.body(ordered)
    numbers = (n for n, row in enumerate(text.split("\n"), 1) if row.startswith("- "))
    at = dict(zip(numbers, ordered, strict=True))
    return [Shown(at[x.line], x) for x in read_markdown(text, "the bank") if x.line in at]


def compare(
    notes: Sequence[Note],
    written: Mapping[str, Sequence[str]],
    records: Mapping[str, Record],
    count_tokens: TokenCounter,
) -> Edits:
    """`written` has the ids behind each mark of the last sync, and `records` those that remain."""
    marks = {mark(note): note for note in notes}
    new = [note for name, note in marks.items() if name not in written]
    kept = {name for line in marks for name in written.get(line, ())}
    missing = {name: line for line, ids in written.items() if line not in marks for name in ids}
    lost = (records[name] for name in missing.keys() & records.keys() - kept)
    gone = shown(bank_text.line_of(record, count_tokens) for record in lost)
    # The store may already say what the person wrote, if an earlier sync stopped half way.
    agreed = {mark(old.note) for old in gone} & marks.keys()
    new = [note for note in new if mark(note) not in agreed]
    gone = [old for old in gone if mark(old.note) not in agreed]
    pairs = _paired(gone, new)
    changed = [_change(gone[old], new[place]) for old, place in pairs.items()]
    return Edits(
        [note for place, note in enumerate(new) if place not in pairs.values()],
        changed,
        [
            old.line.record
            for place, old in enumerate(gone)
            # If its text has changed since, nobody has seen the line that would be cooled.
            if place not in pairs and missing[old.line.record.id] == mark(old.note)
        ],
    )


def _paired(gone: Sequence[Shown], new: Sequence[Note]) -> dict[int, int]:
    scores = [
        (-score, old, place)
        for old, before in enumerate(gone)
        for place, note in enumerate(new)
        if (score := _likeness(before, note)) >= _ALIKE
    ]
    pairs: dict[int, int] = {}
    for _, old, place in sorted(scores):
        if old not in pairs and place not in pairs.values():
            pairs[old] = place
    return pairs


def _likeness(old: Shown, note: Note) -> float:
    before = old.note
    if one_line(note.content) == before.content:
        return 2.0
    editable = old.line.record.kind not in RESERVED_KINDS
    if note.kind is not before.kind or not editable or not (old.line.whole or _CUT in note.content):
        return 0.0
    if before.label and note.label and before.label != note.label:
        return 0.0
    left, right = _terms(before.content), _terms(note.content)
    ratio = SequenceMatcher(None, left, right, autojunk=False).ratio()
    extended = bool(left) and right[: len(left)] == left
    return max(ratio, _ALIKE) if extended or (before.label and note.label) else ratio


def _terms(text: str) -> list[str]:
    """Words, or characters in a script that has no spaces."""
    return [x for word in words(text).split() for x in (word if word >= "\u2e80" else [word])]


def _change(old: Shown, note: Note) -> Change:
    record = old.line.record
    fields: dict[str, object] = {}
    if one_line(note.content) != old.note.content:
        fields["content"] = note.content if old.line.whole else _spliced(old, note.content)
    if note.kind is not old.note.kind and record.kind not in RESERVED_KINDS:
        fields["kind"] = note.kind
    crossed = note.resolved != old.note.resolved
    return Change(record, fields, {"resolved": note.resolved} if crossed else {})


def _spliced(old: Shown, edited: str) -> str:
    """The part that the bank cut off goes back where the ellipsis stands."""
    unseen = one_line(old.line.record.content)[len(old.note.content) - len(_CUT) :]
    head, _, tail = edited.rpartition(_CUT)
    return head + unseen + tail


# Keeps a bank file and the store in step: hand edits go in, and then the hot set comes out.

# For each file, hashes of the lines last written to it, and of their entries. It holds no text.
_SECTION = "bank-files:1"
_TRIES = 5
Written = dict[str, list[str]]


class Sync:
    def __init__(
        self, storage: Storage, viewpoint: Viewpoint, count_tokens: TokenCounter, path: Path
    ) -> None:
        self._storage = storage
        self._viewpoint = viewpoint
        self._count_tokens = count_tokens
        self._path = path
        self._name = digest(ascii(path.resolve().as_posix()))
        self._touched: dict[str, list[str]] = {"added": [], "changed": [], "cooled": []}

    async def run(self, scope: Scope, footer: Callable[[int], Awaitable[str]]) -> SyncReport:
        stored = await self._storage.registry.get(_SECTION, self._name)
        written: Written | None = None if stored is None else json.loads(stored)
        for _ in range(_TRIES):
            found = await to_thread.run_sync(self._read)
            await self._take_in(decode(found, str(self._path)), written, scope)
            lines = await hot_set.bank_lines(self._storage, self._viewpoint, self._count_tokens)
            data = (bank_text.body(lines) + await footer(len(lines))).encode()
            if b"\r\n" in found:
                data = data.replace(b"\n", b"\r\n")
            now: Written = {}
            for each in shown(lines):
                now.setdefault(mark(each.note), []).append(each.line.record.id)
            original = None
            if written is None and found.strip() and found != data:
                with located(self._path):
                    original = numbered(self._path.with_name(f"{self._path.name}.orig"), found)
            if found == data or await to_thread.run_sync(self._replace, found, data):
                if now != written:
                    await self._storage.registry.put(_SECTION, self._name, json.dumps(now))
                added, changed, cooled = (tuple(dict.fromkeys(x)) for x in self._touched.values())
                return SyncReport(added, changed, cooled, found != data, original)
        raise Conflict(f"{self._path} keeps changing: sync it again.")

    def _read(self) -> bytes:
        with located(self._path):
            if not self._path.exists():
                return b""
            if not self._path.is_file():
                raise BadFile(self._path, None, "this is not a regular file.")
            with self._path.open("rb") as file:
                return file.read(FILE_BYTES + 1)

    def _replace(self, found: bytes, data: bytes) -> bool:
        """False if somebody has saved the file since it was read."""
        with located(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with replacing(self._path) as file:
                    file.write(data)
                    if self._read() != found:
                        raise Conflict
            except Conflict:
                return False
        return True

    async def _take_in(self, text: str, written: Written | None, scope: Scope) -> None:
        if not text.strip():  # an emptied file is an accident, not a wish to cool everything
            return
        notes = await to_thread.run_sync(read_markdown, text, str(self._path))
        await self._storage.flush()
        if written is None:
            found, stacks = Edits(merge_repeats(notes), [], []), {}
        else:
            stacks = await self._stacks([name for ids in written.values() for name in ids])
            tops = {name: stack[0] for name, stack in stacks.items()}
            found = compare(notes, written, tops, self._count_tokens)
        steps = await self._additions(found.added, scope, by_hand=written is not None)
        steps += [("changed", self._update(change)) for change in found.changed]
        for record in found.removed:
            if record.state.heat is Heat.HOT:
                stack = stacks[record.id]
                shadows = len(stack) > 1 and stack[-1].durable
                steps.append(("cooled", rules.cooling(record, "removed by hand", shadows=shadows)))
        with located(self._path):
            results = await self._storage.write(self._viewpoint, [write for _, write in steps])
        for (what, _), result in zip(steps, results, strict=True):
            if result is not None:
                self._touched[what].append(result.key)

    async def _stacks(self, ids: list[str]) -> dict[str, Stack]:
        """Another profile may have written the file last, and its entries are not ours to edit."""
        view = self._viewpoint
        stacks = await self._storage.load(view.namespace, ids)
        stacks |= await visible_drafts(self._storage, view)
        return {
            name: stack
            for name, stack in stacks.items()
            if stack[0].owner in view.owners and stack[0].state.heat is not Heat.FORGOTTEN
        }

    def _update(self, change: Change) -> Update:
        record, fields, state = change
        if "content" in fields:
            with located(self._path):
                checks.content(fields["content"])
        return Update(record.key, record.scope, fields, state | {"heat": Heat.HOT}, None)

    async def _additions(
        self, notes: list[Note], scope: Scope, *, by_hand: bool
    ) -> list[tuple[str, Write]]:
        """A new line becomes an entry. One that was typed back in makes its old entry hot."""
        if not notes:
            return []
        storage, view, now = self._storage, self._viewpoint, self._storage.now()
        # Another sync may have written the file, and stopped before it recorded that.
        lines = await hot_set.bank_lines(storage, view, self._count_tokens)
        current = {mark(each.note) for each in shown(lines)}
        notes = [note for note in notes if mark(note) not in current]
        cycles = await storage.cycles(view.namespace)
        records: list[Record] = []
        for note in notes:
            with located(self._path, note.line):
                records.append(record_of(note, file_name(self._path), view, scope, storage, cycles))
        placer = Placer(storage, view)
        await placer.survey(records)
        steps: list[tuple[str, Write]] = []
        for wanted, held in zip(records, await placer.place(records), strict=True):
            if held.version == 0:
                record = traced(held, now, rules.MADE_HOT) if by_hand else held
                steps.append(("added", Put(record, 0, restored=True)))
            elif by_hand and held.version > 0:
                (move,) = marks.make_hot((held,), now, cycles.get(held.counter, 0))
                steps.append(("added", move))
                if wanted.state.resolved and not held.state.resolved:
                    steps += [("changed", x) for x in marks.resolve((held,), now, 0)]
        return steps
