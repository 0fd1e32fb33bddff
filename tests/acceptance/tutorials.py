"""Follows a page of the manual as a reader would, in one shell.

A block with `title="NAME"` is saved as that file. In a `console` block, a line that starts with
`$ ` is typed, and the lines under it are what the page says will come out.
"""

import os
import re
import subprocess
from dataclasses import dataclass

from huggingface_hub.constants import HF_HOME
from markdown_it import MarkdownIt

from tests.apps.integrations import NO_TELEMETRY

_END_OF_STEP = "-- end of step --"
_NOT_INHERITED = ("CONTINUUM_", "CLAUDE_", "CODEX_", "CURSOR_", "XDG_", "GIT_", "PYTHON")

# A hook gives up after some seconds, and a busy test machine must not decide what it prints.
_PATIENT_HOOKS = """
import sys
if "hook" in sys.orig_argv:
    from coordinator.apps.agents import hook, hosts
    hosts.DEADLINES.update(dict.fromkeys(hosts.DEADLINES, 600))
    hook._MODEL_SECONDS = hook._VECTOR_SECONDS = 600
"""


@dataclass
class Step:
    command: str
    shown: str = ""


def steps_of(page):
    steps = []
    for block in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        title = re.search(r'title="(.+)"', block.info)
        if title:
            steps.append(Step(f"cat > {title[1]} <<'END_OF_FILE'\n{block.content}END_OF_FILE"))
        elif block.info == "console":
            for line in block.content.splitlines(keepends=True):
                if line.startswith("$ "):
                    steps.append(Step(line.removeprefix("$ ").strip()))
                else:
                    steps[-1].shown += line
    return steps


def follow(steps, programs, folder):
    """What each step printed. The home folder is new, so no real agent's settings are touched."""
    home, startup = folder / "home", folder / "startup"
    home.mkdir()
    startup.mkdir()
    (startup / "sitecustomize.py").write_text(_PATIENT_HOOKS)
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)
    }
    environment |= NO_TELEMETRY | {
        "HOME": str(home),
        "HF_HOME": HF_HOME,  # the model is not downloaded again
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(startup),
        "CONTINUUM_VECTOR_WAIT": "60",
    }
    script = "".join(f"{step.command}\necho '{_END_OF_STEP}'\n" for step in steps)
    ran = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=home,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert ran.returncode == 0, ran.stdout
    return ran.stdout.split(f"{_END_OF_STEP}\n")[:-1]


def comparable(output):
    """Without what differs between days, processors and terminals: dates, scores and spacing."""
    undated = re.sub(r"\d{4}-\d\d-\d\d", "DATE", output)
    unscored = re.sub(r"^0\.\d\d", "SCORE", undated, flags=re.MULTILINE)
    return [" ".join(line.split()) for line in unscored.strip().splitlines()]
