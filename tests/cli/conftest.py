import asyncio
import json

import pytest
from typer.testing import CliRunner

from coordinator.apps.cli.app import build


class Cli:
    """Runs commands in this process, on one store, with no embedding model."""

    def __init__(self, store):
        self.variables = {
            "CONTINUUM_URL": store.url,
            "CONTINUUM_REDIS_URL": store.redis_url or "",
            "CONTINUUM_EMBEDDER": "none",
        }

    async def __call__(self, *words, code=0, stdin=None, **variables):
        result = await asyncio.to_thread(
            CliRunner().invoke,
            build(),
            list(map(str, words)),
            input=stdin,
            env=self.variables | variables,
            catch_exceptions=False,
        )
        assert result.exit_code == code, result.output
        return result

    async def json(self, *words, **options):
        return json.loads((await self(*words, "--json", **options)).stdout)

    async def keys(self, *words, **options):
        listed = await self.json(*words, **options)
        return [item.get("entry", item)["key"] for item in listed]


@pytest.fixture
def cli(store):
    return Cli(store)


@pytest.fixture
def clock():
    """Commands go by the real clock, so the tests' own handles must too."""
    return
