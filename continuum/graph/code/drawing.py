"""The nodes and edges for a file, or for a commit."""

from typing import Any, NamedTuple

from continuum.graph.code import history
from continuum.graph.code.facts import Facts
from continuum.graph.code.git import Commit
from continuum.graph.code.parsing import language_of
from continuum.graph.code.project import Project
from continuum.graph.code.readings import EdgeKey
from continuum.graph.code.renames import Spot
from continuum.graph.code.resolver import Resolver
from continuum.graph.code.scan import ProjectScan
from continuum.graph.plans import title
from continuum.model.graph_batch import node_id

_UNRESOLVED = 100
_MESSAGE = 2000


class Sketch(NamedTuple):
    """A node, before it has a writer and a time."""

    label: str
    key: str
    name: str
    properties: dict[str, Any]

    @property
    def id(self) -> str:
        return node_id(self.label, self.key)


class Drawing(NamedTuple):
    nodes: list[Sketch]
    edges: list[EdgeKey]
    module: Sketch | None = None
    needs: frozenset[int] = frozenset()


class Drawer:
    def __init__(self, repository: str, survey: ProjectScan) -> None:
        self._repository = repository
        self._survey = survey

    def key(self, spot: Spot) -> str:
        return f"{self._repository}/{spot[0]}" + (spot[1] and f"::{spot[1]}")

    def id(self, spot: Spot, facts: Facts | None = None) -> str:
        if not spot[1]:
            return node_id("File", self.key(spot))
        return node_id(
            (facts or self._survey.facts(spot[0])).symbols[spot[1]].label, self.key(spot)
        )

    def _module(self, path: str) -> Sketch:
        key, name = self._survey.layout.module(path)
        return Sketch("Module", self.key((key, "")), name, {"repository": self._repository})

    def file(self, path: str) -> Drawing:
        survey, language = self._survey, language_of(path)
        common = {"repository": self._repository, "path": path}
        if not language:
            return Drawing([Sketch("File", self.key((path, "")), path, common)], [])
        facts, module = survey.facts(path), self._module(path)
        project = Project(survey.layout, survey.index, survey.facts, path)
        resolver = Resolver(project, language)
        edges, unresolved = self._calls(path, facts, resolver)
        edges.add((module.id, "CONTAINS", self.id((path, ""))))
        for statement in facts.imports:
            other = resolver.imported(path, statement)
            if other is not None and (target := self._module(other).id) != module.id:
                edges.add((module.id, "IMPORTS", target))
        common["language"] = language
        details = {"blob": survey.heads[path].blob, "doc": facts.doc, "problem": facts.problem}
        properties = _present(common | details | {"unresolved": unresolved.get("")})
        nodes = [Sketch("File", self.key((path, "")), path, properties)]
        for s in facts.symbols.values():
            place = {"qualname": s.id, "kind": s.kind, "line": s.line, "end_line": s.end_line}
            said = {"signature": s.signature, "doc": s.doc, "unresolved": unresolved.get(s.id)}
            nodes.append(
                Sketch(s.label, self.key((path, s.id)), s.name, _present(common | place | said))
            )
            # A method may be written apart from its type, as in Go and Rust.
            apart = s.id.rpartition(".")[0]
            parent = apart if s.kind == "method" and apart in facts.symbols else s.parent
            edges.add((self.id((path, parent)), "CONTAINS", nodes[-1].id))
        return Drawing(nodes, sorted(edges), module, frozenset(project.needs))

    def _calls(
        self, path: str, facts: Facts, resolver: Resolver
    ) -> tuple[set[EdgeKey], dict[str, list[str]]]:
        pairs: set[tuple[str, Spot]] = set()
        unresolved: dict[str, set[str]] = {}
        for call in facts.calls:
            targets = list(resolver.targets(path, call))
            pairs.update((call.caller, (target.path, target.scope)) for target in targets)
            if not targets:
                unresolved.setdefault(call.caller, set()).add(call.text)
        edges = {(self.id((path, caller)), "CALLS", self.id(target)) for caller, target in pairs}
        return edges, {caller: sorted(names)[:_UNRESOLVED] for caller, names in unresolved.items()}

    def commit(self, commit: Commit, generation: int, modified: list[Spot]) -> Drawing:
        """`generation` orders commits that were made in the same second."""
        properties = {
            "repository": self._repository,
            "author": commit.author[:200],
            "description": commit.message.strip().partition("\n")[2].strip()[:_MESSAGE],
            "generation": generation,
        }
        node = Sketch(
            "Commit", commit.hash, title(commit.message) or commit.hash[:7], _present(properties)
        )
        features = [Sketch("Feature", name, name, {}) for name in history.features(commit.message)]
        edges = [(node.id, "MODIFIES", self.id(spot)) for spot in modified]
        return Drawing([node, *features], edges + [(f.id, "CONTAINS", node.id) for f in features])


def _present(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value}
