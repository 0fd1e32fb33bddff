"""Importing files and folders: notes, conversations, exports and graphs."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from anyio import to_thread
from msgspec.structs import replace

from continuum import Conflict, ContinuumMemory, Scope, Tier
from continuum.formats.backup.lines import Counters, GraphPart, Observed
from continuum.formats.backup.reader import Item, Saved, read_backup
from continuum.formats.files import BadFile, located
from continuum.formats.notes import Note
from continuum.formats.sources import Format, Options, Skipped, Source, read_all
from continuum.graph.graph import dump, restoring
from continuum.memory import inside
from continuum.model import authorship
from continuum.model.ageing import settled
from continuum.model.audit import Action
from continuum.model.batch import Put
from continuum.model.record import Record, Viewpoint
from coordinator.forgetting import SpokenRequests
from coordinator.transfer import conversations
from coordinator.transfer.copying import Copying
from coordinator.transfer.placing import Placer, linked, record_of
from coordinator.transfer.reports import ImportedFile, ImportReport, Progress
from coordinator.transfer.selection import ANYWHERE, EVERYTHING, Bounds, Selection

# The graph's part in an import.

_IDENTITY = {
    "node": ("id",),
    "edge": ("source", "label", "target"),
    "link": ("owner", "key", "node"),
}


def _identity(item: Mapping[str, Any]) -> tuple[str, ...]:
    return item["type"], *(item[field] for field in _IDENTITY[item["type"]])


class GraphRestorer:
    """Adds the nodes, edges and links that a store lacks, and leaves the others as they are."""

    def __init__(self, memory: ContinuumMemory, *, dry_run: bool) -> None:
        self._memory = memory
        self._dry_run = dry_run
        self._held: dict[str, set[tuple[str, ...]]] = {}
        self.added = 0

    def check(self, part: GraphPart) -> None:
        restoring(self._memory.view(namespace=part.namespace).graph, part.item)

    async def restore(self, namespace: str, batch: Sequence[GraphPart]) -> None:
        if namespace not in self._held:
            found = dump(self._memory.view(namespace=namespace).graph, all_profiles=True)
            self._held[namespace] = {_identity(item) async for item in found}
        held, view = self._held[namespace], self._memory.view(namespace=namespace)
        storage, viewpoint = inside(view)
        graph, writes = view.graph, []
        for part in batch:
            expired = (part.item.get("expires_at") or float("inf")) <= storage.now()
            if not expired and (name := _identity(part.item)) not in held:
                held.add(name)
                writes.append(restoring(graph, part.item))
        if not self._dry_run:
            await storage.write(viewpoint, writes)
        self.added += len(writes)


# An import: read and check every file, and only then write.

_BATCH = 1000
_BATCH_BYTES = 8 * 1024 * 1024
_SILENT_LOG = "this log is empty, or a sub-agent's"
_T = TypeVar("_T")


def _batches(items: Iterable[_T]) -> Iterator[list[_T]]:
    """Bounded in bytes too, since one entry may hold a megabyte."""
    batch: list[_T] = []
    size = 0
    for item in items:
        batch.append(item)
        if isinstance(item, Saved):
            size += sum(record.size for record in (*item.stack, *item.past))
        if len(batch) == _BATCH or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def file_name(path: Path) -> str:
    """Without the bytes that a file system allows in a name and text does not."""
    return path.name.encode(errors="replace").decode()


def _on_owners(notes: Sequence[Note], importer: str) -> Iterator[str]:
    """What of a Markdown export changes its owner, or is shared."""
    for user, count in Counter(note.user for note in notes if not note.profile).items():
        if user not in (None, importer):
            yield f"The page of {user!r} gives {count:,} to the profile {importer!r}."
    if shared := sum(note.scope is Scope.SHARED for note in notes):
        yield f"The shared page gives {shared:,} to shared memory, which every profile reads."


class _Checked(NamedTuple):
    """A file that was found sound: what it holds, and the step that writes it."""

    kinds: Counter[str]
    records: list[Record]
    write: Callable[[], Awaitable[None]]
    remarks: list[str]


class Import:
    """One run. It writes in batches, and running it again finishes one that was interrupted.

    With `copy`, entries go to the namespace of `memory`, whichever the file names.
    """

    def __init__(
        self,
        memory: ContinuumMemory,
        progress: Progress,
        *,
        dry_run: bool,
        bounds: Bounds = ANYWHERE,
        selection: Selection = EVERYTHING,
        copy: bool = False,
    ) -> None:
        self._copying = Copying(memory.namespace) if copy else None
        self._selection = selection
        self._left_out: Counter[str] = Counter()  # entries, by namespace
        self._profiles_left_out: set[str] = set()
        self._bounds = bounds
        self._storage, self._viewpoint = inside(memory)
        self._progress = progress
        self._dry_run = dry_run
        self._placer = Placer(self._storage, self._viewpoint)
        self._to_forget = SpokenRequests(self._storage, doubts=False)
        self._graph = GraphRestorer(memory, dry_run=dry_run)
        self._counts: Counter[str] = Counter()
        self._namespaces: set[str] = set()
        self._restored: set[str] = set()
        self._ahead: dict[tuple[str, str], int] = {}

    async def run(self, path: Path, options: Options, scope: Scope) -> ImportReport:
        sources, skipped = await to_thread.run_sync(read_all, path, options)
        checked = []
        for source in list(sources):
            check = self._check_export if source.format is Format.CONTINUUM else self._check_notes
            left_out = self._left_out.total()
            found = await check(source, scope)
            is_silent = not found.kinds and self._left_out.total() == left_out
            if not is_silent or source.format is not Format.TRANSCRIPT:
                checked.append(found)
            elif source.path == path:
                raise BadFile(path, None, f"{_SILENT_LOG}.")
            else:
                sources.remove(source)
                skipped.append(Skipped(source.path, _SILENT_LOG))
        self._counts["total"] = sum(each.kinds.total() for each in checked)
        only_graph = self._counts["other lines"] and self._selection.profile is None
        if self._left_out and not self._counts["total"] and not only_graph:
            raise self._selection.found_nothing(self._left_out, self._profiles_left_out)
        self._advance(0)
        await self._placer.survey(record for each in checked for record in each.records)
        files = []
        for source, each in zip(sources, checked, strict=True):
            before = self._counts["added"]
            await each.write()
            added = self._counts["added"] - before
            kinds, remarks = dict(each.kinds), tuple(each.remarks)
            files.append(
                ImportedFile(
                    source.path, source.format.value, kinds, added, remarks, source.encoding
                )
            )
        counts = self._counts
        return ImportReport(
            added=counts["added"],
            existing=counts["done"] - counts["added"] - counts["expired"],
            differing=counts["differing"],
            expired=counts["expired"],
            graph=self._graph.added,
            namespaces=tuple(sorted(self._namespaces)),
            files=tuple(files),
            skipped=tuple(each.path for each in skipped),
            skip_reasons=tuple(each.reason for each in skipped),
            dry_run=self._dry_run,
            left_out=self._left_out.total(),
        )

    async def _check_export(self, source: Source, scope: Scope) -> _Checked:
        """An export's entries keep their own scopes, and are read again when they are written."""

        def count_kinds() -> Counter[str]:
            kinds: Counter[str] = Counter()
            for item in read_backup(source.path, self._graph.check):
                self._bounds.check_namespace(source.path, None, _run_of(item)[0])
                taken = self._selection.of(item) is not None
                if taken and self._copying:
                    self._copying.survey(source.path, item)
                if not isinstance(item, Saved):
                    self._counts["other lines"] += taken
                elif not taken:
                    self._left_out[item.stack[0].namespace] += 1
                else:
                    kinds[item.stack[0].kind.value] += 1
            return kinds

        self._bounds.check_restore(source.path)
        kinds = await to_thread.run_sync(count_kinds)
        return _Checked(kinds, [], partial(self._restore, source), [])

    def _takes(self, namespace: str | None, profile: str | None, entries: int) -> bool:
        """Whether the selection has this owner. If not, its `entries` count as left out."""
        if self._selection.takes(namespace, profile):
            return True
        self._left_out[namespace or self._viewpoint.namespace] += entries
        self._profiles_left_out.update([profile] if profile else ())
        return False

    async def _check_notes(self, source: Source, scope: Scope) -> _Checked:
        view = self._viewpoint
        for note in source.notes:
            self._bounds.check_note(source.path, note)
        notes = []
        for note in source.notes:
            if note.session:
                note = replace(note, session=self._bounds.session(note.session))
            if self._takes(note.namespace, note.profile, 1):
                notes.append(self._copying.note(source.path, note) if self._copying else note)
        namespaces = {note.namespace or view.namespace for note in notes}
        cycles = {name: await self._storage.cycles(name) for name in namespaces}
        name = file_name(source.path)

        def make_records() -> list[Record]:
            records = []
            for note in notes:
                with located(source.path, note.line):
                    at = cycles[note.namespace or view.namespace]
                    records.append(record_of(note, name, view, scope, self._storage, at))
            return records

        records = await to_thread.run_sync(make_records)
        if source.format in (Format.CSV, Format.ARC):
            await to_thread.run_sync(self._placer.survey_rows, records)
        kinds = Counter(record.kind.value for record in records)
        chats = await to_thread.run_sync(conversations.checked_chats, source, self._bounds)
        chats = [chat for chat in chats if self._takes(None, chat.profile, chat.turns)]
        kinds += Counter(turn=sum(chat.turns for chat in chats))
        remarks = list(source.remarks)
        if source.format is Format.MARKDOWN:
            remarks += _on_owners(notes, view.profile)
        if too_long := sum(chat.too_long for chat in chats):
            remarks.append(f"Left out {too_long:,} of its messages, each for being over 1 MiB.")

        async def write() -> None:
            await self._add_linked(notes, records)
            findings, withheld = await self._observe(chats, name, scope)
            kinds.update(findings)
            if withheld:
                remarks.append(f"Withheld a secret from {withheld:,} of its messages or findings.")

        return _Checked(kinds, records, write, remarks)

    async def _observe(
        self, chats: Sequence[conversations.Chat], name: str, scope: Scope
    ) -> tuple[Counter[str], int]:
        """The kinds of the new findings, which no check could count, and the secrets withheld."""
        findings: Counter[str] = Counter()
        withheld = 0
        for chat in chats:
            await self._enter(self._viewpoint.namespace)
            seen = await conversations.observe(
                self._storage,
                self._viewpoint,
                scope,
                name,
                chat,
                to_forget=self._to_forget,
                dry_run=self._dry_run,
            )
            findings.update(finding.kind.value for finding in seen.findings)
            withheld += seen.withheld
            self._counts["added"] += len(seen.turns) + len(seen.findings)
            self._counts["total"] += len(seen.findings)
            self._advance(chat.turns + len(seen.findings))
        return findings, withheld

    async def _enter(self, namespace: str) -> None:
        """The audit trail comes before the first write, so that it names an interrupted import."""
        if namespace not in self._namespaces and not self._dry_run:
            await self._storage.audit(namespace, Action.IMPORT, self._viewpoint)
        self._namespaces.add(namespace)

    def _advance(self, done: int) -> None:
        self._counts["done"] += done
        self._progress(self._counts["done"], self._counts["total"])

    async def _add_linked(self, notes: Sequence[Note], records: Sequence[Record]) -> None:
        """Findings come first, so that no turn is linked to one that the store lacks."""
        rows = [(record, note.findings) for note, record in zip(notes, records, strict=True)]
        quoted = {turn.owner.entry_id(key) for turn, keys in rows for key in keys}
        findings = (record.with_state(quoted=True) for record in records if record.id in quoted)
        held = {each.id: each for each in await self._add(findings) if each.state.quoted}
        await self._add(linked(each, keys, held) for each, keys in rows if each.id not in quoted)

    async def _add(self, records: Iterable[Record]) -> list[Record]:
        """Returns the entries that now say the same."""
        held = []
        for namespace, run in groupby(records, attrgetter("namespace")):
            for batch in _batches(run):
                live = [record for record in batch if settled(record, self._storage.now())]
                self._counts["expired"] += len(batch) - len(live)
                placed = await self._placer.place(live)
                await self._write(namespace, [Saved((new,)) for new in placed if not new.version])
                self._advance(len(batch))
                held += placed
        return held

    async def _write(self, namespace: str, saved: list[Saved]) -> None:
        """Create these keys. One that another process creates first is left to it."""
        await self._enter(namespace)
        view = self._viewpoint
        writer = Viewpoint(namespace, view.profile, view.session, None)
        while saved and not self._dry_run:
            self._to_forget.start_over()
            try:
                await self._storage.write(writer, [put for each in saved for put in _puts(each)])
                break
            except Conflict:
                if len(left := await self._absent(namespace, saved)) == len(saved):
                    raise
                saved = left
        self._counts["added"] += len(saved)

    async def _absent(self, namespace: str, saved: list[Saved]) -> list[Saved]:
        tops = [each.stack[0] for each in saved]
        held = await self._storage.stacks(namespace, [(top.owner, top.key) for top in tops])
        for top, stack in zip(tops, held, strict=True):
            self._counts["differing"] += bool(stack) and stack[0].content != top.content
        return [each for each, stack in zip(saved, held, strict=True) if not stack]

    async def _restore(self, source: Source) -> None:
        chosen = (self._selection.of(item) for item in read_backup(source.path))
        selected = (item for item in chosen if item is not None)
        batches = _batches(map(self._copying.item, selected) if self._copying else selected)
        counted = set[str]()
        while batch := await to_thread.run_sync(lambda: next(batches, None)):
            for (namespace, *_), items in groupby(batch, _run_of):
                run = list(items)
                # A namespace that never ran a cycle has no line of counters.
                unstated = [] if namespace in counted else [Counters(namespace)]
                counted.add(namespace)
                for counters in [item for item in run if isinstance(item, Counters)] or unstated:
                    await self._restore_counters(counters)
                if parts := [item for item in run if isinstance(item, GraphPart)]:
                    await self._enter(namespace)
                    await self._graph.restore(namespace, parts)
                await self._restore_entries(namespace, [x for x in run if isinstance(x, Saved)])
                await self._restore_marks([item for item in run if isinstance(item, Observed)])
        for namespace in () if self._dry_run else counted:
            await self._storage.lineage.link_turns(namespace)

    async def _restore_marks(self, lines: Sequence[Observed]) -> None:
        for line in () if self._dry_run else lines:
            marks = {mark: line.values.get(mark, "") for mark in line.marks}
            await self._storage.lineage.restore_marks(line.namespace, line.profile, marks)

    async def _restore_counters(self, counters: Counters) -> None:
        namespace = counters.namespace
        for profile, cycle in (await self._storage.cycles(namespace)).items():
            self._ahead[namespace, profile] = max(0, cycle - counters.cycles.get(profile, 0))
        if not self._dry_run:
            for profile, cycle in counters.cycles.items():
                await self._storage.advance_cycle(namespace, profile, cycle, ages_shared=False)
            await self._storage.inspection.raise_tallies(namespace, counters.moves)

    async def _restore_entries(self, namespace: str, saved: list[Saved]) -> None:
        now, live = self._storage.now(), {}
        for each in saved:
            stack = tuple(self._as_idle(copy) for copy in each.stack if settled(copy, now))
            if not stack:
                self._counts["expired"] += 1
            elif (name := stack[0].id) not in self._restored:
                live[name] = Saved(stack, each.past)
        if self._dry_run:  # a real run finds its earlier batches in the store
            self._restored.update(live)
        if live:
            await self._write(namespace, await self._absent(namespace, list(live.values())))
        self._advance(len(saved))

    def _as_idle(self, record: Record) -> Record:
        """In a store that has run more cycles, an entry stays as idle as it was, and no more."""
        ahead, state = self._ahead.get((record.namespace, record.counter)), record.state
        if not ahead:
            return record
        return record.with_state(
            read_cycle=state.read_cycle + ahead,
            review=None if state.review is None else state.review + ahead,
            recent=tuple(cycle + ahead for cycle in state.recent),
        )


def _run_of(item: Item) -> tuple[str, object]:
    """Fast entries are written after the others of a batch, so they get batches of their own."""
    if isinstance(item, Saved):
        return item.stack[0].namespace, item.stack[0].state.tier is Tier.FAST
    return item.namespace, type(item)


def _puts(saved: Saved) -> list[Put]:
    """The lowest copy first, and only if the key is free; then each draft over it."""
    lowest, *drafts = reversed(saved.stack)
    past = saved.past if lowest.durable else ()
    if past:  # the first release's exports name no creator, who is the first version's writer
        lowest = authorship.succeeding(past[0], lowest)
        past = tuple(authorship.succeeding(past[0], version) for version in past)
    first = Put(lowest, 0, restored=True, past=past)
    return [first, *(Put(draft, restored=True) for draft in drafts)]
