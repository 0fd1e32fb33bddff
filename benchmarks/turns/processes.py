"""One-shot commands and the prompt hook, each in a new process."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict

from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.turns.players import PROGRAM

REPEATS = 7
_EMBED = (
    "import os, sys; from continuum.search.embedding.onnx import OnnxEmbedder; "
    "OnnxEmbedder.minilm().embed(sys.argv[1:]); os._exit(0)"  # as the hook ends
)


def _seconds(command, **options):
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    # A hook that gives up still exits with 0, and says so.
    assert done.returncode == 0 and "continuum hook:" not in done.stderr, done.stderr
    return time.perf_counter() - started


def commands(path, texts):
    times = defaultdict(list)
    for text in texts[:REPEATS]:
        for name in ("context", "search"):
            times[f"continuum {name}"].append(_seconds([*PROGRAM, name, text, "--url", path]))
    return times


def hook(path, texts, folder):
    times = defaultdict(list)
    command = [*PROGRAM, "hook", "--url", path, "--namespace", "default"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder), "HF_HUB_CACHE": HF_HUB_CACHE}
    for text in texts[:REPEATS]:
        event = {"hook_event_name": "UserPromptSubmit", "cwd": str(folder), "prompt": text}
        event["session_id"] = f"bench-{time.time_ns()}"
        times["prompt hook at 100,000"].append(
            _seconds(command, input=json.dumps(event), env=environment)
        )
        times["process that embeds one text"].append(_seconds([sys.executable, "-c", _EMBED, text]))
    return times
