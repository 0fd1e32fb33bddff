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
from continuum.search.embedding.embedders import DEFAULT
from continuum.text import frames
from continuum.text.classifier import classify
from continuum.text.sameness import subject_stems
from continuum.text.sentences import Range, sentence_ranges
from coordinator.extraction import lifetimes
from coordinator.extraction.messages import Finding, Message
from coordinator.forgetting import topic_in

if TYPE_CHECKING:
    from continuum.search.embedding.runner import Matrix

_LONGEST = 350  # characters; a longer sentence is a list of orders, or data
_FRAME_LAPSES = 6 * 3600  # seconds of silence, after which a game is taken to be over
_SURELY_NOT, _SURELY = 0.4, 0.95  # between these scores of its words, a sentence is embedded
_BULLET = re.compile(r"\A\s*(?:[-*+•]|\d{1,3}[.)]) +")
_LABEL = re.compile(r"(?i)\A(?:(?:some|for) context|note|fyi|btw|ps|(?:like|as) i said): +")
_WRAPPED = re.compile(r"(?<=[^\n]{50}[^.!?:\n])\n(?=[a-z])")
_THEN_A_QUESTION = re.compile(
    r"(?i)(?:[,;]| -) (?:so |and |but )?(?:(?:can|could|would|will) (?:you|we)|any \w+"
    r"|(?:how|what|where|which)(?: \w+){0,2} (?:do|can|should|would|is|are))\b.*\?$"
)
_REJECTION = re.compile(r"(?i)(?:no\W+)?(?:no|nope|(?:that.?s |that is )?(?:wrong|not right))\W*")
_NO = re.compile(r"(?i)\A(?:no|nope)\W+")
_REPAIR = re.compile(
    r"(?i)(?:\A|[,;\u2014-] *)(?:(?:sorry|oops|no|wait|actually|er+|um+|typo)\W+)*"
    r"(?:(?<=\W)i mean\b|i meant?(?: to say)?\b(?!,)|make that\b|scratch that\b|or rather\b"
    r"|correction:|no,? wait\b|wait,? no\b|(?:sorry|oops),(?= \w+[.!]*\Z))"
    r"(?! (?:it|that|this)[.!]*\Z)\W*(?P<value>.+?)"
    r"(?:,? not (?P<wrong>\w.*?)|,? sorry)?[.!]*\Z"
)
# A repair that stands alone, which "my son is" and "my parents" do not.
_CLAUSE = re.compile(
    r"(?i)(?:(?:i|we|always|never|the \w+ is)\b|(?:my|our) \S+ \S+).* "
    r"(?!(?:am|is|are|was|were|do|does|did|has|have|to|too|not|\w+n.t)\Z)\S+\Z"
)
_WORD = re.compile(
    r"(?P<number>\d(?:[.,:]?\d)*|(?:one|two|three|four|five|six|seven|eight|nine|ten)\b)"
    r"|(?P<name>(?!(?:I|We|My|Our|The|Always|Never|Please|Use)\b)[A-Z][\w-]*(?: [A-Z][\w-]+)*)"
    r"|(?P<article>an?\b)|(?P<aside>(?:typo|\w+ly)\b)|(?P<plural>[\w-]+[^\Ws]s\b)|\w[\w'\u2019-]*"
)
# After these words, a sentence that ends with one more has named only one thing.
_BARE = re.compile(r"(?i)(?:i|we)(?:.m|.re| am| are)?(?: \w+)?(?: (?:to|in|at|on|an?))? ")
_REACH = 3  # the sentences before a repair, of which it may mean any


class Statement(NamedTuple):
    """`said` is kept as it is written. `read` is the same as the classifier should read it."""

    said: str
    read: str
    message: int


def framed(
    messages: Sequence[Message], before: str | None = None, silence: float = 0.0
) -> Iterator[tuple[Message, str | None]]:
    """Each message with its `frame`, and what it passes on to the user's next one.

    Args:
        before: What the user's last message before these passed on.
        silence: The seconds since that one.
    """
    last = None
    for message in messages:
        if message.role != "user" or not message.text:
            yield message, before
            continue
        if last is not None and message.time is not None:
            silence = message.time - last
        frame, before = frames.carried(message.text, None if silence > _FRAME_LAPSES else before)
        last, silence = message.time, 0.0
        yield replace(message, frame=message.frame or frame), before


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
            own.append(_LABEL.sub("", sentence))
    return own


def _places(sentence: str, value: str) -> list[Range]:
    """Where the value fits: words of the same shapes, of which a phrase must repeat one."""
    words, new = [*_WORD.finditer(sentence)], [*_WORD.finditer(value)]
    places = []
    for first in range(len(words) - len(new) + 1 if new else 0):
        pairs = [*zip(words[first : first + len(new)], new, strict=True)]
        is_tied = len(new) == 1 or any(a[0] == b[0] or a["article"] for a, b in pairs)
        if is_tied and all(a.lastgroup == b.lastgroup for a, b in pairs):
            places.append((pairs[0][0].start(), pairs[-1][0].end()))
    return places


def _with_value(sentence: str, value: str, wrong: str | None) -> str | None:
    """The sentence as its speaker corrected it. None if it is unclear which words are meant."""
    core, word = sentence.rstrip(".! "), _WORD.fullmatch(value)
    places = _places(core, wrong or value)
    if wrong:
        places = [(a, b) for a, b in places if core[a:b] == wrong]
    elif word and word["name"]:
        places = [(a, b) for a, b in places if b == len(core) and len(places) == 1]
    elif not word and (last := value.rpartition(" ")[2]).islower():
        # "to shellfish" must not replace half of "to tree nuts".
        if any(a == 0 or not (b == len(core) or core.endswith(last, 0, b)) for a, b in places):
            return None
    elif word and not word["number"]:
        places = [(a, b) for a, b in places if b == len(core) and _BARE.fullmatch(core, 0, a)]
    return f"{core[: places[0][0]]}{value}{core[places[0][1] :]}." if len(places) == 1 else None


def _repaired(sentences: Sequence[str]) -> tuple[list[str], set[str]]:
    """Of "I live in Dover. Sorry, I mean Deal.", "I live in Deal.". A repair alone is left out.

    Returns:
        The sentences, and those of them that an unclear repair may have taken back.
    """
    kept: list[str] = []
    doubted: set[str] = set()
    for sentence in sentences:
        repair = _REPAIR.search(sentence) if len(sentence) <= 2 * _LONGEST else None
        if repair is None:
            kept.append(sentence)
            continue
        value, wrong, lead = repair["value"], repair["wrong"], sentence[: repair.start()]
        *earlier, mistaken = [lead] if lead else kept[-_REACH:] or [""]
        if not lead:
            del kept[-1:]
        if _CLAUSE.match(value):
            kept.append(f"{value}.")
            continue
        rivals = [each for each in earlier if _places(each[:_LONGEST], value)]
        fixed = None if len(mistaken) > _LONGEST else _with_value(mistaken, value, wrong)
        if fixed is None or mistaken in doubted or (rivals and not wrong):
            doubted.update([*rivals, fixed := mistaken])
        kept += filter(None, [fixed])
    return kept, doubted


def statements(messages: Sequence[Message]) -> Iterator[Statement]:
    """The sentences that may be findings. Only users make any."""
    was_asked = False
    for index, (message, _) in enumerate(framed(messages)):
        if message.role == "assistant" and message.text:
            was_asked = message.text.rstrip().endswith("?")
        if message.role != "user" or not message.text:
            continue
        sentences, doubted = _repaired(own_sentences(message))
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
