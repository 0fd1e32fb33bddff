"""Embeds a whole store, and changes its model once every entry has the new vectors."""

from collections.abc import Callable

from continuum.entry import Heat
from continuum.errors import InvalidInput, TierUnavailable
from continuum.record import Record, digest
from continuum.search import stored
from continuum.search.embedders import EmbedderChoice
from continuum.search.embedding import BATCH, Embedding
from continuum.search.model import EmbedderFault, Model
from continuum.stores.shared import SharedStores

_HEATS = [Heat.HOT.value, Heat.WARM.value, Heat.COLD.value]


async def reindex(
    shared: SharedStores,
    embedding: Embedding,
    choice: EmbedderChoice,
    progress: Callable[[int, int], object] | None,
) -> int:
    """Vectors are saved batch by batch beside the old ones, so a second call resumes."""
    current = isinstance(choice, str) and choice == "auto"
    model = await embedding.ready() if current else embedding.load(choice)
    if model is None:
        raise InvalidInput("embedder must be named, since this memory has none to reindex with.")
    try:
        await model.fetch()
    except EmbedderFault:
        raise TierUnavailable(f"The files of the embedder {model.name!r} cannot be had.") from None
    sql = shared.sql
    work = {name: await _ids(shared, name) for name in await sql.column("namespaces", bulk=True)}
    total, done, made = sum(map(len, work.values())), 0, 0
    for namespace, ids in work.items():
        for start in range(0, len(ids), BATCH):
            page = ids[start : start + BATCH]
            made += await _embed(shared, embedding, model, namespace, page, live=current)
            done += len(page)
            if progress is not None:
                progress(done, total)
    if not current:
        await sql.driver.execute("set_meta", "embedder", model.identity)
        embedding.use(model)
        for namespace, ids in work.items():
            late = sorted(set(await _ids(shared, namespace)).difference(ids))
            made += await _embed(shared, embedding, model, namespace, late, live=True)
            await sql.driver.execute("drop_other_models", namespace, model.identity)
    return made


async def _ids(shared: SharedStores, namespace: str) -> list[str]:
    ids = await shared.draft_ids(namespace)
    for owner in await shared.sql.column("owners", namespace, bulk=True):
        ids += await shared.sql.column("owned", namespace, owner, _HEATS, bulk=True)
    return list(dict.fromkeys(ids))


async def _embed(
    shared: SharedStores,
    embedding: Embedding,
    model: Model,
    namespace: str,
    ids: list[str],
    *,
    live: bool,
) -> int:
    slots, _ = await shared.look(namespace, ids)
    records: list[Record] = [r for slot in slots.values() for r in slot.records if r.index]
    if not records:
        return 0
    found = await stored.find(shared, model, records)
    lacking = {name: r.text for r in records if (name := digest(r.text)) not in found}
    made = await embedding.make(model, namespace, lacking)
    found |= made
    pairs = [(r, found[name]) for r in records if (name := digest(r.text)) in found]
    await stored.save(shared, model, pairs, live=live or model is embedding.model)
    if len(made) < len(lacking):
        raise TierUnavailable(
            f"The embedder {model.name!r} failed on {len(lacking) - len(made)} entries: "
            "run the reindex again to resume."
        )
    return sum(digest(record.text) in made for record in records)
