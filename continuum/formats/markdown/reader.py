"""Reads Markdown as notes: items, the rows of tables, and notes on single decisions."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from continuum.formats import values
from continuum.formats.files import located
from continuum.formats.markdown import chat, statuses, wording, writer
from continuum.formats.markdown.blanks import is_blank, without_scripts
from continuum.formats.markdown.headings import closes, heading_in, kind_named, negates, topic_of
from continuum.formats.markdown.outline import (
    Block,
    Section,
    front_matter,
    item_text,
    items,
    outline,
)
from continuum.formats.markdown.wording import DONE, is_placeholder, leading_id, unmarked
from continuum.formats.notes import Note
from continuum.formats.values import words
from continuum.model import retirement
from continuum.model.entry import Heat, Kind
from continuum.model.errors import InvalidInput

_ORDINALS = frozenset({"", "no", "nr", "n", "num", "number"})
_AUTHORS = frozenset({"author", "by", "decided by", "made by", "who"})
_DROPPED = frozenset({"wont fix", "wontfix", "wont do", "cancelled", "canceled", "obsolete"})
_DATES = frozenset({"date", "when", "decided", "added"})

_NUMBER = r"(?:\d+ )*"
_DECIDES = re.compile(
    rf"{_NUMBER}(?:the |our |final |proposed |architect\w+ )?decision(?: (?:outcome|made|taken"
    r"|summary|statement|and \w+|rationale))?|what we (?:decided|chose)"
    rf"|{_NUMBER}(?:chosen|selected) (?:option|approach|solution|design|alternative)\b.*"
)
_CONCLUDES = re.compile(
    rf"{_NUMBER}(?:the |our |final )?(?:outcome|recommendation|recommended \w+|resolution|verdict"
    r"|conclusion)"
)
_WEIGHS = re.compile(
    rf"{_NUMBER}(?:(?:\w+ ){{0,2}}(?:options|alternatives)\b.*|(?:option|alternative) \w{{1,2}}\b.*"
    r"|(?:approaches|candidates|solutions) (?:considered|evaluated)|pros|cons|pros (?:and )?cons.*"
    r"|(?:rejected|considered|why not)\b.*)"
)
_EXPLAINS = re.compile(
    rf"{_NUMBER}(?:(?:context|background|problem|rationale|motivation)\b.*|decision drivers"
    r"|(?:\w+ )?consequences|trade ?offs|implications|more information|links|references)"
)
_PICKED = re.compile(r"(?<!not )\b(?:chosen|selected|accepted|adopted)\b")
_NAMES_A_DECISION = re.compile(r"\b(?:adr|decision)\b")
_STATUS = re.compile(r"^[-*_ |]*status[*_ ]*[:|][*_ ]*([^\n|]+)", re.I | re.M)
_FIELD = re.compile(r"[-*_ ]*[\w ]{1,30}[*_]*:|\||---")

_OPEN_ENDED = frozenset({Kind.BLOCKER, Kind.THREAD, Kind.QUESTION})
# Sections of these kinds list things, so the prose around their lists is only commentary.
_LISTED = _OPEN_ENDED | {Kind.DECISION, Kind.LESSON, Kind.ROLE_STATE}
_RECORD_FIELDS = frozenset(
    {"status", "date", "context", "decision", "rationale", "reason", "why", "consequences"}
    | {"alternatives", "impact", "problem", "solution", "cause", "fix", "lesson", "owner"}
    | {"implications", "workaround", "implementation details"}
)
_NOTE_TYPES = {"feedback": Kind.CORRECTION, "user": Kind.FACT, "project": Kind.FACT}

_EMPHASISED = re.compile(r"([*_])(?!\1).*\1", re.S)
_BOLD = re.compile(r"\W{0,4}(\*\*|__)[^*\n]+\1:?")
_OWN_FOOTER = re.compile(
    r"^[_*]Not shown: (?:[\d,]+ hot, )?[\d,]+ warm and [\d,]+ cold entries\.[_*] *$", re.M
)
_ESCAPED_START = re.compile(r"^(\d*)\\(?=[-+*_#><`~\[.)])")
_ONE_ADR = re.compile(r"\W*ADR[- _]?\d+(?![\d+]|\s*(?:[-\u2013]|to)\s*(?:ADR|\d+\W*$)).*", re.I)
_CONTENTS_LINE = re.compile(r"(?:[-+*\d.\s]*+\[[^\[\]\n]+\]\(#[^()\s]*\))+")
_TAGGED = re.compile(
    r"decisions?|lessons?(?: learned)?|blockers?|to ?do|(?:open )?questions?|preference|correction"
)
_DIRECTIVE = re.compile(
    r"(?:\d+ )*(?:we )?(?:use(?! cases?\b| of\b)|adopt|choose|chose|prefer|drop|migrate|replace"
    r"|(?:keep|switch|move|deploy|store|run|stop) \w+"  # "Store layout" is only a title
    r"|always|never|dont|do not)(?: \w+)+"
)
_POINTS_BELOW = re.compile(r"\b(?:do|doing|use|this|these|following|in mind|again)$")
_HEADINGS_NAMED = 5
_LOG_LINE = re.compile(r"\[?\d{4}-\d\d-\d\d|\*\*[^*]+(?::\*\*|\*\*:)")


def cells(row: str) -> list[str]:
    """Split here, since a parser drops the cells that an unescaped bar pushes past the header."""
    inner = re.sub(r"^\||(?<!\\)\|$", "", row.strip())
    inner = re.sub(r"`[^`]*`", lambda code: re.sub(r"(?<!\\)\|", r"\\|", code[0]), inner)
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]


def row_note(header: list[str], row: str, kind: Kind, line: int) -> Note | None:
    """Reads as "ID: first cell — Column: cell; Column: cell". None for a row with nothing in it."""
    found = cells(row)
    names = [name.strip("*_ ") for name in header] + [""] * len(found)
    pairs = list(zip(names, found, strict=False))
    if words(names[0]) in _ORDINALS and found[0].rstrip(".").isdigit() and len(found) > 1:
        del pairs[0]  # a row's number is its position, which must not be part of its identity
    if all(is_placeholder(cell) for _, cell in pairs):
        return None
    pairs = [(name, cell) for name, cell in pairs if cell.strip("-\u2013\u2014 ")]
    author = _take(pairs, _AUTHORS)
    date = _take(pairs, _DATES) if kind in (Kind.DECISION, Kind.LESSON) else None
    first = pairs[0][1].strip("*_`~ ")
    label = first if len(pairs) > 1 and leading_id(first) == first else None
    crossed = unmarked(pairs[0][1])[1]
    if label:
        del pairs[0]
        if all(is_placeholder(cell) for _, cell in pairs):
            return None
    main, struck = unmarked(pairs[0][1])
    # A template may have a status or a priority filled in. More than a word explains the blank.
    if is_blank(main) and all(is_blank(cell) or " " not in cell for _, cell in pairs):
        return None
    rest = "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs[1:])
    done = any(words(name) in statuses.FIELDS and _is_over(kind, cell) for name, cell in pairs)
    return Note(
        (f"{label}: " if label else "") + main + (f" — {rest}" if rest else ""),
        kind,
        line,
        label=label or leading_id(main),
        author=author,
        metadata={"date": date} if date else {},
        occurred_at=_instant(date),
        resolved=crossed or struck or done,
    )


def _is_over(kind: Kind, status: str) -> bool:
    """A date or a version may follow, as in "Fixed in 2.1" and "Done (3 May)"."""
    said = re.sub(r" (?:(?:in|on|by) (?:\w+ )?)?v?\d.*", "", words(status))
    is_done = said in DONE or said in _DROPPED or status.strip("\ufe0f ") in ("✅", "✔", "☑")
    return is_done or statuses.is_overruled(kind, status)


def _take(pairs: list[tuple[str, str]], names: frozenset[str]) -> str | None:
    for pair in pairs:
        if words(pair[0]) in names and len(pairs) > 1 and len(pair[1]) <= 100:
            pairs.remove(pair)
            return pair[1]
    return None


def _instant(date: str | None) -> float | None:
    # "Init" and 01/02/2026 name no certain day. The metadata keeps them as written.
    with suppress(InvalidInput):
        return values.instant("date", date)
    return None


def is_deliberation(title: str) -> bool:
    """Whether a heading announces the options or the reasons, and not what was decided."""
    said = words(title[:200])
    is_talk = _WEIGHS.fullmatch(said) or _EXPLAINS.fullmatch(said)
    return bool(is_talk) and not _PICKED.search(said)


def weighs_options(note: Section) -> bool:
    return any(_WEIGHS.fullmatch(words(child.title[:200])) for child in note.children)


def outcome_of(note: Section) -> Section | None:
    """The section with the outcome, if `note` is about one decision."""
    titles = [words(child.title[:200]) for child in note.children]
    weighs = weighs_options(note)
    is_named = bool(_NAMES_A_DECISION.search(words(note.title[:200])))
    explains = any(map(_EXPLAINS.fullmatch, titles))
    heads = [words(re.split(r":| [-\u2013\u2014(]", x.title)[0]) for x in note.children]
    for pattern, fits in ((_DECIDES, weighs or explains), (_CONCLUDES, weighs or is_named)):
        found = [x for x, head in zip(note.children, heads, strict=True) if pattern.fullmatch(head)]
        # Several are the entries of a log, unless they are "Decision" and "Decision Outcome".
        if fits and found and len({words(x.title) for x in found}) == len(found) <= 2:
            return found[-1] if all(":" not in x.title for x in found[1:]) else None
    return None


def decision(note: Section, outcome: Section, status: str) -> Note:
    """The title and the outcome. `status` is from the front matter, if that has one."""
    own = Section("", 0, 0, source=outcome.source)
    kept = [child for child in outcome.children if not is_deliberation(child.title)]
    own.children = kept if own.body() or kept else outcome.children
    stated = outcome.title if re.search(r":| [-\u2013\u2014] ", outcome.title) else ""
    content = "\n".join(filter(None, [note.title, stated, own.body()]))
    label = wording.leading_id(note.title)
    decided = Note(content, Kind.DECISION, note.line or outcome.line, label=label)
    return statuses.with_status(decided, status or _status(note))


def _status(note: Section) -> str:
    for child in note.children:
        if words(child.title) == "status":
            return child.body().partition("\n")[0].strip("-*_ ")
    field = _STATUS.search("\n".join(note.source))
    return field[1].strip("*_ ") if field else ""


def background(note: Section, section: Section) -> Iterator[Note]:
    """A section as one entry under its headings, so that no option can pass for the decision."""
    is_only_fields = not section.title and all(map(_FIELD.match, filter(None, section.source)))
    is_written = bool(section.body()) and not is_blank(section.body())
    if is_written and not is_only_fields and words(section.title) != "status":
        heading = " > ".join(filter(None, [note.title, section.title]))
        content = f"{heading}\n{section.body()}"
        yield Note(content, Kind.OBSERVATION, section.line, Heat.COLD)


_NOTE_TYPES |= {"reference": Kind.FACT}


class _Place(NamedTuple):
    """What the headings above say about a block."""

    kind: Kind = Kind.OBSERVATION
    firm: bool = False
    closed: bool = False
    titles: tuple[str, ...] = ()
    warning: str = ""
    headed: bool = False  # whether a heading names the kind, and not just a label or the title

    def under(self, title: str, *, is_title: bool = False) -> "_Place":
        topic = topic_of(title)
        place = self._replace(titles=(*self.titles, title.strip("*_: ")[:200]))
        # The names in the title of Continuum's own Markdown are in backticks, and warn of nothing.
        if not is_title and not title.startswith("`") and negates(title):
            place = place._replace(warning=f"{place.titles[-1]}: ")
        if topic and (topic.firm or not self.firm):
            # A document's title is a weaker hint than any heading inside it.
            place = place._replace(kind=topic.kind, firm=topic.firm and not is_title, closed=False)
        if chat.is_section(title):  # no word of a turn may give it a kind
            place = place._replace(kind=Kind.OBSERVATION, firm=True, headed=True)
        if self.kind is Kind.DECISION and is_deliberation(title):
            # An option that was only weighed must not read like the one that was taken.
            warning = f"{place.titles[-1]}: "
            place = place._replace(kind=Kind.OBSERVATION, firm=True, headed=True, warning=warning)
        return place._replace(closed=place.closed or (closes(title) and not is_title))


def read_markdown(text: str, name: str, remarks: list[str] | None = None) -> list[Note]:
    """Every note in the order of the file, repeats included. `remarks` gets what is left out."""
    fields, text = front_matter(without_scripts(text))
    # An empty heading takes the footer's place, so that what was appended is in no section.
    root = outline(_OWN_FOOTER.sub("#", text), name)
    declared = fields.get("type") or fields.get("kind") or ""
    kind = _NOTE_TYPES.get(declared.lower()) or kind_named(declared)
    titled = len(root.children) == 1 and bool(root.children[0].children)
    only = root.children[0] if titled and not root.blocks else root
    # With no rejected option in it, a numbered record is best kept whole.
    is_plain_adr = _ONE_ADR.fullmatch(only.title) and not weighs_options(only)
    if kind and fields.keys() & {"name", "description"}:  # the file is a single memory
        whole = "\n".join(filter(None, [fields.get("description", "").strip("|>-"), root.body()]))
        notes = [Note(whole, kind, 1)] if whole else []
    elif not is_plain_adr and (outcome := outcome_of(only)):
        only.title = only.title or fields.get("title", "")
        notes = list(_decision_note(only, outcome, _Place(), fields.get("status", "")))
    else:
        notes = list(_section(root, _Place(kind or Kind.OBSERVATION), titled=titled))
    with located(name, 1):
        tags = values.tags(fields.get("tags"))
    if remarks is not None:
        remarks.extend(_left_out(root, notes))
    return [_started(replace(note, tags=tags)) for note in notes]


def _bare(section: Section) -> Iterator[Section]:
    """The headings that have nothing under them."""
    for child in section.children:
        yield from _bare(child) if child.blocks or child.children else [child]


def _left_out(root: Section, notes: list[Note]) -> Iterator[str]:
    """A bare heading may be a short note or an empty section, and only its writer can tell."""
    starts = {note.line for note in notes}
    kept = {line for note in notes for line in note.content.split("\n")}
    lost = [
        f"{each.title[:80]!r} (line {each.line})"
        for each in _bare(root)
        if each.line not in starts and f"**{each.title}**" not in kept
        if heading_in({"section": each.title}, "") and not is_blank(each.title)
    ]
    if lost:
        more = f" and {len(lost) - _HEADINGS_NAMED:,} more" if lost[_HEADINGS_NAMED:] else ""
        named = ", ".join(lost[:_HEADINGS_NAMED]) + more
        yield f"Left out headings with nothing under them: {named}. A list item would be kept."


def _started(note: Note) -> Note:
    """With the heat at which it starts. What an export lists as out of use stays out of use."""
    section = note.metadata.get("section", "").lower()
    if section.endswith(writer.RETRACTED):
        marks = {retirement.RETRACTED: "it was no longer true when it was exported"}
        return replace(note, heat=Heat.FORGOTTEN, metadata=note.metadata | marks)
    if section.endswith((writer.FORGOTTEN, writer.PASSING)):
        return replace(note, heat=Heat.FORGOTTEN)
    if section.endswith(writer.LONG_UNREAD):
        heading = {"section": note.metadata["section"][: -len(writer.LONG_UNREAD)]}
        return replace(note, heat=Heat.FORGOTTEN, disused=True, metadata=note.metadata | heading)
    return note if note.heat is Heat.COLD else replace(note, heat=Heat.HOT)


def _decision_note(note: Section, outcome: Section, place: _Place, status: str) -> Iterator[Note]:
    """One decision. Its reasons and rejected options start cold, where a search can find them."""
    if not is_blank(outcome.body()):
        yield _placed(decision(note, outcome, status), place)
    yield from background(note, Section("", 0, note.line, source=note.source))
    for child in note.children:
        topic = topic_of(child.title)
        if child is outcome:
            for part in filter(lambda part: is_deliberation(part.title), child.children):
                yield from background(note, part)
        elif topic and topic.firm and topic.kind is not Kind.DECISION:  # such as Open Questions
            yield from _section(child, _Place(titles=place.titles).under(child.title))
        else:
            yield from background(note, child)


def _section(section: Section, place: _Place, *, titled: bool = False) -> Iterator[Note]:
    yield from _blocks(section.blocks, place)
    for child in section.children:
        topic = topic_of(child.title)
        named = topic is not None and topic.firm
        is_title = titled and child.level == 1
        inner = place.under(child.title, is_title=is_title)
        if topic is not None and not is_title:
            inner = inner._replace(headed=True)
        if place.kind is Kind.ROLE_STATE and not named and not _groups_roles(child):
            yield from _role(child, place)
        elif weighs_options(child) and (outcome := outcome_of(child)):
            yield from _decision_note(child, outcome, place, "")
        elif place.kind is Kind.DECISION and is_deliberation(child.title):
            yield from background(section, child)
        elif _ONE_ADR.fullmatch(child.title):
            yield from _whole(child, place._replace(kind=Kind.DECISION))
        elif place.kind in _LISTED and not named and _is_record(child):
            yield from _whole(child, place)
        elif _is_named_record(child) and inner.kind in _LISTED:
            yield from _whole(child, inner)
        elif not child.blocks and not child.children and _is_statement(child.title, place):
            yield from _whole(child, place)
        else:
            yield from _section(child, inner)


def _is_statement(title: str, place: _Place) -> bool:
    """Whether a heading says something by itself, as "Use Postgres" does among decisions."""
    said = words(title[:200])
    if place.kind in (Kind.DECISION, Kind.LESSON) and _DIRECTIVE.fullmatch(said):
        return not _POINTS_BELOW.search(said)
    is_long = len(re.sub(r"\(.*\)", "", title[:200]).split()) > 5
    return (is_long or title.endswith((".", "?"))) and not topic_of(title)


def _groups_roles(section: Section) -> bool:
    return not section.blocks and any(each.children for each in section.children)


def _is_named_record(section: Section) -> bool:
    """As in "Decision 3: Use Postgres"."""
    pattern = r"\W*(?:decision|lesson|blocker|question)(?: #?\d+)?\s*[:\u2013\u2014-]\s+\w"
    return bool(re.match(pattern, section.title, re.I))


def _is_record(section: Section) -> bool:
    """Whether a subheading is itself one decision, lesson or the like, and not a group of them."""
    label = wording.leading_id(section.title)
    if label and re.match(rf"\W*{label}\W*[:\u2013\u2014-]\s+(?![A-Z]*\d)", section.title):
        return True
    blocks = [block for block in section.blocks if block.form != "rule"]
    names = [pair[0] for block in blocks if (pair := wording.field(block.text))]
    names += [child.title for child in section.children]
    known = [name for name in map(words, names) if name in _RECORD_FIELDS]
    if known and len(known) == len(set(known)) and 2 * len(known) >= len(names):
        return True
    forms = {block.form for block in blocks}
    if section.children or "prose" not in forms or forms & {"item", "row", "head"}:
        return False
    first = blocks[0].text
    return not (wording.is_placeholder(first) or wording.is_denial(first) or _is_aside(first))


def _is_aside(text: str) -> bool:
    return bool(_EMPHASISED.fullmatch(text)) or text[:1] + text[-1:] == "()"


def _whole(section: Section, place: _Place) -> Iterator[Note]:
    title, struck = wording.unmarked(re.sub(r"^\d{1,3}[.)]\s+", "", section.title))
    content = f"{title}\n{section.body()}".strip()
    closed = struck or (place.kind in _OPEN_ENDED and wording.says_closed(title))
    closed = closed or statuses.is_overruled(place.kind, _status(section))
    note = Note(content, place.kind, section.line, label=wording.leading_id(title), resolved=closed)
    if not is_blank(content):
        yield _placed(note, place)


def _role(section: Section, place: _Place) -> Iterator[Note]:
    lines = section.body().split("\n")
    texts = (item_text([line]) for line in lines)
    if not all(wording.is_placeholder((wording.field(text) or ("", text))[1]) for text in texts):
        content = "\n".join([section.title, *lines])
        yield _placed(Note(content, Kind.ROLE_STATE, section.line, label=section.title), place)


def _placed(note: Note, place: _Place) -> Note:
    section = {"section": " > ".join(filter(None, place.titles))} if any(place.titles) else {}
    return replace(note, metadata=section | note.metadata, resolved=note.resolved or place.closed)


def _blocks(blocks: list[Block], section: _Place) -> Iterator[Note]:
    place, ruled = section, False
    header: list[str] = []
    has_list = any(block.form in ("item", "row", "head") for block in blocks)
    blocks = _with_code(blocks)
    for block, after in zip(blocks, [*blocks[1:], None], strict=False):
        if block.form == "rule":
            place, ruled = section, True
        elif block.form == "head":
            header = cells(block.text)
        elif block.form == "row":
            if note := row_note(header, block.text, _row_kind(header, place), block.line):
                yield _placed(note, place)
        elif block.form == "item":
            yield from _item(block, place)
        elif _is_label(block, after):
            place = section.under(block.text)
        else:
            yield from _prose(block, place, has_list=has_list and place is section, ruled=ruled)


def _with_code(blocks: list[Block]) -> list[Block]:
    """Code belongs to the sentence that introduces it."""
    joined: list[Block] = []
    for block in blocks:
        if block.form == "code" and joined and joined[-1].form in ("prose", "item"):
            joined[-1] = joined[-1]._replace(text=f"{joined[-1].text}\n{block.text}")
        else:
            joined.append(block)
    return joined


def _row_kind(header: list[str], place: _Place) -> Kind:
    if place.kind is Kind.OBSERVATION:
        for name in map(words, header[:2]):
            if name in ("decision", "lesson", "blocker"):
                return Kind(name)
    return place.kind


def _is_label(block: Block, after: Block | None) -> bool:
    """A short line that does the work of a heading, as "**Blockers:**" does."""
    text = block.text
    if block.form != "prose" or after is None or "\n" in text or len(text) > 60:
        return False
    listing = after.form in ("item", "head")
    short = len(text.split()) <= 3 and not text.endswith(".")
    topic = topic_of(text)
    if _BOLD.fullmatch(text) and not (wording.field(text) or ("", ""))[1]:
        naming = len(text.split()) <= 4 or text.rstrip("*_").endswith(":")
        return (listing and naming) or (short and topic is not None)
    named = short and topic is not None and ":" not in text and not wording.is_denial(text)
    return listing and (text.endswith(":") or named)


def _item(block: Block, place: _Place) -> Iterator[Note]:
    first, _, rest = block.text.partition("\n")
    topic = topic_of(first) if rest and not place.firm and len(first.split()) <= 3 else None
    if topic and topic.firm and re.match(r"\s*(?:[-+*]|\d+[.)]) ", rest):
        for inner in items(textwrap.dedent(rest), block.line + 1):
            yield from _note(inner.text, inner.line, place.under(first))
    else:
        yield from _note(block.text, block.line, place)


def _prose(block: Block, place: _Place, *, has_list: bool, ruled: bool) -> Iterator[Note]:
    lines = block.text.split("\n")
    aside = block.form != "prose" or _is_aside(block.text)
    commentary = place.kind in _LISTED and (aside or has_list or ruled)
    if (commentary and (aside or not wording.leading_id(block.text))) or (aside and ruled):
        place = _Place(titles=place.titles)
    if block.form == "prose" and all(_LOG_LINE.match(x) or wording.leading_id(x) for x in lines):
        for number, line in enumerate(lines, block.line):
            yield from _note(line, number, place)
    else:
        yield from _note(block.text, block.line, place)


def _tagged(text: str) -> tuple[Kind, str] | None:
    """The kind that an item gives itself, as "Decision: use UTC" does, and what it then says."""
    name, said = wording.field(text) or ("", "")
    kind = kind_named(name) if said and _TAGGED.fullmatch(words(name)) else None
    return (kind, said) if kind else None


def _note(text: str, line: int, place: _Place) -> Iterator[Note]:
    content, resolved = wording.unmarked(text)
    if wording.is_unfilled(content) or _CONTENTS_LINE.fullmatch(content):
        return
    kind, said = (None if place.headed else _tagged(content)) or (place.kind, content)
    if kind in _OPEN_ENDED and (wording.is_denial(said) or wording.is_placeholder(said)):
        kind = Kind.STATUS
    resolved = resolved or (kind in _OPEN_ENDED and wording.says_closed(content))
    content = _ESCAPED_START.sub(r"\1", content)
    label = wording.leading_id(content)
    yield _placed(Note(place.warning + content, kind, line, label=label, resolved=resolved), place)
