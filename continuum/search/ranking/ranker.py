"""The one ranker. Pure: segments and a query in, records with scores out.

There is no cross-encoder after it. A small one (ms-marco-MiniLM-L6-v2) ranks conversations and
notes worse than these signals do, at over a hundred times the cost of a search.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from continuum.model.filters import Filters
from continuum.model.record import Record
from continuum.model.results import merit
from continuum.model.scores import kind_weight, relevance
from continuum.model.settings import Settings
from continuum.search import passages
from continuum.search.index.segment import SORTS
from continuum.search.query import Found, Query
from continuum.search.ranking import conversations, revisions, tuning
from continuum.search.ranking.revisions import BEST_INEXACT, HEAD, Pick
from continuum.search.ranking.rows import Array, Rows
from continuum.search.ranking.signals import Signals

_ALMOST_EXACT = 0.975  # the same text but for letter case and spacing


class Weights(NamedTuple):
    of_entries: dict[str, float]
    of_turns: dict[str, float]


def _column(place: int) -> dict[str, float]:
    return {name: weights[place] for name, weights in tuning.WEIGHTS.items()}


HYBRID = Weights(_column(0), _column(2))
KEYWORD_ONLY = Weights(_column(1), _column(3))


class Scored(NamedTuple):
    """A score for each row, which is 0 if the row cannot be a hit, and what it is made of."""

    scores: Array
    signals: Signals
    weights: Weights


def rank(rows: Rows, signals: Signals, query: Query, now: float, settings: Settings) -> list[Found]:
    """Both steps at once, for rows whose records are all in memory."""
    return choose(rows, score(rows, signals, query), query, now, settings)


def score(rows: Rows, signals: Signals, query: Query) -> Scored:
    """The first step. It reads no record, since most rows of a stored index have none yet."""
    weights = KEYWORD_ONLY if signals.meaning is None else HYBRID
    dialogue, eligible = rows.dialogue, signals.eligible
    if dialogue is None or signals.of_turns is None:
        scores = _as_entries(rows, signals, weights)
    else:
        scores = signals.of_turns.total(rows, weights.of_turns) + np.float32(1e-6)
        scores *= eligible & dialogue.turn
        leading = conversations.leading(dialogue, scores)
        scores += leading * np.float32(weights.of_turns["leading"])
        signals.of_turns.values["leading"] = leading
        if (eligible & ~dialogue.turn).any():
            scores = _among_entries(scores, _as_entries(rows, signals, weights), dialogue.turn)
    # The best entry scores what the evidence for it is worth, and the others in proportion.
    scores *= min(BEST_INEXACT, max(0.05, signals.evidence)) / scores.max()
    scores[signals.exact] = _ALMOST_EXACT
    return Scored(_admitted(rows, scores, query.filters), signals, weights)


def _as_entries(rows: Rows, signals: Signals, weights: Weights) -> Array:
    scores = signals.of_entries.total(rows, weights.of_entries)
    scores += np.float32(1e-6)
    scores *= signals.eligible
    return scores


def _among_entries(of_turns: Array, of_entries: Array, turn: Array) -> Array:
    """Put both on one scale: the nth best turn takes the nth best score of a turn standing alone.

    A conversation thus orders its own turns, and having more signals lifts none over a note.
    """
    rows = np.flatnonzero(of_turns)
    scores = np.where(turn, np.float32(0), of_entries)
    if len(rows):
        own, alone = of_turns[rows], of_entries[rows]
        count = min(len(rows), tuning.MATCHED_TURNS)
        best_own = np.sort(np.partition(own, -count)[-count:])
        best_alone = np.sort(np.partition(alone, -count)[-count:])
        # Those further down fall in proportion, from the last that was matched to zero.
        scores[rows] = np.interp(own, np.append(0, best_own), np.append(0, best_alone))
    return scores


def choose(rows: Rows, scored: Scored, query: Query, now: float, settings: Settings) -> list[Found]:
    """The second step: the page of hits, from the records of the leading rows.

    It may be called again once more records are in memory, so it must be safe to repeat.
    """
    scores, signals, _ = scored
    for row in np.flatnonzero(signals.exact).tolist():
        if scores[row] and rows.record(row).text == query.text:
            scores[row] = 1
    end = query.offset + query.limit
    wanted, most = max(HEAD, end), end + revisions.MOST_COMPARED
    while True:
        picks = _best(rows, scores, query.filters, wanted, now, settings)
        picks[:HEAD] = revisions.newer_first(_by_results(picks[:HEAD]), signals, query.text)
        if not query.varied:
            break
        best_unseen = picks[-1].score if len(picks) == wanted else 0.0
        picks = revisions.rewordings_down(rows, signals, picks)
        picks.sort(key=lambda pick: -pick.score)
        # Once rewordings have moved down, a row that was not looked at may belong on the page.
        if not best_unseen or picks[end - 1].score >= best_unseen or wanted == most:
            break
        wanted = min(2 * wanted, most)
    return _explained(rows, scored, picks[query.offset : end])


def with_results(score: float, record: Record) -> float:
    """A score, a little higher or lower by how the decisions that relied on the entry turned out.

    It is applied to the leading rows alone, whose records have been read anyway.
    """
    if record.state.credit is None or score > BEST_INEXACT:
        return score
    return min(BEST_INEXACT, score * (1 + tuning.RESULTS * merit(record.state)))


def _by_results(picks: list[Pick]) -> list[Pick]:
    for place, pick in enumerate(picks):
        if (score := with_results(pick.score, pick.record)) != pick.score:
            picks[place] = pick._replace(score=score, results=score - pick.score)
    return sorted(picks, key=lambda pick: -pick.score)


def _admitted(rows: Rows, scores: Array, filters: Filters) -> Array:
    """Drop in bulk the rows that their kind and tier alone rule out."""
    if filters.kinds is None and filters.tiers is None and type(filters) is Filters:
        return scores
    table = np.array([filters.admits(kind, tier) for kind, tier in SORTS])
    admitted: Array = scores * table[rows.column("sort")]
    return admitted


def descending(scores: Array, first: int) -> Iterator[int]:
    """The rows that score, best first. Most searches need only the first few sorted."""
    rows = np.flatnonzero(scores > 0)
    if len(rows) > 4 * first:
        values = scores[rows]
        leading = values >= np.partition(values, -first)[-first]
        yield from rows[leading][np.argsort(-values[leading])].tolist()
        rows = rows[~leading]
    yield from rows[np.argsort(-scores[rows])].tolist()


def _best(
    rows: Rows, scores: Array, filters: Filters, wanted: int, now: float, settings: Settings
) -> list[Pick]:
    picks: list[Pick] = []
    cut = 0.0
    for row in descending(scores, 4 * wanted):
        score = float(scores[row])
        if score < cut:
            break
        record = rows.record(row)
        if filters.matches(record):
            use = 0.75 * relevance(record, now, settings) + 0.25 * kind_weight(record, settings)
            nudge = score * tuning.NUDGE * use
            picks.append(Pick(round(score * (1 - tuning.NUDGE) + nudge, 5), row, record, nudge))
            if len(picks) == wanted:
                cut = score * (1 - tuning.NUDGE) - 1e-5  # nothing below can be nudged past it
    picks.sort(key=lambda pick: (-pick.score, pick.record.key, pick.record.scope))
    return picks[:wanted]


def _shares(rows: Rows, scored: Scored, chosen: Array) -> list[dict[str, float]]:
    """For each chosen row, what each signal added to its score, on no particular scale."""
    _, signals, weights = scored
    turn = np.zeros(len(chosen), np.bool_) if rows.dialogue is None else rows.dialogue.turn[chosen]
    shares: list[dict[str, float]] = [{} for _ in chosen]
    sides = (
        (signals.of_entries, weights.of_entries, np.flatnonzero(~turn)),
        (signals.of_turns, weights.of_turns, np.flatnonzero(turn)),
    )
    for parts, weight, places in sides:
        if parts is None or not len(places):
            continue
        for name, values in parts.at(rows, chosen[places]).items():
            for place, value in zip(places.tolist(), values.tolist(), strict=True):
                if value and weight[name]:
                    shares[place][name] = value * weight[name]
    return shares


def _why(pick: Pick, shares: Mapping[str, float]) -> dict[str, float]:
    scale = (pick.score - pick.nudge - pick.newer - pick.results) / sum(shares.values())
    why = {name: value * scale for name, value in shares.items()}
    why["use"] = pick.nudge
    if pick.newer:
        why["newer"] = pick.newer
    if pick.results:
        why["results"] = pick.results
    return why


def _explained(rows: Rows, scored: Scored, page: list[Pick]) -> list[Found]:
    signals, meaning = scored.signals, scored.signals.meaning
    total = sum(term.rarity for term in signals.terms)
    clues = passages.Clues([(term.forms, term.rarity / total) for term in signals.terms])
    chosen = np.array([pick.row for pick in page], np.intp)
    asked = rows.parts[0].vector
    found = []
    for pick, shares in zip(page, _shares(rows, scored, chosen), strict=True):
        row = pick.row
        why = _why(pick, {"exact": 1.0} if signals.exact[row] else shares or {"nearby": 1.0})
        cosine, own_clues = None, clues
        if meaning is not None and meaning.embedded[row]:
            cosine = float(meaning.cosines[row])
            vectors = rows.vectors(row) if len(pick.record.text) > passages.LENGTH else None
            if vectors is not None and asked is not None:
                own_clues = clues._replace(cosines=np.inner(vectors, asked).tolist())
        coverage, certain = min(1.0, float(signals.covered[row])), bool(signals.certain[row])
        found.append(Found(pick.record, pick.score, why, cosine, coverage, certain, own_clues))
    return found
