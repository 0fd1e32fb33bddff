"""Read-only Cypher, answered by a confined process that has a copy of the graph."""

import asyncio
import os
import re
import subprocess
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio.to_thread
import msgspec

from continuum.graph import columns
from continuum.graph.reader import Reader
from continuum.graph.values import Edge, Node, Table, edge_of
from continuum.model.errors import ContinuumError, InvalidInput
from continuum.stores.sql.store import SqlStore

# The statements that load a graph into the embedded engine: a table for each label and type.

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


# Read-only Cypher, answered by a confined process that has a copy of what one view sees.
#
# Three things keep a query in: the copy holds nothing else, the process can open no file or socket,
# and the clauses that would try to are refused here, with a clear message.

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`"""
_COMMENT = re.compile(rf"({_QUOTED})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_READS = re.compile(r"\s*(?:MATCH|OPTIONAL|WITH|UNWIND|RETURN)\b", re.IGNORECASE)
_REACHES_OUT = re.compile(r"(?<![a-z_])(?:load|call)(?![a-z_])|;|/\*|['\"`]", re.IGNORECASE)
_COPIES = 2
_KEPT_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")


def screened(query: str) -> str:
    """The query without its comments, so that the engine reads just what was checked."""
    clean = (
        _COMMENT.sub(lambda match: match[1] or " ", query.removeprefix("\ufeff"))
        .strip()
        .rstrip(";")
    )
    bare = re.sub(_QUOTED, " ", clean, flags=re.DOTALL)
    if not _READS.match(bare):
        raise InvalidInput("Cypher here only reads: start with MATCH, WITH, UNWIND or RETURN.")
    if found := _REACHES_OUT.search(bare):
        if found[0].isalpha():
            raise InvalidInput(
                f"{found[0].upper()} is not allowed. Put a name like it in backticks."
            )
        raise InvalidInput("query must be one statement, with all its quotes and comments closed.")
    return clean


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


class Engine:
    """A worker process. It ends with this object, or by itself after a minute without a query."""

    def __init__(self, state: tuple[object, ...]) -> None:
        self.state = state
        environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("cypher_worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self.end = weakref.finalize(self, _end, self._process)

    def _exchange(self, message: object) -> dict[str, Any] | None:
        assert self._process.stdin is not None and self._process.stdout is not None
        with suppress(BrokenPipeError):
            self._process.stdin.write(msgspec.json.encode(message) + b"\n")
            self._process.stdin.flush()
        line = self._process.stdout.readline()
        return msgspec.json.decode(line, type=dict[str, Any]) if line.endswith(b"\n") else None

    async def ask(self, message: object, timeout: float | None) -> dict[str, Any] | None:
        """None if the process has ended."""
        try:
            async with asyncio.timeout(timeout):
                return await anyio.to_thread.run_sync(
                    self._exchange, message, abandon_on_cancel=True
                )
        except BaseException:
            self.end()
            raise


class _Engines:
    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.idle: dict[tuple[str, str], Engine] = {}


_engines: weakref.WeakKeyDictionary[SqlStore, _Engines] = weakref.WeakKeyDictionary()


async def loaded(reader: Reader) -> Engine:
    engine = Engine(await reader.state())
    nodes, edges = await reader.everything()
    loading = await anyio.to_thread.run_sync(
        lambda: list(statements(reader.shown(nodes), [edge_of(edge) for edge in edges]))
    )
    if await engine.ask(loading, None) is None:
        raise ContinuumError("The Cypher engine could not load the graph: it may be too large.")
    return engine


async def _ask(
    reader: Reader, engines: _Engines, request: object, timeout: float
) -> dict[str, Any]:
    view = reader.viewpoint.namespace, reader.viewpoint.profile
    engine, reply = engines.idle.pop(view, None), None
    if engine is not None and engine.state == await reader.state():
        reply = await engine.ask(request, timeout)
    if engine is None or reply is None:
        if engine is not None:
            engine.end()
        engine = await loaded(reader)
        reply = await engine.ask(request, timeout)
    if reply is None:
        raise InvalidInput("The query stopped the Cypher engine: it may need too much memory.")
    engines.idle[view] = engine
    if len(engines.idle) > _COPIES:
        engines.idle.pop(next(iter(engines.idle))).end()
    return reply


async def answer(
    reader: Reader, query: str, parameters: dict[str, Any], limit: int, timeout: float
) -> Table:
    if os.name != "posix":
        raise ContinuumError("Cypher needs Linux or macOS, where its engine can be confined.")
    request = screened(query), parameters, limit
    engines = _engines.setdefault(reader.host.sql, _Engines())
    async with engines.turn:
        try:
            reply = await _ask(reader, engines, request, timeout)
        except TimeoutError:
            raise InvalidInput(
                f"The query took over {timeout:g} seconds, and was stopped."
            ) from None
    if "error" in reply:
        raise InvalidInput(f"The query failed: {reply['error']}")
    return msgspec.convert(reply, Table)
