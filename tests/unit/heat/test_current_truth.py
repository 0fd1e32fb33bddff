"""The prompt holds the right fact, says when it was true, and spends its budget."""

import re
from datetime import timedelta

import pytest

from benchmarks import changes
from continuum.model.checks import QUERY_BYTES
from continuum.text.rewording import gist, same_fact
from coordinator import DebateOutcome
from tests.helpers import keys

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])
MINILM = changes.Remembering("minilm")
ALLERGY = "I am severely allergic to peanuts"
SUBJECTS = ["queue", "logging", "billing", "search", "email", "payments", "images", "backups"]
SUBJECTS += ["metrics", "flags", "exports", "sessions", "invoices", "maps", "video"]


@pytest.fixture
async def memory(open_memory, request):
    """With the real model, unless a test is parametrized with another."""
    return await open_memory(embedder=getattr(request, "param", MINILM), settings=changes.PATIENT)


by_keywords = pytest.mark.parametrize("memory", [None], indirect=True)


def lines_of(context):
    return [line for line in context.text.splitlines() if line.startswith("- ")]


async def tell(memory, clock, *texts, **details):
    """One a day."""
    for text in texts:
        await memory.remember(text, **details)
        clock.advance(timedelta(days=1))


async def cycles(coordinator, count):
    await coordinator.run_cycle(await coordinator.cycle() + count)


@by_keywords
async def test_a_preference_and_a_correction_stay_in_the_prompt(memory, coordinator):
    await memory.remember(ALLERGY, kind="preference")
    await memory.remember("The API rate limit is 100 requests per minute")
    await memory.remember("Actually the limit is now 500", kind="correction")
    for count in (11, 300):
        await cycles(coordinator, count)
        text = (await coordinator.context("Book me a restaurant", budget=300)).text
        assert ALLERGY in text and "now 500" in text


@by_keywords
@pytest.mark.parametrize("kind", ["fact", "decision", "correction", "rule"])
async def test_no_flood_crowds_out_a_stated_preference(memory, coordinator, kind):
    await memory.remember(ALLERGY, kind="preference")
    rule = {"kind": "preference", "tags": ["rule"], "metadata": {"source": "CLAUDE.md"}}
    async with coordinator.transaction() as tx:
        for number in range(200):
            details = rule if kind == "rule" else {"kind": kind}
            tx.put(f"Always format module {number} first", tier="medium", ttl=None, **details)
    for _ in range(2):
        for budget in (200, 2500):
            assert ALLERGY in (await coordinator.context("format it", budget=budget)).text
        await cycles(coordinator, 11)


@by_keywords
async def test_a_preference_that_had_cooled_is_hot_after_one_read(memory, coordinator):
    await memory.put(ALLERGY, key="allergy", kind="preference", tier="slow")
    await coordinator.context("peanuts")
    await coordinator.run_cycle()
    assert await keys(memory, heat="hot") == ["allergy"]


@pytest.mark.parametrize("idle", [0, 11, 70], ids=["hot", "warm", "cold"])
async def test_a_changed_fact_follows_its_old_value_with_dates(memory, coordinator, clock, idle):
    await tell(memory, clock, "I live in Lisbon", "The API rate limit is 100 requests per minute")
    await tell(memory, clock, "My cat is called Miso", "I moved to Berlin")
    await tell(memory, clock, "Actually the limit is now 500")
    if idle:
        await cycles(coordinator, idle)
    text = (await coordinator.context("Where do I live?", touch=False)).text
    assert "- 2026-01-01 I live in Lisbon\n- 2026-01-04 I moved to Berlin\n" in text
    text = (await coordinator.context("What is the API rate limit?", budget=150)).text
    assert "per minute\n- 2026-01-05 Actually the limit is now 500\n" in text


async def test_an_unchanged_fact_reaches_a_small_prompt_among_many(memory, coordinator):
    story = changes.stories()[0]
    for statement in story["statements"]:
        await memory.remember(statement["text"], key=statement["id"])
    for question in [each for each in story["questions"] if not each["stale"]]:
        context = await coordinator.context(question["text"], budget=500)
        assert {entry.key for entry in context.entries} & set(question["current"]), question
        assert context.tokens <= 500


@by_keywords
async def test_the_task_and_the_hot_set_each_take_the_room_that_the_other_leaves(
    memory, coordinator
):
    await memory.remember("The logo is green")
    await memory.put_many({"content": f"Disk {n} is full", "tier": "slow"} for n in range(200))
    assert 2400 < (await coordinator.context("disk")).tokens <= 2500
    for task in ("", "volcanoes"):
        assert "logo" in (await coordinator.context(task, budget=100)).text


async def test_a_spare_line_counts_no_read_and_an_unrelated_topic_seeds_nothing(
    memory, coordinator
):
    failures = (
        "The deploy failed because the migration timed out",
        "Deploy to production failed: missing env var",
        "Friday's deploy was rolled back after health checks failed",
    )
    for text, kind in zip(failures, ("lesson", "fact", "observation"), strict=True):
        await memory.put(text, tier="slow", kind=kind)
    await cycles(coordinator, 60)
    for prompt in (coordinator.seed, coordinator.context):
        assert len((await prompt("why do releases break?")).entries) == 3
        assert (await prompt("Which deploy failed?", touch=False)).entries
    for topic in ("volcanoes", "how to bake sourdough bread", "medieval poetry"):
        assert (await coordinator.seed(topic)).text == ""
    assert len(await keys(memory, heat="cold")) == 3
    await coordinator.context("Which deploy timed out in a migration?")
    assert await keys(memory, heat="warm")


@by_keywords
async def test_keys_let_an_agent_correct_what_it_reads(memory, coordinator):
    await memory.remember("Standup is at 9:00", key="standup")
    await memory.put("Standup is in room 4", key='a] "b\n## c', tier="slow")
    assert "standup]" not in (await coordinator.context("standup")).text
    assert lines_of(await coordinator.context("standup", keys=True)) == [
        "- 2026-01-01 [standup] Standup is at 9:00",
        '- 2026-01-01 ["a] \\"b\\n## c"] Standup is in room 4',
    ]


async def test_rewordings_take_one_line_with_the_latest_date(memory, coordinator, clock):
    await tell(memory, clock, "The user prefers dark mode", "Marisol's dog Pilot is a beagle.")
    await tell(memory, clock, "User likes dark mode.", "Pilot, a beagle, is Marisol's dog.")
    await tell(memory, clock, "Cello is on Tuesdays", "Cello is on Thursdays")
    await tell(memory, clock, "Cello happens every Tuesday")
    assert sorted(lines_of(await coordinator.context(""))) == [
        "- 2026-01-03 User likes dark mode. (said on 2 days: 2026-01-01, 2026-01-03)",
        "- 2026-01-04 Pilot, a beagle, is Marisol's dog. (said on 2 days: 2026-01-02, 2026-01-04)",
        "- 2026-01-06 Cello is on Thursdays",
        "- 2026-01-07 Cello happens every Tuesday (said on 2 days: 2026-01-05, 2026-01-07)",
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The API allows 100 requests a minute", "The API allows 500 requests a minute"),
        ("A pull request needs two approvals", "One approval is needed for a pull request"),
        ("The offset is -5", "The offset is 5"),
        ("The plan costs $20", "The plan costs €20"),
        ("Alert when load > 5", "Alert when load < 5"),
        ("We use Postgres for the ledger", "We don't use Postgres for the ledger"),
        ("The cache is enabled in production", "In production we have disabled the cache"),
        ("Turn the alarm on", "Turn the alarm off"),
        ("Migrate before the deploy", "Migrate after the deploy"),
        ("Standup is on Monday", "We hold the standup each Friday"),
        ("Prefer Postgres to MongoDB", "Prefer MongoDB to Postgres"),
        ("The web app calls the gateway", "The gateway calls the web app"),
        ("Ana owns billing", "Billing is in the hands of Anna"),
        ("Keep the billing ledger in postgres", "Keep the billing ledger in oracle"),
        ("I am allergic to peanuts", "My niece is allergic to peanuts"),
        ("I am vegetarian", "She is vegetarian"),
        ("I live in Porto", "I lived in Porto"),
        ("I moved to Berlin", "I moved from Berlin"),
        ("Ana votes for the plan", "Ana votes against the plan"),
        ("The app calls the gateway", "The app is called by the gateway"),
        ("Ana manages Ben", "Ana is managed by Ben"),
        ("I write C++", "I write C#"),
        ("Ana likes Ben", "Ben likes Ana"),
        ("I owe Sam 50 euros", "Sam owes me 50 euros"),
        ("The landlord paid us", "We paid the landlord"),
        ("Anna is my manager", "I am Anna's manager"),
        ("I want a dog", "I have a dog"),
        ("Ich esse gern Fleisch", "Fleisch esse ich nie"),
        ("我喜欢喝咖啡", "我不喜欢喝咖啡"),
    ],
)
def test_texts_that_say_different_things_stay_apart_however_near_their_vectors(one, other):
    assert not same_fact(gist(one), gist(other), cosine=0.99)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("I'm allergic to peanuts", "I have a peanut allergy"),
        ("Use tabs for indentation", "Always indent with tabs"),
        ("Standup is at 9:00", "The standup starts at 9:00"),
        ("Keep your answers short", "I prefer concise replies"),
        ("The user prefers dark mode.", "Dark mode is preferred by the user."),
        ("The user lives in Berlin", "User is based in Berlin."),
    ],
)
def test_rewordings_are_told_without_a_model(one, other):
    assert same_fact(gist(one), gist(other))


@by_keywords
async def test_the_same_words_from_two_speakers_are_two_facts(memory, coordinator):
    for author in ("ana", "ben"):
        await memory.remember("I live in Berlin", key=author, author=author)
    assert len(lines_of(await coordinator.context("Berlin"))) == 2


async def hold_debates(coordinator):
    """As an engine without a handle does: its turns are entries of its own, and some last."""
    for subject in SUBJECTS:
        manner = f"Ben makes a fair point about {subject}, and I agree"
        for number in (1, 2):
            agent = coordinator.memory.view(profile="ben", session=subject, round=number)
            await agent.put(f"{manner} in round {number}", scope="shared")
        await agent.put(manner, scope="shared", tier="slow")
        asked = {
            "topic": f"Who should run our {subject}?",
            "conclusion": f"Buy {subject} from Acme",
        }
        notes = [f"Ana opens on {subject}", f"Ben makes a fair point on {subject}"]
        await coordinator.commit_debate(
            DebateOutcome(id=subject, confidence=1, notes=notes, **asked)
        )


async def test_conclusions_come_before_chatter(memory, coordinator):
    await hold_debates(coordinator)
    for _ in range(2):
        lines = lines_of(await coordinator.context("Who should run our billing?"))
        verdicts = [line for line in lines if "from Acme" in line]
        assert any("billing" in line for line in verdicts)
        assert len(lines) - len(verdicts) <= 6
        await cycles(coordinator, 11)
        await coordinator.promote()
    seeded = {
        entry.key for entry in (await coordinator.seed("Who should run our billing?")).entries
    }
    assert "debate:billing:decision" in seeded and len(seeded) <= 3
    titles = [entry.content.partition("\n")[0] async for entry in memory.entries(kinds="pattern")]
    assert not any(re.search("Ben|fair|point", title) for title in titles)


@pytest.mark.parametrize("memory", [MINILM, None], indirect=True, ids=["minilm", "keywords"])
async def test_a_seed_leaves_unrelated_debates_out(coordinator):
    settled = {
        "Which database should we use for the ledger?": "Use Postgres",
        "Which queue should we use for orders?": "Use SQS",
        "Which framework should we use for the web app?": "Use React 19",
        "How long should we keep logs?": "Keep them 30 days",
    }
    for number, (topic, conclusion) in enumerate(settled.items()):
        outcome = DebateOutcome(id=str(number), topic=topic, conclusion=conclusion, confidence=1)
        await coordinator.commit_debate(outcome)
    seed = await coordinator.seed("Which database should we use for the ledger's archive?")
    assert [entry.key for entry in seed.entries] == ["debate:0:decision"]


async def test_a_question_that_keeps_coming_back_is_still_the_same(coordinator):
    """Its debates are each other's neighbours, which must not raise the bar out of reach."""
    for number, (topic, conclusion) in enumerate(
        [
            ("Which message queue should carry order events?", "Use RabbitMQ for order events"),
            ("Should order events move from RabbitMQ to Kafka?", "Yes, move them to Kafka"),
            ("What broker do we want behind order events?", "Kafka carries order events"),
            ("Is Kafka still the right queue for order events?", "No, go back to RabbitMQ"),
            ("Do we send order events through RabbitMQ or Kafka?", "Through Kafka"),
        ]
    ):
        outcome = DebateOutcome(id=str(number), topic=topic, conclusion=conclusion, confidence=1)
        assert len((await coordinator.commit_debate(outcome)).same_question) == number


async def test_a_track_record_on_a_topic_counts_each_debate_on_its_question(coordinator):
    for name, topic, conclusion in (
        ("ana", "Which queue should carry order events?", "Use RabbitMQ."),
        ("ben", "Should order events move from RabbitMQ to Kafka?", "Move order events to Kafka."),
        ("cy", "Should we offer a free tier?", "No."),
    ):
        await coordinator.commit_debate(
            DebateOutcome(id=name, topic=topic, conclusion=conclusion, confidence=1, agreed=[name])
        )
    records = await coordinator.track_records("message queue")
    assert sorted(record.agent for record in records) == ["ana", "ben"]


async def test_the_subject_makes_a_question_the_same_and_not_its_form(coordinator):
    alerts = []
    for name, topic, conclusion in (
        ("cache", "How long should product pages be cached?", "Five minutes"),
        ("tier", "Should we offer a free tier?", "No."),
        ("auth", "Should we build or buy auth?", "Buy Auth0"),
        ("front", "Which frontend framework should we use?", "Use React"),
        ("back", "Which backend framework should we use?", "Use Django"),
        ("plan", "Should we offer a free plan?", "Yes, with limits"),
    ):
        outcome = DebateOutcome(id=name, topic=topic, conclusion=conclusion, confidence=1)
        alerts += [(name, d.id) for d in (await coordinator.commit_debate(outcome)).same_question]
    assert alerts == [("plan", "tier")]
    seed = await coordinator.seed("Should we offer a free tier?")
    assert [entry.metadata["debate"] for entry in seed.entries] == ["plan", "tier"]
    assert (await coordinator.seed("How long should an on-call shift be?")).text == ""


async def test_a_verdict_never_comes_without_a_later_one_in_other_words(coordinator, clock):
    for name, topic, conclusion in (
        ("jwt", "How do we authenticate users?", "Use JWT with refresh tokens"),
        ("mail", "How do we notify users?", "By email"),
        ("drop", "What auth mechanism should sessions use?", "Drop JWTs, use server-side sessions"),
    ):
        settled = {"conclusion": conclusion, "confidence": 1, "validated": name == "jwt"}
        result = await coordinator.commit_debate(DebateOutcome(id=name, topic=topic, **settled))
        clock.advance(timedelta(days=1))
    assert [debate.id for debate in result.same_question] == ["jwt"]
    seed = await coordinator.seed("How do we authenticate users?")
    assert [entry.key for entry in seed.entries] == ["debate:drop:decision", "debate:jwt:knowledge"]
    older, newer = lines_of(await coordinator.context("How do we authenticate users?"))
    assert "Use JWT" in older and "Drop JWTs" in newer


@by_keywords
async def test_what_recent_turns_read_gets_the_spare_room(memory, coordinator):
    for key in ("used", "unused"):
        await memory.put(f"The {key} host needs a VPN", key=key, tier="slow")
    await coordinator.run_cycle()
    for _ in range(2):
        await memory.get("used")
    await coordinator.run_cycle()
    context = await coordinator.context("carry on")
    assert context.text == "## Recent Memories\n\n- 2026-01-01 The used host needs a VPN\n"
    assert (await memory.get("used", touch=False)).reads == 2


@by_keywords
@pytest.mark.parametrize("idle", [0, 11], ids=["hot", "warm"])
async def test_a_long_entry_shows_the_passage_that_matched(memory, coordinator, idle):
    filler = "\n\n".join(f"Section {number} is about sizing the cluster." for number in range(80))
    answer = "To restore Postgres from a backup, run pg_restore."
    await memory.remember(f"# Operations\n\n{filler}\n\n{answer}\n\n{filler}", kind="lesson")
    if idle:
        await cycles(coordinator, idle)
    for prompt in (coordinator.context, coordinator.seed):
        made = await prompt("How do I restore Postgres from a backup?")
        assert answer in made.text and len(made.entries) == 1


@by_keywords
async def test_an_imported_item_shows_its_heading(coordinator, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text(
        "## Staging\n- Port: 5433\n- Backups: nightly\n\n"
        "## Production\n- Port: 5432\n- Backups: nightly\n"
    )
    await coordinator.import_path(notes)
    for prompt in (coordinator.context, coordinator.seed):
        text = (await prompt("port and backups")).text
        for line in ("Production: Port: 5432", "Staging: Port: 5433", "Production: Backups"):
            assert line in text


@pytest.mark.parametrize("shape", ["{log}\n{question}", "{question}\n{log}", "{log} {question}"])
@on_sqlite
async def test_a_task_past_the_query_limit_is_trimmed(memory, coordinator, shape):
    await memory.put("Ilse carries the pager this month", tier="slow", kind="decision")
    for number in range(30):
        await memory.put(f"Worker {number} logs each request", tier="slow", kind="decision")
    log = "INFO worker handled a request in 12 ms, état ok.\n" * (QUERY_BYTES // 20)
    task = shape.format(log=log.strip(), question="Who has the pager?")
    assert "Ilse" in (await coordinator.context(task, budget=300, graph=True)).text
    assert "Ilse" in (await coordinator.seed(task, budget=300)).text


@by_keywords
async def test_a_finding_and_its_turn_take_one_line(coordinator):
    said = "Never deploy on Fridays."
    await coordinator.observe([{"role": "user", "content": said}])
    for budget in (100, 2500):
        assert (await coordinator.context("deploy", budget=budget)).text.count(said) == 1


@on_sqlite
async def test_turns_make_no_theme_and_empty_ones_no_spare_line(memory, coordinator):
    said = (
        "My dentist is Dr Okafor, on Harbour Street.",
        "What is the weather like?",
        "No, my dentist is Dr Lindqvist, not Dr Okafor.",
    )
    for number, text in enumerate(said):
        exchange = [{"role": "user", "content": text}, {"role": "assistant", "content": "Noted."}]
        await coordinator.view(session=f"s{number}").observe(exchange)
    await coordinator.promote()
    assert await keys(memory, kinds="pattern") == []
    text = (await coordinator.context("Who is my dentist?")).text
    assert "Lindqvist" in text and "Noted" not in text and "weather" not in text
