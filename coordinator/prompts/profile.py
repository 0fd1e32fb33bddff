"""A profile: the lasting facts and preferences of one person, by subject."""

import re
from collections.abc import Sequence
from contextlib import aclosing
from itertools import zip_longest

from continuum import Kind, Scope
from continuum.engine.storage import Storage
from continuum.model import turns
from continuum.model.ageing import is_hidden
from continuum.model.filters import Filters
from continuum.model.record import Record, Viewpoint
from continuum.search import worth
from continuum.text.classifier import classify
from continuum.text.sameness import term_set
from coordinator.budget import Context, TokenCounter
from coordinator.heat import rules
from coordinator.prompts import statements, wording
from coordinator.prompts.context_text import ABOUT, Page, Row
from coordinator.prompts.statements import Statement

# A line goes under the subject with which it shares most words, or else is nearest in meaning.
_SUBJECTS = {
    "Life and Home": "name call born age old live home house flat city moved speak language car",
    "People and Pets": "wife husband partner kid child son daughter mother father sister brother "
    "friend family married dog cat pet",
    "Work and Study": "work job company team office manager career study university school course "
    "project code test deploy",
    "Health and Food": "allergic allergy diet vegetarian vegan eat food cook drink coffee gluten "
    "restaurant doctor medication health sleep",
    "Interests": "hobby music book read film movie show game sport play run travel trip hotel art",
    "How to Answer": "answer reply response explain format tone short brief concise bullet emoji "
    "units metric",
}
_OTHER = "Other"
SECTIONS = [f"{ABOUT}: {subject}" for subject in (*_SUBJECTS, _OTHER)]
_NEAR = 0.2  # the cosine to a subject's words from which a line belongs under it
_LASTING = frozenset({Kind.PREFERENCE, Kind.CORRECTION, Kind.FACT})
_MOST_ENTRIES, _MOST_TURNS = 1000, 2000  # the latest of each are read
_LEAST_LASTING = 0.6  # the classifier's score of a sentence that never became a finding
_ASKS = re.compile(
    r"(?i)\b(?:know|remember|recall|learn(?:ed|t)|stored?|saved?|have|got|tell me)\b[\w ,]{0,30}?"
    r" (?:about|of|on) (?:me|myself)(?: (?:so far|by now|already|now|please))?\W*$"
    r"|\bwho am i\W*$|\b(?:describe|summari[sz]e) me\W*$"
    r"|\b(?:show|what is|what's)( me)? my profile\W*$"
)


def is_asked_for(task: str) -> bool:
    """As in "What do you know about me?", and not "What do you know about my car?"."""
    return len(task) < 200 and _ASKS.search(task) is not None


async def _latest(
    storage: Storage, viewpoint: Viewpoint, filters: Filters, most: int
) -> list[Record]:
    """What this profile wrote. Of shared entries, only what it said in a conversation."""
    owners, found = [owner.id for owner in viewpoint.owners], []
    listing = storage.records(viewpoint.namespace, owners, filters, reverse=True)
    async with aclosing(listing):  # type: ignore[type-var]
        async for record in listing:
            said = record.is_turn or turns.EXTRACTED in record.tags
            own = record.scope is not Scope.SHARED or (said and record.profile == viewpoint.profile)
            if own and record.index and not is_hidden(record, storage.settings):
                found.append(record)
            if not (most := most - 1):
                break
    return found


async def _lasting(storage: Storage, viewpoint: Viewpoint, most: int) -> list[Statement]:
    """Best first: what was kept on purpose, newest first, and then sentences of the user's."""
    kept = Filters(kinds=_LASTING, archived=False)
    records = await _latest(storage, viewpoint, kept, _MOST_ENTRIES)
    records = [r for r in records if not (r.is_turn or r.sources or rules.is_rule(r))]
    records.sort(key=lambda record: not rules.is_asked_for(record))
    found = [Statement(record, wording.of_entry(record)) for record in records]
    said = Filters(tags=(turns.TURN,), archived=False)
    sentences = []
    for turn in await _latest(storage, viewpoint, said, _MOST_TURNS):
        for start, end, own, _ in worth.sentences(turn) if turn.by_user else ():
            is_finding = any(start < span.end and span.start < end for span in turn.spans)
            lasting = classify(turn.content[start:end]).lasting if own > 0.5 else 0
            if lasting >= _LEAST_LASTING and not is_finding:
                text, ranges = wording.of_ranges(turn, [(start, end)])
                sentences.append((lasting, Statement(turn, text, ranges=ranges)))
    sentences.sort(key=lambda each: -each[0])
    return [*found, *(statement for _, statement in sentences)][:most]


async def fill(
    page: Page, storage: Storage, viewpoint: Viewpoint, room: int, above: Sequence[Statement] = ()
) -> None:
    """Add what the lines `above` do not say. Subjects take turns, so that each gets room."""
    found = await _lasting(storage, viewpoint, room // 8 + len(above))
    found = await statements.with_vectors(storage, found, storage.settings.vector_wait)
    sets, shown = statements.repeats(storage, [*above, *found]), set(above)
    embedded = any(each.vector is not None for each in found)
    vectors = [await storage.embedding.query(words) for words in _SUBJECTS.values() if embedded]

    def section_of(statement: Statement) -> str:
        terms = term_set(statement.text)
        scores = [0.25 * len(terms & term_set(words)) for words in _SUBJECTS.values()]
        for place, vector in enumerate(vectors if statement.vector is not None else ()):
            scores[place] += 0 if vector is None else float(vector @ statement.vector)
        return SECTIONS[scores.index(max(scores)) if max(scores) >= _NEAR else -1]

    subjects: dict[str, list[tuple[Statement, str]]] = {}
    for statement in (statements.spokesman(same) for same in sets if same[0] not in shown):
        section = section_of(statement)
        subjects.setdefault(section, []).append((statement, section))
    by_turns = [each for row in zip_longest(*subjects.values()) for each in row if each]
    for statement, section in sorted(by_turns, key=lambda each: each[0].record.is_turn):
        page.add(statement, section, "profile", room)


async def written(
    storage: Storage, viewpoint: Viewpoint, budget: int, count: TokenCounter, *, keys: bool
) -> tuple[str, list[Row]]:
    """The profile's text, and each line with the statement behind it."""
    page = Page(count, storage.now(), keys=keys)
    await fill(page, storage, viewpoint, budget)

    def in_time_order(section: Sequence[Statement]) -> list[Statement]:
        return sorted(section, key=lambda each: each.when)

    return page.written(SECTIONS, in_time_order, lambda text: count(text.lstrip()) <= budget)


async def profile(
    storage: Storage, viewpoint: Viewpoint, budget: int, count: TokenCounter, *, keys: bool
) -> Context:
    text, rows = await written(storage, viewpoint, budget, count, keys=keys)
    records = {each.id: each.record for each, _ in rows}
    entries, text = tuple(map(storage.entry, records.values())), text.lstrip()
    return Context(text, count(text), entries, tuple(line for _, line in rows))
