"""What a pattern says: a member's own sentence, and then a line for each other member. Pure."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from continuum.model import debates
from continuum.model.record import Life, Record, Source
from continuum.text.sameness import term_set
from continuum.text.sentences import sentences_of
from coordinator.budget import one_line
from coordinator.promotion.themes import MOST_LISTED

_QUOTED = 200  # characters of a member
_READ = 2000  # characters of a member in which its sentence is looked for
_NAMED_DEBATES = 3
_UNTITLED = "A point that recurs in entries that expire, and so are not quoted"


class Wording(NamedTuple):
    """`point` is the title without its counts, and is what the pattern is searched by."""

    content: str
    point: str
    sources: tuple[Source, ...]


def _excerpt(text: str) -> str:
    text = one_line(text[: 4 * _QUOTED])
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED].rstrip()}…"


def _sentence(lead: Record, members: Sequence[Record]) -> str:
    """The lead's sentence that has most of the words which the other members use."""
    others = (term_set(each.content[:_READ]) for each in members if each is not lead)
    usage = Counter(term for terms in others for term in terms)
    sentences = [each for each in sentences_of(lead.content[:_READ]) if each.strip()]

    def typical(sentence: str) -> int:
        return sum(usage[term] for term in term_set(sentence))

    return _excerpt(max(sentences, key=typical, default=lead.content))


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _how_often(members: Sequence[Record]) -> str:
    """Such as "came up 5 times, in 2 sessions and the debates cache, retries"."""
    debate_ids = [debates.debate_id_of(member) for member in members]
    sessions = {each.session for each, name in zip(members, debate_ids, strict=True) if not name}
    names = [one_line(name) for name in dict.fromkeys(debate_ids) if name]
    places = [_counted(len(sessions), "session")] if sessions else []
    if len(names) > _NAMED_DEBATES:
        places.append(_counted(len(names), "debate"))
    elif names:
        places.append(f"the debate{'s' * (len(names) > 1)} {', '.join(sorted(names))}")
    times = f"{len(members)}{' or more' * (len(members) == MOST_LISTED)} times"
    return f"came up {times}, in {' and '.join(places)}"


def wording(members: Sequence[Record]) -> Wording:
    """A pattern's text, from members that come most typical first.

    Each line holds the words of one member only, the title too, so that deleting the member can
    take its line away. A member with a deadline is named, but not quoted.
    """
    lasting = [each for each in members if each.state.life in (Life.TIER, Life.FOREVER)]
    lead, quoted = next(iter(lasting), None), {each.key for each in lasting}
    point = _UNTITLED if lead is None else _sentence(lead, lasting)
    title, sources = f"{point} ({_how_often(members)})", []
    for member in sorted(members, key=lambda each: (each is not lead, each.position)):
        name = f"- [{one_line(member.key)}]"
        line = f"{name} {_excerpt(member.content)}" if member.key in quoted else name
        sources.append(Source(member.id, member.key, title if member is lead else line))
    lines = [source.line for source in sources]
    return Wording("\n".join(lines if lead else [title, *lines]), point, tuple(sources))
