"""What an import, an export, a sync or a compression did."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from coordinator.promotion.report import Moved

# Called with how many entries are done, and how many there are if that is known.
Progress = Callable[[int, int | None], None]


@dataclass(frozen=True, slots=True)
class ImportedFile:
    """`kinds` counts all that the file holds, whether it was new or not.

    `remarks` say what of the file was left out, and why. `encoding` is the codec that the
    file was read with.
    """

    path: Path
    format: str
    kinds: Mapping[str, int]
    added: int
    remarks: tuple[str, ...] = ()
    encoding: str = "utf-8"


@dataclass(frozen=True, slots=True)
class ImportReport:
    """With `dry_run`, what would have happened.

    `existing` entries were already there. `differing` counts those of them whose key now holds
    another text, which was kept. `expired` entries of an export had outlived their TTL. `graph`
    counts the nodes, edges and links that were added. `left_out` entries are of another
    namespace or profile than the one that was asked for. `skip_reasons` has one for each of the
    `skipped` files and folders.
    """

    added: int
    existing: int
    differing: int
    expired: int
    graph: int
    namespaces: tuple[str, ...]
    files: tuple[ImportedFile, ...]
    skipped: tuple[Path, ...]
    dry_run: bool
    left_out: int = 0
    skip_reasons: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ExportReport:
    """`degraded` names what was out of reach, such as Redis, whose drafts are then missing."""

    format: str
    entries: int
    graph: int
    namespaces: tuple[str, ...]
    degraded: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SyncReport:
    """The keys of the entries that the file's edits touched. `original` is a first sync's copy."""

    added: tuple[str, ...]
    changed: tuple[str, ...]
    cooled: tuple[str, ...]
    rewritten: bool
    original: Path | None


@dataclass(frozen=True, slots=True)
class CompressReport:
    archive: Path | None
    archived: int
    moves: tuple[Moved, ...]
