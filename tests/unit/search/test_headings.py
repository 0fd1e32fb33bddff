"""An imported item keeps the heading that it stood under."""

import pytest

from continuum.formats.markdown.headings import heading_in
from tests.apps.cli.conftest import Cli

SERVERS = """## Staging
- Port: 5433
- Backups: nightly

## Production
- Port: 5432
- Backups: nightly
"""


async def imported(coordinator, folder, text, name="servers.md"):
    (folder / name).write_text(text)
    return (await coordinator.import_path(folder / name)).added


async def test_one_text_under_two_headings_is_two_entries_however_often_imported(
    coordinator, tmp_path
):
    assert await imported(coordinator, tmp_path, SERVERS) == 4
    assert await imported(coordinator, tmp_path, SERVERS) == 0
    staging, production = SERVERS.split("\n\n")
    assert await imported(coordinator, tmp_path, f"{production}\n{staging}") == 0
    assert await imported(coordinator, tmp_path, f"{SERVERS}## Demo\n- Backups: nightly") == 1
    assert await imported(coordinator, tmp_path, "## Test\n- Backups: nightly", "test.md") == 1


async def test_a_renamed_heading_repeats_nothing(coordinator, tmp_path):
    assert await imported(coordinator, tmp_path, "## Staging\n- Port: 5433") == 1
    assert await imported(coordinator, tmp_path, "## Stage\n- Port: 5433") == 0


@pytest.mark.parametrize("embedder", [None, "minilm"])
async def test_a_query_finds_the_item_under_its_heading(
    coordinator, open_memory, minilm, tmp_path, embedder
):
    await imported(coordinator, tmp_path, SERVERS)
    memory = await open_memory(embedder=embedder and minilm)
    for heading, port in (("Production", "Port: 5432"), ("Staging", "Port: 5433")):
        assert (await memory.search(f"{heading.lower()} port"))[0].entry.content == port
        backups = (await memory.search(f"How often are {heading} backups made?"))[0].entry
        assert (backups.content, backups.metadata["section"]) == ("Backups: nightly", heading)


async def test_the_command_shows_the_heading(store, tmp_path):
    (tmp_path / "servers.md").write_text(SERVERS)
    cli = Cli(store)
    await cli("import", tmp_path / "servers.md")
    first = (await cli("search", "production port")).stdout.splitlines()[1]
    assert first.endswith("\tProduction: Port: 5432")


@pytest.mark.parametrize(
    ("section", "shown"),
    [
        ("Memory Bank > Open Questions", ""),
        ("CLAUDE.md > Servers > Production", "Servers > Production"),
        ("Billing > Key Decisions", "Billing"),
        ("Staging status", "Staging status"),
    ],
)
def test_a_heading_that_names_only_a_kind_is_not_shown(section, shown):
    assert heading_in({"section": section}, "Port: 5432") == shown
