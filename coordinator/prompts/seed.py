"""`seed`: what earlier sessions settled about a topic."""

import math
from collections.abc import Mapping, Sequence

from continuum import Kind, Tier
from continuum.engine.storage import Storage
from continuum.model import debates as debate_parts
from continuum.model import turns
from continuum.model.entry import ADAPTER_KINDS, DURABLE
from continuum.model.filters import Filters
from continuum.model.record import Record, Viewpoint
from continuum.search.query import Found
from continuum.text.sameness import adds_no_detail, subject_stems
from coordinator.budget import Context, TokenCounter
from coordinator.knowledge.questions import Topic
from coordinator.promotion.chatter import is_chatter
from coordinator.prompts import seed_debates, seed_text, wording
from coordinator.prompts.seed_text import Item, Section

_SECTIONS = {
    Kind.DECISION: Section.DECISIONS,
    Kind.PATTERN: Section.PATTERNS,
    Kind.LESSON: Section.LESSONS,
    Kind.CORRECTION: Section.LESSONS,
    Kind.CRITIQUE: Section.LESSONS,
    Kind.PREFERENCE: Section.NOTES,
    Kind.FACT: Section.NOTES,
    Kind.OBSERVATION: Section.NOTES,
}
_SHORTEST_LINE = 20  # tokens; it bounds how many lines a budget can hold
_SHOWN_WHOLE = 600  # characters up to which an entry says more whole than by its best passage
_FEWEST, _MOST = 50, 500
_MATCH = 0.8  # the nearness from which an entry bears on the topic, where a debate needs 1
_NEAR_ENOUGH = 0.5  # how near an entry must be, beside the nearest


def from_debate(record: Record) -> bool:
    """Whether a debate wrote the entry, its original in another namespace, or what it quotes."""
    facts = record.metadata or {}
    origin = facts.get("published_from")
    return (
        "debate" in facts
        or (isinstance(origin, Mapping) and "debate" in origin)
        or any(source.key.startswith(debate_parts.PREFIX) for source in record.sources)
    )


def _is_talk(record: Record) -> bool:
    return is_chatter(record) or turns.is_turn(record)


class _Seedable(Filters, frozen=True):
    """Durable entries of the kinds above but for turns, and all that is in the mound.

    It leaves out verdicts, which are found by their questions.
    """

    debates: bool = True

    def admits(self, kind: Kind, tier: Tier) -> bool:
        if tier is Tier.MOUND:
            return kind not in ADAPTER_KINDS
        return kind in _SECTIONS and tier in DURABLE

    def matches(self, record: Record) -> bool:
        return (
            self.admits(record.kind, record.state.tier)
            and super().matches(record)
            and (record.state.tier is Tier.MOUND or not _is_talk(record))
            and not debate_parts.verdict_of(record)
            and (self.debates or not from_debate(record))
        )


def _is_pattern(record: Record) -> bool:
    return record.kind is Kind.PATTERN and bool(record.sources)


def _item(hit: Found) -> Item:
    record, facts = hit.record, hit.record.metadata or {}
    text = wording.of_entry(record)
    if len(text) > _SHOWN_WHOLE and record.search_text is None:
        start = record.content.find(passage := hit.passage)
        text = (
            wording.of_ranges(record, [(start, start + len(passage))])[0] if start >= 0 else passage
        )
    if record.kind is Kind.CRITIQUE:
        note = {True: "critique, helped", False: "critique, did not help"}
        text = " Suggested: ".join([text, *facts["suggestions"][:1]])
        return Item(Section.LESSONS, record, text, note.get(facts["helped"], "critique"))
    notes = ["preference"] if record.kind is Kind.PREFERENCE else []
    if (credit := record.state.credit) is not None and (credit.worked or credit.failed):
        relied = len(credit.worked) + len(credit.failed)
        notes.append(f"{len(credit.worked)} of {relied} decisions that relied on it worked")
    section = Section.KNOWLEDGE if record.state.tier is Tier.MOUND else _SECTIONS[record.kind]
    return Item(section, record, text, ", ".join(notes))


def _without_themed(items: Sequence[Item]) -> list[Item]:
    """A pattern speaks for its plain members, but for those said on a later day than its title."""
    titled = {
        source.id: wording.day_of(item.record)
        for item in items
        if _is_pattern(item.record)
        for source in item.record.sources
    }

    def is_spoken_for(item: Item) -> bool:
        is_plain = item.section is Section.NOTES
        return is_plain and wording.day_of(item.record) <= titled.get(item.record.id, "")

    return [item for item in items if not is_spoken_for(item)]


def _each_once(items: Sequence[Item]) -> list[Item]:
    """Of those that say the same, the mound's or else the latest, in the place of the first."""
    kept: list[Item] = []
    places: dict[frozenset[str], list[int]] = {}
    for item in items:
        alike = places.setdefault(frozenset(subject_stems(item.text)), [])
        for place in alike:
            known = kept[place].text
            if adds_no_detail(item.text, known) and adds_no_detail(known, item.text):
                kept[place] = max(kept[place], item, key=_claim)
                break
        else:
            alike.append(len(kept))
            kept.append(item)
    return kept


def _claim(item: Item) -> tuple[bool, float]:
    return item.section is Section.KNOWLEDGE, item.record.said


def _chance(entries: int) -> float:
    """How near the nearest of so many entries seldom is to an unrelated topic."""
    return _MATCH * min(1, 0.42 + 0.125 * math.log(entries))


async def _entries(storage: Storage, viewpoint: Viewpoint, topic: Topic, budget: int) -> list[Item]:
    """What is not a debate's verdict: best first, and conclusions before notes."""
    filters = _Seedable(archived=False, debates=storage.settings.enable_cross_debate_memory)
    limit = min(max(budget // _SHORTEST_LINE, _FEWEST), _MOST)
    found = await storage.search(viewpoint.namespace, viewpoint.owners, topic.query(filters, limit))
    found.sort(key=lambda hit: -hit.score)
    nearness = [topic.nearness(storage, hit) for hit in found]
    # What a debate wrote sounds like any question, so it must be as near as a debate must.
    plain = [near for hit, near in zip(found, nearness, strict=True) if not from_debate(hit.record)]
    least = 1.0
    if plain and max(plain) >= _chance(len(found)):
        least = min(_NEAR_ENOUGH * max(plain), 1)
    items = [
        _item(hit)._replace(spare=near < _MATCH)
        for hit, near in zip(found, nearness, strict=True)
        if near >= (1 if from_debate(hit.record) else least)
    ]
    return sorted(_each_once(_without_themed(items)), key=lambda i: i.section is Section.NOTES)


async def seed(
    storage: Storage,
    viewpoint: Viewpoint,
    text: str,
    budget: int,
    count: TokenCounter,
    *,
    touch: bool,
) -> Context:
    storage.check_open()
    if not text.strip():
        return Context("", 0, ())
    topic, items = await Topic.of(storage, text), []
    if storage.settings.enable_cross_debate_memory:
        items = await seed_debates.items(storage, viewpoint.namespace, topic)
    told = {item.record.id for item in items}
    others = await _entries(storage, viewpoint, topic, budget)
    items += [item for item in others if item.record.id not in told]
    written, tokens, shown = seed_text.write(items, budget, count)

    records = list({item.record.id: item.record for item in shown}.values())
    entries = tuple(map(storage.entry, records))
    if touch:
        spare = {item.record.id for item in shown if item.spare}
        await storage.count_reads(viewpoint, [r for r in records if r.id not in spare])
    return Context(written, tokens, entries)
