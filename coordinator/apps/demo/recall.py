"""The demo's second process, which shares nothing with the first but the store."""

import asyncio
import sys

from continuum import ContinuumMemory


async def recall(namespace: str, question: str) -> bool:
    async with ContinuumMemory.open(namespace=namespace, profile="newcomer") as memory:
        hits = await memory.search(question, limit=2)
    for hit in hits:
        print(f"  {hit.score:.2f}  {hit.entry.tier:<8}{hit.entry.content}")
    return bool(hits)


if __name__ == "__main__":
    sys.exit(not asyncio.run(recall(*sys.argv[1:])))
