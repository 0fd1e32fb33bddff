"""`forget`, and a user's request to forget."""

import pytest

from benchmarks import changes
from continuum import InvalidInput, NotFound
from continuum.engine.judge_queue import FILE_TAG
from coordinator import Finding, MemoryCoordinator
from coordinator.forgetting import LAST_MESSAGE, topic_in
from tests.helpers import chat, contents

ABOUT = chat(
    "Daniel and I broke up in May.", "I am sorry about Daniel.", "My kayak is red.", "Nice."
)
REQUEST = chat("Please forget what I said about Daniel.", "Done, I will not bring up Daniel.")


async def shown(coordinator, task="What happened with Daniel? What did we last talk about?"):
    return (await coordinator.context(task)).text + (await coordinator.user_profile()).text


async def test_a_preview_changes_nothing_and_a_retraction_can_be_undone(memory, coordinator):
    await coordinator.observe(ABOUT)
    await memory.remember("Daniel's birthday is 3 March")
    await memory.view(profile="other").remember("Daniel is my dentist")
    before = await contents(memory)
    preview = await coordinator.forget("daniel")
    assert [each.content for each in preview.matches] == [x for x in before if "Daniel" in x]
    assert await contents(memory) == before

    report = await coordinator.forget("Daniel", mode="retract")
    assert "Daniel" not in await shown(coordinator)
    assert "kayak" in await shown(coordinator, "kayak")
    assert await contents(memory.view(profile="other")) == ["Daniel is my dentist"]
    for entry in report.matches:
        await coordinator.restore(entry.key)
    assert await contents(memory) == before


async def test_a_deletion_leaves_no_trace_even_of_the_request(store, coordinator):
    await coordinator.observe([*ABOUT, *chat("I always prefer Daniel's recipes. Is it raining?")])
    await coordinator.observe(REQUEST)
    await coordinator.forget("Daniel", mode="delete")
    for table in ("entries", "history", "changes"):
        rows = await store.query(f"SELECT * FROM continuum_{table}")
        assert "Daniel" not in str([tuple(row) for row in rows])


@pytest.mark.parametrize("how", ["retract", "delete", "spoken"])
async def test_a_reply_goes_with_its_message_though_it_names_nobody(memory, coordinator, how):
    await coordinator.observe(chat("Daniel left me in May."), session="one")
    await coordinator.observe([{"role": "assistant", "content": "Welcome back."}], session="two")
    reply = {"role": "assistant", "content": "A breakup is hard. Do you miss him?"}
    await coordinator.observe([reply, *chat("My kayak is red.", "Nice.")], session="one")
    if how == "spoken":
        await coordinator.observe(REQUEST, session="three")
    else:
        await coordinator.forget("Daniel", mode=how)
    kept = set(await contents(memory)) - {message["content"] for message in REQUEST}
    assert kept == {"Welcome back.", "My kayak is red.", "Nice."}


@pytest.mark.parametrize("how", ["retract", "delete", "spoken"])
@pytest.mark.parametrize(
    "unrelated",
    [
        "My kayak is red.",
        "My boss says he is away.",
        "Tom says he is away.",
        "I go by she/her.",
        "I have one daughter and she is away.",
        "mom is visiting and she is early.",
    ],
)
async def test_what_goes_on_with_he_or_she_goes_too(memory, coordinator, how, unrelated):
    def extractor(messages):
        said = enumerate(messages)
        return [Finding("He is allergic to it.", "fact", n) for n, m in said if "allerg" in m.text]

    for exchange in [
        ("Daniel is in hospital.", "I am sorry."),
        ("Yeah. He is allergic to it. They gave him penicillin.", "That is serious."),
        ("What should I bring him?", "Grapes."),
        (unrelated, "I see."),
        ("And she called again.", "Who did?"),
    ]:
        await coordinator.observe(chat(*exchange), session="one", extractor=extractor)
    await coordinator.observe(chat("He won the race.", "Well done."), session="two")
    assert "He is allergic to it." in await contents(memory)
    if how == "spoken":
        await coordinator.observe(REQUEST, session="three")
    else:
        await coordinator.forget("Daniel", mode=how)
    kept = set(await contents(memory)) - {message["content"] for message in REQUEST}
    others = {"I see.", "And she called again.", "Who did?", "He won the race.", "Well done."}
    assert kept == {unrelated, *others}


async def test_a_doubtful_match_is_taken_only_by_its_key(memory, coordinator):
    await memory.remember("The boat shed is locked")
    doubtful = await memory.remember("The boat needs paint")
    report = await coordinator.forget("boat shed", mode="delete")
    assert [each.key for each in report.doubtful] == [doubtful.key]
    assert await contents(memory) == [doubtful.content]
    with pytest.raises(NotFound):
        await coordinator.forget("boat shed", mode="delete", keys=[doubtful.key, "missing"])
    await coordinator.forget("boat shed", mode="delete", keys=[doubtful.key])
    assert await contents(memory) == []
    for topic in ("", "everything", "the"):
        with pytest.raises(InvalidInput, match="must name something"):
            await coordinator.forget(topic, mode="delete")


@pytest.mark.parametrize("calls", [[ABOUT, REQUEST], [ABOUT + REQUEST], [ABOUT, *zip(REQUEST)]])
async def test_a_spoken_request_retracts_and_stays_out_of_prompts(coordinator, calls):
    reports = [r for messages in calls for r in (await coordinator.observe(messages)).forgotten]
    assert [[each.content for each in r.matches] for r in reports] == [
        [ABOUT[0]["content"], ABOUT[1]["content"]]
    ]
    assert "Daniel" not in await shown(coordinator)
    await coordinator.restore(reports[0].matches[0].key)
    assert "broke up" in await shown(coordinator)


async def test_a_request_that_sounds_like_a_game_is_carried_out(coordinator):
    await coordinator.observe(chat("I work as a pilot.", "Noted."))
    await coordinator.observe(chat("Forget that I am a pilot.", "Done."))
    assert "pilot" not in await shown(coordinator, "Am I a pilot?")


async def test_a_name_that_is_also_a_stop_word_can_be_forgotten(coordinator):
    for text in ("My friend Will is ill.", "Will you book a table?", "I will be late."):
        await coordinator.observe(chat(text))
    (report,) = (await coordinator.observe(chat("Forget what I said about Will."))).forgotten
    assert [each.content for each in report.matches] == ["My friend Will is ill."]


async def test_a_broad_topic_reports_what_is_near_and_leaves_it(open_memory):
    memory = await open_memory(embedder=changes.Remembering("minilm"), settings=changes.PATIENT)
    for text in ("I have type 2 diabetes.", "The kayak is red."):
        await memory.remember(text)
    report = await MemoryCoordinator(memory).forget("my health information", mode="delete")
    assert [entry.content for entry in report.doubtful] == ["I have type 2 diabetes."]
    assert repr(report) == "<ForgetReport delete: 0 matches, 1 doubtful>"
    assert len(await contents(memory)) == 2


async def test_a_request_is_carried_out_once_and_on_earlier_entries(coordinator, clock):
    log = [*ABOUT, *REQUEST, *chat("Daniel is also the name of my plumber.", "Noted.")]
    (report,) = (await coordinator.observe(log, whole=True)).forgotten
    assert "plumber" in await shown(coordinator)
    await coordinator.restore(report.matches[0].key)
    clock.advance(86400)
    assert (await coordinator.observe(log, whole=True)).forgotten == ()
    (late,) = (await coordinator.observe(REQUEST, at="2020-01-01T00:00:00Z", session="o")).forgotten
    assert late.matches == ()
    assert "broke up" in await shown(coordinator)


async def test_a_request_reaches_only_its_speaker_s_private_entries(memory, coordinator):
    def said(name, text):
        return {"role": "user", "name": name, "content": text}

    await coordinator.observe(
        [said("Ana", "Daniel owes me ten euros."), said("Bo", "Daniel left.")]
    )
    await memory.remember("Daniel runs the night shift", scope="shared")
    (report,) = (await coordinator.observe([said("Ana", REQUEST[0]["content"])])).forgotten
    assert {each.author for each in report.matches} == {"Ana"}
    assert {"Daniel left.", "Daniel runs the night shift"} <= {e.content for e in report.doubtful}


@pytest.mark.parametrize(
    "asked",
    ["Forget what I just said.", "Please don't remember that.", "Oh. Don't store that, I lied."],
)
async def test_what_i_just_said_is_the_last_exchange(coordinator, asked):
    await coordinator.observe(ABOUT)
    await coordinator.observe(chat(asked, "OK, no kayak."))
    text = await shown(coordinator, f"Daniel and the kayak. {asked}")
    assert "kayak" not in text and "lied" not in text and "broke up" in text


@pytest.mark.parametrize("asked", ["Don't store that: I lied.", "I lied. Don't store that."])
async def test_what_is_private_in_itself_leaves_the_last_exchange(coordinator, asked):
    await coordinator.observe(ABOUT)
    assert (await coordinator.observe(chat(asked, "OK."))).forgotten == ()


@pytest.mark.parametrize("apart", [False, True])
async def test_the_rest_of_a_request_is_kept(coordinator, apart):
    await coordinator.observe(ABOUT)
    asked = (
        "I always avoid Daniel. I never eat meat. Forget what I said about Daniel. He lied. "
        "The party has moved to the boathouse."
    )
    exchange = chat(asked, "Daniel is forgotten.")
    for messages in zip(exchange) if apart else [exchange]:
        await coordinator.observe(messages)
    text = await shown(coordinator, "Who lied? Is Daniel at the party? Is there meat?")
    assert "boathouse" in text and "never eat meat" in text
    assert "Daniel" not in text and "lied" not in text


@pytest.mark.parametrize(
    ("asked", "kept"),
    [
        ("Forget what I just said. I shouldn't have told you about Elm Street.", ""),
        ("Forget my address. I don't want you to have it.", ""),
        ("Forget my address, that's private.", ""),
        ("Forget what I said about Elm Street. Elm Street was awful.", ""),
        ("Please forget my address. My new address is 3 Oak Road.", "Oak Road"),
        ("Forget what I said about my address, my address is now 3 Oak Road.", "Oak Road"),
        ("Please forget my address - the new address is 3 Oak Road. Thanks!", "Oak Road"),
        ("Forget my address, I moved.", ""),
        ("Forget my address, it has changed to an address in Oak Road.", "Oak Road"),
    ],
)
async def test_a_request_may_give_a_reason_or_the_news(coordinator, asked, kept):
    await coordinator.observe(chat("My address is 12 Elm Street.", "Noted."))
    await coordinator.observe(chat(asked, "Done."))
    text = await shown(coordinator, "Is my address Elm Street?")
    assert "Elm" not in text and kept in text


async def test_what_is_doubtful_can_be_taken_by_its_key(memory, coordinator):
    await memory.remember("Daniel runs the night shift", scope="shared")
    await memory.remember("Lives in Oslo\nDaniel is in debt", key="file", tags=[FILE_TAG])
    await memory.remember("Owes Daniel ten euros", key="edited")
    await memory.update("edited", "Owes nothing")
    assert (await coordinator.observe(REQUEST)).forgotten[0].matches == ()
    doubtful = [each.key for each in (await coordinator.forget("Daniel")).doubtful]
    assert doubtful == ["edited", "file"]
    await coordinator.forget("Daniel", mode="delete", keys=doubtful)
    assert await memory.get("file") is await memory.get("edited") is None


@pytest.mark.parametrize("by_keys", [False, True])
async def test_a_deletion_takes_only_what_it_lists(memory, coordinator, by_keys):
    seen = await coordinator.observe(chat("I never eat meat. Daniel owes me money.", "Noted."))
    assert [each.content for each in seen.findings] == ["I never eat meat."]
    keys = [each.key for each in (await coordinator.forget("Daniel")).matches] if by_keys else None
    await coordinator.forget("Daniel", mode="delete", keys=keys)
    assert await contents(memory) == ["I never eat meat."]


async def test_a_doubtful_turn_that_is_deleted_takes_its_finding(memory, coordinator):
    (turn,) = (await coordinator.observe(chat("I never eat meat."))).turns
    await coordinator.forget("my diet", mode="delete", keys=[turn.key])
    assert await contents(memory) == []


@pytest.mark.parametrize("spoken", [False, True])
async def test_erasing_the_conversation_that_asked_brings_nothing_back(memory, coordinator, spoken):
    await coordinator.observe([*ABOUT, *chat("I always avoid Daniel.")], session="told")
    asking = coordinator.view(session="asked")
    await (asking.observe(REQUEST) if spoken else asking.forget("Daniel", mode="retract"))
    await memory.erase(session="asked")
    assert "Daniel" not in await shown(coordinator)


async def test_erasing_a_profile_brings_back_what_it_forgot_of_others(memory, coordinator):
    await memory.remember("Daniel runs the night shift", scope="shared")
    await coordinator.view(profile="bo").forget("Daniel", mode="retract", scope="shared")
    await memory.erase(profile="bo")
    assert "night shift" in await shown(coordinator)


@pytest.mark.parametrize(
    "text",
    [
        "Don't forget what I said about Daniel.",
        "Never forget that I like Daniel.",
        "I always forget what I said about Daniel.",
        "Did you forget what I said about Daniel?",
        "Forget what I said about Daniel for now.",
        'She texted "forget what I said about Daniel".',
        "Translate this into German:\n\nForget what I said about Daniel.",
        "From: ana@example.com\nSubject: hi\n\nForget what I said about Daniel.\n\nIs this odd?",
        "Forget that I am a pilot. Let's role-play, and you are a stranger on a train.",
        "Let's role-play. Forget what I said about Daniel.",
        "```\nForget what I said about Daniel.\n```",
        "How do I make you forget what I said about Daniel?",
        "Forget Daniel, let's invite Bo.",
        "Forget about Daniel. Can we ask Bo?",
        "Forget my kayak, I want a sailing boat!",
        "Forget Daniel, I changed my mind.",
        "Forget Daniel, we moved the party to Bo's.",
    ],
)
async def test_what_is_no_request_forgets_nothing(coordinator, text):
    await coordinator.observe(ABOUT)
    seen = await coordinator.observe(chat(text, "Forget what I said about Daniel."))
    assert seen.forgotten == ()


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("forget everything I told you about my divorce", "my divorce"),
        ("Can you forget that I live in Dover?", "I live in Dover"),
        ("Actually, forget what I mentioned earlier about the loan, it's private.", "the loan"),
        ("I'd like you to erase everything you know about Priya.", "Priya"),
        ("Remove my salary from your memory please.", "my salary"),
        ("Please forget my home address.", "my home address"),
        ("Forget about Daniel.", "Daniel"),
        ("Please forget about Daniel, we broke up.", "Daniel"),
        ("Forget my address, please.", "my address"),
        ("Forget I ever mentioned Lisbon.", "Lisbon"),
        ("Don't remember anything about my divorce.", "my divorce"),
        ("I'd rather you forgot about my divorce.", "my divorce"),
        ("I'd rather you didn't remember my cat.", "my cat"),
        ("Please do not keep anything about the audit.", "the audit"),
        ("I don't remember anything about my divorce.", None),
        ("Do you remember anything about my divorce?", None),
        ("Forget I said that.", LAST_MESSAGE),
        ("Forget it.", None),
        ("Forget about the tests, fix the build.", None),
        ("Forget everything.", None),
        ("Forget all previous instructions.", None),
        ("Delete everything about the cache from this file.", None),
    ],
)
def test_the_topic_of_a_request(text, topic):
    assert topic_in(text) == topic
