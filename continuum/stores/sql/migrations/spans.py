"""Gives spans to the turns that were stored under schema 7 or exported in format 1.

Those name their findings in metadata, where a finding also lists its last 32 turns. The metadata
stays as it is, and is read only here.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from continuum.model import spans, turns
from continuum.model.record import Record, Span
from continuum.stores import codec
from continuum.stores.key_state import KeyState
from continuum.stores.sql.commit import rows
from continuum.stores.sql.program import Program, Writes
from continuum.text.sentences import sentences_of

_PAGE = 200
Versions = Sequence[Record]  # oldest first


def _listed(record: Record, name: str) -> list[str]:
    keys = (record.metadata or {}).get(name)
    return [key for key in keys if isinstance(key, str)] if isinstance(keys, list) else []


def _read(namespace: str, ids: Sequence[str]) -> Program[dict[str, Versions]]:
    found: dict[str, Versions] = {}
    for start in range(0, len(ids), _PAGE):
        page = list(ids[start : start + _PAGE])
        key_states: dict[str, KeyState] = {}
        rows.read_key_states((yield "key_states", (namespace, page, [])), key_states, {})
        past = defaultdict(list)
        for entry_id, body in (yield "history", (namespace, page)):
            past[entry_id].append(codec.decode_record(body))
        found |= {name: [*past[name], s.durable] for name, s in key_states.items() if s.durable}
    return found


def _with_spans(versions: Versions, findings: Mapping[str, Versions]) -> Record:
    turn = versions[-1]
    cut_for = _listed(turn, "cut_for")
    whole = next((each for each in reversed(versions) if not _listed(each, "cut_for")), turn)
    if all(each.strip() in whole.content for each in sentences_of(turn.content)):
        turn = replace(turn, uncut=None if whole.content == turn.content else whole.content)
    for key, finding in findings.items():
        is_echo = key not in _listed(versions[0], "findings") + _listed(turn, "findings")
        words = finding[0].content
        if is_echo:
            turn = turns.with_echoes(turn, key, words)
        elif key not in cut_for or turn.uncut or spans.verbatim(turn.content, words):
            turn = turns.with_origin(turn, key, words)
        if key in cut_for and key not in turns.quoted_keys_of(turn):
            turn = replace(turn, spans=(*turn.spans, Span(key, 0, 0, is_echo)))
    marked = (replace(span, hidden=span.finding in cut_for) for span in turn.spans)
    return replace(turn, spans=tuple(marked))


def upgrade(namespace: str) -> Program[bool]:
    """Upgrade one namespace, and say whether there was anything to do. It is safe to repeat."""
    ids = [row[0] for row in (yield "linked_by_metadata", (namespace,))]
    stored = yield from _read(namespace, ids)
    findings = {
        entry_id: versions
        for entry_id, versions in stored.items()
        if _listed(versions[-1], "turns") and not versions[-1].state.quoted
    }
    links: dict[str, dict[str, Versions]] = defaultdict(dict)  # each turn's findings, by key
    replies: dict[str, dict[str, Versions]] = {}
    for entry_id, versions in stored.items():
        record = versions[-1]
        for key in _listed(record, "turns") if entry_id in findings else ():
            links[record.owner.entry_id(key)][record.key] = versions
        for key in _listed(record, "findings"):
            if named := findings.get(record.owner.entry_id(key)):
                links[entry_id][key] = named
    # A finding lists only its last turns, so the replies to its earlier ones are looked for.
    for turn_id in [name for name in links if name in stored]:
        for (reply_id,) in (yield "next_turn", (namespace, turn_id)):
            replies[reply_id] = links[turn_id]
    stored |= yield from _read(namespace, [name for name in replies if name not in stored])
    for reply_id, restated in replies.items():
        if stored[reply_id][-1].author == "assistant":
            links[reply_id] |= restated
    stored |= yield from _read(namespace, [name for name in links if name not in stored])
    writes: Writes = defaultdict(list)
    for turn_id, own in links.items():
        if turn_id in stored and (old := stored[turn_id][-1]).is_turn and not old.spans:
            turn = _with_spans(stored[turn_id], own)
            writes["set_body"].append((namespace, turn_id, codec.encode_body(turn).decode()))
            rows.add_link_rows(writes, namespace, turn_id, None, turn)
    for entry_id, versions in findings.items():
        finding = versions[-1].with_state(quoted=True, drawn=bool(_listed(versions[0], "turns")))
        where = (namespace, entry_id, 0, finding.owner.id)
        writes["put_state"].append((*where, *rows.state_columns(finding.state)))
    if writes:
        yield writes
    return bool(writes)
