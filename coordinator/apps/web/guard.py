"""What every request passes before any route sees it: Host, Origin, token, quota and size."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from ipaddress import ip_address

import msgspec
from cachetools import LRUCache
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from continuum import ContinuumError, ContinuumMemory, InvalidInput
from continuum.model import checks
from continuum.model.audit import called_by
from coordinator.admin.access_tokens import Access, Token, Tokens
from coordinator.admin.activity import Activity
from coordinator.admin.tenant import Tenant
from coordinator.apps.web.replies import Refused, TooFast, reply_to
from coordinator.client.calls import Effect, effect_at

# Which Host and Origin headers are answered, so that other sites' pages cannot use the server.

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?")


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_remote(peer: str) -> bool:
    """Whether a client is on another machine. That of a Unix socket has no address, and is not."""
    try:
        ip_address(peer)
    except ValueError:
        return False
    return not is_loopback(peer)


def is_address(host: str) -> bool:
    """Whether a Host header holds an IP address, and not a name."""
    try:
        ip_address(_name(host) or "")
    except ValueError:
        return False
    return True


def allowed(hosts: Iterable[object]) -> frozenset[str]:
    """The names in a user's list of hosts."""
    names = set()
    for host in hosts:
        if (name := _name(checks.name("An allowed host", host))) is None:
            raise InvalidInput(f"{host!r} is not a host name, such as memory.example.com.")
        names.add(name)
    return frozenset(names)


def refusal(
    host: str, origin: str | None, hosts: Collection[str] = (), *, any_host: bool = False
) -> str | None:
    """Why a request with these headers is refused, or None. Loopback names are always allowed."""
    name = _name(host)
    if name is None or not (any_host or is_loopback(name) or name in hosts):
        return "This server does not answer to that Host. Name it with --allow-host."
    if origin is None:
        return None
    scheme, _, authority = origin.lower().partition("://")
    # A proxy may rewrite Host, so a page from an allowed name counts as this server's own.
    named = (source := _name(authority)) in hosts and not is_loopback(source or "")
    if scheme in ("http", "https") and (authority == host.lower() or named):
        return None
    return "This server does not answer pages of another Origin."


def _name(authority: str) -> str | None:
    match = _AUTHORITY.fullmatch(authority.lower())
    return (match[1] or match[2]) if match else None


# Holds each namespace to its quota of requests a second. A delete is never refused.

_MOST_NAMESPACES = 100_000
_REMOVING_PATHS = ("/api/erase", "/api/end-session")


class _Write(msgspec.Struct):
    op: str = ""


class _Tool(msgspec.Struct):
    name: str = ""


class _Request(msgspec.Struct):
    """As much of a transaction, or of an MCP call, as shows whether it only deletes."""

    writes: list[_Write] = []
    method: str = ""
    params: _Tool | None = None


class Pacing:
    """A bucket for each namespace, which holds one second's requests and refills evenly."""

    def __init__(self, memory: ContinuumMemory) -> None:
        self._memory = memory
        self._buckets: LRUCache[str, tuple[float, float]] = LRUCache(_MOST_NAMESPACES)

    async def admit(self, token: Token | None, scope: Scope, path: str, body: bytes) -> None:
        """Raises `TooFast`. An operator's token and a scrape of the metrics are not counted."""
        named = QueryParams(scope.get("query_string", b"")).get("namespace")
        view = self._memory.view(namespace=named if token is None else token.namespace)
        rate = (await Tenant(view).quotas()).max_requests
        is_operator = token is not None and token.namespace is None
        if rate is None or is_operator or path == "/metrics":
            return
        now = Activity(view).now().timestamp()
        left, then = self._buckets.get(view.namespace, (math.inf, now))
        left = min(rate, left + max(0.0, now - then) * rate)
        if left >= 1:
            self._buckets[view.namespace] = (left - 1, now)
        elif not _only_removes(scope.get("method", "GET"), path, body):
            raise TooFast(
                f"The namespace {view.namespace!r} is past its quota of {rate:,} requests a "
                "second. Nothing was done: try again in a moment."
            )


def _only_removes(method: str, path: str, body: bytes) -> bool:
    if method == "DELETE" or (method == "POST" and path in _REMOVING_PATHS):
        return True
    if method != "POST":
        return False
    if effect := effect_at(path):
        return effect in (Effect.REMOVE, Effect.ERASE)
    try:
        request = msgspec.json.decode(body, type=_Request)
    except (msgspec.DecodeError, RecursionError):
        return False
    if path == "/api/transactions":
        return bool(request.writes) and all(write.op == "delete" for write in request.writes)
    tool = request.params.name if request.params and request.method == "tools/call" else ""
    return path.removesuffix("/") == "/mcp" and tool == "forget"


# What every request passes before any route sees it: Host, Origin, token, size and pace.

TOKEN = "continuum.token"
_PROTOCOL_PREFIX = "bearer."
_OPEN_PATHS = frozenset({"", "/", "/healthz", "/readyz", "/openapi.json"})
_READS = frozenset({"GET", "HEAD"})
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    """With `require_tokens`, all but a few open paths need one, so a new route starts closed.

    `uploads` has the paths that stream their body to a file, each with its own limit on size.
    """

    def __init__(
        self,
        app: ASGIApp,
        memory: ContinuumMemory,
        require_tokens: bool,
        hosts: Collection[str],
        max_body: int,
        *,
        reads: Collection[str] = _READS,
        uploads: Mapping[str, int] | None = None,
    ) -> None:
        self._app = app
        self._tokens = Tokens(memory) if require_tokens else None
        self._pacing = Pacing(memory)
        self._tracing = memory.settings.tracing
        self._hosts = hosts
        self._max_body = max_body
        self._uploads = uploads or {}
        self._reads = reads  # the methods that a token which may only read can use

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        is_open = path in _OPEN_PATHS or path.startswith("/static/")
        headers, send = Headers(scope=scope), _with_headers(send, cacheable=is_open)
        try:
            self._check_source(scope, headers, is_open)
            token = scope[TOKEN] = None if is_open else await self._token(scope, path)
            body = b""
            if scope["type"] == "http" and path in self._uploads:
                receive = _limited(headers, receive, self._uploads[path])
            elif scope["type"] == "http":
                body, receive = await self._bounded(headers, receive)
            if not is_open:
                await self._pacing.admit(token, scope, path, body)
        except (Refused, ContinuumError) as error:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})  # the handshake gets a 403
            else:
                await reply_to(error)(scope, receive, send)
            return
        with called_by("http" if token is None else f"token {token.label}"), self._trace(headers):
            await self._app(scope, receive, send)

    def _trace(self, headers: Headers) -> AbstractContextManager[None]:
        if not self._tracing:
            return nullcontext()
        from continuum.support.tracing import continuing

        return continuing(headers)

    def _check_source(self, scope: Scope, headers: Headers, is_open: bool) -> None:
        peer = (scope.get("client") or ("",))[0]
        if self._tokens is None and is_remote(peer):
            raise Refused(403, "Without tokens, this server answers only its own machine.")
        host, origin = headers.get("host", ""), headers.get("origin")
        # Load balancers probe by address, and only a name can be pointed here by another site.
        any_host = self._tokens is not None and (not self._hosts or is_address(host))
        if reason := refusal(host, origin, self._hosts, any_host=any_host):
            raise Refused(403, reason)
        # Another site's image or link sends no Origin, and even a read is counted.
        if not is_open and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise Refused(403, "This server does not answer pages of another Origin.")

    async def _token(self, scope: Scope, path: str) -> Token | None:
        if self._tokens is None:
            return None
        token = await self._tokens.verify(secret_of(scope))
        if token is None:
            raise Refused(401, "Send a valid token, as `Authorization: Bearer <token>`.")
        reads = scope.get("method", "GET") in self._reads or effect_at(path) is Effect.READ
        if token.access is not Access.WRITE and not reads:
            raise Refused(403, "This token may only read.")
        return token

    async def _bounded(self, headers: Headers, receive: Receive) -> tuple[bytes, Receive]:
        """Read the whole body here, so that no route starts on one that is too large."""
        receive = _limited(headers, receive, self._max_body)
        body, message = bytearray(), await receive()
        while message["type"] == "http.request":
            body += message.get("body", b"")
            if not message.get("more_body"):
                message = {"type": "http.request", "body": bytes(body)}
                break
            message = await receive()
        unread = [message]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return message.get("body", b""), replay


def _limited(headers: Headers, receive: Receive, most: int) -> Receive:
    """Refuses a body of over `most` bytes. A chunked one does not state its length beforehand."""
    too_large = Refused(413, f"The body is over the limit of {most:,} bytes.")
    stated, size = headers.get("content-length", ""), 0
    if stated.isdecimal() and float(stated) > most:
        raise too_large

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most:
            raise too_large
        return message

    return counting


def secret_of(scope: Scope) -> str:
    """A browser cannot set a WebSocket's headers, so there it sends the token as a subprotocol."""
    scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return secret.strip()
    offered = (name for name in scope.get("subprotocols", ()) if name.startswith(_PROTOCOL_PREFIX))
    return next(offered, "").removeprefix(_PROTOCOL_PREFIX)


def _with_headers(send: Send, *, cacheable: bool) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(_HEADERS)
            headers["cache-control"] = "no-cache" if cacheable else "no-store"
        await send(message)

    return sending
