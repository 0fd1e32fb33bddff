"""Every Python block of the README and the docs runs as a script, in an empty folder."""

import os
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from tests.apps.integrations import NO_TELEMETRY
from tests.stores import ROOT


def examples():
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))):
        for token in MarkdownIt().parse(page.read_text(encoding="utf-8")):
            if "title=" in token.info:
                continue  # it needs a shell, a server or a framework, and has a test of its own
            if token.type == "fence" and token.info.split()[:1] in (["python"], ["py"]):
                yield pytest.param(token.content, id=f"{page.name}:{token.map[0] + 1}")


@pytest.mark.parametrize("source", list(examples()))
def test_the_example_runs(source, tmp_path):
    (script := tmp_path / "example.py").write_text(source, encoding="utf-8")
    (folder := tmp_path / "empty").mkdir()
    environment = os.environ | NO_TELEMETRY
    environment |= {"CONTINUUM_URL": str(tmp_path / "memory.db"), "PYTHONPATH": str(ROOT)}
    ran = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert "never awaited" not in ran.stderr
