"""Embeds a whole store, and changes its model once every entry has the new vectors."""

from collections.abc import Callable

from continuum.model.ageing import FINDABLE
from continuum.model.errors import InvalidInput, TierUnavailable
from continuum.model.record import digest
from continuum.search.embedding import stored
from continuum.search.embedding.embedders import EmbedderChoice
from continuum.search.embedding.renewal import Renewal
from continuum.search.embedding.runner import EmbedderFault, Model
from continuum.search.embedding.service import BATCH, Embedding
from continuum.stores.shared import SharedStores

Progress = Callable[[int, int], object]


async def reindex(
    shared: SharedStores, embedding: Embedding, choice: EmbedderChoice, progress: Progress | None
) -> int:
    """Vectors are saved batch by batch beside the old ones, so a second call resumes."""
    current = isinstance(choice, str) and choice == "auto"
    model = embedding.model if current else None if choice is None else embedding.load(choice)
    if model is None:
        raise InvalidInput("embedder must be named, since there is none to reindex with.")
    work = _Reindex(shared, embedding, model)
    try:
        await _prepare(model)
        if current and await embedding.ready() is not model:
            raise TierUnavailable("The store's embedder has changed: run the reindex again.")
        await work.run(progress)
        if not current:
            await shared.sql.meta.set("embedder", model.identity)
            embedding.use(model)
            await work.run(None)  # drafts, and what was written or edited meanwhile
        work.made += await Renewal(shared, embedding).run(model)
    finally:
        if model is not embedding.model:
            model.close()
    if not current:
        for namespace in await shared.sql.namespaces.all():
            await shared.sql.holdings.drop_other_vectors(namespace, model.identity)
    return work.made


async def _prepare(model: Model) -> None:
    try:
        await model.fetch()
        await model.measure()
    except EmbedderFault as fault:
        # No memory text has reached the embedder yet, so its message is safe to show.
        cause = fault.__cause__
        raise TierUnavailable(
            f"The embedder {model.name!r} cannot be used: {str(cause) or type(cause).__name__}"
        ) from None


class _Reindex:
    def __init__(self, shared: SharedStores, embedding: Embedding, model: Model) -> None:
        self._shared = shared
        self._embedding = embedding
        self._model = model
        self._done: set[tuple[str, int]] = set()  # ids and versions
        self.made = 0

    async def run(self, progress: Progress | None) -> None:
        namespaces = await self._shared.sql.namespaces.all()
        work = {namespace: await self._ids(namespace) for namespace in namespaces}
        total, done = sum(map(len, work.values())), 0
        for namespace, ids in work.items():
            for start in range(0, len(ids), BATCH):
                await self._embed(namespace, page := ids[start : start + BATCH])
                done += len(page)
                if progress is not None:
                    progress(done, total)

    async def _ids(self, namespace: str) -> list[str]:
        sql, ids = self._shared.sql, await self._shared.draft_ids(namespace)
        for owner in await sql.namespaces.owners(namespace):
            ids += await sql.holdings.at_heats(namespace, owner, [*FINDABLE])
        return list(dict.fromkeys(ids))

    async def _embed(self, namespace: str, ids: list[str]) -> None:
        shared, model = self._shared, self._model
        live = model is self._embedding.model
        slots, _ = await shared.look(namespace, ids)
        records = [
            record
            for slot in slots.values()
            for record in slot.records
            # Redis has room for one model's vectors, so drafts wait for the change.
            if record.index and (live or record.durable)
            if (record.id, record.version) not in self._done
        ]
        if not records:
            return
        found = await stored.find(shared, model, records)
        lacking = {name: r.text for r in records if (name := digest(r.text)) not in found}
        made = await self._embedding.make(model, namespace, lacking)
        found |= made
        pairs = [(r, found[name]) for r in records if (name := digest(r.text)) in found]
        await stored.save(shared, model, pairs, live=live)
        if len(made) < len(lacking):
            raise TierUnavailable(
                f"The embedder {model.name!r} failed on {len(lacking) - len(made)} entries: "
                "run the reindex again to resume."
            )
        self._done.update((record.id, record.version) for record in records)
        self.made += sum(digest(record.text) in made for record in records)
