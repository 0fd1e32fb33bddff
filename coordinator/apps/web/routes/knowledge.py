"""Debates, the Knowledge Mound, and seeding a new session."""

from typing import Annotated

from fastapi import APIRouter, Query

from continuum import Entry, NotFound, Scope
from coordinator.apps.web.bodies import Outcome, Replacement, Retraction
from coordinator.apps.web.callers import KEY, Key, Offset, View
from coordinator.apps.web.replies import Json, Prompt, returns
from coordinator.knowledge.consensus import Debate
from coordinator.knowledge.critiques import CritiqueGroup
from coordinator.knowledge.debates import DebateCommit
from coordinator.knowledge.outcome import DebateOutcome
from coordinator.knowledge.provenance import Provenance

router = APIRouter(tags=["knowledge"])
Limit = Annotated[int, Query(ge=1, le=1000)]


@router.post("/debates", status_code=201, responses=returns(DebateCommit, 200, 201))
async def commit_debate(view: View, body: Outcome) -> Json:
    """Write all of an outcome, or none of it. An id that was committed before gives 200."""
    committed = await view.commit_debate(DebateOutcome.from_dict(body.model_dump()))
    return Json(committed, 200 if committed.repeated else 201)


@router.get("/debates", responses=returns(list[Debate]))
async def debates(
    view: View,
    topic: Annotated[str | None, Query(description="Give the nearest standing ones.")] = None,
    limit: Limit = 50,
    offset: Offset = 0,
    archived: Annotated[bool, Query(description="With `topic`: overruled ones too.")] = False,
    touch: Annotated[bool, Query(description="With `topic`: count them as read.")] = True,
) -> Json:
    """The namespace's debates, newest first."""
    if topic is None:
        return Json(await view.debates(limit=limit, offset=offset))
    nearest = await view.similar_debates(
        topic, limit=offset + limit, archived=archived, touch=touch
    )
    return Json(nearest[offset:])


@router.get(f"/debates/{KEY}", responses=returns(Debate))
async def debate(view: View, key: Key) -> Json:
    """The debate whose id is `key`."""
    if (found := await view.debate(key)) is None:
        raise NotFound(f"There is no debate with the id {key!r}.")
    return Json(found)


@router.get("/critiques", responses=returns(list[CritiqueGroup]))
async def critiques(view: View, task: str, limit: Limit = 5) -> Json:
    """The complaints that earlier debates raised about such a task, the most helpful first."""
    return Json(await view.critiques(task, limit=limit))


@router.get("/seed", responses=returns(Prompt))
async def seed(
    view: View,
    topic: str,
    budget: Annotated[int, Query(ge=1)] = 2500,
    touch: Annotated[bool, Query(description="Count the matches as read.")] = True,
) -> Json:
    """What is known about a topic, as text for a new session."""
    return Json(Prompt.of(await view.seed(topic, budget=budget, touch=touch), budget))


@router.get("/mound", responses=returns(list[Entry]))
async def mound(
    view: View, limit: Limit = 50, offset: Offset = 0, all_profiles: bool = False
) -> Json:
    """The items of the Knowledge Mound, newest first."""
    return Json(await view.mound(limit=limit, offset=offset, all_profiles=all_profiles))


@router.get(f"/provenance/{KEY}", responses=returns(Provenance))
async def provenance(view: View, key: Key, scope: Scope | None = None) -> Json:
    """Why an entry is where it is: its moves, and the themes and debates behind it."""
    return Json(await view.provenance(key, scope=scope))


@router.post(f"/validate/{KEY}", responses=returns(Entry))
async def validate(
    view: View,
    key: Key,
    confidence: Annotated[float, Query(ge=0, le=1)] = 1.0,
    scope: Scope | None = None,
) -> Json:
    """Vouch for an entry. With enough confidence it enters the mound once it is glacial."""
    return Json(await view.validate(key, confidence=confidence, scope=scope))


@router.post(f"/replace/{KEY}", responses=returns(Entry))
async def replace(view: View, key: Key, body: Replacement, scope: Scope | None = None) -> Json:
    """Archive an entry in favour of a new text, which takes over its details, pin and expiry."""
    return Json(await view.replace(key, scope=scope, **body.given()))


@router.post(f"/supersede/{KEY}", responses=returns(Entry))
async def supersede(
    view: View,
    key: Key,
    by: str,
    body: Retraction | None = None,
    scope: Scope | None = None,
    by_scope: Scope | None = None,
) -> Json:
    """Archive an entry in favour of the one whose key is `by`, and return that one."""
    given = body.given() if body else {}
    return Json(await view.supersede(key, by=by, scope=scope, by_scope=by_scope, **given))


@router.post(f"/retract/{KEY}", responses=returns(Entry))
async def retract(
    view: View, key: Key, body: Retraction | None = None, scope: Scope | None = None
) -> Json:
    """Archive an entry that is not true. `restore` brings it back."""
    return Json(await view.retract(key, scope=scope, **(body.given() if body else {})))
