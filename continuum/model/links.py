"""Links between entries, and what follows when a linked entry changes.

Three groups of entries are linked: the parts of a debate and what it relied on, findings and the
turns that hold their words, and summaries or patterns and their sources. The stores know none of
these. Each commit runs `follow` after its own operations and under the namespace's lock, so no
caller has to know of links, and none can leave half of a change behind.

A rule is a generator that does no I/O. It looks at the commit through `Pending`, yields a request
for whatever else it needs to read, and adds its operations to the same commit.

To add a kind of link:

1. Keep it in a field of `Record`, as `spans` is, and have `links_of` return it.
   The store keeps an index of those, which `LinkedTo` reads.
2. Write its rule, and add that to `RULES`.
3. If an entry's next version inherits the link, say so in `carried_over`.
4. If writing such an entry can change another, say so in `reaches_others`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from msgspec.structs import replace

from continuum.model import authorship, debates, results, retirement, speech, turns
from continuum.model.ageing import settled
from continuum.model.batch import Delete, EntryOperation, Erasure, Move, Put, target
from continuum.model.debates import VERDICTS, Fate, key_of
from continuum.model.record import Record, Todo
from continuum.model.settings import Settings

# The kinds of link. Their names are part of the stored format.
ORIGIN = "origin"  # from a turn to a finding that was drawn from it
ECHO = "echo"  # from a turn to a finding that it only restates
QUOTES = (ORIGIN, ECHO)

_SHARED_COUNTER = ("",)  # debates are shared, and so age by the namespace's own cycle


class Link(NamedTuple):
    """A link from a record to the entry with the id `target`, in the same namespace."""

    target: str
    kind: str


class Load(NamedTuple):
    """A request to make these entries, and the cycles of these counters, known to `Pending`."""

    ids: Collection[str]
    counters: Collection[str] = ()


class LinkedTo(NamedTuple):
    """A request for the ids of the entries that linked to `target` before this commit."""

    target: str
    kinds: Sequence[str]


class DerivedFrom(NamedTuple):
    """A request for the ids of the entries that have one of these among their `sources`."""

    ids: Collection[str]


T = TypeVar("T")
Steps = Generator[Load | LinkedTo | DerivedFrom, Sequence[str], T]
# What the commit's caller is told in place of its own result, by id. A deleted entry is None.
Results = dict[str, Record | None]


class Pending(Protocol):
    """A commit that is not written yet. It knows its own entries, and those that were loaded."""

    now: float
    settings: Settings
    removed: dict[str, bool]  # the durable entries that went: True if deleted, False if expired
    purged: set[str]  # the entries whose history went, with or without them
    reworded: set[str]  # the entries whose old text must leave whatever is derived from them
    linking: list[Record]  # the records that callers have put with links

    def stored(self, entry_id: str) -> Record | None:
        """The durable record before this commit."""

    def durable(self, entry_id: str) -> Record | None:
        """The durable record as the commit has it so far, even if it has expired."""

    def draft(self, entry_id: str) -> Record | None:
        """The same for the draft, if SQL holds one."""

    def changed(self) -> list[tuple[Record, Record | None]]:
        """The stored records that the commit has changed so far, before and after."""

    def created(self) -> list[Record]:
        """The durable records that the commit has written so far under keys that had none."""

    def apply(self, entry_id: str, operation: EntryOperation) -> Record | None:
        """Add an operation. Returns its record, or None if it changed nothing."""

    def flag(self, entry_id: str, todo: Todo) -> None:
        """Queue an entry for background work."""

    def drop_past(self, entry_id: str) -> None:
        """Remove an entry's history and vectors."""

    def discard(self, record: Record) -> None:
        """Remove a durable record, and leave any draft over it."""

    def redact(self, record: Record) -> None:
        """Store a durable record as a new version, and keep nothing of the earlier ones."""


# What the stores ask about one record.


def links_of(record: Record | None) -> set[Link]:
    """The links that the store indexes for a durable record, beside its `sources`."""
    if record is None or not record.spans:
        return set()
    drawn, owner = turns.finding_keys_of(record), record.owner
    return {
        Link(owner.entry_id(key), ORIGIN if key in drawn else ECHO)
        for key in turns.quoted_keys_of(record)
    }


def carried_over(old: Record, new: Record) -> Record:
    """`new`, which overwrites `old`, with the links that it inherits."""
    return results.carried_over(old, turns.still_linked(old, new))


def carried_back(current: Record, earlier: Record, settings: Settings) -> Record:
    """`earlier`, which an erasure makes current again, with the links that came after it."""
    earlier = results.carried_back(current, earlier, settings)
    earlier = earlier.with_state(quoted=current.state.quoted)
    return earlier if earlier.spans else turns.still_linked(current, earlier)


def gains_a_source(old: Record, new: Record) -> bool:
    """Whether someone has remembered a finding. History keeps that, so an erasure can tell who."""
    return old.state.drawn and not new.state.drawn


def reaches_others(operation: EntryOperation) -> bool:
    """Whether the operation needs a commit of its own, apart from other callers' batches."""
    # Another batch's delete can reach a source through its finding, and would miss the quote.
    is_derived = isinstance(operation, Put) and bool(operation.record.sources)
    return is_derived or target(operation)[1].startswith(debates.PREFIX)


def may_outlive_its_creator(record: Record) -> bool:
    """Whether erasing the record's creator has to ask `without_its_creator`."""
    return record.state.quoted


def _live(pending: Pending, entry_id: str) -> Record | None:
    record = pending.durable(entry_id)
    return None if record is None else settled(record, pending.now)


def _ends_a_session(erasure: Erasure | None) -> bool:
    return erasure is not None and erasure.field == "scope"


# Debates. `model.debates` says what becomes of each part.


def _debates_follow_verdicts(pending: Pending, erasure: Erasure | None) -> Steps[Results]:
    """Whatever happens to a debate's conclusion happens to its other parts."""
    rewritten: Results = {}
    if _ends_a_session(erasure):
        return rewritten
    for name, (fate, verdict) in _fates(pending).items():
        if erasure is not None and fate in (Fate.EDITED, Fate.VALIDATED):
            continue  # each verdict that followed the edit has gone back by itself
        owner = verdict.owner
        ids = [owner.entry_id(key_of(name, part)) for part in VERDICTS]
        yield Load(ids, _SHARED_COUNTER)
        # This commit may have deleted the record, which still tells what the other parts are.
        record = pending.stored(owner.entry_id(key_of(name, "consensus")))
        facts = (record.metadata or {}) if record and record.kind == "consensus" else {}
        others = [owner.entry_id(key_of(name, part)) for part in debates.listed_parts(facts)]
        yield Load(others, _SHARED_COUNTER)

        validated = bool(facts) and record is not None and debates.is_validated(record)
        for entry_id in (*ids, *others):
            held = pending.durable(entry_id) or pending.draft(entry_id)
            part = None if held is None else settled(held, pending.now)
            if part is None or debates.debate_id_of(part) != name:
                continue
            put = debates.following(part, fate, verdict, validated, pending.now, pending.settings)
            if put is not None and fate is Fate.ARCHIVED and debates.verdict_of(part):
                # It now holds the reason that was given, which must go if its writer is erased.
                put = replace(put, record=authorship.following(verdict, put.record))
            written = None if put is None else pending.apply(entry_id, put)
            if written is not None and part.key == verdict.key:
                rewritten[entry_id] = written
            if fate is Fate.RESTORED and debates.part_of(part) == "decision":
                pending.flag(entry_id, Todo.THEME)  # so that it finds its pattern again
    return rewritten


def _fates(pending: Pending) -> dict[str, tuple[Fate, Record]]:
    """For each debate whose conclusion has changed: how, and the verdict as it last was."""
    fates: dict[str, tuple[Fate, Record]] = {}
    for before, after in pending.changed():
        name = debates.verdict_of(before)
        if name is None:
            continue
        record_id = before.owner.entry_id(key_of(name, "consensus"))
        if pending.stored(record_id) is None and pending.durable(record_id) is not None:
            continue  # this commit makes the debate's record, and only overwrites an earlier try
        if (fate := debates.fate_of(before, after)) is not None:
            fates.setdefault(name, (fate, after or before))
    return fates


def _entries_follow_results(pending: Pending, erasure: Erasure | None) -> Steps[Results]:
    """A debate's result bears on its verdicts, and on the entries that it relied on.

    The rule goes by what the commit leaves. So it also takes back a result that is corrected,
    deleted, retracted or erased, or whose debate is.
    """
    touched = [before for before, after in pending.changed() if _may_change_a_result(before, after)]
    touched += [record for record in pending.created() if debates.part_of(record) == "result"]
    for name, owner in {debates.debate_id_of(each) or "": each.owner for each in touched}.items():
        ids = {part: owner.entry_id(key_of(name, part)) for part in (*VERDICTS, "result")}
        yield Load(ids.values(), _SHARED_COUNTER)
        record = pending.durable(ids["consensus"]) or pending.stored(ids["consensus"])
        if record is None or record.kind != "consensus":
            continue
        concluded = pending.durable(ids["consensus"]) is not None
        worked = results.worked(pending.durable(ids["result"])) if concluded else None
        # Only a commit writes these ids, since nobody can edit a consensus record.
        relied = (record.metadata or {}).get("relied_ids", ())
        yield Load(relied)
        for entry_id in relied:
            if (entry := _live(pending, entry_id)) is not None:
                pending.apply(entry_id, results.relied_on(entry, name, worked, pending.settings))
        _decide(pending, ids, worked)
    return {}


def _may_change_a_result(before: Record, after: Record | None) -> bool:
    part = debates.part_of(before)
    if part == "result":
        return results.worked(before) is not results.worked(after)
    return part == "consensus" and after is None and before.state.credit is not None


def _decide(pending: Pending, ids: dict[str, str], worked: bool | None) -> None:
    """Give a debate's verdicts its result. `ids` has their ids by part."""
    record = _live(pending, ids["consensus"])
    newly = record is not None and not (record.state.credit and record.state.credit.own)
    if worked and record and newly and pending.durable(ids["knowledge"]) is None:
        item = results.knowledge_from(record, pending.now, pending.settings)
        if item is not None:
            pending.apply(ids["knowledge"], Put(item))
    for part in VERDICTS:
        if (verdict := _live(pending, ids[part])) is None:
            continue
        if not worked and results.lives_by_its_result(verdict):
            pending.discard(verdict)
        else:
            pending.apply(ids[part], results.decided(verdict, worked, pending.settings))


# Findings and turns. `model.turns` says what becomes of a turn's text.


def _findings_follow_turns(pending: Pending, erasure: Erasure | None) -> Steps[Results]:
    """A deleted turn takes the findings that have no other source. One that expired leaves them."""
    if _ends_a_session(erasure):
        return {}
    # Those that expired come first, since each is a source for good.
    for turn_id, deleted in sorted(pending.removed.items(), key=lambda each: each[1]):
        turn = pending.stored(turn_id)
        if turn is None or not turn.spans:
            continue
        ids = [turn.owner.entry_id(key) for key in turns.finding_keys_of(turn)]
        yield Load(ids, [turn.counter])
        for finding_id in ids:
            finding = _live(pending, finding_id)
            if finding is None or not finding.state.drawn:
                continue
            if not deleted:
                pending.apply(finding_id, Move(finding, {"drawn": False}))
            elif (yield from _has_origin(pending, finding)):
                continue
            elif turns.is_unedited(finding):
                pending.apply(finding_id, Delete(finding.owner, finding.key))
            else:  # its text is its editor's, and only its history has the turn's words
                pending.drop_past(finding_id)
    return {}


def _has_origin(pending: Pending, finding: Record) -> Steps[bool]:
    origins = yield LinkedTo(finding.id, [ORIGIN])
    if any(not pending.removed.get(turn_id) for turn_id in origins):
        return True
    return any(finding.key in turns.finding_keys_of(turn) for turn in pending.linking)


def _turns_follow_findings(pending: Pending, erasure: Erasure | None) -> Steps[Results]:
    """A turn hides the words of a finding that is retired or edited, and loses a deleted one's."""
    rewritten: Results = {}
    if _ends_a_session(erasure):
        return rewritten
    stale: dict[str, set[str]] = defaultdict(set)  # for each turn, the keys of its findings
    for turn in pending.linking:
        stale[turn.id].update(turns.quoted_keys_of(turn))
        yield Load([turn.owner.entry_id(key) for key in stale[turn.id]], [turn.counter])
    for before, after in _rewritten(pending):
        if not before.state.quoted:
            continue
        if after is None:
            # An erased finding's own turns have gone too, and the others hold others' words.
            matters = erasure is None
        else:
            matters = turns.hides_its_words(before) != turns.hides_its_words(after)
        if matters:
            for turn in (yield from _turns_of(pending, before)):
                stale[turn.id].add(before.key)
    for turn_id, keys in stale.items():
        if (held := _live(pending, turn_id)) is not None:
            ids = {key: held.owner.entry_id(key) for key in keys}
            findings = {k: _finding(pending, i) for k, i in ids.items() if not _lapsed(pending, i)}
            if (step := turns.following(held, findings, pending.now, pending.settings)) is not None:
                written = pending.apply(turn_id, step)
                rewritten[turn_id] = None if isinstance(step, Delete) else written
    # A finding that has run out was still said. Without their spans, its turns keep its words.
    for finding_id in [each for each, deleted in pending.removed.items() if not deleted]:
        if (lapsed := pending.stored(finding_id)) is not None and lapsed.state.quoted:
            for turn in (yield from _turns_of(pending, lapsed)):
                pending.apply(turn.id, turns.unlinked(turn, lapsed.key))
    # A summary must not outlive the words that it was made from.
    for before, after in _rewritten(pending):
        if after is None or not before.is_turn:
            continue
        if after.content != before.content or retirement.is_retired(after):
            pending.reworded.add(before.id)
    return rewritten


def _turns_of(pending: Pending, finding: Record) -> Steps[list[Record]]:
    ids = yield LinkedTo(finding.id, QUOTES)
    yield Load(ids, [finding.counter])
    return [turn for turn_id in ids if (turn := _live(pending, turn_id)) is not None]


def _rewritten(pending: Pending) -> list[tuple[Record, Record | None]]:
    """The durable entries that have a new version or were deleted, before and after."""
    found: list[tuple[Record, Record | None]] = []
    for before, after in pending.changed():
        if pending.removed and pending.removed.get(before.id):
            found.append((before, None))
        elif after is not None and after.version != before.version:
            found.append((before, after))
    return found


def _lapsed(pending: Pending, entry_id: str) -> bool:
    """Whether the entry has expired, and was not deleted."""
    if entry_id in pending.removed:
        return not pending.removed[entry_id]
    return pending.durable(entry_id) is not None and _live(pending, entry_id) is None


def _finding(pending: Pending, entry_id: str) -> Record | None:
    """One that the commit deletes counts as deleted, even if it then writes the key again."""
    return None if pending.removed.get(entry_id) else _live(pending, entry_id)


def without_its_creator(
    pending: Pending, versions: Sequence[Record], erasure: Erasure
) -> Steps[Record | None]:
    """A finding whose creator is erased, as the work of others who said it too, if any did."""
    finding = versions[-1]
    sources = [
        turn
        for turn in (yield from _turns_of(pending, finding))
        if finding.key in turns.finding_keys_of(turn) and not erasure.covers(turn)
    ]
    # Whoever has remembered it is a source too.
    remembered = [each for each in versions if not each.state.drawn and turns.is_unedited(each)]
    remembered = [each for each in remembered[:1] if not erasure.names(each.writer)]
    sources += remembered
    if not sources:
        return None
    first, last = (pick(sources, key=lambda turn: turn.said) for pick in (min, max))
    for version in versions:  # up to the erased writer's first edit or retraction
        edited = not turns.is_unedited(version) and erasure.names(version.writer)
        if edited or any(map(erasure.names, version.editors)):
            break
        finding = version
    if not turns.is_unedited(finding) and erasure.names(finding.writer):
        return None
    writer = first.writer if turns.is_unedited(finding) else finding.writer
    metadata = {name: value for name, value in (first.metadata or {}).items() if name == "source"}
    if not first.is_turn:  # its metadata was merged with the erased writer's
        metadata = {}
    return replace(
        finding,
        profile=writer.profile,
        session=writer.session,
        creator=None if writer == first.writer else first.writer,
        editors=tuple(editor for editor in finding.editors if not erasure.names(editor)),
        tags=(turns.EXTRACTED, *(t for t in (speech.CONVERSATION,) if t in finding.tags)),
        metadata=(metadata | retirement.bare_marks(finding)) or None,
        created_at=first.created_at,
        occurred_at=last.said,
        repeats=tuple(sorted(each.said for each in sources if each.is_turn)[:-1]),
    ).with_state(drawn=not remembered)


# Summaries and patterns, which list their `sources`.


def _derived_follow_sources(pending: Pending, erasure: Erasure | None) -> Steps[Results]:
    """Text that was removed or reworded leaves the entries that were derived from it."""
    followed: set[str] = set()
    # What is derived may be a source too, as a pattern quotes a summary.
    while changed := (pending.purged | pending.reworded) - followed:
        followed |= changed
        derived = sorted(set((yield DerivedFrom(changed))))
        yield Load(derived)
        for entry_id in derived:
            if (record := pending.durable(entry_id)) is None:
                continue
            remaining = _drop_sources(pending, record, whole=erasure is not None)
            yield Load(remaining)
            for source_id in remaining:
                pending.flag(source_id, Todo.SUMMARY if turns.is_summary(record) else Todo.THEME)
    return {}


def _drop_sources(pending: Pending, record: Record, *, whole: bool) -> list[str]:
    """Take changed sources out of a derived entry, or with `whole` remove the entry.

    Returns:
        The ids of the sources that background work should look at again.
    """
    gone = [s for s in record.sources if s.id in pending.purged or s.id in pending.reworded]
    kept = tuple(source for source in record.sources if source not in gone)
    if gone and turns.is_summary(record):  # its sentences cannot be traced to single turns
        pending.discard(record)
        has_expired = settled(record, pending.now) is None
        return [] if has_expired else [source.id for source in kept[-1:]]
    if whole or len(kept) < pending.settings.theme_sessions:
        pending.discard(record)
    elif gone:
        quoted = {source.line for source in gone}
        content = "\n".join(line for line in record.content.split("\n") if line not in quoted)
        metadata = (record.metadata or {}) | {"members": [source.key for source in kept]}
        pending.redact(
            replace(record, content=content, metadata=metadata, sources=kept, search_text=None)
        )
    return [source.id for source in kept]


# Each rule sees what those before it did. Derived entries come last, since a debate's parts,
# findings and turns may all be among their sources.
RULES: tuple[Callable[[Pending, Erasure | None], Steps[Results]], ...] = (
    _debates_follow_verdicts,
    _entries_follow_results,
    _findings_follow_turns,
    _turns_follow_findings,
    _derived_follow_sources,
)


def follow(pending: Pending, erasure: Erasure | None = None) -> Steps[Results]:
    """Add to a commit all that follows from it. `erasure` is what the commit carries out."""
    rewritten: Results = {}
    for rule in RULES:
        rewritten |= yield from rule(pending, erasure)
    return rewritten
