"""Re-embeds the long entries that the first release chunked by characters, not by sentences.

Those still serve every search, until a worker or `reindex` replaces them. Nothing records which way
an entry was cut: its number of vectors tells, since cutting by sentences always gives more.
"""

import asyncio
import math

from continuum.model.ageing import ARCHIVED, FINDABLE
from continuum.model.errors import TierUnavailable
from continuum.model.record import Record, digest
from continuum.search.embedding import stored
from continuum.search.embedding.runner import EmbedderFault, Model
from continuum.search.embedding.service import CUT_BY_SENTENCES, Embedding
from continuum.stores.shared import SharedStores

_HEATS = [*FINDABLE, ARCHIVED]
_PAGE = 200
_AT_ONCE = 8  # entries that are embedded and saved together, and lost if the process ends


def former_count(text: str) -> int:
    """How many vectors the first release made: windows of 900 characters, 800 apart."""
    if len(text) <= 1000:
        return 1
    return min(math.ceil((len(text) - 900) / 800), 63) + 1


class Renewal:
    def __init__(self, shared: SharedStores, embedding: Embedding) -> None:
        self._shared = shared
        self._embedding = embedding

    async def run_if_free(self) -> int:
        """A worker's job: renew a store that needs it, unless its embedder may charge for that."""
        chosen, meta = self._embedding.model, self._shared.sql.meta
        if chosen is None or not getattr(chosen.embedder, "free", False):
            return 0
        if await meta.get(CUT_BY_SENTENCES) or not await meta.get("embedder"):
            return 0
        model = await self._embedding.ready()
        return 0 if model is None else await self.run(model)

    async def run(self, model: Model) -> int:
        """Renew every namespace, and return the number of entries. A second call resumes."""
        sql, renewed = self._shared.sql, 0
        for namespace in await sql.namespaces.all():
            for owner in await sql.namespaces.owners(namespace):
                ids = await sql.holdings.at_heats(namespace, owner, _HEATS)
                for start in range(0, len(ids), _PAGE):
                    outdated = await self._outdated(model, namespace, ids[start : start + _PAGE])
                    for at in range(0, len(outdated), _AT_ONCE):
                        renewed += await self._renew(model, outdated[at : at + _AT_ONCE])
                    if self._embedding.stopping:
                        return renewed
                    await asyncio.sleep(0)
        await sql.meta.set(CUT_BY_SENTENCES, "yes")
        return renewed

    async def _outdated(self, model: Model, namespace: str, ids: list[str]) -> list[Record]:
        sql = self._shared.sql
        counts = await sql.holdings.vector_counts(namespace, model.identity, ids)
        key_states, _ = await sql.key_states(namespace, ids, [])
        records = [key_state.durable for key_state in key_states.values() if key_state.durable]
        suspects = [
            record
            for record in records
            if counts.get((record.id, digest(record.text))) == former_count(record.text)
        ]
        try:
            cuts = await model.cut([record.text for record in suspects])
        except EmbedderFault:
            raise _failure(model) from None
        return [record for record, cut in zip(suspects, cuts, strict=True) if cut.vectors > 1]

    async def _renew(self, model: Model, records: list[Record]) -> int:
        if self._embedding.stopping:
            return 0
        texts = {digest(record.text): record.text for record in records}
        made = await self._embedding.make(model, records[0].namespace, texts)
        pairs = [(each, made[digest(each.text)]) for each in records if digest(each.text) in made]
        await stored.save(self._shared, model, pairs, live=True, remade=True)
        self._shared.changed([record for record, _ in pairs])
        if len(pairs) < len(records) and not self._embedding.stopping:
            raise _failure(model)
        return len(pairs)


def _failure(model: Model) -> TierUnavailable:
    return TierUnavailable(
        f"The embedder {model.name!r} failed on a long entry: run the reindex again to resume."
    )
