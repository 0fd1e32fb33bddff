"""Committing a debate: the entries that its outcome becomes, written all together."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from msgspec.structs import replace

from continuum import ContinuumError, Heat, InvalidInput, Kind, NotFound, Scope, Settings
from continuum.engine.storage import Storage
from continuum.model import authorship, checks, debates, requests, retirement
from continuum.model.ageing import is_hidden, traced
from continuum.model.audit import Action, deed
from continuum.model.batch import Put
from continuum.model.debates import key_of
from continuum.model.record import Record, Viewpoint
from continuum.model.requests import Removal, Write
from continuum.support.retry import retry_on_conflict
from coordinator.knowledge import consensus, critiques, details, questions
from coordinator.knowledge.consensus import Debate
from coordinator.knowledge.outcome import DebateOutcome

_TRIES = 20
_CONTEXT_CHARACTERS = 4000


class PartWriter(NamedTuple):
    """Builds the writes for the entries of one debate. It does no I/O."""

    debate_id: str
    viewpoint: Viewpoint
    settings: Settings
    now: float

    def put(self, part: str, content: str, facts: Mapping[str, Any], **arguments: Any) -> Put:
        """`facts` become metadata. `arguments` are those of a put, and `round`."""
        number = arguments.pop("round", None)
        key = key_of(self.debate_id, part)
        arguments |= {"scope": "shared", "metadata": {"debate": self.debate_id, **facts}}
        try:
            write = requests.put(self.viewpoint, self.settings, self.now, content, key, **arguments)
        except InvalidInput as error:
            raise InvalidInput(f"The outcome's {part}: {error}") from None
        record = traced(replace(write.record, round=number), self.now, "written by a debate")
        return replace(write, record=record)

    def lasting(self, part: str, content: str, facts: Mapping[str, Any], **arguments: Any) -> Put:
        defaults: dict[str, Any] = {"tier": "slow", "ttl": None}
        return self.put(part, content, facts, **defaults | arguments)

    def spoken(self, part: str, content: str, round: int, author: str | None = None) -> list[Put]:
        """A turn or a round's note: a medium draft, over a cold copy that never expires.

        The draft is what searches meet while the debate is fresh, and it climbs if it is read
        enough. The copy is there whatever becomes of the draft, or of Redis.
        """
        copy = self.lasting(part, content, {}, tier="glacial", round=round, author=author)
        copy = replace(copy, record=copy.record.with_state(heat=Heat.COLD, trail=()))
        draft = self.put(part, content, {}, tier="medium", round=round, author=author)
        return [copy, draft]


@dataclass(frozen=True, slots=True)
class DebateCommit:
    """`landed` has the keys that this call wrote, and `failed` the cause for each that it did not.

    `repeated` says that the id had been committed before, so nothing changed. `same_question` has
    the other debates on this question that still stand, newest first.
    """

    id: str
    landed: tuple[str, ...] = ()
    failed: Mapping[str, str] = field(default_factory=dict)
    repeated: bool = False
    same_question: tuple[Debate, ...] = ()


class _Prepared(NamedTuple):
    """The writes that commit a debate.

    `closing` are the writes that must land together with the last put, the consensus record.
    """

    puts: list[Put]
    closing: list[Write]


def _reserved(write: Put, kind: Kind) -> Put:
    return replace(write, record=replace(write.record, kind=kind))


def _spoken(outcome: DebateOutcome, writer: PartWriter, *, quotes_note: bool) -> list[Put]:
    notes = {number: note for number, note in enumerate(outcome.notes, start=1) if note.strip()}
    last = notes[max(notes)] if notes and quotes_note else outcome.conclusion
    context = f"{outcome.topic}\n{last}"[:_CONTEXT_CHARACTERS]
    # No other process can take a fast entry back, so it stays out of search from the start.
    puts = [writer.put("context", context, {}, tier="fast", kind="status", index=False)]
    for number, note in notes.items():
        puts += writer.spoken(f"round:{number}", note, number)
    return puts


def entries(
    outcome: DebateOutcome,
    writer: PartWriter,
    turns: int,
    relied_on: Sequence[Record],
    *,
    quotes_note: bool,
) -> list[Put]:
    """An outcome's entries. The consensus record is last, and only ever created."""
    verdict: dict[str, Any] = {"kind": "decision", "confidence": outcome.confidence}
    topic, statement = {"topic": outcome.topic}, consensus.statement(outcome)
    puts = _spoken(outcome, writer, quotes_note=quotes_note)
    puts.append(writer.lasting("decision", outcome.conclusion, topic, **verdict))
    for part, issue, facts in critiques.entries(outcome):
        puts.append(_reserved(writer.lasting(part, issue, facts), Kind.CRITIQUE))
    if outcome.validated and outcome.confidence >= writer.settings.mound_confidence:
        overruled = [key_of(name, "knowledge") for name in outcome.overrules]
        earlier = {"supersedes": overruled[0]} if overruled else {}
        write = writer.lasting("knowledge", statement, topic | earlier, tier="mound", **verdict)
        reason = f"a debate validated it with confidence {outcome.confidence:g}"
        record = traced(write.record.with_state(trail=()), writer.now, reason, validated=True)
        puts.append(replace(write, record=record))
    return [*puts, _consensus(outcome, writer, turns, relied_on)]


def _consensus(
    outcome: DebateOutcome, writer: PartWriter, turns: int = 0, relied_on: Sequence[Record] = ()
) -> Put:
    statement, facts = consensus.statement(outcome), consensus.facts(outcome, turns, relied_on)
    write = writer.lasting("consensus", statement, facts, confidence=outcome.confidence)
    text = debates.search_text(statement, outcome.rationale)
    record = replace(write.record, kind=Kind.CONSENSUS, search_text=text)
    return replace(write, record=record, expect=0)


async def _relied_on(storage: Storage, viewpoint: Viewpoint, key: str, scope: str | None) -> Record:
    """The entry that a key means. `scope` decides between several, since a guess would give one
    of them the other's credit."""
    try:
        found = (await storage.find(viewpoint, key, None))[0]
    except NotFound as error:
        raise NotFound(f"The outcome's relied_on: {error}") from None
    stacks = await storage.stacks(viewpoint.namespace, [(owner, key) for owner in viewpoint.owners])
    tops = [stack[0] for stack in stacks if stack]
    meant = [top for top in tops if top.scope == scope] or [
        top for top in tops if not is_hidden(top, storage.settings)
    ]
    if len(meant) > 1:
        scopes = " or ".join(top.scope for top in meant)
        raise InvalidInput(
            f"The outcome's relied_on: several entries have the key {key!r}. "
            f"Say which with relied_scope: {scopes}."
        )
    return meant[0] if meant else found


async def _overruled(storage: Storage, viewpoint: Viewpoint, outcome: DebateOutcome) -> list[Write]:
    """The writes that archive each superseded debate's record. Its other parts follow that."""
    changes: list[Write] = []
    for name in outcome.overrules:
        found = await consensus.records(storage, viewpoint.namespace, [name])
        if not found:
            raise NotFound(f"There is no debate with the id {name!r} to supersede.")
        later = consensus.successor_of(found[0])
        if later not in (None, outcome.id):
            raise InvalidInput(
                f"The debate {later!r} has superseded {name!r}: supersede it instead."
            )
        successor = {"superseded_by": key_of(outcome.id, "consensus")}
        reason = "superseded by a later debate"
        put = retirement.archiving(found, reason, successor, storage.now(), storage.settings)
        signed = authorship.edited(found[0], put.record, viewpoint)
        changes.append(replace(put, record=signed, deed=deed(Action.SUPERSEDE, viewpoint)))
    return changes


async def _as_it_ran(
    storage: Storage, outcome: DebateOutcome, header: Record, noted: list[Record]
) -> DebateOutcome:
    """The outcome of a running debate, with the rounds, notes and speakers that the store knows."""
    facts, namespace = header.metadata or {}, header.namespace
    turns = await details.numbered(storage, namespace, outcome.id, "turn", facts["turns"])
    # The round in progress counts only if somebody spoke in it.
    rounds = max(outcome.rounds, facts["round"] - 1, *(turn.round or 0 for turn in turns))
    notes = {note.round or 0: note.content for note in noted}
    speakers = [turn.author for turn in turns if turn.author]
    return dataclasses.replace(
        outcome,
        rounds=rounds,
        notes=outcome.notes or [notes.get(n + 1, "") for n in range(max(notes, default=0))],
        participants=list(dict.fromkeys([*speakers, *outcome.participants])),
    )


async def _prepared(
    storage: Storage, viewpoint: Viewpoint, outcome: DebateOutcome, *, running: bool
) -> _Prepared:
    closing = await _overruled(storage, viewpoint, outcome)
    header = await details.header(storage, viewpoint.namespace, outcome.id)
    turns, quotes_note = 0, True
    if header is not None:
        rounds = (header.metadata or {})["round"]
        noted = await details.numbered(storage, viewpoint.namespace, outcome.id, "round", rounds)
        # Erasing the note's writer could not reach a fast draft in another process.
        quotes_note = not noted or noted[-1].writer == (viewpoint.profile, viewpoint.session)
        outcome = await _as_it_ran(storage, outcome, header, noted)
        turns = (header.metadata or {})["turns"]
        # A turn taken meanwhile changes the header, and the commit is then worked out again.
        closing.append(Removal(header.key, Scope.SHARED, header.version))
    elif running:
        raise NotFound(f"The debate {outcome.id!r} is not running: it was deleted.")
    writer = PartWriter(outcome.id, viewpoint, storage.settings, storage.now())
    scope = outcome.relied_scope
    relied_on = [await _relied_on(storage, viewpoint, key, scope) for key in outcome.relied_on]
    puts = entries(outcome, writer, turns, relied_on, quotes_note=quotes_note)
    if len(puts) + len(closing) > checks.WRITES:
        # Without its draft, a note takes one write and not two.
        puts = [put for put in puts if put.record.state.tier != "medium"]
    if len(puts) + len(closing) > checks.WRITES:
        raise InvalidInput(f"The outcome has too many notes and issues: {checks.WRITES:,} at most.")
    return _Prepared(puts, closing)


async def commit(
    storage: Storage, viewpoint: Viewpoint, outcome: DebateOutcome, *, running: bool = False
) -> DebateCommit:
    """With `running`, the debate must be one that `open_debate` started."""
    # Asked first, so that a search that fails cannot hide a commit that has landed.
    writer = PartWriter(outcome.id, viewpoint, storage.settings, storage.now())
    same = await questions.same_as(storage, _consensus(outcome, writer).record)
    standing = await consensus.described(storage, same)
    others = tuple(each for each in standing if each.id not in outcome.overrules)
    result = await _written(storage, viewpoint, outcome, running=running)
    return dataclasses.replace(result, same_question=others)


async def _written(
    storage: Storage, viewpoint: Viewpoint, outcome: DebateOutcome, *, running: bool
) -> DebateCommit:
    async def committed() -> bool:
        return bool(await consensus.records(storage, viewpoint.namespace, [outcome.id]))

    async def attempt() -> DebateCommit:
        if await committed():
            return DebateCommit(outcome.id, repeated=True)
        try:
            puts, closing = await _prepared(storage, viewpoint, outcome, running=running)
        except NotFound:
            if await committed():  # another handle has just concluded it
                return DebateCommit(outcome.id, repeated=True)
            raise
        if not storage.settings.enable_coordinated_writes:
            return await _one_by_one(storage, viewpoint, outcome, puts, closing)
        # It conflicts if another process committed this id, or changed a debate that it has read.
        await storage.write(viewpoint, [*closing, *puts])
        return DebateCommit(outcome.id, tuple(dict.fromkeys(put.record.key for put in puts)))

    taken = f"The key {key_of(outcome.id, 'consensus')!r} is taken by an entry that is no debate."
    return await retry_on_conflict(attempt, tries=_TRIES, message=taken)


async def _one_by_one(
    storage: Storage,
    viewpoint: Viewpoint,
    outcome: DebateOutcome,
    puts: list[Put],
    closing: list[Write],
) -> DebateCommit:
    """The consensus record waits for all the rest, so that a second call can finish the job."""
    landed, failed = [], dict[str, str]()
    for key, copies in groupby(puts, key=lambda put: put.record.key):
        last = key == puts[-1].record.key
        if last and failed:
            failed[key] = "Held back until the other parts have landed: commit again."
            break
        try:
            await storage.write(viewpoint, [*(closing if last else ()), *copies])
        except ContinuumError as error:
            failed[key] = f"{type(error).__name__}: {error}"
        else:
            landed.append(key)
    return DebateCommit(outcome.id, tuple(landed), failed)
