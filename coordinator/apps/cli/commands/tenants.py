"""`continuum config` and `audit`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Section, Store, command

if TYPE_CHECKING:
    from continuum.model.audit import AuditEvent
    from coordinator.admin.tenant import Configuration


def register(app: typer.Typer) -> None:
    command(app, config, Section.UPKEEP)
    command(app, audit, Section.UPKEEP)


async def config(
    store: Store,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME=VALUE", help="Such as hot_tokens=4000 or max_bytes=50MB."),
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Remove a stored value.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or store a namespace's settings and quotas.

    They hold for every process that uses the namespace. The quotas are max_entries, max_bytes,
    and max_requests a second.
    """
    from coordinator.admin.tenant import Tenant

    changes = dict.fromkeys(unset or ()) | dict(map(_assignment, values or ()))
    async with store.memory(model=False) as memory:
        tenant = Tenant(memory)
        await tenant.configure(changes)
        configuration = await tenant.configuration()
    if as_json:
        output.json(configuration)
    else:
        _print_configuration(memory.namespace, configuration)


def _assignment(text: str) -> tuple[str, str | None]:
    from continuum import InvalidInput

    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InvalidInput(f"Write NAME=VALUE, as in hot_tokens=4000, and not {text!r}.")
    return name, None if value == "null" else value


def _print_configuration(namespace: str, configuration: "Configuration") -> None:
    holds = f"{output.count(configuration.entries, 'entry')} in {configuration.bytes:,} bytes"
    output.say(output.line(f"Namespace {namespace} holds {holds}"), "bold")
    if configuration.fast_elsewhere:
        fast = output.count(configuration.fast_elsewhere, "fast entry")
        output.say(f"Not counted here: {fast} in other processes.")
    rows = [
        (
            each.name,
            _shown(configuration.effective[each.name]),
            "stored" if each.name in configuration.stored else "",
            f"{each.label}. {each.meaning}",
        )
        for each in configuration.settings
    ]
    output.table(("name", "value", "", "meaning"), rows)


def _shown(value: float | None) -> str:
    return "no limit" if value is None else json.dumps(value)


async def audit(
    store: Store,
    action: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as delete, erase or export.")
    ] = None,
    key: Annotated[str, typer.Option(metavar="TEXT", help="Part of an entry's key.")] = "",
    whole_key: Annotated[bool, typer.Option("--whole-key", help="--key is all of it.")] = False,
    by: Annotated[
        str, typer.Option(metavar="TEXT", help="Part of a token's id or name, a user or a profile.")
    ] = "",
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", help="Cover the whole store.")
    ] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N")] = 50,
    offset: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    as_json: Json = False,
) -> None:
    """Show who deleted, erased, imported or exported what."""
    from coordinator.admin.tenant import Tenant

    async with store.memory(model=False) as memory:
        events = await Tenant(memory).audit(
            action=action,
            key=key,
            whole_key=whole_key,
            by=by,
            all_namespaces=all_namespaces,
            limit=limit,
            offset=offset,
        )
    if as_json:
        output.json(events)
    elif events:
        output.table(("when", "namespace", "action", "by", "profile", "what"), map(_row, events))
    else:
        output.note("The audit trail has nothing to show.")


def _row(event: "AuditEvent") -> tuple[str, ...]:
    when = f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}"
    what = event.key or event.detail or "(key erased)"
    return when, event.namespace or "(all)", event.action, event.by, event.profile, what
