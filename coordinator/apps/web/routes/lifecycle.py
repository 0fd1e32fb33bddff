"""An entry's life: its history, the marks that steer it, cycles, and the prompts that it enters."""

from collections.abc import Awaitable, Callable
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query

from continuum import Entry, Scope
from coordinator import Explanation, MemoryCoordinator
from coordinator.admin import left_out
from coordinator.apps.web.callers import KEY, Caller, Key, Offset, View
from coordinator.apps.web.replies import Json, Prompt, returns
from coordinator.heat.cycle import CycleReport, PruneReport
from coordinator.promotion.report import PromotionReport

router = APIRouter(tags=["lifecycle"])
_Held = Annotated[bool, Query(description="Leave out the turns of this session.")]
_Limit = Annotated[int, Query(ge=1, le=100)]
_MARKS = (
    MemoryCoordinator.pin,
    MemoryCoordinator.unpin,
    MemoryCoordinator.make_hot,
    MemoryCoordinator.resolve,
    MemoryCoordinator.restore,
)


class Cycle(msgspec.Struct):
    cycle: int


class Bank(msgspec.Struct):
    text: str


class Ended(msgspec.Struct):
    removed: int


@router.get(f"/history/{KEY}", responses=returns(list[Entry]))
async def history(
    view: View,
    key: Key,
    scope: Scope | None = None,
    limit: Annotated[int | None, Query(ge=1, le=10**9)] = None,
    offset: Offset = 0,
    reverse: Annotated[bool, Query(description="Give the newest first.")] = False,
) -> Json:
    """An entry's versions, oldest first."""
    return Json(
        await view.memory.history(key, scope=scope, limit=limit, offset=offset, reverse=reverse)
    )


def _add_mark(call: Callable[..., Awaitable[Entry]]) -> None:
    async def mark(view: View, key: Key, scope: Scope | None = None) -> Json:
        return Json(await call(view, key, scope=scope))

    name = call.__name__
    path = f"/{name.replace('_', '-')}/{KEY}"
    router.post(path, name=name, description=call.__doc__, responses=returns(Entry))(mark)


for _call in _MARKS:
    _add_mark(_call)


@router.get("/cycles", responses=returns(Cycle))
async def cycle(view: View) -> Json:
    """The cycle that this profile has reached."""
    return Json(Cycle(await view.cycle()))


@router.post("/cycles", responses=returns(CycleReport))
async def run_cycle(view: View, cycle: Annotated[int | None, Query(ge=0)] = None) -> Json:
    """Advance by one cycle, or to `cycle`, and move what is due."""
    return Json(await view.run_cycle(cycle))


@router.post("/promotions", responses=returns(PromotionReport))
async def promote(view: View, caller: Caller) -> Json:
    """Run one pass of every tier rule, for every profile."""
    caller.require_every_profile()
    moves = (await view.promote()).moves  # the coordinator may look after every namespace
    return Json(PromotionReport(tuple(m for m in moves if m.namespace == view.memory.namespace)))


@router.post("/prune", responses=returns(PruneReport))
async def prune(
    view: View, threshold: Annotated[float, Query(ge=0, le=1)] = 0.1, dry_run: bool = False
) -> Json:
    """Archive the entries whose relevance has fallen below `threshold`."""
    return Json(await view.prune(threshold, dry_run))


@router.post("/end-session", responses=returns(Ended))
async def end_session(view: View, session: str) -> Json:
    """Remove a session's entries of scope `session`."""
    return Json(Ended(await view.memory.end_session()))


@router.get("/context", responses=returns(Prompt))
async def context(
    view: View,
    task: str = "",
    budget: Annotated[int | None, Query(ge=1)] = None,
    keys: Annotated[bool, Query(description="Give each line's key.")] = False,
    touch: Annotated[bool, Query(description="Count the matches as read.")] = True,
    held: _Held = False,
) -> Json:
    """The hot set, then the best other entries for `task`, in at most `budget` tokens."""
    settings = view.memory.settings
    budget = budget or settings.hot_tokens + settings.warm_tokens
    built = await view.context(task, budget=budget, keys=keys, touch=touch, held=held)
    return Json(Prompt.of(built, budget))


@router.get("/context/explain", responses=returns(Explanation))
async def explain(
    view: View,
    key: str,
    task: str = "",
    scope: Scope | None = None,
    budget: Annotated[int | None, Query(ge=1)] = None,
    keys: Annotated[bool, Query(description="Whether the context gives keys.")] = False,
    held: _Held = False,
) -> Json:
    """Why the context for `task` shows an entry, or why it does not."""
    return Json(await view.explain(task, key, scope=scope, budget=budget, keys=keys, held=held))


@router.get("/context/left-out", responses=returns(left_out.Omissions))
async def left_out_of_context(
    view: View,
    task: str = "",
    budget: Annotated[int | None, Query(ge=1)] = None,
    offset: Offset = 0,
    limit: _Limit = 50,
) -> Json:
    """The hot entries that the context for `task` does not show, and why each is left out."""
    return Json(await left_out.of_context(view, task, budget, offset, limit))


@router.get("/user-profile", responses=returns(Prompt))
async def user_profile(
    view: View,
    budget: Annotated[int, Query(ge=1)] = 2500,
    keys: Annotated[bool, Query(description="Give each line's key.")] = False,
) -> Json:
    """The user's lasting facts and preferences, by subject."""
    return Json(Prompt.of(await view.user_profile(budget=budget, keys=keys), budget))


@router.get("/bank", responses=returns(Bank))
async def bank(view: View) -> Json:
    """The hot set as Markdown."""
    return Json(Bank(await view.bank()))


@router.get("/bank/left-out", responses=returns(left_out.Omissions))
async def left_out_of_bank(view: View, offset: Offset = 0, limit: _Limit = 50) -> Json:
    """The hot entries that the bank does not show, and why each is left out."""
    return Json(await left_out.of_bank(view, offset, limit))
