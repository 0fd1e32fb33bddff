"""A team on one server. Each member has a home, a clone and a token, and runs what setup wrote."""

import asyncio
import json
import os
import shlex
import socket
import sys
import time
from pathlib import Path
from subprocess import PIPE

import pytest
from mcp import Client, StdioServerParameters

from coordinator.apps.agents.command_lines import program
from coordinator.apps.agents.hosts import DEADLINES, Moment
from tests.apps.agents.test_hook import PATIENT
from tests.apps.agents.test_projects import SHOP, repository

RULE = "never deploy on Fridays."
PRIVATE = "Never use emoji in commit messages."
MORE_PATIENT = PATIENT.replace("main()", "hook._SERVER_SECONDS = 600\nmain()")


class Member:
    def __init__(self, folder, token):
        self.project = repository(folder / "shop", SHOP)
        self.environment = os.environ | {"HOME": str(folder), "CONTINUUM_TOKEN": token}
        self.environment["CONTINUUM_EMBEDDER"] = "none"
        self.hook_files = [self.project / ".claude/settings.local.json"]
        self.hook_files.append(folder / ".claude/settings.json")

    @classmethod
    async def joining(cls, server, folder):
        member = cls(folder, await server.token(profile=folder.name))
        assert (await member.setup("--project", ".", "--url", server.url))[0] == 0
        return member

    async def run(self, command, text=""):
        process = await asyncio.create_subprocess_exec(
            *command, cwd=self.project, env=self.environment, stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
        printed = await process.communicate(text.encode())
        return process.returncode, *(each.decode() for each in printed)

    async def setup(self, *words):
        return await self.run([*program(), "setup", "claude-code", *words])

    async def event(self, session, name, *, patient=True, **fields):
        """Runs the project's hooks and the user's, as Claude Code does. Gives what they printed."""
        payload = {"hook_event_name": name, "session_id": session, "cwd": str(self.project)}
        payload |= {"transcript_path": str(self.project.with_name(session)), **fields}
        printed = ""
        for file in filter(Path.exists, self.hook_files):
            command = shlex.split(
                json.loads(file.read_text())["hooks"][name][0]["hooks"][0]["command"]
            )
            if patient:
                command = [sys.executable, "-c", MORE_PATIENT, *command[command.index("hook") :]]
            code, out, err = await self.run(command, json.dumps(payload))
            assert code == 0
            printed += out + err
        return printed

    def write(self, session, text):
        with self.project.with_name(session).open("a") as log:
            print(json.dumps({"role": "user", "content": text, "ts": time.time()}), file=log)

    async def say(self, session, text):
        self.write(session, text)
        return await self.event(session, "UserPromptSubmit", prompt=text)


async def test_a_shared_rule_reaches_the_other_clone_and_nothing_else_does(server, tmp_path):
    ana = await Member.joining(server, tmp_path / "ana")
    ben = await Member.joining(server, tmp_path / "ben")
    assert "shared with the team" in await ana.say("a", f"Remember for the team: {RULE}")
    await ana.say("a", "Remember for all projects: use British spelling.")
    ana.write("a", PRIVATE)
    assert await ana.event("a", "Stop") == ""

    to_ben, to_ana = await ben.event("b", "SessionStart"), await ana.event("c", "SessionStart")
    assert f"(ana) {RULE}" in to_ben
    assert "emoji" not in to_ben + await ben.say("b", "May commit messages have emoji?")
    assert "British" not in to_ben
    assert [to_ana.count(text) for text in (RULE, PRIVATE, "British")] == [1, 1, 1]
    stored = await server.entries()
    assert [(e.content, e.author) for e in stored if e.scope == "shared"] == [(RULE, "ana")]
    assert not any("British" in entry.content for entry in stored)
    token = ana.environment["CONTINUUM_TOKEN"].encode()
    assert not any(token in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.long
async def test_a_project_that_joins_keeps_its_memory_and_gets_the_server_s_tools(server, tmp_path):
    ana = Member(tmp_path / "ana", await server.token(profile="ana"))
    await ana.setup("--url", tmp_path / "own.db")
    ana.write("a", PRIVATE)
    await ana.event("a", "Stop")
    await ana.setup("--project", ".", "--url", server.url)
    assert (await ana.event("b", "SessionStart")).count(PRIVATE) == 1

    entry = json.loads((ana.project / ".mcp.json").read_text())["mcpServers"]["continuum"]
    tools = StdioServerParameters(**entry, cwd=ana.project, env=ana.environment)
    async with Client(tools) as client:
        await client.call_tool("remember", {"content": "We chose Postgres"})
    assert [(e.content, e.profile) for e in await server.entries()] == [
        ("We chose Postgres", "ana")
    ]


async def test_what_was_said_while_the_server_was_down_is_stored_once_it_is_back(server, tmp_path):
    ana = await Member.joining(server, tmp_path / "ana")
    await server.stop()
    waiting = await ana.say("a", f"Remember for the team: {RULE}")
    assert "will be shared once" in waiting and "systemMessage" in waiting
    ana.write("a", PRIVATE)
    assert "gave up" in await ana.event("a", "SessionEnd")
    await server.start()

    start = await ana.event("b", "SessionStart")
    assert [start.count(text) for text in (RULE, PRIVATE)] == [1, 1]
    await ana.event("a", "Stop")
    stored = [(entry.scope, entry.content) for entry in await server.entries()]
    assert sorted(stored) == [("persistent", PRIVATE)] * 2 + [("shared", RULE)]  # a turn, a finding


@pytest.mark.long
async def test_a_server_that_never_answers_costs_a_hook_only_its_deadline(server, tmp_path):
    ana = await Member.joining(server, tmp_path / "ana")
    await ana.say("a", "Remember for all projects: use British spelling.")
    ana.write("a", PRIVATE)
    await server.stop()
    with socket.create_server(("127.0.0.1", server.port)):  # it takes connections, and no more
        end = await ana.event("a", "SessionEnd", patient=False)
        start = await ana.event("b", "SessionStart", patient=False)
    assert f"it took over {DEADLINES[Moment.END]} seconds" in end
    assert "No answer from the server in 5 seconds" in start and "British" in start
    await server.start()
    assert PRIVATE in await ana.event("c", "SessionStart")


@pytest.mark.parametrize(
    ("rights", "words", "cause"),
    [
        ({}, ["--project", "."], "confined to your profile"),
        ({"profile": "ana", "access": "read"}, ["--project", "."], "may only read"),
        ({"profile": "ana"}, [], "add --project"),
    ],
)
async def test_setup_refuses_what_would_leak_or_not_work(server, tmp_path, rights, words, cause):
    ana = Member(tmp_path / "ana", await server.token(**rights))
    code, _, error = await ana.setup("--url", server.url, *words)
    assert (code, cause in error) == (2, True)
    assert not any(map(Path.exists, ana.hook_files))


async def test_project_prints_the_namespace_that_setup_saved(server, tmp_path):
    ana = await Member.joining(server, tmp_path / "ana")
    (ana.project / "src").mkdir()
    repository(ana.project / "other")

    async def printed(folder, url=server.url):
        return (await ana.run([*program(), "project", folder, "--url", url]))[1].strip()

    assert await printed(".") == await printed("src", f"{server.url}/") == "shop"
    assert (await printed("other")).startswith("other-")
    assert (await printed(".", f"{server.url}/another")).startswith("shop-")
