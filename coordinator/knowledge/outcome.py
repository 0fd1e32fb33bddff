"""How a debate ended, as its engine reports it. Each value is checked when it is made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from continuum import InvalidInput, Scope
from continuum.model import checks, requests

_T = TypeVar("_T")
_TOPIC_BYTES = checks.QUERY_BYTES
_WORST = 10
_MOST_RELIED_ON = 100
REASON_BYTES = 16 * 1024  # of a rationale, or the note on a result


def prose(field: str, value: object, limit: int = checks.CONTENT_BYTES) -> str:
    clean = checks.text(field, value, limit)
    if not clean.strip():
        raise InvalidInput(f"{field} is empty.")
    return clean


def _texts(field: str, value: object) -> tuple[str, ...]:
    return tuple(prose(field, item) for item in checks.several(field, value))


def _names(field: str, value: object) -> tuple[str, ...]:
    """A name that is given twice counts once."""
    return tuple(dict.fromkeys(checks.name(field, item) for item in checks.several(field, value)))


def _ids(field: str, value: object) -> str | tuple[str, ...] | None:
    if value is None:
        return None
    return checks.name(field, value) if isinstance(value, str) else _names(field, value)


def _confidences(value: object, voters: Sequence[str]) -> dict[str, float]:
    if not isinstance(value, Mapping):
        raise InvalidInput("confidences must map each voter's name to a number from 0 to 1.")
    for agent in value:
        if agent not in voters:
            raise InvalidInput(f"confidences names {agent!r}, who did not vote.")
    return {agent: checks.fraction("confidences", stated) for agent, stated in value.items()}


def _keys(value: object) -> tuple[str, ...]:
    given = checks.several("relied_on", value)
    keys = tuple(dict.fromkeys(checks.name("relied_on", k, checks.KEY_CHARACTERS) for k in given))
    if len(keys) > _MOST_RELIED_ON:
        raise InvalidInput(f"relied_on is limited to {_MOST_RELIED_ON} keys.")
    return keys


def _scope(value: object) -> Scope | None:
    return None if value is None else checks.member("relied_scope", value, Scope)


def _built(field: str, kind: type[_T], value: object) -> _T:
    if isinstance(value, kind):
        return value
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{field} must be a {kind.__name__}, or a mapping of its fields.")
    requests.refuse_unknown(value, kind.__annotations__)
    if missing := [name for name in _REQUIRED[kind] if name not in value]:
        raise InvalidInput(f"{field} has no {missing[0]}.")
    return kind(**value)


def _settle(instance: object, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(instance, name, value)


@dataclass(frozen=True, slots=True)
class Dissent:
    """A participant who did not agree, and why."""

    agent: str
    reasons: Sequence[str] = ()

    def __post_init__(self) -> None:
        agent = checks.name("agent", self.agent)
        _settle(self, agent=agent, reasons=_texts("reasons", self.reasons))


@dataclass(frozen=True, slots=True)
class Critique:
    """What `author` found wrong with `target`. `helped` is None if nobody acted on it."""

    author: str
    target: str
    issues: Sequence[str]
    suggestions: Sequence[str] = ()
    severity: float = 5
    helped: bool | None = None

    def __post_init__(self) -> None:
        severity = self.severity
        numeric = isinstance(severity, int | float) and not isinstance(severity, bool)
        if not numeric or not 0 <= severity <= _WORST:
            raise InvalidInput(f"severity must be a number from 0 to {_WORST}.")
        _settle(
            self,
            author=checks.name("author", self.author),
            target=checks.name("target", self.target),
            issues=tuple(dict.fromkeys(_texts("issues", self.issues))),
            suggestions=_texts("suggestions", self.suggestions),
            helped=None if self.helped is None else checks.flag("helped", self.helped),
        )
        if not self.issues:
            raise InvalidInput("issues is empty: a critique names at least one.")


@dataclass(frozen=True, slots=True, kw_only=True)
class DebateOutcome:
    """`notes` has one text for each round. `supersedes` names the debates that this overrules.

    It is one id, or several. Left out, `participants` are those who voted, and `rounds` is the
    number of notes.

    `rationale` says why the conclusion won. `confidences` has, for the voters who stated one, the
    chance that their vote is right. `relied_on` has the keys of the entries that the decision
    rests on, which share in its result. `relied_scope` says which is meant
    where entries of several scopes have one key.
    """

    id: str
    topic: str
    conclusion: str
    confidence: float
    validated: bool = False
    rounds: int = 0
    participants: Sequence[str] = ()
    agreed: Sequence[str] = ()
    dissents: Sequence[Dissent] = ()
    critiques: Sequence[Critique] = ()
    notes: Sequence[str] = ()
    supersedes: str | Sequence[str] | None = None
    rationale: str = ""
    confidences: Mapping[str, float] = field(default_factory=dict, hash=False)
    relied_on: Sequence[str] = ()
    relied_scope: str | None = None

    def __post_init__(self) -> None:
        notes = checks.several("notes", self.notes)
        dissents = checks.several("dissents", self.dissents)
        critiques = checks.several("critiques", self.critiques)
        _settle(
            self,
            id=checks.name("id", self.id),
            topic=prose("topic", self.topic, _TOPIC_BYTES),
            conclusion=prose("conclusion", self.conclusion, checks.CONTENT_BYTES // 2),
            confidence=checks.fraction("confidence", self.confidence),
            validated=checks.flag("validated", self.validated),
            rounds=checks.whole("rounds", self.rounds) or len(notes),
            agreed=_names("agreed", self.agreed),
            dissents=tuple(_built("a dissent", Dissent, each) for each in dissents),
            critiques=tuple(_built("a critique", Critique, each) for each in critiques),
            notes=tuple(checks.text("notes", note, checks.CONTENT_BYTES) for note in notes),
            supersedes=_ids("supersedes", self.supersedes),
            rationale=checks.text("rationale", self.rationale, REASON_BYTES).strip(),
            relied_on=_keys(self.relied_on),
            relied_scope=_scope(self.relied_scope),
        )
        if len(self.notes) > self.rounds:
            raise InvalidInput(f"notes has {len(self.notes)} texts for {self.rounds} rounds.")
        if self.id in self.overrules:
            raise InvalidInput("supersedes must be the id of another debate.")
        self._count_votes()

    @property
    def overrules(self) -> tuple[str, ...]:
        """The ids in `supersedes`, however they were given."""
        earlier = self.supersedes or ()
        return (earlier,) if isinstance(earlier, str) else tuple(earlier)

    def _count_votes(self) -> None:
        voters = (*self.agreed, *(dissent.agent for dissent in self.dissents))
        if len(set(voters)) < len(voters):
            raise InvalidInput("A participant has one vote: in agreed, or once in dissents.")
        participants = _names("participants", self.participants) or voters
        if strangers := set(voters).difference(participants):
            raise InvalidInput(f"{min(strangers)!r} voted, but is not among the participants.")
        _settle(self, participants=participants, confidences=_confidences(self.confidences, voters))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """An outcome from plain JSON values. Raises `InvalidInput` for an unknown field."""
        return _built("the outcome", cls, fields)


_REQUIRED: dict[type, tuple[str, ...]] = {
    Dissent: ("agent",),
    Critique: ("author", "target", "issues"),
    DebateOutcome: ("id", "topic", "conclusion", "confidence"),
}
