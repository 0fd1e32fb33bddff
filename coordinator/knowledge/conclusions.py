"""A debate's conclusion as prompts need it: the entry to show, with its record and its result."""

from collections.abc import Iterable
from typing import NamedTuple

from continuum import Kind
from continuum.engine.storage import Storage
from continuum.model.ageing import is_archived
from continuum.model.debates import VERDICTS, edits_of, key_of
from continuum.model.record import Record
from coordinator.knowledge import consensus
from coordinator.knowledge.consensus import DebateResult


class Conclusion(NamedTuple):
    """`entry` is the most trusted one that holds the conclusion. `record` has the votes."""

    entry: Record
    record: Record | None
    result: DebateResult | None

    @property
    def stands(self) -> bool:
        return not is_archived(self.entry)

    @property
    def edited(self) -> bool:
        return self.record is not None and edits_of(self.record) > 0


async def load(storage: Storage, namespace: str, ids: Iterable[str]) -> dict[str, Conclusion]:
    """The conclusions of the debates with these ids, in that order. A running debate has none."""
    names = list(dict.fromkeys(ids))
    if not names:
        return {}
    keys = [key_of(name, part) for name in names for part in (*VERDICTS, "result")]
    stored = await consensus.parts(storage, namespace, keys)
    found = {}
    for name in names:
        parts = [stored[key] for part in VERDICTS if (key := key_of(name, part)) in stored]
        if parts:
            record = parts[-1] if parts[-1].kind is Kind.CONSENSUS else None
            result = consensus.result_of(stored.get(key_of(name, "result")), record)
            found[name] = Conclusion(min(parts, key=is_archived), record, result)
    return found
