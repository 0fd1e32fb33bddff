"""Finds what is worth keeping in a transcript, with a small classifier and no language model.

It may import `prompts`, `knowledge`, `heat`, `promotion`, `forgetting` and `budget`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from coordinator.extraction.messages import Extractor, Finding, Message

if TYPE_CHECKING:
    from coordinator.extraction.findings import default_extractor
    from coordinator.extraction.observing import ExtractReport

__all__ = ["ExtractReport", "Extractor", "Finding", "Message", "default_extractor"]

_HOMES = {"ExtractReport": "observing", "default_extractor": "findings"}

if not TYPE_CHECKING:  # so that a type checker still refuses unknown names

    def __getattr__(name: str) -> object:
        """These load the engine, which a client that only reads messages does without."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
