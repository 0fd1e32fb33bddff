"""Cosines of any embedder on one scale, so that one threshold serves them all."""

from typing import Any

from continuum.engine.storage import Storage

FLOOR = 0.3  # MiniLM's cosine of unrelated texts


def stretch(floor: float | None) -> float:
    """How much further apart MiniLM puts two texts than a model with this floor does."""
    return (1 - FLOOR) / (1 - min(max(floor or 0, FLOOR), 0.99))


def on_one_scale(storage: Storage, cosines: Any) -> Any:
    """One cosine of the store's embedder, or an array of them, as MiniLM would give it."""
    return 1 - (1 - cosines) * stretch(storage.inspection.unrelated())
