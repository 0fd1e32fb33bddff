"""The calls of `MemoryCoordinator` for heat, cycles and prompts."""

from coordinator.calls import Calls


class HeatCalls(Calls):
    pass
