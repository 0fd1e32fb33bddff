"""The namespace of a project, from any folder inside it.

A project's namespace is named when the project is first seen, and never renamed. So the store keeps
a register of the folders that it has seen, by which a project is known again after a move, in
another clone, or once it has a remote.
"""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread

from continuum import Heat
from continuum.model.record import digest
from coordinator.apps.agents.repositories import Checkout

if TYPE_CHECKING:
    from continuum import ContinuumMemory

USER_NAMESPACE = "user"
REGISTER_NAMESPACE = "continuum-projects"


@dataclass(frozen=True, slots=True)
class _Seen:
    """A folder in the register. `merged` names the namespaces that were merged into its own."""

    path: str
    origin: str
    created: str
    first_commit: str
    namespace: str
    merged: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return digest(self.path, self.origin, self.created)

    def is_in(self, checkout: Checkout) -> bool:
        """Whether this is the project that the checkout holds, if the path is the same."""
        if self.origin and checkout.origin:
            return self.origin == checkout.origin
        return self.created in (checkout.created, "")  # `git init` does not make a new project

    def today(self) -> Checkout | None:
        """None if the project is no longer at its path."""
        folder = Path(self.path)
        checkout = Checkout.around(folder) if folder.is_dir() else None
        return checkout if checkout and checkout.root == folder and self.is_in(checkout) else None


async def namespace_of(folder: Path, memory: "ContinuumMemory") -> str:
    """The namespace in `memory`'s store of the project around a folder, which it registers."""
    checkout = await to_thread.run_sync(Checkout.around, folder)
    now = _Seen(_text(checkout.root), checkout.origin, checkout.created, "", "")
    register = await _read(memory)
    # The newest comes first, so that a remote that was removed leaves the project as it last was.
    here = [seen for seen in register[::-1] if seen.path == now.path and seen.is_in(checkout)]
    before = next((seen for seen in here if seen.key == now.key), here[0] if here else None)
    if not checkout.origin:
        first = before.first_commit if before else ""
        now = replace(now, first_commit=first or await to_thread.run_sync(checkout.first_commit))

    if before is None and not await _has_unregistered_memory(checkout, register, memory):
        clone = await to_thread.run_sync(_other_clone, now, register)
        before = None if clone else await to_thread.run_sync(_before_the_move, now, register)
        name = clone.namespace if clone else _new_name(checkout, register)
    else:
        name = checkout.name_by_path()
    now = replace(now, namespace=name)
    if before is not None:
        # A remote that was removed is remembered, so that another is known to be another.
        origin = now.origin or before.origin
        now = replace(now, origin=origin, namespace=before.namespace, merged=before.merged)
    if now != before:
        await _write(memory, now)
        # An old record with an origin stays, since it leads that remote's clones to the namespace.
        if before is not None and before.key != now.key and not before.origin:
            await memory.view(namespace=REGISTER_NAMESPACE).delete(before.key, scope="shared")
    return now.namespace


async def relatives(folder: Path, namespace: str, memory: "ContinuumMemory") -> list[str]:
    """Other namespaces with memory of a project: another clone's, or that of its former remote."""
    checkout = await to_thread.run_sync(Checkout.around, folder)
    names = {
        seen.namespace
        for seen in await _read(memory)
        if seen.origin == checkout.origin != ""
        or (seen.path, seen.created) == (_text(checkout.root), checkout.created)
    }
    return [name for name in sorted(names - {namespace}) if await holds_entries(memory, name)]


async def redirect(memory: "ContinuumMemory", old: str, new: str) -> None:
    """From now on, the projects that had the namespace `old` use `new`."""
    for seen in await _read(memory):
        if seen.namespace in (old, new):
            await _write(memory, replace(seen, namespace=new, merged=sorted({*seen.merged, old})))


async def holds_entries(memory: "ContinuumMemory", namespace: str) -> bool:
    listed = memory.view(namespace=namespace).entries(limit=1, all_profiles=True, heat=list(Heat))
    return bool([entry async for entry in listed])


def _is_taken(name: str, register: Sequence[_Seen]) -> bool:
    return any(name == seen.namespace or name in seen.merged for seen in register)


async def _has_unregistered_memory(
    checkout: Checkout, register: Sequence[_Seen], memory: "ContinuumMemory"
) -> bool:
    """A store from before the register has each project under its name by path."""
    name = checkout.name_by_path()
    return not _is_taken(name, register) and await holds_entries(memory, name)


def _other_clone(now: _Seen, register: Sequence[_Seen]) -> _Seen | None:
    if not now.origin:
        return None
    for seen in register:
        if seen.origin == now.origin:
            return seen
    # A project may have been given its remote since it was last seen.
    for seen in register:
        checkout = seen.today() if seen.created and not seen.origin else None
        if checkout is not None and checkout.origin == now.origin:
            return seen
    return None


def _before_the_move(now: _Seen, register: Sequence[_Seen]) -> _Seen | None:
    """The record of a repository without a remote that has left its path, if it is this one.

    Projects from one template have the same first commit, so that alone must leave no doubt.
    """
    others = [s for s in register if s.path != now.path and not (s.origin and now.origin)]
    same_folder = [seen for seen in others if seen.created == now.created not in ("", "0")]
    same_start = [s for s in others if s.first_commit == now.first_commit != "" and not s.origin]
    gone = [seen for seen in same_folder or same_start if seen.today() is None]
    return gone[0] if len(gone) == 1 else None


def _new_name(checkout: Checkout, register: Sequence[_Seen]) -> str:
    if checkout.origin or not _is_taken(checkout.name_by_path(), register):
        return checkout.name_by_origin
    return checkout.name_by_path(salt=f"\0{checkout.created}")


def _text(path: Path) -> str:
    """A folder's name need not be valid Unicode, and what is stored must be."""
    return os.fsencode(path).decode(errors="replace")


async def _read(memory: "ContinuumMemory") -> list[_Seen]:
    listed = memory.view(namespace=REGISTER_NAMESPACE).entries(scopes="shared", heat=list(Heat))
    return [_Seen(**entry.metadata["folder"]) async for entry in listed]


async def _write(memory: "ContinuumMemory", seen: _Seen) -> None:
    await memory.view(namespace=REGISTER_NAMESPACE).put(
        f"{seen.path} uses the namespace {seen.namespace}",
        key=seen.key,
        tier="slow",
        scope="shared",
        metadata={"folder": asdict(seen)},
        ttl=None,
        index=False,
    )
