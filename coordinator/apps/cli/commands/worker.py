"""`continuum worker`."""

from typing import Annotated

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Section, Store, command


def register(app: typer.Typer) -> None:
    command(app, worker, Section.APPS)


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
