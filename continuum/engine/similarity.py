"""The entries nearest to a text, with scores that mean the same from one call to the next.

A search score ranks the hits of one query. These scores depend on the two texts alone.
"""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from continuum.engine.storage import Storage
from continuum.model import turns
from continuum.model.entry import RESERVED_KINDS, Kind
from continuum.model.filters import Filters
from continuum.model.record import Owner
from continuum.search.query import Found, Query
from continuum.text import terms

_SPARE = 60  # the ranker has other signals too, so the nearest may be some way down its list
_QUERY = 2000  # characters


async def nearest(
    storage: Storage, owners: Sequence[Owner], text: str, filters: Filters, limit: int
) -> list[Found]:
    """Nearest first: by cosine, or where there is no vector by the share of common words."""
    if filters.kinds is None:  # these cannot be replaced
        filters = replace(filters, kinds=frozenset(Kind) - RESERVED_KINDS - {Kind.PATTERN})
    query = Query(text[:_QUERY], filters, limit + _SPARE, floor=False)
    found = await storage.search(owners[0].namespace, owners, query)
    words = _terms(query.text)
    scored = [_scored(each, words) for each in found]
    scored = [each for each in scored if each.score > 0]
    scored.sort(key=lambda each: (-each.score, -each.record.said, each.record.key))
    # A finding stands for its turns. Replacing it reaches them, and not the other way round.
    keys = {each.record.key for each in scored}
    return [each for each in scored if keys.isdisjoint(turns.quoted_keys_of(each.record))][:limit]


def _terms(text: str) -> set[str]:
    return set(terms.terms(text, query=True))


def _scored(found: Found, words: set[str]) -> Found:
    if found.cosine is not None:
        signal, score = "meaning", min(found.cosine, 1.0)
    else:
        own = _terms(found.passage)
        signal, score = "keyword", len(words & own) / math.sqrt(len(words) * len(own) or 1)
    score = round(score, 4)
    return found._replace(score=score, why={signal: score})
