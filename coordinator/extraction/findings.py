"""Findings: running an extractor, and the writes that keep what it found."""

import dataclasses
import inspect
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from anyio import to_thread
from msgspec.structs import replace

from continuum import InvalidInput, Scope
from continuum.engine import replacing
from continuum.engine.storage import Storage
from continuum.model import checks, requests, retirement, speech, turns
from continuum.model.batch import Put
from continuum.model.record import Record, Viewpoint, digest
from coordinator.extraction import lifetimes
from coordinator.extraction.fixes import fixes
from coordinator.extraction.histories import is_short
from coordinator.extraction.lifetimes import Lifetime
from coordinator.extraction.messages import Extractor, Finding, Message
from coordinator.extraction.redaction import WITHHELD
from coordinator.extraction.resends import mark
from coordinator.extraction.secrets import has_secret
from coordinator.extraction.statements import (
    Statement,
    own_sentences,
    standing,
    statements,
    vectors_for,
)
from coordinator.extraction.transcript import Transcript

# For one message. The last is its length times the number of its findings.
_MOST_FINDINGS, _FEWEST_FINDINGS, _CHARACTERS_SEARCHED = 100, 5, 2_000_000
_FOR_EVERYONE = re.compile(
    r"(?i)\b(?:(?:team|house|group|our) (?:rule|policy|convention)|rule for"
    r"|for (?:everyone|everybody|all of us|the whole \w+)"
    r"|(?:everyone|everybody|nobody|no one) (?:must|should|has to|may)"
    r"|we (?:all|always|never|(?:have )?(?:decided|agreed))|the team (?:decided|agreed))\b"
)


def default_extractor(messages: Sequence[Message]) -> list[Finding]:
    """The built-in classifier, for English. A caller's own extractor can call it and add to it.

    Called so, it reads words alone. `observe` and `extract` also give it sentences' vectors.
    """
    return [*_first_of_each(messages, standing(list(statements(messages)), {})), *fixes(messages)]


def _first_of_each(messages: Sequence[Message], found: Iterable[Finding]) -> list[Finding]:
    """A message with hundreds is a document, and each would be looked for in all of it again."""
    kept, counts = [], Counter[int]()
    for finding in found:
        if (index := finding.message) is not None:
            counts[index] += 1
            affordable = _CHARACTERS_SEARCHED // max(len(messages[index].text), 1)
            if counts[index] > min(_MOST_FINDINGS, max(_FEWEST_FINDINGS, affordable)):
                continue
        kept.append(finding)
    return kept


async def extracted(
    storage: Storage, extractor: Extractor, messages: Sequence[Message]
) -> list[Finding]:
    """What an extractor finds, with the store's embedder at the service of the built-in one."""
    if extractor is not default_extractor:
        return await findings_in(extractor, messages)

    def read() -> tuple[list[Statement], list[Finding]]:
        return list(statements(messages)), list(fixes(messages))

    said, found = read() if is_short(messages) else await to_thread.run_sync(read)
    return [*_first_of_each(messages, standing(said, await vectors_for(storage, said))), *found]


async def findings_in(extractor: Extractor, messages: Sequence[Message]) -> list[Finding]:
    """What an extractor finds, checked, since it may be the caller's own."""

    def call() -> Any:
        result = extractor(messages)
        return list(result) if isinstance(result, Iterable) else result

    result = await to_thread.run_sync(call)
    result = await result if inspect.isawaitable(result) else result
    findings = list(result) if isinstance(result, Iterable) else [result]
    for finding in findings:
        if not isinstance(finding, Finding):
            raise InvalidInput(f"extractor must give Findings, not {type(finding).__name__}.")
        checks.text("a finding's content", finding.content, 4 * checks.CONTENT_BYTES)
        if finding.message is not None:
            checks.whole("a finding's message", finding.message, most=len(messages) - 1)
    return findings


def is_secret(finding: Finding) -> bool:
    return WITHHELD in finding.content or has_secret(finding.content)


def message_in(turn: Record) -> Message:
    """A stored turn as the message that it was."""
    role, name = turn.speaker_role or "", turn.speaker
    return Message(role, turn.content, time=turn.said, name=name, zone=turn.zone, frame=turn.frame)


class FindingWriter:
    """Makes the writes for one writer's findings. `source` goes into their metadata."""

    def __init__(
        self, storage: Storage, viewpoint: Viewpoint, scope: Scope, source: str | None
    ) -> None:
        self._storage = storage
        self._viewpoint = viewpoint
        self._scope = scope
        (self._owner,) = viewpoint.owners_of(scope)
        self._own_sentences = lru_cache(maxsize=1)(own_sentences)  # each finding asks again
        self._origin = {} if source is None else {"source": source}

    def _lifetime(self, finding: Finding, message: Message) -> Lifetime:
        if message.role != "user":
            return Lifetime()
        at = self._storage.now() if message.time is None else message.time
        others = self._own_sentences(message) if finding.kind == "preference" else ()
        return lifetimes.of(finding.content, others, at, message.zone)

    def key_of(self, finding: Finding, message: Message) -> str:
        return self._key(finding, message, self._lifetime(finding, message))

    def _key(self, finding: Finding, message: Message, lifetime: Lifetime) -> str:
        """From another speaker, or for another conversation, a sentence is another finding."""
        key = requests.content_key(finding.content)
        within = self._viewpoint.session if lifetime.in_conversation else ""
        speaker, profile = message.name or "", self._viewpoint.profile
        if self._scope is Scope.SHARED and profile != "default" and not self._is_rule(finding):
            speaker = speaker or profile
        return f"{key}-{digest(speaker, within)[:8]}" if speaker or within else key

    def _is_rule(self, finding: Finding) -> bool:
        return self._scope is Scope.SHARED and _FOR_EVERYONE.search(finding.content) is not None

    def _put(self, finding: Finding, message: Message, /, **origin: int) -> Put | None:
        """None for a finding whose time has run out."""
        settings, now = self._storage.settings, self._storage.now()
        lifetime = self._lifetime(finding, message)
        if lifetime.until is not None and lifetime.until <= now:
            return None
        tags = {
            turns.EXTRACTED: True,
            speech.RULE: self._is_rule(finding),
            speech.CONVERSATION: lifetime.in_conversation,
        }
        arguments = {
            "kind": finding.kind,
            "scope": self._scope,
            "tags": [tag for tag, applies in tags.items() if applies],
            "author": message.name or message.role or None,
            "metadata": (self._origin | origin) or None,
            "confidence": finding.confidence,
            "ttl": None if lifetime.until is None else lifetime.until - now,
            "index": not lifetime.in_conversation,  # or other conversations would find it
        }
        put = requests.remember(self._viewpoint, settings, now, finding.content, arguments)
        record = replace(
            put.record,
            key=self._key(finding, message, lifetime),
            occurred_at=message.time,
            role=message.role if message.name else None,
            zone=message.zone,
        )
        return replace(put, record=record)

    async def of_turn(self, finding: Finding, turn: Record) -> tuple[str | None, Put | None]:
        """The key of a new turn's finding, and the write that keeps it.

        Only the user can make true again what was replaced, by saying it afterwards. Otherwise
        there is no write, and for what was deleted no key either.
        """
        first_choice = self._put(finding, message_in(turn))
        if first_choice is None:
            return None, None
        put, stack = await replacing.placed(self._storage, first_choice)
        known, by_user = stack[0] if stack else None, turn.by_user
        if known is not None and retirement.is_retired(known):
            if not by_user or turn.said < known.updated_at:
                return known.key, None
        elif known is None and not by_user and await self._was_stored(first_choice):
            return None, None
        record = put.record.with_state(quoted=True, drawn=True)
        if known is not None and known.said > turn.said:  # an older transcript, observed late
            record = replace(record, occurred_at=known.said, repeats=(turn.said,))
        return record.key, replace(put, record=record)

    async def _was_stored(self, put: Put) -> bool:
        return bool(await self._storage.lineage.marks(self._owner, [put.record.key]))

    async def without_turns(
        self, findings: Sequence[Finding], transcript: Transcript, at: float | None
    ) -> list[Put]:
        """The writes for findings that get no turn. `at` dates those whose message has no time.

        One that is stored already is skipped. So is one that was deleted, unless the user has said
        it again, in a message that is new.
        """
        said = dict(zip(transcript.indexes, transcript.said, strict=True))
        puts: dict[str, tuple[Put, list[str]]] = {}  # with the marks that show its message as old
        for finding in findings:
            index = finding.message
            message = Message("", "") if index is None else transcript.messages[index]
            origin = {} if index is None or at is not None else {"message": index}
            if index not in said:
                message = Message("", "", time=message.time)
            put = self._put(
                finding, dataclasses.replace(message, time=message.time or at), **origin
            )
            if put is None:
                continue
            key, old = put.record.key, [put.record.key]
            if index is not None and message.role == "user":
                old = [mark("extracted", key, said[index].words), mark(said[index].words)]
            puts.setdefault(key, (replace(put, marks=(key, old[0])), old))
        asked = [name for key, (_, old) in puts.items() for name in (key, *old)]
        marked = (await self._storage.lineage.marks(self._owner, asked)).keys()
        refs = [(self._owner, key) for key in puts]
        stacks = await self._storage.stacks(self._owner.namespace, refs)
        return [
            put
            for (key, (put, old)), stack in zip(puts.items(), stacks, strict=True)
            if not stack and (key not in marked or marked.isdisjoint(old))
        ]
