"""Memory in and out: a file by upload or download, and what a conversation holds."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Annotated, Any, BinaryIO, Literal, cast
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from pydantic import Field, StrictBool
from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse

from continuum import Scope
from continuum.formats.files import NeedsOption
from continuum.formats.sources import Format, Options
from continuum.model import checks
from coordinator.admin.uploads import import_upload
from coordinator.apps.web.bodies import Body, Many
from coordinator.apps.web.callers import Caller, View
from coordinator.apps.web.replies import Json, Problem, Refused, returns
from coordinator.extraction import ExtractReport
from coordinator.observations import ForgetReport, Observation
from coordinator.transfer.reports import ImportReport
from coordinator.transfer.selection import Bounds

router = APIRouter(tags=["transfer"])
_PIECE = 256 * 1024
_FILE = {"schema": {"type": "string", "format": "binary"}}
_DOWNLOADS = {
    "jsonl": ("application/x-ndjson", "jsonl"),
    "csv": ("text/csv", "csv"),
    "markdown": ("text/markdown", "md"),
}


class Transcript(Body):
    """`messages` have the shape of any major API. `source` is only a label for the findings."""

    messages: Many[dict[str, Any]]
    source: str | None = None
    dry_run: StrictBool = Field(False, description="Report the findings, and store none.")


class Exchange(Body):
    """`messages` have the shape of any major API. `source` is only a label for the entries."""

    messages: Many[dict[str, Any]]
    source: str | None = None
    at: str | None = Field(None, description="ISO 8601: the time of messages that have none.")
    scope: Literal["persistent", "shared"] = "persistent"
    cycle: StrictBool = Field(True, description="Run a cycle afterwards, if a message was new.")
    whole: StrictBool = Field(False, description="They are a conversation from its start.")


class Forgetting(Body):
    topic: str = Field(description="A few words. An entry matches if it has them all.")
    mode: Literal["preview", "retract", "delete"] = "preview"
    keys: Many[str] | None = Field(None, description="Take these, and not the matches.")
    scope: Literal["persistent", "shared", "session"] = "persistent"


class OpenChoice(Problem):
    needs: str


class TimeZone(Body):
    zone: str | None = Field(description="Such as Europe/Berlin or +05:30, or null for none.")


@router.post("/forget", responses=returns(ForgetReport))
async def forget(view: View, body: Forgetting) -> Json:
    """List what is about a topic, or with a `mode` retract or delete it."""
    return Json(await view.forget(**body.given()))


@router.get("/time-zone", responses=returns(dict[str, str | None]))
async def time_zone(view: View) -> Json:
    """The time zone in which the profile means "tomorrow", as `zone`."""
    return Json({"zone": await view.time_zone()})


@router.put("/time-zone", responses=returns(dict[str, str | None]))
async def set_time_zone(view: View, body: TimeZone) -> Json:
    """Store the profile's time zone."""
    await view.set_time_zone(body.zone)
    return Json({"zone": body.zone})


@router.post("/observe", responses=returns(Observation))
async def observe(
    view: View, body: Exchange, session: Annotated[str, Query(description="The conversation.")]
) -> Json:
    """Store an exchange's turns, and keep what matters in them hot. Sent again, it adds nothing."""
    # The view already has the session. It is named here so that it is required: the server's own
    # is shared by all its clients.
    return Json(await view.observe(**body.given()))


@router.post("/extract", responses=returns(ExtractReport))
async def extract(view: View, body: Transcript) -> Json:
    """Store the corrections, preferences, decisions and patterns of a transcript."""
    return Json(await view.extract(body.messages, source=body.source, dry_run=body.dry_run))


@router.post(
    "/import",
    responses=returns(ImportReport),
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}
    },
)
async def import_file(
    view: View,
    caller: Caller,
    request: Request,
    filename: Annotated[str, Query(description="Its suffix helps to tell the format.")] = "upload",
    format: Format | None = None,
    scope: Literal["persistent", "shared"] = "persistent",
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    other_namespaces: Annotated[
        Literal["refuse", "copy", "restore"],
        Query(description="`copy` puts them into this one. `restore` needs an operator."),
    ] = "refuse",
    dry_run: bool = False,
) -> Json:
    """Add what the file in the body holds.

    If it can be read only after a choice, the error's `needs` names the parameter.
    """
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise Refused(400, "Send the file itself as the body, as curl's --data-binary does.")
    if other_namespaces == "restore":
        caller.require_operator()
    memory, copy = view.memory, other_namespaces == "copy"
    options = Options(format, encoding and checks.name("encoding", encoding), date_order)
    only = memory.namespace if other_namespaces == "refuse" else None
    bounds, content = Bounds(only, caller.profile, caller.session), request.stream()
    try:
        report = await import_upload(
            memory, content, filename, options, Scope(scope), bounds, dry_run=dry_run, copy=copy
        )
    except NeedsOption as error:
        return Json(OpenChoice("InvalidInput", str(error), error.option), 422)
    except ClientDisconnect:
        raise Refused(400, "The upload broke off, and nothing was imported.") from None
    return Json(report)


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media: _FILE for media, _ in _DOWNLOADS.values()}}},
)
async def export_file(
    view: View,
    caller: Caller,
    format: Literal["jsonl", "csv", "markdown"] = "jsonl",
    only_profile: Annotated[str | None, Query(description="Only what this one wrote.")] = None,
) -> StreamingResponse:
    """Download the namespace. `Continuum-Degraded` names what was out of reach, if anything was."""
    if caller.profile is not None and only_profile not in (None, caller.profile):
        raise Refused(403, "This token is confined to another profile.")
    namespace, profile = view.memory.namespace, caller.profile or only_profile
    # Into a file first: a slow client then holds no snapshot open, and a fault gets its status.
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(tempfile.TemporaryFile())
        stream = cast(BinaryIO, file)
        report = await view.export(stream, format=format, namespace=namespace, profile=profile)
        unless_sent.pop_all()
    media, suffix = _DOWNLOADS[format]
    name = quote(f"{namespace}.{suffix}", safe="")
    headers = {
        "content-disposition": f"attachment; filename=\"memory.{suffix}\"; filename*=UTF-8''{name}",
        "content-length": str(file.tell()),
    }
    if report.degraded:
        headers["continuum-degraded"] = ", ".join(report.degraded)
    return StreamingResponse(_pieces(file), media_type=media, headers=headers)


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(_PIECE), b"")
