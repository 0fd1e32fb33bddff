"""Writes entries as Markdown, whole and with their line breaks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from continuum.formats.markdown import chat
from continuum.model import speech, turns
from continuum.model.ageing import DISUSED, is_archived, level
from continuum.model.entry import Kind
from continuum.model.record import Life, Record
from continuum.model.retirement import is_retired

# The ends of the headings over entries that are out of use. An import reads them too.
FORGOTTEN, RETRACTED = " (forgotten)", " (no longer true)"
LONG_UNREAD = " (long unread)"  # forgotten for disuse, and so still found
# The same for findings that must not outlast their conversation or deadline, which a page lacks.
PASSING = " (for one conversation or a set time)"
_STARTS_BLOCK = re.compile(r"^\d+(?=[.)]\s)|^(?=[#><]|[-+*]\s|[-*_ ]{3,}$|```|~~~|\[[ xX]\])")


def item(record: Record) -> str:
    """Further lines are indented, so that no text can end the item or start a section."""
    first, *rest = record.content.strip().splitlines()
    if record.is_turn:
        first = chat.speaker(record) + first
    first = _STARTS_BLOCK.sub(r"\g<0>\\", first, count=1)
    box = "[x] " if record.state.resolved else ""
    return "\n".join([f"- {box}{first}", *(f"  {line}".rstrip() for line in rest)]) + "\n"


def _state(record: Record) -> str:
    if is_retired(record):
        return RETRACTED
    if is_archived(record) or not record.in_prompts:
        return FORGOTTEN
    ends = record.state.life is Life.FIXED or speech.CONVERSATION in record.tags
    if ends and turns.EXTRACTED in record.tags:
        return PASSING
    return LONG_UNREAD if level(record.state) == DISUSED else ""


def page(title: str, records: Iterable[Record], headings: Mapping[Kind, str]) -> Iterator[str]:
    """A section for each kind, in the order of `headings`, and for each day's turns.

    The entries that are out of use come last.
    """
    sections: dict[tuple[str, str], list[str]] = defaultdict(list)
    for record in records:
        kind = record.kind if record.kind in headings else Kind.OBSERVATION
        heading = chat.heading(record) if record.is_turn else headings[kind]
        sections[_state(record), heading].append(item(record))
    days = sorted({heading for _, heading in sections}.difference(headings.values()))
    yield f"# {' '.join(title.split())}\n"
    for state in ("", PASSING, LONG_UNREAD, FORGOTTEN, RETRACTED):
        for heading in (*headings.values(), *days):
            if listed := sections.get((state, heading)):
                yield f"\n## {heading}{state}\n\n"
                yield from listed
