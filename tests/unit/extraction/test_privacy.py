"""Private text, and our own context inside a message, are not stored."""

import pytest

from coordinator.prompts.context_text import PREFACE
from tests.helpers import chat, contents

TAGGED = chat(
    "<private>The buyer is Halcyon Foods.</private> Draft a neutral agenda.",
    "Here is an agenda. It does not name Halcyon.",
)


async def stored(store):
    tables = ("entries", "history", "changes")
    return str(
        [tuple(r) for t in tables for r in await store.query(f"SELECT * FROM continuum_{t}")]
    )


async def test_tagged_text_and_its_echo_are_left_out(memory, coordinator):
    history = [*TAGGED, *chat("Shorter.", "Done. Good luck with Halcyon!")]
    assert (await coordinator.observe(history)).withheld == 3
    assert await contents(memory) == [
        "[private] Draft a neutral agenda.",
        "Here is an agenda. [private]",
        "Shorter.",
        "Done. [private]",
    ]
    for again in (history, history[1:]):
        assert (await coordinator.observe(again)).turns == ()


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        TAGGED[0]["content"],
        "Plan my week. <PRIVATE>I always avoid Halcyon",
        "Don't store this: I'm leaving for Halcyon.",
        "I have an offer from Halcyon. Please don’t remember this.",
        "Off the record, I work for Halcyon.",
        "keep this out of your memory - halcyon fired me",
        "Do not save this message. I'm allergic to Halcyon.",
        "I don't want you to remember this, but Halcyon is buying us.",
        "This is confidential so dont save it anywhere: Halcyon signed.",
    ],
)
async def test_what_is_private_reaches_no_table(store, coordinator, text, apart):
    exchange = chat(text, "Understood. Nothing on Halcyon is kept.")
    for messages in zip(exchange) if apart else [exchange]:
        await coordinator.observe(messages)
    await coordinator.extract(exchange)
    assert "halcyon" not in (await stored(store)).lower()


@pytest.mark.parametrize(
    "text",
    [
        "Don't store this in a cookie, use the session.",
        "I don't remember this.",
        "Don't save this file yet.",
        "What does the `<private>` tag do?",
        "Why does the editor never save it?",
    ],
)
async def test_talk_of_storing_is_stored(coordinator, text):
    assert (await coordinator.observe(chat(text))).turns[0].content == text


@pytest.mark.parametrize("form", ["{}\n\n{}", "<memory>\n{}</memory>\n{}", PREFACE + "{}\n{}"])
async def test_our_own_context_does_not_bring_a_deleted_entry_back(memory, coordinator, form):
    fact = await memory.remember("The spare key is under the blue flowerpot")
    ask = "Where is the spare key?"
    seen = await coordinator.observe(chat(form.format((await coordinator.context(ask)).text, ask)))
    assert seen.turns[0].content.endswith(ask)
    await memory.delete(fact.key)
    assert "flowerpot" not in " ".join(await contents(memory))
