"""Telling what was said on the way to a conclusion from what was concluded. Pure."""

from collections.abc import Iterable

from continuum import Kind
from continuum.model import debates
from continuum.model.record import Record
from continuum.text import terms

# Words with which people argue, whatever they argue about.
_TALK = frozenset(
    terms.terms(
        """accept actually agree agreed although argue argument believe better case certainly clear
        compelling concede concern concerned consider convince convinced counter disagree doubt
        exactly fair favor favour feel fine get give go good granted great guess hear however idea
        indeed keep know lean let like look make maybe mean mind need note object objection okay
        open option perhaps persuade point position prefer propose raise really reason right round
        said say see seem sense side sound stand still suggest support sure take thank think though
        true use valid view vote want way well worry would wrong yes yet"""
    )
)


def is_chatter(record: Record) -> bool:
    """Whether the entry is a debate's turn or note, or an observation made during a round."""
    in_a_round = record.round is not None and record.kind is Kind.OBSERVATION
    return in_a_round or debates.is_spoken(record)


def small_talk(records: Iterable[Record]) -> frozenset[str]:
    """The terms that say nothing of these entries' subject: phrases of debate, and speakers."""
    names: set[str] = set()
    for record in filter(is_chatter, records):
        names.update(terms.name_terms(record.author or record.profile))
    return _TALK | names
