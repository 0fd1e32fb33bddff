"""Builds Postgres's partial indexes for the owners that are too large to load, and drops them."""

import json

from continuum.model.settings import Settings
from continuum.search.index.segment import capacity
from continuum.stores.sql.queries.large import LargeOwner
from continuum.stores.sql.store import SqlStore

_MOST_MEGABYTES = 2048


async def build(sql: SqlStore, url: str, settings: Settings) -> int:
    """How many indexes were built. Writes go on meanwhile; only one caller may run at a time."""
    # These import asyncpg, which a SQLite store never needs.
    from continuum.stores.sql.postgres import indexes as index_building
    from continuum.stores.sql.postgres.url import Server

    recorded = await sql.meta.get("embedder")
    identity, dimensions = (recorded, json.loads(recorded)[1]) if recorded else ("", 0)
    # Start well before an owner outgrows the budget, and keep the indexes until it is well under.
    most = capacity(settings.index_bytes, dimensions)
    wanted: dict[str, tuple[str, int]] = {}
    kept: set[str] = set()
    for namespace, owner, count in await sql.inspection.large_owners(most // 4):
        indexes = LargeOwner(sql.driver, namespace, owner, identity, dimensions).indexes()
        kept |= indexes.keys()
        if count > most // 2:
            wanted |= {name: (definition, count) for name, definition in indexes.items()}
    existing = await sql.inspection.large_indexes()
    dropped = [name for name, valid in existing.items() if not valid or name not in kept]
    missing = []
    for name, (definition, count) in wanted.items():
        if not existing.get(name):
            # HNSW builds many times more slowly once its graph no longer fits in memory.
            megabytes = min(_MOST_MEGABYTES, 64 + count * (2 * dimensions + 900) // 2**20)
            missing.append(index_building.Index(name, definition, megabytes))
    if dropped or missing:
        await index_building.change(Server(url, settings.connect_timeout), dropped, missing)
    return len(missing)
