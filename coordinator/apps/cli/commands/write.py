"""`continuum add`, `delete` and `erase`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coordinator.apps.cli import options, output
from coordinator.apps.cli.failures import not_found
from coordinator.apps.cli.frame import Json, Section, Store, Yes, command
from coordinator.apps.cli.options import Filters, option

if TYPE_CHECKING:
    from coordinator import MemoryCoordinator


def register(app: typer.Typer) -> None:
    command(app, add, Section.ENTRIES)
    command(app, delete, Section.ENTRIES)
    command(app, erase, Section.ENTRIES)


_TEXT = typer.Argument(metavar="TEXT", help="The content. Without it, or with -, stdin.")
_KEY = option("--key", metavar="KEY", help="Replaces the entry that has it.")
_REPLACES = option("--replaces", metavar="KEY", help="Archive this entry. Repeat it for several.")
_KIND = option("--kind", "--type", metavar="KIND", help="Such as decision.", enum="Kind")
_SCOPE = option("--scope", metavar="SCOPE", help="session, persistent or shared.", enum="Scope")
_TIER = option("--tier", metavar="TIER", help="medium, slow, glacial or mound.", enum="Tier")
_TAG = option("--tag", metavar="TAG", help="Repeat it for several.")
_TTL = option("--ttl", metavar="DURATION", help="Delete it after 90s, 10m, 2h, 7d and so on.")
_AUTHOR = option("--author", metavar="NAME", help="Who said it.")
_OCCURRED = option("--occurred-at", metavar="TIME", help="When it happened.")
_CONFIDENCE = option("--confidence", metavar="NUMBER", help="From 0 to 1.")
_METADATA = option("--metadata", metavar="JSON", help="A JSON object to keep with it.")
_VERSION = option("--if-version", metavar="N", help="Write only over this version; 0 creates.")


async def add(
    store: Store,
    text: Annotated[list[str] | None, _TEXT] = None,
    key: Annotated[str | None, _KEY] = None,
    replaces: Annotated[list[str] | None, _REPLACES] = None,
    kind: Annotated[str, _KIND] = "fact",
    scope: Annotated[str, _SCOPE] = "persistent",
    tier: Annotated[str | None, _TIER] = None,
    tag: Annotated[list[str] | None, _TAG] = None,
    ttl: Annotated[str | None, _TTL] = None,
    author: Annotated[str | None, _AUTHOR] = None,
    occurred_at: Annotated[str | None, _OCCURRED] = None,
    confidence: Annotated[float | None, _CONFIDENCE] = None,
    metadata: Annotated[str | None, _METADATA] = None,
    if_version: Annotated[int | None, _VERSION] = None,
    as_json: Json = False,
) -> None:
    """Store an entry, and print its key.

    It is durable and starts hot. Without --key, the same text twice is one entry.
    """
    from coordinator.admin.known_texts import is_known

    arguments: dict[str, Any] = {
        "key": key,
        "kind": kind.lower(),
        "scope": scope.lower(),
        "tier": _tier(tier and tier.lower(), scope.lower(), store),
        "tags": tag or (),
        "author": author,
        "occurred_at": options.moment(occurred_at, "--occurred-at"),
        "confidence": confidence,
        "metadata": options.json_object(metadata, "--metadata"),
        "if_version": if_version,
    }
    if ttl is not None:
        arguments["ttl"] = options.seconds(ttl, "--ttl")
    content = _content(text or [])
    # The next search makes the vector. An embedder that is named must still claim the store.
    async with store.memory(model=store.arguments()["embedder"] != "auto") as memory:
        merges = key is None and (replaces or arguments["tier"] != "medium")
        known = merges and await is_known(memory, content, arguments["scope"])
        if replaces:
            if arguments["kind"] == "fact":  # the default, so the old entry's kind may carry over
                del arguments["kind"]
            entry = await memory.remember(content, replaces=replaces, **arguments)
        elif arguments["tier"] == "medium":
            entry = await memory.put(content, **arguments)
        else:
            entry = await memory.remember(content, **arguments)
    if known:
        until = f"until {entry.expires_at:%Y-%m-%d %H:%M} UTC" if entry.expires_at else "for good"
        output.note(f"This text was already stored. It is kept {until}.")
    if as_json:
        output.json(entry)
    else:
        output.say(output.line(entry.key))


def _tier(tier: str | None, scope: str, store: Store) -> str:
    """Refuses what would be gone by the time that the command returns."""
    from continuum import InvalidInput

    if tier == "fast":
        raise InvalidInput("The fast tier ends with its process: use --tier medium or slow.")
    if scope == "session" and store.arguments()["session"] is None:
        raise InvalidInput("--scope session needs --session NAME, or it ends with this command.")
    return tier if tier is not None else "medium" if scope == "session" else "slow"


def _content(words: list[str]) -> str:
    from continuum import InvalidInput
    from continuum.formats.files import decode
    from continuum.model import checks

    if words and words != ["-"]:
        return " ".join(words)
    if not words and sys.stdin.isatty():
        raise InvalidInput("Give the text to add as an argument, or pipe it in.")
    most = 4 * checks.CONTENT_BYTES + 16  # in UTF-32, with a mark and a line end
    with output.interruptible():
        data = sys.stdin.buffer.read(most + 1)
    if len(data) > most:
        raise InvalidInput(f"content is over the limit of {checks.CONTENT_BYTES:,} bytes.")
    return decode(data, "stdin").rstrip("\n")


_BATCH = 1000
_Target = tuple[str, str | None]  # a key and a scope


async def delete(
    store: Store,
    filters: Filters,
    keys: Annotated[
        list[str] | None, typer.Argument(metavar="KEY", help="The entries' keys.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every entry that `list` shows with these filters.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete entries for good, with their history.

    Name their keys, or pass --all with filters, which asks first.
    """
    targets = _named(keys or [], filters, every)
    async with store.coordinator(model=False) as coordinator:
        if every:
            targets = [(e.key, e.scope) async for e in coordinator.memory.entries(**filters)]
            if targets:
                output.confirm(f"Delete {output.count(len(targets), 'entry')} for good?", yes=yes)
        found = await _delete(coordinator, targets)
    if as_json:
        output.json({"deleted": sum(found)})
    elif every or any(found):
        output.say(f"Deleted {output.count(sum(found), 'entry')}.")
    if not every and not all(found):
        raise not_found(*(key for (key, _), was in zip(targets, found, strict=True) if not was))


def _named(keys: list[str], filters: Filters, every: bool) -> list[_Target]:
    """`--all` is a word of its own, so that an unset `$KEY` in a script deletes nothing."""
    from continuum import InvalidInput

    if bool(keys) == every:
        raise InvalidInput("Name the keys to delete, or else pass --all with filters.")
    scopes = filters.get("scopes", [None])
    if keys and (len(scopes) > 1 or filters.keys() - {"scopes"}):
        raise InvalidInput("Keys go with one --scope at most. Other filters need --all.")
    return [(key, scopes[0]) for key in dict.fromkeys(keys)]


async def _delete(coordinator: "MemoryCoordinator", targets: list[_Target]) -> list[bool]:
    found: list[bool] = []
    with output.progress("Deleting") as advance:
        for start in range(0, len(targets), _BATCH):
            async with coordinator.transaction() as tx:
                for key, scope in targets[start : start + _BATCH]:
                    tx.delete(key, scope=scope)
            found += map(bool, tx.results)
            advance(len(found), len(targets))
    return found


def _target(help: str) -> Any:
    return typer.Option(metavar="NAME", help=help, show_default=False)


async def erase(
    store: Store,
    namespace: Annotated[str | None, _target("Erase it, or name the one to erase in.")] = None,
    profile: Annotated[str | None, _target("Erase this profile.")] = None,
    session: Annotated[str | None, _target("Erase this profile's session.")] = None,
    all_profiles: Annotated[
        bool, typer.Option("--all-profiles", help="With --session: every profile's.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Erase all that a namespace, profile or session wrote.

    What it created goes, with later edits and what was derived from it. Its edits of others'
    entries are undone. What to erase is named after the word erase: a CONTINUUM_ variable never
    chooses it.
    """
    from continuum import InvalidInput
    from continuum.model import checks

    named = {"namespace": namespace, "profile": profile, "session": session}
    target = {field: checks.name(field, name) for field, name in named.items() if name is not None}
    inside = {} if namespace is None else {"namespace": namespace}
    if len(target) > 1:
        target.pop("namespace", None)
    if len(target) != 1:
        raise InvalidInput("After `erase`, name one --namespace, --profile or --session.")
    ((field, name),) = target.items()
    async with store.memory(model=False, **inside) as memory:
        what = f"the {field} {name!r}"
        if field == "session":
            what += " of every profile" if all_profiles else f" of the profile {memory.profile!r}"
        if field != "namespace":
            what += f" in the namespace {memory.namespace!r}"
        output.confirm(f"Erase everything of {what} for good?", yes=yes)
        erased = await memory.erase(**target, all_profiles=all_profiles)
    if as_json:
        rest = {"reverted": erased.reverted, "others": erased.others}
        output.json({"erased": int(erased), **{name: v for name, v in rest.items() if v}})
        return
    output.say(f"Erased {output.count(erased, 'entry')} of {what}.")
    if erased.others:
        names = output.line(", ".join(erased.others))
        output.say(f"These profiles keep a session of that name: {names}. See --all-profiles.")
    if erased.reverted:
        output.say("These entries of others went back to before its first edit:")
        for key in erased.reverted:
            output.say(f"  {output.line(key)}")
