"""`ContinuumMemory`, the public API. It checks arguments and leaves the work to the engine."""

import os
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self, Unpack

from continuum.engine import listing, replacing, similarity
from continuum.engine.events import EventStream
from continuum.engine.graph_host import graph_of
from continuum.engine.runtime import Runtime
from continuum.engine.storage import Storage
from continuum.model import checks, requests
from continuum.model.audit import Action, deed
from continuum.model.batch import Erasure, Put
from continuum.model.entry import Entry, Erased, Heat, Hit, Stats
from continuum.model.errors import InvalidInput, NotFound
from continuum.model.filters import FilterArguments, Filters
from continuum.model.record import Viewpoint
from continuum.model.requests import Default, Details, PutArguments, Ttl
from continuum.model.restating import KeyTaken
from continuum.model.settings import Settings
from continuum.search.embedding.embedders import EmbedderChoice
from continuum.search.query import Query
from continuum.support.awaitable import Opening
from continuum.support.location import locate

if TYPE_CHECKING:
    from continuum.graph import Graph

_LISTED = (Heat.HOT, Heat.WARM, Heat.COLD)


class ContinuumMemory:
    """A view of one store, as one profile in one session of one namespace. Start with `open`.

    Any call raises `InvalidInput` for a bad argument, `TierUnavailable` if a store is out of
    reach, and `ContinuumError` once the memory is closed. A call that writes raises
    `OutcomeUnknown` if the link breaks during its commit. A call by key acts on the entry that
    `get` finds, unless `scope` names its owner: "session", "persistent" or "shared".
    """

    def __init__(
        self, runtime: Runtime, storage: Storage, viewpoint: Viewpoint, owns: bool
    ) -> None:
        self._runtime = runtime
        self._storage = storage.of(viewpoint.namespace)
        self._viewpoint = viewpoint
        self._owns = owns
        self._hit = runtime.tiers.hit
        self._tenants = runtime.shared.sql.tenants
        if runtime.settings.tracing:
            from continuum.support.tracing import trace_calls

            trace_calls(self)

    @classmethod
    def open(
        cls,
        url: str | os.PathLike[str] | None = None,
        *,
        redis_url: str | None = None,
        namespace: str = "default",
        profile: str = "default",
        session: str | None = None,
        embedder: EmbedderChoice = "auto",
        clock: Callable[[], float] | None = None,
        settings: Settings | Mapping[str, Any] | None = None,
    ) -> Opening[Self]:
        """Open a store, creating it if need be. Use `async with`, or `await` and `aclose()`.

        Args:
            url: A path, ":memory:", "sqlite:///path" or "postgresql://...". The default is
                `CONTINUUM_URL`, or else a file in the user's data folder.
            redis_url: With Postgres, the Redis that holds the medium tier. The default is
                `CONTINUUM_REDIS_URL`, and "" means none.
            namespace: The tenant. Nothing crosses from one to another.
            profile: The agent, role or user inside it.
            session: This run's name. A made-up one, the default, ends when the memory closes.
            embedder: What gives texts their vectors: "auto" for the store's own, a model's name,
                an `Embedder`, or None to search by keyword only.
            clock: A function that returns seconds since the epoch.
            settings: A `Settings`, or a mapping of the fields to change.

        Raises:
            InvalidInput: The store is not Continuum's, or is from a newer release.
            EmbedderMismatch: The store's vectors were made by another embedder.
        """

        async def start() -> Self:
            own_session = os.urandom(8).hex() if session is None else None
            viewpoint = Viewpoint(
                checks.name("namespace", namespace),
                checks.name("profile", profile),
                own_session or checks.name("session", session),
                None,
            )
            if clock is not None and not callable(clock):
                raise InvalidInput("clock must be a function that returns seconds since the epoch.")
            location, chosen = locate(url, redis_url), _settings(settings)
            runtime = await Runtime.open(
                location, embedder, clock or time.time, chosen, own_session
            )
            return cls(runtime, Storage(runtime), viewpoint, True)

        return Opening(start)

    async def aclose(self) -> None:
        """Close the store, with all its views. On a view this does nothing."""
        if not self._owns:
            return
        try:
            if not self._runtime.closed:
                await self._storage.ask_for_summary_on_close(self._viewpoint)
        finally:
            await self._runtime.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def view(
        self,
        *,
        namespace: str | None = None,
        profile: str | None = None,
        session: str | None = None,
        round: int | None = None,
    ) -> Self:
        """A handle on the same connections, as another namespace, profile, session or round.

        What is left out stays as it is here. A view is cheap, and needs no closing.
        """
        old = self._viewpoint
        viewpoint = Viewpoint(
            old.namespace if namespace is None else checks.name("namespace", namespace),
            old.profile if profile is None else checks.name("profile", profile),
            old.session if session is None else checks.name("session", session),
            old.round if round is None else checks.whole("round", round),
        )
        return type(self)(self._runtime, self._storage, viewpoint, False)

    @property
    def namespace(self) -> str:
        """The tenant that this view reads and writes."""
        return self._viewpoint.namespace

    @property
    def profile(self) -> str:
        """The agent, role or user that owns this view's entries of scope `persistent`."""
        return self._viewpoint.profile

    @property
    def session(self) -> str:
        """The run that this view's reads and writes belong to."""
        return self._viewpoint.session

    @property
    def round(self) -> int | None:
        """The round of a debate that this view's reads and writes belong to, if any."""
        return self._viewpoint.round

    @property
    def settings(self) -> Settings:
        """The settings that the store was opened with."""
        return self._storage.settings

    @property
    def graph(self) -> "Graph":
        """The namespace's graph of code, commits, plans and tasks, as this view sees it."""
        return graph_of(self._storage, self._viewpoint)

    async def put(
        self,
        content: str,
        *,
        key: str | None = None,
        tier: str = "fast",
        kind: str = "observation",
        scope: str = "persistent",
        tags: Iterable[str] = (),
        metadata: Mapping[str, Any] | None = None,
        author: str | None = None,
        occurred_at: datetime | str | None = None,
        confidence: float | None = None,
        ttl: Ttl = Default.TIER,
        sliding: bool = False,
        index: bool = True,
        if_version: int | None = None,
    ) -> Entry:
        """Write an entry, in place of any that has its key and scope. For a fact, see `remember`.

        Args:
            content: The text, up to 1 MiB.
            key: Its name, up to 512 characters. Without one, a key is made up.
            tier: "fast" (a minute, in this process), "medium" (an hour), or one of the durable
                "slow", "glacial" and "mound".
            kind: What it is, such as "fact", "decision" or "preference": see `Kind`.
            scope: Who sees it: this "session", this profile ("persistent"), or all ("shared").
            tags: Up to 64 names to filter by.
            metadata: JSON values to filter by, up to 64 KiB.
            author: Who said it.
            occurred_at: When it happened, as an aware `datetime` or in ISO 8601.
            confidence: From 0 to 1.
            ttl: Seconds or a `timedelta` until it is deleted, or None for no expiry. The default
                is the tier's own, after which a draft is gone and a durable entry turns cold.
            sliding: Whether each read extends the `ttl`.
            index: Whether `search` can find it.
            if_version: Write only if the entry has this version. 0 only creates.

        Returns:
            The entry as it was stored.

        Raises:
            Conflict: `if_version` did not hold.
        """
        runtime, viewpoint = self._runtime, self._viewpoint
        if runtime.closed or runtime.streams.starting:
            await runtime.ready_to_write()
        write = requests.put(
            viewpoint, runtime.settings, runtime.clock(), content, key, tier, kind, scope, tags,
            metadata, author, occurred_at, confidence, ttl, sliding, index, if_version,
        )  # fmt: skip
        if viewpoint.namespace in self._tenants.stored or self._storage.judge_queue.judged:
            return await self._put_within_quotas(write)
        return await runtime.writer.put(viewpoint, write)

    async def _put_within_quotas(self, write: Put) -> Entry:
        write = self._storage.judge_queue.marked(write)
        async with self._runtime.quotas.admitting(self._viewpoint, [write]):
            return await self._runtime.writer.put(self._viewpoint, write)

    async def put_many(self, items: Iterable[Mapping[str, Any]]) -> list[Entry]:
        """Write up to 10,000 entries, all or none.

        Args:
            items: Mappings, each with `content` and any of `put`'s arguments.

        Returns:
            The entries, in the same order.

        Raises:
            InvalidInput: An item was refused. The message has its index.
            Conflict: An item's `if_version` did not hold.
        """
        now, prepared = self._runtime.clock(), []
        if not isinstance(items, Iterable):
            raise InvalidInput("items must be a list of mappings.")
        for number, item in enumerate(items):
            if number == checks.WRITES:
                raise InvalidInput(f"items is over the limit of {checks.WRITES:,} writes.")
            if not isinstance(item, Mapping) or "content" not in item:
                raise InvalidInput(f"items[{number}] must be a mapping with content.")
            try:
                requests.refuse_unknown(item.keys() - {"content"})
                prepared.append(requests.put(self._viewpoint, self.settings, now, **item))
            except InvalidInput as error:
                raise InvalidInput(f"items[{number}]: {error}") from None
        results = await self._storage.write(self._viewpoint, prepared)
        return [self._storage.entry(record) for record in results if record is not None]

    async def remember(
        self,
        content: str,
        *,
        replaces: str | Iterable[str] | None = None,
        **arguments: Unpack[PutArguments],
    ) -> Entry:
        """Write a durable fact that starts hot, and return it.

        Without a key, the same text twice is one entry, which loses nothing by the second call.

        Args:
            replaces: The key, or up to 100 keys, of the entries that this one makes untrue. They go
                to the archive in the same transaction. A key means the entry of this one's scope,
                if there is one. Its pin carries over. So does the kind of a preference, a
                correction or a decision, unless `kind` is given.
            arguments: Those of `put`, with `tier="slow"`, `kind="fact"` and `ttl=None` as defaults.

        Raises:
            NotFound: An entry in `replaces` does not exist, or is in the archive.
            InvalidInput: It is shared and this one is not, or this one is not durable.
            Conflict: `if_version` did not hold.
        """
        runtime, viewpoint = self._runtime, self._viewpoint
        await runtime.ready_to_write()
        outdated = replacing.keys_of(replaces)
        write = requests.remember(viewpoint, self.settings, runtime.clock(), content, arguments)
        # The usual case needs no read. Only a commit can tell that the text's entry was edited.
        if not outdated and (write.record.durable or not write.merge):
            with suppress(KeyTaken):
                return await self._put_within_quotas(write)
        inherit = "kind" not in arguments
        record = await replacing.remember(
            self._storage, viewpoint, write, outdated, inherit=inherit
        )
        return self._storage.entry(record)

    async def get(
        self, key: str, *, scope: str | None = None, touch: bool = True, quick: bool = False
    ) -> Entry | None:
        """The entry with this key, or None. It looks in the session, the profile, then the shared.

        An entry that was forgotten for disuse is found too, and the read warms it.

        Args:
            scope: Look only there.
            touch: Whether this counts as a read, which renews the entry and helps it to climb.
            quick: Whether to accept a copy from Redis without asking SQL for a newer one.

        Raises:
            TierUnavailable: Redis is out of reach, and SQL has no such entry.
        """
        if scope is None and touch is True and type(key) is str:
            entry = self._hit(self._viewpoint, key)
            if entry is not None:
                return entry
        self._runtime.check()
        return await self._runtime.tiers.get(
            self._viewpoint,
            checks.key(key),
            requests.scope_of(scope),
            touch=checks.flag("touch", touch),
            quick=checks.flag("quick", quick),
        )

    async def update(
        self,
        key: str,
        content: str | None = None,
        *,
        scope: str | None = None,
        **changes: Unpack[Details],
    ) -> Entry:
        """Edit an entry where it lives, and return it. What is left out stays.

        Args:
            content: The new text. A durable entry keeps the old one in its `history`.
            changes: Any of `put`'s other arguments but `tier`. `tags` and `metadata` are replaced
                whole.

        Raises:
            NotFound: There is no such entry.
            Conflict: `if_version` did not hold.
        """
        edit = requests.update(key, content, scope, changes)
        (record,) = await self._storage.write(self._viewpoint, [edit])
        assert record is not None
        return self._storage.entry(record)

    async def delete(
        self, key: str, *, scope: str | None = None, if_version: int | None = None
    ) -> bool:
        """Remove an entry for good, from every tier and with its history.

        A finding's words are cut from its turns. A turn takes the findings that only it gave.

        Returns:
            False if there was none.

        Raises:
            Conflict: The entry's version is not `if_version`.
        """
        results = await self._storage.write(
            self._viewpoint, [requests.removal(key, scope, if_version)]
        )
        return results[0] is not None

    async def history(
        self,
        key: str,
        *,
        scope: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        reverse: bool = False,
    ) -> list[Entry]:
        """An entry's versions, oldest first, ending with the one that `get` returns.

        Only durable versions are kept. Without such an entry, the list is empty.

        Args:
            limit: At most this many. By default, all.
            offset: How many to skip.
            reverse: Start from the newest.
        """
        most = None if limit is None else checks.whole("limit", limit)
        skip, backwards = checks.whole("offset", offset), checks.flag("reverse", reverse)
        try:
            stack = await self._storage.find(
                self._viewpoint, checks.key(key), requests.scope_of(scope)
            )
        except NotFound:
            return []
        page = await listing.versions(
            self._runtime.shared.sql, stack, most, skip, reverse=backwards
        )
        return [self._storage.entry(record) for record in page]

    async def erase(
        self,
        *,
        namespace: str | None = None,
        profile: str | None = None,
        session: str | None = None,
        all_profiles: bool = False,
    ) -> Erased:
        """Remove for good all that one namespace, profile or session wrote. Name exactly one.

        What it created goes, with later edits by others, and with what was derived from it.
        Another writer's entry goes back to its version before the first edit of the erased one.
        A profile or a session is one of this view's namespace.

        Args:
            all_profiles: With `session`, whether to erase every profile's session of that name,
                and not only this profile's.

        Returns:
            The number of entries that were removed, as an `int`. Its `reverted` has the keys of
            the entries that went back, and its `others` the profiles that keep such a session.
        """
        given = {"namespace": namespace, "profile": profile, "session": session}
        named = [(field, checks.name(field, v)) for field, v in given.items() if v is not None]
        if len(named) != 1:
            raise InvalidInput("erase takes exactly one of namespace, profile and session.")
        if checks.flag("all_profiles", all_profiles) and session is None:
            raise InvalidInput("all_profiles goes with session.")
        await self._runtime.ready_to_write()
        field, name = named[0]
        own = self.profile if session and not all_profiles else None
        erasure = Erasure(name, field) if namespace else Erasure(self.namespace, field, name, own)
        return await self._runtime.erase(erasure, deed(Action.ERASE, self._viewpoint))

    async def end_session(self) -> int:
        """Remove this session's entries of scope `session`, and count them.

        Rules "for this chat" end too. Its turns stay, and if a judge is set, it writes a summary of
        them in the background.
        """
        await self._runtime.ready_to_write()
        if self._storage.judge_queue.judged:
            await self._storage.ask_for_summary(self._viewpoint)
        await replacing.end_rules(self._storage, self._viewpoint)
        return int(await self._runtime.erase(Erasure(self.namespace, "scope", self.session)))

    async def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        as_of: datetime | str | None = None,
        all_tiers: bool = False,
        archived: bool = False,
        touch: bool = True,
        **filters: Unpack[FilterArguments],
    ) -> list[Hit]:
        """The entries that best match a query, by keyword and meaning.

        One that was forgotten for disuse is a hit only if it matches closely.

        Args:
            query: Plain words. There is no syntax.
            limit: The most hits to return, after skipping `offset`.
            as_of: Search the versions that held at this time.
            all_tiers: Whether any match will do for a forgotten entry.
            archived: Whether also to add those that were replaced, retracted or pruned.
            touch: Whether being a hit counts as a read.
            filters: Any of `prefix`, `kinds`, `scopes`, `tiers`, `heat`, `tags`, `author`,
                `session`, `round`, `since`, `until`, and `where` for tests on metadata.

        Returns:
            The hits, best first, each with its `entry` and a `score` from 0 to 1. A query that is
            related to nothing has none.
        """
        asked = Query.parse(query, limit, offset, as_of, all_tiers, archived, filters)
        checks.flag("touch", touch)
        storage = self._storage
        found = await storage.search(self.namespace, self._viewpoint.owners, asked)
        hits = [Hit(storage.entry(hit.record), hit.score, hit.why, hit.passage) for hit in found]
        if touch and as_of is None:
            await storage.count_reads(self._viewpoint, [each.record for each in found])
        return hits

    async def similar(
        self, text: str, *, limit: int = 5, **filters: Unpack[FilterArguments]
    ) -> list[Hit]:
        """The entries nearest to a text, such as those that a new fact may repeat or replace.

        Cold and disused entries are among them, and no read is counted.

        Args:
            limit: The most hits to return.
            filters: As for `search`.

        Returns:
            The hits, nearest first. A `score` depends only on the two texts, so scores compare
            across calls. It is their cosine, or without an embedder their share of common words.
        """
        text = checks.text("text", text, checks.CONTENT_BYTES)
        asked = Query.parse("", limit, 0, None, False, False, filters)
        owners = self._viewpoint.owners
        found = await similarity.nearest(self._storage, owners, text, asked.filters, asked.limit)
        entry = self._storage.entry
        return [Hit(entry(each.record), each.score, each.why, each.passage) for each in found]

    async def entries(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        reverse: bool = False,
        all_profiles: bool = False,
        **filters: Unpack[FilterArguments],
    ) -> AsyncIterator[Entry]:
        """The entries that this view sees, in write order, for `async for`. It counts no read.

        Args:
            limit: The most entries to give, after skipping `offset`.
            reverse: Whether the newest comes first.
            all_profiles: Whether to add those of other profiles and sessions.
            filters: As for `search`. Forgotten entries are left out unless `heat` names them.
        """
        self._runtime.check()
        skip = checks.whole("offset", offset)
        left = -1 if limit is None else checks.whole("limit", limit)
        parsed, owners = Filters.parse(filters, _LISTED), self._owners(all_profiles)
        backwards = checks.flag("reverse", reverse)
        if not left:
            return
        async for record in self._storage.records(
            self.namespace, owners, parsed, reverse=backwards
        ):
            if skip:
                skip -= 1
                continue
            yield self._storage.entry(record)
            left -= 1
            if not left:
                return

    async def stats(self, *, all_profiles: bool = False) -> Stats:
        """Counts of entries by tier and heat, past moves, and which stores are `degraded`.

        The counts are of what this view sees, or with `all_profiles` of the whole namespace.
        """
        self._runtime.check()
        return await listing.stats(self._runtime, self._viewpoint, self._owners(all_profiles))

    async def namespaces(self) -> list[str]:
        """The namespaces of the store that hold entries."""
        self._runtime.check()
        return await listing.namespaces(self._runtime)

    async def profiles(self) -> list[str]:
        """The profiles that wrote this namespace's entries."""
        self._runtime.check()
        return await listing.profiles(self._runtime, self.namespace)

    def events(self, *, all_profiles: bool = False) -> EventStream:
        """Changes from now on, made by any process, to the entries that this view sees.

        `all_profiles` adds those of the whole namespace.

        Example:
            async with memory.events() as stream:
                async for event in stream:
                    print(event.type, event.key)
        """
        self._runtime.check()
        return EventStream(self._runtime.streams, self.namespace, self._owners(all_profiles))

    async def reindex(
        self,
        embedder: EmbedderChoice = "auto",
        *,
        progress: Callable[[int, int], object] | None = None,
    ) -> int:
        """Give every entry of the store its vectors. An interrupted run resumes where it stopped.

        Args:
            embedder: Another embedder, which the store changes to once every entry has its vectors.
            progress: A function that gets (done, total).

        Returns:
            The number of entries that lacked vectors.
        """
        from continuum.search.embedding.reindex import reindex

        self._runtime.check()
        return await reindex(self._runtime.shared, self._runtime.embedding, embedder, progress)

    def _owners(self, all_profiles: bool) -> frozenset[str] | None:
        if checks.flag("all_profiles", all_profiles):
            return None
        return frozenset(owner.id for owner in self._viewpoint.owners)


def inside(memory: ContinuumMemory) -> tuple[Storage, Viewpoint]:
    """What the coordinator and the adapters work through. It is not for applications."""
    return memory._storage, memory._viewpoint


def _settings(given: Settings | Mapping[str, Any] | None) -> Settings:
    if isinstance(given, Settings):
        return given
    if given is not None and not isinstance(given, Mapping):
        raise InvalidInput("settings must be a Settings, or a mapping of its fields.")
    return Settings.from_env(**given or {})
