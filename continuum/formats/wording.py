"""What an item's wording says about it: that it is a placeholder, is resolved, or has an id."""

import re
import unicodedata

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
_PLACEHOLDER = re.compile(
    rf"{_NOTHING}|n a|na|nil|null|tbd|tba|tbc|todo|empty|placeholder|all clear|coming soon"
    r"|not (?:yet )?(?:started|defined|set|active|assigned|applicable)(?: yet)?"
    r"|to be (?:determined|defined|decided|added|filled(?: in)?|documented)"
    r"|keine|aucune?|ningun[oa]|nenhuma?|нет|なし|特になし|无|暂无|없음"
)
_DENIAL = re.compile(rf"{_NOTHING}|no {_THINGS} (?:for|on|at|in|to) .*")
_CLAUSE_END = re.compile(r"[.!;,(\u2013\u2014]| - |[\u2600-\u27bf\U0001f300-\U0001faff]")
_PROMPT = re.compile(r"\[[A-Z][a-z]+(?: [^\[\]]{1,200})?\]|\{\{[^{}]*\}\}|<[a-z]+ [a-z ]{1,80}>")
_FIELD = re.compile(r"[*_]{0,2}([^:*_\n]{1,40})(?:[*_]{0,2}:|:[*_]{0,2})(?:\s+|$)(.*)", re.S)
_ID = re.compile(r"\W{0,8}((?!P\d\b)(?:[A-Z]{1,8}[-_]|ADR ?|[A-Z])\d{1,6})\b(?![.-]\d)")
_BOX = re.compile(r"\[([ xX])\]\s+")
_STRUCK = re.compile(r"[*_]{0,2}(?:\w{1,10}-?\d+[*_]{0,2}:[*_]{0,2} )?(?:~~.+?~~|<(s|del)>)", re.S)
_CLOSED = re.compile(
    r"^[*_ ]*[✅✔☑]|(?<!NOT )(?<!not )(?<!PARTIALLY )\b(?:RESOLVED|UNBLOCKED|ANSWERED)\b"
    r"|(?i:[(\[](?:resolved|done|closed|fixed|answered)[)\]]|^\W*(?:resolved|fixed|done)\W*:)"
    r"|(?:[\u2013\u2014:]|✅)[*_ ✅]*(?:COMPLETED?|DONE|CLOSED|FIXED)[*_ ✅.]*$"
)
DONE = frozenset(
    {"resolved", "done", "closed", "completed", "complete", "fixed", "answered", "superseded"}
)


def words(text: str) -> str:
    """Lower-case words with single spaces: no markup, emoji or punctuation."""
    bare = re.sub(r"['\u2019\u2139]", "", text)
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", bare).casefold()))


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
    if is_placeholder(text):
        return True
    value = (field(text) or ("", text))[1].strip()
    blank = not value.strip("-\u2013\u2014") and (bool(value) or text.startswith("**"))
    return value != text and (blank or bool(_PROMPT.fullmatch(value) and " " in value))


def is_denial(text: str) -> bool:
    """Whether it opens by saying that there is nothing, as "None, since the fix landed" does."""
    first = next((part for part in _CLAUSE_END.split(text[:200]) if words(part)), "")
    return bool(_DENIAL.fullmatch(words(first)))


def leading_id(text: str) -> str | None:
    match = _ID.match(text)
    return match[1] if match else None


def unmarked(text: str) -> tuple[str, bool]:
    """The text without a check box or a strike through all of it, and whether it is crossed off."""
    box = _BOX.match(text)
    text = text[box.end() :] if box else text
    if len(text) > 4 and text[:2] == text[-2:] == "~~" and "~~" not in text[2:-2]:
        return text[2:-2].strip(), True
    return text, bool(box and box[1] != " ") or bool(_STRUCK.match(text))


def says_closed(text: str) -> bool:
    """Whether the first line of a blocker, thread or question marks it as dealt with."""
    return bool(_CLOSED.search(text.partition("\n")[0][:2000]))
