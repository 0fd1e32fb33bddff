"""The bytes that one entry takes in each store: 200 characters of text and a 384-d vector."""

import asyncio
import tempfile
from pathlib import Path
from random import Random

from coordinator import MemoryCoordinator
from tests import services
from tests.helpers import WordEmbedder
from tests.stores import BACKENDS, empty_store

ENTRIES = 2000
TABLES = """SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace"""


async def size(store):
    if store.backend == "sqlite":
        return Path(store.url).stat().st_size
    if store.backend == "postgres":
        return (await store.query(TABLES))[0][0]
    async with store.redis() as client:
        return sum([await client.memory_usage(key, 0) for key in await store.redis_keys()])


async def fill(store, tier):
    random, words = Random(1), [f"w{number:03}" for number in range(1000)]
    async with store.open(embedder=WordEmbedder()) as memory:
        for _ in range(ENTRIES // 250):
            texts = (" ".join(random.choices(words, k=40)) + "." for _ in range(250))
            if tier == "slow":
                await memory.put_many({"content": text, "tier": tier} for text in texts)
            else:  # only a lone put goes to Redis alone
                await asyncio.gather(*(memory.put(text, tier=tier) for text in texts))
        await memory.reindex()
        await MemoryCoordinator(memory, background=False).sweep()


async def main(urls):
    for backend, name in zip(BACKENDS, ("SQLite", "Postgres", "Redis"), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            async with empty_store(backend, folder, urls) as store:
                await (await store.open()).aclose()
                empty = await size(store)
                await fill(store, "medium" if name == "Redis" else "slow")
                print(f"{name}: {(await size(store) - empty) / ENTRIES:,.0f} bytes an entry")


if __name__ == "__main__":
    with services.servers("fsync=off") as given:
        asyncio.run(main(given))
