"""Joins two namespaces that hold one project's memory."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from anyio import to_thread

from continuum import InvalidInput, NotFound, TierUnavailable
from coordinator import ImportReport, MemoryCoordinator
from coordinator.apps.agents import projects


async def merge(coordinator: MemoryCoordinator, old: str, new: str) -> ImportReport:
    """Copy all of `old` into `new`, as an export and a restore would, and send its projects there.

    Nothing is overwritten, and `old` stays as it is. So a merge that was interrupted is finished
    by running it again.
    """
    if old == new:
        raise InvalidInput(f"{old} is this project's namespace already.")
    if old in (projects.USER_NAMESPACE, projects.REGISTER_NAMESPACE):
        raise InvalidInput(f"{old} is not a project's namespace.")
    if not await projects.holds_entries(coordinator.memory, old):
        raise NotFound(f"The namespace {old!r} holds no entries.")
    with TemporaryDirectory() as folder:
        exported, renamed = Path(folder, "old.jsonl"), Path(folder, "new.jsonl")
        degraded = (await coordinator.export(exported, namespace=old)).degraded
        if degraded:
            raise TierUnavailable(f"Nothing was merged: {', '.join(degraded)} is out of reach.")
        await to_thread.run_sync(_rename, exported, renamed, new)
        report = await coordinator.import_path(renamed)
    await projects.redirect(coordinator.memory, old, new)
    return report


def _rename(exported: Path, renamed: Path, namespace: str) -> None:
    with exported.open("rb") as lines, renamed.open("w", encoding="utf-8") as file:
        for record in map(json.loads, lines):
            if "namespace" in record:
                record["namespace"] = namespace
            print(json.dumps(record), file=file)
