"""JSON and JSON Lines, parsed so that every object knows the line it starts on."""

import json
import re
from collections.abc import Iterator
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any

from continuum.formats.text import BadFile
from continuum.formats.wording import words

_GAP = re.compile(r"[\s\ufeff\x1e]*")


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
