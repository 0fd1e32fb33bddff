"""Queries as people ask them."""

from datetime import UTC, datetime, timedelta

import pytest

from continuum.search import traits
from continuum.search.query import trimmed
from continuum.text import dates
from tests.helpers import found

NOW = datetime(2026, 1, 15, 10, tzinfo=UTC)  # a Thursday
LOG = "".join(
    f"2026-01-15 09:{n % 60:02}:07 INFO request {n} took {n % 97} ms\n" for n in range(900)
)


@pytest.fixture(params=["keywords", "minilm"])
async def memory(request, open_memory, minilm):
    return await open_memory(embedder=minilm if request.param == "minilm" else None)


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("yesterday", "2026-01-14", "2026-01-14"),
        ("the day before yesterday", "2026-01-13", "2026-01-13"),
        ("this morning", "2026-01-15", "2026-01-15"),
        ("last Tuesday", "2026-01-13", "2026-01-13"),
        ("last Thursday", "2026-01-08", "2026-01-08"),
        ("on Friday", "2026-01-09", "2026-01-09"),
        ("last weekend", "2026-01-10", "2026-01-11"),
        ("Last Week", "2026-01-05", "2026-01-11"),
        ("last month", "2025-12-01", "2025-12-31"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("3 days ago", "2026-01-12", "2026-01-12"),
        ("two months ago", "2025-11-01", "2025-11-30"),
        ("a couple of weeks ago", "2025-12-29", "2026-01-04"),
        ("in the past 3 days", "2026-01-12", "2026-01-15"),
    ],
)
def test_a_relative_time_resolves_against_the_clock(words, first, last):
    ((start, end),) = dates.relative(f"What did we do {words}?", NOW.timestamp()).spans
    days = [f"{datetime.fromtimestamp(at, UTC):%F}" for at in (start, end - 0.5)]
    assert days == [first, last]


@pytest.mark.parametrize(
    "query",
    [
        "Worker 3 may crash",
        "may 3 workers run at once",
        "this may fail",
        "10 march in a row",
        "What is the last day of the sprint?",
        "Do I swim on Tuesday?",
    ],
)
def test_what_names_no_date(query):
    now = NOW.timestamp()
    assert (dates.named(query, now, now), dates.relative(query, now)) == ([], None)


@pytest.mark.parametrize("query", ["3 May", "on 3 may we met", "the 3rd of may was fun", "in may"])
def test_may_is_still_a_month(query):
    assert dates.named(query, NOW.timestamp(), NOW.timestamp())


async def test_a_relative_time_finds_what_happened_then(memory, clock):
    clock.advance(NOW - clock.now())
    days = {"two months ago": 61, "last week": 8, "last Tuesday": 2, "yesterday": 1, "today": 0}
    for number, back in enumerate(days.values()):
        text = f"Deployed the billing service, release {number}"
        await memory.remember(text, key=str(back), occurred_at=NOW - timedelta(back))
    await memory.remember("It rained yesterday", key="old", occurred_at=NOW - timedelta(200))
    for words, back in days.items():
        assert (await found(memory, f"What did we deploy {words}?"))[0] == str(back)
        assert (await found(memory, f"What happened {words}?"))[0] == str(back)
    assert "0" not in await found(memory, "Will it snow in Oslo today?")


async def test_a_key_or_a_tag_finds_its_entry(memory):
    await memory.remember("Blue, then green, an hour apart", key="deploy-order")
    await memory.remember("Ask Priya before any refund", key="x", tags=["billing", "on-call"])
    await memory.remember("The billing page loads slowly", key="y")
    await memory.remember("Lunch is at noon", key="42")
    for query, key in {"deploy-order": "deploy-order", "deploy order": "deploy-order"}.items():
        assert (await found(memory, query))[0] == key
    assert (await found(memory, "42"))[0] == "42"
    assert await found(memory, "billing") == ["x", "y"]
    assert (await found(memory, "on-call"))[0] == "x"
    await memory.update("y", tags=["frontend"])
    assert (await found(memory, "frontend"))[0] == "y"


@pytest.mark.parametrize(
    "task",
    [f"{LOG}Why is it slow?", f"Why is it slow?\n{LOG}", f"{LOG * 9}Why is it slow?"],
    ids=range(3),
)
def test_a_pasted_log_is_trimmed_to_its_question(task):
    assert trimmed(task) == "Why is it slow?"


@pytest.mark.parametrize("task", [LOG, "x" * 200_000, "漢" * 20_000, " " * 5000], ids=range(4))
def test_any_task_is_trimmed_to_fit(task):
    assert len(trimmed(task)) <= 1001
    assert bool(trimmed(task).strip()) == bool(task.strip())


async def test_rewordings_move_down_and_are_never_dropped(open_memory, minilm):
    memory = await open_memory(embedder=minilm)
    rewordings = [
        f"{who} {likes} dark mode in {editor}."
        for who in ("The user", "This user")
        for likes in ("prefers", "likes", "wants")
        for editor in ("the editor", "their editor")
    ]
    others = ["The user's editor font is Fira Code.", "The user indents with tabs in the editor."]
    for text in (*rewordings, *others):
        await memory.remember(text, key=text)
    query = "What does the user prefer in the editor?"
    everything = await found(memory, query, limit=50, touch=False)
    assert sorted(everything) == sorted(rewordings + others)
    assert set(others) <= set(everything[:4])
    pages = [await found(memory, query, limit=3, offset=at, touch=False) for at in range(0, 15, 3)]
    assert [key for page in pages for key in page] == everything


async def test_texts_that_differ_in_a_number_are_no_rewordings(memory):
    for number in range(6):
        await memory.remember(f"The build server listens on port 808{number}")
    scores = [hit.score for hit in await memory.search("build server port")]
    assert min(scores) > 0.86 * max(scores)


async def test_what_the_user_said_comes_before_the_assistant_s_long_answers(memory):
    advice = (
        "Your marathon training plan should build up slowly. Before the marathon, "
        "check the date of the race and plan your long runs around it. "
    )
    said = ["I signed up for a marathon on 12 October.", "Which shoes?", "Any diet tips?", "Thanks"]
    for number, text in enumerate(said):
        await memory.remember(text, key=f"u{number}", author="user")
        steps = " ".join(
            f"Step {number}{n} adds hills, intervals, rest, stretching." for n in range(30)
        )
        await memory.remember(advice + steps, key=f"a{number}", author="assistant")
    assert (await found(memory, "When is my marathon?"))[0] == "u0"
    assert (await found(memory, "What training plan did you suggest?"))[0].startswith("a")


async def test_a_conversation_does_not_push_notes_off_the_page(memory):
    for number in range(30):
        text = (
            "How does the backup of the photos work?" if number == 9 else f"Photo {number} is fine."
        )
        await memory.remember(text, author=("Ana", "Ben")[number % 2])
    await memory.remember("The backup is on the grey disk.", key="note")
    assert "note" in await found(memory, "backup of the photos", limit=2)


def test_a_role_is_an_author_only_where_it_speaks():
    roles = ["user", "assistant"]
    assert traits.named_authors("How is the user table indexed?", roles) == []
    assert traits.named_authors("What did the assistant say about user names?", roles) == [
        "assistant"
    ]
