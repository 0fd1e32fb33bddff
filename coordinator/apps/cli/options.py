"""Options that several commands take, and the values that people type into them."""

import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

import typer

Filters = dict[str, Any]


def _choices(enum: str) -> Callable[[str], list[str]]:
    """Shell completion from one of the engine's enums, which `--help` need not import."""

    def complete(incomplete: str) -> list[str]:
        import continuum

        return [each.value for each in getattr(continuum, enum) if each.startswith(incomplete)]

    return complete


def seconds(text: str, name: str) -> float:
    from continuum.model import amounts

    if (length := amounts.seconds(text)) is None:
        raise _refusal(f"{name} must be a duration such as 90s, 10m, 2h, 7d or 1w.")
    return length


def moment(text: str | None, name: str) -> datetime | None:
    """An ISO 8601 time, local unless it names a zone, or a duration before now."""
    from continuum.model import amounts

    if text is None:
        return None
    try:
        if (age := amounts.seconds(text)) is not None and amounts.number(text) is None:
            return datetime.fromtimestamp(time.time() - age, UTC)
        when = datetime.fromisoformat(text.strip())
        return when if when.tzinfo else when.astimezone()
    except (ValueError, OverflowError, OSError):
        raise _refusal(
            f"{name} must be a time such as 2026-03-01 or 2026-03-01T09:30Z, or an age like 2h."
        ) from None


def json_object(text: str | None, name: str) -> dict[str, Any] | None:
    if text is None:
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _refusal(f"{name} is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise _refusal(f'{name} must be a JSON object, as in {{"n": 10}}.')
    return value


def _refusal(message: str) -> Exception:
    from continuum import InvalidInput

    return InvalidInput(message)


def option(
    *names: str, metavar: str, help: str, enum: str | None = None, section: str | None = None
) -> Any:
    """An option that takes a value. `enum` names the engine's enum that the shell completes."""
    complete = _choices(enum) if enum else None
    return typer.Option(
        *names, metavar=metavar, help=help, autocompletion=complete, rich_help_panel=section
    )


_filter = partial(option, section="Filters")
Key = Annotated[str, typer.Argument(metavar="KEY", help="The entry's key.", show_default=False)]
_OWNER = "session, persistent or shared. Default: the first that has the key."
Owner = Annotated[str | None, option("--scope", metavar="SCOPE", help=_OWNER, enum="Scope")]
NoTouch = Annotated[bool, typer.Option("--no-touch", help="Do not count this as a read.")]
AllProfiles = Annotated[
    bool, typer.Option("--all-profiles", help="Include other profiles' and sessions' entries.")
]

_Many = list[str] | None
_SCOPE = _filter("--scope", metavar="SCOPE", help="session, persistent or shared.", enum="Scope")
_KIND = _filter("--kind", "--type", metavar="KIND", help="Such as decision.", enum="Kind")
_TIER = _filter("--tier", metavar="TIER", help="medium, slow, glacial or mound.", enum="Tier")
_HEAT = _filter("--heat", metavar="HEAT", help="hot, warm, cold or forgotten.", enum="Heat")
_TAG = _filter("--tag", metavar="TAG", help="Has this tag. Repeat it to need several.")
_PREFIX = _filter("--prefix", metavar="TEXT", help="The key starts with this.")
_AUTHOR = _filter("--author", metavar="NAME", help="Has this author.")
_SINCE = _filter("--since", metavar="TIME", help="From a time, or an age such as 2h.")
_UNTIL = _filter("--until", metavar="TIME", help="Before a time, or an age.")
_WHERE = _filter("--where", metavar="JSON", help='Tests on metadata: {"n": {"$gte": 10}}.')


def filters(
    scope: Annotated[_Many, _SCOPE] = None,
    kind: Annotated[_Many, _KIND] = None,
    tier: Annotated[_Many, _TIER] = None,
    heat: Annotated[_Many, _HEAT] = None,
    tag: Annotated[_Many, _TAG] = None,
    prefix: Annotated[str | None, _PREFIX] = None,
    author: Annotated[str | None, _AUTHOR] = None,
    since: Annotated[str | None, _SINCE] = None,
    until: Annotated[str | None, _UNTIL] = None,
    where: Annotated[str | None, _WHERE] = None,
) -> Filters:
    """The filters that were typed, as keywords of `entries` and `search`."""
    typed = {
        "scopes": _members("--scope", scope, "Scope"),
        "kinds": _members("--kind", kind, "Kind"),
        "tiers": _members("--tier", tier, "Tier"),
        "heat": _members("--heat", heat, "Heat"),
        "tags": tag or None,
        "prefix": prefix,
        "author": author,
        "since": moment(since, "--since"),
        "until": moment(until, "--until"),
        "where": json_object(where, "--where"),
    }
    return {name: value for name, value in typed.items() if value is not None}


def _members(name: str, values: _Many, enum: str) -> list[str] | None:
    """`--kind a --kind b` and `--kind a,b` mean the same."""
    if not values:
        return None
    import continuum
    from continuum.model import checks

    parts = (part.strip().lower() for value in values for part in value.split(","))
    return [checks.member(name, part, getattr(continuum, enum)) for part in parts]
