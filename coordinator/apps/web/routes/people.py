"""The person behind a profile: what is known of them, and what they said."""

from typing import Annotated

from fastapi import APIRouter, Query

from coordinator.admin import people
from coordinator.apps.web.callers import Offset, View
from coordinator.apps.web.replies import Json, returns
from coordinator.apps.web.routes.knowledge import Limit

router = APIRouter(tags=["people"])


@router.get("/user-profile/sources", responses=returns(list[people.SourcedLine]))
async def profile_sources(view: View) -> Json:
    """Every line of the user's profile, with its entry and the turns that it was said in."""
    return Json(await people.profile(view))


@router.get("/conversations", responses=returns(people.Conversations))
async def conversations(view: View, offset: Offset = 0, limit: Limit = 50) -> Json:
    """The sessions in which this profile has turns."""
    return Json(await people.conversations(view.memory, offset, limit))


@router.get("/conversations/turns", responses=returns(people.Utterances))
async def conversation_turns(
    view: View,
    conversation: str,
    offset: Offset = 0,
    limit: Limit = 50,
    around: Annotated[str | None, Query(description="Give the page that has this key.")] = None,
) -> Json:
    """One conversation's turns, in the order in which they were said."""
    return Json(await people.conversation(view.memory, conversation, offset, limit, around))
