"""Private text, and our own context inside a message, are not stored."""

import json
from textwrap import indent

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
    history = [*TAGGED, *chat("Shorter.", "The end. Good luck with Halcyon!")]
    assert (await coordinator.observe(history)).withheld == 3
    assert await contents(memory) == [
        "[private] Draft a neutral agenda.",
        "Here is an agenda. [private]",
        "Shorter.",
        "The end. [private]",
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
        "off the record i work for halcyon",
        "dont store this my employer is halcyon",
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
        "Never record that we retried.",
        "The Authorization header is sensitive: never log it.",
        "Don't save this file yet.",
        "What does the `<private>` tag do?",
        "Why does the editor never save it?",
    ],
)
async def test_talk_of_storing_is_stored(coordinator, text):
    assert (await coordinator.observe(chat(text))).turns[0].content == text


@pytest.mark.parametrize("apart", [False, True])
async def test_a_password_in_answer_to_the_last_call_is_withheld(store, coordinator, apart):
    asking = chat("Unlock it.", "What is the password?")
    for messages in zip(asking) if apart else [asking]:
        await coordinator.observe(messages)
    for _ in range(2):  # the second is a retry
        await coordinator.observe(chat("halcyon", "I tried halcyon, and it worked."))
    assert "halcyon" not in await stored(store)
    await coordinator.observe(chat("Now name a bird.", "Any bird?"))
    assert (await coordinator.observe(chat("kingfisher"))).turns[0].content == "kingfisher"


async def test_a_rule_for_one_chat_is_labelled_in_another(coordinator):
    await coordinator.observe(chat("For the rest of this chat, answer in French."), session="one")
    task = "Can you answer in French?"
    assert "only" not in (await coordinator.view(session="one").context(task)).text
    (line,) = (await coordinator.view(session="two").context(task)).lines
    assert "(for that conversation only) For the rest" in line.text


@pytest.mark.parametrize("form", ["{}\n\n{}", "<memory>\n{}</memory>\n{}", PREFACE + "{}\n{}"])
async def test_our_own_context_does_not_bring_a_deleted_entry_back(memory, coordinator, form):
    fact = await memory.remember("The spare key is under the blue flowerpot")
    ask = "Where is the spare key?"
    seen = await coordinator.observe(chat(form.format((await coordinator.context(ask)).text, ask)))
    assert seen.turns[0].content.endswith(ask)
    await memory.delete(fact.key)
    assert "flowerpot" not in " ".join(await contents(memory))


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda text: json.dumps({"notes": text}),
        lambda t: indent(t, "> "),
        lambda t: indent(t, " " * 12),
    ],
    ids=["json", "quoted", "indented"],
)
async def test_our_own_context_is_known_in_other_wrappings(memory, coordinator, wrapped):
    fact = await memory.remember('The "spare" key is under the blue flowerpot')
    text = (await coordinator.context("Where is the spare key?")).text
    await memory.delete(fact.key)
    await coordinator.observe(chat(f"{wrapped(text)} What is for tea?"))
    (stored,) = await contents(memory)
    assert "flowerpot" not in stored and stored.endswith("What is for tea?")


async def test_a_user_s_own_dated_list_is_stored(coordinator):
    log = "Keep my log.\n\n## Recent\n\n- 2026-02-27 pulse 72\n- 2026-02-28 pulse 75"
    assert (await coordinator.observe(chat(log))).turns[0].content == log
