"""Tells where a reply only takes note of a finding, or promises to heed it. English only."""

from continuum.text.patterns import lazily
from continuum.text.sameness import restates, subject_stems

_LONGEST = 400  # characters of a sentence
_NOTED_WORDS = 2  # the most of its own in a clause that takes note
_PROMISED_WORDS = 4  # the same in one that promises
_JOINT = lazily(r"(?<=[,;:\u2014])\s+|\s+(?=(?:and|but|so|because)\b)|(?<=\u2014)")
_NOTES = lazily(
    r"(?i)\b(?:thank(?:s| you) for (?:letting me know|telling me|sharing|mentioning)"
    r"|good to know|sure thing|^noted that"
    r"|i(?:.ve| have) (?:noted|made a note|recorded|saved that|updated my memory)"
    r"|(?:to|in) (?:my )?memory)\b"
)
_PROMISES = lazily(r"(?i)\b(?:i.ll|i will|i won.t|i.m going to|^and (?:will|won.t))\b")
# A promise is about every later answer, and not about the task at hand, if it has such words.
_LASTING = lazily(
    r"(?i)\b(?:remember(?! to\b)|in mind|into account|from now on|(?:going|moving) forward"
    r"|(?<!\ba )future|accordingly|suggestions|recommendations|only (?:suggest|recommend))\b"
)
_FROM_NOW = lazily(r"(?i)\b(?:from now on|(?:going|moving) forward)\b")
_HEEDS = lazily(r"(?i)\b(?:avoid|only|won.t|stick|steer|skip|leave|tailor|careful)\b")
# "I'll keep in mind that Postgres lacks it" states something, and not about the user.
_STATES = lazily(r"(?i)\b(?:remember|mind|noted?|know|account) that (?!you|we\b|for\b|when\b)\w")
_DETAIL = lazily(r"\w*\d\w*|`[^`]+`|(?<=[a-z,] )[A-Z][a-z]\w*")  # a number, code, or a name


def acknowledged(sentence: str, finding: str, *, follows: bool) -> int:
    """How many of a sentence's first characters acknowledge the finding, and say nothing else.

    `follows` says that the sentence before it restated the finding.
    """
    if len(sentence) > _LONGEST or not any(
        p.search(sentence) for p in (_NOTES, _PROMISES, _LASTING)
    ):
        return 0
    stems, said = subject_stems(finding), set[str]()
    is_lasting = bool(_LASTING.search(sentence))
    length, is_promise, is_restated, has_heeded = 0, False, False, False
    for end in sorted({*(joint.end() for joint in _JOINT.finditer(sentence)), len(sentence)}):
        clause = sentence[length:end]
        words = _LASTING.sub("", _NOTES.sub("", clause))
        own, heeds = subject_stems(words), bool(_HEEDS.search(clause))
        continues = is_promise and clause.startswith("and ") and (heeds or _LASTING.search(clause))
        is_promise = bool(continues or _PROMISES.search(clause))
        if _STATES.search(clause):
            most = 0
        elif is_promise and (is_lasting or (is_restated and heeds)):
            most = _PROMISED_WORDS
        elif _NOTES.search(clause):
            most = _NOTED_WORDS
        else:
            most = 1 if _FROM_NOW.search(clause) else 0
        if len(own - stems) > most or subject_stems(" ".join(_DETAIL.findall(clause))) - stems:
            break
        length, said = end, said | (own & stems)
        is_restated = is_restated or restates(words, stems)
        has_heeded = has_heeded or most > 0
    is_about_it = (follows and is_lasting) or (bool(said) and 2 * len(said) >= len(stems))
    return length if has_heeded and is_about_it else 0
