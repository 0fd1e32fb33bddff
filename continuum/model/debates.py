"""The entries that make up one debate, and how they follow its conclusion. Pure.

A debate's conclusion is held by up to three entries, its verdicts. Whatever happens to one of them
happens to the debate, so each commit asks `fate_of` about the verdicts that it has changed, and
applies `following` to the other parts before it ends.
"""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any

from msgspec.structs import replace

from continuum.model import checks
from continuum.model.ageing import is_archived, prior_state, restored_state, traced
from continuum.model.batch import Put
from continuum.model.entry import Heat, Scope, Tier
from continuum.model.record import Life, Record
from continuum.model.settings import Settings

PREFIX = "debate:"
VERDICTS = ("knowledge", "decision", "consensus")  # the most trusted first
# These reasons stay in the trail of a part, where they say how the debate ended.
WITHDRAWN = "its debate's conclusion was archived"
DELETED = "its debate's conclusion was deleted"
_SPOKEN = ("context", "round", "turn", "open")
_READ = 1000  # characters of a rationale that a debate is found by
# The metadata that says why an entry was archived.
_ENDING = ("superseded_by", "retracted", "replaced_because")


class Fate(Enum):
    """What has happened to a debate's conclusion."""

    DELETED = auto()
    ARCHIVED = auto()
    RESTORED = auto()
    EDITED = auto()
    VALIDATED = auto()


def key_of(debate_id: str, part: str) -> str:
    return f"{PREFIX}{debate_id}:{part}"


def debate_id_of(record: Record) -> str | None:
    """The debate that wrote this entry, if one did."""
    if not record.metadata:
        return None
    name = record.metadata.get("debate")
    written = isinstance(name, str) and record.key.startswith(key_of(name, ""))
    return name if written and record.scope is Scope.SHARED else None


def part_of(record: Record) -> str | None:
    """Which sort of part this is, without its number: `decision`, `round`, `critique`."""
    name = debate_id_of(record) if record.metadata else None
    if name is None:
        return None
    return record.key.removeprefix(key_of(name, "")).partition(":")[0]


def verdict_of(record: Record) -> str | None:
    """The debate whose conclusion this entry holds, if it holds one."""
    return debate_id_of(record) if part_of(record) in VERDICTS else None


def is_spoken(record: Record) -> bool:
    """Whether the entry holds what was said on the way to a conclusion."""
    return part_of(record) in _SPOKEN


def topic_of(record: Record) -> str:
    """The question that a verdict answers. Empty for any other entry."""
    topic = (record.metadata or {}).get("topic") if verdict_of(record) else None
    return topic if isinstance(topic, str) else ""


def conclusion_of(verdict: Record) -> str:
    """A verdict's text without the topic that it may start with."""
    topic = topic_of(verdict)
    return verdict.content.removeprefix(f"{topic}\n") if topic else verdict.content


def search_text(statement: str, rationale: str) -> str | None:
    """What a consensus record is found by, if that is more than its topic and conclusion."""
    return f"{statement}\n{rationale[:_READ]}" if rationale else None


def is_validated(consensus: Record) -> bool:
    """The debate's result decides, unless it has none, or was validated or edited after it."""
    state = consensus.state
    if state.credit is not None and state.before_results is not None:
        return state.credit.own is True
    return (consensus.metadata or {}).get("validated") is True


def critique_part(critique: int, issue: int) -> str:
    """Both are counted from 0."""
    return f"critique:{critique + 1}.{issue + 1}"


def listed_parts(facts: Mapping[str, Any]) -> Iterator[str]:
    """The parts beside the verdicts that a debate may have, by its consensus record's metadata."""
    yield from ("context", "result")
    # An engine may report any number of rounds, but a commit holds only so many notes.
    for number in range(min(facts.get("rounds", 0), checks.WRITES)):
        yield f"round:{number + 1}"
    for number in range(facts.get("turns", 0)):
        yield f"turn:{number + 1}"
    for critique, issues in enumerate(facts.get("issues", ())):
        for issue in range(issues):
            yield critique_part(critique, issue)


def fate_of(before: Record, after: Record | None) -> Fate | None:
    """What a change to one verdict means for its debate. None if it means nothing."""
    if after is None:
        return None if is_archived(before) else Fate.DELETED
    if is_archived(after):
        return None if is_archived(before) else Fate.ARCHIVED
    if conclusion_of(after).strip() != conclusion_of(before).strip():
        return Fate.EDITED
    if is_archived(before):
        return Fate.RESTORED
    was, now = before.state, after.state
    if now.validated and (not was.validated or now.confidence != was.confidence):
        return Fate.VALIDATED
    return None


def following(
    part: Record, fate: Fate, cause: Record, validated: bool, now: float, settings: Settings
) -> Put | None:
    """The write that makes a part share the fate of the verdict `cause`, if it needs one.

    `validated` says whether the debate's record has it as validated.
    """
    changed: Record | None
    match fate:
        case Fate.DELETED:
            changed = _withdrawn(part, DELETED, {}, now)
        case Fate.ARCHIVED if part_of(part) == "critique":
            changed = None  # a complaint still teaches, whatever became of its target
        case Fate.ARCHIVED:
            changed = _withdrawn(part, WITHDRAWN, cause.metadata or {}, now)
        case Fate.RESTORED:
            changed = _restored(part, validated, now, settings)
        case Fate.EDITED:
            changed = _reworded(part, cause, now)
        case Fate.VALIDATED:
            changed = _vouched_for(part, cause, now, settings)
    if changed is None:
        return None
    # A new version, unlike a move, also buries any draft of the part that Redis still holds.
    return Put(replace(changed, version=0, updated_at=now))


def _without_ending(part: Record) -> dict[str, Any]:
    return {name: value for name, value in (part.metadata or {}).items() if name not in _ENDING}


def _withdrawn(part: Record, reason: str, ending: Mapping[str, Any], now: float) -> Record | None:
    if is_archived(part):
        return None
    metadata = _without_ending(part)
    if verdict_of(part):
        metadata |= {name: ending[name] for name in _ENDING if name in ending}
    successor = str(metadata.get("superseded_by", ""))
    by_debate = successor.startswith(PREFIX) and successor.endswith(":consensus")
    if by_debate and part_of(part) != "consensus":
        metadata["superseded_by"] = f"{successor.removesuffix(':consensus')}:decision"
    return traced(
        replace(part, metadata=checks.metadata(metadata)),
        now,
        reason,
        tier=Tier.GLACIAL,
        heat=Heat.FORGOTTEN,
        life=Life.FOREVER,
        expires_at=None,
        validated=False,
        pinned=False,
        before=prior_state(part.state, part.state.heat),
    )


def _restored(part: Record, validated: bool, now: float, settings: Settings) -> Record | None:
    trail = part.state.trail
    left_with_the_debate = bool(trail) and trail[-1].reason in (WITHDRAWN, DELETED)
    trusted = validated and (part.state.confidence or 0) >= settings.mound_confidence
    rises = trusted and part_of(part) == "knowledge" and part.state.tier is not Tier.MOUND
    returns = is_archived(part) and (left_with_the_debate or verdict_of(part))
    if not (returns or rises):
        return None
    changes: dict[str, Any] = {
        "heat": Heat.WARM if part.index and not is_spoken(part) else Heat.COLD
    }
    changes["read_at"] = now
    if part.state.before is not None:
        changes |= restored_state(part)
    if rises:
        changes |= {"tier": Tier.MOUND, "validated": True}
    part = replace(part, metadata=_without_ending(part))
    return traced(part, now, "its debate's conclusion was restored", **changes)


def edits_of(part: Record) -> int:
    """How often the conclusion has been edited, by its record. By a result: before that came."""
    edits = (part.metadata or {}).get("edited")
    return int(edits) if isinstance(edits, int) else 0


def _reworded(part: Record, edited: Record, now: float) -> Record | None:
    """Nothing has checked the new words. The votes stay, marked as cast on the earlier ones."""
    if not verdict_of(part) or part.key == edited.key:
        return None
    content = conclusion_of(edited)
    if part_of(part) != "decision":
        content = f"{topic_of(part)}\n{content}"
    marks = {"validated": False, "edited": edits_of(part) + 1}
    part = replace(
        part,
        content=content,
        metadata=_without_ending(part) | (marks if part_of(part) == "consensus" else {}),
        search_text=search_text(content, (part.metadata or {}).get("rationale", "")),
        # Erasing a writer must take the text that it wrote.
        profile=edited.profile,
        session=edited.session,
        creator=part.created_by,
        editors=edited.editors,
    )
    tier = Tier.GLACIAL if part.state.tier is Tier.MOUND else part.state.tier
    reason = "its debate's conclusion was edited"
    return traced(part, now, reason, tier=tier, heat=Heat.WARM, validated=False, read_at=now)


def _vouched_for(part: Record, cause: Record, now: float, settings: Settings) -> Record | None:
    if (
        is_archived(part)
        or part.key == cause.key
        or part_of(part) not in ("knowledge", "consensus")
    ):
        return None
    confidence, part = cause.state.confidence or 0.0, part.with_state(before_results=None)
    reason = f"its debate's conclusion was validated with confidence {confidence:g}"
    if part_of(part) == "consensus":
        part = replace(part, metadata=(part.metadata or {}) | {"validated": True})
        return traced(part, now, reason, confidence=confidence)
    tier = Tier.MOUND if confidence >= settings.mound_confidence else Tier.GLACIAL
    return traced(
        part, now, reason, tier=tier, heat=Heat.WARM, validated=True, confidence=confidence
    )
