"""Rebuilds the sentence classifier's weights: `python -m training.train [DATA]`."""

import argparse
from collections import Counter
from pathlib import Path
from random import Random

import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.cached import CachedMiniLM
from continuum.search.embedding.onnx import _MINILM, _MINILM_GRAPH, _MINILM_REVISION, Source
from continuum.text import classifier
from continuum.text.classifier import LABELS, LEAD_INS, SHAPES, WIDTH, shape, tokens
from training import sources
from training.grammar import Grammar

DIMENSIONS, FILTERS, HIDDEN = 48, 160, 64
MINILM = 384  # dimensions
COMMON_WORDS = 5000  # from MiniLM's vocabulary, besides those of the examples
MEANING = 3  # the factor that words' vectors are stretched by
EPOCHS, BATCH, RATE, DECAY = 8, 64, 3e-3, 0.4
BACKGROUND = 4000  # sentences an epoch
LENGTHS = (8, 16, 40)  # a batch is padded to one of these numbers of words
DROPOUT, WORD_DROPOUT, SMOOTHING = 0.25, 0.03, 0.04
VECTOR_SHARE = 0.5  # in full, the vector makes false findings of any sentence on a favoured topic
FREQUENT_WORDS, LOOSENESS, RUN_STEP = 250, 0.3, 1 / 32  # of the regression
EMBEDDING_STEP = 1 / 48  # its values are rounded to this, so that they compress


def vocabulary(examples):
    """The words that occur twice, and common English ones, whose vectors carry over to them."""
    counts = Counter(token.lower() for each in examples for token in tokens(each.text))
    files = Source(_MINILM, _MINILM_GRAPH, _MINILM_REVISION).files(configured=False)
    ranks = sources.read_json(Path(files.tokenizer))["model"]["vocab"]
    common = [w for w in sorted(ranks, key=ranks.get) if w.isascii() and w.isalpha() and w[1:]]
    seen = [w for w, n in counts.items() if n > 1 and (w.isalpha() or w in "?,:;={(")]
    return [*SHAPES, *sorted({*seen, *common[:COMMON_WORDS]})], counts


def forward(weights, meanings, words, vectors, key):
    """As the classifier, for a batch that is padded with edges, and with dropout."""
    # A word's row is a projection of its MiniLM vector, plus what the examples add to it.
    embedded = meanings[words] @ weights["projection"] + weights["own"][words]
    count = words.shape[1] - WIDTH + 1
    windows = jnp.concatenate([embedded[:, n : n + count] for n in range(WIDTH)], axis=2)
    is_inside = jnp.arange(count) < (words > 0).sum(1, keepdims=True) + WIDTH - 1
    found = jnp.where(is_inside[..., None], windows @ weights["filters"], -jnp.inf).max(1)
    phrases = jax.nn.relu(found + weights["filter_bias"])
    phrases *= jax.random.bernoulli(key, 1 - DROPOUT, phrases.shape) / (1 - DROPOUT)
    hidden = phrases @ weights["hidden"] + weights["hidden_bias"]
    hidden = jnp.stack([hidden, hidden + vectors @ weights["vector"]])
    return jax.nn.relu(hidden) @ weights["output"] + weights["output_bias"]


def loss(weights, meanings, words, vectors, truth, key):
    """Over both ways of reading, without the vector and with it. A truth of -1 is not known."""
    outputs = forward(weights, meanings, words, vectors, key)
    stands = outputs[..., classifier.STANDS]
    heads = (
        jnp.stack([jnp.zeros_like(stands), stands], -1),
        outputs[..., classifier.LABEL],
        outputs[..., classifier.LEAD_IN],
    )
    total = 0
    for logits, answers in zip(heads, truth.T, strict=True):
        target = optax.smooth_labels(jax.nn.one_hot(answers, logits.shape[-1]), SMOOTHING)
        total += (optax.softmax_cross_entropy(logits, target) * (answers >= 0)).mean()
    return total


def initial(words, random):
    outputs = 1 + len(LABELS) + len(LEAD_INS)
    sizes = {
        "projection": (MINILM, DIMENSIONS),
        "filters": (WIDTH * DIMENSIONS, FILTERS),
        "hidden": (FILTERS, HIDDEN),
        "output": (HIDDEN, outputs),
    }
    zeros = {
        "own": (words, DIMENSIONS),
        "vector": (MINILM, HIDDEN),
        "filter_bias": FILTERS,
        "hidden_bias": HIDDEN,
        "output_bias": outputs,
    }
    weights = {name: random.normal(0, size[0] ** -0.5, size) for name, size in sizes.items()}
    weights |= {name: np.zeros(size) for name, size in zeros.items()}
    return {name: jnp.asarray(each, jnp.float32) for name, each in weights.items()}


def encoded(examples, words, counts, random):
    """Each token's row, or by chance that of its shape.

    Rare words are swapped most, so that the network learns to read around words that it lacks.
    """
    rows = {word: row for row, word in enumerate(words)}
    matrix = np.zeros((len(examples), LENGTHS[-1] + 2 * (WIDTH - 1)), np.int32)
    for line, example, luck in zip(matrix, examples, random.random(matrix.shape), strict=True):
        for place, token in enumerate(tokens(example.text)[: LENGTHS[-1]], WIDTH - 1):
            word = token.lower()
            stays = word in rows and luck[place] > WORD_DROPOUT + 1 / (4 + counts[word])
            line[place] = rows[word if stays else shape(token)]
    return matrix


def answers(examples):
    """For each head, the place of the right answer among its outputs, or -1."""
    heads = ((None, False, True), (None, *LABELS), (None, *LEAD_INS))
    given = ((each.stands, each.label, each.lead_in) for each in examples)
    return np.array([list(map(tuple.index, heads, each)) for each in given]) - 1


def batches(rows, random):
    """One epoch's, as the examples' places and the width that they need."""
    groups = np.searchsorted(LENGTHS, (rows > 0).sum(1))
    found = []
    for group, length in enumerate(LENGTHS):
        places = random.permutation(np.flatnonzero(groups == group))
        whole = places[: len(places) // BATCH * BATCH].reshape(-1, BATCH)
        found += [(batch, length + 2 * (WIDTH - 1)) for batch in whole]
    return [found[n] for n in random.permutation(len(found))]


def new_grammar(words, counts):
    return Grammar(Random(0), [word for word in words if word.isalpha() and counts[word] < 10])


def packed(words):
    return np.frombuffer(" ".join(words).encode(), np.uint8)


def regression(written, background, words, counts):
    """The weights of runs of words, from one epoch's sentences."""
    idle = Random(0).sample(background, min(BACKGROUND, len(background)))
    examples = [*written, *new_grammar(words, counts).examples(written), *idle]
    examples = [each for each in examples if each.stands is not None]
    frequent = {word for word, _ in counts.most_common(FREQUENT_WORDS)}
    binarizer = MultiLabelBinarizer(classes=range(classifier.BUCKETS), sparse_output=True)
    matrix = binarizer.fit_transform([classifier.runs(each.text, frequent) for each in examples])
    model = LogisticRegression(C=LOOSENESS, solver="liblinear", fit_intercept=False, random_state=0)
    weights = model.fit(matrix, [each.stands for each in examples]).coef_[0]
    rounded = np.round(weights / RUN_STEP) * RUN_STEP
    return {"runs": rounded.astype(np.float16), "frequent": packed(sorted(frequent))}


def fit(written, background, words, counts):
    """The weights, and the embedding that they come to."""
    random, model = np.random.default_rng(0), CachedMiniLM()
    meanings = model.embed(words)
    meanings = (meanings - meanings.mean(0)) * MEANING
    meanings[: len(SHAPES)] = 0
    meanings = jnp.asarray(meanings)
    embedded = model.embed([each.text for each in written])
    grammar, plan = new_grammar(words, counts), []
    for epoch in range(EPOCHS):
        idle = Random(epoch).sample(background, min(BACKGROUND, len(background)))
        examples = [*written, *grammar.examples(written), *idle]
        vectors = np.zeros((len(examples), MINILM), np.float32)  # only the written get one
        vectors[: len(written)] = embedded
        rows, truth = encoded(examples, words, counts, random), answers(examples)
        plan += [(rows[at, :width], vectors[at], truth[at]) for at, width in batches(rows, random)]
    optimizer = optax.adamw(optax.cosine_onecycle_schedule(len(plan), RATE), weight_decay=DECAY)

    @jax.jit
    def step(weights, state, meanings, words, vectors, truth, number):
        gradient = jax.grad(loss)(weights, meanings, words, vectors, truth, jax.random.key(number))
        updates, state = optimizer.update(gradient, state, weights)
        return optax.apply_updates(weights, updates), state

    weights = initial(len(words), random)
    state = optimizer.init(weights)
    for number, batch in enumerate(plan):
        weights, state = step(weights, state, meanings, *batch, number)
    return weights, meanings @ weights.pop("projection") + weights.pop("own")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of the public sets")
    data = parser.parse_args().data
    public = dict.fromkeys(sources.public(data) if data else ())
    examples = [*sources.own(), *sources.lead_ins(), *public]
    words, counts = vocabulary(examples)
    # Ours count twice, being labelled one by one. Scarce sorts count more too.
    scarce = [each for each in examples if each.label == "event" or each.stands is None]
    written = [*examples, *sources.own(), *2 * [*scarce, *sources.lead_ins()]]
    background = list(sources.background(data)) if data else []
    weights, rows = fit(written, background, words, counts)
    saved = {name: np.asarray(each, np.float16) for name, each in weights.items()}
    saved["embedding"] = np.round(np.asarray(rows) / EMBEDDING_STEP).astype(np.int8)
    saved["filters"] = np.hstack(np.split(weights["filters"] * EMBEDDING_STEP, WIDTH)).astype(
        np.float16
    )
    saved["vector"] *= VECTOR_SHARE
    saved["words"] = packed(words)
    saved |= regression(examples, background, words, counts)
    np.savez_compressed(classifier.WEIGHTS, **saved)


if __name__ == "__main__":
    main()
