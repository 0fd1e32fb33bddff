"""The program that erases a namespace, a profile or a session, in one commit."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from continuum.model import links
from continuum.model.audit import Deed
from continuum.model.batch import Change, Erasure
from continuum.model.entry import Scope
from continuum.model.record import Owner, Record, Todo
from continuum.stores import codec
from continuum.stores.key_state import first_live
from continuum.stores.sql.commit import graph
from continuum.stores.sql.commit.plan import Plan
from continuum.stores.sql.commit.transaction import Commit
from continuum.stores.sql.program import NAMESPACE_TABLES, Program
from continuum.stores.sql.queries import activity, audit, entries


class Outcome(NamedTuple):
    """The ids of the live entries that went, and the keys, by id, of those that lost edits."""

    gone: set[str]
    reverted: dict[str, str]
    stamp: int
    others: set[str]  # the profiles that keep entries from a session of the erased name


def erase(commit: Commit[Outcome], erasure: Erasure, deed: Deed | None) -> Program[Outcome]:
    """`deed` is None for the end of a session, which the audit trail leaves out."""
    plan, namespace = commit.plan, erasure.namespace
    outcome = Outcome(set(), {}, plan.stamp, set())
    if erasure.field == "namespace":
        live = yield "live_ids", (namespace, plan.now)
        outcome.gone.update(row[0] for row in live)
        yield {f"erase_{table}": [(namespace,)] for table in NAMESPACE_TABLES}
        yield "set_draft_bytes", (namespace, 0)
        yield "drop_flows", (activity.section(namespace),)
    else:
        yield from _erase_writer(commit, erasure, outcome)
    if deed is not None:
        yield from audit.after_erasure(erasure, deed, plan.now)
    # This one stamp hides every older draft that the erasure covers, wherever it is held.
    yield "put_floor", (namespace, erasure.id, "", plan.stamp, 0, plan.now)
    if erasure.field == "scope":
        plan.changes.append(Change("reset", "", Owner(namespace, Scope.SESSION, erasure.name).id))
    else:
        plan.changes = [Change("reset", "", "")]
    return outcome


def _erase_writer(commit: Commit[Outcome], erasure: Erasure, outcome: Outcome) -> Program[None]:
    plan, namespace = commit.plan, erasure.namespace
    scope = Scope.PERSISTENT if erasure.field == "profile" else Scope.SESSION
    owner = Owner(namespace, scope, erasure.name)
    if erasure.field == "scope":
        found = yield "written_in_scope", (namespace, owner.id)
    else:
        found = yield f"written_by_{erasure.field}", (namespace, erasure.name, _mention(erasure))
    ids = sorted({row[0] for row in found})
    for page in (yield from entries.pages(namespace, ids)):
        yield from commit.load(page)
        for entry_id in page:
            if entry_id in plan.before:
                yield from _erase_entry(commit, erasure, entry_id, outcome)
                _let_go_of_text(plan, entry_id)
    yield from commit.follow_links(links.follow(plan, erasure))
    if plan.removed:
        yield from graph.unlink(namespace, plan)
    if erasure.field != "scope":
        yield from graph.erase(plan, erasure)
    if erasure.of_profile is not None:
        others = yield "profiles_in_session", (namespace, erasure.name, erasure.of_profile)
        outcome.others.update(row[0] for row in others)
        return
    # The erasure's one stamp stands in for all of its owner's tombstones.
    yield "drop_owner_floors", (namespace, owner.id)
    for entry_id, key_state in plan.after.items():
        if plan.owners[entry_id] == owner:
            stored = plan.before[entry_id]
            key_state.floor, key_state.draft_floor = stored.floor, stored.draft_floor
    if erasure.field == "profile":
        yield "drop_cycle", (namespace, erasure.name)
        yield "drop_index_head", (namespace, owner.id)
        yield "drop_observed", (namespace, owner.name)


def _let_go_of_text(plan: Plan, entry_id: str) -> None:
    """The plan holds what it removes until the commit ends, and needs no long text for that."""
    stored, left = plan.before[entry_id], plan.after.get(entry_id)
    record = stored.durable
    if record and left and left.durable is None and len(record.content) > entries.SMALL:
        stored.durable = replace(
            record, content=record.content[: entries.SMALL], search_text=None, uncut=None
        )


def _mention(erasure: Erasure) -> str:
    """How a stored record names this writer as its creator or an editor: `["maya","monday"]`."""
    name = codec.encode(erasure.name).decode()
    return f"[{name}," if erasure.field == "profile" else f",{name}]"


def _erase_entry(
    commit: Commit[Outcome], erasure: Erasure, entry_id: str, outcome: Outcome
) -> Program[None]:
    plan, namespace = commit.plan, erasure.namespace
    key_state = plan.before[entry_id]
    durable, draft = key_state.durable, key_state.draft
    kept, adopted = durable, False
    if durable is not None:
        past: list[Record] = []
        may_outlive = links.may_outlive_its_creator(durable)
        if may_outlive or not erasure.names(durable.created_by):
            rows = yield "history", (namespace, [entry_id])
            past = [codec.decode_record(body) for _, body in rows]
        kept = _last_untouched([*past, durable], erasure)
        if kept is None and may_outlive:
            versions = [*past, durable]
            kept = yield from commit.follow_links(
                links.without_its_creator(plan, versions, erasure)
            )
            adopted = True
    if kept is durable and (draft is None or not erasure.covers(draft)):
        return  # it only mentions the name, as in a tag
    shown = first_live(key_state.records, plan.now)
    expired = durable is not None and first_live([durable], plan.now) is None
    if kept is None or (expired and kept is not durable):
        plan.erase(entry_id)
        if shown is not None:
            outcome.gone.add(entry_id)
        return
    yield "drop_vectors", (namespace, entry_id)  # those of the erased text are among them
    yield "drop_pieces_of_entry", (namespace, entry_id)
    yield "drop_members_of_entry", (namespace, entry_id)
    if kept is durable:
        plan.erase_draft(entry_id)
        plan.flag(entry_id, Todo.EMBED)
    else:
        yield "drop_history_from", (namespace, entry_id, 0 if adopted else kept.version)
        plan.revert(entry_id, kept)
    if shown is not None and expired:
        outcome.gone.add(entry_id)
    elif shown is not None and not adopted:
        outcome.reverted[entry_id] = kept.key


def _last_untouched(versions: Sequence[Record], erasure: Erasure) -> Record | None:
    """The version before the erased writer's first. Every later one may hold its words."""
    kept = None
    for version in versions:
        if erasure.covers(version):
            break
        kept = version
    return kept
