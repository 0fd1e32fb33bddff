"""The part of a seed that earlier debates give: verdicts, with their reasons and results."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from continuum import Tier
from continuum.engine.storage import Storage
from continuum.model import debates, retirement
from continuum.model.ageing import is_archived
from continuum.model.record import Record
from continuum.text.sameness import overlap, term_set
from coordinator.knowledge import conclusions, consensus, questions
from coordinator.knowledge.consensus import Debate, DebateResult
from coordinator.knowledge.questions import Topic
from coordinator.prompts.seed_text import Item, Section

_QUESTIONS = 8
_LONGEST_CHAIN = 100  # of debates that superseded one another
_Detail = tuple[str, str]  # a label and a text


async def _standing(storage: Storage, record: Record) -> Record | None:
    """The entry that holds a debate's answer today: its own record, or what superseded that."""
    for _ in range(_LONGEST_CHAIN):
        if not is_archived(record):
            return record
        key = (record.metadata or {}).get(retirement.SUPERSEDED_BY)
        if name := consensus.successor_of(record):
            key = debates.key_of(name, "consensus")
        found = await consensus.parts(
            storage, record.namespace, [key] if isinstance(key, str) else []
        )
        if not found:
            break
        (record,) = found.values()
    return None


async def items(storage: Storage, namespace: str, topic: Topic) -> list[Item]:
    """The verdicts on each related question, newest first, and then that question's dissent."""
    groups: list[list[Record]] = []
    others: dict[str, tuple[Record, str]] = {}  # entries that replaced a verdict, with its topic
    replaced: defaultdict[str, list[str]] = defaultdict(list)  # debates, by what stands today
    taken: set[str] = set()
    for related in await questions.related(storage, namespace, topic):
        record = await _standing(storage, related)
        if record is not None and is_archived(related):
            replaced[record.key].append(debates.verdict_of(related) or "")
        if record is None or record.key in taken or len(groups) == _QUESTIONS:
            continue
        if debates.part_of(record) != "consensus":
            others[record.key] = record, debates.topic_of(related)
            continue
        same = [each for each in await questions.same_as(storage, record) if each.key not in taken]
        groups.append(questions.newest_first([record, *same]))
        taken.update(each.key for each in groups[-1])

    records = [record for group in groups for record in group]
    held = await consensus.described(storage, records)
    debate_of = {record.key: debate for record, debate in zip(records, held, strict=True)}
    concluded = await conclusions.load(storage, namespace, (debate.id for debate in held))
    entries = {name: conclusion.entry for name, conclusion in concluded.items()}
    direct = {key: debate.overrules for key, debate in debate_of.items()}
    direct |= {key: tuple(replaced[key][:1]) for key in others}
    overruled = await _overruled(storage, namespace, direct, replaced)
    found = [
        Item(Section.DECISIONS, record, record.content, "", asked, overruled[key])
        for key, (record, asked) in others.items()
    ]
    for group in groups:
        found += _question([(debate_of[each.key], each) for each in group], entries, overruled)
    return found


async def _overruled(
    storage: Storage,
    namespace: str,
    direct: Mapping[str, Sequence[str]],
    earlier: Mapping[str, Sequence[str]],
) -> dict[str, list[_Detail]]:
    """For each key, the debates that it overruled itself, and the `earlier` ones that failed."""
    names = {key: dict.fromkeys((*own, *earlier.get(key, ()))) for key, own in direct.items()}
    wanted = [name for each in names.values() for name in each]
    records = await consensus.records(storage, namespace, wanted) if wanted else []
    past = {debate.id: debate for debate in await consensus.described(storage, records)}
    details: dict[str, list[_Detail]] = {key: [] for key in direct}
    for key, each in names.items():
        for debate in filter(None, map(past.get, each)):
            if debate.result is not None and not debate.result.worked:
                details[key] += _failure(debate, debate.result)
            elif debate.id in direct[key]:
                details[key].append(("Overrules", debate.conclusion))
    return details


def _failure(debate: Debate, result: DebateResult) -> list[_Detail]:
    """It stands on its successor's line, so that nobody takes it for a warning against that."""
    which = "whose earlier text" if result.outdated else "that"
    details = [
        (f"Overrules a decision {which} failed", debate.conclusion),
        ("How it failed", result.note),
        ("Dissent from it", "" if result.after_edit else " | ".join(_reasons(debate, result.note))),
    ]
    return [(label, text) for label, text in details if text]


def _question(
    group: Sequence[tuple[Debate, Record]],
    entries: Mapping[str, Record],
    overruled: Mapping[str, Sequence[_Detail]],
) -> Iterator[Item]:
    """They share a section, so an old validated verdict cannot stand far above a later one."""
    shown = [entries.get(debate.id, record) for debate, record in group]
    trusted = all(entry.state.tier is Tier.MOUND for entry in shown)
    section = Section.KNOWLEDGE if trusted else Section.DECISIONS
    dissent: list[Item] = []
    for (debate, record), entry in zip(group, shown, strict=True):
        details = [
            ("Why the earlier text" if debate.edited else "Why", debate.rationale),
            ("Result", debate.result.note if debate.result else ""),
            *overruled[record.key],
        ]
        said = tuple((label, text) for label, text in details if text)
        yield Item(section, entry, debate.conclusion, _note(debate, section), debate.topic, said)
        for item in _dissent(debate, record):
            if item.section is Section.WARNINGS:
                yield item
            else:
                dissent.append(item)
    yield from dissent


def _reasons(debate: Debate, failure: str = "") -> list[str]:
    """Each dissenter's. What is most like the failure leads."""
    texts = [
        f"{each.agent}: {'; '.join(each.reasons) or 'gave no reason'}" for each in debate.dissents
    ]
    return sorted(texts, key=lambda text: -overlap(term_set(text), term_set(failure)))


def _dissent(debate: Debate, record: Record) -> list[Item]:
    """If the decision failed, its dissent is a warning."""
    result = debate.result
    if result is None or result.worked or result.after_edit:
        note = "on the text before an edit" if debate.edited else ""
        return [
            Item(Section.DISSENT, record, text, note, debate.topic) for text in _reasons(debate)
        ]
    texts = _reasons(debate, result.note)
    note = "dissent from a decision that failed"
    return [Item(Section.WARNINGS, record, text, note, debate.topic) for text in texts]


def _note(debate: Debate, section: Section) -> str:
    notes = []
    if debate.result is not None:
        whose = "its earlier text " if debate.result.outdated else ""
        notes.append(whose + ("worked" if debate.result.worked else "failed"))
    if debate.edited:
        notes.append("edited after the debate")
    elif debate.participants:
        notes.append(f"{len(debate.agreed)} of {len(debate.participants)} agreed")
    if debate.validated and section is not Section.KNOWLEDGE:
        notes.append("validated")
    if debate.validated or not debate.edited:
        notes.append(f"confidence {debate.confidence:g}")
    return ", ".join(notes)
