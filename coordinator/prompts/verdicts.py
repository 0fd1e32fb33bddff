"""How debates appear in prompts: each by its conclusion, once, and only while it stands.

A verdict never comes without the others on its question, which may have reversed it.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from continuum.engine.storage import Storage
from continuum.model import debates
from continuum.model.record import Record
from coordinator.knowledge import conclusions, questions
from coordinator.knowledge.conclusions import Conclusion
from coordinator.prompts import wording
from coordinator.prompts.candidates import Candidate
from coordinator.prompts.statements import Statement

# Beside the best candidate: how near a debate must be in meaning and in words, or in meaning alone.
_NEAR, _NEAREST = 0.6, 0.9
_RIVALS = 3  # the newest of the other verdicts on a question
_LOOKED_UP = 12  # debates in one part of a prompt whose rivals are searched for
_NOTE = 300  # characters of a result's note


class Verdicts(NamedTuple):
    """One debate's conclusion, and the standing ones on its `question`, newest first.

    Each of those has its record's vector, if there are several, so that a prompt groups them.
    """

    own: Conclusion
    question: Sequence[tuple[Conclusion, Any]]


def _statement(conclusion: Conclusion, vector: Any, *, matches: bool) -> Statement:
    """The record's vector stands for it, since a decision's own leaves the topic out."""
    text, result = wording.of_entry(conclusion.entry), conclusion.result
    if result is not None and not result.worked:
        what = "It replaces a decision that" if result.outdated else "This decision"
        text = f"{text} ({what} failed. {result.note[:_NOTE]}".rstrip() + ")"
    return Statement(conclusion.entry, text, matches, conclusion.record, vector)


async def load(storage: Storage, namespace: str, records: Iterable[Record]) -> dict[str, Verdicts]:
    """The verdicts of the debates that wrote these entries, by id. A running debate has none."""
    # A verdict that is there for its own sake may be old. Talk brings in only recent ones.
    written = (record for record in records if record.metadata)
    ordered = sorted(written, key=lambda record: debates.verdict_of(record) is None)
    held = await conclusions.load(
        storage, namespace, filter(None, map(debates.debate_id_of, ordered))
    )
    found = {name: Verdicts(own, [(own, None)]) for name, own in held.items()}
    standing = [(name, own.record) for name, own in held.items() if own.stands and own.record]
    standing = standing[:_LOOKED_UP]
    rivals = await questions.rivals(storage, [record for _, record in standing])
    held |= await conclusions.load(storage, namespace, {*chain(*rivals)} - held.keys())
    for (name, record), ids in zip(standing, rivals, strict=True):
        others = (held[other] for other in ids if other in held)
        newest = [each.record for each in others if each.stands and each.record][:_RIVALS]
        if newest:
            same = questions.newest_first([record, *newest])
            vectors = await storage.vectors(same, storage.settings.vector_wait)
            question = [
                (held[debates.verdict_of(each) or ""], None if rows is None else rows[0])
                for each, rows in zip(same, vectors, strict=True)
            ]
            found[name] = Verdicts(held[name], question)
    return found


def concluded(statements: Sequence[Statement], verdicts: Mapping[str, Verdicts]) -> list[Statement]:
    """The statements with each debate's verdicts in the place of its best part.

    What was said in a debate follows its verdict, unless that was overruled or edited since.
    """
    matched = {debates.debate_id_of(each.record) for each in statements if each.matches}
    kept, told = [], set()
    for statement in statements:
        record = statement.record
        name, spoken = debates.debate_id_of(record), debates.is_spoken(record)
        if name is None or name not in verdicts or not (spoken or debates.verdict_of(record)):
            kept.append(statement)
            continue
        own, question = verdicts[name]
        if not own.stands:
            continue
        for conclusion, vector in question:
            if conclusion.entry.key not in told:
                told.add(conclusion.entry.key)
                kept.append(_statement(conclusion, vector, matches=name in matched))
        if spoken and not own.edited:
            kept.append(statement)
    return kept


def is_near(candidate: Candidate) -> bool:
    """Whether a debate's entry is about the task. Debates all sound alike, so it takes more."""
    if candidate.nearness >= _NEAREST:
        return True
    return candidate.nearness >= _NEAR and candidate.keywords >= _NEAR


async def chosen(storage: Storage, namespace: str, near: Sequence[Statement]) -> list[Statement]:
    """The statements with their debates concluded."""
    verdicts = await load(storage, namespace, (each.record for each in near))
    return concluded(near, verdicts) if verdicts else list(near)
