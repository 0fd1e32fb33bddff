"""Checks that a store is sound, answers and is safely hosted, for `doctor` and for readiness."""

import os
from typing import NamedTuple

from continuum.engine.storage import Storage
from continuum.stores.sql.queries.hosting import Hosting

_PROBE_LIFE = 60.0
_UNREACHED = "it is out of reach, so its drafts are unseen and new ones go to Postgres"


class Risk(NamedTuple):
    """What is wrong, and what to do. A `grave` one already does harm."""

    grave: bool
    advice: str


class Soundness(NamedTuple):
    """The result of checking a store's tables.

    `damage` is empty when nothing is wrong.
    """

    engine: str
    schema: int
    damage: list[str]


class Probes:
    """The checks of one open store. None of them changes an entry."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._sql = storage.sql

    async def soundness(self) -> Soundness:
        """Reads every table, so it takes a while on a large store."""
        damage = await self._sql.inspection.file_damage()
        unpaired = await self._sql.inspection.unpaired_rows()
        if unpaired:
            damage.append(f"{unpaired:,} rows lack their entry or its state")
        engine = await self._sql.inspection.engine_version()
        schema = await self._sql.meta.get("schema_version")
        return Soundness(engine, int(schema or 0), damage)

    async def postgres_risks(self) -> list[Risk]:
        """Tables that a host's public API can reach, and an encoding that loses text."""
        hosting, risks = Hosting(self._sql.driver), []
        tables = await hosting.table_access()
        exposed = [table for table in tables if table.open_to]
        unsecured = [table.table for table in tables if not table.has_row_security]
        if exposed:
            roles = ", ".join(sorted({role for table in exposed for role in table.open_to}))
            names = ", ".join(table.table for table in exposed)
            revoke = f"REVOKE ALL ON {names} FROM {roles}"
            advice = f"A public API can reach your memories. Run: {revoke}"
            risks.append(Risk(True, advice))
        elif unsecured:
            advice = (
                f"Row-level security is off for {', '.join(unsecured)}, so a grant to a public "
                "API would open it. For each, run: "
                f"ALTER TABLE {unsecured[0]} ENABLE ROW LEVEL SECURITY"
            )
            risks.append(Risk(False, advice))
        encoding = await hosting.encoding()
        if encoding != "UTF8":
            advice = (
                f"The database's encoding is {encoding}, which cannot hold every text. "
                "Export the store, and import it into a database made with ENCODING 'UTF8'."
            )
            risks.append(Risk(False, advice))
        return risks

    async def redis_risks(self) -> list[Risk]:
        """An outage, a full server, or one that evicts."""
        redis = self._storage.tiers.shared.redis
        if redis is None:
            return []
        breaker = redis.link.breaker
        if breaker.down:
            why = breaker.why or _UNREACHED
            return [Risk(True, f"{why[0].upper()}{why[1:]}.")]
        for server in await redis.link.memory():
            policy = server.get("maxmemory_policy", "")
            if policy.startswith("allkeys"):
                advice = (
                    f"Its maxmemory-policy is {policy}, so when full it drops a namespace's drafts "
                    "without a word. Set it to noeviction: new drafts then go to Postgres."
                )
                return [Risk(False, advice)]
        return []

    async def reads(self) -> None:
        """Raises a `ContinuumError` if the store is closed, or SQL does not answer."""
        self._storage.check_open()
        await self._sql.meta.get("store_id")

    async def writes(self) -> None:
        """Raises a `ContinuumError` if SQL takes no write. It leaves nothing behind."""
        name = os.urandom(8).hex()
        await self._storage.registry.put("doctor", name, "", ttl=_PROBE_LIFE)
        await self._storage.registry.drop("doctor", name)

    async def embedder_works(self) -> bool:
        """Loads the model, and gives it a text that is not from the store."""
        return await self._storage.embedding.query("Is this working?") is not None
