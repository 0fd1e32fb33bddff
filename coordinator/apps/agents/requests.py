"""Prompts that ask for a rule to be kept beyond their project, or beyond their author.

Only what a person typed at the start of a prompt counts. So no file, tool or script can write into
other projects, or speak to the team.
"""

import re
from typing import TYPE_CHECKING, NamedTuple

from continuum.text.sameness import restates, subject_stems
from continuum.text.sentences import sentences_of
from coordinator.apps.agents.bookmarks import digest

if TYPE_CHECKING:
    from continuum import ContinuumMemory

_REQUEST = re.compile(
    r"\s*(?:please,? )?remember (?:this |that )?"
    r"(?:(?P<team>for (?:the|my|our) (?:whole )?team)|everywhere|globally"
    r"|(?:for|in|across) (?:all|every) (?:of )?(?:my )?projects?)(?: that |[ \t]*[:,][ \t]*)"
    # The rest of the line, or if that is empty, the paragraph below it.
    r"(?P<rule>\S.*|\s*\n[ \t]*\S.*(?:\n[ \t]*\S.*)*)",
    re.IGNORECASE,
)
_LONGEST = 4000  # characters


class Request(NamedTuple):
    """`rest` is what the prompt says after the rule."""

    rule: str
    for_team: bool
    rest: str

    @property
    def name(self) -> str:
        return digest(f"{self.for_team} {' '.join(self.rule.split())}")

    @property
    def refusal(self) -> str | None:
        """Why it may not be stored, if so."""
        from coordinator.extraction.privacy import Privacy
        from coordinator.extraction.secrets import credential_in

        if len(self.rule) > _LONGEST:
            return f"it is over {_LONGEST:,} characters"
        # "Don't store this" on a later line is about the whole prompt.
        if not Privacy().of_user(f"{self.rule}\n{self.rest}").startswith(f"{self.rule}\n"):
            return "it holds text that is marked as private, or as not to be stored"
        return "it holds a credential" if credential_in(self.rule) else None

    def without_rule(self, reply: str) -> str:
        """What a reply says about the `rest`. If there is none, all of it is about the rule."""
        if not self.rest:
            return ""
        stems = subject_stems(self.rule)
        telling = stems - subject_stems(self.rest)
        return "".join(
            sentence
            for sentence in sentences_of(reply)
            if telling.isdisjoint(subject_stems(sentence)) and not restates(sentence, stems)
        ).strip()

    async def store(self, memory: "ContinuumMemory") -> None:
        """`memory` is the project's for the team's rule, and otherwise the namespace `user`."""
        named = self.for_team and memory.profile != "default"
        await memory.remember(
            self.rule,
            kind="preference",
            scope="shared" if self.for_team else "persistent",
            author=memory.profile if named else "user",
        )


def request_in(typed: str) -> Request | None:
    found = _REQUEST.match(typed)
    if found is None:
        return None
    return Request(found["rule"].strip(), bool(found["team"]), typed[found.end() :].strip())
