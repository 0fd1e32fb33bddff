"""Runs Claude Code and Codex in a terminal, with nothing of this machine's but Node and git.

Each is installed from its maker's package into the test's folder. It gets an environment that
holds only what is named here, a new home and a dummy key, with telemetry and updates off.
"""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pexpect

from coordinator.apps.agents.command_lines import program
from tests.apps.agents.test_projects import SHOP, repository
from tests.conftest import missing
from tests.stores import ROOT

_PATIENCE = 90  # seconds
_NOT_WORDS = re.compile(r"\x1b\[[0-9;?<>= ]*[a-zA-Z]|\s")
_KEY = "sk-dummy-key-for-a-scripted-model"


class Terminal:
    """One conversation."""

    def __init__(self, process, model):
        self._process, self._model, self._screen = process, model, ""

    def _read(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            with suppress(pexpect.TIMEOUT, pexpect.EOF):
                self._screen += self._process.read_nonblocking(1 << 16, 0.05)

    def until(self, happened, keys=""):
        """`keys` are pressed again and again, since a tool drops those that come too early."""
        end = time.monotonic() + _PATIENCE
        while self._read(0.5) or not happened():
            assert time.monotonic() < end, _NOT_WORDS.sub("", self._screen)[-2000:]
            with suppress(OSError):  # it has just quit
                self._process.send(keys)

    def until_shown(self, text, keys=""):
        self.until(lambda: text.replace(" ", "") in _NOT_WORDS.sub("", self._screen), keys)
        self._screen = ""

    def press(self, keys):
        self._process.send(keys)

    def ask(self, prompt):
        """Types a prompt, and returns the request that the model gets for it, as JSON."""
        before = len(self._model.requests)
        self.press(f"\x1b[200~{prompt}\x1b[201~")  # as a paste, so that no key is a shortcut
        self.until(lambda: len(self._model.requests) > before, "\r")
        return json.dumps(self._model.requests[before])

    def quit(self):
        self.press("/exit")
        self.until(lambda: not self._process.isalive(), "\r")


class Tool:
    def __init__(self, folder, model):
        npm = shutil.which("npm") or missing("this needs Node and npm")
        self.model, self.home, self.installed = model, folder / "home", folder / "installed"
        self.project = repository(folder / "shop", SHOP)
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier"]
        subprocess.run(
            [npm, "install", *quiet, "--prefix", self.installed, self.package], check=True
        )
        self.command = [str(self.installed / "node_modules/.bin" / self.program), *self.options]
        (folder / "tmp").mkdir()
        programs = (str(Path(shutil.which(name)).parent) for name in ("node", "git", "sh"))
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": os.pathsep.join(programs),
            "TERM": "xterm",
            "PYTHONPATH": str(ROOT),
            "DO_NOT_TRACK": "1",
            "HTTPS_PROXY": model.url,
            "HTTP_PROXY": model.url,
            "NO_PROXY": "127.0.0.1",
        }
        self.configure()
        self.continuum("setup", self.name, "--embedder", "none")

    def run(self, *command):
        where = {"cwd": self.project, "env": self.environment, "stdin": subprocess.DEVNULL}
        ran = subprocess.run(command, **where, capture_output=True, text=True, timeout=_PATIENCE)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def continuum(self, *words):
        return self.run(*program(), *words)

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    @contextmanager
    def conversation(self, *words):
        program, *options = self.command
        where = {"cwd": self.project, "env": self.environment, "dimensions": (50, 160)}
        with pexpect.spawn(
            program, [*options, *words], **where, encoding="utf-8", codec_errors="replace"
        ) as process:
            terminal = Terminal(process, self.model)
            self.wait_for_prompt(terminal)
            yield terminal
            terminal.quit()


class ClaudeCode(Tool):
    name, package = "claude-code", "@anthropic-ai/claude-code@2.1.358"
    program, options = "claude", ("--permission-mode", "default")

    def configure(self):
        off = ("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER")
        self.environment |= dict.fromkeys([*off, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"], "1")
        self.environment |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": _KEY}
        answers = {  # to the questions of a first start
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [_KEY[-20:]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        self.write(self.home / ".claude.json", json.dumps(answers))
        self.write(self.home / ".claude/settings.json", '{"enabledMcpjsonServers": ["continuum"]}')

    def wait_for_prompt(self, terminal):
        terminal.until_shown("for shortcuts")


class Codex(Tool):
    name, package = "codex", "@openai/codex@0.177.4"
    program, options = "codex", ()
    trusted = False

    def configure(self):
        self.environment["DUMMY_KEY"] = _KEY
        settings = f"""\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
plugins = false
daemon_auto_start = false
daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
env_key = "DUMMY_KEY"

[projects."{self.project}"]
trust_level = "trusted"
"""
        self.write(self.home / ".codex/config.toml", settings)

    def wait_for_prompt(self, terminal):
        if not self.trusted:  # as setup tells the user to
            terminal.until_shown("Trust all and continue")
            terminal.press("2")
            settings = self.home / ".codex/config.toml"
            terminal.until(lambda: "trusted_hash" in settings.read_text(), "\r")
            self.trusted = True
        terminal.until_shown("for shortcuts")
