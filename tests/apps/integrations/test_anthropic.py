"""Anthropic's memory tool, through the SDK's tool runner and beside the SDK's own file tool."""

import asyncio
import json
import random

import httpx2
import pytest
from anthropic import Anthropic, AsyncAnthropic
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

from continuum import sync
from coordinator.integrations.anthropic import AsyncMemoryTool, MemoryTool
from coordinator.sync import MemoryCoordinator

embedded = pytest.mark.parametrize("backend", ["sqlite"])
NOTES = "/memories/user/notes.md"
ASKED = {"model": "scripted", "max_tokens": 10, "messages": [{"role": "user", "content": "Hi"}]}


class Script:
    """A model that makes these calls in turn. No request leaves the process."""

    def __init__(self, *commands):
        self._commands = list(commands)
        self.results = []
        self.transport = httpx2.MockTransport(self._answer)

    def _answer(self, request):
        body = json.loads(request.content)
        last = body["messages"][-1]["content"]
        if isinstance(last, list):
            self.results += last
        else:
            assert body["tools"] == [{"type": "memory_20250818", "name": "memory"}]
        block, stop = {"type": "text", "text": "Done."}, "end_turn"
        if self._commands:
            call = {"id": f"call{len(self.results)}", "name": "memory"}
            block, stop = {"type": "tool_use", "input": self._commands.pop(0), **call}, "tool_use"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "1", "type": "message", "role": "assistant", "model": "scripted"}
        return httpx2.Response(
            200, json=message | {"content": [block], "stop_reason": stop, "usage": usage}
        )


def create(path, text):
    return {"command": "create", "path": path, "file_text": text}


def view(path, **options):
    return {"command": "view", "path": path, **options}


async def test_a_model_uses_every_command_and_its_files_reach_the_context(coordinator):
    script = Script(
        create("/memories/draft.md", "Home: Porto\n"),
        {"command": "insert", "path": "/memories/draft.md", "insert_line": 0, "insert_text": "Ana"},
        {"command": "rename", "old_path": "/memories/draft.md", "new_path": NOTES},
        {"command": "str_replace", "path": NOTES, "old_str": "Porto", "new_str": "Ghent"},
        create("/memories/old/empty.md", ""),
        {"command": "delete", "path": "/memories/old"},
        view("/memories"),
        view(NOTES, view_range=[2, 2]),
        view("/memories/draft.md"),
    )
    http = httpx2.AsyncClient(transport=script.transport)
    async with AsyncAnthropic(api_key="none", http_client=http) as client:
        tools = [AsyncMemoryTool(coordinator)]
        await client.beta.messages.tool_runner(**ASKED, tools=tools).until_done()
    assert [bool(result.get("is_error")) for result in script.results] == [False] * 8 + [True]
    listing, lines = (result["content"].split("\n")[1:] for result in script.results[6:8])
    assert listing == ["16B\t/memories/", "16B\t/memories/user/", f"16B\t{NOTES}"]
    assert lines == ["     2\tHome: Ghent"]

    await coordinator.run_cycle(1000)
    await coordinator.prune(1.0)
    assert "Ghent" in (await coordinator.context("Where is home?")).text


def test_the_blocking_tool_runs_under_the_blocking_client():
    script = Script(create(NOTES, "Likes tea"), view(NOTES))
    with (
        sync.ContinuumMemory.open(":memory:", embedder=None) as memory,
        Anthropic(api_key="none", http_client=httpx2.Client(transport=script.transport)) as client,
    ):
        tool = MemoryTool(MemoryCoordinator(memory))
        reply = client.beta.messages.tool_runner(**ASKED, tools=[tool]).until_done()
        assert "Likes tea" in script.results[1]["content"]
        memory.remember("Not a file", key="other")
        tool.clear_all_memory()
        assert [entry.key for entry in memory.entries()] == ["other"]
        seen = MemoryCoordinator(memory).observe([*ASKED["messages"], reply])
        assert [turn.content for turn in seen.turns] == ["Hi", "Done."]


@embedded
async def test_a_path_cannot_leave_its_owner(coordinator, memory):
    await memory.remember("An ordinary entry", key="plain")
    others = [
        AsyncMemoryTool(coordinator.view(profile="ben")),
        AsyncMemoryTool(coordinator.view(namespace="other")),
        AsyncMemoryTool(coordinator, scope="shared"),
    ]
    for other in others:
        await other.call(create(NOTES, "Theirs"))
    tool = AsyncMemoryTool(coordinator)
    await tool.call(create("/memories/mine", "Mine"))
    outside = ["plain", "/", "/memories/../plain", "/memoriesX/a", "memories/a", "/memories\\a", 5]
    for path in (*outside, "/memories/a\0", "/memories/%2e%2e/plain", NOTES, "/memories/user"):
        for name in ("view", "delete", "rename"):
            command = {"command": name, "path": path, "old_path": path, "new_path": "/memories/b"}
            with pytest.raises(ToolError):
                await tool.call(command)
    for path in outside:
        with pytest.raises(ToolError, match="path"):
            await tool.call({"command": "rename", "old_path": "/memories/mine", "new_path": path})
    await tool.clear_all_memory()
    assert [("Theirs" in await other.call(view(NOTES))) for other in others] == [True] * 3
    assert await memory.get("plain")


@embedded
async def test_a_credential_or_a_broken_command_is_refused(coordinator):
    tool = AsyncMemoryTool(coordinator)
    key = "-----BEGIN RSA PRIVATE KEY-----"
    for command in (create(NOTES, key), create(NOTES, None), {"command": "chmod"}, "view"):
        with pytest.raises(ToolError):
            await tool.call(command)
    assert (await coordinator.memory.stats()).entries == 0


@pytest.mark.servers
async def test_edits_from_two_processes_both_land(coordinator, open_memory):
    tools = [
        AsyncMemoryTool(each) for each in (coordinator, type(coordinator)(await open_memory()))
    ]
    await tools[0].call(create(NOTES, ""))
    insert = {"command": "insert", "path": NOTES, "insert_line": 0}
    await asyncio.gather(*(tools[n % 2].call(insert | {"insert_text": str(n)}) for n in range(6)))
    assert sorted((await coordinator.memory.get(NOTES)).content.split()) == list("012345")


@embedded
async def test_random_commands_do_what_the_sdks_file_tool_does(coordinator, tmp_path):
    ours, theirs = AsyncMemoryTool(coordinator), BetaLocalFilesystemMemoryTool(str(tmp_path))
    chance = random.Random(7)
    paths = [f"/memories/{name}" for name in ("a", "b", "a/c", "d/e", "d/f/g", "d")]
    texts = ["", "\n", "one\n", "one\ntwo", "two\r\né\n\n", "one"]
    names = ["view", "create", "create", "str_replace", "insert", "insert", "delete", "rename"]
    for _ in range(200):
        command = {field: chance.choice(paths) for field in ("path", "old_path", "new_path")}
        command |= {f: chance.choice(texts) for f in ("file_text", "new_str", "insert_text")}
        command |= {"old_str": chance.choice(texts[1:]), "insert_line": chance.randrange(3)}
        command["command"] = chance.choice(names)
        try:
            await asyncio.to_thread(theirs.call, command)
        except ToolError:
            with pytest.raises(ToolError):
                await ours.call(command)
        else:
            await ours.call(command)
        for path in sorted(theirs.memory_root.rglob("*"), reverse=True):
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()  # here a folder exists only while it holds a file
            elif path.is_file():
                shown = view(f"/{path.relative_to(tmp_path).as_posix()}")
                lines = (await ours.call(shown)).partition("\n")[2]
                assert lines == theirs.call(shown).partition("\n")[2]
