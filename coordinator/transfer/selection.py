"""Which part of a file an import takes, and where one that came from outside may write."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from continuum import InvalidInput
from continuum.formats.backup.lines import Counters, GraphPart, Observed
from continuum.formats.backup.reader import Item, Saved, written_by
from continuum.formats.files import BadFile, NeedsOption
from continuum.formats.notes import Note

# Where an import that came from outside may write.


class Bounds(NamedTuple):
    """None means any. A file that reaches past them is refused before anything is written.

    `session` gives the name under which a session that the file names is stored.
    """

    namespace: str | None = None
    profile: str | None = None
    session: Callable[[str], str] = str

    def check_note(self, path: Path, note: Note) -> None:
        """A note that names no namespace or profile goes to the importer's own."""
        if note.namespace:
            self.check_namespace(path, note.line, note.namespace)
        self.check_profile(path, note.line, note.profile)

    def check_profile(self, path: Path, line: int | None, profile: str | None) -> None:
        if profile and self.profile not in (None, profile):
            cause = f"this names the profile {profile!r}, and the import is for another."
            raise BadFile(path, line, cause)

    def check_namespace(self, path: Path, line: int | None, namespace: str) -> None:
        if self.namespace not in (None, namespace):
            cause = f"this names the namespace {namespace!r}, and the import is for another."
            raise NeedsOption(path, line, cause, "other_namespaces")

    def check_restore(self, path: Path) -> None:
        """An export sets things that reach across profiles, such as cycles and what quotes what."""
        if self.profile is not None:
            raise BadFile(path, None, "an export cannot be restored on behalf of one profile.")


ANYWHERE = Bounds()


# The part of a file that an import takes, when it is told one namespace or profile.

_NAMED = 10


class Selection(NamedTuple):
    """It takes what an export with the same `namespace` and `profile` would have written."""

    namespace: str | None = None
    profile: str | None = None

    def takes(self, namespace: str | None, profile: str | None) -> bool:
        """What names no owner goes to the importing view."""
        pairs = ((self.namespace, namespace), (self.profile, profile))
        return all(not wanted or not named or wanted == named for wanted, named in pairs)

    def of(self, item: Item) -> Item | None:
        namespace = item.stack[0].namespace if isinstance(item, Saved) else item.namespace
        if self.namespace not in (None, namespace):
            return None
        if self.profile is None:
            return item
        if isinstance(item, Counters):
            return item.of_profile(self.profile)
        if isinstance(item, Observed):
            return item if item.profile == self.profile else None
        if isinstance(item, GraphPart):
            return item if _viewer(item) in ("", self.profile) else None
        return item if written_by(item.stack, self.profile) else None

    def found_nothing(self, namespaces: Collection[str], profiles: Collection[str]) -> InvalidInput:
        asked = [f"the {field} {name!r}" for field, name in self._asdict().items() if name]
        whose = f", and the profiles {_listed(profiles)}" if profiles and self.profile else ""
        return InvalidInput(
            f"Nothing to import is of {' and '.join(asked)}. Entries go back where they came from, "
            f"and these are from the namespaces {_listed(namespaces)}{whose}."
        )


EVERYTHING = Selection()


def _listed(names: Collection[str]) -> str:
    more = " and more" if len(names) > _NAMED else ""
    return ", ".join(map(repr, sorted(names)[:_NAMED])) + more


def _viewer(part: GraphPart) -> str:
    """The one profile that sees it, or nothing for all. An edge that lacks an end is skipped."""
    item = part.item
    if item["type"] == "node":
        return "" if item["scope"] == "shared" else str(item["profile"])
    return str(item.get("owner", ""))
