"""A Pydantic AI capability: `context` before each run, and `observe` after it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from continuum import MissingExtra
from coordinator.extraction import Message
from coordinator.integrations.bridge import Coordinator, CoordinatorBridge, briefing, observe_after

try:
    from pydantic_ai import AgentRunResult, BinaryContent, DeferredToolRequests, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        InstructionPart,
        ModelMessage,
        ModelResponse,
        TextContent,
        UserContent,
        UserPromptPart,
    )
    from pydantic_core import to_json
except ImportError:
    raise MissingExtra("ContinuumCapability", "pydantic-ai") from None

__all__ = ["ContinuumCapability"]


@dataclass
class ContinuumCapability(AbstractCapability[Any]):
    """Gives an agent a memory: `Agent(model, capabilities=[ContinuumCapability(coordinator)])`.

    Args:
        coordinator: A coordinator or a view of one, async or blocking. Or a function from a run's
            `deps` to one, so that each user has a profile of their own.
        budget: The most tokens of the context. The default is that of `context`.

    A store that is out of reach fails the run with `TierUnavailable`.
    """

    coordinator: Coordinator | Callable[[Any], Coordinator]
    _: KW_ONLY
    budget: int | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open store cannot be written in an agent's spec."""

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        """The context is made once a run, so that its tool calls share one cached prompt."""
        chosen = self.coordinator(ctx.deps) if callable(self.coordinator) else self.coordinator
        bridge = CoordinatorBridge(chosen)
        task = _text_of(ctx.prompt) or _last_asked(ctx.messages)
        notes = await bridge.call(lambda coordinator: briefing(coordinator, task, self.budget))
        return _Run(bridge, notes)


@dataclass
class _Run(AbstractCapability[Any]):
    """The capability during one run."""

    bridge: CoordinatorBridge
    notes: str

    def get_instructions(self) -> InstructionPart | None:
        # As a dynamic part it comes last, and leaves the agent's own instructions cached.
        return InstructionPart(self.notes, dynamic=True) if self.notes else None

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        history, new = result.all_messages(), result.new_messages()
        earlier = list(_spoken(history[: len(history) - len(new)]))
        said = [message for message in _spoken(new) if message.role == "user"]
        said.append(Message("assistant", _answer(result), time=result.timestamp.timestamp()))
        await self.bridge.call(lambda own: observe_after(own, earlier, said, ctx.conversation_id))
        return result


def _text_of(content: str | Sequence[UserContent] | None) -> str:
    """A prompt's words, without its images and files."""
    parts = [content] if isinstance(content, str) else content or ()
    texts = (part.content if isinstance(part, TextContent) else part for part in parts)
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _answer(result: AgentRunResult[Any]) -> str:
    """The last reply alone: those before it were rejected, or only announced a tool."""
    output = result.output
    if output is None or isinstance(output, BinaryContent | DeferredToolRequests):
        return ""
    return result.response.text or to_json(output, fallback=str).decode()


def _spoken(messages: Sequence[ModelMessage]) -> Iterator[Message]:
    for message in messages:
        if isinstance(message, ModelResponse):
            yield Message("assistant", message.text or "", time=message.timestamp.timestamp())
            continue
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                yield Message("user", _text_of(part.content), time=part.timestamp.timestamp())


def _last_asked(history: Sequence[ModelMessage]) -> str:
    """A run that resumes, as after a deferred tool, has no prompt of its own."""
    asked = [message.text for message in _spoken(history) if message.role == "user"]
    return asked[-1] if asked else ""
