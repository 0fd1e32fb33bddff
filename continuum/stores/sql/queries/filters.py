"""Filters as SQL conditions, for listings and for search.

The conditions keep at least the entries that the filters would, so the caller still applies
`Filters.matches` to what comes back. A test that SQL cannot make safely is left out.
"""

import re
from typing import Any, Protocol

import msgspec

from continuum.model.filters import Filters

# What an entry says about itself. The worker's GIN index is over exactly this expression.
FACETS = "(e.record::jsonb - 'content' - 'search_text' - 'sources')"
_ORDERINGS = {"$gt": ">=", "$gte": ">=", "$lt": "<=", "$lte": "<="}
_MOST_OPTIONS = 100
_MOST_TESTS = 30
_EXACT_NUMBERS = 2**53
# SQLite may read a decimal number one bit off, so its comparisons allow this share of slack.
_SLACK = 1e-14
# A name that a SQLite path can hold between quotes.
_QUOTABLE = re.compile(r'[^"\\\x00-\x1f]+')

Path = list[str]


class Arguments(list[Any]):
    """The arguments of a statement that is being put together."""

    def add(self, value: Any, cast: str = "") -> str:
        """Append a value, and return the parameter that stands for it. Only Postgres casts."""
        self.append(value)
        return f"${len(self)}::{cast}" if cast else f"${len(self)}"


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


class _Dialect(Protocol):
    """Each method gives one condition on the record's JSON."""

    def spells(self, text: str) -> str:
        """The text is somewhere in the record, which is far quicker to see than where."""

    def has_tag(self, tag: str) -> str: ...

    def equals(self, path: Path, value: Any) -> str: ...

    def compares(self, path: Path, sign: str, value: float | str) -> str: ...

    def exists(self, path: Path) -> str: ...


class _Postgres:
    def __init__(self, arguments: Arguments) -> None:
        self._add = arguments.add

    def spells(self, text: str) -> str:
        return f"strpos(e.record, {self._add(_json(text), 'text')}) > 0"

    def has_tag(self, tag: str) -> str:
        return self.equals(["tags"], [tag])

    def equals(self, path: Path, value: Any) -> str:
        for name in reversed(path):
            value = {name: value}
        return f"{FACETS} @> {self._add(_json(value), 'text::jsonb')}"

    def compares(self, path: Path, sign: str, value: float | str) -> str:
        place = self._add(path, "text[]")
        if isinstance(value, str):
            return f'(e.record::jsonb #>> {place}) COLLATE "C" {sign} {self._add(value, "text")}'
        return f"(e.record::jsonb #> {place}) {sign} {self._add(_json(value), 'text::jsonb')}"

    def exists(self, path: Path) -> str:
        return f"(e.record::jsonb #> {self._add(path, 'text[]')}) IS NOT NULL"


class _Sqlite:
    def __init__(self, arguments: Arguments) -> None:
        self._add = arguments.add

    def _at(self, function: str, path: Path) -> str:
        place = "$" + "".join(f'."{name}"' for name in path)
        return f"{function}(e.record, {self._add(place)})"

    def spells(self, text: str) -> str:
        return f"instr(e.record, {self._add(_json(text))}) > 0"

    def has_tag(self, tag: str) -> str:
        return f"instr({self._at('json_extract', ['tags'])}, {self._add(_json(tag))}) > 0"

    def equals(self, path: Path, value: Any) -> str:
        if value is None or isinstance(value, bool):
            return f"{self._at('json_type', path)} = {self._add(_json(value))}"
        if isinstance(value, float):
            return f"{self.compares(path, '>=', value)} AND {self.compares(path, '<=', value)}"
        return f"{self._at('json_extract', path)} = {self._add(value)}"

    def compares(self, path: Path, sign: str, value: float | str) -> str:
        if not isinstance(value, str):
            slack = abs(value) * _SLACK + 1e-300
            value = value - slack if sign == ">=" else value + slack
        return f"{self._at('json_extract', path)} {sign} {self._add(value)}"

    def exists(self, path: Path) -> str:
        return f"{self._at('json_type', path)} IS NOT NULL"


def conditions(filters: Filters, arguments: Arguments, dialect: str) -> list[str]:
    """Conditions on the table `e` of entries. There are none if nothing can be narrowed."""
    sql = _Postgres(arguments) if dialect == "postgres" else _Sqlite(arguments)
    found = _on_columns(filters, arguments)
    for tag in filters.tags[:_MOST_TESTS]:
        found += [sql.spells(tag), sql.has_tag(tag)]
    for name in ("author", "session", "round"):
        value = getattr(filters, name)
        if value is not None and _comparable(value):
            found.append(_equals(sql, [name], value))
    for bound, sign in ((filters.since, ">="), (filters.until, "<=")):
        if bound is not None:
            occurred = sql.compares(["occurred_at"], sign, bound)
            undated = f"NOT ({sql.exists(['occurred_at'])})"
            created = sql.compares(["created_at"], sign, bound)
            found.append(f"({occurred} OR ({undated} AND {created}))")
    for name, test, operand in filters.where[:_MOST_TESTS]:
        found += _on_metadata(sql, name, test, operand)
    return found


def _on_columns(filters: Filters, arguments: Arguments) -> list[str]:
    found = []
    if filters.kinds is not None:
        found.append(f"e.kind = ANY({arguments.add(sorted(map(str, filters.kinds)))})")
    if filters.prefix:
        prefix = arguments.add(filters.prefix)
        found.append(f"substr(e.key, 1, {len(filters.prefix):d}) = {prefix}")
    # The clock turns a slow entry glacial before its row says so.
    if filters.tiers is not None and "glacial" not in filters.tiers:
        tiers = arguments.add(sorted(map(str, filters.tiers)))
        found.append(
            "EXISTS (SELECT 1 FROM continuum_states t WHERE t.namespace = e.namespace "
            f"AND t.id = e.id AND t.layer = e.layer AND t.tier = ANY({tiers}))"
        )
    return found


def _comparable(value: Any) -> bool:
    """Whether SQL compares the value as Python does."""
    if isinstance(value, int | float):
        return abs(value) < _EXACT_NUMBERS
    return value is None or isinstance(value, str)


def _equals(sql: _Dialect, path: Path, value: Any) -> str:
    if isinstance(value, str):
        return f"{sql.spells(value)} AND {sql.equals(path, value)}"
    return sql.equals(path, value)


def _on_metadata(sql: _Dialect, name: str, test: str, operand: Any) -> list[str]:
    # A name with dots is either one name or a path, and each entry decides which.
    paths = [["metadata", name]]
    if "." in name:
        paths.append(["metadata", *name.split(".")])
    if not all(_QUOTABLE.fullmatch(part) for path in paths for part in path):
        return []
    options = operand if test == "$in" else [operand]
    if not 0 < len(options) <= _MOST_OPTIONS or not all(map(_comparable, options)):
        return []
    if test in ("$eq", "$in"):
        either = [_equals(sql, path, option) for path in paths for option in options]
    elif test in _ORDERINGS:
        either = [sql.compares(path, _ORDERINGS[test], operand) for path in paths]
    elif test == "$exists" and operand:
        either = [sql.exists(path) for path in paths]
    elif test == "$exists":
        return [f"NOT ({sql.exists(paths[0])})"]
    else:
        return []
    return ["(" + " OR ".join(f"({each})" for each in either) + ")"]
