"""The calls of `MemoryCoordinator` for bringing memory in and taking it out."""

from coordinator.calls import Calls


class TransferCalls(Calls):
    pass
