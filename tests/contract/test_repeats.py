"""A repeat is news, and a retry or a history that is sent again is not."""

import asyncio
from collections import Counter

import pytest

from coordinator import MemoryCoordinator
from tests.helpers import chat, contents

DAY = 86400
TABS, SPACES = chat("I prefer tabs.", "Fine."), chat("I prefer spaces.", "Fine.")
TABLET = chat("Took my tablet", "Good.")
RULE = chat("Never suggest dishes with peanuts.", "Understood.")


def texts(messages):
    return [message["content"] for message in messages]


@pytest.mark.parametrize("session", ["chat", None])
@pytest.mark.parametrize("window", [2, 4, 100])
async def test_going_back_to_an_earlier_preference_is_heard(coordinator, clock, session, window):
    history = []
    for exchange in (TABS, SPACES, TABS, SPACES, TABS):
        clock.advance(30)
        history += exchange
        assert len((await coordinator.observe(history[-window:], session=session)).turns) == 2
        assert (await coordinator.observe(history[-window:], session=session)).turns == ()
        assert (await coordinator.context("")).text.endswith(f"{exchange[0]['content']}\n")
    assert await contents(coordinator.memory, tags="turn") == texts(history)


@pytest.mark.parametrize("session", ["chat", None])
async def test_the_same_exchange_is_a_retry_for_ten_minutes(memory, coordinator, clock, session):
    for day in range(5):
        for wait in (DAY, 599):
            clock.advance(wait)
            await coordinator.observe(TABLET, session=session)
            assert len(await contents(memory)) == 2 * (day + 1)
    clock.advance(2)
    assert len((await coordinator.observe(TABLET, session=session)).turns) == 2
    assert len((await coordinator.observe(TABLET, session="another")).turns) == 2


@pytest.mark.parametrize("by", ["id", "timestamp", "at", "whole"])
async def test_an_exchange_that_can_be_told_is_known_at_any_time(memory, coordinator, clock, by):
    async def send(day):
        stamp = f"2025-03-0{day}T09:00:00Z"
        options = {"at": stamp} if by == "at" else {"whole": by == "whole"}
        own = {by: stamp} if by in ("id", "timestamp") else {}
        said = [message | own for message in TABLET]
        return len((await coordinator.observe(said, **options)).turns)

    assert await send(1) == 2
    await coordinator.observe(TABS)
    clock.advance(DAY)
    assert await send(1) == 0
    assert await send(2) == (0 if by == "whole" else 2)


@pytest.mark.parametrize("how", ["retract", "delete", "erase"])
async def test_a_rule_said_again_after_it_was_removed_holds_again(memory, coordinator, clock, how):
    (rule,) = (await coordinator.observe(RULE[:1], session="mon")).findings
    if how == "erase":
        await memory.erase(session="mon")
    else:
        await (coordinator.retract if how == "retract" else memory.delete)(rule.key)
    clock.advance(5)
    await coordinator.observe(RULE, session="tue" if how == "erase" else "mon")
    assert rule.content in (await coordinator.context("")).text


async def test_no_window_of_a_history_brings_anything_back(memory, coordinator, clock):
    history = chat(*(f"Remark {n}" if n % 2 == 0 else "Fine." for n in range(12)))
    seen = await coordinator.observe(history, session="s")
    await memory.delete(seen.turns[4].key)
    left = await contents(memory)
    clock.advance(DAY)
    for start in range(9):
        for end in range(start + 4, 13):
            assert (await coordinator.observe(history[start:end], session="s")).turns == ()
    kept_opening = [*history[:2], *history[8:], *TABLET]
    cut_short = [{"role": "assistant", "content": "ne."}, *history[10:], *TABLET, *TABLET]
    for window in (kept_opening, cut_short):
        await coordinator.observe(window, session="s")
    assert await contents(memory) == [*left, *texts(TABLET * 2)]


async def test_four_processes_that_observe_one_conversation_store_each_message_once(open_memory):
    said = ("yes" if n % 6 == 0 else f"Never use emoji. Point {n}." for n in range(60))
    history = chat(*(f"reply {n}" if n % 2 else text for n, text in enumerate(said)))
    handles = [await open_memory() for _ in range(4)]

    async def follow(memory):
        for length in range(2, 61, 2):
            await MemoryCoordinator(memory).observe(history[:length], session="s", cycle=False)

    await asyncio.gather(*map(follow, handles[:3]))
    await follow(handles[3])  # one that is far behind the others
    assert Counter(await contents(handles[0], tags="turn")) == Counter(texts(history))


async def test_many_exchanges_at_once_in_one_conversation_all_land(memory, coordinator):
    calls = (coordinator.observe(chat(f"Remark {n}"), cycle=False) for n in range(150))
    await asyncio.gather(*calls)
    assert len(await contents(memory)) == 150


@pytest.mark.parametrize("sessions", [("a", "b"), ("a", "a"), (None, None)])
@pytest.mark.parametrize("first", ["I live in Porto.", "My password is hunter2x9Q."])
async def test_a_new_message_is_never_taken_for_its_neighbours(coordinator, sessions, first):
    ending = ("Noted.", "Is hunter2x9Q strong?", "Yes.", "Thanks", "You're welcome!")
    await coordinator.observe(chat(first, *ending), session=sessions[0])
    for place in (0, 2):
        said = chat(first, *ending)
        said[place]["content"] = news = f"I am allergic to {'nuts' if place else 'bees'}."
        seen = await coordinator.observe(said, session=sessions[1])
        assert news in [turn.content for turn in seen.turns]


async def test_an_edited_window_and_a_filled_gap_add_only_the_news(memory, coordinator):
    first, porto, last = chat("Hello", "Hi"), chat("I live in Porto.", "Nice"), chat("Bye", "Ciao")
    await coordinator.observe(first, session="s")
    await memory.delete((await coordinator.observe(porto, session="s")).findings[0].key)
    await coordinator.observe(last, session="s")
    for window, news in (([*porto, *TABLET], TABLET), ([*first, *RULE, *last, *TABS], RULE + TABS)):
        seen = await coordinator.observe(window, session="s")
        assert [turn.content for turn in seen.turns] == texts(news)


@pytest.mark.parametrize("said", [TABLET, TABLET + chat("Thanks", "Bye")])
@pytest.mark.parametrize("by", ["id", "at"])
async def test_other_ids_or_another_time_make_a_repeat_new(coordinator, said, by):
    for day in range(1, 4):
        at = f"2025-03-0{day}T09:00:00Z" if by == "at" else None
        sent = [each if at else each | {"id": f"{day}.{n}"} for n, each in enumerate(said)]
        session = f"day-{day}" if len(said) > 2 else None
        assert len((await coordinator.observe(sent, session=session, at=at)).turns) == len(said)


@pytest.mark.parametrize("whole", [False, True])
async def test_a_short_chat_in_another_conversation_is_news(coordinator, clock, whole):
    for day, exchange in enumerate((TABS, SPACES, TABS)):
        clock.advance(DAY)
        said = chat("Hi", "Hello!") + exchange
        for new in (4, 0):
            seen = await coordinator.observe(said, session=str(day), whole=whole)
            assert len(seen.turns) == new
        assert (await coordinator.context("")).lines[-1].words == exchange[0]["content"]


@pytest.mark.parametrize("session", ["chat", None])
@pytest.mark.parametrize("said", [RULE, TABLET + RULE])
async def test_one_profile_s_shared_words_are_no_retry_of_another_s(coordinator, session, said):
    for profile in ("ana", "bo"):
        view = coordinator.view(profile=profile)
        for new in (len(said), 0):
            assert len((await view.observe(said, session=session, scope="shared")).turns) == new


async def test_two_profiles_store_a_named_speaker_s_shared_words_once(coordinator):
    said = [RULE[0] | {"name": "Ines"}, RULE[1]]
    for profile, new in (("planner", 2), ("coder", 0)):
        seen = await coordinator.view(profile=profile).observe(said, session="s", scope="shared")
        assert len(seen.turns) == new


SECRET = chat("My password is hunter2x9Q.", "Noted.", "thanks", "welcome", "what was it?")
SECRET += [{"role": "assistant", "content": "It was hunter2x9Q as you told me."}]


@pytest.mark.parametrize("secret", ["hunter2x9Q", "swordfish"])
async def test_a_password_that_a_later_reply_repeats_is_withheld(coordinator, store, secret):
    history = [each | {"content": each["content"].replace("hunter2x9Q", secret)} for each in SECRET]
    history += TABLET + TABS
    for window in (
        history[:2],
        history[:4],
        history[:6],
        history[2:8],
        history[4:],
        history[5:],
        history,
    ):
        await coordinator.observe(window, session="s")
    stored = await contents(coordinator.memory, tags="turn")
    assert stored == [text.replace(secret, "[withheld]") for text in texts(history)]
    assert secret not in await store.dump()


@pytest.mark.parametrize("secret", ["hunter2x9Q", "swordfish"])
async def test_an_echo_is_withheld_with_one_exchange_a_call(coordinator, store, secret):
    history = [each | {"content": each["content"].replace("hunter2x9Q", secret)} for each in SECRET]
    for sent in (history[:2], history[2:4], history[4:], history[4:], history):
        await coordinator.observe(sent, session="s")
    stored = await contents(coordinator.memory, tags="turn")
    assert stored == [text.replace(secret, "[withheld]") for text in texts(history)]
    assert secret not in await store.dump()


@pytest.mark.parametrize("size", [2, len(SECRET)])
async def test_nothing_that_is_stored_depends_on_a_secret(coordinator, store, size):
    marks = []
    for secret in ("hunter2x9Q", "Tr0ub4dor99"):
        said = [
            each | {"content": each["content"].replace("hunter2x9Q", secret)} for each in SECRET
        ]
        view = coordinator.view(namespace=str(len(marks)))
        for start in range(0, len(said), size):
            await view.observe(said[start : start + size], session="s")
        own = f"WHERE namespace = '{len(marks)}' ORDER BY mark"
        rows = await store.query(f"SELECT mark, value FROM continuum_observed {own}")
        marks.append([tuple(row) for row in rows])
    assert marks[0] == marks[1] != []


async def test_new_words_with_the_only_reply_so_far_are_no_retry(memory, coordinator):
    await coordinator.observe([{"role": "assistant", "content": "Good."}])
    for said in ("Took my tablet", "Fed the cat"):
        assert (await coordinator.observe(chat(said, "Good."))).turns[0].content == said


async def test_a_history_is_observed_over_turns_that_came_without_marks(memory, coordinator):
    elsewhere = await coordinator.view(profile="other").observe(TABLET)
    for turn in elsewhere.turns:  # as a spreadsheet brings them
        await memory.put(turn.content, key=turn.key, tags=turn.tags, tier="slow")
    seen = await coordinator.observe([*TABLET, *RULE])
    assert [each.content for each in seen.turns][-2:] == texts(RULE)
    assert (await coordinator.observe([*TABLET, *RULE])).turns == ()


async def test_two_profiles_who_share_the_same_words_have_a_finding_each(coordinator, clock):
    for name in ("ana", "bob"):
        await coordinator.view(profile=name).observe(RULE, scope="shared", session=name)
    for name in ("ana", "bob"):
        (line,) = (await coordinator.view(profile=name).context("")).lines
        assert line.text.endswith(f"({name}) Never suggest dishes with peanuts.")
