"""A checked search request, what it finds, and how a long task becomes a query."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from continuum.model import checks
from continuum.model.ageing import ARCHIVED, DISUSED, IN_USE
from continuum.model.entry import Heat
from continuum.model.filters import Filters
from continuum.model.record import Record
from continuum.search import passages
from continuum.search.embedding import chunks

LONGEST_ANSWER = 40  # characters; a longer one makes sense without its question
_LONG = 1000  # characters: about what a small model reads
_PASTED_LINES = 5
_MOST_ALIKE = 4
_NUMBER = re.compile(r"[0-9a-f]*\d[0-9a-f]*")
_ENDS = 50_000  # of a huge task, only so much at each end is read


class Claim(NamedTuple):
    """A statement that a later entry may reverse. `vector` is None without an embedder."""

    terms: frozenset[str]
    vector: Any
    said: float


class Claims:
    """Some claims, and what their last search worked out. That depends on no query's text."""

    def __init__(self, items: Sequence[Claim]) -> None:
        self.items = items
        self.compared = b""  # stands for the entries that they were compared with
        self.nearest: list[tuple[int, int, float]] = []  # a claim, such an entry, their nearness


class Query(NamedTuple):
    text: str
    filters: Filters
    limit: int = 10
    offset: int = 0
    as_of: float | None = None
    vector: Any = None  # the unit vector of the text, if the caller has it
    floor: bool = True  # whether entries that seem unrelated to the text are left out
    varied: bool = False  # whether rewordings of a better hit move down
    close: bool = True  # whether a disused entry is a hit only if it matches closely
    pool: bool = False  # whether the caller sifts the hits further: see `ranking/pool.py`
    prompt: bool = False  # with `pool`: whether they come in the order of `ranking/prompt.py`
    claims: Claims | None = None  # with `pool`: what may reverse these is found too, past `limit`
    zone: str | None = None  # the time zone of the days that it names; search fills it in

    @classmethod
    def parse(
        cls,
        text: object,
        limit: object,
        offset: object,
        as_of: object,
        all_tiers: object,
        archived: object,
        filters: Mapping[str, Any],
    ) -> "Query":
        """The arguments of `search`. A filter on heat takes all that has that heat."""
        any_heat = checks.flag("archived", archived) or filters.get("heat") is not None
        return cls(
            checks.text("query", text, checks.QUERY_BYTES),
            replace(Filters.parse(filters, Heat), archived=any_heat),
            checks.limit(limit),
            checks.whole("offset", offset),
            None if as_of is None else checks.instant("as_of", as_of),
            varied=True,
            close=not (checks.flag("all_tiers", all_tiers) or any_heat),
        )

    def strictly(self) -> "Query":
        """The query under the strict lifecycle, in which disuse hides entries."""
        if self.filters.archived:
            return self
        is_plain_search = self.varied and self.close
        heats = IN_USE if is_plain_search else IN_USE | {Heat.COLD}
        return self._replace(filters=replace(self.filters, heat=heats))

    @property
    def filtered(self) -> bool:
        """Whether the filters leave out any entry of the query's `levels`."""
        heats = self.filters.heat
        others = replace(self.filters, heat=None, archived=True)
        return others != Filters() or not (heats is None or heats >= IN_USE)

    @property
    def levels(self) -> list[str]:
        """The levels of heat that the statistics of the ranking are taken over."""
        heats = IN_USE | (frozenset(Heat) if self.filters.heat is None else self.filters.heat)
        levels = sorted(heat.value for heat in heats - {Heat.FORGOTTEN})
        if Heat.FORGOTTEN in heats:
            levels += [DISUSED, ARCHIVED] if self.filters.archived else [DISUSED]
        return levels


class Found(NamedTuple):
    """`cosine` and `coverage` do not depend on the other hits, so they compare across queries."""

    record: Record
    score: float
    why: dict[str, float]
    cosine: float | None = None  # of its nearest piece; None without a vector that can be trusted
    coverage: float = 0.0  # the share of the query's term weight that it has
    certain: bool = False  # the query is its text, key or tag, or names its day
    clues: passages.Clues = passages.NO_CLUES
    vector: Any = None  # of its whole text, in a pool
    chatter: bool = False  # in a prompt's pool: it is a turn that holds nothing worth keeping
    follows: int | None = None  # the place of the query's claim that it may reverse

    @property
    def passage(self) -> str:
        """Where it matched. A long entry is read to find that, so ask only for those you show."""
        record = self.record
        clues = self.clues if record.search_text is None else self.clues._replace(cosines=None)
        return passages.find(record.content, clues)


def trimmed(task: str) -> str:
    """A short task as it is. Of a long one, what its author wrote around what they pasted.

    Lines that look like a log's are left out. If the rest is still long, its end and its start
    are kept, since that is where people put the question.
    """
    if len(task) <= _LONG:
        return task
    if len(task) > 2 * _ENDS:
        head, tail = task[:_ENDS], task[-_ENDS:]
        task = f"{head.rpartition(chr(10))[0] or head}\n{tail.partition(chr(10))[2] or tail}"
    lines = [line.strip() for line in task.splitlines() if line.strip()]
    if len(lines) < _PASTED_LINES:
        lines = [task[start:end].strip() for start, end in chunks.sentences(task)]
    shapes = Counter(map(_shape, lines))
    written = [line for line in lines if shapes[_shape(line)] <= _MOST_ALIKE or line.endswith("?")]
    whole = "\n".join(written or lines)
    if len(whole) <= _LONG:
        return whole
    # The end comes first, so that a model which stops reading early still reads it.
    return f"{whole[-2 * _LONG // 3 :]}\n{whole[: _LONG // 3]}"


def _shape(line: str) -> str:
    """Equal for the lines of a log, which start alike but for their numbers."""
    return _NUMBER.sub("0", line[:60])[:12]
