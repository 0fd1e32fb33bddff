"""What tells one project's folder from another: its git repository, origin and first commit."""

import hashlib
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

_URL = re.compile(r"[a-z][a-z+]*://(?:[^/]*@)?(\[[^\]]*\]|[^/:]*)(?::\d*)?/([^?#]*).*", re.I)
_SCP = re.compile(r"(?:[^/]*@)?([^/\\:]{2,}):(.*)")  # git@host:owner/name, and not C:\name
# The hosts under which a service takes SSH, and the parts of a path that depend on the protocol.
_SSH_HOST = re.compile(r"^(?:www|ssh|altssh)\.")
_PROTOCOL_PARTS = re.compile(r"^(?:v3|scm)/|/_git(?=/)|(?:/?\.git)?/*$")


class Checkout(NamedTuple):
    """A project's folder as it is now.

    Attributes:
        root: The repository's folder, or else the folder itself.
        origin: The normalised address of the remote `origin`, or "".
        created: When the repository was made or cloned, in nanoseconds. It stays when the folder
            moves, and differs for a new repository at the same path. It is "0" if that is not
            known, and "" for a folder without a repository.
    """

    root: Path
    origin: str
    created: str

    @classmethod
    def around(cls, folder: Path) -> "Checkout":
        root = root_of(folder)
        git_folder = _git_folder(root)
        if git_folder is None:
            return cls(root, "", "")
        description = git_folder / "description"  # which git writes once, and never touches again
        created = description.stat().st_mtime_ns if description.exists() else 0
        return cls(root, normalised(_git(root, "remote", "get-url", "origin"), root), str(created))

    def first_commit(self) -> str:
        """Empty if there is none. It walks the whole history, so ask only when it is needed."""
        if not self.created:
            return ""
        return _git(self.root, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")

    @property
    def name_by_origin(self) -> str:
        """The same in every clone. Without an origin, it is the name by path."""
        if not self.origin:
            return self.name_by_path()
        return _name(re.split(r"[/\\]", self.origin)[-1], self.origin)

    def name_by_path(self, salt: str = "") -> str:
        return _name(self.root.name, f"{self.root}{salt}")


def _name(label: str, identity: str) -> str:
    """As `shop-3f9a1c2e`: the project's name, and a hash that tells two of that name apart."""
    name = re.sub(r"[^\w.-]+", "-", label).strip("-")[:60] or "project"
    return f"{name}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:8]}"


def normalised(remote: str, root: Path) -> str:
    """As `github.com/acme/shop`, whatever the protocol, port, user, password and case."""
    address = _URL.fullmatch(remote) or (None if "://" in remote else _SCP.fullmatch(remote))
    if address is None or not address[1]:  # a folder on this machine
        path = (root / remote.removeprefix("file://")).resolve()
        return str(path.parent if path.name == ".git" else path) if remote else ""
    host, path_on_host = address[1].lower(), unquote(address[2]).lower().lstrip("/")
    return f"{_SSH_HOST.sub('', host)}/{_PROTOCOL_PARTS.sub('', path_on_host)}"


def root_of(folder: Path) -> Path:
    """The git repository around a folder, or else the folder. Worktrees are one project."""
    folder = folder.expanduser().resolve()
    home = Path.home().resolve()
    for candidate in (folder, *folder.parents):
        # A repository of dotfiles in the home folder would join every project below it.
        if candidate == home:
            break
        marker = candidate / ".git"
        if marker.is_dir():
            return candidate
        if marker.is_file():
            return _main_checkout(marker) or candidate
    return folder


def _linked(marker: Path) -> Path:
    """Where the `.git` file of a worktree or a submodule points."""
    target = os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
    return (marker.parent / target).resolve()


def _main_checkout(marker: Path) -> Path | None:
    """A worktree's `.git` file points into `<main>/.git/worktrees`. A submodule's does not."""
    worktrees = _linked(marker).parent
    if worktrees.name != "worktrees":
        return None
    repository = worktrees.parent
    return repository.parent if repository.name == ".git" else repository


def _git_folder(root: Path) -> Path | None:
    marker = root / ".git"
    if marker.exists():
        return marker if marker.is_dir() else _linked(marker)
    is_bare = (root / "HEAD").is_file() and (root / "objects").is_dir()
    return root if is_bare else None


def _git(root: Path, *arguments: str) -> str:
    """Git's answer, or "" if it has none: no such remote, no commit yet, or no git installed."""
    # Inside one of git's own hooks, these variables would name another repository.
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in elsewhere}
    environment["GIT_CEILING_DIRECTORIES"] = str(root.parent)
    try:
        ran = subprocess.run(
            ["git", "-C", root, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError:
        return ""
    return ran.stdout.decode(errors="replace").strip() if ran.returncode == 0 else ""
