"""Replacing a fact and observing a conversation, from the command line."""

import json

import pytest

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])


async def test_a_fact_is_found_replaced_and_restored(cli):
    await cli("add", "Standup is at 9:00", "--key", "nine", "--kind", "decision")
    assert await cli.keys("similar", "Standup is at 10:30") == ["nine"]
    new = await cli.json("add", "Standup is at 10:30", "--key", "ten", "--replaces", "nine")
    assert new["kind"] == "decision"
    assert await cli.keys("search", "standup") == ["ten"]

    await cli("restore", "nine")
    await cli("supersede", "ten", "--by", "nine", "--reason", "It moved back")
    assert await cli.keys("search", "standup") == ["nine"]
    await cli("retract", "nine", "--reason", "No more standups")
    archive = await cli.json("list", "--heat", "forgotten")
    assert {each["key"]: each["metadata"] for each in archive} == {
        "ten": {"superseded_by": "nine", "replaced_because": "It moved back"},
        "nine": {"supersedes": "ten", "retracted": "No more standups"},
    }


async def test_a_growing_transcript_is_observed_once(cli):
    messages = [{"role": "user", "content": "I prefer tabs over spaces."}]
    assert "1 turn and 1 finding" in (await cli("observe", "-", stdin=json.dumps(messages))).output
    messages.append({"role": "assistant", "content": "Noted."})
    seen = await cli.json("observe", "-", stdin=json.dumps(messages))
    assert ([turn["content"] for turn in seen["turns"]], seen["known"]) == (["Noted."], 1)


async def test_replace_keeps_the_details_and_add_owns_up_to_a_known_text(cli):
    await cli("add", "Mine", "--key", "k")
    await cli("add", "Ours", "--key", "k", "--scope", "shared", "--tag", "team")
    new = await cli.json("replace", "k", "Ours, anew", "--scope", "shared")
    assert (new["scope"], new["tags"]) == ("shared", ["team"])
    again = await cli("add", "Ours, anew", "--scope", "shared", "--ttl", "1h")
    assert "already stored. It is kept for good" in again.output
    await cli("supersede", "k", "--by", new["key"], "--by-scope", "shared")
    assert await cli.keys("list") == [new["key"]]
