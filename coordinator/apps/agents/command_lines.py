"""The command lines that setup writes into an agent's settings, and how they are known again."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from coordinator.apps.agents.hosts import CODEX, HOSTS, Host
from coordinator.apps.agents.repositories import root_of

_OUR_HOOK = re.compile(r"""(?:\bcontinuum(?:\.exe)?['"]?|coordinator\.apps\.cli) hook(?: |$)""")
_SERVER = re.compile("https?://", re.IGNORECASE)
_PLAIN_IN_POWERSHELL = re.compile(r"[\w:/][\w:/.-]*|--?[\w=-]+")


def program() -> list[str]:
    """By its full path, since an agent starts it with a `PATH` of its own."""
    name = "continuum.exe" if sys.platform == "win32" else "continuum"
    script = Path(sys.executable).with_name(name)
    if script.is_file():
        return [script.as_posix()]
    # Without -P, a folder named `coordinator` in the user's project would be imported instead.
    return [Path(sys.executable).as_posix(), "-P", "-m", "coordinator.apps.cli"]


def quoted(words: Sequence[str], host: Host, platform: str = sys.platform) -> str:
    """One line for the shell in which the host runs its hooks."""
    if platform != "win32" or not host.powershell:
        return shlex.join(words)
    line = " ".join(map(_for_powershell, words))
    return f"& {line}" if line.startswith("'") else line  # or the program's name is only a string


def _for_powershell(word: str) -> str:
    if _PLAIN_IN_POWERSHELL.fullmatch(word):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"  # curly quotes count too


def is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OUR_HOOK.search(str(hook.get("command"))))


def _option(name: str, host: Host, project: Path | None) -> str:
    """An option of this installation's hooks in a project's settings, or for None the user's."""
    found: list[str] = []
    start = quoted([*program(), "hook"], host)

    def collect(item: dict[str, Any]) -> None:
        if str(item.get("command")).startswith(start):
            found.append(item["command"])

    try:
        json.loads(host.files(project).hooks.read_bytes(), object_hook=collect)
        words = shlex.split(found[0]) if found else []
    except (OSError, ValueError):  # the host runs no hooks from such a file either
        return ""
    words = [
        part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    return next((value for flag, value in pairwise(words) if flag == name), "")


def has_team_hooks(host: Host, folder: Path) -> bool:
    """Whether the project has hooks of its own that use a server."""
    folders = {folder, root_of(folder)} if host is CODEX else {folder}
    return any(_SERVER.match(_option("--url", host, each)) for each in folders)


def team_namespace(url: str, folder: Path) -> str | None:
    """The namespace that setup saved for this server, in the project around a folder."""
    folder, root = folder.resolve(), root_of(folder)
    for place, host in product((folder, *folder.parents, root), HOSTS.values()):
        if _option("--url", host, place).rstrip("/") == url.rstrip("/") and (
            root_of(place) == root or not (root / ".git").exists()
        ):
            return _option("--namespace", host, place) or None
    return None


def local_url(host: Host, project: Path) -> str | None:
    """The store on this machine that a project's hooks use so far, if any names one."""
    places = (("--local", project), ("--url", project), ("--url", None))
    urls = (_option(name, host, place) for name, place in places)
    return next((url for url in urls if url and not _SERVER.match(url)), None)
