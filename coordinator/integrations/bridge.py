"""What the adapters share: a way to a coordinator from any thread or loop, and a prompt's frame."""

from collections.abc import Sequence

from anyio import to_thread

from continuum import InvalidInput
from continuum.integrations.items import LoopBridge
from coordinator import sync
from coordinator.client import Client
from coordinator.coordinator import MemoryCoordinator
from coordinator.extraction import Message
from coordinator.extraction.transcript import Transcript
from coordinator.prompts.context_text import PREFACE

Coordinator = MemoryCoordinator | sync.MemoryCoordinator


class CoordinatorBridge(LoopBridge[MemoryCoordinator]):
    """The way to a coordinator, or to a client of a server."""

    def __init__(self, coordinator: Coordinator) -> None:
        if not isinstance(coordinator, Coordinator | Client):
            raise InvalidInput(
                "coordinator must be a MemoryCoordinator or a client, async or blocking."
            )
        super().__init__(coordinator)


async def briefing(coordinator: MemoryCoordinator, task: str, budget: int | None) -> str:
    """The context for a task, after two sentences that say what it is. Empty if there is none."""
    known = await coordinator.context(task, budget=budget)
    return PREFACE + known.text if known.text else ""


async def observe_after(
    coordinator: MemoryCoordinator,
    earlier: Sequence[Message],
    new: Sequence[Message],
    session: str | None,
) -> None:
    """Observe the `new` messages alone, without echoes of an earlier secret or private text."""
    if earlier:
        transcript = await to_thread.run_sync(Transcript, [*earlier, *new])
        new = [transcript.messages[n] for n in transcript.indexes if n >= len(earlier)]
    if new:
        await coordinator.observe(new, session=session)
