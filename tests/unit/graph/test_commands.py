"""`continuum graph`, as a person would use it."""

import asyncio

import pytest

from tests.apps.cli.conftest import Cli
from tests.unit.graph.test_ingest import CART, MAIN

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])


async def test_every_question_has_a_command(repo, store, tmp_path):
    cli = Cli(store)
    repo.commit("Start", {"cart.py": CART, "main.py": MAIN, "bad.py": "def ("})
    assert "bad.py does not parse" in (await cli("graph", "ingest", repo.root)).stderr
    plan = (await cli("graph", "plan", "tax", "Raise it", "--feature", "billing")).stdout.strip()
    repo.write({"cart.py": CART.replace("0.2", "0.3")})
    await cli("graph", "patch", plan, "-", stdin=repo.git("diff"))
    await cli("graph", "complete", "tax", "It broke", "--failed")
    for words, expected in {
        "symbols cart.py": "cart.py:5",
        "callers total": "run",
        "callees total": "Unresolved: sum",
        "dependents cart": "main",
        "history billing": "Patch to cart.py",
        "paths run total": "run -CALLS-> total",
        "similar total": "label",
        "find totals": "cart.py:1",
        "show total": "<- CALLS",
        "plans": "failed",
        "stats": "Function\t3",
        f"export {tmp_path / 'g.graphml'}": "nodes",
    }.items():
        assert expected in (await cli("graph", *words.split())).output, words
    assert (await cli.json("graph", "callers", "total"))[0]["node"]["name"] == "run"


async def test_the_hook_ingests_each_commit_and_keeps_the_one_there(repo, store, memory):
    repo.commit("Start", {"cart.py": CART, "coordinator/__init__.py": "raise SystemExit"})
    hook, own = repo.root / ".git/hooks/post-commit", "#!/bin/sh\ntouch .git/own\nexit 0\n"
    repo.write({".git/hooks/post-commit": own})
    for _ in range(2):
        await Cli(store)("graph", "hook", repo.root)
    assert hook.read_text().count("graph ingest") == 1
    await asyncio.to_thread(repo.commit, "Second", {"main.py": MAIN})
    assert [edit.node.name for edit in await memory.graph.history("run")] == ["Second"]
    assert (repo.root / ".git/own").exists()
    await Cli(store)("graph", "hook", repo.root, "--remove")
    assert hook.read_text() == own
