"""Tiered memory for AI agents. The names here are the stable interface."""

from continuum.entry import Entry, Event, Heat, Hit, Kind, Scope, Stats, Tier
from continuum.errors import (
    Conflict,
    ContinuumError,
    EmbedderMismatch,
    InvalidInput,
    MissingExtra,
    NotFound,
    OutcomeUnknown,
    TierUnavailable,
)
from continuum.memory import ContinuumMemory
from continuum.search.embedders import Embedder
from continuum.settings import Settings

__all__ = [
    "Conflict",
    "ContinuumError",
    "ContinuumMemory",
    "Embedder",
    "EmbedderMismatch",
    "Entry",
    "Event",
    "Heat",
    "Hit",
    "InvalidInput",
    "Kind",
    "MissingExtra",
    "NotFound",
    "OutcomeUnknown",
    "Scope",
    "Settings",
    "Stats",
    "Tier",
    "TierUnavailable",
]
