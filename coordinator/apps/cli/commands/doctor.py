"""`continuum doctor`."""

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.failures import Code
from coordinator.apps.cli.frame import Json, Section, Store, command

_STYLES = {"ok": None, "warning": "yellow", "failed": "red"}


def register(app: typer.Typer) -> None:
    command(app, doctor, Section.UPKEEP)


async def doctor(store: Store, as_json: Json = False) -> None:
    """Check the install, the store, Redis and the embedder.

    It exits with 1 if a check fails. A warning does not fail it.
    """
    from coordinator.apps.cli.checkup import Status, checks

    done = []
    async for check in checks(store):
        done.append(check)
        if not as_json:
            text = f"{check.status:<9}{check.name:<10}{output.line(check.detail)}"
            output.say(text, _STYLES[check.status])
    sound = all(check.status is not Status.FAILED for check in done)
    if as_json:
        output.json({"ok": sound, "checks": done})
    if not sound:
        raise typer.Exit(Code.FAILED)
