"""Finding candidates in SQL, for an owner whose entries are not all loaded into the process.

An owner's id and a model's checksum are hexadecimal, and are written into the statements, since
Postgres uses a partial index only for a condition that it can see when it plans.
"""

from collections.abc import AsyncIterator
from hashlib import md5

from continuum.model.filters import Filters
from continuum.model.record import Record
from continuum.stores import codec
from continuum.stores.sql.program import Composed, Driver, Rows
from continuum.stores.sql.queries.filters import FACETS, Arguments, conditions

_WORDS = "to_tsvector('english', left(e.record::jsonb->>'content', 100000))"
_MOST_HNSW_DIMENSIONS = 4000
_MOST_EF = 1000
_MOST_NEEDLES = 200
_PAGE = 500


class LargeOwner:
    def __init__(
        self, driver: Driver, namespace: str, owner: str, model: str = "", dimensions: int = 0
    ) -> None:
        self._driver = driver
        self._namespace = namespace
        self._owner = owner
        self._model = model
        self._dimensions = int(dimensions)
        self._checksum = md5(model.encode(), usedforsecurity=False).hexdigest()
        self.postgres = driver.dialect == "postgres"
        self._entries = f"e.owner = '{owner}' AND e.layer = 0"
        self._vectors = f"v.owner = '{owner}' AND md5(v.model) = '{self._checksum}'"

    async def _fetch(self, sql: str, arguments: Arguments) -> Rows:
        return await self._driver.fetch(Composed(sql), *arguments, bulk=True)

    def _start(self, filters: Filters | None = None) -> tuple[str, Arguments]:
        arguments = Arguments([self._namespace])
        narrowed = conditions(filters, arguments, self._driver.dialect) if filters else []
        where = " AND ".join(["e.namespace = $1", self._entries, *narrowed])
        return f"FROM continuum_entries e WHERE {where}", arguments

    def indexes(self) -> dict[str, str]:
        """The Postgres indexes that make this owner quick to search, by name."""
        stem, on_entries = f"continuum_large_{self._owner}", f"WHERE {self._entries}"
        found = {
            f"{stem}_words": f"continuum_entries USING gin (({_WORDS})) {on_entries}",
            f"{stem}_facets": f"continuum_entries USING gin ({FACETS} jsonb_path_ops) {on_entries}",
        }
        if 0 < self._dimensions <= _MOST_HNSW_DIMENSIONS:
            found[f"{stem}_{self._checksum[:12]}"] = (
                f"continuum_vectors USING hnsw ((vector::halfvec({self._dimensions})) "
                f"halfvec_ip_ops) WHERE {self._vectors}"
            )
        return {
            name: sql.replace("(e.", "(")
            .replace(" e.", " ")
            .replace("(v.", "(")
            .replace(" v.", " ")
            for name, sql in found.items()
        }

    async def has_word_index(self) -> bool:
        name = next(iter(self.indexes()))
        return self.postgres and bool(await self._driver.fetch("valid_index", name))

    async def narrowed(self, filters: Filters, most: int) -> list[str] | None:
        """The ids that the filters may keep, or None if there are more than `most`."""
        source, arguments = self._start(filters)
        if len(arguments) == 1:
            return None
        rows = await self._fetch(f"SELECT id {source} LIMIT {most + 1:d}", arguments)
        return [row[0] for row in rows] if len(rows) <= most else None

    async def with_stems(self, stems: list[str], filters: Filters | None, most: int) -> list[str]:
        """The entries that have all of these ASCII stems, by the GIN index."""
        source, arguments = self._start(filters)
        asked = arguments.add(" & ".join(f"'{stem}'" for stem in stems), "text::tsquery")
        rows = await self._fetch(
            f"SELECT id {source} AND {_WORDS} @@ {asked} LIMIT {most:d}", arguments
        )
        return [row[0] for row in rows]

    async def scan(self, needles: list[list[str]]) -> Rows:
        """Each entry whose text holds any needle, with one bit for each group of needles."""
        source, arguments = self._start()
        tests = []
        like = "ILIKE" if self.postgres else "LIKE"
        for bit, group in enumerate(needles):
            first = len(arguments) + 1
            arguments.extend(f'%"key":%{needle}%","kind":%' for needle in group)
            test = " OR ".join(f"e.record {like} ${first + n}" for n in range(len(group)))
            tests.append(f"CASE WHEN {test} THEN {1 << bit} ELSE 0 END")
        # The offset keeps the engine from working out the bits twice.
        inner = f"SELECT id, {' + '.join(tests)} AS bits {source} LIMIT {2**62} OFFSET 0"
        return await self._fetch(f"SELECT id, bits FROM ({inner}) found WHERE bits > 0", arguments)

    async def possible_holders(
        self, needles: list[str], filters: Filters, heats: list[str]
    ) -> AsyncIterator[list[Record]]:
        """Pages of the records, without their states, that have a needle or are not plain ASCII."""
        source, arguments = self._start(filters)
        if self.postgres:
            tests = ["octet_length(e.record) <> length(e.record)"]
            spelled = 'lower(e.record COLLATE "C") LIKE ANY({})'
        else:
            tests = ["length(CAST(e.record AS BLOB)) <> length(e.record)"]
            spelled = "e.record LIKE {}"
        patterns = [f"%{needle}%" for needle in needles if needle.isascii()]
        if len(patterns) > _MOST_NEEDLES:
            patterns = ["%"]
        for pattern in [patterns] if self.postgres else patterns:
            tests.append(spelled.format(arguments.add(pattern)))
        in_use = (
            "EXISTS (SELECT 1 FROM continuum_states s WHERE s.namespace = e.namespace "
            f"AND s.id = e.id AND s.layer = 0 AND s.heat = ANY({arguments.add(heats)}))"
        )
        where = f"({' OR '.join(tests)}) AND {in_use}"
        ids = [row[0] for row in await self._fetch(f"SELECT e.id {source} AND {where}", arguments)]
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            rows = await self._driver.fetch("bodies", self._namespace, page, bulk=True)
            yield [codec.decode_record(row[0]) for row in rows]

    async def during(self, spans: list[tuple[float, float]], filters: Filters) -> list[str]:
        """The entries whose time is in any of these spans, among those the filters may keep."""
        source, arguments = self._start(filters)
        either = [
            " AND ".join(
                conditions(Filters(since=start, until=end), arguments, self._driver.dialect)
            )
            for start, end in spans
        ]
        rows = await self._fetch(f"SELECT id {source} AND ({' OR '.join(either)})", arguments)
        return [row[0] for row in rows]

    async def nearest(
        self, vector: bytes, among: list[str] | None, limit: int
    ) -> list[tuple[float, str]]:
        """Cosines and ids. By HNSW where it exists, but exact among given ids, as HNSW is not."""
        arguments = Arguments([self._namespace])
        distance = f"v.vector::halfvec({self._dimensions}) <#> {arguments.add(vector, 'halfvec')}"
        where = f"v.namespace = $1 AND {self._vectors}"
        if among is not None:
            where += f" AND v.id = ANY({arguments.add(among, 'text[]')})"
        if among is not None or limit > _MOST_EF:
            distance = f"({distance}) + 0"
        else:
            ef = min(_MOST_EF, 2 * limit)
            where += f" AND (SELECT set_config('hnsw.ef_search', '{ef:d}', true)) IS NOT NULL"
        sql = f"SELECT {distance}, id FROM continuum_vectors v WHERE {where} ORDER BY 1"
        rows = await self._fetch(f"{sql} LIMIT {limit:d}", arguments)
        return [(-distance, entry_id) for distance, entry_id in rows]

    async def vectors_after(self, entry_id: str, limit: int) -> Rows:
        """A page of (id, vector). Ids are hashes, so any page is also a fair sample."""
        arguments = (self._namespace, self._owner, self._model, entry_id, limit)
        return await self._driver.fetch("vectors_after", *arguments, bulk=True)
