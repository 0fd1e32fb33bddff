"""Finding nodes by a part of their name, and reading all of a node's relations."""

import pytest

from coordinator.admin.browsing import relations


async def test_a_part_of_a_name_finds_it(memory):
    graph = memory.graph
    for name in ("run_cycle", "run_once", "run_cycles_forever", "recycle", "100%_sure", "Überbau"):
        await graph.add_node("Function", name)
    await memory.view(profile="other").graph.add_node("Function", "run_cyan", scope="persistent")

    async def found(text, **options):
        return [match.node.name for match in await graph.find(text, **options)]

    assert (await found("run_cy"))[:2] == ["run_cycle", "run_cycles_forever"]
    assert await found("YCL") == ["recycle", "run_cycle", "run_cycles_forever"]
    assert (await found("cycle"))[-1] == "recycle"  # a whole word counts for more
    assert (await found("%"), await found("Über")) == (["100%_sure"], ["Überbau"])
    assert await found("cyan") == await found("ycl", labels=["File"]) == []


async def test_relations_are_counted_and_paged_and_hint_at_unresolved_calls(memory):
    graph = memory.graph
    target = await graph.add_node("Function", "save")
    for number in range(5):
        caller = await graph.add_node("Function", f"caller{number}")
        await graph.add_edge(caller, "CALLS", target)
    await graph.add_edge(target, "CALLS", caller)
    for key, call in {
        "a": "store.save",
        "b": "Store::save",
        "c": "autosave",
        "d": "save.x",
    }.items():
        await graph.add_node("Function", key, properties={"unresolved": [call], "doc": "save"})
    private = {"properties": {"unresolved": ["save"]}, "scope": "persistent"}
    await memory.view(profile="other").graph.add_node("Function", "hidden", **private)

    async def groups(type=None, direction=None, offset=0):
        page = {"type": type, "direction": direction, "offset": offset, "limit": 2}
        found = (await relations(memory, "save", **page)).groups
        return [(g.type, g.direction, g.total, [node.name for node in g.nodes]) for g in found]

    assert await groups() == [
        ("CALLS", "in", 5, ["caller0", "caller1"]),
        ("MAY_CALL", "in", 2, ["a", "b"]),
        ("CALLS", "out", 1, ["caller4"]),
    ]
    assert await groups("CALLS", "in", 4) == [("CALLS", "in", 5, ["caller4"])]


@pytest.mark.servers
async def test_a_commit_is_found_by_the_start_of_its_hash(memory):
    graph = memory.graph
    commit = await graph.add_node("Commit", "face0ff1" * 5, name="Fix the build")
    await graph.add_node("Commit", "facf0ff1" * 5, name="Another")
    function = await graph.add_node("Function", "face", name="face")
    for text, labels, wanted in (
        ("FACE0FF", None, [commit]),
        ("face", None, [commit, function]),
        ("face", ["Function"], [function]),
    ):
        assert [match.node for match in await graph.find(text, labels=labels)] == wanted
