"""`continuum graph`: the commands that fill the graph, record work in it, and copy it out."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coordinator.apps.cli import graph_queries, options, output
from coordinator.apps.cli.frame import Json, Section, Store, command, group
from coordinator.apps.cli.graph_queries import Depth, Ref

if TYPE_CHECKING:
    from continuum.graph import IngestReport

Folder = Annotated[Path, typer.Argument(metavar="PATH", help="The root of a project.")]
Name = Annotated[str | None, typer.Option(help="The repository's name, if not the folder's.")]
Commit = Annotated[str | None, typer.Option(metavar="HASH", help="The commit that it landed as.")]
Key = Annotated[str, typer.Argument(help="The key of a durable entry.")]
Task = Annotated[str, typer.Argument(help="The task, in a few words.")]


def register(app: typer.Typer) -> None:
    graph = group(app, "graph", "Code, commits, plans and tasks, linked.", Section.FILES)
    commands: list[Callable[..., Any]] = [ingest, hook, *graph_queries.COMMANDS]
    commands += [plan, patch, complete, link, export, sync, collect]
    for each in commands:
        command(graph, each)


async def ingest(
    store: Store,
    path: Folder = Path(),
    name: Name = None,
    history: Annotated[int, typer.Option(min=-1, help="Commits to read; -1 for all.")] = 1000,
    full: Annotated[bool, typer.Option("--full", help="Read everything again.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only errors.")] = False,
    as_json: Json = False,
) -> None:
    """Read a project's symbols and git history, or what has changed since the last time."""
    from contextlib import ExitStack

    async with store.memory(model=False) as memory:
        with ExitStack() as bars:
            shown = {}

            def progress(stage: str, done: int, total: int) -> None:
                if stage not in shown:
                    bars.close()
                    shown[stage] = bars.enter_context(output.progress(stage))
                shown[stage](done, total)

            report = await memory.graph.ingest(
                path,
                name=name,
                history=None if history == -1 else history,
                full=full,
                progress=None if quiet else progress,
            )
    if as_json:
        output.json(report)
    elif not quiet:
        _print_report(report)


def _print_report(report: "IngestReport") -> None:
    for problem in report.problems:
        output.note(output.line(f"{problem.path} {problem.reason}"), "yellow")
    output.say(
        f"{output.line(report.repository)}: read {report.read:,} of {report.files:,} files, "
        f"{report.symbols:,} symbols and {report.commits:,} commits; {report.removed:,} removed."
    )


def hook(
    store: Store,
    path: Folder = Path(),
    name: Name = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the hook out again.")] = False,
) -> None:
    """Ingest after every commit, into the store and namespace that this command names."""
    from continuum.graph.code.hook import set_hook

    root = path.resolve()
    # -P keeps a repository's own files from standing in for Continuum's modules.
    words = [sys.executable, "-P", "-m", "coordinator.apps.cli", "graph", "ingest", "--quiet"]
    words += [str(root), *_store_options(store), *([f"--name={name}"] if name else [])]
    changed = set_hook(root, None if remove else words)
    output.say(output.line(f"{changed} {'no longer ingests' if remove else 'now ingests'}."))


def _store_options(store: Store) -> list[str]:
    from urllib.parse import urlsplit

    from continuum.support.location import locate

    given = store.arguments()
    options = [f"--{name}={given[name]}" for name in ("namespace", "profile")]
    location = locate(given["url"], given["redis_url"])
    if location.postgres is None:
        return options + ([f"--url={location.path.resolve()}"] if location.path else [])
    if urlsplit(location.postgres).password or "password=" in location.postgres:
        output.note("A password is not written to the hook: set CONTINUUM_URL where you commit.")
        return options
    return [*options, f"--url={location.postgres}"]


async def plan(
    store: Store,
    task: Task,
    text: Annotated[str, typer.Argument(metavar="PLAN", help="The plan that was accepted.")],
    goal: Annotated[str | None, typer.Option(help="The goal that the task serves.")] = None,
    feature: Annotated[str | None, typer.Option(help="The feature that it is part of.")] = None,
    about: Annotated[list[str] | None, typer.Option(help="A node that it is about.")] = None,
    ttl: Annotated[str | None, typer.Option(help="When it expires, such as 2h or 7d.")] = None,
    scope: Annotated[str, typer.Option(help="persistent or shared.")] = "persistent",
    as_json: Json = False,
) -> None:
    """Record the plan for a task, and print its id."""
    seconds = None if ttl is None else options.seconds(ttl, "--ttl")
    async with store.memory(model=False) as memory:
        node = await memory.graph.record_plan(
            task, text, goal=goal, feature=feature, about=about or (), scope=scope, ttl=seconds
        )
    _tell(as_json, node, node.id)


async def patch(
    store: Store,
    plan: Annotated[str, typer.Argument(help="The plan's id.")],
    diff: Annotated[typer.FileBinaryRead, typer.Argument(help="A unified diff, or - for stdin.")],
    summary: Annotated[str | None, typer.Option(help="What it does, in a line.")] = None,
    commit: Commit = None,
    as_json: Json = False,
) -> None:
    """Record a plan's patch, and print its id."""
    from continuum.formats.files import decode

    with output.interruptible():
        text = decode(diff.read(), "The diff")
    async with store.memory(model=False) as memory:
        node = await memory.graph.record_patch(plan, text, summary=summary, commit=commit)
    _tell(as_json, node, node.id)


async def complete(
    store: Store,
    task: Task,
    outcome: Annotated[str, typer.Argument(help="How it ended.")],
    failed: Annotated[bool, typer.Option("--failed", help="The plan did not work.")] = False,
    commit: Commit = None,
    as_json: Json = False,
) -> None:
    """Record how a task ended."""
    async with store.memory(model=False) as memory:
        node = await memory.graph.complete_task(task, outcome, succeeded=not failed, commit=commit)
    _tell(as_json, node, f"Recorded as {'failed' if failed else 'succeeded'}.")


async def link(
    store: Store,
    key: Key,
    node: Ref,
    remove: Annotated[bool, typer.Option("--remove", help="Take the link away.")] = False,
    as_json: Json = False,
) -> None:
    """Link an entry to a node."""
    async with store.memory(model=False) as memory:
        await (memory.graph.unlink if remove else memory.graph.link)(key, node)
    _tell(as_json, {"linked": not remove}, "Unlinked." if remove else "Linked.")


async def export(
    store: Store,
    file: Annotated[Path, typer.Argument(help="Ends in .graphml, .mmd, .mermaid or .md.")],
    around: Annotated[str | None, typer.Option(help="Only what is near this node.")] = None,
    depth: Depth = 2,
    as_json: Json = False,
) -> None:
    """Write the graph as GraphML or Mermaid."""
    async with store.memory(model=False) as memory:
        counts = await memory.graph.export(file, around=around, depth=depth)
    if as_json:
        output.json(counts)
    else:
        nodes, edges = sum(counts.nodes.values()), sum(counts.edges.values())
        counted = f"{output.count(nodes, 'node')} and {output.count(edges, 'edge')}"
        output.say(output.line(f"Wrote {counted} to {file}."))


async def sync(
    store: Store,
    address: Annotated[str, typer.Argument(metavar="URL", help="Such as bolt://localhost:7687.")],
    user: Annotated[
        str | None, typer.Option(envvar="NEO4J_USERNAME", help="Default: neo4j.")
    ] = None,
    password: Annotated[
        str | None, typer.Option(envvar="NEO4J_PASSWORD", help="Best set as the variable.")
    ] = None,
    database: Annotated[
        str | None, typer.Option(envvar="NEO4J_DATABASE", help="If not the default one.")
    ] = None,
    every: Annotated[float | None, typer.Option(min=0.1, help="Repeat, seconds apart.")] = None,
    as_json: Json = False,
) -> None:
    """Bring a Neo4j copy of the shared graph up to date, deletes included."""
    import asyncio

    async with store.memory(model=False) as memory:
        while True:
            done = await memory.graph.sync(address, user=user, password=password, database=database)
            if as_json:
                output.json(done)
            else:
                output.say(
                    f"Wrote {done.nodes_written:,} nodes and {done.edges_written:,} edges; "
                    f"deleted {done.nodes_deleted:,} nodes and {done.edges_deleted:,} edges."
                )
            if every is None:
                return
            await asyncio.sleep(every)


async def collect(store: Store, as_json: Json = False) -> None:
    """Remove the nodes that are gone or expired, unless a live entry links to them."""
    async with store.memory(model=False) as memory:
        removed = await memory.graph.collect()
    _tell(as_json, {"removed": removed}, f"Removed {output.count(removed, 'node')}.")


def _tell(as_json: bool, data: object, text: str) -> None:
    if as_json:
        output.json(data)
    else:
        output.say(text)
