"""The process of one hook call. Whatever goes wrong, it says so on stderr and exits with 0.

Hosts take exit code 2, the usual one for bad input, as an order to block the user's prompt. And the
user waits for this process, so it skips the command line's parser and Python's slow shutdown.
"""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import NoReturn

from coordinator.apps.agents import command_lines
from coordinator.apps.agents.bookmarks import Unstored
from coordinator.apps.agents.hosts import DEADLINES, Event, Moment, read_event, warn
from coordinator.apps.cli.store import Store

_READING_SECONDS = 5


def stores_from(arguments: Sequence[str]) -> tuple[Store, str | None]:
    """The shared options, as `--url FILE` or `--url=FILE`, and the value of `--local`."""
    names = {f"--{field.name.replace('_', '-')}": field.name for field in fields(Store)}
    names["--local"] = "local"
    chosen = {}
    rest = iter(arguments)
    for argument in rest:
        flag, joined, value = argument.partition("=")
        if flag not in names:
            raise ValueError(f"it takes only these options: {', '.join(names)}.")
        chosen[names[flag]] = value if joined else next(rest, "")
    local = chosen.pop("local", None)
    return Store(**chosen), local


def run(chosen_stores: Callable[[], tuple[Store, str | None]]) -> NoReturn:
    started = time.monotonic()
    # A hook multiplies only small matrices. Further threads would spin while it starts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        watchdog = _watchdog(_READING_SECONDS, "no event came on stdin")
        event = read_event(sys.stdin.buffer.read())
        watchdog.cancel()
        if event is not None:
            if event.moment is Moment.PROMPT:
                gc.disable()  # nearly all that it makes lives to its end, which is near
            seconds = DEADLINES[event.moment]
            _watchdog(started + seconds - time.monotonic(), f"it took over {seconds:g} seconds")
            _answer(event, *chosen_stores())
    except BaseException as error:
        _leave(str(error) or type(error).__name__)
    _leave(None)


def _answer(event: Event, store: Store, local: str | None) -> None:
    # A host runs both the user's hooks and the project's. Only one may answer.
    if not store.server and command_lines.has_team_hooks(event.host, event.folder):
        return
    # Before the slow imports, which on a busy machine may take all the time that there is.
    if event.moment not in (Moment.START, Moment.PROMPT) and event.transcript is not None:
        Unstored(event.session, event.transcript, event.folder).note(store)
    import asyncio

    from coordinator.apps.agents.hook import Hook

    # Not `asyncio.run`, which would wait for the work that the hook has given up on.
    asyncio.new_event_loop().run_until_complete(Hook(event, store, local).answer())


def _watchdog(seconds: float, cause: str) -> threading.Timer:
    """Ending the process is safe at any point: a write lands whole or not at all."""
    timer = threading.Timer(seconds, _leave, [cause])
    timer.daemon = True
    timer.start()
    return timer


def _leave(failure: str | None) -> NoReturn:
    try:
        if failure is not None:
            warn(f"gave up, and the agent goes on: {failure}")
        sys.stderr.flush()
    finally:
        os._exit(0)
