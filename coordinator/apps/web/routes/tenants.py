"""Running tenants: the fleet, a namespace's settings and quotas, its audit trail, and erasure."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Body, Query, Request
from pydantic import Field, StrictBool

from continuum import InvalidInput
from continuum.model.audit import Action, AuditEvent
from coordinator.admin.fleet import Fleet, FleetRow, Order
from coordinator.admin.tenant import Configuration, Tenant
from coordinator.apps.web import bodies
from coordinator.apps.web.callers import Caller, Offset, Rights, View
from coordinator.apps.web.replies import Json, returns

router = APIRouter(tags=["tenants"])
Changes = Annotated[
    dict[str, bool | int | float | str | None],
    Body(
        max_length=100, examples=[{"hot_tokens": 4000, "max_bytes": "200MB", "max_entries": None}]
    ),
]


class FleetPage(msgspec.Struct):
    """`total` counts the namespaces on all pages."""

    total: int
    namespaces: list[FleetRow]


class Trail(msgspec.Struct):
    """`next_offset` is null on the last page."""

    events: list[AuditEvent]
    next_offset: int | None


class Target(bodies.Body):
    """Exactly one of the three."""

    namespace: str | None = None
    profile: str | None = None
    session: str | None = None
    all_profiles: StrictBool = Field(False, description="Erase every profile's such session.")


class Erasure(msgspec.Struct, omit_defaults=True):
    """`reverted` has the keys of others' entries that went back to before the erased edits.

    `others` names the profiles that keep a session of that name, if the token may see them.
    """

    erased: int
    reverted: list[str]
    others: list[str] = []


@router.get("/fleet", responses=returns(FleetPage))
async def fleet(
    request: Request,
    view: View,
    caller: Caller,
    sort: Order = Order.HEALTH,
    reverse: bool = False,
    q: Annotated[str, Query(description="Part of a namespace's name.")] = "",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    offset: Offset = 0,
) -> Json:
    """Each namespace's size, growth, backlog and health, worst first. A tenant gets its own."""
    caller.require_every_profile()
    surveyed: Fleet = request.app.state.fleet
    rows = await surveyed.rows(caller.namespace, sort)
    rows = [row for row in rows if q.casefold() in row.namespace.casefold()]
    if reverse:
        rows.reverse()
    return Json(FleetPage(len(rows), rows[offset : offset + limit]))


@router.get("/settings", responses=returns(Configuration))
async def settings(view: View) -> Json:
    """The namespace's settings and quotas, and how much it holds."""
    return Json(await Tenant(view.memory).configuration())


@router.patch("/settings", responses=returns(Configuration))
async def configure(view: View, caller: Caller, body: Changes) -> Json:
    """Store settings and quotas for the namespace. Null removes one. Only for operators."""
    caller.require_operator()
    tenant = Tenant(view.memory)
    await tenant.configure(body)
    return Json(await tenant.configuration())


@router.get("/audit", responses=returns(Trail))
async def audit(
    view: View,
    caller: Caller,
    action: Action | None = None,
    key: Annotated[str, Query(description="Part of an entry's key.")] = "",
    whole_key: Annotated[bool, Query(description="`key` is all of it.")] = False,
    by: Annotated[str, Query(description="Part of `by` or of `profile`.")] = "",
    all_namespaces: Annotated[bool, Query(description="Only for operators.")] = False,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Offset = 0,
) -> Json:
    """Who deleted, erased, retracted, imported or exported what, newest first."""
    caller.require_every_profile()
    if all_namespaces:
        caller.require_operator()
    events = await Tenant(view.memory).audit(
        action=action,
        key=key,
        whole_key=whole_key,
        by=by,
        all_namespaces=all_namespaces,
        limit=limit + 1,
        offset=offset,
    )
    return Json(Trail(events[:limit], offset + limit if len(events) > limit else None))


@router.post("/erase", responses=returns(Erasure))
async def erase(view: View, caller: Caller, body: Target) -> Json:
    """Remove all that a profile or session wrote, or the whole namespace with its tokens."""
    caller.require_erasure(body.namespace)
    if body.all_profiles:
        caller.require_every_profile()
    erased = await view.memory.erase(**_allowed(body, caller), all_profiles=body.all_profiles)
    others = list(erased.others) if caller.profile is None else []
    return Json(Erasure(int(erased), list(erased.reverted), others))


def _allowed(target: Target, caller: Rights) -> dict[str, str]:
    named = {field: name for field, name in target.given().items() if isinstance(name, str)}
    if len(named) != 1:
        raise InvalidInput("Name exactly one of namespace, profile and session.")
    if target.session is not None:
        return {"session": caller.session(target.session)}
    caller.require_names(target.namespace, target.profile)
    return named
