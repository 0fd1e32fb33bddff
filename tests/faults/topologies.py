"""Servers in the shapes that production has, all on loopback and thrown away afterwards."""

import asyncio
import os
import shutil
import signal
import socket
import time
from contextlib import ExitStack, suppress

import redis

from tests.services import Postgres, Redis, Server, free_port, programs
from tests.stores import sql

PASSWORD = "p@ss/w:rd"
QUOTED_PASSWORD = "p%40ss%2Fw%3Ard"
SLOTS = 16384


def wait_for(check, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{check} did not come true")
        time.sleep(0.02)
    return result


def run_to_end(coroutine):
    """Like `asyncio.run`, but SIGTERM too unwinds it, and so stops the servers that it started."""

    async def main():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
        return await coroutine

    return asyncio.run(main())


def ask(server, *command):
    """The raw reply of one Redis server."""
    with redis.Redis(port=server.port, host="127.0.0.1", protocol=2) as client:
        client.response_callbacks.clear()
        return client.execute_command(*command)


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


class Valkey(Redis):
    def command(self):
        return [programs("valkey-server") / "valkey-server", *super().command()[1:]]


def pgbouncer_program():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


class PgBouncer(Server):
    """In transaction mode, without its support for prepared statements.

    Roles other than `postgres` log in with their passwords.
    """

    stop_signal = signal.SIGKILL  # what the other signals do depends on the version

    def __init__(self, postgres):
        super().__init__()
        (self.folder / "users").write_text('"postgres" ""\n')
        (self.folder / "hba").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} auth_user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = hba\nauth_hba_file = hba\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 6\nmax_client_conn = 500\n"
            "server_round_robin = 1\nserver_idle_timeout = 2\nserver_login_retry = 0\n"
            "log_connections = 0\nlog_disconnections = 0\n"
        )
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def command(self):
        return [pgbouncer_program(), "pgbouncer.ini"]

    def ready(self):
        return accepts(self.port)


class Group(ExitStack):
    """Several servers that start and stop together."""

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self


class Cluster(Group):
    """A Redis Cluster of three primaries."""

    def start(self):
        buses = [free_port() for _ in range(3)]
        options = ("--cluster-enabled", "yes", "--cluster-port")
        self.nodes = [self.enter_context(Redis(*options, bus)) for bus in buses]
        self.url = "redis+cluster://" + ",".join(f"127.0.0.1:{n.port}" for n in self.nodes)
        for number, node in enumerate(self.nodes):
            first, last = SLOTS * number // 3, SLOTS * (number + 1) // 3 - 1
            ask(node, "CLUSTER", "ADDSLOTSRANGE", first, last)
            ask(node, "CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for node in self.nodes:
            for other, bus in zip(self.nodes, buses, strict=True):
                ask(node, "CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        wait_for(lambda: all(b"state:ok" in ask(node, "CLUSTER", "INFO") for node in self.nodes))

    def reshard(self, pause=0.0):
        """Move every slot that holds keys to the next node, a key at a time. Counts the keys."""
        held = [{ask(n, "CLUSTER", "KEYSLOT", k) for k in ask(n, "KEYS", "*")} for n in self.nodes]
        return sum(
            self._move(slot, self.nodes[number - 1], target, pause)
            for number, target in enumerate(self.nodes)
            for slot in held[number - 1]
        )

    def _move(self, slot, source, target, pause):
        giver, taker = (ask(node, "CLUSTER", "MYID") for node in (source, target))
        ask(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", giver)
        ask(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", taker)
        moved = 0
        while keys := ask(source, "CLUSTER", "GETKEYSINSLOT", slot, 1):
            ask(source, "MIGRATE", "127.0.0.1", target.port, keys[0], 0, 20_000)
            moved += 1
            time.sleep(pause)
        for node in dict.fromkeys([target, source, *self.nodes]):
            ask(node, "CLUSTER", "SETSLOT", slot, "NODE", taker)
        # Until its new epoch has spread, the next move of this slot could lose to this one.
        epoch = next(x for x in ask(target, "CLUSTER", "INFO").split() if b"current_epoch" in x)
        for node in self.nodes:
            wait_for(lambda node=node: self._knows(node, target, epoch))
        return moved

    @staticmethod
    def _knows(node, target, epoch):
        def number(line):
            return int(line.partition(b":")[2])

        own = next(x for x in ask(node, "CLUSTER", "INFO").split() if b"current_epoch" in x)
        if number(own) < number(epoch):
            bus = target.options[-1]
            ask(node, "CLUSTER", "MEET", "127.0.0.1", target.port, bus)
        return number(own) >= number(epoch)


class _Sentinel(Redis):
    def command(self):
        program, *flags = super().command()
        return [program, "sentinel.conf", "--sentinel", *flags[:4]]


class Sentinels(Group):
    """A Redis primary and its replica, watched by three Sentinels."""

    def start(self):
        quick = ("--repl-diskless-sync-delay", 0)
        self.primary = self.enter_context(Redis(*quick))
        self.replica = self.enter_context(Redis(*quick))
        self._follow()
        self.sentinels = [_Sentinel() for _ in range(3)]
        for sentinel in self.sentinels:
            settings = sentinel.folder / "sentinel.conf"
            settings.write_text(
                f"sentinel monitor main 127.0.0.1 {self.primary.port} 2\n"
                "sentinel down-after-milliseconds main 500\nsentinel failover-timeout main 2000\n"
            )
            settings.chmod(0o666)
            self.enter_context(sentinel)
        hosts = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in self.sentinels)
        self.url = f"redis+sentinel://{hosts}/main"

    def _follow(self):
        ask(self.replica, "REPLICAOF", "127.0.0.1", self.primary.port)
        wait_for(lambda: b"master_link_status:up" in ask(self.replica, "INFO", "replication"))

    def _named(self):
        return {
            int(ask(s, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")[1]) for s in self.sentinels
        }

    def _settled(self):
        """Whether all agree on the roles. A busy machine can set off a failover at any time."""
        if (named := self._named()) == {self.replica.port}:
            self.primary, self.replica = self.replica, self.primary
        views = (ask(each, "INFO", "sentinel") for each in self.sentinels)
        return (
            named == {self.primary.port}
            and all(b"status=ok" in view and b"slaves=1" in view for view in views)
            and b"master_link_status:up" in ask(self.replica, "INFO", "replication")
        )

    def fail_over(self):
        """Kill the primary, wait for the Sentinels to replace it, and bring it back as replica."""
        wait_for(self._settled)
        self.primary.stop(signal.SIGKILL)
        wait_for(lambda: self._named() == {self.replica.port})
        self.primary, self.replica = self.replica, self.primary
        self.replica.options = (
            *self.replica.options[:2],
            "--replicaof",
            "127.0.0.1",
            self.primary.port,
        )
        self.replica.start()


class Replicated(Group):
    """A Postgres primary and its streaming replica. The URL names both."""

    def __init__(self, *, synchronous=True):
        super().__init__()
        self.synchronous = synchronous

    def start(self):
        waits = ["synchronous_standby_names=*"] if self.synchronous else []
        options = ("fsync=off", "wal_keep_size=64MB", *waits)
        self.primary = self.enter_context(Postgres(*options))
        self.replica = Postgres(*options)
        self.push(self.replica.__exit__)
        self._copy()
        # The replica comes first, where a client that took any host would settle on it.
        hosts = f"127.0.0.1:{self.replica.port},127.0.0.1:{self.primary.port}"
        self.url = f"postgresql://postgres@{hosts}/postgres"

    def _copy(self):
        shutil.rmtree(self.replica.folder / "data", ignore_errors=True)
        source = ("-d", self.primary.url, "-D", "data")
        copied = self.replica.run(
            "pg_basebackup", *source, "-R", "-N", "-c", "fast", "--no-manifest"
        )
        if copied.returncode:
            raise RuntimeError(copied.stderr)
        self.replica.start()

    def fail_over(self):
        """Kill the primary, promote the replica, and make the old primary its replica."""
        self.primary.kill()
        if self.replica.process is None:
            self.replica.start()
        promoted = self.replica.run("pg_ctl", "-D", "data", "promote")
        if promoted.returncode:
            raise RuntimeError(promoted.stderr)
        self.primary, self.replica = self.replica, self.primary
        self._copy()

    async def caught_up(self):
        ((written,),) = await sql(self.primary.url, "SELECT pg_current_wal_flush_lsn()")
        ((replayed,),) = await sql(self.replica.url, "SELECT pg_last_wal_replay_lsn()")
        return replayed >= written
