"""Notes on one decision, and lines that only say that nothing is open."""

import pytest

from continuum.formats.markdown.reader import read_markdown
from tests.unit.transfer.test_import import embedded, listed, saved

OPTIONS = """
## Considered Options
* Kafka
* A Postgres table

## Pros and Cons of the Options
### Kafka
* Good, because it scales.
* Bad, because we would have to run it.
"""
NOTES = {
    "MADR": f"""---
status: accepted
---
# Choose a job queue
## Context and Problem Statement
Jobs get lost.
## Decision Drivers
* Few services
{OPTIONS}
## Decision Outcome
Use a Postgres table.
### Consequences
* Bad, because of polling.
""",
    "Nygard": "# 4. Choose a job queue\nDate: 2026-01-05\n## Status\nAccepted\n## Context\n"
    "Kafka is heavy.\n## Decision\nUse a Postgres table.\n## Consequences\n- More polling",
    "numbered": f"# ADR-7: Choose a job queue\n{OPTIONS}\n## 3. Decision\nUse a Postgres table.",
    "recommendation": "# Decision: Choose a job queue\n## Option A: Kafka\n- Scales\n"
    "## Option B: a table\n- Simple\n## Recommendation\nUse a Postgres table.",
    "in a log": "# Decisions\n## Choose a job queue\n### Options\n- Kafka\n- A table\n"
    "### Decision\nUse a Postgres table.",
    "in the heading": f"# Choose a job queue\n{OPTIONS}\n## Decision: Use a Postgres table.",
}


@pytest.mark.parametrize("name", NOTES)
def test_the_outcome_is_the_only_decision(name):
    notes = read_markdown(NOTES[name], "note.md")
    (decision,) = [note for note in notes if note.kind == "decision"]
    assert "Choose a job queue" in decision.content
    assert "Use a Postgres table." in decision.content
    assert "Kafka" not in decision.content
    assert "polling" not in decision.content
    rest = [note for note in notes if note is not decision]
    assert {(note.kind, note.heat) for note in rest} == {("observation", "cold")}
    assert any("Kafka" in note.content for note in rest)


def test_a_superseded_note_says_so_and_open_questions_stay_questions():
    text = NOTES["Nygard"].replace("Accepted", "Superseded by ADR-9")
    notes = read_markdown(f"{text}\n## Open Questions\n- Who owns it?", "note.md")
    assert notes[0].resolved
    assert notes[0].content.endswith("Status: Superseded by ADR-9")
    assert (notes[-1].kind, notes[-1].content) == ("question", "Who owns it?")


def test_options_under_a_label_are_no_decisions():
    text = "## Decisions\n- Use UTC\n\n**Alternatives considered:**\n- Local time"
    kinds = [note.kind for note in read_markdown(text, "note.md")]
    assert kinds == ["decision", "observation"]


@pytest.mark.parametrize("heading", ["Blockers", "Open Questions"])
@pytest.mark.parametrize(
    "text",
    [
        "Nothing open here.",
        "There are no open questions remaining for this phase.",
        "None that I know of",
        "Nothing is blocking us right now",
        "We are not blocked.",
        "We don't have any blockers at the moment.",
        "Zero blockers",
        "No unresolved questions remain — see the design doc.",
        "All questions have been answered.",
        "Everything is resolved as of March.",
        "_This section is intentionally left empty._",
    ],
)
def test_nothing_open_in_any_words(heading, text):
    kinds = {note.kind for note in read_markdown(f"## {heading}\n- {text}", "note.md")}
    assert kinds <= {"status"}


@pytest.mark.parametrize(
    "text",
    [
        "Nothing renders on Safari",
        "No time",
        "We don't know yet",
        "None of the mirrors are up",
        "All resolved except the DNS change",
        "Is there nothing left?",
    ],
)
def test_what_is_open_stays_open(text):
    assert [note.kind for note in read_markdown(f"## Blockers\n- {text}", "x")] == ["blocker"]


WITH_A_STATUS = {
    "sheet.csv": "Project,Decision,Status\nMail,Use Sendgrid,STATUS",
    "list.json": '[{"type": "decision", "content": "Use Sendgrid", "status": "STATUS"}]',
    "table.md": "| Decision | Status |\n|--|--|\n| Use Sendgrid | STATUS |",
    "adr.md": "# ADR-4: Use Sendgrid\n## Status\nSTATUS\n## Decision\nFor all mail.",
    "log.md": "## Decisions\n### Use Sendgrid\n- **Status:** STATUS\n- **Why:** price",
}


@embedded
@pytest.mark.parametrize("name", WITH_A_STATUS)
@pytest.mark.parametrize("status", ["Rejected", "superseded by ADR-9", "Accepted"])
async def test_a_status_can_overrule_a_decision(coordinator, memory, tmp_path, name, status):
    text = WITH_A_STATUS[name].replace("STATUS", status)
    await coordinator.import_path(saved(tmp_path, name, text))
    (entry,) = await listed(memory)
    assert (entry.kind, entry.resolved) == ("decision", status != "Accepted")
    assert status in entry.content or not entry.resolved
    await coordinator.export(tmp_path / "out.csv")
    assert (await coordinator.import_path(tmp_path / "out.csv")).added == 0


@embedded
async def test_a_status_overrules_nothing_else(coordinator, memory, tmp_path):
    await coordinator.import_path(saved(tmp_path, "a.csv", "note,status\nVisa,Rejected"))
    assert [(x.content, x.resolved) for x in await listed(memory)] == [("Visa", False)]


def test_a_heading_alone_can_be_a_decision():
    titles, remarks = ["Use Postgres", "Deploy only on Tuesdays", "Drop the old metrics"], []
    notes = read_markdown("\n## ".join(["# Decisions", *titles]), "note.md", remarks)
    assert [(note.kind, note.content) for note in notes] == [("decision", x) for x in titles]
    assert remarks == []


@pytest.mark.parametrize("title", ["Architecture", "Use Cases", "Never do this", "Keep in mind"])
def test_an_empty_section_is_no_decision(title):
    assert read_markdown(f"# Decisions\n## {title}\n## Open Questions", "note.md") == []


@embedded
@pytest.mark.parametrize("name", ["notes.md", "CLAUDE.md"])
async def test_a_heading_that_is_left_out_is_reported(coordinator, tmp_path, name):
    text = "# Notes\n- Salt\n## Passwords rotate monthly\n## Blockers\n## <Short title>"
    report = await coordinator.import_path(saved(tmp_path, name, text))
    assert report.added == 1
    assert ": 'Passwords rotate monthly' (line 3). " in report.files[0].remarks[0]
