"""What each group of `MemoryCoordinator`'s calls works with."""

from continuum import ContinuumMemory
from continuum.record import Viewpoint
from continuum.storage import Storage
from coordinator.keeper import Keeper
from coordinator.prompt import TokenCounter


class Calls:
    _memory: ContinuumMemory
    _storage: Storage
    _viewpoint: Viewpoint
    _keeper: Keeper
    _count_tokens: TokenCounter
