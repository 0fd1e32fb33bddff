"""Adds Continuum's MCP entry and hooks to a coding agent's settings, or takes them out again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from continuum import Settings
from continuum.formats.files import BadFile
from coordinator.apps.agents.command_lines import is_ours, program, quoted
from coordinator.apps.agents.config_files import ConfigFile
from coordinator.apps.agents.hosts import CODEX, DEADLINES, Host, Moment

_SERVER = "continuum"
_GRACE_SECONDS = 5
# Codex gives a server only the variables that its entry names. Their values are never written.
_OWN_VARIABLES = """
    URL REDIS_URL TOKEN PROFILE EMBEDDER JUDGE_BASE_URL JUDGE_API_KEY MINILM_PATH MULTILINGUAL_PATH
"""
_OTHERS_VARIABLES = """
    OPENAI_API_KEY OPENAI_BASE_URL HF_HOME HF_HUB_CACHE HF_HUB_OFFLINE HF_ENDPOINT HF_TOKEN
    PGHOST PGPORT PGUSER PGDATABASE PGPASSWORD PGPASSFILE PGSERVICE PGSERVICEFILE PGSSLMODE
    PGSSLROOTCERT PGSSLCERT PGSSLKEY QDRANT_API_KEY CHROMA_API_KEY CHROMA_TENANT CHROMA_DATABASE
    HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR XDG_DATA_HOME XDG_CACHE_HOME
    OTEL_EXPORTER_OTLP_ENDPOINT OTEL_EXPORTER_OTLP_HEADERS
"""


class Plan(NamedTuple):
    """The two files, changed in memory only, and what the user should know."""

    files: tuple[ConfigFile, ConfigFile]
    warnings: list[str]


def plan(
    host: Host, project: Path | None, options: Sequence[str] | None, for_hooks: Sequence[str] = ()
) -> Plan:
    """Work out every change before any is saved, so that a bad file leaves both as they are.

    Args:
        project: The folder whose settings to change, or None for the user's.
        options: The store's options for both commands, or None to remove them.
        for_hooks: Further options that only the hooks take.
    """
    servers, hooks = map(ConfigFile, host.files(project))
    warnings = []
    if _has_foreign_server(servers, host):
        warnings.append(
            f"{servers.path} has an MCP server named {_SERVER} that setup did not write. It stays, "
            "and may use another store or namespace than the hooks."
        )
    elif options is None:
        _remove_server(servers, host)
    else:
        _add_server(servers, host, options)
    if options is None:
        _remove_hooks(hooks, host)
    else:
        _add_hooks(hooks, host, [*options, *for_hooks])
    return Plan((servers, hooks), warnings)


def _server(file: ConfigFile, host: Host) -> Any:
    return file.table(host.servers_key).get(_SERVER) if host.servers_key in file.settings else None


def _has_foreign_server(file: ConfigFile, host: Host) -> bool:
    server = _server(file, host)
    if server is None:
        return False
    arguments = server.get("args") if isinstance(server, Mapping) else None
    return not (isinstance(arguments, list) and "mcp" in arguments and "--project" in arguments)


def _add_server(file: ConfigFile, host: Host, options: Sequence[str]) -> None:
    command, *arguments = program()
    arguments += ["mcp", "--project", host.project, *options]
    entry: dict[str, Any] = {"command": command, "args": arguments}
    existing = _server(file, host)
    if host is CODEX:
        named = list((existing or {}).get("env_vars", []))
        entry["env_vars"] = named + [name for name in _variables() if name not in named]
    if existing is None:
        file.table(host.servers_key)[_SERVER] = (
            entry if host is CODEX else {"type": "stdio", **entry}
        )
    else:  # what the user has added to the entry, such as `env`, stays
        existing.update(entry)


def _variables() -> list[str]:
    """All that Continuum or its libraries may read, since the hooks see them all."""
    own = [*_OWN_VARIABLES.split(), *(setting.name.upper() for setting in fields(Settings))]
    return [*(f"CONTINUUM_{name}" for name in own), *_OTHERS_VARIABLES.split()]


def _remove_server(file: ConfigFile, host: Host) -> None:
    if _server(file, host) is not None:
        del file.table(host.servers_key)[_SERVER]
        if not file.settings.get(host.servers_key):
            file.settings.pop(host.servers_key, None)


def _listed(file: ConfigFile, event: str) -> list[Any]:
    listed = file.table("hooks").setdefault(event, [])
    if not isinstance(listed, list):
        raise BadFile(file.path, None, f"the hooks of {event} must be a list.")
    return listed


def _hook_lists(listed: list[Any], host: Host) -> list[list[Any]]:
    if not host.grouped:
        return [listed]
    groups = (group.get("hooks") for group in listed if isinstance(group, dict))
    return [hooks for hooks in groups if isinstance(hooks, list)]


def _add_hooks(file: ConfigFile, host: Host, options: Sequence[str]) -> None:
    command = quoted([*program(), "hook", *options], host)
    if not host.grouped:
        file.settings.setdefault("version", 1)
    for event, moment in host.events.items():
        listed = _listed(file, event)
        ours = [hook for hooks in _hook_lists(listed, host) for hook in hooks if is_ours(hook)]
        for hook in ours:
            hook["command"] = command
        if not ours:
            grace = 0 if moment is Moment.END else _GRACE_SECONDS  # Codex refuses more there
            hook = {"command": command, "timeout": math.ceil(DEADLINES[moment] + grace)}
            listed.append({"hooks": [{"type": "command", **hook}]} if host.grouped else hook)


def _remove_hooks(file: ConfigFile, host: Host) -> None:
    """A group, an event or a file that held nothing else goes too."""
    if "hooks" not in file.settings:
        return
    events = file.table("hooks")
    for event in [event for event in host.events if event in events]:
        listed = _listed(file, event)
        with_ours = [hooks for hooks in _hook_lists(listed, host) if any(map(is_ours, hooks))]
        for hooks in with_ours:
            hooks[:] = [hook for hook in hooks if not is_ours(hook)]
        if with_ours:
            listed[:] = [group for group in listed if group != {"hooks": []}]
        if with_ours and not listed:
            del events[event]
    if file.changed and not events:
        del file.settings["hooks"]
        if file.settings == {"version": 1}:
            file.settings.clear()
