"""A LlamaIndex memory: `context` before each answer, and `observe` after it."""

from collections.abc import Sequence
from typing import Any, Self
from uuid import uuid4

from continuum import MissingExtra
from continuum.model import checks
from coordinator.coordinator import MemoryCoordinator
from coordinator.extraction import Message
from coordinator.integrations.bridge import Coordinator, CoordinatorBridge, briefing, observe_after

try:
    from llama_index.core.base.llms.types import ChatMessage, MessageRole, ToolCallBlock
    from llama_index.core.memory import BaseMemory, Memory
    from pydantic import PrivateAttr
except ImportError:
    raise MissingExtra("LlamaMemory", "llama-index") from None

__all__ = ["LlamaMemory"]


class _Conversation:
    """What Continuum's side knows of the conversation in progress."""

    def __init__(self, session: str | None, budget: int | None) -> None:
        self.session = uuid4().hex if session is None else checks.name("session", session)
        self.budget = budget
        self._earlier: list[Message] = []
        self._unanswered: list[Message] = []
        self._task = ""  # the user's last message
        self._notes: str | None = None

    def resume(self, history: Sequence[ChatMessage]) -> None:
        """Go on from a history that was set. Only a last message that awaits its answer is new."""
        self._unanswered, self._task, self._notes = [], "", None
        if history and history[-1].role == MessageRole.USER:
            *history, asked = history
            self._hear(asked.content or "")
        self._earlier = [Message(each.role.value, each.content or "") for each in history]

    def _hear(self, text: str) -> None:
        self._unanswered.append(Message("user", text))
        self._task, self._notes = text, None

    async def briefed(
        self, coordinator: MemoryCoordinator, asked: str | None, history: list[ChatMessage]
    ) -> list[ChatMessage]:
        """The context is made once a message, so that its tool calls share one cached prompt."""
        if asked is not None and not self._unanswered:  # a chat engine asks before it puts
            self._task, self._notes = asked, None
        if self._notes is None:
            view = coordinator.view(session=self.session)
            self._notes = await briefing(view, self._task, self.budget)
        notes = [ChatMessage(role=MessageRole.SYSTEM, content=self._notes)] if self._notes else []
        return [*notes, *history]

    async def observe(self, coordinator: MemoryCoordinator, added: Sequence[ChatMessage]) -> None:
        """An exchange is stored when its answer comes."""
        # An agent adds its steps at once, and some give a tool's output the role of the user.
        if added and added[0].role != MessageRole.USER:
            added = added[-1:]
        for message in added:
            if message.role == MessageRole.USER:
                self._hear(message.content or "")
            elif message.role == MessageRole.ASSISTANT and not _calls_a_tool(message):
                exchange = [*self._unanswered, Message("assistant", _answer_in(message))]
                await observe_after(coordinator, self._earlier, exchange, self.session)
                self._earlier += exchange
                self._unanswered = []


def _calls_a_tool(message: ChatMessage) -> bool:
    in_blocks = any(isinstance(block, ToolCallBlock) for block in message.blocks)
    return in_blocks or bool(message.additional_kwargs.get("tool_calls"))


def _answer_in(message: ChatMessage) -> str:
    """A ReAct agent's message has its thoughts and its tools' output before the answer."""
    text: str = message.content or ""
    return text.rpartition("\nAnswer: ")[2] if text.startswith("Thought: ") else text


class LlamaMemory(BaseMemory):
    """Gives an agent or a chat engine a memory: `agent.run(text, memory=LlamaMemory(coordinator))`.

    Args:
        coordinator: A coordinator or a client, or a view of one. The memory is that of its
            namespace and profile. LlamaIndex's blocking calls need a blocking one.
        session: The conversation's name. The default is a new one.
        budget: The most tokens of the context. The default is that of `context`.
        history: What keeps this conversation's own messages. The default is LlamaIndex's `Memory`.

    A store that is out of reach fails the run.
    """

    _bridge: CoordinatorBridge = PrivateAttr()
    _history: BaseMemory = PrivateAttr()
    _conversation: _Conversation = PrivateAttr()

    def __init__(
        self,
        coordinator: Coordinator,
        *,
        session: str | None = None,
        budget: int | None = None,
        history: BaseMemory | None = None,
    ) -> None:
        super().__init__()
        self._bridge = CoordinatorBridge(coordinator)
        self._conversation = _Conversation(session, budget)
        self._history = Memory.from_defaults() if history is None else history

    @classmethod
    def class_name(cls) -> str:
        return "LlamaMemory"

    @classmethod
    def from_defaults(cls, **arguments: Any) -> Self:
        return cls(**arguments)

    def get(self, input: str | None = None, **options: Any) -> list[ChatMessage]:
        """The context as a system message, if there is any, and then the history."""
        history = self._history.get(input=input, **options)
        return self._bridge.block(lambda c: self._conversation.briefed(c, input, history))

    async def aget(self, input: str | None = None, **options: Any) -> list[ChatMessage]:
        history = await self._history.aget(input=input, **options)
        return await self._bridge.call(lambda c: self._conversation.briefed(c, input, history))

    def get_all(self) -> list[ChatMessage]:
        """The history alone."""
        return list(self._history.get_all())

    async def aget_all(self) -> list[ChatMessage]:
        return list(await self._history.aget_all())

    def put(self, message: ChatMessage) -> None:
        self.put_messages([message])

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        """Add to the history, and observe each exchange that is now answered."""
        self._bridge.block(lambda coordinator: self._conversation.observe(coordinator, messages))
        self._history.put_messages(messages)

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        await self._bridge.call(lambda c: self._conversation.observe(c, messages))
        await self._history.aput_messages(messages)

    def set(self, messages: list[ChatMessage]) -> None:
        """Replace the history. Its exchanges are taken to have been observed."""
        self._history.set(messages)
        self._conversation.resume(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        await self._history.aset(messages)
        self._conversation.resume(messages)

    def reset(self) -> None:
        """Empty the history, and start a new conversation. What Continuum has stored stays."""
        self._history.reset()
        self._conversation = _Conversation(None, self._conversation.budget)

    async def areset(self) -> None:
        await self._history.areset()
        self._conversation = _Conversation(None, self._conversation.budget)
