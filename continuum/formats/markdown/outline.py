"""Markdown as a tree of sections, whose blocks keep the text as it was written."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from continuum.formats.files import BadFile

if TYPE_CHECKING:
    from markdown_it.token import Token

_MARKER = re.compile(r"\s*(?:[-+*]|\d{1,9}[.)])(?:[ \t]{1,4}|$)")
_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n((?:[\w-]+:.*\n)(?:(?:\w[\w-]*:|[ \t#-]).*\n|\n)*?)---\s"
)
_FENCE = re.compile(r"\s*+(?:(?:[-+*]|\d{1,9}[.)]) +)?(`{3,}+(?!.*`)|~{3,}+)(.*)")
# Coding agents mark the two halves of an edit as Git marks those of a conflict.
_CONFLICT = re.compile(r"(?:<{7}|>{7}) (?!(?:SEARCH|REPLACE|ORIGINAL|UPDATED)\s*$)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_LAYOUT = re.compile(r"</?(?:details|summary|div|p|br|hr|center|a|img|b|strong)\b[^<>]*>", re.I)
# What people type for a heading or a bullet, and a strict parser takes for prose.
_REPAIRS = (
    (re.compile(r"^(#{1,6})[\u00a0\u3000]+"), r"\1 "),
    (re.compile(r"^(#{2,6})(?=[^\s#])"), r"\1 "),
    (re.compile(r"^(\s*)(?:[•◦▪●‣・]\s*|[\u2013\u2014]\s+(?=\S)|[-*+][\u00a0\u3000]+)"), r"\1- "),
    (re.compile(r"^(\s*\d+[.)])[\u00a0\u3000]+"), r"\1 "),
    (re.compile(r"^-(?=[^\W\d_]|\*\*)"), "- "),
)


class Block(NamedTuple):
    form: Literal["item", "row", "head", "prose", "quote", "code", "rule"]
    line: int
    text: str


@dataclass
class Section:
    title: str
    level: int
    line: int
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)
    source: list[str] = field(default_factory=list)  # its own lines, without its children's

    def body(self) -> str:
        """All that stands under the heading, with deeper headings in bold."""
        own = re.sub(r"\n[-*_]{3,}$", "", "\n".join(["", *self.source]).rstrip()).rstrip()
        parts = [own.strip("\n"), *(f"**{each.title}**\n{each.body()}" for each in self.children)]
        return "\n".join(filter(None, parts)).rstrip()


def front_matter(text: str) -> tuple[dict[str, str], str]:
    """The plain fields of a YAML header, and the text with blank lines in the header's place."""
    match = _FRONT_MATTER.match(text + "\n")
    if not match:
        return {}, text
    pairs = re.findall(r"^[ \t]*([\w-]+):[ \t]*(\S.*)$", match[1], re.M)
    fields = {name.lower(): value.strip().strip("\"'") for name, value in pairs}
    return fields, "\n" * match[0].count("\n") + text[match.end() :]


def outline(text: str, name: str) -> Section:
    from markdown_it import MarkdownIt

    lines = list(_repaired(textwrap.dedent(text).split("\n"), name))
    parser = MarkdownIt("commonmark").enable("table").disable(["reference", "inline"])
    tokens = parser.parse("\n".join(lines))
    path = [Section("", 0, 0)]
    start = 0
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        if token.type == "heading_open" and token.level == 0:
            path[-1].source, start = lines[start : token.map[0]], token.map[1]
            section = Section(tokens[index + 1].content, int(token.tag[1]), token.map[0] + 1)
            while path[-1].level >= section.level:
                path.pop()
            path[-1].children.append(section)
            path.append(section)
        else:
            path[-1].blocks += _blocks(token, token.map, lines)
    path[-1].source = lines[start:]
    return path[0]


def fence_after(line: str, fence: str) -> str:
    """The code fence that is open after a line, given the one that was open before, or ""."""
    found = _FENCE.match(line)
    if found and not fence:
        return found[1]
    return "" if found and found[1].startswith(fence) and not found[2].strip() else fence


def _repaired(lines: list[str], name: str) -> Iterator[str]:
    fence = ""
    for number, line in enumerate(lines, 1):
        fence = fence_after(line, fence)
        if not fence:
            if _CONFLICT.match(line):
                raise BadFile(name, number, "there is a merge conflict. Resolve it first.")
            line = line.lstrip("\ufeff\u200b").rstrip()
            for pattern, fixed in _REPAIRS:
                line = pattern.sub(fixed, line)
        yield line


def _blocks(token: "Token", span: list[int], lines: list[str]) -> Iterator[Block]:
    if token.level != (1 if token.type == "list_item_open" else 0):
        return
    own, line = lines[span[0] : span[1]], span[0] + 1
    text = "\n".join(own).strip()
    match token.type:
        case "list_item_open":
            yield Block("item", line, item_text(own))
        case "table_open":
            yield Block("head", line, own[0])
            yield from (Block("row", n, row) for n, row in enumerate(own[2:], line + 2))
        case "paragraph_open" if all(row.lstrip().startswith("|") for row in own):
            yield from (Block("row", n, row) for n, row in enumerate(own, line))
        case "paragraph_open":
            yield Block("prose", line, text)
        case "blockquote_open":
            yield Block("quote", line, re.sub(r"(?m)^ {0,3}> ?", "", text).strip())
        case "code_block" if _MARKER.match(own[0]):  # a list that was indented too far
            yield from items(textwrap.dedent("\n".join(own)), line)
        case "fence" | "code_block":
            yield Block("code", line, "\n".join(own).rstrip())
        case "html_block" if shown := _LAYOUT.sub("", _COMMENT.sub("", text)).strip():
            yield from items(shown, line) if _MARKER.match(shown) else [Block("quote", line, shown)]
        case "hr":
            yield Block("rule", line, "")


def item_text(lines: list[str]) -> str:
    """A list item without its marker, and its further lines without the marker's indent."""
    marker = _MARKER.match(lines[0])
    width = marker.end() if marker else 0
    rest = (re.sub(rf"^(?: {{1,{max(width, 1)}}}|\t)", "", line) for line in lines[1:])
    return "\n".join([lines[0][width:], *rest]).strip()


def items(text: str, line: int) -> Iterator[Block]:
    """The outermost items of a list that starts on `line`."""
    lines = text.split("\n")
    starts = [n for n, own in enumerate(lines) if not n or (_MARKER.match(own) and own[0].strip())]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        yield Block("item", line + start, item_text(lines[start:end]))
