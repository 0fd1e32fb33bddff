"""How the command line and the terminal browser word and colour an entry."""

import json
from collections.abc import Mapping
from datetime import datetime

from continuum import Entry
from coordinator.apps.display import count, line

# The terminal's own palette, so that they suit light and dark themes.
COLOURS = {
    "fast": "magenta",
    "medium": "yellow",
    "slow": "green",
    "glacial": "cyan",
    "mound": "blue",
    "hot": "red",
    "warm": "yellow",
    "cold": "cyan",
    "forgotten": "dim",
}
_SPANS = ((86400, "day"), (3600, "hour"), (60, "minute"))


def local_time(when: datetime) -> str:
    try:
        when = when.astimezone()
    except (OverflowError, OSError, ValueError):  # a year that the platform's zones do not cover
        return when.isoformat(" ", "seconds")
    return f"{when:%Y-%m-%d %H:%M:%S}"


def relative_time(when: datetime, now: float) -> str:
    seconds = when.timestamp() - now
    for size, unit in _SPANS:
        if abs(seconds) >= size:
            span = count(round(abs(seconds) / size), unit)
            return f"in {span}" if seconds > 0 else f"{span} ago"
    return "within a minute" if seconds > 1 else "just now"


def shares(why: Mapping[str, float]) -> str:
    """The signals behind a score, largest first."""
    ordered = sorted(why.items(), key=lambda share: -share[1])
    return " + ".join(f"{name} {share:.2f}" for name, share in ordered if round(share, 2)) or "0"


def details(entry: Entry, now: float) -> list[tuple[str, str]]:
    """All but the content, as labels and safe text. What is not set is left out."""

    def moment(when: datetime | None) -> str | None:
        return None if when is None else f"{local_time(when)} ({relative_time(when, now)})"

    marks = (mark for mark in ("pinned", "validated", "resolved") if getattr(entry, mark))
    scores = f"relevance {entry.relevance:.2f}, importance {entry.importance:.2f}"
    facts = {
        "key": entry.key,
        "kind": ", ".join((entry.kind, *marks)),
        "tier": f"{entry.tier}, {entry.heat} ({entry.reason})",
        "scope": f"{entry.scope}, from profile {entry.profile}",
        "scores": f"{scores}, {count(entry.reads, 'read')}",
        "confidence": entry.confidence,
        "tags": ", ".join(entry.tags) or None,
        "author": entry.author,
        "round": entry.round,
        "occurred": moment(entry.occurred_at),
        "created": moment(entry.created_at),
        "updated": moment(entry.updated_at) if entry.updated_at != entry.created_at else None,
        "turns cold" if entry.turns_cold else "expires": moment(entry.expires_at),
        "metadata": json.dumps(entry.metadata, ensure_ascii=False) if entry.metadata else None,
    }
    return [(label, line(str(value))) for label, value in facts.items() if value is not None]
