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


def exchange(asked, answered, **more):
    return [
        {"role": "user", "content": asked, **more},
        {"role": "assistant", "content": answered, **more},
    ]


async def reply_to(coordinator, asked, answered, **options):
    return (await coordinator.observe(exchange(asked, answered), **options)).turns[-1].content


async def test_a_lone_exchange_does_not_repeat_an_earlier_private_name(coordinator):
    await reply_to(coordinator, "Plan my week. <private>I owe money to Osric.</private>", "Sure.")
    reply = await reply_to(coordinator, "And Friday?", "Friday is free. You could pay Osric.")
    assert reply == "Friday is free. [private]"


async def test_a_password_that_was_asked_for_is_not_repeated_later(coordinator):
    await reply_to(coordinator, "Log me in.", "What is your password?")
    await reply_to(coordinator, "marmalade", "Thanks.")
    assert await reply_to(coordinator, "Done?", "I typed marmalade.") == "I typed [withheld]."


async def test_a_secret_counts_in_its_own_conversation_for_a_day(coordinator, clock):
    await reply_to(coordinator, "The password is marmalade", "Noted.")
    jam = "Try marmalade."
    assert await reply_to(coordinator, "On toast?", jam, session="other") == jam
    assert await reply_to(coordinator.view(profile="bo"), "On toast?", jam) == jam
    clock.advance(23 * 3600)
    assert await reply_to(coordinator, "To log in?", jam) == "Try [withheld]."
    clock.advance(2 * 3600)
    assert await reply_to(coordinator, "On bread?", jam) == jam


@pytest.mark.parametrize("size", [2, 4])
async def test_a_word_that_later_became_a_password_does_not_make_its_turn_new(coordinator, size):
    log = exchange("On toast?", "Try marmalade.", timestamp="2026-01-01T09:00:00Z")
    log += exchange("The password is marmalade", "Noted.", timestamp="2026-01-01T09:01:00Z")
    for sent in (log[:2], log[2:]):
        await coordinator.observe(sent)
    for start in range(0, len(log), size):
        assert (await coordinator.observe(log[start : start + size])).turns == ()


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
