"""Queries of the graph. Nothing here reads a file or reaches another server."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from continuum import Entry, NotFound, Scope
from continuum.graph.values import Edit, GraphStats, Match, Node, PastPlan, Reached, Subgraph
from coordinator.admin.browsing import Relations, relations
from coordinator.apps.web.callers import KEY, Key, Offset, View
from coordinator.apps.web.replies import Json, returns

router = APIRouter(prefix="/graph", tags=["graph"])
Ref = Annotated[str, Query(description="A node's id, key or name, or the end of its key.")]
Types = Annotated[list[str] | None, Query(alias="type", description="Follow only these edges.")]
Direction = Literal["both", "in", "out"]
Depth = Annotated[int, Query(ge=1, le=20)]
Limit = Annotated[int, Query(ge=1, le=1000)]


@router.get("/stats", responses=returns(GraphStats))
async def graph_stats(view: View) -> Json:
    return Json(await view.memory.graph.stats())


@router.get("/find", responses=returns(list[Match]))
async def graph_find(
    view: View, q: str, label: Annotated[list[str] | None, Query()] = None, limit: Limit = 20
) -> Json:
    """The nodes whose name, path or description best match some words."""
    return Json(await view.memory.graph.find(q, labels=label, limit=limit))


@router.get("/node", responses=returns(Node))
async def graph_node(view: View, node: Ref) -> Json:
    if (found := await view.memory.graph.node(node)) is None:
        raise NotFound(f"There is no node {node!r}.")
    return Json(found)


@router.get("/neighbours", responses=returns(Subgraph))
async def graph_neighbours(
    view: View,
    node: Ref,
    types: Types = None,
    direction: Direction = "both",
    depth: Depth = 1,
    limit: Limit = 100,
) -> Json:
    """The node itself, up to `limit` others near it, and the edges that lead to them."""
    graph = view.memory.graph
    return Json(
        await graph.neighbours(node, types=types, direction=direction, depth=depth, limit=limit)
    )


@router.get("/relations", responses=returns(Relations))
async def graph_relations(
    view: View,
    node: Ref,
    type: str | None = None,
    direction: Literal["in", "out"] | None = None,
    offset: Offset = 0,
    limit: Limit = 25,
) -> Json:
    """A node's neighbours by the type and direction of their edges: a count and a page of each."""
    return Json(
        await relations(
            view.memory, node, type=type, direction=direction, offset=offset, limit=limit
        )
    )


@router.get("/symbols", responses=returns(list[Node]))
async def graph_symbols(view: View, node: Ref) -> Json:
    """The functions and types in a file, module or type, in the order of the source."""
    return Json(await view.memory.graph.symbols(node))


@router.get("/callers", responses=returns(list[Reached]))
async def graph_callers(view: View, node: Ref, depth: Depth = 1, limit: Limit = 1000) -> Json:
    return Json(await view.memory.graph.callers(node, depth=depth, limit=limit))


@router.get("/callees", responses=returns(list[Reached]))
async def graph_callees(view: View, node: Ref, depth: Depth = 1, limit: Limit = 1000) -> Json:
    return Json(await view.memory.graph.callees(node, depth=depth, limit=limit))


@router.get("/dependents", responses=returns(list[Reached]))
async def graph_dependents(view: View, node: Ref, depth: Depth = 1, limit: Limit = 1000) -> Json:
    """The modules that import a module, or the module of a file."""
    return Json(await view.memory.graph.dependents(node, depth=depth, limit=limit))


@router.get("/history", responses=returns(list[Edit]))
async def graph_history(view: View, node: Ref, limit: Limit = 100) -> Json:
    """The commits and patches of a file, symbol, feature, task or plan, newest first."""
    return Json(await view.memory.graph.history(node, limit=limit))


@router.get("/paths", responses=returns(list[Subgraph]))
async def graph_paths(
    view: View,
    source: Ref,
    target: Ref,
    types: Types = None,
    direction: Direction = "out",
    depth: Depth = 6,
    limit: Limit = 10,
) -> Json:
    """The shortest paths of at most `depth` edges, each with its nodes in order."""
    graph = view.memory.graph
    return Json(
        await graph.paths(
            source, target, types=types, direction=direction, depth=depth, limit=limit
        )
    )


@router.get("/similar", responses=returns(list[Match]))
async def graph_similar(view: View, node: Ref, limit: Limit = 10) -> Json:
    """The symbols nearest in meaning."""
    return Json(await view.memory.graph.similar(node, limit=limit))


@router.get("/plans", responses=returns(list[PastPlan]))
async def graph_plans(view: View, q: str | None = None, limit: Limit = 20) -> Json:
    """This profile's plans and how they ended: the newest, or the best for `q`."""
    return Json(await view.memory.graph.plans(q, limit=limit))


@router.get("/entries", responses=returns(list[Entry]))
async def graph_entries(view: View, node: Ref) -> Json:
    """The entries that link to a node."""
    return Json(await view.memory.graph.entries(node))


@router.get(f"/links/{KEY}", responses=returns(list[Node]))
async def graph_links(view: View, key: Key, scope: Scope | None = None) -> Json:
    """The nodes that an entry links to."""
    return Json(await view.memory.graph.links(key, scope=scope))
