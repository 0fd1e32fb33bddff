"""Whose memory a file holds, so that an import does not put several people's in one profile."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import groupby

from msgspec.structs import replace

from continuum.formats.documents import Object
from continuum.formats.notes import Note
from continuum.model.entry import Scope

_PAGE_TITLE = re.compile(r"# `(?P<namespace>.+?)` namespace, (?:`(?P<user>.+)` profile|shared) *")


def user_named(value: object) -> str | None:
    """A file's id for a person, which may be a number."""
    return None if value is None else str(value).strip() or None


def user_of(record: object) -> str | None:
    """The `user_id` of a JSON object, in any spelling."""
    return user_named(record.fields().get("userid")) if isinstance(record, Object) else None


def by_page(notes: Iterable[Note], text: str) -> list[list[Note]]:
    """A Markdown export has a titled page for each owner. Other Markdown is one page.

    Notes get their page's user. If the export has several owners, they go back to those.
    """
    lines = enumerate(text.split("\n"), 1)
    titles = {number: title for number, line in lines if (title := _PAGE_TITLE.fullmatch(line))}
    starts = list(titles)
    several_owners = len({title.groups() for title in titles.values()}) > 1
    several_namespaces = len({title["namespace"] for title in titles.values()}) > 1

    def owned(note: Note, title: re.Match[str]) -> Note:
        # Neither a title that is quoted in code, nor text under a later title, shares anything.
        is_under = note.metadata.get("section", "").startswith(title[0].strip("# ")[:200])
        return replace(
            note,
            namespace=title["namespace"] if several_namespaces else None,
            profile=title["user"] if several_owners else None,
            user=title["user"],
            scope=Scope.SHARED if is_under and not title["user"] else None,
        )

    return [
        [owned(note, titles[starts[place - 1]]) if place else note for note in page]
        for place, page in groupby(notes, lambda note: bisect_right(starts, note.line))
    ]
