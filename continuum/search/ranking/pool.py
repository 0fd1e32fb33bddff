"""Hits for a caller that sifts them further: many, and cheap to take.

Use and recency play no part, so that a prompt does not depend on what was read before it.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from continuum.search.passages import Clues
from continuum.search.query import Found, Query
from continuum.search.ranking.ranker import Scored, descending, with_results
from continuum.search.ranking.rows import Array, Rows
from continuum.search.vectors.exact import Floats


class Pool(NamedTuple):
    """Hits, each with its vector and without `why`, and their `rows`.

    `embedded` has the places of those that have a vector, and `vectors` has those as a matrix.
    """

    hits: list[Found]
    rows: Array
    embedded: Array
    vectors: Floats


def of(
    rows: Rows, scored: Scored, order: Array, query: Query, chatter: Array | None = None
) -> Pool:
    """The first rows by `order` that pass the filters."""
    matches, record_of = query.filters.matches, rows.record
    passing = (
        (row, record) for row in descending(order, query.limit) if matches(record := record_of(row))
    )
    records = dict(islice(passing, query.limit))
    chosen = np.fromiter(records, np.intp, len(records))
    scores, signals, _ = scored
    total = sum(term.rarity for term in signals.terms)
    clues = Clues([(term.forms, term.rarity / total) for term in signals.terms])
    meaning = signals.meaning
    cosines = [None] * len(chosen)
    if meaning is not None:
        cosines = np.where(meaning.embedded[chosen], meaning.cosines[chosen], None).tolist()  # type: ignore[call-overload]
    embedded, vectors = rows.known_wholes(chosen)
    places = range(len(chosen))
    columns = zip(
        records.values(),
        scores[chosen].tolist(),
        cosines,
        np.minimum(signals.covered[chosen], 1).tolist(),
        signals.certain[chosen].tolist(),
        [False] * len(chosen) if chatter is None else chatter[chosen].tolist(),
        map(dict(zip(embedded.tolist(), vectors, strict=True)).get, places),
        map(rows.piece_cosines(chosen).get, places),
        strict=True,
    )
    hits = [
        Found(record, with_results(score, record), {}, cosine, covered, certain, own, vector, talk)
        for record, score, cosine, covered, certain, talk, vector, pieces in columns
        for own in [clues if pieces is None else Clues(clues.terms, pieces.tolist())]
    ]
    return Pool(hits, chosen, embedded, vectors)
