"""What the adapters share: JSON values kept as durable entries of a reserved kind."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from continuum import ContinuumMemory, sync
from continuum.memory import inside
from continuum.model import checks, requests
from continuum.model.batch import Put
from continuum.model.entry import Kind, Scope
from continuum.model.errors import ContinuumError, InvalidInput
from continuum.model.record import Record
from continuum.model.requests import Removal, Write
from continuum.support.blocking import Face, portal, target_of

R = TypeVar("R")
T = TypeVar("T")
Memory = ContinuumMemory | sync.ContinuumMemory

_FORMAT = 1
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED = re.compile("[%/\0\ud800-\udfff]")


def escape(part: str) -> str:
    """Any text as one part of a key. `urllib.parse.unquote` undoes it."""
    return _ESCAPED.sub(lambda m: "%" + m[0].encode(errors="surrogatepass").hex("%"), part)


def encode(field: str, value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{field} is not JSON: {error}.") from None
    return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def searchable(text: str, limit: int) -> str:
    """The start of a text, without what an entry cannot hold. `limit` is in bytes."""
    return _NOT_TEXT.sub(" ", text[:limit]).encode()[:limit].decode(errors="ignore").strip()


class Items:
    """One profile's items of one kind."""

    def __init__(self, memory: ContinuumMemory, kind: Kind) -> None:
        self.storage, self.viewpoint = inside(memory)
        (self.owner,) = self.viewpoint.owners_of(Scope.PERSISTENT)
        self._kind = kind

    async def keys(self, prefix: str) -> list[str]:
        """The keys under a prefix that ends in a slash, oldest first."""
        return await self.storage.item_keys(self.owner, prefix)

    async def load(self, keys: Sequence[str]) -> list[Record | None]:
        self.storage.check_open()
        stacks = await self.storage.stacks(self.owner.namespace, [(self.owner, k) for k in keys])
        return [self.checked(stack[-1]) if stack else None for stack in stacks]

    def checked(self, record: Record) -> Record | None:
        if record.kind is not self._kind:
            return None
        if (record.metadata or {}).get("format", _FORMAT) != _FORMAT:
            raise ContinuumError(f"This {self._kind} is from a newer Continuum: upgrade this one.")
        return record

    def put(self, key: str, content: str, searched: str, **arguments: Any) -> Put:
        """An item is found by the text `searched`, or not at all if that is blank."""
        searched = searchable(searched, checks.CONTENT_BYTES)
        arguments = {"ttl": None, "metadata": {"format": _FORMAT}, **arguments}
        settings, now = self.storage.settings, self.storage.now()
        write = requests.put(
            self.viewpoint, settings, now, content, key, "slow", index=bool(searched), **arguments
        )
        record = replace(write.record, kind=self._kind, search_text=searched or None)
        return replace(write, record=record)

    @staticmethod
    def removal(key: str, version: int | None = None) -> Removal:
        return Removal(key, Scope.PERSISTENT, version)

    async def write(self, changes: Sequence[Write]) -> None:
        await self.storage.write(self.viewpoint, changes)


class LoopBridge(Generic[T]):
    """Runs work on the event loop that an async object, or its blocking face, lives on.

    It can be used from any thread or loop.
    """

    def __init__(self, target: T | Face[T]) -> None:
        self._target = target
        self._loop = None if isinstance(target, Face) else _running()
        if not isinstance(target, Face) and self._loop is None:
            raise InvalidInput("Outside an event loop, open the memory with continuum.sync.")

    async def _work(self, work: Callable[[T], Awaitable[R]]) -> R:
        target = self._target
        return await work(await target_of(target) if isinstance(target, Face) else target)

    def _home(self) -> asyncio.AbstractEventLoop:
        if self._loop is not None and not self._loop.is_running():
            raise ContinuumError("This memory's event loop has ended: open it with continuum.sync.")
        return self._loop or portal().loop

    async def call(self, work: Callable[[T], Awaitable[R]]) -> R:
        if (home := self._home()) is _running():
            return await self._work(work)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._work(work), home))

    def block(self, work: Callable[[T], Awaitable[R]]) -> R:
        if (home := self._home()) is _running():
            raise ContinuumError(
                "A blocking call here would stop the memory's own event loop: await the async "
                "method, or open the memory with continuum.sync."
            )
        return asyncio.run_coroutine_threadsafe(self._work(work), home).result()


class Bridge(LoopBridge[ContinuumMemory]):
    """The way to a memory whose store is in this process."""

    def __init__(self, memory: Memory) -> None:
        if not isinstance(memory, Memory):
            raise InvalidInput("memory must be an open ContinuumMemory, async or continuum.sync's.")
        super().__init__(memory)


def _running() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
