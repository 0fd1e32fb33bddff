"""Anthropic's memory tool, whose files are entries of a Continuum memory."""

from collections.abc import Mapping
from typing import Any

from continuum import ContinuumError, InvalidInput, MissingExtra
from coordinator.coordinator import MemoryCoordinator
from coordinator.integrations import files
from coordinator.integrations.bridge import Coordinator, CoordinatorBridge
from coordinator.integrations.files import Files

try:
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types.beta import BetaCacheControlEphemeralParam
except ImportError:
    raise MissingExtra("Anthropic's memory tool", "anthropic") from None

__all__ = ["AsyncMemoryTool", "MemoryTool"]


class _Folder:
    """What the two tools have in common."""

    def __init__(self, coordinator: Coordinator, scope: str) -> None:
        if scope not in ("persistent", "shared"):
            raise InvalidInput("scope must be persistent or shared.")
        self.bridge = CoordinatorBridge(coordinator)
        self._scope = scope

    async def run(self, coordinator: MemoryCoordinator, command: Any) -> str:
        # The SDK's commands are built without checks, so their fields are read as they came.
        fields = command if isinstance(command, Mapping) else getattr(command, "__dict__", {})
        try:
            return await files.run(Files(coordinator, self._scope), fields)
        except ContinuumError as error:
            raise ToolError(str(error)) from error

    async def clear(self, coordinator: MemoryCoordinator) -> str:
        await Files(coordinator, self._scope).clear()
        return "Deleted every file."


class MemoryTool(BetaAbstractMemoryTool):
    """The memory tool for `Anthropic().beta.messages.tool_runner(tools=[...])`.

    A command that fails raises the SDK's `ToolError`, which the runner hands to the model.

    Args:
        coordinator: A coordinator or a view of one, from `coordinator.sync`. The files belong to
            its namespace and profile.
        scope: "persistent" for the profile's own files, or "shared" for the namespace's.
        cache_control: As for the SDK's own memory tool.
    """

    def __init__(
        self,
        coordinator: Coordinator,
        *,
        scope: str = "persistent",
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._folder = _Folder(coordinator, scope)

    def execute(self, command: Any) -> str:
        """Carry out one command, given as the SDK's object or as a `tool_use` block's input."""
        return self._folder.bridge.block(lambda coordinator: self._folder.run(coordinator, command))

    def call(self, input: object) -> str:
        return self.execute(input)

    view = create = str_replace = insert = delete = rename = execute

    def clear_all_memory(self) -> str:
        """Delete every file, and no other entry."""
        return self._folder.bridge.block(self._folder.clear)


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """`MemoryTool` for `AsyncAnthropic`. Its coordinator may be async or blocking."""

    def __init__(
        self,
        coordinator: Coordinator,
        *,
        scope: str = "persistent",
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._folder = _Folder(coordinator, scope)

    async def execute(self, command: Any) -> str:
        """Carry out one command, given as the SDK's object or as a `tool_use` block's input."""
        folder = self._folder
        return await folder.bridge.call(lambda coordinator: folder.run(coordinator, command))

    async def call(self, input: object) -> str:
        return await self.execute(input)

    view = create = str_replace = insert = delete = rename = execute

    async def clear_all_memory(self) -> str:
        """Delete every file, and no other entry."""
        return await self._folder.bridge.call(self._folder.clear)
