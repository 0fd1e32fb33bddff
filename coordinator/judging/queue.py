"""The judge's queue: which marked entry is next, and what becomes of one that fails."""

import asyncio
import os
from collections import Counter

import anyio

from continuum import Conflict, ContinuumError, InvalidInput, QuotaExceeded, TierUnavailable
from continuum.engine.storage import Storage
from continuum.model.ageing import IN_USE, settled
from continuum.model.batch import Move
from continuum.model.record import Record, Todo
from continuum.support import log
from coordinator.judging import cases, summaries
from coordinator.judging.chat import ChatJudge
from coordinator.judging.verdicts import EntryRefused, Judge, JudgeDown, MalformedAnswer, Verdict

# As the setting `judge`: mark new entries, and leave them to the judge of another process.
ELSEWHERE = "worker"
_PAGE = 256
_LEASE = 330.0  # seconds; longer than one request to an endpoint may take
_LONGEST_PAUSE = 60.0
_MOST_CONFLICTS = 3


def queue_for(storage: Storage, judge: Judge | str | None) -> "Queue | None":
    """The queue of the judge that was given, or else of the one that the settings name."""
    chosen = storage.settings.judge if judge is None else judge
    if chosen in ("", ELSEWHERE):
        return None
    if not (isinstance(chosen, str) or callable(chosen)):
        raise InvalidInput("judge must be a function, or 'openai:<model>'.")
    queue = Queue(storage, ChatJudge(chosen) if isinstance(chosen, str) else chosen)
    storage.judge_queue.judged = True
    return queue


class Queue:
    """Entries are judged oldest first, one at a time. A lease keeps other processes off each."""

    def __init__(self, storage: Storage, judge: Judge) -> None:
        self._storage = storage
        self._judge = judge
        self._token = os.urandom(6).hex()
        self._busy = asyncio.Lock()
        self._tries: Counter[str] = Counter()  # the failed ones, by entry id
        self._failures_in_a_row = 0
        self._not_before = 0.0
        self._full_until: dict[str, float] = {}  # by namespace

    async def piece(self, namespace: str, todo: Todo) -> int:
        """The background's step, which leaves a failing judge alone for a growing while."""
        if self._storage.now() < self._not_before:
            raise ContinuumError("The judge has failed, and is asked again after a pause.")
        if self._storage.now() < self._full_until.get(namespace, 0.0):
            raise QuotaExceeded("The namespace had no room for what the judge wrote.")
        try:
            handled = await self._step(namespace, todo) is not None
        except QuotaExceeded:  # the judge is well, and goes on in the other namespaces
            self._full_until[namespace] = self._storage.now() + _LONGEST_PAUSE
            raise
        except Exception:
            self._failures_in_a_row += 1
            pause = min(2.0 ** min(self._failures_in_a_row - 1, 10), _LONGEST_PAUSE)
            self._not_before = self._storage.now() + pause
            raise
        if handled:
            self._failures_in_a_row = 0
        return int(handled)

    async def drain(self, namespace: str) -> list[Verdict]:
        """Do all that waits in a namespace. Summaries come last, since verdicts change turns.

        An entry that fails is passed over, and the first such error is raised at the end.
        """
        verdicts = []
        failed: dict[str, Exception] = {}
        for todo in (Todo.JUDGE, Todo.SUMMARY):
            while (reached := await self._step(namespace, todo, failed)) is not None:
                verdicts += reached
        if failed:
            raise next(iter(failed.values()))
        return verdicts

    async def _step(
        self, namespace: str, todo: Todo, failed: dict[str, Exception] | None = None
    ) -> list[Verdict] | None:
        """Handle the next entry. None if none is left that this process can take.

        With `failed`, an entry's own error is kept there by its id, and the entry is left out.
        """
        storage = self._storage
        async with self._busy:
            left_out = failed or {}
            page = await storage.waiting(namespace, todo, _PAGE + len(left_out))
            waiting = [each.record for each in page if each.record.id not in left_out]
            # One that has failed goes to the back, so that it cannot hold up the others.
            waiting.sort(key=lambda record: (self._tries[record.id], record.said, record.position))
            for record in waiting:
                lease = ("lease:verdict", record.id, self._token)
                if not await storage.registry.claim(*lease, _LEASE):
                    continue
                try:
                    verdicts = await self._handle(record, todo)
                except (JudgeDown, QuotaExceeded, TierUnavailable):
                    raise
                except Exception as error:
                    if failed is None:
                        raise
                    failed[record.id], verdicts = error, []
                finally:
                    # Even on a cancel, or no process could take the entry for minutes.
                    with anyio.CancelScope(shield=True):
                        await storage.registry.drop(*lease)
                if verdicts is not None:
                    return verdicts
        return None

    async def _handle(self, record: Record, todo: Todo) -> list[Verdict] | None:
        """None if the entry is left for later."""
        storage = self._storage
        current = settled(record, storage.now())
        if current is None or current.state.heat not in IN_USE:
            return None  # it has lapsed, and a sweep will clear its mark
        self._tries[record.id] += 1
        verdicts = []
        try:
            verdicts = await self._ask(record, todo)
        except Conflict:
            return [] if self._tries[record.id] < _MOST_CONFLICTS else None
        except MalformedAnswer as error:
            # Asking again would cost the same and, at temperature 0, give the same.
            storage.counters["judge_malformed"] += 1
            log.warning("the judge's answer was malformed, and was not used", error)
            given_up = Move(record, reason="the judge's answer was malformed", done=todo)
            await storage.move(record.namespace, [given_up])
        except EntryRefused as error:
            storage.counters["judge_refused"] += 1
            log.warning("the judge's endpoint refused an entry, which stays unjudged", error)
            given_up = Move(record, reason="the judge's endpoint refused it", done=todo)
            await storage.move(record.namespace, [given_up])
        del self._tries[record.id]
        return verdicts

    async def _ask(self, record: Record, todo: Todo) -> list[Verdict]:
        storage, judge = self._storage, self._judge
        if todo is Todo.SUMMARY:
            summariser = getattr(judge, "summarise", None)
            if summariser is None:
                await storage.move(record.namespace, [Move(record, done=todo)])
            else:
                await summaries.summarise(storage, summariser, record)
            return []
        extractor = getattr(judge, "extract", None) if storage.settings.judge_extracts else None
        if record.is_turn and extractor and await cases.extract_from(storage, extractor, record):
            return []
        verdicts = await cases.decide(storage, judge, record)
        storage.counters.update(f"judged_{each.verdict}" for each in verdicts)
        return verdicts
