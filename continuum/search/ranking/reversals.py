"""What was said after a standing statement, and may reverse it."""

from collections.abc import Sequence

import numpy as np

from continuum.search.query import Claim, Found, Query
from continuum.search.ranking import keywords
from continuum.search.ranking.rows import Array, Rows
from continuum.search.vectors.exact import dots
from continuum.text import terms as analyzer

# Words with which people tell of a change. Only entries that have one are compared with claims.
_CHANGE_TERMS = tuple(
    analyzer.terms(
        """anymore longer now nowadays lately stopped quit gave switched changed moved instead
        started actually dropped sold left back mind gone"""
    )
)
_MOST_CHANGES = 500  # the latest of them
# Two texts are on one subject from this far between the model's floor and 1: 0.47 for MiniLM.
_ON_ONE_SUBJECT = 0.25
_NEAREST = 4  # for each claim
_SHARED_TERMS = 1 / 3  # without a model, from this share of a claim's terms


def find(rows: Rows, query: Query, floor: float | None) -> list[Found]:
    """For each of the query's claims, the nearest later entries that tell of a change."""
    claims = query.claims
    if claims is None:
        return []
    telling = keywords.holders_of_any(rows, _CHANGE_TERMS)
    telling = telling[~rows.column("chatter")[telling]]
    when = rows.column("when")[telling]
    if len(when) > _MOST_CHANGES:
        recent = when >= np.partition(when, -_MOST_CHANGES)[-_MOST_CHANGES]
        telling, when = telling[recent][-_MOST_CHANGES:], when[recent][-_MOST_CHANGES:]
    marks = (rows.column(name)[telling] for name in ("fingerprint", "embedded"))
    compared = b"".join(each.tobytes() for each in (when, *marks))
    if compared != claims.compared:
        nearness = _nearness(rows, telling, claims.items, floor)
        nearness *= when >= np.array([claim.said for claim in claims.items])[:, None]
        nearest = np.argsort(-nearness, axis=1, kind="stable")[:, :_NEAREST].tolist()
        pairs = ((place, at) for place, own in enumerate(nearest) for at in own)
        near = [(place, at, float(nearness[place, at])) for place, at in pairs]
        claims.compared, claims.nearest = compared, [each for each in near if each[2] >= 1]
    chosen = telling[[at for _, at, _ in claims.nearest]]
    rows.require(chosen)
    known, wholes = rows.known_wholes(chosen)
    vectors = dict(zip(chosen[known].tolist(), wholes, strict=True))
    return [
        Found(record, score, {}, vector=vectors.get(row), follows=place)
        for (place, _, score), row in zip(claims.nearest, chosen.tolist(), strict=True)
        if query.filters.matches(record := rows.record(row))
    ]


def _nearness(rows: Rows, chosen: Array, claims: Sequence[Claim], floor: float | None) -> Array:
    """By claim and by chosen row: 1 or more if the two are on one subject."""
    nearness = np.zeros((len(claims), len(chosen)), np.float32)
    known, wholes = rows.known_wholes(chosen)
    embedded = [place for place, claim in enumerate(claims) if claim.vector is not None]
    if floor is not None and embedded and len(known):
        cosines = dots(np.array([claims[place].vector for place in embedded], np.float32), wholes)
        nearness[np.array(embedded)[:, None], known] = cosines / (
            floor + _ON_ONE_SUBJECT * (1 - floor)
        )
        return nearness
    for place, claim in enumerate(claims):
        for term in claim.terms:
            share = 1 / (_SHARED_TERMS * len(claim.terms))
            nearness[place] += np.isin(chosen, keywords.holders(rows, term)) * share
    return nearness
