"""Whether the members of a pattern make the same point, on people's arguments (ArgKP).

Two arguments make the same point if the set's annotators matched both to one key point. They are
stored 20 at a time, each lot in a session of its own, with a promotion pass after it. The baseline
sees them all at once, and joins groups by their mean cosine until its recall is Continuum's.
"""

import argparse
import asyncio
import csv
import random
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.themes import MiniLm
from continuum import ContinuumMemory
from coordinator import MemoryCoordinator

LOT = 20
ORDERS = 3  # the set's own, and then shuffled ones


class Argument(NamedTuple):
    text: str
    motion: str
    stance: str
    points: set[str]


def _rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def load(data):
    """Those that have a key point, from each part of the set that the folder has."""
    found = []
    for path in sorted((data / "arguments").rglob("arguments_*.csv")):
        points = defaultdict(set)
        for row in _rows(path.with_name(path.name.replace("arguments_", "labels_"))):
            if row["label"] == "1":
                points[row["arg_id"]].add(row["key_point_id"])
        found += [
            Argument(row["argument"], row["topic"], row["stance"], points[row["arg_id"]])
            for row in _rows(path)
            if points[row["arg_id"]]
        ]
    return found


async def patterns(arguments, embedder):
    """Each pattern's members, by their places."""
    async with ContinuumMemory.open(":memory:", embedder=embedder) as memory:
        coordinator = MemoryCoordinator(memory)
        for start in range(0, len(arguments), LOT):
            await memory.view(session=str(start)).put_many(
                {"content": argument.text, "key": str(place), "tier": "slow"}
                for place, argument in enumerate(arguments[start : start + LOT], start)
            )
            await coordinator.promote()
        named = memory.entries(kinds="pattern")
        return [[int(key) for key in entry.metadata["members"]] async for entry in named]


def _same(one, other):
    return not one.points.isdisjoint(other.points)


def _pairs(arguments, groups):
    return [(arguments[a], arguments[b]) for group in groups for a, b in combinations(group, 2)]


def average_linkage(arguments, embedder, right_pairs):
    vectors = np.array(embedder.embed([argument.text for argument in arguments]))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines, groups = vectors @ vectors.T, [[place] for place in range(len(arguments))]
    np.fill_diagonal(cosines, -np.inf)
    while right_pairs > 0:
        a, b = np.unravel_index(cosines.argmax(), cosines.shape)
        right_pairs -= sum(_same(arguments[x], arguments[y]) for x in groups[a] for y in groups[b])
        merged = np.average(cosines[[a, b]], axis=0, weights=[len(groups[a]), len(groups[b])])
        cosines[a] = cosines[:, a] = merged
        cosines[b] = cosines[:, b] = -np.inf
        groups[a], groups[b] = groups[a] + groups[b], []
    return groups


def _figures(arguments, embedder):
    """Precision, recall and the share of opposed pairs: Continuum's, and the baseline's."""
    true = sum(_same(*pair) for pair in combinations(arguments, 2))
    own = _pairs(arguments, asyncio.run(patterns(arguments, embedder)))
    right = sum(_same(*pair) for pair in own)
    figures = []
    for pairs in (own, _pairs(arguments, average_linkage(arguments, embedder, right))):
        same = sum(_same(*pair) for pair in pairs)
        opposed = sum((a.motion, a.stance) != (b.motion, b.stance) for a, b in pairs)
        figures.append((same / (len(pairs) or 1), same / true, opposed / (len(pairs) or 1)))
    return figures


def _line(row, arguments, embedder):
    shuffled = (random.Random(seed).sample(arguments, len(arguments)) for seed in range(1, ORDERS))
    runs = np.array([_figures(order, embedder) for order in (arguments, *shuffled)])
    cells = [f"{ours:.2f} ({theirs:.2f})" for ours, theirs in runs.mean(axis=0).T]
    cells.append("{:.2f}, {:.2f}".format(*runs[:, 0, :2].min(axis=0)))
    return f"{row[-31:]:32}{len(arguments):>16}" + "".join(f"{cell:>16}" for cell in cells)


def report(data):
    arguments = load(data)
    if not arguments:
        print(f"ArgKP is not in {data}")
        return
    heads = ("arguments", "pair precision", "pair recall", "opposite sides", "lowest of each")
    print(f"\n{'patterns (baseline)':32}" + "".join(f"{head:>16}" for head in heads))
    embedder = MiniLm()
    for motion in dict.fromkeys(argument.motion for argument in arguments):
        print(_line(motion, [a for a in arguments if a.motion == motion], embedder), flush=True)
    print(_line("all in one store", arguments, embedder), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with `arguments` in it")
    report(parser.parse_args().data)
