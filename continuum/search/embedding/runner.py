"""Runs an embedder off the event loop, with a deadline, and checks what comes back."""

import asyncio
import inspect
import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from cachetools import LRUCache

from continuum.model.record import digest
from continuum.search.embedding import chunks, prefixes, scripts
from continuum.search.embedding.embedders import Embedder
from continuum.support.threads import Threads, in_daemon_thread

if TYPE_CHECKING:
    import numpy as np

    Matrix = np.ndarray[Any, np.dtype[np.float32]]

_SURELY_READ = 1000  # characters, by a model that does not say what it reads
_TINY = 100  # bytes: a text that every model reads whole
_CUT_INLINE = 2000  # characters, whose tokens are counted sooner than a thread starts
_QUERIES_KEPT = 512
_REMOTE_THREADS = 16
_PREFIXED = "prefixed"
_MOMENT = 0.0005  # the longest that the event loop waits for a thread
_UNRELATED = (
    "The invoice for March is still unpaid.",
    "Glaciers carve deep valleys over thousands of years.",
    "She plays the cello on Sunday evenings.",
    "Restart the router if the light turns orange.",
    "Add two eggs and whisk until smooth.",
    "The goalkeeper was sent off before half time.",
    "Parliament votes on the treaty next week.",
    "My knee hurts when I climb stairs.",
)
# How far the floor lies from a model's usual cosine of unrelated texts towards 1. It puts
# MiniLM's at about 0.3.
_FLOOR_SHARE = 0.28


class EmbedderFault(Exception):
    """An embedder failed. The cause may quote memory text, so only its type is ever logged."""


def _mean_cosine(matrix: "Matrix") -> float:
    pairs = len(matrix) * (len(matrix) - 1)
    return (float((matrix @ matrix.T).sum()) - len(matrix)) / pairs


class Model:
    def __init__(self, embedder: Embedder, timeout: float, *, owned: bool = False) -> None:
        self.embedder = embedder
        self._owned = owned
        self.name = embedder.name
        self.dimensions = int(embedder.dimensions)
        self.floor: float | None = getattr(embedder, "floor", None)
        self._timeout = timeout
        self._quick = False
        self.loaded = False  # whether it has made a vector
        # The message that a turn searches for is the one that it then stores. By digest.
        self.queries: LRUCache[str, Matrix] = LRUCache(_QUERIES_KEPT)
        self._reads: dict[str, bool] = {}  # by script
        self._fetched: Future[None] | None = None
        # How long a search waits for a query's vector, if the embedder sets a limit of its own.
        self.query_timeout: float | None = getattr(embedder, "query_timeout", None)
        # Two threads, so that a query does not queue behind a batch. Queries that have a limit
        # must not use it up waiting for one another.
        threads = 2 if self.query_timeout is None else _REMOTE_THREADS
        self._threads = Threads(threads, "continuum-embed")

    @property
    def identity(self) -> str:
        """What the store records, and files its vectors under."""
        return json.dumps([self.name, self.dimensions, *self._marks])

    @property
    def _marks(self) -> list[str]:
        used = getattr(self.embedder, "prefixes", None)
        return [_PREFIXED] if isinstance(used, prefixes.Prefixes) and any(used) else []

    def match(self, recorded: str) -> None:
        """Go without prefixes in a store whose vectors were made so. A reindex brings them in."""
        name, _, *marks = json.loads(recorded)
        if name == self.name and self._marks and not marks:
            cast("Any", self.embedder).prefixes = prefixes.NONE

    def made(self, recorded: str) -> bool:
        """Whether the vectors filed under an identity are this model's, as far as is known."""
        name, dimensions, *marks = json.loads(recorded)
        return name == self.name and self.dimensions in (0, dimensions) and marks == self._marks

    async def measure(self) -> None:
        """Learn the dimensions and the floor of a model that does not state them."""
        if self.dimensions:
            return
        matrix = await self.embed(_UNRELATED)
        usual = _mean_cosine(matrix)
        self.dimensions = matrix.shape[1]
        if self.floor is None:
            self.floor = usual + _FLOOR_SHARE * (1 - usual)

    async def fetch(self) -> None:
        """Get the model's files, if it has any."""
        fetch = getattr(self.embedder, "fetch", None)
        if fetch is None:
            return
        if self._fetched is None:
            self._fetched = in_daemon_thread(fetch)
        waiting = asyncio.wrap_future(self._fetched)
        try:
            await asyncio.wait([waiting], timeout=self._timeout)
            error = waiting.exception() if waiting.done() else TimeoutError()
        finally:
            waiting.cancel()
        if error is not None:
            raise EmbedderFault from error

    def warm_up(self) -> None:
        """Load the model in a thread, if it has a `preload`. A fault shows at its first use."""
        if not self.loaded and (load := getattr(self.embedder, "preload", None)) is not None:
            self._threads.submit(load)

    async def cut(self, texts: Sequence[str]) -> list[chunks.Cut]:
        """What to embed of each text."""
        fits = getattr(self.embedder, "fits", lambda text: len(text) <= _SURELY_READ)

        def cut_all() -> list[chunks.Cut]:
            return [chunks.cut(text, fits) for text in texts]

        if all(len(text.encode()) <= _TINY for text in texts):
            return [chunks.Cut([text], has_whole=True) for text in texts]
        try:
            if self.loaded and sum(map(len, texts)) <= _CUT_INLINE:
                return cut_all()
            # In a thread, since counting tokens may first have to load the model.
            return await asyncio.wrap_future(self._threads.submit(cut_all))
        except Exception as error:  # the embedder is the user's code, and may raise anything
            raise EmbedderFault from error

    async def reads(self, text: str) -> bool:
        """Whether the model can read the script that a text is in.

        One that cannot finds all texts in that script alike, so it is tried on unrelated ones.
        """
        script = scripts.of(text)
        if script is None or self.floor is None or getattr(self.embedder, "lexical", False):
            return True
        if script not in self._reads:
            matrix = await self.embed(scripts.UNRELATED[script], queries=True)
            self._reads[script] = _mean_cosine(matrix) < self.floor
        return self._reads[script]

    async def embed(self, texts: Sequence[str], *, queries: bool = False) -> "Matrix":
        """Unit vectors, one row a text. A text that was lately a query is not embedded again."""
        import numpy as np

        if queries:
            matrix = await self._embed(texts, queries=True)
            if getattr(self.embedder, "symmetric", not hasattr(self.embedder, "embed_queries")):
                self.queries.update(zip(map(digest, texts), matrix, strict=True))
            return matrix
        known = [self.queries.get(digest(text)) for text in texts] if self.queries else []
        if all(vector is None for vector in known):
            return await self._embed(texts, queries=False)
        lacking = [text for text, vector in zip(texts, known, strict=True) if vector is None]
        made = iter(await self._embed(lacking, queries=False) if lacking else ())
        return np.stack([next(made) if vector is None else vector for vector in known])

    async def _embed(self, texts: Sequence[str], *, queries: bool) -> "Matrix":
        import numpy as np

        embed, timeout = self.embedder.embed, self._timeout
        if queries:
            embed = getattr(self.embedder, "embed_queries", embed)
            timeout = min(timeout, self.query_timeout or timeout)
        try:
            made = await self._call(embed, list(texts), timeout)
            matrix = np.asarray(made, np.float32)
        except Exception as error:  # the embedder is the user's code, and may raise anything
            raise EmbedderFault from error
        width = self.dimensions or max(1, matrix.size // len(texts))
        if matrix.shape != (len(texts), width) or not np.isfinite(matrix).all():
            raise EmbedderFault from ValueError()
        self.loaded = True
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
        unit: Matrix = matrix / np.maximum(lengths, np.float32(1e-12))
        return unit

    async def _call(
        self, embed: Callable[[list[str]], Any], texts: list[str], timeout: float
    ) -> Any:
        if inspect.iscoroutinefunction(embed):
            async with asyncio.timeout(timeout):
                return await embed(texts)
        started, running = time.perf_counter(), self._threads.submit(embed, texts)
        if self._quick and len(texts) == 1:
            # Going through the event loop would take longer than such a model does.
            with suppress(TimeoutError):
                if not inspect.isawaitable(made := running.result(_MOMENT)):
                    return made
        async with asyncio.timeout(timeout):
            made = await asyncio.wrap_future(running)
            if len(texts) == 1:
                self._quick = time.perf_counter() - started < 2 * _MOMENT
            return await made if inspect.isawaitable(made) else made

    def close(self) -> None:
        self._threads.shutdown(wait=False)  # a search may still wait for what is queued
        if self._owned and (close := getattr(self.embedder, "close", None)) is not None:
            close()
