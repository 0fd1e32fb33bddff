"""Hits for a caller that sifts them further: many, and cheap to take.

Use and recency play no part, so that a prompt does not depend on what was read before it.
"""

from itertools import islice

import numpy as np

from continuum.model.record import Record
from continuum.search.passages import Clues
from continuum.search.query import Found, Query
from continuum.search.ranking.ranker import Scored, descending, with_results
from continuum.search.ranking.rows import Array, Rows


def leading(rows: Rows, order: Array, query: Query) -> dict[int, Record]:
    """The first rows by `order` that pass the filters, with their records."""
    matches, record_of = query.filters.matches, rows.record
    passing = (
        (row, record) for row in descending(order, query.limit) if matches(record := record_of(row))
    )
    return dict(islice(passing, query.limit))


def hits(
    rows: Rows, scored: Scored, records: dict[int, Record], chatter: Array | None = None
) -> list[Found]:
    """The hits of these rows, each with its vector and without `why`."""
    chosen = np.fromiter(records, np.intp, len(records))
    scores, signals, _ = scored
    total = sum(term.rarity for term in signals.terms)
    clues = Clues([(term.forms, term.rarity / total) for term in signals.terms])
    meaning = signals.meaning
    cosines = [None] * len(chosen)
    if meaning is not None:
        cosines = np.where(meaning.embedded[chosen], meaning.cosines[chosen], None).tolist()  # type: ignore[call-overload]
    columns = zip(
        records.values(),
        scores[chosen].tolist(),
        cosines,
        np.minimum(signals.covered[chosen], 1).tolist(),
        signals.certain[chosen].tolist(),
        [False] * len(chosen) if chatter is None else chatter[chosen].tolist(),
        rows.compared(chosen),
        strict=True,
    )
    return [
        Found(record, with_results(score, record), {}, cosine, covered, certain, own, vector, talk)
        for record, score, cosine, covered, certain, talk, (vector, pieces) in columns
        for own in [clues if pieces is None else Clues(clues.terms, pieces)]
    ]
