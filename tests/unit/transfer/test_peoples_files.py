"""Diaries, templates, rule files and other tools' files, as people really have them."""

import json
import re

import pytest

from continuum.formats.markdown.reader import read_markdown
from continuum.formats.markdown.rules import read_rules
from tests.unit.transfer.test_import import listed, saved

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])
NOTE = "- The kiln is being rewired.\n"
EDIT = "<" * 7 + " SEARCH\nold\n" + "=" * 7 + "\nnew\n" + ">" * 7 + " REPLACE"


async def imported(coordinator, tmp_path, name, content):
    text = content if isinstance(content, str) else json.dumps(content)
    (file,) = (await coordinator.import_path(saved(tmp_path, name, text))).files
    return file, await listed(coordinator.memory)


@on_sqlite
@pytest.mark.parametrize(
    ("name", "text", "day"),
    [
        ("2025-02-13.md", NOTE, "2025-02-13"),
        ("2025_02_13.md", NOTE, "2025-02-13"),
        ("202502131430 Kiln.md", NOTE, "2025-02-13"),
        ("standup-2025-02-13.md", NOTE, "2025-02-13"),
        ("13.02.2025.md", NOTE, "2025-02-13"),
        ("Feb 13th, 2025.md", NOTE, "2025-02-13"),
        ("2025/02/13.md", NOTE, "2025-02-13"),
        ("kiln.md", f"---\ndate: 2025-02-13\n---\n{NOTE}", "2025-02-13"),
        ("2025-02-01.md", f"## Thursday, 13 February 2025\n### Studio\n{NOTE}", "2025-02-13"),
        ("log.md", f"## Session 4: 2025-02-13\n{NOTE}", "2025-02-13"),
        ("plans.md", f"## Due by 2025-02-13\n{NOTE}", "None"),
        ("01-02-2025.md", NOTE, "None"),
        ("order 20259999.md", NOTE, "None"),
    ],
)
async def test_a_note_has_the_day_on_which_it_was_written(coordinator, tmp_path, name, text, day):
    _, (entry,) = await imported(coordinator, tmp_path, name, text)
    assert str(entry.occurred_at)[:10] == day


@pytest.mark.parametrize(
    "text",
    [
        "## Next Steps\n- [ ] #todo <what comes next>\n- [ ] <TASK>\n- [ ] [first action item]",
        "- Owner: <name>\n- **Date:** {{date:YYYY-MM-DD}}\n- Budget: ______",
        "<%*\nlet title = tp.file.title\n\nawait tp.file.rename(title)\n%>\n- <% tp.date.now() %>",
        "## Decisions\n| Decision | Status |\n|---|---|\n| <What was decided> | Open |",
        "## Decisions\n### ADR-001: <Short title>\n**Status:** Proposed\n**Why:** <the reason>",
        "# {short title}\n## Context\n{what is the problem}\n## Decision\n{what we will do}",
    ],
)
def test_a_template_s_blanks_are_no_entries(text):
    assert read_markdown(text, "note.md") == []


@pytest.mark.parametrize(
    "text",
    [
        "Run deploy <service name> from the root",
        "Contact: <ana@example.org>",
        "Wrapper: `<main>`",
        "Type: List<item>",
        "Token: ${{secrets.TOKEN}}",
        "[[Glaze recipes for spring]]",
        "[the firing chart](chart.md)",
        "Dates: YYYY-MM-DD",
        "Commits: <type>(<scope>): <subject>",
        "Title format: <summary>",
        "#todo Order clay",
        "`chroma:<url>`",
    ],
)
def test_text_that_only_has_brackets_is_kept(text):
    assert [note.content for note in read_markdown(f"- {text}", "note.md")] == [text]


def test_a_row_that_explains_a_placeholder_is_kept():
    assert read_markdown("| Part | Meaning |\n|---|---|\n| <env> | prod or test |", "note.md")


@on_sqlite
async def test_a_folder_s_templates_are_skipped_with_a_word(coordinator, memory, tmp_path):
    for name in ("99 Templates/day.md", "adr/0000-template.md"):
        saved(tmp_path, f"vault/{name}", "## Decisions\n- Say what was decided, and why")
    saved(tmp_path, "vault/Kiln.md", NOTE)
    report = await coordinator.import_path(tmp_path / "vault")
    assert report.skip_reasons == ("it is a template; import it by name",) * 2
    assert [entry.content for entry in await listed(memory)] == ["The kiln is being rewired."]


@pytest.mark.parametrize("bullet", ["", "- ", "  - "])
@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<build tools>", "</build tools>"),
        ("<Build & Test>", "</build & test>"),
        ("<build tools>", "</build_tools>"),
        ("<build tools>", "</build>"),
        ("<règles de base>", "</règles de base>"),
        ("<build tools>", ""),
    ],
)
def test_a_tag_s_name_may_be_any_phrase(opening, closing, bullet):
    rules = ["use pnpm", "pin each version", "commit the lock file"]
    text = "\n".join([opening, *(bullet + rule for rule in rules), closing, "", "Keep it short."])
    assert [note.content for note in read_rules(text, "AGENTS.md")] == [*rules, "Keep it short."]


@pytest.mark.parametrize(
    "text",
    [f"```go\npackage ma\n\n```sh\n{EDIT}\n```", f"````\n```\n{'<' * 7} HEAD\n```\n````", EDIT],
)
def test_an_edit_or_a_quoted_conflict_is_no_merge_conflict(text):
    assert re.search("HEAD|REPLACE", "".join(x.content for x in read_markdown(text, "note.md")))


AIDER = f"""
# aider chat started at 2025-02-13 09:00:00

> Aider v0.80.0$

#### /add kiln.py$
> Added kiln.py to the chat$

#### Port it to Go$
#### and keep the names$

```go
package ma

> ^C again to exit$

# aider chat started at 2025-02-14 10:00:00

#### /ask Why is it slow?$

```sh
{EDIT}
```

> Tokens: 1k sent$
""".replace("$", "  ")


@on_sqlite
@pytest.mark.parametrize("text", [AIDER, AIDER.replace("  \n", "\n")], ids=["whole", "trimmed"])
async def test_an_aider_log_is_read_as_conversations(coordinator, tmp_path, text):
    file, entries = await imported(coordinator, tmp_path, ".aider.chat.history.md", text)
    assert file.format == "aider"
    assert {(x.author, x.content, x.occurred_at.day) for x in entries if "turn" in x.tags} == {
        ("user", "Port it to Go\nand keep the names", 13),
        ("assistant", "```go\npackage ma", 13),
        ("user", "Why is it slow?", 14),
        ("assistant", f"```sh\n{EDIT}\n```", 14),
    }


@on_sqlite
async def test_neither_a_reply_s_heading_nor_aider_s_output_is_the_user_s(coordinator, tmp_path):
    log = "#### /run make  \n> Output:\nAlways pass -j\ndone  \n\n#### Go on  \n\n#### Step 1\nOk."
    _, entries = await imported(coordinator, tmp_path, "log.md", AIDER + log)
    spoken = {entry.content: entry.author for entry in entries}
    assert (spoken["Go on"], spoken["#### Step 1\nOk."]) == ("user", "assistant")
    assert not any("-j" in text for text in spoken)


@on_sqlite
async def test_aider_s_history_of_prompts(coordinator, tmp_path):
    prompts = ["y", "/add a.py", "Fix the\n+kiln timer"]
    text = "".join(f"\n# 2025-02-13 09:00:0{n}.5\n+{each}\n" for n, each in enumerate(prompts))
    _, (entry,) = await imported(coordinator, tmp_path, ".aider.input.history", text)
    assert (entry.author, entry.content) == ("user", "Fix the\nkiln timer")


@on_sqlite
async def test_claude_s_memories_are_facts_under_their_headings(coordinator, tmp_path):
    account = {
        "conversations_memory": "**Work context**\n\nRuns a pottery.\n\n*Earlier*\n\nTaught art.",
        "project_memories": {"p1": "**Purpose**\n\nA glaze calculator.", "p2": " "},
        "memory_files": [{"path": "/people/ana.md", "content": "- Ana fires the kiln."}],
    }
    file, entries = await imported(coordinator, tmp_path, "memories.json", [account])
    assert (file.format, file.kinds) == ("claude", {"fact": 4})
    assert {(x.content, x.heat, x.metadata.get("section")) for x in entries} == {
        ("Runs a pottery.", "hot", "Work context"),
        ("Taught art.", "hot", "Work context > Earlier"),
        ("A glaze calculator.", "warm", "Purpose"),
        ("Ana fires the kiln.", "warm", None),
    }


@on_sqlite
@pytest.mark.parametrize(
    ("label", "kind"),
    [
        ("system/persona/soul", "role_state"),
        ("system/persona.md", "role_state"),
        ("agent_identity", "role_state"),
        ("system/human/identity", "fact"),
        ("personal_details", "fact"),
    ],
)
async def test_a_persona_block_is_the_agent_s_own(coordinator, tmp_path, label, kind):
    agent = {"agents": [], "blocks": [{"label": label, "value": "I adore puzzles."}]}
    assert (await imported(coordinator, tmp_path, "a.af", agent))[0].kinds == {kind: 1}


TEA = {"id": "m1", "memory": "Likes tea", "user_id": "zoe"}
EMPTY = [{"memory": " ", "user_id": "zoe"}, {"memory": None, "user_id": "zoe"}]
MORE = "Save and import mem0's other pages too."


@on_sqlite
@pytest.mark.parametrize(
    ("content", "remarks"),
    [
        ([TEA], ()),
        ([{"memory": "Likes tea", "userId": "zoe"}], ()),
        ({"memories": [TEA]}, ()),
        ([*EMPTY, TEA], ("Passed over 2 without text.",)),
        ({"results": [*EMPTY, TEA]}, ("Passed over 2 without text.",)),
        ({"count": 90, "results": [TEA]}, (f"The file has 1 of 90 memories. {MORE}",)),
        ({"next": "?page=2", "results": [TEA]}, (f"The file has only some of the pages. {MORE}",)),
        ([{"count": 1, "next": "?page=2", "results": [TEA]}, {"count": 1, "results": []}], ()),
    ],
)
async def test_mem0_keeps_its_author_and_says_what_is_missing(
    coordinator, tmp_path, content, remarks
):
    file, (entry,) = await imported(coordinator, tmp_path, "all.json", content)
    assert (file.format, file.remarks) == ("mem0", remarks)
    assert (entry.kind, entry.author, entry.content) == ("fact", "zoe", "Likes tea")


@pytest.mark.parametrize("name", ["out.md", "out.csv"])
async def test_an_export_brings_no_retracted_entry_back(coordinator, memory, tmp_path, name):
    old = await memory.remember("ADR-1: Fire the kiln on Mondays", kind="decision", key="old")
    await memory.remember("ADR-1: Fire the kiln on Fridays", kind="decision")
    await coordinator.retract(old.key, reason="The day changed")
    await coordinator.export(tmp_path / name)
    assert (await coordinator.import_path(tmp_path / name)).added == 0
    await memory.erase(namespace=old.namespace)
    await coordinator.import_path(tmp_path / name)
    current, retracted = sorted(await listed(memory), key=lambda entry: entry.content)
    assert current.content == "ADR-1: Fire the kiln on Fridays"
    assert (retracted.heat, "retracted" in retracted.metadata) == ("forgotten", True)
    assert "Mondays" not in (await coordinator.context("When is the kiln fired?")).text


def test_an_earlier_export_s_forgotten_entries_stay_forgotten():
    notes = read_markdown("## Facts\n- New\n## Facts (forgotten)\n- Old", "out.md")
    assert [(note.kind, note.heat) for note in notes] == [("fact", "hot"), ("fact", "forgotten")]


@on_sqlite
async def test_no_break_spaces_hide_no_box_blank_or_log(coordinator, tmp_path):
    notes = read_markdown("- [ ] Clay\n- [ ] <next thing>".replace(" ", "\u00a0"), "note.md")
    assert [(note.content, note.resolved) for note in notes] == [("Clay", False)]
    file, _ = await imported(coordinator, tmp_path, "log.md", AIDER.replace(" ", "\u00a0"))
    assert (file.format, file.kinds["turn"]) == ("aider", 4)
