"""A command honours an option, or says that it does not."""

import pytest

from coordinator.apps.cli import store
from tests.release.surface import commands

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])


@pytest.mark.parametrize(
    ("words", "option"),
    [
        ("reindex --embedder tfidf --namespace a", "--namespace"),
        ("token create --profile ana", "--profile"),
        ("--profile ana erase --namespace a --yes", "--profile"),
        ("export --session s", "--session"),
        ("list --embedder tfidf", "--embedder"),
        ("compress --archives old", "--archives"),
    ],
)
async def test_an_option_that_does_nothing_is_named(cli, words, option):
    assert f"{option} has no effect" in (await cli(*words.split())).stderr


async def test_the_demo_warns_and_leaves_a_named_namespace_alone(cli, monkeypatch):
    async def run(url, redis_url, *, keep_in, **_):
        ran.append(keep_in)

    ran = []
    monkeypatch.setattr("coordinator.apps.demo.run", run)
    assert "--namespace has no effect" in (await cli("demo", "--namespace", "mine")).stderr
    assert "no effect" not in (await cli("demo", "--namespace", "mine", "--keep")).stderr
    assert ran == [None, "mine"]


async def test_options_that_work_and_variables_draw_no_warning(cli, tmp_path):
    for words in ("export", "token list --namespace a", "reindex --embedder tfidf"):
        assert "no effect" not in (await cli(*words.split(), CONTINUUM_PROFILE="ana")).stderr
    await cli("add", "text")
    await cli("export", tmp_path / "all.jsonl")
    assert "--shared has no" in (await cli("import", tmp_path / "all.jsonl", "--shared")).stderr


def test_the_table_names_real_commands(backend):
    assert {f"command continuum {name}" for name in store._UNHEEDED} <= commands().keys()


async def test_erase_names_what_went_back_and_history_has_pages(cli):
    for profile, text in (("bob", "one"), ("bob", "two"), ("maya", "three")):
        await cli("add", text, "--key", "runbook", "--scope", "shared", "--profile", profile)
    page = await cli.json("history", "runbook", "--newest-first", "--limit", 1, "--offset", 1)
    assert [version["content"] for version in page] == ["two"]
    erased = await cli.json("erase", "--profile", "maya", "--yes")
    assert erased == {"erased": 0, "reverted": ["runbook"]}
