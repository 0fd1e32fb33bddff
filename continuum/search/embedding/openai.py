"""Embeddings from any endpoint that speaks OpenAI's protocol."""

import base64
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from continuum.model.errors import InvalidInput
from continuum.search.embedding.prefixes import required_by
from continuum.support.openai_client import EndpointError, OpenAIClient, Reply, setting

# The limits are in tokens. No token is shorter than a byte, so bytes keep within them.
_TEXT_BYTES = 8191
_REQUEST_BYTES = 300_000
_REQUEST_TEXTS = 2048
_PATIENCE = 30.0  # seconds of waiting in one call
_QUERY_PATIENCE = 1.0  # a search would rather go by keyword
_TOO_MUCH = re.compile(r"token|length|batch|too (long|large|many)", re.IGNORECASE)
# llama.cpp's words. They are stricter, since a 500 is more often a fault that passes.
_TOO_MUCH_TO_RUN = re.compile(r"too (large|big)|batch size|context size", re.IGNORECASE)


def _too_much(reply: Reply) -> bool:
    """Other servers have lower limits than OpenAI, and tell of them only by refusing."""
    if reply.status_code in (400, 422):
        return _TOO_MUCH.search(reply.text) is not None
    if reply.status_code == 500:
        return _TOO_MUCH_TO_RUN.search(reply.text) is not None
    return reply.status_code == 413


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        clipped = text.encode()[:_TEXT_BYTES] or b" "  # an empty input is refused
        if len(batch) == _REQUEST_TEXTS or size + len(clipped) > _REQUEST_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(clipped.decode(errors="ignore"))
        size += len(clipped)
    if batch:
        yield batch


def _vectors(data: list[dict[str, Any]], count: int) -> list[Any]:
    import numpy as np

    by_place = {item.get("index", place): item["embedding"] for place, item in enumerate(data)}
    if by_place.keys() != set(range(count)):
        raise EndpointError(f"the endpoint did not give one vector for each of {count} texts.")
    return [
        np.frombuffer(base64.b64decode(vector), "<f4") if isinstance(vector, str) else vector
        for _, vector in sorted(by_place.items())
    ]


class OpenAIEmbedder:
    dimensions = 0
    query_timeout = _QUERY_PATIENCE

    def __init__(self, model: str) -> None:
        url, key = setting("BASE_URL"), setting("API_KEY")
        # A store remembers its model, so a missing variable must not send a local one's text away.
        if not url and not model.startswith("text-embedding-"):
            raise InvalidInput(f"Set OPENAI_BASE_URL to the endpoint that serves {model!r}.")
        self._client = OpenAIClient("embeddings", url, key)
        self.name = f"openai:{model}"
        self._model = model
        self.prefixes = required_by(model)

    @property
    def symmetric(self) -> bool:
        """Whether a text has the same vector as a query and as a document."""
        return self.prefixes.query == self.prefixes.document

    def embed(self, texts: Sequence[str]) -> list[Any]:
        return self._embed(self.prefixes.document, texts, _PATIENCE)

    def embed_queries(self, texts: Sequence[str]) -> list[Any]:
        return self._embed(self.prefixes.query, texts, _QUERY_PATIENCE)

    def _embed(self, prefix: str, texts: Sequence[str], patience: float) -> list[Any]:
        deadline = time.monotonic() + patience
        batches = _batches([prefix + text for text in texts])
        return [row for batch in batches for row in self._request(batch, deadline)]

    def _request(self, texts: list[str], deadline: float) -> list[Any]:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        reply = self._client.post(body, deadline, is_final=_too_much)
        status = reply.status_code
        if reply.is_success:
            return _vectors(reply.json()["data"], len(texts))
        if _too_much(reply):
            if half := len(texts) // 2:
                return self._request(texts[:half], deadline) + self._request(texts[half:], deadline)
            if len(texts[0]) > 100:
                return self._request([texts[0][: len(texts[0]) // 2]], deadline)
        raise EndpointError(f"the endpoint answered {status} {reply.reason_phrase}.")

    def close(self) -> None:
        self._client.close()
