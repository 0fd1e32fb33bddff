"""The sentences of a user that will still hold in another conversation.

The classifier reads one sentence. This decides which sentences it gets, by what only the rest of
the message can show: whose words they are, whether they were taken back, and what they are for.
"""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from continuum.engine.storage import Storage
from continuum.model.record import digest
from continuum.search.embedding.embedders import DEFAULT
from continuum.text import frames
from continuum.text.classifier import classify
from continuum.text.sameness import subject_stems
from continuum.text.sentences import sentence_ranges
from coordinator.extraction import lifetimes
from coordinator.extraction.messages import Finding, Message
from coordinator.extraction.repairs import repaired
from coordinator.forgetting import topic_in

if TYPE_CHECKING:
    from continuum.search.embedding.runner import Matrix

_LONGEST = 350  # characters; a longer sentence is a list of orders, or data
_FRAME_LAPSES = 6 * 3600  # seconds of silence, after which a game is taken to be over
_SURELY_NOT, _SURELY = 0.4, 0.95  # between these scores of its words, a sentence is embedded
_BULLET = re.compile(r"\A\s*(?:[-*+•]|\d{1,3}[.)]) +")
_LABEL = re.compile(r"(?i)\A(?:(?:some|for) context|note|fyi|btw|ps|(?:like|as) i said): +")
_COMMAND = re.compile(r"\A[/$][a-z]\S* (?=[A-Z])")  # "/plan Use Go", but not "/tmp is full"
_WRAPPED = re.compile(r"(?<=[^\n]{50}[^.!?:\n])\n(?=[a-z])")
_THEN_A_QUESTION = re.compile(
    r"(?i)(?:[,;]| -) (?:so |and |but )?(?:(?:can|could|would|will) (?:you|we)|any \w+"
    r"|(?:how|what|where|which)(?: \w+){0,2} (?:do|can|should|would|is|are))\b.*\?$"
)
_REJECTION = re.compile(r"(?i)(?:no\W+)?(?:no|nope|(?:that.?s |that is )?(?:wrong|not right))\W*")
_NO = re.compile(r"(?i)\A(?:no|nope)\W+")


class Statement(NamedTuple):
    """`said` is kept as it is written. `read` is the same as the classifier should read it."""

    said: str
    read: str
    message: int


def framed(
    messages: Sequence[Message], before: Mapping[str, str] | None = None, silence: float = 0.0
) -> Iterator[tuple[Message, dict[str, str]]]:
    """Each message with its `frame`, and what each user passes on, by a hash of their name.

    Args:
        before: What was passed on before these messages.
        silence: The seconds since then.
    """
    last, passed_on = None, dict(before or {})
    for message in messages:
        if message.role != "user" or not message.text:
            yield message, passed_on
            continue
        if last is not None and message.time is not None:
            silence = message.time - last
        speaker = digest(message.name or "")
        passed_on = {} if silence > _FRAME_LAPSES else dict(passed_on)
        frame, own = frames.carried(message.text, passed_on.pop(speaker, None))
        passed_on |= {} if own is None else {speaker: own}
        last, silence = message.time, 0.0
        yield replace(message, frame=message.frame or frame), passed_on


def own_sentences(message: Message) -> list[str]:
    """The sentences that are in the user's own voice. One may hold a short quotation."""
    if message.frame is not None:
        return []
    text, others = message.text, [*frames.frames(message.text), *frames.suspected(message.text)]
    others_words = [(a, b) for a, b, label in others if label != frames.QUOTED]
    spoken = _WRAPPED.sub(" ", frames.blanked(text, others_words))
    unquoted = frames.blanked(text, [(a, b) for a, b, _ in others])
    own = []
    for start, end in sentence_ranges(spoken):
        sentence = " ".join(_BULLET.sub("", spoken[start:end]).split())
        if sentence and 2 * len(" ".join(unquoted[start:end].split())) > len(sentence):
            own.append(_LABEL.sub("", _COMMAND.sub("", sentence)))
    return own


def statements(messages: Sequence[Message]) -> Iterator[Statement]:
    """The sentences that may be findings. Only users make any."""
    was_asked = False
    for index, (message, _) in enumerate(framed(messages)):
        if message.role == "assistant" and message.text:
            was_asked = message.text.rstrip().endswith("?")
        if message.role != "user" or not message.text:
            continue
        sentences, doubted = repaired(own_sentences(message))
        for before, whole in zip(["", *sentences], lifetimes.lasting(sentences), strict=False):
            said = whole if lifetimes.is_for_good(whole) else _THEN_A_QUESTION.sub(".", whole)
            read = lifetimes.as_if_for_good(said)
            asks = said.endswith("?") and not lifetimes.is_for_good(read)
            if asks or said.endswith(":") or len(said) > _LONGEST or not subject_stems(read):
                continue
            if whole in doubted or topic_in(said) is not None or _REJECTION.fullmatch(said):
                continue
            if was_asked:  # its "no" only answers
                read = _NO.sub("", read)
            elif _REJECTION.fullmatch(before):
                read = f"No, {read}"
            yield Statement(said, read, index)
        was_asked = False


def standing(found: Sequence[Statement], vectors: Mapping[str, "Matrix"]) -> list[Finding]:
    """Those that pass the classifier's bar. `vectors` has MiniLM's for some, by their `read`."""
    scored = ((each, classify(each.read, vectors.get(each.read))) for each in found)
    return [
        Finding(each.said, scores.kind, each.message) for each, scores in scored if scores.stands
    ]


async def vectors_for(storage: Storage, found: Sequence[Statement]) -> dict[str, "Matrix"]:
    """The vectors of the sentences whose words leave doubt, if the store's embedder is MiniLM.

    Once it fails, or takes longer than `vector_wait`, the words alone decide the rest.
    """
    embedding, vectors = storage.embedding, dict[str, "Matrix"]()
    if embedding.name != DEFAULT:
        return vectors
    with suppress(TimeoutError):
        for text in dict.fromkeys(each.read for each in found):
            if _SURELY_NOT < classify(text).standing < _SURELY:
                async with asyncio.timeout(storage.settings.vector_wait):
                    vector = await embedding.recent_query(text)
                if vector is None and embedding.failing:
                    break
                if vector is not None and embedding.name == DEFAULT:  # a reindex may change it
                    vectors[text] = vector
    return vectors
