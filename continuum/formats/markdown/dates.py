"""Gives notes the day on which they were written, from a heading, front matter or file name."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from continuum.formats import values
from continuum.formats.markdown.outline import front_matter
from continuum.formats.notes import Note
from continuum.model.errors import InvalidInput

_YEAR = r"(?:19|20)\d\d"
# Twelve or fourteen digits are a day and a time, as a Zettelkasten names its notes.
_YEAR_FIRST = re.compile(rf"(?<!\d)({_YEAR})([-_./]?)(\d\d)\2(\d\d)(?:\d{{4}}|\d{{6}})?(?!\d)")
_YEAR_LAST = re.compile(
    rf"\b(?:\d\d?[-./]\d\d?[-./]|\d\d?\w{{0,2}} [a-z]{{3,9}},? |[a-z]{{3,9}} \d\d?\w{{0,2}},? )"
    rf"{_YEAR}\b",
    re.I,
)
# Only these may stand before a heading's date. After other words, it may be a deadline.
_BEFORE_A_DAY = re.compile(
    r"(?:(?:daily|session|notes?|log|journal|diary|memory|entry|standup|meeting|update|status|date"
    r"|for|of|as|\d{1,4}|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun)"
    r"(?: |$))*"
)


def dated(notes: Iterable[Note], path: Path, text: str) -> Iterator[Note]:
    """A note keeps its own date. Others take their nearest heading's, or else the file's."""
    fields = front_matter(text)[0]
    of_file = _day_in(fields.get("date", ""))[1] or _of_path(path)
    of_section = cache(_of_headings)
    for note in notes:
        day = note.occurred_at or of_section(note.metadata.get("section", "")) or of_file
        yield note if day == note.occurred_at else replace(note, occurred_at=day)


def _of_path(path: Path) -> float | None:
    """As in `2026-02-03-standup.md` and `2026/02/03.md`."""
    nested = re.search(rf"(?:^|/)({_YEAR})[-/](\d\d)[-/](\d\d)$", path.with_suffix("").as_posix())
    return _day_in("-".join(nested.groups()) if nested else path.stem)[1]


def _of_headings(section: str) -> float | None:
    for title in reversed(section.split(" > ")):
        before, day = _day_in(title)
        if day and _BEFORE_A_DAY.fullmatch(values.words(before)):
            return day
    return None


def _day_in(text: str) -> tuple[str, float | None]:
    """What stands before the first date, and that date. 01/02/2026 names no certain day."""
    if found := _YEAR_FIRST.search(text) or _YEAR_LAST.search(text):
        written = "-".join(found.group(1, 3, 4)) if found.groups() else found[0]
        with suppress(InvalidInput):
            return text[: found.start()], values.instant("date", written)
    return text, None
