"""Ingestion over time: changes, renames, branches, broken files, and plans that become commits."""

import pytest

from continuum import InvalidInput
from continuum.graph.graph import dump

CART = "def total(items):\n    return sum(items)\n\n\ndef tax(amount):\n    return amount * 0.2\n"
MAIN = "from cart import total\n\n\ndef run():\n    return total([1, 2, 3])\n"


async def log(graph, node):
    return [edit.node.name for edit in await graph.history(node)]


@pytest.mark.servers
async def test_plan_patch_commit_and_recall(repo, memory, store):
    graph = memory.graph
    repo.commit("Start", {"cart.py": CART, "main.py": MAIN})
    await graph.ingest(repo.root)
    plan = await graph.record_plan(
        "CANARY tax", "CANARY: raise the rate", goal="CANARY law", feature="billing", about=["tax"]
    )
    repo.write({"cart.py": CART.replace("0.2", "0.25")})
    patch = await graph.record_patch(plan, repo.git("diff"), summary="CANARY patch")
    assert [past.status for past in await graph.plans()] == ["accepted"]
    commit = repo.commit("Raise the rate")
    await graph.complete_task("CANARY tax", "CANARY worked", commit=commit)
    report = await graph.ingest(repo.root)
    assert (report.read, report.commits) == (1, 1)

    (past,) = await graph.plans("what about the tax rate?")
    assert (past.text, past.status, past.outcome) == (
        "CANARY: raise the rate",
        "succeeded",
        "CANARY worked",
    )
    assert (past.patches, [each.name for each in past.commits]) == ((patch,), ["Raise the rate"])
    assert set(await log(graph, "tax")) == {"Start", "CANARY patch", "Raise the rate"}
    assert await log(graph, "total") == ["Start"]
    assert set(await log(graph, "billing")) == {"CANARY patch", "Raise the rate"}
    assert (await memory.search("raise the rate"))[0].entry.key == plan.key
    assert [entry.key for entry in await graph.entries("tax")] == [plan.key]
    assert await memory.view(profile="other").graph.find("canary") == []

    for key in [entry.key async for entry in memory.entries()]:
        await memory.delete(key)
    assert "canary" not in (await store.dump()).lower()


@pytest.mark.servers
async def test_a_plan_past_its_ttl_leaves_with_its_task(memory, coordinator, clock, store):
    await memory.graph.record_plan("CANARY task", "CANARY plan", ttl=60)
    await memory.graph.record_plan("kept", "first try")
    await memory.graph.record_plan("kept", "second try")
    await memory.graph.complete_task("kept", "no luck", succeeded=False)
    clock.advance(61)
    assert [past.status for past in await memory.graph.plans()] == ["failed", "superseded"]
    await coordinator.sweep()
    await memory.graph.collect()
    assert "canary" not in (await store.dump()).lower()


async def test_a_feature_that_commits_name_outlives_the_plan_that_made_it(repo, memory):
    plan = await memory.graph.record_plan("task", "plan", feature="billing")
    repo.commit("feat(billing): start", {"cart.py": CART})
    await memory.graph.ingest(repo.root)
    await memory.delete(plan.key)
    assert await log(memory.graph, "billing") == ["feat(billing): start"]


async def test_history_and_links_follow_renames(repo, memory):
    graph = memory.graph
    repo.commit("feat(billing): start", {"cart.py": CART})
    await graph.ingest(repo.root)
    await memory.remember("The rate is set by law", key="law")
    await graph.link("law", "tax")
    repo.commit("Move", {"cart.py": None, "shop/basket.py": CART})
    repo.commit("Rename\n\nFeature: billing", {"shop/basket.py": CART.replace("tax", "duty")})
    fresh = memory.view(namespace="fresh").graph
    for each in (graph, fresh):
        await each.ingest(repo.root)
        assert await log(each, "duty") == await log(each, "billing")
        assert await log(each, "duty") == ["Rename", "feat(billing): start"]
        assert await log(each, "shop/basket.py") == ["Rename", "Move", "feat(billing): start"]
        assert (await each.node("tax"), await each.node("cart.py")) == (None, None)
    repo.write({"shop/basket.py": None, "moved.py": CART.replace("tax", "duty") + "x = 1\n"})
    await graph.ingest(repo.root)
    assert [node.key for node in await graph.links("law")] == ["shop/moved.py::duty"]


async def test_a_symbol_that_is_gone_stays_only_while_it_is_linked(repo, memory):
    graph = memory.graph
    repo.write({"cart.py": CART})
    await graph.ingest(repo.root)
    await memory.remember("why", key="why")
    await graph.link("why", "tax")
    repo.write({"cart.py": ""})
    await graph.ingest(repo.root)
    assert (await graph.node("total"), await graph.symbols("cart.py")) == (None, [])
    assert (await graph.node("tax")).gone
    await memory.delete("why")
    assert await graph.collect() == 1


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_each_incremental_run_equals_a_first_one(repo, memory):
    async def state(graph):
        await graph.ingest(repo.root)
        items = [item async for item in dump(graph, all_profiles=True)]
        return [item | {"at": 0} for item in items]

    steps = [
        {"main.py": MAIN + "    total([]).pay()\n", "go.mod": "module m\n"},
        {"cart.py": CART},
        {"cart.py": "class A:\n    def pay(self): ...\ndef total(x) -> A: ...\n"},
        {"cart.py": None, "cart/__init__.py": "from .inner import *", "cart/inner.py": CART},
        {"cart/inner.py": "def different(): ...\n"},
        {"p/a.go": 'package p\nimport "m/q"\nfunc A() { B() }', "q/q.go": "package q"},
        {"p/b.go": 'package p\nimport "m/q"\nfunc B() {}'},
        {"p/b.go": None},
        {"src/lib.rs": "mod b; pub struct S; fn f(s: S) { s.m() }", "src/b.rs": ""},
        {"src/b.rs": "impl crate::S { fn m(&self) {} }"},
    ]
    for number, files in enumerate(steps):
        repo.write(files)
        assert await state(memory.graph) == await state(memory.view(namespace=f"n{number}").graph)


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_run_after_an_erasure_or_a_cut_puts_the_graph_right(repo, memory, edges):
    repo.commit("Start", {"cart.py": CART, "main.py": MAIN, "old.py": "def old(): ..."})
    await memory.graph.ingest(repo.root)
    repo.commit("More", {"cart.py": "\n" + CART})
    await memory.view(session="s").graph.ingest(repo.root)
    await memory.erase(session="s")
    repo.commit("Less", {"old.py": None})

    def cut(stage, done, total):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        await memory.graph.ingest(repo.root, progress=cut)
    fresh = memory.view(namespace="fresh").graph
    for graph in (memory.graph, fresh):
        await graph.ingest(repo.root)
    assert await edges(memory.graph) == await edges(fresh)


async def test_amended_commits_and_other_branches_leave_the_history(repo, graph):
    repo.commit("Start", {"cart.py": CART})
    repo.git("checkout", "-qb", "side")
    repo.commit("Typo", {"cart.py": CART.partition("def tax")[0]})
    await graph.ingest(repo.root)
    repo.git("commit", "-q", "--amend", "-m", "Drop tax")
    await graph.ingest(repo.root)
    assert await log(graph, "cart.py") == ["Drop tax", "Start"]
    repo.git("checkout", "-q", "main")
    await graph.ingest(repo.root)
    assert await log(graph, "cart.py") == await log(graph, "tax") == ["Start"]


@pytest.mark.parametrize("in_git", [True, False])
async def test_ignored_broken_and_linked_files(repo, graph, tmp_path, in_git):
    ran = tmp_path / "ran"
    (tmp_path / "outside.py").write_text("def outside(): ...")
    files = {
        ".gitignore": "build/\n*.gen.py\n",
        "a/.gitignore": "!keep.gen.py\n",
        "a/keep.gen.py": f"open({str(ran)!r}, 'w')\ndef kept(): ...",
        "a/drop.gen.py": "def dropped(): ...",
        "build/b.py": "def built(): ...",
        "broken é.py": "def fine(): ...\n\ndef (:\n",
    }
    (repo.root / "link.py").symlink_to(tmp_path / "outside.py")
    repo.write(files)
    if in_git:
        repo.commit("Start")
        repo.git("config", "core.fsmonitor", f"touch {ran}")
    stages = set()
    report = await graph.ingest(repo.root, progress=lambda stage, *_: stages.add(stage))
    assert [(p.path, p.reason) for p in report.problems] == [
        ("broken é.py", "does not parse at line 3")
    ]
    found = await graph.find("kept dropped built fine outside", labels=["Function"])
    assert {match.node.name for match in found} == {"kept", "fine"}
    assert stages >= {"files", "calls", "writing"}
    assert not ran.exists()


async def test_two_folders_of_one_name_do_not_replace_each_other(repo, graph, tmp_path):
    repo.write({"a.py": "", "copy/shop/b.py": ""})
    await graph.ingest(repo.root)
    with pytest.raises(InvalidInput, match="another name"):
        await graph.ingest(repo.root / "copy/shop")
    with pytest.raises(InvalidInput, match="not a folder"):
        await graph.ingest(tmp_path / "nowhere")
