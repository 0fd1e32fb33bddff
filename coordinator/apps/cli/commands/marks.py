"""The commands that decide about one entry, from pinning it to replacing it."""

from typing import Annotated, Literal

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Section, Store, command
from coordinator.apps.cli.options import Filters, Key, Owner


def register(app: typer.Typer) -> None:
    for function in (promote, pin, unpin, resolve, validate, restore):
        command(app, function, Section.MARKS)
    command(app, similar, Section.ENTRIES)
    command(app, replace, Section.MARKS)
    command(app, supersede, Section.MARKS)
    command(app, retract, Section.MARKS)
    command(app, judge, Section.UPKEEP)


async def promote(store: Store, key: Key, scope: Owner = None, as_json: Json = False) -> None:
    """Make an entry hot, so that every prompt shows it."""
    await _mark(store, "make_hot", "Promoted", as_json, key=key, scope=scope)


async def pin(store: Store, key: Key, scope: Owner = None, as_json: Json = False) -> None:
    """Keep an entry from turning cold or being pruned."""
    await _mark(store, "pin", "Pinned", as_json, key=key, scope=scope)


async def unpin(store: Store, key: Key, scope: Owner = None, as_json: Json = False) -> None:
    """Let a pinned entry age again."""
    await _mark(store, "unpin", "Unpinned", as_json, key=key, scope=scope)


async def resolve(store: Store, key: Key, scope: Owner = None, as_json: Json = False) -> None:
    """Close a blocker, thread or question, so that it can cool."""
    await _mark(store, "resolve", "Resolved", as_json, key=key, scope=scope)


async def validate(
    store: Store,
    key: Key,
    confidence: Annotated[float, typer.Option(metavar="NUMBER", help="From 0 to 1.")] = 1.0,
    scope: Owner = None,
    as_json: Json = False,
) -> None:
    """Vouch for an entry, on its way to the Knowledge Mound.

    With enough confidence, it enters the mound once it is glacial.
    """
    await _mark(
        store, "validate", "Validated", as_json, key=key, confidence=confidence, scope=scope
    )


async def restore(store: Store, key: Key, scope: Owner = None, as_json: Json = False) -> None:
    """Bring a forgotten, replaced or cold entry back."""
    await _mark(store, "restore", "Restored", as_json, key=key, scope=scope)


async def _mark(store: Store, call: str, done: str, as_json: bool, **arguments: object) -> None:
    from coordinator.apps.cli import listings

    async with store.coordinator(model=False) as coordinator:
        entry = await getattr(coordinator, call)(**arguments)
    listings.report(entry, done, as_json)


Version = Annotated[int | None, typer.Option(metavar="N", help="Only if it is at this version.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept in the archive.")]


async def similar(
    store: Store,
    filters: Filters,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="Such as a new fact.")],
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N", help="At most.")] = 5,
    as_json: Json = False,
) -> None:
    """Find the entries that a text may repeat or replace.

    A score depends only on the two texts. No read is counted.
    """
    from coordinator.apps.cli import listings

    async with store.memory() as memory:
        with output.progress("Searching"):
            hits = await memory.similar(" ".join(text), limit=limit, **filters)
    if as_json:
        output.json(hits)
    elif hits:
        listings.print_hits(hits, explain=False)
    else:
        output.note("Nothing is similar.")


async def replace(
    store: Store,
    key: Key,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="What is true now.")],
    scope: Owner = None,
    if_version: Version = None,
    as_json: Json = False,
) -> None:
    """Archive an entry in favour of a new text, and print the new key.

    The new entry takes over its kind, tags, metadata, pin and expiry.
    """
    async with store.coordinator(model=False) as coordinator:
        entry = await coordinator.replace(key, " ".join(text), scope=scope, if_version=if_version)
    if as_json:
        output.json(entry)
    else:
        output.say(output.line(entry.key))


async def supersede(
    store: Store,
    key: Key,
    by: Annotated[str, typer.Option(metavar="KEY", help="The entry that is true now.")],
    reason: Reason = "",
    scope: Owner = None,
    by_scope: Annotated[
        Literal["persistent", "shared"] | None, typer.Option(help="The same for --by.")
    ] = None,
    if_version: Version = None,
    as_json: Json = False,
) -> None:
    """Archive an entry in favour of another.

    It leaves search and prompts. `continuum restore` brings it back.
    """
    async with store.coordinator(model=False) as coordinator:
        successor = await coordinator.supersede(
            key, by=by, reason=reason, scope=scope, by_scope=by_scope, if_version=if_version
        )
    if as_json:
        output.json(successor)
    else:
        output.say(f"Archived {output.line(key)} in favour of {output.line(successor.key)}.")


async def retract(
    store: Store,
    key: Key,
    reason: Reason = "",
    scope: Owner = None,
    if_version: Version = None,
    as_json: Json = False,
) -> None:
    """Archive an entry that is not true.

    It leaves search and prompts. `continuum restore` brings it back.
    """
    from coordinator.apps.cli import listings

    async with store.coordinator(model=False) as coordinator:
        entry = await coordinator.retract(key, reason=reason, scope=scope, if_version=if_version)
    listings.report(entry, "Retracted", as_json)


async def judge(store: Store, as_json: Json = False) -> None:
    """Have the judge decide on the entries that wait for it.

    CONTINUUM_JUDGE names it, such as openai:gpt-4.1-mini. A server or a worker does this by itself.
    """
    async with store.coordinator() as coordinator:
        with output.progress("Judging"):
            verdicts = await coordinator.run_judge()
    if as_json:
        output.json(verdicts)
        return
    retiring = [each for each in verdicts if each.verdict != "beside"]
    if retiring:
        rows = ((each.key, each.verdict, each.neighbour) for each in retiring)
        output.table(("entry", "verdict", "archived"), rows)
    judged = output.count(len({each.key for each in verdicts}), "entry")
    output.say(f"Judged {judged}, and archived {len(retiring):,}.")
