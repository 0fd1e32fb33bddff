"""Search on plain engineering notes: paraphrased questions, and questions with no answer."""

import asyncio
import re
from collections import defaultdict
from pathlib import Path

from benchmarks.corpus import embed
from continuum import ContinuumMemory

SETS = {"|": "paraphrased", "||": "without the note's words"}


def read():
    """The notes, each set's (question, note) pairs, and the unrelated questions."""
    notes, questions, unrelated = [], defaultdict(list), []
    for line in (Path(__file__).parent / "data" / "notes.txt").read_text("utf-8").splitlines():
        if line.startswith("? "):
            unrelated.append(line[2:])
        elif not line.startswith("#"):
            note, *asked = re.split(r" (\|\|?) ", line)
            notes.append(note)
            if asked:
                questions[SETS[asked[0]]].append((asked[1], note))
    return notes, questions, unrelated


async def measure(embedder):
    """For each set, whether each question got its note in the top 5, or rightly got nothing."""
    notes, questions, unrelated = read()
    async with ContinuumMemory.open(":memory:", embedder=embedder) as memory:
        await memory.put_many({"content": note, "tier": "slow"} for note in notes)
        await embed(memory)  # a search waits only so long for vectors

        async def top(question):
            return [h.entry.content for h in await memory.search(question, limit=5, touch=False)]

        results = {
            name: [note in await top(question) for question, note in questions[name]]
            for name in SETS.values()
        }
        return results | {"unrelated": [not await top(question) for question in unrelated]}


async def main():
    print(f"{len(read()[0])} notes")
    for embedder in ("minilm", "tfidf", None):
        results = await measure(embedder)
        print(f"{embedder or 'none':8}", *(f"{n}: {sum(r)}/{len(r)} " for n, r in results.items()))


if __name__ == "__main__":
    asyncio.run(main())
