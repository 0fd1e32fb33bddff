"""The few rows of a large memory that can reach a prompt, so that only those are scored.

The ranker makes some hundred passes over its rows. Two signals, meaning and keywords, are worked
out for all rows, and the best by those go on, each with the turns around it. The rarity of a term
and the usual cosine are still those of the whole memory.
"""

import numpy as np

from continuum.model.record import Record
from continuum.search.index.features import FULL_WORTH
from continuum.search.index.segment import NO_ROW
from continuum.search.query import Query
from continuum.search.ranking import conversations, keywords, signals, tuning
from continuum.search.ranking.keywords import Term
from continuum.search.ranking.rows import Array, Beyond, Part, Rows, join
from continuum.search.vectors.exact import Floats

_F = np.float32
_SAMPLE = 2000  # cosines, from which the usual one is taken


class Shortlist(Rows):
    """Some of the rows of `whole`, numbered anew. `places` has the number that each has there."""

    def __init__(self, whole: Rows, parts: list[Part], places: Array, *, complete: bool) -> None:
        super().__init__(parts)
        self._whole = whole
        self.places = places
        self.complete = complete  # whether no row that matches at all was left out

    def record(self, row: int) -> Record:
        return self._whole.record(int(self.places[row]))

    def require(self, rows: Array) -> None:
        self._whole.require(self.places[rows])

    def known_wholes(self, rows: Array) -> tuple[Array, Floats]:
        return self._whole.known_wholes(self.places[rows])

    def piece_cosines(self, rows: Array) -> dict[int, Floats | None]:
        return self._whole.piece_cosines(self.places[rows])


def of(rows: Rows, query: Query, now: float) -> Shortlist | None:
    """None if the rows are so few that scoring them all is as quick."""
    wanted = tuning.SHORTLISTED * query.limit
    partial = any(part.segment.entries for part in rows.parts)  # these are candidates already
    if partial or rows.size < tuning.SHORTLIST_FROM * wanted:
        return None
    times = signals.on_dates(rows, query.text, now, query.zone)
    terms = keywords.look_up(rows, times.text)
    promise, lowest = _promise(rows, terms)
    if "date" in times.values:
        promise += times.values["date"] * _F(tuning.SHORTLIST_DATE)
    if query.prompt:
        promise += rows.column("worth") * _F(tuning.SHORTLIST_WORTH / FULL_WORTH) * (promise > 0)
    leading = _leading(promise, wanted)
    parts, places = [], []
    for part, (_, span) in zip(rows.parts, rows.each(), strict=True):
        own = leading[(leading >= span.start) & (leading < span.stop)] - span.start
        if len(own):
            excerpt, kept = _excerpt(part, own)
            parts.append(excerpt)
            places.append(kept + span.start)
    if not parts:
        return None
    kept, visible = join(places), join([part.visible for part in parts])
    inside = np.zeros(rows.size, np.bool_)
    inside[kept[visible]] = True
    holders = {t.forms[0]: len(t.rows) - int(np.count_nonzero(inside[t.rows])) for t in terms}
    left_out = int(np.count_nonzero(rows.visible)) - int(np.count_nonzero(visible))
    parts[0] = parts[0]._replace(beyond=Beyond(left_out, holders, lowest))
    return Shortlist(rows, parts, kept, complete=len(leading) < wanted)


def _promise(rows: Rows, terms: list[Term]) -> tuple[Array, float | None]:
    """How well each row matches by itself, and the lowest usual cosine."""
    promise, lowest = np.zeros(rows.size, _F), None
    for term in terms:
        promise[term.rows] += term.strength * _F(term.rarity)
    conversations.scaled(promise)
    compared = [part.cosines for part in rows.parts if part.cosines is not None]
    embedded = rows.column("embedded") & rows.visible
    if len(compared) == len(rows.parts) and embedded.any():
        cosines, step = join(compared) * embedded, max(1, rows.size // _SAMPLE)
        sample = cosines[::step][embedded[::step]]
        lowest = signals.lowest_usual(sample if len(sample) else cosines[embedded])
        spread = _F(tuning.MEANING_SHARE / max(float(cosines.max()) - lowest, 0.3))
        # Until an entry has its vector, its keywords stand in for it.
        unembedded = np.flatnonzero(rows.visible & ~embedded)
        by_words = promise[unembedded]
        promise *= _F(tuning.KEYWORD_SHARE)
        promise += (cosines - _F(lowest)) * spread
        promise[unembedded] = by_words
        promise *= rows.visible
    return promise, lowest


def _leading(promise: Array, wanted: int) -> Array:
    """The rows with the most promise. A sample gives a bar that spares sorting nearly all."""
    sample = promise[:: max(1, len(promise) // _SAMPLE)]
    above = min(len(sample), 2 * wanted * len(sample) // len(promise) + 8)
    rows = np.flatnonzero(promise > max(np.partition(sample, -above)[-above], 0))
    if len(rows) < wanted:
        rows = np.flatnonzero(promise > 0)
    best: Array = rows[np.argsort(promise[rows], kind="stable")[-wanted:]]
    return best


def _excerpt(part: Part, leading: Array) -> tuple[Part, Array]:
    """The part with only these rows and the two turns on either side, and all those rows."""
    segment = part.segment
    taken = np.zeros(len(segment) + 1, np.bool_)  # the last is where `NO_ROW` lands
    taken[leading] = True
    for links in map(segment.column, ("before", "after")):
        near = links[leading]
        taken[near] = True
        taken[links[near[near != NO_ROW]]] = True
    excerpt, kept = segment.excerpt(np.flatnonzero(taken[:-1]))
    visible = part.visible[kept]
    visible[-1] = False
    cosines = None if part.cosines is None else part.cosines[kept]
    return Part(excerpt, visible, cosines, vector=part.vector), kept
