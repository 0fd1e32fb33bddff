"""What runs a Continuum memory. The names here are the stable interface."""

from coordinator.coordinator import MemoryCoordinator
from coordinator.report import Moved, PromotionReport
from coordinator.transaction import Transaction

__all__ = ["MemoryCoordinator", "Moved", "PromotionReport", "Transaction"]
