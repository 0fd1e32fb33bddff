"""One new entry before the judge: its neighbours, the verdicts, and their effect."""

from collections.abc import Sequence

from continuum import Kind, Tier
from continuum.engine import judge_queue, replacing, similarity
from continuum.engine.storage import Storage
from continuum.model import retirement, turns
from continuum.model.ageing import is_archived, traced
from continuum.model.batch import Move
from continuum.model.entry import DURABLE, RESERVED_KINDS
from continuum.model.filters import Filters
from continuum.model.record import Record, Todo, Viewpoint
from continuum.model.requests import Write
from continuum.text.sentences import sentences_of
from coordinator.extraction.findings import FindingWriter, findings_in, is_secret, message_in
from coordinator.extraction.messages import Extractor
from coordinator.judging import verdicts
from coordinator.judging.verdicts import BESIDE, REPEATS, REPLACES, Judge, Verdict

NEIGHBOURS = 8
_LOOKED_AT = 48  # many of the nearest are replies, later entries or too long
_LONGEST = 1000  # characters
_MOST_SENTENCES = 2
_STANDING = Filters(
    kinds=frozenset(Kind) - RESERVED_KINDS,
    tiers=DURABLE - {Tier.MOUND},
    archived=False,
)
_REASONS = {
    REPLACES: "the judge found that a later entry replaces it",
    REPEATS: "the judge found that a later entry says the same",
}


def writer_of(record: Record) -> Viewpoint:
    """The judge acts in the name of the new entry's writer. Erasing them undoes its verdicts."""
    return Viewpoint(record.namespace, record.profile, record.session or "", None)


def _may_retire(record: Record) -> bool:
    """What a person has pinned or vouched for is not a judge's to take away.

    Nor is a long text, since one sentence going stale is no reason to lose the others.
    """
    if record.state.pinned or record.state.validated or len(record.content) > _LONGEST:
        return False
    if record.is_turn and len(sentences_of(record.content)) > _MOST_SENTENCES:
        return False
    return _speaks_for_itself(record)


def _speaks_for_itself(record: Record) -> bool:
    if not record.is_turn:
        return judge_queue.is_statement(record)
    only_asks = all(each.rstrip().endswith("?") for each in sentences_of(record.content))
    return judge_queue.is_statement(record) and not only_asks and not turns.finding_keys_of(record)


def _age(record: Record) -> tuple[float, int]:
    return record.said, record.position


async def neighbours_of(storage: Storage, new: Record) -> list[Record]:
    """The nearest earlier statements of the same owner, which are all that a verdict can touch."""
    found = await similarity.nearest(storage, [new.owner], new.text, _STANDING, _LOOKED_AT)
    earlier = (each.record for each in found if _age(each.record) < _age(new))
    return [each for each in earlier if each.id != new.id and _may_retire(each)][:NEIGHBOURS]


async def decide(storage: Storage, judge: Judge, new: Record) -> list[Verdict]:
    """Ask the judge about an entry, and carry its verdicts out in one transaction.

    Raises:
        Conflict: An entry changed while the judge was thinking, and nothing was written.
    """
    olds = await neighbours_of(storage, new) if _speaks_for_itself(new) else []
    if not olds:
        await storage.move(new.namespace, [Move(new, done=Todo.JUDGE)])
        return []
    shown = storage.entry(new), tuple(map(storage.entry, olds))
    answers = verdicts.checked(await verdicts.called(judge, *shown), len(olds))
    writes = await _carrying_out(storage, verdicts.name_of(judge), new, olds, answers)
    await storage.write(writer_of(new), writes)
    return [Verdict(new.key, answer, old.key) for old, answer in zip(olds, answers, strict=True)]


async def _carrying_out(
    storage: Storage, judge: str, new: Record, olds: Sequence[Record], answers: Sequence[str]
) -> list[Write]:
    """Of two entries that say the same, the older goes. A mistake then never loses the news."""
    writer = writer_of(new)
    # A judge takes seconds, and a pin or a cycle changes an entry without a new version.
    stacks = await storage.load(new.namespace, [each.id for each in (new, *olds)])
    writes: list[Write] = []
    retired = []
    for old, answer in zip(olds, answers, strict=True):
        stack = stacks.get(old.id, ())
        is_as_shown = bool(stack) and stack[0].version == old.version
        if answer != BESIDE and is_as_shown and _may_retire(stack[0]):
            marks = {retirement.JUDGE: judge}
            reason = _REASONS[answer]
            writes.append(replacing.retiring_for(storage, writer, new, stack, reason, marks))
            retired.append(old)
    copy = stacks.get(new.id, (new,))[-1]
    if copy.version == new.version and not is_archived(copy):
        new = copy
    counts = ", ".join(f"{word} {answers.count(word)}" for word in (REPLACES, REPEATS, BESIDE))
    noted = Move(
        new, reason=f"judged against its neighbours: {counts}", done=Todo.JUDGE, strict=True
    )
    if not retired:
        return [noted]
    successor = retirement.inheriting(retirement.succeeding(new, retired), retired)
    successor = traced(_judged(successor), storage.now(), noted.reason)
    return [*writes, *replacing.rewriting(storage, writer, new, successor)]


def _judged(record: Record) -> Record:
    return record.with_state(todo=record.state.todo & ~Todo.JUDGE.value)


async def extract_from(storage: Storage, extractor: Extractor, turn: Record) -> bool:
    """Store what the judge finds in a turn. The findings are then judged in the turn's place.

    Returns:
        Whether it found anything.
    """
    found = await findings_in(extractor, [message_in(turn)])
    writer = writer_of(turn)
    source = (turn.metadata or {}).get("source")
    findings = FindingWriter(
        storage, writer, turn.scope, source if isinstance(source, str) else None
    )
    puts, linked = [], turn
    for finding in (each for each in found if not is_secret(each)):
        key, put = await findings.of_turn(finding, turn)
        if key is not None and put is not None and key not in turns.finding_keys_of(turn):
            puts.append(put)
            linked = turns.with_origin(linked, key, finding.content)
    if puts:
        # The turn must be as it was read, or a finding could keep words that were just deleted.
        naming = replacing.rewriting(storage, writer, turn, _judged(linked))
        await storage.write(writer, [*naming, *puts])
    return bool(puts)
