"""A LangGraph store over a Continuum memory."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from continuum import ContinuumMemory
from continuum.integrations.items import Bridge, Items, Memory, encode, escape, searchable
from continuum.model import checks
from continuum.model.ageing import IN_USE
from continuum.model.entry import Kind
from continuum.model.errors import InvalidInput, MissingExtra
from continuum.model.filters import Filters
from continuum.model.record import Record
from continuum.model.requests import Write
from continuum.search.query import Query

# LangGraph's tests on an item's value and namespace. Pure.

Test = Callable[[Any], bool]
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def fields_test(wanted: dict[str, Any]) -> Test:
    """Whether an object's fields pass a filter. A missing field counts as null."""
    tests = {name: _value_test(each) for name, each in wanted.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    )


def _value_test(wanted: Any) -> Test:
    if isinstance(wanted, list | tuple):
        places = [_value_test(each) for each in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(places)
            and all(map(operator.call, places, value))
        )
    if not isinstance(wanted, dict):
        return _operator_test("$eq", wanted)
    if not any(str(name).startswith("$") for name in wanted):
        return fields_test(wanted)
    tests = [_operator_test(name, operand) for name, operand in wanted.items()]
    return lambda value: all(test(value) for test in tests)


def _operator_test(name: str, operand: Any) -> Test:
    if name in ("$eq", "$ne"):
        return lambda value: (value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise InvalidInput(f"filter has no {name!r}; use $eq, $ne, {', '.join(_ORDERINGS)}.")
    compare, bound = _ORDERINGS[name], _number(operand)
    if bound is not None:
        return lambda value: (number := _number(value)) is not None and compare(number, bound)
    if not isinstance(operand, str):
        raise InvalidInput(f"filter needs a number or text after {name}.")
    return lambda value: isinstance(value, str) and compare(value, operand)


def _number(value: Any) -> float | None:
    """LangGraph orders "10" after 9."""
    if isinstance(value, int):
        return value
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def namespace_matches(namespace: Sequence[str], end: str, path: Sequence[str]) -> bool:
    """`end` is `prefix` or `suffix`, and a `*` in the path stands for any one label."""
    if end not in ("prefix", "suffix"):
        raise InvalidInput("match_type must be prefix or suffix.")
    spare = len(namespace) - len(path)
    labels = namespace[: len(path)] if end == "prefix" else namespace[spare:]
    return spare >= 0 and all(
        wanted in ("*", label) for wanted, label in zip(path, labels, strict=True)
    )


try:
    from langgraph.store import base
except ImportError:
    raise MissingExtra("ContinuumStore", "langgraph") from None

__all__ = ["ContinuumStore"]

_ROOT = "langgraph/"
_PAGE = 256


class ContinuumStore(base.BaseStore):
    """Keeps LangGraph's items as durable entries of the memory's profile.

    `fields` are the paths in a value that a search reads; by default it reads all of the value.
    `ttl` is LangGraph's `TTLConfig`, in minutes.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory,
        *,
        fields: Sequence[str] | None = None,
        ttl: base.TTLConfig | None = None,
    ) -> None:
        self._bridge = Bridge(memory)
        self._fields = checks.several("fields", fields or "$")
        self.ttl_config = ttl

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        listed = list(ops)
        return self._bridge.block(lambda memory: self._batch(memory, listed))

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        listed = list(ops)
        return await self._bridge.call(lambda memory: self._batch(memory, listed))

    async def _batch(self, memory: ContinuumMemory, ops: list[base.Op]) -> list[base.Result]:
        """As in LangGraph's own stores, the reads of a batch come before its writes."""
        items = Items(memory, Kind.STORE_ITEM)
        results = [await _read(items, op) for op in ops]
        puts = {_key(op.namespace, op.key): op for op in ops if isinstance(op, base.PutOp)}
        if puts:
            olds = await items.load(list(puts))
            changes = zip(puts.items(), olds, strict=True)
            await items.write([self._write(items, key, op, old) for (key, op), old in changes])
        return results

    def _write(self, items: Items, key: str, op: base.PutOp, old: Record | None) -> Write:
        if op.value is None:
            return items.removal(key)
        if not isinstance(op.value, Mapping):
            raise InvalidInput(f"value must be a mapping, not {type(op.value).__name__}.")
        if len(key) > checks.KEY_CHARACTERS:
            room = checks.KEY_CHARACTERS - len(_ROOT)
            raise InvalidInput(f"namespace and key together are over {room} characters.")
        content = encode("value", dict(op.value))
        paths = (
            self._fields if op.index in (None, True) else checks.several("index", op.index or ())
        )
        searched = "\n".join(_texts(json.loads(content), paths))
        life = {} if op.ttl is None else {"ttl": checks.ttl(op.ttl) * 60, "sliding": True}
        write = items.put(key, content, searched, **life)
        return replace(write, record=replace(write.record, position=old.position if old else 0))


def _prefix(namespace: Iterable[str]) -> str:
    return _ROOT + "".join(f"{escape(label)}/" for label in namespace)


def _key(namespace: Iterable[str], key: str) -> str:
    """No label is empty, so two slashes can only stand before the key."""
    return f"{_prefix(namespace)}/{escape(key)}"


def _place(key: str) -> tuple[tuple[str, ...], str]:
    _, *labels, _, name = (unquote(part, errors="surrogatepass") for part in key.split("/"))
    return tuple(labels), name


def _by_namespace(keys: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    paths: dict[str, list[str]] = {}
    for key in keys:
        paths.setdefault(key.rpartition("/")[0], []).append(key)
    return {_place(held[0])[0]: held for held in paths.values()}


def _texts(value: dict[str, Any], paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        yield from _lines(value, "") if path == "$" else base.get_text_at_path(value, path)


def _lines(value: Any, name: str) -> Iterator[str]:
    """A value as `name: text` lines, which read better to a model than JSON does."""
    if isinstance(value, dict):
        for inner, each in value.items():
            yield from _lines(each, inner)
    elif isinstance(value, list):
        for each in value:
            yield from _lines(each, name)
    elif value is not None:
        yield f"{name}: {value}"


def _facts(record: Record) -> dict[str, Any]:
    namespace, key = _place(record.key)
    return {
        "namespace": namespace,
        "key": key,
        "value": json.loads(record.content),
        "created_at": datetime.fromtimestamp(record.created_at, UTC),
        "updated_at": datetime.fromtimestamp(record.updated_at, UTC),
    }


async def _read(items: Items, op: base.Op) -> base.Result:
    _check_labels(op)
    if isinstance(op, base.GetOp):
        (record,) = await items.load([_key(op.namespace, op.key)])
        if record is not None and op.refresh_ttl:
            await items.storage.count_reads(items.viewpoint, [record])
        return None if record is None else base.Item(**_facts(record))
    if isinstance(op, base.SearchOp):
        found = await _search(items, op)
        if op.refresh_ttl:
            await items.storage.count_reads(items.viewpoint, [record for record, _ in found])
        return [base.SearchItem(**_facts(record), score=score) for record, score in found]
    if isinstance(op, base.ListNamespacesOp):
        return await _namespaces(items, op)
    if not isinstance(op, base.PutOp):
        raise InvalidInput(f"A {type(op).__name__} is not an operation of a store.")
    return None


def _check_labels(op: base.Op) -> None:
    """`batch` can be called directly, without the checks of `put` and `get`."""
    labels = getattr(op, "namespace", getattr(op, "namespace_prefix", ()))
    if not all(isinstance(label, str) and label for label in labels):
        raise base.InvalidNamespaceError("Each label of a namespace must be text, and not empty.")


def _span(op: base.SearchOp | base.ListNamespacesOp) -> slice:
    start = checks.whole("offset", op.offset)
    return slice(start, start + checks.whole("limit", op.limit))


class _Tested(Filters, frozen=True):
    """Lets the ranker apply LangGraph's filter before it cuts."""

    test: Callable[[Record], bool] = bool

    def matches(self, record: Record) -> bool:
        return super().matches(record) and self.test(record)


async def _search(items: Items, op: base.SearchOp) -> list[tuple[Record, float | None]]:
    """The hits, best first, and then the other items, since LangGraph expects a full page."""
    span, prefix = _span(op), _prefix(op.namespace_prefix)
    value_passes = fields_test(op.filter) if op.filter else None

    def passes(record: Record) -> bool:
        known = items.checked(record) is not None
        return known and (value_passes is None or value_passes(json.loads(record.content)))

    found: list[tuple[Record, float | None]] = []
    if op.query:
        filters = _Tested(prefix, frozenset({Kind.STORE_ITEM}), heat=IN_USE, test=passes)
        query = Query(searchable(op.query, checks.QUERY_BYTES), filters, span.stop)
        hits = await items.storage.search(items.owner.namespace, [items.owner], query)
        found = [(hit.record, hit.score) for hit in hits]
    if len(found) < span.stop:
        taken = {record.key for record, _ in found}
        held = _by_namespace(await items.keys(prefix))
        keys = [key for namespace in sorted(held) for key in held[namespace] if key not in taken]
        start = 0
        while start < len(keys) and (room := span.stop - len(found)) > 0:
            page = keys[start : (start := start + (_PAGE if value_passes else room))]
            found += [(r, None) for r in await items.load(page) if r is not None and passes(r)]
    return found[span]


async def _namespaces(items: Items, op: base.ListNamespacesOp) -> list[tuple[str, ...]]:
    conditions = op.match_conditions or ()
    start = next((path for end, path in conditions if end == "prefix"), ())
    keys = await items.keys(_prefix(takewhile(lambda label: label != "*", start)))
    matched = {
        namespace[: op.max_depth]
        for namespace in _by_namespace(keys)
        if all(namespace_matches(namespace, *each) for each in conditions)
    }
    return sorted(matched)[_span(op)]
