"""Turns in a Markdown export: under a heading for their day, each after its speaker."""

import re

from msgspec.structs import replace

from continuum.formats.notes import Note
from continuum.model import speech, turns
from continuum.model.entry import Heat
from continuum.model.record import Record

_HEADING = "Conversation Turns"
_SECTION = re.compile(rf"(?:^| > )\d{{4}}-\d\d-\d\d {_HEADING}(?: \([^()]*\))?$")
_SPEAKER = re.compile(r"\*\*(?:(?P<name>.+?), )??(?P<role>\w+)(?: \((?P<frame>[^()]+)\))?:\*\* ")


def heading(turn: Record) -> str:
    return f"{speech.day_of(turn)} {_HEADING}"


def is_section(section: str) -> bool:
    return _SECTION.search(section) is not None


def speaker(turn: Record) -> str:
    """Such as "**user:** ", or with a name and a frame "**Ana, user (role-play):** "."""
    who = ", ".join(filter(None, [turn.speaker, turn.speaker_role]))
    return f"**{who} ({turn.frame}):** " if turn.frame else f"**{who}:** "


def as_turn(note: Note) -> Note:
    """A turn, if the note was written as one. Its heading must have given it its date already."""
    if not is_section(note.metadata.get("section", "")):
        return note
    metadata = {name: value for name, value in note.metadata.items() if name != "section"}
    note = replace(note, metadata=metadata, heat=Heat.WARM if note.heat is Heat.HOT else note.heat)
    if not (said := _SPEAKER.match(note.content)):
        return note
    return replace(
        note,
        content=note.content[said.end() :],
        is_turn=True,
        tags=(turns.TURN,),
        author=said["name"] or said["role"],
        role=said["name"] and said["role"],
        frame=said["frame"],
    )
