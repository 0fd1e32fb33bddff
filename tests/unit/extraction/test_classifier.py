import numpy as np
import pytest

from continuum.text.classifier import LABELS, WEIGHTS, classify


@pytest.mark.parametrize("text", ["", "?!", "Привет", "\ud800", "word " * 5000], ids=range(5))
def test_any_text_gets_a_probability_for_each_label(text):
    scores = classify(text)
    assert tuple(scores.labels) == LABELS
    assert sum(scores.labels.values()) == pytest.approx(1, abs=1e-5)
    assert not scores.stands


def test_words_alone_tell_a_taste_from_a_request():
    taste, request = classify("I prefer quiet hotels."), classify("What time is it in Lima?")
    assert taste.kind == "preference"
    assert taste.lasting > 0.5 > request.worth


def test_a_vector_of_another_size_is_refused():
    with pytest.raises(ValueError, match="384 dimensions"):
        classify("hello", np.zeros(8, np.float32))


def test_the_weights_are_small():
    assert WEIGHTS.stat().st_size < 500_000


@pytest.mark.parametrize(
    ("text", "stands"),
    [
        ("Never use `eval`.", True),
        ("Never edit config.yml.", True),
        ("I prefer meetings in the afternoon.", True),
        ("I'm vegan.", True),
        ("Speaking of team dynamics.", False),
        ("While I'm in Japan, always give prices in yen.", False),
        ("We're leaning towards Svelte.", False),
    ],
)
def test_what_stands(text, stands):
    assert classify(text).stands is stands
