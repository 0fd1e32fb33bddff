"""Cold starts: whole one-shot processes on stores of three sizes, taking turns.

`make bench` runs this too. The stores are filled through the public calls, by a stand-in that
files its vectors under MiniLM's name, since MiniLM itself would take ten minutes over them. The
timed processes use the real model, and read as many vectors as it would have made. The order of
their hits means nothing, since the query's vector and the entries' are from different models.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpus
from continuum import ContinuumMemory
from continuum.search.embedding.embedders import resolve
from tests.helpers import WordEmbedder

SIZES = (100, 10_000, 100_000)
TURNS = 7
COMMAND = (sys.executable, "-c", "from coordinator.apps.cli import main; main()")
EMBED_ONE = (
    "from continuum.search.embedding.embedders import resolve; "
    "resolve('minilm').embed(['where does the dog sleep'])"
)
TARGETS = (
    ("one-shot search, 10,000", "one-shot search, 100", 1.3),
    ("one-shot search, 100,000", "one-shot search, 100", 1.6),
    ("keyword one-shot, 10,000", "keyword one-shot, 100", 1.3),
    ("keyword one-shot, 100,000", "keyword one-shot, 100", 1.6),
    ("prompt hook, 10,000", "embed one text", 1.5),
)


async def fill(path, size):
    async with ContinuumMemory.open(path, embedder=WordEmbedder("minilm")) as memory:
        await corpus.fill(memory, 0, size)


def seconds(command, *, stdin=b"", environment=None, expected=b""):
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, check=True)
    took = time.perf_counter() - started
    assert expected in done.stdout and not done.stderr, (done.stdout, done.stderr)
    return took


def search(path, number, *options):
    """Every store has the first hundred entries, so the same words find one in each."""
    words = corpus.text(number).split()[:5]
    command = (*COMMAND, "search", *words, "--url", path, *options)
    return seconds(command, expected=b"persistent")  # a hit's scope


def hook(path, number, folder):
    """A hook shows only matches, and among these vectors only an entry's whole text is one."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number}", "cwd": folder}
    return seconds(
        (*COMMAND, "hook", "--url", path, "--namespace", "default"),
        stdin=json.dumps(event | {"prompt": corpus.text(number)}).encode(),
        environment=os.environ | {"XDG_DATA_HOME": folder, "XDG_STATE_HOME": folder},
        expected=b"[k",  # a hit's key
    )


async def measure(sizes=SIZES):
    """The seconds of each run, by the names that `TARGETS` uses."""
    resolve("minilm").fetch()
    times = defaultdict(list)
    with TemporaryDirectory() as folder:
        paths = {size: str(Path(folder, f"{size}.db")) for size in sizes}
        for size, path in paths.items():
            print(f"filling a store of {size:,} for cold starts", file=sys.stderr)
            await fill(path, size)
        for turn in range(TURNS):
            for size, path in paths.items():
                times[f"one-shot search, {size:,}"].append(search(path, turn))
                times[f"keyword one-shot, {size:,}"].append(
                    search(path, turn, "--embedder", "none")
                )
            times["prompt hook, 10,000"].append(hook(paths[10_000], turn, folder))
            times["embed one text"].append(seconds((sys.executable, "-c", EMBED_ONE)))
    return times


def main():
    medians = {name: corpus.milliseconds(each) for name, each in asyncio.run(measure()).items()}
    print(corpus.machine())
    for name, median in sorted(medians.items()):
        print(f"{name:56}{median:10.0f} ms")
    for ours, other, most in TARGETS:
        ratio = medians[ours] / medians[other]
        print(f"{f'{ours} / {other}':56}{ratio:10.2f}{most:8.1f}", "MISSED" * (ratio > most))


if __name__ == "__main__":
    main()
