import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.stores import ROOT

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def run(tmp_path):
    def command(*arguments, stdin=b"", code=0):
        variables = {"CONTINUUM_URL": "a.db", "CONTINUUM_EMBEDDER": "none", "PYTHONPATH": str(ROOT)}
        done = subprocess.run(
            [sys.executable, "-m", "coordinator.apps.cli", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            env=os.environ | variables,
        )
        assert done.returncode == code, done.stderr
        return (done.stderr if code else done.stdout).decode()

    return command


def test_a_store_goes_through_a_pipe_into_another(run):
    assert "Would add 26 entries" in run("import", SAMPLES, "--dry-run")
    assert "Added 26 entries to north" in run("import", SAMPLES, "--namespace", "north")
    backup = run("export").encode()
    report = json.loads(run("import", "-", "--url", "b.db", "--json", stdin=backup))
    assert (report["added"], report["namespaces"]) == (26, ["north"])
    assert "cut short" in run("import", "-", stdin=backup[:-40], code=2)
    assert run("export", "--format", "csv", "--namespace", "south").count("\n") == 1


def test_the_bank_is_synced_shown_and_archived(run, tmp_path):
    (tmp_path / "bank.md").write_text("## Decisions\n- Use UTC\n")
    assert run("bank", "sync", "bank.md").startswith("1 added, 0 changed, 0 cooled")
    assert run("bank", "show") == (tmp_path / "bank.md").read_text()
    assert "Archived 1 entry" in run("compress", "--full")
    assert ["- Use UTC" in path.read_text() for path in tmp_path.glob("archives/*")] == [True]
