"""The conversations of a recorded store, from the second release on, and a reading of them.

They have a namespace of their own. Add to these functions, and take nothing away.
"""

import msgspec

from continuum.memory import inside
from coordinator import MemoryCoordinator

NAMESPACE = "chat"
RULE = "Never suggest dishes with peanuts."
HISTORY = [
    {"role": "user", "content": f"{RULE} My dog is called Rex."},
    {"role": "assistant", "content": "I will never suggest dishes with peanuts. Hello to Rex."},
    {"role": "user", "content": "I prefer tabs over spaces. The build is slow today."},
    {"role": "assistant", "content": "Noted."},
    {"role": "user", "content": "My locker is number 88."},
    {"role": "assistant", "content": "Thank you."},
]
DISUSED = "I had anaphylaxis from penicillin when I was 19."
NOTES = 300  # enough for the store to save a search index


def _coordinator(memory, **view):
    return MemoryCoordinator(memory, background=False).view(namespace=NAMESPACE, **view)


async def write(memory, clock, embedder):
    await _write_disused(_coordinator(memory, profile="ida"), clock)
    coordinator = _coordinator(memory)
    seen = await coordinator.observe(HISTORY, session="first", source="first.jsonl")
    clock.advance(1)
    await coordinator.memory.remember("Indent by four blanks.", replaces=seen.findings[1].key)
    await coordinator.memory.delete(seen.turns[4].key)

    debate = await coordinator.open_debate("queue", "Which queue should carry the orders?")
    await debate.say("ana", "Kafka keeps the order of events")
    await debate.next_round("Ana is for Kafka")
    await debate.say("ben", "RabbitMQ is simpler to run")

    notes = _coordinator(memory, profile="notes").memory
    texts = (f"Shelf {number} holds part p{number}x" for number in range(NOTES))
    await notes.put_many({"content": text, "tier": "slow", "ttl": None} for text in texts)
    await memory.reindex(embedder)
    await notes.search("shelf", touch=False)
    await inside(notes)[0].settle_search()  # no public call waits for the index to be saved


async def _write_disused(coordinator, clock):
    """What a release archives after long disuse, and what it prunes on request."""
    memory = coordinator.memory
    await memory.put("The kettle is on the second floor", key="pruned", tier="slow", ttl=None)
    clock.advance(1)
    await coordinator.prune(1.0)
    await coordinator.observe([{"role": "user", "content": DISUSED}], session="long-ago")
    await memory.remember("The spare key is with Priya", key="spare-key")
    await memory.put("The nightly export ran late", key="status", tier="slow", kind="status")
    await coordinator.run_cycle(400)


async def read(memory):
    """What `contents.read` does not reach through entries. Empty for a store without them."""
    if NAMESPACE not in await memory.namespaces():
        return {}
    coordinator = _coordinator(memory)
    debate = await coordinator.open_debate("queue")
    findings = [entry async for entry in coordinator.memory.entries(tags="extracted")]
    found = {
        "running debate": [debate.topic, debate.round, await debate.turns()],
        "turns of findings": {
            finding.key: [turn.key for turn in (await coordinator.provenance(finding.key)).turns]
            for finding in findings
        },
    }
    return msgspec.json.decode(msgspec.json.encode(found))
