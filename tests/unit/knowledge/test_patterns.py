"""Themes: what makes one, what it costs, and what its pattern may quote."""

import asyncio

import pytest

from coordinator import MemoryCoordinator
from coordinator.promotion import detection, themes
from tests.helpers import WordEmbedder, eventually, found, keys
from tests.unit.knowledge.outcomes import THEME, write_theme


async def named(memory, **filters):
    return [entry async for entry in memory.entries(kinds="pattern", **filters)]


@pytest.mark.parametrize("embedder", [None, WordEmbedder()], ids=["keywords", "vectors"])
async def test_three_entries_from_two_sessions_make_a_theme(open_memory, embedder):
    memory = await open_memory(embedder=embedder)
    coordinator = MemoryCoordinator(memory)
    await write_theme(memory, THEME[:2])
    await memory.put("Lunch is at noon", key="lunch", tier="slow")
    assert (await coordinator.promote()).moves == ()
    await memory.view(session="session-0").put(THEME[2], key="t2", tier="slow")
    moves = (await coordinator.promote()).moves
    assert sorted((m.key, m.from_tier, m.to_tier) for m in moves) == [
        (f"t{n}", "slow", "glacial") for n in range(3)
    ]
    assert moves[0].reason == "one of 3 entries on a theme, from 2 sessions"
    (pattern,) = await named(memory)
    assert (pattern.tier, sorted(pattern.metadata["members"])) == ("glacial", ["t0", "t1", "t2"])
    title = pattern.content.partition("\n")[0]
    assert title in [f"{text} (came up 3 times, in 2 sessions)" for text in THEME]
    assert all(text in pattern.content for text in THEME)
    assert (await coordinator.promote()).moves == ()
    await memory.put("At checkout the redis pool timed out twice", key="t3", tier="slow")
    assert [move.key for move in (await coordinator.promote()).moves] == ["t3"]
    (grown,) = await named(memory)
    assert (grown.key, len(grown.metadata["members"])) == (pattern.key, 4)
    assert await keys(memory, tiers="slow") == ["lunch"]


async def test_a_title_is_the_sentence_that_recurs_and_names_its_debates(coordinator):
    for name, text in zip("ab", THEME, strict=False):
        debate = await coordinator.view(session=name).open_debate(name, "Why?")
        await debate.conclude(f"Quite so. {text}.", confidence=0.5)
    await write_theme(coordinator.memory, [f"Alas. {THEME[2]}."], scope="shared")
    await coordinator.promote()
    (pattern,) = await coordinator.waiting_patterns()
    counts = "(came up 3 times, in 1 session and the debates a, b)"
    assert pattern.content.partition("\n")[0] in [f"{text}. {counts}" for text in THEME]


async def test_a_crowded_subject_has_a_pattern_for_each_point(open_memory):
    memory = await open_memory(embedder=WordEmbedder())
    coordinator = MemoryCoordinator(memory)
    points = ("costs parents money", "stops cruel bullying", "limits free expression")
    subject = "school uniform policy pupils wear"
    texts = [f"{subject} {point} x{n}{p}" for p, point in enumerate(points) for n in range(6)]
    await write_theme(memory, texts)
    await coordinator.promote()
    members = [{int(key[1:]) // 6 for key in p.metadata["members"]} for p in await named(memory)]
    assert sorted(map(sorted, members)) == [[0], [1], [2]]


async def test_spelling_the_subject_out_does_not_make_a_point(open_memory):
    memory = await open_memory(embedder=WordEmbedder())
    points = ("costs parents money", "stops cruel bullying", "limits free expression")
    subject = "school uniform policy pupils wear"
    openings = ("", "honestly our town council ought abolish outdated mandatory")
    texts = [
        f"{openings[n % 2]} {subject} {point} x{n}{p} y{n}{p}"
        for p, point in enumerate(points)
        for n in range(8)
    ]
    await write_theme(memory, texts)
    await MemoryCoordinator(memory).promote()
    members = [{int(key[1:]) // 8 for key in p.metadata["members"]} for p in await named(memory)]
    assert sorted(map(sorted, members)) == [[0], [1], [2]]


@pytest.mark.parametrize("embedder", [None, WordEmbedder()], ids=["keywords", "vectors"])
async def test_a_claim_and_its_denial_are_two_points(open_memory, embedder):
    memory = await open_memory(embedder=embedder)
    verbs = ("should", "must", "should", "should not", "mustn\u2019t", "should never")
    await write_theme(memory, [f"The team {verb} deploy billing on Fridays" for verb in verbs])
    await MemoryCoordinator(memory).promote()
    members = sorted(sorted(pattern.metadata["members"]) for pattern in await named(memory))
    assert members == [["t0", "t1", "t2"], ["t3", "t4", "t5"]]


async def test_meaning_finds_a_theme_that_shares_no_word(open_memory):
    synonyms = {"auto": "car", "vehicle": "car", "died": "stalled", "quit": "stalled"}
    memory = await open_memory(embedder=WordEmbedder(synonyms=synonyms))
    await write_theme(memory, ["car stalled", "auto died", "vehicle quit"])
    assert len((await MemoryCoordinator(memory).promote()).moves) == 3


async def test_one_session_makes_no_theme_until_another_joins(memory, coordinator):
    await memory.view(session="elsewhere").put("Lunch is at noon", tier="slow")
    for text in THEME:
        await memory.put(text, tier="slow")
    assert (await coordinator.promote()).moves == ()
    await memory.view(session="later").put(THEME[0], tier="slow")
    assert len((await coordinator.promote()).moves) == 4


async def test_a_theme_stays_within_one_owner(memory, coordinator):
    places = [("default", "ana"), ("default", "ben"), ("default", "cy"), ("other", "ana")]
    for namespace, profile in places:
        await write_theme(memory.view(namespace=namespace, profile=profile), THEME[:2])
    await write_theme(memory.view(profile="ana"), THEME[:2], "s", scope="shared")
    assert (await coordinator.promote()).moves == ()
    await memory.view(profile="ana").put(THEME[2], key="t2", tier="slow")
    await memory.view(profile="ben").put(THEME[2], key="s2", tier="slow", scope="shared")
    assert len((await coordinator.promote()).moves) == 6
    seen = {
        name: {
            (p.scope, *sorted(p.metadata["members"]))
            for p in await named(memory.view(profile=name))
        }
        for name in ("ana", "ben")
    }
    shared = ("shared", "s0", "s1", "s2")
    assert seen == {"ana": {shared, ("persistent", "t0", "t1", "t2")}, "ben": {shared}}


@pytest.mark.servers
@pytest.mark.parametrize("edited", [False, True])
async def test_no_word_of_a_deleted_member_remains(memory, coordinator, store, edited):
    marks = ["canaryalpha", "canarybeta", "canarygamma", "canarydelta"]
    texts = [f"{marks[n]} {marks[n // 2 * 2]} redis pool timeout" for n in range(4)]
    await write_theme(memory, texts)
    await coordinator.promote()
    (pattern,) = await named(memory)
    lead = int(pattern.metadata["members"][0][1])
    pair = [lead // 2 * 2, lead // 2 * 2 + 1]
    assert marks[pair[0]] in pattern.content.partition("\n")[0]
    for number in pair:
        if edited:
            await memory.update(f"t{number}", f"Something else {number}")
            assert texts[number] not in (await named(memory))[0].content
        await memory.delete(f"t{number}")
    dump = await store.dump()
    assert [mark for mark in marks if mark in dump] == [
        m for n, m in enumerate(marks) if n not in pair
    ]
    assert await found(memory, marks[pair[0]]) == []
    await coordinator.promote()
    (pattern,) = await named(memory)
    assert "(came up 2 times" in pattern.content and len(pattern.metadata["members"]) == 2
    await memory.delete(pattern.metadata["members"][0])
    assert await named(memory) == []


@pytest.mark.servers
async def test_a_member_deleted_during_detection_is_not_quoted(
    memory, coordinator, store, monkeypatch
):
    await write_theme(memory, [*THEME, f"{THEME[0]} canary"])
    commit = detection.Detection._commit

    async def late(self, *arguments):
        await memory.delete("t3")
        await commit(self, *arguments)

    monkeypatch.setattr(detection.Detection, "_commit", late)
    await coordinator.promote()
    assert "canary" not in await store.dump()
    assert len((await coordinator.promote()).moves) == 3


@pytest.mark.servers
async def test_erasing_a_writer_takes_the_pattern_that_quoted_it(memory, coordinator, store):
    await write_theme(memory, scope="shared")
    await memory.view(profile="ben").put(f"{THEME[0]} canary", tier="slow", scope="shared")
    await coordinator.promote()
    await memory.erase(profile="ben")
    assert "canary" not in await store.dump()
    await coordinator.promote()
    assert sorted((await named(memory))[0].metadata["members"]) == ["t0", "t1", "t2"]


async def test_a_member_with_a_deadline_is_named_but_not_quoted(memory, coordinator, clock):
    await write_theme(memory, THEME[:2])
    await memory.put(f"{THEME[2]} canary", key="brief", tier="slow", ttl=5)
    await coordinator.promote()
    clock.advance(6)
    (pattern,) = await named(memory)
    assert "[brief]" in pattern.content and "canary" not in pattern.content


async def test_the_cost_follows_the_new_entries(memory, coordinator, monkeypatch):
    searches, search = [], memory._storage.search
    monkeypatch.setattr(memory._storage, "search", lambda *a: searches.append(a) or search(*a))
    await memory.put_many({"content": f"w{n} x{n}", "tier": "slow"} for n in range(600))
    await coordinator.promote()
    assert searches == [], "one session alone cannot make a theme"
    await write_theme(memory, ["alpha beta", "gamma delta"])
    for _ in range(2):
        await coordinator.promote()
        assert len(searches) == 2


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_huge_theme_has_one_pattern_of_bounded_size(memory, coordinator):
    await write_theme(memory, [f"{THEME[0]} {n}" for n in range(150)])
    assert len((await coordinator.promote()).moves) == 150
    (pattern,) = await named(memory)
    assert len(pattern.metadata["members"]) == themes.MOST_LISTED


@pytest.mark.servers
async def test_racing_passes_name_a_theme_once(memory, open_memory):
    await write_theme(memory)
    rivals = [MemoryCoordinator(await open_memory()) for _ in range(3)]
    reports = await asyncio.gather(*(rival.promote() for rival in rivals))
    assert sum(len(report.moves) for report in reports) == 3
    assert len(await named(memory)) == 1


async def test_the_background_and_the_exit_find_themes(open_memory):
    memory = await open_memory(settings={"promote_interval": 0.02})
    async with MemoryCoordinator(memory) as coordinator:
        other = coordinator.view(namespace="other").memory
        await write_theme(other)
        await eventually(lambda: named(other))
    async with MemoryCoordinator(memory, background=False):
        await write_theme(memory)
    assert len(await named(memory)) == 1


class LoadedEmbedder(WordEmbedder):
    """Has files to load, as MiniLM does."""

    loaded = False

    def fetch(self):
        self.loaded = True


UNRELATED = ("Apples are red", "The build is slow", "Ana likes tea")


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize(
    ("texts", "options", "loaded"),
    [
        (UNRELATED, {"ttl": None}, False),
        (UNRELATED, {}, True),
        (THEME, {"ttl": None}, True),
        ([f"note{n}" for n in range(16)], {"ttl": None}, True),
    ],
)
async def test_an_exit_loads_the_model_only_for_cause(open_memory, texts, options, loaded):
    await write_theme(await open_memory(embedder=None), texts, **options)
    memory = await open_memory(embedder=(embedder := LoadedEmbedder()))
    async with MemoryCoordinator(memory, background=False) as coordinator:
        await coordinator.run_cycle()
    assert embedder.loaded is loaded
    assert bool(await keys(memory, kinds=["pattern"])) is (texts is THEME)
