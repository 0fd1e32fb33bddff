"""Entries: add, get, update, delete, list and search, and transactions."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Query, Response

from continuum import Entry, Heat, Hit, InvalidInput, Kind, NotFound, Scope, Tier
from continuum.search.query import Query as Search
from coordinator.admin.browsing import Browsing
from coordinator.admin.known_texts import is_known
from coordinator.apps.neighbours import nearest_to
from coordinator.apps.web.bodies import (
    EntryChanges,
    NewEntry,
    NewFact,
    PutWrite,
    UpdateWrite,
    Writes,
)
from coordinator.apps.web.callers import KEY, Key, Offset, View
from coordinator.apps.web.replies import Json, returns
from coordinator.transaction import Transaction

router = APIRouter(tags=["memory"])
_DURABLE_FACT = {"tier": "slow", "kind": "fact", "ttl": None}


class Row(Entry, frozen=True):
    """An entry in a page. After a search it has a `score`, its `why` and its `passage`."""

    score: float | None = None
    why: Mapping[str, float] | None = None
    passage: str | None = None


class Added(Entry, frozen=True):
    """A new entry. `similar` has the three nearest others, if they were looked for and found.

    A `known` text had its entry already, which has gained what was given, and lost nothing.
    """

    similar: list[Row] | None = None
    known: bool = False


class Page(msgspec.Struct):
    """`next_offset` is null on the last page."""

    entries: list[Row]
    next_offset: int | None


class Committed(msgspec.Struct):
    """One result a write: the entry for a put or an update, and for a delete whether it existed."""

    results: list[Entry | bool]


async def _filters(
    prefix: str | None = None,
    kind: Annotated[list[Kind] | None, Query()] = None,
    scope: Annotated[list[Scope] | None, Query()] = None,
    tier: Annotated[list[Tier] | None, Query()] = None,
    heat: Annotated[list[Heat] | None, Query()] = None,
    tag: Annotated[list[str] | None, Query(description="An entry must have all.")] = None,
    author: str | None = None,
    in_session: Annotated[str | None, Query(description="Written in this session.")] = None,
    in_round: Annotated[int | None, Query(description="Written in this round.")] = None,
    since: Annotated[str | None, Query(description="ISO 8601, with a time zone.")] = None,
    until: Annotated[str | None, Query(description="ISO 8601, with a time zone.")] = None,
    where: Annotated[str | None, Query(description='JSON, as `{"n": {"$gte": 10}}`.')] = None,
) -> dict[str, Any]:
    try:
        tests = None if where is None else msgspec.json.decode(where)
    except (msgspec.DecodeError, RecursionError):
        raise InvalidInput("where is not valid JSON.") from None
    lists = {"kinds": kind, "scopes": scope, "tiers": tier, "heat": heat, "tags": tag}
    written = {"author": author, "session": in_session, "round": in_round}
    return {"prefix": prefix, **lists, **written, "since": since, "until": until, "where": tests}


Filtering = Annotated[dict[str, Any], Depends(_filters)]


@router.get("/memory", responses=returns(Page))
async def list_or_search(
    view: View,
    filters: Filtering,
    q: Annotated[str | None, Query(description="Search for this, best match first.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Offset = 0,
    reverse: Annotated[bool, Query(description="List the newest first.")] = False,
    all_profiles: bool = False,
    all_tiers: Annotated[bool, Query(description="Take any match among unused entries.")] = False,
    archived: Annotated[bool, Query(description="Search the archive too.")] = False,
    as_of: Annotated[str | None, Query(description="Search as at this ISO 8601 time.")] = None,
    touch: Annotated[bool, Query(description="Count the hits as read.")] = True,
) -> Json:
    """Entries in write order, or with `q` the best matches."""
    if q is None:
        listing = view.memory.entries(
            limit=limit + 1, offset=offset, reverse=reverse, all_profiles=all_profiles, **filters
        )
        rows = [_row(entry) async for entry in listing]
        return Json(Page(rows[:limit], offset + limit if len(rows) > limit else None))
    if all_profiles:
        asked = Search.parse(q, limit, offset, as_of, all_tiers, archived, filters)
        hits = await Browsing(view.memory).search_every_profile(asked)
    else:
        reach: dict[str, Any] = {"as_of": as_of, "all_tiers": all_tiers, "archived": archived}
        hits = await view.memory.search(
            q, limit=limit, offset=offset, touch=touch, **reach, **filters
        )
    rows = list(map(_hit_row, hits))
    # Asking for one hit more would count a read that nobody made, so a full page may be the last.
    return Json(Page(rows, offset + limit if len(rows) == limit else None))


def _hit_row(hit: Hit) -> Row:
    return _row(hit.entry, score=hit.score, why=hit.why, passage=hit.passage)


def _row(entry: Entry, **of_the_hit: Any) -> Row:
    return Row(**msgspec.structs.asdict(entry), **of_the_hit)


@router.post("/memory", status_code=201, responses=returns(Added, 201))
async def add(
    view: View,
    body: NewFact,
    session: str | None = None,
    similar: Annotated[bool, Query(description="Look for the nearest entries.")] = True,
) -> Json:
    """Write an entry. It is durable unless `tier` says otherwise.

    If the new entry makes one of the `similar` ones untrue, supersede that one.
    """
    _check_session(body, session)
    if body.tier is not None and not body.replaces:
        return Json(await view.memory.put(**body.given("replaces")), 201)
    arguments = body.given("tier") if body.tier is None else body.given()
    known = body.key is None and await is_known(view.memory, body.content, body.scope)
    entry = await view.memory.remember(**arguments)
    nearest = await nearest_to(view.memory, entry) if similar else None
    rows = None if nearest is None else list(map(_hit_row, nearest))
    return Json(Added(**msgspec.structs.asdict(entry), similar=rows, known=known), 201)


@router.get("/similar", responses=returns(list[Row]))
async def find_similar(
    view: View, filters: Filtering, text: str, limit: Annotated[int, Query(ge=1, le=100)] = 5
) -> Json:
    """The entries nearest to a text. Scores compare across calls, and no read is counted."""
    return Json(list(map(_hit_row, await view.memory.similar(text, limit=limit, **filters))))


def _check_session(entry: NewEntry, session: str | None) -> None:
    # The server's own session is shared by all its clients.
    if entry.scope is Scope.SESSION and session is None:
        raise InvalidInput("scope 'session' needs the `session` query parameter.")


@router.get(f"/memory/{KEY}", responses=returns(Entry))
async def get(view: View, key: Key, scope: Scope | None = None, touch: bool = True) -> Json:
    if (entry := await view.memory.get(key, scope=scope, touch=touch)) is None:
        raise _absent(key)
    return Json(entry)


@router.patch(f"/memory/{KEY}", responses=returns(Entry))
async def update(view: View, key: Key, body: EntryChanges, scope: Scope | None = None) -> Json:
    """Edit an entry where it lives."""
    return Json(await view.memory.update(key, scope=scope, **body.given()))


@router.delete(f"/memory/{KEY}", status_code=204)
async def delete(
    view: View, key: Key, scope: Scope | None = None, if_version: int | None = None
) -> Response:
    """Remove an entry from every tier, with its history."""
    if not await view.memory.delete(key, scope=scope, if_version=if_version):
        raise _absent(key)
    return Response(status_code=204)


def _absent(key: str) -> NotFound:
    return NotFound(f"There is no entry with the key {key!r}.")


@router.post("/transactions", responses=returns(Committed))
async def commit(view: View, body: Writes, session: str | None = None) -> Json:
    """Apply all of the writes, or none."""
    async with view.transaction() as transaction:
        for number, write in enumerate(body.writes):
            try:
                if isinstance(write, PutWrite):
                    _put(transaction, write, session)
                elif isinstance(write, UpdateWrite):
                    transaction.update(**write.given("op"))
                else:
                    transaction.delete(**write.given("op"))
            except InvalidInput as error:
                raise InvalidInput(f"writes[{number}]: {error}") from None
    return Json(Committed(transaction.results))


def _put(transaction: Transaction, write: PutWrite, session: str | None) -> None:
    _check_session(write, session)
    given = write.given("op") if write.tier else _DURABLE_FACT | write.given("op", "tier")
    transaction.put(**given)
