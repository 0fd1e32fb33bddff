"""Arguments as models send them, and entries as models read them."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from continuum import Entry, Hit, InvalidInput
from continuum.formats import values
from coordinator.apps.cli import options
from coordinator.budget import estimate_tokens

# Arguments as models send them: a name for a list, null for "not given", "7d" for a time.

_AGE = re.compile(r"\d+(?:\.\d+)? ?[smhdw]", re.IGNORECASE)


def tidied(tool: str, given: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments in the form that the tool's schema asks for.

    Raises:
        InvalidInput: One is unknown. The SDK would drop it, and the model would think it was used.
    """
    known = schema.get("properties", {})
    unknown = sorted(given.keys() - known.keys())
    if unknown:
        names = ", ".join(repr(name[:40]) for name in unknown[:5])
        raise InvalidInput(f"`{tool}` has no argument {names}. It takes: {', '.join(known)}.")
    arguments = {}
    for name, value in given.items():
        types = {form.get("type") for form in known[name].get("anyOf", [known[name]])}
        spelled_null = value in ("null", "") and "string" not in types
        if value is None or spelled_null:
            continue
        if isinstance(value, str) and "array" in types and "string" not in types:
            value = _listed(value)
        arguments[name] = value
    return arguments


def _listed(text: str) -> str | list[str]:
    """The SDK itself reads a list that was sent as JSON text."""
    if text.lstrip().startswith("["):
        return text
    return [part.strip() for part in text.split(",") if part.strip()]


def moment(name: str, text: str | None) -> datetime | None:
    """A date or a time, in UTC unless it names a zone, or an age such as `7d`."""
    if text is not None and _AGE.fullmatch(text.strip()):
        return options.moment(text, name)
    seconds = values.instant(name, text)
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def lifetime(ttl: float | str) -> float:
    """Seconds, or a duration such as `2h`."""
    return options.seconds(ttl, "ttl") if isinstance(ttl, str) else ttl


# Entries as a model reads them, and a search's hits within a number of tokens.

_SHOWN = 4000  # characters, so that one long entry does not flood the model's context
_GLIMPSE = 300  # characters of a similar entry
_ENDING = ("superseded_by", "replaced_because", "retracted")
_LEAST_TEXT = 30  # tokens; with less than this for each, it is better to show fewer hits
_HOW_TO_READ_ON = "Call `get` with a key for the whole of a truncated text."


def shown(entry: Entry) -> dict[str, Any]:
    """What a model needs of an entry. What is not set is left out."""
    expiry = None if entry.turns_cold else entry.expires_at
    facts = {
        "key": entry.key,
        "content": entry.content[:_SHOWN],
        "truncated": len(entry.content) > _SHOWN,
        "kind": entry.kind.value,
        "scope": entry.scope.value,
        "tags": list(entry.tags),
        "author": entry.author,
        "resolved": entry.resolved,
        "date": (entry.occurred_at or entry.updated_at).date().isoformat(),
        "expires": expiry and expiry.isoformat(timespec="minutes"),
    }
    if entry.archived:
        facts["archived"] = True
        facts |= {name: entry.metadata.get(name) for name in _ENDING}
    return {name: value for name, value in facts.items() if value}


def stored_beside(entry: Entry, nearest: Sequence[Hit] | None, *, known: bool) -> dict[str, Any]:
    """The reply to `remember`. `nearest` is None if it could not be found."""
    reply: dict[str, Any] = {"key": entry.key}
    if known:  # it keeps the later expiry, which may not be the one that was asked for
        reply |= {"known": True, "expires": shown(entry).get("expires", "never")}
    if nearest is None:
        return reply | {"note": "Stored, but similar memories could not be looked up."}
    return reply | {"similar": [_hit(hit, _GLIMPSE) for hit in nearest]}


def hits_within(hits: Sequence[Hit], budget: int) -> dict[str, Any]:
    """The reply to a search. Short texts stay whole, and long ones share the room that is left."""
    count = len(hits)
    while count > 1 and _tokens(_reply(hits, count, 4 * _LEAST_TEXT)) > budget:
        count -= 1
    # The most characters of each text with which the reply fits, by bisection.
    fits, too_many = 0, _SHOWN + 1
    while too_many - fits > 1:
        middle = (fits + too_many) // 2
        if _tokens(_reply(hits, count, middle)) <= budget:
            fits = middle
        else:
            too_many = middle
    reply = _reply(hits, count, fits)
    return reply if _tokens(reply) <= budget else _reply(hits, 0, 0)


def _reply(hits: Sequence[Hit], count: int, characters: int) -> dict[str, Any]:
    listed = [_hit(hit, characters) for hit in hits[:count]]
    reply: dict[str, Any] = {"hits": listed}
    if count < len(hits):
        reply["left_out"] = len(hits) - count
    if any(each.get("truncated") for each in listed):
        reply["note"] = _HOW_TO_READ_ON
    return reply


def _hit(hit: Hit, characters: int) -> dict[str, Any]:
    facts = shown(hit.entry) | {"score": round(hit.score, 2)}
    text = hit.entry.content
    if len(text) <= characters:
        return facts
    # The passage that matched comes first, and then as much as fits of what follows it.
    start = max(0, min(text.find(hit.passage), len(text) - characters))
    cut = {"content": text[start : start + characters], "truncated": True, "length": len(text)}
    return facts | cut | ({"offset": start} if start else {})


def _tokens(reply: dict[str, Any]) -> int:
    """As the SDK writes it for the model."""
    return estimate_tokens(json.dumps(reply, separators=(",", ":"), ensure_ascii=False))
