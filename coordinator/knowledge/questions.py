"""Which debates bear on a topic, and which ask the same question.

Questions sound alike whatever they are about: to a model, "How long should an on-call shift be?" is
near to "How long should pages be cached?". So a cosine is marked down by the *form* that two topics
share, and topics are also compared by their *subjects*: what remains without the words of form.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from continuum import Kind
from continuum.engine.storage import Storage
from continuum.model import debates
from continuum.model.filters import Filters
from continuum.model.record import Record, digest
from continuum.search.query import Found, Query, trimmed
from continuum.text import terms
from continuum.text.sameness import containment, overlap, term_set
from coordinator.knowledge import consensus
from coordinator.promotion.cosines import on_one_scale

_FORM = """long often many much use used need require want time best better good keep try hold
    offer fit fits follow still enough now instead may must"""
_FORM_WORDS = terms.STOP_WORDS | frozenset(_FORM.split())
_CANDIDATES = 50
_COMPARED = 12  # debates whose subjects are embedded, to be compared with a topic
_READ = 600  # characters of a topic that its subject and form are taken from

# Fitted to the tuning set of the debates benchmark. Cosines are on MiniLM's scale.
_FORM_WEIGHT = 0.55  # the cosine that two topics would have for their form alone, if all were form
_RELATED = 0.37  # from which any text bears on a topic
# A debate needs less, unless so many are near that one would reach that by chance.
_RELATED_DEBATE, _CROWD, _ABOVE_THE_CROWD = 0.28, 10, 0.14
_BESIDE_THE_BEST = 0.75  # the share of the nearest debate's nearness that another needs
# Two debates on one question are nearer than their neighbours are to them, by a margin.
_NEIGHBOURS, _MARGIN = 3, 0.03
_NEIGHBOURHOOD = 0.3, 0.5  # the least and the most that a neighbour's cosine counts for
# Topics that share this much form differ in one slot, and are judged by what is in it.
_ONE_FRAME, _SAME_SUBJECT, _MOST_LOST = 0.6, 0.5, 0.15
# Shares of terms, which decide alone where there are no vectors.
_SAME_TERMS = 0.7
_COVERED, _COVERED_WITHOUT_VECTORS = 0.75, 0.4

# By embedder, and then by a text's hash. Every prompt asks again about the same few debates.
_vectors: WeakKeyDictionary[object, LRUCache[str, Any]] = WeakKeyDictionary()
_rivals: WeakKeyDictionary[object, LRUCache[object, list[str]]] = WeakKeyDictionary()  # by memory
_KEPT = 4096


async def _vector(storage: Storage, text: str) -> Any:
    """The text's unit vector, or None if there is no embedder that can read it."""
    if (model := await storage.embedding.ready()) is None:
        return None
    known, name = _vectors.setdefault(model, LRUCache(_KEPT)), digest(text)
    if (vector := known.get(name)) is None:
        vector = await storage.embedding.query(text)
        if model is storage.embedding.model:
            known[name] = vector
    return vector


def subject(text: str) -> str:
    """The text without the words that any question has. It is left whole if no others remain."""
    # Scripts without spaces have no words to take out, and `words` would drop them.
    kept = [word for word in text.split() if _bare(word) not in _FORM_WORDS or word.isupper()]
    return " ".join(word.strip("?.,!:;") for word in kept).strip() or text


def _bare(word: str) -> str:
    return terms.fold(word.strip("?.,!:;").replace("\u2019", "'"))


class Topic(NamedTuple):
    """What to search for. `vector` is the mean of the whole text's and its subject's."""

    text: str
    subject: str
    vector: Any
    length: float  # of that mean, before it was scaled to 1

    @classmethod
    async def of(cls, storage: Storage, text: str) -> "Topic":
        text = trimmed(text)
        about = subject(text)
        whole, bare = [await _vector(storage, each) for each in (text, about)]
        if whole is None or bare is None:
            return cls(text, about, None, 1.0)
        mean = (whole + bare) / 2
        length = float(mean @ mean) ** 0.5
        return cls(text, about, mean / length, length)

    def query(self, filters: Filters, limit: int) -> Query:
        return Query(self.subject, filters, limit, vector=self.vector, floor=False, pool=True)

    def cosine(self, storage: Storage, hit: Found) -> float:
        """The mean of the hit's cosines with the text and its subject, or 0 without vectors."""
        return 0 if hit.cosine is None else float(on_one_scale(storage, hit.cosine * self.length))

    def nearness_by_words(self, hit: Found) -> float:
        if hit.cosine is None:
            return max(hit.coverage / _COVERED_WITHOUT_VECTORS, hit.certain)
        return hit.certain or hit.coverage >= _COVERED

    def nearness(self, storage: Storage, hit: Found) -> float:
        """1 is just near enough to bear on the topic."""
        return max(self.cosine(storage, hit) / _RELATED, self.nearness_by_words(hit))


async def _nearest(
    storage: Storage, namespace: str, topic: Topic, *, archived: bool
) -> list[Found]:
    filters = Filters(kinds=frozenset({Kind.CONSENSUS}), archived=archived)
    owners = [consensus.shared(namespace)]
    return await storage.search(namespace, owners, topic.query(filters, _CANDIDATES))


def _shared_form(topic: str, other: str) -> float:
    """The share of their pairs of words that both have, and that hold a word of form.

    It is 0 if one subject lies within the other, since then more than the form is shared.
    """
    if containment(_terms_of(topic), _terms_of(other)) == 1:
        return 0
    one, two = _word_pairs(topic), _word_pairs(other)
    shared = sum(not pair[0] or not _FORM_WORDS.isdisjoint(pair) for pair in one & two)
    return shared / math.sqrt(len(one) * len(two) or 1)


@lru_cache(maxsize=1024)
def _word_pairs(topic: str) -> frozenset[tuple[str, str]]:
    """The first word is paired with "", so that a shared opening counts."""
    return frozenset(pairwise(["", *map(_bare, topic[:_READ].split())]))


@lru_cache(maxsize=1024)
def _terms_of(topic: str) -> frozenset[str]:
    return term_set(subject(topic[:_READ]))


def _beyond_form(cosine: float, topic: str, other: str) -> float:
    """A cosine without the part that the two topics' form explains. 1 stays 1."""
    explained = _FORM_WEIGHT * _shared_form(topic, other)
    return (cosine - explained) / (1 - explained)


async def related(storage: Storage, namespace: str, topic: Topic) -> list[Record]:
    """The records of the debates that bear on a topic, nearest first, archived ones too."""
    found = await _nearest(storage, namespace, topic, archived=True)
    found.sort(key=lambda hit: -topic.cosine(storage, hit))
    crowd = topic.cosine(storage, found[_CROWD - 1]) if len(found) >= _CROWD else 0
    bar = min(max(crowd + _ABOVE_THE_CROWD, _RELATED_DEBATE), _RELATED)
    near = []
    for place, hit in enumerate(found):
        nearness = topic.nearness_by_words(hit)
        if hit.cosine is not None and place < _COMPARED:
            nearness = max(nearness, await _cosine_with_debate(storage, topic, hit) / bar)
        near.append((nearness, hit.record))
    near.sort(key=lambda pair: (pair[0], pair[1].position), reverse=True)
    least = max(1, _BESIDE_THE_BEST * near[0][0]) if near else 1
    return [record for nearness, record in near if nearness >= least]


async def _cosine_with_debate(storage: Storage, topic: Topic, hit: Found) -> float:
    """Half is that of the two subjects, since a long answer drowns the question in a record."""
    asked, cosine = trimmed(debates.topic_of(hit.record)), topic.cosine(storage, hit)
    if (subjects := await _cosine_of_subjects(storage, topic.text, asked)) is not None:
        cosine = (cosine + subjects) / 2
    return _beyond_form(cosine, topic.text, asked)


async def _cosine_of_subjects(storage: Storage, *topics: str) -> float | None:
    one, other = [await _vector(storage, subject(each)) for each in topics]
    return None if one is None or other is None else float(on_one_scale(storage, one @ other))


def newest_first(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record.created_at, record.position), reverse=True)


async def rivals(storage: Storage, records: Sequence[Record]) -> list[list[str]]:
    """For each consensus record, the ids of the debates that `same_as` finds, archived ones too.

    Every prompt asks about the same few, so the answers are kept until another debate is committed.
    """
    if not records:
        return []
    namespace, filters = records[0].namespace, Filters(kinds=frozenset({Kind.CONSENSUS}))
    listed = storage.records(namespace, [consensus.shared(namespace).id], filters, reverse=True)
    newest = await anext(listed, records[0])
    known, found = _rivals.setdefault(storage.tiers, LRUCache(_KEPT)), []
    for record in records:
        name = (record.id, record.version, newest.id, newest.version)
        if (ids := known.get(name)) is None:
            same = await same_as(storage, record, archived=True)
            ids = [debates.verdict_of(each) or "" for each in same]
            if not storage.embedding.overdue:
                known[name] = ids
        found.append(ids)
    return found


async def same_as(storage: Storage, record: Record, *, archived: bool = False) -> list[Record]:
    """The other standing debates that ask what this one does, newest first.

    `record` is a debate's consensus record, which need not be stored yet.
    """
    topic = trimmed(debates.topic_of(record))
    asked = Topic(topic, subject(topic), await _vector(storage, trimmed(record.text)), 1.0)
    found = await _nearest(storage, record.namespace, asked, archived=archived)
    found = [hit for hit in found if hit.record.key != record.key]
    bars, same = _bars(storage, asked, found), []
    for hit in found:
        other, cosine = trimmed(debates.topic_of(hit.record)), asked.cosine(storage, hit)
        bar = bars.get(hit.record.id, math.inf)
        if _shared_form(topic, other) >= _ONE_FRAME:
            is_same = cosine >= bar and await _one_subject(storage, topic, other, cosine)
        else:
            same_words = overlap(_terms_of(topic), _terms_of(other)) >= _SAME_TERMS
            is_same = same_words or _beyond_form(cosine, topic, other) >= bar
        if is_same:
            same.append(hit.record)
    return newest_first(same)


async def _one_subject(storage: Storage, topic: str, other: str, cosine: float) -> bool:
    """Whether two topics in one frame differ by a synonym, as "a free tier" and "a free plan" do.

    Their subjects must be near. So are "frontend framework" and "backend framework", but their
    answers take those apart, which shows in `cosine`, that of the whole records.
    """
    subjects = await _cosine_of_subjects(storage, topic, other)
    return subjects is not None and _SAME_SUBJECT <= subjects <= cosine + _MOST_LOST


def _bars(storage: Storage, asked: Topic, found: Sequence[Found]) -> dict[str, float]:
    """By id, the cosine from which each debate that has a vector asks the same question.

    No one cosine serves: two questions about APIs are nearer than two wordings of one about
    farming. So the bar is the mean cosine that each of the two has with its nearest neighbours,
    plus a margin, as in cross-domain similarity local scaling (CSLS). A neighbour
    counts only up to a limit, or a question that is often debated would raise its own bar.
    """
    embedded = [hit for hit in found if hit.cosine is not None and hit.vector is not None]
    if not embedded:
        return {}
    import numpy as np  # slow to import

    vectors = np.array([asked.vector, *(hit.vector for hit in embedded)], np.float32)
    cosines = on_one_scale(storage, vectors @ vectors.T)
    np.fill_diagonal(cosines, 0)
    padded = np.pad(cosines, ((0, 0), (0, _NEIGHBOURS)))  # there may be fewer debates
    own, *others = np.sort(padded)[:, -_NEIGHBOURS:].clip(*_NEIGHBOURHOOD).mean(axis=1).tolist()
    pairs = zip(embedded, others, strict=True)
    return {hit.record.id: (own + other) / 2 + _MARGIN for hit, other in pairs}
