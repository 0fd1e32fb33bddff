"""Reads and writes Continuum's own export, a line at a time, so that its size has no limit."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from continuum.formats.backup import lines
from continuum.formats.backup.lines import (
    FORMAT,
    SIGNATURE,
    Counters,
    End,
    GraphPart,
    Header,
    Line,
    Observed,
)
from continuum.formats.files import BadFile, located
from continuum.model import checks
from continuum.model.errors import InvalidInput
from continuum.model.record import Record

LINE_CHARACTERS = 32 * 1024 * 1024

_Copies = lines.Current | lines.Shadowed | lines.Past
_Known = Header | End | Counters | GraphPart | Observed | _Copies
_decode = msgspec.json.Decoder(_Known, strict=False).decode
_encode = msgspec.json.Encoder().encode
_OWN_LINE = re.compile(
    rf'[\s\ufeff]*\{{[^\n]*?"type": ?"(?:{SIGNATURE}"'
    r'|(?:entry|counters|history|shadowed|graph|observed)", ?"namespace")'
)


class Saved(NamedTuple):
    """One key: what readers see, the copies under it, and the durable copy's earlier versions."""

    stack: tuple[Record, ...]
    past: tuple[Record, ...] = ()


Item = Saved | Counters | GraphPart | Observed


def written_by(stack: tuple[Record, ...], profile: str) -> bool:
    """Whether a profile created this key, or wrote the text that readers see."""
    return profile in (stack[0].profile, stack[-1].created_by.profile)


class Writer:
    """Gives the bytes of an export, piece by piece."""

    def __init__(self) -> None:
        self._lines = 0

    def header(self) -> bytes:
        return _encode(Header(FORMAT)) + b"\n"

    def item(self, item: Item) -> bytes:
        found = _lines_of(item) if isinstance(item, Saved) else [item]
        self._lines += len(found)
        return b"".join(_encode(line) + b"\n" for line in found)

    def end(self) -> bytes:
        return _encode(End(self._lines)) + b"\n"


def _lines_of(saved: Saved) -> list[Line]:
    past: list[Line] = [lines.copy_of(record, lines.Past) for record in saved.past]
    if not saved.stack:  # a part of a long history, whose entry follows
        return past
    return [
        *past,
        *(lines.copy_of(record, lines.Shadowed) for record in reversed(saved.stack[1:])),
        lines.copy_of(saved.stack[0], lines.Current),
    ]


def is_backup(head: bytes) -> bool:
    """Also true of an export that lost its header, which must be refused and not read as notes."""
    return bool(_OWN_LINE.match(head.decode(json.detect_encoding(head), "ignore")))


def read_backup(path: Path, check: Callable[[GraphPart], None] | None = None) -> Iterator[Item]:
    """Raises `BadFile` at the first fault, so read it through once before acting on it."""
    past: list[Record] = []
    under: list[Record] = []
    for number, line in _framed(path):
        with located(path, number):
            if isinstance(line, lines.Copy):
                record = lines.record_of(line)
                (past if isinstance(line, lines.Past) else under).append(record)
                if isinstance(line, lines.Current):
                    yield _saved(under, past)
                    past, under = [], []
            elif past or under:
                raise InvalidInput("the lines before this one have lost their entry.")
            elif isinstance(line, Counters):
                yield _checked(line)
            elif isinstance(line, Observed):
                for name in (line.namespace, *filter(None, [line.profile]), *line.marks):
                    checks.name("a name or a mark", name)
                for value in line.values.values():
                    checks.text("the value of a mark", value, checks.QUERY_BYTES)
                yield line
            elif isinstance(line, GraphPart):
                if check:
                    check(line)
                yield line


def _saved(under: list[Record], past: list[Record]) -> Saved:
    stack = tuple(reversed(under))
    if (past or stack[1:]) and len({(x.owner, x.key) for x in (*stack, *past)}) > 1:
        raise InvalidInput("the history before this entry belongs to another.")
    if any(record.durable for record in stack[:-1]):
        raise InvalidInput("only a fast or medium entry can shadow a copy.")
    return Saved(stack, tuple(past))


def _checked(counters: Counters) -> Counters:
    checks.name("namespace", counters.namespace)
    for name in filter(None, [*counters.cycles, *counters.moves]):
        checks.name("a counter's name", name)
    return counters


def _framed(path: Path) -> Iterator[tuple[int, Line]]:
    """The lines, checked against their header and their end. Exports may follow one another."""
    seen: int | None = None
    number = 0
    for number, text in _numbered(path):
        with located(path, number):
            line = _parsed(text)
            if isinstance(line, Header) != (seen is None):
                lacking = "its header line" if seen is None else "the end of the export before"
                raise InvalidInput(f"the file lacks {lacking}.")
            if isinstance(line, Header) and not 1 <= line.format <= FORMAT:
                raise InvalidInput(
                    f"this export has format {line.format}, and this version of Continuum "
                    f"reads up to format {FORMAT}. Upgrade Continuum."
                )
            if isinstance(line, End) and line.lines != seen:
                raise InvalidInput(f"the export had {line.lines:,} lines, and now has {seen:,}.")
        seen = None if isinstance(line, End) else 0 if seen is None else seen + 1
        yield number, line
    if seen is not None or not number:
        raise BadFile(path, number, "the export is cut short: its end line is missing.")


def _parsed(text: str) -> Line:
    if len(text) > LINE_CHARACTERS:
        raise InvalidInput(f"the line is over the limit of {LINE_CHARACTERS:,} characters.")
    try:
        line: Line = _decode(text.lstrip("\ufeff"))
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{str(error)[:200]}.") from None
    except UnicodeError:
        raise InvalidInput("the line is not sound Unicode text.") from None
    except (msgspec.DecodeError, RecursionError):
        cause = "is not valid JSON" if text.endswith("\n") else "is cut short"
        raise InvalidInput(f"the line {cause}.") from None
    return line


def _numbered(path: Path) -> Iterator[tuple[int, str]]:
    with located(path):
        with path.open("rb") as raw:
            codec = json.detect_encoding(raw.read(4))
        number = 0
        with path.open(encoding=codec, errors="surrogateescape") as file:
            try:
                texts = iter(partial(file.readline, LINE_CHARACTERS + 1), "")
                for number, text in enumerate(texts, 1):
                    if text.strip("\x1a \t\n"):
                        yield number, text
            except UnicodeError:
                raise BadFile(path, number + 1, "the text is damaged from about here.") from None
