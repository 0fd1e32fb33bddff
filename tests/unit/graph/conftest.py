import os
import subprocess
from textwrap import dedent

import pytest

from continuum import ContinuumMemory
from continuum.graph.graph import dump


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir()

    def git(self, *words, **variables):
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        clean = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(
            ["git", *who, *words],
            cwd=self.root,
            env=os.environ | clean | variables,
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout

    def write(self, files):
        """A content of None deletes its file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(
                    content if isinstance(content, bytes) else dedent(content).encode()
                )

    def commit(self, message, files=None):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD").strip()


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "shop")


@pytest.fixture
async def graph():
    """For tests of reading code, which no backend affects."""
    async with ContinuumMemory.open(":memory:", embedder=None) as memory:
        yield memory.graph


@pytest.fixture
def edges():
    async def listed(graph, type=None):
        """Edges as `source > target`, by qualified name or path."""
        items = [item async for item in dump(graph, all_profiles=True)]
        nodes = (item for item in items if item["type"] == "node")
        names = {n["id"]: n["properties"].get("qualname", n["name"]) for n in nodes}
        wanted = (i for i in items if i["type"] == "edge" and type in (None, i["label"]))
        return {f"{names[edge['source']]} > {names[edge['target']]}" for edge in wanted}

    return listed
