"""Each stated limit, tried in a process that has a cap on its memory and its CPU time."""

import json
import subprocess
import sys

import pytest

from continuum import InvalidInput, QuotaExceeded
from continuum.model import checks
from coordinator.admin.tenant import Tenant
from coordinator.knowledge import running
from tests.helpers import keys
from tests.stores import ROOT

CAPPED = """
import itertools, resource, sys
from continuum import InvalidInput
from continuum.sync import ContinuumMemory
from coordinator.sync import MemoryCoordinator

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
MIB = 1 << 20
user = lambda text: {"role": "user", "content": text}
filled = lambda line, size: "".join(line(n) for n in range(size // 20))[:size]
with ContinuumMemory.open(":memory:", embedder=None) as memory:
    with MemoryCoordinator(memory, background=False) as coordinator:
        memory.remember("word")
        debate = coordinator.open_debate("debate", "topic")
        for call in sys.argv[1:]:
            before = len(list(memory.entries()))
            try:
                eval(call)
                print("taken")
            except InvalidInput as error:
                print(error if len(list(memory.entries())) == before else "it wrote something")
"""
REFUSED = {
    "coordinator.observe([user('hi'), user('word ' * 400_000)])": "messages[1] is over the limit",
    "coordinator.observe([user('é' * (MIB // 2 + 1))])": "1,048,576 bytes",
    "coordinator.extract([user('word ' * 400_000)])": "1,048,576 bytes",
    "coordinator.observe(itertools.repeat(user('hi')))": "limit of 100,000",
    "coordinator.observe(itertools.repeat(user('word ' * 200_000)))": "33,554,432 bytes",
    "coordinator.seed('word ' * 10_000_000)": "topic is over the limit",
    "coordinator.context('word ' * 10_000_000)": "task is over the limit",
    "memory.search('word', limit=10**12)": "limit must be",
    "coordinator.debates(limit=10**12)": "limit must be",
    "coordinator.context('word', budget=10**12)": "budget must be",
    "coordinator.seed('word', budget=10**12)": "budget must be",
    "debate.transcript(budget=10**12)": "budget must be",
}
# Each of these was once quadratic, or is at a limit.
TAKEN = [
    "coordinator.observe([user(filled(lambda n: f'at token=aB{n * 7919:x}Zq9 ok\\n', MIB // 2))])",
    "coordinator.observe([user(filled(lambda n: f'{hash((n, 1)):x}{hash((n, 2)):x} ', MIB))])",
    "coordinator.observe([user(filled(lambda n: f'Never use tool{n} in my code. ', MIB))])",
    "coordinator.seed('word ' * (16 * MIB // 5), budget=10**7)",
    "coordinator.context('word ' * (16 * MIB // 5), budget=10**7)",
    "memory.search('word', limit=10**6)",
    "[debate.say('ana', f'turn {n}') for n in range(5000)], debate.transcript()",
    "debate.conclude('done', confidence=0.5), coordinator.delete_debate('debate')",
]


def capped(*calls):
    command = [sys.executable, "-c", CAPPED, *calls]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, f"{ran.stdout}{ran.stderr}"
    return dict(zip(calls, ran.stdout.splitlines(), strict=True))


def test_what_is_past_a_limit_is_refused_and_writes_nothing():
    for call, answer in capped(*REFUSED).items():
        assert REFUSED[call] in answer


@pytest.mark.long
@pytest.mark.timeout(600)
def test_what_is_within_the_limits_is_taken():
    assert capped(*TAKEN) == dict.fromkeys(TAKEN, "taken")


@pytest.mark.long(but="sqlite")
async def test_a_message_at_the_limit_is_stored_whole(coordinator):
    text = "word\n" * (checks.CONTENT_BYTES // 5 - 1) + "TAIL.."
    assert len(text) == checks.CONTENT_BYTES
    (turn,) = (await coordinator.observe([{"role": "assistant", "content": text}])).turns
    assert turn.content == text


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_an_import_leaves_out_a_message_that_is_too_long_and_says_so(coordinator, tmp_path):
    texts = ["Before it", "word " * 400_000, "After it"]
    path = tmp_path / "chat.jsonl"
    lines = [
        {"type": "user", "sessionId": "s", "message": {"role": "user", "content": t}} for t in texts
    ]
    path.write_text("\n".join(map(json.dumps, lines)))
    (file,) = (await coordinator.import_path(path)).files
    assert "Left out 1 of its messages" in " ".join(file.remarks)
    stored = [entry.content async for entry in coordinator.memory.entries(tags="turn")]
    assert stored == ["Before it", "After it"]


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_pasted_list_of_rules_gives_100_findings_and_is_stored_whole(coordinator):
    text = " ".join(f"Never use tool{number} in my code." for number in range(150))
    seen = await coordinator.observe([{"role": "user", "content": text}])
    assert (len(seen.findings), seen.turns[0].content) == (100, text)


@pytest.mark.parametrize(("limit", "most"), [("TURNS", 2), ("ROUNDS", 2), ("SPOKEN_BYTES", 9)])
async def test_a_debate_at_a_limit_can_still_conclude(coordinator, monkeypatch, limit, most):
    monkeypatch.setattr(running, limit, most)
    debate = await coordinator.open_debate("d", "Which database?")
    await debate.say("ana", "one")
    await debate.next_round("so")
    await debate.say("bo", "two")
    with pytest.raises(InvalidInput, match=f"limited to {most} "):
        await (debate.next_round() if limit == "ROUNDS" else debate.say("ana", "three"))
    assert len(await debate.turns()) == 2
    assert (await debate.conclude("Postgres", confidence=0.9)).landed


async def test_a_refused_observe_says_what_it_stored_and_can_go_on(memory, coordinator):
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": f"message {n}"} for n in range(600)]
    await Tenant(memory).configure({"max_entries": 550})
    with pytest.raises(QuotaExceeded, match="first 500 new messages were stored") as refusal:
        await coordinator.observe(messages, session="s")
    assert "Nothing was written" not in str(refusal.value)
    assert len(await keys(memory)) == 500
    await Tenant(memory).configure({"max_entries": 600})
    seen = await coordinator.observe(messages, session="s")
    assert (seen.known, len(seen.turns)) == (500, 100)
