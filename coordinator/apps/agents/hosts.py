"""The coding agents that Continuum knows: their settings, and what they send to a hook."""

import json
import os
import re
import sys
from collections.abc import Callable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

# The coding agents that `setup` knows: where their settings are, and what they call each event.


class Moment(Enum):
    START = auto()  # of a conversation, and again after it was compacted or cleared
    PROMPT = auto()
    TURN_END = auto()
    COMPACTION = auto()
    END = auto()  # of a conversation, or of a turn that the user interrupted


# The seconds that a hook allows itself. The host is told to wait a little longer.
DEADLINES: dict[Moment, float] = {
    Moment.START: 10,
    Moment.PROMPT: 10,
    Moment.TURN_END: 20,
    Moment.COMPACTION: 20,
    Moment.END: 2.5,  # Codex waits for 3 at most
}


class Files(NamedTuple):
    servers: Path
    hooks: Path


class Host(NamedTuple):
    """`files` gives the settings of a project, or for None those of the user.

    `project` is how the host's MCP entry names the open project. With `grouped`, an event lists
    groups of hooks, and otherwise the hooks themselves. On Windows, it runs them in `powershell`,
    or else in Git Bash.
    """

    files: Callable[[Path | None], Files]
    events: Mapping[str, Moment]
    next_step: str
    servers_key: str = "mcpServers"
    project: str = "."
    grouped: bool = True
    powershell: bool = True


def _folder(variable: str) -> Path | None:
    chosen = os.environ.get(variable, "").strip()
    return Path(chosen).expanduser() if chosen else None


def _claude_code_files(project: Path | None) -> Files:
    if project is not None:
        # The local file, because the command names a path of this machine.
        return Files(project / ".mcp.json", project / ".claude" / "settings.local.json")
    chosen = _folder("CLAUDE_CONFIG_DIR")
    servers = (chosen or Path.home()) / ".claude.json"
    return Files(servers, (chosen or Path.home() / ".claude") / "settings.json")


def _codex_files(project: Path | None) -> Files:
    folder = project / ".codex" if project else _folder("CODEX_HOME") or Path.home() / ".codex"
    return Files(folder / "config.toml", folder / "hooks.json")


def _cursor_files(project: Path | None) -> Files:
    folder = (project or Path.home()) / ".cursor"
    return Files(folder / "mcp.json", folder / "hooks.json")


_SHARED_EVENTS = {
    "SessionStart": Moment.START,
    "UserPromptSubmit": Moment.PROMPT,
    "Stop": Moment.TURN_END,
    "PreCompact": Moment.COMPACTION,
    # A turn that the user interrupts has no Stop, so the last one would be lost without this.
    "SessionEnd": Moment.END,
}
CLAUDE_CODE = Host(
    _claude_code_files,
    _SHARED_EVENTS,
    "Start a new Claude Code session to use it.",
    powershell=False,
)
CODEX = Host(
    _codex_files,
    _SHARED_EVENTS | {"Interrupt": Moment.END},
    "Start Codex, and trust the new hooks under /hooks. Until then it skips them.",
    servers_key="mcp_servers",
)
CURSOR = Host(
    _cursor_files,
    {
        "sessionStart": Moment.START,
        "beforeSubmitPrompt": Moment.PROMPT,
        "stop": Moment.TURN_END,
        "preCompact": Moment.COMPACTION,
        "sessionEnd": Moment.END,
    },
    "Open a new chat in Cursor to use it.",
    project="${workspaceFolder}",
    grouped=False,
)
HOSTS = {"claude-code": CLAUDE_CODE, "codex": CODEX, "cursor": CURSOR}


# What a host sends to a hook, and the answer that it expects.

_MOMENTS = {**CODEX.events, **CURSOR.events}


class Event(NamedTuple):
    name: str
    moment: Moment
    session: str
    folder: Path
    transcript: Path | None
    prompt: str
    resumed: bool = False  # at a start: the conversation still holds what it was given before

    @property
    def host(self) -> Host:
        if self.is_cursors:
            return CURSOR
        return CODEX if self.transcript and _is_codex_s(self.transcript) else CLAUDE_CODE

    @property
    def is_cursors(self) -> bool:
        return self.name in CURSOR.events

    def reply(self, context: str, warning: str = "") -> str:
        """JSON that has the host add `context` to the conversation, and show `warning`."""
        if not self.is_cursors:
            output = {"hookEventName": self.name, "additionalContext": context}
            shown = {"systemMessage": warning} if warning else {}
            return json.dumps({"hookSpecificOutput": output, **shown})
        going_on = {"continue": True} if self.moment is Moment.PROMPT else {}
        return json.dumps({**going_on, "additional_context": context})


def read_event(data: bytes) -> Event | None:
    """None for an event that is none of a memory's business. Raises `ValueError`."""
    try:
        payload = json.loads(data)
    except ValueError as error:
        raise ValueError(f"stdin is not a hook's JSON ({error}).") from None
    name = _text(payload, "hook_event_name") if isinstance(payload, dict) else ""
    if not name:
        raise ValueError("the JSON on stdin has no hook_event_name.")
    # A sub-agent's events have its parent's session, whose context they do not change.
    if name not in _MOMENTS or payload.get("agent_id"):
        return None
    session = _text(payload, "conversation_id") or _text(payload, "session_id")
    if not session:
        raise ValueError("the event has no session_id.")
    transcript = _text(payload, "transcript_path")
    return Event(
        name,
        _MOMENTS[name],
        session,
        _project_folder(payload),
        _path(transcript) if transcript else None,
        _text(payload, "prompt"),
        resumed=_text(payload, "source") == "resume",
    )


def warn(text: str) -> None:
    """One line on stderr, which hosts keep in their logs."""
    line = "".join(c if c.isprintable() else " " for c in text)
    print(f"continuum hook: {line}", file=sys.stderr)


def native(path: str, platform: str = sys.platform) -> str:
    """On Windows, Cursor writes `C:/Users` as `/c:/Users`, and Git Bash as `/c/Users`."""
    return re.sub(r"^/([A-Za-z]):?(?:/|$)", r"\1:/", path) if platform == "win32" else path


def _path(text: str) -> Path:
    return Path(native(text)).expanduser().absolute()


def _text(payload: Mapping[str, Any], name: str) -> str:
    value = payload.get(name)
    return value if isinstance(value, str) else ""


def _is_codex_s(transcript: Path) -> bool:
    return transcript.name.startswith("rollout-")


def _project_folder(payload: Mapping[str, Any]) -> Path:
    """Never this process's own folder: Cursor runs a user's hooks in one place for all projects."""
    roots = payload.get("workspace_roots")
    if isinstance(roots, list) and roots and isinstance(roots[0], str):
        return _path(roots[0])
    if not _text(payload, "cwd"):
        raise ValueError("the event names no project: it has no cwd or workspace_roots.")
    # Claude Code's `cwd` follows the agent's `cd`, into another repository for example. A Codex
    # that was started from Claude Code inherits the variable, and may have no transcript.
    opened, transcript = os.environ.get("CLAUDE_PROJECT_DIR"), _text(payload, "transcript_path")
    if opened and transcript and not _is_codex_s(_path(transcript)):
        return _path(opened)
    return _path(payload["cwd"])
