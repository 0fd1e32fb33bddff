"""`ContinuumSession`, held against the SDK's `SQLiteSession` and run under an agent."""

import asyncio
import json
import random
from contextlib import ExitStack, closing

import pytest
from agents import Session, SQLiteSession

from continuum import InvalidInput
from continuum.integrations.openai_agents import ContinuumSession
from tests.helpers import keys

ITEMS = [
    {"role": "user", "content": "yes"},
    {"role": "user", "content": ""},
    {"role": "user", "content": "\0 \ud800 北\\"},
    {"role": "assistant", "content": [{"type": "output_text", "text": "yes", "annotations": []}]},
    {"type": "function_call", "call_id": "1", "name": "f", "arguments": '{"n": 1.0}'},
    {"type": "function_call_output", "call_id": "1", "output": [2**70, 1.0, None]},
]


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


@pytest.mark.parametrize("seed", range(2))
async def test_random_operations_give_what_the_sdk_s_own_session_gives(memory, seed):
    rng, pairs = random.Random(seed), []
    with ExitStack() as stack:
        for name, settings in (("a", None), ("a/b", None), ("%", {"limit": 2})):
            theirs = stack.enter_context(closing(SQLiteSession(name, session_settings=settings)))
            pairs.append((ContinuumSession(name, memory, session_settings=settings), theirs))
        for _ in range(200):
            call, *arguments = rng.choices(
                [
                    ("add_items", rng.choices(ITEMS, k=rng.randrange(5))),
                    ("get_items", rng.choice([None, None, -1, 0, 1, 3, 99])),
                    ("pop_item",),
                    ("clear_session",),
                ],
                [6, 8, 6, 1],
            )[0]
            ours, theirs = [await getattr(each, call)(*arguments) for each in rng.choice(pairs)]
            assert repr(ours) == repr(theirs), (call, arguments)
    assert isinstance(pairs[0][0], Session)


@pytest.mark.servers
async def test_no_two_callers_pop_the_same_item(open_memory):
    sessions = [ContinuumSession("s", await open_memory()) for _ in range(3)]
    await sessions[0].add_items(said(*map(str, range(10))))
    popped = await asyncio.gather(*(session.pop_item() for session in sessions * 4))
    assert sorted(item["content"] for item in popped if item) == list("0123456789")


async def test_a_transcript_is_searchable_erasable_and_never_forgotten(memory, coordinator, clock):
    session, items = ContinuumSession("s", memory), said("walrus", "walrus", "ok")
    await session.add_items(items)
    await ContinuumSession("other", memory).add_items(said("walrus"))
    clock.advance(400 * 86400)
    await coordinator.promote()
    await coordinator.run_cycle(1000)
    await coordinator.prune(1.0)
    await memory.view(session="s").end_session()
    assert await session.get_items() == items
    hit, *_ = await memory.search("walrus", session="s")
    assert (json.loads(hit.entry.content), hit.entry.author) == (items[0], "user")
    assert await memory.erase(session="s") == 3
    assert await session.get_items() == []
    await session.add_items(items)
    assert await session.get_items() == items


async def test_an_item_larger_than_an_entry_is_kept_whole(memory):
    session = ContinuumSession("s", memory)
    image = {"role": "user", "content": [{"image_url": "😀" * 300_000 + " " * 600_000}]}
    await session.add_items([*said("before"), image])
    assert await session.get_items(1) == [image]
    assert await session.pop_item() == image
    assert len(await keys(memory)) == 1
    with pytest.raises(InvalidInput, match="not JSON"):
        await session.add_items([*said("good"), {"content": b"bytes"}])
    assert await session.get_items() == said("before")


AGENT = """
import json, sys
from agents import Agent, Runner, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message
from continuum.integrations.openai_agents import ContinuumSession
from continuum.sync import ContinuumMemory

set_tracing_disabled(True)
model = ScriptedModel([[assistant_message("Noted")]])
with ContinuumMemory.open(embedder=None) as memory:
    Runner.run_sync(Agent("a", model=model), sys.argv[1], session=ContinuumSession("s", memory))
print(json.dumps(model.last_call.input))
"""


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_an_agent_remembers_across_two_processes(store):
    for text in ("I am Ana", "Who am I?"):
        process = await store.spawn(AGENT, text)
        output, _ = await process.communicate()
        assert process.returncode == 0
    first, answer, second = json.loads(output)
    assert [first, second] == said("I am Ana", "Who am I?")
    assert answer["content"][0]["text"] == "Noted"
