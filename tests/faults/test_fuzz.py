"""A short, seeded run of the fuzzer, in a process of its own because it caps its memory."""

import subprocess
import sys

import pytest

from tests.stores import ROOT


@pytest.mark.long
def test_damaged_and_oversized_input_is_read_or_refused():
    command = [sys.executable, "-m", "tests.faults.fuzz", "--inputs", "900"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    for outcome in ("files read", "files refused", "filters read", "filters refused", "text read"):
        assert outcome in run.stdout
