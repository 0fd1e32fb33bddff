"""Which characters of a hit its line shows. Pure."""

from functools import lru_cache

from continuum.model import debates
from continuum.search import worth
from continuum.search.embedding import chunks
from continuum.search.query import Found
from continuum.text.sameness import term_set
from continuum.text.sentences import Range
from continuum.text.small_talk import is_small_talk

_WHOLE = 600  # characters up to which an entry says more whole than by its best passage
_SEARCHED_INSIDE = 8  # the leading hits, in which a passage is found by its words too
_MOST_PASSAGES = 30  # without vectors; each has to be read
_NEAREST_PARTS = 3  # of a user's long message
# A sentence's value is its worth, and these shares of its nearness and of the task's words.
# One is shown if it comes within the last of the best in its message. `make quality` judges them.
_NEARNESS, _WORDS, _BEHIND = 1.5, 1.0, 0.2

_parts = lru_cache(maxsize=2048)(chunks.sentences)


def of(hit: Found, place: int, task: str, *, generous: bool, among_people: bool) -> list[Range]:
    """Empty for a turn that is all small talk.

    Args:
        place: The hit's rank.
        generous: Whether a user's message keeps its lesser sentences too.
        among_people: Whether users talk with one another. Their turns are then shown like replies.
    """
    record, cosines, text = hit.record, hit.clues.cosines, hit.record.content
    by_user = record.is_turn and record.by_user and not (among_people and record.speaker)
    if not record.is_turn:
        if len(text) <= _WHOLE or record.search_text is not None or debates.verdict_of(record):
            return [(0, len(text))]
    elif len(text) <= (worth.ONE_THOUGHT if by_user else _WHOLE):
        return [] if is_small_talk(text) else [(0, len(text))]
    if cosines is not None and len(cosines) != len(_parts(text)) + 1:
        cosines = None  # the vectors are not those of its sentences
    near = [((0, len(text)), 1.0)]
    if cosines is not None and (by_user or place >= _SEARCHED_INSIDE):
        best = max(hit.cosine or 0, 0.01)
        shares = (cosine / best for cosine in cosines[1:])
        near = sorted(zip(_parts(text), shares, strict=True), key=lambda part: -part[1])
    elif len(text) > _WHOLE:
        passage = hit.passage if place < _MOST_PASSAGES else ""
        near = [((start := text.find(passage), start + len(passage)), 1.0)] if passage else []
    if not by_user:
        return [where for where, _ in near[:1]]
    asked, values = term_set(task), {}
    for where, nearness in near[:_NEAREST_PARTS]:
        for start, end, own, _ in worth.sentences(record, *where):
            words = len(asked & term_set(text[start:end])) / max(len(asked), 1)
            values[start, end] = own + _NEARNESS * nearness + _WORDS * words
    least = max(values.values(), default=0) - _BEHIND
    return [where for where, value in values.items() if generous or value >= least]
