"""The lines that a prompt might show: which of them say the same, and which share a subject."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from continuum import Kind, Tier
from continuum.engine.storage import Storage
from continuum.model import debates
from continuum.model.record import Record
from continuum.search.query import LONGEST_ANSWER
from continuum.text import rewording
from continuum.text.sameness import term_set
from continuum.text.sentences import Range
from coordinator.promotion.chatter import is_chatter
from coordinator.promotion.cosines import on_one_scale
from coordinator.prompts import wording

COMPARED = 600  # characters; a longer entry has many subjects, and no one vector stands for it
# Two statements are on one subject from this cosine, or without vectors from this share of terms.
_SUBJECT_COSINE = 0.3
_SUBJECT_OVERLAP = 0.25
_MAYBE_SAME = 0.75  # the cosine from which two statements are compared word by word
_TALK_LINES = 3


class Statement(msgspec.Struct, frozen=True, eq=False):
    """What one line says of an entry.

    Attributes:
        matches: Whether it bears on the task, and is not there only because there was room.
        basis: The entry whose vector stands for it, if that is not its own.
        ranges: The parts of the entry's content that `text` shows. Empty if it shows all.
        twins: The other entries that say the same, and that this line speaks for.
    """

    record: Record
    text: str
    matches: bool = False
    basis: Record | None = None
    vector: Any = None
    ranges: Sequence[Range] = ()
    twins: Sequence[Record] = ()

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def when(self) -> tuple[float, int]:
        """Its place in time. Of two said at one instant, the one written later is later."""
        return self.record.said, self.record.position


def is_verdict(statement: Statement) -> bool:
    return debates.verdict_of(statement.record) is not None


def is_talk(record: Record) -> bool:
    """Whether it was said on the way to a conclusion."""
    in_a_debate = record.metadata or record.round is not None
    return record.kind is Kind.CRITIQUE or bool(in_a_debate and is_chatter(record))


def conclusions_first(ranked: Sequence[Statement]) -> list[Statement]:
    """Talk goes last. Where there is a debate's verdict, only a little of it stays."""
    talk = [each for each in ranked if is_talk(each.record)]
    if not talk:
        return list(ranked)
    most = _TALK_LINES if any(map(is_verdict, ranked)) else None
    return [each for each in ranked if not is_talk(each.record)] + talk[:most]


async def with_vectors(
    storage: Storage, statements: Sequence[Statement], wait: float
) -> list[Statement]:
    """The same statements, the short ones with the vectors that come within `wait` seconds."""
    bases = {each: each.basis or each.record for each in statements if each.vector is None}
    short = {each: r for each, r in bases.items() if r.index and len(r.text) <= COMPARED}
    found = await storage.vectors(list(short.values()), wait) if short else []
    vectors = {each: rows[0] for each, rows in zip(short, found, strict=True) if rows is not None}
    return [replace(each, vector=vectors[each]) if each in vectors else each for each in statements]


def matrix_of(vectors: Sequence[Any]) -> Any:
    """The vectors as rows, with zeros for each None."""
    import numpy as np  # slow to import, so only where it is used

    missing = np.zeros_like(next((each for each in vectors if each is not None), [0.0]))
    return np.array([missing if each is None else each for each in vectors], np.float32)


def _cosines(storage: Storage, statements: Sequence[Statement]) -> Any:
    """Of every pair, as a matrix on MiniLM's scale. It is 0 or less where a vector is missing."""
    from continuum.search.vectors.exact import dots

    matrix = matrix_of([each.vector for each in statements])
    # Rounded, since a vector that was just made has more digits than one that was stored.
    return on_one_scale(storage, dots(matrix, matrix)).round(3)


def repeats(storage: Storage, statements: Sequence[Statement]) -> list[list[Statement]]:
    """The statements in sets that each say one thing, in the order of their first members."""
    if len(statements) < 2:
        return [[each] for each in statements]
    cosines = _cosines(storage, statements)
    # Analysing a text takes long, so it is done only for those that may have a twin.
    near: dict[int, list[int]] = defaultdict(list)
    later, earlier = (cosines >= _MAYBE_SAME).nonzero()
    for place, first in zip(later.tolist(), earlier.tolist(), strict=True):
        if first < place:
            near[place].append(first)
    alike: dict[object, list[int]] = defaultdict(list)
    short = (each for each in statements if len(each.record.content) <= COMPARED)
    all_embedded = all(each.vector is not None for each in short)

    sets: dict[int, list[Statement]] = {}
    for place, statement in enumerate(statements):
        peers = alike[statement.text if all_embedded else rewording.gist(statement.text).bucket]
        for first in (*peers, *near.get(place, ())):
            if first in sets and _same(statements[first], statement, cosines[first, place]):
                sets[first].append(statement)
                break
        else:
            sets[place] = [statement]
            peers.append(place)
    return list(sets.values())


def _same(one: Statement, other: Statement, cosine: float) -> bool:
    # Different numbers are different facts, which is told sooner than a text is analysed.
    if _numbers(one.text) != _numbers(other.text) or not _comparable(one.record, other.record):
        return False
    # A turn of a few words may have the vector of the question that it answers.
    if any(each.record.is_turn and len(each.text) <= LONGEST_ANSWER for each in (one, other)):
        cosine = 0
    return rewording.same_fact(rewording.gist(one.text), rewording.gist(other.text), cosine)


@lru_cache(maxsize=1024)
def _numbers(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\d+", text))


def _comparable(one: Record, other: Record) -> bool:
    """The same words are two facts from two speakers, as they are open and resolved."""
    same_speaker = wording.speaker_of(one) == wording.speaker_of(other)
    unsigned = not (one.author and other.author) and one.profile == other.profile
    return (same_speaker or unsigned) and one.state.resolved == other.state.resolved


def spokesman(same: Sequence[Statement]) -> Statement:
    """The one of a set to show: the latest, since the fact may have been otherwise in between.

    Among those of one day, validated knowledge wins.
    """

    def claim(statement: Statement) -> tuple[float, bool, float]:
        record = statement.record
        return record.said // 86400, record.state.tier is Tier.MOUND, record.said

    if len(same) == 1:
        return same[0]
    chosen = max(same, key=claim)
    twins = [r for each in same for r in (each.record, *each.twins) if r is not chosen.record]
    return replace(chosen, matches=any(each.matches for each in same), twins=twins)


def by_subject(storage: Storage, statements: Sequence[Statement]) -> list[list[Statement]]:
    """Groups in the order of their first members, each in time order.

    A statement joins the nearest of the first members before it, so no chain of neighbours forms.
    """
    import numpy as np

    if len(statements) < 2:
        return [[each] for each in statements]
    closeness = _cosines(storage, statements) / _SUBJECT_COSINE
    if all(each.vector is None for each in statements):
        terms = [term_set(each.text[:COMPARED]) for each in statements]
        columns = {term: place for place, term in enumerate(sorted(frozenset().union(*terms)))}
        held = np.zeros((len(terms), len(columns)))
        for place, own in enumerate(terms):
            held[place, [columns[term] for term in own]] = max(len(own), 1) ** -0.5
        closeness = np.einsum("ik,jk", held, held) / _SUBJECT_OVERLAP
    groups: dict[int, list[Statement]] = {}
    for place, row in enumerate(closeness.tolist()):
        nearest = max(groups, key=row.__getitem__, default=None)
        if nearest is not None and row[nearest] >= 1:
            groups[nearest].append(statements[place])
        else:
            groups[place] = [statements[place]]
    return [sorted(group, key=lambda each: each.when) for group in groups.values()]
