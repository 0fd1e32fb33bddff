"""The checks of `continuum doctor`. Each says what it found, and what to do if that is bad."""

import os
import platform
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, fields
from difflib import get_close_matches
from enum import StrEnum
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from continuum import ContinuumError, Settings
from continuum.engine.probes import Risk
from continuum.support.location import locate
from coordinator import MemoryCoordinator
from coordinator.admin.activity import Activity
from coordinator.admin.fleet import Fleet, FleetRow
from coordinator.admin.health import Verdict, health, probes_of
from coordinator.apps.cli.store import Store
from coordinator.apps.display import count

_EXTRAS = {
    "server": "fastapi",
    "tui": "textual",
    "graph": "tree_sitter",
    "cypher": "ladybug",
    "neo4j": "neo4j",
    "mcp": "mcp",
    "langgraph": "langgraph",
    "openai-agents": "agents",
    "openai": "httpx",
    "otel": "opentelemetry",
    "qdrant": "qdrant_client",
}
_NEAR = 0.88  # close enough to be a slip, and not another variable such as CONTINUUM_TEST_URL


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Status
    detail: str


async def checks(store: Store) -> AsyncIterator[Check]:
    """They stop at the first fault that keeps the store from opening."""
    versions = f"Continuum {version('continuum-tiers')} on Python {platform.python_version()}"
    yield Check("install", Status.OK, f"{versions}; {_extras()}")
    for check in _misspelt_variables():
        yield check
    try:
        Settings.from_env()
        location = locate(store.url, store.redis_url)
        if location.path is not None and not os.path.lexists(location.path):
            yield _unmade(location.path)
            return
        async with store.coordinator() as coordinator:
            yield await _soundness(coordinator, location.path)
            yield await _writing(coordinator)
            if location.postgres is not None:
                for check in await _postgres(coordinator):
                    yield check
            if location.redis is not None:
                for check in await _redis(coordinator):
                    yield check
            yield await _embedder(coordinator)
            yield await _workers(coordinator)
            yield await _health(coordinator)
    except ContinuumError as error:
        yield Check("store", Status.FAILED, str(error))


def _extras() -> str:
    lacking = [extra for extra, module in _EXTRAS.items() if find_spec(module) is None]
    return f"extras not installed: {', '.join(lacking)}" if lacking else "every extra is installed"


def _misspelt_variables() -> Iterator[Check]:
    known = [field.name.upper() for field in (*fields(Settings), *fields(Store))]
    for variable in sorted(os.environ):
        name = variable.removeprefix("CONTINUUM_")
        if name != variable and name not in known:
            for near in get_close_matches(name, known, 1, _NEAR):
                detail = f"{variable} has no effect. Did you mean CONTINUUM_{near}?"
                yield Check("settings", Status.WARNING, detail)


def _unmade(path: Path) -> Check:
    """A check-up must not leave an empty store behind a mistyped path."""
    folder = next(parent for parent in path.parents if os.path.lexists(parent))
    if folder.is_dir() and os.access(folder, os.W_OK):
        return Check("store", Status.WARNING, f"There is no {path} yet. The first use creates it.")
    return Check("store", Status.FAILED, f"{path} cannot be created in {folder}.")


async def _soundness(coordinator: MemoryCoordinator, path: Path | None) -> Check:
    found = await probes_of(coordinator).soundness()
    what = f"{found.engine}, schema {found.schema}"
    if path is not None:
        what = f"{path} ({path.stat().st_size / 2**20:,.1f} MiB), {what}"
    if found.damage:
        advice = "Export what can be read, and import it into a new store."
        return Check("store", Status.FAILED, f"{what}, is damaged: {found.damage[0]}. {advice}")
    return Check("store", Status.OK, what)


async def _writing(coordinator: MemoryCoordinator) -> Check:
    try:
        await probes_of(coordinator).writes()
    except ContinuumError as error:
        return Check("writes", Status.FAILED, str(error))
    return Check("writes", Status.OK, "The store takes writes.")


async def _postgres(coordinator: MemoryCoordinator) -> list[Check]:
    risks = await probes_of(coordinator).postgres_risks()
    return _of_risks("postgres", risks, "Row-level security closes every table to a public API.")


async def _redis(coordinator: MemoryCoordinator) -> list[Check]:
    await coordinator.memory.stats()  # counting asks Redis, and so finds an outage
    return _of_risks("redis", await probes_of(coordinator).redis_risks(), "It answers.")


def _of_risks(name: str, risks: list[Risk], otherwise: str) -> list[Check]:
    found = [Check(name, Status.FAILED if grave else Status.WARNING, text) for grave, text in risks]
    return found or [Check(name, Status.OK, otherwise)]


async def _embedder(coordinator: MemoryCoordinator) -> Check:
    name = (await coordinator.memory.stats()).embedder
    if name is None:
        return Check("embedder", Status.WARNING, "None is in use, so search is by keyword only.")
    if await probes_of(coordinator).embedder_works():
        return Check("embedder", Status.OK, f"{name} works.")
    detail = (
        f"{name} cannot be loaded or reached, so search is by keyword only. "
        "`continuum reindex --embedder tfidf` changes to one that needs no network."
    )
    return Check("embedder", Status.WARNING, detail)


async def _workers(coordinator: MemoryCoordinator) -> Check:
    workers = await coordinator.workers()
    troubles = await Activity(coordinator.memory).troubles()
    if troubles:
        return Check("workers", Status.WARNING, " ".join(troubles))
    detail = (
        f"{count(len(workers), 'worker')} running."
        if workers
        else "None is running, and none is required."
    )
    return Check("workers", Status.OK, detail)


async def _health(coordinator: MemoryCoordinator) -> Check:
    rows = await Fleet(coordinator).rows()
    if {row.namespace for row in rows} - {coordinator.memory.namespace}:
        return _fleet_health(rows)
    stats = await coordinator.memory.stats(all_profiles=True)
    state = await health(coordinator, stats, all_profiles=True)
    status = Status.OK if state.verdict is Verdict.HEALTHY else Status.WARNING
    return Check("health", status, state.reason)


def _fleet_health(rows: list[FleetRow]) -> Check:
    """`rows` come worst first."""
    unwell = [row for row in rows if row.verdict is not Verdict.HEALTHY]
    held = f"{count(sum(row.entries for row in rows), 'entry')} in {count(len(rows), 'namespace')}"
    if not unwell:
        return Check("health", Status.OK, f"{held}, all healthy.")
    detail = (
        f"{held}; {len(unwell):,} not healthy. {unwell[0].namespace}: {unwell[0].reason} "
        "`continuum stats --all-namespaces` lists them all."
    )
    return Check("health", Status.WARNING, detail)
