"""The two plain rankers that Continuum must not fall behind. Each gives keys, best first."""

import math
from collections import Counter

import numpy as np

from continuum.text import terms

_K1, _B = 1.2, 0.75
_WINDOW, _STEP = 900, 800  # characters


def _ranked(corpus, scores):
    return [corpus.items[place].key for place in np.argsort(-scores, kind="stable")]


def bm25(corpus):
    """Textbook BM25 over Continuum's own terms. An entry that shares none is no hit."""
    counts = [Counter(terms.terms(item.text)) for item in corpus.items]
    lengths = np.array([each.total() for each in counts])
    norms = _K1 * (1 - _B + _B * lengths / lengths.mean())
    for question in corpus.questions:
        scores = np.zeros(len(counts))
        for term in set(terms.terms(question.text, query=True)):
            times = np.array([each[term] for each in counts])
            holders = np.count_nonzero(times)
            rarity = math.log(1 + (len(counts) - holders + 0.5) / (holders + 0.5))
            scores += rarity * times * (_K1 + 1) / (times + norms)
        yield _ranked(corpus, scores)[: np.count_nonzero(scores)]


def _windows(text):
    if len(text) <= 2 * _WINDOW - _STEP:
        return [text]
    span = len(text) - _WINDOW
    steps = math.ceil(span / _STEP)
    starts = (span * step // steps for step in range(steps + 1))
    return [text[start : start + _WINDOW] for start in starts]


def nearest(corpus, embedder):
    """The cosine of each entry's best window, with no floor."""
    windows = [embedder.embed(_windows(item.text)) for item in corpus.items]
    for vector in embedder.embed([question.text for question in corpus.questions]):
        yield _ranked(corpus, np.array([(each @ vector).max() for each in windows]))
