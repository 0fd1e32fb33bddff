"""`memory.graph`: the calls that change the graph or copy it, over those that read it."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from continuum.graph import lookup, relevant, transfer
from continuum.graph.edits import Editor
from continuum.graph.plans import Recorder
from continuum.graph.queries import GraphQueries, Ref
from continuum.graph.reader import GraphHost, Reader
from continuum.graph.values import Edge, GraphStats, IngestReport, Node, SyncReport, Table, edge_of
from continuum.model import checks, requests
from continuum.model.errors import InvalidInput, MissingExtra
from continuum.model.graph_batch import DeleteLink, GraphOperation
from continuum.model.record import Viewpoint
from continuum.stores.sql.commit import graph as graph_commit
from continuum.stores.sql.queries.graph import PAGE

_GRAMMARS = [f"tree_sitter_{x}" for x in ("python", "rust", "go", "javascript", "typescript")]


def _require(feature: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise MissingExtra(feature, extra)


def _path(value: object) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise InvalidInput("path must be a path.")
    return Path(os.path.expanduser(text))  # noqa: PTH111  Path's own raises on an unknown user


class Graph(GraphQueries):
    """One namespace's graph, as one profile sees it.

    A node is given as a `Node`, or by its id, key, name, or the end of its key, with an optional
    `Label:` in front. A name that fits no node raises `NotFound`. One that fits several raises
    `InvalidInput` and lists them, as does any bad argument.
    """

    def __init__(self, host: GraphHost, viewpoint: Viewpoint) -> None:
        self._host = host
        self._viewpoint = viewpoint
        self._reader = Reader(host, viewpoint)
        self._editor = Editor(host, viewpoint)

    async def _write(self, operation: GraphOperation) -> None:
        await self._host.write(self._viewpoint, [operation])

    async def add_node(
        self,
        label: str,
        key: str,
        *,
        name: str | None = None,
        properties: Mapping[str, Any] | None = None,
        scope: str = "shared",
        ttl: float | timedelta | None = None,
    ) -> Node:
        """Write a node, and return it. One with the same label and key is replaced, edges kept.

        Args:
            label: The kind of node: a letter, then up to 63 letters, digits or `_`.
            key: What tells it from the other nodes of its label.
            name: What it is shown and searched by. The default is its key.
            properties: JSON values, up to 64 KiB.
            scope: "shared" for the whole namespace, or "persistent" for this profile only.
            ttl: Seconds or a `timedelta` after which it is gone.
        """
        put = self._editor.add_node(label, key, name, properties, scope, ttl)
        await self._write(put)
        return self._editor.shown(put)

    async def add_edge(
        self, source: Ref, type: str, target: Ref, *, properties: Mapping[str, Any] | None = None
    ) -> Edge:
        """Write an edge from `source` to `target`, and return it.

        Args:
            type: The kind of edge, spelled like a label: "USES".
            properties: JSON values, up to 64 KiB.

        Raises:
            NotFound: One of the nodes does not exist.
        """
        start = await lookup.resolve(self._reader, source, field="source")
        end = await lookup.resolve(self._reader, target, field="target")
        put = self._editor.add_edge(start, type, end, properties)
        await self._write(put)
        return edge_of(put.record)

    async def delete_node(self, node: Ref) -> bool:
        """Remove a node with its edges and links. False if there was none."""
        if (found := await self.node(node)) is not None:
            await self._write(self._editor.delete_node(found))
        return found is not None

    async def delete_edge(self, source: Ref, type: str, target: Ref) -> bool:
        """Remove the edge of this `type` from `source` to `target`. False if there was none."""
        start, end = await self.node(source), await self.node(target)
        if start is None or end is None:
            return False
        delete = self._editor.delete_edge(start, type, end)
        edges = await self._reader.edges([start.id], [type], forward=True)
        await self._write(delete)
        return any(edge.target == end.id for edge in edges)

    async def link(self, key: str, node: Ref, *, scope: str | None = None) -> None:
        """Link a durable entry to a node, which then stays for as long as the entry lives.

        Args:
            key: The entry's key.
            scope: The entry's scope. The default is that of the entry that `get` finds.

        Raises:
            NotFound: The entry or the node does not exist.
            InvalidInput: The entry is not durable.
        """
        record = await self._host.find(self._viewpoint, checks.key(key), requests.scope_of(scope))
        target = await lookup.resolve(self._reader, node)
        await self._write(self._editor.link(key, target, record.scope))

    async def unlink(self, key: str, node: Ref, *, scope: str | None = None) -> bool:
        """Remove the link from the entry with this key to a node. False if there was none.

        Raises:
            NotFound: The entry or the node does not exist.
            InvalidInput: The node is made from the entry, as a plan is.
        """
        record = await self._host.find(self._viewpoint, checks.key(key), requests.scope_of(scope))
        target = await lookup.resolve(self._reader, node)
        links = await self._reader.stored.links_of_nodes([target.id])
        owns = [owning for _, entry, owning in links if entry == record.id]
        if any(owns):
            raise InvalidInput(f"This {target.label} is made from {key!r}: delete one of the two.")
        await self._write(DeleteLink(record.id, target.id))
        return bool(owns)

    async def record_plan(
        self,
        task: Ref,
        plan: str,
        *,
        goal: Ref | None = None,
        feature: Ref | None = None,
        about: Iterable[Ref] = (),
        scope: str = "persistent",
        ttl: float | timedelta | None = None,
    ) -> Node:
        """Record the plan accepted for a task, as a decision and a node.

        Args:
            task: A task's node, or its text, from which one is made if need be.
            plan: The plan's text.
            goal: The goal that the task serves, given like the task.
            feature: The feature that the plan belongs to, given like the task.
            about: The nodes, such as files and functions, to link the plan's entry to.
            scope: "persistent" for this profile, or "shared" for the whole namespace.
            ttl: Seconds or a `timedelta` after which the plan is gone.

        Returns:
            The plan's node, whose key is also that of its entry.

        Raises:
            NotFound: A node in `about` does not exist.
        """
        recorder = Recorder(self._reader, self._editor)
        return await recorder.plan(task, plan, goal, feature, about, scope, ttl)

    async def record_patch(
        self, plan: Ref, diff: str, *, summary: str | None = None, commit: str | None = None
    ) -> Node:
        """Record a plan's patch, with edges to the files and symbols that it modifies.

        Args:
            diff: A unified diff, such as `git diff` prints.
            summary: A line that says what the patch does.
            commit: The commit that it landed as. One that is not ingested needs its full hash.

        Returns:
            The patch's node. It expires with its plan.

        Raises:
            NotFound: There is no such plan.
            InvalidInput: `diff` is not a unified diff.
        """
        return await Recorder(self._reader, self._editor).patch(plan, diff, summary, commit)

    async def complete_task(
        self, task: Ref, outcome: str, *, succeeded: bool = True, commit: str | None = None
    ) -> Node:
        """Record how a task ended, which ends this profile's open plans for it.

        Args:
            outcome: What happened. It is stored as a lesson.
            succeeded: Whether the last open plan is marked `succeeded` or `failed`.
            commit: The commit that it landed as. One that is not ingested needs its full hash.

        Returns:
            The task's node.
        """
        return await Recorder(self._reader, self._editor).complete(task, outcome, succeeded, commit)

    async def ingest(
        self,
        path: str | os.PathLike[str],
        *,
        name: str | None = None,
        history: int | None = 1000,
        full: bool = False,
        progress: Callable[[str, int, int], object] | None = None,
    ) -> IngestReport:
        """Read a project's code and commits, or only what has changed since the last time.

        Args:
            path: The root of the project.
            name: The repository's name in the graph. The default is the folder's.
            history: How many of the latest commits to read, or None for all.
            full: Whether to parse unchanged files too.
            progress: A function that gets (stage, done, total).

        Returns:
            A report of what changed. Its `problems` list the files that could not be read whole.

        Raises:
            MissingExtra: The `graph` extra is not installed.
            InvalidInput: `path` is not a folder.
        """
        _require("Ingesting code", "graph", "tree_sitter", "pathspec", *_GRAMMARS)
        from continuum.graph.code.ingest import Request, ingest

        root = _path(path).resolve()
        if not root.is_dir():
            raise InvalidInput(f"{path} is not a folder: give the root of a project.")
        repository = checks.name("name", root.name if name is None else name)
        if "/" in repository:
            raise InvalidInput("name cannot hold a '/'.")
        if progress is not None and not callable(progress):
            raise InvalidInput("progress must be a function of (stage, done, total).")
        depth = -1 if history is None else checks.whole("history", history, 0, 2**31 - 1)
        request = Request(root, repository, depth, checks.flag("full", full))
        report = await ingest(self._reader, request, progress or (lambda *_: None))
        await self.collect()
        return report

    async def cypher(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        limit: int = 1000,
        timeout: float = 10.0,
    ) -> Table:
        """Answer a read-only Cypher query from a copy of what this view sees.

        Args:
            query: One statement that starts with MATCH, OPTIONAL MATCH, WITH, UNWIND or RETURN.
            parameters: The values of its `$names`.
            limit: The most rows to return.
            timeout: The seconds after which the query is stopped.

        Returns:
            A table with `columns` and `rows`.

        Raises:
            MissingExtra: The `cypher` extra is not installed.
            InvalidInput: The query writes, fails, or takes too long.
        """
        _require("Cypher", "cypher", "ladybug")
        from continuum.graph.cypher import answer

        if (
            isinstance(timeout, bool)
            or not isinstance(timeout, int | float)
            or not 0 < timeout <= 3600
        ):
            raise InvalidInput("timeout must be above 0 and at most 3,600 seconds.")
        return await answer(
            self._reader,
            checks.text("query", query, checks.QUERY_BYTES),
            checks.metadata(parameters, "parameters") or {},
            checks.whole("limit", limit, 1, checks.RESULTS),
            timeout,
        )

    async def export(
        self, path: str | os.PathLike[str], *, around: Ref | None = None, depth: int = 2
    ) -> GraphStats:
        """Write the graph to a file, and return the counts of what was written.

        Args:
            path: A `.graphml` file, or for Mermaid one that ends in `.mmd`, `.mermaid` or `.md`.
            around: A node. Only what lies within `depth` edges of it is written.

        Raises:
            InvalidInput: The file has another extension, or cannot be written.
        """
        from continuum.graph.export import export

        part = None if around is None else await self.neighbours(around, depth=depth, limit=10_000)
        return await export(self._reader, _path(path), part)

    async def sync(
        self,
        url: str,
        *,
        user: str | None = None,
        password: str | None = None,
        database: str | None = None,
    ) -> SyncReport:
        """Make a Neo4j database's copy of the shared graph current, writing only what differs.

        Args:
            url: Such as bolt://host:7687 or neo4j+s://host.
            user: The account to log in as, with `password`.
            database: The database, if not the server's default.

        Returns:
            The counts of what was written and deleted there.

        Raises:
            MissingExtra: The `neo4j` extra is not installed.
            InvalidInput: The url, the user or the password was refused.
            TierUnavailable: The server is out of reach.
        """
        _require("Syncing to Neo4j", "neo4j", "neo4j")
        from continuum.graph.neo4j_sync import sync

        nobody = Viewpoint(self._viewpoint.namespace, "", "", None)  # sees only what is shared
        return await sync(Reader(self._host, nobody), url, user, password, database)

    async def collect(self) -> int:
        """Remove and count the nodes that are gone or expired, and that no live entry links to."""
        namespace, total = self._viewpoint.namespace, 0
        while await self._reader.stored.any_lapsed(self._host.now()):
            total += await self._host.sql.run(
                namespace, lambda c: graph_commit.collect(namespace, c.plan, PAGE), bulk=True
            )
        return total


# For the coordinator, not for applications.


def editor_of(graph: Graph) -> Editor:
    """What turns a caller's arguments into checked operations, for a transaction to commit."""
    return graph._editor


def dump(graph: Graph, *, all_profiles: bool) -> AsyncIterator[dict[str, Any]]:
    """The graph as JSON objects whose `type` is `node`, then `edge`, then `link`."""
    reader = Reader(graph._host, graph._viewpoint, all_profiles=all_profiles)
    return transfer.dump(reader, all_profiles=all_profiles)


def restoring(graph: Graph, item: Mapping[str, Any]) -> GraphOperation:
    """The checked write that puts one object of a dump back."""
    return transfer.operation(graph._reader, item)


async def relevant_lines(graph: Graph, task: str, limit: int = 12) -> list[str]:
    """What the graph knows that bears on a task, best first."""
    return await relevant.lines(graph._reader, task, limit)
