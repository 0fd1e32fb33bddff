"""Tools, and runs of tools, that a transcript uses again and again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from continuum import Kind
from coordinator.extraction.messages import Finding, Message

REPEATS = 3
_LONGEST_RUN = 5
_MOST = 10


def workflows(messages: Sequence[Message]) -> Iterator[Finding]:
    """The runs that cover the most calls come first, and no call counts towards two findings."""
    calls = [(tool, index) for index, message in enumerate(messages) for tool in message.tools]
    steps = [(tool, [i for _, i in same]) for tool, same in groupby(calls, lambda call: call[0])]
    names = [tool for tool, _ in steps]
    starts: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for length in range(2, _LONGEST_RUN + 1):
        for start in range(len(names) - length + 1):
            # A run that repeats a tool is a shorter run, going round.
            if len(set(run := tuple(names[start : start + length]))) == length:
                starts[run].append(start)
    used: set[int] = set()
    found = []
    for run in sorted(starts, key=lambda run: (-len(run) * len(starts[run]), starts[run][0])):
        free = [at for at in starts[run] if used.isdisjoint(range(at, at + len(run)))]
        if len(free) >= REPEATS:
            used.update(at + step for at in free for step in range(len(run)))
            content = f"Recurring workflow: {', then '.join(run)}."
            found.append(Finding(content, Kind.PATTERN, steps[free[0]][1][0]))
    alone: dict[str, list[int]] = defaultdict(list)
    for place, (tool, indexes) in enumerate(steps):
        if place not in used:
            alone[tool] += indexes
    for tool, indexes in sorted(alone.items(), key=lambda item: -len(item[1])):
        if len(indexes) >= REPEATS:
            found.append(Finding(f"Recurring tool: {tool}.", Kind.PATTERN, indexes[0]))
    yield from found[:_MOST]
