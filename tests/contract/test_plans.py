"""No statement depends on Postgres's statistics for a sane plan.

To the planner, a tenant that came after the last ANALYZE has one row, and so any plan looks cheap.
The test fills every table for such a tenant, runs every statement, and compares the buffers that
it reads with the size of its job. Tables and statements are listed, so new ones are tested too.
"""

import json
import re
from hashlib import md5
from itertools import product

import asyncpg
import pytest

from continuum import Heat, Tier
from continuum.model.filters import Filters
from continuum.stores.sql.program import statements
from continuum.stores.sql.queries.entries import Listing

EXPLAIN = "EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON)"
ROWS = 1000  # in each table, for the new tenant
LISTED = 20  # values in an argument that is a list
# What a column holds in row `i`, as SQL. Other text is a hash of `i`, so the tables join on it.
# There is one large owner and many small ones, and few rows are hot, flagged or drafts.
COLUMNS = {
    "owner": "CASE WHEN i % 2 = 1 THEN n || ' large' ELSE n || ' small' || i % 100 END",
    "layer": "(i % 100 = 98)::int",
    "heat": "CASE WHEN i % 50 < 2 THEN 'hot' ELSE 'warm' END",
    "tier": "'mound'",
    "kind": "'store_item'",
    "todo": "(i % 50 = 0)::int",
    "names_keys": "(i % 50 = 0)::int",
    "record": """'{"created_at":1,"content":"text"}'""",
    "model": "'model'",
    "repository": "'repository'",
    "viewer": "''",
    "vector": "{vector}",
}
BY_TYPE = {"text": "md5(i::text)", "bytea": "'bytes'"}
HASHES = [md5(str(number).encode()).hexdigest() for number in range(1, LISTED + 1)]
# What an argument is, by the column that it is compared with.
ARGUMENTS = {
    "namespace": ["new"],
    "heat": ["hot", "warm"],
    "todo": [1],
    "layer": [0],
    "model": ["model"],
    "repository": ["repository"],
}
LISTINGS = {
    "a page": Filters(),
    "a page by heat": Filters(heat=frozenset({Heat.HOT})),
    "a page by tier": Filters(tiers=frozenset({Tier.MOUND})),
}
# These are parts of `insert_one` and `insert_many`, or ask about the catalogue.
NOT_RUN = {"insert", "valid_index"}


async def fill(connection, namespaces, rows):
    columns = await connection.fetch(
        "SELECT table_name, array_agg(ARRAY[column_name::text, udt_name::text] "
        "ORDER BY ordinal_position) FROM information_schema.columns "
        "WHERE table_schema = current_schema() AND is_identity = 'NO' GROUP BY 1"
    )
    for table, described in columns:
        names = [name for name, _ in described]
        if "namespace" not in names:
            continue
        values = [
            "n" if name == "namespace" else COLUMNS.get(name, BY_TYPE.get(kind, "i"))
            for name, kind in described
        ]
        vector = "'[1]'" if table == "continuum_vectors" else "'bytes'"
        await connection.execute(
            f"ALTER TABLE {table} SET (autovacuum_enabled = false);"
            f"INSERT INTO {table} ({', '.join(names)}) "
            f"SELECT {', '.join(values).replace('{vector}', vector)} "
            f"FROM unnest(ARRAY{namespaces}) n, generate_series(1, {rows}) i ON CONFLICT DO NOTHING"
        )


def argument(sql, number, kind, owner):
    """A value for `$number` that finds rows, going by what the statement compares it with."""
    compared = re.search(rf"(\w+)(?: \|\| '')? (=|[<>]=?) (?:ANY\(|coalesce\()?\${number}\b", sql)
    column = compared[1] if compared else "namespace" if number == 1 and "text" in kind else ""
    element = kind.removesuffix("[]")
    if element in ("text", "name"):
        values = (ARGUMENTS | {"owner": [f"new {owner}"]}).get(column, HASHES)
        if f"${number}::text::jsonb" in sql:
            values = ["[]"]
    elif element in ("bytea", "halfvec", "bool"):
        values = ["[1]" if element != "bool" else "true"]
    elif not column and kind == element and f"LIMIT ${number}" not in sql:
        values = [0]  # which no row has, so that an insert goes through
    else:
        values = ARGUMENTS.get(column) or (range(1, LISTED + 1) if kind != element else [LISTED])
    if "SELECT * FROM unnest(" in sql:  # the columns of new rows, which have the same length
        values = [values[0]]
    return values[0] if kind == element else list(values)


def literal(value):
    if isinstance(value, list):
        return "'{" + ",".join(f'"{each}"' for each in value) + "}'"
    return f"'{value}'"


async def buffers(connection, sql, arguments):
    """The most that the statement reads, planned for its arguments or for any."""
    given = ", ".join(map(literal, arguments))
    most = 0
    for mode in ("force_custom_plan", "force_generic_plan"):
        await connection.execute(f"BEGIN; SET LOCAL plan_cache_mode = {mode}; PREPARE s AS {sql}")
        try:
            asked = f"{EXPLAIN} EXECUTE s({given})".removesuffix("()")
            plan = json.loads(await connection.fetchval(asked))[0]["Plan"]
            most = max(most, plan["Shared Hit Blocks"] + plan["Shared Read Blocks"])
        finally:
            await connection.execute("ROLLBACK; DEALLOCATE s")
    return most


class Recorder:
    """A driver that keeps the statement which a call puts together."""

    dialect = "postgres"

    async def fetch(self, name, *arguments, bulk=False):
        self.asked = statements("postgres")[name], arguments
        return []


async def cases(connection):
    """Each statement and its arguments, by its name and the owner that it asks about."""
    found, driver = {}, Recorder()
    for name, sql in statements("postgres").items():
        if name in NOT_RUN:
            continue
        kinds = [each.name for each in (await connection.prepare(sql)).get_parameters()]
        for owner in ["large", "small2"] if "owner" in sql else ["large"]:
            given = [argument(sql, n, kind, owner) for n, kind in enumerate(kinds, start=1)]
            found[name, owner] = sql, given
    for (name, filters), owner in product(LISTINGS.items(), ["large", "small2"]):
        await Listing(driver).page("new", [f"new {owner}"], None, LISTED, filters)
        found[name, owner] = driver.asked
    return found


async def readings(connection):
    listed = await cases(connection)
    return {case: await buffers(connection, *asked) for case, asked in listed.items()}


@pytest.mark.parametrize("backend", ["postgres"])
@pytest.mark.parametrize("analysed", [False, True], ids=["new database", "analysed database"])
async def test_a_new_tenant_s_statements_read_no_more_than_their_job(store, analysed):
    await (await store.open()).aclose()
    connection = await asyncpg.connect(store.url, statement_cache_size=0)
    try:
        listing = (
            "SELECT string_agg(tablename, ', ') FROM pg_tables WHERE schemaname = current_schema()"
        )
        analyse = f"ANALYZE {await connection.fetchval(listing)}"
        await connection.execute("SET jit = off")
        if analysed:
            await fill(connection, [f"old{number}" for number in range(20)], 100)
            await connection.execute(analyse)
        await fill(connection, ["new"], ROWS)
        unknown = await readings(connection)
        # The size of a job is what it reads through indexes once the planner knows the truth.
        await connection.execute(
            f"{analyse}; SET enable_seqscan = off; SET enable_bitmapscan = off;"
            "SET enable_hashjoin = off; SET enable_mergejoin = off"
        )
        job = await readings(connection)
    finally:
        await connection.close()
    assert job["standings", "large"] > 10 * job["standings", "small2"] > 0, "it found no rows"
    too_many = {
        case: (read, job[case])
        for case, read in unknown.items()
        if read > min(3 * job[case] + 100, 30 * ROWS)
    }
    assert not too_many, "\n".join(f"{case}: {sizes}" for case, sizes in too_many.items())
