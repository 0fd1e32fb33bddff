"""What running workers say about themselves, in the store that they share."""

from collections.abc import Mapping
from datetime import datetime

import msgspec

from continuum.engine.storage import Storage

_RUNNING = "worker"
_RUNS = "worker-runs"  # the last word of each run of a worker
_REMEMBERED = 86400.0


class WorkerStatus(msgspec.Struct, frozen=True):
    """`done` counts the entries that each job has handled.

    `failing` names the jobs in trouble, and what the worker cannot reach, such as `embedder`.
    """

    name: str
    started_at: datetime
    seen_at: datetime
    done: Mapping[str, int] = {}
    failures: int = 0
    failing: tuple[str, ...] = ()


class _Run(msgspec.Struct, frozen=True):
    status: WorkerStatus
    stopped: bool  # on request


async def beat(storage: Storage, status: WorkerStatus) -> None:
    """A worker that dies drops off the list after `lease_ttl`."""
    report = msgspec.json.encode(status).decode()
    await storage.registry.put(_RUNNING, status.name, report, storage.settings.lease_ttl)
    await _remember(storage, _Run(status, stopped=False))


async def leave(storage: Storage, status: WorkerStatus) -> None:
    # In this order, so that a worker that leaves is never seen as lost.
    await _remember(storage, _Run(status, stopped=True))
    await storage.registry.drop(_RUNNING, status.name)


async def _remember(storage: Storage, run: _Run) -> None:
    name = f"{run.status.started_at.isoformat()} {run.status.name}"
    await storage.registry.put(_RUNS, name, msgspec.json.encode(run).decode(), _REMEMBERED)


async def running(storage: Storage) -> list[WorkerStatus]:
    reports = await storage.registry.list(_RUNNING)
    return [msgspec.json.decode(report, type=WorkerStatus) for report in reports.values()]


async def lost(storage: Storage) -> list[WorkerStatus]:
    """The workers that fell silent in the last day, and whose place no new worker has taken.

    A restarted worker usually has a new name. So each start fills one place that was empty then,
    that of its own name if there is one, and the place stays filled when that worker is stopped.
    """
    silent_since = storage.now() - storage.settings.lease_ttl
    alive = {(worker.name, worker.started_at) for worker in await running(storage)}
    events = []
    for text in (await storage.registry.list(_RUNS)).values():
        run = msgspec.json.decode(text, type=_Run)
        worker = run.status
        events.append((worker.started_at, False, worker))
        accounted_for = run.stopped or (worker.name, worker.started_at) in alive
        if not accounted_for and worker.seen_at.timestamp() <= silent_since:
            events.append((worker.seen_at, True, worker))
    empty: dict[str, WorkerStatus] = {}
    for _, fell_silent, worker in sorted(events, key=lambda event: event[:2]):
        if fell_silent:
            empty[worker.name] = worker
        elif worker.name in empty:
            del empty[worker.name]
        elif empty:
            empty.popitem()
    return list(reversed(empty.values()))
