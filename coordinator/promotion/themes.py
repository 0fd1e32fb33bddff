"""Which entries make one point, and so a theme. Pure."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import Any

from continuum import Settings
from continuum.model.record import Record
from continuum.text import terms as analyzer
from coordinator.promotion.chatter import is_chatter, small_talk

# How close all entries are to the one at a place. 1 is just close enough to share a theme.
Closeness = Callable[[int], Any]
MOST_LISTED = 50
_READ = 200  # characters of a turn that tell its subject
_SUBJECT_WORDS = 2  # that a theme of chatter must have in common
# Fitted to the tuning set of the themes benchmark.
_FOUNDING = 1.15  # chance triangles are far more common than chance fourth members
_FOUNDING_IN_A_CROWD = 2.0  # fitted to the arguments benchmark


@dataclass(eq=False, slots=True)
class Theme:
    """A group of entries that make one point.

    `members` are places in a list of records. `pattern` is the entry that names it so far.
    """

    members: list[int] = field(default_factory=list)
    pattern: Record | None = None


def _mean(closeness: Closeness, place: int, group: Iterable[int]) -> float:
    return fmean(closeness(place)[list(group)].tolist())


def _grown(group: list[int], free: Iterable[int], closeness: Closeness) -> list[int]:
    """Add the nearest candidate while it is close to the group as a whole, so no chain forms."""
    group, left = list(group), [place for place in free if place not in group]
    while left:
        best = max(left, key=lambda place: _mean(closeness, place, group))
        if _mean(closeness, best, group) < 1:
            break
        group.append(best)
        left.remove(best)
    return group


def _cohesion(closeness: Closeness, group: Sequence[int]) -> float:
    links = [float(closeness(a)[b]) for a, b in combinations(group, 2)]
    return fmean(links) if links else math.inf


def recurs(members: Sequence[Record], settings: Settings) -> bool:
    sessions = {member.session for member in members} - {None}
    return len(members) >= settings.theme_entries and len(sessions) >= settings.theme_sessions


def _is_mere_talk(members: Sequence[Record], around: Sequence[Record]) -> bool:
    """Whether turns are alike only in their manner, as all that say "Ben makes a fair point" are.

    `around` are their neighbours, whose writers may be the people that they name.
    """
    if 2 * sum(map(is_chatter, members)) <= len(members):
        return False
    subjects = [set(analyzer.terms(each.content[:_READ])) - small_talk(around) for each in members]
    usage = Counter(term for subject in subjects for term in subject if not term.isdigit())
    common = sum(3 * count > 2 * len(members) for count in usage.values())
    return common < _SUBJECT_WORDS


def detect(
    records: Sequence[Record],
    near: Mapping[int, Sequence[int]],
    known: Sequence[Theme],
    closeness: Closeness,
    crowding: Callable[[int], float],
    settings: Settings,
) -> list[Theme]:
    """The themes that the new entries belong to. `near` gives each new entry's neighbours."""
    themes = [theme for theme in known if theme.members]
    theme_of = {place: theme for theme in themes for place in theme.members}
    touched: dict[Theme, None] = {}
    for place, neighbours in near.items():
        free = [other for other in neighbours if other not in theme_of]
        theme = theme_of.get(place)
        if theme is None and themes:
            best = max(themes, key=lambda each: _mean(closeness, place, each.members))
            if _mean(closeness, place, best.members) >= 1:
                theme = best
                theme.members.append(place)
        if theme is not None:
            theme.members = _grown(theme.members, free, closeness)
        else:
            theme = Theme(_grown([place], free, closeness))
            if not recurs([records[member] for member in theme.members], settings):
                continue
            if _is_mere_talk([records[member] for member in theme.members], records):
                continue
            bar = _FOUNDING + crowding(place) * (_FOUNDING_IN_A_CROWD - _FOUNDING)
            if _cohesion(closeness, theme.members[: settings.theme_entries]) < bar:
                continue
            themes.append(theme)
        theme_of.update(dict.fromkeys(theme.members, theme))
        touched[theme] = None
    return list(touched)


def central(members: Sequence[int], closeness: Closeness) -> list[int]:
    """The members, the most typical first."""
    return sorted(members, key=lambda place: -round(_mean(closeness, place, members), 3))
