"""The statements that load a graph into the embedded engine: a table for each label and type."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from continuum.graph import columns
from continuum.graph.values import Edge, Node

Statement = tuple[str, dict[str, str]]
_Row = dict[str, Any]
_TYPES = {"boolean": "BOOL", "long": "INT64", "double": "DOUBLE", "string": "STRING"}
# These exist even in an empty graph, so that a query about them gives no rows and not an error.
_LABELS = (
    "File",
    "Module",
    "Type",
    "Function",
    "Commit",
    "Feature",
    "Goal",
    "Task",
    "Plan",
    "Patch",
)
_EDGES = {
    "CONTAINS": ("File", "Function"),
    "CALLS": ("Function", "Function"),
    "IMPORTS": ("Module", "Module"),
    "MODIFIES": ("Commit", "File"),
    "PROPOSED": ("Plan", "Patch"),
    "ENDED": ("Plan", "Task"),
    "LANDED_AS": ("Patch", "Commit"),
}
_USUAL: _Row = {
    **dict.fromkeys(columns.CORE, ""),
    **dict.fromkeys(("repository", "path", "language", "qualname", "kind", "signature", "doc"), ""),
    "gone": False,
    "line": 0,
    "end_line": 0,
    "unresolved": [],
    "author": "",
    "description": "",
}


class _Spelling(dict[str, str]):
    """The engine ignores case, so names that differ only in it share the first one's table."""

    def of(self, name: str) -> str:
        return self.setdefault(name.lower(), name)

    def row(self, row: _Row) -> _Row:
        return {self.of(name): value for name, value in row.items()}


def _column(name: str, kind: str) -> str:
    return f"`{name}` {'TIMESTAMP' if name == 'at' else _TYPES.get(kind, 'STRING[]')}"


def _copy(
    table: str, kinds: Mapping[str, str], rows: Sequence[_Row], options: str = ""
) -> Iterator[Statement]:
    """Rows go as one text that the engine splits, which is far quicker than a list of maps."""
    row_end, cell_end, item_end = (f"~{os.urandom(6).hex()}~" for _ in range(3))

    def cell(value: object, kind: str) -> str:
        if value is None or value == []:
            return "-"
        listed = kind == "list" and isinstance(value, list)
        return "+" + (item_end.join(value) if listed else columns.as_text(value))  # type: ignore[arg-type]

    values = []
    for place, (name, kind) in enumerate(kinds.items(), 1):
        value = f"substring(c[{place}], 2, size(c[{place}]))"
        value = f"CASE WHEN c[{place}] = '-' THEN NULL ELSE {value} END"
        cast = f"cast({value} AS {_column(name, kind).split()[1]})"
        values.append(f"string_split({value}, '{item_end}')" if kind == "list" else cast)
    source = f"UNWIND string_split($rows, '{row_end}') AS r WITH string_split(r, '{cell_end}') AS c"
    listed = ", ".join(f"{value} AS v{place}" for place, value in enumerate(values))
    if rows:  # all at once: the engine can crash on a second COPY into a table of nodes
        text = row_end.join(
            cell_end.join(cell(r.get(n), k) for n, k in kinds.items()) for r in rows
        )
        yield f"COPY `{table}` FROM ({source} RETURN {listed}) {options}", {"rows": text}


def _used(kinds: Mapping[str, str], rows: Sequence[_Row]) -> dict[str, str]:
    names = {name for row in rows for name in row}
    return {name: kind for name, kind in kinds.items() if name in names}


def statements(nodes: Sequence[Node], edges: Sequence[Edge]) -> Iterator[Statement]:
    tables, names = _Spelling(), _Spelling()
    labelled: dict[str, list[_Row]] = {tables.of(label): [] for label in _LABELS}
    usual = names.row(_USUAL)
    for node in nodes:
        labelled.setdefault(tables.of(node.label), []).append(names.row(columns.of_node(node)))
    # A name has one type in all tables: the engine misreads a path over tables that disagree.
    kinds = columns.kinds([usual, *(row for rows in labelled.values() for row in rows)])
    for label, rows in labelled.items():
        own = _used(kinds, [usual, *rows])
        listed = ", ".join(_column(*each) for each in own.items())
        yield f"CREATE NODE TABLE `{label}`({listed}, PRIMARY KEY (id))", {}
        yield from _copy(label, own, rows)
    yield from _edge_tables({node.id: tables.of(node.label) for node in nodes}, edges, tables)


def _edge_tables(
    labels: Mapping[str, str], edges: Sequence[Edge], taken: _Spelling
) -> Iterator[Statement]:
    types, names = _Spelling(), _Spelling()

    def table(type: str) -> str:
        while type.lower() in taken:
            type += "_"
        return types.of(type)

    typed: dict[str, dict[tuple[str, str], list[_Row]]] = {
        table(t): {e: []} for t, e in _EDGES.items()
    }
    for edge in edges:
        row = {"<": edge.source, ">": edge.target}
        row |= names.row(columns.plain(edge.properties, ("from", "to", "at")))
        pair = labels[edge.source], labels[edge.target]
        typed.setdefault(table(edge.type), {}).setdefault(pair, []).append(row)
    everything = [row for pairs in typed.values() for rows in pairs.values() for row in rows]
    kinds = columns.kinds(everything)
    for name, pairs in typed.items():
        own = _used(kinds, [row for rows in pairs.values() for row in rows])
        parts = [f"FROM `{source}` TO `{target}`" for source, target in pairs]
        parts += [_column(*each) for each in own.items() if each[0] not in "<>"]
        yield f"CREATE REL TABLE `{name}`({', '.join(parts)})", {}
        for (source, target), rows in pairs.items():
            yield from _copy(name, own, rows, f"(from='{source}', to='{target}')")
