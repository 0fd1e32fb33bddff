"""The content of one message, in any vendor's parts: its words, tool calls and tool results."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from continuum import InvalidInput
from coordinator.extraction.shell import (
    Command,
    Outcome,
    command_line,
    outcome,
    program,
    tools_of_script,
)

CALL_TYPES = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call")
_TEXT_TYPES = ("text", "input_text", "output_text")
# Types of parts that may have a `text` which nobody said: thoughts, attachments and tools' data.
_UNSPOKEN_TYPE = re.compile(
    r"reasoning|thinking|thought|summary|document|file|text-plain|image|video|source|citation"
    r"|search|tool|^data|code"
)
# Gemini's and Bedrock's parts have no type. Each has one field that says what it is.
_UNSPOKEN_FIELDS = frozenset(
    """
    image document video audio file data inlinedata filedata cachepoint reasoningcontent
    searchresult executablecode codeexecutionresult thoughtsignature toolcall toolresponse
    """.split()  # noqa: SIM905
)
_MEDIA_TYPE_FIELDS = ("mediaType", "mimeType", "mime_type")
_GEMINI_FAILED = re.compile(r"^Exit Code: [1-9]", re.MULTILINE)
# Claude Code puts what the user types on declining a tool call into that call's result.
_DECLINED_WITH_WORDS = re.compile(
    r"The user doesn't want to proceed with this tool use\..{0,300}?"
    r"(?:the user said|reason for the rejection):\s*(.*?)(?:\n\nNote: .*)?$",
    re.DOTALL,
)


def fields_of(item: object, what: str) -> Mapping[str, Any]:
    """The fields of a mapping, or of an object of a vendor's SDK. `what` names it in an error."""
    if callable(dump := getattr(item, "model_dump", None)):
        item = dump()
    if not isinstance(item, Mapping):
        raise InvalidInput(f"{what} must be an object, not {type(item).__name__}.")
    return item


def output_text(content: object) -> str:
    """The text of a tool's result, whatever else it holds."""
    if isinstance(content, list | tuple):
        texts = (part.get("text") for part in content if isinstance(part, Mapping))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


@dataclass(slots=True)
class Content:
    """Collects the parts of one message. `texts[before_calls:]` came after its last tool call."""

    texts: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    shell: list[Command | Outcome] = field(default_factory=list)
    before_calls: int = 0
    has_audio: bool = False

    def add(self, content: object) -> None:
        """Raises `InvalidInput` for a part that may be speech and is of no known shape."""
        if isinstance(content, Mapping) and "content" in content and "type" not in content:
            content = content["content"]  # as the design chats of Claude's export have it
        if content is None or isinstance(content, str | Mapping):
            content = [content] if content else []
        if not isinstance(content, list | tuple):
            raise InvalidInput(f"content must be text or a list, not {type(content).__name__}.")
        for part in content:
            if isinstance(part, str):
                self.texts.append(part)
                continue
            block = fields_of(part, "a part of content")
            sort = block.get("type") or block.get("block_type")  # the second is LlamaIndex's
            if sort is None:
                self._add_untyped(block)
            else:
                self._add_typed(str(sort), block)

    def add_audio(self, audio: Mapping[str, Any]) -> None:
        self.has_audio = True
        holders = (audio, audio.get("audio"), audio.get("input_audio"))
        words = (
            h.get(n) for h in holders if isinstance(h, Mapping) for n in ("transcript", "text")
        )
        if said := next((each for each in words if each and isinstance(each, str)), None):
            self.texts.append(said)

    def add_call(self, item: object) -> None:
        outer = fields_of(item, "a tool call")
        inner = outer.get("function") or outer.get("custom") or outer
        call = fields_of(inner, "a tool call's function")
        name = call.get("name") or call.get("toolName")
        if not isinstance(name, str) or not name.strip():
            raise InvalidInput("a tool call needs a name.")
        self.before_calls = len(self.texts)
        if name == "exec" and isinstance(call.get("input"), str) and "tools." in call["input"]:
            self.tools += tools_of_script(call["input"])
            return
        line = command_line(call.get("input") or call.get("arguments") or call.get("args"))
        known_as = line and program(line)
        self.tools.append(f"{name} ({known_as})" if known_as else name)
        if line:
            self.shell.append(Command(str(_call_id(outer)), line))
        if isinstance(outer.get("result"), list):  # Gemini CLI logs each result with its call
            for part in outer["result"]:
                if isinstance(part, Mapping) and part.get("functionResponse"):
                    self._add_gemini_result(part["functionResponse"])

    def _add_typed(self, sort: str, block: Mapping[str, Any]) -> None:
        """A part of OpenAI's, Anthropic's or the AI SDK's."""
        if sort in _TEXT_TYPES:
            self._add_text(block.get("text"))
        elif sort == "refusal":
            self._add_text(block.get("refusal"))
        elif sort in CALL_TYPES or sort in ("tool-call", "dynamic-tool"):
            self.add_call(block)
        elif sort == "tool_result":
            self._add_result(block.get("tool_use_id"), block.get("content"), block.get("is_error"))
        elif sort == "tool-result":
            result = block.get("output")
            result = result if isinstance(result, Mapping) else {"value": block.get("result")}
            failed = block.get("isError") or str(result.get("type")).startswith("error")
            self._add_result(_call_id(block), result.get("value"), failed)
        elif sort == "tool-invocation":
            self.add_call(block.get("toolInvocation"))
        elif sort.startswith("tool-") and "state" in block:  # the rest of the type is its name
            self.add_call({**block, "name": sort.removeprefix("tool-")})
        elif "audio" in sort or "transcript" in block or _is_audio(block):
            self.add_audio(block)
        elif (block.get("text") or block.get("elements")) and not _UNSPOKEN_TYPE.search(sort):
            raise InvalidInput(f"a part of the unknown type {sort[:40]!r} has text. Use 'text'.")

    def _add_untyped(self, block: Mapping[str, Any]) -> None:
        """A part of Gemini's or Bedrock's. Gemini's SDK has every field, in snake case."""
        given = {str(k).replace("_", "").lower(): v for k, v in block.items() if v is not None}
        if given.get("thought"):
            return
        if "text" in given:
            self._add_text(given["text"])
        elif call := given.get("functioncall") or given.get("tooluse"):
            self.add_call(call)
        elif "functionresponse" in given:
            self._add_gemini_result(given["functionresponse"])
        elif "toolresult" in given:
            result = fields_of(given["toolresult"], "a toolResult")
            self._add_result(
                _call_id(result), result.get("content"), result.get("status") == "error"
            )
        elif "guardcontent" in given:  # the user's words, marked for a guardrail to check
            self.add(fields_of(given["guardcontent"], "a guardContent").get("text"))
        elif "citationscontent" in given:
            self.add(fields_of(given["citationscontent"], "a citationsContent").get("content"))
        elif "audiotranscription" in given:
            self.add_audio(fields_of(given["audiotranscription"], "an audioTranscription"))
        elif given and _UNSPOKEN_FIELDS.isdisjoint(given):
            raise InvalidInput("a part of content needs text, or a type.")
        elif "audio" in given or any(map(_is_audio, given.values())):
            self.add_audio(block)

    def _add_text(self, text: object) -> None:
        if not isinstance(text, str):
            raise InvalidInput("a text part of content needs text.")
        self.texts.append(text)

    def _add_result(self, call: object, content: object, failed: object) -> None:
        output = output_text(content)
        self.shell.append(outcome(call, output, is_error=bool(failed)))
        if failed and (declined := _DECLINED_WITH_WORDS.match(output)):
            self.texts.append(declined[1])

    def _add_gemini_result(self, item: object) -> None:
        result = fields_of(item, "a functionResponse")
        response = result.get("response")
        response = response if isinstance(response, Mapping) else {}
        output = output_text(response.get("output") or response.get("error"))
        failed = response.get("error") or _GEMINI_FAILED.search(output[-500:])
        self._add_result(_call_id(result), output, failed)


def _call_id(call: Mapping[str, Any]) -> object:
    """Gemini's API may give none, and then matches a result to its call by the tool's name."""
    names = ("call_id", "toolCallId", "toolUseId", "id", "name")
    return next((call[name] for name in names if call.get(name)), None)


def _is_audio(media: object) -> bool:
    types = (media.get(name) for name in _MEDIA_TYPE_FIELDS) if isinstance(media, Mapping) else ()
    return any(str(each).startswith("audio/") for each in types)
