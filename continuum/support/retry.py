"""The retry of an optimistic write: read, decide, write if unchanged, and else start again."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from continuum.model.errors import Conflict

_T = TypeVar("_T")


async def retry_on_conflict(
    attempt: Callable[[], Awaitable[_T]], *, tries: int = 100, message: str | None = None
) -> _T:
    """Call `attempt` until it raises no `Conflict`. It must read afresh each time.

    There is no pause between tries, since a conflict means that the other writer has finished.

    Raises:
        Conflict: The last of the `tries` failed too. `message` replaces its own.
    """
    for _ in range(tries - 1):
        with suppress(Conflict):
            return await attempt()
    try:
        return await attempt()
    except Conflict:
        if message is None:
            raise
        raise Conflict(message) from None
