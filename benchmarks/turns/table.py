"""The rows of the benchmark, how each is played, and the aims for their ratios."""

import asyncio
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from types import SimpleNamespace

from benchmarks import corpus
from benchmarks.turns import players
from benchmarks.turns.stores import USERS, conversations
from continuum import ContinuumMemory
from coordinator import MemoryCoordinator

ROUNDS, HISTORY = 3, 2000
PEERS = ("LangGraph", "mem0")
# Each row's label, how it gets its store, and how it plays on that.
PLAYERS = {
    "sqlite": ("SQLite", lambda s: s.sqlite("plain"), lambda s, url: players.in_process(url)),
    "server": (
        "Postgres and Redis",
        lambda s: s.server("plain"),
        lambda s, url: players.in_process(url, s.redis),
    ),
    "langgraph": ("LangGraph", lambda s: s.langgraph("plain"), lambda s, u: players.langgraph(u)),
    "mem0": ("mem0", lambda s: s.mem0(), lambda s, url: players.mem0(url, s.scratch)),
    "large": ("100,000 messages", lambda s: s.sqlite("large"), lambda s, u: players.in_process(u)),
    "profiles": (
        "5,000 profiles",
        lambda s: s.sqlite("profiles"),
        lambda s, url: players.in_process(url),
    ),
    "conversations": (
        "5,000 conversations",
        lambda s: s.sqlite("conversations"),
        lambda s, url: players.in_process(url),
    ),
    "sync": ("sync classes", lambda s: s.sqlite("plain"), lambda s, url: players.blocking(url)),
    "http": ("HTTP", lambda s: s.sqlite("plain"), lambda s, url: players.over_http(url)),
    "client": ("client", lambda s: s.sqlite("plain"), lambda s, url: players.through_client(url)),
    "mcp": ("MCP", lambda s: s.sqlite("plain"), lambda s, url: players.over_mcp(url)),
}
ROWS = (*PLAYERS, "users", "history", "commands", "hook")
TARGETS = (
    ("SQLite turn", "faster peer turn", 0.5),
    ("Postgres and Redis turn", "faster peer turn", 0.75),
    ("SQLite turn", "faster peer turn", 1, 99),
    ("Postgres and Redis turn", "faster peer turn", 1, 99),
    ("100,000 messages turn", "SQLite turn", 2),
    ("5,000 profiles turn", "SQLite turn", 1.3),
    ("5,000 conversations turn", "SQLite turn", 1.3),
    ("sync classes turn", "SQLite turn", 1.2),
    ("HTTP turn", "SQLite turn", 1.5),
    ("client turn", "SQLite turn", 1.5),
    ("MCP turn", "SQLite turn", 1.7),
    ("continuum context", "continuum search", 1.1),
    ("prompt hook at 100,000", "process that embeds one text", 1.3),
    ("a history and one exchange, observe", "one exchange, observe", 2),
    ("SQLite CPU", "faster peer CPU", 1),
    ("Postgres and Redis CPU", "faster peer CPU", 1),
    ("50 users, Continuum, each", "50 users, LangGraph, each", None),
    ("50 users, Continuum CPU", "50 users, LangGraph CPU", 1),
)


class Results:
    def __init__(self):
        self.times = defaultdict(list)
        self.queues = defaultdict(list)

    async def round(self, label, player, playing, turns):
        """Note the CPU time of a turn, with that of the work that it leaves and of the servers."""
        servers = await player.servers() if player.servers else 0
        started = time.process_time()
        await playing
        if player.queued:
            self.queues[label].append(await player.queued())
        if player.settle:
            await player.settle()
        used = time.process_time() - started
        used += await player.servers() - servers if player.servers else 0
        if player.queued or player.servers:  # the others do their work in another process
            self.times[f"{label} CPU"].append(used / turns)

    def report(self):
        times = dict(self.times)
        if run := [name for name in PEERS if f"{name} turn" in times]:
            faster = min(run, key=lambda name: corpus.milliseconds(times[f"{name} turn"]))
            times |= {f"faster peer {what}": times[f"{faster} {what}"] for what in ("turn", "CPU")}
        corpus.report(times, TARGETS)
        print()
        for name in filter(lambda name: name.endswith(", each"), times):
            print(f"{name[:-6]}: {1000 / corpus.milliseconds(times[name]):.0f} turns a second")
        for label, lengths in self.queues.items():
            print(f"{label}: entries that waited for background work after each round: {lengths}")


async def _play(player, exchanges, times, user="default"):
    times += await corpus.timed(lambda exchange: player.turn(user, exchange), exchanges)


async def _until_idle():
    """What a player does in a lull, such as saving its index, must not slow the next one."""
    await asyncio.sleep(1.3)
    for _ in range(30):
        used = time.process_time()
        await asyncio.sleep(0.3)
        if time.process_time() - used < 0.05:
            return


async def one_user(results, stores, rows, exchanges, turns):
    """Each player has a process of its own, or the first would fill the caches for the others."""
    places = SimpleNamespace(redis=stores.redis, scratch=stores.scratch)
    for row in rows:
        url = await PLAYERS[row][1](stores)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            played = process.submit(_in_a_process, row, url, places, exchanges, turns).result()
        results.times |= played.times
        results.queues |= played.queues


def _in_a_process(row, url, places, exchanges, turns):
    async def rounds():
        results, (label, _, opening) = Results(), PLAYERS[row]
        async with opening(places, url) as player:
            for number in range(ROUNDS + 1):  # the first round loads the model and fills caches
                some, into = exchanges[number * turns :][:turns], results if number else Results()
                times = into.times[f"{label} turn"]
                await into.round(label, player, _play(player, some, times), len(some))
                await _until_idle()
        return results

    return asyncio.run(rounds())


async def many_users(results, stores, exchanges, turns):
    """Fifty profiles of 200 messages each, all taking turns at once, on Postgres."""
    pool = {"min_size": 1, "max_size": 10}
    async with (
        players.in_process(await stores.server("users"), stores.redis) as ours,
        players.langgraph(await stores.langgraph("users"), pool_config=pool) as theirs,
    ):

        async def crowd(player, some, times):
            started = time.perf_counter()
            await asyncio.gather(
                *(_play(player, some[n::USERS], [], f"user-{n}") for n in range(USERS))
            )
            times.append((time.perf_counter() - started) / len(some))

        size = max(turns, USERS)
        for number in range(ROUNDS + 1):
            some, into = exchanges[number * size :][:size], results if number else Results()
            for name, player in (("Continuum", ours), ("LangGraph", theirs)):
                label = f"50 users, {name}"
                playing = crowd(player, some, into.times[f"{label}, each"])
                await into.round(label, player, playing, size)
                await _until_idle()


async def history(results, stores, data, exchanges):
    """The caller sends its whole list each turn, as most agent frameworks do."""
    told = list(chain.from_iterable(chain.from_iterable(conversations(data))))[:HISTORY]
    async with ContinuumMemory.open(stores.scratch / "history.db", embedder=None) as memory:
        own = MemoryCoordinator(memory, background=False)
        whole, alone = own.view(session="whole"), own.view(session="alone")
        await whole.observe(told)
        for first, second in zip(exchanges[:200:2], exchanges[1:200:2], strict=True):
            told += first
            times = await corpus.timed(whole.observe, [told])
            results.times["a history and one exchange, observe"] += times
            results.times["one exchange, observe"] += await corpus.timed(alone.observe, [second])
