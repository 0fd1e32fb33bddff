from datetime import UTC, datetime

import pytest

from tests.helpers import content, found, keys

embedded = pytest.mark.parametrize("backend", ["sqlite"])


async def test_an_entry_from_add_to_delete(cli, memory):
    key = (await cli("add", "The", "API allows 100 requests")).stdout.strip()
    entry = await memory.get(key, touch=False)
    assert (entry.content, entry.tier, entry.expires_at) == (
        "The API allows 100 requests",
        "slow",
        None,
    )
    assert (await cli("add", "The API allows 100 requests")).stdout.strip() == key
    await cli("add", "The API allows 200 requests", "--key", key)
    assert [v["content"][-12:] for v in await cli.json("history", key)][-2:] == [
        "100 requests",
        "200 requests",
    ]
    assert await cli.keys("list") == await cli.keys("search", "requests") == [key]
    assert (await cli("get", key, "--content")).stdout == "The API allows 200 requests\n"
    assert await cli.json("delete", key) == {"deleted": 1}
    assert key in (await cli("get", key, code=3)).stderr
    assert await cli.json("list") == []


@embedded
async def test_add_takes_every_detail(cli):
    entry = await cli.json(
        *("add", "text", "--key", "k", "--type", "Decision", "--scope", "shared"),
        *("--tier", "glacial", "--tag", "a,b", "--tag", "c", "--ttl", "2h", "--author", "ana"),
        *("--occurred-at", "2026-03-01T09:30+01:00", "--confidence", "0.5"),
        *("--metadata", '{"n": [1]}', "--if-version", "0"),
    )
    wanted = {"kind": "decision", "scope": "shared", "tier": "glacial", "tags": ["a,b", "c"]}
    wanted |= {"author": "ana", "confidence": 0.5, "metadata": {"n": [1]}}
    assert entry | wanted | {"occurred_at": "2026-03-01T08:30:00Z"} == entry
    created, expires = (datetime.fromisoformat(entry[f"{n}_at"]) for n in ("created", "expires"))
    assert (expires - created).total_seconds() == pytest.approx(7200)
    await cli("add", "other", "--key", "k", "--scope", "shared", "--if-version", "0", code=4)


@embedded
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_add_reads_stdin_however_it_was_saved(cli, encoding):
    data = "Café menu\r\n  second line\r\n".encode(encoding)
    for words in ((), ("-",)):
        entry = await cli.json("add", *words, stdin=data)
        assert entry["content"] == "Café menu\n  second line"


@embedded
async def test_session_and_medium_entries_outlive_the_command(cli):
    await cli("--session", "s", "add", "scratch", "--key", "a", "--scope", "session")
    assert (await cli.json("add", "draft", "--key", "b", "--tier", "medium"))["expires_at"]
    assert await cli.keys("list", "--session", "s") == ["b", "a"]
    assert await cli.keys("list") == ["b"]


@embedded
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("add",), "content is empty"),
        (("add", "x", "--tier", "fast"), "ends with its process"),
        (("add", "x", "--scope", "session"), "--session"),
        (("add", "x", "--kind", "rumour"), "decision"),
        (("add", "x", "--ttl", "soon"), "--ttl"),
        (("add", "x", "--ttl", "9" * 400), "ttl"),
        (("add", "x", "--metadata", "{"), "--metadata is not JSON"),
        (("add", "x", "--metadata", "[" * 100_000), "--metadata is not JSON"),
        (("add", "x", "--metadata", "[]"), "JSON object"),
        (("add", "x", "--confidence", "nan"), "confidence"),
        (("add", "x\udcff"), "surrogate"),
        (("list", "--tier", "lukewarm"), "--tier must be one of"),
        (("list", "--since", "yesterday"), "--since"),
        (("list", "--since", "9" * 30 + "d"), "--since"),
        (("list", "--where", '{"n": {"$like": 1}}'), "$like"),
        (("list", "--limit", "-1"), "--limit"),
        (("list", "--namespace", ""), "namespace"),
        (("list", "--url", "mysql://host/db"), "url"),
        (("search", "x", "--embedder", "word2vec"), "embedder"),
        (("get", "k", "--scope", "public"), "scope"),
        (("delete",), "--all"),
        (("delete", "--scope", "shared", "--yes"), "--all"),
        (("delete", "k", "--all"), "--all"),
        (("delete", "k", "--kind", "fact"), "--all"),
        (("prune", "--threshold", "7"), "threshold"),
        (("reindex",), "name a model"),
        (("tui",), "terminal"),
    ],
)
async def test_a_mistake_names_its_cause_and_changes_nothing(cli, memory, words, cause):
    await memory.remember("kept", key="k", scope="shared")
    result = await cli(*words, code=2)
    assert cause in result.stderr
    assert result.stdout == ""
    assert await keys(memory) == ["k"]


@embedded
async def test_filters_narrow_list_and_search_alike(cli, memory):
    long_ago = datetime(2020, 1, 1, tzinfo=UTC)
    await memory.remember("tea one", key="a", kind="decision", tags=["x", "y"], author="ana")
    await memory.put("tea two", key="b:1", tier="glacial", scope="shared", tags=["x"])
    await memory.put("tea three", key="c", tier="medium", kind="status", metadata={"n": 10})
    await memory.remember("tea four", key="d", occurred_at=long_ago)
    for words, wanted in {
        ("--kind", "decision"): "a",
        ("--type", "decision,status"): "a c",
        ("--kind", "decision", "--kind", "status"): "a c",
        ("--scope", "shared"): "b:1",
        ("--tier", "medium"): "c",
        ("--heat", "warm"): "b:1",
        ("--tag", "x", "--tag", "y"): "a",
        ("--prefix", "b:"): "b:1",
        ("--author", "ana"): "a",
        ("--since", "1h"): "a b:1 c",
        ("--until", "2021-01-01"): "d",
        ("--where", '{"n": {"$gte": 10}}'): "c",
    }.items():
        assert sorted(await cli.keys("list", *words)) == wanted.split(), words
        assert sorted(await cli.keys("search", "tea", "--no-touch", *words)) == wanted.split()


@embedded
async def test_list_pages_and_limit_zero_prints_all(cli, memory):
    names = [f"k{n:03}" for n in range(450)]
    await memory.put_many({"content": name, "key": name, "tier": "slow"} for name in names)
    assert await cli.keys("list", "--limit", 0) == names[::-1]
    assert await cli.keys("list", "--oldest-first", "-n", 2, "--offset", 3) == names[3:5]
    page = await cli("list")
    assert len(page.stdout.splitlines()) == 51
    assert "--offset 50" in page.stderr
    whole = await cli("list", "--limit", 450)
    assert [row.split("\t")[0] for row in whole.stdout.splitlines()] == ["key", *names[::-1]]
    assert whole.stderr == ""


@embedded
async def test_search_ranks_as_python_does_and_counts_reads(cli, open_memory):
    memory = await open_memory(embedder="tfidf")
    for n in range(12):
        await memory.remember(f"{'rate ' * (n % 4)}limit of service {n}", key=f"k{n}")
    asked = ("search", "rate", "limit", "--embedder", "tfidf")
    ranked = await found(memory, "rate limit", touch=False)
    assert len(ranked) == 10
    assert await cli.keys(*asked, "--no-touch") == ranked
    assert len(await cli.keys(*asked, "--no-touch", "--limit", 0)) == 12
    assert (await memory.get(ranked[0], touch=False)).reads == 0
    heading, best, *_ = (await cli(*asked, "--explain")).stdout.splitlines()
    assert "keyword" in dict(zip(heading.split("\t"), best.split("\t"), strict=True))["why"]
    assert (await memory.get(ranked[0], touch=False)).reads == 1


@embedded
async def test_shared_options_work_in_three_places(cli):
    await cli("add", "x", "--key", "after", "--namespace", "n", "--profile", "p")
    await cli("--namespace", "n", "--profile", "p", "add", "x", "--key", "before")
    await cli("add", "x", "--key", "variable", CONTINUUM_NAMESPACE="n", CONTINUUM_PROFILE="p")
    nearest = ("--namespace", "z", "--profile", "p", "list", "--namespace", "n")
    assert await cli.keys(*nearest, CONTINUUM_PROFILE="z") == ["variable", "before", "after"]
    assert await cli.keys("list") == await cli.keys("list", "--namespace", "n") == []
    assert len(await cli.keys("list", "--namespace", "n", "--all-profiles")) == 3


@embedded
async def test_delete_takes_what_exists_and_names_the_rest(cli, memory):
    for scope in ("persistent", "shared"):
        await memory.remember(scope, key="a", scope=scope)
    result = await cli("delete", "a", "a", "missing", "--scope", "shared", code=3)
    assert (result.stdout, "'missing'" in result.stderr) == ("Deleted 1 entry.\n", True)
    assert [entry.content async for entry in memory.entries()] == ["persistent"]


@embedded
async def test_bulk_delete_needs_a_yes(cli, memory):
    await memory.put_many({"content": "x", "tier": "slow", "kind": "status"} for _ in range(1001))
    await memory.remember("shadowed", key="a", kind="status", scope="shared")
    await memory.remember("kept", key="a")
    refusal = await cli("delete", "--all", "--kind", "status", stdin="y\n", code=2)
    assert "1,002 entries" in refusal.stderr
    assert await cli.json("delete", "--all", "--kind", "status", "-y") == {"deleted": 1002}
    assert [entry.content async for entry in memory.entries()] == ["kept"]


@embedded
async def test_erase_takes_only_what_is_named_after_it(cli, memory):
    views = {(n, p): memory.view(namespace=n, profile=p) for n in ("default", "acme") for p in "ab"}
    for view in views.values():
        await view.remember("x", key="k")

    async def left():
        return [where for where, view in views.items() if await content(view, "k")]

    await cli("erase", "--yes", code=2, CONTINUUM_NAMESPACE="acme")
    await cli("--namespace", "acme", "erase", "--yes", code=2)
    await cli("erase", "--namespace", "acme", "--profile", "", "--yes", code=2)
    await cli("erase", "--profile", "a", "--session", "s", "--yes", code=2)
    await cli("erase", "--namespace", "acme", code=2)
    assert len(await left()) == 4
    assert await cli.json("erase", "--namespace", "acme", "--profile", "a", "-y") == {"erased": 1}
    assert await left() == [("default", "a"), ("default", "b"), ("acme", "b")]
    await cli("erase", "--namespace", "default", "-y", CONTINUUM_PROFILE="a")
    assert await left() == [("acme", "b")]
