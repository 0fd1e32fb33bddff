"""The hooks: every call that runs from the stores, the reader or the writer up to their owners."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from continuum.model.record import Record

# Promotes the entries of a namespace that have earned it.
Promoter = Callable[[str], Awaitable[object]]

_promoting: ContextVar[bool] = ContextVar("promoting", default=False)


@dataclass(frozen=True, slots=True)
class Hooks:
    """One open memory's hooks. `Runtime` supplies the first two, and coordinators the promoters.

    Attributes:
        after_change: Gets the records that a shared store has changed, for the search indexes.
        after_write: Gets the namespace of each shared write, and the bytes in its medium tier.
            It is called with no key locked, since it can evict, and so promote, which writes.
        promoters: One for each open coordinator. `before_drop` calls the newest.
    """

    after_change: Callable[[Sequence[Record | None]], None]
    after_write: Callable[[str, int], Awaitable[None]]
    promoters: list[Promoter] = field(default_factory=list)

    async def before_drop(self, namespace: str) -> None:
        """Promote what has earned it, before an expiry, an eviction or a close drops drafts."""
        if self.promoters and not _promoting.get():
            await self.promoters[-1](namespace)

    @contextmanager
    def promoting(self) -> Iterator[None]:
        """Turn `before_drop` off for the task that runs a promotion pass.

        A promotion can fill the medium tier. The eviction that follows would start a second
        pass, which would wait for ever for the first one's lock.
        """
        token = _promoting.set(True)
        try:
            yield
        finally:
            _promoting.reset(token)
