"""What a recorded store holds, and a reading of all of it. Both use public calls only.

Every release's stores are read by `read`, so add to these functions, and take nothing away.
"""

import io
import json
import re
from datetime import UTC, datetime
from zlib import crc32

import msgspec
import numpy as np

from continuum.integrations.langgraph import ContinuumStore
from continuum.integrations.openai_agents import ContinuumSession
from coordinator import Critique, DebateOutcome, Dissent, MemoryCoordinator

from . import conversations

WRITTEN_AT = datetime(2026, 1, 1, tzinfo=UTC)
READ_AT = datetime(2026, 1, 1, 0, 10, tzinfo=UTC)
VIEW = {"namespace": "shop", "profile": "maya", "session": "monday"}
HEATS = ("hot", "warm", "cold", "forgotten")
DELETED = ("deleted", "deleted-draft")
_THEME = (
    "The redis pool timed out during checkout",
    "Checkout failed: the redis pool timed out",
    "Once more the redis pool timed out at checkout",
)
_CART = "def tax(net):\n    return net * 0.2\n\n\ndef total(net):\n    return net + tax(net)\n"
_DIFF = "--- a/cart.py\n+++ b/cart.py\n@@ -2 +2 @@\n-    return net * 0.2\n+    return net * 0.25\n"
# A release may work these out anew. They are not stored.
_COMPUTED = ("importance", "relevance")


class Embedder:
    """Gives each word a fixed vector. Only a vector can lead from `automobile` to `car`."""

    name = "release-words"
    dimensions = 64

    def embed(self, texts):
        rows = np.zeros((len(texts), self.dimensions), np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text.lower().replace("automobile", "car")):
                row += [crc32(f"{place}{word}".encode()) % 255 - 127 for place in range(len(row))]
        return rows


async def write(memory, clock, folder):
    """Fill a store that was opened as `VIEW`."""
    coordinator = MemoryCoordinator(memory, background=False)
    await _write_knowledge(coordinator)
    await _write_entries(coordinator, clock)
    await _write_shared_edits(memory, clock)
    await _write_graph(memory, folder)
    await ContinuumStore(memory).aput(("users", "a/b"), "diet", {"likes": ["tea"], "age": 41})
    said = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi, Maya"}]
    await ContinuumSession("chat", memory).add_items(said)
    await memory.view(namespace="other").remember("Another tenant's fact", key="fact")
    await conversations.write(memory, clock, Embedder())
    await memory.reindex(Embedder())


async def _write_knowledge(coordinator):
    memory = coordinator.memory
    for number, text in enumerate(_THEME):
        await memory.view(session=f"day-{number}").remember(text, key=f"theme-{number}")
    await memory.reindex(Embedder())
    await coordinator.promote()
    await coordinator.validate("theme-0", confidence=0.9)
    await coordinator.publish("theme-0", to="other")
    outcome = DebateOutcome(
        id="ledger",
        topic="Which database should hold the ledger?",
        conclusion="Use Postgres",
        confidence=0.9,
        validated=True,
        participants=["ana", "ben", "cy"],
        agreed=["ana", "ben"],
        dissents=[Dissent("cy", ["Nobody runs backups"])],
        critiques=[Critique("cy", "ana", ["No restore plan"], ["Drill monthly"], 7, True)],
        notes=["Ana argues for transactions"],
    )
    await coordinator.commit_debate(outcome)


async def _write_entries(coordinator, clock):
    memory = coordinator.memory
    await memory.put("Scratch that went stale", key="archived", tier="slow", ttl=None)
    clock.advance(1)
    await coordinator.run_cycle(3)
    await memory.put("Ticket closed", key="archived", tier="glacial", ttl=None)
    await coordinator.validate("archived")
    await coordinator.retract("archived", reason="It was reopened")

    await memory.view(round=2).remember(
        'Zoë\'s café opens at 8 ☕\nand shuts at "five"; 東京',
        key="details/é",
        kind="decision",
        tags=["hours", "café"],
        metadata={"days": [1, 2], "nested": {"open": True, "price": 2.5}},
        author="Zoë",
        occurred_at="2025-12-24T09:30:00Z",
        confidence=0.75,
    )
    await coordinator.pin("details/é")
    await memory.remember("car", key="vector")
    await memory.remember("The build is red", key="resolved", kind="blocker")
    await coordinator.resolve("resolved")
    await memory.put(
        "Not for search", key="sliding", tier="slow", ttl=9e4, sliding=True, index=False
    )
    for day in ("Monday", "Tuesday", "Friday"):
        clock.advance(1)
        await memory.remember(f"Deploys freeze on {day}", key="history")
    await memory.get("history")

    await memory.put("A plain draft", key="draft", tier="medium")
    await memory.put("For this session", key="mine", tier="medium", scope="session")
    await memory.remember("The durable copy", key="shadowed")
    await memory.put("The draft over it", key="shadowed", tier="medium")
    async with coordinator.transaction() as transaction:
        transaction.put("A transaction's draft", key="tx-draft", tier="medium")
        transaction.put("A transaction's fact", key="tx-fact", tier="slow", ttl=None)

    await memory.remember("A deleted secret", key="deleted")
    await memory.put("A deleted draft", key="deleted-draft", tier="medium")
    for key in DELETED:
        await memory.delete(key)
    await memory.view(profile="gone").remember("An erased secret", key="erased")
    await memory.view(profile="gone").put("An erased draft", key="erased-draft", tier="medium")
    await memory.erase(profile="gone")


async def _write_shared_edits(maya, clock):
    bob = maya.view(profile="bob", session="tuesday")
    await maya.remember("Maya's phone is 555 0100", key="phone", scope="shared")
    await bob.remember("Runbook: restart teh queue", key="runbook", scope="shared")
    await bob.remember("Bob takes his coffee black", key="coffee")
    clock.advance(1)
    await bob.update("phone", "Maya's phone is 555 0100, evenings")
    await maya.update("runbook", "Runbook: restart the queue")


async def _write_graph(memory, folder):
    project = folder / "store"
    project.mkdir()
    (project / "cart.py").write_text(_CART)
    graph = memory.graph
    await graph.ingest(project)
    service = await graph.add_node("Service", "billing", properties={"tier": 1})
    await graph.add_edge(service, "RUNS", "total", properties={"daily": True})
    await graph.link("history", service)
    plan = await graph.record_plan("new tax rate", "Raise it to 25%", feature="invoices")
    await graph.record_patch(plan, _DIFF)
    await graph.complete_task("new tax rate", "Invoices match the law")
    await graph.similar("tax")


async def read(memory):
    """All that a store holds, as JSON values, without counting a read."""
    coordinator = MemoryCoordinator(memory, background=False)
    item = await ContinuumStore(memory).aget(("users", "a/b"), "diet", refresh_ttl=False)
    graph = memory.graph
    found = {
        "export": await exported(coordinator),
        "entries": {name: await _entries(memory, name) for name in await memory.namespaces()},
        "profiles": await memory.profiles(),
        "cycle": await coordinator.cycle(),
        "debates": await coordinator.debates(),
        "mound": [entry.key for entry in await coordinator.mound()],
        "why": await coordinator.why("archived"),
        "pattern": [entry.key for entry in (await coordinator.provenance("theme-0")).patterns],
        "store item": item.dict(),
        "session items": await ContinuumSession("chat", memory).get_items(),
        "callers": [each.node.key for each in await graph.callers("tax")],
        "linked": [entry.key for entry in await graph.entries("billing")],
        "graph": await graph.stats(),
        "conversations": await conversations.read(memory),
    }
    return msgspec.json.decode(msgspec.json.encode(found))


async def _entries(memory, namespace):
    """Each entry with its history, by owner and key."""
    found = {}
    async for entry in memory.view(namespace=namespace).entries(heat=HEATS, all_profiles=True):
        view = memory.view(namespace=namespace, profile=entry.profile, session=entry.session)
        history = await view.history(entry.key, scope=entry.scope)
        owner = "" if entry.scope == "shared" else entry.profile
        found[f"{entry.scope}:{owner}:{entry.key}"] = [_stored(e) for e in (*history, entry)]
    return found


def _stored(entry):
    return {name: value for name, value in entry.to_dict().items() if name not in _COMPUTED}


async def exported(coordinator):
    """The lines of an export that hold data, each under a name that does not depend on order."""
    stream = io.BytesIO()
    await coordinator.export(stream, format="jsonl")
    return by_name(stream.getvalue())


def by_name(export):
    named = {}
    for line in map(json.loads, export.splitlines()[1:-1]):
        thing = line.get("item", line)
        owner = None if thing.get("scope") == "shared" else thing.get("profile")
        parts = [thing.get(part) for part in ("type", "label", "scope", "key", "source", "target")]
        name = " ".join(str(part) for part in (line.get("namespace"), owner, *parts) if part)
        named.setdefault(name, []).append(line)
    return named
