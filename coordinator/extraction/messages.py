"""One shape for the messages of OpenAI's and Anthropic's APIs, and of logs that wrap them."""

import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from continuum import InvalidInput

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "gpt": "assistant"}
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call")
# A shell command is known by its program and subcommand. Its other words may be private.
_SUBCOMMANDED = "git|npm|pnpm|yarn|cargo|go|make|docker|kubectl|uv|pip|poetry|gh|terraform|just"
_COMMAND = re.compile(
    r"(?:cd [^&;]{1,300}(?:&&|;) *)?(?:\w+=[^\s'\"]* +)*(?:sudo +)?(?:(?:ba|z)?sh -l?c +)?"
    rf"(?:[\w.~/-]*/)?((?:{_SUBCOMMANDED})(?: run)? [a-z][a-z-]*|python3? -m [a-z_.]+|[a-z][\w.-]*)"
    r"(?:\s|$)"
)


@dataclass(frozen=True, slots=True)
class Message:
    """`text` leaves out tool results and reasoning. `tools` names the calls made, in order."""

    role: str
    text: str
    tools: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Finding:
    """Something worth keeping. `message` is the index of the message that it came from."""

    content: str
    kind: str
    message: int | None = None
    confidence: float | None = None


Extractor = Callable[[Sequence[Message]], Iterable[Finding] | Awaitable[Iterable[Finding]]]


def messages_of(given: object) -> list[Message]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InvalidInput("messages must be a list of messages, each with a role and content.")
    messages = []
    for number, item in enumerate(given):
        try:
            messages.append(message_of(item))
        except InvalidInput as error:
            raise InvalidInput(f"messages[{number}]: {error}") from None
    return messages


def message_of(item: object) -> Message:
    """An item that is neither speech nor a call, such as a tool's output, has an empty role."""
    if isinstance(item, Message):
        return item
    fields = _fields(item, "a message")
    if fields.get("isMeta") or fields.get("isSidechain") or fields.get("isCompactSummary"):
        return Message("", "")  # written in the user's name by a program
    for wrapper in ("message", "payload"):
        if "role" not in fields and isinstance(fields.get(wrapper), Mapping):
            fields = {"type": "event", **fields[wrapper]}
    if fields.get("type") in _CALL_BLOCKS:
        return Message("assistant", "", (_call(fields),))
    role = fields.get("role")
    if role is None and isinstance(fields.get("type"), str):
        if fields["type"] not in (*_ROLES, "user", "assistant"):
            return Message("", "")
        role = fields["type"]
    if not isinstance(role, str) or not role.strip():
        raise InvalidInput("a message needs a role, such as 'user' or 'assistant'.")
    if not fields.keys() & {"content", "tool_calls", "function_call", "refusal"}:
        raise InvalidInput("a message needs content.")
    texts, tools = _content(fields.get("content"))
    calls = fields.get("tool_calls") or []
    if not isinstance(calls, list | tuple):
        raise InvalidInput("tool_calls must be a list.")
    tools += [_call(call) for call in (*calls, fields.get("function_call")) if call]
    role = role.strip().lower()
    return Message(_ROLES.get(role, role), "\n\n".join(texts), tuple(tools))


def _fields(item: object, what: str) -> Mapping[str, Any]:
    if callable(dump := getattr(item, "model_dump", None)):  # the objects of the vendors' SDKs
        item = dump()
    if not isinstance(item, Mapping):
        raise InvalidInput(f"{what} must be an object, not {type(item).__name__}.")
    return item


def _content(content: object) -> tuple[list[str], list[str]]:
    if content is None or isinstance(content, str):
        return [content] if content else [], []
    if not isinstance(content, list | tuple):
        raise InvalidInput(f"content must be text or a list, not {type(content).__name__}.")
    texts, tools = [], []
    for part in content:
        block = {"text": part} if isinstance(part, str) else _fields(part, "a part of content")
        if block.get("type") in _CALL_BLOCKS:
            tools.append(_call(block))
        elif block.get("type", "text") in _TEXT_BLOCKS:
            if not isinstance(text := block.get("text"), str):
                raise InvalidInput("a text part of content needs text.")
            texts.append(text)
    return texts, tools


def _call(item: object) -> str:
    call = _fields(item, "a tool call")
    call = _fields(call.get("function") or call.get("custom") or call, "a tool call's function")
    if not isinstance(name := call.get("name"), str) or not name.strip():
        raise InvalidInput("a tool call needs a name.")
    command = _command(call.get("input") or call.get("arguments") or call.get("args"))
    return f"{name} ({command})" if command else name


def _command(arguments: object) -> str | None:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):  # models do write broken arguments
            return None
    if not isinstance(arguments, Mapping):
        return None
    line = arguments.get("command") or arguments.get("cmd")
    if isinstance(line, list):
        line = " ".join(map(str, line))
    match = _COMMAND.match(line.strip()[:500]) if isinstance(line, str) else None
    return match and match[1]
