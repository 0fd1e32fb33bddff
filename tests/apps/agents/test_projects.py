"""Which namespace a project has, on real git repositories."""

import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from continuum.sync import ContinuumMemory
from coordinator.apps.agents.repositories import normalised
from coordinator.apps.cli.app import build
from coordinator.sync import MemoryCoordinator

SHOP = "git@git.example:acme/shop.git"
APP = build()


def git(folder, *words):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *author, *words], check=True, capture_output=True)


def repository(folder, origin=None, template=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    if template:
        git(folder, "pull", template)
    else:
        git(folder, "commit", "--allow-empty", "-m", f"Start {folder}")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def project(*words, code=0):
    result = CliRunner().invoke(APP, ["project", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def namespace(*words):
    return project(*words).stdout.strip()


def with_released_memory(folder, *said):
    """A project as the releases left it: its namespace is named after its path."""
    name = f"{folder.name}-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
    with ContinuumMemory.open(namespace=name, embedder=None) as memory:
        messages = [{"role": "user", "content": text} for text in said]
        MemoryCoordinator(memory, background=False).observe(messages, session=name, whole=True)
    return name


@pytest.mark.parametrize(
    ("expected", "remotes"),
    [
        (
            "github.com/acme/shop",
            "git@github.com:acme/shop.git https://github.com/Acme/Shop/ github.com:/acme/shop"
            " https://ana:p@ss@GitHub.com:443/acme/shop.git?token=x git://www.github.com/acme/shop"
            " ssh://git@ssh.github.com:443/acme/shop.git git+ssh://git@github.com/acme/shop.git/",
        ),
        (
            "dev.azure.com/acme/my web/shop",
            "https://acme@dev.azure.com/acme/My%20Web/_git/shop"
            " git@ssh.dev.azure.com:v3/acme/My%20Web/shop",
        ),
        ("/srv/shop", "/srv/shop file:///srv/shop ../shop/.git"),
    ],
)
def test_every_spelling_of_a_remote_is_one_origin_without_credentials(expected, remotes):
    assert {normalised(remote, Path("/srv/clone")) for remote in remotes.split()} == {expected}


def test_subfolders_and_worktrees_are_the_project_and_a_home_s_dotfiles_are_not(home, tmp_path):
    shop, twin, tree = repository(tmp_path / "shop"), repository(home) / "shop", tmp_path / "fix"
    for folder in (shop / "src", twin):
        folder.mkdir()
    git(shop, "worktree", "add", tree)
    assert namespace(shop) == namespace(shop / "src") == namespace(tree)
    assert len({namespace(shop), namespace(twin), namespace(home)}) == 3


def test_clones_have_one_namespace_in_any_store(tmp_path):
    shop = repository(tmp_path / "shop", SHOP)
    clone = repository(tmp_path / "copy", "https://ana:swordfish@git.example/acme/shop", shop)
    name = namespace(shop)
    assert name.startswith("shop-")
    assert name == namespace(clone) == namespace(clone, "--url", tmp_path / "another.db")
    assert not any(b"swordfish" in file.read_bytes() for file in tmp_path.glob("another.db*"))


def test_a_project_keeps_its_namespace_from_an_empty_folder_to_a_clone(tmp_path):
    shop = tmp_path / "shop"
    shop.mkdir()
    name = namespace(shop)
    assert namespace(repository(shop)) == name
    moved = shop.rename(tmp_path / "moved")
    assert namespace(moved) == name
    git(moved, "remote", "add", "origin", SHOP)
    assert namespace(repository(tmp_path / "clone", SHOP, moved)) == name
    assert namespace(moved.rename(tmp_path / "again")) == name


def test_the_first_commit_finds_a_project_only_when_that_leaves_no_doubt(tmp_path):
    template = repository(tmp_path / "template")
    one, two = (repository(tmp_path / name, template=template) for name in ("one", "two"))
    copy = shutil.copytree(one, tmp_path / "copy")
    names = [namespace(folder) for folder in (one, two, copy)]
    assert len(set(names)) == 3
    # A copy that keeps no times, as a restore from a backup may make.
    restored = shutil.copytree(two, tmp_path / "restored", copy_function=shutil.copy)
    shutil.rmtree(two)
    assert namespace(restored) == names[1]
    shutil.rmtree(one)
    shutil.rmtree(restored)
    assert namespace(repository(tmp_path / "three", template=template)) not in names


def test_two_remotes_are_never_joined(tmp_path):
    template = repository(tmp_path / "template")
    shop = repository(tmp_path / "shop", SHOP, template)
    name = namespace(shop)
    git(shop, "remote", "remove", "origin")
    assert namespace(shop) == name
    git(shop, "remote", "add", "origin", "git@git.example:acme/blog.git")
    assert namespace(shop) != name
    shutil.rmtree(shop)
    assert namespace(repository(tmp_path / "wiki", "git@git.example:acme/wiki", template)) != name


@pytest.mark.parametrize("origin", [None, SHOP])
def test_an_existing_project_keeps_its_memory_and_a_new_one_at_its_path_gets_none(tmp_path, origin):
    template = repository(tmp_path / "template")
    shop = repository(tmp_path / "shop", origin, template)
    name = with_released_memory(shop, "Never use emoji.")
    assert namespace(shop) == name
    moved = shop.rename(tmp_path / "moved")
    newcomer = namespace(repository(shop, template=template))
    assert newcomer != name
    assert (namespace(moved), namespace(shop)) == (name, newcomer)


def test_two_existing_namespaces_are_merged_only_on_request(tmp_path):
    shop, clone = (repository(tmp_path / name, SHOP) for name in ("shop", "clone"))
    kept = with_released_memory(shop, "Never use emoji.")
    old = with_released_memory(clone, "Never force-push to main.", "Never use emoji.")
    assert (namespace(shop), namespace(clone)) == (kept, old)
    assert f"--merge {old}" in project(shop).stderr

    assert "holds no entries" in project(shop, "--merge", "typo", code=3).stderr
    assert "already" in project(shop, "--merge", kept, code=2).stderr
    assert namespace(shop, "--merge", old) == namespace(clone) == kept
    assert f"{old}: 0." in project(shop, "--merge", old).stderr
    assert project(shop).stderr == ""
    with ContinuumMemory.open(namespace=kept, embedder=None) as memory:
        text = MemoryCoordinator(memory, background=False).context("").text
        assert (text.count("Never use emoji"), text.count("Never force-push")) == (1, 1)
        assert memory.search("force-push")
    shutil.rmtree(clone)
    assert namespace(repository(clone)) not in (kept, old)
