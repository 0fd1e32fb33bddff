import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from continuum import ContinuumMemory, InvalidInput, Kind
from continuum.formats import sheet
from continuum.formats.backup import lines as backup_lines
from continuum.model.record import Record, State
from coordinator import MemoryCoordinator
from tests.unit.knowledge.outcomes import THEME, outcome, write_theme

embedded = pytest.mark.parametrize("backend", ["sqlite"])
AWKWARD = ["=1+1", "+49 30", "-2", "@cmd", "\t=x", "'=quoted", "a;=b", "# one\n## Blockers\n- two"]


@pytest.fixture
async def other(clock):
    async with ContinuumMemory.open(":memory:", embedder=None, clock=clock) as memory:
        yield MemoryCoordinator(memory, background=False)


async def exported(coordinator, **options):
    stream = io.BytesIO()
    await coordinator.export(stream, **options)
    return stream.getvalue()


def unversioned(data):
    return [json.loads(line) | {"version": None} for line in data.splitlines()]


async def fill(coordinator, clock):
    for namespace in ("north", "south"):
        for profile in ("ana", "bo"):
            view = coordinator.view(namespace=namespace, profile=profile, session="s", round=2)
            memory = view.memory
            await memory.remember("first\u2028é", key="k", tags=["t"], metadata={"n": [1, 2.5]})
            clock.advance(1.25)
            await memory.update("k", f"second of {profile}", confidence=0.5)
            await memory.remember("team", key=profile, scope="shared", kind="decision")
            await memory.put("timed", key="t", tier="glacial", ttl=9e6, sliding=True, index=False)
            await memory.put("stale", key="old", tier="slow", author="x")
            await memory.get("k")
            await view.pin("k")
            await view.run_cycle(7)
            await view.prune(0.99)
            await memory.put("draft", key="k", tier="medium")
            await memory.put("fast", key="f")
            await memory.put("scratch", key="s", tier="medium", scope="session")
        await memory.graph.add_node("File", "a.py")
        await memory.graph.add_node("Note", "n", scope="persistent")
        await memory.graph.add_edge("a.py", "IMPORTS", "n")
        await memory.graph.link("bo", "a.py")


@pytest.mark.servers
async def test_a_store_moves_to_another_backend_and_back(coordinator, other, clock, tmp_path):
    await fill(coordinator, clock)
    path = tmp_path / "backup.jsonl"
    report = await coordinator.export(path)
    assert (report.entries, report.graph, report.namespaces) == (22, 8, ("north", "south"))
    first = unversioned(path.read_bytes())
    assert {"history", "shadowed", "counters", "graph"} < {line["type"] for line in first}
    assert "forgotten" in {line.get("heat") for line in first}

    dry = await other.import_path(path, dry_run=True)
    assert (dry.added, dry.graph, await other.memory.namespaces()) == (22, 8, [])
    await other.import_path(path)
    again = await other.import_path(path)
    assert (again.added, again.graph, again.existing) == (0, 0, 22)
    await other.export(path)
    assert unversioned(path.read_bytes()) == first

    for namespace in report.namespaces:
        await coordinator.memory.erase(namespace=namespace)
    await coordinator.import_path(path)
    assert unversioned(await exported(coordinator)) == first

    ana = coordinator.view(namespace="north", profile="ana")
    assert await ana.cycle() == 7
    assert (await ana.memory.search("team"))[0].entry.kind == "decision"
    await ana.memory.put("later draft", key="ana", scope="shared", tier="medium")
    await ana.memory.remember("third", key="k")
    assert await ana.memory.delete("t")
    found = [await ana.memory.get(key) for key in ("ana", "k", "t")]
    assert [x and x.content for x in found] == ["later draft", "third", None]
    history = [x.content for x in await ana.memory.history("k")]
    assert history == ["first\u2028é", "second of ana", "third"]


def test_the_format_has_a_field_for_all_that_is_stored():
    renamed = {"review", "recent", "sessions", "rounds"}
    rebuilt = {"state", "position", "todo"}
    stored = {*Record.__struct_fields__, *State.__struct_fields__}
    assert stored - set(backup_lines.Copy.__struct_fields__) == renamed | rebuilt


@embedded
async def test_format_1_stays_readable(coordinator, memory, tmp_path):
    when = '"2020-01-02T03:04:05Z"'
    (path := tmp_path / "old.jsonl").write_text(
        '{"type":"continuum-export","format":1}\n'
        '{"type":"entry","namespace":"default","profile":"default","scope":"shared","key":"k",'
        '"kind":"consensus","content":"x","tier":"mound","heat":"warm","life":"forever","reads":3,'
        f'"created_at":{when},"updated_at":{when},"read_at":{when},"a_later_field":1}}\n'
        '{"type":"end","lines":1}\n',
        "utf-16",
    )
    await coordinator.import_path(path)
    entry = await memory.get("k", touch=False)
    assert (entry.kind, entry.tier, entry.reads, entry.created_at.day) == (
        "consensus",
        "mound",
        3,
        2,
    )


@embedded
async def test_an_export_can_be_narrowed(coordinator, clock):
    await fill(coordinator, clock)
    lines = unversioned(await exported(coordinator, namespace="south", profile="ana"))
    assert {(x["namespace"], x["profile"]) for x in lines if "key" in x} == {("south", "ana")}
    assert [x["item"]["key"] for x in lines if "item" in x and "id" in x["item"]] == ["a.py"]


@embedded
async def test_a_damaged_export_imports_nothing(coordinator, other, clock, tmp_path):
    await fill(coordinator, clock)
    data = await exported(coordinator)
    lines = data.splitlines(keepends=True)
    damaged = {
        "cut short: its end line": b"".join(lines[:-1]),
        f"line {len(lines) - 1}: the line is cut short": data[: -len(lines[-1]) - 9],
        "lines, and now has": b"".join(lines[:-2] + lines[-1:]),
        "line 1: the file lacks its header": b"".join(lines[1:]),
        "line 1: this export has format 3": data.replace(b'"format":2', b'"format":3'),
        "Invalid enum value 'tepid'": data.replace(b'"forgotten"', b'"tepid"'),
        "holds a NUL": data.replace(b"second of bo", b"\\u0000"),
        "not sound Unicode": data.replace(b"second of bo", b"\xff"),
        "does not fit": data.replace(b'"key":"a.py"', b'"key":"b.py"'),
    }
    for cause, content in damaged.items():
        (path := tmp_path / "backup.jsonl").write_bytes(content)
        with pytest.raises(InvalidInput, match=cause):
            await other.import_path(path)
    assert len(unversioned(await exported(other))) == 2


@embedded
async def test_restoring_into_a_store_in_use(coordinator, memory, other, clock, tmp_path):
    await memory.remember("backed up", key="k")
    await memory.remember("fresh", key="hot")
    await memory.put("brief", key="hot", tier="medium")
    await memory.put("brief", key="gone", tier="medium")
    await coordinator.export(path := tmp_path / "backup.jsonl")
    await other.run_cycle(500)
    await other.memory.remember("newer", key="k")
    clock.advance(7200)
    report = await other.import_path(path)
    assert (report.added, report.existing, report.differing, report.expired) == (1, 1, 1, 1)
    await other.run_cycle()
    kept, restored = [await other.memory.get(key, touch=False) for key in ("k", "hot")]
    assert (kept.content, restored.content, restored.heat) == ("newer", "fresh", "hot")


@embedded
async def test_a_failed_export_leaves_the_old_file(coordinator, memory, store, tmp_path):
    def fail(done, total):
        raise RuntimeError("stop")

    await memory.remember("x")
    (path := tmp_path / "out/backup.jsonl").parent.mkdir()
    path.write_text("old")
    with pytest.raises(RuntimeError):
        await coordinator.export(path, progress=fail)
    assert [(x.name, x.read_text()) for x in path.parent.iterdir()] == [("backup.jsonl", "old")]
    with pytest.raises(InvalidInput, match="this is a database"):
        await coordinator.export(store.url)


@embedded
@pytest.mark.parametrize("name", ["out.csv", "out.md"])
async def test_csv_and_markdown_read_back(coordinator, memory, other, tmp_path, name):
    for number, text in enumerate(AWKWARD):
        await memory.remember(text, key=f"-{number}", kind="lesson")
    await coordinator.resolve("-0")
    await coordinator.export(path := tmp_path / name)
    assert (await coordinator.import_path(path)).added == 0
    await other.import_path(path)
    found = [(x.kind, x.content.strip(), x.resolved) async for x in other.memory.entries()]
    assert found == [("lesson", text.strip(), text == "=1+1") for text in AWKWARD]


@embedded
async def test_no_csv_cell_is_a_formula(coordinator, memory):
    for text in AWKWARD:
        await memory.view(profile=text).remember(text, key=text, author=text)
    data = await exported(coordinator, format="csv")
    rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))
    assert data.startswith(b"\xef\xbb\xbf") and len(rows) == len(AWKWARD) + 1
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


@given(st.text("'\"=-@,; \n\tx", min_size=1).filter(str.strip))
def test_any_text_survives_csv(text):
    cells = dict.fromkeys(sheet.COLUMNS, "") | {"content": text, "kind": Kind.FACT}
    written = sheet.csv_row(sheet.COLUMNS) + sheet.csv_row(cells.values())
    assert [note.content for note in sheet.read_csv(written.replace("\r", ""), "a")] == [text]


@embedded
async def test_debates_patterns_and_transcripts_come_through(coordinator, memory, other, tmp_path):
    from continuum.integrations.openai_agents import ContinuumSession

    turns = [{"role": "user", "content": f"turn {n}"} for n in range(12)]
    await ContinuumSession("chat", memory).add_items(turns)
    await coordinator.commit_debate(outcome())
    await write_theme(memory)
    await coordinator.promote()
    await coordinator.export(path := tmp_path / "backup.jsonl")
    await other.import_path(path)
    await other.promote()
    lines = unversioned(await exported(other))
    assert lines == unversioned(path.read_bytes())
    assert {"consensus", "critique", "pattern", "session_item"} < {x.get("kind") for x in lines}
    assert await ContinuumSession("chat", other.memory).get_items() == turns
    await other.memory.delete("t0")
    assert THEME[0].encode() not in await exported(other)


@embedded
async def test_a_trimmed_csv_export_still_keeps_tenants_apart(coordinator, other, tmp_path):
    for namespace in ("north", "south"):
        await coordinator.view(namespace=namespace).memory.remember(f"of the {namespace}")
    rows = csv.reader(io.StringIO((await exported(coordinator, format="csv")).decode("utf-8-sig")))
    (path := tmp_path / "a.csv").write_text("".join(";".join(row[:9]) + "\n" for row in rows))
    await other.import_path(path)
    assert await other.memory.namespaces() == ["north", "south"]


async def test_a_copy_in_another_namespace_keeps_its_links(coordinator, memory, tmp_path):
    await write_theme(memory)
    await coordinator.promote()
    await memory.remember("Orders grow fast", key="growth", scope="shared")
    await coordinator.commit_debate(outcome(relied_on=["growth"]))
    await memory.graph.link("growth", await memory.graph.add_node("Function", "shard"))
    await coordinator.export(tmp_path / "all.jsonl")
    report = await coordinator.import_path(tmp_path / "all.jsonl", into="copy")
    assert report.namespaces == ("copy",) and report.added == (await memory.stats()).entries

    copy = coordinator.view(namespace="copy")
    (pattern,) = [entry async for entry in copy.memory.entries(kinds="pattern")]
    members = (await copy.provenance(pattern.key)).sources
    assert len(members) == len(THEME) and {each.namespace for each in members} == {"copy"}
    await copy.record_result((await copy.debates())[0].id, worked=True)
    assert [(await each.get("growth")).worked for each in (copy.memory, memory)] == [1, 0]
    assert [node.key for node in await copy.memory.graph.links("growth")] == ["shard"]


@pytest.mark.parametrize("name", ["all.jsonl", "all.csv"])
async def test_two_namespaces_are_never_copied_into_one(coordinator, memory, tmp_path, name):
    for namespace in ("north", "south"):
        await memory.view(namespace=namespace).remember(f"of the {namespace}")
    await coordinator.export(tmp_path / name)
    with pytest.raises(InvalidInput, match="only one can be copied"):
        await coordinator.import_path(tmp_path / name, into="default")
    await coordinator.import_path(tmp_path / name, namespace="south", into="default")
    assert [entry.content async for entry in memory.entries()] == ["of the south"]


@embedded
@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.md"])
async def test_what_was_forgotten_for_disuse_is_still_found(
    coordinator, memory, other, tmp_path, name
):
    reply = {"role": "assistant", "content": "Run pg_dump nightly."}
    await coordinator.observe([{"role": "user", "content": "How to back up?"}, reply])
    await memory.remember("The migration is half done", kind="status")
    await memory.remember("The freeze is over", key="wrong", kind="status")
    await coordinator.retract("wrong")
    await coordinator.run_cycle(2000)
    while (await coordinator.run_cycle()).backlog:
        pass
    await coordinator.export(path := tmp_path / name)
    assert (await coordinator.import_path(path)).added == 0
    await other.import_path(path)
    forgotten = {x.content: x.archived async for x in other.memory.entries(heat="forgotten")}
    assert forgotten == {
        "Run pg_dump nightly.": False,
        "The migration is half done": False,
        "The freeze is over": True,
    }
    for text, archived in forgotten.items():
        assert (text in [hit.entry.content for hit in await other.memory.search(text)]) != archived
    assert "unread" not in (await other.context("The migration is half done")).text
