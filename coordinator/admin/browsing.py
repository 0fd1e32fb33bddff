"""Looking through a namespace as an operator. It counts no reads, so it changes nothing."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import msgspec

from continuum import ContinuumMemory, Entry, Hit
from continuum.graph.values import Node
from continuum.memory import inside
from continuum.model import checks
from continuum.search.query import Query

Direction = Literal["in", "out"]
MAY_CALL = "MAY_CALL"
_FIRST = {("CALLS", "in"): 0, (MAY_CALL, "in"): 1, ("CALLS", "out"): 2}
_CALLABLE = ("Function", "Type")


class Browsing:
    """Lists, loads and searches a view's entries.

    Entries are named by ids, which tell apart the same key of different owners.
    """

    def __init__(self, memory: ContinuumMemory) -> None:
        self._memory = memory
        self._storage, self._viewpoint = inside(memory)

    @property
    def degraded(self) -> tuple[str, ...]:
        return self._storage.inspection.degraded

    def id_of(self, entry: Entry) -> str:
        """The id of an entry that this view sees."""
        (owner,) = self._viewpoint.owners_of(entry.scope)
        return owner.entry_id(entry.key)

    async def newest_first(self, *, archived: bool) -> list[str]:
        """The ids of all the view's entries, or of its forgotten ones."""
        owners = [owner.id for owner in self._viewpoint.owners]
        inspection = self._storage.inspection
        return await inspection.newest_first(self._memory.namespace, owners, archived=archived)

    async def load(self, ids: Iterable[str]) -> dict[str, Entry]:
        """Those of the entries that still exist."""
        stacks = await self._storage.load(self._memory.namespace, ids)
        return {entry_id: self._storage.entry(stack[0]) for entry_id, stack in stacks.items()}

    async def search_every_profile(self, query: Query) -> list[Hit]:
        memory, storage = self._memory, self._storage
        others = [inside(memory.view(profile=name))[1] for name in await memory.profiles()]
        owners = dict.fromkeys(o for each in (self._viewpoint, *others) for o in each.owners)
        found = await storage.search(memory.namespace, list(owners), query)
        return [Hit(storage.entry(hit.record), hit.score, hit.why, hit.passage) for hit in found]


class Group(msgspec.Struct):
    """A page of the `total` nodes at the far end of the edges of one type and direction.

    The type `MAY_CALL` is no edge: it has the nodes with an unresolved call of this node's name.
    """

    type: str
    direction: Direction
    total: int
    offset: int
    nodes: list[Node]


class Relations(msgspec.Struct):
    node: Node
    groups: list[Group]


async def relations(
    memory: ContinuumMemory,
    node: str,
    *,
    type: str | None,
    direction: Direction | None,
    offset: int,
    limit: int,
) -> Relations:
    """A page of each group of a node's relations, or of those with this `type` and `direction`.

    Callers come first.
    """
    near = await memory.graph.neighbours(node, limit=checks.RESULTS)
    start = near.nodes[0]
    nodes = {each.id: each for each in near.nodes}
    far_ends: defaultdict[tuple[str, Direction], list[str]] = defaultdict(list)
    for edge in near.edges:
        if edge.source == start.id:
            far_ends[edge.type, "out"].append(edge.target)
        if edge.target == start.id:
            far_ends[edge.type, "in"].append(edge.source)
    # `neighbours` has code in the order of its keys, and then commits from the newest.
    places = {name: place for place, name in enumerate(nodes)}
    sorts = {sort: sorted(ids, key=places.__getitem__) for sort, ids in sorted(far_ends.items())}
    if start.label in _CALLABLE and type in (None, MAY_CALL):
        storage, viewpoint = inside(memory)
        guessed = await storage.inspection.unresolved_callers(viewpoint, start.name)
        known = set(sorts.get(("CALLS", "in"), ()))
        sorts[MAY_CALL, "in"] = [caller for caller in guessed if caller not in known]

    groups = []
    for (edge_type, way), ids in sorted(sorts.items(), key=lambda s: _FIRST.get(s[0], len(_FIRST))):
        if ids and type in (None, edge_type) and direction in (None, way):
            wanted = ids[offset : offset + limit]
            page = [nodes.get(name) or await memory.graph.node(name) for name in wanted]
            groups.append(Group(edge_type, way, len(ids), offset, list(filter(None, page))))
    return Relations(start, groups)
