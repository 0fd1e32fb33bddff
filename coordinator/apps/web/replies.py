"""Results and errors as JSON. The engine's own types are sent as they are, and give the schemas."""

from collections.abc import Mapping
from http import HTTPStatus
from pathlib import PurePath
from typing import Any

import msgspec
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from continuum import (
    Conflict,
    Entry,
    InvalidInput,
    MissingExtra,
    NotFound,
    OutcomeUnknown,
    QuotaExceeded,
)
from coordinator.budget import Context, ContextLine

_REFERENCE = "#/components/schemas/{name}"
_STATUSES = (
    (NotFound, 404),
    (InvalidInput, 422),
    (Conflict, 409),
    (QuotaExceeded, 429),
    (MissingExtra, 501),
    (OutcomeUnknown, 504),
)
schemas: dict[str, Any] = {}


class Problem(msgspec.Struct):
    """`error` names the kind of fault, and `detail` its cause."""

    error: str
    detail: str


class Prompt(msgspec.Struct):
    """`text` is ready for a prompt, costs `tokens` of the `budget`, and shows `entries`."""

    text: str
    tokens: int
    entries: tuple[Entry, ...]
    budget: int
    lines: tuple[ContextLine, ...]

    @classmethod
    def of(cls, built: Context, budget: int) -> "Prompt":
        return cls(built.text, built.tokens, built.entries, budget, built.lines)


class Refused(HTTPException):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail, {"www-authenticate": "Bearer"} if status == 401 else None)


class TooFast(QuotaExceeded):
    """Past the quota of requests a second. Waiting helps here, unlike with the quotas on size."""


class Json(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return encode(content)


def encode(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=_plain)


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, PurePath):
        return str(value)
    raise NotImplementedError


def returns(kind: Any, *statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for OpenAPI."""
    (schema,), components = msgspec.json.schema_components(
        [kind], ref_template=_REFERENCE, schema_hook=_path_schema
    )
    schemas.update(merged(schemas, components))
    content = {"application/json": {"schema": schema}}
    return {s: {"description": HTTPStatus(s).phrase, "content": content} for s in statuses or [200]}


def merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Schemas by name. Two types of one name would make the description of a route wrong."""
    clashes = [name for name in first.keys() & second.keys() if _differ(first[name], second[name])]
    if clashes:
        raise TypeError(f"The API has two types named {', '.join(sorted(clashes))}: rename one.")
    return {**first, **second}


def _differ(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    if "enum" in one and "enum" in other:  # msgspec and pydantic word the same enum differently
        return set(one["enum"]) != set(other["enum"])
    return one != other


def _path_schema(kind: type) -> dict[str, Any]:
    if not issubclass(kind, PurePath):
        raise NotImplementedError
    return {"type": "string"}


def reply_to(error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return Json(Problem("InvalidInput", _described(error)), 422)
    if isinstance(error, HTTPException):
        name = "TooLarge" if error.status_code == 413 else HTTPStatus(error.status_code).phrase
        return Json(Problem(name.replace(" ", ""), error.detail), error.status_code, error.headers)
    if isinstance(error, TooFast):
        return Json(Problem("QuotaExceeded", _encodable(str(error))), 429, {"retry-after": "1"})
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 503)
    return Json(Problem(type(error).__name__, _encodable(str(error))), status)


def _described(error: RequestValidationError) -> str:
    """Names the fields but never quotes their values, which may be huge."""
    faults = []
    for fault in error.errors()[:5]:
        if fault["type"] == "json_invalid":
            return "The body is not valid JSON."
        if isinstance(fault.get("input"), bytes):
            return "Send the body as JSON, with `Content-Type: application/json`."
        field = ".".join(map(str, fault["loc"][1:])) or "body"
        faults.append(f"{field[:100]}: {fault['msg'][:300]}.")
    return _encodable(" ".join(faults))


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
