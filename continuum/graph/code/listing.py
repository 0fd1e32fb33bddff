"""The files of a project: those that git does not ignore, also where there is no repository."""

import os
import stat
import time
from collections.abc import Iterator
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

from continuum.graph.code.git import Git, GitError
from continuum.graph.values import Problem

_NEVER = {".git", ".hg", ".svn", "__pycache__", "node_modules"}
_LONGEST_PATH = 2000
_SETTLED = 2 * 10**9  # a file this young may change again without a change of its times


class Listing(NamedTuple):
    """`files` has a mark for each path that changes whenever it does, or is empty if unsure."""

    files: dict[str, str]
    in_git: bool
    problems: list[Problem]


def blob_id(data: bytes) -> str:
    """The name that git gives this content."""
    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _walk(root: Path, problems: list[Problem]) -> Iterator[str]:
    from pathspec import GitIgnoreSpec

    waiting: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while waiting:
        folder, rules = waiting.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(root / folder)}
            if ".gitignore" in entries and entries[".gitignore"].is_file(follow_symlinks=False):
                lines = (
                    (root / folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
                )
                rules = [(folder, GitIgnoreSpec.from_lines(filter(_is_rule, lines))), *rules]
        except OSError as error:
            problems.append(
                Problem(_printable(folder or "."), f"cannot be read ({error.strerror})")
            )
            continue
        for name, entry in () if folder and "pyvenv.cfg" in entries else entries.items():
            path = folder + name + "/" * entry.is_dir(follow_symlinks=False)
            verdicts = (spec.check_file(path[len(base) :]).include for base, spec in rules)
            if name in _NEVER or next((each for each in verdicts if each is not None), False):
                continue
            if path.endswith("/"):
                waiting.append((path, rules))
            else:
                yield path


def _is_rule(line: str) -> bool:
    """Git passes over a line that is no pattern."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def list_files(root: Path, git: Git) -> Listing:
    problems: list[Problem] = []
    try:
        paths = git.files()
    except GitError as error:
        paths = []
        if any((folder / ".git").exists() for folder in (root, *root.parents)):
            problems.append(Problem(".git", f"was not read: {error}"))
    in_git = bool(paths)  # a folder that its repository ignores is a project of its own
    files, young, real = {}, time.time_ns() - _SETTLED, {"": True}
    for path in sorted(paths if in_git else _walk(root, problems)):
        if len(path) > _LONGEST_PATH or (not path.isascii() and path != _printable(path)):
            problems.append(Problem(_printable(path), "has a name that is too long or not UTF-8"))
            continue
        folder = path.rpartition("/")[0]
        if folder not in real:  # no link is followed out of the project
            real[folder] = os.path.realpath(root / folder) == str(root / folder)
        try:
            found = os.lstat(f"{root}/{path}")
        except OSError:
            continue  # deleted, and not yet committed
        if real[folder] and stat.S_ISREG(found.st_mode):
            mark = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
            files[path] = mark if max(found.st_mtime_ns, found.st_ctime_ns) < young else ""
    return Listing(files, in_git, problems)
