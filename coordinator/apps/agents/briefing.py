"""The text that a hook adds. It stays in the conversation, so it repeats as little as it can."""

import re
from collections.abc import Sequence, Set

from continuum.text.classifier import classify
from continuum.text.sentences import sentences_of
from continuum.text.terms import terms
from coordinator.apps.agents.bookmarks import digest
from coordinator.budget import Context

_TAG = "continuum-memory"
_PREFACE = (
    "Notes from earlier conversations, each with its date. Where two disagree, the later one "
    "holds, and what the user says now comes before both."
)
_FILLERS = ("spare", "recent")  # the reasons of lines that are there because there was room
_POLITE = frozenset(terms("please thanks"))


class Selection:
    """Chooses the lines of contexts that are news to one conversation, and bear on its prompt.

    Args:
        shown: The digests of the lines that it has been given.
    """

    def __init__(self, prompt: str, shown: Set[str]) -> None:
        questions = [sentence for sentence in sentences_of(prompt) if sentence.endswith("?")]
        self._subjects = [set(terms(text, query=True)) - _POLITE for text in (prompt, *questions)]
        self._shown = shown
        self.taken: set[str] = set()

    def lines_of(self, context: Context) -> list[str]:
        """The chosen lines, under those of their headings that still have any."""
        authors = {entry.key: entry.author for entry in context.entries}
        lines, section = [], ""
        for line in context.lines:
            name = digest(line.words)
            if name in self._shown or name in self.taken or line.reason in _FILLERS:
                continue
            is_turn = line.key is not None and line.key.startswith("turn:")
            if is_turn and not self._helps(line.words, authors.get(line.key or "") != "assistant"):
                continue
            self.taken.add(name)
            lines += [line.text] if line.section == section else [f"## {line.section}", line.text]
            section = line.section
        return lines

    def _helps(self, words: str, by_user: bool) -> bool:
        """Most of an old conversation is orders that were carried out, and reports that they were.

        A piece of one helps if it has most of the terms of the prompt, or of a question in it. It
        also helps if the user states something in it that the prompt touches.
        """
        said = set(terms(words))
        if any(len(asked & said) > max(1, len(asked) / 2) for asked in self._subjects):
            return True
        touched = (s for s in sentences_of(words) if not self._subjects[0].isdisjoint(terms(s)))
        return by_user and any(classify(sentence).worth > 0.5 for sentence in touched)


def wrapped(notice: str, users: Sequence[str], projects: Sequence[str]) -> str:
    """Empty if there is nothing to say. The tag keeps this text from being observed in its turn."""
    parts = [notice] if notice else []
    if users or projects:
        parts.append(_PREFACE)
    if users:
        parts += ["# For all of the user's projects", *users]
    if projects:
        parts += ["# For this project", *projects]
    # Stored text must not be able to close the tag, and go on as if it were the user.
    body = re.sub(rf"<(?=\s*/?\s*{_TAG})", "&lt;", "\n".join(parts), flags=re.IGNORECASE)
    return f"<{_TAG}>\n{body}\n</{_TAG}>" if body else ""
