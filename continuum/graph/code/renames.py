"""Which of the symbols that vanished are those that appeared. Only a sure match counts."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TypeVar

from continuum.graph.code.facts import Symbol

Spot = tuple[str, str]  # a path, and the id of a symbol in it
_K = TypeVar("_K")
_MOSTLY = 0.5


def sole_matches(old: Mapping[_K, Hashable], new: Mapping[_K, Hashable]) -> dict[_K, _K]:
    """Pairs the keys whose value occurs exactly once on each side."""
    before, after = Counter(old.values()), Counter(new.values())
    found = {value: key for key, value in new.items() if after[value] == 1}
    return {
        key: found[value] for key, value in old.items() if before[value] == 1 and value in found
    }


def renamed_symbols(gone: Mapping[Spot, Symbol], came: Mapping[Spot, Symbol]) -> dict[Spot, Spot]:
    """By equal source. The members of a renamed type go with it, even if they changed."""
    pairs = sole_matches({k: s.text for k, s in gone.items()}, {k: s.text for k, s in came.items()})
    for (path, name), symbol in sorted(gone.items()):
        parent = pairs.get((path, symbol.parent))
        if parent is not None and (path, name) not in pairs:
            twin = parent[0], parent[1] + name.removeprefix(symbol.parent)
            if twin in came:
                pairs[path, name] = twin
    return pairs


def renamed_files(gone: Mapping[str, set[str]], came: Mapping[str, set[str]]) -> dict[str, str]:
    """Pairs files that have most of their symbols' sources in common."""
    holders: dict[str, list[str]] = {}
    for path, texts in came.items():
        for text in texts:
            holders.setdefault(text, []).append(path)
    pairs: dict[str, str] = {}
    for path, texts in sorted(gone.items()):
        votes = Counter(other for text in texts for other in holders.get(text, ())).most_common(2)
        if votes and (len(votes) == 1 or votes[0][1] > votes[1][1]):
            best, shared = votes[0]
            if shared >= _MOSTLY * max(len(texts), len(came[best])) and best not in pairs.values():
                pairs[path] = best
    return pairs
