"""Which store a command works on, and as whom."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from continuum import ContinuumMemory
    from coordinator import MemoryCoordinator
    from coordinator.client import Client


@dataclass(frozen=True, slots=True, repr=False)  # a URL may hold a password
class Store:
    """The shared options as they were typed. None means that one was left out."""

    url: str | None = None
    redis_url: str | None = None
    namespace: str | None = None
    profile: str | None = None
    session: str | None = None
    embedder: str | None = None

    def arguments(self) -> dict[str, Any]:
        """Keywords for `ContinuumMemory.open`, which itself reads the variables of the URLs."""
        embedder = _chosen(self.embedder, "EMBEDDER", "auto")
        return {
            "url": self.url,
            "redis_url": self.redis_url,
            "namespace": _chosen(self.namespace, "NAMESPACE", "default"),
            "profile": _chosen(self.profile, "PROFILE", "default"),
            "session": _chosen(self.session, "SESSION", None),
            "embedder": None if embedder == "none" else embedder,
        }

    @property
    def server(self) -> str | None:
        """The address of the server that `--url` or `CONTINUUM_URL` names, if it names one."""
        from continuum.support.location import names_an_api

        url = _chosen(self.url, "URL", None)
        return url if url and names_an_api(url) else None

    @asynccontextmanager
    async def client(self, **overrides: Any) -> AsyncIterator["Client"]:
        """Connect to the `server`. An override that only a store takes is left out."""
        from coordinator.client import connect

        for name in ("embedder", "redis_url"):
            if getattr(self, name) is not None:
                warn(f"--{name.replace('_', '-')}", "the server has its own")
        # What is not named stays None, so that it is the token's.
        chosen: dict[str, Any] = {n: _chosen(getattr(self, n), n.upper(), None) for n in _WHERE}
        chosen |= {n: v for n, v in overrides.items() if n in (*_WHERE, "token", "timeout")}
        async with connect(self.server, **chosen) as client:
            yield client

    @asynccontextmanager
    async def memory(
        self, *, model: bool = True, **overrides: Any
    ) -> AsyncIterator["ContinuumMemory"]:
        """Open the store. A command that neither searches nor writes text says `model=False`."""
        if self.server:
            async with self.client(**overrides) as client:
                yield client.memory
            return
        from continuum import ContinuumMemory, Settings
        from continuum.model.audit import called_by

        if Settings.from_env().tracing:
            from continuum.support.tracing import export_over_otlp

            export_over_otlp()
        arguments = self.arguments() | overrides
        if not model and "embedder" not in overrides:
            if self.embedder not in (None, "auto", "none"):
                warn("--embedder", "this command uses no model")
            arguments["embedder"] = None
        async with ContinuumMemory.open(**arguments) as memory:
            with called_by(_caller()):
                yield memory

    @asynccontextmanager
    async def coordinator(
        self, *, model: bool = True, all_namespaces: bool = False, **overrides: Any
    ) -> AsyncIterator["MemoryCoordinator"]:
        """A coordinator that does only what it is asked: no background work, no closing sweep.

        A command that keeps running enters a `MemoryCoordinator` of its own over `memory()`.
        With a `server`, it is a client.
        """
        if self.server:
            async with self.client(**overrides) as client:
                yield client
            return
        from coordinator import MemoryCoordinator

        async with self.memory(model=model, **overrides) as memory:
            yield MemoryCoordinator(memory, background=False, all_namespaces=all_namespaces)


def _caller() -> str:
    """How the audit trail names whoever typed the command."""
    import getpass

    try:
        return f"command line, as {getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "command line"


def _chosen(typed: str | None, variable: str, default: str | None) -> str | None:
    if typed is not None:
        return typed
    return os.environ.get(f"CONTINUUM_{variable}", "").strip() or default


# The commands that work on a server, by their first word: those whose calls the client has.
_ON_A_SERVER = frozenset(
    {"add", "get", "list", "search", "similar", "history", "delete", "erase"}
    | {"promote", "pin", "unpin", "resolve", "validate", "restore", "supersede", "retract", "prune"}
    | {"replace", "forget", "time-zone", "user-profile"}
    | {"observe", "extract", "context", "seed", "debate", "mcp", "hook", "setup", "project"}
)


def refuse_server(command: str, store: Store) -> None:
    """Raises `InvalidInput` if the command needs the store itself, and was given a server."""
    if command.partition(" ")[0] not in _ON_A_SERVER and store.server:
        from continuum import InvalidInput

        raise InvalidInput(
            f"`continuum {command}` needs the store itself, and the URL is a server's. "
            "Run it where the store is, with that store's file or Postgres URL."
        )


# Warns of a shared option that a command takes, as all do, but has no use for.

_WHO = ("profile", "session")
_WHERE = ("namespace", *_WHO)
# For each command, the options that do nothing, and why. Add a new command here if it has any.
_UNHEEDED = {
    "audit": (_WHO, "the trail is the whole namespace's"),
    "config": (_WHO, "settings hold for the whole namespace"),
    "demo": ((*_WHO, "embedder"), "the demo chooses its own"),
    "erase": (_WHO, "what to erase is named after the word erase"),
    "export": (("session",), "only --namespace and --profile narrow an export"),
    "graph collect": (_WHO, "it covers the whole namespace"),
    "graph hook": (("session", "embedder", "redis_url"), "the hook does not keep it"),
    "graph sync": (_WHO, "only the shared graph is copied"),
    "project": (("session", "embedder"), "it only names a namespace"),
    "reindex": (_WHERE, "it covers every namespace"),
    "token create": (_WHO, "--only-profile is what confines a token"),
    "token list": (_WHO, "only --namespace narrows the list"),
    "token revoke": (_WHERE, "a token's id names it in the whole store"),
    "worker": (_WHERE, "a worker looks after every namespace"),
}


def warn_of_shared(command: str, store: Store) -> None:
    """Only of options that were typed. A variable is meant for many commands."""
    names, why = _UNHEEDED.get(command, ((), ""))
    for name in names:
        if getattr(store, name) is not None:
            warn(f"--{name.replace('_', '-')}", why)


def warn(option: str, why: str) -> None:
    from coordinator.apps.cli import output  # a hook needs none of its imports

    output.note(f"{option} has no effect here: {why}.", "yellow")
