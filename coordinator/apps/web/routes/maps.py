"""The dashboard's map."""

from typing import Annotated

from fastapi import APIRouter, Query

from coordinator.admin.clusters import Clusters, Member, clusters, members
from coordinator.apps.web.callers import View
from coordinator.apps.web.replies import Json, returns

router = APIRouter(tags=["status"])
_Limit = Annotated[int, Query(ge=1, le=1000)]


@router.get("/clusters", responses=returns(Clusters))
async def embedding_clusters(view: View, limit: _Limit = 500, all_profiles: bool = False) -> Json:
    """The newest hot and warm entries on a plane, where like ones lie together."""
    return Json(await clusters(view.memory, limit, all_profiles=all_profiles))


@router.get("/clusters/entries", responses=returns(list[Member]))
async def cluster_entries(view: View, limit: _Limit = 500, all_profiles: bool = False) -> Json:
    """The same entries without their places, to keep a map current without moving it."""
    return Json(await members(view.memory, limit, all_profiles=all_profiles))
