"""The conversations of an import. They are observed, as if they had been held with Continuum on."""

from collections.abc import Sequence
from typing import NamedTuple

from continuum import Scope
from continuum.engine.storage import Storage
from continuum.formats.files import located
from continuum.formats.notes import Conversation
from continuum.formats.sources import Source
from continuum.model import checks
from continuum.model.record import Viewpoint
from coordinator.extraction.findings import default_extractor
from coordinator.extraction.messages import Message, is_too_long, message_of, without_narration
from coordinator.extraction.observing import Observer
from coordinator.forgetting import SpokenRequests
from coordinator.observations import Observation
from coordinator.transfer.selection import Bounds

_TITLE_CHARACTERS = 200


class Chat(NamedTuple):
    """A conversation whose messages were all found sound. `too_long` counts those left out."""

    session: str | None
    title: str | None
    messages: Sequence[Message]
    too_long: int
    profile: str | None

    @property
    def turns(self) -> int:
        spoken = (message for message in self.messages if message.text.strip())
        return sum(message.role in ("user", "assistant") for message in spoken)


def checked_chats(source: Source, bounds: Bounds) -> list[Chat]:
    """Those in which someone speaks. Raises `BadFile`, with the line of the faulty message."""
    chats = (_checked(source, conversation, bounds) for conversation in source.conversations)
    return [chat for chat in chats if chat.turns or chat.too_long]


def _checked(source: Source, conversation: Conversation, bounds: Bounds) -> Chat:
    profile = conversation.profile
    bounds.check_profile(source.path, None, profile)
    if profile:
        with located(source.path):
            checks.name("a conversation's user", profile)
    messages = []
    for line, message in conversation.messages:
        with located(source.path, line):
            messages.append(message_of(message))
    session = conversation.session
    if session:
        with located(source.path):
            session = checks.name("a conversation's id", bounds.session(session))
    title = (conversation.title or "")[:_TITLE_CHARACTERS].replace("\0", "")
    # One pasted log must not cost a whole export, which nobody can shorten by hand.
    spoken = without_narration(messages)
    kept = [message for message in spoken if not is_too_long(message)]
    title = title.encode(errors="replace").decode()
    return Chat(session, title, kept, len(spoken) - len(kept), profile)


async def observe(
    storage: Storage,
    view: Viewpoint,
    scope: Scope,
    file_name: str,
    chat: Chat,
    *,
    to_forget: SpokenRequests,
    dry_run: bool,
) -> Observation:
    """Under the conversation's own id as the session, so that it can be erased by itself."""
    profile, session = chat.profile or view.profile, chat.session or view.session
    speaker = Viewpoint(view.namespace, profile, session, None)
    source = f"{file_name}: {chat.title}" if chat.title else file_name
    observer = Observer(storage, speaker, scope, source, dry_run=dry_run, to_forget=to_forget)
    return await observer.observe(chat.messages, default_extractor, whole=True)
