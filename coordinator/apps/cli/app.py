"""The list of commands."""

import asyncio
from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def root() -> None:
    """Tiered memory for AI agents."""


@app.command()
def demo(
    url: Annotated[str | None, typer.Option(help="The store. Default: a temporary file.")] = None,
    redis_url: Annotated[str | None, typer.Option(help="Redis, beside a Postgres store.")] = None,
) -> None:
    """Run a short debate, and watch its entries climb the tiers."""
    from coordinator.apps.demo import run

    asyncio.run(run(url, redis_url))
