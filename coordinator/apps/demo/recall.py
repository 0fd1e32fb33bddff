"""The demo's second process, which shares nothing with the first but the store."""

import asyncio
import sys
from textwrap import indent

from continuum import ContinuumMemory
from coordinator import MemoryCoordinator


async def recall(namespace: str, question: str) -> bool:
    async with ContinuumMemory.open(namespace=namespace, profile="newcomer") as memory:
        seed = await MemoryCoordinator(memory).seed(question, budget=800)
    print(indent(seed.text, "  "))
    return bool(seed.entries)


if __name__ == "__main__":
    sys.exit(not asyncio.run(recall(*sys.argv[1:])))
