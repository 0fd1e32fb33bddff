"""The `openai:` embedder, against a server on this machine that enforces the documented limits."""

import asyncio
import base64
import json
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from continuum import ContinuumMemory, EmbedderMismatch, InvalidInput, TierUnavailable
from continuum.search.embedding import openai, prefixes
from continuum.search.embedding.openai import OpenAIEmbedder
from continuum.support.openai_client import EndpointError, RateLimited
from tests.helpers import WordEmbedder, eventually, found

WORDS = WordEmbedder(dimensions=256, synonyms={"hound": "dog"})


class Handler(BaseHTTPRequestHandler):
    """Counts a token for each byte, which is the most that any tokenizer does."""

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.seen.append((time.monotonic(), self.path, self.headers["Authorization"], body))
        texts = body["input"]
        sizes = [len(text.encode()) for text in texts]
        server.keys.append(self.headers["api-key"])
        server.answering.wait()
        if max(sizes) > server.physical_batch:  # as llama.cpp words it
            message = "input is too large to process. increase the physical batch size"
            return self.reply(500, {"error": {"code": 500, "message": message}})
        if server.refusals:
            status, headers = server.refusals.pop(0)
            return self.reply(status, {"error": {"message": f"refused {texts}"}}, headers)
        if len(texts) > server.texts or max(sizes) > server.tokens or sum(sizes) > 300_000:
            return self.reply(400, {"error": {"message": "over the maximum context length"}})
        if not min(sizes):
            return self.reply(400, {"error": {"message": "empty input"}})
        data = [
            {"index": n, "embedding": server.encode(r)} for n, r in enumerate(WORDS.embed(texts))
        ]
        return self.reply(200, {"data": data[::-1][server.dropped :]})

    def reply(self, status, body, headers=()):
        payload = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(payload)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.seen, running.refusals, running.dropped = [], [], 0
        running.texts, running.tokens, running.encode = 2048, 8192, np.ndarray.tolist
        running.keys, running.physical_batch, running.answering = [], 10**9, threading.Event()
        running.answering.set()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{running.server_port}/v1/")
        monkeypatch.setenv("OPENAI_API_KEY", "made-up")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.answering.set()
        running.shutdown()


@pytest.fixture
def embedder(server):
    made = OpenAIEmbedder("small")
    yield made
    made.close()


@pytest.mark.parametrize("encode", [np.ndarray.tolist, lambda row: base64.b64encode(row).decode()])
def test_vectors_come_back_in_the_order_of_the_texts(server, embedder, encode):
    server.encode = encode
    assert np.array_equal(embedder.embed(["a", "b", "c"]), WORDS.embed(["a", "b", "c"]))
    ((_, path, key, body),) = server.seen
    assert (path, key, body["model"]) == ("/v1/embeddings", "Bearer made-up", "small")


@pytest.mark.parametrize(
    ("texts", "requests"), [(["a"] * 2049, 2), (["北" * 9000] * 40, 2), (["", "a"], 1)]
)
def test_no_request_breaks_a_documented_limit(server, embedder, texts, requests):
    assert len(embedder.embed(texts)) == len(texts)
    assert len(server.seen) == requests


def test_the_lower_limits_of_another_server_are_found(server, embedder):
    server.texts, server.tokens = 2, 300
    texts = ["a", "b", "dog " * 200, "c", "d"]
    expected = WORDS.embed(["a", "b", "dog " * 50, "c", "d"])
    assert np.array_equal(embedder.embed(texts), expected)


@pytest.mark.parametrize(
    "refusal",
    [(429, {"Retry-After": "0.4"}), (503, {"retry-after-ms": "400", "Retry-After": "99"})],
)
def test_it_waits_as_long_as_it_is_told(server, embedder, refusal):
    server.refusals = [refusal]
    assert len(embedder.embed(["a"])) == 1
    assert server.seen[1][0] - server.seen[0][0] >= 0.4


@pytest.mark.parametrize(
    "pause", [lambda: "120", lambda: formatdate(time.time() + 120, usegmt=True)]
)
def test_a_long_pause_fails_calls_without_asking_again(server, embedder, pause):
    server.refusals = [(429, {"Retry-After": pause()})]
    for _ in range(2):
        with pytest.raises(RateLimited, match=r"pause of 1\d\d s"):
            embedder.embed(["a"])
    assert len(server.seen) == 1


def test_a_refusal_or_a_short_answer_is_an_error_that_quotes_no_text(server, embedder):
    server.refusals = [(401, {})]
    with pytest.raises(EndpointError, match=r"^the endpoint answered 401 Unauthorized\.$"):
        embedder.embed(["secret"])
    server.dropped = 1
    with pytest.raises(EndpointError, match="one vector for each"):
        embedder.embed(["a", "b"])
    assert len(server.seen) == 2


async def test_a_store_learns_the_dimensions_and_remembers_the_model(server, tmp_path):
    async with ContinuumMemory.open(tmp_path / "m.db", embedder="openai:small") as memory:
        await memory.remember("dog", key="dog")
        assert await found(memory, "hound") == ["dog"]
        assert await found(memory, "teapot") == []
    async with ContinuumMemory.open(tmp_path / "m.db") as memory:
        assert await found(memory, "hound") == ["dog"]
    with pytest.raises(EmbedderMismatch, match="256 dimensions"):
        await ContinuumMemory.open(tmp_path / "m.db", embedder="openai:large")


async def test_an_endpoint_that_fails_at_first_is_used_once_it_works(server, caplog):
    server.refusals = [(401, {})] * 1000
    options = {"embedder": "openai:small", "settings": {"retry_interval": 0.01}}
    async with ContinuumMemory.open(":memory:", **options) as memory:
        await memory.remember("dog", key="dog")
        assert await found(memory, "dog") == ["dog"]
        assert (await memory.stats()).degraded == ("embedder",)
        with pytest.raises(TierUnavailable, match="401 Unauthorized"):
            await memory.reindex()
        server.refusals = []
        assert await eventually(lambda: found(memory, "hound")) == ["dog"]
        assert (await memory.stats()).degraded == ()
    assert caplog.text.count("embedder failed") == 1


def test_a_model_without_its_endpoint_is_refused_before_anything_is_sent(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    with pytest.raises(InvalidInput, match="OPENAI_BASE_URL"):
        OpenAIEmbedder("nomic-embed-text")
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(InvalidInput, match="OPENAI_API_KEY"):
        OpenAIEmbedder("text-embedding-3-small")


def sent(server):
    texts = [text for *_, body in server.seen for text in body["input"]]
    server.seen.clear()
    return texts


async def test_an_oversized_input_that_is_answered_with_500_does_not_fail_a_reindex(server):
    server.physical_batch = 200
    async with ContinuumMemory.open(":memory:", embedder=None) as memory:
        await memory.remember("dog " * 70, key="long")
        await memory.remember("teapot")
        assert await memory.reindex("openai:small") == 2
        assert await found(memory, "hound") == ["long"]


@pytest.mark.parametrize("tail", ["", "/", "/embeddings"])
def test_an_azure_url_keeps_its_query_and_gets_its_header(server, monkeypatch, tail):
    base = f"http://127.0.0.1:{server.server_port}/openai/deployments/mine"
    monkeypatch.setenv("OPENAI_BASE_URL", f"{base}{tail}?api-version=2024-10-21")
    embedder = OpenAIEmbedder("text-embedding-3-small")
    embedder.embed(["a"])
    embedder.close()
    assert server.seen[0][1] == "/openai/deployments/mine/embeddings?api-version=2024-10-21"
    assert server.keys == ["made-up"]


@pytest.mark.parametrize(
    ("model", "query", "document"),
    [
        ("nomic-embed-text:latest", "search_query: ", "search_document: "),
        ("intfloat/multilingual-e5-large", "query: ", "passage: "),
        ("text-embedding-3-small", "", ""),
        ("bge5-small", "", ""),
    ],
)
def test_a_model_gets_the_prefixes_that_it_was_trained_with(server, model, query, document):
    embedder = OpenAIEmbedder(model)
    embedder.embed_queries(["q"])
    embedder.embed(["d"])
    embedder.close()
    assert sent(server) == [f"{query}q", f"{document}d"]


async def test_a_store_made_without_prefixes_gets_them_by_a_reindex(server, tmp_path, monkeypatch):
    path, name = tmp_path / "m.db", "openai:nomic-embed-text"
    with monkeypatch.context() as before:
        before.setattr(openai, "required_by", lambda model: prefixes.NONE)
        async with ContinuumMemory.open(path, embedder=name) as memory:
            await memory.remember("dog", key="dog")
            await memory.search("hound")
    for embedder in (name, "auto"):
        async with ContinuumMemory.open(path, embedder=embedder) as memory:
            sent(server)
            assert (await found(memory, "hound"), sent(server)) == (["dog"], ["hound"])
    async with ContinuumMemory.open(path) as memory:
        assert await memory.reindex(name) == 1
        assert "search_document: dog" in sent(server)
    async with ContinuumMemory.open(path, embedder=name) as memory:
        await memory.search("hound")
        assert sent(server)[-1] == "search_query: hound"


@pytest.mark.parametrize("used_before", [False, True])
async def test_a_hung_endpoint_leaves_a_search_to_keywords(server, used_before):
    """The endpoint answers only when the test ends, so nothing here can have waited for it."""
    async with ContinuumMemory.open(":memory:", embedder="openai:small") as memory:
        if used_before:
            await memory.remember("teapot")
            await memory.search("teapot")
        server.answering.clear()
        await memory.remember("dog", key="dog")
        async with asyncio.timeout(15):  # half of the connection's own timeout
            (hit,) = await memory.search("dog")
        assert "keywords_stood_in" in hit.why
        assert (await memory.stats()).degraded == ("embedder",)
        server.answering.set()
        assert await eventually(lambda: found(memory, "hound")) == ["dog"]


def test_a_hung_endpoint_does_not_keep_a_command_from_exiting(server, tmp_path):
    server.answering.clear()
    command = [sys.executable, "-m", "coordinator.apps.cli", "--url", tmp_path / "m.db"]
    command += ["--embedder", "openai:small"]
    subprocess.run([*command, "add", "a walrus"], check=True, timeout=25, capture_output=True)
    done = subprocess.run([*command, "search", "walrus"], timeout=25, capture_output=True)
    assert (done.returncode, b"a walrus" in done.stdout) == (0, True)
