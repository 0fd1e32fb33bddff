import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.faults.proxy import Proxy
from tests.helpers import WordEmbedder

embedded = pytest.mark.parametrize("backend", ["sqlite"])


@embedded
async def test_marks_change_the_entry_that_they_name(cli, memory):
    await memory.put("own", key="k", tier="slow")
    await memory.put("Waiting for keys", key="k", tier="glacial", kind="blocker", scope="shared")
    shared = ("k", "--scope", "shared")
    assert (await cli.json("pin", *shared))["pinned"]
    assert not (await cli.json("unpin", *shared))["pinned"]
    assert (await cli.json("resolve", *shared))["resolved"]
    assert (await cli("promote", *shared)).stdout == "Promoted k: glacial, hot.\n"
    validated = await cli.json("validate", *shared, "--confidence", 0.8)
    assert (validated["validated"], validated["confidence"]) == (True, 0.8)
    own = await memory.get("k")
    assert (own.heat, own.resolved, own.validated) == ("warm", False, False)
    for name in ("promote", "pin", "unpin", "resolve", "validate", "restore", "history"):
        await cli(name, "missing", code=3)


@embedded
async def test_an_entry_cools_is_pruned_and_comes_back(cli, memory):
    await memory.remember("The old router needs a restart", key="k")
    assert (await cli("gc")).stdout == "Cycle 1: nothing moved.\n"
    report = await cli.json("gc", "--cycle", 60)
    assert (report["cycle"], report["moves"][-1]["to_heat"]) == (60, "cold")
    search = ("search", "router", "--no-touch")
    assert await cli.keys(*search) == ["k"]
    strict = {"CONTINUUM_STRICT_LIFECYCLE": "true"}
    assert await cli.keys(*search, **strict) == []
    assert await cli.keys(*search, "--all-tiers", **strict) == ["k"]
    assert (await cli.json("prune"))["moves"] == []
    assert "Would archive 1 entry" in (await cli("prune", "--threshold", 0.9, "--dry-run")).stdout
    assert await cli.keys("list") == ["k"]
    assert "Archived 1 entry" in (await cli("prune", "--threshold", 0.9)).stdout
    assert (await cli.keys("list"), await cli.keys("list", "--heat", "forgotten")) == ([], ["k"])
    assert await cli.keys(*search, "--archived") == ["k"]
    assert "continuum restore" in (await cli("get", "k", code=3)).stderr
    assert (await cli.json("restore", "k"))["heat"] == "warm"
    heats = [step["heat"] for step in await cli.json("history", "k", "--moves")]
    assert heats[-4:] == ["warm", "cold", "forgotten", "warm"]
    health = (await cli.json("stats"))["health"]
    assert (health["forgotten"], health["restored"]) == (1, 1)


@embedded
async def test_gc_works_off_its_backlog_and_mends_the_verdict(cli, memory):
    for number in range(150):
        await memory.remember(f"Fact number {number}")
    assert "Attention. The hot set is over its budget" in (await cli("stats")).stdout
    report = await cli.json("gc", CONTINUUM_CYCLE_MOVES="10")
    stats = await cli.json("stats")
    assert (report["cycle"], report["backlog"]) == (1, 0)
    assert len(report["moves"]) == stats["cells"]["slow"]["warm"] > 50
    assert stats["health"]["verdict"] == "healthy"


@embedded
async def test_context_and_seed_print_what_python_gives(cli, coordinator):
    await coordinator.memory.remember("We chose Postgres for the ledger", kind="decision")
    await coordinator.memory.put("The ledger is audited in March", tier="slow")
    context = await coordinator.context("ledger audit")
    assert "audited in March" in context.text
    assert (await cli("context", "ledger", "audit")).stdout == context.text
    assert "March" not in (await cli("context")).stdout
    await coordinator.memory.remember("I am allergic to peanuts", kind="fact")
    profile = (await cli("user-profile")).stdout
    assert "peanuts" in profile and profile == (await coordinator.user_profile()).text
    assert (await cli.json("context", "ledger", "--budget", 20))["tokens"] <= 20
    seed = await cli.json("seed", "ledger")
    assert "Postgres" in seed["text"]
    assert seed["text"] == (await coordinator.seed("ledger")).text


async def test_reindex_changes_a_store_that_recorded_another_embedder(cli, store):
    async with store.open(embedder=WordEmbedder()) as memory:
        await memory.remember("rate limits", key="k")
        await memory.search("rate")
    tfidf = ("--embedder", "tfidf")
    assert "continuum reindex" in (await cli("search", "rate", *tfidf, code=1)).stderr
    assert await cli.json("reindex", *tfidf) == {"embedded": 1, "embedder": "tfidf"}
    assert await cli.json("reindex", "--embedder", "auto") == {"embedded": 0, "embedder": "tfidf"}
    assert await cli.keys("search", "rate", *tfidf) == ["k"]


async def statuses(cli, *words, **options):
    report = await cli.json("doctor", *words, **options)
    return {check["name"]: (check["status"], check["detail"]) for check in report["checks"]}


@pytest.mark.servers
async def test_doctor_passes_a_sound_store(cli, memory, store):
    await memory.remember("x")
    found = await statuses(cli, "--embedder", "tfidf")
    assert {status for status, _ in found.values()} == {"ok"}
    assert found.keys() >= {"store", "writes", "embedder", "health"}
    assert ("redis" in found) == bool(store.redis_url)


@pytest.mark.servers
async def test_doctor_finds_damage(cli, memory, store):
    await memory.remember("x")
    await store.query("DELETE FROM continuum_entries")
    status, detail = (await statuses(cli, code=1))["store"]
    assert (status, "damaged" in detail) == ("failed", True)


@embedded
async def test_doctor_explains_a_wrong_path_or_setting(cli, tmp_path):
    absent = tmp_path / "new" / "typo.db"
    found = await statuses(cli, "--url", absent, CONTINUUM_HOT_TOKEN="5")
    assert (found["store"][0], absent.parent.exists()) == ("warning", False)
    assert "CONTINUUM_HOT_TOKENS?" in found["settings"][1]
    assert "HOT_TOKENS" in (await statuses(cli, code=1, CONTINUUM_HOT_TOKENS="many"))["store"][1]
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE invoices (n)")
    (tmp_path / "notes.txt").write_text("not a database" * 100)
    for name in ("other.db", "notes.txt", "notes.txt/memory.db"):
        assert (await statuses(cli, "--url", tmp_path / name, code=1))["store"][0] == "failed"


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_a_server_out_of_reach_is_named(cli, memory, store):
    await memory.remember("x", key="k")
    async with Proxy(urlsplit(store.redis_url).port) as proxy:
        cut_off = ("--redis-url", proxy.url(store.redis_url))
        with proxy.cut():
            assert await cli.keys("list", *cut_off) == ["k"]
            assert (await cli.json("stats", *cut_off))["health"]["verdict"] == "degraded"
            assert (await statuses(cli, *cut_off, code=1))["redis"][0] == "failed"
    async with Proxy(urlsplit(store.url).port) as proxy:
        url = f"{proxy.url(store.url)}&password=hunter2"
        with proxy.cut():
            failed = await cli("list", "--url", url, code=5, CONTINUUM_CONNECT_TIMEOUT="0.3")
    assert ("Postgres" in failed.stderr, "hunter2" in failed.output) == (True, False)
