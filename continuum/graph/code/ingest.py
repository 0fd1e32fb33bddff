"""One run of ingestion: reading happens in a thread, and then the changes are written."""

import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio.from_thread
import anyio.to_thread
import msgspec

from continuum.graph.code import readings
from continuum.graph.code.git import Commit, Git, GitError
from continuum.graph.code.history import History, Symbols
from continuum.graph.code.listing import list_files
from continuum.graph.code.readings import SUMMARY, Readings, Summary
from continuum.graph.code.revision import Revision
from continuum.graph.code.scan import Progress, ProjectScan, counted
from continuum.graph.edits import Editor
from continuum.graph.reader import Reader
from continuum.graph.values import IngestReport, Problem
from continuum.model.errors import ContinuumError, InvalidInput
from continuum.model.graph_batch import INGESTED, DeleteReading, GraphOperation, node_id
from continuum.model.record import digest

_CHUNK = 2000  # operations a commit, so that other writers never wait long


class Request(NamedTuple):
    """`depth` is the number of commits to read, or -1 for all."""

    root: Path
    repository: str
    depth: int
    full: bool


class _Run:
    """The part that reads files and runs git. Each step of `progress` may also end it."""

    def __init__(
        self, request: Request, old: Readings, was: Summary, progress: Progress, reader: Reader
    ) -> None:
        self._request = request
        self._was = was
        self._progress = progress
        self._git = Git(request.root)
        listing = list_files(request.root, self._git)
        self.problems = listing.problems
        self.survey = survey = ProjectScan(request.root, listing.files, old, was, progress)
        editor = Editor(reader.host, reader.viewpoint)
        self.revision = Revision(request.repository, survey, editor, reader.viewpoint.profile)
        old.load(survey.stale)
        for path in counted("calls", survey.stale, progress):
            self.revision.file(path)
        self.summary = Summary(
            root=str(request.root), head=was.head, depth=was.depth, generation=was.generation,
            manifests=survey.manifests,
        )  # fmt: skip
        self.commits: list[Commit] = []
        self.dropped: list[str] = []
        history = None
        if listing.in_git and request.depth:
            try:
                history = self._history()
            except GitError as error:
                self.problems.append(Problem(".git", f"was not read: {error}"))
        self.revision.removals(history)
        self.readings = list(self.revision.readings())

    def _log(self, head: str) -> list[Commit]:
        was, depth = self._was, self._request.depth
        deep_enough = was.depth == -1 or 0 <= depth <= was.depth
        if was.head == head and deep_enough:
            return []
        try:
            commits = self._git.log(head, was.head, None) if was.head else []
        except GitError:  # the last commit that was read has been pruned
            commits, deep_enough = [], False
        self.dropped = [node_id("Commit", commit.hash) for commit in commits if commit.dropped]
        # On another branch, a symbol may be back whose history went with it.
        if was.head and deep_enough and not (self.dropped and self.revision.grew):
            return [commit for commit in commits if not commit.dropped]
        self.summary.depth = depth
        return self._git.log(head, "", None if depth == -1 else depth)

    def _history(self) -> History | None:
        head = self._git.head()
        self.commits = self._log(head) if head else []
        self.summary.head = head
        if not self.commits:
            return None
        commits = {commit.hash: commit for commit in self.commits}
        with self._git.blobs() as blobs:
            history = History(blobs, self._known_symbols())
            for name in counted("commits", list(commits), self._progress):
                history.add(commits[name])
        for commit in reversed(self.commits):
            self.summary.generation += 1
            self.revision.commit(commit, self.summary.generation, history)
        return history

    def _known_symbols(self) -> Callable[[str], Symbols | None]:
        survey = self.survey
        now = {head.blob: path for path, head in survey.heads.items()}
        before = {head.blob: path for path, head in survey.old.heads.items()}

        def known(blob: str) -> Symbols | None:
            if blob in now:
                return survey.facts(now[blob]).symbols
            return survey.old.body(before[blob]).facts.symbols if blob in before else None

        return known


async def _read(
    reader: Reader, request: Request, rows: Mapping[str, str], was: Summary, progress: Progress
) -> _Run:
    stopped = threading.Event()

    async def bodies(ids: list[str]) -> dict[str, str]:
        return await reader.stored.reading_bodies(request.repository, ids)

    def step(stage: str, done: int, total: int) -> None:
        if stopped.is_set():
            raise ContinuumError("Ingestion was cancelled.")
        progress(stage, done, total)

    def work() -> _Run:
        old = Readings(rows, lambda ids: anyio.from_thread.run(bodies, ids))
        return _Run(request, old, was, step, reader)

    try:
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
    finally:
        stopped.set()


async def _reconcile(reader: Reader, request: Request, run: _Run) -> None:
    """Without a record of the last run, what is left over is found in the graph itself."""
    revision, ours = run.revision, set()
    async for node in reader.all_nodes():
        properties = msgspec.json.decode(node.properties) if node.label in INGESTED else {}
        if properties.get("repository") != request.repository or node.viewer:
            continue
        if node.label != "Commit":
            ours.add(node.id)
        elif node.id not in revision.present and 0 < len(run.commits) != request.depth:
            run.dropped.append(node.id)
    revision.retired |= ours
    edges = await reader.edges(ours, ["CALLS", "IMPORTS", "CONTAINS"], forward=True)
    revision.dropped |= {(e.source, e.type, e.target) for e in edges if e.target in ours}


def _check_root(request: Request, was: Summary) -> None:
    """Two projects whose folders share a name must not replace each other unasked."""
    if was.root not in ("", str(request.root)) and Path(was.root).is_dir() and not request.full:
        raise InvalidInput(
            f"The repository {request.repository!r} was ingested from {was.root}: give this one "
            "another name, or ask for a full ingest to replace it."
        )


async def _write(reader: Reader, operations: Sequence[GraphOperation], progress: Progress) -> None:
    for start in range(0, len(operations), _CHUNK):
        await reader.host.write(reader.viewpoint, operations[start : start + _CHUNK])
        progress("writing", min(start + _CHUNK, len(operations)), len(operations))


async def ingest(reader: Reader, request: Request, progress: Progress) -> IngestReport:
    name = request.repository
    async with reader.host.alone(digest("ingest", reader.viewpoint.namespace, name)):
        rows = await reader.stored.reading_heads(name)
        was = readings.summary_of(rows)
        _check_root(request, was)
        if afresh := request.full or not was.version:
            rows, was = {}, Summary()
        run = await _read(reader, request, rows, was, progress)
        if afresh:
            await _reconcile(reader, request, run)
        if run.dropped:  # a commit that a plan landed as is worth keeping
            landed = await reader.edges(run.dropped, ["LANDED_AS"], forward=False)
            run.revision.retired |= set(run.dropped) - {edge.target for edge in landed}
        changes = await anyio.to_thread.run_sync(run.revision.operations)
        if changes or run.readings or run.summary != was:
            # The summary goes first and comes back last, so a run that is cut short is noticed.
            unfinished = DeleteReading(name, None if afresh else SUMMARY)
            finished = readings.put(name, SUMMARY, run.summary)
            await _write(reader, [unfinished, *changes, *run.readings, finished], progress)
    heads = run.survey.heads
    problems = [Problem(path, head.problem) for path, head in heads.items() if head.problem]
    return IngestReport(
        name,
        len(heads),
        len(run.survey.parsed),
        len(run.survey.removed),
        sum(len(facts.symbols) for facts in run.survey.parsed.values()),
        len(run.commits),
        tuple(sorted(run.problems + problems, key=lambda problem: problem.path)),
    )
