"""The signals that rank entries, each an array from 0 to 1. `docs/search.md` explains them."""

import math
from typing import NamedTuple

import numpy as np

from continuum.search import analyzer, dates, turns
from continuum.search.rows import Array, Dialogue, Rows, join
from continuum.search.segment import COUNT_BITS
from continuum.search.turns import Trait

_F = np.float32
# BM25 with k1 = 0.6 and b = 0: entries are short, and their length did not help.
_TIMES = np.arange(1 << COUNT_BITS, dtype=_F)
_SATURATED = _TIMES * _F(1.6) / (_TIMES + _F(0.6))
_OPENING = (0.6, 0.3, 0.18, 0.1)
_TRUE_OF_NOTES = ("statement", "specific")
_WEEK = 7 * 86400
_FLOOR = 0.3  # the cosine of unrelated texts, for an embedder that names none
_LONE_WORD = 0.25  # what one shared word out of several is worth beside a trusted model
_COVERAGE = 0.6  # the share of a query's term weight that alone shows a relation


class Signals(NamedTuple):
    """`evidence` is how well the best entry matches, from 0 to 1, on no scale but its own."""

    values: dict[str, Array]
    eligible: Array
    exact: Array
    evidence: float


class _Term(NamedTuple):
    rows: Array
    strength: Array
    rarity: float
    code: bool  # an identifier or a number, which no model reads well


def _rarity(holders: float, count: float) -> float:
    return math.log(1 + (max(count, holders) - holders + 0.5) / (holders + 0.5))


def _scaled(values: Array) -> Array:
    values /= values.max() or 1
    return values


def _postings(rows: Rows, text: str) -> list[_Term]:
    """A term that no entry has weighs as much as the rarest could."""
    count = int(np.count_nonzero(rows.visible)) + sum(part.beyond.entries for part in rows.parts)
    terms = []
    for term in dict.fromkeys(analyzer.terms(text, query=True)):
        found = [
            np.frombuffer(packed, np.uint32).astype(np.intp) + (span.start << COUNT_BITS)
            for segment, span in rows.each()
            if (packed := segment.postings.get(term)) is not None
        ]
        postings = join(found) if found else np.zeros(0, np.intp)
        postings = postings[rows.visible[postings >> COUNT_BITS]]
        holders = len(postings) + sum(part.beyond.holders.get(term, 0) for part in rows.parts)
        strength = _SATURATED[postings & (1 << COUNT_BITS) - 1]
        rarity = _rarity(holders or 1, count)
        terms.append(_Term(postings >> COUNT_BITS, strength, rarity, not term.isalpha()))
    return terms


def _keywords(size: int, terms: list[_Term]) -> tuple[Array, Array, Array]:
    """BM25 as a share of the query's term weight, the share of it matched, and the matches."""
    scores, covered, matches = np.zeros((3, size), _F)
    total = sum(term.rarity for term in terms)
    for term in terms:
        scores[term.rows] += term.strength * _F(term.rarity / total)
        covered[term.rows] += term.rarity / total
        matches[term.rows] += 1 + (term.code or len(terms) == 1)
    return scores, covered, matches


def lowest_usual(cosines: Array) -> float:
    """Three deviations under the mean: like the minimum, but a sample gives the same."""
    mean = float(cosines.sum()) / len(cosines)
    squares = float(np.einsum("i,i", cosines, cosines)) / len(cosines)
    return mean - 3 * math.sqrt(max(0.0, squares - mean * mean))


def _meaning(rows: Rows) -> tuple[Array, Array, Array] | None:
    """The cosines, the same scaled from 0 to 1, and which visible rows have one."""
    if any(part.cosines is None for part in rows.parts):
        return None
    embedded = rows.column("embedded") & rows.visible
    cosines = join([part.cosines for part in rows.parts if part.cosines is not None])
    known = cosines if embedded.all() else cosines[embedded]
    if not len(known):
        return None
    high = float(known.max())
    sampled = [low for part in rows.parts if (low := part.beyond.lowest_cosine) is not None]
    # A few entries that are all close must not be spread apart.
    low = min(high - 0.3, *(sampled or [lowest_usual(known)]))
    scaled = np.maximum((cosines - _F(low)) * _F(1 / (high - low)), 0)
    return (
        (cosines, scaled, embedded)
        if known is cosines
        else (cosines * embedded, scaled * embedded, embedded)
    )


def _nearby_keywords(dialogue: Dialogue, size: int, terms: list[_Term]) -> Array:
    """BM25 in which a turn has, more weakly, the terms of the turns around it."""
    scores, strongest = np.zeros((2, size + 1), _F)
    reach = ((dialogue.following, 0.7), (dialogue.previous, 0.5), (dialogue.later, 0.5))
    for holders, strength, rarity, _ in terms:
        strongest[:] = 0
        strongest[holders] = strength
        for links, share in reach:
            near = links[holders]
            strongest[near] = np.maximum(strongest[near], strength * _F(share))
        scores += strongest * _F(rarity)
    return _scaled(scores[:-1])


def _topic(dialogue: Dialogue, terms: list[_Term]) -> Array:
    """BM25 of each whole conversation."""
    scores = np.zeros(dialogue.talks + 1, _F)
    for term in terms:
        times = np.bincount(dialogue.talk[term.rows], minlength=dialogue.talks + 1)
        times[0] = 0
        scores += times * 2.2 / (times + 1.2) * _rarity(int((times > 0).sum()), dialogue.talks)
    topic: Array = _scaled(scores)[dialogue.talk]
    return topic


def _of_turns(
    rows: Rows, dialogue: Dialogue, terms: list[_Term], match: Array, text: str
) -> dict[str, Array]:
    turn, traits = dialogue.turn, rows.column("traits")
    padded = np.append(match, _F(0))
    asked = np.append(match * (traits & Trait.ASKS.value), _F(0))
    best = np.zeros(dialogue.talks + 1, _F)
    np.maximum.at(best, dialogue.talk, match)
    opening = np.zeros(rows.size + 1, _F)
    openers = np.flatnonzero(turn & (dialogue.previous[:-1] == rows.size))
    for share in _OPENING:
        opening[openers], openers = share, dialogue.following[openers]
    dated = traits & Trait.DATED.value > 0
    values = {
        "keyword": _nearby_keywords(dialogue, rows.size, terms),
        "topic": _topic(dialogue, terms),
        "answer": asked[dialogue.previous[:-1]],
        "thread": padded[dialogue.earlier[:-1]],
        "reply": padded[dialogue.following[:-1]] + padded[dialogue.later[:-1]],
        "conversation": best[dialogue.talk],
        "opening": opening[:-1],
        "statement": traits & Trait.STATES.value > 0,
        "specific": traits & Trait.SPECIFIC.value > 0,
        "dated": dated,
    }
    return values | {"when": dated} if turns.asks_when(text) else values


def _by_author(rows: Rows, named: list[str]) -> Array:
    written = np.zeros(rows.size, np.bool_)
    for segment, span in rows.each():
        for code in filter(None, map(segment.authors.get, named)):
            written[span] |= segment.column("author") == code
    return written


def _on_dates(rows: Rows, text: str) -> tuple[dict[str, Array], Array | None]:
    """The signals, and the rows of a single day that the query names."""
    if not dates.may_name(text):
        return {}, None
    when = rows.column("when")
    during, on_the_day = np.zeros((2, rows.size), np.bool_)
    after = np.zeros(rows.size, _F)
    for start, end in dates.named(text, float(when.min()), float(when.max())):
        inside = (when >= start) & (when < end)
        during |= inside
        on_the_day |= inside & (end - start < _WEEK)
        np.maximum(after, (when >= end) * np.exp(-np.abs(when - end) / _WEEK), out=after)
    return {"date": during, "soon_after": after}, on_the_day & rows.visible


def measure(rows: Rows, text: str, named: list[str], floor: float | None) -> Signals | None:
    """None if nothing is related to the query. `named` are the authors that it names.

    `floor` is the cosine below which the embedder says that two texts are unrelated. A model that
    names one is trusted over a single shared word.
    """
    terms = _postings(rows, text)
    shares, covered, matches = _keywords(rows.size, terms)
    exact = (rows.column("fingerprint") == analyzer.fingerprint(text)) & rows.visible
    eligible = related = covered > 0
    evidence = float(covered.max())
    match = keywords = note_match = note_keywords = _scaled(shares.copy())
    values = {}
    if (meaning := _meaning(rows)) is not None:
        cosines, scaled, embedded = meaning
        # Until an entry has its vector, its keywords stand in for it.
        values["meaning"] = scaled if embedded.all() else np.where(embedded, scaled, keywords)
        match = note_match = _scaled(_F(0.4) * keywords + _F(0.6) * values["meaning"])
        nearest = float(cosines.max())
        evidence = max(evidence, nearest)
        if floor is None:
            eligible = related = related | (cosines >= _FLOOR)
        else:
            related = (related & (~embedded | (covered >= _COVERAGE))) | (cosines >= floor)
            eligible = eligible | (cosines >= min(floor, max(0.7 * floor, 0.6 * nearest)))
            note_keywords = np.where(matches > 1, shares, shares * _F(_LONE_WORD))
            note_match = values["meaning"]
    by_date, on_the_day = _on_dates(rows, text)
    certain = exact if on_the_day is None else exact | on_the_day
    if not (related.any() or certain.any()):
        return None
    values |= {"keyword": note_keywords, "topic": note_keywords, "conversation": note_match}
    if (dialogue := rows.dialogue) is not None:
        for name, of_turns in _of_turns(rows, dialogue, terms, match, text).items():
            of_notes = values.get(name, _F(name in _TRUE_OF_NOTES))
            values[name] = np.where(dialogue.turn, of_turns, of_notes)
        values["complete"] = covered > 0.999
        answers = np.append(eligible, False)[dialogue.previous[:-1]]
        eligible = eligible | answers | (values["keyword"] > 0)
    if named:
        values["author"] = _by_author(rows, named)
        eligible = eligible | values["author"]
    return Signals(values | by_date, (eligible | certain) & rows.visible, exact, evidence)
