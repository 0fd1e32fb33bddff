"""The programs that change entries. Each locks its namespace and adds one row to the feed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from continuum.model import links, stamps
from continuum.model.batch import Batch, Change, Delete, Erasure, Move, Put, target
from continuum.model.errors import Conflict
from continuum.model.graph_batch import GraphOperation
from continuum.model.record import Record, Todo, digest
from continuum.model.settings import Settings
from continuum.stores import codec
from continuum.stores.key_state import Draft, KeyState, erasure_ids
from continuum.stores.sql.commit import cycles, rows
from continuum.stores.sql.commit import graph as graph_commit
from continuum.stores.sql.commit.plan import Plan
from continuum.stores.sql.program import Program, Rows, T, Writes, in_doubt

R = TypeVar("R")
_PAGE = 2000


class _Version(NamedTuple):
    number: int
    profiles: frozenset[str]


def _version_of(record: Record) -> _Version:
    editors = (editor.profile for editor in record.editors)
    return _Version(record.version, frozenset({record.profile, *editors}))


def trim(namespace: str, plan: Plan, ids: Collection[str], keep: int) -> Program[None]:
    """Drop all but the last `keep` earlier versions of entries that the plan has loaded."""
    chains: dict[str, list[_Version]] = defaultdict(list)
    stored = [entry_id for entry_id in ids if entry_id not in plan.purged]
    for entry_id, number, profile, body in (yield "history_writers", (namespace, stored)):
        plain = _Version(number, frozenset({profile}))
        chains[entry_id].append(plain if body is None else _version_of(codec.decode_record(body)))
    for record, _ in plan.history:  # these are not written yet
        chains[record.id].append(_version_of(record))
    surplus: set[tuple[str, int]] = set()
    for entry_id, past in chains.items():
        key_state = plan.after.get(entry_id) or plan.before.get(entry_id)
        if key_state is not None and key_state.durable is not None:
            chain = [*past, _version_of(key_state.durable)]
            surplus.update((entry_id, number) for number in _surplus(chain, keep))
    plan.history = [item for item in plan.history if (item[0].id, item[0].version) not in surplus]
    if surplus:
        yield {"drop_version": [(namespace, *version) for version in sorted(surplus)]}


def _surplus(chain: Sequence[_Version], keep: int) -> list[int]:
    """Erasing a profile needs its first edit, and the version before that. So those stay."""
    needed = set()
    seen = set(chain[0].profiles)
    for place, version in enumerate(chain):
        if not version.profiles <= seen:
            needed |= {place - 1, place}
            seen |= version.profiles
    older = chain[: -(keep + 1)]
    return [version.number for place, version in enumerate(older) if place not in needed]


class Committed(NamedTuple):
    """A batch's outcome: a result for each operation, and its keys as SQL now has them."""

    results: list[Record | None]
    key_states: Mapping[str, KeyState]
    cycles: Mapping[str, int]
    top: int
    draft_bytes: int
    stamp: int


class Commit(Generic[T]):
    """One transaction on a namespace, safe to start again after a lost reply."""

    def __init__(
        self,
        namespace: str,
        stamper: stamps.Stamper,
        clock: Callable[[], float],
        settings: Settings,
        outside: Mapping[str, Sequence[Draft]],
    ) -> None:
        self.namespace = namespace
        self._stamper = stamper
        self._clock = clock
        self.settings = settings
        self._outside = outside
        self._sent: tuple[int, int, T] | None = None
        self._loaded: set[str] = set()
        self.draft_bytes = self.seq = 0

    def run(self, body: Callable[["Commit[T]"], Program[T]]) -> Program[T]:
        seen = stamps.sequence_of(self._stamper.seen)
        seq, self.draft_bytes, watched_until, sequence = (yield "lock", (self.namespace,))[0]
        self.seq = seq
        if sequence is None:
            sequence = (yield "next_stamp", ())[0][0]
        if sequence <= seen:  # the database was restored, or failed over, to an earlier state
            sequence = (yield "skip_stamps", (seen,))[0][0]
        stamp, now = self._stamper.fresh(sequence), self._clock()
        self.plan = Plan({}, {}, self._outside, self._stamper, stamp, now, self.settings)
        self._loaded.clear()
        # Holding the lock, an earlier try has ended, and its feed row says whether it landed.
        sent = self._sent
        landed = (yield "change_stamp", (self.namespace, sent[0])) if sent else ()
        if sent and not landed and seq > sent[0]:  # that row has been erased or trimmed since
            raise in_doubt()
        if sent and landed and landed[0][0] == sent[1]:
            result = sent[2]
        else:
            result = yield from body(self)
            self._sent = (seq, stamp, result)
        *first, last = rows.plan_writes(self.namespace, self.plan)
        yield from _each(first)
        if growth := rows.draft_growth(self.plan):
            last["set_draft_bytes"] = [(self.namespace, self.draft_bytes + growth)]
        watched = now < watched_until
        last["put_change"] = [rows.change_row(self.namespace, seq, self.plan, watched=watched)]
        yield last
        return result

    def load(self, ids: Iterable[str], counters: Iterable[str] = ()) -> Program[None]:
        wanted = [entry_id for entry_id in dict.fromkeys(ids) if entry_id not in self._loaded]
        self._loaded.update(wanted)
        profiles = list(counters)
        for start in range(0, len(wanted), _PAGE):
            found = yield "key_states", (self.namespace, wanted[start : start + _PAGE], profiles)
            rows.read_key_states(found, self.plan.before, self.plan.cycles)

    def take(self, ids: Iterable[str], found: Rows) -> None:
        """What `load` would read for these ids has been read already."""
        self._loaded.update(ids)
        rows.read_key_states(found, self.plan.before, self.plan.cycles)

    def spare_plan(self) -> Plan:
        """A plan over what has been loaded, which is never written."""
        plan = self.plan
        known = (plan.before, plan.cycles, self._outside, self._stamper)
        return Plan(*known, plan.stamp, plan.now, self.settings)

    def follow_links(self, steps: links.Steps[R]) -> Program[R]:
        """Run rules of `model.links` in this transaction, and read for them what they ask for."""
        try:
            request = next(steps)
            while True:
                ids: list[str] = []
                match request:
                    case links.Load():
                        yield from self.load(request.ids, request.counters)
                    case links.LinkedTo():
                        where = (self.namespace, request.target, list(request.kinds))
                        ids = [row[0] for row in (yield "entries_linked_to", where)]
                    case links.DerivedFrom():
                        found = yield "derived", (self.namespace, list(request.ids))
                        ids = [row[1] for row in found]
                request = steps.send(ids)
        except StopIteration as finished:
            result: R = finished.value
            return result


def _each(steps: Iterable[Writes]) -> Program[None]:
    for step in steps:  # noqa: UP028  `yield from` would pass the rows on to a list
        yield step


def load_batch(commit: Commit[T], batch: Batch, marks: Sequence[str]) -> Program[list[str]]:
    """Load what the batch's entry operations need, and give their ids, in order.

    `marks` are the ids of the erasures that could cover a draft from outside SQL.
    """
    ids, erasures, counters = needs_of(batch)
    yield from commit.load([*ids, *marks, *erasures], counters)
    return ids


def needs_of(batch: Batch) -> tuple[list[str], list[str], list[str]]:
    """The ids of its entries, those of the erasures over the drafts it brings, and its counters."""
    ids, counters, brought = [], set(), []
    for operation in batch.operations:
        if isinstance(operation, GraphOperation):
            continue
        owner, key = target(operation)
        ids.append(owner.entry_id(key))
        if not isinstance(operation, Delete):
            record = operation.record
            counters.add(record.counter)
            if isinstance(operation, Put | Move) and record.version and not record.durable:
                brought.append(record)
    return ids, erasure_ids(brought), list(counters)


def _swap_marks(plan: Plan, puts: Sequence[Put]) -> Program[None]:
    swaps = [(put.record.owner, put.swap) for put in puts if put.swap is not None]
    if not swaps:
        return
    namespace = swaps[0][0].namespace
    names, marks = [owner.name for owner, _ in swaps], [swap.mark for _, swap in swaps]
    found = yield "observed_by_any", (namespace, names, marks)
    stored = {(name, mark): value for name, mark, value in found}
    if any(stored.get((owner.name, swap.mark), swap.old) != swap.old for owner, swap in swaps):
        raise Conflict("The conversation has gone on meanwhile: try again.")
    plan.writes["set_observed"] = [(namespace, owner.name, s.mark, s.new) for owner, s in swaps]


def apply_batch(commit: Commit[T], batch: Batch, marks: Sequence[str]) -> Program[Committed]:
    """Plan a batch's operations, then what follows for linked entries, history and the graph."""
    ids = yield from load_batch(commit, batch, marks)
    keyed = [each for each in batch.operations if not isinstance(each, GraphOperation)]
    graph = [each for each in batch.operations if isinstance(each, GraphOperation)]
    plan = commit.plan
    puts = [each for each in keyed if isinstance(each, Put)]
    yield from _swap_marks(plan, puts)
    results = [plan.apply(*pair) for pair in zip(ids, keyed, strict=True)]
    rewritten = yield from commit.follow_links(links.follow(plan))
    if rewritten:
        results = [rewritten.get(name, result) for name, result in zip(ids, results, strict=True)]
    if plan.history and commit.settings.history_versions is not None:
        edited = {record.id for record, _ in plan.history}
        yield from trim(commit.namespace, plan, edited, commit.settings.history_versions)
    if plan.removed:
        yield from graph_commit.unlink(commit.namespace, plan)
    if graph:
        yield from commit.load(graph_commit.linked_entries(graph))
        yield from graph_commit.apply(commit.namespace, plan, graph)
        landed = iter(results)
        results = [
            None if isinstance(o, GraphOperation) else next(landed) for o in batch.operations
        ]
    if ending := [put.ends_turn for put in puts if put.ends_turn]:
        yield from cycles.advance(commit.namespace, plan, ending)
    draft_bytes = commit.draft_bytes + rows.draft_growth(plan)
    return Committed(results, plan.after, plan.cycles, plan.top, draft_bytes, plan.stamp)


def save_vectors(
    commit: Commit[None],
    model: str,
    made: Sequence[tuple[Record, Sequence[bytes]]],
    *,
    live: bool,
    remade: bool,
) -> Program[None]:
    """Store vectors for the records that are still there. `live` is False during a reindex.

    Vectors that are `remade` are more than the former ones, so they overwrite every one.
    """
    plan = commit.plan
    yield from commit.load(record.id for record, _ in made)
    vectors = []
    for record, chunks in made:
        entry_id = record.id
        for held in plan.before.get(entry_id, KeyState()).records:
            if held.text == record.text:
                where = (commit.namespace, entry_id, model, digest(held.text))
                vectors += [(*where, n, held.owner.id, chunk) for n, chunk in enumerate(chunks)]
                if live:
                    plan.apply(entry_id, Move(held, done=Todo.EMBED))
                    plan.changes.append(
                        Change("vector", entry_id, held.owner.id, reason="remade" if remade else "")
                    )
    yield {"replace_vector" if remade else "put_vector": vectors}


def fold_tombstones(commit: Commit[None], floor: int) -> Program[None]:
    """Replace old tombstones with one floor, stored where every reader looks for an erasure."""
    namespace = commit.namespace
    floor_id = Erasure(namespace, "namespace").id
    yield "raise_floor", (namespace, floor_id, floor, commit.plan.now)
    yield "drop_folded", (namespace, floor_id, floor)


def adopt_drafts(commit: Commit[None], drafts: Sequence[Record]) -> Program[None]:
    """Copy live drafts into SQL, so that a namespace's new floor does not hide them."""
    yield from commit.load([*(draft.id for draft in drafts), *erasure_ids(drafts)])
    for draft in drafts:
        commit.plan.adopt(draft)


def trim_histories(commit: Commit[None], ids: Sequence[str], keep: int) -> Program[None]:
    yield from commit.load(ids)
    yield from trim(commit.namespace, commit.plan, ids, keep)
