"""Many entries at once: naming all that match, and acting on those that are named."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Literal, TypeVar

import msgspec
from fastapi import APIRouter, Query
from pydantic import Field

from continuum import Conflict, Entry, Heat, InvalidInput, NotFound, QuotaExceeded, Scope, Tier
from continuum.model import checks
from continuum.search.query import Query as Search
from coordinator import MemoryCoordinator
from coordinator.admin.browsing import Browsing
from coordinator.apps.web.bodies import Body
from coordinator.apps.web.callers import View
from coordinator.apps.web.replies import Json, returns
from coordinator.apps.web.routes.memory import Filtering

router = APIRouter(tags=["memory"])
_MOST_LISTED = 50_000
_MOST_FOUND = 1000  # by a search
_MOST_CHANGED = 1000
_PREVIEW = 100
_REASONS = {
    NotFound: "It was deleted or archived meanwhile.",
    Conflict: "Somebody changed it meanwhile.",
}


class Mention(msgspec.Struct):
    """Enough of an entry to name it and to know it again. `content` is only its start."""

    key: str
    scope: Scope
    profile: str
    session: str | None
    version: int
    tier: Tier
    heat: Heat
    pinned: bool
    content: str


class Matches(msgspec.Struct):
    """It is `truncated` past 50,000 entries, or past a search's best 1,000."""

    entries: list[Mention]
    truncated: bool


class Named(Body):
    key: str
    scope: Scope | None = None


class Doomed(Named):
    if_version: int | None = Field(None, ge=0)


class Change(Body):
    """`tags` are those that `tag` adds, or that `untag` removes."""

    action: Literal["pin", "unpin", "restore", "tag", "untag"]
    tags: list[str] = Field([], max_length=checks.TAGS)
    entries: list[Named] = Field(max_length=_MOST_CHANGED)


class Deletion(Body):
    entries: list[Doomed] = Field(max_length=_MOST_CHANGED)


class Skipped(msgspec.Struct):
    """`index` is the entry's place in the request."""

    index: int
    reason: str


class Changed(msgspec.Struct):
    """An `entry` as it now is. `was` is its version before, which tells if others edited it too."""

    index: int
    was: int
    entry: Mention


class Tally(msgspec.Struct):
    done: int
    skipped: list[Skipped]


class ChangeTally(Tally):
    changed: list[Changed]


_T = TypeVar("_T", bound=Named)
_R = TypeVar("_R")


@router.get("/matches", responses=returns(Matches))
async def matches(
    view: View,
    filters: Filtering,
    q: str | None = None,
    all_profiles: bool = False,
    all_tiers: Annotated[bool, Query(description="Take any match among unused entries.")] = False,
) -> Json:
    """Name every entry that `GET /api/memory` would page through. No read is counted."""
    memory = view.memory
    if q is None:
        most = _MOST_LISTED
        listing = memory.entries(limit=most + 1, reverse=True, all_profiles=all_profiles, **filters)
        found = [_mention(entry) async for entry in listing]
    else:
        most = _MOST_FOUND
        if all_profiles:
            asked = Search.parse(q, most + 1, 0, None, all_tiers, False, filters)
            hits = await Browsing(memory).search_every_profile(asked)
        else:
            hits = await memory.search(
                q, limit=most + 1, all_tiers=all_tiers, touch=False, **filters
            )
        found = [_mention(hit.entry) for hit in hits]
    return Json(Matches(found[:most], len(found) > most))


def _mention(entry: Entry) -> Mention:
    fields = {name: getattr(entry, name) for name in Mention.__struct_fields__}
    fields["content"] = entry.content[:_PREVIEW]
    return Mention(**fields)


@router.post("/bulk", responses=returns(ChangeTally))
async def change_many(view: View, body: Change) -> Json:
    """Change each entry on its own. One that cannot be changed is skipped, with the reason."""
    tags = checks.tags(body.tags)
    marks = {"pin": view.pin, "unpin": view.unpin, "restore": view.restore}
    if bool(tags) == (body.action in marks):
        raise InvalidInput("tags are needed by tag and untag, and by no other action.")

    async def change(target: Named) -> tuple[Entry, Entry]:
        newest = await view.memory.history(target.key, scope=target.scope, limit=1, reverse=True)
        if not newest:
            raise NotFound
        if tags:
            return newest[0], await _retag(view, newest[0], tags, add=body.action == "tag")
        return newest[0], await marks[body.action](target.key, scope=target.scope)

    results, skipped = await _each(body.entries, change)
    changed = [Changed(n, old.version, _mention(new)) for n, (old, new) in results.items()]
    return Json(ChangeTally(len(results), skipped, changed))


async def _retag(view: MemoryCoordinator, entry: Entry, tags: Sequence[str], *, add: bool) -> Entry:
    if entry.archived:
        raise NotFound
    if add:
        wanted = [*entry.tags, *(tag for tag in tags if tag not in entry.tags)]
    else:
        wanted = [tag for tag in entry.tags if tag not in tags]
    if wanted == list(entry.tags):
        return entry
    return await view.memory.update(
        entry.key, scope=entry.scope, tags=wanted, if_version=entry.version
    )


@router.delete("/bulk", responses=returns(Tally))
async def delete_many(view: View, body: Deletion) -> Json:
    """Delete each entry on its own. One that is not at its `if_version` is skipped."""

    async def delete(target: Doomed) -> None:
        try:
            await view.memory.delete(target.key, scope=target.scope, if_version=target.if_version)
        except Conflict:
            # One that is gone already, perhaps with an earlier one of these, is as it was asked.
            if await view.memory.history(target.key, scope=target.scope):
                raise

    results, skipped = await _each(body.entries, delete)
    return Json(Tally(len(results), skipped))


async def _each(
    targets: Sequence[_T], act: Callable[[_T], Awaitable[_R]]
) -> tuple[dict[int, _R], list[Skipped]]:
    """The results by index, and what was skipped.

    A fault of the store ends the request. All of these actions are safe to repeat.
    """
    results, skipped = {}, []
    for index, target in enumerate(targets):
        try:
            results[index] = await act(target)
        except (NotFound, Conflict, InvalidInput, QuotaExceeded) as error:
            skipped.append(Skipped(index, _REASONS.get(type(error), str(error))))
    return results, skipped
