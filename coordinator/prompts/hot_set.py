"""The head of a context: the hot entries, which stand in it whatever the task.

It depends on those entries, the budget and the day alone. So its bytes stay the same from task to
task, a prompt cache hits, and it is laid out again only when one of those changes.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from continuum import Heat, Kind, Scope, Settings
from continuum.engine.storage import Storage
from continuum.model import debates, speech, turns
from continuum.model.entry import ADAPTER_KINDS
from continuum.model.record import Record, Viewpoint
from continuum.search.query import Claim, Claims
from continuum.text.sameness import term_set
from coordinator.budget import TokenCounter
from coordinator.heat import bank_text, rules
from coordinator.heat.cycle import visible_drafts
from coordinator.prompts import statements, verdicts, wording
from coordinator.prompts.context_text import Page, Row
from coordinator.prompts.statements import Statement

_FINDINGS_SHARE, _FINDINGS_TOKENS = 5, 160  # a fifth of the budget, or so many if that is more
_CLAIM_KINDS = frozenset({Kind.PREFERENCE, Kind.CORRECTION, Kind.DECISION, Kind.FACT})
_KEPT_HEADS = 256
_LATELY_READ = 60  # warm entries of each owner that are looked at
_USED = 2  # reads; one may have been chance


class Head(NamedTuple):
    """`left_out` has the hot lines that only a small budget has kept out of `text`.

    `claims` are what the lines `claimed` say, for a search of what may reverse them.
    """

    text: str
    rows: list[Row]
    left_out: list[Statement]
    claimed: list[Statement]
    claims: Claims | None
    count: TokenCounter  # kept alive, since a head is cached under its counter's id
    source: object = None  # the same for the list of hot entries


_heads: WeakKeyDictionary[object, dict[object, Head]] = WeakKeyDictionary()  # by open memory


async def _load(storage: Storage, viewpoint: Viewpoint) -> list[Record]:
    """The hot entries, and the drafts of any heat, since those hide what is under them."""
    namespace = viewpoint.namespace
    drafts = await visible_drafts(storage, viewpoint)
    queues, ids = storage.queues(namespace), []
    for owner in viewpoint.owners:
        if owner.scope is not Scope.SESSION:
            ids += await queues.hot(owner, storage.settings.bank_lines)
    return [stack[0] for stack in (await storage.load(namespace, ids) | drafts).values()]


async def _current(storage: Storage, viewpoint: Viewpoint) -> list[Record]:
    """`_load`, after any moves of past cycles that a prompt would show. Turns never stand."""
    load, settings = partial(_load, storage, viewpoint), storage.settings
    await storage.keep_up(viewpoint.namespace, heat=False)
    tops = await storage.hot_cache.get(viewpoint, load)
    passing = (top for top in tops if not top.is_turn and top.state.heat is Heat.HOT)
    if any(rules.idled(top, storage.known_cycle(top), settings) for top in passing):
        await storage.keep_up(viewpoint.namespace, heat=True)
        return await storage.hot_cache.get(viewpoint, load)
    return tops


def _hot(tops: Sequence[Record], viewpoint: Viewpoint) -> list[Record]:
    hot = (top for top in tops if top.state.heat is Heat.HOT and top.kind not in ADAPTER_KINDS)
    hot = (record for record in hot if speech.holds_in(record, viewpoint))
    # A debate's context only repeats its last note, and outlives being overruled.
    return [record for record in hot if debates.part_of(record) != "context"]


async def bank_lines(
    storage: Storage, viewpoint: Viewpoint, count: TokenCounter
) -> list[bank_text.Line]:
    """The lines of the view's bank, best first. No read is counted."""
    settings = storage.settings
    await storage.keep_up(viewpoint.namespace, heat=True)
    ranked = rules.by_arrival(
        _hot(await _current(storage, viewpoint), viewpoint), settings.hot_tokens, count
    )
    lines = bank_text.fitted(ranked, settings.hot_tokens, settings.bank_lines, count)
    # A caller's counter may charge more for the whole than for its lines.
    while lines and count(bank_text.body(lines)) > settings.hot_tokens:
        lines.pop()
    return lines


async def lately_read(storage: Storage, viewpoint: Viewpoint) -> list[Statement]:
    """Short, plain, warm entries that recent cycles have read, the most read first.

    A task seldom names all that it needs, and what the last turns needed is the best guess.
    """
    queues, ids, records = storage.queues(viewpoint.namespace), [], []
    for owner in viewpoint.owners:
        if owner.scope is not Scope.SESSION:
            ids += await queues.warm_latest(owner, _LATELY_READ)
    for record, *_ in (await storage.load(viewpoint.namespace, ids)).values():
        special = debates.debate_id_of(record) or record.sources or rules.is_rule(record)
        talk = record.is_turn or statements.is_talk(record)
        plain = (
            record.index and len(record.content) <= statements.COMPARED and not (special or talk)
        )
        if plain and record.state.reads >= _USED and record.kind not in ADAPTER_KINDS:
            records.append(record)
    records.sort(key=lambda record: (-record.state.reads, -record.state.read_at, record.key))
    return [Statement(record, wording.of_entry(record)) for record in records]


def stands(record: Record, viewpoint: Viewpoint) -> bool:
    """Whether a hot entry belongs in every prompt of this view, and not only where it matches.

    What somebody else said in a shared conversation is no order to this profile.
    """
    if rules.is_asked_for(record):
        return True
    overheard = not speech.is_rule(record) and record.profile != viewpoint.profile
    return not (overheard or record.is_turn or debates.is_spoken(record))


def belongs(record: Record, viewpoint: Viewpoint) -> bool:
    """Whether only a lack of room, or a line that says the same, can keep it out of the head."""
    in_a_debate = debates.debate_id_of(record) and not debates.verdict_of(record)
    return bool(_hot([record], viewpoint)) and stands(record, viewpoint) and not in_a_debate


def _share(record: Record, budget: int, settings: Settings) -> int:
    """How many tokens the head may reach with this entry.

    The task's `warm_tokens` come before ordinary hot entries. But an agent must never be without
    the user's preferences, so standing entries keep a share of even the smallest budget. Findings
    pile up without anybody asking, so they get less, and the rest compete for the task's room.
    """
    kept = 0
    if rules.is_asked_for(record) or rules.is_stated_preference(record):
        kept = budget // 2
    elif rules.stays_hot(record) and not debates.verdict_of(record):
        kept = budget // 4
    return min(settings.hot_tokens, max(kept, budget - settings.warm_tokens))


def _is_drawn(record: Record) -> bool:
    """Whether Continuum wrote the entry of its own accord, as a finding or a theme."""
    drawn = turns.EXTRACTED in record.tags or bool(record.sources)
    return drawn and not rules.is_asked_for(record) and not debates.debate_id_of(record)


async def head(
    storage: Storage, viewpoint: Viewpoint, budget: int, count: TokenCounter, *, keys: bool
) -> Head:
    tops, heads = await _current(storage, viewpoint), _heads.setdefault(storage.tiers, {})
    # The cache of hot entries gives the very same list until one of them changes.
    view = (id(tops), viewpoint.owners, budget, keys, id(count), storage.now() // 3600)
    if (known := heads.get(view)) is not None:
        return known
    hot = _hot(tops, viewpoint)
    # While a debate's notes are hot, its verdict is shown for them.
    concluded = await verdicts.load(storage, viewpoint.namespace, hot)
    hot = [record for record in hot if debates.is_spoken(record) or stands(record, viewpoint)]
    current = {_content(record): record for record in hot}
    name = (frozenset(current), viewpoint.profile, budget, keys, id(count), storage.now() // 3600)
    if concluded or (known := heads.get(name)) is None:
        ranked = rules.by_arrival(hot, storage.settings.hot_tokens, count)
        said = [Statement(record, wording.of_entry(record)) for record in ranked]
        said = [
            each for each in verdicts.concluded(said, concluded) if stands(each.record, viewpoint)
        ]
        known = await _laid_out(storage, said, budget, count, keys=keys)
        if len(heads) >= _KEPT_HEADS:
            heads.clear()
        if not concluded and not storage.embedding.overdue:
            heads[name] = known
        return known

    def fresh(statement: Statement) -> Statement:
        """With the reads that were counted since."""
        return replace(statement, record=current[_content(statement.record)])

    rows = [Row(fresh(statement), line) for statement, line in known.rows]
    if len(heads) >= _KEPT_HEADS:
        heads.clear()
    heads[view] = known._replace(rows=rows, left_out=list(map(fresh, known.left_out)), source=tops)
    return heads[view]


def _content(record: Record) -> object:
    """All of an entry that decides its line and its place: everything but its reads."""
    state = record.state
    marks = state.pinned, state.resolved, state.tier, state.trail[-1:], record.said, record.repeats
    return record.owner, record.key, record.version, record.updated_at, record.content, marks


async def _laid_out(
    storage: Storage, ranked: Sequence[Statement], budget: int, count: TokenCounter, *, keys: bool
) -> Head:
    settings = storage.settings
    hot = statements.conclusions_first(ranked)[: settings.bank_lines]
    hot = await statements.with_vectors(storage, hot, settings.vector_wait)
    hot = list(map(statements.spokesman, statements.repeats(storage, hot)))
    shares = {each: _share(each.record, budget, settings) for each in hot}
    page = Page(count, storage.now(), keys=keys, title=bank_text.TITLE)
    room_of_findings = max(budget // _FINDINGS_SHARE, _FINDINGS_TOKENS)
    for statement in sorted(hot, key=lambda each: -shares[each]):
        record, before, limit = statement.record, page.tokens, shares[statement]
        if _is_drawn(record):
            limit = min(limit, before + room_of_findings)
        section = bank_text.section_of(record)
        page.add(statement, section, "asked for" if rules.is_asked_for(record) else "hot", limit)
        room_of_findings -= (page.tokens - before) * _is_drawn(record)

    def in_time_order(section: Sequence[Statement]) -> list[Statement]:
        by_time = sorted(section, key=lambda each: (each.when, each.id))
        return [each for group in statements.by_subject(storage, by_time) for each in group]

    most, sections = min(settings.hot_tokens, budget), list(bank_text.SECTIONS.values())
    text, rows = page.written(sections, in_time_order, lambda text: count(text) <= most)
    small = budget < settings.hot_tokens + settings.warm_tokens
    left_out = [each for each in hot if each not in page.lines and not _is_drawn(each.record)]
    claimed = [each for each, _ in rows if _is_claim(each.record)]
    claims = Claims([Claim(term_set(s.text), s.vector, s.record.said) for s in claimed])
    return Head(text, rows, left_out if small else [], claimed, claims if claimed else None, count)


def _is_claim(record: Record) -> bool:
    return record.kind in _CLAIM_KINDS and not debates.debate_id_of(record)
