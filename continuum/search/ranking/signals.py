"""The signals that rank entries, each from 0 to about 1. `docs/search.md` explains them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from continuum.model.ageing import DISUSED
from continuum.search import traits
from continuum.search.index import features
from continuum.search.index.segment import HEAT_BITS
from continuum.search.query import Query
from continuum.search.ranking import conversations, keywords, tuning
from continuum.search.ranking.conversations import scaled
from continuum.search.ranking.keywords import Term
from continuum.search.ranking.rows import Array, Rows, join
from continuum.search.traits import Trait
from continuum.text import dates
from continuum.text import terms as analyzer

_F = np.float32
_AHEAD = 366 * 86400  # how far past its last entry a memory may speak of a date
_MOST_DAYS = 31
_WEEK = 7 * 86400
_MOST_LABELS = 2


class Prior(NamedTuple):
    """A signal that depends on one column alone, as a table of the column's 256 values."""

    column: str
    table: Array


def _having(trait: Trait) -> Array:
    having: Array = (np.arange(256) & trait.value > 0).astype(_F)
    return having


_PRIORS = {
    "brief": Prior("size", 1 - conversations.LONG),
    # "Thanks!" is near many a query, and answers none.
    "substance": Prior("size", np.clip(np.log10(keywords.LENGTHS / 3), 0, 1).astype(_F)),
    "statement": Prior("traits", _having(Trait.STATES)),
    "specific": Prior("traits", _having(Trait.SPECIFIC)),
    "dated": Prior("traits", _having(Trait.DATED)),
}
_AMOUNT = Prior("traits", _having(Trait.AMOUNT))
# What people say of themselves is short, and in the first person. What they are told is neither.
_PRIORS_OF_ONESELF = {
    "remark": _PRIORS["brief"],
    "personal": Prior("traits", _having(Trait.FIRST_PERSON) + _having(Trait.SOME_FIRST_PERSON) / 2),
}


class Parts(NamedTuple):
    """The parts of a score. A prior counts in proportion to `match`, so it lifts no bad match."""

    values: dict[str, Array]
    priors: Mapping[str, Prior]
    match: Array

    def total(self, rows: Rows, weights: Mapping[str, float]) -> Array:
        # Tables are summed first, which leaves one pass over the rows for each column.
        tables: dict[str, Array] = {}
        for name, (column, table) in self.priors.items():
            tables[column] = tables.get(column, 0) + table * _F(weights.get(name, 0))
        total = np.zeros(rows.size, _F)
        for column, table in tables.items():
            total += table.take(rows.column(column))
        total *= self.match
        for name, values in self.values.items():
            total += values * _F(weights.get(name, 0))
        return total

    def at(self, rows: Rows, chosen: Array) -> dict[str, Array]:
        """Every signal of some rows."""
        found = {name: values[chosen] for name, values in self.values.items()}
        columns = {name: rows.column(name)[chosen] for name in ("size", "traits")}
        match = self.match[chosen]
        for name, (column, table) in self.priors.items():
            found[name] = table[columns[column]] * match
        return found


class Signals(NamedTuple):
    of_entries: Parts
    of_turns: Parts | None  # None if there is no conversation
    eligible: Array
    exact: Array
    certain: Array  # hits whatever they say: by their text, key, tag or day
    evidence: float  # how well the best entry matches, from 0 to 1, on no scale but its own
    terms: list[Term]
    covered: Array  # the share of the query's term weight that each row has
    meaning: "Meaning | None"
    floor: float | None


class Meaning(NamedTuple):
    cosines: Array
    scaled: Array  # from 0 to 1
    embedded: Array  # the visible rows that have a vector


class _Times(NamedTuple):
    values: dict[str, Array]
    asked_for: Array | None  # rows that are hits by their time alone
    text: str  # the query without words such as "yesterday", if they found anything


def _keywords(size: int, terms: list[Term]) -> tuple[Array, Array, Array]:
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


def _meaning(rows: Rows) -> Meaning | None:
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
    spread = np.maximum((cosines - _F(low)) * _F(1 / (high - low)), 0)
    if known is cosines:
        return Meaning(cosines, spread, embedded)
    return Meaning(cosines * embedded, spread * embedded, embedded)


def _by_author(rows: Rows, named: list[str]) -> Array:
    written = np.zeros(rows.size, np.bool_)
    for segment, span in rows.each():
        for code in filter(None, map(segment.authors.get, named)):
            written[span] |= segment.column("author") == code
    return written


def _by_name(rows: Rows, terms: list[Term], text: str) -> dict[str, Array]:
    """`named` if the query is an entry's key or tag, and `label` if it has a word of its label."""
    values = {}
    named = (rows.column("key") == analyzer.fingerprint(text)) & rows.visible
    named[keywords.holders(rows, features.TAG + text.strip().casefold())] = True
    if named.any():
        values["named"] = named
    labelled = [keywords.holders(rows, features.LABEL + term.forms[0]) for term in terms]
    if any(map(len, labelled)):
        counts = np.bincount(np.concatenate(labelled), minlength=rows.size)
        values["label"] = np.minimum(counts, _MOST_LABELS).astype(_F)
    return values


def on_dates(rows: Rows, text: str, now: float, zone: str | None) -> _Times:
    relative = dates.relative(text, now, zone)
    if relative is None and not dates.may_name(text):
        return _Times({}, None, text)
    when = rows.column("when")
    written = dates.named(text, float(when.min()), float(when.max()) + _AHEAD, zone)
    spans = {span: span[1] - span[0] < _WEEK for span in written}
    if relative is not None:
        spans |= dict.fromkeys(relative.spans, relative.over)
    during, asked_for = np.zeros((2, rows.size), np.bool_)
    after = np.zeros(rows.size, _F)
    for (start, end), enough_alone in spans.items():
        inside = (when >= start) & (when < end) & rows.visible
        during |= inside
        asked_for |= inside & enough_alone
        # Unlike all that was said today, an entry that speaks of today is always worth a look.
        days = features.day_terms(dates.day(start, zone), dates.day(end - 1, zone), _MOST_DAYS)
        for holders in (keywords.holders(rows, day) for day in days):
            about = holders[rows.visible[holders]]
            during[about] = asked_for[about] = True
        np.maximum(after, (when >= end) * np.exp(-np.abs(when - end) / _WEEK), out=after)
    if relative is not None and asked_for.any():
        text = relative.rest
    return _Times({"date": during, "soon_after": after}, asked_for, text)


def _priors(text: str) -> dict[str, Prior]:
    priors = dict(_PRIORS)
    if traits.asks_about_oneself(text):
        priors |= _PRIORS_OF_ONESELF
    if traits.asks_when(text):
        priors["when"] = _PRIORS["dated"]
    if traits.asks_an_amount(text):
        priors["amount"] = _AMOUNT
    return priors


def _relation(covered: Array, meaning: Meaning | None, floor: float | None) -> tuple[bool, Array]:
    """Whether anything is related to the query, and the rows that may be hits if so."""
    shares_a_term = covered > 0
    if meaning is None:
        return bool(shares_a_term.any()), shares_a_term
    cosines = meaning.cosines
    if floor is None:
        eligible = shares_a_term | (cosines >= tuning.FLOOR)
        return bool(eligible.any()), eligible
    nearest = float(cosines.max())
    related = _near_enough(meaning, nearest, floor)
    if not related:
        by_words = ~meaning.embedded | (covered >= tuning.COVERAGE)
        related = bool((shares_a_term & by_words).any())
    return related, shares_a_term | (cosines >= least_eligible(floor, nearest))


def _near_enough(meaning: Meaning, nearest: float, floor: float) -> bool:
    if nearest >= floor:
        return True
    # Among few entries, chance brings none as near as it does among many.
    if np.count_nonzero(meaning.embedded) < tuning.FEW:
        return nearest >= tuning.FLOOR_AMONG_FEW * floor
    several = np.partition(meaning.cosines, -tuning.SEVERAL)[-tuning.SEVERAL :]
    return float(several.mean()) >= tuning.FLOOR_OF_SEVERAL * floor


def least_eligible(floor: float | None, nearest: float = 0.0) -> float:
    """The cosine that a hit needs, once the query is known to be related to some entry."""
    if floor is None:
        return tuning.FLOOR
    lowest, highest = (share * floor for share in tuning.FLOOR_BESIDE_A_HIT)
    return min(highest, max(lowest, nearest / 2))


def _too_far(rows: Rows, covered: Array, meaning: Meaning | None, floor: float | None) -> Array:
    """The disused rows that do not match closely: by half of the query, or by the whole floor."""
    far: Array = (rows.column("heat") == HEAT_BITS[DISUSED]) & ~rows.column("lasting")
    far &= covered < tuning.CLOSE
    if meaning is not None:
        far &= meaning.cosines < (tuning.FLOOR if floor is None else floor)
    return far


def measure(
    rows: Rows, query: Query, named: list[str], floor: float | None, now: float
) -> Signals | None:
    """None if nothing is related to the query. `named` are the authors that it names.

    `floor` is the cosine below which the embedder says that two texts are unrelated. A model that
    names one is trusted over a single shared word.
    """
    text = query.text
    times = on_dates(rows, text, now if query.as_of is None else query.as_of, query.zone)
    terms = keywords.look_up(rows, times.text)
    shares, covered, matches = _keywords(rows.size, terms)
    meaning = _meaning(rows)
    common = times.values | _by_name(rows, terms, text)

    related, eligible = _relation(covered, meaning, floor)
    exact = (rows.column("fingerprint") == analyzer.fingerprint(text)) & rows.visible
    certain = exact | common.get("named", False)
    evidence = 1.0 if "named" in common else float(covered.max())
    if times.asked_for is not None:
        certain |= times.asked_for
    if not query.floor and meaning is not None:
        related = True
        eligible |= meaning.embedded
    if not (related or certain.any()):
        return None
    eligible |= certain
    if named:
        common["author"] = _by_author(rows, named)
        eligible |= common["author"]

    best_share = float(shares.max()) or 1.0
    by_words = shares / _F(best_share)
    match = keyword = by_words
    if meaning is not None:
        evidence = max(evidence, float(meaning.cosines.max()))
        # Until an entry has its vector, its keywords stand in for it.
        complete = meaning.embedded.all()
        common["meaning"] = (
            meaning.scaled if complete else np.where(meaning.embedded, meaning.scaled, by_words)
        )
        match = scaled(
            _F(tuning.KEYWORD_SHARE) * by_words + _F(tuning.MEANING_SHARE) * common["meaning"]
        )
        if floor is not None:
            # The best of some poor keyword matches must not weigh as much as a good one.
            keyword = np.where(matches > 1, shares, shares * _F(tuning.LONE_WORD))
            keyword /= _F(math.sqrt(best_share))
    priors = _priors(text)
    of_entries = Parts(
        common | {"keyword": keyword}, priors, np.minimum(match / _F(tuning.FAIR_MATCH), 1)
    )

    if meaning is None and len(terms) > 2:
        # With no meaning to go by, short remarks that have one word each would bury a long entry
        # that has them all.
        of_entries.values["complete"] = covered > 0.999

    of_turns = None
    dialogue = rows.dialogue
    if dialogue is not None:
        around = conversations.measure(rows, dialogue, terms, match, text)
        own = {"keyword": by_words, "complete": covered > 0.999}
        of_turns = Parts(common | around | own, priors, np.ones(rows.size, _F))
        if "speaker" in around:
            # Among so many sentences, an assistant's answers have a near one for any query.
            spoken = np.where(dialogue.turn, around["speaker"], _F(1))
            of_entries.values["speaker"] = spoken * of_entries.match
        answers = np.append(eligible, False)[dialogue.previous[:-1]]
        eligible |= answers | (around["nearby"] > 0)
    eligible &= rows.visible
    if query.close:
        eligible &= certain | ~_too_far(rows, covered, meaning, floor)
    if not eligible.any():
        return None
    return Signals(
        of_entries, of_turns, eligible, exact, certain, evidence, terms, covered, meaning, floor
    )
