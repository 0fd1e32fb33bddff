"""Makes an outage cost one timeout, not one a call."""

import time
from collections import Counter

from continuum import log
from continuum.errors import TierUnavailable


class Breaker:
    """After a slow failure, calls fail at once for a while; then one is let through to try.

    A quick failure, such as a refused connection, costs nothing to repeat, so it blocks no call.
    Outages are real time, so this does not use the injected clock.
    """

    def __init__(self, name: str, pause: float, counters: Counter[str]) -> None:
        self.name = name
        self.down = False
        self._pause = pause
        self._counters = counters
        self._blocked_until = 0.0
        self._block = 0.0

    @property
    def blocking(self) -> bool:
        return bool(self._block) and time.monotonic() < self._blocked_until

    def admit(self) -> None:
        if self._block:
            now = time.monotonic()
            if now < self._blocked_until:
                raise self.refusal()
            self._blocked_until = now + self._block

    def succeeded(self) -> None:
        if self.down:
            self.down = False
            self._block = 0.0
            log.warning(f"{self.name} is reachable again")

    def failed(self, error: BaseException, started: float) -> TierUnavailable:
        now = time.monotonic()
        self._block = self._pause + now - started if now - started > 0.25 else 0.0
        self._blocked_until = now + self._block
        self._counters[f"{self.name.lower()}_failures"] += 1
        if not self.down:
            self.down = True
            log.warning(f"{self.name} is unavailable", error)
        return self.refusal()

    def refusal(self) -> TierUnavailable:
        return TierUnavailable(f"{self.name} is unavailable: check that it runs and is reachable.")
