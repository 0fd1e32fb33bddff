"""Changing a store's model: resumed, searched meanwhile, and written to meanwhile."""

import asyncio
import threading

import pytest

from continuum import TierUnavailable
from continuum.search.embedding.runner import Model
from tests.helpers import WordEmbedder, eventually, found

pytestmark = pytest.mark.servers


class Newer(WordEmbedder):
    def __init__(self, before=None):
        super().__init__("newer", 128, {"feline": "cat", "kitten": "cat"})
        self.before = before

    async def embed(self, texts):
        if self.before:
            await self.before(self)
        return super().embed(texts)


async def filled(open_memory):
    opened = await open_memory(embedder=WordEmbedder(synonyms={"hound": "dog"}))
    await opened.put_many(
        {"content": text, "key": text, "tier": "slow"}
        for text in ("dog", "cat", *(f"note {n}" for n in range(200)))
    )
    return opened


async def test_a_failed_reindex_leaves_the_old_model_and_resumes(open_memory):
    memory = await filled(open_memory)

    async def fail(embedder):
        if embedder.count >= 128:
            raise ConnectionError

    with pytest.raises(TierUnavailable, match="again to resume"):
        await memory.reindex(Newer(fail))
    assert (await found(memory, "hound"), await found(memory, "feline")) == (["dog"], [])
    assert (await memory.stats()).degraded == ()
    steps, newer = [], Newer()
    other = await open_memory()
    assert await other.reindex(newer, progress=lambda *step: steps.append(step)) == 74
    assert (newer.count, steps) == (74, [(128, 202), (202, 202)])
    assert await found(other, "feline") == ["cat"]


async def test_searches_and_writes_go_on_during_a_reindex(open_memory, store):
    memory = await filled(open_memory)
    paused, resume = asyncio.Event(), asyncio.Event()

    async def pause(embedder):
        if embedder.count >= 190:
            paused.set()
            await resume.wait()

    await memory.put("kitten", key="draft", tier="medium")
    reindexing = asyncio.create_task(memory.reindex(newer := Newer(pause)))
    await paused.wait()
    assert await found(memory, "hound") == ["dog"]
    await memory.update("note 1", "kitten kitten")
    await memory.remember("cat cat", key="late")
    await memory.delete("cat")
    resume.set()
    await reindexing
    embedded = newer.count
    assert sorted(await found(memory, "feline")) == ["draft", "late", "note 1"]
    assert newer.count == embedded + 1  # only the query
    assert await store.query("SELECT DISTINCT model FROM continuum_vectors") == [
        ('["newer", 128]',)
    ]


async def test_a_search_that_straddles_the_change_mixes_no_vectors(open_memory):
    entered, release = asyncio.Event(), asyncio.Event()

    class Slow(WordEmbedder):
        async def embed(self, texts):
            if "kitten" in texts:
                entered.set()
                await release.wait()
            return super().embed(texts)

    memory = await open_memory(embedder=Slow())
    await memory.put("kitten", key="fast")
    await memory.put("cat", key="shared", scope="shared")
    searching = asyncio.create_task(found(memory, "cat"))
    await entered.wait()
    await memory.reindex(Newer())
    release.set()
    assert await searching == ["shared"]
    assert sorted(await found(memory, "feline")) == ["fast", "shared"]


async def test_another_process_follows_the_change(open_memory):
    first = await open_memory(embedder="tfidf")
    await first.remember("a puppy", key="pet")
    await first.reindex()
    other = await open_memory(embedder="auto", settings={"sweep_interval": 0.05})
    assert await found(other, "dog") == []
    await first.reindex("minilm")
    assert await eventually(lambda: found(other, "dog")) == ["pet"]


async def test_a_model_that_is_put_aside_cancels_no_caller():
    free = threading.Event()

    class Held(WordEmbedder):
        def embed(self, texts):
            free.wait()
            return super().embed(texts)

    model = Model(Held(), timeout=60)
    calls = [asyncio.create_task(model.embed([word])) for word in ("one", "two", "queued")]
    await asyncio.sleep(0)
    model.close()
    free.set()
    assert [len(matrix) for matrix in await asyncio.gather(*calls)] == [1, 1, 1]
