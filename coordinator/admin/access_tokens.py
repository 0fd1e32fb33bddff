"""Access tokens for the servers. Only a token's hash is stored."""

import hashlib
import hmac
import re
import secrets
from datetime import UTC, datetime
from enum import StrEnum

import msgspec

from continuum import ContinuumError, ContinuumMemory, InvalidInput
from continuum.memory import inside
from continuum.model import checks
from continuum.model.audit import Action, token_label

_SECTION = "tokens"
# Format 2 adds operators' tokens, confinement to a profile, and the right to erase.
_FORMAT = 2
_SECRET = re.compile(r"ctm_([0-9a-f]{12})_[0-9a-f]{64}")


class Access(StrEnum):
    READ = "read"
    WRITE = "write"


class Token(msgspec.Struct, frozen=True):
    """What a token allows. `id` names it in listings, and is no secret.

    An operator's token has no `namespace`, and covers them all. One with a `profile` speaks only
    for that profile.
    """

    id: str
    namespace: str | None
    access: Access
    name: str
    created_at: datetime
    profile: str | None = None
    may_erase: bool = False

    @property
    def label(self) -> str:
        """Its name in the audit trail."""
        return token_label(self.id, self.name)


class _Versioned(msgspec.Struct, frozen=True):
    format: int


class _Stored(_Versioned, frozen=True):
    digest: str
    token: Token


class Tokens:
    """The tokens of a whole store. Nothing is cached, so a revocation holds at once everywhere."""

    def __init__(self, memory: ContinuumMemory) -> None:
        self._storage, self._viewpoint = inside(memory)

    async def create(
        self,
        namespace: str | None,
        access: str = "read",
        *,
        name: str = "",
        profile: str | None = None,
        may_erase: bool = False,
    ) -> tuple[Token, str]:
        """A new token and its secret, which cannot be had again."""
        token = Token(
            secrets.token_hex(6),
            None if namespace is None else checks.name("namespace", namespace),
            checks.member("access", access, Access),
            name and checks.name("name", name),
            datetime.fromtimestamp(self._storage.now(), UTC),
            None if profile is None else checks.name("profile", profile),
            checks.flag("may_erase", may_erase),
        )
        if token.namespace is None and token.profile is not None:
            raise InvalidInput("An operator's token cannot be confined to a profile.")
        if token.may_erase and token.access is not Access.WRITE:
            raise InvalidInput("A token that may erase needs write access.")
        secret = f"ctm_{token.id}_{secrets.token_hex(32)}"
        stored = msgspec.json.encode(_Stored(_FORMAT, _digest(secret), token))
        # The trail comes first, so that no token can exist without its line.
        await self._record(Action.CREATE_TOKEN, token)
        await self._storage.registry.put(_SECTION, token.id, stored.decode())
        return token, secret

    async def verify(self, secret: str) -> Token | None:
        """The token that has this secret, or None."""
        shaped = _SECRET.fullmatch(secret)
        text = shaped and await self._storage.registry.get(_SECTION, shaped[1])
        if not text:
            return None
        stored = _decode(text)
        return stored.token if hmac.compare_digest(stored.digest, _digest(secret)) else None

    async def revoke(self, token_id: str) -> bool:
        """False if no token has this id."""
        text = await self._storage.registry.get(_SECTION, checks.name("id", token_id))
        if text is None or not await self._storage.registry.drop(_SECTION, token_id):
            return False
        # The trail comes last, so that a fault in writing it cannot keep a token alive.
        await self._record(Action.REVOKE_TOKEN, _decode(text).token)
        return True

    async def _record(self, action: Action, token: Token) -> None:
        await self._storage.audit(token.namespace, action, self._viewpoint, token.label)

    async def list(self) -> list[Token]:
        """Oldest first."""
        stored = await self._storage.registry.list(_SECTION)
        tokens = [_decode(text).token for text in stored.values()]
        return sorted(tokens, key=lambda token: (token.created_at, token.id))


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _decode(text: str) -> _Stored:
    if msgspec.json.decode(text, type=_Versioned).format > _FORMAT:
        raise ContinuumError("This store has a token made by a newer Continuum: upgrade this one.")
    return msgspec.json.decode(text, type=_Stored)
