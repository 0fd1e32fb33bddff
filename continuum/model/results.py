"""What the result of a decision does to the entries behind it. Pure.

A result is the entry `debate:<id>:result`. Each entry that it bears on keeps a `Credit`, which
names the debates and does not count them. So applying a result twice changes nothing, and taking
one back is exact.
"""

from typing import Any
from zlib import crc32

from msgspec.structs import asdict, replace

from continuum.model import debates, retirement
from continuum.model.ageing import IN_USE, is_archived, traced
from continuum.model.batch import Move
from continuum.model.entry import Heat, Kind, Tier
from continuum.model.record import NO_CREDIT, Credit, Record, State, Vouching
from continuum.model.settings import Settings

VALIDATING = 2  # decisions that must have worked to validate the pattern that they relied on
BY_RESULT = "by_result"  # in the metadata of a mound item that only a result brought about


def worked(result: Record | None) -> bool | None:
    """What a result's entry says. None if there is no such entry, or it was retracted."""
    if result is None or retirement.is_retired(result):
        return None
    said = (result.metadata or {}).get("worked")
    return said if isinstance(said, bool) else None


def merit(state: State) -> float:
    """From -1 to 1: how the decisions that relied on an entry turned out. 0 without any."""
    credit = state.credit
    if credit is None:
        return 0.0
    good = len(credit.worked) + (credit.own is True)
    bad = len(credit.failed) + (credit.own is False)
    return (good - bad) / (good + bad + 1)


def relied_on(record: Record, debate_id: str, result: bool | None, settings: Settings) -> Move:
    """The move that gives an entry the result of a decision that relied on it."""
    credit, mark = record.state.credit or NO_CREDIT, crc32(debate_id.encode())
    good, bad = ({*marks} - {mark} for marks in (credit.worked, credit.failed))
    if result is not None:
        (good if result else bad).add(mark)
    credit = replace(credit, worked=tuple(sorted(good)), failed=tuple(sorted(bad)))
    return _crediting(record, credit, settings)


def decided(verdict: Record, result: bool | None, settings: Settings) -> Move:
    """The move that gives a verdict the result of its own debate."""
    return _crediting(verdict, replace(verdict.state.credit or NO_CREDIT, own=result), settings)


def _ruling(record: Record, credit: Credit) -> bool | None:
    """True if results validate the entry, False if they refute it, and None if they do neither."""
    if record.kind is Kind.PATTERN and len(credit.worked) >= VALIDATING and not credit.failed:
        return True
    if credit.own and debates.part_of(record) == "decision":
        return None  # it lacks the topic, so the part `knowledge` enters the mound in its place
    return credit.own


def _crediting(record: Record, credit: Credit, settings: Settings) -> Move:
    """Only a change of ruling moves an entry, so that it overrides no later `validate`."""
    state = record.state
    changes: dict[str, Any] = {"credit": None if credit == NO_CREDIT else credit}
    ruling = _ruling(record, credit)
    if ruling is _ruling(record, state.credit or NO_CREDIT):
        return Move(record, changes)
    held = state.before or state  # of an archived entry, what a restore would give back
    unruled = state.before_results or Vouching(held.tier, held.validated, state.confidence)
    ruled = _ruled(record, unruled, ruling, settings)
    changes["before_results"] = None if ruling is None else unruled
    if state.before is not None:
        before = replace(state.before, tier=ruled.tier, validated=ruled.validated)
        return Move(record, changes | {"before": before, "confidence": ruled.confidence})
    if is_archived(record):
        return Move(record, changes)
    changes |= asdict(ruled)
    if ruled.tier is Tier.MOUND and state.heat not in IN_USE:
        changes["heat"] = Heat.WARM
    return Move(record, changes, _reason(record, credit, ruling))


def _ruled(record: Record, unruled: Vouching, ruling: bool | None, settings: Settings) -> Vouching:
    # Whatever else has moved the entry since, such as a pattern or disuse, stays in force.
    tier = (record.state.before or record.state).tier
    outside = Tier.GLACIAL if tier is Tier.MOUND else tier
    confidence = unruled.confidence
    if record.kind is Kind.CONSENSUS:  # `debates.is_validated` reads its ruling
        return Vouching(tier, unruled.validated, confidence)
    if ruling is None:
        return replace(unruled, tier=Tier.MOUND if unruled.tier is Tier.MOUND else outside)
    if ruling and record.kind is Kind.PATTERN:
        confidence = max(confidence or 0.0, settings.mound_confidence)
    trusted = ruling and (confidence or 0.0) >= settings.mound_confidence
    return Vouching(Tier.MOUND if trusted else outside, ruling, confidence)


def _reason(record: Record, credit: Credit, ruling: bool | None) -> str:
    if ruling is None:
        return "results no longer decide whether it is validated"
    if record.kind is Kind.PATTERN:
        return f"{len(credit.worked)} decisions that relied on it worked, and none failed"
    return f"its decision {'worked' if ruling else 'failed'}"


def knowledge_from(consensus: Record, now: float, settings: Settings) -> Record | None:
    """The mound item that a debate earns by working, if it was committed without one."""
    confidence, name = consensus.state.confidence or 0.0, debates.verdict_of(consensus) or ""
    if is_archived(consensus) or confidence < settings.mound_confidence:
        return None
    credit = replace(consensus.state.credit or NO_CREDIT, own=True)
    state = State(Tier.MOUND, life=consensus.state.life, confidence=confidence, read_at=now)
    record = replace(
        consensus,
        key=debates.key_of(name, "knowledge"),
        kind=Kind.DECISION,
        metadata={"debate": name, "topic": debates.topic_of(consensus), BY_RESULT: True},
        search_text=None,
        version=0,
        position=0,
        state=state,
    )
    unruled = Vouching(Tier.GLACIAL, False, confidence)
    changes = {"validated": True, "credit": credit, "before_results": unruled}
    return traced(record, now, "its decision worked", **changes)


def lives_by_its_result(verdict: Record) -> bool:
    """Whether a result made this mound item, and nobody has validated or edited it since."""
    return BY_RESULT in (verdict.metadata or {}) and verdict.state.before_results is not None


def carried_over(old: Record, new: Record) -> Record:
    """`new`, which takes the place of `old`, with the credit that it inherits.

    Another text has earned none. But a pattern stays one point as its members change, and a
    debate keeps its result.
    """
    credit = old.state.credit
    if credit is None and new.state.credit is None:
        return new
    if old.sources or old.content.split() == new.content.split():
        return new.with_state(credit=credit)
    return new.with_state(credit=credit if debates.verdict_of(old) else None, before_results=None)


def carried_back(current: Record, earlier: Record, settings: Settings) -> Record:
    """`earlier`, which an erasure makes current again, with the results that hold today."""
    credit = current.state.credit
    if not debates.verdict_of(current):
        return carried_over(current, earlier)
    if credit == earlier.state.credit:
        return earlier
    ruled = decided(earlier, credit.own if credit else None, settings)
    return earlier.with_state(**{**ruled.changes, "credit": credit})
