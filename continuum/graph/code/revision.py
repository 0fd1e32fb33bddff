"""The operations that bring the graph from the last run's state to the project's present one."""

from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from continuum.graph.code import readings, renames
from continuum.graph.code.drawing import Drawer, Drawing, Sketch
from continuum.graph.code.facts import Symbol
from continuum.graph.code.git import Commit
from continuum.graph.code.history import History
from continuum.graph.code.readings import Body, EdgeKey
from continuum.graph.code.renames import Spot
from continuum.graph.code.scan import ProjectScan
from continuum.graph.edits import Editor
from continuum.model.graph_batch import (
    DeleteEdge,
    DeleteReading,
    GraphOperation,
    MoveNode,
    PutNode,
    PutReading,
    RetireNode,
)
from continuum.model.record import digest


class Revision:
    def __init__(self, repository: str, survey: ProjectScan, editor: Editor, profile: str) -> None:
        self._repository = repository
        self._survey = survey
        self._editor = editor
        self._profile = profile
        self._drawer = Drawer(repository, survey)
        self._nodes: dict[str, PutNode] = {}
        self._bodies: dict[str, Body] = {}
        self._moves: dict[str, str] = {}
        self.present: set[str] = set()  # the nodes and edges of all that was drawn
        self.drawn: set[EdgeKey] = set()
        self.retired: set[str] = set()
        self.dropped: set[EdgeKey] = set()
        self.added: set[EdgeKey] = set()
        self.grew = False

    def _put(self, node: Sketch, at: float | None = None, *, keep: bool = False) -> None:
        self._nodes[node.id] = self._editor.node(*node, at=at, keep=keep)

    def file(self, path: str) -> None:
        survey = self._survey
        drawing, old, head = self._drawer.file(path), survey.old.body(path), survey.heads[path]
        marks = {}
        for node in (*drawing.nodes, *filter(None, [drawing.module])):
            marks[name := node.id] = digest(msgspec.json.encode(node).decode())[:12]
            if old.nodes.get(name) != marks[name]:
                self._put(node)
                self.grew = self.grew or name not in old.nodes
        if head.problem:  # what a half-typed edit hides has not gone, and keeps its history
            marks = dict.fromkeys(old.nodes, "") | marks
        self.present |= marks.keys()
        self.drawn.update(drawing.edges)
        self.retired |= old.nodes.keys() - marks.keys()
        self.dropped |= set(old.edges).difference(drawing.edges)
        self.added |= set(drawing.edges).difference(old.edges)
        self._bodies[path] = Body(survey.facts(path), marks, drawing.edges)
        module = drawing.module.id if drawing.module else ""
        survey.heads[path] = replace(head, module=module, needs=readings.packed(drawing.needs))

    def commit(self, commit: Commit, generation: int, history: History) -> None:
        drawing: Drawing = self._drawer.commit(
            commit, generation, history.modified(commit, self._exists)
        )
        for node in drawing.nodes:
            self._put(node, commit.at, keep=node.label == "Feature")
            self.present.add(node.id)
        self.added.update(drawing.edges)

    def _exists(self, spot: Spot) -> bool:
        path, symbol = spot
        return path in self._survey.heads and (
            not symbol or symbol in self._survey.facts(path).symbols
        )

    def removals(self, history: History | None) -> None:
        """Files that have gone, and whatever lives on under a new name."""
        survey = self._survey
        for path in survey.removed:
            self.retired |= survey.old.body(path).nodes.keys()
            self.dropped.update(survey.old.body(path).edges)
        if self.retired:
            self._follow(self._renamed_files(history), history)
            self.retired -= {head.module for head in survey.heads.values()}
        # Files that share a module also share its imports.
        modules = {edge[0] for edge in self.dropped if edge[1] == "IMPORTS"}
        for path, head in survey.heads.items() if modules else ():
            if head.module in modules and path not in self._bodies:
                self.dropped.difference_update(survey.old.body(path).edges)

    def _renamed_files(self, history: History | None) -> dict[str, str]:
        survey, old = self._survey, self._survey.old
        fresh = [path for path in survey.parsed if path not in old.heads]
        gone = {p: {s.text for s in old.body(p).facts.symbols.values()} for p in survey.removed}
        came = {p: {s.text for s in survey.parsed[p].symbols.values()} for p in fresh}
        pairs = renames.renamed_files(gone, came) | renames.sole_matches(
            {p: old.heads[p].blob for p in survey.removed if old.heads[p].blob},
            {p: survey.heads[p].blob for p in fresh},
        )
        for path in survey.removed if history else ():
            if history and (now := history.today((path, ""))) and now[0] in survey.heads:
                pairs[path] = now[0]
        return pairs

    def _follow(self, files: Mapping[str, str], history: History | None) -> None:
        survey, old = self._survey, self._survey.old
        gone: dict[Spot, Symbol] = {}
        came: dict[Spot, Symbol] = {}
        for path in (*survey.removed, *survey.parsed):
            before = old.body(path).facts.symbols
            after = survey.parsed[path].symbols if path in survey.parsed else {}
            gone |= {(path, name): s for name, s in before.items() if name not in after}
            came |= {(path, name): s for name, s in after.items() if name not in before}
        pairs = renames.renamed_symbols(gone, came)
        for spot in (*gone, *((path, "") for path in files)):
            options = (files.get(spot[0], spot[0]), spot[1]), history and history.today(spot)
            for now in options:
                if now and now != spot and self._exists(now):
                    pairs[spot] = now
        for spot, now in pairs.items():
            self._moves[self._drawer.id(spot, old.body(spot[0]).facts)] = self._drawer.id(now)
        living = {head.module for head in survey.heads.values()}
        for path, now_path in files.items():
            if old.heads[path].module not in living and survey.heads[now_path].module:
                self._moves[old.heads[path].module] = survey.heads[now_path].module
        self._moves = {was: to for was, to in self._moves.items() if was in self.retired}

    def operations(self) -> list[GraphOperation]:
        editor = self._editor
        return [
            *self._nodes.values(),
            *(DeleteEdge(*edge, self._profile) for edge in sorted(self.dropped - self.drawn)),
            *(MoveNode(old, new) for old, new in self._moves.items()),
            *map(RetireNode, sorted(self.retired - self.present - self._moves.keys())),
            *(editor.edge(*edge, strict=False) for edge in sorted(self.added)),
        ]

    def readings(self) -> Iterable[PutReading | DeleteReading]:
        survey = self._survey
        yield from (DeleteReading(self._repository, readings.row_id(p)) for p in survey.removed)
        for path, head in survey.heads.items():
            if path in self._bodies:
                yield readings.put(
                    self._repository, readings.row_id(path), head, self._bodies[path]
                )
            elif head != survey.old.heads[path]:
                yield readings.put(self._repository, readings.row_id(path), head)
