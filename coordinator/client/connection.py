"""One server over HTTP: its address, the token, deadlines, retries, and replies as errors."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2 as httpx
import msgspec

from continuum.model import errors
from continuum.model.errors import ContinuumError, InvalidInput, OutcomeUnknown, TierUnavailable
from continuum.support.location import names_an_api, unquoted
from coordinator.client import wire
from coordinator.client.calls import CALLS, PATH, Effect

_PAUSES = (0.1, 0.4)  # seconds before the second attempt, and before the third
# The server closes a connection that has idled for 5 seconds. A write that was sent on it just then
# would have an unknown outcome, so the client lets go well before.
_LIMITS = httpx.Limits(max_connections=100, max_keepalive_connections=20, keepalive_expiry=2)
_REFUSALS: dict[int, type[ContinuumError]] = {
    401: errors.AccessDenied,
    403: errors.AccessDenied,
    413: InvalidInput,
    429: errors.QuotaExceeded,
}
_FORM = "url must be a server's address, such as https://memory.example.com."


class _Problem(msgspec.Struct):
    error: str
    detail: str


class _NoAnswer(Exception):
    """The server's own reply did not come. The message says what happened instead."""


class Connection:
    """The pool of connections that a client and its views share."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
            raise InvalidInput("timeout must be a number of seconds above 0.")
        address = _address(os.environ.get("CONTINUUM_URL", "") if url is None else url)
        self.url = str(address).rstrip("/")
        self._timeout = timeout
        self._headers = {"content-type": "application/json", **_authorization(token)}
        # Not an `AsyncClient`, whose cookies, redirects and log of addresses are of no use here.
        self._http = httpx.AsyncHTTPTransport(limits=_LIMITS, proxy=_proxy_for(address))
        self.closed = False

    async def aclose(self) -> None:
        self.closed = True
        await self._http.aclose()

    async def call(
        self, name: str, view: Mapping[str, Any], body: bytes, seen: dict[str, str] | None = None
    ) -> Any:
        """Make a call, and return its result. `seen` gets the reply's headers, even an error's."""
        return wire.result((await self._answered(name, view, body, seen, stream=False)).content)

    async def listing(self, name: str, view: Mapping[str, Any], body: bytes) -> AsyncIterator[Any]:
        """The items of a call that sends a page a line, then an empty page or else a problem.

        The deadline holds for each page.
        """
        response = await self._answered(name, view, body, None, stream=True)
        pieces, unread = response.aiter_bytes(), bytearray()
        try:
            while True:
                async with asyncio.timeout(self._timeout):
                    # Not `aiter_lines`, which would also split at an entry's U+2028.
                    while (end := unread.find(b"\n")) < 0:
                        unread += await anext(pieces)
                line = bytes(unread[:end])
                del unread[: end + 1]
                if line.startswith(b"{"):
                    raise _error_of(msgspec.json.decode(line, type=_Problem), 503)
                if not (page := wire.result(line)):
                    return
                for item in page:
                    yield item
        except (httpx.RequestError, TimeoutError, StopAsyncIteration):
            raise TierUnavailable(f"The listing from {self.url} broke off.") from None
        finally:
            await response.aclose()

    async def _answered(
        self,
        name: str,
        view: Mapping[str, Any],
        body: bytes,
        seen: dict[str, str] | None,
        *,
        stream: bool,
    ) -> httpx.Response:
        """The reply to a call that succeeded, after up to three attempts within one deadline."""
        if self.closed:
            raise ContinuumError("This client is closed.")
        effect, loop = CALLS[name], asyncio.get_running_loop()
        deadline, pauses = loop.time() + self._timeout, iter(_PAUSES)
        in_doubt = False  # whether an attempt may have changed the store
        while True:
            sent, wait = asyncio.Event(), 0.0
            try:
                response = await self._attempt(name, view, body, sent, deadline, stream)
                if seen is not None:
                    seen.update(response.headers)
                if response.is_success:
                    return response
                error = self._refusal(response)
                in_doubt |= isinstance(error, OutcomeUnknown)
                wait = _retry_after(response)
                if not (wait or isinstance(error, TierUnavailable | OutcomeUnknown)):
                    raise error
            except _NoAnswer as cause:
                in_doubt |= sent.is_set() and effect is not Effect.READ
                error = TierUnavailable(f"No answer from the server at {self.url}: {cause}.")
            pause = next(pauses, None)
            may_repeat = not in_doubt or effect is Effect.REPEATABLE
            if pause is None or not may_repeat or loop.time() + max(pause, wait) >= deadline:
                if in_doubt and not isinstance(error, OutcomeUnknown):
                    raise OutcomeUnknown(f"{error} The write may have landed.")
                raise error
            await asyncio.sleep(max(pause, wait))

    async def _attempt(
        self,
        name: str,
        view: Mapping[str, Any],
        body: bytes,
        sent: asyncio.Event,
        deadline: float,
        stream: bool,
    ) -> httpx.Response:
        """`sent` is set once the body starts to leave. Until then, the server can do nothing."""

        async def content() -> AsyncIterator[bytes]:
            sent.set()
            yield body

        headers = self._headers | {"content-length": str(len(body))}
        address = _with_query(self.url + PATH + name, tuple(view.items()))
        request = httpx.Request("POST", address, headers=headers, content=content())
        try:
            async with asyncio.timeout_at(deadline):
                response = await self._http.handle_async_request(request)
                if not (stream and response.is_success):
                    await response.aread()
                return response
        except TimeoutError:
            raise _NoAnswer(f"the deadline of {self._timeout:g} seconds passed") from None
        except (httpx.RequestError, OSError) as error:
            raise _NoAnswer(str(error).rstrip(".") or "the connection broke") from None

    def _refusal(self, response: httpx.Response) -> Exception:
        """Raises `_NoAnswer` for a proxy's error or a crash, which tell nothing of the outcome."""
        status = response.status_code
        with suppress(msgspec.DecodeError):
            problem = msgspec.json.decode(response.content, type=_Problem)
            if status != 404 or problem.detail != "Not Found":  # which is the router's own
                return _error_of(problem, status)
        answer = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        if status >= 500:
            raise _NoAnswer(f"the reply was {answer}")
        if status in _REFUSALS:
            return _REFUSALS[status](f"A proxy in front of {self.url} answered {answer}.")
        return InvalidInput(
            f"{self.url} answered {answer}. Check the address, and that it serves this release."
        )


def _error_of(problem: _Problem, status: int) -> Exception:
    """The error that the call raised on the server."""
    if problem.error == "WrongArguments":
        return TypeError(problem.detail)
    kind = getattr(errors, problem.error, None)
    if not (isinstance(kind, type) and issubclass(kind, ContinuumError)):
        kind = _REFUSALS.get(status, ContinuumError)
    error = kind.__new__(kind)  # `MissingExtra` would word its message anew
    super(ContinuumError, error).__init__(problem.detail)
    return error


def _retry_after(response: httpx.Response) -> float:
    """Seconds, if the request came too soon and waiting helps. Else 0."""
    stated = response.headers.get("retry-after", "")
    return float(stated) if response.status_code == 429 and stated.isdecimal() else 0.0


def _address(url: object) -> httpx.URL:
    """No message here quotes the text, which may hold a password."""
    if not isinstance(url, str) or not names_an_api(url):
        raise InvalidInput(_FORM)
    try:
        address = httpx.URL(unquoted(url))
        is_whole = address.host and (address.port or 0) <= 65535
    except (httpx.InvalidURL, ValueError):
        raise InvalidInput(_FORM) from None
    if not is_whole or address.query or address.fragment:
        raise InvalidInput(_FORM)
    if address.userinfo:
        raise InvalidInput("url must hold no password: put the token in CONTINUUM_TOKEN.")
    return address


def _authorization(token: object) -> dict[str, str]:
    if token is None:
        token = os.environ.get("CONTINUUM_TOKEN", "")
    if not isinstance(token, str) or not re.fullmatch(r"[!-~]*", secret := unquoted(token)):
        raise InvalidInput("token must be the text that `continuum token create` printed.")
    return {"authorization": f"Bearer {secret}"} if secret else {}


@lru_cache(maxsize=256)
def _with_query(url: str, query: tuple[tuple[str, Any], ...]) -> httpx.URL:
    return httpx.URL(url, params=query)


def _proxy_for(address: httpx.URL) -> str | None:
    """The proxy that the environment names. None leads to this machine."""
    if _is_local(address.host) or proxy_bypass(address.netloc.decode()):
        return None
    proxy = getproxies().get(address.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
