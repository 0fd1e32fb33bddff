"""A queue for each namespace, in which this process's writes wait, and leave in groups.

A namespace takes one commit at a time, so a second writer could only wait on the server, where it
would tie up a connection. In the queue it needs none, and shares the next commit with the others.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")

_MOST_WRITES = 256  # in one group, so that planning it never holds the event loop for long
_MOST_BYTES = 4 * 1024 * 1024
_GRACE = 1.0  # how long a cancelled caller waits to see the end of a commit that holds its write


class Request(Generic[Item]):
    """One caller's write, with its place in a queue.

    `run` is given a group of requests, and sets each one's `result` or `error`. Requests share a
    group only if they have the same `run`, and no id in common. One without `ids` goes alone.
    """

    __slots__ = ("done", "error", "ids", "item", "result", "run", "sent", "size", "withdrawn")

    def __init__(
        self,
        run: "Callable[[str, list[Request[Item]]], Awaitable[None]]",
        item: Item,
        ids: Collection[str] = (),
        size: int = 0,
    ) -> None:
        self.run = run
        self.item = item
        self.ids = ids
        self.size = size
        self.result: Any = None
        self.error: BaseException | None = None
        self.sent = False
        self.withdrawn = False
        self.done: asyncio.Future[None] | None = None


def still_wanted(requests: list[Request[Item]]) -> list[Request[Item]]:
    """The requests whose callers have not been cancelled. They count as sent from now on.

    Call it at the last moment before their place in the order of writes is fixed. A cancelled
    write then either never lands, or lands before whatever its caller does next.
    """
    wanted = [request for request in requests if not request.withdrawn]
    for request in wanted:
        request.sent = True
    return wanted


class _Queue:
    __slots__ = ("group", "task", "waiting")

    def __init__(self) -> None:
        self.waiting: list[Request[Any]] = []
        self.group: list[Request[Any]] = []
        self.task: asyncio.Task[None] | None = None

    def next_group(self) -> list[Request[Any]]:
        """The first request, and the later ones that can go with it."""
        first, *rest = self.waiting
        group = [first]
        ids, size = set(first.ids), first.size
        self.waiting = []
        for request in rest:
            alike = bool(first.ids and request.ids) and request.run == first.run
            fits = (
                len(ids) + len(request.ids) <= _MOST_WRITES and size + request.size <= _MOST_BYTES
            )
            if alike and fits and ids.isdisjoint(request.ids):
                group.append(request)
                ids.update(request.ids)
                size += request.size
            else:
                self.waiting.append(request)
        return group


class WriteQueues:
    """A namespace is in `busy` for as long as one of its writes is under way."""

    def __init__(self) -> None:
        self.busy: dict[str, _Queue | None] = {}  # None until somebody has to wait

    async def take(self, namespace: str, request: Request[Any]) -> Any:
        """The request's result, once it has been run."""
        if namespace in self.busy:
            await self._wait(namespace, request)
        else:
            # With nobody ahead, the caller does the work itself, and pays for no task.
            self.busy[namespace] = None
            try:
                await request.run(namespace, [request])
            finally:
                self._move_on(namespace)
        if request.error is not None:
            raise request.error
        return request.result

    async def _wait(self, namespace: str, request: Request[Any]) -> None:
        queue = self.busy[namespace]
        if queue is None:
            queue = self.busy[namespace] = _Queue()
        queue.waiting.append(request)
        request.done = asyncio.get_running_loop().create_future()
        try:
            await request.done
        except asyncio.CancelledError:
            await self._withdraw(queue, request)
            raise

    async def _withdraw(self, queue: _Queue, request: Request[Any]) -> None:
        request.withdrawn = True
        if request in queue.waiting:
            queue.waiting.remove(request)
        elif request in queue.group and queue.task is not None:
            if all(each.withdrawn for each in queue.group):
                queue.task.cancel()
            # The others still want the commit. Let it end, so that a read shows what became of it.
            if request.sent:
                await asyncio.wait([queue.task], timeout=_GRACE)

    def _move_on(self, namespace: str) -> None:
        queue = self.busy[namespace]
        if queue is None or not queue.waiting:
            del self.busy[namespace]
            return
        # A task of its own, since no one caller's cancellation may end the others' writes.
        queue.task = asyncio.get_running_loop().create_task(self._run_group(namespace, queue))
        queue.task.add_done_callback(lambda _: self._move_on(namespace))

    async def _run_group(self, namespace: str, queue: _Queue) -> None:
        if not queue.waiting:
            return
        group = queue.group = queue.next_group()
        try:
            await group[0].run(namespace, group)
        except (Exception, asyncio.CancelledError) as error:  # every caller in the group gets it
            for request in group:
                request.error = error
        queue.group = []
        for request in group:
            if request.done is not None and not request.done.done():
                request.done.set_result(None)
