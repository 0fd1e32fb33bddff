"""Stand-ins for the local classes, whose calls run on a server.

To a type checker each is a subclass of its local class, which is where its calls are declared. At
run time it is not, because importing that class would load the engine.
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from functools import partial, partialmethod
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from continuum.model import checks, sessions
from continuum.model.errors import ContinuumError, InvalidInput
from continuum.support.awaitable import Opening
from coordinator.client import wire
from coordinator.client.calls import CALLS, ROUND, own_session
from coordinator.client.connection import Connection

if TYPE_CHECKING:
    from continuum import ContinuumMemory, Entry
    from coordinator import MemoryCoordinator, Message, RunningDebate, Transaction
else:
    ContinuumMemory = MemoryCoordinator = RunningDebate = Transaction = object

TIMEOUT = 30.0


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    namespace: str | None = None,
    profile: str | None = None,
    session: str | None = None,
    timeout: float = TIMEOUT,
) -> Opening["Client"]:
    """Reach the store behind a server. Use `async with`, or `await` and `aclose()`.

    Args:
        url: Such as "https://memory.example.com". The default is `CONTINUUM_URL`.
        token: From `continuum token create`. The default is `CONTINUUM_TOKEN`, and "" means none.
        namespace: The tenant. The default is the token's, or else the server's.
        profile: The agent, role or user. The default is the token's, or else the server's.
        session: This run's name. A made-up one, the default, ends when the client closes.
        timeout: The seconds that one call may take, with its retries.

    Raises:
        TierUnavailable: The server is out of reach.
        AccessDenied: The token is refused, or does not cover this namespace or profile.
    """

    async def start() -> Client:
        made_up = sessions.unnamed() if session is None else None
        named = _named(namespace, profile, made_up or session, None)
        connection = Connection(url, token, timeout)
        try:
            granted = await connection.call("client.greet", named, wire.request((), {}))
            if not isinstance(granted, dict) or not granted.keys() >= {"view", "writes"}:
                raise InvalidInput(f"{connection.url} is not a Continuum server.")
        except BaseException:
            await connection.aclose()
            raise
        view, only_profile = granted["view"], granted["only_profile"]
        ending = view["session"] if made_up else None
        line = _Line(connection, view, only_profile, granted["writes"], ending, set())
        return Client(line, owns=True)

    return Opening(start)


def _named(namespace: object, profile: object, session: object, round: object) -> dict[str, Any]:
    """Those that were given, checked."""
    names = {"namespace": namespace, "profile": profile, "session": session}
    named = {field: checks.name(field, name) for field, name in names.items() if name is not None}
    return named if round is None else {**named, "round": checks.whole("round", round)}


@dataclass(frozen=True, slots=True)
class _Line:
    """A connection, and whom the calls on it speak for.

    Attributes:
        only_profile: The profile that the token is confined to, if any.
        made_up: The session that ends with the client, if `connect` made one up.
        to_end: The namespaces and profiles in which that session has entries of scope `session`.
    """

    connection: Connection
    view: dict[str, Any]
    only_profile: str | None
    writes: bool
    made_up: str | None
    to_end: set[tuple[str, str]]

    def viewing(self, **names: Any) -> "_Line":
        view = self.view | _named(**names)
        view["session"] = own_session(self.only_profile, view["session"])
        return replace(self, view=view)

    async def call(self, name: str, /, *args: object, **kwargs: object) -> Any:
        body = wire.request(args, kwargs)
        # In the body it shows however deep it lies, as in `put_many`. A text's quotes are escaped.
        if self.view["session"] == self.made_up and b'"scope":"session"' in body:
            self.to_end.add((self.view["namespace"], self.view["profile"]))
        return await self.connection.call(name, self.view, body)

    async def aclose(self) -> None:
        try:
            while self.to_end and self.writes:
                namespace, profile = self.to_end.pop()
                view = {"namespace": namespace, "profile": profile, "session": self.made_up}
                await replace(self, view=view).call("memory.end_session")
        finally:
            await self.connection.aclose()


class _Call(partial[Any]):
    """A bound call. `help` and `inspect` find the local method, which is loaded only for them."""

    local: str

    @property
    def __wrapped__(self) -> Any:
        return resolve_name(self.local).__get__(self)

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return resolve_name(self.local).__doc__  # type: ignore[no-any-return]


class _Remote:
    """Offers the calls in `CALLS` that start with `_prefix`, as methods of the class `_local`."""

    _local: ClassVar[str]
    _prefix: ClassVar[str]

    def __init__(self, line: _Line) -> None:
        self._line = line

    async def _send(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return await self._line.call(name, *args, **kwargs)

    if not TYPE_CHECKING:  # so that a type checker still refuses unknown names

        def __getattr__(self, name: str) -> Callable[..., Any]:
            if self._prefix + name in CALLS:
                call = _Call(self._send, self._prefix + name)
                call.local = f"{self._local}.{name}"
                return call
            if not name.startswith("_") and hasattr(resolve_name(self._local), name):
                raise _NeedsStore(f"{name} needs the store itself: a server does not offer it.")
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

        def __dir__(self) -> list[str]:
            offered = (name.rpartition(".") for name in CALLS)
            own = (name for owner, dot, name in offered if owner + dot == self._prefix)
            return sorted({*super().__dir__(), *own})


class _NeedsStore(InvalidInput, AttributeError):
    """It is an `AttributeError` too, so that `hasattr` tells whether a client has a call."""


class Client(_Remote, MemoryCoordinator):
    """A `MemoryCoordinator` whose store is behind a server. Start with `connect`.

    Besides the local errors, any call raises `AccessDenied` if the token does not allow it. It
    raises `TierUnavailable` if the server is out of reach and nothing was written, and
    `OutcomeUnknown` if a write was sent and no answer came.
    """

    _local, _prefix = "coordinator:MemoryCoordinator", ""

    def __init__(self, line: _Line, *, owns: bool) -> None:
        super().__init__(line)
        self._owns = owns
        self._memory = ClientMemory(line)

    @property
    def memory(self) -> "ClientMemory":
        """The entries, with the same namespace, profile and session."""
        return self._memory  # type: ignore[return-value]

    @property
    def only_profile(self) -> str | None:
        """The profile that the token is confined to, if any."""
        return self._line.only_profile

    @property
    def may_write(self) -> bool:
        """False if the token may only read."""
        return self._line.writes

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Close the client, with all its views. On a view this does nothing."""
        if self._owns:
            await self._line.aclose()

    def view(
        self,
        *,
        namespace: str | None = None,
        profile: str | None = None,
        session: str | None = None,
        round: int | None = None,
    ) -> Self:
        """A client on the same connections. What is left out stays as it is here."""
        line = self._line.viewing(
            namespace=namespace, profile=profile, session=session, round=round
        )
        return type(self)(line, owns=False)

    def transaction(self) -> "ClientTransaction":
        """Writes that land together or not at all, when the `async with` block ends."""
        return ClientTransaction(self._line)

    async def open_debate(self, id: str, topic: str | None = None) -> "ClientDebate":
        """Start a debate, or without a `topic` resume one, which a token that reads may do."""
        if topic is None:
            return ClientDebate(self._line, await self._line.call("client.resume_debate", id))
        return ClientDebate(self._line, await self._line.call("open_debate", id, topic))

    async def _send(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if name in ("observe", "extract"):
            if args:
                args = (_spoken(args[0]), *args[1:])
            elif "messages" in kwargs:
                kwargs["messages"] = _spoken(kwargs["messages"])
        if not isinstance(kwargs.get("held", False), bool):
            kwargs["held"] = _spoken(kwargs["held"])
        if name == "observe" and callable(kwargs.get("progress")):
            progress = kwargs.pop("progress")  # a function cannot travel, so it hears only the end
            seen = await super()._send(name, *args, **kwargs)
            if seen.turns:
                progress(len(seen.turns), len(seen.turns))
            return seen
        return await super()._send(name, *args, **kwargs)


def _spoken(messages: object) -> "list[Message]":
    """Messages are read here, so that a tool's output, which is never stored, is not sent."""
    from coordinator.extraction.messages import Message, messages_of

    return [
        m if m.role in ("user", "assistant") else Message(m.role, "", m.tools, m.time, m.shell)
        for m in messages_of(messages)
    ]


class ClientMemory(_Remote, ContinuumMemory):
    """A `ContinuumMemory` whose store is behind a server. It is a `Client`'s `memory`."""

    _local, _prefix = "continuum:ContinuumMemory", "memory."

    @property
    def namespace(self) -> str:
        return str(self._line.view["namespace"])

    @property
    def profile(self) -> str:
        return str(self._line.view["profile"])

    @property
    def session(self) -> str:
        """As entries have it: for a token that is confined to a profile, after that name."""
        return str(self._line.view["session"])

    @property
    def round(self) -> int | None:
        return self._line.view.get("round")

    async def aclose(self) -> None:
        """Does nothing, as on any view. Closing the `Client` closes this too."""

    def view(
        self,
        *,
        namespace: str | None = None,
        profile: str | None = None,
        session: str | None = None,
        round: int | None = None,
    ) -> Self:
        """A handle on the same connections. What is left out stays as it is here."""
        line = self._line.viewing(
            namespace=namespace, profile=profile, session=session, round=round
        )
        return type(self)(line)

    if not TYPE_CHECKING:

        def entries(self, **arguments: Any) -> AsyncIterator["Entry"]:
            """As `ContinuumMemory.entries`. They arrive a page at a time."""
            body = wire.request((), arguments)
            return self._line.connection.listing("memory.entries", self._line.view, body)


class ClientDebate(_Remote, RunningDebate):
    """A `RunningDebate` behind a server. Each call brings along what this handle knows of it."""

    _local, _prefix = "coordinator:RunningDebate", "debate."

    def __init__(self, line: _Line, known: dict[str, Any]) -> None:
        super().__init__(line)
        self._known = known

    @property
    def id(self) -> str:
        return str(self._known["id"])

    @property
    def topic(self) -> str:
        return str(self._known["topic"])

    @property
    def round(self) -> int:
        """The round in progress, from 1, as of this handle's last call."""
        return int(self._known["round"])

    async def _send(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        line, headers = self._line, dict[str, str]()
        try:
            body = wire.request(args, kwargs, self._known)
            return await line.connection.call(name, line.view, body, headers)
        finally:
            # The replies to calls that were made at once may come in any order.
            self._known["round"] = max(self.round, int(headers.get(ROUND, 0)))


class ClientTransaction(_Remote, Transaction):
    """A `Transaction` of `put`, `update` and `delete`. The server checks them when it commits."""

    _local, _prefix = "coordinator:Transaction", "transaction."

    def __init__(self, line: _Line) -> None:
        super().__init__(line)
        self._steps: list[tuple[str, object]] = []
        self._results = None
        self._open = self._used = False

    @property
    def results(self) -> "list[Entry | bool]":
        """An `Entry` for each put or update, and for a delete whether there was one."""
        if self._results is None:
            raise ContinuumError("This transaction has no results, since it has not committed.")
        return self._results

    def _step(self, name: str, /, *args: object, **kwargs: object) -> None:
        if not self._open:
            raise ContinuumError("A transaction takes writes only inside its `async with` block.")
        # Copied now, as a local one does: the caller may change a list or a mapping afterwards.
        self._steps.append((name, wire.arguments(args, kwargs)))

    if not TYPE_CHECKING:
        put = partialmethod(_step, "put")
        update = partialmethod(_step, "update")
        delete = partialmethod(_step, "delete")

    async def __aenter__(self) -> Self:
        if self._used:
            raise ContinuumError("A transaction is used once: ask the coordinator for another.")
        self._open = self._used = True
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._open = False
        if kind is None:
            only_deletes = self._steps and all(name == "delete" for name, _ in self._steps)
            call = "client.commit_deletes" if only_deletes else "client.commit"
            self._results = await self._line.call(call, self._steps)
