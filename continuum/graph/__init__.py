"""A typed graph of code, commits, plans and tasks: `memory.graph`, and what its calls return."""

from continuum.graph.face import Graph
from continuum.graph.values import (
    Edge,
    Edit,
    GraphStats,
    IngestReport,
    Match,
    Node,
    PastPlan,
    Problem,
    Reached,
    Subgraph,
    SyncReport,
    Table,
)

__all__ = [
    "Edge",
    "Edit",
    "Graph",
    "GraphStats",
    "IngestReport",
    "Match",
    "Node",
    "PastPlan",
    "Problem",
    "Reached",
    "Subgraph",
    "SyncReport",
    "Table",
]
