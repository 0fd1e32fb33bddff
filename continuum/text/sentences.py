"""Splits a message into sentences, keeping every character.

It is made for chat. A line always ends a sentence, a sentence may start in lower case, and code and
quotations stay whole. Few words count as abbreviations: splitters for edited prose, such as
sentencex, take "no.", "ok." and "min." for ones, and so join an answer to the order after it.
"""

import re
from collections.abc import Iterator

Range = tuple[int, int]  # the start and the end of some characters, as in a slice

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FENCE = re.compile(r"[ \t]*(`{3,}+(?=[^`]*$)|~{3,})")
_LIST_NUMBER = re.compile(r"[\s>#*]*+\d{1,3}\.\s")
# Matches either a sentence's `end`, or something to step over because no sentence ends inside it.
# Every repeat is bounded or possessive, which keeps the scan linear.
_END_OR_SKIP = re.compile(
    r"""
    (?P<end>
        (?: "[^"]{1,300}+" | \u201c[^\u201c\u201d]{1,300}+\u201d )
        (?<=[.!?].) \s++ (?=[A-Z])                          # a quotation that ends the sentence
      | [.!?\u061f\u0964] ["'\u201d\u2019)\]*_]{0,4}+ \s++  # a mark, closing marks, and a space
      | [\u3002\uff01\uff1f]++ [\u300d\u300f\u201d\uff09]* \s*+  # Chinese and Japanese need none
    )
    | `[^`]{1,300}+`
    | (?<!\w) "[^"]{1,300}+" | \u201c[^\u201c\u201d]{1,300}+\u201d
    | \b (?: Dr | Mrs? | Ms | Prof | [Ee]\.g | [Ii]\.e | vs | cf | approx | incl ) \.
    | (?: \b etc | \b [A-Za-z]\.[A-Za-z] | \.\. ) \. (?=[ ][a-z])  # only if the sentence runs on
    """,
    re.VERBOSE,
)


def sentence_ranges(text: str) -> Iterator[Range]:
    """Each sentence's range, in order and with no gaps, in time linear in the text's length.

    A sentence includes its list marker, and the spaces and line break that follow it. An empty
    line is a range of its own, and so is each line of fenced code.
    """
    fence = ""
    for line in _LINE.finditer(text):
        start, end = line.span()
        if fence:
            if line[0].lstrip().startswith(fence):
                fence = ""
        elif opening := _FENCE.match(line[0]):
            fence = opening[1]
        else:
            number = _LIST_NUMBER.match(text, start, end)
            for match in _END_OR_SKIP.finditer(text, number.end() if number else start, end):
                if match["end"] and match.end() < end:
                    yield start, match.end()
                    start = match.end()
        yield start, end


def sentences_of(text: str) -> list[str]:
    """The sentences as strings, which join up to the text again."""
    return [text[start:end] for start, end in sentence_ranges(text)]
