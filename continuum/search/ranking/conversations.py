"""The signals of a turn that come from the conversation around it."""

import numpy as np

from continuum.search import traits
from continuum.search.ranking import keywords, tuning
from continuum.search.ranking.keywords import Term
from continuum.search.ranking.rows import Array, Dialogue, Rows
from continuum.search.traits import Trait

_F = np.float32

# By an entry's size: 0 up to the usual length, and 1 from ten times that.
LONG = np.clip(np.log10(keywords.LENGTHS / keywords.USUAL_TERMS), 0, 1).astype(_F)


def scaled(values: Array) -> Array:
    """In place, so that the highest is 1."""
    values /= values.max() or 1
    return values


def measure(
    rows: Rows, dialogue: Dialogue, terms: list[Term], match: Array, text: str
) -> dict[str, Array]:
    """`match` is how well each row matches by itself."""
    previous, following = dialogue.previous[:-1], dialogue.following[:-1]
    wordy, assistant = _speakers(rows)
    # Between equals, a turn makes sense only with those around it. An assistant's long answer
    # stands alone, and so does the request after it.
    padded_wordy = np.append(wordy, _F(0))
    equals = 1 - np.maximum(wordy, np.maximum(padded_wordy[previous], padded_wordy[following]))
    padded = np.append(match, _F(0))
    asked = np.append(match * (rows.column("traits") & Trait.ASKS.value), _F(0))
    best = np.zeros(dialogue.talks + 1, _F)
    np.maximum.at(best, dialogue.talk, match)
    values = {
        "nearby": _nearby_keywords(dialogue, rows.size, terms),
        "topic": _topic(dialogue, terms) * equals,
        "conversation": best[dialogue.talk],
        "answer": asked[previous] * equals,
        "thread": padded[dialogue.earlier[:-1]] * equals,
        "reply": padded[following] + padded[dialogue.later[:-1]],
        "opening": _opening(dialogue, rows.size) * equals,
    }
    if traits.asks_about_oneself(text):
        values["speaker"] = np.where(assistant, _F(0), 1 - wordy)
    elif not traits.asks_about_the_other(text):
        values["speaker"] = 1 - wordy
    return values


def _speakers(rows: Rows) -> tuple[Array, Array]:
    """For each row, how wordy its author is from 0 to 1, and whether that is an assistant."""
    wordy = np.zeros(rows.size, _F)
    assistant = np.zeros(rows.size, np.bool_)
    for segment, span in rows.each():
        if not segment.dialogues:
            continue
        authors, visible = segment.column("author"), rows.visible[span]
        lengths = np.bincount(authors, LONG[segment.column("size")] * visible)
        means = lengths / np.maximum(np.bincount(authors, visible), 1)
        wordy[span] = np.minimum(means / tuning.WORDY, 1)[authors]
        for name in traits.ASSISTANTS:
            code = segment.authors.get(name) or segment.authors.get(name.title())
            if code:
                assistant[span] |= authors == code
    return wordy, assistant


def _opening(dialogue: Dialogue, size: int) -> Array:
    """News is told in the first turns."""
    opening = np.zeros(size + 1, _F)
    openers = np.flatnonzero(dialogue.turn & (dialogue.previous[:-1] == size))
    for share in tuning.OPENING:
        opening[openers] = share
        openers = dialogue.following[openers]
    return opening[:-1]


def _nearby_keywords(dialogue: Dialogue, size: int, terms: list[Term]) -> Array:
    """BM25 in which a turn has, more weakly, the terms of the turns around it."""
    scores, strongest = np.zeros((2, size + 1), _F)
    reach = ((dialogue.following, 0.7), (dialogue.previous, 0.5), (dialogue.later, 0.5))
    for term in terms:
        strongest[:] = 0
        strongest[term.rows] = term.strength
        for links, share in reach:
            near = links[term.rows]
            strongest[near] = np.maximum(strongest[near], term.strength * _F(share))
        scores += strongest * _F(term.rarity)
    return scaled(scores[:-1])


def _topic(dialogue: Dialogue, terms: list[Term]) -> Array:
    """BM25 of each whole conversation."""
    scores = np.zeros(dialogue.talks + 1, _F)
    for term in terms:
        times = np.bincount(dialogue.talk[term.rows], minlength=dialogue.talks + 1)
        times[0] = 0
        rarity = keywords.rarity(int((times > 0).sum()), dialogue.talks)
        scores += times * 2.2 / (times + 1.2) * rarity
    topic: Array = scaled(scores)[dialogue.talk]
    return topic


def leading(dialogue: Dialogue, scores: Array) -> Array:
    """The best turn of each conversation, so that one conversation does not fill the page."""
    best = np.zeros(dialogue.talks + 1, _F)
    np.maximum.at(best, dialogue.talk, scores)
    leads: Array = (scores > 0) & (scores == best[dialogue.talk])
    return leads
