"""The calls of `memory.graph` that read. They check arguments and leave the work to others."""

from collections.abc import Iterable

from continuum.graph import lookup, plans, walks
from continuum.graph.edits import identifier
from continuum.graph.reader import Reader
from continuum.graph.values import Edit, GraphStats, Match, Node, PastPlan, Reached, Subgraph
from continuum.model import checks, requests
from continuum.model.entry import Entry
from continuum.model.errors import InvalidInput, NotFound

Ref = Node | str


def _limit(value: object) -> int:
    return checks.whole("limit", value, 1, checks.RESULTS)


def _depth(value: object) -> int:
    return checks.whole("depth", value, 1, 100)


def _names(field: str, given: Iterable[str] | None) -> list[str] | None:
    return None if given is None else [identifier(field, x) for x in checks.several(field, given)]


def _direction(value: object) -> str:
    if not isinstance(value, str) or value not in walks.DIRECTIONS:
        raise InvalidInput(f"direction must be one of: {', '.join(walks.DIRECTIONS)}.")
    return value


class GraphQueries:
    """A node is given as a `Node`, or by its id, key, name, or the end of its key.

    A name that fits no node raises `NotFound`, and one that fits several `InvalidInput`.
    """

    _reader: Reader

    async def node(self, node: Ref) -> Node | None:
        """The node that a name stands for, or None. Raises `InvalidInput` if it fits several."""
        try:
            return await lookup.resolve(self._reader, node)
        except NotFound:
            return None

    async def find(
        self, query: str, *, labels: Iterable[str] | None = None, limit: int = 20
    ) -> list[Match]:
        """The nodes whose name, path or description best match some words.

        A single word also finds the names that it is a part of, as `hard` finds `sharding`.

        Returns:
            Up to `limit` matches, best first. With `labels`, only nodes that have one of them.
        """
        text = checks.text("query", query, checks.QUERY_BYTES)
        return await lookup.find(self._reader, text, _names("labels", labels), _limit(limit))

    async def neighbours(
        self,
        node: Ref,
        *,
        types: Iterable[str] | None = None,
        direction: str = "both",
        depth: int = 1,
        limit: int = 100,
    ) -> Subgraph:
        """The node itself, up to `limit` others near it, and the edges that lead to them.

        Args:
            types: The types of edge to follow. The default is all.
            direction: "out", "in" or "both".
            depth: How many edges away to look, from 1 to 100.
        """
        how = _names("types", types), _direction(direction), _depth(depth), _limit(limit)
        return await walks.neighbours(self._reader, await lookup.resolve(self._reader, node), *how)

    async def symbols(self, file: Ref) -> list[Node]:
        """The functions and types in a file, module or type, in the order of the source."""
        start = await lookup.resolve(self._reader, file, ("File", "Module", "Type"), "file")
        return await walks.contents(self._reader, start)

    async def callers(self, function: Ref, *, depth: int = 1, limit: int = 1000) -> list[Reached]:
        """Up to `limit` callers of a function, `depth` calls away at most, nearest first."""
        return await self._calls(function, depth, limit, forward=False)

    async def callees(self, function: Ref, *, depth: int = 1, limit: int = 1000) -> list[Reached]:
        """Up to `limit` symbols that a function calls, `depth` calls away at most, nearest first.

        Calls that could not be resolved are in the caller's `unresolved` property.
        """
        return await self._calls(function, depth, limit, forward=True)

    async def _calls(self, node: Ref, depth: int, limit: int, *, forward: bool) -> list[Reached]:
        start = await lookup.resolve(self._reader, node, (*walks.SYMBOLS, "File"), "function")
        return await walks.reach(
            self._reader, [start.id], "CALLS", _depth(depth), _limit(limit), forward=forward
        )

    async def dependents(self, module: Ref, *, depth: int = 1, limit: int = 1000) -> list[Reached]:
        """The modules that import a module, or the module of a file.

        Returns:
            Up to `limit` of them, `depth` imports away at most, nearest first.
        """
        start = await lookup.resolve(self._reader, module, ("Module", "File"), "module")
        return await walks.dependents(self._reader, start, _depth(depth), _limit(limit))

    async def history(self, node: Ref, *, limit: int = 100) -> list[Edit]:
        """Up to `limit` commits and patches of a file, symbol, feature, task or plan.

        The newest comes first.
        """
        start = await lookup.resolve(self._reader, node)
        return await walks.history(self._reader, start, _limit(limit))

    async def paths(
        self,
        source: Ref,
        target: Ref,
        *,
        types: Iterable[str] | None = None,
        direction: str = "out",
        depth: int = 6,
        limit: int = 10,
    ) -> list[Subgraph]:
        """Up to `limit` shortest paths from `source` to `target`, each with its nodes in order.

        Args:
            types: The types of edge to follow. The default is all.
            direction: "out", "in" or "both".
            depth: The most edges that a path may have. With no such path, the list is empty.
        """
        how = _names("types", types), _direction(direction), _depth(depth), _limit(limit)
        start = await lookup.resolve(self._reader, source, field="source")
        end = await lookup.resolve(self._reader, target, field="target")
        return await walks.paths(self._reader, (start, end), *how)

    async def similar(self, node: Ref, *, limit: int = 10) -> list[Match]:
        """Up to `limit` symbols nearest in meaning to this one, best first.

        It compares names, signatures and documentation. The first use embeds every symbol.
        """
        from continuum.graph.similar import similar  # numpy is slow to import

        return await similar(self._reader, await lookup.resolve(self._reader, node), _limit(limit))

    async def plans(self, query: str | None = None, *, limit: int = 20) -> list[PastPlan]:
        """Up to `limit` of this profile's plans and how they ended.

        They are the newest, or with `query` the best matches.
        """
        text = None if query is None else checks.text("query", query, checks.QUERY_BYTES)
        return await plans.past_plans(self._reader, text, _limit(limit))

    async def entries(self, node: Ref) -> list[Entry]:
        """The entries that link to a node and that this view sees, newest first."""
        start = await lookup.resolve(self._reader, node)
        records = (await self._reader.linked([start.id])).get(start.id, ())
        return [self._reader.host.entry(record) for record in records]

    async def links(self, key: str, *, scope: str | None = None) -> list[Node]:
        """The nodes that the entry with this key links to. Raises `NotFound` without one."""
        reader = self._reader
        record = await reader.host.find(reader.viewpoint, checks.key(key), requests.scope_of(scope))
        nodes = await reader.nodes(await reader.stored.nodes_linked_to(record.id))
        return sorted(nodes.values(), key=lambda node: (node.label, node.key))

    async def stats(self) -> GraphStats:
        """The counts of the nodes by label, and of the edges by type, that this view sees."""
        stored, profile, now = (
            self._reader.stored,
            self._reader.viewpoint.profile,
            self._reader.host.now(),
        )
        return GraphStats(
            await stored.count_nodes(profile, now), await stored.count_edges(profile, now)
        )
