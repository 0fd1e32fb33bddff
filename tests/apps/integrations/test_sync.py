"""The blocking faces: complete, typed, and at home in loops, threads and forked children."""

import asyncio
import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import continuum
import continuum.graph
import continuum.sync
import coordinator
import coordinator.sync
from continuum import Conflict, ContinuumError, NotFound
from continuum.sync import ContinuumMemory
from coordinator.sync import MemoryCoordinator
from tests.helpers import content, keys
from tests.stores import ROOT

TWINS = [
    (continuum.ContinuumMemory, ContinuumMemory),
    (continuum.graph.Graph, continuum.sync.Graph),
    (coordinator.MemoryCoordinator, MemoryCoordinator),
    (coordinator.Transaction, coordinator.sync.Transaction),
    (coordinator.RunningDebate, coordinator.sync.RunningDebate),
]


@pytest.fixture
def blocking(store):
    with ContinuumMemory.open(store.url, redis_url=store.redis_url, embedder=None) as opened:
        yield opened


def parameters(call):
    return [(p.name, p.kind, p.default) for p in inspect.signature(call).parameters.values()]


@pytest.mark.parametrize(("original", "twin"), TWINS)
def test_every_call_has_a_blocking_twin_with_the_same_arguments(original, twin):
    names = {name for name in dir(original) if not name.startswith("_")} - {"aclose"}
    assert names == {name for name in dir(twin) if not name.startswith("_")} - {"close"}, (
        f"add `name = blocking(...)` to {twin.__module__}.{twin.__name__}"
    )
    for name in names:
        if callable(call := getattr(twin, name)):
            assert not inspect.iscoroutinefunction(call), name
            assert parameters(call) == parameters(getattr(original, name)), name


TYPED = """
from typing import assert_type
from continuum import Entry, Hit
from continuum.graph import Node
from continuum.sync import ContinuumMemory
from coordinator.sync import MemoryCoordinator

with ContinuumMemory.open() as memory, MemoryCoordinator(memory) as coordinator:
    assert_type(memory.view(profile="a").get("k", touch=False), Entry | None)
    assert_type(memory.search("q", kinds=["fact"]), list[Hit])
    assert_type(next(memory.entries(tags="t")), Entry)
    assert_type(memory.graph.add_node("Task", "k"), Node)
    assert_type(coordinator.context("task").text, str)
    memory.put(1)  # type: ignore[arg-type]
    memory.remember("text", colour="red")  # type: ignore[call-arg]
    memory.search("q", round="first")  # type: ignore[arg-type]
"""


@pytest.mark.long
def test_a_type_checker_knows_the_arguments_and_results(tmp_path):
    (script := tmp_path / "typed.py").write_text(TYPED)
    command = [sys.executable, "-m", "mypy", script]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "typed.py" not in checked.stdout
    assert "1 source file" in checked.stdout


def test_a_script_writes_searches_listens_and_commits(blocking):
    memory = blocking.view(profile="ana")
    with MemoryCoordinator(blocking) as root, memory.events() as events:
        runner = root.view(profile="ana")
        memory.put_many({"content": f"note {n}", "key": f"{n}", "tier": "slow"} for n in range(150))
        assert next(events).key == "0"
        with runner.transaction() as tx:
            tx.put("Postgres won", key="verdict", tier="slow")
            tx.delete("0")
        with pytest.raises(Conflict), runner.transaction() as refused:
            refused.delete("1")
            refused.put("again", key="verdict", tier="slow", if_version=0)
        with pytest.raises(NotFound):
            root.pin("verdict")
        assert (tx.results[1], runner.memory.profile) == (True, "ana")
        assert "Postgres won" in runner.context("Postgres").text
    assert [entry.key for entry in memory.entries()] == [*map(str, range(1, 150)), "verdict"]
    assert memory.graph.add_node("Task", "t") == memory.graph.node("t")
    memory.close()  # a view
    assert memory.get("1")
    blocking.close()
    with pytest.raises(ContinuumError, match="closed"):
        memory.get("1")


async def test_it_works_inside_a_running_loop_and_from_threads(blocking):
    asyncio.get_running_loop()
    blocking.remember("0", key="count")

    def increment(_):
        while True:
            entry = blocking.get("count")
            try:
                return blocking.update(
                    "count", str(int(entry.content) + 1), if_version=entry.version
                )
            except Conflict:
                continue

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(increment, range(40)))
    assert blocking.get("count").content == "40"


def test_closing_a_stream_wakes_its_reader_and_a_nested_call_is_refused():
    with ContinuumMemory.open(":memory:", embedder="tfidf") as memory:
        with ThreadPoolExecutor(1) as thread, memory.events() as events:
            reading = thread.submit(list, events)
        assert reading.result() == []
        memory.remember("text")
        with pytest.raises(ContinuumError, match="callback"):
            memory.reindex(progress=lambda *_: memory.stats())


FORKS = """
import os, sys, threading
from continuum.sync import ContinuumMemory
from coordinator.sync import MemoryCoordinator

memory = ContinuumMemory.open(embedder="tfidf")
view, stop = memory.view(round=1), threading.Event()

def churn():
    while not stop.is_set():
        memory.put_many({"content": "busy", "key": f"busy {n}", "tier": "slow"} for n in range(80))

with MemoryCoordinator(memory) as coordinator:
    memory.remember("a walrus", key="parent")
    assert memory.search("walrus")
    (writer := threading.Thread(target=churn)).start()
    for number in range(4):
        if not os.fork():
            assert view.search("walrus")[0].entry.key == "parent"
            with coordinator.transaction() as tx:
                tx.put("from a child", key=f"child {number}", tier="slow")
            sys.exit()  # through the `with` block and every finaliser
        assert os.wait()[1] == 0
        assert memory.get(f"child {number}")
    stop.set()
    writer.join()
"""

OUTLIVES = """
import os, sys
from continuum.sync import ContinuumMemory

memory = ContinuumMemory.open(embedder=None)
memory.remember("first", key="parent")
ready, tell = os.pipe()
if os.fork():
    os.read(ready, 1)
    memory.close()
    print("closed", flush=True)
else:
    memory.remember("early", key="early")
    os.write(tell, b".")
    input()
    memory.remember("late", key="late")
    os._exit(0)
"""


@pytest.mark.servers
@pytest.mark.long(but="postgres+redis")
async def test_forked_children_use_their_parent_s_handles(store, open_memory):
    process = await store.spawn(FORKS)
    assert await process.wait() == 0
    assert await keys(await open_memory(), prefix="child") == [f"child {n}" for n in range(4)]


@pytest.mark.servers
async def test_a_child_loses_no_write_after_its_parent_has_closed(store, open_memory):
    process = await store.spawn(OUTLIVES)
    assert await process.stdout.readline() == b"closed\n"
    await process.communicate(b"go\n")
    assert await keys(await open_memory()) == ["parent", "early", "late"]


LEFT_OPEN = """
from continuum.sync import ContinuumMemory
from coordinator.sync import MemoryCoordinator

memory = ContinuumMemory.open(embedder=None, settings={"promote_interval": 999})
MemoryCoordinator(memory).__enter__()
memory.put("earned", key="k")
memory.get("k"), memory.get("k")
"""


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_what_a_script_leaves_open_is_closed_at_exit(store, open_memory, capfd):
    assert await (await store.spawn(LEFT_OPEN)).wait() == 0
    assert await content(await open_memory(clock=None), "k") == "earned"
    assert capfd.readouterr().err == ""
