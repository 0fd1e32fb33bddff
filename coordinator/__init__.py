"""What runs a Continuum memory. The names here are the stable interface."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coordinator.background.heartbeat import WorkerStatus
    from coordinator.background.worker import Worker
    from coordinator.budget import Context, ContextLine, estimate_tokens
    from coordinator.coordinator import MemoryCoordinator
    from coordinator.extraction import ExtractReport, Finding, Message, default_extractor
    from coordinator.heat.cycle import CycleReport, PruneReport
    from coordinator.judging.chat import ChatJudge
    from coordinator.judging.verdicts import Verdict
    from coordinator.knowledge.consensus import Debate, DebateResult, Standing, Strength
    from coordinator.knowledge.critiques import CritiqueGroup
    from coordinator.knowledge.debates import DebateCommit
    from coordinator.knowledge.details import DebateDetails, RoundNote, Turn
    from coordinator.knowledge.finding import DebateInProgress
    from coordinator.knowledge.outcome import Critique, DebateOutcome, Dissent
    from coordinator.knowledge.provenance import Provenance
    from coordinator.knowledge.running import RunningDebate
    from coordinator.knowledge.track_records import Calibration, HitRate, TrackRecord
    from coordinator.observations import ForgetReport, Observation
    from coordinator.promotion.report import Moved, PromotionReport
    from coordinator.prompts.context import Explanation
    from coordinator.transaction import Transaction
    from coordinator.transfer.reports import (
        CompressReport,
        ExportReport,
        ImportedFile,
        ImportReport,
        SyncReport,
    )

__all__ = [
    "Calibration",
    "ChatJudge",
    "CompressReport",
    "Context",
    "ContextLine",
    "Critique",
    "CritiqueGroup",
    "CycleReport",
    "Debate",
    "DebateCommit",
    "DebateDetails",
    "DebateInProgress",
    "DebateOutcome",
    "DebateResult",
    "Dissent",
    "Explanation",
    "ExportReport",
    "ExtractReport",
    "Finding",
    "ForgetReport",
    "HitRate",
    "ImportReport",
    "ImportedFile",
    "MemoryCoordinator",
    "Message",
    "Moved",
    "Observation",
    "PromotionReport",
    "Provenance",
    "PruneReport",
    "RoundNote",
    "RunningDebate",
    "Standing",
    "Strength",
    "SyncReport",
    "TrackRecord",
    "Transaction",
    "Turn",
    "Verdict",
    "Worker",
    "WorkerStatus",
    "default_extractor",
    "estimate_tokens",
]

_HOMES = {
    "knowledge.consensus": ("Debate", "DebateResult", "Standing", "Strength"),
    "knowledge.track_records": ("Calibration", "HitRate", "TrackRecord"),
    "knowledge.details": ("DebateDetails", "RoundNote", "Turn"),
    "knowledge.finding": ("DebateInProgress",),
    "knowledge.running": ("RunningDebate",),
    "coordinator": ("MemoryCoordinator",),
    "knowledge.critiques": ("CritiqueGroup",),
    "knowledge.debates": ("DebateCommit",),
    "extraction": ("ExtractReport", "Finding", "Message", "default_extractor"),
    "observations": ("ForgetReport", "Observation"),
    "judging.chat": ("ChatJudge",),
    "judging.verdicts": ("Verdict",),
    "background.heartbeat": ("WorkerStatus",),
    "heat.cycle": ("CycleReport", "PruneReport"),
    "knowledge.outcome": ("Critique", "DebateOutcome", "Dissent"),
    "budget": ("Context", "ContextLine", "estimate_tokens"),
    "knowledge.provenance": ("Provenance",),
    "promotion.report": ("Moved", "PromotionReport"),
    "prompts.context": ("Explanation",),
    "transaction": ("Transaction",),
    "transfer.reports": (
        "CompressReport",
        "ExportReport",
        "ImportReport",
        "ImportedFile",
        "SyncReport",
    ),
    "background.worker": ("Worker",),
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
