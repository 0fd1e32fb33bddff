"""Tiered memory for AI agents. The names here are the stable interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from continuum.model.entry import Entry, Erased, Event, Heat, Hit, Kind, Scope, Stats, Tier
from continuum.model.errors import (
    AccessDenied,
    Conflict,
    ContinuumError,
    EmbedderMismatch,
    InvalidInput,
    MissingExtra,
    NotFound,
    OutcomeUnknown,
    QuotaExceeded,
    TierUnavailable,
)
from continuum.model.settings import Settings

if TYPE_CHECKING:
    from continuum.memory import ContinuumMemory
    from continuum.search.embedding.embedders import Embedder

__all__ = [
    "AccessDenied",
    "Conflict",
    "ContinuumError",
    "ContinuumMemory",
    "Embedder",
    "EmbedderMismatch",
    "Entry",
    "Erased",
    "Event",
    "Heat",
    "Hit",
    "InvalidInput",
    "Kind",
    "MissingExtra",
    "NotFound",
    "OutcomeUnknown",
    "QuotaExceeded",
    "Scope",
    "Settings",
    "Stats",
    "Tier",
    "TierUnavailable",
]

_HOMES = {"ContinuumMemory": "memory", "Embedder": "search.embedding.embedders"}

if not TYPE_CHECKING:  # so that a type checker still refuses unknown names

    def __getattr__(name: str) -> object:
        """The engine loads on first use, so that a client of a server never imports it."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
