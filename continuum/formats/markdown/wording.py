"""What an item's wording says about it: that it is a placeholder, is resolved, or has an id."""

import re

from continuum.formats.markdown.blanks import is_blank
from continuum.formats.values import words
from continuum.text.patterns import lazily

_FILLER = (
    r"(?:yet|currently|now|right now|for now|so far|at (?:this|the) (?:time|moment|point|stage)"
    r"|at present|presently|today|identified|known|reported|recorded|defined|found|noted|logged"
    r"|active|open|pending|outstanding|remaining|remain|here|made|added|to report|all clear"
    r"|this (?:cycle|sprint|week))"
)
_THINGS = (
    r"(?:(?:current|active|known|open|major|critical|new|outstanding|pending|recent|technical) )*"
    r"(?:blockers?|issues?|questions?|decisions?|threads?|lessons?|items?|entries|dependencies"
    r"|risks?|notes?|activity|updates?)"
)
_NOTHING = (
    rf"(?:currently |there (?:are|is) (?:currently )?)?(?:none|nothing|no {_THINGS})(?: {_FILLER})*"
)
_PLACEHOLDER = lazily(
    rf"{_NOTHING}|n a|na|nil|null|tbd|tba|tbc|todo|empty|placeholder|all clear|coming soon"
    r"|not (?:yet )?(?:started|defined|set|active|assigned|applicable)(?: yet)?"
    r"|to be (?:determined|defined|decided|added|filled(?: in)?|documented)"
    r"|keine|aucune?|ningun[oa]|nenhuma?|нет|なし|特になし|无|暂无|없음"
)
_DENIAL = lazily(rf"{_NOTHING}|no {_THINGS} (?:for|on|at|in|to) .*")
# A clause that denies, and has only these words besides, names nothing that could be open.
_DENIES = lazily(r"\b(?:no|none|nothing|zero|0|not|never|without|free|(?:do|is|are|ca)nt)\b")
_GENERAL = frozenset(
    """
    0 a active additional all am an and any anymore anything apparent are arent as at attention
    aware be been being block blocked blocker blockers blocking blocks bug bugs by can cant
    clarification clarified clarify concern concerns critical current currently cycle decide
    decision decisions dependencies discovered discuss do documented dont else empty encountered
    exist exists far flag flagged for found free from further had has have here hold holding i
    identified im immediate impediment impediments in intentionally is isnt issue issues it item
    items iteration know known left listed logged longer major milestone moment more need needed
    needing needs new no none not note noted nothing now obstacles of on open or other our
    outstanding pending phase point present presently problem problems question questions raise
    raised really recorded release remain remaining remains report reported right risk risks section
    significant so sprint stage standing stands still stuck task tasks that the there theres
    think this thread threads time to today track tracked unanswered unknowns unresolved up us
    waiting way we week were whatsoever without worth writing yet zero
    """.split()  # noqa: SIM905
)
_ALL_DONE = lazily(
    r"(?:all|everything)(?: (?:the|of|our|open|previous|prior|earlier|known|major|initial|design"
    r"|technical|outstanding|questions|blockers|issues|items|threads|has|have|been|is|are|was|were"
    r"|now|currently|fully))* (?:resolved|answered|addressed|closed|cleared|clear|settled|done|good"
    r"|fine|unblocked|decided|on track)\b(?!.*\b(?:except|but|apart)\b).*"
    r"|(?:this (?:section|list) (?:is )?)?(?:currently |intentionally )?(?:left )?(?:empty|blank)"
    r"(?: for now)?|clear|smooth sailing"
)
# These have only general words too, and say that something is open.
_STILL_OPEN = lazily(
    r"^(?:still |we |i )?(?:not|dont|do not) (?:yet )?(?:know|known|clarified|documented|tracked)"
    r"|^no (?:decision|time|release|clarification|way)\b(?! (?:needed|pending|outstanding))"
    r"|^(?:\w+ )?cant (?!think)"
)
_ABOUT = lazily(r"(?<=s) (?:for|on|at|in|to|from|with|regarding|about|after|since) .*")
_CLAUSE_END = lazily(r"[.!;,(\u2013\u2014]| - |[\u2600-\u27bf\U0001f300-\U0001faff]")
_PROMPT = lazily(r"\[[A-Z][a-z]+(?: [^\[\]]{1,200})?\]|\{\{[^{}]*\}\}|<[a-z]+ [a-z ]{1,80}>")
_FIELD = lazily(r"[*_]{0,2}([^:*_\n]{1,40})(?:[*_]{0,2}:|:[*_]{0,2})(?:\s+|$)(.*)", re.S)
_ID = lazily(r"\W{0,8}((?!P\d\b)(?:[A-Z]{1,8}[-_]|ADR ?|[A-Z])\d{1,6})\b(?![.-]\d)")
_BOX = lazily(r"\[([\sxX])\]\s+")
_STRUCK = lazily(r"[*_]{0,2}(?:\w{1,10}-?\d+[*_]{0,2}:[*_]{0,2} )?(?:~~.+?~~|<(s|del)>)", re.S)
_CLOSED = lazily(
    r"^[*_ ]*[✅✔☑]|(?<!NOT )(?<!not )(?<!PARTIALLY )\b(?:RESOLVED|UNBLOCKED|ANSWERED)\b"
    r"|(?i:[(\[](?:resolved|done|closed|fixed|answered)[)\]]|^\W*(?:resolved|fixed|done)\W*:)"
    r"|(?:[\u2013\u2014:]|✅)[*_ ✅]*(?:COMPLETED?|DONE|CLOSED|FIXED)[*_ ✅.]*$"
)
DONE = frozenset(
    {"resolved", "done", "closed", "completed", "complete", "fixed", "answered", "superseded"}
)


def field(text: str) -> tuple[str, str] | None:
    """The two halves of `**Name:** value`."""
    match = _FIELD.fullmatch(text)
    return (match[1], match[2].lstrip("*_ ")) if match else None


def is_placeholder(text: str) -> bool:
    """Whether the text only holds a place, as "(none yet)" and "[Describe the goal]" do."""
    said, bare = words(text), text.strip("*_ \n")
    if not said:
        return not bare.strip("-\u2013\u2014.…?()[]🎉 \n")
    if len(said) > 200:
        return False
    aside = text[0] in "_(" or (text[0] == "*" and text[1] != "*")
    if aside and text[-1] in "_)*" and re.match(r"(?:not yet|none yet|add .* here)\b", said):
        return True
    return bool(_PLACEHOLDER.fullmatch(said) or _PROMPT.fullmatch(bare))


def is_unfilled(text: str) -> bool:
    """A placeholder, or a field of a template that nobody has filled in."""
    if is_placeholder(text) or is_blank(text):
        return True
    value = (field(text) or ("", text))[1].strip()
    blank = not value.strip("-\u2013\u2014") and (bool(value) or text.startswith("**"))
    return value != text and (blank or bool(_PROMPT.fullmatch(value) and " " in value))


def is_denial(text: str) -> bool:
    """Whether it opens by saying that there is nothing, as "None, since the fix landed" does."""
    first = words(next((part for part in _CLAUSE_END.split(text[:200]) if words(part)), ""))
    if _DENIAL.fullmatch(first):
        return True
    if text.rstrip("*_ ").endswith("?") or re.search(r"\b(?:except|apart from)\b", text[:200]):
        return False
    general = _ABOUT.sub("", first) if first.startswith("no ") else first
    names_nothing = _GENERAL.issuperset(general.split()) and bool(_DENIES.search(general))
    if names_nothing:
        return not _STILL_OPEN.search(general)
    return bool(_ALL_DONE.fullmatch(first))


def leading_id(text: str) -> str | None:
    match = _ID.match(text)
    return match[1] if match else None


def unmarked(text: str) -> tuple[str, bool]:
    """The text without a check box or a strike through all of it, and whether it is crossed off."""
    box = _BOX.match(text)
    text = text[box.end() :] if box else text
    if len(text) > 4 and text[:2] == text[-2:] == "~~" and "~~" not in text[2:-2]:
        return text[2:-2].strip(), True
    return text, bool(box and box[1] in "xX") or bool(_STRUCK.match(text))


def says_closed(text: str) -> bool:
    """Whether the first line of a blocker, thread or question marks it as dealt with."""
    return bool(_CLOSED.search(text.partition("\n")[0][:2000]))
