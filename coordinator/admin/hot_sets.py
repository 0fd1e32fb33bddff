"""What profiles' hot sets cost, and whether a prompt has room for them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from continuum import Heat, Settings
from continuum.engine.fleet import OwnerLoad
from continuum.engine.inspection import HotLoad
from continuum.memory import inside
from continuum.model.entry import ADAPTER_KINDS
from continuum.model.record import Record
from coordinator.budget import TokenCounter
from coordinator.coordinator import MemoryCoordinator, token_counter
from coordinator.heat import bank_text, rules

_Load = TypeVar("_Load", HotLoad, OwnerLoad)
_SAMPLE = 1000
_MEASURED = 3  # profiles with the most hot entries, and as many with the most hot text


class HotSet(NamedTuple):
    """The `tokens` of all of a profile's hot lines. A prompt has no room for `left_out` lines."""

    profile: str
    tokens: int
    left_out: int


async def measure(coordinator: MemoryCoordinator, *, all_profiles: bool) -> list[HotSet]:
    """The view's hot set, and with `all_profiles` the fullest of the others. The worst is first.

    Counting tokens means reading entries, so the cost must not grow with the number of profiles.
    """
    storage, viewpoint = inside(coordinator.memory)
    loads = await storage.inspection.hot_loads(viewpoint.namespace)
    profiles = {viewpoint.profile}
    if all_profiles:
        profiles.update(load.profile for load in fullest(loads.values()) if load.profile)
    sets = [await _of(coordinator, profile, loads) for profile in sorted(profiles)]
    return sorted(sets, key=lambda each: (-each.left_out, -each.tokens))


def fullest(loads: Iterable[_Load]) -> list[_Load]:
    """The profiles' loads that have the most hot entries, and those with the most hot text."""
    private = [load for load in loads if load.profile is not None]
    by_entries = sorted(private, key=lambda load: load.entries)
    by_size = sorted(private, key=lambda load: load.size)
    return list(dict.fromkeys(by_entries[-_MEASURED:] + by_size[-_MEASURED:]))


def room_for(hot: Sequence[Record], settings: Settings, count_tokens: TokenCounter) -> int:
    """How many of these hot entries a prompt shows. It takes them in a prompt's own order, since
    with lines of different lengths another order gives another count."""
    ranked = rules.by_arrival(hot, settings.hot_tokens, count_tokens)
    return len(bank_text.fitted(ranked, settings.hot_tokens, settings.bank_lines, count_tokens))


async def _of(coordinator: MemoryCoordinator, profile: str, loads: dict[str, HotLoad]) -> HotSet:
    storage, viewpoint = inside(coordinator.memory.view(profile=profile))
    settings, count_tokens = storage.settings, token_counter(coordinator)
    owners = {owner.id for owner in viewpoint.owners}
    picked = await storage.inspection.sample(viewpoint.namespace, owners, [Heat.HOT], _SAMPLE)
    total = sum(loads[owner].entries for owner in owners & loads.keys())
    scale = total / _SAMPLE if len(picked) == _SAMPLE else 1
    hot = [record for record in picked if record.kind not in ADAPTER_KINDS]
    lines = [bank_text.line_of(record, count_tokens) for record in hot]
    tokens = sum(count_tokens(f"- {line.text}\n") for line in lines)
    shown = room_for(hot, settings, count_tokens)
    return HotSet(profile, round(tokens * scale), round(len(hot) * scale) - shown)
