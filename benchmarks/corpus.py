"""Seeded texts and queries, a stand-in embedder, and the timing that benchmarks share."""

import asyncio
import inspect
import os
import platform
import random
import time
from itertools import accumulate, product

import numpy as np

from continuum.memory import inside
from tests.helpers import WordEmbedder

DIMENSIONS = 384
_SYLLABLES = [c + v for c, v in product("bdfgklmnprtvz", "aiou")]
_WORDS = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)]
random.Random(0).shuffle(_WORDS)
_COMMON, _TOPICAL = _WORDS[:20_000], _WORDS[20_000:]
# Zipf's law, without the hundred commonest words, which in real text are stop words.
_ZIPF = list(accumulate(1 / rank for rank in range(100, 100 + len(_COMMON))))
_TOPICS, _TOPIC_WORDS = 1000, 30


def _words(seed, topical, common):
    chance = random.Random(seed)
    start = chance.randrange(_TOPICS) * _TOPIC_WORDS
    words = chance.sample(_TOPICAL[start : start + _TOPIC_WORDS], topical)
    return " ".join(words + chance.choices(_COMMON, cum_weights=_ZIPF, k=common))


def text(number):
    """Twenty words: twelve from one of 1,000 topics, and eight of general use."""
    return _words(number, 12, 8)


def query(number):
    return _words(-1 - number, 4, 1)


def embedder():
    return WordEmbedder("stand-in", DIMENSIONS)


async def embed(memory):
    """Store the vectors that writes have left to the background."""
    while await inside(memory)[0].embed(memory.namespace):
        pass


async def catch_up(memory):
    """Write the counts of reads and make the vectors. Indexing is left to the next search."""
    await inside(memory)[0].flush()
    await embed(memory)


async def settle(memory):
    """Finish all the work that writes and reads have left to the background."""
    await catch_up(memory)
    await inside(memory)[0].settle_search()


def item(number):
    """One entry in a hundred has the tag `rare`."""
    tags = ["rare"] * (number % 100 == 0)
    return {"content": text(number), "key": f"k{number}", "tier": "slow", "tags": tags}


async def fill(memory, start, stop):
    for first in range(start, stop, 2000):
        await memory.put_many(map(item, range(first, min(stop, first + 2000))))
        await settle(memory)


async def timed(call, arguments):
    """The seconds that each call took."""
    times = []
    for argument in arguments:
        started = time.perf_counter()
        if inspect.isawaitable(result := call(argument)):
            await result
        times.append(time.perf_counter() - started)
    return times


async def timed_in_bulk(call, arguments):
    """For coroutines too quick to time one by one: one mean over all the arguments."""
    started = time.perf_counter()
    for argument in arguments:
        await call(argument)
    return [(time.perf_counter() - started) / len(arguments)]


async def longest_stall(work):
    """The result of `work`, its seconds, and the longest that the event loop stood still."""
    task, longest = asyncio.ensure_future(work), 0.0
    started = last = time.perf_counter()
    while not task.done():
        await asyncio.wait([task], timeout=0.001)
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    return task.result(), last - started, longest


def milliseconds(times, percentile=50):
    return 1000 * float(np.percentile(times, percentile))


def machine():
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def report(times, targets):
    """Print times, and their ratios beside the aims. A target's fourth item is its percentile."""
    print(f"{machine()}\n\n{'ms':76}{'p50':>11}{'p99':>11}")
    for name in sorted(times, key=lambda name: (name.split()[-1], milliseconds(times[name]))):
        print(f"{name:76}{milliseconds(times[name]):11.4f}{milliseconds(times[name], 99):11.4f}")
    print(f"\n{'ratio of times':76}{'is':>11}{'at most':>11}")
    for ours, other, most, *percentile in targets:
        if ours in times and other in times:
            ratio = milliseconds(times[ours], *percentile) / milliseconds(times[other], *percentile)
            label = f"{ours} / {other}" + "".join(f", p{each}" for each in percentile)
            aim = "" if most is None else f"{most:11.3f}" + " MISSED" * (ratio > most)
            print(f"{label:76}{ratio:11.3f}{aim}")
