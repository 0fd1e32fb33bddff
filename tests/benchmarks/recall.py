"""Evidence recall on a LoCoMo-format file, through the public API."""

import argparse
import asyncio
import os
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from continuum import ContinuumMemory
from tests.benchmarks import locomo

DEPTHS = (5, 10, 20)
WORDS = 300


def recalls(question, entries):
    """The share of the evidence in the top 5, 10 and 20, and in the hits that fit 300 words."""
    lengths = accumulate(len(entry.content.split()) for entry in entries)
    depths = (*DEPTHS, sum(length <= WORDS for length in lengths))
    keys = [entry.key for entry in entries]
    return [len(question.evidence & set(keys[:n])) / len(question.evidence) for n in depths]


async def ask(memory, conversation):
    rows = []
    for question in conversation.questions:
        hits = await memory.search(question.text, limit=40, touch=False)
        rows.append((question.category, recalls(question, [hit.entry for hit in hits])))
    return rows


async def measure(memory, conversations):
    rows = []
    for conversation in conversations:
        view = memory.view(namespace=f"recall-{os.urandom(4).hex()}")
        await locomo.store(view, conversation)
        rows += await ask(view, conversation)
        await view.erase(namespace=view.namespace)
    return rows


def show(rows):
    print(f"{'':12}{'questions':>10}", *(f"{f'@{n}':>6}" for n in DEPTHS), f"{WORDS:>4} words")
    for category, name in {None: "all", **locomo.CATEGORIES}.items():
        if picked := [values for each, values in rows if category in (None, each)]:
            means = (f"{100 * fmean(column):6.1f}" for column in zip(*picked, strict=True))
            print(f"{name:12}{len(picked):>10}", *means)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--embedder", default="minilm", help="or 'none'")
    parser.add_argument("--url", help="default: a temporary SQLite file")
    parser.add_argument("--redis-url")
    options = parser.parse_args()
    if not options.data.is_file():
        parser.error("give the path of a LoCoMo-format file, as in: make bench-recall DATA=path")
    embedder = None if options.embedder == "none" else options.embedder
    with TemporaryDirectory() as folder:
        url = options.url or Path(folder, "recall.db")
        async with ContinuumMemory.open(
            url, redis_url=options.redis_url, embedder=embedder
        ) as memory:
            show(await measure(memory, locomo.read(options.data)))
            stats = await memory.stats()
            print(f"backend {stats.backend}, embedder {stats.embedder}")


if __name__ == "__main__":
    asyncio.run(main())
