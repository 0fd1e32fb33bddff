"""What hooks remember between their processes, in small files that hold no text.

Each matter has a file of its own, because the hooks of one conversation may finish the work of
another while that one is running.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from coordinator.apps.cli.store import Store

_KEPT_SECONDS = 30 * 86400


def digest(data: bytes | str) -> str:
    raw = data.encode(errors="replace") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()[:16]


def _folder() -> Path:
    return user_cache_path("continuum", appauthor=False) / "hooks"


def _name_of(store: Store) -> str:
    chosen = store.arguments()
    url = store.url or os.environ.get("CONTINUUM_URL")
    return digest(repr((url, chosen["profile"], store.namespace)))


def remove_old() -> None:
    for path in _folder().glob("*"):
        with suppress(FileNotFoundError):  # another hook removed it first
            if path.is_file() and path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()


class Note:
    """A JSON object in a file. One that is missing or damaged reads as empty."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def update(self, **values: object) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f"draft.{os.getpid()}")
        draft.write_text(json.dumps(self.read() | values))
        draft.replace(self.path)


def asked(request: str) -> Note:
    """It exists once a hook has taken the request with this digest from a prompt.

    It is no one conversation's and is never removed, since a fork copies a transcript of any age.
    """
    return Note(_folder() / "requests" / request)


class Bookmark:
    """The notes of one conversation.

    Attributes:
        shown: A digest of each of the `lines` of context that it holds, and whether it has been
            `compacted`. Without it, some lines are shown again.
        place: How far its transcript is stored, and where in it secrets and private text were
            `told`. Without it, the transcript is read again, which stores nothing twice.
        requests: By its digest, whether each request to remember has been carried out.
    """

    def __init__(self, store: Store, session: str) -> None:
        name = f"{_name_of(store)}-{digest(session)}"
        self.shown = Note(_folder() / f"{name}.shown")
        self.place = Note(_folder() / f"{name}.place")
        self.requests = Note(_folder() / f"{name}.requests")


class Unstored(NamedTuple):
    """A transcript that may have lines which the store lacks.

    A hook notes one before it does anything that can fail, and removes the note once the lines are
    stored. So if the store is down or time runs out, a later hook finds the work.
    """

    session: str
    transcript: Path
    folder: Path

    def note(self, store: Store) -> None:
        # A new file each time, so that a hook which removes the notes it has seen leaves this one.
        name = f"{_name_of(store)}-{time.time_ns()}-{os.getpid()}.unstored"
        Note(_folder() / name).update(**{f: str(value) for f, value in self._asdict().items()})


def unstored(store: Store) -> dict[Unstored, list[Path]]:
    """Oldest first, each with the files of its notes."""
    found: dict[Unstored, list[Path]] = {}
    for path in sorted(_folder().glob(f"{_name_of(store)}-*.unstored")):
        if saved := Note(path).read():
            work = Unstored(saved["session"], Path(saved["transcript"]), Path(saved["folder"]))
            found.setdefault(work, []).append(path)
    return found
