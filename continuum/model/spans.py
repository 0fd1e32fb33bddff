"""Where a finding's words stand in a turn. This is worked out once, when the turn is stored."""

import re

from continuum.model.acknowledgements import acknowledged
from continuum.text.sameness import restates, subject_stems
from continuum.text.sentences import Range, sentence_ranges

_CLAUSE = re.compile(r"(?:[^,;:—]|[,;:](?!\s))+[,;:—]?\s*")
_AGAINST = re.compile(r"(?i)\W*(?:do not|don.t|never|avoid)\b")
_NEGATIVE = re.compile(r"(?i)\b(?:no|not|never|avoid|stop)\b|n.t\b")


def verbatim(text: str, words: str) -> list[Range]:
    """Where a text has these very words: each time as whole sentences, or else once inside one."""
    core = r"\s+".join(map(re.escape, words.strip().rstrip(".!").split()))
    if not core:
        return []
    found = [m.span() for m in re.finditer(rf"(?i)(?<!\w){core}(?!\w)[.!,;]*[ \t]*\n?", text)]
    bounds = {edge for sentence in sentence_ranges(text) for edge in sentence}
    whole = [(start, end) for start, end in found if start in bounds and end in bounds]
    return whole or found[:1]


def origin(text: str, finding: str) -> list[Range]:
    """The part of a message that a finding was drawn from.

    A finding in other words stands for the sentences that are most like it, and for the whole
    message if none is.
    """
    if found := verbatim(text, finding):
        return found
    stems = subject_stems(finding)
    shared = {(a, b): len(stems & subject_stems(text[a:b])) for a, b in sentence_ranges(text)}
    most = max(shared.values(), default=0)
    best = [sentence for sentence, count in shared.items() if count == most]
    # The next sentence may give the rest, as "Sorry, I mean Deal" does.
    rest = stems - subject_stems(" ".join(text[a:b] for a, b in best))
    return best + [
        (a, b) for a, b in shared if a == best[-1][1] and rest & subject_stems(text[a:b])
    ]


def restatements(reply: str, finding: str) -> list[Range]:
    """The sentences of a reply that restate a finding. Of one that says more, only that clause."""
    stems, found = subject_stems(finding), list[Range]()
    for start, end in sentence_ranges(reply):
        sentence = reply[start:end]
        follows = bool(found) and found[-1][1] == start
        advises_against = _AGAINST.match(sentence) and not _NEGATIVE.search(finding)
        if advises_against or not (follows or stems & subject_stems(sentence)):
            continue
        if restates(sentence, stems):
            found.append((start, end))
            continue
        if length := acknowledged(sentence, finding, follows=follows):
            found.append((start, start + length))
        for clause in _CLAUSE.finditer(reply, start + length, end):
            # One word of it is enough for a whole sentence, but in a clause it may be a heading.
            if len(stems & subject_stems(clause[0])) > 1 and restates(clause[0], stems):
                found.append(clause.span())
    return found
