"""The shell commands of a transcript, and how they ended."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

# A shell command is known by its program and subcommand. Its other words may be private.
_SUBCOMMANDED = "git|npm|pnpm|yarn|cargo|go|make|docker|kubectl|uv|pip|poetry|gh|terraform|just"
_PROGRAM = re.compile(
    r"(?:cd [^&;]{1,300}(?:&&|;) *)?(?:\w+=[^\s'\"]* +)*(?:sudo +)?(?:(?:ba|z)?sh -l?c +)?"
    rf"(?:[\w.~/-]*/)?((?:{_SUBCOMMANDED})(?: run)? [a-z][a-z-]*|python3? -m [a-z_.]+|[a-z][\w.-]*)"
    r"(?:\s|$)"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:?|Process exited with code) (-?\d+)", re.MULTILINE)
_EXIT_FIELD = re.compile(r'"exit_code": ?(-?\d+)')
_STILL_RUNNING = re.compile(r"^(?:Process running with|Command running in background)", re.M)

DECLINED = "the user declined it"
NOT_INSTALLED = "command not found"
OTHER = "it failed"
# Why a command could not do its job at all. An entry gets our wording, never the tool's output.
_CAUSES = {
    DECLINED: r"\AThe user doesn't want to proceed|\Aexec command rejected by user",
    NOT_INSTALLED: r"command not found|sh: (?:\d+: )?\S+: not found|is not recognized as"
    r"|Failed to spawn",
    "a module is missing": r"No module named|Cannot find module",
    "no such script or target": r"[Mm]issing script|No rule to make target|Command \S+ not found"
    r"|does not contain recipe|no such command|is not a \w+ command|[Uu]nknown command",
    "an option is not known": r"(?i:(?:unknown|unrecognized|invalid|illegal|unexpected) "
    r"(?:option|flag|argument))",
    "the system's Python is managed": r"externally-managed-environment",
    "dependencies conflict": r"ERESOLVE",
    "permission denied": r"[Pp]ermission denied|EACCES",
}
_READ = 2000  # characters from each end of a command's output


class Command(NamedTuple):
    """`call` is the id that its `Outcome` has too."""

    call: str
    line: str


class Outcome(NamedTuple):
    """`failure` is None if the call succeeded."""

    call: str
    failure: str | None


def command_line(arguments: object) -> str | None:
    """What a tool call's arguments ask a shell to run, if anything."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):  # models do write broken arguments
            return None
    if not isinstance(arguments, Mapping):
        return None
    line = arguments.get("command") or arguments.get("cmd")
    if isinstance(line, list):
        through_shell = len(line) == 3 and line[1] in ("-c", "-lc", "-Command")
        line = str(line[2]) if through_shell else " ".join(map(str, line))
    return line.strip() if isinstance(line, str) else None


def program(line: str) -> str | None:
    """As `git commit` for `cd app && git commit -m x`."""
    match = _PROGRAM.match(line[:500])
    return match[1] if match else None


def outcome(call: object, output: str, *, is_error: bool = False) -> Outcome:
    """Claude Code flags a failure, and Codex writes the exit code into the output."""
    head, tail = output[:_READ], output[-_READ:]
    code = _EXIT_CODE.search(head[:200]) or _EXIT_FIELD.search(tail[-200:])
    failed = is_error or (code is not None and int(code[1]) != 0)
    causes = [cause for cause, sign in _CAUSES.items() if re.search(sign, f"{head}\n{tail}")]
    # A pipe hides the exit code of a program that is not there.
    hidden = len(output) < 300 and bool({DECLINED, NOT_INSTALLED}.intersection(causes))
    if failed or hidden:
        return Outcome(str(call), causes[0] if causes else OTHER)
    return Outcome(str(call), OTHER if _STILL_RUNNING.search(head[:200]) else None)


# Codex's model calls its tools from JavaScript, which it hands to the one tool `exec`. The log then
# has an event for each shell command that the script ran, with the command and its result.


def tools_of_script(script: str) -> list[str]:
    """The tools that a script calls, but for the shell, whose commands have their own events."""
    return [name for name in re.findall(r"\btools\.(\w+)\(", script) if name != "exec_command"]


def is_scripts_command(item: object) -> bool:
    """A command that the model called directly has such an event too, under that call's id."""
    if not isinstance(item, Mapping):
        return False
    return item.get("type") == "CommandExecution" and str(item.get("id")).startswith("exec-")


def outcome_of_script(event: Mapping[str, Any]) -> Outcome:
    if event.get("status") == "declined":
        return Outcome(event["id"], DECLINED)
    output = str(event.get("aggregated_output") or "")
    return outcome(event["id"], output, is_error=event.get("exit_code") != 0)
