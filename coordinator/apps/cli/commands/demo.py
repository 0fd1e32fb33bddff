"""`continuum demo`."""

import typer

from coordinator.apps.cli.frame import Section, Store, command


def register(app: typer.Typer) -> None:
    command(app, demo, Section.APPS)


async def demo(store: Store) -> None:
    """Run a short debate, and watch its entries climb the tiers.

    It uses a temporary store unless --url names one, and erases what it wrote.
    """
    from coordinator.apps.demo import run

    await run(store.url, store.redis_url)
