"""A debate while it runs, all that was said in one, its result, and deleting one."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field, StrictBool

from continuum import Conflict, Entry, NotFound
from coordinator import (
    Context,
    Debate,
    DebateDetails,
    DebateInProgress,
    RunningDebate,
    TrackRecord,
    Turn,
)
from coordinator.apps.web.bodies import Body
from coordinator.apps.web.callers import KEY, Key, Offset, View
from coordinator.apps.web.replies import Json, returns

router = APIRouter(tags=["knowledge"])


class Opening(Body):
    id: str = Field(min_length=1)
    topic: str = Field(min_length=1)


class Saying(Body):
    agent: str = Field(min_length=1)
    text: str = Field(min_length=1)


class RoundEnd(Body):
    round: int = Field(ge=1, description="The round to finish, so that a retry finishes no other.")
    note: str = ""


class Result(Body):
    worked: StrictBool | None = Field(description="Null takes the result back.")
    note: str = ""


@dataclass(frozen=True, slots=True)
class Running:
    """`round` is the one in progress."""

    id: str
    topic: str
    round: int
    turns: list[Turn]


@dataclass(frozen=True, slots=True)
class DebateDeleted:
    deleted: int


async def _state(debate: RunningDebate) -> Json:
    turns = await debate.turns()
    return Json(Running(debate.id, debate.topic, debate.round, turns))


@router.post("/running-debates", responses=returns(Running))
async def open_debate(view: View, body: Opening) -> Json:
    """Start a debate, or resume the one with this id. `POST /api/debates` concludes it."""
    return await _state(await view.open_debate(body.id, body.topic))


@router.get("/running-debates", responses=returns(list[DebateInProgress]))
async def running_debates(
    view: View,
    topic: Annotated[str, Query(description="Words of the topic, whole or in part.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Offset = 0,
) -> Json:
    """The debates that have not concluded, the last to change first."""
    return Json(await view.running_debates(topic, limit=limit, offset=offset))


@router.get(f"/running-debates/{KEY}", responses=returns(Running))
async def running_debate(view: View, key: Key) -> Json:
    """The round and the turns of the running debate whose id is `key`."""
    return await _state(await view.open_debate(key))


@router.post(f"/debate-turns/{KEY}", status_code=201, responses=returns(Turn, 201))
async def say(view: View, key: Key, body: Saying) -> Json:
    """Add a turn to the round in progress."""
    debate = await view.open_debate(key)
    return Json(await debate.say(body.agent, body.text), 201)


@router.post(f"/debate-rounds/{KEY}", responses=returns(Running))
async def next_round(view: View, key: Key, body: RoundEnd) -> Json:
    """Finish the round in progress. Any other round gives 409."""
    debate = await view.open_debate(key)
    if body.round != debate.round:
        raise Conflict(f"Round {body.round} is not in progress: it is round {debate.round}.")
    await debate.next_round(body.note)
    return await _state(debate)


@router.get(f"/debate-transcripts/{KEY}", responses=returns(Context))
async def transcript(view: View, key: Key, budget: Annotated[int, Query(ge=1)] = 2500) -> Json:
    """A running debate so far, as text for a prompt."""
    debate = await view.open_debate(key)
    return Json(await debate.transcript(budget=budget))


@router.get(f"/debate-details/{KEY}", responses=returns(DebateDetails))
async def debate_details(view: View, key: Key) -> Json:
    """A committed debate with its round notes, critiques and turns, and the keys of its entries."""
    details = await view.debate_details(key)
    if details is None:
        raise NotFound(f"There is no debate with the id {key!r}.")
    return Json(details)


@router.put(f"/debate-results/{KEY}", responses=returns(Debate))
async def record_result(view: View, key: Key, body: Result) -> Json:
    """Record how a decision turned out. Doing so again corrects it, and undoes what it did."""
    return Json(await view.record_result(key, worked=body.worked, note=body.note))


@router.get("/track-records", responses=returns(list[TrackRecord]))
async def track_records(
    view: View,
    topic: Annotated[str | None, Query(description="Count only the debates on this.")] = None,
) -> Json:
    """How often each agent's votes, dissent and critiques were right."""
    return Json(await view.track_records(topic))


@router.get("/waiting-patterns", responses=returns(list[Entry]))
async def waiting_patterns(
    view: View,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Offset = 0,
    all_profiles: bool = False,
) -> Json:
    """The patterns that wait to be validated, the likeliest first."""
    return Json(await view.waiting_patterns(limit=limit, offset=offset, all_profiles=all_profiles))


@router.delete(f"/debates/{KEY}", responses=returns(DebateDeleted))
async def delete_debate(view: View, key: Key) -> Json:
    """Delete every entry of a debate for good, whether it runs, stands or is archived."""
    deleted = await view.delete_debate(key)
    if not deleted:
        raise NotFound(f"There is no debate with the id {key!r}.")
    return Json(DebateDeleted(deleted))
