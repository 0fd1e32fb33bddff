"""`continuum setup`, on settings files in a temporary home folder."""

import json
import re
import shlex
import subprocess
import tomllib

import pytest
from mcp import Client, StdioServerParameters
from typer.testing import CliRunner

from continuum import ContinuumMemory
from coordinator.apps.agents.command_lines import is_ours, quoted
from coordinator.apps.agents.hosts import CLAUDE_CODE, CODEX, CURSOR
from coordinator.apps.agents.projects import namespace_of
from coordinator.apps.cli.app import build

OWN_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
THEIRS = {
    "claude-code": {
        ".claude.json": {"userID": "é", "mcpServers": {"db": {"command": "db"}}},
        ".claude/settings.json": {"model": "opus", "hooks": {"Stop": [OWN_HOOK]}},
    },
    "codex": {
        ".codex/config.toml": '# mine\nmodel = "o3"\n\n[mcp_servers.db]\ncommand = "db" # here\n',
        ".codex/hooks.json": {"hooks": {"Stop": [OWN_HOOK]}},
    },
    "cursor": {
        ".cursor/mcp.json": {"mcpServers": {"db": {"command": "db"}}},
        ".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "say done"}]}},
    },
}
EVENTS = {
    "claude-code": {"SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"},
    "codex": {"SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd", "Interrupt"},
    "cursor": {"sessionStart", "beforeSubmitPrompt", "stop", "preCompact", "sessionEnd"},
}


def setup(*words, code=0):
    result = CliRunner().invoke(build(), ["setup", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def write(folder, contents):
    for name, value in contents.items():
        text = value if isinstance(value, str) else json.dumps(value, indent=4, ensure_ascii=False)
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.replace("\n", "\r\n").encode())


def parsed(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


@pytest.mark.parametrize("tool", THEIRS)
def test_it_merges_changes_nothing_the_second_time_and_undoes_to_the_byte(home, tool):
    write(home, THEIRS[tool])
    before = files(home)
    assert '"--project"' in setup(tool, "--dry-run")
    assert files(home) == before
    setup(tool, "--url", home / "my memory.db")
    servers, hooks = (parsed(home / name) for name in THEIRS[tool])
    servers = servers["mcp_servers" if tool == "codex" else "mcpServers"]
    assert servers["db"] == {"command": "db"}
    assert servers["continuum"]["args"][-2:] == ["--url", str(home / "my memory.db")]
    assert hooks["hooks"].keys() == EVENTS[tool]
    theirs, ours = hooks["hooks"]["stop" if tool == "cursor" else "Stop"]
    assert "say done" in str(theirs)
    command = (ours if tool == "cursor" else ours["hooks"][0])["command"]
    assert shlex.split(command)[-3:] == ["hook", "--url", str(home / "my memory.db")]

    after = files(home)
    assert "already" in setup(tool, "--url", home / "my memory.db")
    assert files(home) == after
    setup(tool, "--url", home / "other.db")
    assert not any(b"my memory" in text for text in files(home).values())
    setup(tool, "--undo")
    assert files(home) == before
    assert "nothing to undo" in setup(tool, "--undo")


@pytest.mark.parametrize("tool", THEIRS)
def test_a_project_s_own_files_are_created_and_removed(home, tmp_path, tool):
    project = tmp_path / "shop"
    project.mkdir()
    setup(tool, "--project", project)
    assert (len(files(project)), files(home)) == (2, {})
    setup(tool, "--project", project, "--undo")
    assert files(project) == {}


def test_the_written_command_runs_and_a_linked_file_stays_linked(home, tmp_path):
    (home / ".claude").mkdir()
    kept = tmp_path / "dotfiles.json"
    kept.write_text("{}")
    kept.chmod(0o640)
    (home / ".claude/settings.json").symlink_to(kept)
    setup("claude-code", "--embedder", "none")
    assert kept.stat().st_mode & 0o777 == 0o640
    command = parsed(kept)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    event = {"hook_event_name": "SessionStart", "session_id": "1", "cwd": str(tmp_path)}
    ran = subprocess.run(
        shlex.split(command), input=json.dumps(event), capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
    assert any(name.endswith("memory.db") for name in files(home))


async def test_the_written_mcp_entry_uses_the_namespace_of_the_hooks(home, tmp_path):
    project, store = tmp_path / "shop", tmp_path / "memory.db"
    (project / ".git").mkdir(parents=True)
    setup("codex", "--url", store, "--embedder", "none")
    entry = parsed(home / ".codex/config.toml")["mcp_servers"]["continuum"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], cwd=project)
    async with Client(server) as client:
        await client.call_tool("remember", {"content": "We chose Postgres", "key": "db"})
    async with ContinuumMemory.open(store, embedder=None) as memory:
        own = memory.view(namespace=await namespace_of(project, memory))
        assert (await own.get("db")).content == "We chose Postgres"


@pytest.mark.parametrize(
    ("tool", "name", "text", "error"),
    [
        ("claude-code", ".claude/settings.json", '{\n"a": 1,\n}', "settings.json, line [23]: this"),
        ("cursor", ".cursor/hooks.json", '{"hooks": []}', "'hooks' must hold named settings"),
        ("codex", ".codex/config.toml", "a = 1\nb =\n", "config.toml, line 2: this is not valid"),
    ],
)
def test_a_bad_file_is_named_and_no_file_changes(home, tool, name, text, error):
    write(home, {name: text})
    before = files(home)
    assert re.search(error, setup(tool, code=2))
    assert files(home) == before


def test_it_saves_no_password_and_leaves_a_server_that_it_did_not_write(home, monkeypatch):
    url = "postgresql://app:swordfish@db/memory"
    assert "CONTINUUM_URL" in setup("cursor", "--url", url, code=2)
    own = {"mcpServers": {"continuum": {"url": "https://memory.test/mcp"}}}
    write(home, {".cursor/mcp.json": own})
    monkeypatch.setenv("CONTINUUM_URL", url)
    assert "did not write" in setup("cursor")
    assert not any(b"swordfish" in text for text in files(home).values())
    setup("cursor", "--undo")
    assert parsed(home / ".cursor/mcp.json") == own


def test_codex_is_given_the_names_of_variables_and_no_longer_timeouts_than_it_allows(
    home, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "swordfish")
    earlier = '[mcp_servers.continuum]\nargs = ["mcp", "--project", "."]\nenv_vars = ["MINE"]\n'
    write(home, {".codex/config.toml": earlier})
    setup("codex")
    names = parsed(home / ".codex/config.toml")["mcp_servers"]["continuum"]["env_vars"]
    assert {"MINE", "OPENAI_API_KEY", "HF_HOME", "PGPASSWORD", "HTTPS_PROXY"} < set(names)
    assert {"CONTINUUM_TOKEN", "CONTINUUM_HOT_TOKENS"} < set(names)
    assert not any(b"swordfish" in text for text in files(home).values())
    hooks = parsed(home / ".codex/hooks.json")["hooks"]
    assert [hooks[name][0]["hooks"][0]["timeout"] for name in ("SessionEnd", "Interrupt")] == [3, 3]


def test_on_windows_a_command_is_quoted_for_the_shell_that_runs_it():
    words = ["C:/Program Files/continuum.exe", "hook", "--url", "C:\\Users\\O'Neil\\$a.db"]
    for_bash = quoted(words, CLAUDE_CODE, "win32")
    assert shlex.split(for_bash) == words
    for_powershell = "& 'C:/Program Files/continuum.exe' hook --url 'C:\\Users\\O''Neil\\$a.db'"
    assert quoted(words, CURSOR, "win32") == quoted(words, CODEX, "win32") == for_powershell
    assert is_ours({"command": for_bash}) and is_ours({"command": for_powershell})
    assert quoted(["C:/bin/continuum.exe", "hook"], CODEX, "win32") == "C:/bin/continuum.exe hook"
