"""Quotas, the audit trail, and files by upload and download."""

import io

import pytest

from coordinator.admin.access_tokens import Tokens
from coordinator.admin.tenant import Tenant
from tests.apps.web.support import bearer, furnish, on_sqlite, run_command
from tests.helpers import content, keys


@pytest.fixture
async def guarded(serve):
    return await serve(require_tokens=True)


@on_sqlite
async def test_past_a_quota_on_size_a_write_gets_429(client, memory):
    stored = await client.patch("/api/settings", json={"max_entries": 1})
    assert stored.json()["effective"]["max_entries"] == 1
    assert (await client.post("/api/memory", json={"content": "a", "key": "a"})).status_code == 201
    refused = await client.post("/api/memory", json={"content": "b"})
    assert (refused.status_code, refused.json()["error"]) == (429, "QuotaExceeded")
    assert (await client.delete("/api/memory/a")).status_code == 204
    assert (await client.patch("/api/settings", json={"max_entries": True})).status_code == 422


@on_sqlite
async def test_a_tenant_is_paced_alone_and_can_always_delete(guarded, memory, open_memory, clock):
    acme = memory.view(namespace="acme")
    await acme.put_many({"content": "x", "key": key, "tier": "slow"} for key in "abc")
    await Tenant(await open_memory(namespace="acme")).configure({"max_requests": 2})
    clock.advance(1)  # the server looks for other processes' settings once a second
    made = [await Tokens(memory).create(name, "write") for name in ("acme", "other", None)]
    tenant, other, operator = (bearer(secret) for _, secret in made)

    async def statuses(headers, count, path="/api/memory"):
        return [(await guarded.get(path, headers=headers)).status_code for _ in range(count)]

    assert await statuses(tenant, 3) == [200, 200, 429]
    refused = await guarded.post("/api/memory", json={"content": "lost?"}, headers=tenant)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert await statuses(other, 3) == [200] * 3
    assert await statuses(operator, 3, "/api/memory?namespace=acme") == [200] * 3

    assert (await guarded.delete("/api/memory/a", headers=tenant)).status_code == 204
    delete, put = {"op": "delete", "key": "b"}, {"op": "put", "content": "x"}
    for writes, status in (([delete, put], 429), ([delete], 200)):
        sent = await guarded.post("/api/transactions", json={"writes": writes}, headers=tenant)
        assert sent.status_code == status
    assert await keys(acme) == ["c"]
    clock.advance(0.5)
    assert await statuses(tenant, 2) == [200, 429]

    trail = (await guarded.get("/api/audit?namespace=acme&action=delete", headers=operator)).json()
    assert [(e["key"], e["by"]) for e in trail["events"]] == [
        (key, f"token {made[0][0].id}") for key in "ba"
    ]


@on_sqlite
async def test_a_conversation_is_observed_once(client):
    said = "From now on, always answer me in French."
    body = {
        "messages": [{"role": "user", "content": said}, {"role": "assistant", "content": "Oui."}]
    }
    trial = await client.post("/api/extract", json=body | {"dry_run": True})
    assert said in trial.text and (await client.get("/api/context")).json()["text"] == ""
    first, again = [(await client.post("/api/observe?session=s", json=body)).json() for _ in "12"]
    assert [turn["author"] for turn in first["turns"]] == ["user", "assistant"]
    assert (again["turns"], again["known"]) == ([], 2)
    assert said in (await client.get("/api/context")).json()["text"]
    assert (await client.post("/api/observe", json=body)).status_code == 422


async def test_a_download_restores_by_upload(guarded, coordinator, memory):
    acme = coordinator.view(namespace="acme")
    await furnish(acme, "ledger")
    await memory.remember("another tenant's canary")
    before = sorted(await keys(acme.memory, all_profiles=True))
    tenant = bearer((await Tokens(memory).create("acme", "write"))[1])
    download = await guarded.get("/api/export", headers=tenant)
    assert "acme.jsonl" in download.headers["content-disposition"]
    assert "canary" not in download.text

    await memory.erase(namespace="acme")
    tenant = bearer((await Tokens(memory).create("acme", "write"))[1])
    upload = {"content": download.content, "headers": tenant}
    trial = await guarded.post("/api/import?dry_run=true", **upload)
    assert (trial.json()["added"], await keys(acme.memory)) == (len(before), [])
    assert (await guarded.post("/api/import", **upload)).json()["added"] == len(before)
    assert sorted(await keys(acme.memory, all_profiles=True)) == before


@on_sqlite
async def test_an_upload_writes_only_where_its_token_may(guarded, coordinator, memory):
    await memory.view(namespace="ours").remember("ours", key="ours")
    await memory.view(namespace="theirs").remember("theirs", key="theirs")
    files = {name: io.BytesIO() for name in ("jsonl", "csv", "own", "own csv")}
    await coordinator.export(files["jsonl"])
    await coordinator.export(files["csv"], format="csv")
    await coordinator.export(files["own"], namespace="ours")
    await coordinator.export(files["own csv"], format="csv", namespace="ours")
    for namespace in ("ours", "theirs"):
        await memory.erase(namespace=namespace)
    tenant = bearer((await Tokens(memory).create("ours", "write"))[1])
    confined = bearer((await Tokens(memory).create("ours", "write", profile="ana"))[1])

    for name, body, headers, cause in (
        ("all.jsonl", files["jsonl"].getvalue(), tenant, "namespace 'theirs'"),
        ("all.csv", files["csv"].getvalue(), tenant, "namespace 'theirs'"),
        ("own.jsonl", files["own"].getvalue(), confined, "one profile"),
        ("own.csv", files["own csv"].getvalue(), confined, "profile 'default'"),
    ):
        sent = await guarded.post(f"/api/import?filename={name}", content=body, headers=headers)
        assert sent.status_code == 422
        assert sent.json()["detail"].startswith(name) and cause in sent.json()["detail"]
    assert await memory.namespaces() == []


@on_sqlite
async def test_a_name_is_never_read_as_a_path(client, memory, tmp_path):
    secret = tmp_path / "secret.md"
    secret.write_text("- a canary on the server's disk\n")
    for name in (str(secret), "../" * 9 + str(secret), "..", "C:\\notes\\secret.md", "é" * 900):
        sent = await client.post("/api/import", params={"filename": name}, content=b"- uploaded\n")
        assert sent.status_code == 200, sent.text
        assert "/" not in sent.json()["files"][0]["path"]
    assert [await content(memory, key) for key in await keys(memory)] == ["uploaded"]
    assert secret.read_text() == "- a canary on the server's disk\n"
    form = await client.post("/api/import", files={"file": ("notes.md", b"- in a form\n")})
    assert (form.status_code, "--data-binary" in form.text) == (400, True)


@on_sqlite
async def test_the_commands_configure_and_show_the_trail(store, memory):
    await memory.view(namespace="acme").remember("text", key="a\x1b[31mkey")
    acme = ("--namespace", "acme")
    shown = await run_command(store, "config", "max_bytes=2 MiB", "hot_tokens=4000", *acme)
    assert "max_bytes\t2097152\tstored" in shown and "max_entries\tno limit" in shown
    await run_command(store, "delete", "a\x1b[31mkey", *acme)
    trail = await run_command(store, "audit", "--all-namespaces")
    assert "delete\tcommand line" in trail and "hot_tokens=4000" in trail and "\x1b" not in trail


@on_sqlite
async def test_an_operator_sees_the_whole_fleet_and_a_tenant_itself(guarded, store, memory):
    for name, size in (("small", 1), ("large", 3)):
        await memory.view(namespace=name).put_many([{"content": "x", "tier": "slow"}] * size)
    tenant, operator = [bearer((await Tokens(memory).create(name))[1]) for name in ("small", None)]

    async def listed(headers, query=""):
        page = (await guarded.get(f"/api/fleet{query}", headers=headers)).json()
        return page["total"], [row["namespace"] for row in page["namespaces"]]

    assert await listed(operator, "?sort=entries") == (2, ["large", "small"])
    assert await listed(operator, "?sort=entries&reverse=true&limit=1") == (2, ["small"])
    assert await listed(operator, "?q=ARG") == (1, ["large"])
    assert await listed(tenant) == (1, ["small"])
    series = 'continuum_entries{heat="warm",namespace="large",tier="slow"} 3.0'
    assert series in (await guarded.get("/metrics", headers=operator)).text
    assert "large" not in (await guarded.get("/metrics", headers=tenant)).text

    lines = (await run_command(store, "stats", "--all-namespaces", "--sort", "name")).splitlines()
    assert [line.split("\t")[:2] for line in lines[1:]] == [["large", "3"], ["small", "1"]]
    assert "the store holds 2 namespaces" in await run_command(store, "stats")
    assert "4 entries in 2 namespaces" in await run_command(store, "doctor")
