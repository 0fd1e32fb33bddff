"""What a judge is asked, and what it may answer."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from anyio import to_thread

from continuum import ContinuumError, Entry

REPEATS, REPLACES, BESIDE = "repeats", "replaces", "beside"

# From a new entry and its older neighbours, one of those three words for each neighbour, in order.
# An answer names no key, so nothing that a judge says can reach an entry that it was not shown.
Judge = Callable[[Entry, Sequence[Entry]], Sequence[str] | Awaitable[Sequence[str]]]


@dataclass(frozen=True, slots=True)
class Verdict:
    """The entry `key` "repeats" or "replaces" the entry `neighbour`, or stands "beside" it."""

    key: str
    verdict: str
    neighbour: str


class MalformedAnswer(ContinuumError):
    """A judge's answer could not be read. It may quote memory text, so it is left out."""


class EntryRefused(ContinuumError):
    """The judge's endpoint works, but will not take this entry, as a content filter does."""


class JudgeDown(ContinuumError):
    """The judge's endpoint would fail any entry now, so no other is worth trying."""


def checked(answer: object, neighbours: int) -> list[str]:
    """The verdicts in an answer. One flaw makes all of it suspect, so none of it is used."""
    if not isinstance(answer, list | tuple) or len(answer) != neighbours:
        raise MalformedAnswer("The judge did not give one verdict for each neighbour.")
    if not all(isinstance(each, str) and each in (REPEATS, REPLACES, BESIDE) for each in answer):
        raise MalformedAnswer(f"A verdict is one of: {REPEATS}, {REPLACES}, {BESIDE}.")
    return list(answer)


def name_of(judge: object) -> str:
    """How a judge is named in what it leaves behind."""
    name = getattr(judge, "name", None) or getattr(judge, "__name__", None)
    return name[:100] if isinstance(name, str) else type(judge).__name__


async def called(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a user's function, plain or async, without holding up the event loop or an exit."""
    result = await to_thread.run_sync(function, *arguments, abandon_on_cancel=True)
    return await result if inspect.isawaitable(result) else result
