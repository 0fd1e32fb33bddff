"""A write that is held up in the network, and abandoned, never buries a later one."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from tests.faults.proxy import Proxy
from tests.helpers import content, eventually
from tests.stores import Store

pytestmark = pytest.mark.parametrize("backend", ["postgres", "postgres+redis"])


@pytest.mark.parametrize("later_writer", ["the same process", "another process"])
@pytest.mark.parametrize("held_try", [1, 2])
async def test_an_abandoned_put_does_not_bury_a_later_draft(store, later_writer, held_try):
    name = f"late{urlsplit(store.url).query[-20:-7]}"

    async def connections():
        listing = f"SELECT pid FROM pg_stat_activity WHERE application_name = '{name}'"
        return set(await store.query(listing))

    async with Proxy(urlsplit(store.url).port) as proxy, store.open() as other:
        url = f"{proxy.url(store.url)}&application_name={name}"
        async with Store(store.backend, url, store.redis_url).open() as memory:
            for number in range(3):  # so that it knows the last commit, and has its statement ready
                await memory.put("early", key=f"early{number}", tier="slow")
            if held_try == 2:
                await other.put("the first try will not land", tier="slow")
            with proxy.delay(b"OLDER", skip=held_try - 1) as caught:
                putting = asyncio.create_task(memory.put("OLDER", key="k", tier="slow"))
                await caught
                before = await connections()
                putting.cancel()
                with suppress(asyncio.CancelledError):
                    await putting
                writer = memory if later_writer == "the same process" else other
                await writer.put("newer", key="k", tier="medium")

            async def has_arrived():  # the server then finds that its client has hung up
                return bool(before - await connections())

            await eventually(has_arrived)
            assert [await content(each, "k") for each in (memory, other)] == ["newer", "newer"]
