"""Conversations: the data exports of ChatGPT and Claude, plain transcripts, and agents' logs."""

from collections.abc import Iterator, Sequence
from typing import Any

from continuum.formats import values
from continuum.formats.documents import Object
from continuum.formats.files import BadFile, located
from continuum.formats.markdown.headings import kind_named
from continuum.formats.notes import Conversation, Said, Unrecognised
from continuum.formats.owners import user_of
from continuum.model.errors import InvalidInput

_USER_ROLES = frozenset({"user", "human"})
_REPLY_ROLES = frozenset({"assistant", "ai", "model", "gpt", "gemini", "chatbot", "agent"})
_CHAT_ROLES = _USER_ROLES | _REPLY_ROLES | {"system", "developer", "tool", "function"}
_MESSAGE_LISTS = ("messages", "contents", "history")
_SPEAKERS = {"user": "user", "human": "user", "assistant": "assistant"}
_CODEX_RECORDS = ("session_meta", "response_item", "event_msg")


def said(name: str, message: Object, role: str, text: str, time: object) -> Iterator[Said]:
    """The message in the shape of OpenAI's API, if it has words."""
    with located(name, message.line):
        seconds = values.instant("the message's time", time or None)
    if text.strip():
        yield Said(message.line, {"role": role, "content": text, "timestamp": seconds})


def objects(name: str, holder: Object, field: str) -> list[Object]:
    """A field that must list objects. Raises `BadFile`."""
    listed = holder.get(field) or []
    if not isinstance(listed, list) or not all(isinstance(each, Object) for each in listed):
        raise BadFile(name, holder.line, f"{field} must be a list of objects.")
    return listed


def text_blocks(content: object) -> str:
    """The words of a text, or of a list of blocks, without thoughts, tool calls and images."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    blocks = (block for block in content if isinstance(block, dict))
    texts = (block.get("text") for block in blocks if block.get("type", "text") == "text")
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _first(record: Object, *fields: str) -> str | None:
    return next((str(record[field]) for field in fields if record.get(field)), None)


def is_chatgpt(record: object) -> bool:
    return (
        isinstance(record, Object)
        and isinstance(record.get("mapping"), Object)
        and bool(record.keys() & {"title", "current_node", "conversation_id"})
    )


def read_chatgpt(record: Object, name: str) -> Iterator[Conversation]:
    messages: list[Said] = []
    with located(name, record.line):
        branch = _current_branch(record["mapping"], record.get("current_node"))
    for node in branch:
        message = node.get("message")
        if message is None:
            continue
        author = message.get("author") if isinstance(message, Object) else None
        if not isinstance(author, Object) or not isinstance(message.get("content"), Object):
            raise BadFile(name, node.line, "a message needs an author and content.")
        role = _SPEAKERS.get(str(author.get("role")))
        if role and _is_spoken(message):
            time = message.get("create_time") or record.get("create_time")
            messages += said(name, message, role, _parts(message["content"]), time)
    session = _first(record, "conversation_id", "id")
    yield Conversation(session, _first(record, "title"), messages, user_of(record))


def _current_branch(nodes: Object, leaf: object) -> list[Object]:
    """An edit or a retry starts a branch. What the user last saw is the path to `current_node`."""
    if not all(isinstance(node, Object) for node in nodes.values()):
        raise InvalidInput("mapping must hold an object for each message.")
    if not isinstance(leaf, str) or leaf not in nodes:
        parents = {str(node.get("parent")) for node in nodes.values()}
        leaf = next((key for key in reversed(nodes) if key not in parents), None)
    branch: dict[str, Object] = {}
    while isinstance(leaf, str) and leaf in nodes:
        if leaf in branch:
            raise InvalidInput("the messages of this conversation form a loop.")
        branch[leaf] = nodes[leaf]
        leaf = nodes[leaf].get("parent")
    return list(reversed(branch.values()))


def _is_spoken(message: Object) -> bool:
    """Not a thought, a call of a tool, or context that ChatGPT added out of sight."""
    details = message.get("metadata")
    hidden = isinstance(details, dict) and details.get("is_visually_hidden_from_conversation")
    is_text = message["content"].get("content_type", "text") in ("text", "multimodal_text")
    return is_text and not hidden and message.get("recipient") in (None, "all")


def _parts(content: Object) -> str:
    """Speech has its transcription in a part of its own, and an image has no text."""
    parts = content.get("parts")
    listed = parts if isinstance(parts, list) else []
    texts = (part.get("text") if isinstance(part, dict) else part for part in listed)
    return "\n\n".join(text for text in texts if isinstance(text, str))


def is_claude(record: object) -> bool:
    return isinstance(record, Object) and "chat_messages" in record


def read_claude(record: Object, name: str) -> Iterator[Conversation]:
    messages: list[Said] = []
    for message in _last_branch(objects(name, record, "chat_messages")):
        role = _SPEAKERS.get(str(message.get("sender")))
        if role is None:
            raise BadFile(name, message.line, "a message's sender must be human or assistant.")
        # Where there are blocks, `text` also holds the thoughts, and a notice for each tool call.
        text = text_blocks(message.get("content") or message.get("text"))
        messages += said(name, message, role, text, message.get("created_at"))
    yield Conversation(_first(record, "uuid"), _first(record, "name"), messages)


def _last_branch(messages: list[Object]) -> list[Object]:
    """Newer exports keep what was edited or retried too, with a link to each message's parent."""
    by_id = {str(message.get("uuid")): message for message in messages}
    if not messages or str(messages[-1].get("parent_message_uuid")) not in by_id.keys() - {"None"}:
        return messages
    branch = [by_id.pop(str(messages[-1].get("uuid")))]
    while parent := by_id.pop(str(branch[-1].get("parent_message_uuid")), None):
        branch.append(parent)
    return branch[::-1]


def _message_list(record: object) -> str | None:
    """The field in which a conversation or a request lists its messages."""
    if not isinstance(record, Object) or "role" in record:
        return None
    for field in _MESSAGE_LISTS:
        listed = record.get(field)
        if isinstance(listed, list) and any(isinstance(x, dict) and "role" in x for x in listed):
            return field
    return None


def _is_log_line(record: object) -> bool:
    """A line of an agent's log or of a history of prompts, or a message made of parts."""
    if not isinstance(record, Object):
        return False
    keys = record.keys()
    return (
        ("type" in keys and bool(keys & {"parentUuid", "leafUuid", "isSnapshotUpdate"}))
        or (record.get("type") in _CODEX_RECORDS and "payload" in keys)
        or (bool(keys & {"role", "type"}) and isinstance(record.get("message"), Object))
        or keys >= {"display", "pastedContents"}
        or keys >= {"session_id", "ts", "text"}
        or keys >= {"sessionId", "messageId", "message"}
        or keys >= {"role", "parts"}
    )


def is_transcript(records: Sequence[object]) -> bool:
    """A list of notes may have a `role` for each too, so without a reply none may name a kind."""
    if any(_message_list(record) or _is_log_line(record) for record in records):
        return True
    roles = {_role(each) if isinstance(each, dict) and "role" in each else "" for each in records}
    if not (roles <= _CHAT_ROLES and roles & _USER_ROLES):
        return False
    return bool(roles & _REPLY_ROLES) or not any(map(_names_a_kind, records))


def _names_a_kind(record: object) -> bool:
    return isinstance(record, Object) and bool(kind_named(_first(record, "kind", "type") or ""))


def starts_unattended_log(record: object) -> bool:
    """Whether a log's prompts come from another agent or a script, and not from a person.

    Codex says so in a log's header. Claude Code marks each line instead.
    """
    if not isinstance(record, dict) or record.get("type") != "session_meta":
        return False
    header = record.get("payload")
    source = header.get("source") if isinstance(header, dict) else None
    return source == "exec" or (isinstance(source, dict) and "subagent" in source)


def read_transcript(records: Sequence[tuple[int, Any]], name: str) -> Iterator[Conversation]:
    """The messages stay as they are written. The extractor knows their shapes, and checks them."""
    loose, session = [], None
    for line, record in records:
        if starts_unattended_log(record):
            raise Unrecognised(name, None, "this is a sub-agent's log, or a script's.")
        is_whole = isinstance(record, Object) and "messages" in record and "role" not in record
        if is_whole or _message_list(record):
            listed = objects(name, record, _message_list(record) or "messages")
            messages = [Said(each.line, each) for each in listed]
            title = _first(record, "name", "title")
            yield from _by_user(
                Conversation(_first(record, "id"), title, messages, user_of(record))
            )
        else:
            loose.append(Said(line, record))
            session = session or _session_of(record)
    if loose:
        yield from _by_user(Conversation(session, None, loose))


def _role(record: object) -> str:
    """A log's line may have the role in the message that it wraps."""
    if not isinstance(record, Object):
        return ""
    role = record.get("role") or _role(record.get("message")) or record.get("type") or ""
    return str(role).strip().lower()


def _by_user(chat: Conversation) -> list[Conversation]:
    """A conversation for each user that the messages name.

    A reply goes to the user that it names, or else to the one before it: its id may be a bot's.
    """
    named = [(_role(each.message) in _USER_ROLES, user_of(each.message)) for each in chat.messages]
    users = [user for by_user, user in named if by_user and user]
    known = {*users, chat.user} - {None}
    if len(known) < 2:
        return [chat._replace(user=next(iter(known), None))]
    parts: dict[str | None, list[Said]] = {}
    current: str | None = chat.user or users[0]
    for message, (by_user, user) in zip(chat.messages, named, strict=True):
        if by_user or user in known:
            current = user or chat.user
        parts.setdefault(current, []).append(message)
    return [chat._replace(messages=messages, user=user) for user, messages in parts.items()]


def _session_of(record: object) -> str | None:
    """The name under which a hook observes the same log."""
    if not isinstance(record, Object):
        return None
    header = record.get("payload")
    if record.get("type") == "session_meta" and isinstance(header, Object):
        return _first(header, "id")
    # A history of prompts, such as Gemini CLI's with its `messageId`, spans many sessions.
    return _first(record, "sessionId") if "type" in record and "messageId" not in record else None
