"""Real Postgres and Redis for the tests. `python -m tests.services start|stop` is for hand use."""

import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

POSTGRES_VARIABLE = "CONTINUUM_TEST_POSTGRES_URL"
REDIS_VARIABLE = "CONTINUUM_TEST_REDIS_URL"
POOLER_VARIABLE = "CONTINUUM_TEST_POOLER_URL"
_PACKAGES = ("postgresql", "pgvector", "redis-server")
_STATE = Path(__file__).parent.parent / ".services" / "running.json"
# Postgres refuses to run as root.
_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@cache
def programs(*packages):
    """The `bin` folder of conda-forge's builds, or None without micromamba or conda."""
    packages = packages or _PACKAGES
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if tool is None:
        return None
    # Not in the checkout, which the user that Postgres runs as may be unable to read.
    home = Path(tempfile.gettempdir(), f"continuum-test-programs-{os.geteuid()}")
    home.mkdir(mode=0o755, exist_ok=True)
    if home.lstat().st_uid != os.geteuid():
        raise RuntimeError(f"{home} belongs to another user")
    prefix = home / "+".join(packages)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            channel = ("--override-channels", "-c", "conda-forge")
            command = [tool, "create", "-y", "-q", "-p", prefix, *channel, *packages]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, umask=0o022)
            (prefix / "complete").touch()
    return prefix / "bin"


class Server:
    """A throwaway server on a free loopback port. It keeps its port and data over a restart."""

    stop_signal = signal.SIGINT

    def __init__(self, *options):
        self.options = options
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="continuum-server-"))
        if _USER:
            os.chown(self.folder, _USER["user"], _USER["group"])
        self.process = None

    def run(self, program, *args):
        command = [programs() / program, *map(str, args)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **_USER)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **_USER,
            )
        deadline = time.monotonic() + 60
        while not self.ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.03)
        return self

    def stop(self, how=None):
        if self.process is not None:
            self.process.send_signal(how or self.stop_signal)
            self.process.wait(60)
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Server):
    """`options` are settings such as `fsync=off`."""

    @property
    def url(self):
        return f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def command(self):
        if not (self.folder / "data").exists():
            flags = ("-U", "postgres", "-A", "trust", "-E", "UTF8", "-N", "--locale=C")
            made = self.run("initdb", "-D", "data", *flags)
            if made.returncode:
                raise RuntimeError(made.stderr)
        settings = ("listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300")
        flags = [f"--{setting}" for setting in (*settings, *self.options)]
        return [programs() / "postgres", "-D", "data", "-p", self.port, *flags]

    def kill(self):
        """`kill -9` the server and each of its children, which have sessions of their own."""
        self.process.send_signal(signal.SIGSTOP)
        listing = ["ps", "-o", "pid=", "--ppid", str(self.process.pid)]
        children = list(map(int, subprocess.run(listing, capture_output=True).stdout.split()))
        for child in children:
            os.kill(child, signal.SIGKILL)
        # A new server refuses to start while a dying child still holds the old one's memory.
        while any(map(_runs, children)):
            time.sleep(0.01)
        self.stop(signal.SIGKILL)

    def ready(self):
        return not self.run(
            "pg_isready", "-h", "127.0.0.1", "-p", self.port, "-U", "postgres"
        ).returncode


class Redis(Server):
    """`options` are further arguments of `redis-server`."""

    stop_signal = signal.SIGTERM

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        where = ("--port", self.port, "--bind", "127.0.0.1", "--save", "")
        return [programs() / "redis-server", *where, *self.options]

    def ready(self):
        return "PONG" in self.run("redis-cli", "-p", self.port, "ping").stdout


def _docker_runs():
    with suppress(OSError, subprocess.TimeoutExpired):
        return not subprocess.run(["docker", "info"], capture_output=True, timeout=20).returncode
    return False


def _containers(stack):
    from testcontainers.postgres import PostgresContainer
    from testcontainers.redis import RedisContainer

    postgres = stack.enter_context(PostgresContainer("pgvector/pgvector:pg18", driver=None))
    redis = stack.enter_context(RedisContainer("redis:8"))
    address = f"{redis.get_container_host_ip()}:{redis.get_exposed_port(6379)}"
    ids = [each.get_wrapped_container().id for each in (postgres, redis)]
    return postgres.get_connection_url(), f"redis://{address}/0", {"containers": ids}


def _start(stack, *postgres_options):
    if _docker_runs():
        return _containers(stack)
    if programs() is None:
        return None
    servers = [stack.enter_context(each) for each in (Postgres(*postgres_options), Redis())]
    running = [(each.process.pid, each.stop_signal, str(each.folder)) for each in servers]
    return servers[0].url, servers[1].url, {"processes": running}


@contextmanager
def servers(*postgres_options):
    """The URLs of Postgres and Redis, or None if there is no way to get them."""
    given = os.environ.get(POSTGRES_VARIABLE), os.environ.get(REDIS_VARIABLE)
    if all(given):
        yield given
        return
    with ExitStack() as stack:
        started = _start(stack, *postgres_options)
        yield started and (given[0] or started[0], given[1] or started[1])


def _start_for_hand_use():
    if not _STATE.exists():
        os.environ["TESTCONTAINERS_RYUK_DISABLED"] = "true"  # it would end them with this process
        started = _start(ExitStack())
        if started is None:
            sys.exit("The servers need Docker, micromamba or conda.")
        _STATE.parent.mkdir(exist_ok=True)
        _STATE.write_text(json.dumps(started))
    postgres, redis, _ = json.loads(_STATE.read_text())
    print(f"export CONTINUUM_URL={postgres} CONTINUUM_REDIS_URL={redis}")
    print(f"export {POSTGRES_VARIABLE}={postgres} {REDIS_VARIABLE}={redis}")


def _runs(pid):
    """Whether the id is still one of our servers', and not another program's by now."""
    ps = subprocess.run(["ps", "-o", "stat=,comm=", "-p", str(pid)], capture_output=True, text=True)
    return not ps.stdout.startswith("Z") and any(n in ps.stdout for n in ("postgres", "redis"))


def _stop_after_hand_use():
    if not _STATE.exists():
        return
    running = json.loads(_STATE.read_text())[2]
    for container in running.get("containers", ()):
        subprocess.run(["docker", "rm", "-f", container], check=True, stdout=subprocess.DEVNULL)
    for pid, how, folder in running.get("processes", ()):
        if Path(folder).exists() and _runs(pid):
            os.kill(pid, how)
            while _runs(pid):
                time.sleep(0.05)
        shutil.rmtree(folder, ignore_errors=True)
    _STATE.unlink()


if __name__ == "__main__":
    {"start": _start_for_hand_use, "stop": _stop_after_hand_use}[sys.argv[1]]()
