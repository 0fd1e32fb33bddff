"""Help in sections. It is plain text, since importing Rich's layouts would double its time."""

import re
from collections import defaultdict
from enum import StrEnum
from typing import Any

from typer.core import TyperCommand, TyperGroup


class Section(StrEnum):
    """Where `--help` lists a command."""

    ENTRIES = "Entries"
    MARKS = "Heat and standing"
    PROMPTS = "Prompts"
    UPKEEP = "Upkeep"
    FILES = "Files and graph"
    APPS = "Apps and services"


_NOISE = re.compile(r"; x>=[01](?=\])|  \[x>=[01]\]")  # nobody expects a negative count
_METAVARS = {"str": "TEXT", "int": "N", "float": "NUMBER", "path": "PATH"}
_TYPE = re.compile(rf"<(?:list\[)?({'|'.join(_METAVARS)})(?:\]| range)?>")
_Rows = defaultdict[str, list[tuple[str, str]]]


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if each.param_type_name == "argument")
        return ["[OPTIONS]", *map(_argument, arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write(formatter, _parameters(self, ctx))


class Group(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: _Rows = defaultdict(list, {section: [] for section in Section})
        width = max(map(len, self.commands), default=0)
        for name, command in self.commands.items():
            if not command.hidden:
                row = name.ljust(width), command.get_short_help_str(200)
                sections[_panel(command) or "Commands"].append(row)
        _write(formatter, sections | _parameters(self, ctx))


def _panel(item: object) -> str | None:
    panel = getattr(item, "rich_help_panel", None)
    return panel if isinstance(panel, str) else None


def _argument(parameter: Any) -> str:
    name: str = (parameter.metavar or parameter.name).upper().strip("[].")
    shown = name if parameter.required else f"[{name}]"
    return f"{shown}..." if parameter.nargs == -1 else shown


def _option(spelling: str) -> str:
    """Typer names the Python type of a value that has no metavar."""
    return _TYPE.sub(lambda match: _METAVARS[match[1]], spelling)


def _parameters(command: TyperCommand | TyperGroup, context: Any) -> _Rows:
    sections: _Rows = defaultdict(list, {"Arguments": [], "Options": []})
    for parameter in command.get_params(context):
        if (row := parameter.get_help_record(context)) is not None:
            if parameter.param_type_name == "argument":
                sections["Arguments"].append((_argument(parameter), _NOISE.sub("", row[1])))
            else:
                sections[_panel(parameter) or "Options"].append(
                    (_option(row[0]), _NOISE.sub("", row[1]))
                )
    return sections


def _write(formatter: Any, sections: _Rows) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
