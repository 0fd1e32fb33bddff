"""`continuum demo`: two short debates on the real engine, in a namespace that it erases after."""

import asyncio
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from continuum import ContinuumError, ContinuumMemory
from coordinator import Critique, DebateOutcome, Dissent, MemoryCoordinator

_ROUNDS = (
    {
        "ana": "Postgres gives us transactions, and the ledger needs them.",
        "ben": "A document store would let us change the schema freely.",
    },
    {
        "ana": "JSONB columns cover the flexible parts of the schema.",
        "ben": "Granted. Then my worry is who runs the backups.",
    },
    {
        "ana": "A managed service takes nightly snapshots for us.",
        "ben": "Then I agree with Postgres.",
    },
)
_CITED = "round:1:ana"
_LATER_NOTES = {
    "monday": "The ledger needs transactions, or a refund can be booked twice.",
    "tuesday": "Without transactions the ledger fell out of balance in the load test.",
}
_OUTCOME = DebateOutcome(
    id="ledger-database",
    topic="Which database should hold the ledger?",
    conclusion="We chose Postgres, as a managed service.",
    confidence=0.9,
    validated=True,
    agreed=("ana", "ben"),
    dissents=(Dissent("cy", ("One database for everything is one point of failure.",)),),
    critiques=(
        Critique("ben", "ana", ("No plan for ledger backups.",), ("Take snapshots.",), 7, True),
    ),
    notes=tuple(" ".join(arguments.values()) for arguments in _ROUNDS),
)
_QUESTION = "Should the audit log share the ledger's database?"
_console = Console(markup=False, highlight=False)


def _heading(text: str) -> None:
    _console.print(f"\n{text}", style="bold")


async def run(url: str | None, redis_url: str | None) -> None:
    namespace = f"demo-{os.urandom(4).hex()}"
    with TemporaryDirectory() as folder:
        url = url or str(Path(folder, "demo.db"))
        async with ContinuumMemory.open(url, redis_url=redis_url, namespace=namespace) as memory:
            try:
                async with MemoryCoordinator(memory, background=False) as coordinator:
                    await _debate(coordinator)
                    await _conclude(coordinator)
                    await _recur(coordinator)
                await _recall(url, redis_url, namespace)
            finally:
                await memory.erase(namespace=namespace)


async def _debate(coordinator: MemoryCoordinator) -> None:
    for number, arguments in enumerate(_ROUNDS, start=1):
        _heading(f"Round {number}")
        for name, argument in arguments.items():
            agent = coordinator.memory.view(profile=name, round=number)
            key = f"round:{number}:{name}"
            entry = await agent.put(argument, key=key, scope="shared", author=name)
            _console.print(f"  {name} writes to {entry.tier}: {argument}")
            await agent.get(_CITED)
        _console.print(f"  both read {_CITED}")
        await _promote(coordinator)


async def _promote(coordinator: MemoryCoordinator) -> None:
    for move in (await coordinator.promote()).moves:
        climb = f"  {move.key} climbs from {move.from_tier} to {move.to_tier}: {move.reason}"
        _console.print(climb, style="green")


async def _conclude(coordinator: MemoryCoordinator) -> None:
    _heading("The outcome is committed, in one transaction over four tiers")
    for key in (await coordinator.commit_debate(_OUTCOME)).landed:
        if entry := await coordinator.memory.get(key, touch=False):
            _console.print(f"  {entry.tier:<8}{entry.kind:<13}{key}")


async def _recur(coordinator: MemoryCoordinator) -> None:
    _heading("Later sessions come back to Ana's point")
    for session, note in _LATER_NOTES.items():
        later = coordinator.memory.view(session=session)
        await later.put(note, key=f"note:{session}", tier="slow", scope="shared")
        _console.print(f"  {session}: {note}")
    await _promote(coordinator)
    await coordinator.validate(_CITED, confidence=0.9)
    _heading(f"It is validated. Why is {_CITED} where it is?")
    for step in await coordinator.why(_CITED):
        _console.print(f"  {step.tier:<8}{step.reason}")


async def _recall(url: str, redis_url: str | None, namespace: str) -> None:
    _heading(f"A second debate, in another process, is seeded: {_QUESTION}")
    # The URLs may hold passwords, which other users could read on a command line.
    where = {"CONTINUUM_URL": url} | ({"CONTINUUM_REDIS_URL": redis_url} if redis_url else {})
    command = (sys.executable, "-m", f"{__name__}.recall", namespace, _QUESTION)
    process = await asyncio.create_subprocess_exec(*command, env=os.environ | where)
    if await process.wait():
        raise ContinuumError("The second process was not seeded with the verdict.")
