"""The piece of the graph that bears on a task, as lines for a prompt."""

from collections.abc import Sequence

from continuum.graph import lookup, plans, walks
from continuum.graph.reader import Reader
from continuum.graph.values import Node, PastPlan

_NAMES = 5
_PLANS = 3
_OF_THE_BEST = 0.4  # a match that scores less than this share of the best one is left out


def place(node: Node) -> str:
    """A node as a person would name it."""
    if node.label in walks.SYMBOLS and "path" in node.properties:
        name = node.properties.get("qualname", node.name)
        return f"{name} ({node.properties['path']}:{walks.line_of(node)})"
    return f"{node.key[:7]} {node.name}" if node.label == "Commit" else node.name


def _names(nodes: Sequence[Node]) -> str:
    names = [str(node.properties.get("qualname", node.name)) for node in nodes[:_NAMES]]
    return ", ".join(names) + (f" and {len(nodes) - _NAMES} more" if len(nodes) > _NAMES else "")


def _plan_line(plan: PastPlan) -> str:
    outcome = f": {plans.title(plan.outcome)}" if plan.outcome else ""
    task = f" for {plans.title(plan.task)}" if plan.task else ""
    return f"Plan{task}: {plan.node.name} ({plan.status}{outcome})"


async def lines(reader: Reader, task: str, limit: int) -> list[str]:
    """Best first. They hold stored text, which the caller must make safe to quote."""
    matches = await lookup.find(reader, task, None, 2 * limit)
    good = [each.node for each in matches if each.score >= _OF_THE_BEST * matches[0].score]
    nodes = [node for node in good if node.label not in ("Plan", "Task") and not node.gone][:limit]
    ids = [node.id for node in nodes]
    relations = {
        "calls": await reader.adjacent(ids, "CALLS", forward=True),
        "called by": await reader.adjacent(ids, "CALLS", forward=False),
        "imported by": await reader.adjacent(ids, "IMPORTS", forward=False),
        "contains": await reader.adjacent(ids, "CONTAINS", forward=True),
    }
    edits = await reader.adjacent(ids, "MODIFIES", forward=False)
    notes = await reader.linked(ids)
    found = []
    for node in nodes:
        parts = [f"{node.label} {place(node)}"]
        parts += [f"{how} {_names(of[node.id])}" for how, of in relations.items() if node.id in of]
        if node.id in edits:
            last = max(edits[node.id], key=lambda n: (n.at, walks.line_of(n, "generation")))
            parts.append(f"last changed by {place(last)}")
        parts += [f"note: {plans.title(record.content)}" for record in notes.get(node.id, ())[:2]]
        found.append("; ".join(parts))
    past = [_plan_line(plan) for plan in await plans.past_plans(reader, task, _PLANS)]
    return (found[:2] + past + found[2:])[:limit]
