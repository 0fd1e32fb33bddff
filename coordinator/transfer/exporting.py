"""An export: the store as JSON Lines, CSV or Markdown."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import ExitStack, aclosing, suppress
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from anyio import to_thread

from continuum import ContinuumMemory, Heat, Kind, OutcomeUnknown, Scope, TierUnavailable
from continuum.engine.reader import Stack
from continuum.engine.snapshots import NamespaceSnapshot, Snapshots, Stored
from continuum.engine.storage import Storage
from continuum.formats import sheet
from continuum.formats.backup.lines import Counters, GraphPart, Observed
from continuum.formats.backup.reader import Saved, Writer, written_by
from continuum.formats.files import BadFile, located, numbered, replacing
from continuum.formats.markdown import writer as pages
from continuum.memory import inside
from continuum.model import checks
from continuum.model.audit import Action, deed
from continuum.model.entry import ADAPTER_KINDS
from continuum.model.filters import Filters
from continuum.model.record import Record, Viewpoint
from coordinator.budget import TokenCounter
from coordinator.heat import bank_text, cycle
from coordinator.heat.bank_text import SECTIONS
from coordinator.transfer.reports import CompressReport, ExportReport, Progress

_GRAPH_PAGE = 500
_Each = AsyncIterator[NamespaceSnapshot]


class Output(StrEnum):
    JSONL = "jsonl"
    MARKDOWN = "markdown"
    CSV = "csv"


SUFFIXES = {".md": Output.MARKDOWN, ".markdown": Output.MARKDOWN, ".csv": Output.CSV}


async def export(
    memory: ContinuumMemory,
    target: Path | BinaryIO,
    format: str | None,
    namespace: str | None,
    profile: str | None,
    progress: Progress,
) -> ExportReport:
    """Write one namespace, or all. Without a `format`, a file's suffix decides."""
    storage, viewpoint = inside(memory)
    suffix = target.suffix.lower() if isinstance(target, Path) else ""
    output = checks.member("format", format or SUFFIXES.get(suffix, Output.JSONL), Output)
    with suppress(TierUnavailable):  # on a full disk, the last few reads go uncounted
        await storage.flush(namespace)
    if namespace is None:
        namespaces = sorted({*await storage.namespaces(), *await memory.namespaces()})
    else:
        namespaces = [namespace]
    # An export must work on a full disk too, so one that cannot be audited says so and goes on.
    unaudited: tuple[str, ...] = ()
    try:
        detail = output.value if profile is None else f"{output.value} of profile {profile}"
        if namespace is None:
            done = deed(Action.EXPORT, viewpoint)
            await storage.sql.audit.add_whole_export(namespaces, storage.now(), done, detail)
        else:
            await storage.audit(namespace, Action.EXPORT, viewpoint, detail)
    except (TierUnavailable, OutcomeUnknown):
        unaudited = ("audit",)
    work = Export(memory, namespaces, profile, progress)
    if isinstance(target, Path):
        await work.save(output, target)
    else:
        await work.write(output, target)
    missed = ("redis",) if work.missed_redis else ()
    degraded = tuple(dict.fromkeys(storage.inspection.degraded + missed + unaudited))
    return ExportReport(output.value, work.entries, work.graph, tuple(sorted(work.found)), degraded)


class Export:
    """One run, which reads each namespace as it is at one moment.

    `profile` narrows it to what that profile wrote.
    """

    def __init__(
        self,
        memory: ContinuumMemory,
        namespaces: list[str],
        profile: str | None,
        progress: Progress,
    ) -> None:
        self._storage = inside(memory)[0]
        self._namespaces = namespaces
        self._profile = profile
        self._progress = progress
        self.entries = self.graph = 0
        self.found: set[str] = set()
        self.missed_redis = False

    async def save(self, output: Output, path: Path) -> None:
        """Only its owner can read a new file, which holds every tenant's memory."""
        with located(path), ExitStack() as stack:
            if path.is_file():
                with path.open("rb") as old:
                    if old.read(15) == b"SQLite format 3":
                        raise BadFile(path, None, "this is a database. Export to another file.")
            stream = stack.enter_context(replacing(path, 0o600))
            await self.write(output, stream)
            await to_thread.run_sync(stack.close)  # syncing a large file would stall the loop

    async def write(self, output: Output, stream: BinaryIO) -> None:
        forms = {Output.JSONL: self._jsonl, Output.CSV: self._csv, Output.MARKDOWN: self._markdown}
        async with aclosing(await Snapshots.open(self._storage)) as snapshots:
            async for piece in forms[output](self._each_namespace(snapshots)):
                await to_thread.run_sync(stream.write, piece)
        stream.flush()

    async def _each_namespace(self, snapshots: Snapshots) -> _Each:
        for namespace in self._namespaces:
            snapshot = await snapshots.take(namespace)
            self.missed_redis |= snapshot.degraded
            yield snapshot

    def _wanted(self, stack: Stack) -> bool:
        return self._profile is None or written_by(stack, self._profile)

    async def _pages(
        self, snapshot: NamespaceSnapshot, *, history: bool = False
    ) -> AsyncIterator[list[Stored]]:
        async for page in snapshot.pages(self._wanted, history=history):
            self.entries += sum(bool(stored.stack) for stored in page)
            self.found.add(snapshot.namespace)
            yield page
            self._progress(self.entries, None)

    async def _jsonl(self, snapshots: _Each) -> AsyncIterator[bytes]:
        writer = Writer()
        yield writer.header()
        async for snapshot in snapshots:
            counters = await self._counters(snapshot)
            if counters.cycles or counters.moves:
                yield writer.item(counters)
            async for page in self._pages(snapshot, history=True):
                yield b"".join(writer.item(Saved(*stored)) for stored in page)
            # After the turns, so that an import that is cut short never marks one that it lacks.
            async for profile, marks in snapshot.marks():
                if self._profile in (None, profile):
                    values = {mark: value for mark, value in marks.items() if value}
                    yield writer.item(Observed(snapshot.namespace, profile, [*marks], values))
            lines = []
            async for item in snapshot.graph(self._profile):
                self.graph += 1
                self.found.add(snapshot.namespace)
                lines.append(writer.item(GraphPart(snapshot.namespace, item)))
                if len(lines) == _GRAPH_PAGE:
                    yield b"".join(lines)
                    lines = []
            if lines:
                yield b"".join(lines)
        yield writer.end()

    async def _counters(self, snapshot: NamespaceSnapshot) -> Counters:
        counters = Counters(snapshot.namespace, await snapshot.cycles(), await snapshot.moves())
        return counters if self._profile is None else counters.of_profile(self._profile)

    async def _csv(self, snapshots: _Each) -> AsyncIterator[bytes]:
        # Without the mark, Excel reads UTF-8 in the system's code page.
        yield sheet.csv_row(sheet.COLUMNS).encode("utf-8-sig")
        async for snapshot in snapshots:
            await self._storage.cycles(snapshot.namespace)  # an entry's importance depends on them
            async for page in self._pages(snapshot):
                tops = [stored.stack[0] for stored in page]
                yield "".join(map(sheet.entry_row, map(self._storage.entry, tops), tops)).encode()

    async def _markdown(self, snapshots: _Each) -> AsyncIterator[bytes]:
        gap = ""
        async for snapshot in snapshots:
            owned: dict[str, list[Record]] = defaultdict(list)
            async for page in self._pages(snapshot):
                for record in (stored.stack[0] for stored in page):
                    shared = record.scope is Scope.SHARED
                    owned["shared" if shared else f"`{record.profile}` profile"].append(record)
            for owner, records in sorted(owned.items()):
                title = f"`{snapshot.namespace}` namespace, {owner}"
                yield (gap + "".join(pages.page(title, records, SECTIONS))).encode()
                gap = "\n"


# Compressing the bank: a dated copy of the hot set, and then all the cooling that is due.

_HOT = Filters(kinds=frozenset(Kind) - ADAPTER_KINDS, heat=frozenset({Heat.HOT}))


async def compress(
    storage: Storage, viewpoint: Viewpoint, count_tokens: TokenCounter, folder: Path | None
) -> CompressReport:
    # The copy comes first, while the entries that are about to cool are still hot.
    path, archived = (None, 0) if folder is None else await _archive(storage, viewpoint, folder)
    begun = await cycle.rebalance(storage, viewpoint, count_tokens)
    finished = await cycle.finish(storage, viewpoint, count_tokens, begun)
    return CompressReport(path, archived, finished.moves)


async def _archive(storage: Storage, viewpoint: Viewpoint, folder: Path) -> tuple[Path, int]:
    """Write every hot entry, uncut, to a new file. Returns its path and the number of entries."""
    owners = [owner.id for owner in viewpoint.owners]
    hot = [record async for record in storage.records(viewpoint.namespace, owners, _HOT)]
    day = datetime.fromtimestamp(storage.now(), UTC).date()
    text = "".join(pages.page(f"Memory Bank, {day}", hot, bank_text.SECTIONS))
    with located(folder):
        folder.mkdir(parents=True, exist_ok=True)
        path = await to_thread.run_sync(numbered, folder / f"bank-{day}.md", text.encode())
    return path, len(hot)
