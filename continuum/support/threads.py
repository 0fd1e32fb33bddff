"""Threads that still work while the interpreter exits, and threads that it need not wait for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

# A thread pool that still does its work while the interpreter exits.

P = ParamSpec("P")
R = TypeVar("R")


class Threads(ThreadPoolExecutor):
    """Python stops every pool when the main thread ends, before `atexit` hooks run.

    A memory may still have to be closed then, so work is done in the caller's own thread.
    """

    _ended_by_owner = False

    def submit(self, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        try:
            return super().submit(work, *args, **kwargs)
        except RuntimeError as refusal:
            if self._ended_by_owner or "shutdown" not in str(refusal):
                raise
        done: Future[R] = Future()
        try:
            done.set_result(work(*args, **kwargs))
        except Exception as error:  # it reaches the caller through the future
            done.set_exception(error)
        return done

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._ended_by_owner = True
        super().shutdown(wait, cancel_futures=cancel_futures)


# Work that may hang, and must not keep the process from exiting.

T = TypeVar("T")


def in_daemon_thread(work: Callable[[], T]) -> Future[T]:
    """Start `work` in a thread of its own. A pool's threads would be waited for at exit."""
    finished: Future[T] = Future()
    finished.set_running_or_notify_cancel()

    def run() -> None:
        try:
            finished.set_result(work())
        except BaseException as error:
            finished.set_exception(error)

    threading.Thread(target=run, name="continuum-fetch", daemon=True).start()
    return finished
