"""Group commit: a process's writes to a namespace wait in one queue, and share transactions.

The batches of a group touch different keys (see `WriteQueues`), so they give the same result in any
order. Each has its own outcome.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from continuum.model import links
from continuum.model.batch import Batch, Delete, Move, Operation, Put, Reclaim, Touch, target
from continuum.model.errors import Conflict, InvalidInput, OutcomeUnknown, TierUnavailable
from continuum.model.graph_batch import GraphOperation
from continuum.model.record import Record
from continuum.model.settings import Settings
from continuum.model.stamps import Stamper
from continuum.stores.key_state import Draft, erasure_ids
from continuum.stores.sql.commit.insert import Insert, InsertStatement
from continuum.stores.sql.commit.optimistic import Attempt
from continuum.stores.sql.commit.transaction import (
    Commit,
    Committed,
    apply_batch,
    load_batch,
    needs_of,
)
from continuum.stores.sql.program import Driver, Program, ReplyLost, T, in_doubt
from continuum.stores.sql.queries.base import INLINE
from continuum.stores.write_queue import Request, WriteQueues, still_wanted

_HEADS_KEPT = 10_000
_LOCKED_AFTER_A_RACE = 16  # commits that take the lock at once, after one has lost a race

Outside = Mapping[str, Sequence[Draft]]  # by id, the drafts that are held outside SQL


class Member(NamedTuple):
    """A batch, and the drafts of its keys that are held outside SQL, by id."""

    batch: Batch
    outside: Outside


Outcomes = dict[Request[Member], Committed | Conflict]


def entry_ids(batch: Batch) -> set[str]:
    """The ids that a batch writes. None are given for a batch that must go alone."""
    if any(map(_reaches_further, batch.operations)):
        return set()
    puts = [each for each in batch.operations if isinstance(each, Put)]
    swapped = (f"{put.record.owner.id} {put.swap.mark}" for put in puts if put.swap)
    counters = (f"cycle {put.ends_turn}" for put in puts if put.ends_turn)
    return {*map(_id, batch.operations), *swapped, *counters}


def _reaches_further(operation: Operation) -> bool:
    """Whether it can change, or fail on, something other than its own key."""
    return isinstance(operation, GraphOperation) or links.reaches_others(operation)


def size(batch: Batch) -> int:
    return sum(len(each.record.content) for each in batch.operations if isinstance(each, Put))


def outside_drafts(requests: list[Request[Member]]) -> dict[str, Sequence[Draft]]:
    return {name: drafts for request in requests for name, drafts in request.item.outside.items()}


def apply_group(commit: Commit[Outcomes], requests: list[Request[Member]]) -> Program[Outcomes]:
    # The lock is held and the stamp is taken, so this is where the order of writes is fixed.
    wanted = still_wanted(requests)
    drafts = outside_drafts(wanted).values()
    marks = erasure_ids(draft.record for each in drafts for draft in each)
    outcomes: Outcomes = {}
    conditional = [
        request for request in wanted if any(map(_may_conflict, request.item.batch.operations))
    ]
    if conditional and len(wanted) > 1:
        yield from load_batch(commit, _joined(commit.namespace, wanted), marks)
        for request in conditional:
            conflict = _rehearse(commit, request.item.batch)
            if conflict is not None:
                outcomes[request] = conflict
    accepted = [request for request in wanted if request not in outcomes]
    committed = yield from apply_batch(commit, _joined(commit.namespace, accepted), marks)
    start = 0
    for request in accepted:
        end = start + len(request.item.batch.operations)
        outcomes[request] = committed._replace(results=committed.results[start:end])
        start = end
    return outcomes


def _joined(namespace: str, requests: list[Request[Member]]) -> Batch:
    return Batch(
        namespace, tuple(each for request in requests for each in request.item.batch.operations)
    )


def _id(operation: Operation) -> str:
    owner, key = target(operation)
    return owner.entry_id(key)


def _may_conflict(operation: Operation) -> bool:
    if isinstance(operation, Move):
        return operation.strict
    if isinstance(operation, Touch | Reclaim | GraphOperation):
        return False
    return operation.expect is not None or (isinstance(operation, Put) and operation.merge)


def _rehearse(commit: Commit[Outcomes], batch: Batch) -> Conflict | None:
    """Try a batch on a plan of its own, so that one which fails halfway leaves nothing behind."""
    plan = commit.spare_plan()
    try:
        for operation in batch.operations:
            assert not isinstance(operation, GraphOperation)
            plan.apply(_id(operation), operation)
    except Conflict as conflict:
        return conflict
    return None


class _Alone(NamedTuple):
    body: Callable[[Commit[Any]], Program[Any]]
    bulk: bool
    sync: bool


class Committer:
    """Every commit of this process goes through here."""

    def __init__(
        self, driver: Driver, stamper: Stamper, clock: Callable[[], float], settings: Settings
    ) -> None:
        self._driver = driver
        self._stamper = stamper
        self._clock = clock
        self._settings = settings
        self._queues = WriteQueues()
        # Each namespace's last commit, as far as is known, while none of ours is in flight.
        self._heads: dict[str, int] = {}
        self._contended: dict[str, int] = {}  # by namespace, how many of those are left

    async def run(
        self,
        namespace: str,
        body: Callable[[Commit[T]], Program[T]],
        *,
        bulk: bool = False,
        sync: bool = True,
    ) -> T:
        """Run `body` in a transaction of its own, which holds the namespace's lock."""
        request = Request(self._run_alone, _Alone(body, bulk, sync))
        result: T = await self._queues.take(namespace, request)
        return result

    async def batch(self, batch: Batch, outside: Outside) -> Committed:
        """A batch, in one commit with the others that wait."""
        member = Member(batch, outside)
        request = Request(self._run_batches, member, entry_ids(batch), size(batch))
        committed: Committed = await self._queues.take(batch.namespace, request)
        return committed

    async def insert(self, put: Insert) -> Record | None:
        """A new key on Postgres, in one statement with those that wait. None if not written."""
        record = put.record
        request = Request(self._run_inserts, put, (put.id,), len(record.content))
        written: Record | None = await self._queues.take(record.namespace, request)
        return written

    async def _transact(
        self,
        namespace: str,
        body: Callable[[Commit[T]], Program[T]],
        outside: Outside,
        bulk: bool,
        sync: bool,
        batch: Batch | None = None,
    ) -> T:
        """`batch` is what the body applies, if that is all it does."""
        known = (namespace, self._stamper, self._clock, self._settings, outside)
        commit: Commit[T] = Commit(*known)
        self._heads.pop(namespace, None)
        landed = None
        if batch is not None and not bulk and self._may_skip_the_lock(batch):
            landed = await self._without_the_lock(commit, body, batch)
            commit = commit if landed else Commit(*known)
        if landed is None:
            landed = (await self._driver.transact(lambda: commit.run(body), bulk=bulk, sync=sync),)
        self._stamper.observe(commit.plan.top)
        self._note_head(namespace, commit.seq)
        return landed[0]

    def _may_skip_the_lock(self, batch: Batch) -> bool:
        if self._driver.dialect != "postgres":
            return False
        if left := self._contended.pop(batch.namespace, 0):
            self._contended.update({batch.namespace: left - 1} if left > 1 else {})
            return False
        # These write before they have finished reading.
        return not any(isinstance(each, Delete | GraphOperation) for each in batch.operations)

    async def _without_the_lock(
        self, commit: Commit[T], body: Callable[[Commit[T]], Program[T]], batch: Batch
    ) -> tuple[T] | None:
        attempt, (ids, erasures, counters) = Attempt(self._driver, commit), needs_of(batch)
        try:
            landed = await attempt.run(body, [*ids, *erasures], counters)
        except Conflict:
            return None  # its reads were not one moment, so the lock decides
        except ReplyLost:
            return (await self._after_a_lost_reply(commit, body),)
        if attempt.contended:
            if len(self._contended) > _HEADS_KEPT:
                self._contended.clear()
            self._contended[batch.namespace] = _LOCKED_AFTER_A_RACE
        return landed

    async def _after_a_lost_reply(
        self, commit: Commit[T], body: Callable[[Commit[T]], Program[T]]
    ) -> T:
        """`Commit.run` looks for its first try, and committing stops that from landing later."""
        sent = commit.seq
        try:
            return await self._driver.transact(lambda: commit.run(body))
        except TierUnavailable as error:
            raise in_doubt() from error
        except Conflict as error:
            if commit.seq == sent:  # nothing has taken the first try's place
                raise in_doubt() from error
            raise

    def _note_head(self, namespace: str, seq: int | None) -> None:
        if len(self._heads) > _HEADS_KEPT:
            self._heads.clear()
        if seq is not None:
            self._heads[namespace] = seq

    async def _run_alone(self, namespace: str, requests: list[Request[_Alone]]) -> None:
        (request,) = still_wanted(requests)
        body, bulk, sync = request.item
        request.result = await self._transact(namespace, body, {}, bulk, sync)

    async def _run_batches(self, namespace: str, requests: list[Request[Member]]) -> None:
        bulk = sum(len(request.item.batch.operations) for request in requests) > INLINE
        outside = outside_drafts(requests)
        sync = any(request.item.batch.must_last for request in requests)
        try:
            outcomes: Outcomes = await self._transact(
                namespace,
                lambda commit: apply_group(commit, requests),
                outside,
                bulk,
                sync,
                _joined(namespace, requests),
            )
        except (TierUnavailable, OutcomeUnknown):
            raise
        except Exception:
            if len(requests) == 1:
                raise
            # Nothing landed. The fault may be one batch's, and must not become the others'.
            await self._one_by_one(namespace, requests)
            return
        for request, outcome in outcomes.items():
            if isinstance(outcome, Conflict):
                request.error = outcome
            else:
                request.result = outcome

    async def _one_by_one(self, namespace: str, requests: list[Request[Member]]) -> None:
        for request in requests:
            try:
                await self._run_batches(namespace, [request])
            except Exception as error:  # its caller raises it
                request.error = error

    async def _run_inserts(self, namespace: str, requests: list[Request[Insert]]) -> None:
        head = self._heads.pop(namespace, None)
        statement = InsertStatement(self._driver, self._stamper, namespace, head, self._clock())
        try:
            landed = await statement.write(requests)
        except InvalidInput:  # one put's text is refused, and their batches will find out whose
            landed = {}
        self._note_head(namespace, statement.seq)
        for record in landed.values():
            self._stamper.observe(record.position)
        for request in requests:
            request.result = landed.get(request.item)
