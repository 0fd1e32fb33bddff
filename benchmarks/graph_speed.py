"""What ingesting again costs beside the first ingest, and how a 3-hop query grows with the graph.

    make bench-graph_speed ARGS="[--url URL] [--source FOLDER] [--only ingest|hops]"

The source, by default the installed `rich` package, is copied into a new git repository.
"""

import argparse
import asyncio
import os
import random
import shutil
import statistics
import subprocess
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from continuum import ContinuumMemory
from continuum.memory import inside
from continuum.model.graph_batch import EdgeRecord, PutEdge, node_id

DEGREE = 5
CHUNK = 10_000


def commit(root):
    who = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
    for words in (("init", "-q"), ("add", "-A"), (*who, "commit", "-qm", "Change")):
        subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)


async def timed(work, clock):
    start = clock()
    result = await work
    return clock() - start, result


async def ingest_again(memory, source, folder, clock):
    root = folder / source.name
    shutil.copytree(source, root, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    commit(root)
    await asyncio.sleep(2.1)  # a file younger than this is always read again
    first, report = await timed(memory.graph.ingest(root), clock)
    print(f"first ingest: {first:.2f} s, {report.files} files, {report.symbols:,} symbols")
    paths = sorted(root.rglob("*.py"), key=lambda path: path.stat().st_size)
    shares = []
    for number in range(11):  # from the smallest file to the largest
        path = paths[number * (len(paths) - 1) // 10]
        path.write_bytes(path.read_bytes() + b"\n\ndef added_%d():\n    return 1\n" % number)
        commit(root)
        again, report = await timed(memory.graph.ingest(root), clock)
        assert (report.read, report.commits) == (1, 1)
        shares.append(again / first)
    print(f"after a one-file commit: median {statistics.median(shares):.1%} of the first; ", end="")
    print("by file size", " ".join(f"{share:.1%}" for share in shares))


async def three_hops(memory, edges, clock):
    """Every function calls five others at random, so a query reaches as much at any size."""
    storage, viewpoint = inside(memory)
    count, chance, editor = edges // DEGREE, random.Random(7), memory.graph._editor
    ids = [node_id("Function", f"f{n}") for n in range(count)]
    for start in range(0, count, CHUNK):
        names = (f"f{n}" for n in range(start, min(count, start + CHUNK)))
        await storage.write(viewpoint, [editor.node("Function", x, x, {}) for x in names])
    ordered = sorted(ids)
    for start in range(0, count, CHUNK // DEGREE):
        batch = [
            PutEdge(EdgeRecord(source, "CALLS", target, "default", None))
            for source in ordered[start : start + CHUNK // DEGREE]
            for target in chance.sample(ids, DEGREE)
        ]
        await storage.write(viewpoint, batch)
    medians = []
    for query in (memory.graph.callees, memory.graph.callers):
        runs = [
            await timed(query(f"f{chance.randrange(count)}", depth=3), clock) for _ in range(200)
        ]
        medians.append(statistics.median(seconds for seconds, _ in runs))
        reached = statistics.median(len(found) for _, found in runs)
        print(
            f"{edges:,} edges, {query.__name__}: {medians[-1] * 1000:.2f} ms, {reached:.0f} nodes"
        )
    return medians


def cpu_time():
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


async def main(given, folder):
    clock = cpu_time if given.cpu else time.perf_counter

    async def measured(name, work, *arguments):
        namespace = f"bench-{name}-{os.urandom(4).hex()}"
        url = given.url or folder / f"{name}.db"
        async with ContinuumMemory.open(url, namespace=namespace, embedder=None) as memory:
            try:
                return await work(memory, *arguments, clock)
            finally:
                if given.url:
                    await memory.erase(namespace=namespace)

    if given.only != "hops":
        await measured("ingest", ingest_again, given.source.resolve(), folder)
    if given.only != "ingest":
        small = await measured("small", three_hops, given.edges // 10)
        large = await measured("large", three_hops, given.edges)
        print(
            "ten times the edges cost",
            *(f"{b / a:.2f}x" for a, b in zip(small, large, strict=True)),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="a store; by default a temporary SQLite file")
    parser.add_argument("--source", type=Path, default=Path(find_spec("rich").origin).parent)
    parser.add_argument("--only", choices=["ingest", "hops"])
    parser.add_argument("--edges", type=int, default=1_000_000)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    with TemporaryDirectory() as temporary:
        asyncio.run(main(parser.parse_args(), Path(temporary)))
