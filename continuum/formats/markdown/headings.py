"""The kind of entry that a heading announces, and the headings that an entry needs beside it.

The noun that a heading's phrase ends on decides its kind.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from continuum.formats.markdown.wording import DONE
from continuum.formats.values import words
from continuum.model.entry import RESERVED_KINDS, Kind
from continuum.model.record import Record
from continuum.text.patterns import lazily

_FIRM = {
    Kind.DECISION: "decisions?|adrs?|decided|decisionlog|(?:design|technical|architectur\\w+) "
    "choices|entscheidungen|décisions|decisiones|decisões|решения",
    Kind.LESSON: "lessons?|learnings?|learn(?:ed|t)|takeaways|gotchas|pitfalls|erkenntnisse"
    "|leçons(?: apprises)?|lecciones(?: aprendidas)?|lições(?: aprendidas)?|уроки",
    Kind.BLOCKER: "blockers?|impediments?|roadblocks?|blocking issues|known (?:issues?|bugs"
    "|problems)|bloqueos|bloqueios|blocages|bekannte probleme|блокеры",
    Kind.QUESTION: "questions?|unknowns|fragen|questions ouvertes|preguntas(?: abiertas)?"
    "|perguntas|вопросы",
    Kind.THREAD: "threads?|cross (?:role|team) dependencies|open loops|handoffs",
    Kind.ROLE_STATE: "(?:roles?|agents?) (?:states?|status(?:es)?)",
    Kind.PREFERENCE: "preferences?|prefs|präferenzen|préférences|preferencias|предпочтения",
    Kind.CORRECTION: "corrections?",
    Kind.METRIC: "metrics?|kpis?",
}
_LOOSE = {
    Kind.THREAD: "next steps?|next actions|up next|to ?dos?|left to (?:build|do)|follow ups?"
    "|action items|(?:open|pending|remaining) (?:tasks|items|work)|nächste schritte"
    "|prochaines étapes|próximos pas+os",
    Kind.BLOCKER: "blocked|(?:current|open|active) (?:challenges|problems|bugs)",
    Kind.LESSON: "insights|mistakes",
    Kind.STATUS: "status|progress|sprint|focus|what works|current (?:work|state|tasks?)|working on"
    "|recent (?:changes|work|updates)|completed(?: tasks| work| features)?|done|wip",
    Kind.PATTERN: "patterns?|conventions|workflows?",
    Kind.METRIC: "stats|statistics",
    Kind.FACT: "facts?|tech(?:nology)? stack|technologies(?: used)?|tech context",
    Kind.OBSERVATION: "observations?",
    Kind.ROLE_STATE: "^roles",
}
# These scripts put no spaces between words.
_UNSPACED = {
    Kind.DECISION: "決定|决策|决定|결정",
    Kind.LESSON: "教訓|教训|学び|교훈",
    Kind.BLOCKER: "ブロッカー|既知の問題|阻塞|已知问题",
    Kind.QUESTION: "質問|疑問|疑问|질문",
    Kind.THREAD: "次のステップ|下一步|待办",
    Kind.PREFERENCE: "偏好",
    Kind.STATUS: "進捗|ステータス|現在の状況|进度|当前状态",
}
_TAIL = "(?: (?:log|records?|list|register|history|summary|notes|made|taken|archive|[a-z]?\\d+))*$"

_PHRASES = lazily(r"[():/&,|+\[\]\u2013\u2014\uff08\uff09]| - |\band\b", re.I)
_QUALIFIER = lazily(r" (?:from|for|about|of|on|in|to|by|with|this|that|since|so far)\b.*")
_NEGATIVE = lazily(
    r"\b(?:donts?|do not|must not|never|avoid|anti ?patterns?|rejected|out of scope|non goals"
    r"|not to|(?:not|didnt|doesnt) work(?:ing)?|wont|forbidden|deprecated|dislikes)\b"
)
# These end on a kind's noun, and say that their items are not of that kind.
_UNDECIDED = lazily(
    r"^(?:pending|open|outstanding|deferred|upcoming|unresolved) (?:(?!source)\w+ )?decisions?$"
    r"|^decisions? (?:needed|required|pending|to (?:make|be made))\b|^(?:to be decided|undecided)$"
)
_HARMLESS = lazily(r"^non ?block(?:ers?|ing issues)$")

_MOST_HEADINGS = 2
_SAYS_NOTHING = lazily(
    r"\W*(?:.*memory bank.*|(?:\w+ )?memory|notes?|misc(?:ellaneous)?"
    r"|general|overview|other|\w+\.md|readme|.+` namespace, (?:`.+` profile|shared))\W*",
    re.IGNORECASE,
)

_QUALIFIERS = frozenset(
    """active architecture architectural completed current design important key known lessons
    main next open project recent resolved role tech technical user and & what what's left to in
    """.split()  # noqa: SIM905
)


class Topic(NamedTuple):
    """A firm topic holds wherever it stands. A loose one gives way to the section around it."""

    kind: Kind
    firm: bool


_RULES = [
    (lazily(f"(?:^| )(?:{names}){_TAIL}"), Topic(kind, table is _FIRM))
    for table in (_FIRM, _LOOSE)
    for kind, names in table.items()
] + [(lazily(names), Topic(kind, False)) for kind, names in _UNSPACED.items()]
_KINDS = {words(kind): kind for kind in Kind if kind not in RESERVED_KINDS}


def topic_of(heading: str) -> Topic | None:
    for phrase in map(words, _PHRASES.split(heading[:200])):
        if _UNDECIDED.search(phrase):
            return Topic(Kind.QUESTION, True)
        if _HARMLESS.search(phrase):
            return Topic(Kind.OBSERVATION, True)
        for reading in (_QUALIFIER.sub("", phrase), phrase):
            for pattern, topic in _RULES:
                if pattern.search(reading):
                    return topic
    return None


def kind_named(name: str) -> Kind | None:
    """The kind that a cell or field such as "Decision" or "lessons" stands for."""
    if kind := _KINDS.get(words(name)):
        return kind
    topic = topic_of(name)
    return topic.kind if topic else None


def negates(heading: str) -> bool:
    """Whether an item would say the opposite without its heading, as under "Never do this"."""
    said = words(heading)
    return bool(_NEGATIVE.search(said)) and not re.match(r"dos? (?:and )?donts", said)


def closes(heading: str) -> bool:
    """Whether what stands under the heading is over, as under "Resolved blockers"."""
    said = words(_PHRASES.split(heading)[0]).removeprefix("recently ").split()
    return bool(said) and said[0] in DONE and (said[0] != "complete" or len(said) == 1)


def heading_of(record: Record) -> str:
    """What the entry is about, such as "Production", or "Servers > Production".

    Headings that only name its kind, such as "Decisions", are left out. An entry that was not
    imported from under a heading has none.
    """
    return heading_in(record.metadata or {}, record.content)


def heading_in(metadata: Mapping[str, Any], content: str) -> str:
    """The same, from the fields of an `Entry`."""
    section = metadata.get("section")
    if not isinstance(section, str):
        return ""
    titles = [title for title in _subjects(section) if not content.startswith(title)]
    return " > ".join(titles[-_MOST_HEADINGS:])


@lru_cache(maxsize=1024)
def _subjects(section: str) -> tuple[str, ...]:
    titles = (" ".join(title.split())[:200] for title in section.split(" > "))
    return tuple(title for title in titles if title and not _says_nothing(title))


def _says_nothing(title: str) -> bool:
    # "Staging status" names a kind too, but "Open questions" names nothing else.
    only_a_kind = topic_of(title) is not None and all(map(_is_plain, title.split()[:-1]))
    return only_a_kind or _SAYS_NOTHING.fullmatch(title) is not None


def _is_plain(word: str) -> bool:
    return word.lower() in _QUALIFIERS or not any(map(str.isalpha, word))
