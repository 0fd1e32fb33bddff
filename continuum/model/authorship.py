"""Who created an entry and who edited it, which decides what an erasure takes.

A durable entry's earlier versions are in its history, each with its own writer. So a record names
only its creator, and the editors of this one version whom `profile` and `session` do not show.
"""

from msgspec.structs import replace

from continuum.model.record import Record, Viewpoint, Writer

# Past this many, a draft notes only new profiles, and no more sessions.
_MOST_EDITORS = 32


def succeeding(old: Record, new: Record) -> Record:
    """`new` as the next version of `old`, whose creator it keeps."""
    creator = None if old.created_by == new.writer else old.created_by
    return new if creator == new.creator else replace(new, creator=creator)


def restating(old: Record, new: Record) -> Record:
    """`new` says just what `old` does, so it is still the work of those who wrote `old`."""
    return replace(
        new, profile=old.profile, session=old.session, creator=old.creator, editors=old.editors
    )


def edited(old: Record, new: Record, editor: Viewpoint) -> Record:
    """`new`, which `editor` made from `old`. Pass `old` as it is stored, in its own tier."""
    hand = Writer(editor.profile, editor.session)
    if new.content != old.content:
        new = replace(new, profile=editor.profile, session=editor.session, round=editor.round)
    # A draft leaves no history, so the next version has to name those who wrote it.
    writers = [] if old.durable else [*old.editors, old.writer]
    if said(new) != said(old):
        writers.append(hand)
    return succeeding(old, replace(new, editors=_others(writers, new.writer)))


def next_author(old: Record, profile: str) -> str | None:
    """The author of another text in this one's place. One profile must not sign for another."""
    return profile if old.author == old.profile else old.author


def following(cause: Record, new: Record) -> Record:
    """`new`, which changed only because `cause` did, and so is the work of the same hands."""
    return replace(new, editors=_others([*cause.editors, cause.writer], new.writer))


def _others(writers: list[Writer], writer: Writer) -> tuple[Writer, ...]:
    others = [each for each in dict.fromkeys(writers) if each != writer]
    later = (Writer(each.profile, None) for each in others[_MOST_EDITORS:])
    return (*others[:_MOST_EDITORS], *dict.fromkeys(later))


def said(record: Record) -> tuple[object, ...]:
    """What makes a version worth keeping in history."""
    return record.content, record.kind, record.tags, record.metadata, record.author
