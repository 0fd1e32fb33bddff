"""The Postgres driver: statements, transactions and snapshots on pooled connections."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import asyncpg
import numpy as np
from pgvector import HalfVector

from continuum.model.errors import ContinuumError, InvalidInput, TierUnavailable
from continuum.model.settings import Settings
from continuum.stores.connections import Breaker, read_into_buffer
from continuum.stores.sql.postgres import errors
from continuum.stores.sql.postgres.pool import Connection, FairLimiter, Pool, hung_up, transport
from continuum.stores.sql.postgres.steps import BULK, Leash, begin, drive
from continuum.stores.sql.postgres.url import Server
from continuum.stores.sql.program import (
    CURSOR_ROWS,
    Program,
    Query,
    ReplyLost,
    Rows,
    Script,
    Snapshot,
    T,
    in_doubt,
    statements,
)

_ERRORS = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
_MIGRATION_LOCK = 0x434E544D
_LEAST_VERSION = 12  # as pgvector 0.7 needs
# All transactions count as one tenant, so that those which wait for locks leave room for reads.
# No namespace can have this name.
_TRANSACTIONS = "\0"
_LINK_ERRORS = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.TransactionTimeoutError,
    asyncpg.TransactionRollbackError,
    asyncpg.TargetServerAttributeNotMatched,
)
_VECTOR_SCHEMA = (
    "SELECT n.nspname FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace "
    "WHERE t.oid = to_regtype('halfvec')"
)


class PostgresSnapshot:
    """A read-only transaction at the level REPEATABLE READ.

    It never connects again: a new connection would see another moment.
    """

    def __init__(self, connection: Connection, timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout
        self._transaction: asyncpg.transaction.Transaction | None = None
        # The reader may wait long for whoever takes its output, whatever the server's limits.
        limits = ["idle_in_transaction_session_timeout", "statement_timeout"]
        if connection.get_server_version().major >= 17:
            limits.append("transaction_timeout")
        self._unlimited = "".join(f"SET LOCAL {name} = 0; " for name in limits)

    async def _ask(self, call: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await call
        except _ERRORS as error:
            reason = errors.cause(error) or "the link to it broke"
            raise TierUnavailable(f"Postgres ended the snapshot: {reason}. Try again.") from error

    async def begin(self) -> None:
        await self._ask(self._begin())

    async def _begin(self) -> None:
        if self._transaction is not None:
            await self._transaction.rollback()
        self._transaction = self._connection.transaction(isolation="repeatable_read", readonly=True)
        await self._transaction.start()
        await self._connection.execute(
            f"{self._unlimited}SELECT"
        )  # the first read fixes the moment

    async def fetch(self, name: str, *args: Any, bulk: bool = False) -> Rows:
        async def rows() -> Rows:
            found: Rows = await self._connection.fetch(statements("postgres")[name], *args)
            return found

        return await self._ask(rows())

    async def stream(self, name: str, *args: Any) -> AsyncIterator[Rows]:
        # A cursor in SQL, since the driver's own needs a named statement, which a pooler may lose.
        declare = f"DECLARE continuum_rows NO SCROLL CURSOR FOR {statements('postgres')[name]}"
        await self._ask(self._connection.execute(declare, *args))
        while True:
            rows = await self._ask(self._connection.fetch(f"FETCH {CURSOR_ROWS} continuum_rows"))
            if rows:
                yield rows
            if len(rows) < CURSOR_ROWS:
                break
        await self._ask(self._connection.execute("CLOSE continuum_rows"))

    async def close(self) -> None:
        self._connection.terminate()


class PostgresDriver:
    """Runs statements and programs under deadlines, with retries that never misreport a commit."""

    dialect = "postgres"

    def __init__(self, url: str, settings: Settings, counters: Counter[str]) -> None:
        self._server = Server(url, settings.connect_timeout)
        self._settings = settings
        self._breaker = Breaker("Postgres", settings.retry_interval, counters, self._probe)
        self._pool: Pool | None = None
        # A wait for a connection is no fault of the server's, so it is outside the deadline.
        self._limiter = FairLimiter(settings.pool_size)
        self._vector_schema = ""
        self._options: dict[str, Any] = {}
        self._version = 0
        self._begin: dict[bool, str] = {}

    @property
    def down(self) -> bool:
        return self._breaker.down

    async def connect(self) -> None:
        timeout, patience = self._server.timeout, self._settings.sql_timeout
        try:
            probe = await self._server.connect(command_timeout=patience, statement_cache_size=0)
            server = self._version = probe.get_server_version().major
            self._begin = {bulk: begin(patience, bulk, server) for bulk in (False, True)}
            try:
                if server < _LEAST_VERSION:
                    raise InvalidInput(
                        f"This is Postgres {server}, and Continuum needs {_LEAST_VERSION} or later."
                    )
                async with probe.transaction():
                    self._vector_schema = await self._ensure_pgvector(probe)
                    # A pooler makes up the process id that it reports to its clients.
                    direct = probe.get_server_pid() == await probe.fetchval(
                        "SELECT pg_backend_pid()"
                    )
            finally:
                await probe.close(timeout=timeout)
            options = {"statement_cache_size": 256 if direct and not self._server.pooled else 0}
            self._options = options
            self._pool = Pool(lambda: self._connect(options))
        except ContinuumError:
            raise
        except (
            *_LINK_ERRORS,
            asyncpg.PostgresError,
            ValueError,
            OverflowError,
            IndexError,
        ) as error:
            raise errors.connect_refusal(error) from None

    @staticmethod
    async def _ensure_pgvector(probe: Connection) -> str:
        schema = await probe.fetchval(_VECTOR_SCHEMA)
        if schema is None:
            await probe.execute(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            try:
                await probe.execute("CREATE EXTENSION IF NOT EXISTS vector")
                schema = await probe.fetchval(_VECTOR_SCHEMA)
            except asyncpg.PostgresError:
                schema = None
        if schema is None:
            raise InvalidInput(
                "This Postgres lacks pgvector 0.7 or later on the search path: install it, and "
                "have a superuser run CREATE EXTENSION vector in this database."
            )
        return str(schema)

    async def _connect(self, options: dict[str, Any]) -> Connection:
        connection = await self._server.connect(**options)
        try:
            read_into_buffer(transport(connection))
            await connection.execute("BEGIN")
            # Both drivers pass vectors as little-endian float16 bytes.
            await connection.set_type_codec(
                "halfvec",
                schema=self._vector_schema,
                format="binary",
                encoder=lambda raw: HalfVector(np.frombuffer(raw, "<f2")).to_binary(),
                decoder=lambda raw: np.frombuffer(raw, ">f2", offset=4).astype("<f2").tobytes(),
            )
            await connection.execute("COMMIT")
        except BaseException:
            connection.terminate()
            raise
        return connection

    async def _attempt(self, work: Callable[[Connection], Awaitable[T]], timeout: float) -> T:
        if (pool := self._pool) is None:
            raise ContinuumError("This memory is closed.")
        async with asyncio.timeout(timeout):
            connection = pool.take() or await pool.connect()
            try:
                return await work(connection)
            except (asyncio.CancelledError, *_LINK_ERRORS):
                # Asking a server that may be gone to cancel or roll back could hang.
                connection.terminate()
                raise
            finally:
                pool.give_back(connection)

    async def _run(self, work: Callable[[Connection], Awaitable[T]], bulk: bool, tenant: str) -> T:
        self._breaker.admit()
        if not self._limiter.take_now(tenant):
            await self._limiter.wait(tenant)
        try:
            return await self._retrying(work, bulk)
        finally:
            self._limiter.give_back(tenant)

    async def _retrying(self, work: Callable[[Connection], Awaitable[T]], bulk: bool) -> T:
        self._breaker.admit()  # an outage may have begun during the wait
        started = time.monotonic()
        # After a restart, every pooled connection may be dead.
        tries = self._settings.pool_size + 1
        while True:
            try:
                result = await self._attempt(
                    work, self._settings.sql_timeout * (BULK if bulk else 1)
                )
            except asyncpg.QueryCanceledError as error:  # it would only be cancelled again
                raise errors.refusal(error) from error
            except _LINK_ERRORS as error:
                tries -= 1
                if not tries or isinstance(error, TimeoutError | ConnectionRefusedError):
                    why = errors.cause(error)
                    raise self._breaker.failed(error, started, why=why) from error
            except asyncpg.PostgresError as error:
                raise errors.refusal(error) from error
            else:
                if self._breaker.down:
                    self._breaker.succeeded()
                return result

    async def _probe(self) -> bool:
        if self._pool and self._breaker.blocking:  # the idle connections may hang too
            self._pool.drop_idle()
        try:
            await self._attempt(lambda c: c.execute("SELECT"), self._settings.connect_timeout)
        except (*_LINK_ERRORS, asyncpg.PostgresError):
            return False
        return True

    async def fetch(self, name: str, *args: Any, bulk: bool = False) -> Rows:
        sql = statements("postgres")[name]
        # A statement about one namespace has it for its first argument.
        tenant = args[0] if args and type(args[0]) is str else ""
        rows: Rows = await self._run(lambda connection: connection.fetch(sql, *args), bulk, tenant)
        return rows

    def fetch_now(self, name: str, args: tuple[str, ...]) -> None:
        """Every answer has to be waited for."""

    async def execute(self, name: str, *args: Any, sync: bool = False) -> Rows:
        return await self.fetch(name, *args)

    async def execute_once(self, statement: Callable[[], Query]) -> Rows:
        sent = False

        async def work(connection: Connection) -> Rows:
            nonlocal sent
            if sent:
                raise ReplyLost
            if hung_up(connection):
                raise ConnectionResetError
            name, args = statement()
            sent = True
            rows: Rows = await connection.fetch(statements("postgres")[name], *args)
            return rows

        try:
            return await self._run(work, False, _TRANSACTIONS)
        except TierUnavailable as error:
            if sent and isinstance(error.__cause__, _LINK_ERRORS):
                raise ReplyLost from error
            raise

    async def transact(
        self, program: Callable[[], Program[T]], *, bulk: bool = False, sync: bool = True
    ) -> T:
        committing = False

        async def work(connection: Connection) -> T:
            nonlocal committing
            await connection.execute(self._begin[bulk])
            leash = Leash(self._settings.sql_timeout) if bulk and self._version >= 17 else None
            try:
                result = await drive(connection, program(), leash)
            except (asyncio.CancelledError, *_LINK_ERRORS):
                raise
            except BaseException:
                await connection.execute("ROLLBACK")
                raise
            committing = True
            await connection.execute("COMMIT")
            return result

        for pause in (0.05, 0.2, 1.0, None):
            try:
                return await self._run(work, bulk, _TRANSACTIONS)
            except TierUnavailable:
                if not committing:
                    raise
            if pause is not None:
                await asyncio.sleep(pause)
        raise in_doubt()

    async def migrate(self, program: Callable[[], Program[T]]) -> T:
        def alone() -> Program[T]:
            yield Script("SET LOCAL statement_timeout = 0")  # it may have to rewrite a large table
            yield Script(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            return (yield from program())

        return await self.transact(alone, bulk=True)

    async def snapshot(self) -> Snapshot:
        self._breaker.admit()
        try:
            connection = await self._server.connect(**self._options)
        except (*_LINK_ERRORS, asyncpg.PostgresError) as error:
            reason = errors.cause(error) or "check that it runs and is reachable"
            raise TierUnavailable(f"Postgres is unavailable: {reason}.") from error
        return PostgresSnapshot(connection, self._settings.sql_timeout * BULK)

    async def compact(self) -> None:
        """Postgres clears dead rows by autovacuum."""

    async def close(self) -> None:
        await self._breaker.close()
        pool, self._pool = self._pool, None
        if pool is not None:
            await pool.close(self._settings.connect_timeout)
