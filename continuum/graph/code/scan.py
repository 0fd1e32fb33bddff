"""What a project's files say now, and which of them must be resolved again since the last run."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from posixpath import basename

from msgspec.structs import replace

from continuum.graph.code import project
from continuum.graph.code.facts import Facts
from continuum.graph.code.layout import MANIFESTS, Layout
from continuum.graph.code.listing import blob_id
from continuum.graph.code.parsing import LARGEST, language_of, parse
from continuum.graph.code.readings import Head, Readings, Summary

Progress = Callable[[str, int, int], object]


def counted(stage: str, items: list[str], progress: Progress) -> Iterator[str]:
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item
    if items:
        progress(stage, len(items), len(items))


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LARGEST + 1)


class ProjectScan:
    """`parsed` has the files that are new or changed, and `stale` also those that they affect."""

    def __init__(
        self, root: Path, files: Mapping[str, str], old: Readings, was: Summary, progress: Progress
    ) -> None:
        self.old = old
        self.heads = {path: old.heads[path] for path in files if path in old.heads}
        self.removed = [path for path in old.heads if path not in files]
        self.parsed: dict[str, Facts] = {}
        self.manifests = {path: text for path, text in was.manifests.items() if path in files}
        unsure = [p for p, mark in files.items() if self._may_differ(p, mark)]
        for path in counted("files", unsure, progress):
            self._look(root, path, files[path])
        self.layout = Layout(root.name, self.heads, self.manifests)
        self.index = project.index_of(self.layout, {p: h.provides for p, h in self.heads.items()})
        self.stale = sorted(self._stale(root, was))

    def _may_differ(self, path: str, mark: str) -> bool:
        if (head := self.heads.get(path)) is None:
            return True
        matters = language_of(path) or basename(path) in MANIFESTS
        return bool(matters) and (not mark or head.mark != mark)

    def _look(self, root: Path, path: str, mark: str) -> None:
        known, language = self.heads.get(path), language_of(path)
        data, problem = b"", ""
        try:
            data = _read(root / path) if language or basename(path) in MANIFESTS else b""
        except OSError as error:
            mark, problem = "", f"cannot be read ({error.strerror})"
        if basename(path) in MANIFESTS:
            self.manifests[path] = data.decode("utf-8-sig", "replace")
        blob = blob_id(data) if language and not problem else ""
        if known is not None and known.blob == blob:
            self.heads[path] = replace(known, mark=mark)
            return
        facts = self.parsed[path] = parse(path, data) if blob else Facts(problem=problem)
        provides = sorted(set(facts.provides))
        self.heads[path] = Head(path, mark, blob, problem=facts.problem, provides=provides)

    def facts(self, path: str) -> Facts:
        return self.parsed.get(path) or self.old.body(path).facts

    def _stale(self, root: Path, was: Summary) -> set[str]:
        old, stale = self.old.heads, set(self.parsed)
        same_files = self.heads.keys() == old.keys()
        packages = any(basename(p).startswith("__init__.") for p in self.heads.keys() ^ old.keys())
        if packages or self.manifests != was.manifests or Path(was.root).name != root.name:
            return stale | {path for path in self.heads if language_of(path)}
        marks: set[int] = set()
        if not same_files or any(self.heads[p].provides != old[p].provides for p in stale):
            before = project.index_of(self.layout, {p: head.provides for p, head in old.items()})
            marks = project.changed_keys(before, self.index)
        self.old.load([*stale, *self.removed])
        for path in (*stale, *self.removed):
            now = self.parsed.get(path) or Facts()
            marks |= project.changed_names(path, self.old.body(path).facts, now)
        return stale | {
            path for path, head in self.heads.items() if marks and head.depends_on(marks)
        }
