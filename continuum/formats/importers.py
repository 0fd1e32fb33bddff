"""The table of importers: for each format, how a file of it is recognised and how it is read.

A new format is a module with its reader, a member of `Format`, and a row of `IMPORTERS`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from continuum.formats import owners, sheet
from continuum.formats.documents import Object, records
from continuum.formats.files import BadFile, read_text
from continuum.formats.markdown import chat, dates, importance, rules
from continuum.formats.markdown.reader import read_markdown
from continuum.formats.markdown.repeats import merge_repeats
from continuum.formats.notes import Conversation, Note
from continuum.formats.tools import aider, arc, chats, claude_memory, gemini, letta, mcp, mem0
from continuum.formats.values import DateOrder
from continuum.model.entry import Heat

Found = Iterable[Note | Conversation]


class Format(StrEnum):
    MARKDOWN = "markdown"
    CSV = "csv"
    ARC = "arc"
    MCP = "mcp"
    CONTINUUM = "continuum"
    RULES = "rules"
    CHATGPT = "chatgpt"
    CLAUDE = "claude"
    LETTA = "letta"
    MEM0 = "mem0"
    TRANSCRIPT = "transcript"
    AIDER = "aider"


class Options(NamedTuple):
    format: Format | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class File:
    """A file's text, with what the user said about it. A reader may add `remarks` for the user."""

    path: Path
    text: str
    options: Options
    remarks: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def records(self) -> list[tuple[int, object]]:
        """For JSON and JSON Lines: each top-level value or list item, with its line."""
        return list(records(self.text, self.name))

    @cached_property
    def first_record(self) -> object:
        return next(records(self.text, self.name), (1, None))[1]


class Importer(NamedTuple):
    """A file is this format's if it has one of `suffixes`, or else if `recognises` says so.

    `recognises` is asked only about JSON if `json` is set, and only about other text if it is not.
    """

    read: Callable[[File], Found]
    recognises: Callable[[File], bool]
    suffixes: tuple[str, ...] = ()
    json: bool = False


def _read_markdown(file: File) -> Iterable[Note]:
    found = read_markdown(rules.as_markdown(file.text), file.name, file.remarks)
    pages = owners.by_page(found, file.text)
    notes = [note for page in pages for note in merge_repeats(page)]
    # Forgotten ones come last, so that a text which the file has both ways stays in use.
    notes.sort(key=lambda note: note.heat is Heat.FORGOTTEN)
    notes = list(map(chat.as_turn, dates.dated(notes, file.path, file.text)))
    beside = file.path.with_name(importance.FILE_NAME)
    uses = {}
    if beside.is_file():
        uses = importance.read_importance(read_text(beside, file.options.encoding), str(beside))
    return importance.with_use(notes, uses)


def _read_csv(file: File) -> Iterable[Note]:
    return sheet.read_csv(file.text, file.name, file.options.date_order)


def _read_mcp(file: File) -> Iterator[Note]:
    foreign: Counter[str] = Counter()
    for line, record in file.records:
        sort = mcp.foreign_type(record)
        if sort is not None:
            foreign[sort] += 1
        elif isinstance(record, Object) and mcp.is_mcp(record):
            yield from mcp.read_mcp(record, file.name)
        else:
            raise BadFile(file.name, line, "this is not an entity or a relation.")
    file.remarks.extend(f"Passed over {n:,} of type {sort!r}." for sort, n in foreign.items())


def _is_claudes(record: object) -> bool:
    return chats.is_claude(record) or claude_memory.is_memory(record)


def _read_claudes(record: Object, name: str) -> Found:
    """An organisation's export has the conversations and the memory of each of its accounts."""
    account = record.get("account")
    named = account.get("uuid") if isinstance(account, dict) else record.get("account_uuid")
    user = owners.user_named(named)
    if chats.is_claude(record):
        return (chat._replace(user=user) for chat in chats.read_claude(record, name))
    return (replace(note, user=user) for note in claude_memory.read_memory(record, name))


def _is_transcript(file: File) -> bool:
    return gemini.is_session(file.first_record) or chats.is_transcript([r for _, r in file.records])


def _read_transcript(file: File) -> Iterable[Conversation]:
    if gemini.is_session(file.first_record):
        return [gemini.read_session(file.records, file.name)]
    return chats.read_transcript(file.records, file.name)


def _each(
    is_record: Callable[[object], bool], read_record: Callable[[Object, str], Found], expected: str
) -> Callable[[File], Found]:
    """A reader of JSON whose records must all be of one sort."""

    def read(file: File) -> Found:
        for line, record in records(file.text, file.name):
            if not isinstance(record, Object) or not is_record(record):
                raise BadFile(file.name, line, f"this is not {expected}.")
            yield from read_record(record, file.name)

    return read


def _first(is_record: Callable[[object], bool]) -> Callable[[File], bool]:
    return lambda file: is_record(file.first_record)


def _any(is_record: Callable[[object], bool]) -> Callable[[File], bool]:
    return lambda file: any(is_record(record) for _, record in file.records)


# The first row that recognises a file reads it, so the formats that accept the most come last.
# An export is not here: it gives whole entries, not notes, and `backup` streams it.
IMPORTERS: dict[Format, Importer] = {
    Format.CHATGPT: Importer(
        _each(chats.is_chatgpt, chats.read_chatgpt, "a conversation with a mapping"),
        _first(chats.is_chatgpt),
        json=True,
    ),
    Format.CLAUDE: Importer(
        _each(_is_claudes, _read_claudes, "a conversation with chat_messages, or Claude's memory"),
        _first(_is_claudes),
        json=True,
    ),
    Format.LETTA: Importer(
        _each(letta.is_letta, letta.read_letta, "an agent file, with agents and blocks"),
        _first(letta.is_letta),
        suffixes=(".af",),
        json=True,
    ),
    Format.MEM0: Importer(
        lambda file: mem0.read_mem0(records(file.text, file.name), file.name, file.remarks),
        _first(mem0.is_mem0),
        json=True,
    ),
    Format.TRANSCRIPT: Importer(_read_transcript, _is_transcript, json=True),
    Format.MCP: Importer(_read_mcp, _any(mcp.is_mcp), json=True),
    Format.ARC: Importer(
        _each(arc.is_arc, arc.read_arc, "an entry with a content"), _any(arc.is_arc), json=True
    ),
    Format.RULES: Importer(
        lambda file: rules.read_rules(file.text, file.name, file.remarks),
        lambda file: rules.is_rule_file(file.path),
    ),
    Format.AIDER: Importer(
        lambda file: aider.read_aider(file.text), lambda file: aider.is_aider(file.text)
    ),
    Format.CSV: Importer(_read_csv, lambda file: sheet.is_csv(file.text), (".csv", ".tsv")),
    Format.MARKDOWN: Importer(_read_markdown, lambda file: True, (".md", ".markdown", ".mdx")),
}
