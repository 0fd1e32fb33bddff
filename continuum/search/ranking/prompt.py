"""The order of a prompt's hits: by how well each matches, what it is worth, and who said it.

A search puts first what is most like its query. A prompt needs what the task would be done worse
without, and that is often a remark in passing, far from the task's words.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import numpy as np

from continuum.model.record import Record
from continuum.model.results import merit
from continuum.search import traits
from continuum.search.index.features import FULL_WORTH
from continuum.search.passages import NO_CLUES
from continuum.search.query import LONGEST_ANSWER, Found, Query
from continuum.search.ranking import pool, tuning
from continuum.search.ranking.ranker import Scored
from continuum.search.ranking.rows import Array, Rows
from continuum.search.vectors.exact import dots
from continuum.search.worth import Voice

_F = np.float32
_LAST = _F(1e-3)  # what is left of the fit of a row that goes to the end


def _is_among_people(rows: Rows) -> bool:
    """Whether users with different names have spoken."""
    for segment, _ in rows.each():
        names = segment.column("author")[segment.column("voice") == Voice.NAMED]
        if len(names) and names.min() != names.max():
            return True
    return False


def is_with_an_assistant(rows: Rows) -> bool:
    """Whether all talk is between one user and the assistant.

    The signals of a conversation then add nothing to a prompt, and take a tenth of its time.
    """
    authors = {name for segment, _ in rows.each() for name in segment.authors}
    return authors <= {"user", "assistant"} and bool(rows.column("voice").any())


def _is_talk_put_by_hand(rows: Rows) -> bool:
    """Whether most entries are messages that were stored with an author, and none by `observe`.

    They have no voice then, and only the search's score knows who said them.
    """
    dialogue = rows.dialogue
    return dialogue is not None and dialogue.turn.mean() > 0.5 and not rows.column("voice").any()


@lru_cache(maxsize=8)
def _weights(among_people: bool, by_hand: bool, replies_wanted: bool) -> dict[str, Array]:
    """Each signal's weight by voice."""
    rows = dict(tuning.PROMPT_WEIGHTS)
    rows["named"] = rows["among people" if among_people else "user"]
    rows["note"] = rows["among people" if by_hand else "note"]
    table = np.array([rows[voice.name.lower()] for voice in Voice], _F)
    weights = dict(zip(tuning.PROMPT_SIGNALS, table.T.copy(), strict=True))
    weights["bias"][Voice.REPLY] += tuning.REPLIES_WANTED * replies_wanted
    return weights


class Ranking:
    """`fit` has a value for each row, which is 0 if the row cannot be a hit."""

    def __init__(self, rows: Rows, scored: Scored, query: Query) -> None:
        self._rows, self._scored, self._query = rows, scored, query
        scores, signals, _ = scored
        among_people = _is_among_people(rows)
        replies_wanted = traits.asks_about_the_other(query.text)
        self._weights = weights = _weights(among_people, _is_talk_put_by_hand(rows), replies_wanted)
        self._voice = voice = rows.column("voice")
        worth = rows.column("worth") * _F(1 / FULL_WORTH)
        nearness = signals.of_entries.values.get("meaning")
        if nearness is None:
            nearness = signals.covered / (signals.covered.max() or _F(1))
        values = {
            "score": scores / (scores.max() or _F(1)),
            "nearness": np.where(signals.certain, _F(1), nearness),
            "words": signals.covered,
            "worth": worth,
        }
        self.fit: Array = weights["bias"].take(voice)
        for name, value in values.items():
            self.fit += weights[name].take(voice) * value
        self.fit *= scores > 0
        limited = np.array([False, True, not among_people, not replies_wanted])  # by voice
        self._chatter = rows.column("chatter") & limited.take(voice) & ~signals.certain
        self._put_last_most_chatter()

    def _put_last_most_chatter(self) -> None:
        """Most turns are talk, and on a familiar subject they would crowd out all else."""
        own = self.fit * self._chatter
        kept = self._query.limit // tuning.CHATTER_IN_A_POOL
        if 0 < kept < len(own):
            self.fit[self._chatter & (own < np.partition(own, -kept)[-kept])] *= _LAST

    def hits(self) -> list[Found]:
        """Best first. It reads records, so it may raise `Unread`, and is safe to repeat."""
        found, chosen, known, vectors = pool.of(
            self._rows, self._scored, self.fit, self._query, self._chatter
        )
        if not found:
            return found
        fit, said = self.fit[chosen], np.array([hit.record.said for hit in found])
        for place, hit in enumerate(found):
            if hit.record.state.credit is not None:
                fit[place] *= 1 + tuning.RESULTS * merit(hit.record.state)
        if len(known):
            weight = self._weights["sequel"].take(self._voice[chosen[known]])
            fit[known] += weight * _sequels(vectors, said[known], fit[known])
        order = np.lexsort((-said, -fit))
        ordered = dict(zip(chosen[order].tolist(), (found[n] for n in order.tolist()), strict=True))
        answers = self._answers(islice(ordered.items(), tuning.ANSWERED))
        ranked: dict[int, Found] = {}
        for row, hit in ordered.items():
            ranked.setdefault(row, hit)
            if (answer := answers.get(row)) is not None:
                # With its question's match and vector, it is shown when and where that is.
                ranked[answer] = hit._replace(record=self._rows.record(answer), clues=NO_CLUES)
        return list(ranked.values())

    def _answers(self, hits: Iterable[tuple[int, Found]]) -> dict[int, int]:
        """For each reply that asks, the row of a user's few words, such as "Three.", in answer."""
        rows, turns = self._rows, {}
        for row, hit in hits:
            if hit.record.content.endswith("?") and self._voice.item(row) == Voice.REPLY:
                after = rows.following(row)
                if after is not None and self._voice.item(after) in (Voice.USER, Voice.NAMED):
                    turns[row] = after
        if turns:
            rows.require(np.array([*turns.values()]))
        return {row: after for row, after in turns.items() if self._is_answer(rows.record(after))}

    def _is_answer(self, turn: Record) -> bool:
        is_short = len(turn.content) <= LONGEST_ANSWER and "?" not in turn.content
        return is_short and self._query.filters.matches(turn)


def _sequels(vectors: Array, said: Array, fit: Array) -> Array:
    """How much each hit was said later on the subject of the best ones, which it may have changed.

    "Where do I live?" finds "I live in Porto" at once. "Just finished the move to Ghent" is far
    from the question, but near to that answer.
    """
    # Without what all of them share, such as the user's name, a cosine tells the subject.
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), _F(1e-6))[:, None]
    best = np.argsort(-fit)[: tuning.FOLLOWED]
    later = np.maximum(dots(vectors[best], vectors), 0) * (said[None, :] > said[best, None])
    later[np.arange(len(best)), best] = tuning.OWN_SEQUEL
    attention = np.exp((fit[best] - fit.max()) / tuning.FOCUS)
    sequels: Array = np.einsum("i,ij", attention / attention.sum(), later)
    return sequels
