"""Google's Agent Development Kit: a plugin that remembers by itself, and a memory service."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from cachetools import LRUCache

from continuum import InvalidInput, MissingExtra
from coordinator.extraction import Message
from coordinator.integrations.bridge import Coordinator, CoordinatorBridge, briefing, observe_after

try:
    from google.adk.agents.callback_context import CallbackContext
    from google.adk.agents.invocation_context import InvocationContext
    from google.adk.events import Event
    from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
    from google.adk.memory.memory_entry import MemoryEntry
    from google.adk.models.llm_request import LlmRequest
    from google.adk.plugins.base_plugin import BasePlugin
    from google.adk.sessions import Session
    from google.genai.types import Content, Part
except ImportError:
    raise MissingExtra("The ADK adapter", "adk") from None

__all__ = ["ContinuumMemoryService", "ContinuumPlugin"]

_RUNS = 1024  # whose contexts are kept at once. ADK tells a plugin nothing of a cancelled run.


class _Users:
    """The memory of each of ADK's users."""

    def __init__(
        self, coordinator: Coordinator | Callable[[str], Coordinator], budget: int | None
    ) -> None:
        if not (callable(coordinator) or hasattr(coordinator, "view")):
            raise InvalidInput("coordinator must be a MemoryCoordinator, a client or a function.")
        self._coordinator = coordinator
        self._budget = budget

    def _bridge(self, user: str) -> CoordinatorBridge:
        given = self._coordinator
        return CoordinatorBridge(given(user) if callable(given) else given.view(profile=user))

    async def notes(self, user: str, task: str, session: str | None = None) -> str:
        return await self._bridge(user).call(
            lambda coordinator: briefing(coordinator.view(session=session), task, self._budget)
        )

    async def observe(
        self, user: str, session: str | None, events: Iterable[Event], earlier: Iterable[Event] = ()
    ) -> None:
        before, said = _spoken(earlier), _spoken(events)
        await self._bridge(user).call(lambda own: observe_after(own, before, said, session))


def _spoken(events: Iterable[Event]) -> list[Message]:
    """Each has its time, so events that were observed before add nothing."""
    return [
        Message(_role(event), text, time=event.timestamp)
        for event in events
        if event.is_final_response() and (text := _text_of(event.content))
    ]


def _role(event: Event) -> str:
    return "user" if event.author == "user" else "assistant"


def _text_of(content: Content | None) -> str:
    """The words, without thoughts, files, tool calls and their results."""
    parts = (content.parts or ()) if content else ()
    return "\n\n".join(part.text for part in parts if part.text and not part.thought)


class ContinuumPlugin(BasePlugin):
    """Gives every agent of an app a memory: `App(..., plugins=[ContinuumPlugin(coordinator)])`.

    Args:
        coordinator: A coordinator or a client, async or blocking. Each `user_id` gets the profile
            of that name. Or a function from a `user_id` to the coordinator or view to use.
        budget: The most tokens of the context. The default is that of `context`.

    A store that is out of reach fails the run.
    """

    def __init__(
        self, coordinator: Coordinator | Callable[[str], Coordinator], *, budget: int | None = None
    ) -> None:
        super().__init__(name="continuum")
        self._users = _Users(coordinator, budget)
        self._notes: LRUCache[str, str] = LRUCache(_RUNS)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        """The context is made once a run, so that its tool calls share one cached prompt."""
        run = callback_context
        notes = self._notes.get(run.invocation_id)
        if notes is None:
            task = _text_of(run.user_content)
            notes = await self._users.notes(run.user_id, task, run.session.id)
            self._notes[run.invocation_id] = notes
        if notes:
            llm_request.append_instructions([notes])

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        run = invocation_context
        self._notes.pop(run.invocation_id, None)
        # When an agent is called as a tool, its "user" is another agent, whose words are no rules.
        if run._parent_invocation_id is None:
            events = (e for e in run.session.events if e.invocation_id == run.invocation_id)
            earlier = (e for e in run.session.events if e.invocation_id != run.invocation_id)
            await self._users.observe(run.user_id, run.session.id, events, earlier)


class ContinuumMemoryService(BaseMemoryService):
    """A `memory_service` for a runner, behind ADK's `load_memory` and `preload_memory` tools.

    Its arguments are those of `ContinuumPlugin`.
    """

    def __init__(
        self, coordinator: Coordinator | Callable[[str], Coordinator], *, budget: int | None = None
    ) -> None:
        self._users = _Users(coordinator, budget)

    async def add_session_to_memory(self, session: Session) -> None:
        """Observe the session. Adding it again, once it has grown, stores only what is new."""
        await self._users.observe(session.user_id, session.id, session.events)

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Observe some events. `custom_metadata` is refused, since it would not be kept."""
        if custom_metadata:
            raise InvalidInput("ContinuumMemoryService takes no custom_metadata.")
        await self._users.observe(user_id, session_id, events)

    async def search_memory(
        self, *, app_name: str, user_id: str, query: str
    ) -> SearchMemoryResponse:
        """The context for the query, as one memory."""
        notes = await self._users.notes(user_id, query)
        memories = [MemoryEntry(content=Content(parts=[Part(text=notes)]))] if notes else []
        return SearchMemoryResponse(memories=memories)
