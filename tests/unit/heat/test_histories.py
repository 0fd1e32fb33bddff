"""A history that is sent again costs only its new end, and a long one shows its progress."""

import json

import pytest
from typer.testing import CliRunner

from continuum import InvalidInput
from coordinator import MemoryCoordinator
from coordinator.apps.cli.app import build
from coordinator.extraction import messages, redaction


def said(*numbers):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": f"Is step {n} next?"} for n in numbers]


@pytest.fixture
def coordinator(memory):
    return MemoryCoordinator(memory.view(session="chat"), background=False)


async def test_only_the_new_messages_are_parsed_and_redacted(coordinator, monkeypatch):
    history, calls = said(*range(40)), []
    await coordinator.observe(history)
    for module, name in ((messages, "message_of"), (redaction, "redacted")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, real=real: calls.append(a) or real(*a))
    history += said(40, 41)
    seen = await coordinator.observe(history)
    assert (len(seen.turns), seen.known, len(calls)) == (2, 40, 4)


async def test_a_message_that_was_edited_in_place_is_read_again(coordinator):
    history = said(*range(10))
    history[-1]["content"] = [{"type": "text", "text": "Half a"}]
    await coordinator.observe(history)
    history[-1]["content"][0]["text"] = "Half a reply no more"
    seen = await coordinator.observe(history)
    assert [turn.content for turn in seen.turns] == ["Half a reply no more"]


async def test_a_secret_from_an_earlier_call_is_still_withheld(coordinator):
    history = [{"role": "user", "content": "My password is Zx81-kQ77-pLm3"}, *said(*range(1, 11))]
    await coordinator.observe(history)
    history.append({"role": "assistant", "content": "I typed Zx81-kQ77-pLm3 into the form."})
    (turn,) = (await coordinator.observe(history)).turns
    assert "Zx81" not in turn.content


async def test_an_error_counts_messages_from_the_start(coordinator):
    await coordinator.observe(said(*range(10)))
    with pytest.raises(InvalidInput, match=r"messages\[10\]"):
        await coordinator.observe([*said(*range(10)), 7])


async def test_progress_is_told_after_each_commit(coordinator):
    told = []
    await coordinator.observe(said(*range(520)), progress=lambda *step: told.append(step))
    assert told == [(500, 520), (520, 520)]


@pytest.mark.parametrize("command", ["observe", "import"])
def test_a_command_says_when_search_by_meaning_is_ready(tmp_path, command):
    file = tmp_path / "chat.jsonl"
    file.write_text("\n".join(map(json.dumps, said(*range(220)))))
    result = CliRunner().invoke(build(), [command, str(file), "--url", str(tmp_path / "a.db")])
    assert "Search by meaning is ready once 220 entries" in " ".join(result.output.split())
