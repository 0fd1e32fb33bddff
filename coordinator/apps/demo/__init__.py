"""`continuum demo`: a short debate on the real engine, in a namespace that it erases after."""

import asyncio
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from continuum import ContinuumError, ContinuumMemory
from coordinator import MemoryCoordinator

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
_QUESTION = "which database did we choose for the ledger?"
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
        for move in (await coordinator.promote()).moves:
            climb = f"  {move.key} climbs from {move.from_tier} to {move.to_tier}: {move.reason}"
            _console.print(climb, style="green")


async def _conclude(coordinator: MemoryCoordinator) -> None:
    _heading("One transaction over three tiers")
    async with coordinator.transaction() as tx:
        verdict = "We chose Postgres as the database for the ledger."
        tx.put(verdict, key="verdict", tier="slow", kind="decision", scope="shared", ttl=None)
        tx.put("Ask about restore drills next.", key="todo", tier="medium", scope="shared")
        tx.put("The debate is closed.", key="status", kind="status", scope="shared")
    for entry in tx.results:
        if not isinstance(entry, bool):
            _console.print(f"  {entry.tier:<7}{entry.content}")


async def _recall(url: str, redis_url: str | None, namespace: str) -> None:
    _heading(f"A second process asks: {_QUESTION}")
    # The URLs may hold passwords, which other users could read on a command line.
    where = {"CONTINUUM_URL": url} | ({"CONTINUUM_REDIS_URL": redis_url} if redis_url else {})
    command = (sys.executable, "-m", f"{__name__}.recall", namespace, _QUESTION)
    process = await asyncio.create_subprocess_exec(*command, env=os.environ | where)
    if await process.wait():
        raise ContinuumError("The second process could not recall the verdict.")
