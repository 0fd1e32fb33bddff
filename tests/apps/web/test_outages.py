from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from coordinator import MemoryCoordinator
from coordinator.apps.web import create_app
from tests.faults.proxy import Proxy

IMPATIENT = {"connect_timeout": 2, "retry_interval": 0.05}


@pytest.mark.parametrize("backend", ["postgres"])
async def test_without_postgres_it_is_alive_but_not_ready_and_recovers(store, memory, serve, visit):
    async with (
        Proxy(urlsplit(store.url).port) as proxy,
        replace(store, url=proxy.url(store.url)).open(settings=IMPATIENT) as remote,
    ):
        client = await serve(create_app(MemoryCoordinator(remote)))
        page = await visit(client.base_url.join("/#/memory"))
        await expect(page.locator("#live")).to_have_text("Live")
        with proxy.cut():
            await expect(page.get_by_role("alert")).to_contain_text("Postgres")
            paths = ("/healthz", "/readyz", "/api/memory")
            assert [(await client.get(path)).status_code for path in paths] == [200, 503, 503]
            await memory.remember("written meanwhile")
        await expect(page.locator(".entry .text")).to_have_text(["written meanwhile"])
        assert (await client.get("/readyz")).status_code == 200
        await page.close()


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_without_redis_it_stays_ready_and_says_so(store, serve):
    async with (
        Proxy(urlsplit(store.redis_url).port) as proxy,
        replace(store, redis_url=proxy.url(store.redis_url)).open() as remote,
    ):
        client = await serve(create_app(MemoryCoordinator(remote)))
        assert 'continuum_component_up{component="redis"} 1' in (await client.get("/metrics")).text
        with proxy.cut():
            added = await client.post("/api/memory", json={"content": "x", "tier": "medium"})
            assert (added.status_code, (await client.get("/readyz")).status_code) == (201, 200)
            exposed = (await client.get("/metrics")).text
            assert 'continuum_component_up{component="redis"} 0' in exposed
            assert (await client.get("/api/overview")).json()["health"]["verdict"] == "degraded"
