"""The Knowledge Mound: how an entry gets in, and how it is published."""

from typing import Any

from msgspec.structs import replace

from continuum import Conflict, Heat, InvalidInput, Kind, Scope, Settings, Tier
from continuum.engine import replacing
from continuum.engine.storage import Storage
from continuum.model import checks, requests, results
from continuum.model.ageing import IN_USE, traced
from continuum.model.batch import Move, Put
from continuum.model.entry import RESERVED_KINDS
from continuum.model.filters import Filters
from continuum.model.record import Life, Record, State, Viewpoint

# Metadata that names entries or debates, which mean nothing in another namespace.
_LINKS = (
    "debate",
    results.BY_RESULT,
    "members",
    "supersedes",
    "superseded_by",
    "retracted",
    "turns",
    "findings",
)


async def _item(storage: Storage, viewpoint: Viewpoint, key: str, scope: Scope | None) -> Record:
    record = (await replacing.live(storage, viewpoint, key, scope))[-1]
    if record.state.tier is not Tier.MOUND:
        raise InvalidInput(f"The entry {key!r} is in the {record.state.tier} tier, not the mound.")
    return record


def validation(record: Record, confidence: float, settings: Settings) -> Move:
    """Only a glacial entry rises at once. A mound entry that is no longer trusted falls back."""
    changes: dict[str, Any] = {"validated": True, "confidence": confidence, "before_results": None}
    if record.state.tier in (Tier.GLACIAL, Tier.MOUND):
        changes["tier"] = Tier.MOUND if confidence >= settings.mound_confidence else Tier.GLACIAL
    if record.state.heat not in IN_USE and changes.get("tier") is Tier.MOUND:
        changes["heat"] = Heat.WARM
    return Move(record, changes, f"validated with confidence {confidence:g}", strict=True)


async def validate(
    storage: Storage, viewpoint: Viewpoint, key: str, scope: Scope | None, confidence: float
) -> Record:
    stack = await replacing.live(storage, viewpoint, key, scope)
    record: Record | None = stack[0]
    if stack[0].kind in RESERVED_KINDS:
        raise InvalidInput(f"The entry {key!r} is a {stack[0].kind}, which cannot be validated.")
    if not stack[0].durable and stack[-1].durable:
        placed = requests.in_place(stack, storage.now()).with_state(confidence=confidence)
        (record,) = await storage.write(viewpoint, [Put(placed, stack[0].version)])
    if record is not None:
        move = validation(record, confidence, storage.settings)
        (record,) = await storage.write(viewpoint, [move])
    if record is None:
        raise Conflict(f"{key!r} changed meanwhile: try again.")
    return record


async def waiting(storage: Storage, viewpoint: Viewpoint, *, all_profiles: bool) -> list[Record]:
    """The patterns outside the mound: those with the best results first, and then the largest."""
    owners = None if all_profiles else [owner.id for owner in viewpoint.owners]
    filters = Filters(
        kinds=frozenset({Kind.PATTERN}), tiers=frozenset({Tier.GLACIAL}), archived=False
    )
    listed = storage.records(viewpoint.namespace, owners, filters, reverse=True)
    found = [record async for record in listed if record.sources]
    return sorted(found, key=lambda each: (-results.merit(each.state), -len(each.sources)))


def _last(results: list[Record | None]) -> Record:
    record = results[-1]
    assert record is not None  # a put and a strict move give a record, or else raise
    return record


def published(record: Record, target: Viewpoint, key: str, now: float) -> Record:
    """A copy that keeps no tie to its original but the note of where it came from."""
    stored = record.metadata or {}
    origin = {"namespace": record.namespace, "key": record.key}
    origin |= {"debate": stored["debate"]} if "debate" in stored else {}
    metadata = {name: value for name, value in stored.items() if name not in _LINKS}
    state = State(Tier.MOUND, life=Life.FOREVER, read_at=now)
    copy = replace(
        record,
        namespace=target.namespace,
        key=key,
        profile=target.profile,
        session=None,
        round=None,
        created_at=now,
        updated_at=now,
        occurred_at=record.when,
        version=0,
        position=0,
        metadata=checks.metadata(metadata | {"published_from": origin}),
        search_text=None,
        sources=(),
        spans=(),
        uncut=None,
        creator=None,
        editors=(),
        state=replace(state, validated=record.state.validated, confidence=record.state.confidence),
    )
    return traced(copy, now, "published from another namespace")


async def publish(
    storage: Storage, viewpoint: Viewpoint, key: str, scope: Scope | None, to: str, new_key: str
) -> Record:
    """Replaces an earlier copy of the same item, and nothing else."""
    if to == viewpoint.namespace:
        raise InvalidInput("to must be another namespace.")
    record = await _item(storage, viewpoint, key, scope)
    target = Viewpoint(to, viewpoint.profile, viewpoint.session, None)
    copy = published(record, target, new_key, storage.now())
    (stack,) = await storage.stacks(to, [(copy.owner, new_key)])
    origin = (copy.metadata or {})["published_from"]
    if any((each.metadata or {}).get("published_from") != origin for each in stack):
        raise Conflict(f"{to!r} has its own entry with the key {new_key!r}: pass as_key.")
    return _last(await storage.write(target, [Put(copy, stack[0].version if stack else 0)]))
