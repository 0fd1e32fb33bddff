"""Without its library, each adapter names the extra to install."""

import importlib
import sys

import pytest

from continuum import MissingExtra


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("continuum.integrations.langgraph", "langgraph.store", "langgraph"),
        ("continuum.integrations.openai_agents", "agents", "openai-agents"),
        ("continuum.support.openai_client", "httpx", "openai"),
        ("continuum.search.vectors.qdrant", "qdrant_client", "qdrant"),
        ("continuum.search.vectors.chroma", "chromadb", "chroma"),
        ("continuum.search.vectors.sqlite_vec", "sqlite_vec", "sqlite-vec"),
        ("coordinator.integrations.anthropic", "anthropic.tools.memory", "anthropic"),
        ("coordinator.integrations.pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("coordinator.integrations.crewai", "crewai", "crewai"),
        ("coordinator.integrations.adk", "google.adk.events", "adk"),
        ("coordinator.integrations.llama_index", "llama_index.core.memory", "llama-index"),
        ("coordinator.apps.mcp", "mcp", "mcp"),
    ],
)
def test_the_missing_extra_is_named(monkeypatch, module, library, extra):
    monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(MissingExtra, match=rf"\.\[{extra}\]"):
        importlib.import_module(module)
