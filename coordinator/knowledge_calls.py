"""The calls of `MemoryCoordinator` for debates and the Knowledge Mound."""

from coordinator.calls import Calls


class KnowledgeCalls(Calls):
    pass
