"""Rewrites a statement so that Postgres finds rows by index, whatever its statistics say.

To the planner, a namespace that it has not analysed has one row. It then sees no harm in reading
all of the namespace, even once for each row of a join. So it is left no choice:

- A join or an EXISTS becomes a subquery with an OFFSET, which is planned by itself with the outer
  row's values as given. So write the table that drives a join first, and the join's condition on
  one line. SQLite keeps to that order where it says CROSS JOIN.
- `IN (SELECT ...)` becomes an array, which is made first and then looked up.
- `INDEXED BY`, with which SQLite is told an index, rules the primary key out. The condition on the
  namespace, which must come next, is put in a collation that the primary key does not have.

`tests/contract/test_plans.py` runs every statement without statistics.
"""

import re
from functools import lru_cache

_JOIN = re.compile(r"(?:CROSS )?JOIN (continuum_\w+) (\w+) ON (.+)")
_BRACKET = re.compile(r"EXISTS \(|(?<=\w)(?<! NOT) IN \((?=\s*SELECT)|[()]")
_REWRITTEN = {"EXISTS (": ("EXISTS (", " OFFSET 0)"), " IN (": (" = ANY(ARRAY(", "))")}
_INDEXED_BY = re.compile(r"INDEXED BY continuum_(\w+)(\s+WHERE (?:\w+\.)?namespace)")
# The indexes that do not start with the namespace, and so can do without the primary key's.
_LED_BY_OTHERS = {
    "states_heat",
    "history_time",
    "nodes_name",
    "nodes_key",
    "edges_back",
    "links_node",
}


def _without_primary_key(named: re.Match[str]) -> str:
    return f'{named[2]} COLLATE "POSIX"' if named[1] in _LED_BY_OTHERS else named[2]


@lru_cache(maxsize=1024)
def with_lookups(sql: str) -> str:
    closers: list[str] = []

    def rewritten(bracket: re.Match[str]) -> str:
        if bracket[0] == ")":
            return closers.pop() if closers else ")"
        opener, closer = _REWRITTEN.get(bracket[0], ("(", ")"))
        closers.append(closer)
        return opener

    sql = _BRACKET.sub(rewritten, _INDEXED_BY.sub(_without_primary_key, sql))
    return _JOIN.sub(r"JOIN LATERAL (SELECT * FROM \1 \2 WHERE \3 OFFSET 0) \2 ON true", sql)
