"""The process that holds a copy of one graph in memory, and answers Cypher about it.

It reads JSON lines: the statements that load the copy, and then queries. Before the first query
it gives up the right to open any file or socket. It is run as a script, and ends when idle.
"""

import contextlib
import json
import math
import os
import resource
import select
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import ladybug

_IDLE = 60.0
_MEMORY = 2 << 30
_ANSWER = 64 << 20
_INTERNAL = {"_ID", "_SRC", "_DST"}


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        own = "_LABEL" in value  # a node or edge, which has the columns of all its like
        return {
            str(name).lstrip("_").lower()
            if name in ("_LABEL", "_NODES", "_RELS")
            else str(name): plain(item)
            for name, item in value.items()
            if not (own and (item is None or name in _INTERNAL))
        }
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if type(value).__name__ == "Decimal":  # the engine's sum of whole numbers is one
        return int(value) if value == int(value) else float(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def confine() -> None:
    with contextlib.suppress(OSError, ValueError):  # only Linux says how much is mapped
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + _MEMORY,) * 2)
    for limit in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE, resource.RLIMIT_NOFILE):
        resource.setrlimit(limit, (0, 0))


def answer(connection: Any, query: str, parameters: dict[str, Any], limit: int) -> dict[str, Any]:
    connection.execute("BEGIN TRANSACTION READ ONLY")
    try:
        result = connection.execute(query, parameters)
        rows = plain(result.get_n(limit + 1))
        return {
            "columns": result.get_column_names(),
            "rows": rows[:limit],
            "truncated": len(rows) > limit,
        }
    except (RuntimeError, MemoryError, ValueError, TypeError, OverflowError) as error:
        return {"error": str(error) or type(error).__name__}
    finally:
        with contextlib.suppress(RuntimeError):  # an error has already ended the transaction
            connection.execute("ROLLBACK")


def reply(message: dict[str, Any]) -> None:
    line = json.dumps(message)
    if len(line) > _ANSWER:
        line = json.dumps({"error": f"its answer is over {_ANSWER:,} bytes"})
    print(line, flush=True)


def main() -> None:
    database = ladybug.Database(
        ":memory:", buffer_pool_size=_MEMORY, max_num_threads=2, max_db_size=1 << 34
    )
    connection = ladybug.Connection(database)
    for statement, parameters in json.loads(sys.stdin.buffer.readline()):
        connection.execute(statement, parameters)
    # The engine imports modules when it first meets a type, which it cannot do later.
    sample = (
        "RETURN $x, date('2000-01-01'), interval('1 day'), gen_random_uuid(), cast(1 AS INT128)"
    )
    answer(connection, sample, {"x": [{"a": 1.5}]}, 1)
    confine()
    reply({})
    while select.select([sys.stdin], [], [], _IDLE)[0] and (line := sys.stdin.buffer.readline()):
        reply(answer(connection, *json.loads(line)))
    os._exit(0)


if __name__ == "__main__":
    main()
