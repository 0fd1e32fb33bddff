from pathlib import Path

import pytest

from continuum.formats.files import BadFile
from continuum.formats.markdown.headings import topic_of
from continuum.formats.markdown.reader import read_markdown
from continuum.formats.markdown.repeats import merge_repeats
from coordinator.heat.bank_text import SECTIONS

BANK = (Path(__file__).parent / "samples/bank.md").read_text("utf-8")


def read(text):
    notes = merge_repeats(read_markdown(text, "bank.md"))
    return [f"{'~' * note.resolved}{note.kind}: {note.content}" for note in notes]


def test_a_bank_gives_one_entry_for_each_thing_that_it_says():
    assert read(BANK) == [
        "observation: Kept by the agents that build the ferry timetable service.",
        "status: Release 2 is in review",
        "blocker: **Tide feed** returns 403 since Monday",
        "~blocker: ~~Staging disk is full~~ **RESOLVED:** logs now rotate",
        "decision: DEC-2: Cache timetables in Redis — Rationale: The feed is slow\n"
        "- Also: Timetables are cached in Redis (ten minutes)",
        "decision: DEC-1: Store times in UTC — Rationale: Ports span zones",
        "decision: DEC-2: Ship on Tuesdays — Rationale: Support is in",
        "observation: _Older decisions are in the archive._",
        "role_state: 🛠️ Backend — The Stoker\n- **Last:** Added the berth table\n"
        "- **Next:** Index the sailings",
        "thread: **Backend → Design:** the café menu needs a field for allergens",
        "~thread: Agree on the ticket format",
        "question: Do we sell tickets for dogs?",
        "lesson: Retry the tide feed with jitter\n- Three tries were enough",
        "lesson: Never deploy during a storm warning",
        "metric: **Tests:** 1,204",
        "observation: The night ferry may get a second deck.",
    ]


@pytest.mark.parametrize(
    ("heading", "kind"),
    [
        *((heading, kind) for kind, heading in SECTIONS.items()),
        ("🚨 BLOCKERS & RISKS:", "blocker"),
        ("3. Decision Log (2026)", "decision"),
        ("Active Decisions and Considerations", "decision"),
        ("Evolution of Project Decisions", "decision"),
        ("**Lessons from production**", "lesson"),
        ("Learnings and Project Insights", "lesson"),
        ("What’s Left to Build", "thread"),
        ("Open Questions/Issues", "question"),
        ("Known Issues", "blocker"),
        ("User Preferences", "preference"),
        ("次のステップ", "thread"),
        ("Offene Fragen", "question"),
        ("Decision tree classifier", None),
        ("Thread pool sizing", None),
        ("Metrics endpoint", None),
    ],
)
def test_a_heading_names_its_kind(heading, kind):
    topic = topic_of(heading)
    assert (topic and topic.kind) == kind


@pytest.mark.parametrize(
    "text",
    [
        *("(none yet)", "None 🎉", "_None at this time._", "N/A", "—", "TBD", "No blockers ✅"),
        *("No active blockers currently", "[List the blockers]", "**None.**", "なし", "..."),
    ],
)
def test_a_placeholder_is_not_an_entry(text):
    assert read(f"## Blockers\n- {text}") == read(f"## Blockers\n\n{text}") == []


@pytest.mark.parametrize(
    "text",
    [
        "None of the tests pass",
        "No access to staging",
        "Nothing builds on ARM",
        "NOT RESOLVED: DNS",
    ],
)
def test_a_real_blocker_may_sound_like_none(text):
    assert read(f"## Blockers\n- {text}") == [f"blocker: {text}"]


SHAPES = {
    "a denial with a remark": (
        "## Blockers\n- None — the feed is back",
        ["status: None — the feed is back"],
    ),
    "underlined headings": ("Decisions\n=========\n* Use UTC", ["decision: Use UTC"]),
    "typed without spaces": ("##Decisions\n-Use UTC", ["decision: Use UTC"]),
    "pasted bullets": ("##\u00a0Lessons\n• Test\n• Rest", ["lesson: Test", "lesson: Rest"]),
    "an indented list": ("## Lessons\n\n    - Test\n    - Rest", ["lesson: Test", "lesson: Rest"]),
    "bold lines as headings": (
        "**Decisions:**\n- Use UTC\n\nBlockers:\n- DNS",
        ["decision: Use UTC", "blocker: DNS"],
    ),
    "bullets as headings": ("- Blockers:\n  - DNS\n  - TLS", ["blocker: DNS", "blocker: TLS"]),
    "a decision as a subsection": (
        "## Decisions\n### Use UTC\n- **Status:** accepted\n- **Why:** zones\n### Testing\n- Fuzz",
        ["decision: Use UTC\n- **Status:** accepted\n- **Why:** zones", "decision: Fuzz"],
    ),
    "a decision record": (
        "# ADR-4: Use UTC\n## Context\nPorts span zones.\n## Decision\nUTC.",
        ["decision: ADR-4: Use UTC\n**Context**\nPorts span zones.\n**Decision**\nUTC."],
    ),
    "a dated log": (
        "# Decision Log\n[2026-03-01] - Use UTC\n[2026-03-02] - Use Redis",
        ["decision: [2026-03-01] - Use UTC", "decision: [2026-03-02] - Use Redis"],
    ),
    "lessons grouped by subject": (
        "## Lessons\n### Test patterns\n- Seed the fuzzer\n### Empty group",
        ["lesson: Seed the fuzzer"],
    ),
    "a resolved group": (
        "## Blockers\n### Resolved\n- DNS\n### Open\n- TLS",
        ["~blocker: DNS", "blocker: TLS"],
    ),
    "rows after a gap, and a stray bar": (
        "## Lessons\n| # | Lesson |\n|---|---|\n| 1 | Pipe `a|b` | twice |\n\n| 2 | Rest |",
        ["lesson: Pipe `a|b` — twice", "lesson: Rest"],
    ),
    "roles in a table": (
        "## Role State\n| Role | Next |\n|--|--|\n| QA | Fuzz |",
        ["role_state: QA — Next: Fuzz"],
    ),
    "one id for two subjects": (
        "## Recent decisions\n- D-1: Ship weekly\n## Decisions\n- D-1: Adopt Postgres",
        ["decision: D-1: Ship weekly", "decision: D-1: Adopt Postgres"],
    ),
    "code is not structure": (
        "## Setup\nRun:\n```\n## Blockers\n-x\n```",
        ["observation: Run:\n```\n## Blockers\n-x\n```"],
    ),
    "comments and folds": (
        "## Lessons\n<!-- add yours -->\n<details>\n\n- Rest\n\n</details>",
        ["lesson: Rest"],
    ),
    "a Cline file": (
        "# Active Context\n## Current Work Focus\nThe timetable.\n## Next Steps\n1. Fares\n"
        "## Important Patterns and Preferences\n- Small commits",
        ["status: The timetable.", "thread: Fares", "pattern: Small commits"],
    ),
    "an index of notes": (
        "# Memory\n- [Fares](fares.md) — how they round",
        ["observation: [Fares](fares.md) — how they round"],
    ),
    "a file that is one memory": (
        "---\nname: units\ndescription: Use knots\ntype: feedback\n---\nNot km/h.\n\n**Why:** crew",
        ["correction: Use knots\nNot km/h.\n\n**Why:** crew"],
    ),
    "items that need their heading": (
        "# Never Late Ferries\n## Anti-patterns\n- Globals\n## Git\nNever do these:\n- Force push",
        ["pattern: Anti-patterns: Globals", "observation: Never do these: Force push"],
    ),
    "values that only look unfilled": (
        "## Facts\n- Tests: ✅\n- Ports: [north, south]\n- **Owner:**\n- Next: —",
        ["fact: Tests: ✅", "fact: Ports: [north, south]"],
    ),
    "a bold rule above a list": (
        "**Always board the cars first**\n- Then bikes",
        ["observation: **Always board the cars first**", "observation: Then bikes"],
    ),
    "other front matter": ("---\ntitle: x\n---\n## Facts\n- Salt", ["fact: Salt"]),
    "a link definition": (
        "[tide]: https://example.org",
        ["observation: [tide]: https://example.org"],
    ),
}


@pytest.mark.parametrize(("text", "entries"), SHAPES.values(), ids=SHAPES)
def test_ways_of_writing(text, entries):
    assert read(text) == entries


def test_the_case_of_headings_changes_no_kind():
    loud = "\n".join(x.upper() if x.startswith("#") else x for x in BANK.split("\n"))
    assert [x.lower() for x in read(loud)] == [x.lower() for x in read(BANK)]


def test_a_merge_conflict_is_refused():
    with pytest.raises(BadFile, match=r"bank\.md, line 2: there is a merge conflict"):
        read("## Lessons\n<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> other\n")


def test_an_item_names_its_own_kind_where_no_heading_does():
    diary = (
        "## 2025-03-04\n- Decision: drop Node 18\n- **TODO:** move the cron jobs\n- Port: 5433\n\n"
        "**Decisions:**\n- Use Drizzle\n\n**Blockers:** no Stripe keys\n\n**Blocker:** none\n\n"
        "## Observations\n- Decision: a word that Ana likes\n"
    )
    assert read(diary) == [
        "decision: Decision: drop Node 18",
        "thread: **TODO:** move the cron jobs",
        "observation: Port: 5433",
        "decision: Use Drizzle",
        "blocker: **Blockers:** no Stripe keys",
        "status: **Blocker:** none",
        "observation: Decision: a word that Ana likes",
    ]


def test_a_table_of_contents_is_no_memory():
    text = "- [Setup](#setup)\n  1. [Keys](#keys)\n- [Auth](auth.md)\n- [Keys](#keys) rotate\n"
    assert read(text) == ["observation: [Auth](auth.md)", "observation: [Keys](#keys) rotate"]


@pytest.mark.parametrize(
    ("heading", "kind"),
    [
        ("Pending Decisions", "question"),
        ("Decisions to make", "question"),
        ("Open design decisions", "question"),
        ("Open source decisions", "decision"),
        ("Non-blocking issues", "observation"),
    ],
)
def test_a_heading_can_deny_its_noun(heading, kind):
    assert read(f"## {heading}\n- Kafka") == [f"{kind}: Kafka"]


@pytest.mark.parametrize("status", ["Fixed in 2.1", "✅ Done (3 May)", "Won't fix", "✅"])
def test_a_status_cell_closes_its_row(status):
    table = f"## Blockers\n| What | Status |\n|-|-|\n| Tax | {status} |\n| Cart | Not fixed |\n"
    assert [note[0] == "~" for note in read(table)] == [True, False]
