"""The shapes of request bodies. Values are checked by the engine, as for any caller."""

from itertools import islice
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, model_validator

from continuum import Kind, Scope, Tier
from continuum.model import checks
from continuum.model.entry import RESERVED_KINDS

_KINDS: list[Any] = [kind.value for kind in Kind if kind not in RESERVED_KINDS]
_UNKNOWN_NAMED = 5

# An error costs far more than the bytes that cause it, so a list is checked only to its first.
_Item = TypeVar("_Item")
Many = Annotated[list[_Item], Field(fail_fast=True)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _few_unknown(cls, sent: Any) -> Any:
        """A few unknown fields are enough to refuse a body, and a million would take seconds."""
        known = cls.model_fields
        if not isinstance(sent, dict) or len(sent) <= len(known) + _UNKNOWN_NAMED:
            return sent
        unknown = islice((name for name in sent if name not in known), _UNKNOWN_NAMED)
        return {name: sent[name] for name in (*known, *unknown) if name in sent}

    def given(self, *without: str) -> dict[str, Any]:
        """The fields that were sent, so that the engine's own defaults apply to the rest."""
        return {name: getattr(self, name) for name in self.model_fields_set.difference(without)}


class _Details(Body):
    kind: str = Field("fact", json_schema_extra={"enum": _KINDS})
    tags: Many[str] = Field([], max_length=checks.TAGS)
    metadata: dict[str, Any] | None = None
    author: str | None = None
    occurred_at: str | None = Field(None, description="ISO 8601, with a time zone.")
    confidence: StrictFloat | None = Field(None, ge=0, le=1)
    ttl: StrictFloat | None = Field(None, gt=0, description="Seconds. Null means no expiry.")
    sliding: StrictBool = False
    index: StrictBool = True
    if_version: int | None = Field(None, ge=0, description="0 only creates. Digits in a string do.")


class NewEntry(_Details):
    """Without a `tier`, a durable fact that starts hot and never expires, as from `remember`."""

    content: str = Field(min_length=1)
    key: str | None = Field(None, min_length=1, max_length=checks.KEY_CHARACTERS)
    tier: Tier | None = None
    scope: Scope = Scope.PERSISTENT


class NewFact(NewEntry):
    """Without a `tier`, a durable fact that starts hot and never expires, as from `remember`."""

    replaces: str | Many[str] | None = Field(
        None, description="The keys of the entries that this one makes untrue. They are archived."
    )


class EntryChanges(_Details):
    """What is left out stays as it is."""

    content: str | None = Field(None, min_length=1)


class PutWrite(NewEntry):
    """Without a `tier`, a durable fact that never expires."""

    op: Literal["put"]


class UpdateWrite(EntryChanges):
    op: Literal["update"]
    key: str
    scope: Scope | None = None


class DeleteWrite(Body):
    op: Literal["delete"]
    key: str
    scope: Scope | None = None
    if_version: int | None = Field(None, ge=0)


class Writes(Body):
    writes: Many[Annotated[PutWrite | UpdateWrite | DeleteWrite, Field(discriminator="op")]] = (
        Field(max_length=checks.WRITES)
    )


class Dissenter(Body):
    agent: str
    reasons: Many[str] = []


class Criticism(Body):
    author: str
    target: str
    issues: Many[str] = Field(min_length=1)
    suggestions: Many[str] = []
    severity: StrictFloat = Field(5, ge=0, le=10)
    helped: StrictBool | None = None


class Outcome(Body):
    """How a debate ended. `notes` has one text a round, and `supersedes` names earlier ids."""

    id: str = Field(min_length=1)
    topic: str = Field(min_length=1)
    conclusion: str = Field(min_length=1)
    confidence: StrictFloat = Field(ge=0, le=1)
    validated: StrictBool = False
    rounds: int = Field(0, ge=0)
    participants: Many[str] = []
    agreed: Many[str] = []
    dissents: Many[Dissenter] = []
    critiques: Many[Criticism] = []
    notes: Many[str] = []
    supersedes: str | Many[str] | None = None
    rationale: str = Field("", description="Why the conclusion won.")
    confidences: dict[str, StrictFloat] = Field({}, description="Each voter's own, from 0 to 1.")
    relied_on: Many[str] = Field([], description="The keys of entries that share in its result.")
    relied_scope: Scope | None = Field(None, description="If several scopes have a key.")


class Retraction(Body):
    reason: str = ""
    if_version: int | None = Field(None, ge=0)


class Replacement(Body):
    content: str = Field(min_length=1)
    if_version: int | None = Field(None, ge=0)
