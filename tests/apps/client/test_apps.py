"""The command line, the MCP server and the adapters, on a server's URL."""

import asyncio
import json
import sys
from types import SimpleNamespace

import pytest
from mcp import Client, StdioServerParameters
from pydantic_ai import Agent

from coordinator.client import sync
from coordinator.integrations.anthropic import AsyncMemoryTool
from coordinator.integrations.pydantic_ai import ContinuumCapability
from tests.apps.cli import conftest as commands
from tests.apps.client.test_same_calls import RULE, listed
from tests.apps.integrations import NO_TELEMETRY
from tests.apps.integrations.test_mcp import WRITING, call, recalled, tools
from tests.apps.integrations.test_pydantic_ai import Script
from tests.stores import ROOT


@pytest.fixture
async def cli(url, token, monkeypatch):
    monkeypatch.setattr("typer.testing._get_command", commands._command)
    cli = commands.Cli(SimpleNamespace(url=url, redis_url=None))
    cli.variables["CONTINUUM_TOKEN"] = await token("acme", profile="ana", may_erase=True)
    return cli


async def test_commands_work_as_the_token(cli, memory):
    ana = memory.view(namespace="acme", profile="ana")
    await cli("add", "The office is in Oslo", "--key", "old", "--ttl", "7d")
    await cli("add", "The office is in Bergen", "--key", "new", "--replaces", "old")
    assert await cli.keys("list") == await cli.keys("search", "office") == await listed(ana)
    assert await cli.keys("similar", "The office is in Tromsø") == ["new"]
    assert (await cli.json("pin", "new"))["pinned"]
    assert await cli.json("history", "new", "--moves") and await cli.json("prune", "--dry-run")
    await cli("get", "old", code=3)
    await cli("observe", "-", stdin=json.dumps(RULE))
    assert "tabs" in (await cli("context", "indent " * 10_000)).stdout
    assert "tabs" in (await cli("user-profile")).stdout
    assert (await cli.json("forget", "Bergen"))["matches"]
    await cli("time-zone", "Europe/Oslo")
    assert "Bergen" in (await cli("seed", "office")).stdout
    assert await cli.json("delete", "new") == {"deleted": 1}
    assert (await cli.json("erase", "--profile", "ana", "--yes"))["erased"] > 0


async def test_adding_a_known_text_says_so(cli):
    assert "already stored" not in (await cli("add", "The office is in Oslo")).stderr
    assert "already stored" in (await cli("add", "The office is in Oslo")).stderr


async def test_an_entry_is_replaced_from_the_command_line(cli):
    await cli("add", "The office is in Oslo", "--key", "old")
    new = await cli.json("replace", "old", "The office is in Bergen")
    assert new["content"] == "The office is in Bergen"
    assert await cli.keys("list") == [new["key"]]


async def test_a_debate_runs_from_the_command_line(cli):
    await cli("debate", "open", "db", "Which database?")
    await cli("debate", "say", "db", "ana", "Postgres")
    assert await cli.json("debate", "next", "db") == {"round": 2}
    await cli("debate", "conclude", "db", "Postgres", "--confidence", "0.9", "--dissent", "bo=cost")
    assert "bo: cost" in (await cli("debate", "show", "db")).stdout


@pytest.mark.parametrize("words", ["stats", "export", "serve", "token list", "mcp --http"])
async def test_other_commands_say_that_they_need_the_store(cli, words):
    assert "needs the store itself" in (await cli(*words.split(), code=2)).stderr


async def test_a_refused_token_is_one_line(cli):
    assert "valid token" in (await cli("list", code=1, CONTINUUM_TOKEN="")).stderr
    assert "another profile" in (await cli("list", "--profile", "bo", code=1)).stderr


async def test_the_mcp_server_has_the_tools_that_its_token_allows(url, token, memory):
    async def server(access):
        variables = {"CONTINUUM_URL": url, "CONTINUUM_TOKEN": await token("default", access)}
        command = {"command": sys.executable, "args": ["-m", "coordinator.apps.cli", "mcp"]}
        return Client(StdioServerParameters(**command, env=variables | NO_TELEMETRY, cwd=ROOT))

    async with await server("write") as client:
        assert (await tools(client)).keys() >= WRITING
        await call(client, "remember", content="We chose Postgres", key="db", kind="decision")
    assert await listed(memory) == ["db"]
    async with await server("read") as client:
        offered = (await tools(client)).keys()
        assert offered.isdisjoint({*WRITING, "graph_find"})
        assert await recalled(client, "postgres") == ["We chose Postgres"]


async def test_a_pydantic_ai_agent_remembers_on_either_client(url, token, client_with):
    script = Script()
    agent = Agent(script.model, capabilities=[ContinuumCapability(await client_with())])
    await agent.run("Never suggest peanuts.")

    def blocking(secret):
        with sync.connect(url, token=secret) as client:
            agent = Agent(script.model, capabilities=[ContinuumCapability(client)])
            asyncio.run(agent.run("Find a restaurant"))

    await asyncio.to_thread(blocking, await token())
    assert ["peanuts" in each for each in script.instructions] == [False, True]


async def test_anthropics_memory_tool_keeps_its_files_on_a_server(client_with):
    tool = AsyncMemoryTool(await client_with())
    await tool.call({"command": "create", "path": "/memories/a.md", "file_text": "tea"})
    await tool.call({"command": "rename", "old_path": "/memories/a.md", "new_path": "/memories/b"})
    assert "tea" in await tool.call({"command": "view", "path": "/memories/b"})
