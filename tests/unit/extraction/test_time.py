"""Lifetimes, relative dates and time zones. The clock starts on Thursday, 1 January 2026."""

from datetime import UTC, date, datetime

import pytest

from continuum import InvalidInput
from continuum.memory import inside
from continuum.model import speech
from continuum.text import dates
from coordinator import Finding, MemoryCoordinator
from coordinator.extraction import lifetimes
from tests.helpers import chat, contents

DAY = 86400
NOON = datetime(2026, 4, 8, 12, tzinfo=UTC).timestamp()  # a Wednesday


def everything(messages):
    """An extractor that keeps each message, so that a test does not depend on the classifier."""
    return [Finding(m.text, "preference", n) for n, m in enumerate(messages) if m.role == "user"]


async def record_of(memory, key):
    storage, viewpoint = inside(memory)
    return (await storage.find(viewpoint, key, None))[0]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("The plumber comes tomorrow.", "04-09", "04-09"),
        ("I fly the day after tomorrow", "04-10", "04-10"),
        ("I saw her yesterday", "04-07", "04-07"),
        ("Dentist next Friday", "04-10", "04-10"),
        ("Dentist next Thursday", "04-16", "04-16"),
        ("The exam is on Monday", "04-13", "04-13"),
        ("We signed on Monday", "04-06", "04-06"),
        ("I've booked the van for Saturday", "04-11", "04-11"),
        ("Tuesday next week suits me", "04-14", "04-14"),
        ("I'm away next week", "04-13", "04-19"),
        ("Camping this weekend!", "04-11", "04-12"),
        ("It ships in two weeks", "04-22", "04-22"),
        ("The wedding is on Saturday 20 June", "06-20", "06-20"),
        ("Surgery is on Wednesday the 22nd", "04-22", "04-22"),
        ("I went on Tuesday 31st", "03-31", "03-31"),
        ("The party is a week from Friday", "04-17", "04-17"),
        ("We fly two weeks from tomorrow", "04-23", "04-23"),
        ("We moved in on March 3rd", "03-03", "03-03"),
    ],
)
def test_a_date_is_resolved_against_the_time_of_its_message(text, first, last):
    (mention,) = dates.mentioned(text, NOON)
    assert (f"{mention.first:%m-%d}", f"{mention.last:%m-%d}") == (first, last)


@pytest.mark.parametrize("text", ["I swim every Friday", "Fridays are slow", "Worker 3 may crash"])
def test_what_names_no_day(text):
    assert dates.mentioned(text, NOON) == ()


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("I broke my leg on 10 October.", "2025-10-10"),
        ("The wedding is on 20 January next year.", "2027-01-20"),
        ("Last year on 3 May I ran a marathon.", "2025-05-03"),
        ("In 2019, on 6 June, I started at the bank.", "2019-06-06"),
        ("I was in Spain from 20 December to 4 January.", "2025-12-20 2026-01-04"),
        ("The exam is on 15 December.", "2026-12-15"),
        ("I've booked the hall for 19 September.", "2026-09-19"),
        ("I'm getting married on 12 September.", "2026-09-12"),
        ("I have Dad's birthday coming up on 27 July.", "2026-07-27"),
        ("No birthday talk until 15 March.", "2027-03-15"),
        ("I won the final on Friday.", "2026-04-03"),
        ("I'm away Monday through Friday next week.", "2026-04-13 2026-04-17"),
        ("I'm in Berlin Monday to Friday.", "2026-04-13 2026-04-17"),
        ("I always work Monday through Friday.", ""),
        ("On Fr\u0131day or 3 \u017fep, not today", "2026-04-08"),
        ("My mum died on 12 June.", ""),
        ("My son was born on 4 April.", ""),
        ("Our anniversary is 21 January.", ""),
        ("Every year on 5 November we light a bonfire.", ""),
        ("Two years ago on 8 August I quit smoking.", ""),
        ("I moved last year and my exam is on 5 May.", ""),
        ("I bought tickets for the concert on 18 May.", ""),
        ("The exam is Friday after next.", ""),
        ("The board meets on the last Friday of May.", ""),
        ("We leave on Black Friday.", ""),
        ("I retire a month from today.", ""),
        ("I did the whole puzzle in two days.", ""),
    ],
)
def test_a_day_is_named_only_where_the_words_settle_it(text, days):
    found = dates.mentioned(text, NOON)
    assert [str(each.first) for each in found if each.first == each.last] == days.split()


async def test_search_and_prompts_find_an_entry_by_the_day_that_it_names(
    memory, coordinator, clock
):
    for text in ("The plumber is coming tomorrow.", "Dentist on Tuesday.", "Gig on 20 January."):
        await coordinator.observe(chat(text), session=text)

    async def best(query):
        return [hit.entry.content for hit in await memory.search(query, limit=1)]

    assert await best("What's on next week?") == ["Dentist on Tuesday."]
    assert "Dentist" in (await coordinator.context("What's on next week?")).text
    clock.advance(18 * DAY)
    assert await best("Anything tomorrow?") == ["Gig on 20 January."]
    assert await best("Who came on 2 January 2026?") == ["The plumber is coming tomorrow."]


async def test_a_day_is_that_of_the_timestamp_or_else_of_the_profile(memory, coordinator):
    async def tomorrow(timestamp, **options):
        message = {"role": "user", "content": "The van comes tomorrow.", "timestamp": timestamp}
        (turn,) = (await coordinator.observe([message], **options)).turns
        return speech.dates_of(await record_of(memory, turn.key))[0].first

    assert await tomorrow("2026-04-07T03:00:00Z") == date(2026, 4, 8)
    assert await tomorrow("2026-04-06T20:01:00-07:00") == date(2026, 4, 7)
    assert await tomorrow(None, at="2026-04-06T20:02:00-07:00") == date(2026, 4, 7)
    await coordinator.set_time_zone("America/Los_Angeles")
    assert await tomorrow("2026-04-07T03:03:00Z") == date(2026, 4, 7)
    assert await tomorrow("2026-04-07T03:04:00Z", scope="shared") == date(2026, 4, 7)
    assert await coordinator.view(profile="other").time_zone() is None
    # It is still 31 December there.
    await coordinator.observe(chat("The party is tomorrow."))
    assert (await memory.search("Anything tomorrow?"))[0].entry.content == "The party is tomorrow."
    for bad in ("Mars/Olympus", "../etc/passwd", "+99:00", "Europe"):
        with pytest.raises(InvalidInput, match="time zone such as"):
            await coordinator.set_time_zone(bad)
    await memory.erase(profile=memory.profile)
    assert await coordinator.time_zone() is None


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("For the next three days, always reply in German.", 4),
        ("Until Friday, keep your answers short.", 2),
        ("Until Friday, never suggest meat.", 2),
        ("No meat in my recipes till Sunday.", 4),
        ("Just for today, answer in French.", 1),
        ("This week, only suggest cheap meals.", 4),
        ("For the rest of the month, no desserts.", 31),
        ("Reply in Spanish for the next week.", 8),
        ("Don't mention work until 12 January.", 12),
        ("Use metric through the end of next week.", 11),
        ("Today I moved to Leeds.", None),
        ("Always book me a table for Friday.", None),
        ("I never work on Friday.", None),
        ("I'm away Monday through Friday next week.", 9),
        ("Next week I'm in Paris Tuesday through Thursday.", 8),
        ("I'm away from Monday until Friday.", 9),
        ("Don't schedule meetings from Monday until Friday.", 9),
        ("We paused deploys until the end of this week.", 4),
        ("The doctor told me to fast until tonight.", 1),
        ("I had surgery, so no food until tonight.", 1),
        ("I decided to skip coffee until Sunday.", 4),
        ("I always work Monday through Friday.", None),
        ("Never book meetings Monday through Wednesday.", None),
        ("I usually stay at my dad's from Friday until Sunday.", None),
        ("I didn't know until today that I'm allergic to walnuts.", None),
        ("Until today I had no idea that I was colour-blind.", None),
        ("I've had asthma for the past two years.", None),
        ("I worked at Acme until 30 June.", None),
        ("I can't eat solid food for two weeks.", 15),
        ("Keep answers short tonight, I have a migraine.", 1),
        ("Keep backups for 30 days.", None),
        ("I'm at sea for two weeks every summer.", None),
        ("Use pnpm from today.", None),
        ("I passed my driving test today.", None),
    ],
)
async def test_a_rule_with_a_last_day_stands_until_its_end(
    coordinator, clock, standing, text, days
):
    clock.advance(3600)
    await coordinator.observe(chat(text), extractor=everything)
    clock.advance((days or 400) * DAY - 3660)
    assert len(await standing()) == 1
    clock.advance(120)
    assert len(await standing()) == (days is None)


@pytest.mark.parametrize(
    ("order", "beside", "ends"),
    [
        ("Keep answers short.", "I'm travelling until Friday.", True),
        ("Always answer in French.", "Just until Friday.", True),
        ("Never suggest meat until then.", "The fast lasts until Friday.", True),
        ("Answer in metric.", "The shop is closed until Friday.", False),
        ("Never suggest pork.", "I'm in Dubai until Friday.", False),
        ("No pork.", "I need a meal plan for this week.", False),
        ("Call me Sam.", "What have we covered in this conversation?", False),
    ],
)
def test_an_order_takes_a_lifetime_only_from_a_sentence_that_is_about_it(order, beside, ends):
    assert (lifetimes.of(order, [beside], NOON, None).until is not None) is ends


async def test_a_rule_that_ran_out_leaves_its_turn_whole(memory, coordinator, clock):
    text = "Until Friday, keep your answers short."
    late = await coordinator.observe(chat(text), at="2025-06-02T10:00:00Z", extractor=everything)
    assert late.findings == ()
    (turn,) = (await coordinator.observe(chat(text), session="b", extractor=everything)).turns
    clock.advance(3 * DAY)
    for _ in range(2):  # before it is swept, and after
        assert (await memory.update(turn.key, confidence=0.5)).content == text
        await coordinator.sweep()
    assert await contents(memory) == [text, text]


@pytest.mark.parametrize(
    "text",
    [
        "For the rest of this chat, answer in French.",
        "Answer in French in this conversation.",
        "Just for this session, always answer in French",
    ],
)
async def test_a_rule_for_one_conversation_ends_with_it(memory, coordinator, standing, text):
    await coordinator.observe(chat(text), session="one", extractor=everything)
    assert await standing(session="one") == [text]
    assert await standing(session="two") == []
    assert await standing(session="one", profile="other") == []
    await memory.view(session="one").end_session()
    assert await standing(session="one") == []
    assert await contents(memory) == [text]


async def test_a_finding_counts_its_days_and_an_export_keeps_all_that_is_known(
    memory, coordinator, tmp_path
):
    await coordinator.set_time_zone("Asia/Tokyo")
    for day in (3, 9, 5):
        at = f"2025-03-0{day}T20:00:00Z"
        said = [{"role": "user", "name": "Ana", "content": "I prefer tea."}]
        seen = await coordinator.observe(said, at=at, session=str(day), extractor=everything)
    key = seen.findings[0].key
    assert [day.day for day in speech.days_said(await record_of(memory, key))] == [4, 6, 10]
    await memory.erase(session="3")
    before = await record_of(memory, key)
    assert (speech.times_said(before), before.speaker, before.by_user) == (2, "Ana", True)

    await coordinator.export(tmp_path / "all.jsonl")
    await memory.erase(namespace=memory.namespace)
    await MemoryCoordinator(memory).import_path(tmp_path / "all.jsonl")
    after = await record_of(memory, key)
    assert (after.role, after.zone, after.repeats) == ("user", "Asia/Tokyo", before.repeats)
    assert await coordinator.time_zone() == "Asia/Tokyo"
