"""The HTTP client for any endpoint that speaks OpenAI's protocol, for embedders and judges."""

import math
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, TypeAlias
from urllib.parse import parse_qs, urlsplit

from continuum.model.errors import InvalidInput, MissingExtra
from continuum.support.threads import in_daemon_thread

try:
    import httpx
except ImportError:
    raise MissingExtra("An 'openai:' embedder or judge", "openai") from None

Reply: TypeAlias = httpx.Response

_OPENAI = "https://api.openai.com/v1"
_CONNECT_SECONDS = 5
_REPLY_SECONDS = 30
_TRIES = 5
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 3600.0
_MOST_UNANSWERED = 4


class EndpointError(Exception):
    """The endpoint gave no usable answer. Its reply may quote memory text, so it is left out."""


class RateLimited(EndpointError):
    """The endpoint asks for a longer pause than a call waits."""


class Unanswered(EndpointError):
    """The endpoint has not answered within the time that a call waits."""


def setting(name: str) -> str:
    """The variable `CONTINUUM_OPENAI_<name>`, or else `OPENAI_<name>`, or else an empty text."""
    variables = (f"CONTINUUM_OPENAI_{name}", f"OPENAI_{name}")
    return next(filter(None, (os.environ.get(each, "").strip() for each in variables)), "")


def _asked_pause(headers: Mapping[str, str]) -> float | None:
    """`Retry-After`, which is seconds or a date, or OpenAI's finer `retry-after-ms`."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return seconds
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


class OpenAIClient:
    """Posts JSON to one route, such as `embeddings`.

    An empty `base_url` means OpenAI's own. One may end in a query, as Azure's does, or may already
    name the route. `url_name` is what an error calls it.
    """

    def __init__(
        self, route: str, base_url: str, key: str, url_name: str = "OPENAI_BASE_URL"
    ) -> None:
        if not base_url and not key:
            raise InvalidInput("Set OPENAI_API_KEY, or OPENAI_BASE_URL for another endpoint.")
        if base_url and not base_url.startswith(("http://", "https://")):
            raise InvalidInput(f"{url_name} must start with http:// or https://.")
        parts = urlsplit(base_url or _OPENAI)
        path = parts.path.rstrip("/").removesuffix(f"/{route}")
        self._url = parts._replace(path=f"{path}/{route}", fragment="").geturl()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        if key and "api-version" in parse_qs(parts.query):
            self._headers["api-key"] = key  # where Azure looks for a key that is not a token
        timeout = httpx.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS)
        self._http = httpx.Client(headers=self._headers, timeout=timeout)
        self._closed = Future[None]()
        self._unanswered: set[Future[Reply]] = set()
        self._not_before = 0.0

    async def post_once(self, body: Mapping[str, Any], seconds: float) -> Reply:
        """One request that can be cancelled, for a caller that tries again by its own schedule."""
        # A connection for each call, since calls may come from several event loops.
        timeout = httpx.Timeout(seconds, connect=_CONNECT_SECONDS)
        try:
            async with httpx.AsyncClient(timeout=timeout) as http:
                return await http.post(self._url, json=body, headers=self._headers)
        except httpx.HTTPError as error:
            raise Unanswered(f"the endpoint is out of reach ({type(error).__name__}).") from None

    def post(
        self, body: dict[str, Any], deadline: float, is_final: Callable[[Reply], bool]
    ) -> Reply:
        """Block until a reply or `deadline`, on the monotonic clock, retrying passing faults.

        `is_final` picks out the server errors that a retry would only repeat.
        """
        for attempt in range(_TRIES):
            self._wait(deadline)
            reply = self._send(body, deadline)
            passing = reply.status_code in (408, 429) or reply.is_server_error
            if not passing or is_final(reply):
                break
            asked = _asked_pause(reply.headers)
            pause = _FIRST_PAUSE * 2**attempt if asked is None else min(asked, _LONGEST_PAUSE)
            self._not_before = max(self._not_before, time.monotonic() + pause)
        return reply

    def _send(self, body: dict[str, Any], deadline: float) -> Reply:
        """One request. Past the deadline it is left to run, since a local server that is loading
        its model gives up when the caller hangs up."""
        if len(self._unanswered) >= _MOST_UNANSWERED:
            raise Unanswered("the endpoint has yet to answer earlier requests.")
        sent = in_daemon_thread(partial(self._http.post, self._url, json=body))
        either: list[Future[Any]] = [sent, self._closed]
        wait(either, deadline - time.monotonic(), FIRST_COMPLETED)
        if not sent.done():
            self._unanswered.add(sent)
            sent.add_done_callback(self._unanswered.discard)
            raise Unanswered("the endpoint did not answer in time.")
        return sent.result()

    def _wait(self, deadline: float) -> None:
        """A pause that one call was told of holds for every call."""
        while (pause := self._not_before - time.monotonic()) > 0:
            if self._not_before > deadline or wait([self._closed], pause).done:
                raise RateLimited(f"the endpoint asks for a pause of {math.ceil(pause)} s.")

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)
        self._http.close()
