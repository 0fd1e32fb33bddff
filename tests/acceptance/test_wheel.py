"""A wheel, installed without extras, runs outside the checkout."""

import subprocess
import sys
from pathlib import Path

from tests.stores import ROOT


def test_a_wheel_runs_the_demo_and_names_the_extra_that_a_command_lacks(tmp_path):
    def run(*command, check=True):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    uv, command = Path(sys.executable).with_name("uv"), tmp_path / "venv/bin/continuum"
    run(uv, "build", "--wheel", "--out-dir", ".", ROOT)
    run(uv, "venv", "--python", sys.executable, "venv")
    (wheel,) = tmp_path.glob("*.whl")
    run(uv, "pip", "install", "--python", "venv", "-c", ROOT / "constraints.txt", wheel)
    assert "mound" in run(command, "demo").stdout
    for extra, name in (("server", "serve"), ("tui", "tui"), ("mcp", "mcp")):
        refused = run(command, name, check=False)
        assert f"pip install '.[{extra}]'" in refused.stderr
        assert "Traceback" not in refused.stderr
