"""`continuum observe`, `extract`, `time-zone`, `context`, `user-profile` and `seed`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Section, Store, command
from coordinator.apps.cli.readiness import readiness

if TYPE_CHECKING:
    from coordinator.budget import Context
    from coordinator.extraction import ExtractReport, Message


def register(app: typer.Typer) -> None:
    command(app, extract, Section.FILES)
    command(app, observe, Section.FILES)
    command(app, time_zone, Section.PROMPTS)
    command(app, context, Section.PROMPTS)
    command(app, user_profile, Section.PROMPTS)
    command(app, seed, Section.PROMPTS)


_FILE = typer.Argument(metavar="FILE", help="A transcript as JSON or JSON Lines, or - for stdin.")
_DRY_RUN = typer.Option("--dry-run", help="Show what is found, and store nothing.")


async def extract(
    store: Store,
    file: Annotated[str, _FILE],
    dry_run: Annotated[bool, _DRY_RUN] = False,
    as_json: Json = False,
) -> None:
    """Store the corrections, preferences, decisions and patterns of a transcript.

    It reads OpenAI- and Anthropic-style messages, uses no language model, and stores no secret.
    """
    source, messages = _read(file)
    async with store.coordinator(model=False) as coordinator:
        report = await coordinator.extract(messages, source=source, dry_run=dry_run)
    if as_json:
        output.json(report)
    else:
        _show(report, dry_run=dry_run)


async def observe(store: Store, file: Annotated[str, _FILE], as_json: Json = False) -> None:
    """Store the turns of a conversation, and keep what matters in them hot.

    What was observed before adds nothing, so a file that has grown can be given again.
    --session names the conversation.
    """
    source, messages = _read(file)
    async with store.coordinator(model=False) as coordinator:
        with output.progress("Observing") as advance:
            progress = None if store.server else advance
            seen = await coordinator.observe(messages, source=source, whole=True, progress=progress)
        searchable = await readiness(store, coordinator.memory) if seen.turns else ""
    if as_json:
        output.json(seen)
        return
    if seen.findings:
        rows = ((found.key, found.kind, found.content) for found in seen.findings)
        output.table(("key", "kind", "content"), rows)
    turns, findings = (
        output.count(len(seen.turns), "turn"),
        output.count(len(seen.findings), "finding"),
    )
    known = f" {seen.known:,} had been observed before." if seen.known else ""
    withheld = f" Withheld something from {seen.withheld:,}." if seen.withheld else ""
    output.note(f"Stored {turns} and {findings}.{known}{withheld}")
    if searchable:
        output.note(searchable)
    if retracted := sum(len(report.matches) for report in seen.forgotten):
        output.note(f"Retracted {output.count(retracted, 'entry')}, as the user asked.")


async def time_zone(
    store: Store,
    zone: Annotated[
        str | None, typer.Argument(metavar="ZONE", help="Such as Europe/Berlin, +05:30 or UTC.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or set the time zone in which this profile means "tomorrow"."""
    async with store.coordinator(model=False) as coordinator:
        if zone is not None:
            await coordinator.set_time_zone(zone)
        zone = await coordinator.time_zone()
    if as_json:
        output.json({"zone": zone})
    else:
        output.say(zone or "UTC")


def _read(file: str) -> tuple[str | None, "list[Message]"]:
    """A transcript's name, unless it comes from stdin, and its messages."""
    from continuum.formats import files
    from coordinator.extraction.files import read_transcript

    if file != "-":
        return output.safe(Path(file).name), read_transcript(files.read_text(file), file)
    with output.interruptible():
        data = sys.stdin.buffer.read(files.FILE_BYTES + 1)
    return None, read_transcript(files.decode(data, "stdin"), "stdin")


def _show(report: "ExtractReport", *, dry_run: bool) -> None:
    if report.findings:
        rows = ((found.kind, found.message, found.content) for found in report.findings)
        output.table(("kind", "message", "content"), rows)
    stored = "stored nothing (dry run)" if dry_run else f"stored {len(report.entries):,} new"
    withheld = f" Withheld {report.withheld:,} with a secret." if report.withheld else ""
    output.note(f"Found {len(report.findings):,}, and {stored}.{withheld}")


Budget = Annotated[
    int | None, typer.Option(min=1, metavar="TOKENS", help="At most this many. Default: 2,500.")
]


async def context(
    store: Store,
    task: Annotated[
        list[str] | None, typer.Argument(metavar="TASK", help="What the agent is about to do.")
    ] = None,
    budget: Budget = None,
    keys: Annotated[bool, typer.Option("--keys", help="Give each entry's key.")] = False,
    as_json: Json = False,
) -> None:
    """Print the hot set and what bears on a task, for a prompt."""
    # Even without a task, vectors decide which lines of the hot set stand together.
    async with store.coordinator() as coordinator:
        made = await coordinator.context(" ".join(task or ()), budget=budget, keys=keys)
    _print(made, as_json)


async def user_profile(
    store: Store,
    budget: Budget = None,
    keys: Annotated[bool, typer.Option("--keys", help="Give each entry's key.")] = False,
    as_json: Json = False,
) -> None:
    """Print the user's lasting facts and preferences, by subject."""
    async with store.coordinator() as coordinator:
        _print(await coordinator.user_profile(budget=budget or 2500, keys=keys), as_json)


async def seed(
    store: Store,
    topic: Annotated[list[str], typer.Argument(metavar="TOPIC", help="Words, or a question.")],
    budget: Budget = None,
    as_json: Json = False,
) -> None:
    """Print what is known about a topic, to start a session with."""
    async with store.coordinator() as coordinator:
        _print(await coordinator.seed(" ".join(topic), budget=budget or 2500), as_json)


def _print(made: "Context", as_json: bool) -> None:
    if as_json:
        output.json(made)
        return
    if made.text:
        output.say(made.text.rstrip("\n"))
    shown = output.count(len(made.entries), "entry")
    output.aside(f"{shown}, {output.count(made.tokens, 'token')}")
