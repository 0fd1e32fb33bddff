"""Reads Aider's `.aider.chat.history.md`, and the prompts in its `.aider.input.history`."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from continuum.formats.notes import Conversation, Said

_TIME = r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)"
_CHAT_STARTS = re.compile(rf"^# aider chat started at {_TIME}.*", re.M | re.I)
_PROMPT_STARTS = re.compile(rf"^# {_TIME}\.\d+ *\n\s*?(?=\+)", re.M)
_SPOKEN_COMMAND = re.compile(r"/(?:ask|code|architect)\b\s*")
_NO_SPEECH = re.compile(r"/[a-z-]+(?:\s|$)|!|(?:<blank>|[a-z]|yes|no)?$", re.I)
# Aider ends each line that is not the model's with two spaces, unless an editor has trimmed them.
_OWN_END = "  "
_MARKED_LINE = re.compile(r"^> .*  \n", re.M)


def is_aider(text: str) -> bool:
    start = text[:200].replace("\u00a0", " ").lstrip()
    return bool(_CHAT_STARTS.match(start) or _PROMPT_STARTS.match(start))


def read_aider(text: str) -> Iterator[Conversation]:
    """Each run of Aider is a conversation. A history of prompts is one, without replies."""
    text = text.replace("\u00a0", " ")  # as in a log that was copied from a web page
    if not _CHAT_STARTS.search(text):
        prompts = (
            said
            for line, time, body in _sections(_PROMPT_STARTS, text)
            for said in _said(line, "user", re.sub(r"(?m)^\+", "", body), time)
        )
        yield Conversation(None, None, list(prompts))
        return
    marked = bool(_MARKED_LINE.search(text))
    for line, time, body in _sections(_CHAT_STARTS, text):
        messages: list[Said] = []
        for role, run in groupby(_spoken_lines(body, marked=marked), key=lambda each: each[0]):
            lines = [words for _, words in run]
            messages += _said(line, role, "\n".join(lines), time)
            line += len(lines)
        yield Conversation("aider-" + re.sub(r"\D", "", time), None, messages)


def _sections(start: re.Pattern[str], text: str) -> Iterator[tuple[int, str, str]]:
    """The line and the time of each heading, and the text up to the next."""
    line, counted = 1, 0
    for heading, following in pairwise([*start.finditer(text), None]):
        if heading:
            line, counted = line + text.count("\n", counted, heading.start()), heading.start()
            yield line, heading[1], text[heading.end() : following.start() if following else None]


def _spoken_lines(body: str, *, marked: bool) -> Iterator[tuple[str, str]]:
    """Each line with its role. Code fences count for nothing: Ctrl-C leaves them open."""
    role, output_goes_on = "tool", False
    for line in body.split("\n"):
        is_own = line.endswith(_OWN_END) or not marked
        if is_own and line.partition(" ")[0] == "####":
            role, output_goes_on, line = "user", False, line[5:].rstrip()
        elif output_goes_on or (line.partition(" ")[0] == ">" and (is_own or role != "assistant")):
            role, output_goes_on = "tool", not is_own
        elif line.strip():
            role = "assistant"
        elif role == "user":  # a blank line ends a prompt
            role = "tool"
        yield role, line


def _said(line: int, role: str, text: str, time: str) -> Iterator[Said]:
    """Commands to Aider, and answers to its questions, are no part of the conversation."""
    text = text.strip()
    if role == "user" and (command := _SPOKEN_COMMAND.match(text)):
        text = text[command.end() :]
    if text and (role == "assistant" or (role == "user" and not _NO_SPEECH.match(text))):
        yield Said(line, {"role": role, "content": text, "timestamp": time})
