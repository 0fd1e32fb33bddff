"""How alike entries are: by meaning where they have vectors, and by their words where not.

Entries on one subject are all alike, whichever point they make and whichever side they take. So
where an entry stands in a *crowd*, what the whole crowd shares is taken away, and the rest is
compared. Vectors also put a claim beside its denial, so those are told apart by their words.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from continuum import Settings
from continuum.engine.storage import Storage
from continuum.model.record import Record
from continuum.search.query import Found
from continuum.text import terms as analyzer
from coordinator.promotion.cosines import stretch

Array = np.ndarray[Any, Any]
READ = 1000  # characters of an entry that are compared word by word
# Fitted to the tuning set of the themes benchmark.
_CHANCE_WORD = 0.3
_SENTENCE = 6  # terms
_BREVITY = 0.15
# Fitted to the arguments benchmark.
CROWD_COSINE = 0.45  # from which another entry is in an entry's crowd
SUBJECT_COSINE = 0.3  # from which it then helps to tell what the crowd shares
LARGEST_CROWD = 200
FEWEST_IN_A_CROWD, _FULL_CROWD = 5, 12  # between these sizes, a crowd counts in part
_WORDS_WEIGHT = 1.5
_SAME_POINT = 0.3
_SAME_ANYWAY = 0.85  # a cosine; many copies of one point make a crowd too
_TINY = 1e-6  # keeps a divisor from 0
_CLAIM = re.compile(r"\b(?:should|must|is|are)(n['\u2019]t| not| never| no longer)?\b", re.I)
_PREDICATE = 40  # characters after a claim's verb in which its first term is looked for


def _claims(text: str) -> set[tuple[str, bool]]:
    """What a text says that something is or should be: each a term, and whether it is denied."""
    found = {
        (term, bool(verb[1]))
        for verb in _CLAIM.finditer(text)
        for term in analyzer.terms(text[verb.end() : verb.end() + _PREDICATE])[:1]
    }
    return {(term, denied) for term, denied in found if (term, not denied) not in found}


class Likeness:
    """How alike any two entries of a list are.

    Entries are known by their place in the list. 1 is just close enough to share a theme.
    """

    def __init__(
        self,
        texts: Sequence[str],
        vectors: Sequence[Array | None],
        settings: Settings,
        floor: float | None,
        *,
        crowds: bool = False,
    ) -> None:
        self._crowds = crowds
        self._settings = settings
        self._stretch = stretch(floor)
        self._terms = [set(analyzer.terms(text[:READ], query=True)) for text in texts]
        self._sizes = np.array([len(terms) or 1 for terms in self._terms], np.float32)
        self._holders: dict[str, list[int]] = defaultdict(list)
        for place, terms in enumerate(self._terms):
            for term in terms:
                self._holders[term].append(place)
        self._claims = [_claims(text[:READ]) for text in texts]
        self._claimants: dict[tuple[str, bool], list[int]] = defaultdict(list)
        for place, claims in enumerate(self._claims):
            for claim in claims:
                self._claimants[claim].append(place)
        self._embedded = np.array([each is not None for each in vectors])
        width = max((each.shape[1] for each in vectors if each is not None), default=0)
        self._matrix = np.zeros((len(texts), width), np.float32)
        for place, chunks in enumerate(vectors):
            if chunks is not None:
                whole = chunks.sum(axis=0)
                self._matrix[place] = whole / (np.linalg.norm(whole) or 1)
        self._rows: dict[int, Array] = {}

    def row(self, place: int) -> Array:
        """How close every entry is to this one."""
        if place not in self._rows:
            common = np.zeros(len(self._terms), np.float32)
            for term in self._terms[place]:
                common[self._holders[term]] += 1
            overlap = common / np.sqrt(self._sizes * self._sizes[place])
            # One word in common is chance, unless the texts have no other.
            chance = (common == 1) & (overlap < 1)
            closeness = np.where(chance, 0, overlap) / self._settings.theme_overlap
            if self._embedded[place]:
                meaning = self._meaning(place) - _CHANCE_WORD * overlap * chance
                meaning /= self._settings.theme_similarity
                if share := self.crowding(place):
                    apart = self._apart_from_crowd(place)
                    apart = np.where(meaning < 1, np.minimum(meaning, apart), apart)
                    copies = self._cosines(place) >= _SAME_ANYWAY
                    meaning = np.where(copies, meaning, meaning + share * (apart - meaning))
                closeness = np.where(self._embedded, meaning, closeness)
            for term, denied in self._claims[place]:
                closeness[self._claimants[term, not denied]] = 0
            self._rows[place] = closeness
        return self._rows[place]

    def _cosines(self, place: int) -> Array:
        """On MiniLM's scale."""
        cosines: Array = 1 - (1 - self._matrix @ self._matrix[place]) * self._stretch
        return cosines

    def _crowd(self, place: int) -> Array:
        """The places of the entry and the others on its subject."""
        cosines = self._cosines(place)
        nearest = np.argsort(-cosines)[:LARGEST_CROWD]
        crowd: Array = nearest[cosines[nearest] >= SUBJECT_COSINE]
        return crowd

    def crowding(self, place: int) -> float:
        """From 0 for an entry with few others on its subject, to 1 for one in a full crowd."""
        if not (self._crowds and self._embedded[place]):
            return 0.0
        beyond = int((self._cosines(place) >= CROWD_COSINE).sum()) - FEWEST_IN_A_CROWD
        return min(max(beyond / (_FULL_CROWD - FEWEST_IN_A_CROWD + 1), 0.0), 1.0)

    def _apart_from_crowd(self, place: int) -> Array:
        """How close every entry is to this one, in what sets the two apart from its crowd."""
        crowd, size = self._crowd(place), len(self._terms)
        places, terms = self._occurrences
        usage = np.bincount(terms[np.isin(places, crowd)], minlength=len(self._holders))
        restating = np.bincount(places, usage[terms] / len(crowd), size)
        meaning = self._own_meaning(place, crowd, restating)
        words = self._rare_words(place, np.log((usage + 0.5) / (len(crowd) + 1)))
        closeness: Array = (meaning + _WORDS_WEIGHT * words) / _SAME_POINT
        return closeness

    def _own_meaning(self, place: int, crowd: Array, restating: Array) -> Array:
        """Products of the vectors, each without the part that its subject explains.

        `restating` is how much of the crowd's common wording each entry has. Entries that spell
        their subject out ("We should abolish X, because...") are alike for that alone, so it is
        regressed out along with the crowd's mean. What remains is not scaled to length 1: an
        entry that says little beyond its subject is then close to no other.
        """
        excess = (restating - restating[crowd].mean()).astype(np.float32)
        mean = self._matrix[crowd].mean(axis=0)
        centred = self._matrix[crowd] - mean
        slope = excess[crowd] @ centred / max(excess[crowd] @ excess[crowd], _TINY)
        spread = np.square(centred - np.outer(excess[crowd], slope)).sum() / len(crowd)
        own = self._matrix[place] - mean - excess[place] * slope
        products: Array = self._matrix @ own - mean @ own - excess * (slope @ own)
        return products / max(float(spread), _TINY)

    @cached_property
    def _occurrences(self) -> tuple[Array, Array]:
        """Each use of a term: the entry's place, and the term's number."""
        holders = list(self._holders.values())
        places = np.fromiter((place for each in holders for place in each), np.intp)
        return places, np.repeat(np.arange(len(holders)), list(map(len, holders)))

    def _rare_words(self, place: int, rarity: Array) -> Array:
        """The cosine by words, each weighed by its rarity."""
        places, terms = self._occurrences
        size, vocabulary = len(self._terms), len(self._holders)
        weights = (rarity**2)[terms]
        own = np.bincount(terms[places == place], minlength=vocabulary)
        lengths = np.sqrt(np.bincount(places, weights, size) + _TINY)
        cosines: Array = np.bincount(places, weights * own[terms], size) / (
            lengths * lengths[place]
        )
        return cosines

    def _meaning(self, place: int) -> Array:
        """Cosines on MiniLM's scale. Those of very short texts run high, and are marked down."""
        cosines = self._cosines(place)
        shorter = np.minimum(np.minimum(self._sizes, self._sizes[place]), _SENTENCE)
        marked: Array = cosines * (shorter / _SENTENCE) ** _BREVITY
        return marked


async def measure(
    storage: Storage, records: Sequence[Record], crowd: Mapping[str, Found] | None = None
) -> Likeness:
    """Crowds count only with `crowd`: further entries, by id, which take the last places."""
    vectors = await storage.vectors(records)
    texts = [record.text for record in records]
    if crowd:
        ids = {record.id for record in records}
        others = [hit for name, hit in crowd.items() if name not in ids and hit.vector is not None]
        vectors += [hit.vector[None] for hit in others]
        texts += [hit.record.text for hit in others]
    floor = storage.inspection.unrelated()
    return Likeness(texts, vectors, storage.settings, floor, crowds=crowd is not None)
