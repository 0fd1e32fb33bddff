"""The one route of the Python client. It runs a local method by name, within the token's rights."""

import inspect
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from datetime import UTC, datetime
from functools import cache
from typing import Any, get_args, get_type_hints

import msgspec
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from continuum import ContinuumError, Entry, InvalidInput, Stats
from continuum.model import checks
from continuum.model.entry import Erased
from coordinator import Critique, DebateOutcome, Dissent, MemoryCoordinator, Message, RunningDebate
from coordinator.admin.debate_handles import handle_of
from coordinator.apps.web.callers import Rights
from coordinator.apps.web.guard import TOKEN
from coordinator.apps.web.replies import Json, Refused, encode, reply_to
from coordinator.client import wire
from coordinator.client.calls import CALLS, ROUND, Effect
from coordinator.extraction.shell import Command, Outcome

_PAGE = 128  # entries
_PAGE_CHARACTERS = 256 * 1024
# The only types that a request can have built. None can be called, or names a path.
_RECORDS: dict[str, type] = {
    kind.__name__: kind for kind in (Message, Command, Outcome, DebateOutcome, Dissent, Critique)
}


class _Handle(msgspec.Struct):
    """What a client's handle knows of its running debate."""

    id: str
    topic: str
    round: int


class _Arguments(msgspec.Struct):
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    on: _Handle | None = None


async def call(request: Request) -> Response:
    """It reads its own parameters, which FastAPI takes longer to supply than a `get` takes."""
    name, query = request.path_params["name"], request.query_params
    if name not in CALLS:
        raise Refused(501, f"This server has no call {name[:100]!r}: upgrade it.")
    if "session" not in query:  # the server's own is shared by all its clients
        raise InvalidInput("A call needs the `session` query parameter.")
    caller = Rights.of(request.scope[TOKEN])
    names = query.get("namespace"), query.get("profile"), query["session"]
    view = caller.view(request.app.state.coordinator, *names, _round(query.get("round")))
    given = _read(await request.body())
    owner, _, method = name.rpartition(".")
    target = _target(owner, view, caller, given.on)
    try:
        response = await _run(getattr(target, method), given, view, caller, CALLS[name])
    except ContinuumError as error:
        response = reply_to(error)
    if isinstance(target, RunningDebate):
        response.headers[ROUND] = str(target.round)
    return response


def _round(text: str | None) -> int | None:
    try:
        return None if text is None else int(text)
    except ValueError:
        raise InvalidInput("round must be a whole number.") from None


def _target(owner: str, view: MemoryCoordinator, caller: Rights, on: _Handle | None) -> object:
    if owner != "debate":
        return {"": view, "memory": view.memory, "client": _Steps(view, caller)}[owner]
    if on is None:
        raise InvalidInput("A call on a running debate needs `on`.")
    return handle_of(view, on.id, on.topic, on.round)


async def _run(
    method: Callable[..., Any],
    given: _Arguments,
    view: MemoryCoordinator,
    caller: Rights,
    effect: Effect,
) -> Response:
    named = _by_name(method, given)
    if effect is Effect.ERASE:
        caller.require_erasure(named.get("namespace"))
    result = method(**_confined(named, caller))
    if isinstance(result, AsyncGenerator):
        return await _listed(result)
    return Json(wire.reply(_as_told(await result, caller)))


# The arguments.


class WrongArguments(InvalidInput):
    """They do not fit the method's signature. The client raises `TypeError`, as Python would."""


def _read(body: bytes) -> _Arguments:
    try:
        return msgspec.convert(wire.unpacked(json.loads(body), _record), _Arguments)
    except InvalidInput:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, OSError, RecursionError):
        raise InvalidInput(
            "The body is not a call's arguments, as the client sends them."
        ) from None


def _record(name: str, fields: object) -> object:
    """A record whose every field is of its declared type, since the engine relies on that."""
    if name not in _RECORDS or not isinstance(fields, dict):
        raise InvalidInput(f"An argument holds a {name[:100]!a}, which no call takes.")
    kind = _RECORDS[name]
    hints = _hints(kind)
    record = kind(**{field: _typed(value, hints[field]) for field, value in fields.items()})
    if isinstance(record, Message):  # these are stored, and read again for every prompt
        if record.time is not None:
            checks.instant("a message's time", datetime.fromtimestamp(record.time, UTC))
        if record.zone is not None:
            checks.time_zone("a message's zone", record.zone)
    return record


_hints = cache(get_type_hints)


def _typed(value: Any, hint: Any) -> object:
    """A field holds either a sequence of other records, or values that msgspec can check."""
    if hint is str and type(value) is str:  # most fields of a long history
        return value
    value = wire.unpacked(value, _record)
    named = (each for part in get_args(hint) for each in (part, *get_args(part)))
    records = tuple(kind for kind in named if kind in _RECORDS.values())
    if not records:
        return msgspec.convert(value, hint)
    if not all(isinstance(item, records) for item in value):
        raise TypeError
    return tuple(value)


@cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function)


def _by_name(method: Any, given: _Arguments) -> dict[str, Any]:
    """Every argument under its name, so that none passes `_confined` by its position."""
    signature = _signature(method.__func__)
    try:
        signature.bind(None, *given.args, **given.kwargs)
    except TypeError as error:
        raise WrongArguments(f"{method.__name__}(): {error}"[:300]) from None
    return dict(zip(list(signature.parameters)[1:], given.args, strict=False)) | given.kwargs


def _confined(named: dict[str, Any], caller: Rights) -> dict[str, Any]:
    """The arguments, if those that reach beyond the view are within the caller's rights."""
    caller.require_names(named.get("namespace"), named.get("profile"))
    if named.get("all_profiles"):
        caller.require_every_profile()
    if named.get("all_namespaces"):
        caller.require_operator()
    session = named.get("session")
    return named | {"session": caller.session(session)} if isinstance(session, str) else named


# The results.


def _as_told(result: object, caller: Rights) -> object:
    """A result without what lies outside the caller's rights."""
    if isinstance(result, Stats) and caller.tenant:
        return replace(result, counters={})
    if isinstance(result, Erased) and caller.profile is not None:
        return Erased(result, result.reverted)
    if isinstance(result, RunningDebate):
        return {"id": result.id, "topic": result.topic, "round": result.round}
    return result


async def _listed(entries: AsyncGenerator[Entry]) -> Response:
    """A page a line. An empty page ends them, so that the client can tell a listing that is cut."""

    async def page() -> list[Entry]:
        taken, size = [], 0
        async for entry in entries:
            taken.append(entry)
            size += len(entry.content)
            if len(taken) == _PAGE or size > _PAGE_CHARACTERS:
                break
        return taken

    async def lines(taken: list[Entry]) -> AsyncIterator[bytes]:
        async with aclosing(entries):
            try:
                while taken:
                    yield encode(wire.reply(taken)) + b"\n"
                    taken = await page()
                yield b"[]\n"
            except ContinuumError as error:
                yield bytes(reply_to(error).body) + b"\n"

    # The first page is read before the reply starts, so that a bad argument gets its status.
    return StreamingResponse(lines(await page()), media_type="application/x-ndjson")


class _Steps:
    """What the client needs that is no method of a local class."""

    def __init__(self, view: MemoryCoordinator, caller: Rights) -> None:
        self._view = view
        self._caller = caller

    async def greet(self) -> dict[str, object]:
        """Whom the client's calls will speak for, and what its token allows."""
        memory, caller = self._view.memory, self._caller
        view = {"namespace": memory.namespace, "profile": memory.profile, "session": memory.session}
        return {"view": view, "only_profile": caller.profile, "writes": caller.writes}

    async def resume_debate(self, id: str) -> RunningDebate:
        return await self._view.open_debate(id)

    async def commit(self, steps: object) -> list[Entry | bool]:
        return await self._commit(steps, ("put", "update", "delete"))

    async def commit_deletes(self, steps: object) -> list[Entry | bool]:
        return await self._commit(steps, ("delete",))

    async def _commit(self, steps: object, allowed: tuple[str, ...]) -> list[Entry | bool]:
        try:
            writes = msgspec.convert(steps, list[tuple[str, _Arguments]])
        except msgspec.ValidationError:
            raise InvalidInput("steps must be a list of names, each with its arguments.") from None
        async with self._view.transaction() as transaction:
            for number, (name, given) in enumerate(writes):
                if name not in allowed:
                    raise InvalidInput(f"writes[{number}] must be one of: {', '.join(allowed)}.")
                method = getattr(transaction, name)
                named = _by_name(method, given)
                try:
                    method(**named)
                except InvalidInput as error:
                    raise InvalidInput(f"writes[{number}]: {error}") from None
        return transaction.results
