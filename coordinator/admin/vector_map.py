"""A flat map of vectors: near texts lie together, in groups named by their own words. Pure."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from continuum.text.terms import STOP_WORDS

Matrix = NDArray[np.float32]
_MOST_GROUPS = 16
_NEIGHBOURS = 12
_STEPS = 250
_GAP = 0.02
_LABEL_WORDS = 3
_WORD = re.compile(r"[^\W\d_]{3,24}")


class Chart(NamedTuple):
    """For each text a place, within 0 to 1, and a group. Group 0 is the largest."""

    places: list[tuple[float, float]]
    groups: list[int]
    labels: list[str]


def chart(texts: Sequence[str], vectors: Matrix) -> Chart:
    """`vectors` has one row for each text. The same input always gives the same chart."""
    if len(texts) < 2:
        return Chart([(0.5, 0.5)] * len(texts), [0] * len(texts), _labels(texts, [0] * len(texts)))
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    places = _layout(unit @ unit.T)
    groups = _groups(places)
    low, extent = places.min(axis=0), np.ptp(places, axis=0)
    scaled = np.where(extent > 1e-6, (places - low) / np.maximum(extent, 1e-6), 0.5)
    return Chart(
        [(round(x, 4), round(y, 4)) for x, y in _spread(scaled).tolist()],
        groups,
        _labels(texts, groups),
    )


def _squared_distances(left: Matrix, right: Matrix) -> Matrix:
    across, down = (np.subtract.outer(left[:, axis], right[:, axis]) for axis in (0, 1))
    distances: Matrix = across * across + down * down
    return distances


def _layout(similar: Matrix) -> Matrix:
    """t-SNE over each text's nearest neighbours, started from the two principal components."""
    size = len(similar)
    rank = np.argsort(np.argsort(2 * np.eye(size) - similar, axis=1, kind="stable"), axis=1)
    near = min(_NEIGHBOURS, max(1, size // 5))
    pull = np.where(rank < near, np.exp(5 * similar), 0).astype(np.float32)
    pull /= pull.sum(axis=1, keepdims=True)
    pull = (pull + pull.T) / (2 * size)
    centred = similar - similar.mean(axis=0) - similar.mean(axis=1)[:, None] + similar.mean()
    # Equal texts would otherwise start, and stay, on one spot.
    jitter = np.random.default_rng(0).normal(0, 1e-3, (size, 2))
    places: Matrix = (0.1 * np.linalg.eigh(centred)[1][:, -2:] + jitter).astype(np.float32)
    speed = np.zeros_like(places)
    for step in range(_STEPS):
        closeness = 1 / (1 + _squared_distances(places, places))
        np.fill_diagonal(closeness, 0)
        eagerness = 4 if step < _STEPS // 3 else 1
        force = (eagerness * pull - closeness / closeness.sum()) * closeness
        speed = 0.8 * speed - size / 4 * (force.sum(axis=1)[:, None] * places - force @ places)
        places = places + speed
    return places


def _spread(places: Matrix) -> Matrix:
    """Nudge apart the places that would hide each other."""
    places = places + np.random.default_rng(0).normal(0, _GAP / 10, places.shape).astype(np.float32)
    for _ in range(30):
        distances = np.sqrt(_squared_distances(places, places)) + np.eye(len(places), dtype="f4")
        push = np.maximum(_GAP / np.maximum(distances, 1e-4) - 1, 0) / 3
        places = np.clip(places + push.sum(axis=1)[:, None] * places - push @ places, -0.1, 1.1)
    low, high = np.minimum(places.min(axis=0), 0), np.maximum(places.max(axis=0), 1)
    spread: Matrix = (places - low) / (high - low)
    return spread


def _groups(places: Matrix) -> list[int]:
    """k-means, with the number of groups that sets them apart most clearly."""
    counts = range(2, min(_MOST_GROUPS, len(places) // 3) + 1)
    tries = (_k_means(places, count) for count in counts)
    best = max(tries, key=lambda tried: tried[0], default=(0.0, [0] * len(places)))[1]
    order = {group: n for n, (group, _) in enumerate(Counter(best).most_common())}
    return [order[group] for group in best]


def _k_means(places: Matrix, count: int) -> tuple[float, list[int]]:
    """A silhouette score, and each place's group."""
    centres = places[:1].copy()
    while len(centres) < count:
        farthest = _squared_distances(places, centres).min(axis=1).argmax()
        centres = np.vstack([centres, places[farthest]])
    for _ in range(25):
        groups = _squared_distances(places, centres).argmin(axis=1)
        for group in np.unique(groups):
            centres[group] = places[groups == group].mean(axis=0)
    own, other = np.sqrt(np.sort(_squared_distances(places, centres), axis=1)[:, :2]).T
    return float(np.mean(1 - own / np.maximum(other, 1e-9))), groups.tolist()


def _labels(texts: Sequence[str], groups: Sequence[int]) -> list[str]:
    """For each group, the words that are common in it and rare outside."""
    within: list[Counter[str]] = [Counter() for _ in set(groups)]
    for text, group in zip(texts, groups, strict=True):
        within[group].update(set(_WORD.findall(text.casefold())) - STOP_WORDS)
    everywhere = sum(within, Counter[str]())

    def label(words: Counter[str]) -> str:
        weights = {word: math.sqrt(n) * n / (everywhere[word] + 1) for word, n in words.items()}
        ranked = sorted(weights, key=lambda word: (-weights[word], -len(word), word))
        return ", ".join(ranked[:_LABEL_WORDS])

    return [label(words) for words in within]
