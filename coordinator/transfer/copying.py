"""An import that puts one namespace's entries into another."""

from pathlib import Path

from msgspec.structs import replace

from continuum.formats.backup.reader import Item, Saved
from continuum.formats.files import BadFile
from continuum.formats.notes import Note
from continuum.model import debates
from continuum.model.record import Record

_RELIED_ON = "relied_ids"  # in the metadata of a debate's record


class Copying:
    """Gives what a file holds the namespace `into`.

    Entries refer to one another by ids, which are hashes that take in the namespace. So `survey`
    must see all of an export before `item` can translate those.
    """

    def __init__(self, into: str) -> None:
        self._into = into
        self._origin: str | None = None
        self._ids: dict[str, str] = {}

    def note(self, path: Path, note: Note) -> Note:
        if note.namespace:
            self._admit(path, note.line, note.namespace)
        return replace(note, namespace=self._into)

    def survey(self, path: Path, item: Item) -> None:
        if isinstance(item, Saved):
            top = item.stack[0]
            self._admit(path, None, top.namespace)
            self._ids[top.id] = replace(top, namespace=self._into).id
        else:
            self._admit(path, None, item.namespace)

    def item(self, item: Item) -> Item:
        if isinstance(item, Saved):
            return Saved(tuple(map(self._record, item.stack)), tuple(map(self._record, item.past)))
        return replace(item, namespace=self._into)

    def _admit(self, path: Path, line: int | None, namespace: str) -> None:
        """Two tenants in one namespace would read each other's entries."""
        self._origin = self._origin or namespace
        if namespace != self._origin:
            cause = (
                f"this holds the namespaces {self._origin!r} and {namespace!r}, and only one can "
                "be copied into another."
            )
            raise BadFile(path, line, cause)

    def _record(self, record: Record) -> Record:
        ids, metadata = self._ids, record.metadata
        sources = tuple(replace(each, id=ids.get(each.id, each.id)) for each in record.sources)
        if metadata and debates.debate_id_of(record) and isinstance(metadata.get(_RELIED_ON), list):
            relied = [ids.get(str(each), each) for each in metadata[_RELIED_ON]]
            metadata = metadata | {_RELIED_ON: relied}
        return replace(record, namespace=self._into, sources=sources, metadata=metadata)
