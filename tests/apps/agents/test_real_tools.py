"""The real Claude Code and Codex, set up by `continuum setup`, and what their model is sent."""

import asyncio
import json
import shutil

import pytest

from coordinator.extraction.files import read_transcript
from tests.apps.agents.real_tools import ClaudeCode, Codex
from tests.apps.agents.scripted_model import HANG, REPLY, ScriptedModel
from tests.apps.agents.test_team import PRIVATE, RULE

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]

CORRECTION = "No, the service listens on port 8443, not 80."
TEMPLATE = "Never suggest tests."
SCRIPTED = "Always answer in JSON."
QUESTION = "Which port does the service listen on?"


@pytest.fixture
def model(tmp_path):
    with ScriptedModel() as model:
        yield model
    for folder in [*tmp_path.glob("installed"), *tmp_path.glob("*/installed")]:
        shutil.rmtree(folder)  # some hundred megabytes


def said_by_the_user(tool):
    namespace = tool.continuum("project").strip()
    filters = ("--prefix", "turn:", "--author", "user", "--oldest-first")
    listed = json.loads(tool.continuum("list", "--namespace", namespace, *filters, "--json"))
    return [entry["content"] for entry in listed]


def counts(request):
    return [request.count(text) for text in (CORRECTION, TEMPLATE, SCRIPTED)]


def test_claude_code(tmp_path, model):
    claude = ClaudeCode(tmp_path, model)
    command = f"---\ndescription: Tidy up\n---\nTidy the code. {TEMPLATE}\n"
    claude.write(claude.project / ".claude/commands/tidy.md", command)
    with claude.conversation() as terminal:
        assert TEMPLATE in terminal.ask("/tidy")
        terminal.until_shown(REPLY)
        terminal.ask(CORRECTION)
        terminal.until_shown(REPLY)
    claude.run(*claude.command, "-p", SCRIPTED)

    with claude.conversation() as terminal:
        assert counts(terminal.ask(QUESTION)) == [1, 0, 0]
        terminal.until_shown(REPLY)
    with claude.conversation("--continue") as terminal:
        resumed = terminal.ask("Go on.")
        assert QUESTION in resumed and counts(resumed) == [1, 0, 0]
        terminal.until_shown(REPLY)
    assert said_by_the_user(claude)[:2] == [CORRECTION, QUESTION]


def test_codex(tmp_path, model):
    codex = Codex(tmp_path, model)
    skill = f"---\nname: tidy\ndescription: Tidy up\n---\nTidy the code. {TEMPLATE}\n"
    codex.write(codex.project / ".agents/skills/tidy/SKILL.md", skill)
    codex.environment["CONTINUUM_PROFILE"] = "ana"  # which Codex must pass on to the MCP server
    model.steps = [("exec", 'text(await tools.exec_command({cmd: "git status"}))'), REPLY, HANG]
    with codex.conversation() as terminal:
        assert TEMPLATE in terminal.ask("$tidy the uploader")
        terminal.until_shown(REPLY)
        terminal.ask(CORRECTION)
        terminal.press("\x03")  # so this turn has no Stop
        terminal.until_shown("interrupted")
    (log,) = codex.home.glob(".codex/sessions/**/*.jsonl")
    calls = [tool for message in read_transcript(log.read_text(), log) for tool in message.tools]
    assert calls == ["exec_command (git status)"]
    codex.run(*codex.command, "exec", SCRIPTED)

    with codex.conversation() as terminal:
        assert counts(terminal.ask(QUESTION)) == [1, 0, 0]
        terminal.until_shown(REPLY)
    waiting = ("-c", "mcp_servers.continuum.required=true")  # or a turn may start without its tools
    with codex.conversation(*waiting, "resume", "--last") as terminal:
        model.steps = [
            ("exec", 'text(await tools.mcp__continuum__search({query: "port"}))'),
            "Found.",
        ]
        resumed = terminal.ask("Go on.")
        assert QUESTION in resumed and counts(resumed) == [1, 0, 0]
        terminal.until_shown("Found.")
    assert CORRECTION in json.dumps(model.requests[-1]["input"][-1])
    assert said_by_the_user(codex)[:3] == ["$tidy the uploader", CORRECTION, QUESTION]


async def test_a_team_with_both_tools(tmp_path, model, server):
    tokens = {name: await server.token(profile=name) for name in ("ana", "ben")}

    def member(name, tool_class):
        """With hooks for all projects, and the team's for this one."""
        tool = tool_class(tmp_path / name, model)
        tool.environment["CONTINUUM_TOKEN"] = tokens[name]
        tool.continuum("setup", tool.name, "--project", ".", "--url", server.url)
        return tool

    def request_to_ben():
        with member("ana", ClaudeCode).conversation() as terminal:
            assert "now shared with the team" in terminal.ask(f"Remember for the team: {RULE}")
            terminal.until_shown(REPLY)
            terminal.ask(PRIVATE)
            terminal.until_shown(REPLY)
        with member("ben", Codex).conversation() as terminal:
            request = terminal.ask("May commit messages have emoji?")
            terminal.until_shown(REPLY)
        return request

    request = await asyncio.to_thread(request_to_ben)
    assert (request.count(f"(ana) {RULE}"), request.count(PRIVATE)) == (1, 0)
    assert ("ana", PRIVATE) in [(entry.profile, entry.content) for entry in await server.entries()]
