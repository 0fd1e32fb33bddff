"""The root command, with every module of `commands/` under it."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

from coordinator.apps.cli import commands, frame
from coordinator.apps.cli.frame import Group


def build() -> typer.Typer:
    app = typer.Typer(
        name="continuum",
        cls=Group,
        rich_markup_mode=None,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    )
    app.callback()(frame.adapted(_root))
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"continuum {version('continuum-tiers')}")
        raise typer.Exit


def _root(
    store: frame.Store,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Tiered memory for AI agents."""
