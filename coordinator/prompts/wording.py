"""The words that a prompt shows of one entry, with its date and its speaker. Pure."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from continuum import Kind, Scope
from continuum.formats.markdown.headings import heading_of
from continuum.model import debates, speech
from continuum.model.record import Record
from continuum.text import dates
from continuum.text.sentences import Range
from coordinator.budget import one_line

DATE_TOKENS = 9  # about what a line's bullet, date and end cost
_MOST_DATES = 3
_LISTED_DAYS = 5
_LONGEST_HEADING = 80
_LONGEST_TOPIC = 200
_PLAIN_KEY = re.compile(r"[\w:./~@#+-]+")


@lru_cache(maxsize=16_384)
def _day(at: float, zone: str | None) -> str:
    return dates.day(at, zone).isoformat()


def day_of(record: Record) -> str:
    """In the speaker's time zone."""
    return _day(record.said, record.zone)


def _is_shown(start: int, end: int, ranges: Sequence[Range]) -> bool:
    return not ranges or any(start < last and first < end for first, last in ranges)


def frame_of(record: Record, ranges: Sequence[Range]) -> str:
    """Such as "pasted", if these parts of a turn are not all in the speaker's own voice."""
    frames = [each for each in speech.frames_of(record) if _is_shown(each.start, each.end, ranges)]
    if not frames:
        return ""
    first, last = (ranges[0][0], ranges[-1][1]) if ranges else (0, len(record.content))
    before, after = record.content[first : frames[0].start], record.content[frames[0].end : last]
    return f"partly {frames[0].label}" if (before + after).strip() else frames[0].label


def days_meant(record: Record, ranges: Sequence[Range], now: float) -> list[str]:
    """Such as "tomorrow: 2026-04-07". A day that lay ahead when it was said may be "now past"."""
    notes: list[str] = []
    for start, end, first, last in speech.dates_of(record):
        said, words = speech.day_of(record), one_line(record.content[start:end])
        passed = said < last < dates.day(now, record.zone)
        is_plain = first == last == said or (str(first.year) in words and not passed)
        if _is_shown(start, end, ranges) and not is_plain:
            days = first if first == last else f"{first} to {last}"
            notes.append(f"{words}: {days}{', now past' if passed else ''}")
    return list(dict.fromkeys(notes))[:_MOST_DATES]


def days_said(records: Sequence[Record]) -> list[str]:
    """A note of the days on which these entries said one thing, if those are several."""
    days = sorted({str(day) for record in records for day in speech.days_said(record)})
    if len(days) > _LISTED_DAYS:
        return [f"said on {len(days)} days, from {days[0]} to {days[-1]}"]
    return [f"said on {len(days)} days: {', '.join(days)}"] if len(days) > 1 else []


def speaker_of(record: Record) -> str:
    """Empty for the user, unless the entry is shared: then its reader may be somebody else."""
    if record.author and record.author != "user":
        return record.author
    if record.scope is not Scope.SHARED or record.sources or debates.debate_id_of(record):
        return ""
    return record.profile if record.author or record.profile != "default" else ""


def key_label(record: Record) -> str:
    """A key in brackets. One that could end them, or the line, is a JSON string."""
    key = record.key
    if _PLAIN_KEY.fullmatch(key):
        return f"[{key}]"
    return f"[{json.dumps(key, ensure_ascii=one_line(key) != key)}]"


def of_entry(record: Record) -> str:
    """A pattern's further lines repeat its members. A verdict means little without its topic."""
    if record.kind is Kind.PATTERN and record.sources:
        return record.content.partition("\n")[0]
    if record.metadata and (topic := debates.topic_of(record)):
        question = topic if len(topic) <= _LONGEST_TOPIC else f"{topic[:_LONGEST_TOPIC]} …"
        return f"{question} {debates.conclusion_of(record)}"
    return _under_heading(record, record.content)


def of_ranges(record: Record, ranges: Sequence[Range]) -> tuple[str, list[Range]]:
    """Parts of an entry with a mark where text is left out, and their ranges if that is not all."""
    content = record.content
    if sum(end - start for start, end in ranges) == len(content):
        return of_entry(record), []
    ranges, text, position = sorted(ranges), "", 0
    for start, end in ranges:
        text += ("… " if content[position:start].strip() else "") + content[start:end].strip() + " "
        position = end
    return _under_heading(record, text + "…" if content[position:].strip() else text[:-1]), ranges


def _under_heading(record: Record, text: str) -> str:
    """An imported "Port: 5432" needs the "Production" that it stood under."""
    heading = one_line(heading_of(record))[-_LONGEST_HEADING:] if record.metadata else ""
    if not heading or text.casefold().startswith(heading.casefold()):
        return text
    return f"{heading}: {text}"
