"""`continuum import`, `export`, `compress` and `bank`."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal, cast

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli import store as unheeded
from coordinator.apps.cli.frame import Json, Section, Store, command, group
from coordinator.apps.cli.readiness import readiness

if TYPE_CHECKING:
    from coordinator.transfer.reports import ImportReport

ImportFormat = Literal[
    "markdown",
    "rules",
    "csv",
    "arc",
    "mcp",
    "mem0",
    "letta",
    "chatgpt",
    "claude",
    "transcript",
    "aider",
    "continuum",
]
_SKIPS_SHOWN = 40
Shared = Annotated[bool, typer.Option("--shared", help="Let every profile see the new entries.")]
_ARCHIVES = Path("archives")


def register(app: typer.Typer) -> None:
    command(app, import_path, Section.FILES, name="import")
    command(app, export, Section.FILES)
    command(app, compress, Section.UPKEEP)
    bank = group(app, "bank", "The hot set as a Markdown file.", Section.PROMPTS)
    command(bank, show)
    command(bank, sync)


@contextmanager
def _on_disk(path: Path) -> Iterator[Path]:
    """An import reads its input twice, which a pipe does not allow."""
    if str(path) != "-" and not path.is_fifo():
        yield path
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, "stdin")
        with (
            output.interruptible(),
            copy.open("wb") as file,
            path.open("rb") if path.is_fifo() else sys.stdin.buffer as pipe,
        ):
            shutil.copyfileobj(pipe, file)
        yield copy


@contextmanager
def _naming_options() -> Iterator[None]:
    from continuum import InvalidInput
    from continuum.formats.files import NeedsOption

    try:
        yield
    except NeedsOption as error:
        raise InvalidInput(f"{error} The option is --{error.option.replace('_', '-')}.") from None


async def import_path(
    store: Store,
    path: Annotated[Path, typer.Argument(metavar="FILE|DIR", help="What to read; - for stdin.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would be added.")
    ] = False,
    shared: Shared = False,
    format: Annotated[
        ImportFormat | None,
        typer.Option(help="In place of detecting it."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="For a file that is not Unicode.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2026 in a CSV file.")
    ] = None,
    into: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy an export into this namespace.")
    ] = None,
    json: Json = False,
) -> None:
    """Bring in notes, agents' rules, chats, another tool's memory, or a Continuum export.

    Nothing is overwritten, a second run adds nothing, and one bad file stops it all. Of an export,
    --namespace and --profile take only that part.
    """
    # Searches make the vectors later. An embedder that is named must still claim the store.
    named = store.arguments()["embedder"] != "auto"
    with _on_disk(path) as source, _naming_options():
        async with store.coordinator(model=named and not dry_run) as coordinator:
            with output.progress("Importing") as progress:
                report = await coordinator.import_path(
                    source,
                    dry_run=dry_run,
                    scope="shared" if shared else "persistent",
                    format=format,
                    encoding=encoding,
                    date_order=date_order,
                    namespace=store.namespace,  # as typed: a variable never narrows a restore
                    profile=store.profile,
                    into=into,
                    progress=progress,
                )
            added = report.added and not dry_run
            searchable = (
                await readiness(store, coordinator.memory, report.namespaces) if added else ""
            )
    if report.files and all(file.format == "continuum" for file in report.files):
        typed = {"--shared": shared, "--session": store.session, "--date-order": date_order}
        for option in (name for name, value in {**typed, "--encoding": encoding}.items() if value):
            unheeded.warn(option, "an export goes back just as it was written")
    if json:
        output.json(report)
    else:
        _tell(report)
        if searchable:
            output.note(searchable)


def _tell(report: "ImportReport") -> None:
    for file in report.files:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(file.kinds.items()))
        output.say(f"{output.line(str(file.path))} ({file.format}): {kinds or 'no entries'}")
        if not file.encoding.startswith("utf"):
            output.note(f"  Read as {file.encoding}. --encoding names another.")
        for remark in file.remarks:
            output.note(f"  {output.line(remark)}")
    skipped = list(zip(report.skipped, report.skip_reasons, strict=True))
    for path, reason in skipped[:_SKIPS_SHOWN]:
        output.note(f"Skipped {output.line(str(path))}: {output.line(reason)}.")
    if skipped[_SKIPS_SHOWN:]:
        output.note(f"Skipped {len(skipped) - _SKIPS_SHOWN:,} more, which --json lists.")
    parts = [f"{'Would add' if report.dry_run else 'Added'} {output.count(report.added, 'entry')}"]
    if report.added:
        parts[0] += f" to {output.line(', '.join(report.namespaces))}"
    for count, what in (
        (report.graph, "graph nodes, edges and links added"),
        (report.existing, "already there"),
        (report.differing, "of them with another text in the store, which is kept"),
        (report.expired, "expired"),
        (report.left_out, "of other namespaces or profiles left out"),
    ):
        if count:
            parts.append(f"{count:,} {what}")
    output.say("; ".join(parts) + ".")


async def export(
    store: Store,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Where to write; stdout by default.")
    ] = None,
    format: Annotated[
        Literal["jsonl", "markdown", "csv"] | None,
        typer.Option(help="By default that of the file's suffix, or else jsonl."),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Write out the store. JSON Lines is the lossless backup; Markdown and CSV are for reading.

    It takes every namespace and profile, unless you pass --namespace or --profile.
    """
    from continuum import InvalidInput

    piped = file is None or str(file) == "-"
    if piped and json:
        raise InvalidInput("--json needs a FILE, since the export itself would go to stdout.")
    async with store.coordinator(model=False) as coordinator:
        with output.progress("Exporting") as progress:
            report = await coordinator.export(
                file if file and not piped else cast("BinaryIO", _Stdout()),
                format=format,
                namespace=store.namespace,
                profile=store.profile,
                progress=None if piped else progress,
            )
    if json:
        output.json(report)
        return
    places = output.line(", ".join(report.namespaces))
    output.note(
        f"Exported {output.count(report.entries, 'entry')}{f' from {places}' if places else ''}."
    )
    if "audit" in report.degraded:
        output.note("The store took no write, so the audit trail lacks this export.", "yellow")
    unreached = [part for part in report.degraded if part != "audit"]
    if unreached:
        output.note(f"Drafts may be missing. Out of reach: {', '.join(unreached)}.", "yellow")


class _Stdout:
    """Exact bytes into a pipe, and no control characters onto a terminal."""

    def write(self, data: bytes) -> None:
        output.document(data.decode())

    def flush(self) -> None:
        sys.stdout.flush()


async def compress(
    store: Store,
    full: Annotated[
        bool, typer.Option("--full", help="First write the whole bank to a dated Markdown file.")
    ] = False,
    archives: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder that --full writes to.")
    ] = _ARCHIVES,
    json: Json = False,
) -> None:
    """Cool all that is due or over the budget, without advancing the cycle."""
    if archives != _ARCHIVES and not full:
        unheeded.warn("--archives", "only --full writes an archive")
    async with store.coordinator(model=False) as coordinator:
        report = await coordinator.compress(archive=archives if full else None)
    if json:
        output.json(report)
        return
    if report.archive:
        archived = output.count(report.archived, "entry")
        output.say(f"Archived {archived} in {output.line(str(report.archive))}.")
    output.say(f"Moved {output.count(len(report.moves), 'entry')}.")


async def show(store: Store, json: Json = False) -> None:
    """Print the bank."""
    async with store.coordinator(model=False) as coordinator:
        text = await coordinator.bank()
    if json:
        output.json({"text": text})
    else:
        output.say(text.rstrip("\n"))


async def sync(
    store: Store,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The bank, such as bank.md.")],
    shared: Shared = False,
    json: Json = False,
) -> None:
    """Take in what was added, changed or removed in FILE by hand, then rewrite it.

    A removed line cools. It is not deleted.
    """
    async with store.coordinator(model=False) as coordinator:
        report = await coordinator.sync_bank(file, scope="shared" if shared else "persistent")
    if json:
        output.json(report)
        return
    if report.original:
        output.note(f"The file as it was is in {output.line(str(report.original))}.")
    output.say(
        f"{len(report.added):,} added, {len(report.changed):,} changed, "
        f"{len(report.cooled):,} cooled; {output.line(str(file))} "
        f"{'rewritten' if report.rewritten else 'is up to date'}."
    )
