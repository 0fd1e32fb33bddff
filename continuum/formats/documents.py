"""JSON and JSON Lines, parsed so that every object knows the line it starts on."""

import json
import re
from collections.abc import Iterator
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any, NoReturn

from continuum.formats.files import BadFile
from continuum.formats.values import words

_GAP = re.compile(r"[\s\ufeff\x1e]*")
_LIST_OPENS = re.compile(r"\s*\[\s*(?=\{)")
_AFTER_ITEM = re.compile(r"\s*([,\]])\s*")


class Object(dict[str, Any]):
    line = 1

    def fields(self) -> dict[str, Any]:
        """Its values under names in which case and separators do not count."""
        return {folded(name): value for name, value in self.items() if value is not None}


def folded(name: str) -> str:
    return words(name).replace(" ", "")


class _Decoder(json.JSONDecoder):
    def __init__(self) -> None:
        super().__init__(strict=False, object_pairs_hook=Object)
        self._line, self._counted = 1, 0
        self.parse_object = self._object
        self.scan_once = py_make_scanner(self)  # the C scanner does not call `parse_object`

    def _object(self, at: tuple[str, int], *rest: Any) -> tuple[Object, int]:
        text, start = at
        line = self._line = self._line + text.count("\n", self._counted, start)
        self._counted = start
        found, end = JSONObject(at, *rest)
        found.line = line
        return found, end


def documents(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each value of the file with its line: one for JSON, one a line for JSON Lines."""
    decoder, end, start, line = _Decoder(), 0, 0, 1
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _invalid(text, name, line, start, error) from None
        except (RecursionError, ValueError):
            raise BadFile(name, line, "the JSON is too deep, or a number too long.") from None
        yield line, value


def records(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or each item of a top-level list, with its line.

    A list is parsed an item at a time, so that a large export never stands whole in memory.
    """
    opening = _LIST_OPENS.match(text)
    if opening is None:
        for line, value in documents(text, name):
            yield from _items(line, value)
        return
    decoder, at = _Decoder(), opening.end()
    while True:
        try:
            value, at = decoder.raw_decode(text, at)
        except (RecursionError, ValueError):
            _explain(text, name)
        yield value.line if isinstance(value, Object) else text.count("\n", 0, at) + 1, value
        after = _AFTER_ITEM.match(text, at)
        if after is None:
            _explain(text, name)
        at = after.end()
        if after[1] == "]":
            break
    # Further lists may follow, one a line. Blank lines keep the numbering.
    for line, value in documents("\n" * text.count("\n", 0, at) + text[at:], name):
        yield from _items(line, value)


def _items(line: int, value: object) -> Iterator[tuple[int, Any]]:
    for each in value if isinstance(value, list) else [value]:
        yield each.line if isinstance(each, Object) else line, each


def _explain(text: str, name: str) -> NoReturn:
    """Parsing the text whole finds the same fault, and words it."""
    next(documents(text, name))
    raise BadFile(name, None, "this is not valid JSON.")


def _invalid(text: str, name: str, line: int, start: int, error: json.JSONDecodeError) -> BadFile:
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    if not text[error.pos :].strip():
        cause = "it ends too early"
    # In JSON Lines a broken line is noticed only on the next, so name the one that it began on.
    one_a_line = re.match(r'\{ ?"', text[start : start + 3]) and text.startswith(
        "\n{", text.find("\n", start)
    )
    where = line if one_a_line else min(error.lineno, text.rstrip().count("\n") + 1)
    return BadFile(name, where, f"this is not valid JSON: {cause[0].lower()}{cause[1:]}.")
