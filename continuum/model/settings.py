"""Every threshold. Each field can also be set as `CONTINUUM_<NAME>`."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from continuum.model.errors import InvalidInput

_MIB = 1024 * 1024
_BOOLEANS = {"1": True, "true": True, "yes": True, "on": True}
_BOOLEANS |= {"0": False, "false": False, "no": False, "off": False}
_KIND_WEIGHTS = {
    "decision": 1.0,
    "correction": 1.0,
    "blocker": 0.9,
    "preference": 0.9,
    "lesson": 0.8,
    "thread": 0.7,
    "pattern": 0.7,
    "question": 0.6,
    "fact": 0.6,
    "status": 0.5,
    "observation": 0.5,
    "metric": 0.5,
    "role_state": 0.4,
    "consensus": 1.0,
    "critique": 0.8,
    "store_item": 1.0,
    "session_item": 1.0,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """Times are seconds and sizes are bytes. `docs/settings.md` explains each field."""

    fast_ttl: float = 60.0
    medium_ttl: float = 3600.0
    slow_ttl: float = 86400.0
    glacial_ttl: float = 604800.0
    fast_bytes: int = 64 * _MIB
    medium_bytes: int = 64 * _MIB
    index_bytes: int = 384 * _MIB
    quick_load: int = 20_000
    vector_index: str = "exact"

    fast_reads: int = 2
    medium_readers: int = 2
    theme_entries: int = 3
    theme_sessions: int = 2
    theme_similarity: float = 0.35
    theme_overlap: float = 0.2
    mound_confidence: float = 0.7
    enable_coordinated_writes: bool = True
    enable_cross_debate_memory: bool = True

    strict_lifecycle: bool = False
    hot_tokens: int = 2000
    warm_tokens: int = 500
    bank_lines: int = 99
    hot_idle_cycles: int = 10
    warm_idle_cycles: int = 50
    cold_idle_cycles: int = 200
    heat_reads: int = 3
    heat_window: int = 5
    forget_importance: float = 0.3
    prune_spares_weight: float = 0.8
    cycle_moves: int = 1000
    relevance_base: float = 0.8
    half_life: float = 604800.0
    resolved_blocker_weight: float = 0.5
    kind_weights: Mapping[str, float] = field(default_factory=dict)

    turn_retention: float | None = None
    judge: str = ""
    judge_extracts: bool = False

    sync_writes: bool = True
    flush_interval: float = 1.0
    promote_interval: float = 1.0
    sweep_interval: float = 30.0
    report_interval: float = 5.0
    feed_retention: float = 3600.0
    tombstone_retention: float = 86400.0
    history_versions: int | None = None
    audit_retention: float = 90 * 86400.0
    lease_ttl: float = 30.0
    pool_size: int = 10
    sql_timeout: float = 30.0
    connect_timeout: float = 5.0
    redis_timeout: float = 1.0
    embed_timeout: float = 60.0
    vector_wait: float = 2.0
    retry_interval: float = 1.0
    tracing: bool = False

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if spec.type is bool and not isinstance(value, bool):
                raise InvalidInput(f"The setting {spec.name} must be true or false.")
            if spec.type is str and not isinstance(value, str):
                raise InvalidInput(f"The setting {spec.name} must be text.")
            if spec.type in (int, float):
                _check_number(spec.name, value, whole=spec.type is int)
        if self.turn_retention is not None:
            _check_number("turn_retention", self.turn_retention, whole=False)
        if self.judge not in ("", "worker") and not self.judge.startswith("openai:"):
            raise InvalidInput("The setting judge must be 'openai:<model>', 'worker' or empty.")
        versions = self.history_versions
        if versions is not None and (type(versions) is not int or not 0 <= versions < 2**31):
            raise InvalidInput("The setting history_versions must be a whole number, or None.")
        for kind, weight in self.kind_weights.items():
            if kind not in _KIND_WEIGHTS or not 0 <= weight <= 1:
                raise InvalidInput("The setting kind_weights maps known kinds to 0 to 1.")
        object.__setattr__(self, "kind_weights", _KIND_WEIGHTS | dict(self.kind_weights))

    @classmethod
    def from_env(cls, **overrides: Any) -> Self:
        """The defaults, then `CONTINUUM_*` variables, then `overrides`."""
        values: dict[str, Any] = {}
        for spec in fields(cls):
            name = f"CONTINUUM_{spec.name.upper()}"
            if text := os.environ.get(name, "").strip():
                try:
                    values[spec.name] = _parse(text, spec.type)
                except (KeyError, ValueError):
                    raise InvalidInput(f"{name} cannot be {text!r}.") from None
        if unknown := overrides.keys() - {spec.name for spec in fields(cls)}:
            raise InvalidInput(f"There is no setting named {min(unknown)!r}.")
        return cls(**values | overrides)

    def tier_ttl(self, tier: str) -> float | None:
        ttl: float | None = getattr(self, f"{tier}_ttl", None)
        return ttl


def _check_number(name: str, value: Any, *, whole: bool) -> None:
    numeric = isinstance(value, int if whole else int | float) and not isinstance(value, bool)
    if not numeric or not 0 < value < math.inf:
        raise InvalidInput(f"The setting {name} must be a {'whole ' * whole}number above 0.")


def _parse(text: str, annotation: Any) -> Any:
    if annotation is bool:
        return _BOOLEANS[text.lower()]
    if annotation == int | None:
        return None if text.lower() == "none" else int(text)
    if annotation == float | None:
        return None if text.lower() == "none" else float(text)
    if annotation in (int, float, str):
        return annotation(text)
    pairs = (pair.split("=") for pair in text.split(","))
    return {kind.strip(): float(weight) for kind, weight in pairs}
