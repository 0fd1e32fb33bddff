"""One cycle: the rules of heat applied to what has fallen due, a bounded piece at a time."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from continuum import Heat, Scope, Settings
from continuum.engine.queues import ANY_CYCLE
from continuum.engine.reader import Stack
from continuum.engine.storage import Storage
from continuum.model.ageing import OVER_BUDGET, is_hidden, traced
from continuum.model.batch import Move, Put
from continuum.model.entry import ADAPTER_KINDS
from continuum.model.filters import Filters
from continuum.model.record import Owner, Record, Todo, Viewpoint, digest
from coordinator.budget import TokenCounter
from coordinator.heat import bank_text, rules
from coordinator.promotion.report import Moved, between
from coordinator.promotion.tiers import apply


@dataclass(frozen=True, slots=True)
class CycleReport:
    """What one cycle did.

    `cycle` is where the profile now stands. `backlog` counts entries still to be judged.
    """

    cycle: int
    moves: tuple[Moved, ...]
    backlog: int


@dataclass(frozen=True, slots=True)
class PruneReport:
    """What was archived, or with `dry_run` what would be."""

    moves: tuple[Moved, ...]
    dry_run: bool


async def visible_drafts(storage: Storage, viewpoint: Viewpoint) -> dict[str, Stack]:
    """The view's stacks that have a draft on top. A draft has the pin of the copy under it."""
    stacks = {}
    drafts = await storage.drafts(viewpoint.namespace, _ids(viewpoint.owners))
    for name, (top, *under) in drafts.items():
        if top.kind not in ADAPTER_KINDS:
            pinned = any(copy.state.pinned for copy in under)
            stacks[name] = (top.with_state(pinned=True) if pinned else top, *under)
    return stacks


class _Pass:
    """Judges up to `cycle_moves` entries of one view. It is run once."""

    def __init__(
        self, storage: Storage, viewpoint: Viewpoint, cycles: dict[str, int], count: TokenCounter
    ) -> None:
        self._storage = storage
        self._settings = storage.settings
        self._viewpoint = viewpoint
        self._queues = storage.sql.queues
        self._take = storage.queues(viewpoint.namespace).take
        self._owners = [owner for owner in viewpoint.owners if owner.scope is not Scope.SESSION]
        self._cycles = cycles
        self._count_tokens = count
        self._room = storage.settings.cycle_moves
        self.moves: list[Moved] = []
        self.backlog = 0

    async def run(self, drafts: dict[str, Stack]) -> None:
        """Hottest first, so that a jump of many cycles ends where single steps would."""
        await self._rebalance(drafts)
        for level, wait, rule in (
            (Heat.WARM, self._settings.warm_idle_cycles, rules.from_warm),
            (Heat.COLD, self._settings.cold_idle_cycles, rules.from_cold),
        ):
            for owner in self._owners:
                await self._age(owner, level, wait, rule)

    def _cycle(self, record: Record) -> int:
        return self._cycles.get(record.counter, 0)

    async def _make(self, moves: list[Move]) -> None:
        made = moves[: self._room]
        self._room -= len(made)
        self.backlog += len(moves) - len(made)
        self.moves += await apply(self._storage, self._viewpoint.namespace, made)

    async def _age(
        self, owner: Owner, level: Heat, wait: int, rule: Callable[[Record, int, Settings], Move]
    ) -> None:
        cycle = self._cycles.get(owner.name, 0)
        if cycle < wait:
            return
        room = self._room
        ids = await self._queues.idle_since(owner, level, cycle - wait, room + 1)
        records = await self._take(ids[:room])
        due = (record for record in records if record.state.heat is level)
        await self._make([rule(record, cycle, self._settings) for record in due])
        if len(ids) > room:
            self.backlog += await self._queues.count_idle_since(owner, level, cycle - wait)

    async def _contenders(self) -> list[Record]:
        """The durable entries that are hot, or were read while warm.

        Of a great many it takes a page: what loses within the page loses among all of them too.
        """
        page = self._settings.cycle_moves + self._settings.bank_lines
        namespace, owner_ids = self._viewpoint.namespace, [owner.id for owner in self._owners]
        ids = await self._queues.read_while_warm(namespace, owner_ids, page)
        if len(ids) == page:
            self.backlog += await self._queues.count_read_while_warm(namespace, owner_ids) - page
        for owner in self._owners:
            ids += (hot := await self._queues.idle_since(owner, Heat.HOT, ANY_CYCLE, page))
            if len(hot) == page:
                self.backlog += (
                    await self._queues.count_idle_since(owner, Heat.HOT, ANY_CYCLE) - page
                )
        return await self._take(list(dict.fromkeys(ids)))

    async def _rebalance(self, drafts: dict[str, Stack]) -> None:
        settings = self._settings
        tops = [stack[0] for stack in drafts.values()]
        wanted, moves, flags = [], [], []
        for record in (*await self._contenders(), *tops):
            cycle, is_hot = self._cycle(record), record.state.heat is Heat.HOT
            hidden = record.durable and bool(drafts) and record.id in drafts
            if is_hot and record.kind in ADAPTER_KINDS:
                flags.append(rules.never_due(record))
            elif is_hot and rules.idled(record, cycle, settings):
                moves.append(_cooling(record, rules.unread(record, cycle), drafts))
            elif not hidden and (is_hot or self._rising(record)):
                wanted.append(record)
            elif record.state.todo & Todo.HEAT.value:
                flags.append(Move(record, done=Todo.HEAT))
        await self._make(moves + self._budgeted(wanted, drafts) + flags)

    def _rising(self, record: Record) -> bool:
        state = record.state
        read = state.heat is Heat.WARM and bool(state.todo & Todo.HEAT.value)
        return read and rules.in_demand(record, self._cycle(record), self._settings)

    def _budgeted(self, wanted: list[Record], drafts: dict[str, Stack]) -> list[Move]:
        """The moves that leave the strongest claims hot, and the others warm."""
        settings = self._settings
        wanted = rules.by_claim(wanted, self._cycles, settings, self._count_tokens)
        limits = (settings.hot_tokens, settings.bank_lines)
        lines = bank_text.fitted(wanted, *limits, self._count_tokens, dated=True)
        kept = {id(line.record) for line in lines}
        moves = []
        for record in reversed(wanted):
            fits = id(record) in kept
            if record.state.heat is Heat.WARM:
                moves.append(
                    rules.heating(record, settings) if fits else Move(record, done=Todo.HEAT)
                )
            elif not fits:
                moves.append(_cooling(record, OVER_BUDGET, drafts))
            elif record.state.todo & Todo.HEAT.value:
                moves.append(Move(record, done=Todo.HEAT))
        return moves


def _cooling(record: Record, reason: str, drafts: dict[str, Stack]) -> Move:
    shadows = not record.durable and drafts[record.id][-1].durable
    return rules.cooling(record, reason, shadows=shadows)


def _backlogs(namespace: str) -> str:
    """The registry section that names the profiles whose last cycle left work undone."""
    return f"backlog:{digest(namespace)}"


async def _judge(
    storage: Storage,
    viewpoint: Viewpoint,
    drafts: dict[str, Stack],
    count_tokens: TokenCounter,
    cycles: dict[str, int] | None = None,
) -> _Pass:
    cycles = cycles or await storage.cycles_of(viewpoint.namespace, viewpoint.profile)
    work = _Pass(storage, viewpoint, cycles, count_tokens)
    await work.run(drafts)
    section, name = _backlogs(viewpoint.namespace), digest(viewpoint.profile)
    if work.backlog:
        await storage.registry.put(
            section, name, json.dumps([viewpoint.profile, viewpoint.session])
        )
    elif await storage.registry.get(section, name) is not None:
        await storage.registry.drop(section, name)
    return work


async def current_cycle(storage: Storage, viewpoint: Viewpoint) -> int:
    return (await storage.cycles_of(viewpoint.namespace, viewpoint.profile))[viewpoint.profile]


async def end_turn(
    storage: Storage, viewpoint: Viewpoint, count_tokens: TokenCounter, writes: Sequence[Put]
) -> list[Record | None]:
    """Store a turn and count its cycle in one commit. The moves follow with the turn's reads."""

    async def ageing(cycles: dict[str, int]) -> None:
        drafts = await visible_drafts(storage, viewpoint)
        await _judge(storage, viewpoint, drafts, count_tokens, cycles)

    return await storage.end_turn(viewpoint, writes, ageing)


async def run_cycle(
    storage: Storage, viewpoint: Viewpoint, cycle: int | None, count_tokens: TokenCounter
) -> CycleReport:
    # Both come before the count moves on, so that reads belong to the cycle they were made in.
    await storage.flush(viewpoint.namespace)
    drafts = await visible_drafts(storage, viewpoint)
    reached = None
    if cycle != 0:
        reached = await storage.advance_cycle(viewpoint.namespace, viewpoint.profile, cycle)
    if reached is None:
        return CycleReport(await current_cycle(storage, viewpoint), (), 0)
    work = await _judge(storage, viewpoint, drafts, count_tokens)
    return CycleReport(reached, tuple(work.moves), work.backlog)


async def rebalance(
    storage: Storage, viewpoint: Viewpoint, count_tokens: TokenCounter
) -> CycleReport:
    """Apply the rules of heat at the present cycle, without advancing it."""
    await storage.flush(viewpoint.namespace)
    work = await _judge(storage, viewpoint, await visible_drafts(storage, viewpoint), count_tokens)
    return CycleReport(await current_cycle(storage, viewpoint), tuple(work.moves), work.backlog)


async def finish(
    storage: Storage,
    viewpoint: Viewpoint,
    count_tokens: TokenCounter,
    begun: CycleReport,
    progress: Callable[[int, int], object] | None = None,
) -> CycleReport:
    """Work off the whole backlog that `begun` reports. `progress` gets (done, total)."""
    moves = list(begun.moves)
    backlog = begun.backlog
    while backlog:
        if progress is not None:
            progress(len(moves), len(moves) + backlog)
        piece = await rebalance(storage, viewpoint, count_tokens)
        stuck = not piece.moves and piece.backlog >= backlog
        moves += piece.moves
        backlog = piece.backlog
        if stuck:
            break
    return CycleReport(begun.cycle, tuple(moves), backlog)


async def drain(storage: Storage, namespace: str, count_tokens: TokenCounter) -> int:
    """Work off one piece of each backlog that a cycle left, and count the moves.

    It returns 0 only when there is nothing left that it could move.
    """
    moved = 0
    for noted in (await storage.registry.list(_backlogs(namespace))).values():
        profile, session = json.loads(noted)
        viewpoint, before = Viewpoint(namespace, profile, session, None), ANY_CYCLE
        while True:  # a piece that was all bookkeeping moves nothing
            report = await rebalance(storage, viewpoint, count_tokens)
            if report.moves or not 0 < report.backlog < before:
                break
            before = report.backlog
        moved += len(report.moves)
    return moved


async def prune(
    storage: Storage, viewpoint: Viewpoint, threshold: float, *, dry_run: bool
) -> PruneReport:
    namespace, now = viewpoint.namespace, storage.now()
    await storage.flush(viewpoint.namespace)
    moves = [
        move
        async for record in storage.records(namespace, _ids(viewpoint.owners), Filters())
        if not is_hidden(record, storage.settings)
        and (move := rules.pruning(record, now, threshold, storage.settings))
    ]
    if not dry_run:
        return PruneReport(tuple(await apply(storage, namespace, moves)), False)
    foreseen = (between(m.record, traced(m.record, now, m.reason, **m.changes)) for m in moves)
    return PruneReport(tuple(foreseen), True)


def _ids(owners: Iterable[Owner]) -> list[str]:
    return [owner.id for owner in owners]
