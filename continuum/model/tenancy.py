"""What holds in one namespace: its settings, and its quotas."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from continuum.model.settings import Settings
from continuum.model.storable import STORABLE


class Quotas(NamedTuple):
    """None means no limit. `max_requests` is for each second."""

    max_entries: int | None = None
    max_bytes: int | None = None
    max_requests: int | None = None

    @property
    def limit_size(self) -> bool:
        return self.max_entries is not None or self.max_bytes is not None


class Usage(NamedTuple):
    """What counts against the quotas. `bytes` is the size as stored, with history."""

    entries: int
    bytes: int


class Policy(NamedTuple):
    """What holds in one namespace."""

    settings: Settings
    quotas: Quotas


def policy(defaults: Settings, stored: Mapping[str, Any]) -> Policy:
    """A process's own settings, with a namespace's stored values laid over them."""
    values = {name: stored[name] for name in STORABLE if name in stored}
    quotas = Quotas(*(values.pop(name, None) for name in Quotas._fields))
    return Policy(replace(defaults, **values) if values else defaults, quotas)
