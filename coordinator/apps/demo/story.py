"""The demo's story: an argument climbs from the fast tier to the mound, and a result warns."""

import asyncio
import os
import sys

from rich.console import Console

from continuum import ContinuumError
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
    rationale="The ledger needs transactions, and a managed service runs the backups.",
    validated=True,
    agreed=("ana", "ben"),
    dissents=(Dissent("cy", ("One database for everything is one point of failure.",)),),
    critiques=(
        Critique("ben", "ana", ("No plan for ledger backups.",), ("Take snapshots.",), 7, True),
    ),
    notes=tuple(" ".join(arguments.values()) for arguments in _ROUNDS),
)
_FAILURE = "One outage of the database stopped the whole shop for three hours."
# Each is (id, topic, conclusion).
_RELYING = (
    ("refunds", "How is a refund booked?", "Book it and its reversal together."),
    ("payouts", "How are sellers paid out?", "Close each payout batch atomically."),
)
_QUESTION = "Should the audit log share the ledger's database?"
_console = Console(markup=False, highlight=False)


def heading(text: str) -> None:
    _console.print(f"\n{text}", style="bold", soft_wrap=True)


def line(text: str, style: str | None = None) -> None:
    _console.print(f"  {text}", style=style)


class Story:
    """`url` and `redis_url` name the coordinator's store for a second process."""

    def __init__(
        self, coordinator: MemoryCoordinator, url: str | None, redis_url: str | None, pause: float
    ) -> None:
        self._coordinator = coordinator
        self._memory = coordinator.memory
        self._urls = {"CONTINUUM_URL": url, "CONTINUUM_REDIS_URL": redis_url}
        self._pause = pause

    async def tell(self) -> None:
        await self._debate()
        await self._conclude()
        await self._recur()
        await self._rely()
        await self._fail()
        await self._recall()

    async def _step(self, title: str) -> None:
        await asyncio.sleep(self._pause)
        heading(title)

    async def _debate(self) -> None:
        for number, arguments in enumerate(_ROUNDS, start=1):
            await self._step(f"Round {number}")
            for name, argument in arguments.items():
                agent = self._memory.view(profile=name, round=number)
                key = f"round:{number}:{name}"
                entry = await agent.put(argument, key=key, scope="shared", author=name)
                line(f"{name} writes to {entry.tier}: {argument}")
                await agent.get(_CITED)
            line(f"both read {_CITED}")
            await self._promote()

    async def _promote(self) -> None:
        await asyncio.sleep(self._pause)
        for move in (await self._coordinator.promote()).moves:
            climb = f"{move.key} climbs from {move.from_tier} to {move.to_tier}: {move.reason}"
            line(climb, "green")

    async def _conclude(self) -> None:
        await self._step("The outcome is committed, in one transaction over four tiers")
        for key in (await self._coordinator.commit_debate(_OUTCOME)).landed:
            entry = await self._memory.get(key, touch=False)
            if entry is not None:
                line(f"{entry.tier:<8}{entry.kind:<13}{key}")

    async def _recur(self) -> None:
        await self._step("Later sessions come back to Ana's point")
        for session, note in _LATER_NOTES.items():
            later = self._memory.view(session=session)
            await later.put(note, key=f"note:{session}", tier="slow", scope="shared")
            line(f"{session}: {note}")
        await self._promote()

    async def _rely(self) -> None:
        coordinator = self._coordinator
        (pattern,) = (await coordinator.provenance(_CITED)).patterns
        await self._step("The point is now a pattern. Two decisions rely on it, and both work")
        line(pattern.content.partition("\n")[0])
        for name, topic, conclusion in _RELYING:
            outcome = DebateOutcome(
                id=name,
                topic=topic,
                conclusion=conclusion,
                confidence=0.6,
                agreed=("ana", "ben", "cy"),
                relied_on=(pattern.key,),
            )
            await coordinator.commit_debate(outcome)
            await coordinator.record_result(name, worked=True)
            line(f"worked: {topic} {conclusion}")
        await self._step("It has reached the mound, and nobody had to validate it")
        for step in (*await coordinator.why(_CITED), *await coordinator.why(pattern.key)):
            line(f"{step.tier:<8}{step.reason}")

    async def _fail(self) -> None:
        await self._step("Months later, the first decision fails, and leaves the mound")
        await self._coordinator.record_result(_OUTCOME.id, worked=False, note=_FAILURE)
        line(_FAILURE, "red")
        for record in await self._coordinator.track_records():
            line(f"{record.agent} was right in {record.votes} votes")

    async def _recall(self) -> None:
        await self._step(f"A second debate, in another process, is seeded: {_QUESTION}")
        # The URLs may hold passwords, which other users could read on a command line.
        where = {variable: url for variable, url in self._urls.items() if url}
        command = (sys.executable, "-m", f"{__package__}.recall", self._memory.namespace, _QUESTION)
        process = await asyncio.create_subprocess_exec(*command, env=os.environ | where)
        if await process.wait():
            raise ContinuumError("The second process was not seeded with the verdict.")
