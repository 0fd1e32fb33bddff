"""The tools on entries. Their docstrings and field descriptions are what a model reads."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from continuum import Entry, InvalidInput, Kind, NotFound
from continuum.model.entry import RESERVED_KINDS
from continuum.model.requests import Details
from coordinator import MemoryCoordinator
from coordinator.admin.known_texts import is_known
from coordinator.apps.mcp.payloads import hits_within, lifetime, moment, shown, stored_beside
from coordinator.apps.neighbours import nearest_to
from coordinator.extraction.privacy import has_private_part
from coordinator.extraction.secrets import credential_in

__all__ = ["Limit", "MemoryTools", "shown"]

if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[tuple(kind.value for kind in Kind if kind not in RESERVED_KINDS)]

_MOST_SHOWN = 50  # of the matches of a topic

Key = Annotated[str, Field(description="A key that `context`, `search` or `remember` gave.")]
Owner = Annotated[
    Literal["persistent", "shared"] | None, Field(description="If both scopes have this key.")
]
Limit = Annotated[int, Field(ge=1, le=100)]
When = Annotated[
    str | None, Field(description="A date or time such as 2026-03-14, or an age such as 7d.")
]
Ttl = Annotated[
    float | str | None, Field(description="Delete it after these seconds, or 2h or 7d.")
]


def _refuse_confidential(*texts: str | None) -> None:
    for text in filter(None, texts):
        found = credential_in(text)
        if found:
            raise InvalidInput(
                f"Nothing was stored, because the text holds {found}. Leave the value out, and "
                "say where it is kept instead."
            )
        if has_private_part(text):
            raise InvalidInput(
                "Nothing was stored, because the text has a part that is marked as private. Leave "
                "that part out."
            )


def _timing(ttl: float | str | None, occurred_at: str | None) -> Details:
    timing: Details = {}
    if ttl is not None:
        timing["ttl"] = lifetime(ttl)
    if occurred_at is not None:
        timing["occurred_at"] = moment("occurred_at", occurred_at)
    return timing


class MemoryTools:
    def __init__(self, coordinator: MemoryCoordinator) -> None:
        self._coordinator = coordinator
        self._memory = coordinator.memory

    async def context(
        self,
        task: Annotated[str, Field(description="What you are about to do, in a sentence.")],
        budget: Annotated[int | None, Field(ge=1, description="Tokens. Default: 2,500.")] = None,
    ) -> str:
        """Get a Markdown briefing for a task: the memories in active use, then the most relevant
        others, each with its [key]. Call it at the start of a conversation or task."""
        return (await self._coordinator.context(task, budget=budget, keys=True)).text

    async def user_profile(
        self, budget: Annotated[int, Field(ge=1, description="Tokens.")] = 2500
    ) -> str:
        """Get what is known about the user: lasting facts and preferences by subject, each with
        its [key]."""
        return (await self._coordinator.user_profile(budget=budget, keys=True)).text

    async def search(
        self,
        query: Annotated[str, Field(description="A question or some keywords.")],
        limit: Limit = 10,
        kinds: Annotated[list[KindName] | None, Field(description="Any of these.")] = None,
        tags: Annotated[list[str] | None, Field(description="All of these.")] = None,
        archived: Annotated[bool, Field(description="Also look in what has faded.")] = False,
        since: When = None,
        until: When = None,
        budget: Annotated[int, Field(ge=100, le=25_000, description="Tokens in all.")] = 2000,
        as_of: Annotated[
            str | None, Field(description="Search what was true at this date.")
        ] = None,
    ) -> dict[str, Any]:
        """Find memories by meaning and keyword, best first, with their keys. No hits means that
        nothing related is stored."""
        hits = await self._memory.search(
            query,
            limit=limit,
            kinds=kinds or None,
            tags=tags,
            since=moment("since", since),
            until=moment("until", until),
            all_tiers=True,
            archived=archived,
            as_of=moment("as_of", as_of),
        )
        return hits_within(hits, budget)

    async def get(
        self,
        key: Key,
        offset: Annotated[int, Field(ge=0, description="The character to start at.")] = 0,
        limit: Annotated[int, Field(ge=1, le=40_000, description="Characters.")] = 8000,
        scope: Owner = None,
    ) -> dict[str, Any]:
        """Read one memory by its key. A long one comes in pages: pass `next_offset` as `offset`."""
        # Reading on in one text is not a further use of it.
        entry = await self._memory.get(key, scope=scope, touch=offset == 0)
        entry = entry or await self._archived(key, scope)
        length, end = len(entry.content), offset + limit
        if offset >= length:
            raise InvalidInput(
                f"offset is past the end of the text, which has {length} characters."
            )
        page = shown(entry) | {"content": entry.content[offset:end], "length": length}
        page.pop("truncated", None)
        return page | {"next_offset": end} if end < length else page

    async def _archived(self, key: str, scope: str | None) -> Entry:
        """`search` can give the key of an entry in the archive."""
        async for entry in self._memory.entries(prefix=key, scopes=scope, heat="forgotten"):
            if entry.key == key:
                return entry
        raise NotFound(f"There is no entry with the key {key!r}.")

    async def remember(
        self,
        content: Annotated[str, Field(description="One statement that makes sense by itself.")],
        kind: KindName = "fact",
        key: Annotated[
            str | None, Field(description="A name for it. It replaces a memory with that key.")
        ] = None,
        tags: list[str] | None = None,
        shared: Annotated[bool, Field(description="Let the other agents see it too.")] = False,
        ttl: Ttl = None,
        occurred_at: When = None,
        replaces: Annotated[
            list[str] | None, Field(description="Keys of the memories that this makes untrue.")
        ] = None,
    ) -> dict[str, Any]:
        """Store something for later conversations. The reply lists the three most `similar`
        memories: read them, and replace any that is now outdated by calling `supersede`. If you
        already know its key, pass `replaces`. The same text twice is stored once. Passwords and
        keys are refused."""
        _refuse_confidential(content, key, *(tags or ()))
        details = _timing(ttl, occurred_at)
        if kind != "fact":  # the default, so the kind of what it replaces may carry over
            details["kind"] = kind
        details["tags"] = tags or ()
        scope = "shared" if shared else "persistent"
        known = key is None and await is_known(self._memory, content, scope)
        entry = await self._memory.remember(
            content, key=key, scope=scope, replaces=replaces, **details
        )
        return stored_beside(entry, await nearest_to(self._memory, entry), known=known)

    async def supersede(
        self,
        key: Annotated[str, Field(description="The outdated memory.")],
        by: Annotated[str, Field(description="The key of the memory that is true now.")],
        reason: str = "",
        scope: Owner = None,
        by_scope: Owner = None,
    ) -> dict[str, Any]:
        """Archive an outdated memory in favour of another, so that it is no longer shown."""
        _refuse_confidential(reason)
        await self._coordinator.supersede(key, by=by, reason=reason, scope=scope, by_scope=by_scope)
        return {"archived": key, "superseded_by": by}

    async def retract(self, key: Key, reason: str = "", scope: Owner = None) -> dict[str, Any]:
        """Archive a memory that is wrong or no longer holds, when nothing takes its place."""
        _refuse_confidential(reason)
        await self._coordinator.retract(key, reason=reason, scope=scope)
        return {"archived": key}

    async def restore(self, key: Key, scope: Owner = None) -> dict[str, Any]:
        """Bring back a memory that was replaced, retracted or has faded."""
        return shown(await self._coordinator.restore(key, scope=scope))

    async def update(
        self,
        key: Key,
        content: Annotated[str | None, Field(description="The whole new text.")] = None,
        kind: KindName | None = None,
        tags: Annotated[list[str] | None, Field(description="Replaces the tags.")] = None,
        resolve: Annotated[bool, Field(description="Close a blocker or thread.")] = False,
        ttl: Ttl = None,
        occurred_at: When = None,
        scope: Owner = None,
    ) -> dict[str, Any]:
        """Correct a memory. What is left out stays, and the old text is kept as history."""
        _refuse_confidential(content, *(tags or ()))
        changes = _timing(ttl, occurred_at)
        if kind is not None:
            changes["kind"] = kind
        if tags is not None:
            changes["tags"] = tags
        if resolve and content is None and not changes:
            return shown(await self._coordinator.resolve(key, scope=scope))
        entry = await self._memory.update(key, content, scope=scope, **changes)
        return shown(await self._coordinator.resolve(key, scope=scope) if resolve else entry)

    async def forget_topic(
        self,
        topic: Annotated[str, Field(description="A name or a few words. A match has them all.")],
        mode: Literal["preview", "retract", "delete"] = "preview",
        keys: Annotated[
            list[str] | None, Field(description="Take these, from a preview, and not the matches.")
        ] = None,
    ) -> dict[str, Any]:
        """Forget what is about a topic, when the user asks you to. Preview first. `retract` can be
        undone with `restore`, and `delete` cannot. `doubtful` memories are left alone."""
        report = await self._coordinator.forget(topic, mode=mode, keys=keys)
        return {
            "mode": report.mode,
            "count": len(report.matches),
            "matches": [shown(entry) for entry in report.matches[-_MOST_SHOWN:]],
            "doubtful": [shown(entry) for entry in report.doubtful],
        }

    async def forget(self, key: Key, scope: Owner = None) -> dict[str, Any]:
        """Delete a memory and its history for good."""
        if not await self._memory.delete(key, scope=scope):
            raise NotFound(f"There is no entry with the key {key!r}.")
        return {"deleted": key}
