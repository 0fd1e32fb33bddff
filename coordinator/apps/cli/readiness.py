"""What a command that has stored much says about searching it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from coordinator.apps.cli.store import Store

if TYPE_CHECKING:
    from continuum import ContinuumMemory

_FEW = 200  # entries, whose vectors the next search makes while it waits


async def readiness(store: Store, memory: "ContinuumMemory", namespaces: Sequence[str] = ()) -> str:
    """When search by meaning is ready. Empty if the next search will see to it, or a server."""
    from coordinator.admin.activity import unembedded

    if store.server or store.arguments()["embedder"] is None:
        return ""
    waiting = await unembedded(memory, namespaces or [memory.namespace])
    if waiting <= _FEW:
        return ""
    return (
        f"Search by keywords is ready. Search by meaning is ready once {waiting:,} entries have "
        "their vectors: `continuum reindex` makes them now, or a worker in the background."
    )
