"""What runs a Continuum memory. The names here are the stable interface."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coordinator.consensus import Debate, Strength
    from coordinator.coordinator import MemoryCoordinator
    from coordinator.critiques import CritiqueGroup
    from coordinator.debates import DebateCommit
    from coordinator.extraction import ExtractReport, Finding, Message, default_extractor
    from coordinator.heartbeat import WorkerStatus
    from coordinator.lifecycle import CycleReport, PruneReport
    from coordinator.outcome import Critique, DebateOutcome, Dissent
    from coordinator.prompt import Context, estimate_tokens
    from coordinator.provenance import Provenance
    from coordinator.report import Moved, PromotionReport
    from coordinator.transaction import Transaction
    from coordinator.transfer.reports import (
        CompressReport,
        ExportReport,
        ImportedFile,
        ImportReport,
        SyncReport,
    )
    from coordinator.worker import Worker

__all__ = [
    "CompressReport",
    "Context",
    "Critique",
    "CritiqueGroup",
    "CycleReport",
    "Debate",
    "DebateCommit",
    "DebateOutcome",
    "Dissent",
    "ExportReport",
    "ExtractReport",
    "Finding",
    "ImportReport",
    "ImportedFile",
    "MemoryCoordinator",
    "Message",
    "Moved",
    "PromotionReport",
    "Provenance",
    "PruneReport",
    "Strength",
    "SyncReport",
    "Transaction",
    "Worker",
    "WorkerStatus",
    "default_extractor",
    "estimate_tokens",
]

_HOMES = {
    "consensus": ("Debate", "Strength"),
    "coordinator": ("MemoryCoordinator",),
    "critiques": ("CritiqueGroup",),
    "debates": ("DebateCommit",),
    "extraction": ("ExtractReport", "Finding", "Message", "default_extractor"),
    "heartbeat": ("WorkerStatus",),
    "lifecycle": ("CycleReport", "PruneReport"),
    "outcome": ("Critique", "DebateOutcome", "Dissent"),
    "prompt": ("Context", "estimate_tokens"),
    "provenance": ("Provenance",),
    "report": ("Moved", "PromotionReport"),
    "transaction": ("Transaction",),
    "transfer.reports": (
        "CompressReport",
        "ExportReport",
        "ImportReport",
        "ImportedFile",
        "SyncReport",
    ),
    "worker": ("Worker",),
}

if not TYPE_CHECKING:  # so that a type checker still refuses unknown names

    def __getattr__(name: str) -> object:
        """Names load on first use, so that `continuum --help` does not import the engine."""
        for home, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
