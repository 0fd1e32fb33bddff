from pathlib import Path

import pytest

from continuum import InvalidInput
from coordinator.transfer.syncing import Sync
from tests.helpers import content

embedded = pytest.mark.parametrize("backend", ["sqlite"])
SAMPLE = Path(__file__).parent / "samples/bank.md"


@pytest.fixture
async def bank(coordinator, memory, tmp_path):
    await memory.remember("Store every time in UTC", key="utc", kind="decision")
    await memory.remember("Cache the timetable for ten minutes", key="cache", kind="decision")
    await memory.remember("The tide feed is down", key="tide", kind="blocker")
    await coordinator.sync_bank(path := tmp_path / "agents/bank.md")
    return path


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def touched(report):
    return report.added + report.changed + report.cooled


async def test_hand_edits_are_taken_in(coordinator, memory, bank):
    assert bank.read_text() == await coordinator.bank()
    edit(bank, "- Store every time in UTC\n", "- Ship on Tuesdays\n")
    edit(bank, "ten minutes", "five minutes")
    edit(bank, "The tide feed is down", "~~The tide feed is down~~")
    report = await coordinator.sync_bank(bank)
    assert (sorted(report.changed), report.cooled) == (["cache", "tide"], ("utc",))
    added, utc, tide = [await memory.get(x, touch=False) for x in (*report.added, "utc", "tide")]
    assert (added.content, added.kind, added.heat) == ("Ship on Tuesdays", "decision", "hot")
    assert (utc.heat, tide.resolved, tide.content) == ("warm", True, "The tide feed is down")
    assert [x.content[-12:] for x in await memory.history("cache")] == [
        " ten minutes",
        "five minutes",
    ]
    assert bank.read_text() == await coordinator.bank()
    again = await coordinator.sync_bank(bank)
    assert (touched(again), again.rewritten) == ((), False)


@pytest.mark.servers
async def test_what_the_store_did_meanwhile_is_no_hand_edit(coordinator, memory, bank, store):
    await memory.delete("tide")
    await memory.update("utc", "Store local time")
    await memory.remember("New since the sync", key="new")
    assert touched(await coordinator.sync_bank(bank)) == ()
    text = bank.read_text()
    assert "tide" not in text and "UTC" not in text and "New since" in text
    assert "tide feed" not in await store.dump()


@embedded
async def test_order_markers_and_encoding_are_no_edit(coordinator, bank):
    bank.write_text(
        "DECISIONS\n---\n1. Cache the timetable\n   for ten minutes\n2. Store every time in UTC\n"
        "\n## blockers\n* The tide feed is down\n",
        "utf-16",
        newline="\r\n",
    )
    assert touched(await coordinator.sync_bank(bank)) == ()


@embedded
async def test_a_line_moved_or_typed_back_is_the_same_entry(coordinator, memory, bank):
    edit(bank, "## Blockers", "## Open Questions")
    edit(bank, "- Store every time in UTC\n", "")
    await coordinator.sync_bank(bank)
    assert (await memory.get("tide")).kind == "question"
    edit(bank, "## Decisions\n", "## Decisions\n- Store every time in UTC\n")
    assert (await coordinator.sync_bank(bank)).added == ("utc",)
    assert (await memory.stats()).heat["hot"] == (await memory.stats()).entries == 3


@embedded
async def test_a_line_appended_after_the_footer_is_an_observation(coordinator, memory, bank):
    bank.write_text(bank.read_text() + "The pier is wet\n")
    entry = await memory.get(*(await coordinator.sync_bank(bank, scope="shared")).added)
    assert (entry.content, entry.kind, entry.scope) == ("The pier is wet", "observation", "shared")


@embedded
async def test_awkward_entries_are_not_taken_for_edits(coordinator, memory, bank):
    texts = ["None", "# x", "1. x", "[x] y", "<b>", "a\n- b", "~~a~~ b", "```", "|a|", "-", "TBD: "]
    for number, text in enumerate([*texts, *texts, "<<<<<<< x", "None, all fine", "a\\"]):
        await memory.put(text, key=str(number), kind="blocker", tier=["fast", "medium"][number % 2])
    for _ in range(2):
        assert touched(await coordinator.sync_bank(bank)) == ()


@embedded
async def test_editing_a_cut_line_keeps_the_unseen_part(coordinator, memory, bank):
    text = "Start " + " ".join(f"word{n}" for n in range(400))
    await memory.remember(text, key="long")
    await coordinator.sync_bank(bank)
    edit(bank, "Start", "Begin")
    await coordinator.sync_bank(bank)
    assert await content(memory, "long") == text.replace("Start", "Begin")


@embedded
async def test_an_added_line_shows_even_in_a_full_bank(coordinator, memory, bank):
    for number in range(120):
        await memory.remember(f"Decision number {number}", kind="decision")
    await coordinator.sync_bank(bank)
    bank.write_text(bank.read_text() + "- The pier is wet\n")
    assert (await coordinator.sync_bank(bank)).cooled == ()
    assert "The pier is wet" in bank.read_text()


@embedded
async def test_a_first_sync_takes_a_written_bank_in_and_keeps_a_copy(coordinator, memory, tmp_path):
    (path := tmp_path / "bank.md").write_bytes(SAMPLE.read_bytes())
    report = await coordinator.sync_bank(path)
    assert (len(report.added), report.original.read_bytes()) == (16, SAMPLE.read_bytes())
    assert touched(await coordinator.sync_bank(path)) == ()
    assert (await coordinator.import_path(report.original)).added == 0
    assert (await coordinator.import_path(path)).added == 0


@embedded
async def test_a_lost_or_bad_file_changes_nothing(coordinator, bank):
    good = bank.read_text()
    for lose in (bank.unlink, lambda: bank.write_text("")):
        lose()
        assert (touched(await coordinator.sync_bank(bank)), bank.read_text()) == ((), good)
    bank.write_text("- new\n<<<<<<< HEAD\n")
    with pytest.raises(InvalidInput, match="line 2: there is a merge conflict"):
        await coordinator.sync_bank(bank)
    assert (bank.read_text(), await coordinator.bank()) == ("- new\n<<<<<<< HEAD\n", good)


@embedded
async def test_a_save_during_a_sync_is_not_lost(coordinator, memory, bank, monkeypatch):
    replace = Sync._replace

    def save_first(self, found, data):
        monkeypatch.setattr(Sync, "_replace", replace)
        bank.write_text(bank.read_text() + "- Saved meanwhile\n")
        return replace(self, found, data)

    monkeypatch.setattr(Sync, "_replace", save_first)
    edit(bank, "ten minutes", "five  minutes")
    await coordinator.sync_bank(bank)
    assert "Saved meanwhile" in bank.read_text() and "five minutes" in bank.read_text()
    assert (await memory.stats()).entries == 4
    assert [path.name for path in bank.parent.iterdir()] == ["bank.md"]


@embedded
async def test_another_profile_takes_and_cools_nothing_private(coordinator, memory, bank):
    edit(bank, "- Store every time in UTC\n", "")
    assert touched(await coordinator.view(profile="other").sync_bank(bank)) == ()
    assert touched(await coordinator.sync_bank(bank)) == ()
    assert "UTC" in bank.read_text()


@embedded
async def test_a_link_and_permissions_survive(coordinator, memory, bank):
    (link := bank.with_name("link.md")).symlink_to(bank)
    bank.chmod(0o640)
    await memory.remember("More")
    await coordinator.sync_bank(link)
    assert link.is_symlink() and "More" in bank.read_text() and bank.stat().st_mode & 0o777 == 0o640


async def test_compress_archives_the_whole_bank_and_then_rebalances(coordinator, memory, tmp_path):
    lessons = "".join(f"- Lesson number {n}\n" for n in range(150))
    (path := tmp_path / "bank.md").write_text(f"## Lessons\n{lessons}")
    await coordinator.import_path(path)
    report = await coordinator.compress(archive=tmp_path / "archives")
    day = (await anext(aiter(memory.entries()))).created_at.date()
    assert (report.archive.name, report.archived) == (f"bank-{day}.md", 150)
    heat = (await memory.stats()).heat
    assert heat["warm"] == len(report.moves) == 150 - (await coordinator.bank()).count("\n- ") > 0
    second = await coordinator.compress(archive=tmp_path / "archives")
    assert (second.archive.name, second.moves) == (f"bank-{day}-2.md", ())
    assert report.archive.read_text().endswith(lessons) and await coordinator.cycle() == 0


@embedded
async def test_lines_that_the_store_shows_are_never_added_again(coordinator, memory, bank):
    await memory.remember("word " * 500, key="cut")
    await memory.put("A draft", tier="medium")
    bank.write_text(await coordinator.bank())
    assert touched(await coordinator.sync_bank(bank)) == ()


async def test_the_footer_counts_the_hot_entries_that_have_no_room(coordinator, memory, bank):
    for number in range(94):
        await memory.remember(f"Note {number}: " + "some more words " * 8)
    await coordinator.sync_bank(bank)
    text = bank.read_text()
    assert 0 < (left_out := 94 - text.count("- Note")) < 94
    assert text.endswith(f"_Not shown: {left_out} hot, 0 warm and 0 cold entries._\n")
    assert text == await coordinator.bank()
    assert (await coordinator.sync_bank(bank)).added == ()
