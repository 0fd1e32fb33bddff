"""Redis Cluster, Sentinel, Valkey, PgBouncer, replicas, TLS, passwords and a plain role."""

import asyncio

import pytest

from continuum import InvalidInput, TierUnavailable
from continuum.stores.connections import Receiver
from coordinator import MemoryCoordinator
from tests import services
from tests.contract.test_opening import REMEMBER
from tests.faults import topologies
from tests.faults.topologies import PASSWORD, QUOTED_PASSWORD, ask
from tests.helpers import content, eventually, found, keys
from tests.stores import Store, empty_store, sql

QUICK = {"retry_interval": 0.02}


@pytest.fixture
async def postgres_url(programs, server_urls):
    async with empty_store("postgres", None, server_urls) as store:
        yield store.url


async def works(memory):
    """Use every Redis script and most statements, with nothing falling back."""
    async with MemoryCoordinator(memory, background=False) as coordinator:
        await memory.put("a draft", key="draft", tier="medium")
        assert (await memory.get("draft", quick=True)).content == "a draft"
        async with coordinator.transaction() as tx:
            tx.put("a fact", key="fact", tier="slow")
            tx.put("a note", key="note", tier="medium")
            tx.delete("draft")
        for session in "ab":
            assert await found(memory.view(session=session), "note") == ["note"]
        await coordinator.promote()
        assert (await memory.get("note")).tier == "slow"
    stats = await memory.stats()
    assert (stats.degraded, stats.counters.get("redis_failures")) == ((), None)


def buffered():
    """For each port that this loop is connected to, whether every connection reuses a buffer."""
    ports = {}
    for transport in list(asyncio.get_running_loop()._transports.values()):
        if not transport.is_closing():
            port = transport.get_extra_info("peername")[1]
            ports[port] = ports.get(port, True) and isinstance(transport.get_protocol(), Receiver)
    return ports


async def test_replies_are_read_into_lasting_buffers(postgres_url, server_urls):
    async with Store("postgres+redis", postgres_url, server_urls[1]).open() as memory:
        await works(memory)
        text = "longer than a buffer " * 4000
        for tier in ("medium", "slow"):
            await memory.put(text, key=tier, tier=tier)
            assert (await memory.get(tier)).content == text
        assert list(buffered().values()) == [True, True]


async def well(memory):
    return not (await memory.stats()).degraded


async def test_a_cluster_keeps_every_draft_through_a_resharding(postgres_url):
    with topologies.Cluster() as cluster:
        with pytest.raises(InvalidInput, match=r"redis\+cluster://"):
            await Store("postgres+redis", postgres_url, cluster.nodes[0].url).open()
        async with Store("postgres+redis", postgres_url, cluster.url).open(
            settings=QUICK
        ) as memory:
            await works(memory)
            views = [memory.view(namespace=f"tenant{number}") for number in range(12)]
            for view in views:
                await view.put("before", key="0", tier="medium")
            assert all(ask(node, "DBSIZE") for node in cluster.nodes)
            moving, written = asyncio.create_task(asyncio.to_thread(cluster.reshard)), ["0"]
            while not moving.done():
                written.append(str(len(written)))
                for view in views:
                    await view.put("during", key=written[-1], tier="medium")
            assert await moving >= 4 * len(views)
            await eventually(lambda: well(memory))
            assert all(buffered()[node.port] for node in cluster.nodes)
            assert [await keys(view) for view in views] == [written] * len(views)


async def test_sentinels_lead_a_client_to_the_new_primary(postgres_url):
    with topologies.Sentinels() as group:
        url = group.url.replace("//", f"//127.0.0.1:{services.free_port()},")  # one is down
        async with Store("postgres+redis", postgres_url, url).open(settings=QUICK) as memory:
            await works(memory)
            assert buffered()[group.primary.port]
            await memory.put("replicated", key="before", tier="medium")
            topologies.wait_for(lambda: ask(group.replica, "KEYS", "*:drafts"))
            await asyncio.to_thread(group.fail_over)
            await memory.put("meanwhile", key="during", tier="medium")
            await eventually(lambda: well(memory))
            await memory.put("on the new primary", key="after", tier="medium")
            assert await keys(memory, tiers="medium") == ["before", "during", "after"]
            (drafts,) = ask(group.primary, "KEYS", "*:drafts")
            assert b"on the new primary" in b"".join(ask(group.primary, "HVALS", drafts))


async def test_valkey_serves_in_place_of_redis(postgres_url):
    with topologies.Valkey() as valkey:
        assert b"server_name:valkey" in ask(valkey, "INFO", "server")
        async with Store("postgres+redis", postgres_url, valkey.url).open() as memory:
            await works(memory)


async def test_four_first_starts_through_pgbouncer_make_one_store(pgbouncer):
    with services.Postgres("fsync=off") as postgres, topologies.PgBouncer(postgres) as pooler:
        store = Store("postgres", pooler.url)
        processes = [await store.spawn(REMEMBER) for _ in range(4)]
        for process in processes:
            await process.stdout.readline()
        await asyncio.gather(*(process.communicate(b"go\n") for process in processes))
        assert [process.returncode for process in processes] == [0] * 4
        async with store.open() as memory:
            assert len(await keys(memory)) == 1
            await works(memory)


async def test_a_synchronous_replica_takes_over_with_every_write(programs):
    with topologies.Replicated() as pair:
        with pytest.raises(TierUnavailable, match="primary"):
            await Store("postgres", pair.replica.url).open()
        async with Store("postgres", pair.url).open(settings=QUICK) as memory:
            for key in "abc":
                await memory.remember("text", key=key)
            await memory.delete("b")
            await asyncio.to_thread(pair.fail_over)
            await memory.remember("text", key="d")
            assert await keys(memory) == ["a", "c", "d"]
            assert await well(memory)


@pytest.mark.parametrize("tier", ["medium", "slow"])
async def test_after_a_lossy_failover_a_write_still_beats_older_drafts(programs, tier):
    with topologies.Replicated(synchronous=False) as pair, services.Redis() as redis:
        store = Store("postgres+redis", pair.url, redis.url)
        async with store.open() as idle, store.open() as busy:
            await idle.remember("text")
            await eventually(pair.caught_up)
            pair.replica.stop()
            for _ in range(100):  # these stamps never reach the replica
                await busy.put("older", key="k", tier="medium")
            await asyncio.to_thread(pair.fail_over)
            await idle.put("newer", key="k", tier=tier)
            assert await content(busy, "k") == "newer"


async def test_after_a_restore_a_write_still_beats_older_drafts(programs):
    with services.Postgres("fsync=off") as postgres, services.Redis() as redis:
        store = Store("postgres+redis", postgres.url, redis.url)
        async with store.open() as memory:
            await memory.remember("backed up", key="kept")
            assert not postgres.run("pg_dump", "-Fc", "-f", "backup", postgres.url).returncode
            for _ in range(100):
                await memory.put("older", key="k", tier="medium")
        assert not postgres.run("pg_restore", "--clean", "-d", postgres.url, "backup").returncode
        async with store.open() as memory:
            await memory.put("newer", key="k", tier="medium")
            assert [await content(memory, key) for key in ("k", "kept")] == ["newer", "backed up"]


def certify(server):
    """Give a server a certificate of its own for 127.0.0.1, and return the file."""
    subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "tls.key")
    made = server.run("openssl", "req", "-x509", *key, *subject, "-out", "tls.crt")
    assert not made.returncode, made.stderr
    return server.folder / "tls.crt"


async def test_tls_passwords_and_a_plain_role_in_its_own_schema(programs, caplog):
    port, postgres = services.free_port(), services.Postgres("fsync=off")
    postgres.options += ("ssl=on", "ssl_cert_file=../tls.crt", "ssl_key_file=../tls.key")
    postgres.options += (f"hba_file={postgres.folder}/hba",)
    (postgres.folder / "hba").write_text(
        "host all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
    )
    redis = services.Redis(
        *("--tls-port", port, "--tls-cert-file", "tls.crt", "--tls-key-file", "tls.key"),
        *("--tls-auth-clients", "no", "--user", "agents", "on", f">{PASSWORD}"),
        *("~continuum:*", "+@all", "-@dangerous"),
    )
    ours, theirs = certify(postgres), certify(redis)
    login = f"agents:{QUOTED_PASSWORD}@127.0.0.1"
    url = f"postgresql://{login}:{postgres.port}/postgres?sslmode=verify-full&sslrootcert={ours}"
    redis_url = f"rediss://{login}:{port}/0?ssl_ca_certs={theirs}"
    with postgres, redis:
        async with Store("postgres", postgres.url).open() as neighbour:
            await neighbour.remember("in the public schema")
        await sql(postgres.url, f"CREATE ROLE agents LOGIN PASSWORD '{PASSWORD}'")
        await sql(postgres.url, "CREATE SCHEMA AUTHORIZATION agents")
        async with Store("postgres+redis", url, redis_url).open() as memory:
            assert await keys(memory) == []
            await works(memory)
        for wrong, wrong_redis, says in (
            (url.replace("%40", "x"), redis_url, "password"),
            (url, redis_url.replace("%40", "x"), "password"),
            (url.replace(str(ours), str(theirs)), redis_url, "TLS"),
        ):
            with pytest.raises(InvalidInput, match=says) as caught:
                await Store("postgres+redis", wrong, wrong_redis).open()
            assert "w%3Ard" not in str(caught.value)
        untrusted = redis_url.replace(str(theirs), str(ours))
        async with Store("postgres+redis", url, untrusted).open() as memory:
            assert (await memory.stats()).degraded == ("redis",)
    assert "w%3Ard" not in caplog.text
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize(
    "redis_url",
    [
        "redis+cluster://",
        "redis+cluster://:hunter2@127.0.0.1:port",
        "redis+cluster://127.0.0.1/3",
        "redis+sentinel://:hunter2@127.0.0.1:26379",
        "redis+sentinel://127.0.0.1/main/x",
        "redis+sentinel://127.0.0.1/main?colour=red",
        "redis://:hunter2@127.0.0.1?colour=red",
        "redis+ring://127.0.0.1",
    ],
)
async def test_a_malformed_redis_url_is_refused_with_its_fault_or_the_right_forms(redis_url):
    store = Store("postgres+redis", f"postgresql://127.0.0.1:{services.free_port()}", redis_url)
    cause = "option colour is unknown" if "colour" in redis_url else r"redis\+sentinel://"
    with pytest.raises(InvalidInput, match=cause) as caught:
        await store.open()
    assert "hunter2" not in str(caught.value)


async def test_every_table_of_entries_can_be_partitioned_by_namespace(postgres_url):
    store = Store("postgres", postgres_url)
    await (await store.open()).aclose()
    tables = await store.query(
        "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    )
    for table in {name for (name,) in tables} - {"continuum_meta", "continuum_registry"}:
        await store.query(
            f"""DO $$ BEGIN
            ALTER TABLE {table} RENAME TO plain;
            CREATE TABLE {table} (LIKE plain INCLUDING ALL) PARTITION BY HASH (namespace);
            CREATE TABLE {table}_0 PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE {table}_1 PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER 1);
            DROP TABLE plain;
            END $$"""
        )
    async with store.open() as memory:
        await works(memory)
