"""Reads a session of Gemini CLI: one JSON object, or JSON Lines of changes to one."""

from collections.abc import Iterable

from continuum.formats.documents import Object
from continuum.formats.files import BadFile
from continuum.formats.notes import Conversation, Said, Unrecognised
from continuum.formats.tools.chats import objects


def is_session(record: object) -> bool:
    """Whether this is a whole session, or the first line of one."""
    return isinstance(record, Object) and record.keys() >= {"sessionId", "projectHash"}


def read_session(records: Iterable[tuple[int, object]], name: str) -> Conversation:
    """The messages as they last stood. One is written again, under its id, each time it grows."""
    session, messages = None, dict[str, Object]()
    for line, record in records:
        if not isinstance(record, Object):
            raise BadFile(name, line, "a line of Gemini CLI's log must be an object.")
        if record.get("kind") == "subagent":
            raise Unrecognised(name, None, "this is a sub-agent's log, or a script's.")
        if "$rewindTo" in record:  # the user took back that message and all after it
            while str(record["$rewindTo"]) in messages:
                messages.popitem()
        elif isinstance(patch := record.get("$patch"), Object):
            for change in [patch, *objects(name, patch, "updates")]:
                _patch(messages.get(str(change.get("id")), Object()), change, name)
        else:
            header = record.get("$set", record)
            if is_session(header):
                session = session or str(header["sessionId"])
            # A list is a checkpoint. It may have been compacted, so it removes nothing.
            listed = objects(name, header, "messages") if isinstance(header, Object) else []
            for message in [record] if "type" in record else listed:
                messages[str(message.get("id") or len(messages))] = message
    return Conversation(session, None, [Said(each.line, each) for each in messages.values()])


def _patch(message: Object, change: Object, name: str) -> None:
    """A patch of a tool call has only the call's id and the fields that changed."""
    calls = {str(call.get("id")): call for call in objects(name, message, "toolCalls")}
    for call in objects(name, change, "toolCalls"):
        calls.get(str(call.get("id")), Object()).update(call)
    message.update({field: value for field, value in change.items() if field != "toolCalls"})
