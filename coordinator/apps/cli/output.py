"""All that a command prints. Data goes to stdout and talk to stderr, and text is never markup."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from coordinator.apps.display import count, line, safe

if TYPE_CHECKING:
    from rich.console import Console

__all__ = [
    "aside",
    "bar",
    "confirm",
    "console",
    "count",
    "document",
    "error",
    "interruptible",
    "json",
    "json_text",
    "line",
    "note",
    "pairs",
    "prepare_streams",
    "progress",
    "safe",
    "say",
    "table",
]

_QUICK = 0.5  # seconds within which a progress bar would only flicker
_NOT_ASCII = re.compile(r"[^\x00-\x7e]")
_STEERING = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def prepare_streams() -> None:
    """Text that the terminal's encoding lacks is spelled out, rather than ending the command."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whatever started the command
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115, PTH123
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def console(*, stderr: bool = False) -> "Console":
    """For Rich's own layouts. Pass stored text through `safe` or `line` first."""
    from rich.console import Console

    class Quiet(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # Rich would exit here, without closing the store

    return Quiet(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str | None = None, *, stderr: bool = False) -> None:
    """Print a line, unwrapped. `style` is a Rich style, used on a terminal only."""
    stream = sys.stderr if stderr else sys.stdout
    if style and stream.isatty():
        console(stderr=stderr).print(safe(text), style=style, soft_wrap=True)
    else:
        print(safe(text), file=stream, flush=True)


def note(text: str, style: str | None = "dim") -> None:
    """A remark for the person, which a pipe does not get."""
    say(text, style, stderr=True)


def aside(text: str) -> None:
    """A remark that only a person at a terminal gets, since it would be noise in a log."""
    if sys.stderr.isatty():
        note(text)


def error(text: str) -> None:
    note(f"continuum: {text}", "red")


def document(text: str) -> None:
    """Part of a file's content: exact UTF-8 into a pipe or a file, and safe on a terminal."""
    if sys.stdout.isatty():
        sys.stdout.write(safe(text))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())


def json(value: object) -> None:
    """Print dataclasses, entries, enums, times and plain values as one JSON document."""
    print(json_text(value, indent=2 if sys.stdout.isatty() else 0))


def json_text(value: object, indent: int = 0) -> str:
    """Escapes keep it exact for a parser, and harmless on a terminal of any encoding."""
    from json import dumps

    import msgspec

    data = msgspec.json.encode(value, enc_hook=_plain)
    text = (msgspec.json.format(data, indent=indent) if indent else data).decode()
    return (_STEERING if _unicode() else _NOT_ASCII).sub(lambda match: dumps(match[0])[1:-1], text)


def _unicode() -> bool:
    return (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"


def bar(share: float, width: int) -> str:
    return ("■" if _unicode() else "#") * max(1, round(share * width))


def _plain(value: object) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__fspath__"):
        return safe(str(value))
    raise NotImplementedError(f"JSON cannot hold a {type(value).__name__}.")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns on a terminal. A pipe gets one line a row, with tabs between the cells."""
    if not sys.stdout.isatty():
        print("\t".join(headings))
        for row in rows:
            print("\t".join(map(_cell, row)))
        return
    from rich.table import Column, Table

    listed = list(rows)
    columns = [
        Column(heading, overflow="fold", justify="right" if _numeric(listed, n) else "left")
        for n, heading in enumerate(headings)
    ]
    grid = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for row in listed:
        grid.add_row(*map(_cell, row))
    console().print(grid)


def pairs(facts: Iterable[tuple[str, object]]) -> None:
    """Labels and their values, one to a line."""
    listed = [(label, _cell(value)) for label, value in facts]
    width = max((len(label) for label, _ in listed), default=0)
    if not sys.stdout.isatty():
        for label, value in listed:
            print(f"{label:<{width}}  {value}")
        return
    from rich.table import Column, Table

    grid = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for row in listed:
        grid.add_row(*row)
    console().print(grid)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    return "" if value is None else line(str(value))


def _numeric(rows: Sequence[Sequence[object]], column: int) -> bool:
    return bool(rows) and all(isinstance(row[column], int | float) for row in rows)


def confirm(question: str, *, yes: bool) -> None:
    """Return only if the person agrees. A script, which cannot be asked, must pass `--yes`."""
    if yes:
        return
    from continuum import ContinuumError, InvalidInput

    if not sys.stdin.isatty():
        raise InvalidInput(f"{question} There is no terminal to ask on: pass --yes to go ahead.")
    with interruptible():
        agreed = typer.confirm(line(question), err=True)
    if not agreed:
        raise ContinuumError("Nothing was changed.")


@contextmanager
def interruptible() -> Iterator[None]:
    """asyncio answers Ctrl-C by cancelling a task, which a blocked read would never notice."""
    import signal
    import threading

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function of (done, total). A bar shows on a terminal, while slow work lasts."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from threading import Timer

    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[tally]}"),
        TimeElapsedColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(line(label), total=None, tally="")

    def advance(done: int, total: int | None) -> None:
        tally = f"{done:,}" if total is None else f"{done:,} of {total:,}"
        bar.update(task, completed=done, total=total, tally=tally)

    (patience := Timer(_QUICK, bar.start)).start()
    try:
        yield advance
    finally:
        patience.cancel()
        patience.join()
        if bar.live.is_started:
            bar.stop()
