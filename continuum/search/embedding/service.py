"""Which embedder a store uses, and the vectors of its entries: found, made and saved."""

import asyncio
import json
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache

from continuum.model.ageing import settled
from continuum.model.batch import Batch, Reclaim
from continuum.model.errors import EmbedderMismatch, InvalidInput, MissingExtra, TierUnavailable
from continuum.model.record import Record, Todo, digest
from continuum.model.settings import Settings
from continuum.search.embedding import embedders, stored
from continuum.search.embedding.chunks import Cut
from continuum.search.embedding.embedders import EmbedderChoice
from continuum.search.embedding.runner import EmbedderFault, Model
from continuum.stores.shared import SharedStores
from continuum.support import log

if TYPE_CHECKING:
    from continuum.search.embedding.runner import Matrix

BATCH = 128
_CALL = 32  # texts in one call of the embedder, which a close has to wait for
_CACHED = 4096
_MOST_EARLY = 256  # texts that are being embedded ahead of need; more are left to the queue
_FAILURES_IN_A_ROW = 3  # after these, it is the embedder that is at fault and not the texts
_LONGEST_PAUSE = 300.0
CUT_BY_SENTENCES = "cut_by_sentences"  # noted in a store none of whose vectors need renewing
_MEASURES = "embedder_measures"
_Text = tuple[str, str]  # a namespace and a digest


class _Early(NamedTuple):
    """Vectors that are being made ahead of need. Nobody waits for them after `until`."""

    task: asyncio.Task[None]
    until: float


class Embedding:
    """`model` is None while search is by keyword only."""

    def __init__(self, shared: SharedStores, settings: Settings, counters: Counter[str]) -> None:
        self._shared = shared
        self._settings = settings
        self._counters = counters
        self.model: Model | None = None
        self.failing = False
        self.pending: set[str] = set()  # namespaces that this process has written to
        self._automatic = False
        self._searched_before = False  # whether the store had an embedder when it was opened
        self._ready = False
        self._measure_at = 0.0
        self._stopping = False
        self._making = asyncio.Lock()
        self._measuring: asyncio.Task[None] | None = None
        self._measure_until = 0.0
        self._measures_noted: Model | None = None
        self._overdue: set[asyncio.Task[dict[str, bytes]]] = set()
        self._early: dict[_Text, _Early] = {}
        self._asking: dict[str, asyncio.Task[Matrix | None]] = {}  # by the query's text
        self._cache: LRUCache[_Text, bytes] = LRUCache(_CACHED)
        self._failed: LRUCache[_Text, tuple[int, float]] = LRUCache(_CACHED)

    @property
    def name(self) -> str | None:
        return None if self.model is None else self.model.name

    async def _recorded(self) -> str | None:
        return await self._shared.sql.meta.get("embedder")

    async def open(self, choice: EmbedderChoice) -> None:
        self._automatic = isinstance(choice, str) and choice == "auto"
        recorded = None if choice is None else await self._recorded()
        self._searched_before = recorded is not None
        if self._automatic:
            self._use_recorded(recorded)
        elif choice is not None:
            self.model = self.load(choice)
            if recorded is not None:
                self.model.match(recorded)
            await self._claim(self.model)

    def load(self, choice: EmbedderChoice) -> Model:
        timeout = self._settings.embed_timeout
        return Model(embedders.resolve(choice), timeout, owned=isinstance(choice, str))

    def use(self, model: Model | None) -> None:
        self.close()
        self.model, self._ready, self.failing = model, False, False
        self._measuring = None
        self._cache.clear()
        self._failed.clear()

    def _use_recorded(self, recorded: str | None) -> None:
        name = embedders.DEFAULT if recorded is None else json.loads(recorded)[0]
        try:
            model = self.load(name)
            if recorded is not None:
                model.match(recorded)
            self.use(model)
        except (InvalidInput, MissingExtra):  # the user's own, or one that this machine lacks
            self.use(None)
            log.warning("searching by keyword: pass the store's embedder to open()", embedder=name)

    async def _claim(self, model: Model) -> None:
        if (recorded := await self._recorded()) is None and model.dimensions:
            await self._shared.sql.meta.add(CUT_BY_SENTENCES, "yes")  # it has no vectors yet
            await self._shared.sql.meta.add("embedder", model.identity)
            recorded = await self._recorded()
        if recorded is not None and not model.made(recorded):
            name, dimensions, *_ = json.loads(recorded)
            size = f" ({model.dimensions})" if model.dimensions else ""
            raise EmbedderMismatch(
                f"This store's vectors are from {name!r} ({dimensions} dimensions), not "
                f"{model.name!r}{size}: open it with that embedder, or change it "
                "with `continuum reindex --embedder NAME` or memory.reindex(embedder)."
            )

    async def follow(self) -> None:
        """Notice that another process has changed the store's embedder."""
        recorded = await self._recorded()
        if self.model is None or recorded is None or self.model.made(recorded):
            return
        if self._automatic:
            self._use_recorded(recorded)
        else:
            self._give_up(EmbedderMismatch())

    def _give_up(self, error: BaseException | None) -> None:
        if self.model is not None:
            log.warning(
                "the embedder cannot be used, so search is by keyword only",
                error,
                embedder=self.model.name,
            )
            self.use(None)
            self.failing = True

    async def ready(self) -> Model | None:
        """The model, once its files are here. Without them it is given up, with one warning."""
        model = self.model
        if model is not None and not self._ready:
            try:
                await model.fetch()
                if await self._measure(model):
                    await self._claim(model)
                    await self._note_measures(model)
                    self._ready = self._ready or model is self.model
            except (EmbedderFault, EmbedderMismatch) as error:
                if model is self.model:
                    self._give_up(error.__cause__ or error)
        return self.model if self._ready else None

    async def _measure(self, model: Model) -> bool:
        """A server that is down at first use is not given up, but asked again after a pause.

        One that hangs holds up its callers for as long as a query may take, and then no more.
        """
        if model.dimensions or await self._recall_measures(model):
            return True
        if self._measuring is None or self._measuring.done():
            if time.monotonic() < self._measure_at:
                return False
            self._measuring = asyncio.create_task(self._take_measures(model))
            self._measure_until = time.monotonic() + (model.query_timeout or math.inf)
        measuring = self._measuring
        left = self._measure_until - time.monotonic()
        await asyncio.wait([measuring], timeout=None if left == math.inf else max(0, left))
        if not measuring.done():
            self._note(model, EmbedderFault())
        return bool(model.dimensions)

    async def _take_measures(self, model: Model) -> None:
        try:
            await model.measure()
        except EmbedderFault as fault:
            self._measure_at = time.monotonic() + self._settings.retry_interval
            self._note(model, fault)

    async def _recall_measures(self, model: Model) -> bool:
        """Take an endpoint's measures from the store, which spares each process one request."""
        noted = await self._shared.sql.meta.get(_MEASURES) if model.query_timeout else None
        if noted is None:
            return False
        identity, floor = json.loads(noted)
        if not model.made(identity) or identity != await self._recorded():
            return False
        model.dimensions, model.floor = json.loads(identity)[1], floor
        self._measures_noted = model
        return True

    async def _note_measures(self, model: Model) -> None:
        if model.query_timeout and self._measures_noted is not model:
            await self._shared.sql.meta.set(_MEASURES, json.dumps([model.identity, model.floor]))
            self._measures_noted = model

    def _note(self, model: Model, fault: EmbedderFault) -> None:
        self._counters["embedder_failures"] += 1
        if model is self.model:
            if not self.failing:
                log.warning("the embedder failed; keywords still work", fault.__cause__)
            self.failing = True

    async def _embed(
        self, model: Model, texts: Sequence[str], *, queries: bool = False
    ) -> "Matrix | None":
        try:
            matrix = await model.embed(texts, queries=queries)
        except EmbedderFault as fault:
            self._note(model, fault)
            return None
        self.failing = bool(self._failed)
        return matrix

    async def warm_up(self) -> None:
        """Load the model in a thread, while a new process imports search and reads its index."""
        if self._searched_before and not self._ready and (model := await self.ready()):
            model.warm_up()

    @asynccontextmanager
    async def expecting(self, text: str) -> AsyncIterator[None]:
        """Embed a query while the block does its other work. `query` then takes that vector."""
        if text:
            await self.warm_up()
        if not text or text in self._asking or self.model is None or not self.model.loaded:
            yield
            return
        task = self._asking[text] = asyncio.create_task(self._query(text))
        try:
            await asyncio.sleep(0)  # the task hands the text to its thread
            yield
        finally:
            if self._asking.get(text) is task:
                del self._asking[text]
                if not task.cancel() and not task.cancelled():
                    task.exception()  # nobody came to need the vector

    async def query(self, text: str) -> "Matrix | None":
        expected = self._asking.pop(text, None)
        return await (self._query(text) if expected is None else expected)

    async def recent_query(self, text: str) -> "Matrix | None":
        """`query`, unless a search has just embedded the same text."""
        known = None if self.model is None else self.model.queries.get(digest(text))
        return await self.query(text) if known is None else known

    async def _query(self, text: str) -> "Matrix | None":
        model = await self.ready()
        if model is None or not await self._reads(model, text):
            return None
        matrix = await self._embed(model, [text], queries=True)
        return None if matrix is None or model is not self.model else matrix[0]

    async def _reads(self, model: Model, text: str) -> bool:
        try:
            return await model.reads(text)
        except EmbedderFault as fault:
            self._note(model, fault)
            return False

    async def comparable(
        self, records: Sequence[Record], wait: float | None = None
    ) -> "list[Matrix | None]":
        """Vectors to compare with one another: none for a text that the model cannot read."""
        found = await self.vectors(records, wait=wait)
        model = self.model
        for place, record in enumerate(records):
            if model and found[place] is not None and not await self._reads(model, record.text):
                found[place] = None
        return found

    async def vectors(
        self,
        records: Sequence[Record],
        *,
        make: bool = True,
        only: Model | None = None,
        wait: float | None = None,
    ) -> "list[Matrix | None]":
        """Vectors for records of one namespace. Without `make`, only those that exist.

        With `only`, there are none once a reindex has replaced that model. With `wait`, those that
        take longer than so many seconds to make are None, and are finished in the background.
        """
        model = await self.ready()
        if model is None or not records or only not in (None, model):
            return [None] * len(records)
        if not make:
            blobs = await self._find(model, records)
        elif wait is None:
            blobs = await self._provide_all(model, records)
        else:
            blobs = await self._provide_within(model, records, wait)
        return stored.unpack([blobs.get(digest(r.text)) for r in records], model.dimensions)

    def anticipate(self, namespace: str, texts: Sequence[str]) -> None:
        """Start on the vectors of texts that are about to be stored, if the model is loaded.

        The next search then finds them in the cache, and the background saves many in one commit.
        """
        model = self.model
        if model is None or not (model.loaded and self._ready) or self.failing or self._stopping:
            return
        if len(texts) > _CALL or len(self._early) > _MOST_EARLY:
            return
        keyed = {(namespace, digest(text)): text for text in texts}
        wanted = {k: t for k, t in keyed.items() if k not in self._cache and k not in self._early}
        if wanted:
            task = asyncio.create_task(self._make_early(model, namespace, wanted))
            early = _Early(task, time.monotonic() + self._settings.vector_wait)
            self._early.update(dict.fromkeys(wanted, early))
            task.add_done_callback(partial(self._made_early, list(wanted)))

    async def _make_early(self, model: Model, namespace: str, texts: dict[_Text, str]) -> None:
        made = await self.make(model, namespace, {name: text for (_, name), text in texts.items()})
        if model is self.model:
            self._cache.update({(namespace, name): blob for name, blob in made.items()})

    def _made_early(self, keys: list[_Text], task: asyncio.Task[None]) -> None:
        for key in keys:
            del self._early[key]

    async def _wait_for_early(self, records: Sequence[Record]) -> None:
        keys = ((record.namespace, digest(record.text)) for record in records)
        if running := set(filter(None, map(self._early.get, keys))):
            left = max(each.until for each in running) - time.monotonic()
            await asyncio.wait([each.task for each in running], timeout=max(0, left))

    @property
    def overdue(self) -> bool:
        """Whether vectors are still being made that a caller has given up waiting for."""
        return bool(self._overdue)

    async def _provide_all(self, model: Model, records: Sequence[Record]) -> dict[str, bytes]:
        blobs: dict[str, bytes] = {}
        for start in range(0, len(records), BATCH):
            async with self._making:
                blobs |= await self._provide(model, records[start : start + BATCH])
        return blobs

    async def _provide_within(
        self, model: Model, records: Sequence[Record], wait: float
    ) -> dict[str, bytes]:
        found = await self._find(model, records)
        # A record may share another's vector, and must then still be taken out of the queue.
        flag = Todo.EMBED.value
        waiting = [
            r for r in records if digest(r.text) not in found or (r.durable and r.state.todo & flag)
        ]
        # New work would only queue behind the overdue, and a hung embedder would pile it up.
        if not waiting or self._overdue or self._stopping:
            return found
        making = asyncio.create_task(self._provide_all(model, waiting))
        try:
            await asyncio.wait([making], timeout=wait)
        finally:
            if not making.done():
                self._overdue.add(making)
                making.add_done_callback(self._finished_late)
        return found | making.result() if making.done() else found

    def _finished_late(self, making: "asyncio.Task[dict[str, bytes]]") -> None:
        self._overdue.discard(making)
        if not making.cancelled() and (error := making.exception()) is not None:
            log.warning("vectors could not be made, and their entries stay in the queue", error)

    async def _find(self, model: Model, records: Sequence[Record]) -> dict[str, bytes]:
        if self._early:
            await self._wait_for_early(records)
        namespace, found, unknown = records[0].namespace, {}, []
        for record in records:
            name = digest(record.text)
            blob = self._cache.get((namespace, name)) if model is self.model else None
            if blob is None:
                unknown.append(record)
            else:
                found[name] = blob
        return found | await stored.find(self._shared, model, unknown) if unknown else found

    async def _provide(self, model: Model, records: Sequence[Record]) -> dict[str, bytes]:
        namespace = records[0].namespace
        found = await self._find(model, records)
        texts = {digest(record.text): record.text for record in records}
        lacking = {n: t for n, t in texts.items() if n not in found and self._due(namespace, n)}
        made = await self.make(model, namespace, lacking)
        if model is self.model:
            self._cache.update({(namespace, name): blob for name, blob in made.items()})
        found |= made
        unsaved = [
            (record, found[name])
            for record in records
            if (name := digest(record.text)) in found
            and (name in made or record.state.todo & Todo.EMBED.value)
        ]
        if model is self.model:
            with suppress(TierUnavailable):  # they stay flagged, and are saved by a later pass
                await stored.save(self._shared, model, unsaved, live=True)
                self._shared.changed([record for record, _ in unsaved])
        return found

    def _due(self, namespace: str, name: str) -> bool:
        return self._failed.get((namespace, name), (0, 0.0))[1] <= time.monotonic()

    async def make(self, model: Model, namespace: str, texts: dict[str, str]) -> dict[str, bytes]:
        """Vectors by digest. If a batch fails, its texts are tried one by one."""
        try:
            pieces = dict(zip(texts, await model.cut(list(texts.values())), strict=True))
        except EmbedderFault as fault:
            self._note(model, fault)
            return {}
        made = await self._make_all(model, pieces) if len(pieces) > 1 else {}
        failures = 0
        for name in [] if made else pieces:
            if failures < _FAILURES_IN_A_ROW:
                made |= await self._make_all(model, {name: pieces[name]})
                if name in made:
                    failures = 0
                    continue
                failures += 1
                if model is not self.model:  # a reindex must not pause the model in use
                    continue
                tries = self._failed.get((namespace, name), (0, 0.0))[0]
                pause = min(
                    _LONGEST_PAUSE, self._settings.retry_interval * (2 ** min(tries, 20) - 1)
                )
                self._failed[namespace, name] = (tries + 1, time.monotonic() + pause)
        for name in made if self._failed else ():
            self._failed.pop((namespace, name), None)
        self.failing = self.failing and bool(self._failed or not made)
        self._counters["embedded"] += len(made)
        return made

    async def _make_all(self, model: Model, pieces: dict[str, Cut]) -> dict[str, bytes]:
        texts = [piece for each in pieces.values() for piece in each.texts]
        rows = b""
        for start in range(0, len(texts), _CALL):
            part = texts[start : start + _CALL]
            matrix = None if self._stopping else await self._embed(model, part)
            if matrix is None:
                return {}
            rows += stored.pack(matrix)
        made, start = {}, 0
        for name, each in pieces.items():
            end = start + 2 * model.dimensions * len(each.texts)
            own = rows[start:end]
            made[name] = own if each.has_whole else stored.mean(own, model.dimensions) + own
            start = end
        return made

    async def embed_waiting(self, namespace: str) -> int:
        if self.model is None:
            return 0
        waiting = await self._shared.waiting(namespace, Todo.EMBED, BATCH + len(self._failed))
        now = self._shared.sql.clock()
        if lapsed := [Reclaim(r) for r, _ in waiting if r.durable and settled(r, now) is not r]:
            # No move can clear their flags, so they would stay at the head of the queue.
            await self._shared.sql.commit(Batch(namespace, tuple(lapsed)), {})
            return len(lapsed)
        if self._failed:  # a text that no longer waits must not keep the embedder marked as failing
            names = {(namespace, digest(record.text)) for record, _ in waiting}
            for key in [k for k in self._failed if k[0] == namespace and self._due(*k)]:
                if key not in names:
                    del self._failed[key]
        records = [r for r, _ in waiting if self._due(namespace, digest(r.text))][:BATCH]
        if not records:
            return 0
        return sum(matrix is not None for matrix in await self.vectors(records))

    async def catch_up(self) -> None:
        """Embed what waits in the namespaces that this process has written to."""
        namespaces, self.pending = self.pending, set()
        try:
            while namespaces and not self._stopping:
                for namespace in list(namespaces):
                    if self._stopping or not await self.embed_waiting(namespace):
                        namespaces.discard(namespace)
                        if self.failing and self.model is not None and not self._ready:
                            self.pending.add(namespace)
                    await asyncio.sleep(0)
        finally:
            self.pending |= namespaces | {namespace for namespace, _ in self._failed}

    def forget(self, namespace: str) -> None:
        if self.model is not None:
            self.model.queries.clear()
        for (holder, _), early in self._early.items():
            if holder == namespace:
                early.task.cancel()
        for cache in (self._cache, self._failed):
            for key in [key for key in cache if key[0] == namespace]:
                del cache[key]

    @property
    def stopping(self) -> bool:
        return self._stopping

    def stop(self) -> None:
        self._stopping = True

    async def wind_up(self) -> None:
        """End the work that callers have stopped waiting for. Its entries stay in the queue."""
        tasks = [*self._overdue, *filter(None, [self._measuring])]
        tasks += [early.task for early in self._early.values()]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)

    def close(self) -> None:
        if self.model is not None:
            self.model.close()
