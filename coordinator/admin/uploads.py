"""Importing a file that a client sent, without reading any path that the client names."""

import re
import tempfile
from collections.abc import AsyncIterable
from dataclasses import replace
from pathlib import Path

import anyio

from continuum import ContinuumMemory, InvalidInput, Scope
from continuum.formats.files import NeedsOption, located
from continuum.formats.sources import Options
from coordinator.transfer.importing import Import
from coordinator.transfer.reports import ImportReport
from coordinator.transfer.selection import Bounds

_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')
_LONGEST_NAME = 50  # characters, which any file system takes in any script


async def import_upload(
    memory: ContinuumMemory,
    content: AsyncIterable[bytes],
    filename: str,
    options: Options,
    scope: Scope,
    bounds: Bounds,
    *,
    dry_run: bool,
    copy: bool,
) -> ImportReport:
    """The file lies alone in a new folder, so a reader that looks beside it finds nothing.

    `filename` only tells the format, and names the file in the entries and in any error.
    """
    name = _plain_name(filename)
    with tempfile.TemporaryDirectory(prefix="continuum-upload-") as folder:
        path = Path(folder, name)
        with located(name):
            async with await anyio.open_file(path, "wb") as stored:
                async for piece in content:
                    await stored.write(piece)
        work = Import(memory, lambda done, total: None, dry_run=dry_run, bounds=bounds, copy=copy)
        try:
            report = await work.run(path, options, scope)
        except NeedsOption as error:
            _, line, cause = error.args
            raise NeedsOption(name, line, cause, error.option) from None
        except InvalidInput as error:
            raise InvalidInput(str(error).replace(str(path), name)) from None
    files = tuple(replace(file, path=Path(name)) for file in report.files)
    return replace(report, files=files, skipped=(), skip_reasons=())


def _plain_name(filename: str) -> str:
    last_part = filename.replace("\\", "/").rpartition("/")[2]
    name = _NOT_IN_A_NAME.sub("_", last_part)[-_LONGEST_NAME:].rstrip(". ")
    return name or "upload"
