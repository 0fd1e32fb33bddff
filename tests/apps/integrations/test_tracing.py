import asyncio
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from continuum import ContinuumMemory, NotFound, sync
from continuum.support import tracing
from coordinator import MemoryCoordinator
from coordinator.apps.web import create_app

ON = {"embedder": None, "settings": {"tracing": True}}


@pytest.fixture(autouse=True)
def _sdk_on(monkeypatch):
    """The other tests turn it off. These send only to an exporter or a collector of their own."""
    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(tracing, "_tracer", provider.get_tracer("continuum"))
    return exporter.get_finished_spans


async def test_each_call_has_a_span_that_holds_no_text(spans):
    async with ContinuumMemory.open(":memory:", **ON) as memory:
        view = MemoryCoordinator(memory, background=False).view(namespace="acme")
        await view.memory.remember("CANARY one", key="CANARY")
        await view.memory.search("CANARY")
        async with view.transaction() as tx:
            tx.put("CANARY two")
        await view.context("CANARY")
        with pytest.raises(NotFound):
            await view.memory.update("CANARY missing", "CANARY")
    found = {span.name.removeprefix("continuum."): span for span in spans()}
    assert {"remember", "search", "transaction", "context", "update"} <= found.keys()
    assert dict(found["search"].attributes) == {
        "continuum.namespace": "acme",
        "continuum.results": 1,
    }
    assert found["context"].attributes["continuum.tokens"] > 0
    assert found["update"].attributes["error.type"] == "NotFound"
    assert "CANARY" not in "".join(span.to_json() for span in spans())


def test_a_blocking_call_is_a_child_of_the_callers_span(spans):
    with (
        sync.ContinuumMemory.open(":memory:", **ON) as memory,
        tracing._tracer.start_as_current_span("turn") as turn,
    ):
        memory.remember("a fact")
    assert spans()[0].parent.span_id == turn.get_span_context().span_id


async def test_a_request_continues_its_clients_trace(spans):
    async with ContinuumMemory.open(":memory:", **ON) as memory:
        transport = httpx.ASGITransport(create_app(MemoryCoordinator(memory)))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            headers = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}
            await client.post("/api/memory", json={"content": "a fact"}, headers=headers)
    assert {f"{span.context.trace_id:x}" for span in spans()} == {"a" * 32}


def test_with_tracing_off_nothing_is_imported_or_wrapped():
    source = (
        "import sys, continuum, continuum.sync\n"
        "memory = continuum.sync.ContinuumMemory.open(':memory:', embedder=None)\n"
        "memory.remember('a fact')\n"
        "assert type(memory._get()) is continuum.ContinuumMemory\n"
        "assert 'opentelemetry' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", source], check=True)


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_the_command_line_sends_its_spans_over_otlp(store):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.handle_request, daemon=True).start()
        variables = {
            "CONTINUUM_TRACING": "1",
            "CONTINUUM_EMBEDDER": "none",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
            "NO_PROXY": "127.0.0.1",
        }
        command = (sys.executable, "-m", "coordinator.apps.cli", "add", "a fact")
        process = await asyncio.create_subprocess_exec(*command, env=store.environment | variables)
        assert await process.wait() == 0
    assert b"continuum.remember" in b"".join(received)
