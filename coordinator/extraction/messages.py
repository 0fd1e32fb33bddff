"""One shape for the messages of every vendor's API, and of logs that wrap them."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from continuum import InvalidInput
from continuum.formats import values
from continuum.model import checks
from continuum.support import log
from coordinator.extraction import harness, markup
from coordinator.extraction.content import CALL_TYPES, Content, fields_of, output_text
from coordinator.extraction.shell import (
    Command,
    Outcome,
    is_scripts_command,
    outcome,
    outcome_of_script,
)

# The most in one call.
MESSAGES = 100_000
SPEECH_BYTES = 32 * 1024 * 1024
_SPEAKERS = dict.fromkeys(("user", "human"), "user") | dict.fromkeys(
    ("assistant", "ai", "model", "gpt", "gemini", "chatbot", "agent"), "assistant"
)
# The roles and the types of items that have content, and are nobody's speech.
_UNSPOKEN = re.compile(
    r"|system|developer|(?:tool|function).*|ipython|observation|data|reasoning|thinking"
    r"|info|warning|error|summary|compaction|remove|.*_(?:call|output|result)"
)
_CONTENT_FIELDS = frozenset({"content", "parts", "audio", "tool_calls", "function_call", "refusal"})
# Where the words may be if the content has none: as text or parts, and then only as text.
_PART_FIELDS = ("text", "transcript", "transcription", "blocks", "content_blocks", "contents")
_TEXT_FIELDS = ("message", "body", "value", "utterance", "caption")
# The names of fields whose text is about a message, and is not what it says.
_ABOUT_FIELD = re.compile(
    r"(?i)reason|think|thought|summary|error|status|name|title|author|sender|speaker|model|agent"
    r"|meta|tool|system|instruction|time|date|source|path|cwd|session"
)
_PROSE = re.compile(r"[^\W\d]\W? [^\W\d]|[\u3040-\u9fff]{2}")
_LOG_FIELDS = frozenset({"sessionId", "uuid", "parentUuid"})
_OUTPUT_ITEMS = ("function_call_output", "custom_tool_call_output")
# The types of a log's lines that hold speech, by the field that holds it. Other lines may have a
# message too, such as the copy that Claude Code keeps of each request.
_SPEECH_LINES = {
    "message": (None, "message", "user", "assistant"),
    "payload": (None, "response_item"),
}
_TIME_FIELDS = ("timestamp", "ts", "created_at", "create_time", "createdAt")
_ID_FIELDS = ("id", "uuid", "message_id")
_BY_A_PROGRAM = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


@dataclass(frozen=True, slots=True)
class Message:
    """`text` leaves out tool results and reasoning. `tools` names the calls made, in order.

    `time` is when it was sent, in seconds since the epoch, if the transcript says. `shell` has the
    shell commands that it runs, and the outcomes that it reports. `id` is its own, if it has one.
    `name` is its speaker's, and `zone` is the offset that its time was given in, as in "+02:00".
    `frame` is set if earlier messages made all of it other than the user's own voice.
    `closing` is the end of `text` that follows the message's last tool call.
    """

    role: str
    text: str
    tools: tuple[str, ...] = ()
    time: float | None = None
    shell: tuple[Command | Outcome, ...] = field(default=(), repr=False)
    id: str | None = None
    name: str | None = None
    zone: str | None = None
    frame: str | None = None
    closing: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Finding:
    """Something worth keeping. `message` is the index of the message that it came from."""

    content: str
    kind: str
    message: int | None = None
    confidence: float | None = None


Extractor = Callable[[Sequence[Message]], Iterable[Finding] | Awaitable[Iterable[Finding]]]
_NO_SPEECH = Message("", "")


def messages_of(given: object, *, to_store: bool = False) -> list[Message]:
    """With `to_store`, their text is held to the limits too."""
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InvalidInput("messages must be a list of messages, each with a role and content.")
    messages, size = [], 0
    for number, item in enumerate(given):
        if number == MESSAGES:
            raise InvalidInput(f"messages is over the limit of {MESSAGES:,}: pass fewer at once.")
        try:
            messages.append(message_of(item))
        except InvalidInput as error:
            raise InvalidInput(f"messages[{number}]: {error}") from None
        if to_store and is_too_long(messages[-1]):
            raise InvalidInput(
                f"messages[{number}] is over the limit of {checks.CONTENT_BYTES:,} bytes of text: "
                "shorten it, or leave it out."
            )
        size += _speech_bytes(messages[-1]) if to_store else 0
        if size > SPEECH_BYTES:
            raise InvalidInput(
                f"messages is over the limit of {SPEECH_BYTES:,} bytes of text: pass fewer at once."
            )
    return messages


def is_too_long(message: Message) -> bool:
    """Whether it would be a turn, and no entry could hold it whole."""
    return _speech_bytes(message) > checks.CONTENT_BYTES


def _speech_bytes(message: Message) -> int:
    """Counting stops just past the limit."""
    speech = message.text if message.role in ("user", "assistant") else ""
    return len(speech[: checks.CONTENT_BYTES + 1].encode(errors="replace"))


def message_of(item: object) -> Message:
    """An item that is neither speech nor a call, such as a tool's output, has an empty role.

    Raises `InvalidInput` for words whose speaker is unknown, since nothing would store them.
    """
    if isinstance(item, Message):
        return _with_known_role(item)
    record = fields_of(item, "a message")
    if _by_a_program(record):
        return _NO_SPEECH
    fields = _unwrapped(record)
    # Agents' logs gain new types of line in each version, which are their own and no speech.
    in_log = fields is not record or not _LOG_FIELDS.isdisjoint(record)
    by_agent = fields is not record and record.keys().isdisjoint({"content", "data"})  # no SDK's
    message = _message(fields, in_log=in_log, by_agent=by_agent)
    if not message.role:
        return message
    time, zone = _time(record)
    name = fields["name"] if isinstance(fields.get("name"), str) else None
    return replace(message, time=time, zone=zone, id=_id(record), name=name)


def sound(message: Message) -> Message:
    name = " ".join(sound_text(message.name or "").split())[: checks.NAME_CHARACTERS]
    tools = tuple(map(sound_text, message.tools))
    # `closing` repeats words of `text`, and only `text` has its secrets taken out afterwards.
    text = sound_text(message.text)
    return replace(message, text=text, tools=tools, name=name or None, closing="")


def sound_text(text: str) -> str:
    """Logs hold halves of emoji and NULs, which should not cost a whole transcript."""
    return text.replace("\0", "").encode("utf-8", "replace").decode()


def without_narration(messages: Sequence[Message]) -> list[Message]:
    """The messages, without what an agent says on its way to a tool call: "Let me read that"."""
    kept = []
    calls_follow = False
    for message in reversed(messages):
        if message.role == "user" and message.text:
            calls_follow = False
        if message.role == "assistant" and (calls_follow or message.tools):
            message = replace(message, text="" if calls_follow else message.closing)
        kept.append(message)
        calls_follow = calls_follow or bool(message.tools)
    return kept[::-1]


def _by_a_program(record: Mapping[str, Any]) -> bool:
    """Whether a record is marked as the tool's own, a sub-agent's, or that of a script's run."""
    origin, details = record.get("origin"), record.get("metadata")
    if record.get("entrypoint") == "sdk-cli":  # `claude -p`
        return True
    if isinstance(details, Mapping) and details.get("compaction_output"):  # Codex's summary
        return True
    is_relayed = isinstance(origin, Mapping) and origin.get("kind", "human") != "human"
    return is_relayed or any(record.get(flag) for flag in _BY_A_PROGRAM)


def _unwrapped(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """The message inside a line of a log."""
    if "role" in record:
        content = record.get("message")  # Cursor has the role outside, and the content inside
        if not isinstance(content, Mapping):
            return record
        return {**record, **content} | {name: value for name, value in record.items() if value}
    for wrapper, types in _SPEECH_LINES.items():
        inner = record.get(wrapper)
        if isinstance(inner, Mapping) and record.get("type") in types:
            return {"type": "event", **inner}
        if isinstance(inner, Mapping):
            return inner["item"] if is_scripts_command(inner.get("item")) else {"type": "event"}
    attachment = record.get("attachment")
    if isinstance(attachment, Mapping) and attachment.get("type") == "queued_command":
        # Typed while Claude Code was working. Other modes are notices from its own tasks.
        by_user = attachment.get("commandMode", "prompt") == "prompt"
        if by_user and not _by_a_program(attachment):
            return {"role": "user", "content": attachment.get("prompt")}
    if record.keys() >= {"display", "pastedContents"}:  # Claude Code's history.jsonl
        return {"role": "user", "content": record["display"]}
    if record.keys() >= {"session_id", "ts", "text"}:  # Codex's history.jsonl
        return {"role": "user", "content": record["text"]}
    if record.keys() >= {"sessionId", "messageId", "message"}:  # Gemini CLI's logs.json
        return {"type": record.get("type"), "content": record["message"]}
    if record.keys() & {"projectHash", "$set", "$patch", "$rewindTo"} and "messages" not in record:
        return {"type": "event"}  # the header and the updates of Gemini CLI's log
    content = record.get("content")
    if isinstance(content, Mapping) and "parts" in content:  # Gemini's candidate, or an ADK event
        return content
    content = record.get("data")
    if isinstance(content, Mapping) and "type" in record and "content" in content:
        return {"type": record["type"], **content}  # LangChain's `messages_to_dict`
    if "record_type" in record or record.keys() >= {"id", "timestamp", "instructions"}:
        return {"type": "event"}  # the header and the state lines of Codex's first format
    return record


def _id(record: Mapping[str, Any]) -> str | None:
    ids = (record.get(name) for name in _ID_FIELDS)
    return next((ascii(each) for each in ids if isinstance(each, str | int) and each != ""), None)


def _time(record: Mapping[str, Any]) -> tuple[float | None, str | None]:
    """A time and its zone. A field that holds no time is the caller's own, and is no error."""
    for name in _TIME_FIELDS:
        value = record.get(name)
        if isinstance(value, str | int | float | datetime):
            try:
                time = values.instant(name, value)
            except InvalidInput:
                continue
            return time, None if time is None else values.offset(value)
    return None, None


def _message(fields: Mapping[str, Any], *, in_log: bool, by_agent: bool) -> Message:
    content = Content()
    sort, role = fields.get("type"), fields.get("role")
    if sort in CALL_TYPES:
        content.add_call(fields)
        return _spoken("assistant", content)
    if sort in _OUTPUT_ITEMS:
        content.shell.append(outcome(fields.get("call_id"), output_text(fields.get("output"))))
        return _spoken("", content)
    if is_scripts_command(fields):
        content.add_call({"name": "exec_command", "id": fields["id"], "input": fields})
        content.shell.append(outcome_of_script(fields))
        return _spoken("assistant", content)
    if sort == "additional_tools":  # it has a role, and lists tools
        return _NO_SPEECH
    if role is None and isinstance(sort, str):
        sort = sort.strip().lower().removesuffix("messagechunk")  # as LangChain streams them
        has_words = "content" in fields and any(map(fields.get, ("content", *_PART_FIELDS)))
        may_speak = not in_log and has_words and not _UNSPOKEN.fullmatch(sort)
        if sort not in _SPEAKERS and not may_speak:
            return _NO_SPEECH
        role = None if sort == "message" else sort
    elif role is None and "parts" in fields:  # Gemini's API takes it for the user's
        role = "user"
    if not isinstance(role, str) or not role.strip():
        raise InvalidInput("a message needs a role, such as 'user' or 'assistant'.")
    role = _SPEAKERS.get(role := role.strip().lower(), role)
    content = _content(fields)
    if not _UNSPOKEN.fullmatch(role) and not any(map(str.strip, content.texts)):
        content.texts += _words_elsewhere(fields)
        content.before_calls = len(content.texts) if content.tools else 0
        if not (in_log or content.tools or content.shell or any(map(str.strip, content.texts))):
            _require_no_words(fields)
    return _with_known_role(_spoken(role, content, by_agent=by_agent))


def _words_elsewhere(fields: Mapping[str, Any]) -> list[str]:
    for name in (*_PART_FIELDS, *_TEXT_FIELDS):
        if name in _PART_FIELDS or isinstance(fields.get(name), str):
            other = Content()
            other.add(fields.get(name))
            if any(map(str.strip, other.texts)):
                return other.texts
    return []


def _require_no_words(fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if isinstance(value, str) and not _ABOUT_FIELD.search(str(name)) and _PROSE.search(value):
            raise InvalidInput(
                f"content is empty, and the unknown field {str(name)[:40]!r} has words. "
                "Put them in `content`, or leave the field out."
            )


def _content(fields: Mapping[str, Any]) -> Content:
    if _CONTENT_FIELDS.isdisjoint(fields):
        raise InvalidInput("a message needs content.")
    content = Content()
    # Gemini CLI keeps what was typed apart from what it sent, which has the files put in.
    content.add(fields.get("displayContent") or fields.get("content"))
    if isinstance(fields.get("parts"), str | list | tuple):
        whole, content.texts = content.texts, []
        content.add(fields["parts"])
        # Version 4 of the AI SDK has the same words in both fields.
        in_parts = _letters(content.texts)
        if in_parts in _letters(whole) and not (in_parts and content.tools):
            content.texts = whole
        elif _letters(whole) not in in_parts:
            content.texts = whole + content.texts
    if isinstance(fields.get("audio"), Mapping) and not content.texts:
        content.add_audio(fields["audio"])
    if isinstance(fields.get("refusal"), str):
        content.texts.append(fields["refusal"])
    calls = fields.get("tool_calls") or fields.get("toolCalls") or []
    if not isinstance(calls, list | tuple):
        raise InvalidInput("tool_calls must be a list.")
    for call in filter(None, (*calls, fields.get("function_call"))):
        content.add_call(call)
    if fields.get("tool_call_id"):
        content.shell.append(outcome(fields["tool_call_id"], "\n".join(content.texts)))
    return content


def _letters(texts: Sequence[str]) -> str:
    return "".join("".join(texts).split())


def _spoken(role: str, content: Content, *, by_agent: bool = False) -> Message:
    texts, closing = content.texts, ""
    if role == "user":
        texts = list(harness.typed_parts(map(markup.without_widgets, texts), in_log=by_agent))
        if content.has_audio and not content.texts:
            log.warning("a user's audio has no transcript, so what it says is not stored")
    elif role == "assistant":
        shown = [markup.as_shown(text) for text in texts]
        texts = list(filter(None, shown))
        closing = "\n\n".join(filter(None, shown[content.before_calls :])) if content.tools else ""
    tools, shell = tuple(content.tools), tuple(content.shell)
    return Message(role, "\n\n".join(texts), tools, shell=shell, closing=closing)


def _with_known_role(message: Message) -> Message:
    role = message.role
    if role in ("user", "assistant") or _UNSPOKEN.fullmatch(role) or not message.text.strip():
        return message
    raise InvalidInput(
        f"the role {role[:40]!r} is not user, assistant, system or tool. "
        "A speaker's own name goes in `name`."
    )
