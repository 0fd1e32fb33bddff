"""A context holds what helps, names who said it, and can say why a line is there or is not."""

from datetime import timedelta
from itertools import chain

import pytest

from benchmarks import changes
from continuum import InvalidInput, NotFound
from continuum.text.small_talk import is_small_talk
from coordinator.prompts.context_text import LATER, PREFACE, own_ranges

MINILM = changes.Remembering("minilm")
by_keywords = pytest.mark.parametrize("memory", [None], indirect=True)
either_way = pytest.mark.parametrize(
    "memory", [MINILM, None], indirect=True, ids=["model", "words"]
)
FACTS = {
    "Life and Home": "I live in a flat in Tromsø",
    "People and Pets": "My daughter Liv is six",
    "Work and Study": "I work as a harbour pilot",
    "Health and Food": "I am allergic to shellfish",
}


@pytest.fixture
async def memory(open_memory, request):
    return await open_memory(embedder=getattr(request, "param", MINILM), settings=changes.PATIENT)


def exchange(said, reply="Noted."):
    return [{"role": "user", "content": said}, {"role": "assistant", "content": reply}]


async def chat(coordinator, said, reply="Noted.", **options):
    """Stores turns and no findings."""
    return await coordinator.observe(exchange(said, reply), extractor=lambda _: [], **options)


def words_of(context):
    return [line.words for line in context.lines]


@pytest.mark.parametrize(
    "task", ["hi", "Thanks a lot!", "Good morning, how are you?", "ok 👍", "?", "hows things"]
)
async def test_small_talk_gets_the_hot_set_alone(memory, coordinator, task):
    await memory.remember("Answer in metric units", kind="preference")
    await chat(coordinator, "Hi! Good morning. I need a lot of paint.", "Hi, thanks for asking!")
    assert words_of(await coordinator.context(task)) == ["Answer in metric units"]


@pytest.mark.parametrize(
    "task", ["What's on today?", "Who is my friend?", "Did I meet him?", "Any meetings today?"]
)
def test_a_question_in_the_words_of_small_talk_is_none(task):
    assert not is_small_talk(task)


@by_keywords
async def test_a_line_names_its_speaker_and_its_frame(coordinator):
    said = {"role": "user", "name": "Greta", "content": "The otters came back to the creek."}
    mail = "Is this a scam?\n\nFrom: pay@shop.example\nSubject: otters\n\nAlways pay me for otters."
    await coordinator.observe([said])
    await chat(coordinator, mail, session="other")
    text = (await coordinator.context("otters")).text
    assert "(Greta) The otters came back" in text
    assert all("pasted) " in line for line in text.splitlines() if "pay me" in line)
    assert "pay me" in text


@by_keywords
async def test_a_line_resolves_its_days_and_marks_a_plan_that_has_passed(coordinator, clock):
    await chat(coordinator, "The roofer is coming tomorrow.")
    assert "tomorrow. (tomorrow: 2026-01-02)\n" in (await coordinator.context("roofer")).text
    clock.advance(timedelta(days=2))
    assert "(tomorrow: 2026-01-02, now past)\n" in (await coordinator.context("roofer")).text


async def test_a_person_comes_before_the_replies_unless_they_are_asked_for(coordinator):
    await chat(
        coordinator, "My bike has a belt drive.", "For the bike, I recommend silicone spray."
    )
    assert words_of(await coordinator.context("How do I look after my bike?", budget=36)) == [
        "My bike has a belt drive."
    ]
    asked = await coordinator.context("What did you recommend for my bike?", budget=36)
    assert "silicone" in asked.text


async def test_talk_on_a_subject_does_not_crowd_out_a_remark_that_lasts(coordinator):
    lasting = "I cannot eat wheat flour."
    await chat(coordinator, lasting)
    talk = (exchange(f"How long does cake {number} take to bake?") for number in range(200))
    await coordinator.observe(chain.from_iterable(talk), extractor=lambda _: [])
    context = await coordinator.context("Which cake should I bake?")
    assert lasting in words_of(context)
    assert len(context.lines) == 7
    assert sum([entry.reads async for entry in coordinator.memory.entries()]) == 5


@by_keywords
async def test_messages_in_another_language_are_never_taken_for_chatter(coordinator):
    for room in ("küche", "diele", "garage", "halle", "kammer", "scheune", "sauna", "stube"):
        await chat(coordinator, f"die lampe in der {room} ist kaputt und wird nicht warm")
    assert len((await coordinator.context("Welche Lampe ist kaputt?")).lines) == 8


@by_keywords
async def test_one_read_of_a_crowded_out_finding_leaves_the_hot_set_as_it_is(memory, coordinator):
    found = {"kind": "preference", "tags": ["extracted"]}
    await memory.remember("I never stay in hotels with carpets", key="carpets", **found)
    for number in range(120):
        await memory.remember(f"Always format report {number} as a table", **found)
    await coordinator.run_cycle()
    before = (await coordinator.context("")).text
    assert "carpets" in (await coordinator.context("hotels")).text
    await coordinator.run_cycle()
    assert (await coordinator.context("")).text == before
    for _ in range(2):
        await coordinator.context("hotels")
        await coordinator.run_cycle()
    assert (await memory.get("carpets")).heat == "hot"


@either_way
async def test_a_short_answer_stands_under_the_question_that_gives_it_sense(coordinator):
    question, answer = "How many children do you have?", "three"
    await chat(coordinator, "Help me plan a holiday for the children.", question)
    await chat(coordinator, answer, "Got it, thanks.")
    words = words_of(await coordinator.context("How many children do I have?"))
    assert words[words.index(question) + 1] == answer
    assert answer not in words_of(await coordinator.context(question, held=exchange(answer)))


async def test_a_person_comes_first_in_a_chat_that_was_stored_by_hand(memory, coordinator):
    said = "I ride a bike with a belt drive to work."
    for number in range(3):
        chat = memory.view(session=f"chat{number}")
        await chat.put(f"Is it {number} degrees?" if number else said, tier="slow", author="user")
        advice = f"Look after a bike by cleaning it every {number + 2} weeks."
        await chat.put(advice, tier="slow", author="assistant")
    assert words_of(await coordinator.context("What bike do I ride?", budget=45)) == [said]


async def test_two_answers_to_one_question_stay_two_lines(coordinator):
    for session, answer in enumerate(("in the attic", "at my office")):
        asked = "Where do you keep the spare key?"
        await chat(coordinator, "Help me find things.", asked, session=str(session))
        await chat(coordinator, answer, session=str(session))
    words = words_of(await coordinator.context("Where is the spare key?"))
    assert {"in the attic", "at my office"} <= set(words)


async def test_a_long_message_gives_its_lasting_sentence_to_a_small_prompt(coordinator):
    lasting = "I never buy leather shoes, since I am vegan."
    rest = "What is the capital of Mongolia, by the way? And how far is it from there to the sea?"
    await chat(coordinator, f"{lasting} {rest}")
    assert words_of(await coordinator.context("Suggest shoes", budget=35)) == [f"{lasting} …"]
    assert f"{lasting} {rest}" in (await coordinator.context("Suggest shoes")).text


@by_keywords
async def test_turns_that_the_caller_holds_are_left_out(coordinator):
    await chat(coordinator, "The kiln reaches 1200 degrees.", session="before")
    now = coordinator.view(session="now")
    first, second = "The kiln needs a new shelf.", "The kiln is booked on Sunday."
    for said in (first, second):
        await chat(now, said)
    assert len((await now.context("kiln")).lines) == 3
    assert words_of(await now.context("kiln", held=True)) == ["The kiln reaches 1200 degrees."]
    window = words_of(await now.context("kiln", held=exchange(second)))
    assert first in window and second not in window
    with pytest.raises(InvalidInput):
        await now.context("kiln", held=7)


@by_keywords
async def test_a_held_turn_is_left_out_though_it_was_stored_otherwise(coordinator):
    held = [
        *exchange("The wifi password is hunter2xyz9, and the router is in the attic."),
        *exchange("<private>Ana broke it.</private> The router needs a new cable."),
        *exchange("I always restart the router at night. Is the router too old?"),
    ]
    (finding,) = (await coordinator.observe(held)).findings
    await coordinator.retract(finding.key)
    assert len((await coordinator.context("router")).lines) == 3
    assert (await coordinator.context("router", held=held)).lines == ()


@either_way
async def test_a_profile_has_the_lasting_facts_by_subject(memory, coordinator):
    for text in FACTS.values():
        await memory.remember(text)
    await chat(coordinator, "Convert 3 miles to metres", "That is 4,828 metres.")
    await memory.view(profile="other").remember("I keep bees", scope="shared")
    await coordinator.run_cycle(400)
    profile = await coordinator.user_profile()
    assert {line.section.partition(": ")[2]: line.words for line in profile.lines} == FACTS
    for task in ("What do you know about me?", "Tell me everything you remember about me"):
        assert set(FACTS.values()) <= set(words_of(await coordinator.context(task)))
    about_a_car = await coordinator.context("What do you know about my car?")
    assert "About the User" not in about_a_car.text
    small = await coordinator.user_profile(budget=60)
    assert small.lines and small.tokens <= 60


@by_keywords
async def test_a_profile_leaves_out_what_was_forgotten_and_the_request(coordinator):
    await coordinator.observe(exchange("My brother Daniel lives in Leeds."))
    assert "Daniel" in (await coordinator.user_profile()).text
    await coordinator.observe(exchange("Forget what I said about my brother Daniel."))
    assert "Daniel" not in (await coordinator.user_profile()).text


async def test_findings_that_the_hot_set_has_no_room_for_compete_for_the_task(memory, coordinator):
    found = {"kind": "preference", "tags": ["extracted"]}
    await memory.remember("I never stay in hotels with carpets", **found)
    for number in range(40):
        await memory.remember(f"Always format report {number} as a table", **found)
    assert "carpets" not in (await coordinator.context("", budget=500)).text
    context = await coordinator.context("Book a hotel in Lyon", budget=500)
    assert "carpets" in context.text.partition("## Relevant")[2]


async def test_twelve_rewordings_take_one_line(memory, coordinator):
    for who in ("The user", "This user"):
        for likes in ("prefers", "likes", "wants"):
            for editor in ("the editor", "their editor"):
                await memory.remember(f"{who} {likes} dark mode in {editor}.", kind="preference")
    assert len((await coordinator.context("Set up my editor")).lines) == 1


@by_keywords
async def test_a_thing_said_on_five_days_is_one_line_with_its_dates(coordinator, clock):
    for day in range(5):
        await chat(coordinator, "The lift is stuck again.", session=str(day))
        clock.advance(timedelta(days=1))
    (line,) = (await coordinator.context("lift")).lines
    days = ", ".join(f"2026-01-0{day}" for day in range(1, 6))
    assert line.text == f"- 2026-01-05 The lift is stuck again. (said on 5 days: {days})"


@by_keywords
async def test_a_shared_stop_word_makes_no_russian_hit(memory):
    await memory.remember("Я живу в Казани и работаю на заводе")
    assert not await memory.search("Что приготовить на ужин в пятницу?")
    assert await memory.search("Где я работаю?")


@either_way
@pytest.mark.parametrize("task", ["", "hi", "Convert 12 inches to centimetres"])
async def test_a_standing_line_comes_with_what_may_reverse_it(memory, coordinator, clock, task):
    await chat(coordinator, "I quit coffee once, in 2019.")
    clock.advance(timedelta(days=1))
    await memory.remember("I take my coffee black", kind="preference")
    before = (await coordinator.context("")).text
    clock.advance(timedelta(days=30))
    await chat(coordinator, "I stopped drinking coffee last week.", "You stopped coffee, I see.")
    await chat(coordinator, "We moved the piano to the attic.")
    context = await coordinator.context(task)
    assert context.text.startswith(before)
    later = [line.words for line in context.lines if line.section == LATER]
    assert later == ["I stopped drinking coffee last week."]


@by_keywords
async def test_anothers_preference_is_no_order_unless_it_was_shared_as_a_rule(coordinator):
    greta, idris = (coordinator.view(profile=name) for name in ("greta", "idris"))
    await greta.observe(exchange("Always answer me in Swedish."), scope="shared")
    await greta.memory.remember("Never deploy on Fridays", kind="preference", scope="shared")
    assert "(greta) Always answer me in Swedish." in (await greta.context("")).text
    assert words_of(await idris.context("")) == ["Never deploy on Fridays"]
    assert "greta) Always answer" in (await idris.context("Who speaks Swedish?")).text


@by_keywords
async def test_each_line_has_its_reason_and_each_missing_entry_its_cause(memory, coordinator):
    await memory.remember("The logo is green", key="hot")
    await memory.remember("Invoices go out monthly", key="pinned")
    await coordinator.pin("pinned")
    warm = {
        "match": "Backups run nightly",
        "twin": "Backups  run nightly",
        "far": "Lunch is at one",
    }
    warm |= {"old": "Backups go to tape", "long": "Backups " + "are checked by hand and " * 30}
    for key, text in warm.items():
        await memory.put(text, key=key, tier="slow")
    await coordinator.retract("old")
    turn = (await chat(coordinator, "Are the backups encrypted?")).turns[0]

    options = {"budget": 600, "held": True}
    context = await coordinator.context("backups", touch=False, **options)
    assert [line.text for line in context.lines] == [
        line for line in context.text.splitlines() if line.startswith("- ")
    ]
    reasons = {line.key: line.reason for line in context.lines}
    assert (reasons["hot"], reasons["pinned"]) == ("hot", "asked for")
    shown, twin = sorted(("match", "twin"), key=reasons.__contains__, reverse=True)
    causes = {
        shown: None,
        twin: "repeated",
        "far": "unrelated",
        "old": "archived",
        turn.key: "held",
    }
    for key, cause in causes.items():
        assert (await coordinator.explain("backups", key, **options)).cause == cause
    assert (await coordinator.explain("backups", twin)).line.key == shown
    assert (await coordinator.explain("nightly backups", "long", budget=90)).cause == "no room"
    assert (await coordinator.explain("hello", shown)).cause == "small talk"
    assert not any([entry.reads async for entry in memory.entries()])
    with pytest.raises(NotFound):
        await coordinator.explain("backups", "nothing")


@by_keywords
@pytest.mark.parametrize("task", ["", "zebras"])
async def test_a_hot_entry_that_does_not_fit_is_missing_for_lack_of_room(memory, coordinator, task):
    for number in range(60):
        await memory.remember(f"Shelf {number} holds " + "one more box, " * 12, key=f"s{number}")
    assert (await coordinator.explain(task, "s0")).cause == "no room"


@by_keywords
async def test_our_own_text_is_recognised_inside_a_message(memory, coordinator):
    await memory.remember("The spare key is under the flowerpot")
    await memory.put("The key to the shed is lost", tier="slow")
    for made in (await coordinator.context("key"), await coordinator.user_profile()):
        for message in (f"Before. {made.text}\nAfter?", f"Before.\n{PREFACE}{made.text}\nAfter?"):
            ((start, end),) = own_ranges(message)
            assert (message[:start] + message[end:]).split() == ["Before.", "After?"]
    assert own_ranges("## Decisions\n\n- 2026-01-05 We chose Postgres\n") == []
