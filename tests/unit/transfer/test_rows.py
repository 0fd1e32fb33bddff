"""Rows of a sheet or a JSON list that have the same text."""

import json

import pytest

from tests.unit.transfer.test_import import listed, saved

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])
COLUMNS = {
    "date": ("2020-01-01", "2020-01-02", "2020-01-03"),
    "created": ("2020-01-01", "2020-01-02", "2020-01-03"),
    "author": ("ana", "ben", "cy"),
    "Name": ("Alice", "Bob", "Carl"),
    "host": ("db1", "", "web"),
}


@pytest.fixture
def added(coordinator, tmp_path, clock):
    async def run(header, cells, name="log.csv"):
        clock.advance(60)
        text = f"{header},note\n" + "".join(f"{cell},Checked\n" for cell in cells)
        return (await coordinator.import_path(saved(tmp_path, name, text))).added

    return run


@pytest.mark.parametrize("header", COLUMNS)
async def test_rows_that_differ_are_kept_once_in_any_order(added, header):
    cells = COLUMNS[header]
    assert await added(header, cells * 2) == 3
    assert await added(header, cells) == await added(header, cells[::-1], "renamed.csv") == 0


@pytest.mark.parametrize("header", COLUMNS)
async def test_a_store_that_has_the_first_row_gains_only_the_others(added, header):
    cells = COLUMNS[header]
    assert await added(header, cells[:1]) == 1
    assert await added(header, cells[::-1]) == 2
    assert await added(header, cells) == 0


@pytest.mark.parametrize("header", ["date", "created", "author", "Name"])
async def test_another_file_s_row_is_kept_too(added, header):
    for news in (1, 0):
        for number, cell in enumerate(COLUMNS[header]):
            assert await added(header, [cell], f"{number}.csv") == news


async def test_an_edit_makes_no_new_row(added, memory):
    assert await added("name,priority", ["Alice,low", "Bob,low"]) == 2
    for entry in await listed(memory):
        await memory.update(entry.key, "Checked twice")
    assert await added("name,priority", ["Alice,high", "Bob,high"]) == 0


async def test_an_id_may_repeat_on_other_days(added):
    assert await added("id,date", ["7,2020-01-01", "7,2020-01-02", "8,2020-01-01"]) == 3
    assert await added("id,date", ["7,2020-01-02", "7,2020-01-01", "8,2020-05-05"]) == 0


async def test_a_json_list_has_rows_too(coordinator, memory, tmp_path):
    rows = [{"content": "Allergic to nuts", "name": name} for name in COLUMNS["Name"]]
    path = saved(tmp_path, "people.json", json.dumps(rows))
    assert [(await coordinator.import_path(path)).added for _ in range(2)] == [3, 0]
    assert tuple(entry.metadata["name"] for entry in await listed(memory)) == COLUMNS["Name"]


async def test_a_prompt_says_whom_a_row_is_about(coordinator, tmp_path):
    sheet = "name,note\nAlice,Allergic to nuts\nBob,Allergic to nuts\nCarl,Vegetarian\n"
    await coordinator.import_path(saved(tmp_path, "people.csv", sheet))
    text = (await coordinator.context("Who is allergic to nuts?")).text
    assert "Alice: Allergic to nuts" in text and "Bob: Allergic to nuts" in text
    assert "Carl: Vegetarian" in (await coordinator.context("Cook for Carl")).text
