"""One suite for the local classes and for the client of a real server."""

import asyncio
import inspect
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from continuum import Conflict, Entry, Erased, Heat, Hit, InvalidInput, NotFound, Tier
from coordinator import (
    Context,
    Critique,
    DebateOutcome,
    Dissent,
    MemoryCoordinator,
    Message,
    Observation,
)

RULE = [
    {"role": "user", "content": "Always use tabs in this project, never spaces."},
    {"role": "assistant", "content": "Understood."},
]
OUTCOME = DebateOutcome(
    id="db",
    topic="Which database should hold the orders?",
    conclusion="Use Postgres for the orders",
    confidence=0.9,
    agreed=["ana", "bo"],
    dissents=[Dissent("cy", ["It is costly to run"])],
    critiques=[Critique("cy", "ana", ["No plan for backups of the database"], helped=True)],
    notes=["Postgres leads"],
)


@pytest.fixture
async def client(client_with):
    return await client_with(may_erase=True)


@pytest.fixture(params=["coordinator", "client"])
def either(request, coordinator):
    return request.getfixturevalue(request.param)


async def listed(memory, **arguments):
    return [entry.key async for entry in memory.entries(**arguments)]


async def test_what_is_observed_reaches_the_next_context(either):
    seen = await either.observe(iter(RULE), session="monday", source="chat")
    assert isinstance(seen, Observation)
    assert [turn.session for turn in seen.turns] == ["monday", "monday"]
    assert "tabs" in seen.findings[0].content
    assert (await either.observe(messages=RULE, session="monday")).known == 2
    assert await either.cycle() == 1

    context = await either.view(session="tuesday").context("indent this file", budget=500)
    assert isinstance(context, Context) and "tabs" in context.text and 0 < context.tokens <= 500
    assert all(isinstance(entry, Entry) for entry in context.entries) and context.entries
    assert "tabs" in await either.bank()


async def test_progress_hears_that_all_is_stored(either):
    heard = []
    await either.observe(RULE, progress=lambda *counts: heard.append(counts))
    assert heard[-1] == (2, 2)


async def test_messages_come_in_every_shape(either):
    class FromAnSdk:
        def model_dump(self):
            return {"role": "user", "content": [{"type": "text", "text": "half \ud83d\0 of it"}]}

    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "npm test"}}
    failure = {"type": "tool_result", "tool_use_id": "1", "content": "Exit code 1"}
    messages = [
        FromAnSdk(),
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [failure]},
        Message("assistant", "The tests fail.", time=1_700_000_000.0),
    ]
    first, last = (await either.observe(messages)).turns
    assert first.content == "half ? of it"
    assert last.occurred_at == datetime.fromtimestamp(1_700_000_000, UTC)
    report = await either.extract(RULE, dry_run=True)
    assert "tabs" in report.findings[0].content and not report.entries


async def test_a_context_says_why_it_shows_each_line(either, coordinator):
    await either.observe(RULE, session="monday")
    await either.memory.remember("The user lives in Oslo", key="home", author="user")
    for call in (
        lambda c: c.context("Where do I live?", keys=True, touch=False),
        lambda c: c.context("indent", held=iter(RULE), touch=False),
        lambda c: c.explain("Where do I live?", "home"),
        lambda c: c.user_profile(),
    ):
        assert await call(either) == await call(coordinator)
    assert (await either.context("Where do I live?")).lines


async def test_a_profile_keeps_its_time_zone(either):
    assert await either.set_time_zone("Europe/Berlin") is None
    assert await either.time_zone() == "Europe/Berlin"
    sent = {"role": "user", "content": "Hello", "timestamp": "2026-03-14T09:30:00+05:30"}
    assert (await either.observe([sent])).turns


async def test_a_topic_is_forgotten_by_a_call_or_by_asking(either):
    for name in ("Maya", "Noor"):
        await either.memory.remember(f"{name} likes tea", key=name)
    assert [entry.key for entry in (await either.forget("Maya")).matches] == ["Maya"]
    assert (await either.forget("Maya", mode="delete", keys={"Maya"})).mode == "delete"
    seen = await either.observe([{"role": "user", "content": "Forget everything about Noor."}])
    assert seen.forgotten[0].matches[0].key == "Noor"
    assert await listed(either.memory, kinds="fact") == []


async def test_a_debates_result_makes_track_records(either, coordinator):
    await either.commit_debate(replace(OUTCOME, confidences={"ana": 0.7}, rationale="It is known"))
    debate = await either.record_result("db", worked=False, note="Too costly")
    assert debate == await coordinator.debate("db") and debate.result.note == "Too costly"
    assert await either.track_records() == await coordinator.track_records() != []
    assert await either.waiting_patterns() == await coordinator.waiting_patterns()


async def test_a_task_may_be_very_long(either):
    await either.memory.remember("The invoice exporter needs a retry queue")
    task = "Fix the invoice exporter. " + "Ünïcode log line 🙂\n" * 3200
    assert len(task) > 60_000
    assert "retry queue" in (await either.context(task)).text
    assert isinstance(await either.seed(task), Context)


async def test_an_entry_comes_back_as_it_is_stored(either, memory):
    metadata = {"$": "dict", "v": [1, 2.5, None], "big": 2**80, "deep": {"$": {}}}
    entry = await either.memory.put(
        "line\u2028break\n🙂",
        key="../a/b?c",
        tier=Tier.SLOW,
        tags=(tag for tag in ("x", "y")),
        metadata=metadata,
        occurred_at=datetime(2020, 1, 2, 3, 4, 5, 678000, UTC),
        ttl=timedelta(days=2),
    )
    assert entry == await memory.get("../a/b?c", touch=False)
    assert entry.metadata == metadata and entry.tags == ("x", "y") and entry.tier is Tier.SLOW
    assert entry.expires_at - entry.created_at == timedelta(days=2)
    assert [each async for each in either.memory.entries()] == [entry]
    assert await either.memory.get("absent") is None


async def test_entries_are_edited_at_a_version_and_keep_their_history(either):
    memory = either.memory
    first = await memory.remember("Deploys freeze on Friday", key="freeze")
    await memory.update("freeze", "Deploys freeze on Thursday", if_version=first.version)
    with pytest.raises(Conflict):
        await memory.update("freeze", "Never", if_version=first.version)
    assert [each.content[-8:] for each in await memory.history("freeze")] == [
        "n Friday",
        "Thursday",
    ]
    assert (await either.pin("freeze")).pinned and not (await either.unpin("freeze")).pinned
    assert (await either.validate("freeze")).validated
    assert (await either.provenance("freeze")).steps == await either.why("freeze") != ()
    assert await memory.delete("freeze") is True and await memory.delete("freeze") is False


async def test_search_takes_the_filters(either):
    memory = either.memory
    await memory.remember("The API allows 100 requests", key="api", metadata={"n": 100})
    await memory.remember("The cache allows 5 requests", key="cache", metadata={"n": 5})
    (hit,) = await memory.search("requests", where={"n": {"$gte": 10}}, kinds={"fact"})
    assert isinstance(hit, Hit) and hit.entry.key == "api" and 0 < hit.score <= 1 and hit.why
    assert (await memory.similar("The cache allows 6 requests"))[0].entry.key == "cache"
    assert (await memory.stats()).entries == 2


async def test_a_listing_is_whole_while_it_is_deleted_from(either):
    memory, keys = either.memory, [f"k{n:03}" for n in range(300)]
    await memory.put_many({"content": key, "key": key, "tier": "slow"} for key in keys)
    assert await listed(memory, limit=2, offset=1, reverse=True) == ["k298", "k297"]
    seen = []
    async for entry in memory.entries():
        seen.append(entry.key)
        if len(seen) % 50 == 1:
            await memory.delete(entry.key)
    assert seen == keys


async def test_facts_are_replaced_retracted_and_restored(either):
    memory = either.memory
    for key in "ab":
        await memory.remember(f"The office is in building {key}", key=key)
    await memory.remember("The office is in building c", key="c", replaces="a")
    assert (await either.supersede("b", by="c", reason="moved")).key == "c"
    assert (await either.retract("c")).archived and await listed(memory) == []
    assert (await either.restore("a")).heat is not Heat.FORGOTTEN
    assert await listed(memory) == ["a"]
    moved = await either.replace("a", "The office is in building d")
    assert await listed(memory) == [moved.key]


async def test_a_profile_and_a_session_are_forgotten(either):
    maya = either.view(profile="maya", session="s", round=2).memory
    assert (maya.namespace, maya.profile, maya.session, maya.round) == ("default", "maya", "s", 2)
    assert (await maya.remember("Maya likes tea", key="tea")).round == 2
    await maya.put("scratch", scope="session", tier="medium")
    assert await listed(either.memory) == []
    assert await maya.end_session() == 1
    erased = await either.memory.erase(profile="maya")
    assert isinstance(erased, Erased) and (erased, erased.reverted) == (1, ())
    assert await listed(maya) == []


async def test_a_transaction_lands_whole_or_not_at_all(either):
    tags = ["before"]
    async with either.transaction() as tx:
        tx.put("one", key="one", tier="slow", tags=tags, ttl=timedelta(hours=1))
        tags[0] = "after"
        tx.update("one", "uno")
        tx.delete("absent")
    assert (tx.results[1].content, tx.results[1].tags, tx.results[2]) == ("uno", ("before",), False)
    with pytest.raises(NotFound):
        async with either.transaction() as tx:
            tx.delete("one")
            tx.update("absent", "text")
    assert await listed(either.memory) == ["one"]


async def test_a_debate_is_committed_found_and_deleted(either, coordinator):
    assert not (await either.commit_debate(OUTCOME)).repeated
    assert (await either.commit_debate(OUTCOME)).repeated
    debate = await either.debate("db")
    assert debate == await coordinator.debate("db") and debate.dissents == OUTCOME.dissents
    assert await either.debates() == await either.similar_debates("orders database") == [debate]
    assert await either.debate_details("db") == await coordinator.debate_details("db")
    assert "backups" in (await either.critiques("database for the orders"))[0].issue
    assert "Postgres" in (await either.seed("Which database for orders?")).text
    assert await either.delete_debate("db") > 0 and await either.debate("db") is None


async def test_a_running_debate_is_shared_by_its_handles(either):
    debate = await either.open_debate("db", "Which database?")
    other = await either.open_debate("db")
    assert (other.id, other.topic, other.round) == ("db", "Which database?", 1)
    await asyncio.gather(debate.say("ana", "Postgres"), other.say("bo", "SQLite"))
    assert await debate.next_round("No agreement") == debate.round == 2
    with pytest.raises(Conflict, match="over already"):
        await other.next_round()
    assert other.round == 2 and (await other.say("bo", "Fine")).round == 2
    assert sorted(turn.agent for turn in await debate.turns()) == ["ana", "bo", "bo"]
    assert "bo: Fine" in (await debate.transcript(budget=200)).text

    votes = {"confidence": 0.8, "agreed": ["ana"], "dissents": [Dissent("bo")]}
    assert not (await debate.conclude("Postgres", **votes)).repeated
    assert (await other.conclude("Postgres", **votes)).repeated
    with pytest.raises(NotFound):
        await debate.say("ana", "One more thing")
    with pytest.raises(Conflict):
        await either.open_debate("db")


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (InvalidInput, "content is empty", lambda c: c.memory.remember(" ")),
        (InvalidInput, "lone surrogate", lambda c: c.memory.remember("\ud800")),
        (InvalidInput, "bytes", lambda c: c.memory.remember(b"text")),
        (InvalidInput, "confidence", lambda c: c.memory.put("a", confidence=float("nan"))),
        (InvalidInput, "keys must be text", lambda c: c.memory.put("a", metadata={1: 2})),
        (InvalidInput, "datetime", lambda c: c.memory.put("a", metadata={"a": datetime.now(UTC)})),
        (
            InvalidInput,
            "time zone",
            lambda c: c.observe(RULE, at=datetime.fromisoformat("20200101")),
        ),
        (InvalidInput, r"messages\[0\]", lambda c: c.observe([{"content": "no role"}])),
        (InvalidInput, "budget", lambda c: c.context("task", budget=True)),
        (InvalidInput, "not a filter", lambda c: listed(c.memory, colour="red")),
        (InvalidInput, "DebateOutcome", lambda c: c.commit_debate({"id": "x"})),
        (NotFound, "absent", lambda c: c.retract("absent")),
        (NotFound, "absent", lambda c: c.open_debate("absent")),
        (TypeError, "colour", lambda c: c.context("task", colour="red")),
        (AttributeError, "contxt", lambda c: c.contxt("task")),
    ],
)
async def test_a_mistake_raises_the_same_error(either, error, message, call):
    with pytest.raises(error, match=message):
        await call(either)
    assert await listed(either.memory) == []


async def test_a_call_describes_itself(either):
    assert inspect.getdoc(either.context) == inspect.getdoc(MemoryCoordinator.context)
    assert next(iter(inspect.signature(either.context).parameters)) == "task"
    assert {"observe", "debate"} <= set(dir(either)) and "search" in dir(either.memory)
