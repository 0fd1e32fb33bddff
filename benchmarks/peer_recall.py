"""The peers' evidence recall on a LoCoMo-format file, with the same MiniLM."""

import argparse
import asyncio
from contextlib import AsyncExitStack
from functools import cache
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks import kinds, peers, recall, speed
from continuum.search.embedding.embedders import built_in
from tests import services
from tests.stores import sql

DEPTH = 40
_minilm = built_in("minilm")


class Hit(NamedTuple):
    key: str
    content: str


@cache
def _vector(text):
    (vector,) = _minilm.embed([text])
    return vector / np.linalg.norm(vector)


def embed(texts):
    return np.stack([_vector(text) for text in texts])


def langgraph(conversation):
    """Its stores rank by cosine alone. The one in memory is exact, so no index costs it recall."""
    from langgraph.store.memory import InMemoryStore

    store = InMemoryStore(index={"dims": 384, "embed": lambda texts: embed(texts).tolist()})
    for turn in conversation.items:
        store.put(("talk",), turn.key, {"text": turn.text}, index=["text"])
    for question in conversation.questions:
        found = store.search(("talk",), query=question.text, limit=DEPTH)
        yield question, [Hit(item.key, item.value["text"]) for item in found]


def mem0(memory, conversation):
    for turn in conversation.items:
        memory.add(turn.text, user_id=conversation.name, metadata={"key": turn.key}, infer=False)
    for question in conversation.questions:
        found = memory.search(question.text, top_k=DEPTH, filters={"user_id": conversation.name})
        yield question, [Hit(each["metadata"]["key"], each["memory"]) for each in found["results"]]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    conversations = kinds.read_locomo(parser.parse_args().data)
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        url = await speed.database(stack, stack.enter_context(services.servers())[0])
        await sql(url, "CREATE EXTENSION vector")
        peers.silence(folder)
        memory = peers.mem0_memory(url, folder, embed, hnsw=False)
        print(recall.heading("conversations", conversations))
        for name, ask in (("LangGraph", langgraph), ("mem0", lambda each: mem0(memory, each))):
            tally = recall.Tally()
            for question, hits in (pair for each in conversations for pair in ask(each)):
                tally.add(question, [hit.key for hit in hits])
            print(tally.line(name, categories=True))


if __name__ == "__main__":
    asyncio.run(main())
