"""The index that the store keeps: it gives what the entries would, and holds nothing deleted."""

import random

import pytest

from benchmarks import corpus
from continuum.memory import inside
from continuum.model.entry import Scope
from continuum.model.record import Owner
from continuum.search.index import features
from continuum.search.index.postings import term_key
from continuum.search.saved import format, saving
from continuum.search.saved.reading import SavedIndexReader
from continuum.stores.sql.saved_index import SavedIndex
from coordinator import MemoryCoordinator
from tests.helpers import WordEmbedder, eventually, found

ENTRIES, PIECE = 280, 40
OWNER = Owner("default", Scope.PERSISTENT, "default")
both_engines = pytest.mark.parametrize("backend", ["sqlite", "postgres"])
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])


def embedder(name="words"):
    return WordEmbedder(name, 64, {"hound": "dog"})


def item(number):
    """Every other entry is a turn of a dialogue."""
    details = {"content": corpus.text(number), "key": f"k{number}", "tier": "slow"}
    if number % 2:
        details["author"] = ("Ana", "Ben")[number // 2 % 2]
        details["occurred_at"] = f"2025-03-{1 + number // 50:02}T10:00Z"
    return details | {"tags": ["rare"] * (number % 70 == 0)}


@pytest.fixture
def analysed(monkeypatch):
    """The keys of the entries whose text has been analysed."""
    keys, describe = [], features.describe
    monkeypatch.setattr(features, "describe", lambda r: keys.append(r.key) or describe(r))
    return keys


@pytest.fixture
async def writer(open_memory, monkeypatch):
    monkeypatch.setattr(saving, "PIECE_ROWS", PIECE)
    memory = await open_memory(embedder=embedder())
    await memory.put_many(map(item, range(ENTRIES)))
    await corpus.settle(memory)
    return memory


@pytest.fixture
def one_shot(store, clock):
    """Searches in a new handle, which then closes as a command would."""

    async def search(query, model="words", settings=None, **options):
        opening = store.open(clock=clock, embedder=model and embedder(model), settings=settings)
        async with opening as memory:
            return await found(memory, query, touch=False, **options)

    return search


async def hits(memory, query, **options):
    found = await memory.search(query, touch=False, **options)
    return [(hit.entry.key, hit.entry.content, hit.entry.heat, hit.score) for hit in found]


async def holds(store, word):
    """Whether any piece has the word, as text or as a term's key."""
    rows = await store.query("SELECT roster, terms FROM continuum_index_pieces")
    stored = b"".join(blob for row in rows for blob in row)
    return word.encode() in stored or term_key(word).to_bytes(8, "little") in stored


async def test_a_new_handle_analyses_only_what_has_changed(writer, one_shot, analysed):
    assert (await one_shot(corpus.text(7)))[0] == "k7"
    assert (await one_shot(corpus.text(8), model=None))[0] == "k8"
    assert analysed == []
    await writer.update("k7", "a dog")
    await writer.get("k8")
    await corpus.settle(writer)
    assert await one_shot("hound", limit=1) == ["k7"]
    assert analysed == ["k7"]


async def test_it_gives_the_same_hits_as_the_entries_do(writer, open_memory, clock, monkeypatch):
    chance, storage = random.Random(1), inside(writer)[0]

    async def change(number):
        key, text = f"k{number}", corpus.text(chance.randrange(ENTRIES))
        steps = (
            lambda: writer.delete(key),
            lambda: writer.put(text, key=key, tier="glacial", author="Ben"),
            lambda: writer.put(text, key=key, tier="medium"),
            lambda: writer.put(text, key=key, tier="slow", ttl=5000),
            lambda: writer.put(text, key=key, tier="slow", index=False),
            lambda: writer.get(key),
        )
        await chance.choice(steps)()

    # The wait before the third round empties the feed, and that before the last cools entries.
    for wait in (0, 10, 4000, 83_000):
        touched = chance.sample(range(ENTRIES), 12)
        for number in touched:
            await change(number)
        await corpus.settle(writer)
        clock.advance(wait)
        if wait == 4000:
            await MemoryCoordinator(writer, background=False).sweep()
        saved, plain = [await open_memory(embedder=embedder()) for _ in range(2)]
        for memory in (saved, plain):
            await memory.put("a draft of this process", key=f"k{touched[0] // 2}", tier="fast")
        for options in ({}, {"tags": "rare"}, {"all_tiers": True}):
            for number in touched[:3]:
                query = " ".join(["Ana", *corpus.text(number).split()[8:14]])
                with monkeypatch.context() as patch:
                    patch.setattr(SavedIndex, "head", lambda self: nothing())
                    expected = await hits(plain, query, **options)
                actual = await hits(saved, query, **options)
                assert [hit[:3] for hit in actual] == [hit[:3] for hit in expected]
                assert [hit[3] for hit in actual] == pytest.approx([h[3] for h in expected], 0.01)
        await inside(saved)[0].settle_search()
    assert await SavedIndexReader(storage.sql, OWNER).open(None)


async def nothing():
    return None


@both_engines
async def test_a_shared_copy_shows_again_when_the_draft_over_it_lapses(writer, open_memory, clock):
    memory = await open_memory(embedder=embedder())
    await memory.search("anything")
    await memory.put("a walrus", key="k8", tier="fast")
    assert "k8" not in await found(memory, corpus.text(8), touch=False)
    clock.advance(100)
    assert (await found(memory, corpus.text(8)))[0] == "k8"


@both_engines
@pytest.mark.parametrize("way", ["delete", "edit, then delete", "expire", "session", "namespace"])
async def test_removed_text_leaves_no_term_or_name(writer, store, clock, one_shot, way):
    view = writer.view(session="visit")
    await view.put("zanzibar", key="secret", tier="slow", author="Quentin", ttl=100)
    await saving.Saving(inside(writer)[0].sql, OWNER, 2**30).run((), bool)
    assert [await holds(store, word) for word in ("zanzibar", "Quentin")] == [True, True]
    if way == "edit, then delete":
        await writer.put("harmless", key="secret", tier="slow")
        await writer.put("harmless", key="other", tier="slow")
    if way.endswith("delete"):
        await writer.delete("secret")
    elif way == "expire":
        clock.advance(200)
        await MemoryCoordinator(writer, background=False).sweep()
    else:
        await writer.erase(**{way: "visit" if way == "session" else "default"})
    assert [await holds(store, word) for word in ("zanzibar", "Quentin")] == [False, False]
    assert OWNER.entry_id("secret") not in repr(
        await store.query("SELECT id FROM continuum_index_members")
    )
    assert await one_shot("zanzibar", model=None) == []


@both_engines
async def test_a_delete_costs_one_piece_once(writer, one_shot, analysed):
    await writer.delete("k0")
    assert (await one_shot(corpus.text(2)))[0] == "k2"
    assert len(set(analysed)) == PIECE - 1
    analysed.clear()
    assert (await one_shot(corpus.text(2)))[0] == "k2"
    assert analysed == []


@both_engines
async def test_a_piece_never_brings_back_what_was_deleted_meanwhile(writer, store, monkeypatch):
    await writer.put("zanzibar", key="secret", tier="slow")
    await writer.put("timbuktu", key="kept", tier="slow")
    add_piece = SavedIndex.add_piece

    async def after_a_delete(*arguments):
        await writer.delete("secret")
        return await add_piece(*arguments)

    monkeypatch.setattr(SavedIndex, "add_piece", after_a_delete)
    await saving.Saving(inside(writer)[0].sql, OWNER, 2**30).run((), bool)
    assert [await holds(store, word) for word in ("zanzibar", "timbuktu")] == [False, True]


@both_engines
async def test_of_two_savers_one_wins_and_nothing_is_left_over(writer, store, monkeypatch):
    await writer.put_many({**item(n), "index": False} for n in range(ENTRIES, ENTRIES + 2 * PIECE))
    sql, set_head = inside(writer)[0].sql, SavedIndex.set_head

    async def overtaken(*arguments):
        monkeypatch.setattr(SavedIndex, "set_head", set_head)
        await saving.Saving(sql, OWNER, 2**30).run((), bool)
        await set_head(*arguments)

    monkeypatch.setattr(SavedIndex, "set_head", overtaken)
    await saving.Saving(sql, OWNER, 2**30).run((), bool)
    assert await store.query("SELECT count(*) FROM continuum_index_members") == [(360,)]
    assert await store.query("SELECT count(*) FROM continuum_index_pieces") == [(9,)]


@both_engines
async def test_a_damaged_index_is_rebuilt(writer, store, one_shot, analysed, caplog):
    one = "WHERE piece = (SELECT min(piece) FROM continuum_index_pieces)"
    query = " ".join(corpus.text(number).split()[0] for number in range(0, ENTRIES, PIECE))
    expected = await one_shot(query)
    for damage in (
        f"UPDATE continuum_index_pieces SET roster = substr(roster, 1, 100) {one}",
        f"UPDATE continuum_index_pieces SET terms = vectors {one}",
        f"UPDATE continuum_index_pieces SET vectors = substr(vectors, 2) {one}",
        "UPDATE continuum_index_heads SET body = substr(body, 2)",
    ):
        caplog.clear()
        await store.query(damage)
        assert await one_shot(query) == expected
        assert "damaged" in caplog.text
        analysed.clear()
        assert (await one_shot(query), analysed) == (expected, [])


@on_sqlite
async def test_another_recipe_or_embedder_rebuilds_it(writer, one_shot, analysed, monkeypatch):
    await writer.remember("dog", key="dog")
    await corpus.settle(writer)
    await writer.reindex(embedder("better"))
    for _ in range(2):
        assert await one_shot("hound", model="better", limit=1) == ["dog"]
        assert len(set(analysed)) == ENTRIES + 1
        analysed.clear()
        assert (await one_shot("hound", model="better", limit=1), analysed) == (["dog"], [])
        monkeypatch.setattr(format, "recipe", lambda: "of the next release")


@on_sqlite
async def test_vectors_that_come_later_are_taken_in(store, clock, one_shot, analysed):
    async with store.open(clock=clock, embedder=embedder()) as memory:
        await memory.search("so that the store records its embedder")
    async with store.open(clock=clock) as memory:
        await memory.put_many(
            [*map(item, range(ENTRIES)), {**item(0), "key": "d", "content": "dog"}]
        )
    assert await one_shot("hound", limit=1) == ["d"]
    analysed.clear()
    assert (await one_shot("hound", limit=1), analysed) == (["d"], [])


@on_sqlite
async def test_small_and_mostly_dead_pieces_are_merged(writer, store):
    sql = inside(writer)[0].sql
    for number in range(30):
        await writer.put_many(map(item, range(number * 5, number * 5 + 5)))
        await saving.Saving(sql, OWNER, 2**30).run((), bool)
    ((pieces, members),) = await store.query(
        "SELECT count(DISTINCT piece), count(*) FROM continuum_index_members"
    )
    assert pieces <= ENTRIES / PIECE + 10
    assert members <= 1.5 * ENTRIES


@on_sqlite
async def test_an_interrupted_saving_is_resumed(memory, one_shot, analysed, monkeypatch):
    monkeypatch.setattr(saving, "PIECE_ROWS", PIECE)
    await memory.put_many(map(item, range(ENTRIES)))
    assert not await saving.Saving(inside(memory)[0].sql, OWNER, 2**30).run((), lambda: True)
    analysed.clear()
    assert (await one_shot(corpus.text(ENTRIES - 2), model=None))[0] == f"k{ENTRIES - 2}"
    assert len(set(analysed)) == ENTRIES - PIECE


@on_sqlite
async def test_a_running_process_saves_and_catches_up_in_a_lull(memory, store, analysed):
    for _ in range(3):
        await memory.search("walrus")
    await memory.put_many(map(item, range(ENTRIES)))
    await eventually(lambda: store.query("SELECT 1 FROM continuum_index_heads"))
    analysed.clear()
    assert ((await found(memory, corpus.text(2)))[0], analysed) == ("k2", [])


@on_sqlite
async def test_an_entry_that_changes_during_a_search_is_ranked_anew(
    writer, open_memory, monkeypatch
):
    memory, read = await open_memory(embedder=embedder()), SavedIndexReader.read

    async def then_change(*arguments, **parts):
        await read(*arguments, **parts)
        await writer.update("k8", "a walrus")
        await writer.delete("k10")

    monkeypatch.setattr(SavedIndexReader, "read", then_change)
    keys = await found(memory, f"{corpus.text(8)} {corpus.text(10)} {corpus.text(12)}")
    assert (keys[0], "k8" in keys, "k10" in keys) == ("k12", False, False)


@on_sqlite
async def test_a_few_long_entries_are_worth_an_index_too(memory, one_shot, analysed):
    for number in range(3):
        await memory.remember(f"{corpus.text(number)}. " * 300, key=f"k{number}")
    assert await one_shot(corpus.text(1), model=None, limit=1) == ["k1"]
    analysed.clear()
    assert (await one_shot(corpus.text(1), model=None, limit=1), analysed) == (["k1"], [])
