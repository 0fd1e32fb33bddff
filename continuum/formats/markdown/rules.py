"""Reads the files that tell a coding agent how to work, with the tags that mark their sections."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from continuum.formats.documents import Object, documents
from continuum.formats.files import BadFile
from continuum.formats.markdown.outline import fence_after, front_matter
from continuum.formats.markdown.reader import read_markdown
from continuum.formats.notes import Note
from continuum.model.entry import Heat, Kind

_NAME = r"\w[\w.-]*"
_PHRASE = r"\w[^<>=\"\n]{0,80}"  # people name tags as they name headings: <build tools>
_PLAIN_TAG = re.compile(rf"<(/?) ?({_PHRASE})>")
_ATTRIBUTES = r"(?: [^<>]{0,500})?"
_OPENS = re.compile(rf"<({_NAME})({_ATTRIBUTES})(?<!/)>")
_CLOSES = re.compile(rf"</({_NAME})>$")
_SELF_CLOSING = re.compile(rf"<{_NAME}{_ATTRIBUTES}/>|<\?xml .*\?>|<!\[CDATA\[|\]\]>")
_HEADING = re.compile(r"#{1,6}(?= )")
_HTML = frozenset(
    """
    a b br center code dd del details div dl dt em h1 h2 h3 h4 h5 h6 i img kbd li ol p picture pre
    s script small span strong sub summary sup svg table tbody td th thead tr u ul
    """.split()  # noqa: SIM905
)
_LABELS = frozenset({"title", "name", "version", "author", "created", "updated", "priority"})
_BAD_EXAMPLE = re.compile(r"\b(?:bad|incorrect|wrong|invalid)\b", re.I)

TAG = "rule"  # the hot set puts entries with this tag behind what the user has said
_FILE_NAMES = re.compile(
    r"(?:claude|agents?|gemini)(?:\.local|\.override)?\.md|copilot-instructions\.md|.*\.mdc"
    r"|\.(?:cursor|cline|windsurf)rules"
)
FOLDERS = ((".cursor", "rules"), (".claude", "rules"), (".windsurf", "rules"), (".clinerules",))
_NO_RULE = re.compile(r"@\S+|This file provides guidance to .{0,200}", re.S)
_ENDS_A_THOUGHT = re.compile(r"[.!?)\]\"'`]$")
_WRAPPED_FROM = 60  # characters; a shorter line was not ended by an editor's margin
_SHORT_ITEM = re.compile(rf"[^\W\d].{{0,{_WRAPPED_FROM - 10}}}[^:,]")


def as_markdown(text: str, *, lone_tags: bool = False) -> str:
    """Each tag's line becomes a heading, and `<rule>text</rule>` an item. Lines keep their numbers.

    Only a tag that is closed somewhere counts, so a placeholder such as `<your name>` stays. With
    `lone_tags`, so does one that has a line to itself.
    """
    names = {_key(name) for name in re.findall(rf"</ ?({_PHRASE})>", text)} - _HTML
    if not names and not lone_tags:
        return text
    converter = _Converter(names, lone_tags=lone_tags)
    return "\n".join(map(converter.line, text.split("\n")))


def _key(name: str) -> str:
    """A tag is closed whatever the case of its name, and with spaces for underscores."""
    return re.sub(r"[\W_]+", "_", name.strip()).lower()


class _Converter:
    def __init__(self, names: set[str], *, lone_tags: bool) -> None:
        self._names = names
        self._lone_tags = lone_tags
        self._open: list[tuple[str, int]] = []  # each open tag, with the level of its heading
        self._level = 0  # of the last heading outside all tags
        self._indent: int | None = None  # of the first line after a tag
        self._fence = ""

    def line(self, line: str) -> str:
        was_fenced, self._fence = self._fence, fence_after(line, self._fence)
        if was_fenced or self._fence or not line.strip():
            return self._dedented(line)
        if _SELF_CLOSING.fullmatch(line.strip()):
            return ""
        joined = _PLAIN_TAG.sub(self._in_one_word, line).rstrip()
        bare = joined.lstrip()
        opening, closing = _OPENS.match(bare), _CLOSES.search(bare)
        if opening and _key(opening[1]) in self._names:
            return self._opened(opening, bare[opening.end() :])
        if closing and any(name == _key(closing[1]) for name, _ in self._open):
            words = self._dedented(joined[: -len(closing[0])])
            level = self._close(_key(closing[1]))
            # A heading without a title ends the section.
            return words if words.strip() else "#" * level
        if closing and closing.start() == 0 and _key(closing[1]) in self._names:
            return ""
        lone = _PLAIN_TAG.fullmatch(bare) if self._lone_tags else None
        if lone and _key(lone[2].split()[0]) not in _HTML and not re.search("[@:]", lone[2]):
            return f"{'#' * self._next_level()} {lone[2]}"
        return self._below_open_tags(self._dedented(line))

    def _in_one_word(self, tag: re.Match[str]) -> str:
        name = re.sub(r"\W+", "_", tag[2].strip())
        return f"<{tag[1]}{name}>" if _key(name) in self._names else tag[0]

    def _next_level(self) -> int:
        return min(6, (self._open[-1][1] if self._open else self._level) + 1)

    def _opened(self, tag: re.Match[str], rest: str) -> str:
        self._indent = None
        values = re.findall(r"=[\"']([^\"']*)", tag[2])
        title = " ".join([re.sub(r"[_-]+", " ", tag[1]), *values])
        is_whole = _key(tag[1]) in map(_key, re.findall(rf"</({_NAME})>", rest))
        level = self._next_level()
        if not is_whole:
            self._open.append((_key(tag[1]), level))
        words = re.sub(rf"</?({_NAME}){_ATTRIBUTES}>", self._without_tag, rest).strip()
        if is_whole and (tag[1].lower() in _LABELS or not words):
            return ""
        warning = "Avoid: " if _BAD_EXAMPLE.search(title) else ""
        if is_whole and re.fullmatch(r"do ?n[o' ]?t|never|avoid|forbidden", title, re.I):
            warning = "Avoid: "
        return f"- {warning}{words}" if words else f"{'#' * level} {warning}{title}"

    def _without_tag(self, tag: re.Match[str]) -> str:
        return " " if _key(tag[1]) in self._names else tag[0]

    def _close(self, name: str) -> int:
        self._indent = None
        while True:
            closed, level = self._open.pop()
            if closed == name:
                return level

    def _dedented(self, line: str) -> str:
        """Markdown would take the indented text of a section for code."""
        if not self._open or not line.strip():
            return line
        own = len(line) - len(line.lstrip())
        self._indent = own if self._indent is None else min(self._indent, own)
        return line[self._indent :]

    def _below_open_tags(self, line: str) -> str:
        heading = _HEADING.match(line)
        if heading and not self._open:
            self._level = heading.end()
        elif heading:
            return "#" * min(6, self._open[-1][1] + heading.end()) + line[heading.end() :]
        return line


def is_rule_file(path: Path) -> bool:
    if _FILE_NAMES.fullmatch(path.name.lower()):
        return True
    folders = path.absolute().parts[:-1]
    in_folder = ".clinerules" in folders or any(pair in FOLDERS for pair in pairwise(folders))
    return in_folder and path.suffix.lower() in (".md", ".txt", "")


def read_rules(text: str, name: str, remarks: list[str] | None = None) -> Iterator[Note]:
    """They start warm: the agent reads its own rule files anyway, and there can be hundreds."""
    globs = front_matter(text)[0].get("globs")
    scope = {"globs": globs} if globs else {}
    markdown = as_markdown(text, lone_tags=True)
    for whole in _from_json(text, name) or read_markdown(markdown, name, remarks):
        for note in line_by_line(whole):
            if not _NO_RULE.fullmatch(note.content):
                yield replace(
                    note,
                    kind=Kind.PREFERENCE,
                    heat=Heat.WARM,
                    resolved=False,
                    tags=(*note.tags, TAG),
                    metadata=note.metadata | scope,
                )


def line_by_line(note: Note) -> list[Note]:
    """A paragraph that is really a list without bullets, as a note for each line."""
    lines = note.content.split("\n")
    # A line that ends on a colon introduces the next, and wrapped text runs on in lower case.
    starts_afresh = all(line[:1].isupper() and not line.endswith(":") for line in lines)
    ends_itself = all(
        _ENDS_A_THOUGHT.search(line) or len(line) < _WRAPPED_FROM or ": " in line[:30]
        for line in lines[:-1]
    )
    # Several short lines are a list in lower case too, since no margin is that narrow.
    all_short = len(lines) > 2 and all(map(_SHORT_ITEM.fullmatch, lines))
    if not ((starts_afresh and ends_itself) or all_short):
        return [note]
    return [replace(note, content=line, line=note.line + n) for n, line in enumerate(lines)]


def _from_json(text: str, name: str) -> list[Note]:
    """Some `.cursorrules` are a JSON object. Others only start like one, and are read as text."""
    if not text.lstrip().startswith("{"):
        return []
    try:
        values = list(documents(text, name))
    except BadFile:
        return []
    return [note for line, value in values for note in _leaves(value, "", line)]


def _leaves(value: object, label: str, line: int) -> Iterator[Note]:
    if isinstance(value, Object):
        for field, inner in value.items():
            yield from _leaves(inner, field, value.line)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, label, line)
    elif value is not None and str(value).strip():
        yield Note(f"{label}: {str(value).strip()}", Kind.PREFERENCE, line)
