"""Tests the lowest versions that `pyproject.toml` allows: the core's, and each extra's.

Every extra gets an environment of its own, since one extra's needs would hide another's bound.
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
CORE = "core"
_VECTORS = "apps/integrations/test_index_extras"
# For each, its test files, and pytest's `-k` among them. An extra works alike on every backend.
TESTS = {
    CORE: (
        "contract/test_erasure apps/cli/test_entries apps/integrations/test_local_embedders "
        "unit/transfer/test_markdown",
        "(redis or not postgres) and not terminal",  # that one needs the tui extra
    ),
    "server": ("apps/web/test_api apps/web/test_events apps/web/test_serve", "not postgres"),
    "tui": ("apps/cli/test_browser", "not postgres"),
    "graph": ("unit/graph/test_languages unit/graph/test_ingest", "not postgres"),
    "cypher": ("unit/graph/test_copies", "cypher"),
    "neo4j": ("unit/graph/test_copies", "test_sync"),
    "mcp": ("apps/integrations/test_mcp", "not postgres and not graph_tools"),
    "langgraph": ("apps/integrations/test_langgraph", "not postgres"),
    "openai-agents": ("apps/integrations/test_openai_agents", "not postgres"),
    "anthropic": ("apps/integrations/test_anthropic", "not postgres"),
    "pydantic-ai": ("apps/integrations/test_pydantic_ai", "not postgres"),
    "crewai": ("apps/crewai/test_crewai", "not client"),
    "adk": ("apps/frameworks/test_adk", "not client"),
    "llama-index": ("apps/frameworks/test_llama_index", "not client"),
    "openai": ("apps/integrations/test_openai_embedder", "not postgres"),
    "otel": ("apps/integrations/test_tracing", "not postgres"),
    "qdrant": (_VECTORS, "qdrant"),
    "chroma": (_VECTORS, "chroma"),
    "sqlite-vec": (_VECTORS, "sqlite-vec"),
}
# What the tests themselves import. They take whichever versions fit beside the lowest ones.
_TOOLS = ("httpx", "hypothesis", "networkx", "playwright", "pytest-asyncio", "pytest-timeout")
_OWN_TOOLS = {
    "cypher": ("neo4j",),
    "neo4j": ("arcadedb-embedded",),
    "otel": ("fastapi", "prometheus-client"),
}


def extras():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [name for name in project["optional-dependencies"] if name not in ("all", "dev")]


def _uv(*words):
    command = [Path(sys.executable).with_name("uv"), "--quiet", *words]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def passes(extra, folder):
    python, lowest = folder / "bin" / "python", folder / "lowest.txt"
    _uv("venv", "--python", sys.executable, folder)
    wanted = "." if extra == CORE else f".[{extra}]"
    _uv("pip", "install", "--python", python, "--resolution", "lowest-direct", "--editable", wanted)
    frozen = _uv("pip", "freeze", "--python", python, "--exclude-editable")
    lowest.write_text(frozen)
    tools = (*_TOOLS, *_OWN_TOOLS.get(extra, ()))
    _uv("pip", "install", "--python", python, "--constraints", lowest, *tools)
    names, chosen = TESTS[extra]
    files = [f"tests/{name}.py" for name in names.split()]
    command = [python, "-m", "pytest", "-q", "--tb=short", "-k", chosen, *files]
    if subprocess.run(command, cwd=ROOT).returncode == 0:
        return True
    print(f"{extra} failed with: {' '.join(frozen.split())}", flush=True)
    return False


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.lowest", description=__doc__)
    parser.add_argument("extra", nargs="*", help=f"default: {CORE} and every extra")
    failed = []
    for extra in parser.parse_args().extra or [CORE, *extras()]:
        print(f"== {extra}", flush=True)
        if extra not in TESTS:
            sys.exit(f"Name the tests of {extra} in tests/lowest.py.")
        with tempfile.TemporaryDirectory() as folder:
            try:
                sound = passes(extra, Path(folder))
            except subprocess.CalledProcessError:  # uv has said why
                sound = False
        if not sound:
            failed.append(extra)
    sys.exit(f"These fail at their lowest versions: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
