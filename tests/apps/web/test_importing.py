"""An upload's size, and the choices that a file may need."""

import io

from coordinator.admin.access_tokens import Tokens
from tests.apps.web.support import bearer
from tests.helpers import contents


async def test_an_import_has_a_limit_of_its_own(serve, memory):
    client = await serve(max_body=100, max_import=1000)

    async def send(size, chunked):
        body = b"- " + b"x" * (size - 2)

        async def chunks():
            yield body[:600]
            yield body[600:]

        sent = await client.post("/api/import?filename=a.md", content=chunks() if chunked else body)
        return sent.status_code

    assert [await send(1001, chunked) for chunked in (False, True)] == [413, 413]
    assert await contents(memory) == []
    assert [await send(1000, chunked) for chunked in (False, True)] == [200, 200]


async def test_a_tenant_may_copy_another_namespaces_export_but_not_restore_it(
    serve, coordinator, memory
):
    await memory.view(namespace="shop").remember("Tea is free")
    await coordinator.export(file := io.BytesIO())
    await memory.erase(namespace="shop")
    client = await serve(require_tokens=True)
    tenant = bearer((await Tokens(memory).create("ours", "write"))[1])

    async def send(**params):
        return await client.post(
            "/api/import", params=params, content=file.getvalue(), headers=tenant
        )

    assert (await send()).json()["needs"] == "other_namespaces"
    assert (await send(other_namespaces="restore")).status_code == 403
    assert (await send(other_namespaces="copy")).json()["added"] == 1
    assert await memory.namespaces() == ["ours"]
