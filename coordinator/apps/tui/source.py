"""What the browser lists: the order of all rows at once, and their entries a page at a time."""

from dataclasses import dataclass, field

from continuum import ContinuumMemory, Entry, Hit
from coordinator.admin.browsing import Browsing

MOST_HITS = 200
_MOST_LOADED = 1000


@dataclass(frozen=True, slots=True)
class View:
    query: str = ""
    archive: bool = False
    cold: bool = False  # whether a search is made with `all_tiers`


@dataclass(slots=True)
class Rows:
    """`loaded` has None for an entry that went after the order was read."""

    ids: list[str] = field(default_factory=list)
    loaded: dict[str, Entry | None] = field(default_factory=dict)
    hits: dict[str, Hit] = field(default_factory=dict)

    def place_of(self, entry_id: str | None, otherwise: int) -> int:
        try:
            return self.ids.index(entry_id or "")
        except ValueError:
            return max(0, min(otherwise, len(self.ids) - 1))


class Source:
    """Browsing counts no reads, so it changes nothing about what is kept or forgotten."""

    def __init__(self, memory: ContinuumMemory) -> None:
        self._memory = memory
        self._browsing = Browsing(memory)

    @property
    def degraded(self) -> tuple[str, ...]:
        return self._browsing.degraded

    async def rows(self, view: View) -> Rows:
        if view.query:
            return await self._found(view)
        return Rows(await self._browsing.newest_first(archived=view.archive))

    async def _found(self, view: View) -> Rows:
        heat = "forgotten" if view.archive else None
        found = await self._memory.search(
            view.query,
            limit=MOST_HITS,
            all_tiers=view.cold,
            archived=view.archive,
            heat=heat,
            touch=False,
        )
        hits = {self._browsing.id_of(hit.entry): hit for hit in found}
        return Rows(list(hits), {name: hit.entry for name, hit in hits.items()}, hits)

    async def load(self, rows: Rows, window: range) -> None:
        """Load the entries in `window`, and let go of others if there are many."""
        ids = rows.ids[max(0, window.start) : window.stop]
        wanted = [name for name in ids if name not in rows.loaded]
        found = await self._browsing.load(wanted)
        if len(rows.loaded) > _MOST_LOADED:
            rows.loaded = {name: rows.loaded[name] for name in ids if name in rows.loaded}
        for name in wanted:
            rows.loaded[name] = found.get(name)
