"""Tells what kind of thing a sentence says, with a small neural network. `training/` rebuilds it.

It is a convolution over words: each filter looks for a phrase such as "from now on" or "let's use"
anywhere in the sentence, and a hidden layer weighs the phrases against each other. MiniLM's vector
is an optional input to that layer. Whether a sentence stands is also put to a logistic regression
on its runs of words, which errs on other sentences than the network does.

It reads one English sentence, so it cannot tell who is speaking: the caller must leave out pasted
text and role-play.
"""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from math import exp
from pathlib import Path
from typing import TYPE_CHECKING, cast
from zlib import crc32

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

KINDS = ("preference", "correction", "decision", "fact", "pattern")
LABELS = (*KINDS, "event", "nothing")
LEAD_INS = ("own", "pasted", "play", "ghost", "preamble", "commission")
# The network's outputs: whether the sentence stands, its label, and what it leads in to.
STANDS, LABEL, LEAD_IN = 0, slice(1, 1 + len(LABELS)), slice(1 + len(LABELS), None)
WEIGHTS = Path(__file__).with_name("classifier.npz")
WIDTH = 4  # the words that a filter sees at once
MOST_WORDS = 64
_LONGEST = 16 * MOST_WORDS  # characters
BUCKETS = 2**17
BAR = 0.7  # for a standing line
_SURE_PREFERENCE = 0.75  # as a share of `lasting`
# The vocabulary opens with these: the space around a sentence, and stand-ins for unknown words.
SHAPES = ("<edge>", "<quote>", "<code>", "<number>", "<name>", "<ed>", "<ng>", "<ly>", "<word>")
_WORD_LISTS = ("words", "frequent")
_TOKEN = re.compile(r'\w+(?:[./]\w+)*|[?,:;={(]|["\u201c][^"\u201d]{1,200}.|`[^`]{1,200}`')


@dataclass(frozen=True)
class Scores:
    """The probability of each label, and the network's log odds that the sentence stands."""

    sentence: str
    labels: dict[str, float]
    odds: float

    @cached_property
    def standing(self) -> float:
        """The probability that it should stand in every prompt, by both models."""
        return 1 / (1 + exp(-(self.odds + _network().odds_of_runs(self.sentence)) / 2))

    @property
    def worth(self) -> float:
        """The probability that the sentence is worth finding again: a prior for ranking."""
        return 1 - self.labels["nothing"]

    @property
    def lasting(self) -> float:
        """The probability that it is of one of the five kinds that stay true."""
        return sum(self.labels[kind] for kind in KINDS)

    @property
    def kind(self) -> str:
        """The likeliest of those five. A doubtful preference counts as a fact.

        Preferences come first in a prompt and never cool, so a wrong one pushes out a right one.
        """
        kind = max(KINDS, key=self.labels.__getitem__)
        is_doubtful = kind == "preference" and self.labels[kind] < _SURE_PREFERENCE * self.lasting
        return "fact" if is_doubtful else kind

    @property
    def stands(self) -> bool:
        return self.standing > BAR


def tokens(sentence: str) -> list[str]:
    """Its first words and marks. A quotation or a path is one token."""
    plain = sentence[:_LONGEST].replace("'", "").replace("\u2019", "")
    return _TOKEN.findall(plain)[:MOST_WORDS]


def shape(token: str) -> str:
    """The one of `SHAPES` that stands in for a token."""
    if not token.isalpha():
        return (
            "<quote>" if token[0] in '"\u201c' else "<number>" if token[0].isdigit() else "<code>"
        )
    if not token.islower():
        return "<name>"
    return f"<{token[-2:]}>" if token.endswith(("ed", "ing", "ly")) else "<word>"


def runs(sentence: str, frequent: Container[str]) -> list[int]:
    """The buckets of its runs of words: as they are, and with shapes for all but frequent words."""
    found = tokens(sentence)
    words = ["^", *map(str.lower, found), "$"]
    form = [
        "^",
        *(each.lower() if each.lower() in frequent else shape(each) for each in found),
        "$",
    ]
    texts = {
        " ".join(row[start : start + size])
        for row, sizes in ((words, (1, 2, 3)), (form, (2, 3, 4)))
        for size in sizes
        for start in range(len(row) - size + 1)
    }
    return sorted({crc32(text.encode(errors="replace")) % BUCKETS for text in texts})


class _Network:
    def __init__(self) -> None:
        import numpy as np

        with np.load(WEIGHTS) as file:
            words, frequent = (file[name].tobytes().decode().split() for name in _WORD_LISTS)
            numbers = set(file.files).difference(_WORD_LISTS)
            self._weights = {name: file[name].astype(np.float32) for name in numbers}
        self._frequent = frozenset(frequent)
        self._rows = {word: WIDTH * place for place, word in enumerate(words)}
        # What each word adds to each filter at each place of a window. With this table a sentence
        # needs no product of matrices, for which NumPy may wake threads.
        embedding, filters = self._weights.pop("embedding"), self._weights.pop("filters")
        self._table = (embedding @ filters).reshape(WIDTH * len(words), -1)
        self._places = np.arange(WIDTH)[:, None]
        self._windows = self._places + np.arange(MOST_WORDS + WIDTH)

    def odds_of_runs(self, sentence: str) -> float:
        """Every sentence has the run "^", whose weight is the bias."""
        return float(self._weights["runs"][runs(sentence, self._frequent)].sum())

    def outputs(self, sentence: str, vector: NDArray[np.float32] | None = None) -> list[float]:
        import numpy as np

        rows, weights, edge = self._rows, self._weights, [0] * (WIDTH - 1)
        words = [rows.get(token.lower()) or rows[shape(token)] for token in tokens(sentence)]
        windows = np.array(edge + words + edge)[self._windows[:, : len(words) + WIDTH - 1]]
        found = self._table.take(windows + self._places, axis=0).sum(axis=0).max(axis=0)
        hidden = np.maximum(found + weights["filter_bias"], 0).dot(weights["hidden"])
        hidden += weights["hidden_bias"]
        if vector is not None:
            if vector.shape != (size := len(weights["vector"]),):
                raise ValueError(f"expected MiniLM's {size} dimensions, not {vector.shape}")
            hidden += vector.dot(weights["vector"])
        outputs = np.maximum(hidden, 0).dot(weights["output"]) + weights["output_bias"]
        return cast("list[float]", outputs.tolist())


_network = cache(_Network)


@lru_cache(maxsize=1024)
def _outputs(sentence: str) -> list[float]:
    """A new message is read for its frames, for its findings and for the index."""
    return _network().outputs(sentence)


def _softmax(names: tuple[str, ...], logits: list[float]) -> dict[str, float]:
    odds = list(map(exp, logits))
    total = sum(odds)
    return {name: each / total for name, each in zip(names, odds, strict=True)}


def classify(sentence: str, vector: NDArray[np.float32] | None = None) -> Scores:
    """Scores a sentence. `vector` is its unit vector from MiniLM; with another embedder, None."""
    read = sentence[:_LONGEST].strip()
    outputs = _outputs(read) if vector is None else _network().outputs(read, vector)
    return Scores(sentence, _softmax(LABELS, outputs[LABEL]), outputs[STANDS])


def lead_in(sentence: str) -> dict[str, float]:
    """The probability of each of `LEAD_INS`: what the sentence makes of the words around it.

    "Is this a scam?" announces "pasted" text, "You be the waiter" a "play", and "Draw a lighthouse"
    a "commission", whose details bind nothing else.
    """
    return _softmax(LEAD_INS, _outputs(sentence[:_LONGEST].strip())[LEAD_IN])
