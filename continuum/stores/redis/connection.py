"""The connection to Redis: deadlines, the breaker and scripts."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from functools import cache, partial
from hashlib import sha1
from pathlib import Path
from typing import Any

from redis import exceptions

from continuum.model.errors import InvalidInput, TierUnavailable
from continuum.model.settings import Settings
from continuum.stores.connections import Breaker
from continuum.stores.redis.clients import Client

_ERRORS = (exceptions.RedisError, exceptions.RedisClusterException, OSError)
# A deadline that is noticed this late passed while this process was not running.
_STALL = 0.25
# The scripts that add or remove a namespace's keys: see `watched` in the prelude.
_INDEXING = ("put", "drop", "restate", "mend")
FULL = "it is at its maxmemory, so new drafts go to Postgres"


@cache
def _script(name: str) -> tuple[str, str]:
    folder = Path(__file__).parent / "lua"
    prelude, body = ((folder / f"{part}.lua").read_text("utf-8") for part in ("prelude", name))
    source = prelude + (f"return watched(function()\n{body}end)" if name in _INDEXING else body)
    return source, sha1(source.encode(), usedforsecurity=False).hexdigest()


def _cause(error: BaseException) -> str | None:
    """Redis 6 wraps the error of a script's command in one of its own, so this reads the text."""
    if isinstance(error, exceptions.OutOfMemoryError) or "OOM " in str(error):
        return FULL
    if isinstance(error, exceptions.ReadOnlyError) or "READONLY" in str(error):
        return "it is a replica, which takes no writes"
    if "MISCONF" in str(error):
        return "it cannot save to its disk, and takes no writes until it can"
    if isinstance(error, exceptions.NoPermissionError):
        return "its user may not run one of Continuum's commands"
    return None


class RedisLink:
    """Every failure comes out as `TierUnavailable`, after being logged and counted."""

    def __init__(self, url: str, settings: Settings, counters: Counter[str]) -> None:
        self.breaker = Breaker("Redis", settings.retry_interval, counters, self._probe)
        self._settings = settings
        connections = 4 * settings.pool_size
        self._connect = partial(Client, url, settings, connections + 1)  # one is the probe's
        self._client = self._connect()
        # Waiting for a connection is not Redis's delay, so it is outside the deadline.
        self._connections = asyncio.Semaphore(connections)
        self._in_flight = 0
        self._failed_key = ""

    @property
    def clustered(self) -> bool:
        return self._client.topology == "cluster"

    async def call(self, *command: Any, weight: int = 0) -> Any:
        """Run one command. `weight` is the number of drafts in it, and stretches the deadline."""
        timeout = self._settings.redis_timeout * (1 + weight / 200)
        async with self._connections:
            self.breaker.admit()
            started = time.monotonic()
            self._in_flight += 1
            try:
                try:
                    async with asyncio.timeout(timeout):
                        reply = await self._client.execute(*command)
                except TimeoutError:
                    if time.monotonic() - started < timeout + _STALL:
                        raise
                    async with asyncio.timeout(timeout):
                        reply = await self._client.execute(*command)
            except exceptions.NoScriptError:
                raise
            except _ERRORS as error:
                self._failed_key = command[3 if command[0].startswith("EVAL") else 1]
                refusing = isinstance(error, exceptions.ResponseError)
                if refusing and command[0] == "ZADD" and "syntax" in str(error):
                    raise InvalidInput(
                        "This Redis is older than 6.2, which Continuum needs: upgrade it, or "
                        "leave redis_url out."
                    ) from None
                why = _cause(error)
                raise self.breaker.failed(error, started, refusing=refusing, why=why) from error
            finally:
                self._in_flight -= 1
        if self.breaker.down:
            self.breaker.succeeded()
        return reply

    async def script(self, name: str, keys: tuple[str, ...], *args: Any, weight: int = 0) -> Any:
        source, sha = _script(name)
        weight = weight or len(args) // 5
        try:
            return await self.call("EVALSHA", sha, len(keys), *keys, *args, weight=weight)
        except exceptions.NoScriptError:
            return await self.call("EVAL", source, len(keys), *keys, *args, weight=weight)

    async def check(self, *keys: str) -> None:
        """Refuse a URL that can never work. `keys` are in different Cluster slots."""
        try:
            await self.call("EXISTS", *(keys[:1] if self.clustered else keys))
        except TierUnavailable as error:
            cause = error.__cause__
            if isinstance(cause, exceptions.RedisClusterException):
                cause = cause.__cause__
            if isinstance(cause, exceptions.AuthenticationError | exceptions.NoPermissionError):
                raise InvalidInput(
                    "Redis refused redis_url: check its user and password, and that the user "
                    "may use the keys continuum:*."
                ) from None
            if isinstance(cause, exceptions.ClusterCrossSlotError | exceptions.AskError):
                raise InvalidInput(
                    "redis_url names a node of a Redis Cluster: begin it with redis+cluster://."
                ) from None
            raise

    async def memory(self) -> list[dict[str, str]]:
        """What each server says of its memory. Nothing if it may not be asked."""
        try:
            async with asyncio.timeout(self._settings.connect_timeout):
                return await self._client.memory()
        except _ERRORS:
            return []

    async def _probe(self) -> bool:
        while self._in_flight and self.breaker.blocking:
            await asyncio.sleep(0.01)
        with suppress(*_ERRORS):
            async with asyncio.timeout(self._settings.connect_timeout):
                if self.breaker.blocking:
                    # Idle connections may hang too, and the primary may be elsewhere by now.
                    stale, self._client = self._client, self._connect()
                    await stale.close()
                # A write that changes nothing, in the slot that failed.
                await self._client.execute("SET", f"{self._failed_key}:absent", "", "XX")
            return True
        return False

    async def close(self) -> None:
        await self.breaker.close()
        with suppress(*_ERRORS):  # the sockets are closed even if the server never answers
            async with asyncio.timeout(self._settings.connect_timeout):
                await self._client.close()
