"""The text of a seed: dated, quoted lines under fixed headings, within a budget. Pure."""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from continuum.model.record import Record
from coordinator.budget import TokenCounter, one_line
from coordinator.prompts import wording

_LONGEST = 1200  # characters of one text
_LONGEST_TOPIC = 200
_LONGEST_DETAIL = 400
_SHORTEST = 80
_MISSES = 5  # items in a row that do not fit, after which the text counts as full


class Section(StrEnum):
    WARNINGS = "## Warnings"
    KNOWLEDGE = "## Validated knowledge"
    DECISIONS = "## Prior decisions"
    DISSENT = "## Dissent"
    PATTERNS = "## Patterns"
    LESSONS = "## Lessons"
    NOTES = "## Notes"


_BY_DATE = (Section.LESSONS, Section.NOTES)


class Item(NamedTuple):
    """One line. `details` follow its text, each a label and a text.

    All texts and the `topic` are stored text, and are quoted. `note` and the labels never are.
    A `spare` line is there only because there was room, and counts no read.
    """

    section: Section
    record: Record
    text: str
    note: str = ""
    topic: str = ""
    details: Sequence[tuple[str, str]] = ()
    spare: bool = False


def _quoted(text: str, length: int) -> str:
    """One JSON string, so that no stored text can end its line or its quotes."""
    flat = one_line(text[: 4 * length])
    whole = len(flat) <= length and len(text) <= 4 * length
    return json.dumps(flat if whole else f"{flat[:length].rstrip()}…", ensure_ascii=False)


def _line(item: Item, length: int) -> str:
    record = item.record
    day = wording.day_of(record)
    plain = one_line(record.key) == record.key
    key = json.dumps(record.key, ensure_ascii=not plain)
    note = f" ({item.note})" if item.note else ""
    topic = f" on {_quoted(item.topic, min(length, _LONGEST_TOPIC))}" if item.topic else ""
    most = min(length, _LONGEST_DETAIL)
    details = "".join(f" {label}: {_quoted(text, most)}" for label, text in item.details)
    return f"- {day} [{key}]{note}{topic}: {_quoted(item.text, length)}{details}"


def _fitted(item: Item, room: int, count: TokenCounter, *, first: bool) -> tuple[str, int] | None:
    """An item's line and its cost. Only the best item is cut shorter to make it fit."""
    length = _LONGEST
    longest = max(map(len, (item.text, item.topic, *(text for _, text in item.details))))
    while (cost := count(line := _line(item, length)) + 1) > room:
        length = min(length, longest) * 2 // 3
        if not first or length < _SHORTEST:
            bare = item._replace(details=())
            return _fitted(bare, room, count, first=first) if item.details else None
    return line, cost


def _joined(lines: Sequence[tuple[Item, str]]) -> tuple[str, list[Item]]:
    pieces: list[str] = []
    shown: list[Item] = []
    for section in Section:
        own = [(item, line) for item, line in lines if item.section is section]
        if section in _BY_DATE:  # so that a later note is read after the one that it corrects
            own.sort(key=lambda each: (each[0].record.said, each[0].record.position))
        if own:
            pieces += [section, *(line for _, line in own)]
            shown += [item for item, _ in own]
    return "\n".join(pieces), shown


def write(items: Sequence[Item], budget: int, count: TokenCounter) -> tuple[str, int, list[Item]]:
    """The text, its tokens, and the items that it shows. `items` come best first."""
    lines: list[tuple[Item, str]] = []
    room, misses, opened = budget, 0, set[Section]()
    verdict_left_out = False
    for item in items:
        if item.topic and verdict_left_out:
            continue  # an older verdict must not stand in for a newer one
        heading = 0 if item.section in opened else count(item.section.value) + 1
        fitted = _fitted(item, room - heading, count, first=not lines)
        if fitted is None:
            misses += 1
            if item.topic and item.section in (Section.KNOWLEDGE, Section.DECISIONS):
                verdict_left_out = True
            if misses == _MISSES:
                break
            continue
        line, cost = fitted
        lines.append((item, line))
        opened.add(item.section)
        room, misses = room - heading - cost, 0
    # A counter need not be additive, so only the count of the whole text is trusted.
    while lines:
        text, shown = _joined(lines)
        tokens = count(text)
        if tokens <= budget:
            return text, tokens, shown
        lines.pop()
    return "", 0, []
