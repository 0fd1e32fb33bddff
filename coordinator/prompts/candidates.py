"""What a prompt could show for a task, best first.

A search must be right, so it cuts at the embedder's floor. A prompt must miss nothing, so its
search goes below that floor, and matches are told from spare lines here.
"""

import math
from collections.abc import Sequence
from itertools import compress, zip_longest
from typing import NamedTuple

from continuum.engine.storage import Storage
from continuum.model.filters import Filters
from continuum.model.record import Viewpoint
from continuum.search.query import Claims, Found, Query, trimmed
from continuum.text.sentences import sentences_of
from coordinator.promotion.cosines import FLOOR, on_one_scale

_SHORTEST_LINE = 14  # tokens; it bounds how many lines a budget can hold
_FEWEST, _MOST = 120, 1000
_READ_WHOLE = 1000  # characters; a model reads little more than this of a query
_END = 300  # characters of a long task's first or last line that are searched on their own
_COVERED = 0.6  # the share of a query's term weight that shows a match, whatever the cosine
_FAINT = 0.4
_WEAKEST_MATCH = 0.5  # of the best score; below it, counting a read would heat noise
_UNRELATED = FLOOR / 3  # a cosine under which not even a spare line is worth its tokens


class Candidate(NamedTuple):
    """`matches` says that it bears on the task, and is not there only in case there is room.

    `nearness` is its cosine, or its share of the keywords, over that of the nearest one.
    `keywords` is always the latter, and is 1 for all if none has much of the task's words.
    `faint` says that no model has judged it, and that it has only a few of those words.
    """

    hit: Found
    matches: bool
    nearness: float
    keywords: float
    faint: bool = False


class Candidates(NamedTuple):
    """`on_topic` is False if even the best is no nearer than chance would bring one.

    `sequels` are the entries that may reverse the claims that were given.
    """

    ranked: list[Candidate]
    on_topic: bool
    sequels: Sequence[Found] = ()


def queries_of(task: str) -> list[str]:
    """A long task is often a pasted text with a question after or before it.

    The question would drown in one query, so each end is also asked alone.
    """
    task = task.strip()
    if len(task) <= _READ_WHOLE:
        return [task] if task else []
    first, last = task.partition("\n")[0], task.rpartition("\n")[2]
    if len(last) > _END:
        last = sentences_of(last[-_END:])[-1]
    if len(first) > _END:
        first = sentences_of(first[:_END])[0]
    return list(dict.fromkeys([last.strip(), trimmed(task), first.strip()]))


async def find(
    storage: Storage,
    viewpoint: Viewpoint,
    task: str,
    filters: Filters,
    budget: int,
    claims: Claims | None = None,
) -> Candidates:
    """More candidates than a text of `budget` tokens can hold."""
    limit = min(max(budget // _SHORTEST_LINE, _FEWEST), _MOST)
    queries = [
        Query(text, filters, limit, floor=False, pool=True, prompt=True)
        for text in queries_of(task)
    ]
    if claims and not queries:
        # Only their sequels are wanted. With a vector that is at hand, nothing is embedded.
        vector = next((claim.vector for claim in claims.items if claim.vector is not None), None)
        query = Query("?", filters, 1, vector=vector, pool=True, claims=claims)
        found = await storage.search(viewpoint.namespace, viewpoint.owners, query)
        return Candidates([], False, [each for each in found if each.follows is not None])
    results: list[Candidates] = []
    sequels: list[Found] = []
    for query in queries:
        asked = query._replace(claims=None if results else claims)
        found = await storage.search(viewpoint.namespace, viewpoint.owners, asked)
        sequels += [each for each in found if each.follows is not None]
        hits = [each for each in found if each.follows is None]
        results.append(_judged(storage, hits))
    related = [each for each in results if each.on_topic]
    if len(results) == 1:
        return Candidates(results[0].ranked, bool(related), sequels)
    merged: dict[str, Candidate] = {}
    for row in zip_longest(*(each.ranked for each in related or results)):
        for candidate in filter(None, row):
            merged.setdefault(candidate.hit.record.id, candidate)
    return Candidates(list(merged.values())[:limit], bool(related), sequels)


def _judged(storage: Storage, hits: Sequence[Found]) -> Candidates:
    import numpy as np  # slow to import, so only where it is used

    if not hits:
        return Candidates([], False)
    score, cosine, coverage, certain = np.array(
        [(hit.score, hit.cosine, hit.coverage, hit.certain) for hit in hits], np.float64
    ).T  # a missing cosine becomes NaN, for which every comparison is false
    score /= score.max()
    # A hit that its words, key or date make certain is related, whatever the model thinks.
    cosine = on_one_scale(storage, cosine)
    cosine = np.where((certain > 0) | (coverage >= _COVERED), np.maximum(cosine, FLOOR), cosine)
    blind, nearest = np.isnan(cosine), np.nan_to_num(cosine).max()
    share = coverage / (coverage.max() or 1)
    nearness = np.where(certain, 1, np.where(blind, share, cosine / max(nearest, _UNRELATED)))
    keywords = share if coverage.max() >= _COVERED else np.ones(len(hits))
    matches = ~(cosine < FLOOR) & (score >= _WEAKEST_MATCH)
    related = ~(cosine < _UNRELATED) | (coverage > 0)
    # The cosine that the nearest of so many entries seldom reaches for an unrelated question.
    chance = FLOOR * min(1, 0.42 + 0.125 * math.log(len(hits)))

    faint = blind & (coverage < _FAINT) & (certain == 0)
    columns = (each.tolist() for each in (matches, nearness, keywords, faint))
    ranked = list(compress(map(Candidate, hits, *columns), related.tolist()))
    return Candidates(ranked, bool(blind.any() or nearest >= chance))
