"""A CrewAI memory: `context` before each task, and `observe` after it."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NoReturn, Self
from uuid import uuid4

from continuum import Entry, Heat, InvalidInput, MissingExtra
from continuum.model.record import digest
from continuum.model.requests import content_key
from coordinator.coordinator import MemoryCoordinator
from coordinator.extraction import Message
from coordinator.extraction.secrets import credential_in
from coordinator.integrations.bridge import Coordinator, CoordinatorBridge, briefing

try:
    from crewai.memory.types import MemoryMatch, MemoryRecord
    from crewai.memory.unified_memory import Memory
    from pydantic import PrivateAttr
except ImportError:
    raise MissingExtra("CrewMemory", "crewai") from None

__all__ = ["CrewMemory"]

# How CrewAI tells its memory of a finished task, or of an agent's own run.
_REPORT = re.compile(
    r"(?:Task|Input): (?P<asked>.*?)\nAgent: [^\n]*\n"
    r"(?:Expected result: .*?\n)?Result: (?P<answer>.*)",
    re.DOTALL,
)
# Like `scope`, ignoring these would show an entry to more readers than the caller meant.
_NARROWING = ("root_scope", "private")
_SOURCE = "crewai"  # in the metadata of its turns
# Its facts have keys of their own, or one would merge with the same text from another writer.
_FACTS = "crewai-fact:"
_DELETES_A_COMMIT = 1000


class _Exchange(str):
    """A report on its way from `extract_memories` to `remember_many`."""


class _NoStorage:
    """Stands where CrewAI keeps its vectors, so that its other calls say why they do not work."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name == "close":
            raise AttributeError(name)
        raise InvalidInput("CrewMemory has no such call: use the coordinator that it was given.")


class CrewMemory(Memory):
    """Gives a crew, an agent or a flow a memory: `Crew(..., memory=CrewMemory(coordinator))`.

    It needs no language model and no embedding service.

    Args:
        coordinator: A coordinator or a view of one, from `coordinator.sync`. The memory is that of
            its namespace and profile.
        budget: The most tokens of the context. The default is that of `context`.
        read_only: Whether the crew only reads.
    """

    _bridge: CoordinatorBridge = PrivateAttr()
    _budget: int | None = PrivateAttr()

    def __init__(
        self, coordinator: Coordinator, *, budget: int | None = None, read_only: bool = False
    ) -> None:
        super().__init__(storage=_NoStorage(), read_only=read_only)
        self._bridge = CoordinatorBridge(coordinator)
        self._budget = budget

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """CrewAI copies a crew for each of several inputs, and all copies share one store."""
        return self

    def recall(
        self, query: str, scope: str | None = None, categories: Any = None, *_: Any, **__: Any
    ) -> list[MemoryMatch]:
        """The context for a task, as one match. So the budget bounds it, and `limit` does not."""
        _refuse({"scope": scope, "categories": categories})
        notes = self._bridge.block(lambda coordinator: briefing(coordinator, query, self._budget))
        if not notes:
            return []
        return [MemoryMatch(record=MemoryRecord(id=digest(notes), content=notes), score=1.0)]

    def extract_memories(self, content: str) -> list[str]:
        """The text as it is. If it reports a task, `remember_many` then observes it."""
        return [_Exchange(content) if _REPORT.fullmatch(content) else content]

    def remember(
        self, content: str, scope: str | None = None, **details: Any
    ) -> MemoryRecord | None:
        """Store one fact. `categories` become its tags. None if the memory is read-only."""
        records = self.remember_many([content], scope, **details)
        return records[0] if records else None

    def remember_many(
        self, contents: list[str], scope: str | None = None, **details: Any
    ) -> list[MemoryRecord]:
        """Store facts, or observe a task's report. They are stored by the time that it returns.

        Raises:
            InvalidInput: A fact holds a credential, or `scope` or `private` is given.
        """
        _refuse({"scope": scope} | {name: details.get(name) for name in _NARROWING})
        if self.read_only:
            return []
        entries = self._bridge.block(lambda coordinator: _store(coordinator, contents, details))
        return [
            MemoryRecord(id=entry.key, content=entry.content, categories=list(entry.tags))
            for entry in entries
        ]

    def reset(self, scope: str | None = None) -> None:
        """Delete the profile's facts and turns that came through CrewAI, and nothing else.

        A finding goes with its turns, unless it was also said elsewhere.
        """
        _refuse({"scope": scope})
        self._bridge.block(_delete_own)

    def reset_all(self) -> None:
        self.reset()


def _refuse(given: Mapping[str, Any]) -> None:
    for name, value in given.items():
        if value and value != "/":
            raise InvalidInput(f"CrewMemory has no {name}: give it coordinator.view(profile=...).")


async def _store(
    coordinator: MemoryCoordinator, contents: list[str], details: Mapping[str, Any]
) -> list[Entry]:
    for content in contents:
        found = None if isinstance(content, _Exchange) else credential_in(content)
        if found:
            raise InvalidInput(f"Nothing was stored, because the text holds {found}.")
    entries: list[Entry] = []
    for content in contents:
        report = _REPORT.fullmatch(content) if isinstance(content, _Exchange) else None
        if report is None:
            tags, metadata = details.get("categories") or (), details.get("metadata")
            author = details.get("agent_role")
            memory, key = coordinator.memory, _FACTS + content_key(content)
            entries.append(
                await memory.remember(content, key=key, tags=tags, metadata=metadata, author=author)
            )
            continue
        answer = report["answer"].rpartition("Final Answer:")[2]  # without the agent's thoughts
        # With ids, a task that runs again after a reset is not taken for a resend and skipped.
        said = {"user": report["asked"], "assistant": answer}
        exchange = [Message(role, text, id=uuid4().hex) for role, text in said.items()]
        entries += (await coordinator.observe(exchange, source=_SOURCE)).turns
    return entries


async def _delete_own(coordinator: MemoryCoordinator) -> None:
    listed = partial(coordinator.memory.entries, scopes="persistent", heat=list(Heat))
    keys = [entry.key async for entry in listed(prefix=_FACTS)]
    keys += [entry.key async for entry in listed(tags="turn", where={"source": _SOURCE})]
    for start in range(0, len(keys), _DELETES_A_COMMIT):
        async with coordinator.transaction() as transaction:
            for key in keys[start : start + _DELETES_A_COMMIT]:
                transaction.delete(key, scope="persistent")
