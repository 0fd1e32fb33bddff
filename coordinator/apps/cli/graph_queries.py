"""The commands under `continuum graph` that ask something."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Store

if TYPE_CHECKING:
    from continuum.graph import Match, Node, Reached, Subgraph

Ref = Annotated[str, typer.Argument(help="A name, such as parse, Class.method or src/a.py::f.")]
Depth = Annotated[int, typer.Option("--depth", "-d", help="How many edges to follow.")]
Limit = Annotated[int, typer.Option("--limit", "-n", help="At most this many.")]
Types = Annotated[list[str] | None, typer.Option("--type", help="Follow only edges of this type.")]
Direction = Annotated[str, typer.Option(help="out, in or both.")]
_NODE = ("label", "name", "where")


def _name(node: "Node") -> str:
    return str(node.properties.get("qualname", node.name))


def _cells(node: "Node") -> tuple[str, str, str]:
    line = node.properties.get("line")
    where = f"{node.properties.get('path')}:{line}" if line else node.key
    return node.label, _name(node), "gone" if node.gone else where


def _show(
    found: Any, as_json: bool, headings: Sequence[str], row: Callable[[Any], Sequence[object]]
) -> None:
    if as_json:
        output.json(found)
    elif found:
        output.table(headings, map(row, found))
    else:
        output.note("Nothing was found.")


def _reached(found: "list[Reached]", as_json: bool) -> None:
    _show(found, as_json, ("depth", *_NODE), lambda each: (each.depth, *_cells(each.node)))


def _matches(found: "list[Match]", as_json: bool) -> None:
    _show(found, as_json, ("score", *_NODE), lambda each: (each.score, *_cells(each.node)))


async def find(
    store: Store,
    query: Annotated[str, typer.Argument(help="Words of a name, path or description.")],
    label: Annotated[list[str] | None, typer.Option(help="Only nodes with this label.")] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """Search for nodes."""
    async with store.memory(model=False) as memory:
        _matches(await memory.graph.find(query, labels=label, limit=limit), as_json)


async def show(store: Store, node: Ref, limit: Limit = 100, as_json: Json = False) -> None:
    """Show a node, its edges, and the entries that link to it."""
    async with store.memory(model=False) as memory:
        near = await memory.graph.neighbours(node, limit=limit)
        entries = await memory.graph.entries(own := near.nodes[0])
    if as_json:
        output.json({"node": own, "neighbours": near, "entries": entries})
        return
    facts = [
        (n, ", ".join(map(str, v)) if isinstance(v, list) else v) for n, v in own.properties.items()
    ]
    notes = [(f"entry {entry.key}", entry.content) for entry in entries]
    pairs = [("id", own.id), (own.label, own.key), *facts, *notes]
    output.pairs((output.line(name), value) for name, value in pairs)
    nodes = {each.id: each for each in near.nodes}
    rows = [
        (f"{edge.type} ->", *_cells(nodes[edge.target]))
        if edge.source == own.id
        else (f"<- {edge.type}", *_cells(nodes[edge.source]))
        for edge in near.edges
    ]
    if rows:
        output.say()
        output.table(("edge", *_NODE), sorted(rows))
    if near.truncated:
        output.note("There are more: raise --limit.")


async def symbols(store: Store, file: Ref, as_json: Json = False) -> None:
    """List the functions and types in a file."""
    async with store.memory(model=False) as memory:
        _show(await memory.graph.symbols(file), as_json, _NODE, _cells)


async def callers(
    store: Store, function: Ref, depth: Depth = 1, limit: Limit = 1000, as_json: Json = False
) -> None:
    """List what calls a function."""
    async with store.memory(model=False) as memory:
        _reached(await memory.graph.callers(function, depth=depth, limit=limit), as_json)


async def callees(
    store: Store, function: Ref, depth: Depth = 1, limit: Limit = 1000, as_json: Json = False
) -> None:
    """List what a function calls, and the calls that could not be resolved."""
    from contextlib import suppress

    from continuum import InvalidInput

    async with store.memory(model=False) as memory:
        _reached(await memory.graph.callees(function, depth=depth, limit=limit), as_json)
        with suppress(InvalidInput):  # a node of another label has the name too
            node = await memory.graph.node(function)
            if node and not as_json and (names := node.properties.get("unresolved")):
                output.note(output.line(f"Unresolved: {', '.join(map(str, names))}"))


async def dependents(
    store: Store, module: Ref, depth: Depth = 1, limit: Limit = 1000, as_json: Json = False
) -> None:
    """List the modules that import a module or file."""
    async with store.memory(model=False) as memory:
        _reached(await memory.graph.dependents(module, depth=depth, limit=limit), as_json)


async def history(store: Store, node: Ref, limit: Limit = 100, as_json: Json = False) -> None:
    """List the commits and patches of a file, function or feature, newest first."""

    def row(edit: Any) -> Sequence[object]:
        node = edit.node
        name = node.key[:10] if node.label == "Commit" else node.label.lower()
        return (
            f"{node.at:%Y-%m-%d %H:%M}",
            name,
            node.properties.get("author", node.profile),
            node.name,
        )

    async with store.memory(model=False) as memory:
        edits = await memory.graph.history(node, limit=limit)
    _show(edits, as_json, ("when (UTC)", "change", "by", "summary"), row)


def _route(path: "Subgraph") -> str:
    steps = [_name(path.nodes[0])]
    for edge, node in zip(path.edges, path.nodes[1:], strict=True):
        steps += [f"-{edge.type}->" if edge.target == node.id else f"<-{edge.type}-", _name(node)]
    return " ".join(steps)


async def paths(
    store: Store,
    source: Ref,
    target: Ref,
    types: Types = None,
    direction: Direction = "out",
    depth: Depth = 6,
    limit: Limit = 10,
    as_json: Json = False,
) -> None:
    """List the shortest paths from one node to another."""
    async with store.memory(model=False) as memory:
        found = await memory.graph.paths(
            source, target, types=types, direction=direction, depth=depth, limit=limit
        )
    _show(found, as_json, ("path",), lambda path: (_route(path),))


async def similar(store: Store, node: Ref, limit: Limit = 10, as_json: Json = False) -> None:
    """List the symbols nearest in meaning to one. The first use embeds them all."""
    async with store.memory() as memory:
        _matches(await memory.graph.similar(node, limit=limit), as_json)


async def plans(
    store: Store,
    query: Annotated[str | None, typer.Argument(help="Only plans that match these words.")] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List this profile's plans, and how they ended."""
    async with store.memory(model=False) as memory:
        found = await memory.graph.plans(query, limit=limit)
    headings = ("id", "status", "task", "plan", "outcome")
    _show(found, as_json, headings, lambda p: (p.node.id, p.status, p.task, p.node.name, p.outcome))


async def cypher(
    store: Store,
    query: Annotated[str, typer.Argument(help="A query that only reads.")],
    parameters: Annotated[str, typer.Option(metavar="JSON", help="Values for its $names.")] = "{}",
    limit: Limit = 1000,
    timeout: Annotated[float, typer.Option(help="Seconds that it may take.")] = 10.0,
    as_json: Json = False,
) -> None:
    """Answer a Cypher query, with no server."""
    import json

    from continuum import InvalidInput

    try:
        values = json.loads(parameters)
    except (ValueError, RecursionError):
        raise InvalidInput('--parameters must be JSON, such as {"name": "main"}.') from None
    async with store.memory(model=False) as memory:
        table = await memory.graph.cypher(query, values, limit=limit, timeout=timeout)
    if as_json:
        output.json(table)
        return
    rows = (
        [output.json_text(x) if isinstance(x, dict | list) else x for x in row]
        for row in table.rows
    )
    output.table([output.line(column) for column in table.columns], rows)
    if table.truncated:
        output.note("There are more rows: raise --limit.")


async def stats(store: Store, as_json: Json = False) -> None:
    """Count the nodes of each label and the edges of each type."""
    async with store.memory(model=False) as memory:
        counts = await memory.graph.stats()
    rows = [("node", *each) for each in counts.nodes.items()]
    rows += [("edge", *each) for each in counts.edges.items()]
    _show(counts if as_json else rows, as_json, ("", "name", "count"), lambda row: row)


COMMANDS: tuple[Callable[..., Any], ...] = (
    *(find, show, symbols, callers, callees, dependents),
    *(history, paths, similar, plans, cypher, stats),
)
