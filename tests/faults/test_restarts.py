"""Servers that stop, and come back."""

import pytest

from continuum import TierUnavailable
from tests import services
from tests.helpers import content, found
from tests.stores import Store, sql


@pytest.fixture
def servers(programs):
    with services.Postgres("fsync=off") as postgres, services.Redis() as redis:
        yield postgres, redis


@pytest.mark.parametrize("with_redis", [False, True])
async def test_a_pool_of_one_survives_restarts_and_leaks_nothing(servers, with_redis):
    postgres, redis = servers
    store = Store("postgres", postgres.url, redis.url if with_redis else None)
    clients = "SELECT 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
    async with store.open(settings={"pool_size": 1}) as memory:
        for number, server in enumerate([postgres, redis, postgres]):
            await memory.remember("text", key=f"before{number}")
            server.restart()
            await memory.put("text", key=f"after{number}", tier="medium")
            assert await content(memory, f"before{number}") == "text"
            assert f"after{number}" in await found(memory, "text")
        assert len(await sql(postgres.url, clients)) == 2  # the pool's, and the one that asks
        postgres.stop()
        with pytest.raises(TierUnavailable):
            await memory.remember("text")
        postgres.start()
        assert (await memory.stats()).degraded == ()


async def test_without_redis_writes_go_on_and_reads_say_so(servers, caplog):
    postgres, redis = servers
    async with Store("postgres+redis", postgres.url, redis.url).open() as memory:
        await memory.remember("copy", key="k")
        await memory.put("draft", key="k", tier="medium")
        await memory.put("draft", key="deleted", tier="medium")
        assert await found(memory, "copy") == []
        redis.run("redis-cli", "-p", redis.port, "save")
        redis.stop()
        assert (await content(memory, "k"), await found(memory, "copy")) == ("copy", ["k"])
        with pytest.raises(TierUnavailable):
            await memory.get("deleted")
        await memory.delete("deleted")
        await memory.put("meanwhile", key="new", tier="medium")
        assert (await memory.stats()).degraded == ("redis",)
        assert "Redis is unavailable" in caplog.text
        redis.start()
        assert [await content(memory, k) for k in ("k", "deleted", "new")] == [
            "draft",
            None,
            "meanwhile",
        ]
        assert sorted(await found(memory, "draft meanwhile")) == ["k", "new"]


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_when_redis_loses_its_data_older_copies_show_again(memory, store):
    await memory.remember("copy", key="k")
    await memory.put("draft", key="k", tier="medium")
    assert await found(memory, "draft", touch=False) == ["k"]
    await store.lose_redis_data()
    assert (await content(memory, "k"), await found(memory, "copy")) == ("copy", ["k"])
