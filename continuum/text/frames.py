"""The parts of a user's message that are not in their own voice. Each is a *frame*.

"I work at Northwind" says nothing about the user if it stands in a mail that they pasted. One
sentence cannot show that, so this reads the layout of the message, and asks the classifier what its
first and last sentences announce.

In doubt it frames too much: framed words can still be found, and only make no finding.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, zip_longest
from typing import NamedTuple

from continuum.text.classifier import lead_in
from continuum.text.patterns import lazily
from continuum.text.sentences import Range, sentence_ranges

PASTED = "pasted"
QUOTED = "quoted"
ROLE_PLAY = "role-play"
GHOSTWRITTEN = "written for someone else"
PREAMBLE = "instructions for one job"


class Frame(NamedTuple):
    """A range of characters, and a short label that says what they are."""

    start: int
    end: int
    label: str


def _any(pattern: str) -> re.Pattern[str]:
    return lazily(pattern.replace("'", "['\u2019]"), re.IGNORECASE | re.MULTILINE)


# Text that its own marks set apart: code, tagged documents, mail quotations, shells and logs.
_MARKED = lazily(
    r"""
    (```|~~~|\"\"\") (?s:.*?) (?:\1|\Z)
    | ^[ \t]* (?: [>|$\u276f➜⎿│└⏺●] | \S{1,40}@\S{1,40}[:~] | // | /\* | \+\+\+ | @@ | \[\d{1,2}\]
        | \[?\d{4}-\d\d-\d\d[T ]\d | \[?(?:ERROR|WARN|INFO|DEBUG|TRACE|FATAL)\b | npm\ (?:ERR|WARN)
        | (?:[\w.]{1,60}(?:Error|Warning|Exception)|error|warning|fatal|hint)(?:\[\w+\])?:\ ) .*
    | (?<=\n\n) (?: (?:\ {4}|\t) (?![ \t]*(?:[-*+•]|\d+[.)])\ ) .* \n? )+
    """,
    re.VERBOSE | re.MULTILINE,
)
_TAG = lazily(r"<([A-Za-z][\w-]{0,40})(?: [^<>]{0,300})?>")
_QUOTATION = lazily(
    r"(?<!\w)\"[^\"]{20,2000}+\"|“[^“”]{20,2000}+”|«[^«»]{20,2000}+»"
    r"|(?<![\w'])'(?=\w)(?:[^'\n]|(?<=\w)'(?=\w)){20,600}+'(?!\w)"
)
_TEXT = (
    r"(?:e-?mails?|mails?|messages?|texts?|letters?|notes?|sms|dm|memo|voicemail|posts?|tweets?"
    r"|reviews?|comments?|tickets?|articles?|excerpts?|extracts?|passages?|paragraphs?|sentences?"
    r"|snippets?|documents?|docs?|pages?|transcripts?|quotes?|drafts?|essay|story|poem|lyrics|bio"
    r"|profile|cv|resume|ad|listing|thread|chat|conversation|results?|sources?|readme|reply|speech)"
)
_WORK_ON_TEXT = (
    r"(?:translat\w+|proof-?read|re-?write|re-?phrase|re-?word|paraphrase|summari[sz]e|polish"
    r"|shorten|critique|classify|transcribe|spell-?check|tl;?dr)"
)
_REPORTS = (
    r"(?:says|said|wrote|writes|reads|sent|texted|e-?mailed|messaged|posted|replied|received"
    r"|forwarded|according to)"
)
# A colon introduces someone's text, unless the words before it announce the user's own.
_COLON = lazily(r"(?:^|(?<=[.!?] ))([^.!?:\n]{2,160}):(?=[ \t]*\n|[ \t]+\S)", re.MULTILINE)
_ANNOUNCES_OWN = _any(
    r"\b(?:about (?:me|us|myself)|i (?:said|told you|mentioned|prefer|like|want|use|have|decided)"
    r"|context|background|note|fyi|btw|ps|remember|reminder|rules?|preferences?|conventions?"
    r"|things?|correction|decision|decided|agreed|settled|final|update|important|also|again|stack"
    r"|goals?|process|routine|always|never|from now on|future|going forward"
    r"|wrong|no|until|for th\w+ chat)\b"
)
_NAMES_A_TEXT = _any(rf"\b(?:{_WORK_ON_TEXT}|(?<!\bi ){_REPORTS}|following|retrieved)\b")
_INTRODUCES = _any(
    rf"\b(?:{_WORK_ON_TEXT}\b[^.!?:\n]{{0,40}}\b(?:this|these|following|below)|here(?:'s| is| are)"
    rf"(?: [\w']+){{0,3}} {_TEXT}|(?:following|below is)(?: \w+){{0,2}} (?:{_TEXT}|context))\b"
    r"[^.!?:\n]{0,80}[.!?\n]|(?:^|(?<=[.!?] ))according to\b|^\W{0,4}context\W{0,3}$"
    r"|^context:(?=(?s:.){1,4000}?^(?:question|query|user)\b)"
)
# One of these is itself the first line of someone's text.
_OPENS_A_TEXT = _any(
    r"^\W{0,20}(?:(?:begin )?forwarded message|original message)\b|^(?:from|subject|fwd?): \S"
    r"|^on .{5,80} wrote:$|^dear [\w .]{2,40}[,:]"
    r"|^(?:hi|hello|hey)\b.{0,30}$(?=(?s:.){1,4000}?"
    r"^(?:(?:best|kind|warm) \w+|regards|best|sincerely|yours \w+),? *\n\w)"
    r"|^(?-i:([A-Z][\w ]{1,20})): .+\n+(?!\1:)(?-i:[A-Z][\w ]{1,20}): .+\n+\1: "
)
# What a chat or a transcript puts before each turn: a time, mostly with a name, or an IRC nick.
_STAMP = lazily(
    r"""
    ^ (?: (?!\bI\b | \ [a-z]{1,20}\ [a-z]{1,20}\  | \ on\ \w{3,6}day
             | \b[A-Za-z]{1,20}(?<!day)\ at\ \d) [^\n!?] ){0,60}?
      \b\d\d?:\d\d (?::\d\d)?+ (?:[.,]\d{3})? (?i:\s?[ap]m\b)?+
      (?: \W{0,3}?$ | \ -->.* | [^\n:]{0,60}[:>](?=\s) | [^\n\]]{0,16}\] )
    | ^ <[^\s<>]{1,20}>(?=\ )
    """,
    re.VERBOSE | re.MULTILINE,
)
# Nobody types a stamp like these, so one is enough. Others may be the lines of a schedule.
_PRINTED = lazily(
    r"[/.]\d{2,4}, [\d:]{4,8}(?i:\s[ap]m)? - |\d[/.]\d.{0,60}\]|\w  [\d:]{4,8}\s(?i:[ap]m)"
    r"|\d{3} -->|(?:To|Yester|  \w{3,6}|\u2014 [\w ]{3,11})day at |to Everyone"
)
_A_TIME = lazily(r"[^\n:.!?]{0,20}\d[:.]\d\d[^\n!?]{0,16}$", re.MULTILINE)
_SPEECH = _any(r"\b(?:i|my|we|our|you)\b|(?: \w+){3}[.!?]")
_CLOSING_REQUEST = _any(
    rf"\A\W*(?:(?:question|query|user):|(?:please )?{_WORK_ON_TEXT}\b)"
    r"|\b(?:this|that|it|above|i|they|he|she)\b[^.!?\n]*\?\s*\Z"
)
_PLAYS = _any(
    r"\b(?:let's|let us|we're|we are|we'll|can we|shall we|want to|like to|time to|start|begin)"
    r"(?: \w+){0,3} (?:role[- ]?play\w*|rp|pretend\w*|text adventure|d&d|improv|scene)\b"
    r"|\A\*(?-i:[a-z]+s) [^*\n]{3,80}\*"  # an action, as in *opens the door*
    r"|(?:^|[.!?] )\W*(?:please )?(?:role[- ]?play|pretend)\b"
    r"|\b(?:stay|remain|speaking) in character"
    r"|\b(?:let's play|we(?:'re| are) playing)\b|\b(?:i'll|i will) (?:play"
    r"|be) (?:the|an?) \w+[^.!?\n]{0,40}\byou\b"
    r"|\byou(?:'re| are| be| play|'ll be) (?:the|my|our) (?:(?:dungeon|game) master|dm|narrator)\b"
)
_STOPS_PLAYING = _any(
    r"\b(?:(?:stop|end|quit|enough|done with|exit)(?: \w+){0,2} (?:role[- ]?play\w*|pretending|game"
    r"|playing|translating)|out of character|break character|back to (?:reality|real life|work)"
    r"|in real life|(?:game|role[- ]?play)(?: is|'s)? over|(?:end|and)(?: of)?(?: the)? scene"
    r"|ooc|let's stop(?= here| there| now|[.!,]|$)|that's enough(?: practice| for)"
    r"|that's enough,? thank\w+)\b"
)
_MORE_TO_COME = _any(
    rf"\b{_WORK_ON_TEXT} (?:everything|whatever|anything|all|each \w+|every \w+) (?:that )?i\b"
)
_NEXT_IS_PASTED = _any(
    rf"\bi(?:'ll| will|'m going to| am going to) (?:paste|forward|send you)\b"
    rf"|\b{_TEXT}\b.{{0,60}}:\s*\Z"
)
_TEMPLATE = lazily(r"\A---\n|\$ARGUMENTS|\A\W+SYSTEM\W")
_LABELS = {"pasted": PASTED, "play": ROLE_PLAY, "ghost": GHOSTWRITTEN, "preamble": PREAMBLE}
_HEADING = lazily(r"^#{1,4} +\S", re.MULTILINE)
_FIRST_PERSON = lazily(r"\b(?:I|i|[Ww]e|[Mm]y|[Oo]ur|[Ll]et'?s)\b")
_PARAGRAPH_BREAK = lazily(r"\n[ \t\r]*\n")
_LONGEST_TYPED = 20_000  # characters; past these, a message is taken to be pasted
_CACHED_LENGTH = 4000  # characters; with the number of texts, this bounds the cache's memory
_OPENING = 3  # the sentences that may announce a text
# How likely a lead-in must be if its line goes on, and if what follows is on a new line.
_LIKELY = 0.5, 0.4
_SUSPECT = 0.35, 0.2  # the same for `suspected`
_DOCUMENT = 400  # characters, from which headings or the lack of an "I" mark a document


def frames(text: str) -> tuple[Frame, ...]:
    """The frames of one message, in order and without overlaps."""
    return _cached_frames(text) if len(text) <= _CACHED_LENGTH else _frames(text)


def _frames(text: str) -> tuple[Frame, ...]:
    head = text[:_LONGEST_TYPED]
    found = [*_marked(head)]
    # Words inside code or a quotation introduce nothing.
    outside = blanked(head, [(frame.start, frame.end) for frame in found])
    found += [*_introduced(outside, _turns(head, outside)), *_documents(outside)]
    found.append(Frame(len(head), len(text), PASTED))
    merged: list[Frame] = []
    for frame in sorted(found, key=lambda each: (each.start, -each.end)):
        if merged and frame.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, frame.end))
        elif text[frame.start : frame.end].strip():
            merged.append(frame)
    return tuple(merged)


_cached_frames = lru_cache(maxsize=16_384)(_frames)


def suspected(text: str) -> list[Frame]:
    """What may be a frame too. That is too unsure for a label, but a false rule costs more."""
    return [] if _STOPS_PLAYING.search(text) else [*_announced(text[:_LONGEST_TYPED], _SUSPECT)]


def blanked(text: str, ranges: list[Range]) -> str:
    """The text with spaces in place of these ranges, so that positions stay as they are."""
    characters = list(text)
    for start, end in ranges:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def carried(text: str, before: str | None) -> tuple[str | None, str | None]:
    """How frames reach across a conversation, as a game does that was set up three messages ago.

    Args:
        before: What this gave for the user's next message, when it was called with their last.

    Returns:
        The label for the whole of this message, and what to pass with the next. Each may be None.
    """
    text = text[:_LONGEST_TYPED]
    if before and _STOPS_PLAYING.search(text):
        return None, None
    if before:
        return (PASTED, None) if before == "next" else (before, before)
    if not (_PLAYS.search(text) or _MORE_TO_COME.search(text) or _NEXT_IS_PASTED.search(text)):
        return None, None
    own = blanked(text, [(a, b) for a, b, label in frames(text) if label in (PASTED, QUOTED)])
    if _PLAYS.search(own):
        return None, ROLE_PLAY
    if _MORE_TO_COME.search(own):
        return None, PASTED
    return None, "next" if own == text and _NEXT_IS_PASTED.search(own) else None


def _marked(text: str) -> Iterator[Frame]:
    for match in _MARKED.finditer(text):
        yield Frame(*match.span(), PASTED)
    for tag in _TAG.finditer(text):
        if (end := text.find(f"</{tag[1]}>", tag.end())) >= 0:
            yield Frame(tag.start(), end + len(tag[1]) + 3, PASTED)
    for match in _QUOTATION.finditer(text):
        if match[0].count(" ") > 2:  # fewer words are a name or a title
            yield Frame(*match.span(), QUOTED)


def _announced(
    text: str, bars: tuple[float, float] = _LIKELY, *, apart: bool = False
) -> Iterator[Frame]:
    """What the first sentences announce, by the classifier. It reaches to the message's end."""
    spoken = ((a, b) for a, b in sentence_ranges(text) if text[a:b].strip())
    for start, end in islice(spoken, _OPENING):
        odds = lead_in(text[start:end])
        label = _LABELS[max(_LABELS, key=odds.__getitem__)]
        is_schedule = label == PREAMBLE and _A_TIME.match(text[start:end].partition(":")[2])
        probability = sum(odds[kind] for kind in _LABELS)
        if not is_schedule and probability > bars[apart or text[start:end].endswith("\n")]:
            yield Frame(end if label in (PASTED, GHOSTWRITTEN) else start, len(text), label)
            return


def _turns(text: str, unmarked: str) -> list[Range]:
    """The stamps of a pasted chat. A schedule has times too, but no speech after them."""
    stamps = [*_STAMP.finditer(text)]
    turns, is_spoken = [], False
    for stamp, following in zip_longest(stamps, stamps[1:]):
        if words := unmarked[stamp.end() : following and following.start()].strip():
            turns.append(stamp)
            is_spoken |= bool(_SPEECH.search(words if following else words.partition("\n")[0]))
    is_chat = (is_spoken and len(turns) > 1) or any(_PRINTED.search(turn[0]) for turn in turns)
    return [turn.span() for turn in turns if is_chat]


def _introduced(text: str, turns: list[Range]) -> Iterator[Frame]:
    announced = [] if _STOPS_PLAYING.search(text) else list(_announced(text))
    if _TEMPLATE.search(text):
        yield Frame(0, len(text), PREAMBLE)
    if (match := _PLAYS.search(text)) and not _STOPS_PLAYING.search(text):
        start = next(a for a, b in sentence_ranges(text) if b >= match.end())
        yield Frame(start, len(text), ROLE_PLAY)
    yield from (frame for frame in announced if frame.label != PASTED)
    last = max((gap.end() for gap in _PARAGRAPH_BREAK.finditer(text.rstrip())), default=0)
    starts = [*_text_starts(text), *(start for start, _, label in announced if label == PASTED)]
    starts = [start for start in starts if text[start:].strip()]
    starts += [match.start()] if (match := _OPENS_A_TEXT.search(text)) else []
    starts += [start for start, _ in turns]
    is_a_turn = turns and not text[turns[-1][1] : last].strip()
    closing = text[last:] if len(text) - last < _DOCUMENT and not is_a_turn else ""
    if starts:
        start = min(starts)
        closes = text[start:last].strip() and _CLOSING_REQUEST.search(closing)
        yield Frame(start, last if closes else len(text), PASTED)
    if 0 < last <= min(starts, default=last) and any(
        frame.label == PASTED for frame in _announced(closing, apart=True)
    ):
        yield Frame(0, last, PASTED)


def _text_starts(text: str) -> Iterator[int]:
    """The places at which the user's words hand over to someone's text."""
    if match := _INTRODUCES.search(text):
        yield match.end()
    for colon in _COLON.finditer(text):
        # A colon that is followed by lower case or a time on its line only goes on with that.
        goes_on = (rest := text[colon.end() :].lstrip(" \t"))[:1].islower() or _A_TIME.match(rest)
        if _NAMES_A_TEXT.search(colon[1]) or not (goes_on or _ANNOUNCES_OWN.search(colon[1])):
            yield colon.end()
            break


def _documents(text: str) -> Iterator[Frame]:
    """A plan, a report or a work order. Its "never" and "always" bind one job at most."""
    if len(text) < _DOCUMENT:
        return
    headings = [match.start() for match in _HEADING.finditer(text)]
    if len(headings) > 1:
        yield Frame(headings[0], len(text), PASTED)
    is_impersonal = len(_FIRST_PERSON.findall(text)) * 600 < len(text.strip())
    if is_impersonal and sum(bool(text[a:b].strip()) for a, b in sentence_ranges(text)) >= 10:
        yield Frame(next(sentence_ranges(text))[1], len(text), PREAMBLE)
