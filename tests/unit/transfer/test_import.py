import asyncio
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from continuum import InvalidInput
from continuum.formats import files as decoding
from continuum.formats import values
from coordinator import MemoryCoordinator

SAMPLES = Path(__file__).parent / "samples"
NAMES = ["bank.md", "arc.json", "mcp.jsonl", "notes.csv"]
embedded = pytest.mark.parametrize("backend", ["sqlite"])


async def listed(memory):
    heats = ["hot", "warm", "cold", "forgotten"]
    return [entry async for entry in memory.entries(heat=heats)]


async def said(memory):
    return [(x.key, x.kind, x.content, x.tags, x.occurred_at) for x in await listed(memory)]


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


async def test_a_folder_is_imported_once_and_for_good(coordinator, memory, clock):
    seen = []
    dry = await coordinator.import_path(SAMPLES, dry_run=True)
    assert (dry.added, await listed(memory)) == (26, [])
    report = await coordinator.import_path(SAMPLES, progress=lambda *step: seen.append(step))
    assert [(x.format, x.added) for x in report.files] == [
        *(("arc", 3), ("markdown", 16), ("mcp", 4), ("csv", 3))
    ]
    assert (seen[0], seen[-1]) == ((0, 26), (26, 26))
    before = await listed(memory)
    again = await coordinator.import_path(SAMPLES)
    assert (again.added, again.existing, await listed(memory)) == (0, 26, before)
    clock.advance(400 * 86400)
    assert [(x.key, x.heat) for x in await listed(memory)] == [(x.key, x.heat) for x in before]


@embedded
async def test_a_bank_starts_hot_with_the_use_that_importance_json_gives(coordinator, memory):
    await coordinator.import_path(SAMPLES / "bank.md")
    entries = await listed(memory)
    assert {(x.tier, x.heat, x.expires_at) for x in entries} == {("slow", "hot", None)}
    used = {x.content[:5]: x for x in entries if x.reads}
    assert {name: x.reads for name, x in used.items()} == {"DEC-1": 9, "🛠️ Ba": 4, "Never": 2}
    assert used["🛠️ Ba"].importance == pytest.approx(0.4 * (0.4 + 0.3 * 0.97 + 0.3 * 0.4))
    assert (used["DEC-1"].author, used["DEC-1"].occurred_at.day) == ("Backend", 2)
    assert "Store times in UTC" in await coordinator.bank()


@embedded
async def test_arc_entries_keep_their_facts_and_outlive_their_ttl(coordinator, memory, clock):
    await coordinator.import_path(SAMPLES / "arc.json")
    first, second, archived = await listed(memory)
    assert (first.key, first.scope, first.author, first.session) == (
        *("m1", "persistent", "purser", "s-1"),
    )
    assert (first.reads, first.tags, first.created_at.year) == (3, ("deck", "food"), 2020)
    assert (second.kind, second.scope, archived.heat) == ("correction", "shared", "forgotten")
    clock.advance(3600)
    assert await memory.get("m1")
    assert (await coordinator.restore("m0")).heat == "warm"


@embedded
async def test_arcs_ttl_halves_the_relevance(coordinator, memory, clock, tmp_path):
    entry = {"id": "a", "content": "x", "relevanceScore": 0.6, "ttl": 60, "createdAt": 1.6e12}
    await coordinator.import_path(saved(tmp_path, "a.json", json.dumps([entry])))
    clock.advance(60)
    (found,) = await listed(memory)
    assert (found.relevance, found.created_at.year) == (pytest.approx(0.3), 2020)


@embedded
async def test_the_mcp_graph_becomes_facts(coordinator, memory, tmp_path):
    await coordinator.import_path(shutil.copy(SAMPLES / "mcp.jsonl", tmp_path / "memory.json"))
    entries = await listed(memory)
    assert [x.content for x in entries] == [
        *("Skerry: Carries 40 cars", "Skerry: Has a café", "Northhaven (port)"),
        "Skerry sails to Northhaven",
    ]
    assert entries[2].metadata["createdAt"] == "2026-03-01"
    assert (await memory.search("cars"))[0].entry.tags == ("ferry",)


@embedded
async def test_csv_columns_become_fields_and_the_rest_metadata(coordinator, memory):
    await coordinator.import_path(SAMPLES / "notes.csv", scope="shared")
    first, second, third = await listed(memory)
    assert (first.key, first.kind, first.scope, first.pinned) == ("n1", "decision", "shared", True)
    assert (first.tags, first.confidence, first.metadata["deck"]) == (
        ("loading", "cars"),
        0.75,
        "A",
    )
    assert (second.kind, second.content) == ("lesson", 'The café\'s "quiet hour" is popular')
    assert (third.kind, third.metadata["kind"]) == ("observation", "rumour")


@embedded
async def test_csv_as_a_european_spreadsheet_saves_it(coordinator, memory, tmp_path):
    text = (
        "Ferry notes;;;;;;\r\n;;;;;;\r\nID ;Kind;CONTENT;Tags;Confidence;Date;Pinned\r\n"
        "n1;decision;Board cars first, then bikes;loading, cars;0,75;02/03/2026;WAHR\r\n;;;;;;\r\n"
        'n2;Lessons; "The café\'s ""quiet hour"" is popular" ;food;50%;25/03/2026;FALSCH\r\n'
        "n3;rumour;A new pier is planned;;;46113\r\n"
    )
    await coordinator.import_path(saved(tmp_path, "excel.csv", text.encode("cp1252")))
    clean = coordinator.view(namespace="clean")
    await clean.import_path(SAMPLES / "notes.csv")
    assert await said(memory) == await said(clean.memory)
    assert [(x.confidence, x.pinned) for x in await listed(memory)][:2] == [(0.75, 1), (0.5, 0)]


@embedded
@pytest.mark.parametrize("name", NAMES)
async def test_encoding_line_ends_and_suffix_change_nothing(coordinator, memory, tmp_path, name):
    await coordinator.import_path(SAMPLES / name)
    text = (SAMPLES / name).read_text("utf-8")
    for codec, end in [
        ("utf-8-sig", "\r\n"),
        ("utf-16", "\r\n"),
        ("utf-16-be", "\r"),
        ("utf-32", "\n"),
        ("utf-8", "\r\r\n"),  # Windows line ends, converted once more
    ]:
        view = coordinator.view(namespace=codec)
        await view.import_path(saved(tmp_path, "bare", text.replace("\n", end).encode(codec)))
        assert await said(view.memory) == await said(memory)
    again = await coordinator.import_path(saved(tmp_path, name, f"```\n{text}```\n"), dry_run=True)
    assert (again.added, again.existing) == (0, len(await said(memory)))


@pytest.mark.parametrize(
    "written",
    [
        *("2026-03-25T14:30:00Z", "2026-03-25 15:30+01:00", "3/25/26 2:30 PM", "25.03.2026 14:30"),
        *("March 25th, 2026 14:30 UTC", "25-Mar-26 14:30", "2026/3/25 14:30", 1774449000000),
    ],
)
def test_ways_to_write_a_time(written):
    assert values.instant("date", written) == datetime(2026, 3, 25, 14, 30, tzinfo=UTC).timestamp()


BAD = [
    ("a.csv", "content,date\nx,2026-01-01\ny,01/02/2026\n", "line 3: .*day or its month first"),
    ("a.csv", "content,confidence\nx,high\n", "line 2: confidence 'high' is not a number"),
    ("a.csv", 'kind,content\nfact,"open\nfact,more\n', "line 2: a quoted cell"),
    ("a.csv", "kind,content\nfact,a,b\n", "line 2: the row has 3 cells"),
    ("a.csv", 'kind,content\nfact,"two\nlines"\nfact,\n', "line 4: content is empty"),
    ("a.csv", "price,size\n1,2\n", "line 1: no column"),
    ("a.csv", "id,kind,tags\n1,decision,x\n2,fact,y\n", "line 1: no column has"),
    ("a.csv", "1,decision,Use UTC\n2,fact,Salt\n", "line 1: no column has the"),
    ("a.csv", b"PK\x03\x04...", "Excel"),
    ("a.json", '{"entries": [\n{"content": "x"},\n{"id": 2}]}', "line 3: .*no content"),
    ("a.json", '{"entries": [\n{"content": "a\\u0000"}]}', "line 2: content holds a NUL"),
    ("a.json", '{"entries": [\n{"content": "x", "scope": "all"}]}', "line 2: scope 'all'"),
    ("a.json", '{\n"entries": [\n{"content": "x"}', "line 3: .*ends too early"),
    ("a.json", '{"content": "x", "tags": "\\ud800"}', "line 1: tags holds a lone surrogate"),
    ("a.json", '[{"role": "user", "text": "x"}]', "line 1: a message needs content"),
    ("a.json", "[" * 5000, "line 1: .*too deep"),
    ("a.jsonl", '{"name":"a","observations":[]}\n{"name":"b"\n{"x":1}', "line 2: .*not valid JSON"),
    ("a.jsonl", '{"name":"a","observations":[]}\n{"type":"relation","from":"a"}', "line 2: "),
    ("a.md", "- café\n- caf".encode() + b"\xc3", "line 2: this is not UTF-8"),
    ("a.md", "- fine\n- " + "x" * 2**20 + "x", "line 2: content is over the limit"),
    ("importance.json", '{"entries": {\n"a": {"accessCount": "x"}}}', "line 2: accessCount"),
]


@embedded
@pytest.mark.parametrize(("name", "content", "cause"), BAD, ids=[each[2] for each in BAD])
async def test_one_bad_file_stops_a_whole_folder(
    coordinator, memory, tmp_path, name, content, cause
):
    saved(tmp_path, "in/0-good.md", "- fine")
    saved(tmp_path, f"in/{name}", content)
    with pytest.raises(InvalidInput, match=f"{name}.*{cause}"):
        await coordinator.import_path(tmp_path / "in")
    assert await listed(memory) == []


@embedded
async def test_an_import_reports_the_encoding_that_it_chose(coordinator, memory, tmp_path):
    text = "Michał wdraża w środę."
    report = await coordinator.import_path(saved(tmp_path, "a.md", f"- {text}".encode("cp1250")))
    assert report.files[0].encoding == "cp1250"
    assert [entry.content for entry in await listed(memory)] == [text]


@embedded
async def test_naming_utf8_finds_the_stray_byte_in_a_file(coordinator, tmp_path):
    path = saved(tmp_path, "a.md", "# Notes\n\n- Привет мир".encode() + b"\xff!")
    with pytest.raises(InvalidInput, match="line 3: this is not UTF-8"):
        await coordinator.import_path(path, encoding="utf-8")


@embedded
async def test_options_settle_what_a_file_leaves_open(coordinator, memory, tmp_path):
    path = saved(tmp_path, "a.txt", "text,date\nПривет,01/02/2026".encode("cp1251"))
    await coordinator.import_path(path, format="csv", encoding="cp1251", date_order="mdy")
    (entry,) = await listed(memory)
    assert (entry.content, entry.occurred_at.month) == ("Привет", 1)


@embedded
async def test_a_missing_empty_or_huge_file_is_refused(coordinator, tmp_path, monkeypatch):
    with pytest.raises(InvalidInput, match=r"nowhere\.md: No such file"):
        await coordinator.import_path(tmp_path / "nowhere.md")
    with pytest.raises(InvalidInput, match="the file is empty"):
        await coordinator.import_path(saved(tmp_path, "backup.jsonl", ""))
    monkeypatch.setattr(decoding, "FILE_BYTES", 2**20)
    with pytest.raises(InvalidInput, match="over the limit of 1 MiB"):
        await coordinator.import_path(saved(tmp_path, "big.md", "- a\n" * 2**19))


@embedded
async def test_a_folder_skips_other_files_and_keeps_archives_warm(coordinator, memory, tmp_path):
    files = {"bank.md": "- now", "archives/old.md": "- now\n- then", ".git/x.md": "- hidden"}
    for name, content in (files | {"package.json": '{"name": "x"}', "logo.png": "?"}).items():
        saved(tmp_path / "in", name, content)
    report = await coordinator.import_path(tmp_path / "in")
    assert [path.name for path in report.skipped] == ["logo.png", "package.json"]
    assert [(x.content, x.heat) for x in await listed(memory)] == [("now", "hot"), ("then", "warm")]


async def test_an_import_overwrites_nothing_and_undoes_no_edit(coordinator, memory, tmp_path):
    await memory.remember("mine", key="1")
    path = saved(tmp_path, "a.csv", "id,content\n1,theirs\n2,first\n2,second\n,keyless\n,keyless")
    assert (await coordinator.import_path(path)).added == 4
    for entry in (await listed(memory))[1:]:
        await memory.update(entry.key, entry.content.upper())
    assert (await coordinator.import_path(path)).added == 0
    texts = [x.content for x in await listed(memory)]
    assert texts == ["mine", "THEIRS", "FIRST", "SECOND", "KEYLESS"]


@embedded
async def test_identity_is_not_position(coordinator, tmp_path):
    table = "## Lessons\n| # | Lesson |\n|--|--|\n| 1 | {} |\n| 2 | {} |\n## Blockers\n1. {}\n2. {}"
    assert (
        await coordinator.import_path(saved(tmp_path, "a.md", table.format(*"abab")))
    ).added == 4
    assert (
        await coordinator.import_path(saved(tmp_path, "b.md", table.format(*"baba")))
    ).added == 0


@pytest.mark.servers
async def test_two_imports_at_once_add_each_entry_once(open_memory, memory):
    both = [MemoryCoordinator(await open_memory(), background=False) for _ in range(2)]
    reports = await asyncio.gather(*(each.import_path(SAMPLES) for each in both))
    assert sum(report.added for report in reports) == len(await listed(memory)) == 26


@embedded
async def test_a_file_may_hold_more_than_one_transaction(coordinator, memory, tmp_path):
    path = saved(tmp_path, "a.csv", "content\n" + "".join(f"n{n}\n" for n in range(10_050)))
    assert (await coordinator.import_path(path)).added == (await memory.stats()).entries == 10_050


@embedded
async def test_other_spaces_and_accents_are_the_same_text(coordinator, tmp_path):
    assert (await coordinator.import_path(saved(tmp_path, "a.md", "- The caf\u00e9"))).added == 1
    assert (
        await coordinator.import_path(saved(tmp_path, "b.md", "- The\xa0cafe\u0301"))
    ).added == 0


async def test_csv_titles_and_answers_are_not_lost_to_search(coordinator, memory, tmp_path):
    saved(tmp_path, "notes.csv", "Title,Notes\nLimit,100 a minute\nRenew the domain,\n")
    saved(tmp_path, "faq.csv", "Question,Answer\nWhich port?,8443\nWho is on call?,\n")
    await coordinator.import_path(tmp_path)
    assert {entry.content: entry.kind async for entry in memory.entries()} == {
        "100 a minute": "observation",
        "Renew the domain": "observation",
        "Which port?\n8443": "fact",
        "Who is on call?": "question",
    }


@embedded
@pytest.mark.parametrize("roles", [["user"], ["system", "User"], ["human", "ai"]])
async def test_a_list_of_messages_is_a_chat_without_replies_too(
    coordinator, memory, tmp_path, roles
):
    text = "My password is hunter2xyz9! <private>I earn 90k</private>"
    messages = [{"role": role, "content": text} for role in roles]
    report = await coordinator.import_path(saved(tmp_path, "a.json", json.dumps(messages)))
    assert report.files[0].format == "transcript"
    assert {x.content for x in await listed(memory)} == {"My password is [withheld] [private]"}


@embedded
@pytest.mark.parametrize("fields", [{"role": "developer"}, {"role": "user", "type": "decision"}])
async def test_notes_may_have_a_role(coordinator, tmp_path, fields):
    path = saved(tmp_path, "a.json", json.dumps([{"content": "Use UTC", **fields}]))
    assert (await coordinator.import_path(path)).files[0].format == "arc"
