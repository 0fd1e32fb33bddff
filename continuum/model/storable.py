"""The quotas and settings that can be stored for a namespace: what each means, and what it takes.

The other settings are about a process or its connections, which many namespaces share.
"""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple

from continuum.model import amounts
from continuum.model.errors import InvalidInput
from continuum.model.settings import Settings

Value = bool | int | float | None
Sort = Literal["count", "size", "share", "time", "switch"]

_MOST = 10**15  # a JavaScript number still holds it exactly
_CENTURY = 100 * 365 * 86400
_READERS: dict[Sort, Callable[[str], Value]] = {
    "count": amounts.number,
    "size": amounts.size,
    "share": amounts.number,
    "time": amounts.seconds,
    "switch": lambda text: {"true": True, "false": False}.get(text.strip().lower()),
}


class Range(NamedTuple):
    """The values of one setting. `takes` says the same in words."""

    sort: Sort
    takes: str
    least: float = 0
    most: float = 1

    def admits(self, value: object) -> bool:
        if self.sort == "switch" or isinstance(value, bool):
            return self.sort == "switch" and isinstance(value, bool)
        if self.sort in ("count", "size"):
            return isinstance(value, int) and self.least <= value <= self.most
        return isinstance(value, int | float) and self.least < value <= self.most


_COUNT = Range("count", "a whole number from 1 to 1,000,000", 1, 10**6)
_SHARE = Range("share", "a number above 0, up to 1")
_SWITCH = Range("switch", "true or false")


class Storable(NamedTuple):
    label: str
    meaning: str
    range: Range = _COUNT


GROUPS = {
    "Quotas": {
        "max_entries": Storable(
            "Entries",
            "Durable entries, archived ones too, and drafts.",
            Range("count", "a whole number, 0 or more", 0, _MOST),
        ),
        "max_bytes": Storable(
            "Size",
            "Their size as stored, with their history.",
            Range("size", "bytes, or a size such as 200 MB or 2 GiB", 0, _MOST),
        ),
        "max_requests": Storable(
            "Requests a second", "Of tenants' tokens, in each server process."
        ),
    },
    "Prompts": {
        "hot_tokens": Storable("Hot tokens", "The most that the hot set takes of a prompt."),
        "warm_tokens": Storable("Tokens for the task", "The room kept for what matches the task."),
        "bank_lines": Storable("Hot lines", "The most lines of the hot set."),
        "turn_retention": Storable(
            "Keep turns for",
            "A turn is deleted this long after it is observed. Without it, turns only cool.",
            Range("time", "a time such as 12 hours or 30 days, up to 100 years", 0, _CENTURY),
        ),
    },
    "Heat": {
        "hot_idle_cycles": Storable("Hot for", "Unread cycles until a hot entry turns warm."),
        "warm_idle_cycles": Storable("Warm for", "Unread cycles until a warm entry turns cold."),
        "cold_idle_cycles": Storable(
            "Cold for", "Unread cycles until a cold entry can be forgotten, if unimportant."
        ),
        "heat_window": Storable(
            "Window for reads", "Repeated reads within so many cycles make an entry hot."
        ),
        "forget_importance": Storable(
            "Forget under", "A cold entry is forgotten only under this importance.", _SHARE
        ),
        "prune_spares_weight": Storable(
            "Spare from pruning", "Pruning spares the kinds that weigh this much.", _SHARE
        ),
        "cycle_moves": Storable("Moves in a cycle", "The rest is left to background work."),
    },
    "Themes and debates": {
        "theme_entries": Storable("Entries in a theme", "So many like entries make a theme."),
        "theme_similarity": Storable(
            "Likeness in meaning", "Of a theme's entries. Raise it for narrower themes.", _SHARE
        ),
        "theme_overlap": Storable(
            "Likeness in words", "The same, where there are no vectors.", _SHARE
        ),
        "mound_confidence": Storable(
            "Confidence for the mound", "What knowledge needs to become permanent.", _SHARE
        ),
        "enable_coordinated_writes": Storable(
            "Commit debates whole", "A debate's outcome is one transaction.", _SWITCH
        ),
        "enable_cross_debate_memory": Storable(
            "Recall earlier debates", "A seed draws on earlier debates.", _SWITCH
        ),
    },
}
STORABLE = {name: each for group in GROUPS.values() for name, each in group.items()}


def checked(changes: Mapping[str, Any]) -> dict[str, Value]:
    """The values to store. Each may be given as people type it, and None removes a stored one."""
    return {name: _value(name, given) for name, given in changes.items()}


def _value(name: str, given: Any) -> Value:
    if name not in STORABLE:
        raise InvalidInput(_unknown(str(name)))
    allowed = STORABLE[name].range
    value: Value = _READERS[allowed.sort](given) if isinstance(given, str) else given
    if given is not None and not allowed.admits(value):
        raise InvalidInput(f"{name} takes {allowed.takes}, and not {given!r:.40}.")
    return value


def _unknown(name: str) -> str:
    if name in Settings.__dataclass_fields__:
        return f"{name} cannot be stored for a namespace: set it for the process."
    near = get_close_matches(name, STORABLE, 1)
    advice = f"Did you mean {near[0]}?" if near else f"Use one of: {', '.join(STORABLE)}."
    return f"There is no setting named {name[:80]!r}. {advice}"
