"""How a command ends when it cannot do its work: one line on stderr, and an exit code."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from coordinator.apps.cli import output


class Code(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    CONFLICT = 4
    UNAVAILABLE = 5
    INTERRUPTED = 130
    PIPE_CLOSED = 141


@contextmanager
def reported() -> Iterator[None]:
    """Anything but a `ContinuumError` or an `OSError` is a bug, and keeps its traceback."""
    try:
        yield
        sys.stdout.flush()  # a closed pipe or a full disk shows here, not at exit
    except (KeyboardInterrupt, typer.Abort):  # the second is Ctrl-C or Ctrl-D at a question
        raise typer.Exit(Code.INTERRUPTED) from None
    except BrokenPipeError:
        _drop_unwritten_output()
        raise typer.Exit(Code.PIPE_CLOSED) from None
    except OSError as error:
        cause = error.strerror or str(error)
        output.error(cause if error.filename is None else f"{error.filename}: {cause}")
        try:
            sys.stdout.flush()
        except OSError:
            _drop_unwritten_output()
        mistaken = error.filename is not None and isinstance(error, _WRONG_PATH)
        raise typer.Exit(Code.BAD_INPUT if mistaken else Code.FAILED) from None
    except Exception as error:
        if (code := _code_of(error)) is None:
            raise
        output.error(str(error))
        raise typer.Exit(code) from None


_WRONG_PATH = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError)


def _code_of(error: Exception) -> Code | None:
    import continuum

    codes = (
        (continuum.NotFound, Code.NOT_FOUND),
        (continuum.InvalidInput, Code.BAD_INPUT),
        (continuum.Conflict, Code.CONFLICT),
        (continuum.TierUnavailable, Code.UNAVAILABLE),
        (continuum.ContinuumError, Code.FAILED),
    )
    return next((code for kind, code in codes if isinstance(error, kind)), None)


def _drop_unwritten_output() -> None:
    """Or Python would try again at exit, and print the failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def not_found(*keys: str) -> Exception:
    from continuum import NotFound

    return NotFound(f"There is no entry with the key {' or '.join(map(repr, keys))}.")
