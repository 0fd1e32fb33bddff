"""Follows which namespaces change, at the cost of one statement while none does."""

import math
from collections.abc import Collection

from continuum.engine.runtime import Runtime
from continuum.stores.sql.queries.activity import Mark

_OVERLAP = 32  # sequence numbers: about as many as can be in commits at one time


class Watch:
    """Remembers a change counter for each namespace, to tell which have changed since."""

    def __init__(self, runtime: Runtime) -> None:
        self._shared = runtime.shared
        self._activity = runtime.shared.sql.activity
        self._now = runtime.clock
        self._marks: dict[str, int] = {}
        self._total = 0
        self._since = 0
        self._erased: set[str] = set()

    @property
    def has_redis(self) -> bool:
        return self._shared.redis is not None

    def in_use(self, namespace: str) -> bool:
        """Whether `changed` has met the namespace, and not as one that an erasure left empty."""
        return namespace in self._marks and namespace not in self._erased

    async def changed(self, among: Collection[str] | None = None) -> list[str]:
        """The namespaces that have changed since the last call. At first, all that are in use."""
        if among is not None:
            found = await self._activity.marks_of(among)
            marks = [Mark(name, mark, 0, False) for name, mark in found.items()]
        elif await self._activity.total() == self._total:
            return []
        else:
            marks = await self._all_that_moved()
        changed = []
        for namespace, mark, _, erased in marks:
            known = self._marks.get(namespace)
            # An erasure can leave work behind, but one from before the first look is long past.
            if mark != known and not (erased and known is None):
                changed.append(namespace)
            self._total += mark - (known or 0)
            self._marks[namespace] = mark
            if erased:
                self._erased.add(namespace)
            else:
                self._erased.discard(namespace)
        return changed

    async def _all_that_moved(self) -> list[Mark]:
        marks, total = await self._activity.marks_since(self._since)
        growth = sum(each.mark - self._marks.get(each.namespace, 0) for each in marks)
        # A slow commit can land with an old stamp, and be missed. The sum shows when one was.
        if self._since and self._total + growth != total:
            marks, _ = await self._activity.marks_since(0)
            for namespace in self._marks.keys() - {each.namespace for each in marks}:
                self._total -= self._marks.pop(namespace)  # as after a restore
        # Starting a little early next time makes that rare.
        newest = max((each.sequence for each in marks), default=0)
        self._since = max(0, newest - _OVERLAP)
        return marks

    async def to_sweep(self) -> list[str]:
        """The namespaces in which SQL holds something for a sweep to reclaim."""
        return await self._activity.to_sweep(self._now())

    async def next_lapse(self, namespace: str) -> float:
        """When Redis will next hold something for a sweep to reclaim."""
        redis = self._shared.redis
        return math.inf if redis is None else await redis.next_lapse(namespace)

    def take_read_drafts(self, among: Collection[str] | None) -> set[str]:
        """The namespaces in which this process has since counted reads of drafts in Redis."""
        read = self._shared.read_in_redis
        taken = {name for name in read if among is None or name in among}
        read -= taken
        return taken
