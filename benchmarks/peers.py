"""The peers, each in its best ordinary configuration, behind the same three calls."""

import os
from collections.abc import Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

from benchmarks import corpus


class Contender(NamedTuple):
    """`put`, `get` and `overwrite` take an entry's number, and `search` a query's."""

    put: Callable
    get: Callable
    search: Callable | None = None
    settle: Callable | None = None
    overwrite: Callable | None = None


def silence(folder):
    """Call before importing a peer: no telemetry, and no files outside `folder`."""
    os.environ.update(
        MEM0_TELEMETRY="False",
        MEM0_DIR=f"{folder}/mem0",
        ARAGORA_USE_SECRETS_MANAGER="false",
        ARAGORA_DATA_DIR=f"{folder}/aragora",
        LANGSMITH_TRACING="false",
        LANGCHAIN_TRACING_V2="false",
    )


def aragora(folder, texts, queries):
    from aragora.memory.continuum import ContinuumMemory

    memory = ContinuumMemory(f"{folder}/aragora.db")
    return Contender(
        lambda n: memory.add(f"k{n}", texts[n]),
        lambda n: memory.get(f"k{n}"),
        lambda n: memory.retrieve(queries[n], limit=10),
    )


def item(message):
    """A chat message as a value for LangGraph's store."""
    return {"text": message["content"], "role": message["role"]}


def langgraph_store(url, embed, **options):
    from langgraph.store.postgres.aio import AsyncPostgresStore

    async def vectors(batch):
        return embed(batch).tolist()

    index = {"dims": corpus.DIMENSIONS, "embed": vectors, "fields": ["text"]}
    index["ann_index_config"] = {"kind": "hnsw"}
    return AsyncPostgresStore.from_conn_string(url, index=index, **options)


@asynccontextmanager
async def langgraph_pooled(url, *, vectors):
    """A put of a key and a text, with a pool as large as Continuum's. LangGraph batches them."""
    pool = {"min_size": 1, "max_size": 10}
    async with langgraph_store(url, corpus.embedder().embed, pool_config=pool) as store:
        await store.setup()
        index = None if vectors else False
        yield lambda key, text: store.aput(("crowd",), key, {"text": text}, index=index)


@asynccontextmanager
async def langgraph(url, texts, queries):
    async with langgraph_store(url, corpus.embedder().embed) as store:
        await store.setup()
        yield Contender(
            lambda n: store.aput(("bench",), f"k{n}", {"text": texts[n]}),
            lambda n: store.aget(("bench",), f"k{n}"),
            lambda n: store.asearch(("bench",), query=queries[n], limit=10),
        )


def mem0_memory(url, folder, embed, *, hnsw=True):
    from mem0 import Memory

    class StandIn:
        def embed(self, text, memory_action=None):
            return embed([text])[0].tolist()

        def embed_batch(self, texts, memory_action=None):
            return embed(texts).tolist()

    # mem0 insists on building these two clients. Neither is called: `infer` is off, and the
    # embedder is replaced.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    unused["config"]["openai_base_url"] = "http://unused.invalid"
    store = {"connection_string": url, "embedding_model_dims": corpus.DIMENSIONS, "hnsw": hnsw}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "pgvector", "config": store},
            "llm": unused,
            "embedder": unused,
            "history_db_path": f"{folder}/mem0.db",
        }
    )
    memory.embedding_model = StandIn()
    return memory


def mem0(url, folder, texts, queries):
    memory, ids = mem0_memory(url, folder, corpus.embedder().embed), {}

    def put(n):
        ids[n] = memory.add(texts[n], user_id="bench", infer=False)["results"][0]["id"]

    return Contender(
        put,
        lambda n: memory.get(ids[n]),
        lambda n: memory.search(queries[n], top_k=10, filters={"user_id": "bench"}),
    )
