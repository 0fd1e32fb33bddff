"""Corrections, preferences, decisions and routines, sentence by sentence."""

import re
from collections.abc import Iterator, Sequence

from continuum import Kind
from coordinator.extraction import cues
from coordinator.extraction.messages import Finding, Message
from coordinator.extraction.sentences import Sentence, sentences

_FEWEST_WORDS = 3


def _asserts(cue: re.Pattern[str], text: str) -> bool:
    """Whether the speaker says the cue, rather than supposing it or reporting it."""
    match = cue.search(text)
    return match is not None and not cues.UNASSERTED.search(text[: match.start()])


def _states_rule(text: str) -> bool:
    return _asserts(cues.STANDING_RULE, text)


def _corrects(text: str, *, replying: bool) -> bool:
    """`replying` is False if the assistant has just asked something, which "no" only answers."""
    if _asserts(cues.CORRECTION, text):
        return True
    opened = cues.OPENER.search(text)
    if (opened or cues.ACTUALLY.search(text)) and _asserts(cues.CONTRAST, text):
        return True
    if not replying or cues.PLEASANTRY.search(text):
        return False
    return bool(opened and _asserts(cues.STATES_OTHERWISE, text)) or bool(cues.STATIVE.search(text))


def _decides(text: str) -> bool:
    held_back = cues.UNSETTLED.search(text) or cues.SMALL_TALK.search(text)
    return not held_back and _asserts(cues.DECISION, text)


def _prefers(text: str) -> bool:
    held_back = (cues.PASSING, cues.INDIFFERENT, cues.ONE_TASK)
    return not any(cue.search(text) for cue in held_back) and _asserts(cues.PREFERENCE, text)


def kind_of(text: str, role: str, *, replying: bool) -> Kind | None:
    """Only users correct and prefer; either side can record a decision."""
    if cues.QUESTION.search(text):
        return Kind.PREFERENCE if role == "user" and cues.POLITE_RULE.search(text) else None
    if role != "user":
        return Kind.DECISION if _decides(text) and not cues.NEXT_STEP.search(text) else None
    if _corrects(text, replying=replying):
        return Kind.CORRECTION
    if _decides(text):
        return Kind.DECISION
    if _states_rule(text):
        return Kind.PREFERENCE
    if _asserts(cues.ROUTINE, text):
        return Kind.PATTERN
    return Kind.PREFERENCE if _prefers(text) else None


def _in_message(message: Message, *, replying: bool) -> Iterator[tuple[str, Kind]]:
    lead: Sentence | None = None
    for sentence in sentences(message.text):
        text, before, lead = sentence.plain, lead, None
        if message.role == "user" and (cues.REJECTION.search(text) or cues.REFUSAL.search(text)):
            lead = sentence
            continue
        if before is not None and cues.REJECTION.search(before.plain):
            if len(text.split()) >= _FEWEST_WORDS - 1 and not cues.QUESTION.search(text):
                yield sentence.said, Kind.CORRECTION
            continue
        text = text if before is None else f"no, {text}"
        if kind := kind_of(text, message.role, replying=replying):
            yield sentence.said, kind


def statements(messages: Sequence[Message]) -> Iterator[Finding]:
    """System prompts and tool output are not the user's word, and are never read."""
    asked = False
    for index, message in enumerate(messages):
        if message.role in ("user", "assistant") and message.text:
            for said, kind in _in_message(message, replying=not asked):
                yield Finding(said, kind, index)
            asked = message.role == "assistant" and message.text.rstrip().endswith("?")
