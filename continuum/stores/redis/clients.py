"""A Redis client from a URL: for one server, a Cluster, or a primary that Sentinels watch."""

import re
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from hiredis import pack_command
from redis.asyncio import Redis
from redis.asyncio.cluster import ClusterNode, RedisCluster
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel
from redis.backoff import ConstantBackoff, NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisClusterException, ResponseError

from continuum.model.errors import InvalidInput
from continuum.model.settings import Settings
from continuum.stores.connections import read_into_buffer, transport_of

_TRANSPORT = "_writer.transport"
_FORMS = (
    "redis_url is not a valid Redis URL: write redis://host:6379/0, "
    "redis+cluster://host:6379,host:6379 or redis+sentinel://host:26379,host:26379/name, "
    "with rediss in place of redis for TLS."
)
_OPTION = re.compile(r"(?:keyword argument|value for) ['`](\w{1,40})['`]")
# They choose the form of replies for the application's own client. Continuum needs its own.
_DECODING = ("decode_responses", "encoding", "encoding_errors", "protocol")


def _without_decoding(url: str) -> str:
    address, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in _DECODING]
    return f"{address}?{'&'.join(kept)}" if kept else address


class Client:
    """A redis-py client for the URL's topology. It connects on first use."""

    def __init__(self, url: str, settings: Settings, connections: int) -> None:
        self._redis: Any
        self._sentinels: list[Redis] = []
        scheme, _, rest = _without_decoding(url).partition("://")
        base, _, self.topology = scheme.lower().partition("+")
        options: dict[str, Any] = {
            "max_connections": connections,
            "socket_timeout": None,  # the link sets a deadline on each call
            "socket_connect_timeout": settings.connect_timeout,
            "retry": Retry(NoBackoff(), 1),
            "protocol": 2,
            "redis_connect_func": _connected,
        }
        try:
            if not self.topology:
                self._redis = Redis.from_url(f"{base}://{rest}", **options)
                self._redis.connection_pool.make_connection()  # refuses an unknown option now
            elif self.topology == "cluster":
                self._redis = _cluster(f"{base}://{rest}", options)
            elif self.topology == "sentinel":
                self._redis = self._primary(f"{base}://{rest}", options, settings.redis_timeout)
            else:
                raise ValueError
        except (ValueError, TypeError, RedisClusterException) as error:
            named = _OPTION.search(str(error))
            if named:
                raise InvalidInput(
                    f"redis_url's option {named[1]} is unknown or wrong: correct or remove it."
                ) from None
            raise InvalidInput(_FORMS) from None
        self._idle: list[Any] = []
        self._direct: list[Any] = []
        self.execute = self._redis.execute_command if self.topology else self._execute

    async def _execute(self, *command: Any) -> Any:
        """Run a command on a connection of our own: redis-py's pool makes a get 20% dearer."""
        if self._idle:
            connection = self._idle.pop()
        else:
            self._direct.append(connection := self._redis.connection_pool.make_connection())
        packed = [pack_command(command)]
        try:
            try:
                await connection.send_packed_command(packed, False)
                return await connection.read_response()
            except RedisConnectionError:  # it may have been idle over a restart
                await connection.disconnect(nowait=True)
                await connection.send_packed_command(packed, False)
                return await connection.read_response()
        except ResponseError:
            raise
        except BaseException:
            await connection.disconnect(nowait=True)  # its reply may still come
            raise
        finally:
            self._idle.append(connection)

    def _primary(self, url: str, options: dict[str, Any], timeout: float) -> Any:
        addresses, path, given = _split(url, 26379)
        name, _, database = path.partition("/")
        if not name:
            raise ValueError
        asking = {key: value for key, value in given.items() if key.startswith("ssl")}
        for field in ("username", "password"):
            asking[field] = given.pop(f"sentinel_{field}", None)
        # A Sentinel that hangs must leave time to ask the next.
        asking |= dict.fromkeys(("socket_timeout", "socket_connect_timeout"), timeout / 2)
        sentinel: Any = Sentinel(addresses, sentinel_kwargs=asking | {"protocol": 2})
        self._sentinels = sentinel.sentinels
        primary = sentinel.master_for(unquote(name), **options | {"db": int(database or 0)} | given)
        primary.connection_pool.make_connection()
        return primary

    async def memory(self) -> list[dict[str, str]]:
        if self.topology == "cluster":
            await self._redis.initialize()
            nodes = self._redis.get_primaries()
            replies = [await self._redis.info("memory", target_nodes=node) for node in nodes]
        else:
            replies = [await self._redis.info("memory")]
        return [{name: str(value) for name, value in reply.items()} for reply in replies]

    async def close(self) -> None:
        for connection in self._direct:
            await connection.disconnect(nowait=True)
        for client in (self._redis, *self._sentinels):
            await client.aclose()


async def _connected(connection: Any) -> None:
    read_into_buffer(transport_of(connection, _TRANSPORT))
    await connection.on_connect()


def _cluster(url: str, options: dict[str, Any]) -> RedisCluster:
    addresses, path, given = _split(url, 6379)
    if path not in ("", "0"):
        raise ValueError
    # A namespace lives in one slot, so a shard that is down need not stop the others.
    options = options | {"require_full_coverage": False, "retry": Retry(ConstantBackoff(0.02), 2)}
    nodes = [ClusterNode(*address) for address in addresses]
    hook = {"redis_connect_func": options.pop("redis_connect_func")}  # its constructor refuses it
    cluster = RedisCluster(startup_nodes=nodes, **options | given)
    cluster.connection_kwargs.update(hook)
    for node in cluster.nodes_manager.startup_nodes.values():
        node.connection_kwargs.update(hook)
    return cluster


def _split(url: str, port: int) -> tuple[list[tuple[str, int]], str, dict[str, Any]]:
    """The addresses, the path and the connection options of a URL that lists several hosts."""
    scheme, _, rest = url.partition("://")
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    login, at, hosts = authority.rpartition("@")
    places = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if scheme not in ("redis", "rediss") or not all(place.hostname for place in places):
        raise ValueError
    pairs = parse_qsl(query)
    ours = {name: value for name, value in pairs if name.startswith("sentinel_")}
    theirs = urlencode([pair for pair in pairs if pair[0] not in ours])
    given: dict[str, Any] = dict(parse_url(f"{scheme}://{login}{at}host?{theirs}")) | ours
    del given["host"]
    if given.pop("connection_class", None):
        given["ssl"] = True
    addresses = [(place.hostname or "", place.port or port) for place in places]
    return addresses, path.strip("/"), given
