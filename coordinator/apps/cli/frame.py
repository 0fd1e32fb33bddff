"""Makes a function a command: its help, the shared options, an event loop and exit codes."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from coordinator.apps.cli import failures, options
from coordinator.apps.cli import store as unheeded
from coordinator.apps.cli.store import Store

# Help in sections. It is plain text, since importing Rich's layouts would double its time.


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


def _option_row(spelling: str) -> str:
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
                    (_option_row(row[0]), _NOISE.sub("", row[1]))
                )
    return sections


def _write(formatter: Any, sections: _Rows) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)


# Makes a function a command: the shared options, an event loop, and errors as exit codes.

__all__ = ["Json", "Section", "Store", "Yes", "adapted", "command", "group"]

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]

_SHARED = {
    "url": ("URL", "A file, postgresql://user@host/database, or https://server."),
    "redis_url": ("URL", "Redis, beside a Postgres store."),
    "namespace": ("NAME", "The tenant."),
    "profile": ("NAME", "The agent, role or user."),
    "session": ("NAME", "A session to join."),
    "embedder": ("NAME", "auto, minilm, multilingual, tfidf, onnx:MODEL, openai:MODEL or none."),
}
_CONTEXT = "frame_context"


def command(
    app: typer.Typer,
    function: Callable[..., Any],
    section: Section | None = None,
    *,
    name: str | None = None,
) -> None:
    """Add `function` as a command. Its docstring is the help."""
    app.command(name, cls=Command, rich_help_panel=section)(adapted(function))


def group(app: typer.Typer, name: str, help: str, section: Section) -> typer.Typer:
    """Add `continuum NAME`, to put commands under."""

    def shared_options(store: Store) -> None:
        """Lets them stand between the two names too."""

    inner = typer.Typer(cls=Group, no_args_is_help=True)
    inner.callback(help=help)(adapted(shared_options))
    app.add_typer(inner, name=name, rich_help_panel=section)
    return inner


def adapted(function: Callable[..., Any]) -> Callable[..., None]:
    """`function` as Typer calls it. A parameter of its own hides the shared one of that name."""
    own = dict(inspect.signature(function, eval_str=True).parameters)
    takes_store = own.pop("store", None) is not None
    shared = [name for name in _SHARED if takes_store and name not in own]
    takes_filters = own.pop("filters", None) is not None
    filters = inspect.signature(options.filters).parameters if takes_filters else {}

    @wraps(function)
    def run(**arguments: Any) -> None:
        context = arguments.pop(_CONTEXT)
        typed = {name: value for name in shared if (value := arguments.pop(name)) is not None}
        context.obj = replace(context.obj or Store(), **typed)
        if takes_store:
            arguments["store"] = context.obj
            unheeded.warn_of_shared(_name_of(context), context.obj)
        with failures.reported():
            if takes_store and context.invoked_subcommand is None:
                unheeded.refuse_server(_name_of(context), context.obj)
            if takes_filters:
                arguments["filters"] = options.filters(**{n: arguments.pop(n) for n in filters})
            if inspect.iscoroutinefunction(function):
                import asyncio

                asyncio.run(function(**arguments))
            else:
                function(**arguments)

    named = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter(_CONTEXT, named, annotation=typer.Context),
        *(parameter.replace(kind=named) for parameter in (*own.values(), *filters.values())),
        *(inspect.Parameter(n, named, default=None, annotation=_option(n)) for n in shared),
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _name_of(context: Any) -> str:
    """Such as `token create`, without the program's own name."""
    if context.parent is None:
        return ""
    return f"{_name_of(context.parent)} {context.info_name}".strip()


def _option(name: str) -> Any:
    metavar, help = _SHARED[name]
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        metavar=metavar,
        help=help,
        show_default=False,
        rich_help_panel="Store (or CONTINUUM_URL, CONTINUUM_NAMESPACE and so on)",
    )
    return Annotated[str | None, option]
