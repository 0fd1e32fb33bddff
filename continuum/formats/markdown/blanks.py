"""Recognises the blanks of a template that nobody has filled in."""

import re

from continuum.text.patterns import lazily

_BLANK = lazily(
    r"(?<![\\\w$`\[])(?:"
    r"<%[^%]{0,300}%>|\{\{[^{}]{0,300}\}\}"  # the variables of Templater and of Obsidian
    r"|<(?:[a-z_-]{1,40}|[A-Z_-]{2,40}|[A-Za-z][\w'-]{0,40}[ ,][^<>=@\n]{1,200})>"
    r"|\[[A-Za-z][a-z]{0,40}(?: [\w'/-]{1,40}){1,12}\](?![(\[\]:])"
    r"|\{[A-Za-z][a-z]{0,40}(?: [\w',/-]{1,40}){1,20}\}"
    r"|_{4,}+)"
)
# What a template has around its blanks: a bullet, a box, a tag, or a field's name.
_FRAME = lazily(
    r"^[-+*\s]*+(?:\d{1,3}[.)] )?(?:\[[ xX]\] )?"
    r"(?:[^:`\0]{1,40}:(?=[\s*_]|$)|\*\*[^*\0]{1,40}\*\*$)?|#[\w/-]+|YYYY-MM-DD"
)
# Blanks that show how to write something, as in "Branches: <ticket>-<slug>", are a convention.
_SHOWS_A_FORM = lazily(r"(?i:format|pattern|syntax|naming|usage|style)\W{0,3}:|\0[^\w\s]+\0")
_STATUS = lazily(r"[-*_ ]*status\b", re.I)
_SCRIPT = lazily(r"^<%[-_]?\*(?:(?!<%).)*?%>", re.M | re.S)


def is_blank(text: str) -> bool:
    """Whether it has a blank, and nothing else that was written, as "#todo <next step>" does."""
    emptied, blanks = _BLANK.subn("\0", text.replace("\u00a0", " "))
    if not blanks or _SHOWS_A_FORM.search(emptied):
        return False
    # A template's status is often filled in already, as "Proposed".
    lines = (line for line in emptied.split("\n") if not _STATUS.match(line) or "\n" not in text)
    return not any(re.search(r"[^\W_]", _FRAME.sub("", line)) for line in lines)


def without_scripts(text: str) -> str:
    """The text without Templater's blocks of JavaScript. Lines keep their numbers."""
    return _SCRIPT.sub(lambda script: "\n" * script[0].count("\n"), text)
