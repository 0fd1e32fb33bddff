from contextlib import AsyncExitStack

import pytest

from coordinator.admin.access_tokens import Tokens
from coordinator.apps.web import create_app
from coordinator.client import connect
from tests.apps.web.support import served


@pytest.fixture
async def url(coordinator):
    """A real server on a free loopback port, which asks for tokens."""
    async with served(create_app(coordinator, require_tokens=True)) as address:
        yield address


@pytest.fixture
def token(memory):
    async def created(namespace="default", access="write", **rights):
        return (await Tokens(memory).create(namespace, access, **rights))[1]

    return created


@pytest.fixture
async def client_with(url, token):
    """Gives a client whose token has these rights."""
    async with AsyncExitStack() as stack:

        async def connected(*args, session=None, **rights):
            secret = await token(*args, **rights)
            return await stack.enter_async_context(connect(url, token=secret, session=session))

        yield connected
