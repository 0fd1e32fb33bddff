"""`continuum tui`."""

import sys
from importlib.util import find_spec

import typer

from coordinator.apps.cli.frame import Section, Store, command


def register(app: typer.Typer) -> None:
    command(app, tui, Section.APPS)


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
