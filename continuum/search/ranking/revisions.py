"""Hits that say nearly the same: a changed value, or one fact in other words."""

from collections.abc import Set as AbstractSet
from itertools import combinations
from typing import NamedTuple

import numpy as np

from continuum.model.record import Record
from continuum.search.index import features
from continuum.search.ranking import tuning
from continuum.search.ranking.rows import Rows
from continuum.search.ranking.signals import Signals
from continuum.text.sameness import adds_no_detail, overlap, term_set

BEST_INEXACT = 0.95  # only an entry whose text is the query scores more
HEAD = 12  # the leading hits, which the others are compared with
MOST_COMPARED = 96
_COMPARED_LENGTH = 1000


class Pick(NamedTuple):
    """`nudge` and `newer` are the parts of `score` that come from use and from a changed value."""

    score: float
    row: int
    record: Record
    nudge: float
    newer: float = 0.0
    results: float = 0.0


def _said_at(record: Record) -> float:
    return record.updated_at if record.occurred_at is None else record.occurred_at


def _rough_words(text: str) -> AbstractSet[str]:
    """Enough to rule out most pairs cheaply. Text with few spaces, as in Chinese, is analysed."""
    words = text.lower().split()
    return set(words) if 15 * len(words) > len(text) else term_set(text)


def _same_source(one: Record, other: Record) -> bool:
    """The same words from another author, or under another heading, are another fact."""
    return one.author == other.author and features.section(one) == features.section(other)


def _asked_apart(signals: Signals, row: int, other: int) -> bool:
    """Whether the query names a time, key, tag or label that `row` has and `other` lacks."""
    values = signals.of_entries.values
    names = (name for name in ("date", "named", "label") if name in values)
    return any(values[name][row] > values[name][other] for name in names)


def _replaces(new: Record, old: Record, query: str) -> bool:
    if new.text == old.text or not _same_source(new, old):
        return False
    was, now, asked = (term_set(text[:_COMPARED_LENGTH]) for text in (old.text, new.text, query))
    return (
        len(was & now) >= 2
        and overlap(was, now) >= tuning.CHANGED_VALUE
        and asked.isdisjoint(was - now)
    )


def newer_first(picks: list[Pick], signals: Signals, query: str) -> list[Pick]:
    """Of two entries that say nearly the same, the newer takes the better place and its score.

    The older keeps its place if the query asks for something that only it says.
    """
    words = {pick.row: _rough_words(pick.record.text[:_COMPARED_LENGTH]) for pick in picks}
    times = {pick.row: _said_at(pick.record) for pick in picks}
    for place, lower in combinations(range(len(picks)), 2):
        old, new = picks[place], picks[lower]
        if times[new.row] <= times[old.row] or old.score >= BEST_INEXACT:
            continue
        was, now = words[old.row], words[new.row]
        shared = 2 * len(was & now)
        if shared < len(was) and shared < len(now):
            continue
        if not _asked_apart(signals, old.row, new.row) and _replaces(new.record, old.record, query):
            gain = old.score - new.score
            picks[place] = new._replace(score=old.score, newer=new.newer + gain)
            picks[lower] = old._replace(score=new.score, newer=max(0.0, old.newer - gain))
    return picks


def _adds_nothing(later: Record, earlier: Record) -> bool:
    said, known = later.text[:_COMPARED_LENGTH], earlier.text[:_COMPARED_LENGTH]
    return adds_no_detail(said, known) and _same_source(later, earlier)


def _alike(rows: Rows, signals: Signals, picks: list[Pick]) -> list[tuple[int, int]]:
    """The pairs of places that may say the same, each with the later place first, in order."""
    wholes = rows.wholes([pick.row for pick in picks])
    if wholes is None:
        pairs = [(later, first) for later in range(len(picks)) for first in range(later)]
    else:
        floor = signals.floor
        least = tuning.MAYBE_ALIKE if floor is None else floor + tuning.ALIKE * (1 - floor)
        near = np.argwhere(np.einsum("ik,jk", wholes, wholes) >= least).tolist()
        pairs = [(later, first) for later, first in near if first < later]
        if floor is not None:
            return pairs
    pairs = [(later, first) for later, first in pairs if first < HEAD]
    places = {place for pair in pairs for place in pair}
    terms = {place: term_set(picks[place].record.text[:_COMPARED_LENGTH]) for place in places}
    return [(a, b) for a, b in pairs if overlap(terms[a], terms[b]) >= tuning.SHARED_TERMS]


def rewordings_down(rows: Rows, signals: Signals, picks: list[Pick]) -> list[Pick]:
    """The same picks in the same order, with lower scores for those that repeat a better one.

    A pick's new score depends only on those before it, so every page sees the same order.
    """
    compared = picks[:MOST_COMPARED]
    kept = [1.0] * len(compared)
    first_to_say = list(range(len(compared)))
    repeats = [0] * len(compared)
    for later, earlier in _alike(rows, signals, compared) if len(picks) > 1 else ():
        one, other = compared[later], compared[earlier]
        if (
            kept[later] < 1
            or one.score > BEST_INEXACT
            or not _adds_nothing(one.record, other.record)
        ):
            continue
        answers_more = signals.covered[one.row] > signals.covered[other.row]
        if not answers_more and not _asked_apart(signals, one.row, other.row):
            first = first_to_say[later] = first_to_say[earlier]
            kept[later] = tuning.KEPT[min(repeats[first], 1)]
            if one.record.text == other.record.text:
                kept[later] = max(kept[later], tuning.KEPT_BY_A_COPY)
            repeats[first] += 1
    # Those that were not compared must not overtake the last that was.
    kept += kept[-1:] * (len(picks) - len(kept))
    return list(map(_lowered, picks, kept))


def _lowered(pick: Pick, share: float) -> Pick:
    if share == 1:
        return pick
    score = round(pick.score * share, 5)
    return pick._replace(score=score, nudge=pick.nudge * share, newer=pick.newer * share)
