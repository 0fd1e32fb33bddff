"""Fills a Postgres store by COPY, with the rows that writing and embedding would leave."""

import struct
import time

import asyncpg
from msgspec.structs import replace

from benchmarks import corpus
from continuum.memory import inside
from continuum.model import requests
from continuum.model.record import digest
from continuum.stores import codec
from continuum.stores.sql.commit.rows import state_columns

PAGE = 20_000


def _rows(memory, items, stamp):
    storage, viewpoint = inside(memory)
    model, owner = storage._runtime.embedding.model, viewpoint.owners[1]
    vectors = model.embedder.embed([item["content"] for item in items])
    vectors /= (vectors * vectors).sum(axis=1, keepdims=True) ** 0.5
    header = struct.pack(">HH", corpus.DIMENSIONS, 0)
    tables = {"entries": [], "states": [], "vectors": []}
    for number, (item, vector) in enumerate(zip(items, vectors.astype(">f2"), strict=True)):
        record = requests.put(viewpoint, memory.settings, time.time(), **item).record
        record = replace(record, version=stamp, position=stamp + number)
        row = (owner.namespace, record.id, 0, owner.id)
        facts = (record.key, str(record.kind), str(record.scope), record.profile, record.session)
        body = codec.encode_body(record).decode()
        tables["entries"].append((*row, record.position, stamp, *facts, body))
        tables["states"].append((*row, *state_columns(record.state)))
        chunk = (model.identity, digest(record.text), 0, owner.id, header + vector.tobytes())
        tables["vectors"].append((*row[:2], *chunk))
    return tables


async def fill(memory, url, start, stop):
    connection = await asyncpg.connect(url)
    try:
        await connection.set_type_codec("halfvec", format="binary", encoder=bytes, decoder=bytes)
        for first in range(start, stop, PAGE):
            stamp, _ = await inside(memory)[0]._runtime.shared.sql.stamp()
            items = [corpus.item(n) for n in range(first, min(stop, first + PAGE))]
            async with connection.transaction():
                for table, rows in _rows(memory, items, stamp).items():
                    await connection.copy_records_to_table(f"continuum_{table}", records=rows)
        await connection.execute("VACUUM ANALYZE")
    finally:
        await connection.close()
