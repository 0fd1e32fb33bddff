"""Postgres and Redis as hosts set them up: their URLs, grants, limits and eviction."""

import os
import socket
from urllib.parse import urlsplit

import asyncpg
import pytest

from continuum import ContinuumMemory, InvalidInput, TierUnavailable
from continuum.memory import inside
from continuum.stores.redis.connection import RedisLink
from continuum.stores.sql import migrate
from continuum.stores.sql.postgres.pool import transport
from continuum.stores.sql.postgres.url import Server
from continuum.support.location import locate
from coordinator import MemoryCoordinator
from tests import services
from tests.apps.cli.conftest import Cli
from tests.faults.test_topologies import certify
from tests.faults.topologies import ask
from tests.helpers import WordEmbedder, content, keys
from tests.release import recorded
from tests.stores import STAMPS, Store, sql

SUPABASE = """
CREATE EXTENSION vector;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated, reporter;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON SEQUENCES TO anon, authenticated, reporter;
"""
# What a parallel build meets in a container whose shared memory is 64 MB, after a long wait.
SMALL_SHARED_MEMORY = """
CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
    IF current_setting('max_parallel_maintenance_workers') <> '0' THEN
        RAISE disk_full USING MESSAGE = 'could not resize shared memory segment';
    END IF;
    IF current_setting('statement_timeout') <> '0' THEN RAISE query_canceled; END IF;
END $$;
CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE INDEX')
    EXECUTE FUNCTION refuse();
"""


@pytest.fixture(scope="module")
def server(programs):
    postgres = services.Postgres(
        "fsync=off", "ssl=on", "ssl_cert_file=../tls.crt", "ssl_key_file=../tls.key"
    )
    postgres.certificate = certify(postgres)
    with postgres:
        roles = "CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE reporter LOGIN"
        assert not postgres.run("psql", postgres.url, "-c", roles).returncode
        yield postgres


@pytest.fixture(autouse=True)
def _no_certificates_at_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


async def script(url, text):
    connection = await asyncpg.connect(url)
    try:
        await connection.execute(text)
    finally:
        await connection.close()


async def database(server, options=""):
    name = f"db_{os.urandom(4).hex()}"
    await sql(server.url, f"CREATE DATABASE {name} {options}")
    return Store("postgres", f"{server.url.rpartition('/')[0]}/{name}")


async def doctor(store, name, code=0):
    checks = (await Cli(store).json("doctor", code=code))["checks"]
    return next((each["status"], each["detail"]) for each in checks if each["name"] == name)


@pytest.mark.parametrize("released", [False, True])
async def test_a_public_api_role_gets_nothing_and_granted_roles_keep_their_rights(server, released):
    store = await database(server)
    await script(store.url, SUPABASE)
    if released:
        await recorded.load(recorded.RELEASES[0], store)
        await script(store.url, "SET ROLE anon; DELETE FROM continuum_registry")  # it is open
    async with store.open() as memory:
        await memory.remember("secret", key="k")
    for statement in (
        "SELECT * FROM continuum_entries",
        "INSERT INTO continuum_registry VALUES ('tokens', 'mine', '{}', NULL)",
        "TRUNCATE continuum_entries",
        f"SELECT nextval('{STAMPS}')",
    ):
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await script(store.url, f"SET ROLE anon; {statement}")
    unsecured = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND NOT rowsecurity"
    assert await store.query(unsecured) == []
    async with Store("postgres", store.url.replace("//postgres", "//reporter")).open() as granted:
        assert (await granted.update("k", "edited")).content == "edited"

    await script(store.url, "GRANT ALL ON ALL TABLES IN SCHEMA public TO anon")
    assert await sql(f"{store.url}?role=anon", "SELECT * FROM continuum_entries") == []
    assert (await doctor(store, "postgres"))[0] == "ok"
    await script(store.url, "ALTER TABLE continuum_history DISABLE ROW LEVEL SECURITY")
    status, detail = await doctor(store, "postgres", code=1)
    assert status == "failed"
    await script(store.url, detail.partition("Run: ")[2])
    assert (await doctor(store, "postgres"))[0] == "warning"


async def test_a_later_migration_s_table_is_closed_too(server, monkeypatch, tmp_path):
    store = await database(server)
    await script(store.url, SUPABASE)
    await (await store.open()).aclose()
    (tmp_path / "next.sql").write_text("CREATE TABLE continuum_later (secret TEXT);")
    known = migrate.migrations("postgres")
    monkeypatch.setattr(migrate, "migrations", lambda _: [*known, tmp_path / "next.sql"])
    with pytest.raises(TierUnavailable):  # it migrates, but has today's statements
        await store.open()
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await script(store.url, "SET ROLE anon; SELECT * FROM continuum_later")


async def test_every_way_of_writing_a_postgres_address_connects(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))  # the system trusts it
    url, place = server.url, f"127.0.0.1:{server.port}"
    async with ContinuumMemory.open(url, embedder=None) as memory:
        await memory.remember("text", key="k")
    options = (
        "connect_timeout=10&keepalives=1&keepalives_idle=30&gssencmode=disable",
        "channel_binding=prefer&pgbouncer=true&application_name=a+b&options=-c%20jit%3Doff",
        "ssl=true",
        "sslrootcert=system",
        "sslmode=verify-full",
    )
    for written in (
        f"host=127.0.0.1 port={server.port} user = postgres password='it\\'s a b' dbname=postgres",
        f"jdbc:postgresql://{place}/postgres?user=postgres&password=x&ssl=true",
        f'"{url}"',
        f" '{url}'\n",
        url.replace("postgresql:", "postgresql+asyncpg:"),
        *(f"{url}?{each}" for each in options),
    ):
        async with ContinuumMemory.open(written, embedder=None) as memory:
            assert await content(memory, "k") == "text", written
    assert list(tmp_path.iterdir()) == []


async def test_tls_and_keepalive_options_take_effect(server):
    connection = await Server(f"{server.url}?ssl=true&keepalives_idle=37", 5).connect()
    try:
        assert await connection.fetchval("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
        link = transport(connection).get_extra_info("socket")
        assert link.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 37
    finally:
        await connection.close()


@pytest.mark.parametrize(
    ("option", "says"),
    [
        ("channel_binding=require", "channel_binding"),
        ("gssencmode=require", "gssencmode"),
        ("connect_timeout=soon", "connect_timeout"),
        ("connection_limit=1", "connection_limit"),
        ("statement_timeout=never", "statement_timeout"),
        ("sslmode=strict", "sslmode"),
        ("sslmode=require&sslrootcert=system", "verify-full"),
        ("sslmode=verify-full&sslrootcert=absent.crt", "sslrootcert"),
        ("sslmode=verify-full", "self.signed"),
    ],
)
async def test_an_option_that_cannot_work_is_refused_by_name(server, option, says):
    with pytest.raises(InvalidInput, match=says):
        await ContinuumMemory.open(f"{server.url}?{option}")


@pytest.mark.parametrize(
    "url",
    [
        "Host=db;Username=ana;Password=hunter2;Database=app",
        "jdbc:mysql://db/app?password=hunter2",
        "DATABASE_URL=postgresql://ana:hunter2@db/app",
        "psql 'postgresql://ana:hunter2@db/app'",
        '"postgresql://ana:hunter2@db/app',
        "ana:hunter2@db/app",
        "host=db password='hunter2",
        "db:5432/app",
    ],
)
def test_no_address_of_a_server_becomes_a_file(url):
    with pytest.raises(InvalidInput) as caught:
        locate(url, None)
    assert "hunter2" not in str(caught.value)


def test_odd_paths_stay_paths_and_a_file_made_by_mistake_is_pointed_out(tmp_path):
    for path in ("a=b.db", "my notes.db", "data/user=ana/m.db", "ana@work.db", "./host=db"):
        assert locate(path, None).path == tmp_path / path


async def test_indexes_build_with_little_shared_memory_and_a_statement_timeout(server):
    store = await database(server)
    store.url += "?statement_timeout=60000"
    small = {"index_bytes": 10_000}
    async with store.open(embedder=WordEmbedder(dimensions=8), settings=small) as memory:
        await memory.put_many({"content": f"entry {n}", "tier": "slow"} for n in range(30))
        await script(store.url, SMALL_SHARED_MEMORY)
        assert await inside(memory)[0].build_indexes() == 3


async def test_a_refusal_names_its_cause(server):
    store = await database(server, "ENCODING 'LATIN1' TEMPLATE template0")
    async with store.open() as memory:
        await memory.remember("café", key="k")
        with pytest.raises(InvalidInput, match="encoding is not UTF8"):
            await memory.remember("東京")
    assert "LATIN1" in (await doctor(store, "postgres"))[1]

    async with Store("postgres", f"{store.url}?statement_timeout=500").open() as memory:
        holder = await asyncpg.connect(store.url)
        await holder.execute("BEGIN; SELECT FROM continuum_namespaces FOR UPDATE")
        with pytest.raises(TierUnavailable, match="statement_timeout"):
            await memory.update("k", "late")
        await holder.close()
    with pytest.raises(TierUnavailable, match="lacks a right"):
        await Store("postgres", store.url.replace("//postgres", "//reporter")).open()


async def test_an_old_sqlite_is_refused_by_version(monkeypatch, tmp_path):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(InvalidInput, match=r"needs 3\.35"):
        await ContinuumMemory.open(tmp_path / "m.db")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_an_old_redis_is_refused_by_version(store, monkeypatch):
    """No Redis 6.0 is packaged. To it, `GT` is a word it does not know, as `ZZ` is to this one."""
    call = RedisLink.call

    def older(link, *command, **options):
        return call(link, *("ZZ" if word == "GT" else word for word in command), **options)

    monkeypatch.setattr(RedisLink, "call", older)
    with pytest.raises(InvalidInput, match=r"older than 6\.2"):
        await store.open()


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_a_redis_url_s_options_work_or_are_named(store):
    async with store.open(redis_url=f"'{store.redis_url}?decode_responses=True'") as memory:
        await memory.put("text", key="k", tier="medium")
        assert await keys(memory) == ["k"]
    if urlsplit(store.redis_url).scheme == "redis":
        with pytest.raises(InvalidInput, match="colour"):
            await store.open(redis_url=f"{store.redis_url}?colour=red")


@pytest.mark.parametrize("backend", ["postgres+redis"])
@pytest.mark.parametrize("lost", ["recency", "expiry", "owners recency expiry todo meta", "drafts"])
async def test_drafts_are_listed_and_swept_whichever_key_redis_evicts(
    memory, coordinator, store, clock, lost
):
    await memory.put("CANARY", key="before", tier="medium")
    await memory.put("CANARY", key="session", tier="medium", scope="session", ttl=None)
    evicted = [key for key in await store.redis_keys() if key.decode().split(":")[-1] in lost]
    async with store.redis() as client:
        await client.delete(*evicted)
    await memory.put("CANARY", key="after", tier="medium")  # which makes the lost keys anew
    readable = [key for key in ("before", "session", "after") if await content(memory, key)]
    assert await keys(memory) == readable
    assert len(readable) == (1 if lost == "drafts" else 3)
    await memory.end_session()
    for _ in range(2):
        clock.advance(7200)
        await coordinator.sweep()
    left = {key.decode().split(":")[-1] for key in await store.redis_keys()}
    assert left <= {"layout", "top", "meta", "feed"}


async def test_doctor_says_that_redis_evicts_or_is_full(server):
    with services.Redis("--maxmemory-policy", "allkeys-lru") as redis:
        store = Store("postgres+redis", server.url, redis.url)
        status, detail = await doctor(store, "redis")
        assert (status, "allkeys-lru" in detail) == ("warning", True)
        ask(redis, "CONFIG", "SET", "maxmemory-policy", "noeviction")
        assert (await doctor(store, "redis"))[0] == "ok"
        async with store.open(namespace="full") as memory:
            await memory.put("in Redis", key="before", tier="medium")
            ask(redis, "CONFIG", "SET", "maxmemory", 1)
            await memory.put("in Postgres", key="after", tier="medium")
            await MemoryCoordinator(memory).sweep()
            assert await keys(memory) == ["before", "after"]
        status, detail = await doctor(store, "redis", code=1)
        assert (status, "maxmemory" in detail, "out of reach" in detail) == ("failed", True, False)
