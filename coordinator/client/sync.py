"""The client for code without `await`. It is `coordinator.sync`'s class, over the async client."""

from typing import cast

from continuum.support.blocking import Face, portal
from continuum.sync import ContinuumMemory
from coordinator import sync
from coordinator.client import remote

__all__ = ["Client", "connect"]


class _Transaction(remote.ClientTransaction):
    __enter__ = sync.Transaction.__enter__
    __exit__ = sync.Transaction.__exit__


class Client(sync.MemoryCoordinator):
    """A blocking `MemoryCoordinator` whose store is behind a server. Start with `connect`."""

    @property
    def may_write(self) -> bool:
        """False if the token may only read."""
        return cast(remote.Client, self._get()).may_write

    def transaction(self) -> sync.Transaction:
        """Use with `with`. Its writes land together, or not at all."""
        return cast(sync.Transaction, _Transaction(cast(remote.Client, self._get())._line))


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    namespace: str | None = None,
    profile: str | None = None,
    session: str | None = None,
    timeout: float = remote.TIMEOUT,
) -> Client:
    """As `coordinator.client.connect`. Use `with`, or call `close()`."""

    async def make() -> remote.Client:
        made = await remote.connect(
            url, token=token, namespace=namespace, profile=profile, session=session, timeout=timeout
        )
        portal().opened[made] = None
        return made

    client = object.__new__(Client)
    Face.__init__(client, make)
    client._memory = ContinuumMemory(client._derive(lambda made: made.memory))
    client._get()
    return client
