"""Chroma as a vector index: a server, or its engine in this process on a temporary folder."""

import os
import uuid
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from continuum.model.errors import InvalidInput, MissingExtra
from continuum.search.vectors.exact import Floats
from continuum.search.vectors.external import ExternalIndex
from continuum.support.threads import Threads

try:
    import chromadb
    from chromadb.config import DEFAULT_DATABASE, DEFAULT_TENANT, Settings
except ImportError:
    raise MissingExtra("The Chroma vector index", "chroma") from None

_GRAPH_BYTES = 200  # for each vector, in Chroma's HNSW graph
_CLOUD, _CLOUD_RESULTS = ".trychroma.com", 300  # it refuses a query that asks for more


def _settings() -> Settings:
    return Settings(anonymized_telemetry=False, chroma_otel_collection_endpoint="")


class Chroma:
    """The link of one open memory. It is open while any of its indexes has a collection."""

    def __init__(self, url: str | None) -> None:
        if url is not None and not url.startswith(("http://", "https://")):
            raise InvalidInput("The setting vector_index needs an http(s) URL after 'chroma:'.")
        self.url = url
        self.is_cloud = (urlsplit(url or "").hostname or "").endswith(_CLOUD)
        self.thread = Threads(1, "continuum-chroma")
        self._client: Any = None
        self._closing = ExitStack()
        self._collections: set[str] = set()

    def index(self, dimensions: int) -> ExternalIndex:
        return ExternalIndex(_Collection(self, dimensions), self.thread)

    def _connect(self) -> Any:
        if self.url is None:
            # Chroma's client in memory is one for the whole process, and may be the application's.
            folder = self._closing.enter_context(TemporaryDirectory(prefix="continuum-chroma-"))
            return chromadb.PersistentClient(folder, _settings())
        parts = urlsplit(self.url)
        secure = parts.scheme == "https"
        key = os.environ.get("CHROMA_API_KEY")
        return chromadb.HttpClient(
            self.url,
            parts.port or (443 if secure else 80),
            secure,
            headers={"x-chroma-token": key} if key else None,
            settings=_settings(),
            tenant=os.environ.get("CHROMA_TENANT") or DEFAULT_TENANT,
            database=os.environ.get("CHROMA_DATABASE") or DEFAULT_DATABASE,
        )

    def create(self, name: str) -> Any:
        if self._client is None:
            self._client = self._connect()
            self._closing.callback(self._client.close)
        collection = self._client.get_or_create_collection(
            name, configuration={"hnsw": {"space": "ip"}}, embedding_function=None
        )
        self._collections.add(name)
        return collection

    def delete(self, name: str) -> None:
        self._collections.remove(name)
        try:
            self._client.delete_collection(name)
        finally:
            if not self._collections:
                self._client = None
                self._closing.close()


class _Collection:
    engine = "Chroma"
    faults = (Exception,)  # its client raises a bare `Exception` or `ValueError` for many of them

    def __init__(self, link: Chroma, dimensions: int) -> None:
        self.point_bytes = 0 if link.url else 4 * dimensions + _GRAPH_BYTES
        self._link = link
        self._name = f"continuum-{uuid.uuid4().hex}"
        self._collection: Any = None

    def add(self, numbers: list[int], vectors: Floats) -> None:
        if self._collection is None:
            self._collection = self._link.create(self._name)
        self._collection.upsert(list(map(str, numbers)), vectors)

    def remove(self, numbers: list[int]) -> None:
        if self._collection is not None:
            self._collection.delete(list(map(str, numbers)))

    def nearest(self, query: Floats, limit: int) -> list[tuple[int, float]]:
        if self._link.is_cloud:
            limit = min(limit, _CLOUD_RESULTS)
        found = self._collection.query(query[None], n_results=limit, include=["distances"])
        pairs = zip(found["ids"][0], found["distances"][0], strict=True)
        return [(int(name), 1 - distance) for name, distance in pairs]

    def drop(self) -> None:
        if self._collection is not None:
            self._collection = None
            self._link.delete(self._name)
