"""The connection to Redis: deadlines, the breaker, scripts, and the layout check."""

import asyncio
import time
from collections import Counter
from functools import cache
from hashlib import sha1
from pathlib import Path
from typing import Any

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from continuum.errors import InvalidInput
from continuum.settings import Settings
from continuum.stores.breaker import Breaker

_ERRORS = (exceptions.RedisError, exceptions.RedisClusterException, OSError)


@cache
def _script(name: str) -> tuple[str, str]:
    folder = Path(__file__).parent / "lua"
    source = "".join((folder / f"{part}.lua").read_text("utf-8") for part in ("prelude", name))
    return source, sha1(source.encode(), usedforsecurity=False).hexdigest()


class RedisLink:
    """Every failure comes out as `TierUnavailable`, after being logged and counted."""

    def __init__(self, url: str, settings: Settings, counters: Counter[str]) -> None:
        self.breaker = Breaker("Redis", settings.retry_interval, counters)
        self._timeout = settings.redis_timeout
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                max_connections=4 * settings.pool_size,
                timeout=None,
                socket_timeout=None,
                socket_connect_timeout=settings.connect_timeout,
                retry=Retry(NoBackoff(), 1),
                protocol=2,
            )
        except (ValueError, TypeError):
            raise InvalidInput(
                "redis_url is not a valid Redis URL: write redis://host:6379/0."
            ) from None
        self._client: Any = Redis.from_pool(pool)

    async def call(self, *command: Any, weight: int = 0) -> Any:
        """Run one command. `weight` is the number of drafts in it, and stretches the deadline."""
        self.breaker.admit()
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout * (1 + weight / 200)):
                reply = await self._client.execute_command(*command)
        except exceptions.NoScriptError:
            raise
        except _ERRORS as error:
            raise self.breaker.failed(error, started) from error
        self.breaker.succeeded()
        return reply

    async def script(self, name: str, keys: tuple[str, ...], *args: Any) -> Any:
        source, sha = _script(name)
        weight = len(args) // 5
        try:
            return await self.call("EVALSHA", sha, len(keys), *keys, *args, weight=weight)
        except exceptions.NoScriptError:
            return await self.call("EVAL", source, len(keys), *keys, *args, weight=weight)

    async def close(self) -> None:
        await self._client.aclose()
