"""Between rows and values: key states from what SQL gives, and the rows that a plan writes."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from continuum.model.ageing import level
from continuum.model.links import links_of
from continuum.model.record import Record, State
from continuum.stores import codec
from continuum.stores.key_state import KeyState
from continuum.stores.sql.commit.plan import Plan
from continuum.stores.sql.program import Rows, Writes
from continuum.stores.sql.queries import activity, audit

_DURABLE, _DRAFT, _FLOOR, _CYCLE = range(4)
_NOTHING = KeyState()


def read_key_states(rows: Rows, key_states: dict[str, KeyState], cycles: dict[str, int]) -> None:
    for name, layer, body, state, stamp, draft_stamp in rows:
        if layer == _CYCLE:
            cycles[name] = stamp
            continue
        key_state = key_states.get(name)
        if key_state is None:
            key_state = key_states[name] = KeyState()
        if layer == _DURABLE:
            key_state.durable = codec.join(body, state)
        elif layer == _DRAFT:
            key_state.draft = codec.join(body, state)
        else:
            key_state.floor, key_state.draft_floor = stamp, draft_stamp


def draft_growth(plan: Plan) -> int:
    growth = 0
    for entry_id, key_state in plan.after.items():
        old = plan.before.get(entry_id, _NOTHING).draft
        if key_state.draft is not old:
            growth += (key_state.draft.size if key_state.draft else 0) - (old.size if old else 0)
    return growth


def plan_writes(namespace: str, plan: Plan) -> Iterator[Writes]:
    """First the removals that must precede the other writes, then those."""
    first: Writes = defaultdict(list)
    then: Writes = defaultdict(list, plan.writes)
    for entry_id in plan.purged:
        if entry_id in plan.before:
            for name in ("drop_history", "drop_vectors", "drop_sources"):
                first[name].append((namespace, entry_id))
    for entry_id, key_state in plan.after.items():
        old = plan.before.get(entry_id, _NOTHING)
        owner = plan.owners[entry_id].id
        if key_state.durable is not old.durable:
            _layer(then, (namespace, entry_id, _DURABLE), owner, old.durable, key_state.durable)
            add_link_rows(then, namespace, entry_id, old.durable, key_state.durable)
            if key_state.durable and (
                not old.durable or old.durable.version != key_state.durable.version
            ):
                if old.durable and old.durable.sources and entry_id not in plan.purged:
                    first["drop_sources"].append((namespace, entry_id))
                    first["drop_vectors"].append((namespace, entry_id))
                for source in key_state.durable.sources:
                    then["put_source"].append((namespace, source.id, entry_id))
        if key_state.draft is not old.draft:
            _layer(then, (namespace, entry_id, _DRAFT), owner, old.draft, key_state.draft)
        if key_state.floor != old.floor or key_state.draft_floor != old.draft_floor:
            floor = (namespace, entry_id, owner, key_state.floor, key_state.draft_floor, plan.now)
            then["put_floor"].append(floor)
    for record, until in plan.history:
        where = (namespace, record.id, record.version, record.owner.id)
        span = (record.updated_at, until, codec.encode(record).decode())
        then["put_history"].append((*where, record.profile, record.session, *span))
    for whose, mark in plan.observed:
        then["put_observed"].append((namespace, whose.name, mark, ""))
    for deed, record in plan.audited:
        then["put_audit"].append(audit.entry_row(plan.now, deed, record))
    for name, total in sorted(plan.tallies.items()):
        then["tally"].append((namespace, name, total))
    for (minute, move), count in sorted(plan.flows.items()):
        then["add_flow"].append(activity.row(namespace, minute, move, count))
    # Where an entry's vectors go, its old text has gone, and so must the index pieces that have it.
    if unindexed := first.get("drop_vectors"):
        first["drop_pieces_of_entry"] = list(unindexed)
        then["drop_members_of_entry"] = list(unindexed)
    if first:
        yield first
    yield then


def add_link_rows(
    writes: Writes, namespace: str, entry_id: str, old: Record | None, new: Record | None
) -> None:
    had, has = links_of(old), links_of(new)
    for link in had - has:
        writes["drop_entry_link"].append((namespace, link.target, entry_id, link.kind))
    for link in has - had:
        writes["put_entry_link"].append((namespace, link.target, entry_id, link.kind))


def change_row(namespace: str, seq: int, plan: Plan, *, watched: bool) -> tuple[object, ...]:
    changes = plan.changes
    named = any(change.key is not None for change in changes)
    if named and not watched:
        changes, named = [replace(change, key=None) for change in changes], False
    return namespace, seq, plan.stamp, plan.now, int(named), codec.encode(changes).decode()


def _layer(
    writes: Writes, row: tuple[str, str, int], owner: str, old: Record | None, new: Record | None
) -> None:
    if new is None:
        writes["drop_entry"].append(row)
        writes["drop_state"].append(row)
        return
    if old is None or old.version != new.version:
        what = (new.position, new.version, new.key, new.kind.value, new.scope.value)
        who = (new.profile, new.session)
        writes["put_entry"].append((*row, owner, *what, *who, codec.encode_body(new).decode()))
    writes["put_state"].append((*row, owner, *state_columns(new.state)))


def state_columns(state: State) -> tuple[object, ...]:
    where = (str(state.tier), level(state), str(state.life))
    when = (state.expires_at, state.read_at, state.review, state.todo)
    return *where, *when, codec.encode(state).decode()
