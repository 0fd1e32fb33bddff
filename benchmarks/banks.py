"""Imports each Markdown bank of a folder into an empty store, and counts what arrives by kind.

    python -m benchmarks.banks FOLDER [--expect TABLE.md]

TABLE.md has a Markdown table with a `file` column and a column for each kind. With it, a count
that differs, or a second import that adds anything, fails the run.
"""

import argparse
import asyncio
import sys
from collections import Counter
from pathlib import Path

from continuum import ContinuumMemory, Kind
from coordinator import MemoryCoordinator


def expected(path):
    lines = [line for line in path.read_text("utf-8").splitlines() if line.startswith("|")]
    counts, kinds = {}, []
    for first, *rest in ([cell.strip(" `") for cell in x.strip("|").split("|")] for x in lines):
        if first == "file":
            kinds = rest if set(rest) <= set(Kind) else []
        elif kinds and all(map(str.isdigit, rest)):
            counts[first] = dict(zip(kinds, map(int, rest), strict=True))
    return counts


async def imported(path):
    async with ContinuumMemory.open(":memory:", embedder=None) as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        await coordinator.import_path(path)
        again = await coordinator.import_path(path)
        return Counter([entry.kind.value async for entry in memory.entries()]), again.added


async def main(folder, table):
    wanted = expected(table) if table else {}
    paths = sorted({*folder.glob("*.md"), *(folder / name for name in wanted)})
    right = 0
    for path in paths:
        counts, again = await imported(path)
        wrong = {kind: n for kind, n in wanted.get(path.name, {}).items() if counts[kind] != n}
        right += path.name in wanted and not wrong and not again
        listed = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
        print(f"{path.name}: {listed}; again: {again}" + (f"; EXPECTED {wrong}" if wrong else ""))
    if table:
        print(f"{right} of {len(wanted)} banks have the expected counts")
    return 1 if table and not 0 < right == len(wanted) else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--expect", type=Path)
    arguments = parser.parse_args()
    sys.exit(asyncio.run(main(arguments.folder, arguments.expect)))
