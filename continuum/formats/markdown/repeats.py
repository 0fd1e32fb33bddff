"""Merges notes that a bank has twice, such as a decision in a table and again under "Recent"."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from continuum.formats.notes import Note
from continuum.formats.values import words
from continuum.model.entry import Heat, Kind
from continuum.text.sameness import containment, subject_stems

_NUMBERED = frozenset({Kind.DECISION, Kind.LESSON, Kind.QUESTION, Kind.BLOCKER})
_SHARED = 0.25


def merge_repeats(notes: Iterable[Note]) -> list[Note]:
    """Join notes of different sections that share an id and their subject.

    One id used twice in one section, or for two subjects, names two things.
    """
    kept: list[Note] = []
    places: dict[tuple[Kind, str], list[int]] = defaultdict(list)
    for note in notes:
        if note.label and note.kind in _NUMBERED and note.heat is not Heat.FORGOTTEN:
            earlier = places[note.kind, note.label]
            score, place = max(((_overlap(kept[n], note), n) for n in earlier[-8:]), default=(0, 0))
            if score >= _SHARED:
                kept[place] = _joined(kept[place], note)
                continue
            earlier.append(len(kept))
        kept.append(note)
    return kept


def _subject(note: Note) -> set[str]:
    return subject_stems(words(note.content.replace(note.label or "", "", 1)))


def _overlap(one: Note, other: Note) -> float:
    if one.metadata.get("section") == other.metadata.get("section"):
        return 0.0
    return containment(_subject(one), _subject(other))


def _joined(one: Note, other: Note) -> Note:
    """The fuller telling, followed by the other if that adds a word."""
    brief, full = sorted((one, other), key=lambda note: len(note.content))
    adds = set(words(brief.content).split()) - set(words(full.content).split())
    also = brief.content.partition(brief.label or " ")[2].lstrip("*_:\u2013\u2014- ")
    return replace(
        full,
        content=f"{full.content}\n- Also: {also}" if adds else full.content,
        metadata=one.metadata | other.metadata,
        author=full.author or brief.author,
        occurred_at=full.occurred_at or brief.occurred_at,
        resolved=one.resolved or other.resolved,
    )
