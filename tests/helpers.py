"""Stand-in embedders and small conveniences."""

import asyncio
import re
from functools import lru_cache
from zlib import crc32

import numpy as np


@lru_cache(maxsize=200_000)
def _word_vector(word, dimensions):
    return np.random.default_rng(crc32(word.encode())).standard_normal(dimensions, np.float32)


class WordEmbedder:
    """The sum of a random vector for each word. `synonyms` gives words the vector of another."""

    def __init__(self, name="words", dimensions=384, synonyms=None):
        self.name = name
        self.dimensions = dimensions
        self.synonyms = synonyms or {}
        self.count = 0

    def embed(self, texts):
        self.count += len(texts)
        rows = np.zeros((len(texts), self.dimensions), np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                row += _word_vector(self.synonyms.get(word, word), self.dimensions)
        return rows


async def keys(memory, **filters):
    return [entry.key async for entry in memory.entries(**filters)]


async def found(memory, query, **options):
    return [hit.entry.key for hit in await memory.search(query, **options)]


async def content(memory, key, **options):
    entry = await memory.get(key, touch=False, **options)
    return entry and entry.content


async def eventually(check, timeout=20):
    """Wait for background work or another process, which the injected clock cannot hurry."""
    async with asyncio.timeout(timeout):
        while not (result := await check()):
            await asyncio.sleep(0.02)
    return result


def chat(*texts):
    """Messages of the user and the assistant in turn."""
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]


async def contents(memory, **filters):
    return [entry.content async for entry in memory.entries(**filters)]
