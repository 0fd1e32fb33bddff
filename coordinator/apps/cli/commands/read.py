"""`continuum get`, `list`, `search` and `history`."""

from collections.abc import AsyncIterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.apps.cli import options, output
from coordinator.apps.cli.failures import not_found
from coordinator.apps.cli.frame import Json, Section, Store, command
from coordinator.apps.cli.options import AllProfiles, Filters, Key, NoTouch, Owner

if TYPE_CHECKING:
    from continuum import Entry

Offset = Annotated[int, typer.Option(min=0, metavar="N", help="Skip this many first.")]
Limit = Annotated[
    int, typer.Option("--limit", "-n", min=0, metavar="N", help="At most this many; 0 is all.")
]


def register(app: typer.Typer) -> None:
    command(app, get, Section.ENTRIES)
    command(app, list_entries, Section.ENTRIES, name="list")
    command(app, search, Section.ENTRIES)
    command(app, history, Section.ENTRIES)


async def get(
    store: Store,
    key: Key,
    scope: Owner = None,
    content_only: Annotated[bool, typer.Option("--content", help="Print only the text.")] = False,
    no_touch: NoTouch = False,
    as_json: Json = False,
) -> None:
    """Show one entry."""
    from continuum import NotFound
    from coordinator.apps.cli import listings

    async with store.memory(model=False) as memory:
        entry = await memory.get(key, scope=scope, touch=not no_touch)
        if entry is None and await memory.history(key, scope=scope, limit=1):
            raise NotFound(f"The entry {key!r} is archived: `continuum restore` brings it back.")
    if entry is None:
        raise not_found(key)
    if as_json:
        output.json(entry)
    elif content_only:
        output.say(entry.content)
    else:
        listings.show(entry)


async def list_entries(
    store: Store,
    filters: Filters,
    limit: Limit = 50,
    offset: Offset = 0,
    oldest_first: Annotated[bool, typer.Option("--oldest-first", help="In write order.")] = False,
    all_profiles: AllProfiles = False,
    as_json: Json = False,
) -> None:
    """List entries, newest first.

    Forgotten entries show only with --heat forgotten. Listing counts no reads.
    """
    from coordinator.apps.cli import listings

    seen = 0

    async def limited(entries: AsyncIterator["Entry"]) -> AsyncIterator["Entry"]:
        nonlocal seen
        async for entry in entries:
            seen += 1
            if not limit or seen <= limit:
                yield entry

    async with store.memory(model=False) as memory:
        entries = memory.entries(
            limit=limit + 1 if limit else None,  # one more tells whether that was all
            offset=offset,
            reverse=not oldest_first,
            all_profiles=all_profiles,
            **filters,
        )
        if as_json:
            await listings.print_json(limited(entries))
        else:
            await listings.print_entries(limited(entries), profiles=all_profiles)
    if limit and seen > limit:
        output.note(f"There are more: see --offset {offset + limit}, or --limit 0 for all.")
    elif not seen and not as_json:
        output.note("No entries match." if filters or offset else "No entries yet.")


async def search(
    store: Store,
    filters: Filters,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="Words, or a question.")],
    limit: Limit = 10,
    offset: Offset = 0,
    all_tiers: Annotated[
        bool, typer.Option("--all-tiers", help="Take any match among unused entries.")
    ] = False,
    archived: Annotated[
        bool, typer.Option("--archived", help="Also search what was replaced, retracted or pruned.")
    ] = False,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="Search the versions of that time.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each score's parts.")] = False,
    no_touch: NoTouch = False,
    as_json: Json = False,
) -> None:
    """Find entries by keyword and meaning, best first."""
    from continuum.model import checks
    from coordinator.apps.cli import listings

    then = options.moment(as_of, "--as-of")
    async with store.memory() as memory:
        with output.progress("Searching"):
            hits = await memory.search(
                " ".join(query),
                limit=limit or checks.RESULTS,
                offset=offset,
                as_of=then,
                all_tiers=all_tiers,
                archived=archived,
                touch=not no_touch,
                **filters,
            )
    if as_json:
        output.json(hits)
    elif hits:
        listings.print_hits(hits, explain=explain)
    else:
        wider = (
            "" if archived else " --archived also looks at what was replaced, retracted or pruned."
        )
        output.note(f"Nothing matches.{wider}")


async def history(
    store: Store,
    key: Key,
    scope: Owner = None,
    moves: Annotated[
        bool, typer.Option("--moves", help="Show its moves between tiers and heats, and why.")
    ] = False,
    limit: Limit = 0,
    offset: Offset = 0,
    newest_first: Annotated[bool, typer.Option("--newest-first", help="Start at the end.")] = False,
    as_json: Json = False,
) -> None:
    """Show an entry's versions, oldest first."""
    from coordinator.apps.facts import local_time

    async with store.coordinator(model=False) as coordinator:
        read = partial(coordinator.memory.history, key, scope=scope)
        if not await read(limit=1):
            raise not_found(key)
        if moves:
            every = await coordinator.why(key, scope=scope)
            steps = (every[::-1] if newest_first else every)[offset:][: limit or None]
        else:
            versions = await read(limit=limit or None, offset=offset, reverse=newest_first)
    if as_json:
        output.json(steps if moves else versions)
    elif moves:
        path = [(local_time(step.at), step.tier, step.heat, step.reason) for step in steps]
        output.table(("at", "tier", "heat", "reason"), path)
    else:
        rows = [(local_time(v.updated_at), v.version, v.profile, v.content) for v in versions]
        output.table(("written", "version", "profile", "content"), rows)
