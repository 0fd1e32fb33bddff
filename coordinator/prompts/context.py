"""What an agent reads each turn: the hot set, and then what bears on its task.

`hot_set` lays out the head, and `candidates` ranks what the task finds. This module drops the
candidates that would add nothing, and fills the room that the head leaves with the rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace

from continuum import Kind
from continuum.engine.storage import Storage
from continuum.model import debates, speech, turns
from continuum.model.ageing import is_archived
from continuum.model.entry import ADAPTER_KINDS
from continuum.model.filters import Filters
from continuum.model.record import Record, Viewpoint
from continuum.search.query import Found
from continuum.text.sameness import term_set
from continuum.text.small_talk import is_small_talk
from coordinator.budget import Context, ContextLine, TokenCounter, clipped, one_line
from coordinator.heat import bank_text, rules
from coordinator.promotion.chatter import is_chatter
from coordinator.prompts import (
    candidates,
    excerpts,
    hot_set,
    profile,
    statements,
    verdicts,
    wording,
)
from coordinator.prompts.candidates import Candidate, Candidates
from coordinator.prompts.context_text import GRAPH, LATER, RECENT, RELEVANT, Page, Row, heading
from coordinator.prompts.hot_set import Head
from coordinator.prompts.statements import Statement

_SHOWN_KINDS = frozenset(Kind) - ADAPTER_KINDS
_LONGEST_TASK = 1000  # characters, whose words choose among the sentences of a message
_GRAPH_LINE = 80  # tokens
_SPARE_TOKENS = 150  # for what may reverse the hot set, and for a task that nothing is about
_LATER_SHARE = 10  # the first of those also gets at most one token in so many
_SHORT_LINE = 25  # tokens
_LIKELY = 5  # the best candidates, which come first even if they are faint
_MARGIN = 1.1  # lines are made for so many times the room, since some will repeat others
# A prompt has a line of chatter for so many tokens of its budget, from each side of the talk.
_TOKENS_A_CHATTER_LINE, _FEWEST_CHATTER_LINES = 400, 3
_TOKENS_A_WHOLE_MESSAGE = 500  # the same for users' messages that keep their lesser sentences
_TURNS_READ = 5  # a turn never stands in a prompt, so its heat is not worth many writes
_REMARK = 2  # the fewest terms that make the rest of a turn worth a line

Cause = Literal["archived", "held", "small talk", "unrelated", "filler", "repeated", "no room"]
_CAUSES: dict[Cause, str] = {
    "archived": "It was replaced, retracted or pruned. `restore` brings it back.",
    "held": "It is a turn that the caller still holds.",
    "small talk": "The task is empty or small talk, which gets the hot set alone.",
    "unrelated": "It is not in the hot set, and the task does not find it.",
    "filler": "It is talk, a rule or a theme, and those are shown only if they match the task.",
    "repeated": "Another line says the same.",
    "no room": "Better lines used up the budget. Raise that, or pin the entry and make it hot.",
}


@dataclass(frozen=True, slots=True)
class Explanation:
    """Whether a context shows an entry, and why.

    Attributes:
        line: The entry's line, with its reason. If the entry is "repeated", the line that says
            the same. Otherwise None.
        cause: None if the entry is shown, or else why not: "archived", "held", "small talk",
            "unrelated", "filler", "repeated" or "no room".
        detail: The same in a sentence.
    """

    line: ContextLine | None
    cause: Cause | None
    detail: str


class Request(NamedTuple):
    """The checked arguments of `context`. `facts` come from the graph, best first.

    `held` has the texts of the turns that the caller holds, or is True for all of the session's.
    """

    task: str
    budget: int
    keys: bool
    held: frozenset[str] | Literal[True]
    facts: Sequence[str] = ()


class _Wanted(Filters, frozen=True):
    """All that a context may show: no adapter's item, and no turn that the caller holds."""

    held_session: str | None = None
    held_texts: frozenset[str] = frozenset()

    def matches(self, record: Record) -> bool:
        held = (record.uncut or record.content) in self.held_texts or (
            self.held_session is not None and record.session == self.held_session
        )
        if held and record.is_turn:
            return False
        if self.heat is None:  # the usual case, and it is asked for every row of a pool
            return record.kind in _SHOWN_KINDS and not is_archived(record)
        return super().matches(record)


class Builder:
    """Builds one context, and remembers why it dropped what it dropped."""

    def __init__(
        self, storage: Storage, viewpoint: Viewpoint, request: Request, count: TokenCounter
    ) -> None:
        self._storage = storage
        self._viewpoint = viewpoint
        self._request = request
        self._count = count
        held = request.held
        self._wanted = _Wanted(
            kinds=_SHOWN_KINDS,
            archived=False,
            held_session=viewpoint.session if held is True else None,
            held_texts=frozenset() if held is True else held,
        )
        self._small_talk = is_small_talk(request.task.strip())
        self._dropped: list[tuple[Cause, Iterable[Record]]] = []  # the last to name one holds
        self._matched: list[Statement] = []
        self._rows: list[Row] = []

    async def build(self, *, touch: bool) -> Context:
        task = self._request.task
        searched = "" if self._small_talk or profile.is_asked_for(task) else task
        first_query = next(iter(candidates.queries_of(searched)), "")
        async with self._storage.embedding.expecting(first_query):
            return await self._build(searched, touch=touch)

    async def _build(self, searched: str, *, touch: bool) -> Context:
        storage, viewpoint, count = self._storage, self._viewpoint, self._count
        task, budget, keys, _, facts = self._request
        head = await hot_set.head(storage, viewpoint, budget, count, keys=keys)
        hot = [row.statement for row in head.rows]
        room = budget - (count(head.text) if head.text else 0)
        graph = _from_graph(facts, room // 2, count)
        room -= count(_graph_text(graph)) if graph else 0

        wants_profile = profile.is_asked_for(task)
        found = await candidates.find(storage, viewpoint, searched, self._wanted, room, head.claims)

        tail = Page(count, storage.now(), keys=keys)
        later = _later(head.claimed, found.sequels, hot)
        tail.fill(later, LATER, min(room, _SPARE_TOKENS, budget // _LATER_SHARE), "said later")
        if wants_profile:
            await profile.fill(tail, storage, viewpoint, room, [*hot, *tail.lines])
        else:
            await self._fill(tail, found, head, room)

        def whole(closing: str) -> str:
            return (head.text + closing + _graph_text(graph)).lstrip("\n")

        def by_subject(section: Sequence[Statement]) -> list[Statement]:
            return [each for group in statements.by_subject(storage, section) for each in group]

        while graph and count(whole("")) > budget:
            graph.pop()
        sections = (LATER, *profile.SECTIONS, RELEVANT, RECENT)
        closing, rows = tail.written(sections, by_subject, lambda end: count(whole(end)) <= budget)
        self._rows = head.rows + rows
        records = {_name(each.record): each.record for each, _ in self._rows}
        if touch:
            matched = {_name(s.record): s for s in (*tail.lines, *self._matched) if s.matches}
            read = [records[name] for name in matched if name in records]
            said = [record for record in read if record.is_turn][:_TURNS_READ]
            await storage.count_reads(viewpoint, said + [r for r in read if not r.is_turn])
        text, lines = whole(closing), (*(row.line for row in self._rows), *graph)
        return Context(text, count(text), tuple(map(storage.entry, records.values())), lines)

    async def _fill(self, tail: Page, found: Candidates, head: Head, room: int) -> None:
        """The task's lines, then what was in use lately, then lines that only share a word."""
        above = [*(row.statement for row in head.rows), *tail.lines]
        ranked = self._news(await self._worthy(found.ranked, above, room), above)
        faint = {_name(each.hit.record) for each in found.ranked[_LIKELY:] if each.faint}
        likely = [each for each in ranked if not faint or _name(each.record) not in faint]
        tail.fill(likely, RELEVANT, room if found.on_topic else min(room, _SPARE_TOKENS))
        if room - tail.tokens < _SHORT_LINE and tail.lines:
            return
        recent = list(head.left_out)
        if not self._small_talk:
            recent += await hot_set.lately_read(self._storage, self._viewpoint)
        sets = statements.repeats(self._storage, [*above, *tail.lines, *recent] if recent else [])
        # Warm guesses must not swell a prompt that has little to say about its task.
        most = (
            room if head.left_out else min(room, tail.tokens + self._storage.settings.warm_tokens)
        )
        tail.fill((same[0] for same in sets if same[0] in recent), RECENT, most, "recent")
        shown = {_name(each.record) for each in tail.lines}
        tail.fill((each for each in ranked if _name(each.record) in faint - shown), RELEVANT, room)

    async def _worthy(
        self, ranked: Sequence[Candidate], above: Sequence[Statement], room: int
    ) -> list[Statement]:
        """The candidates that are worth a line, with each debate's verdict for its parts."""
        task, budget = self._request.task[:_LONGEST_TASK], self._request.budget
        most_chatter = max(budget // _TOKENS_A_CHATTER_LINE, _FEWEST_CHATTER_LINES)
        chatter: dict[bool, set[str]] = {True: set(), False: set()}  # the user's, and the replies
        seen, wanted = {each.text for each in above}, room * _MARGIN + _SPARE_TOKENS
        records = [each.hit.record for each in ranked]
        many = len({record.author for record in records if record.role == "user"}) > 1
        self._dropped += [
            ("no room", records),
            ("filler", (each.hit.record for each in ranked if not _is_worth_a_line(each))),
        ]
        near: list[Statement] = []
        for place, record in enumerate(records):
            if wanted <= 0 and record.content not in seen:
                continue
            candidate = ranked[place]
            hit = candidate.hit
            ranges = []
            said = chatter[record.by_user] if hit.chatter else set()
            if _is_worth_a_line(candidate) and (len(said) < most_chatter or record.content in said):
                generous = len(near) < budget // _TOKENS_A_WHOLE_MESSAGE
                ranges = excerpts.of(hit, place, task, generous=generous, among_people=many)
            if not ranges:
                self._dropped.append(("filler", [record]))
                continue
            said.add(record.content)
            text, ranges = wording.of_ranges(record, ranges)
            vector = hit.vector if len(record.content) <= statements.COMPARED else None
            near.append(Statement(record, text, candidate.matches, None, vector, ranges))
            if text not in seen:
                wanted -= wording.DATE_TOKENS + min(len(text) // 4, bank_text.LINE_TOKENS)
                seen.add(text)
        chosen = await verdicts.chosen(self._storage, self._viewpoint.namespace, near)
        self._matched, worthy = chosen, statements.conclusions_first(chosen)
        self._dropped += [("filler", _records(near)), ("repeated", _records(worthy))]
        return worthy

    def _news(self, ranked: Sequence[Statement], above: Sequence[Statement]) -> list[Statement]:
        """What the lines `above` do not say, and each thing once."""
        ranked = _without_quotations(ranked, above, keys=self._request.keys)
        shown = {_name(each.record): each for each in above}
        fresh = [each for each in ranked if _adds_to(each, shown.get(_name(each.record)))]
        self._matched += [each for each in ranked if each.matches]
        places = {statement: place for place, statement in enumerate(fresh)}
        news = []
        for same in statements.repeats(self._storage, [*above, *fresh]):
            if same[0] in places:
                news.append(statements.spokesman(same))
            elif len(same) > 1 and (latest := statements.spokesman(same)).matches:
                # What is said again needs its new date only if it may have changed in between.
                start, end = same[0].record.said, latest.record.said
                others = (each for each in fresh if each.matches and each not in same)
                if any(start < each.record.said < end for each in others):
                    news.insert(0, latest)
        self._dropped.append(("no room", _records(news)))
        return news

    async def explain(self, record: Record) -> Explanation:
        await self.build(touch=False)
        name = _name(record)
        for statement, line in self._rows:
            if _name(statement.record) == name:
                return Explanation(line, None, f"It is shown under {line.section}: {line.reason}.")
        cause: Cause = "small talk" if self._small_talk else "unrelated"
        for dropped_as, dropped in self._dropped:
            if name in map(_name, dropped):
                cause = dropped_as
        if hot_set.belongs(record, self._viewpoint):
            cause = "no room"
        if record.kind in _SHOWN_KINDS and not self._wanted.matches(record):
            cause = "archived" if is_archived(record) else "held"
        words = one_line(record.content)
        for statement, line in self._rows if cause != "archived" else ():
            quoted = record.id in _quoted_by(statement.record) and words in line.words
            if quoted or name in map(_name, statement.twins) or line.words == words:
                return Explanation(line, "repeated", _CAUSES["repeated"])
        return Explanation(None, cause, _CAUSES[cause])


def _name(record: Record) -> tuple[str, str]:
    """What tells the entries of one view apart. Unlike an id, it costs no hash."""
    return record.scope, record.key


def _records(some: Iterable[Statement]) -> Iterator[Record]:
    """The entries that these lines speak for. Only `explain` needs them, so they come lazily."""
    return (record for each in some for record in (each.record, *each.twins))


def _is_worth_a_line(candidate: Candidate) -> bool:
    """Any fact may be the one that is needed. A stray rule, theme or debate only misleads."""
    record = candidate.hit.record
    if record.metadata and debates.debate_id_of(record):
        return verdicts.is_near(candidate) and (candidate.matches or not debates.is_spoken(record))
    if candidate.matches:
        return True
    if record.is_turn:
        return record.by_user and not candidate.hit.chatter
    return not (rules.is_rule(record) or is_chatter(record) or record.sources)


def _later(
    claimed: Sequence[Statement], sequels: Sequence[Found], hot: Sequence[Statement]
) -> list[Statement]:
    """For each standing line, the nearest thing that its speaker said later of a change."""
    known = {_name(r) for each in hot for r in (each.record, *each.twins)} if sequels else set()
    best: dict[int | None, Found] = {}
    for hit in sorted(sequels, key=lambda hit: (-hit.score, hit.record.key)):
        if hit.follows in best:
            continue
        record, claim = hit.record, claimed[hit.follows or 0]
        quotes = ((record.scope, key) for key in (record.key, *turns.quoted_keys_of(record)))
        if (
            (record.said, record.position) > claim.when
            and len(record.content) <= statements.COMPARED
            and wording.speaker_of(record) == wording.speaker_of(claim.record)
            and known.isdisjoint(quotes)
            and not speech.frames_of(record)
            and not (record.sources or statements.is_talk(record) or record.content.endswith("?"))
        ):
            best[hit.follows] = hit
    hits = {_name(hit.record): hit for hit in best.values()}.values()
    return [Statement(h.record, wording.of_entry(h.record), vector=h.vector) for h in hits]


def _quoted_by(record: Record) -> list[str]:
    return [record.owner.entry_id(key) for key in turns.quoted_keys_of(record)]


def _without_quotations(
    ranked: Sequence[Statement], above: Sequence[Statement], *, keys: bool
) -> list[Statement]:
    """A finding repeats words of its turn, so one of them is enough: the turn, if it says more.

    With `keys` the finding is always shown, since it is the entry that an agent should correct.
    A pattern's line only quotes its first member, so it is needed only without that member.
    """
    present = {_name(each.record): each for each in (*above, *ranked)}
    keys_present = {key for _, key in present}
    kept: dict[object, Statement] = {}
    for statement in ranked:
        record, rest, own = statement.record, statement.text, []
        if record.kind is Kind.PATTERN and record.sources and record.sources[0].key in keys_present:
            continue
        for key in turns.quoted_keys_of(record) if record.spans else ():
            finding = present.get((record.scope, key))
            if finding and (words := one_line(finding.record.content)) in one_line(rest):
                rest = one_line(rest).replace(words, "")
                own.append(replace(finding, matches=finding.matches or statement.matches))
        says_more = not own or (len(term_set(rest)) >= _REMARK and not is_small_talk(rest))
        # A turn that says more takes the place of its finding, if that is the better one.
        stands_for = own[0] if own and says_more and not keys else statement
        if says_more and stands_for is not statement:
            taken = kept.get(name := _name(stands_for.record))
            kept[_name(record) if taken and taken.record.is_turn else name] = statement
        elif says_more:
            kept.setdefault(_name(record), statement)
        for finding in own if keys or not says_more else ():
            kept.setdefault(_name(finding.record), finding)
    return list(kept.values())


def _adds_to(statement: Statement, shown: Statement | None) -> bool:
    """The head has only the start of a long entry, so a later passage of it is news."""
    if shown is None:
        return True
    is_passage = statement.matches and statement.ranges and len(shown.text) > statements.COMPARED
    return bool(is_passage and statement.ranges[0][0] > 0)


def _from_graph(facts: Sequence[str], tokens: int, count: TokenCounter) -> list[ContextLine]:
    tokens -= count(heading(GRAPH)) if facts else 0
    taken = []
    for fact in facts:
        words = clipped(fact, _GRAPH_LINE, count)[0]
        if (cost := count(f"- {words}\n")) <= tokens:
            tokens -= cost
            taken.append(ContextLine(GRAPH, f"- {words}", words, "graph"))
    return taken


def _graph_text(lines: Sequence[ContextLine]) -> str:
    return heading(GRAPH) + "".join(f"{line.text}\n" for line in lines) if lines else ""
