"""The files of a project as one file's resolver sees them, with a note of all that it asks.

Those notes decide which files to resolve again after a change.
"""

from collections.abc import Callable, Iterable, Mapping
from zlib import crc32

from continuum.graph.code.facts import Binding, Facts, Scope
from continuum.graph.code.layout import Layout

_NO_SCOPE = Scope("", "file")
Index = Mapping[str, tuple[str, ...]]


def _mark(*parts: str) -> int:
    """Two questions that share a mark only cause some needless work."""
    return crc32("\0".join(parts).encode())


def index_of(layout: Layout, provides: Mapping[str, Iterable[str]]) -> Index:
    found: dict[str, dict[str, None]] = {}
    for path in sorted(provides):
        for key in (*layout.keys(path), *provides[path]):
            found.setdefault(key, {})[path] = None
    # Of a folder it only matters that it is there.
    return {key: ("",) if key.startswith("folder ") else tuple(each) for key, each in found.items()}


def changed_keys(old: Index, new: Index) -> set[int]:
    return {_mark(key) for key in old.keys() | new.keys() if old.get(key) != new.get(key)}


def changed_names(path: str, old: Facts, new: Facts) -> set[int]:
    marks = set()
    for scope in old.scopes.keys() | new.scopes.keys():
        was, now = old.scopes.get(scope, _NO_SCOPE), new.scopes.get(scope, _NO_SCOPE)
        if (was.parent, was.kind) != (now.parent, now.kind):
            marks.add(_mark(path, scope))
        for name in was.names.keys() | now.names.keys():
            if was.names.get(name) != now.names.get(name):
                marks.add(_mark(path, scope, name))
    return marks


class Project:
    def __init__(
        self, layout: Layout, index: Index, facts: Callable[[str], Facts], asker: str
    ) -> None:
        self.layout = layout
        self.facts = facts
        self._index = index
        self._asker = asker
        self._asked: set[tuple[str, ...]] = set()

    @property
    def needs(self) -> set[int]:
        return {_mark(*question) for question in self._asked if question[0] != self._asker}

    def find(self, key: str) -> tuple[str, ...]:
        self._asked.add((key,))
        return self._index.get(key, ())

    def scope(self, path: str, scope: str) -> Scope:
        """For its parent and kind."""
        self._asked.add((path, scope))
        return _NO_SCOPE if not scope else self.facts(path).scopes.get(scope, _NO_SCOPE)

    def bindings(self, path: str, scope: str, name: str) -> list[Binding]:
        self._asked.add((path, scope, name))
        return self.facts(path).scopes.get(scope, _NO_SCOPE).names.get(name, [])
