"""The hot set as Markdown: each entry's section and line, and how many of them fit. Pure."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from continuum import Kind
from continuum.model.record import Record
from coordinator.budget import TokenCounter, clipped

TITLE = "# Memory Bank\n"
# One section a kind, so that a line read back from the file has the kind it was written with.
SECTIONS = {
    Kind.STATUS: "Current Status",
    Kind.BLOCKER: "Blockers",
    Kind.ROLE_STATE: "Role States",
    Kind.THREAD: "Active Threads",
    Kind.DECISION: "Decisions",
    Kind.LESSON: "Key Lessons",
    Kind.CORRECTION: "Corrections",
    Kind.PREFERENCE: "Preferences",
    Kind.QUESTION: "Open Questions",
    Kind.PATTERN: "Patterns",
    Kind.METRIC: "Metrics",
    Kind.FACT: "Facts",
    Kind.OBSERVATION: "Observations",
}
LINE_TOKENS = 200
_FRAME_LINES = 5  # the title and the footer
_HEADING_LINES = 3
_MISSES = 50  # after so many entries that do not fit, the bank counts as full
_BLOCK_START = re.compile(
    r"^\d{1,9}(?=[.)](?: |$))"
    r"|^(?=#+(?: |$)|[-+*](?: |$)|[-*_ ]+$|[><]|```|~~~|\[[^\]]*\]:|\[[ xX]\])"
)


class Line(NamedTuple):
    """One entry as the hot set shows it.

    `text` is the list item without its bullet. `whole` is False if the content was cut.
    """

    record: Record
    section: str
    text: str
    whole: bool


def section_of(record: Record) -> str:
    return SECTIONS.get(record.kind, SECTIONS[Kind.OBSERVATION])


def line_of(record: Record, count_tokens: TokenCounter) -> Line:
    """How the bank shows an entry. Nothing in it depends on other entries, reads or time."""
    text, whole = clipped(record.content, LINE_TOKENS, count_tokens)
    text = _BLOCK_START.sub(r"\g<0>\\", text, count=1)
    if record.state.resolved and not text.startswith("~~"):
        text = f"~~{text}~~"
    return Line(record, section_of(record), text, whole)


def cost_in_context(line: Line, count_tokens: TokenCounter) -> int:
    author = f"({line.record.author}) " if line.record.author else ""
    return count_tokens(f"- 2026-03-14 {author}{line.text}\n")


def footer(warm: int, cold: int, *, hot: int = 0) -> str:
    """`hot` counts the hot entries that have no line."""
    left_out = f"{hot:,} hot, " if hot > 0 else ""
    return f"\n---\n\n_Not shown: {left_out}{warm:,} warm and {cold:,} cold entries._\n"


def _heading(section: str) -> str:
    return f"\n## {section}\n\n"


def fitted(
    ranked: Iterable[Record],
    tokens: int,
    lines: int,
    count_tokens: TokenCounter,
    *,
    dated: bool = False,
) -> list[Line]:
    """The lines of a bank within both limits, footer included, taking the best records first.

    With `dated`, each line is charged what it costs in a context, which gives its date and author.
    """
    tokens -= count_tokens(TITLE) + count_tokens(footer(10**9, 10**9))
    lines -= _FRAME_LINES
    taken: list[Line] = []
    opened, misses = set(), 0
    for record in ranked:
        if lines <= 0 or misses == _MISSES:
            break
        line = line_of(record, count_tokens)
        cost = cost_in_context(line, count_tokens) if dated else count_tokens(f"- {line.text}\n")
        height = 1
        if line.section not in opened:
            cost += count_tokens(_heading(line.section))
            height += _HEADING_LINES
        if cost > tokens or height > lines:
            misses += 1
            continue
        tokens, lines = tokens - cost, lines - height
        opened.add(line.section)
        taken.append(line)
    return taken


def in_order(lines: Iterable[Line]) -> list[Line]:
    """By section, and in the order of writing within each."""
    places = {section: place for place, section in enumerate(SECTIONS.values())}
    return sorted(lines, key=lambda x: (places[x.section], x.record.position, x.record.id))


def body(lines: Sequence[Line]) -> str:
    """The bank without its footer."""
    parts, section = [TITLE], None
    for line in in_order(lines):
        if line.section != section:
            parts.append(_heading(section := line.section))
        parts.append(f"- {line.text}\n")
    return "".join(parts)
