"""A filter's SQL keeps every entry that the filter does, and few others."""

from itertools import product

import pytest

from continuum.memory import inside
from continuum.model.entry import Heat
from continuum.model.filters import Filters
from continuum.stores.sql.program import Composed
from continuum.stores.sql.queries.filters import Arguments, conditions
from tests.helpers import keys

pytestmark = pytest.mark.parametrize("backend", ["sqlite", "postgres"])

NAMES = ["n", "a.b", "é $1", 'q"x', ""]
VALUES = [1, 1.0, 0.1, -2.5e-7, 2**70, True, None, "1", "é", 'a"\n\\', "Z", [1], {"b": 1}]


async def kept(memory, **given):
    driver = inside(memory)[0]._runtime.shared.sql.driver
    arguments = Arguments([memory.namespace])
    narrowed = conditions(Filters.parse(given, Heat), arguments, driver.dialect)
    where = " AND ".join(["e.namespace = $1", *narrowed])
    statement = Composed(f"SELECT key FROM continuum_entries e WHERE {where}")
    return {row[0] for row in await driver.fetch(statement, *arguments)}


async def test_no_test_of_metadata_loses_an_entry(memory):
    held = [{name: value} for name, value in product(NAMES, VALUES)]
    held += [{"a": {"b": value}} for value in VALUES]
    await memory.put_many(
        {"content": "text", "key": f"k{n}", "tier": "slow", "metadata": metadata}
        for n, metadata in enumerate(held)
    )
    tests = [{"$eq": value} for value in VALUES] + [{"$exists": True}, {"$exists": False}]
    tests += [{"$in": [1, "é"]}, {"$in": []}, {"$ne": 1}, {"$nin": ["Z"]}]
    tests += [{sign: value} for sign, value in product(("$gte", "$lte"), (0.1, 1, "Z"))]
    for name, test in product(NAMES, tests):
        matching = await keys(memory, where={name: test})
        assert await kept(memory, where={name: test}) >= set(matching), (name, test)


async def test_each_ordinary_filter_is_applied_in_sql(memory, clock):
    await memory.put("rare Ana s", key="other", tier="mound", metadata={"a": {"b": 2}, "c": "y"})
    clock.advance(100)
    details = {"kind": "lesson", "tags": ["rare", "é"], "author": "Ana", "tier": "slow"}
    metadata = {"a": {"b": 1}, "c": "x", "d": None}
    await memory.view(session="s", round=2).put("text", key="x%", metadata=metadata, **details)
    for filters in (
        {"prefix": "x%"},
        {"kinds": "lesson"},
        {"tiers": "slow"},
        {"tags": ["é", "rare"]},
        {"author": "Ana"},
        {"session": "s"},
        {"round": 2},
        {"since": clock.now()},
        {"where": {"a.b": 1}},
        {"where": {"a.b": {"$lte": 1.5}}},
        {"where": {"c": {"$in": ["x", "z"]}}},
        {"where": {"d": {"$exists": True}}},
    ):
        assert await kept(memory, **filters) == {"x%"}, filters
