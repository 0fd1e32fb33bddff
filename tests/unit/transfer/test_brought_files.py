"""Chat exports, other tools' memory, agents' rules and logs, and a repository's folder."""

import json
from pathlib import Path

import pytest

from continuum import InvalidInput
from tests.unit.transfer.test_import import listed, saved

BROUGHT = Path(__file__).with_name("brought")
pytestmark = pytest.mark.parametrize("backend", ["sqlite"])
CHAT = {
    ("observation", "user", "I prefer aisle seats. Find me a café.", "2023-11-14 22:13:23"),
    ("preference", "user", "I prefer aisle seats.", "2023-11-14 22:13:23"),
    ("observation", "assistant", "Try Café Lumière.", "2023-11-14 22:13:26"),
}
BLOCKS = {
    ("fact", None, "First name: Zoë", "None"),
    ("fact", None, "Home town: Ghent", "None"),
    ("role_state", None, "I am a guide.\nI keep it short.", "None"),
}
MEMORIES = {
    ("fact", "zoe", "Likes café au lait", "2024-07-01 17:00:00"),
    ("fact", None, "zoe lives in ghent", "None"),
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def log_line(text, **more):
    return {
        "type": "user",
        "parentUuid": None,
        "message": {"role": "user", "content": text},
        **more,
    }


@pytest.mark.parametrize(
    ("name", "format", "expected"),
    [
        ("chatgpt.json", "chatgpt", CHAT),
        ("claude.json", "claude", CHAT),
        ("transcript.json", "transcript", CHAT),
        ("agent.af", "letta", CHAT | BLOCKS),
        ("mem0.json", "mem0", MEMORIES),
    ],
)
async def test_each_is_recognised_and_imported_once(coordinator, memory, name, format, expected):
    dry = await coordinator.import_path(BROUGHT / name, dry_run=True)
    assert (dry.added, await listed(memory)) == (len(expected), [])
    report = await coordinator.import_path(BROUGHT / name)
    assert (report.files[0].format, report.added) == (format, len(expected))
    stored = {(x.kind, x.author, x.content, str(x.occurred_at)[:19]) for x in await listed(memory)}
    assert stored == expected
    assert (await coordinator.import_path(BROUGHT / name)).added == 0


async def test_letta_s_first_format_even_as_a_string(coordinator, tmp_path):
    agent = {"core_memory": [{"label": "human", "value": "Name: Ana"}], "messages": []}
    path = saved(tmp_path, "old.af", json.dumps(json.dumps(agent)))
    assert (await coordinator.import_path(path)).files[0].kinds == {"fact": 1}


@pytest.mark.parametrize(
    ("name", "sound", "broken", "error"),
    [
        ("chatgpt.json", "1700000006", '"soon"', r"line \d\d: the message's time 'soon' is not"),
        ("chatgpt.json", '"parent": null', '"parent": "5"', "line 2: the messages .* form a loop"),
        ("claude.json", '"assistant"', '"bot"', "line 13: a message's sender must be"),
        ("claude.json", '"c-2",', '"c-2"', "line 33: this is not valid JSON"),
        ("transcript.json", '"assistant"', '"bot"', "line 9: the role 'bot' is not"),
        ("agent.af", '"value": "I am', '"text": "I am', r"line \d\d: a memory block needs a value"),
        ("mem0.json", '"target"', '"other"', "line 18: a relation needs"),
    ],
)
async def test_a_bad_file_names_the_line_and_imports_nothing(
    coordinator, memory, tmp_path, name, sound, broken, error
):
    text = (BROUGHT / name).read_text(encoding="utf-8").replace(sound, broken)
    with pytest.raises(InvalidInput, match=f"{name}, {error}"):
        await coordinator.import_path(saved(tmp_path, name, text))
    assert await listed(memory) == []


async def test_mcp_markers_and_unknown_records_are_passed_over(coordinator, tmp_path):
    text = lines(
        {"type": "_aim", "source": "mcp-knowledge-graph"},
        {"type": "entity", "name": "Ana", "entityType": "person", "observations": ["Likes tea"]},
        {"type": "embedding", "vector": [0.1]},
    )
    (file,) = (await coordinator.import_path(saved(tmp_path, "memory.jsonl", text))).files
    assert file.kinds == {"fact": 1}
    assert file.remarks == ("Passed over 1 of type '_aim'.", "Passed over 1 of type 'embedding'.")


async def test_an_empty_log_or_a_sub_agent_s_is_skipped_with_a_word(coordinator, memory, tmp_path):
    folder = tmp_path / "logs"
    secret = "Always run redis-cli -a swordfish."
    saved(folder, "main.jsonl", lines(log_line("I prefer tabs."), log_line(secret)))
    saved(folder, "agent-1.jsonl", lines(log_line("Never use tabs.", isSidechain=True)))
    saved(folder, "empty.jsonl", "")
    header = {"type": "session_meta", "payload": {"source": {"subagent": "review"}}}
    saved(folder, "rollout.jsonl", lines(header, {"type": "event_msg", "payload": {}}))
    report = await coordinator.import_path(folder)
    assert dict(zip((path.name for path in report.skipped), report.skip_reasons, strict=True)) == {
        "agent-1.jsonl": "this log is empty, or a sub-agent's",
        "empty.jsonl": "the file is empty",
        "rollout.jsonl": "this is a sub-agent's log, or a script's",
    }
    assert {entry.content for entry in await listed(memory)} == {
        "I prefer tabs.",
        "Always run redis-cli -a [withheld].",
    }
    assert "Withheld a secret" in report.files[0].remarks[0]


async def test_tagged_rules_give_one_preference_each(coordinator, memory):
    await coordinator.import_path(BROUGHT / "rules.mdc")
    entries = await listed(memory)
    assert [entry.content for entry in entries] == [
        "Use tabs",
        "Write `Array<T>`, not `T[]`",
        "Run the tests before a commit.",
        "Name the café fixtures in French.",
        "Keep functions short",
        "avoid: Default exports",
    ]
    marks = {(x.kind, x.heat, x.tags, x.metadata["globs"]) for x in entries}
    assert marks == {("preference", "warm", ("rule",), "src/**/*.ts")}


async def test_200_rules_do_not_crowd_out_a_stated_preference(coordinator, memory, tmp_path):
    await memory.remember("I want answers in British English", kind="preference")
    rules = "\n".join(f"- Module m{n} must log through its own logger l{n}" for n in range(200))
    assert (await coordinator.import_path(saved(tmp_path, "CLAUDE.md", rules))).added == 200
    for _ in range(12):
        context = await coordinator.context("Which logger must a module log through?", budget=500)
        assert "British English" in context.text
        assert "own logger" in context.text
        await coordinator.run_cycle()


async def test_a_repository_gives_its_agents_files_and_lists_the_rest(coordinator, tmp_path):
    repository = tmp_path / "shop"
    read = {
        ".cursorrules": "rules",
        "AGENTS.md": "rules",
        "CLAUDE.md": "rules",
        ".claude/memory/notes.md": "markdown",
        ".clinerules/style.md": "rules",
        ".cursor/rules/api.mdc": "rules",
        "docs/adr/0001.md": "markdown",
        "web/CLAUDE.md": "rules",
    }
    others = [".git/x.md", ".claude/commands/go.md", ".env", "README.md", "package.json"]
    others += ["node_modules/a/AGENTS.md", "src/a.csv", "src/b.ts"]
    for name in (*read, *others):
        saved(repository, name, f"- The note in {name}")
    report = await coordinator.import_path(repository)
    assert {x.path.relative_to(repository).as_posix(): x.format for x in report.files} == read
    skipped = {path.relative_to(repository).as_posix() for path in report.skipped}
    assert skipped == {
        ".claude/commands",
        ".env",
        "README.md",
        "package.json",
        "node_modules",
        "src",
    }
