"""A speaker's repair of their own slip, as in "I live in Dover. Sorry, I mean Deal." Pure.

A repair is applied only where exactly one place fits it. A guess would invent a fact.
"""

import re
from collections.abc import Sequence

from continuum.text.sentences import Range

_LONGEST = 350  # characters of a sentence that is searched for the slip
_REPAIR = re.compile(
    r"(?i)(?:\A|[,;\u2014-] *)(?:(?:sorry|oops|no|wait|actually|er+|um+|typo)\W+)*"
    r"(?:(?<=\W)i mean\b|i meant?(?: to say)?\b(?!,)|make that\b|scratch that\b|or rather\b"
    r"|correction:|no,? wait\b|wait,? no\b|(?:sorry|oops),(?= \w+[.!]*\Z))"
    r"(?! (?:it|that|this)[.!]*\Z)\W*(?P<value>.+?)"
    r"(?:,? not (?P<wrong>\w.*?)|,? sorry)?[.!]*\Z"
)
# A repair that stands alone, which "my son is" and "my parents" do not.
_CLAUSE = re.compile(
    r"(?i)(?:(?:i|we|always|never|the \w+ is)\b|(?:my|our) \S+ \S+).* "
    r"(?!(?:am|is|are|was|were|do|does|did|has|have|to|too|not|\w+n.t)\Z)\S+\Z"
)
_WORD = re.compile(
    r"(?P<number>\d(?:[.,:]?\d)*|(?:one|two|three|four|five|six|seven|eight|nine|ten)\b)"
    r"|(?P<name>(?!(?:I|We|My|Our|The|Always|Never|Please|Use)\b)[A-Z][\w-]*(?: [A-Z][\w-]+)*)"
    r"|(?P<article>an?\b)|(?P<aside>(?:typo|\w+ly)\b)|(?P<plural>[\w-]+[^\Ws]s\b)|\w[\w'\u2019-]*"
)
# After these words, a sentence that ends with one more has named only one thing.
_BARE = re.compile(r"(?i)(?:i|we)(?:.m|.re| am| are)?(?: \w+)?(?: (?:to|in|at|on|an?))? ")
_REACH = 3  # the sentences before a repair, of which it may mean any


def _places(sentence: str, value: str) -> list[Range]:
    """Where the value fits: words of the same shapes, of which a phrase must repeat one."""
    words, new = [*_WORD.finditer(sentence)], [*_WORD.finditer(value)]
    places = []
    for first in range(len(words) - len(new) + 1 if new else 0):
        pairs = [*zip(words[first : first + len(new)], new, strict=True)]
        is_tied = len(new) == 1 or any(a[0] == b[0] or a["article"] for a, b in pairs)
        if is_tied and all(a.lastgroup == b.lastgroup for a, b in pairs):
            places.append((pairs[0][0].start(), pairs[-1][0].end()))
    return places


def _with_value(sentence: str, value: str, wrong: str | None) -> str | None:
    """The sentence as its speaker corrected it. None if it is unclear which words are meant."""
    core, word = sentence.rstrip(".! "), _WORD.fullmatch(value)
    places = _places(core, wrong or value)
    if wrong:
        places = [(a, b) for a, b in places if core[a:b] == wrong]
    elif word and word["name"]:
        places = [(a, b) for a, b in places if b == len(core) and len(places) == 1]
    elif not word and (last := value.rpartition(" ")[2]).islower():
        # "to shellfish" must not replace half of "to tree nuts".
        if any(a == 0 or not (b == len(core) or core.endswith(last, 0, b)) for a, b in places):
            return None
    elif word and not word["number"]:
        places = [(a, b) for a, b in places if b == len(core) and _BARE.fullmatch(core, 0, a)]
    return f"{core[: places[0][0]]}{value}{core[places[0][1] :]}." if len(places) == 1 else None


def repaired(sentences: Sequence[str]) -> tuple[list[str], set[str]]:
    """The sentences with their repairs applied. A repair alone is left out.

    Returns:
        The sentences, and those of them that an unclear repair may have taken back.
    """
    kept: list[str] = []
    doubted: set[str] = set()
    for sentence in sentences:
        repair = _REPAIR.search(sentence) if len(sentence) <= 2 * _LONGEST else None
        if repair is None:
            kept.append(sentence)
            continue
        value, wrong, lead = repair["value"], repair["wrong"], sentence[: repair.start()]
        *earlier, mistaken = [lead] if lead else kept[-_REACH:] or [""]
        if not lead:
            del kept[-1:]
        if _CLAUSE.match(value):
            kept.append(f"{value}.")
            continue
        rivals = [each for each in earlier if _places(each[:_LONGEST], value)]
        fixed = None if len(mistaken) > _LONGEST else _with_value(mistaken, value, wrong)
        if fixed is None or mistaken in doubted or (rivals and not wrong):
            doubted.update([*rivals, fixed := mistaken])
        kept += filter(None, [fixed])
    return kept, doubted
