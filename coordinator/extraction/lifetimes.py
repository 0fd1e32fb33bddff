"""How long a statement holds: for one request, for one conversation, until a day, or for good."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from continuum.text import dates
from continuum.text.classifier import lead_in
from continuum.text.patterns import lazily

# A conversation that nobody ends must not keep its rules for ever.
_LONGEST_CONVERSATION = 30 * 86400
_FOR_GOOD = lazily(
    r"(?i)\b(?:from now on|from here on|going forward|in (?:the )?future|whenever|every time"
    r"|(?:can|could|would|will) you (?:please )?(?:always|never|stop)|as a rule|in general)\b"
)
_FOR_ONCE = lazily(r"(?i)\b(?:for now|for the moment|(?<!at )this time|this once)\b")
_OF_ONESELF = lazily(r"(?i)\b(?:i(?!.?d like| (?:want|need|would like)\b)|my|we|our)\b")
_FOR_THIS_CHAT = lazily(
    r"(?i)(?:\b(?:(?:just|only) )?(?:for|in|within|during|throughout|until|as long as)"
    r"(?: the (?:rest|remainder|end|duration) of)? |\A(?=\w+ \w+ only))"
    r"(?:(?:this|our|today.s)|(?<=of )the) (?:whole |entire )?"
    r"(?:chat|conversation|convo|discussion|session|thread)\b(?: only| ends| lasts| is over)?"
)
# The words before a date that make it the last day. A date that opens an order is one too.
_UP_TO = lazily(
    r"(?i)(?:\b(?:(?:up )?until|till?|through|(?:just |only )?for|over|during)"
    r"(?: the)?(?: (?:rest|remainder|end) of(?: the)?)? |\A(?:just |only )?)\Z"
)
_LONGEST_LEAD = 40
_GONE_BY = lazily(r"(?i)\b(?:past|last|ago|yesterday)\b")
_THE_PERIOD = lazily(r"(?i)\b((?:rest|remainder|end) of) the (day|week|month|year)\b")
_FOR_A_PERIOD = lazily(
    r"(?i)(\Afor|\bfor the (?:next|coming)) (?:an? |one )?(hour|day|week|month)\b"
)
_FOR_PERIODS = lazily(r"(?i)\Afor (?=\w+ (?:hours|days|weeks|months)\b)")
_I_AM_FOR = lazily(
    r"(?i)\bi(?:.m| am| can.?t| cannot| won.?t| must)\b[^,;]{0,60}? "
    r"(for \w+ (?:hours|days|weeks|months))\b(?!.*\b(?:now|every|each|a year|at a time)\b)"
)
_WITHOUT_END = lazily(r"(?i)\b(?:always|never)\b")
_RIDER = lazily(r"(?i)(?:(?:but|just|only|that.?s) )*(?:for|until|till|through|this|today)\b")
_THESE_DAYS = lazily(r"(?i)to(?:day|night)\Z|this ")
_NO_END = lazily(
    r"(?i)\b(?:from|as of|starting|since|after|beginning|until|till) \Z|\b(?:always|never)\b"
)


class Lifetime(NamedTuple):
    """Both are left as they are for a statement that holds for good."""

    until: float | None = None
    in_conversation: bool = False


def is_for_good(sentence: str) -> bool:
    """Whether it says that it is meant to last."""
    return _FOR_GOOD.search(sentence) is not None


def lasting(sentences: Sequence[str]) -> Iterator[str]:
    """One message's sentences, with an empty one in place of each that binds this request only.

    After "Draw a lighthouse", "Avoid people" is about the picture. "I'm colour-blind" is not.
    """
    commissioned = sentences[1:] and any(lead_in(each)["commission"] > 0.5 for each in sentences)
    for sentence in sentences:
        is_detail = commissioned and not (_OF_ONESELF.search(sentence) or is_for_good(sentence))
        yield "" if is_detail or _FOR_ONCE.search(sentence) else sentence


def _deadline(sentence: str, at: float, zone: str | None) -> tuple[str, float] | None:
    """The sentence without the words that give it a last day, and the end of that day."""
    text = _THE_PERIOD.sub(
        lambda m: f"{m[1]} " + f"this {m[2]}".replace("this day", "today"), sentence
    )
    text = _FOR_PERIODS.sub("for the next ", _FOR_A_PERIOD.sub(r"for the next 1 \2s", text))
    has_ended = dates.has_ended(text)
    for start, end, first, last in dates.mentioned(text, at, zone):
        lead = _UP_TO.search(text, max(0, start - _LONGEST_LEAD), start)
        if lead is None:
            continue
        is_under_way = first <= dates.day(at, zone)
        is_over = has_ended and "end of" not in lead[0]
        if is_under_way and (is_over or _GONE_BY.search(text, start, end)):
            continue  # "I didn't know until today" and "for the past two years" end nothing
        if lead[0].lower().startswith(("until", "til", "up until")):
            # "Until next week" ends where that week starts.
            last = last if is_under_way or "end of" in lead[0] else first
        elif not is_under_way and "through" not in lead[0].lower():
            continue  # "a table for Friday" is a plan
        elif not lead[0] and not re.match(r"(?i)(?: only)?[,:] (?!i\b|we\b|my\b)", text[end:]):
            continue  # "Today I moved to Leeds" holds on
        hours = re.search(r"(\d+) hours", text[start:end])
        rest = text[: lead.start()] + text[end:].removeprefix(" only")
        return rest, at + 3600 * int(hours[1]) if hours else _end_of(last, zone)
    return None


def _end_of(day: date, zone: str | None) -> float:
    return datetime.combine(day + timedelta(1), time(), dates.zone_of(zone)).timestamp()


def _implied_end(finding: str, at: float, zone: str | None) -> float | None:
    """As in "Keep it short tonight" and "I can't drive for six weeks".

    Such words are common in questions and one-off requests, so they make no sentence a rule.
    """
    if is_for_good(finding):
        return None
    if (period := _I_AM_FOR.search(finding)) and (deadline := _deadline(period[1], at, zone)):
        return deadline[1]
    for start, end, _, last in dates.mentioned(finding, at, zone):
        before = finding[:start]
        lasts = _OF_ONESELF.search(before) or _NO_END.search(before) or dates.looks_back(before)
        if before and not lasts and _THESE_DAYS.match(finding[start:end]):
            return _end_of(last, zone)
    return None


def as_if_for_good(sentence: str) -> str:
    """A rule with an end is a rule too, which the classifier sees best in this form."""
    rest = _FOR_THIS_CHAT.sub("", sentence)
    if rest == sentence:
        rest, _ = _deadline(sentence, 1e9, None) or (rest, None)  # any time will do
    if rest == sentence:
        return sentence
    return f"From now on, {' '.join(rest.split()).lstrip(',: ').replace(' .', '.')}"


def _sets_the_scene(sentence: str, order: str) -> bool:
    """As "I'm away until Friday" and "Only until Friday" do. "The shop is shut until…" does not."""
    if sentence.rstrip().endswith("?"):
        return False
    is_a_rider = _FOR_THIS_CHAT.search(sentence) or _RIDER.match(sentence.strip())
    return bool(is_a_rider or (_OF_ONESELF.search(sentence) and not _WITHOUT_END.search(order)))


def of(finding: str, others: Sequence[str], at: float, zone: str | None) -> Lifetime:
    """A finding's lifetime. An order that names none takes one from the `others` of its message."""
    lasts = is_for_good(finding) or _OF_ONESELF.search(finding)
    if "then" not in finding:
        others = [each for each in others if not lasts and _sets_the_scene(each, finding)]
    for sentence in (finding, *others):
        if _FOR_THIS_CHAT.search(sentence):
            return Lifetime(at + _LONGEST_CONVERSATION, in_conversation=True)
        if (deadline := _deadline(sentence, at, zone)) is not None:
            return Lifetime(deadline[1])
    return Lifetime(_implied_end(finding, at, zone))
