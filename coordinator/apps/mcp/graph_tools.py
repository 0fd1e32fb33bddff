"""The tools that read the graph of code, commits and plans."""

from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from importlib.util import find_spec
from typing import Annotated, Any, Literal

import msgspec
from pydantic import Field

from continuum import ContinuumMemory, Entry, InvalidInput
from continuum.graph import Node
from coordinator.apps.mcp.tools import Limit, shown

Ref = Annotated[
    str, Field(description="A node's id, key or name, such as `Class.method` or `src/app.py`.")
]
Question = Literal[
    "symbols",
    "callers",
    "callees",
    "dependents",
    "history",
    "similar",
    "neighbours",
    "entries",
    "paths",
]


def _plain(value: Any) -> Any:
    if isinstance(value, Entry):
        return shown(value)
    if isinstance(value, Node):
        named = {"id": value.id, "label": value.label, "key": value.key, "name": value.name}
        facts = {"properties": dict(value.properties), "gone": value.gone, "at": _plain(value.at)}
        return named | {name: fact for name, fact in facts.items() if fact}
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


class GraphTools:
    def __init__(self, memory: ContinuumMemory) -> None:
        self.offered: list[Callable[..., Awaitable[Any]]] = []
        if not hasattr(memory, "graph"):  # a client of a server has none
            return
        self._graph = memory.graph
        self.offered += [self.graph_find, self.graph_query, self.graph_plans]
        if find_spec("ladybug") is not None:  # the `cypher` extra
            self.offered.append(self.graph_cypher)

    async def graph_find(
        self,
        query: Annotated[str, Field(description="A name, a path, or what the code does.")],
        labels: Annotated[
            list[str] | None, Field(description="Such as File, Function, Type, Commit or Task.")
        ] = None,
        limit: Limit = 10,
    ) -> dict[str, Any]:
        """Find files, functions, types, commits and tasks in the graph of the ingested code."""
        return {"result": _plain(await self._graph.find(query, labels=labels or None, limit=limit))}

    async def graph_query(
        self,
        question: Question,
        node: Ref,
        target: Annotated[str | None, Field(description="Where `paths` lead to.")] = None,
        depth: Annotated[int | None, Field(ge=1, description="How many edges to follow.")] = None,
        limit: Limit = 25,
    ) -> dict[str, Any]:
        """Ask about one node of the code graph.

        symbols: what a file or type defines. callers, callees: of a function. dependents: the
        modules that import a module or file. history: the commits and patches that changed it.
        similar: symbols with a like purpose. neighbours: all that touches it. entries: the
        memories linked to it. paths: how it reaches `target`."""
        graph, reach = self._graph, {"limit": limit} | ({"depth": depth} if depth else {})
        answer: object
        if question == "paths":
            if target is None:
                raise InvalidInput("paths needs a target.")
            answer = await graph.paths(node, target, limit=limit, depth=depth or 6)
        elif question in ("symbols", "entries"):
            answer = (await getattr(graph, question)(node))[:limit]
        elif question in ("history", "similar"):
            answer = await getattr(graph, question)(node, limit=limit)
        else:
            answer = await getattr(graph, question)(node, **reach)
        return {"result": _plain(answer)}

    async def graph_plans(
        self,
        query: Annotated[str | None, Field(description="Leave out for the newest.")] = None,
        limit: Limit = 10,
    ) -> dict[str, Any]:
        """See how like tasks were planned before, and whether each plan succeeded or failed."""
        return {"result": _plain(await self._graph.plans(query, limit=limit))}

    async def graph_cypher(
        self, query: str, parameters: dict[str, Any] | None = None, limit: Limit = 50
    ) -> dict[str, Any]:
        """Run a read-only Cypher query, for what `graph_query` cannot ask.

        Labels: File, Module, Type, Function, Commit, Feature, Goal, Task, Plan, Patch. Edges:
        CONTAINS, CALLS, IMPORTS, MODIFIES, PROPOSED, ENDED, LANDED_AS. Nodes have `key` and `name`,
        and code has `path` and `line`. Example:
        MATCH (f:Function)<-[:CALLS]-() RETURN f.key, count(*) AS n ORDER BY n DESC"""
        return {"result": _plain(await self._graph.cypher(query, parameters, limit=limit))}
