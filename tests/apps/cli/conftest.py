import asyncio
import json
from functools import cache

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from coordinator.apps.cli.app import build

# Typer reads every command's signature anew on each call, which takes longer than most commands.
_app, _command = cache(build), cache(get_command)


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
            _app(),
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
def cli(store, monkeypatch):
    monkeypatch.setattr("typer.testing._get_command", _command)
    return Cli(store)


@pytest.fixture
def clock():
    """Commands go by the real clock, so the tests' own handles must too."""
    return
