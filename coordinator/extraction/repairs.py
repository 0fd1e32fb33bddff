"""A speaker's repair of their own slip, as in "I live in Dover. Sorry, I mean Deal." Pure.

Only a name or a number is put in, where exactly one place fits it. A guess would invent a fact.
"""

import re
from collections.abc import Sequence

_LONGEST = 700  # characters of a sentence that is searched for a repair or a slip
_REPAIR = re.compile(
    r"(?i)(?:\A|[,;\u2014-] ?)(?P<regret>(?:sorry|oops|no|wait|actually|er+|um+|typo)\W{1,4}){0,4}"
    r"(?:(?P<means>(?<=\W)i mean,|i meant?\b(?: to (?:say|type|write)\b)?+(?= ))"
    r"(?!(?<=meant) (?:to \w+ \w|no |what ))|make that\b|scratch that\b|or rather\b|correction:"
    r"|no,? wait\b|wait,? no\b|(?P<bare>sorry|oops),(?= \w+\Z))"
    r"(?! (?:it|that|this)(?:,|\Z))\W*+(?P<value>.*?)(?:,? not (?P<wrong>\w.*)|,? sorry)?\Z"
)
_STRESS = re.compile(r"(?i)(?:really|seriously|honestly|literally|truly|ever|(?:it|that) \w+ly)\b")
# A repair that stands alone, which "my son is" and "my parents" do not.
_CLAUSE = re.compile(
    r"(?i)(?:(?:i|we|always|never|the \w+ is)\b|(?:my|our) \S+ \S+).* "
    r"(?!(?:am|is|are|was|were|do|does|did|has|have|to|too|not|\w+n.t)\Z)\S+\Z"
)
_SLOT = re.compile(
    r"\b(?:(?P<number>\d(?:[.,:]?\d)*|(?:one|two|three|four|five|six|seven|eight|nine|ten)\b)"
    r"|(?P<name>(?!(?:I|We|My|Our|The|Always|Never|Please|Use)\b)[A-Z][\w-]*+(?: [A-Z][\w-]+)*+))"
)
_SHAPE = re.compile(rf"{_SLOT.pattern}|(?P<plural>\w\w[^\Wsui]s\b)")
# Words after which a name may be another's than it seems, or may need another article.
_UNSURE = re.compile(r"(?i)\A(?:my|our) (?!.* is (?:called )?\Z)|\ban? \Z")
_NEXT_CLAUSE = re.compile(r"[,;]|\b(?:and|but|so)\b")


def _with_value(sentence: str, value: str, wrong: str | None) -> str | None:
    """The sentence as its speaker corrected it. None if it is unclear which words are meant."""
    core, new = sentence.rstrip(".! "), _SLOT.search(value)
    if new is None or len(core) > _LONGEST or new[0].isupper():  # capitals may only stress a word
        return None
    before, after = value[: new.start()], value[new.end() :]
    places = [
        old
        for old in _SLOT.finditer(core)
        if old.lastgroup == new.lastgroup and wrong in (None, old[0], before + old[0] + after)
        if core.endswith(before, 0, old.start()) and core.startswith(after, old.end())
    ]
    if len(places) != 1 or (places[0][0] in ("1", "one")) != (new[0] in ("1", "one")):
        return None
    head, tail = core[: places[0].start()], core[places[0].end() :]
    is_unsure = _NEXT_CLAUSE.search(tail) if new["number"] else tail or _UNSURE.search(head)
    return None if is_unsure and not (before or after or wrong) else f"{head}{new[0]}{tail}."


def _shapes(text: str) -> set[str | None]:
    return {word.lastgroup for word in _SHAPE.finditer(text, 0, _LONGEST)}


def repaired(sentences: Sequence[str]) -> tuple[list[str], set[str]]:
    """The sentences with their repairs applied, and those that an unclear repair takes back."""
    kept: list[str] = []
    doubted: set[str] = set()
    for sentence in sentences:
        repair = _REPAIR.search(sentence.rstrip(".! ")) if len(sentence) <= _LONGEST else None
        if repair is None:
            kept.append(sentence)
            continue
        value, lead = repair["value"], sentence[: repair.start()]
        mistaken = lead or (kept.pop() if kept else "")
        # "Never use emojis. I mean never." only stresses what it said.
        repeats = value.isalpha() and value.lower() in mistaken[:_LONGEST].lower().split()[:2]
        if repair["means"] and not repair["regret"] and (repeats or _STRESS.match(value)):
            kept.append(sentence if lead else mistaken)
            continue
        fixed = f"{value}." if _CLAUSE.match(value) else None
        # "Sorry, Claude" is an apology, or a repair of a name. Only a number is surely a repair.
        if not (fixed or mistaken in doubted or (repair["bare"] and not value.isdigit())):
            fixed = _with_value(mistaken, value, repair["wrong"])
        if fixed is None:
            # With no word like its own there, an apology may be for a sentence further back.
            shape = _shapes(value) - _shapes(mistaken) if repair["regret"] else set()
            doubted.update([mistaken], (each for each in kept[-2:] if shape & _shapes(each)))
        kept += filter(None, [fixed or mistaken])
    return kept, doubted
