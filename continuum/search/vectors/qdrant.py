"""Qdrant as a vector index: a server, or its client's local mode."""

import os
import uuid

from continuum.model.errors import InvalidInput, MissingExtra
from continuum.search.vectors.exact import Floats
from continuum.search.vectors.external import ExternalIndex
from continuum.support.threads import Threads

try:
    from qdrant_client import QdrantClient, models
    from qdrant_client.common.client_exceptions import QdrantException
    from qdrant_client.http.exceptions import ApiException
except ImportError:
    raise MissingExtra("The Qdrant vector index", "qdrant") from None

_UPSERT = 256


class Qdrant:
    """The link of one open memory. Its indexes share a collection, which goes with the last one."""

    def __init__(self, url: str | None) -> None:
        if url is not None and not url.startswith(("http://", "https://")):
            raise InvalidInput("The setting vector_index needs an http(s) URL after 'qdrant:'.")
        self.local = url is None
        self.client = (
            QdrantClient(":memory:")
            if url is None
            else QdrantClient(
                url=url,
                port=None,
                api_key=os.environ.get("QDRANT_API_KEY") or None,
                check_compatibility=False,  # that would be a request on the event loop
            )
        )
        self.thread = Threads(1, "continuum-qdrant")
        self._prefix = f"continuum-{uuid.uuid4().hex[:16]}"
        self._members: dict[str, set[str]] = {}

    def index(self, dimensions: int) -> ExternalIndex:
        return ExternalIndex(_Member(self, f"{self._prefix}-{dimensions}", dimensions), self.thread)

    def join(self, collection: str, dimensions: int, member: str) -> None:
        if collection not in self._members:
            if not self.client.collection_exists(collection):
                shape = models.VectorParams(size=dimensions, distance=models.Distance.DOT)
                self.client.create_collection(collection, shape)
            if not self.local:
                keyword = models.PayloadSchemaType.KEYWORD
                self.client.create_payload_index(collection, "index", keyword)
        self._members.setdefault(collection, set()).add(member)

    def leave(self, collection: str, member: str) -> None:
        members = self._members.get(collection, set())
        if members == {member}:
            del self._members[collection]
            self.client.delete_collection(collection)
        elif member in members:
            members.remove(member)
            self.client.delete(collection, _of(member))


def _of(member: str) -> models.Filter:
    match = models.MatchValue(value=member)
    return models.Filter(must=[models.FieldCondition(key="index", match=match)])


class _Member:
    """One index's points in the shared collection."""

    engine = "Qdrant"
    faults = (ApiException, QdrantException)

    def __init__(self, link: Qdrant, collection: str, dimensions: int) -> None:
        self.point_bytes = 4 * dimensions + 500 if link.local else 0
        self._link = link
        self._collection = collection
        self._dimensions = dimensions
        self._id = uuid.uuid4()

    def _point_id(self, number: int) -> str:
        return str(uuid.uuid5(self._id, str(number)))

    def add(self, numbers: list[int], vectors: Floats) -> None:
        self._link.join(self._collection, self._dimensions, self._id.hex)
        for start in range(0, len(numbers), _UPSERT):
            page = numbers[start : start + _UPSERT]
            batch = models.Batch(
                ids=[self._point_id(number) for number in page],
                vectors=vectors[start : start + _UPSERT].tolist(),
                payloads=[{"index": self._id.hex, "number": number} for number in page],
            )
            self._link.client.upsert(self._collection, batch)

    def remove(self, numbers: list[int]) -> None:
        self._link.join(self._collection, self._dimensions, self._id.hex)
        self._link.client.delete(self._collection, [self._point_id(number) for number in numbers])

    def nearest(self, query: Floats, limit: int) -> list[tuple[int, float]]:
        found = self._link.client.query_points(
            self._collection,
            query.tolist(),
            query_filter=_of(self._id.hex),
            limit=limit,
            with_payload=["number"],
        )
        return [((point.payload or {})["number"], point.score) for point in found.points]

    def drop(self) -> None:
        self._link.leave(self._collection, self._id.hex)
