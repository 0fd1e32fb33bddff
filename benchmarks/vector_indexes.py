"""What each vector index costs against the default, on 10,000 entries, each in a new process."""

import asyncio
import json
import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks import corpus
from benchmarks.growth import resident_megabytes
from continuum import ContinuumMemory
from tests.helpers import found

CHOICES = ("exact", "sqlite-vec", "chroma", "qdrant")
ENTRIES, QUERIES = 10_000, 40


async def fill(path):
    async with ContinuumMemory.open(path, embedder=corpus.embedder()) as memory:
        await corpus.fill(memory, 0, ENTRIES)


async def measure(path, choice):
    options = {"embedder": corpus.embedder(), "settings": {"vector_index": choice}}
    async with ContinuumMemory.open(path, **options) as memory:
        pages = []

        async def search(number):
            pages.append(await found(memory, corpus.query(number), touch=False))

        (first,) = await corpus.timed(search, [0])
        await corpus.timed(search, range(1, 4))
        await corpus.settle(memory)
        later = await corpus.timed(search, range(4, QUERIES))
    return 1000 * first, corpus.milliseconds(later), resident_megabytes(), pages


def main():
    if sys.argv[1:]:
        print(json.dumps(asyncio.run(measure(*sys.argv[1:]))))
        return
    print(corpus.machine())
    print(f"{'':12}{'first, ms':>12}{'search, ms':>12}{'peak MB':>12}{'same top 10':>12}")
    with TemporaryDirectory() as folder:
        path, exact = f"{folder}/memory.db", None
        asyncio.run(fill(path))
        for choice in CHOICES:
            command = [sys.executable, "-m", __spec__.name, path, choice]
            environment = os.environ | {"ANONYMIZED_TELEMETRY": "False"}
            *figures, pages = json.loads(subprocess.check_output(command, env=environment))
            exact = exact or pages
            shared = sum(len({*a} & {*b}) for a, b in zip(pages, exact, strict=True))
            agreement = shared / sum(map(len, exact))
            print(f"{choice:12}", *(f"{each:11.1f}" for each in figures), f"{agreement:11.3f}")


if __name__ == "__main__":
    main()
