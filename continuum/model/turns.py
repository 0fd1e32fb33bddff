"""The turns of a conversation, the findings drawn from them, and how a turn follows its findings.

A finding repeats words of its turns, and often a reply repeats them again. Each such turn has a
`Span` for those words. When the finding is replaced, retracted or edited they are hidden, and when
it is deleted they are cut for good, in the same commit. Otherwise prompts would go on quoting them.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from continuum.model import requests, retirement, spans
from continuum.model.batch import Delete, Put
from continuum.model.record import Record, Span
from continuum.model.settings import Settings

# The starts of keys, the tags and the reasons are part of the stored format.
TURN = "turn"  # a turn's tag, and with a colon the start of its key
SUMMARY = "summary"  # the same for the summary of a session
EXTRACTED = "extracted"  # a finding's tag
# Why a turn that said nothing but its findings is in the archive.
_WITH_ITS_FINDING = "its finding was replaced or retracted"
_OUTDATED = "its finding was edited"


def is_turn(record: Record) -> bool:
    return record.is_turn


def is_summary(record: Record) -> bool:
    return record.key.startswith("summary:") and bool(record.sources)


def finding_keys_of(turn: Record) -> list[str]:
    """The keys of the findings that were drawn from a turn. They have the turn's owner."""
    return list(dict.fromkeys(span.finding for span in turn.spans if not span.echo))


def quoted_keys_of(turn: Record) -> list[str]:
    """The same, and those of the findings that it only restates."""
    return list(dict.fromkeys(span.finding for span in turn.spans))


def whole_text(turn: Record) -> str:
    """A turn's text with its hidden spans. The positions of spans are counted in this."""
    return turn.content if turn.uncut is None else turn.uncut


def with_origin(turn: Record, key: str, finding: str) -> Record:
    """The turn, with the spans that the finding with this key and text was drawn from."""
    found = (Span(key, *each) for each in spans.origin(whole_text(turn), finding))
    return replace(turn, spans=tuple(dict.fromkeys((*turn.spans, *found))))


def with_echoes(reply: Record, key: str, finding: str) -> Record:
    """The reply, with the spans that restate the finding with this key and text."""
    found = (Span(key, *each, echo=True) for each in spans.restatements(whole_text(reply), finding))
    return replace(reply, spans=tuple(dict.fromkeys((*reply.spans, *found))))


def is_unedited(finding: Record) -> bool:
    """A finding's key is made from the text that it was first stored with."""
    return finding.key.startswith(requests.content_key(finding.content))


def hides_its_words(finding: Record) -> bool:
    return retirement.is_retired(finding) or not is_unedited(finding)


def still_linked(old: Record, new: Record) -> Record:
    """The next version of an entry, with the links of the last.

    A span whose words an edit has removed stays as an empty one, since the history has them.
    """
    if old.state.quoted:
        new = new.with_state(quoted=True, drawn=old.state.drawn and new.state.drawn)
    elif new.state.drawn:  # it was remembered before anyone said it
        new = new.with_state(drawn=False)
    if not old.spans:
        return new
    if new.content == old.content:
        return new if new.spans else replace(new, spans=old.spans, uncut=old.uncut)
    text, moved = whole_text(old), []
    for span in old.spans:
        found = [] if span.hidden else spans.verbatim(new.content, text[span.start : span.end])
        moved += [replace(span, start=start, end=end) for start, end in found or [(0, 0)]]
    return replace(new, spans=tuple(dict.fromkeys(moved)), uncut=None)


def unlinked(turn: Record, key: str) -> Put:
    """The write that frees a turn's words from a finding. Hidden ones stay hidden."""
    kept = tuple(span for span in turn.spans if span.finding != key or span.hidden)
    uncut = turn.uncut if kept else None
    return Put(replace(turn, spans=kept, uncut=uncut, version=0), follows=True)


def _without(text: str, cuts: Iterable[Span], kept: Sequence[Span] = ()) -> tuple[str, list[Span]]:
    """The text without some spans, and where the `kept` ones stand in what is left."""
    pieces, removed, position = [], [], 0
    for cut in sorted(cuts, key=lambda span: span.start):
        if cut.end > position:
            pieces.append(text[position : cut.start])
            removed.append((max(cut.start, position), cut.end))
            position = cut.end

    def shifted(place: int) -> int:
        return place - sum(min(place, end) - start for start, end in removed if start < place)

    moved = [replace(span, start=shifted(span.start), end=shifted(span.end)) for span in kept]
    return "".join(pieces) + text[position:], moved


def _says_nothing(text: str) -> bool:
    return re.search(r"\w", text) is None


def _left_with_a_finding(turn: Record) -> bool:
    reason = (turn.metadata or {}).get(retirement.RETRACTED)
    return retirement.is_retired(turn) and reason in (_WITH_ITS_FINDING, _OUTDATED)


def following(
    turn: Record, findings: Mapping[str, Record | None], now: float, settings: Settings
) -> Put | Delete | None:
    """The write that makes a turn agree with these findings, by key. None stands for deleted."""
    deleted = {key for key, finding in findings.items() if finding is None}
    hiding = {key: hides_its_words(finding) for key, finding in findings.items() if finding}
    cuts = [span for span in turn.spans if span.finding in deleted]
    kept = [
        replace(span, hidden=hiding.get(span.finding, span.hidden))
        for span in turn.spans
        if span.finding not in deleted
    ]
    if tuple(kept) == turn.spans:
        return None
    text, kept = _without(whole_text(turn), cuts, kept)
    if cuts and _says_nothing(text):
        return Delete(turn.owner, turn.key)
    hidden = [span for span in kept if span.hidden]
    shown = _without(text, hidden)[0]
    is_empty = bool(hidden) and _says_nothing(shown)
    content = (text if is_empty else shown).strip()
    uncut = text if kept and text != content else None
    record = replace(turn, content=content, uncut=uncut, spans=tuple(kept))
    if is_empty and not retirement.is_retired(turn):
        retired = any(each and retirement.is_retired(each) for each in findings.values())
        reason = _WITH_ITS_FINDING if retired else _OUTDATED
        put = retirement.archiving([record], reason, {retirement.RETRACTED: reason}, now, settings)
    elif not is_empty and _left_with_a_finding(turn):
        put = retirement.restoring(record, now, settings)
    else:
        put = Put(replace(record, version=0, updated_at=now))
    return replace(put, expect=None, follows=True, purge=bool(cuts))
