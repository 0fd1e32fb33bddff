"""Reads Letta's agent files: the memory blocks and the conversation, but no prompt, tool or key."""

import json
import re
from collections.abc import Iterator

from msgspec.structs import replace

from continuum.formats.documents import Object
from continuum.formats.files import BadFile
from continuum.formats.markdown import wording
from continuum.formats.markdown.headings import kind_named
from continuum.formats.markdown.reader import read_markdown
from continuum.formats.markdown.rules import line_by_line
from continuum.formats.notes import Conversation, Note, Said
from continuum.formats.tools import chats
from continuum.model.entry import Heat, Kind

_UNKNOWN = re.compile(r"[^:\n]{1,60}: *(?:\?|\[(?:unknown|none yet)\])", re.I)
# The agent's picture of itself. Newer agents split it over blocks such as system/persona/soul.
_PERSONA = re.compile(
    r"/?(?:system/)?(?:(?:agent|assistant)[_ -])?(?:persona(?:lity)?|soul|identity|self)(?![a-z])",
    re.I,
)
_STARTER = "This is what I know so far about the user"


def is_letta(record: object) -> bool:
    """The first format is one agent. The second lists agents, and their blocks beside them."""
    if not isinstance(record, Object):
        return False
    return record.keys() >= {"core_memory", "messages"} or record.keys() >= {"agents", "blocks"}


def read_letta(record: Object, name: str) -> Iterator[Note | Conversation]:
    agents = chats.objects(name, record, "agents") if "agents" in record else [record]
    holders = [(record, "blocks")]
    holders += [(agent, field) for agent in agents for field in ("core_memory", "memory_blocks")]
    for holder, field in holders:
        for block in chats.objects(name, holder, field):
            yield from _notes(block, name)
    for agent in agents:
        listed = chats.objects(name, agent, "messages")
        messages = [said for message in listed for said in _said(message, name)]
        if messages:
            yield Conversation(None, str(agent.get("name") or "") or None, messages)


def _notes(block: Object, name: str) -> Iterator[Note]:
    label, value = str(block.get("label") or "memory"), block.get("value")
    if not isinstance(value, str):
        raise BadFile(name, block.line, "a memory block needs a value that is text.")
    origin = {"block": label}
    if _PERSONA.match(label):  # it means something only as a whole
        if value.strip():
            yield Note(value.strip(), Kind.ROLE_STATE, block.line, Heat.HOT, metadata=origin)
        return
    kind = kind_named(label) or Kind.FACT
    for whole in read_markdown(value, name):
        for note in line_by_line(whole):
            text = note.content
            if text.startswith(_STARTER) or _UNKNOWN.fullmatch(text) or wording.is_unfilled(text):
                continue
            own_kind = kind if note.kind is Kind.OBSERVATION else note.kind
            yield replace(note, kind=own_kind, line=block.line, metadata=note.metadata | origin)


def _said(message: Object, name: str) -> Iterator[Said]:
    role = message.get("role")
    text = chats.text_blocks(message.get("content") or message.get("text"))
    calls = chats.objects(name, message, "tool_calls")
    if role == "user":
        # Letta wraps the user's words in JSON, and sends its own heartbeats the same way.
        packed = _unpacked(text)
        if "type" in packed:
            text = str(packed.get("message", "")) if packed["type"] == "user_message" else ""
    elif role == "assistant" and calls:
        # Beside a call, the text is the agent's inner monologue. It speaks through a tool.
        functions = (call.get("function") for call in calls)
        sent = (f for f in functions if isinstance(f, dict) and f.get("name") == "send_message")
        text = "\n\n".join(str(_unpacked(f.get("arguments")).get("message", "")) for f in sent)
    if role in ("user", "assistant"):
        yield from chats.said(name, message, role, text, message.get("created_at"))


def _unpacked(text: object) -> dict[str, object]:
    """The JSON object that a text holds. Most texts are plain words, and give an empty one."""
    try:
        value = json.loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
