"""`continuum demo` and `tui`."""

import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from coordinator.apps.cli import store as unheeded
from coordinator.apps.cli.frame import Section, Store, command


def register(app: typer.Typer) -> None:
    command(app, demo, Section.APPS)
    command(app, tui, Section.APPS)


async def demo(
    store: Store,
    watch: Annotated[
        bool, typer.Option("--watch", help="Serve the dashboard, and play slowly once it is open.")
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Leave sample data in your store's namespace `demo`.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="For --watch. 0 takes a free one.")
    ] = 0,
    pause: Annotated[
        float, typer.Option(min=0, max=5, metavar="SECONDS", help="For --watch: between steps.")
    ] = 2,
) -> None:
    """Run a short debate, and watch its entries climb the tiers.

    Without --keep it uses a temporary store unless --url names one, and erases what it wrote.
    """
    from coordinator.apps.demo import run

    if store.namespace is not None and not keep:
        unheeded.warn("--namespace", "without --keep, the demo makes its own, and erases it")
    await run(
        store.url,
        store.redis_url,
        keep_in=(store.namespace or "demo") if keep else None,
        port=port if watch else None,
        pause=pause if watch else 0,
    )


async def tui(store: Store) -> None:
    """Browse, search and delete entries in the terminal.

    It follows the writes of every process, and counts no reads.
    """
    from continuum import InvalidInput, MissingExtra

    if find_spec("textual") is None:
        raise MissingExtra("The terminal browser", "tui")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InvalidInput("The browser needs a terminal. In a script, use `continuum list`.")
    from coordinator.apps.tui.browser import Browser

    async with store.coordinator() as coordinator:
        browser = Browser(coordinator)
        await browser.run_async()
    if browser.return_code:
        raise typer.Exit(browser.return_code)
