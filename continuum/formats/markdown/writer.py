"""Writes entries as Markdown, whole and with their line breaks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from continuum.model.entry import Heat, Kind
from continuum.model.record import Record
from continuum.model.retirement import is_retired

# The ends of the headings over entries that are out of use. An import reads them too.
FORGOTTEN, RETRACTED = " (forgotten)", " (no longer true)"
_STARTS_BLOCK = re.compile(r"^\d+(?=[.)]\s)|^(?=[#><]|[-+*]\s|[-*_ ]{3,}$|```|~~~|\[[ xX]\])")


def item(record: Record) -> str:
    """Further lines are indented, so that no text can end the item or start a section."""
    first, *rest = record.content.strip().splitlines()
    first = _STARTS_BLOCK.sub(r"\g<0>\\", first, count=1)
    box = "[x] " if record.state.resolved else ""
    return "\n".join([f"- {box}{first}", *(f"  {line}".rstrip() for line in rest)]) + "\n"


def page(title: str, records: Iterable[Record], headings: Mapping[Kind, str]) -> Iterator[str]:
    """A section for each kind, in the order of `headings`, and then the entries out of use."""
    sections: dict[tuple[str, Kind], list[str]] = defaultdict(list)
    for record in records:
        kind = record.kind if record.kind in headings else Kind.OBSERVATION
        forgotten = FORGOTTEN if record.state.heat is Heat.FORGOTTEN else ""
        sections[RETRACTED if is_retired(record) else forgotten, kind].append(item(record))
    yield f"# {' '.join(title.split())}\n"
    for state in ("", FORGOTTEN, RETRACTED):
        for kind, heading in headings.items():
            if listed := sections.get((state, kind)):
                yield f"\n## {heading}{state}\n\n"
                yield from listed
