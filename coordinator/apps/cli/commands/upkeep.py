"""`continuum gc`, `prune`, `reindex` and `worker`."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Section, Store, Yes, command

if TYPE_CHECKING:
    from coordinator import Moved


def register(app: typer.Typer) -> None:
    for function in (gc, prune, reindex):
        command(app, function, Section.UPKEEP)
    command(app, worker, Section.APPS)


_MOST_LISTED = 20


async def gc(
    store: Store,
    cycle: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Advance to this cycle, not by one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a cycle, and report what moved and why.

    It also reclaims the space of what has expired or was deleted.
    """
    from coordinator.admin.activity import finish_cycle

    async with store.coordinator(model=False) as coordinator:
        begun = await coordinator.run_cycle(cycle)
        # A cycle leaves its backlog to the background, which a command does not have.
        with output.progress("Moving") as advance:
            report = await finish_cycle(coordinator, begun, advance)
        expired = await coordinator.sweep()
    if as_json:
        done = {"cycle": report.cycle, "moves": report.moves, "backlog": report.backlog}
        output.json(done | {"expired": expired})
        return
    _print_moves(report.moves)
    steps = Counter(f"{move.from_heat} to {move.to_heat}" for move in report.moves)
    parts = [f"{number:,} {step}" for step, number in steps.items()] or ["nothing moved"]
    parts += [f"{expired:,} expired"] * bool(expired)
    output.say(f"Cycle {report.cycle:,}: {', '.join(parts)}.")


def _print_moves(moves: Sequence["Moved"], *, most: int | None = _MOST_LISTED) -> None:
    if not moves:
        return
    listed = moves[:most]
    output.table(
        ("key", "from", "to", "reason"),
        (
            (m.key, f"{m.from_tier}, {m.from_heat}", f"{m.to_tier}, {m.to_heat}", m.reason)
            for m in listed
        ),
    )
    if len(listed) < len(moves):
        output.say(f"and {len(moves) - len(listed):,} more", "dim")


async def prune(
    store: Store,
    threshold: Annotated[
        float, typer.Option(metavar="NUMBER", help="Archive below this relevance, from 0 to 1.")
    ] = 0.1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Archive the entries whose relevance has faded.

    It spares pinned and mound entries, open threads and weighty kinds such as decisions.
    `continuum restore` brings an entry back, so it asks first only on a terminal.
    """
    asks = not (yes or dry_run) and sys.stdin.isatty()
    async with store.coordinator(model=False) as coordinator:
        if asks and (due := (await coordinator.prune(threshold, dry_run=True)).moves):
            output.confirm(f"Archive {output.count(len(due), 'entry')}?", yes=False)
        report = await coordinator.prune(threshold, dry_run=dry_run)
    if as_json:
        output.json(report)
        return
    _print_moves(report.moves, most=None if dry_run else _MOST_LISTED)
    verb = "Would archive" if dry_run else "Archived"
    output.say(f"{verb} {output.count(len(report.moves), 'entry')}.")


async def reindex(store: Store, as_json: Json = False) -> None:
    """Give every entry its vectors, or change the store's embedder.

    With --embedder NAME, the store changes to it once every entry has the new vectors.
    It covers all namespaces, and resumes where an interrupted run stopped.
    """
    from continuum import InvalidInput

    wanted = store.arguments()["embedder"]
    if wanted is None:
        raise InvalidInput("There is nothing to reindex with --embedder none: name a model.")
    # Opening with the new embedder would be refused, since the store has recorded another.
    async with store.memory(embedder="auto" if wanted == "auto" else None) as memory:
        with output.progress("Embedding") as advance:
            embedded = await memory.reindex(wanted, progress=advance)
        stats = await memory.stats()
    name = stats.embedder
    if as_json:
        output.json({"embedded": embedded, "embedder": name})
    else:
        output.say(f"Embedded {output.count(embedded, 'entry')}. The store uses {name}.")
        if not stats.unembedded:
            output.aside("Search by meaning is ready.")


async def worker(
    store: Store,
    once: Annotated[bool, typer.Option("--once", help="Do what is waiting, then exit.")] = False,
    name: Annotated[str | None, typer.Option(help="Its name in the list of workers.")] = None,
    as_json: Json = False,
) -> None:
    """Promote, find patterns, embed, drain backlogs and sweep, in all namespaces.

    Any number of workers can share a store. SIGTERM or Ctrl-C ends one cleanly.
    """
    import asyncio
    import signal

    from coordinator import Worker

    async with store.memory() as memory:
        running, loop = Worker(memory, name=name), asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(running.stop))
        if once:
            await running.run_once()
        else:
            output.note(f"Worker {running.name} is running. Ctrl-C stops it.")
            await running.run()
    status = running.status
    if as_json:
        output.json(status)
    else:
        done = ", ".join(f"{job} {count:,}" for job, count in status.done.items())
        output.say(f"Entries handled: {done or 'none'}.")
