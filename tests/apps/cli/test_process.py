"""What only a real process shows: terminals, pipes, signals and imports."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress

import pytest
import typer

from coordinator.apps.cli.app import build

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])
COMMAND = (sys.executable, "-m", "coordinator.apps.cli")
HOSTILE = "[bold]a[/red] :smile: \x1b]0;title\x07\x9b2J\rb\u202ec"


@pytest.fixture(autouse=True)
def _children_hear_ctrl_c():
    """A shell's background job ignores SIGINT, and its children would inherit that."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def environment(store, **variables):
    plain = {name: value for name, value in store.environment.items() if "COLOR" not in name}
    return plain | {"TERM": "xterm", "COLUMNS": "120", "CONTINUUM_EMBEDDER": "none"} | variables


def run(store, *words, command=COMMAND, **variables):
    return subprocess.run(
        (*command, *words), env=environment(store, **variables), capture_output=True, input=b""
    )


class Terminal:
    def __init__(self, process, master):
        self.process, self.master, self.seen = process, master, b""

    def expect(self, text):
        while text.encode() not in self.seen:
            self.seen += os.read(self.master, 65536)

    def type(self, text):
        os.write(self.master, text.encode())

    def interrupt(self):
        """A signal between the prompt and the start of the read does not wake it, so repeat."""
        while self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(10)

    def finish(self):
        with suppress(OSError):  # how Linux says that the other end has closed
            while data := os.read(self.master, 65536):
                self.seen += data
        return self.process.wait(), self.seen.decode()


@contextmanager
def terminal(store, *words):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (30, 120))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    with subprocess.Popen((*COMMAND, *words), env=environment(store), **streams) as process:
        os.close(slave)
        try:
            yield Terminal(process, master)
        finally:
            process.kill()
            os.close(master)


def steering(text):
    return re.findall(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", text.replace("\r\n", "\n"))


@pytest.fixture
async def hostile(memory):
    details = {"tags": [HOSTILE], "author": HOSTILE, "metadata": {HOSTILE: HOSTILE}}
    await memory.remember(f"tea {HOSTILE}", key=HOSTILE, **details)


@pytest.mark.parametrize("words", [("get", HOSTILE), ("history", HOSTILE), ("search", "tea")])
async def test_stored_text_cannot_steer_a_terminal(store, hostile, words):
    with terminal(store, *words) as screen:
        code, text = screen.finish()
    # What remains without the command's own colours and its progress line.
    text = re.sub(r"\x1b\[(?:[\d;]*m|\?25[lh]|2K|1A)|\r(?=\x1b|\n)", "", text)
    assert (code, steering(text)) == (0, [])
    assert r"[bold]a[/red] :smile: \x1b]0;title\x07\x9b2J" in text


async def test_stored_text_cannot_steer_through_a_pipe_or_an_error(cli, hostile):
    for words in (("list",), ("context",), ("seed", "tea"), ("pin", HOSTILE), ("get", HOSTILE)):
        for form in ((), ("--json",)):
            assert steering((await cli(*words, *form)).stdout_bytes.decode()) == []
    assert steering((await cli("stats", "--namespace", HOSTILE)).stdout) == []
    assert steering((await cli("get", f"{HOSTILE}?", code=3)).stderr) == []
    assert (await cli.json("get", HOSTILE))["content"] == f"tea {HOSTILE}"


async def test_an_ascii_terminal_gets_escapes_and_exact_json(store, memory):
    await memory.remember("北京 🦆", key="k")
    assert rb"\u5317" in run(store, "list", PYTHONIOENCODING="ascii").stdout
    printed = run(store, "get", "k", "--json", PYTHONIOENCODING="ascii").stdout
    assert json.loads(printed.decode("ascii"))["content"] == "北京 🦆"


async def test_a_closed_pipe_ends_a_listing_quietly(store, memory):
    await memory.put_many({"content": "x" * 1000, "tier": "slow"} for _ in range(500))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen((*COMMAND, "list", "-n", "0"), env=environment(store), **pipes) as lister:
        lister.stdout.readline()
        lister.stdout.close()
        assert (lister.stderr.read(), lister.wait()) == (b"", 141)


@pytest.mark.parametrize(("answer", "code", "left"), [("y\n", 0, 0), ("\n", 1, 1), (None, 130, 1)])
async def test_erase_asks_on_a_terminal(store, memory, answer, code, left):
    await memory.remember("x")
    with terminal(store, "erase", "--profile", "default") as screen:
        screen.expect("[y/N]")
        screen.type(answer) if answer else screen.interrupt()
        ended, text = screen.finish()
    assert (ended, (await memory.stats()).entries) == (code, left)
    assert "Traceback" not in text


async def test_the_browser_starts_and_quits_on_a_terminal(store, memory):
    await memory.remember("Seen in the browser")
    with terminal(store, "tui") as screen:
        screen.expect("Seen in the browser")
        screen.type("q")
        assert screen.finish()[0] == 0


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (("--help",), {"continuum", "asyncio", "rich", "textual", "fastapi"}),
        (("add", "x"), {"numpy", "onnxruntime", "huggingface_hub", "textual"}),
        (("gc",), {"onnxruntime", "huggingface_hub"}),
        (("stats",), {"onnxruntime", "huggingface_hub"}),
    ],
)
async def test_a_command_imports_only_what_it_needs(store, memory, words, unwanted):
    await memory.remember("waiting for its vector")
    command = (sys.executable, "-X", "importtime", *COMMAND[1:])
    done = run(store, *words, command=command, CONTINUUM_EMBEDDER="auto")
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.decode().splitlines()}
    assert (done.returncode, "typer" in imported) == (0, True)
    assert imported & unwanted == set()


async def test_the_shell_completes_commands_and_values(store):
    for typed, wanted in (("se", b"search"), ("list --kind de", b"decision")):
        variables = {"COMP_WORDS": f"continuum {typed}", "COMP_CWORD": str(len(typed.split()))}
        assert wanted in run(store, _CONTINUUM_COMPLETE="complete_bash", **variables).stdout.split()


def leaves(command, path=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield from leaves(inner, (*path, name))
    if not hasattr(command, "commands"):
        yield path, {option for parameter in command.params for option in parameter.opts}


async def test_every_command_has_help_and_the_shared_options(cli):
    for path, options in leaves(typer.main.get_command(build())):
        if path != ("project",):  # it opens no store
            assert options >= {"--url", "--redis-url", "--namespace", "--profile"}, path
        assert f"continuum {' '.join(path)}" in (await cli(*path, "--help")).stdout
    assert re.fullmatch(r"continuum \d\S+\n", (await cli("--version")).stdout)


async def test_ctrl_c_ends_a_long_listing(store, memory):
    await memory.put_many({"content": "x" * 1000, "tier": "slow"} for _ in range(3000))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen((*COMMAND, "list", "-n", "0"), env=environment(store), **pipes) as lister:
        lister.stdout.readline()
        lister.send_signal(signal.SIGINT)
        rest, errors = lister.communicate()
    assert (errors, lister.returncode) == (b"", 130)
    assert rest.count(b"\n") < 2999


async def test_a_command_works_with_its_streams_closed(store, memory):
    closed = ("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *COMMAND)
    assert run(store, "add", "x", "--key", "k", command=closed).returncode == 0
    assert (await memory.get("k")).content == "x"
