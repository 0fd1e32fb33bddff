"""`continuum forget`."""

from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Section, Store, Yes, command

if TYPE_CHECKING:
    from coordinator.observations import ForgetReport

_DONE = {"preview": "Found", "retract": "Retracted", "delete": "Deleted"}


def register(app: typer.Typer) -> None:
    command(app, forget, Section.ENTRIES)


async def forget(
    store: Store,
    topic: Annotated[list[str], typer.Argument(metavar="TOPIC", help="A name, or a few words.")],
    retract: Annotated[bool, typer.Option("--retract", help="Archive the matches.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Delete them for good.")] = False,
    key: Annotated[
        list[str] | None, typer.Option(help="Take this entry, and not the matches. Repeatable.")
    ] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Look at shared entries.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """List what is about a topic, and retract or delete it.

    An entry matches if it has every word of the topic, or carries on from a message that has.
    Doubtful ones are only listed.
    """
    from continuum import InvalidInput

    if retract and delete:
        raise InvalidInput("Pass --retract or --delete, and not both.")
    words, keys, scope = " ".join(topic), key or None, "shared" if shared else "persistent"
    async with store.coordinator() as coordinator:
        if delete and not yes:
            # Delete just what was agreed to, whatever is written meanwhile.
            preview = await coordinator.forget(words, keys=keys, scope=scope)
            if keys := [entry.key for entry in preview.matches]:
                if not as_json:
                    _list(preview)
                output.confirm(f"Delete {output.count(len(keys), 'entry')} for good?", yes=False)
        mode = "delete" if delete else "retract" if retract else "preview"
        report = await coordinator.forget(words, mode=mode, keys=keys, scope=scope)
    if as_json:
        output.json(report)
        return
    if yes or not delete:
        _list(report)
    hint = " Pass --retract or --delete to forget." * (mode == "preview" and bool(report.matches))
    output.note(f"{_DONE[mode]} {output.count(len(report.matches), 'entry')}.{hint}")


def _list(report: "ForgetReport") -> None:
    rows = [(entry.key, "close", entry.content) for entry in report.matches]
    rows += [(entry.key, "doubtful", entry.content) for entry in report.doubtful]
    if rows:
        output.table(("key", "match", "content"), rows)
