"""Reads a unified diff: which lines of which files it changes."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_INDEX = re.compile(r"index [0-9a-f]+\.\.([0-9a-f]+)")


@dataclass
class FileDiff:
    """A path is None on the side where the file does not exist.

    Lines are numbered on their own side. A half, such as 7.5, is the gap between two lines at
    which the other side has something more.
    """

    old: str | None = None
    new: str | None = None
    new_blob: str = ""
    old_lines: list[float] = field(default_factory=list)
    new_lines: list[float] = field(default_factory=list)


def _path(text: str, prefixes: tuple[str, ...] = ("a/", "b/")) -> str | None:
    text = text.rstrip("\r").split("\t")[0]
    if len(text) > 1 and text[0] == text[-1] == '"':
        raw = codecs.escape_decode(text[1:-1].encode("utf-8", "replace"), "replace")[0]
        text = raw.decode("utf-8", "replace").replace("\0", "")
    if text == "/dev/null":
        return None
    return text[2:] if text.startswith(prefixes) else text


def _read_hunk(header: re.Match[str], lines: Iterator[str], diff: FileDiff) -> None:
    old, old_left, new, new_left = (int(number or 1) for number in header.groups())
    old, new = old + (not old_left), new + (not new_left)
    while (old_left > 0 or new_left > 0) and (line := next(lines, None)) is not None:
        removed, added = line.startswith("-"), line.startswith("+")
        if line[1:].strip() and (removed or added):
            diff.old_lines.append(old if removed else old - 0.5)
            diff.new_lines.append(new if added else new - 0.5)
        if not line.startswith("\\"):
            old, old_left = old + (not added), old_left - (not added)
            new, new_left = new + (not removed), new_left - (not removed)


def read_diff(text: str) -> list[FileDiff]:
    found: list[FileDiff] = []
    lines, blob, source = iter(text.split("\n")), "", None
    for line in lines:
        if index := _INDEX.match(line):
            blob = index[1]
        elif line.startswith("rename from "):
            source = _path(line[12:], ())
        elif line.startswith("rename to "):
            found.append(FileDiff(source, _path(line[10:], ())))
        elif line.startswith("--- "):
            source = _path(line[4:])
        elif line.startswith("+++ "):
            found.append(FileDiff(source, _path(line[4:]), blob))
            blob = ""
        elif found and (header := _HUNK.match(line)):
            _read_hunk(header, lines, found[-1])
    return found
