"""Removes the markup that chat products leave in a reply's text, and hide from their users."""

import json
import re
from contextlib import suppress

from continuum.text.patterns import lazily

# ChatGPT writes a citation or a widget as a name and arguments, between private-use characters.
_CHATGPT_WIDGET = re.compile("( ?)\ue200([a-z_]+)(?:\ue202([^\ue200\ue201]*))?(?:\ue201|\\Z)")
_CHATGPT_SPAN = re.compile("[\ue200-\ue206]")
_HIDDEN = (
    # Thoughts. Only Claude's own tag is sure to be one in the middle of a reply.
    r"<ant[tT]hinking>.*?(?:</ant[tT]hinking>\s*|\Z)",
    r"\A\s*<(?P<tag>think|thinking|thinking-content-\w+)>.*?</(?P=tag)>\s*",
    # The tags around Claude's artifacts. What is inside them was shown.
    r"</?ant[aA]rtifact\b[^<>]{0,1000}>",
    r"```\s{0,2}This block is not supported on your current device yet\.\s{0,2}```\s*",
    # Citations of OpenAI's, Gemini's and Grok's.
    r" ?【[^【】†\n]{1,200}†[^【】\n]{0,200}】",
    r" ?:contentReference\[oaicite:\d+\]\{index=\d+\}",
    r"\[cite_start\]| ?\[cite: ?\d[\d, -]{0,100}\]",
    r"<grok:render\b.{0,500}?</grok:render>",
    r"<oai-mem-citation>.*?(?:</oai-mem-citation>|\Z)",
    # Cursor's log has this in place of thoughts. Within a sentence it is the assistant's word.
    r"(?:^|(?<=[.!?] ))\[REDACTED\]\s*\Z",
    r"\AGot it\. Thanks for the context!\Z",  # Gemini CLI answers its own opening message
)
# Code comes last, so that markup which a reply only quotes is passed over with it.
_HIDDEN_OR_CODE = lazily("(?sm)" + "|".join([*_HIDDEN, r"(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)"]))
_MAY_HIDE = re.compile(r"[<\[【]|This block is not supported|\AGot it\. Thanks")


def as_shown(reply: str) -> str:
    """A reply as its reader saw it: without thoughts, citation marks and notices."""
    text = _CHATGPT_SPAN.sub("", without_widgets(reply))
    if _MAY_HIDE.search(text):
        text = _HIDDEN_OR_CODE.sub(lambda found: found["code"] or "", text)
    return reply if text == reply else text.strip()


def without_widgets(text: str) -> str:
    """Takes out ChatGPT's citations, which come along when a user pastes one of its replies too."""
    return _CHATGPT_WIDGET.sub(_label, text) if "\ue200" in text else text


def _label(widget: re.Match[str]) -> str:
    """A link or a named thing is part of its sentence. Other widgets are not."""
    space, name, argument = widget[1], widget[2], (widget[3] or "").partition("\ue202")[0]
    if name.endswith("entity"):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            argument = str(json.loads(argument)[1])  # a type, a name and a description
    elif name not in ("url", "link_title", "video"):
        return ""
    return space + argument
