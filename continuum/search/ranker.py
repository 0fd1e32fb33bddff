"""The one ranker. Pure: segments and a query in, records with scores out."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from continuum.record import Record
from continuum.scores import kind_weight, relevance
from continuum.search import analyzer, dates
from continuum.search.query import Found, Query
from continuum.search.segment import COUNT_BITS, NO_ROW, Segment
from continuum.search.vectors import Floats
from continuum.settings import Settings

Array = np.ndarray[Any, Any]


class Weights(NamedTuple):
    """`docs/search.md` explains each signal."""

    keyword: float = 0.4
    meaning: float = 0.6
    saturation: float = 0.6  # BM25's k1; b is 0, since length did not help on short entries
    previous: float = 0.35
    following: float = 0.2
    second: float = 0.1
    author: float = 1.5
    date: float = 2.0
    conversation: float = 0.5
    length: float = 0.1
    nudge: float = 0.02
    floor: float = 0.3  # the cosine of unrelated texts, for an embedder that names none
    coverage: float = 0.5  # the share of a query's term weight that alone shows a relation


WEIGHTS = Weights()
_ALMOST_EXACT = 0.975  # the same text but for letter case and spacing


class Part(NamedTuple):
    """A segment, which of its rows the search can see, and their cosines to the query."""

    segment: Segment
    visible: Array
    cosines: Floats | None


class _Rows:
    """The parts laid end to end."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.starts = [0]
        for part in parts:
            self.starts.append(self.starts[-1] + len(part.segment))
        self.size = self.starts.pop()
        self.visible = self.join([part.visible for part in parts])

    @staticmethod
    def join(arrays: list[Array]) -> Array:
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def column(self, name: str) -> Array:
        return self.join([part.segment.column(name) for part in self.parts])

    def each(self) -> Iterator[tuple[Segment, slice]]:
        for part, start in zip(self.parts, self.starts, strict=True):
            yield part.segment, slice(start, start + len(part.segment))

    def record(self, row: int) -> Record:
        for part, start in zip(reversed(self.parts), reversed(self.starts), strict=True):
            if row >= start and (record := part.segment.records[row - start]) is not None:
                return record
        raise LookupError(row)


def _keywords(rows: _Rows, terms: list[str], weights: Weights) -> tuple[Array, Array]:
    """BM25 over the visible rows, and the share of the query's term weight that each row has."""
    scores, covered = np.zeros(rows.size, np.float32), np.zeros(rows.size, np.float32)
    count, total, k1 = np.count_nonzero(rows.visible), 0.0, weights.saturation
    times = np.arange(1 << COUNT_BITS, dtype=np.float32)
    saturated = times * (k1 + 1) / (times + k1)
    for term in terms:
        found = [
            np.frombuffer(packed, np.uint32).astype(np.intp) + (span.start << COUNT_BITS)
            for segment, span in rows.each()
            if (packed := segment.postings.get(term)) is not None
        ]
        postings = rows.join(found) if found else np.zeros(0, np.intp)
        postings = postings[rows.visible[postings >> COUNT_BITS]]
        rarity = math.log(1 + (count - len(postings) + 0.5) / (len(postings) + 0.5))
        holders = postings >> COUNT_BITS
        scores[holders] += rarity * saturated[postings & (1 << COUNT_BITS) - 1]
        covered[holders] += rarity
        total += rarity if len(postings) else math.log(1 + (count - 0.5) / 1.5)
    return scores, covered / np.float32(total or 1)


def _meaning(rows: _Rows) -> tuple[Array, Array, Array] | None:
    """The cosines, the same scaled from 0 to 1, and which visible rows have one."""
    if any(part.cosines is None for part in rows.parts):
        return None
    embedded = rows.column("embedded") & rows.visible
    cosines = rows.join([part.cosines for part in rows.parts if part.cosines is not None])
    known = cosines if embedded.all() else cosines[embedded]
    if not len(known):
        return None
    high = float(known.max())
    low = min(float(known.min()), high - 0.3)  # a few close entries must not be spread apart
    return cosines * embedded, (cosines - low) * embedded / np.float32(high - low), embedded


def _spread(rows: _Rows, scores: Array, weights: Weights) -> Array:
    """What each turn gains from the turns around it."""
    gain = np.zeros(rows.size, np.float32)
    for segment, span in rows.each():
        if segment.talks:
            own = np.append(scores[span], np.float32(0))  # NO_ROW reads the 0 at the end
            before = np.append(segment.column("before"), NO_ROW)
            after = np.append(segment.column("after"), NO_ROW)
            previous, following = own[before], own[after]
            near = weights.previous * previous + weights.following * following
            gain[span] = (near + weights.second * (previous[before] + following[after]))[:-1]
    return gain


def _best_of_conversation(rows: _Rows, scores: Array) -> Array:
    """An entry that is no turn is a conversation of its own."""
    best = scores.copy()
    for segment, span in rows.each():
        if segment.talks:
            talks, highest = segment.column("talk"), np.zeros(len(segment.talks) + 1, np.float32)
            np.maximum.at(highest, talks, scores[span])
            best[span] = np.where(talks > 0, highest[talks], scores[span])
    return best


def _by_named_author(rows: _Rows, terms: list[str]) -> Array:
    named, asked = np.zeros(rows.size, np.bool_), set(terms)
    for segment, span in rows.each():
        codes = [
            code
            for author, code in segment.authors.items()
            if asked.intersection(analyzer.name_terms(author))
        ]
        if codes:
            named[span] = np.isin(segment.column("author"), codes)
    return named


def _on_named_date(rows: _Rows, text: str) -> Array:
    named, when = np.zeros(rows.size, np.bool_), rows.column("when")
    for start, end in dates.named(text, float(when.min()), float(when.max())):
        named |= (when >= start) & (when < end)
    return named


def rank(
    parts: Sequence[Part],
    query: Query,
    floor: float | None,
    now: float,
    settings: Settings,
    weights: Weights = WEIGHTS,
) -> list[Found]:
    """`floor` is the cosine below which the embedder says that two texts are unrelated."""
    rows = _Rows(parts)
    terms = list(dict.fromkeys(analyzer.terms(query.text, query=True)))
    keywords, covered = _keywords(rows, terms, weights)
    exact = (rows.column("fingerprint") == analyzer.fingerprint(query.text)) & rows.visible
    eligible = related = (covered > 0) | exact
    keywords /= keywords.max() or 1
    signals = {"keyword": keywords}
    evidence = covered
    if (meaning := _meaning(rows)) is not None:
        cosines, scaled, embedded = meaning
        near = cosines >= (weights.floor if floor is None else floor)
        if floor is not None:  # one shared word is no relation if the model sees none
            related = related & (
                ~embedded | (covered >= weights.coverage) | (cosines >= floor * 0.8)
            )
        related, eligible = related | near | exact, eligible | near
        lexical = np.where(embedded, np.float32(weights.keyword), np.float32(1))
        signals = {"keyword": keywords * lexical, "meaning": scaled * np.float32(weights.meaning)}
        evidence = np.maximum(covered, cosines)
    if not related.any():
        return []
    scores = signals["keyword"] + signals.get("meaning", 0)
    if any(part.segment.talks for part in parts):
        signals["neighbours"] = _spread(rows, scores, weights)
        eligible = eligible | (_spread(rows, eligible.astype(np.float32), weights) > 0)
        scores = scores + signals["neighbours"]
    for name, named, factor in (
        ("author", _by_named_author(rows, terms), weights.author),
        ("date", _on_named_date(rows, query.text), weights.date),
    ):
        if named.any():
            signals[name] = scores * named * np.float32(factor - 1)
            scores = scores + signals[name]
    if "neighbours" in signals:
        best = _best_of_conversation(rows, scores * rows.visible)
        signals["conversation"] = best * np.float32(weights.conversation)
        scores = scores + signals["conversation"]
        # Among turns, a longer one says more. Notes get the factor of an ordinary turn.
        words = np.where(rows.column("talk") > 0, np.minimum(rows.column("words"), 100), 25)
        scores = scores * ((1 + words) / np.float32(26)) ** np.float32(weights.length)
    scores = np.where(eligible & rows.visible, scores + np.float32(1e-6), np.float32(0))
    # The best entry scores what the evidence for it is worth, and the others in proportion.
    scores *= min(0.95, max(0.05, float(evidence.max()))) / scores.max()
    for row in np.flatnonzero(exact).tolist():
        scores[row] = 1 if rows.record(row).text == query.text else _ALMOST_EXACT
    return _best(rows, scores, signals, query, now, settings, weights)


def _descending(scores: Array, first: int) -> Iterator[int]:
    """The rows that score, best first. Most searches need only the first few sorted."""
    rows = np.flatnonzero(scores)
    if len(rows) > 4 * first:
        values = scores[rows]
        leading = values >= np.partition(values, -first)[-first]
        yield from rows[leading][np.argsort(-values[leading])].tolist()
        rows = rows[~leading]
    yield from rows[np.argsort(-scores[rows])].tolist()


def _best(
    rows: _Rows,
    scores: Array,
    signals: dict[str, Array],
    query: Query,
    now: float,
    settings: Settings,
    weights: Weights,
) -> list[Found]:
    wanted = query.offset + query.limit
    picked: list[tuple[float, str, int, Record, float]] = []
    cut = 0.0
    for row in _descending(scores, 4 * wanted):
        score = float(scores[row])
        if score < cut:
            break
        record = rows.record(row)
        if query.filters.matches(record):
            use = 0.75 * relevance(record, now, settings) + 0.25 * kind_weight(record, settings)
            nudge = score * weights.nudge * use
            nudged = round(score * (1 - weights.nudge) + nudge, 4)
            picked.append((-nudged, record.key, row, record, nudge))
            if len(picked) == wanted:
                cut = score * (1 - weights.nudge) - 1e-4  # nothing below can be nudged past it
    picked.sort(key=lambda each: (*each[:2], each[3].scope))
    found = []
    for negative, _, row, record, nudge in picked[query.offset : wanted]:
        parts = {
            name: value for name, values in signals.items() if (value := float(values[row])) > 0
        }
        if scores[row] > 0.96 or not parts:
            parts = {"exact": 1.0}
        scale = (-negative - nudge) / sum(parts.values())
        why = {name: value * scale for name, value in parts.items()}
        found.append(Found(record, -negative, why | {"use": nudge}))
    return found
