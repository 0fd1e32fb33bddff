"""Who a request speaks for, what it may do, and the entry that it names."""

from typing import Annotated, NamedTuple

from fastapi import Depends, Path, Query
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.requests import HTTPConnection

from coordinator import MemoryCoordinator
from coordinator.admin.access_tokens import Access, Token
from coordinator.apps.web.guard import TOKEN
from coordinator.apps.web.replies import Refused
from coordinator.client.calls import own_session

# What a request may do, and as whom. The HTTP API and MCP over HTTP both ask here.


class Rights(NamedTuple):
    """`namespace` and `profile` are what the caller is confined to, or None where it is not."""

    namespace: str | None = None
    profile: str | None = None
    writes: bool = True
    erases: bool = True

    @classmethod
    def of(cls, token: Token | None) -> "Rights":
        """A server without tokens answers only its own machine, which may do anything."""
        if token is None:
            return cls()
        return cls(token.namespace, token.profile, token.access is Access.WRITE, token.may_erase)

    @property
    def operator(self) -> bool:
        return self.namespace is None

    @property
    def tenant(self) -> bool:
        """A tenant gets no figure that mixes namespaces."""
        return self.namespace is not None

    def view(
        self,
        coordinator: MemoryCoordinator,
        namespace: str | None = None,
        profile: str | None = None,
        session: str | None = None,
        round: int | None = None,
    ) -> MemoryCoordinator:
        """The view that the caller asks for. Raises `Refused` if it lies outside its rights."""
        self.require_names(namespace, profile)
        if self.namespace is not None:
            namespace = self.namespace
        if self.profile is not None:
            profile = self.profile
            session = self.session(coordinator.memory.session if session is None else session)
        return coordinator.view(namespace=namespace, profile=profile, session=session, round=round)

    def session(self, name: str) -> str:
        """The session that the caller means by `name`."""
        return own_session(self.profile, name)

    def require_names(self, namespace: object, profile: object) -> None:
        """Refuses a namespace or a profile that is not the caller's. None names none."""
        if self.namespace is not None and namespace not in (None, self.namespace):
            raise Refused(403, "This token belongs to another namespace.")
        if self.profile is not None and profile not in (None, self.profile):
            raise Refused(403, "This token is confined to another profile.")

    def require_erasure(self, namespace: object) -> None:
        """`namespace` is the one to erase whole, or None if a profile or a session is erased."""
        if not self.erases:
            raise Refused(403, "This token may not erase: create one with --may-erase.")
        if namespace is not None:
            self.require_every_profile()

    def require_every_profile(self) -> None:
        if self.profile is not None:
            raise Refused(403, "This token is confined to one profile, and this covers them all.")

    def require_operator(self) -> None:
        if not self.operator:
            raise Refused(403, "This needs an operator's token, which covers every namespace.")


# Who a request speaks for, and the entry that it names.


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # a key may hold slashes and line breaks


register_url_convertor("continuum_key", _AnyText())
KEY = "{key:continuum_key}"
_NO = frozenset({"0", "f", "false", "n", "no", "off"})


async def _token(connection: HTTPConnection) -> Token | None:
    token: Token | None = connection.scope[TOKEN]
    return token


Bearer = Annotated[Token | None, Depends(_token)]


async def _rights(token: Bearer) -> Rights:
    return Rights.of(token)


Caller = Annotated[Rights, Depends(_rights)]


async def _view(
    connection: HTTPConnection,
    caller: Caller,
    namespace: Annotated[str | None, Query(description="Default: the token's.")] = None,
    profile: Annotated[str | None, Query(description="Default: the server's.")] = None,
    session: Annotated[str | None, Query(description="Needed for scope `session`.")] = None,
    round: int | None = None,
) -> MemoryCoordinator:
    """The only way by which a route gets a coordinator, so that a token's limits hold."""
    # Checked here, so that no route that takes this parameter can forget to.
    if any(text.lower() not in _NO for text in connection.query_params.getlist("all_profiles")):
        caller.require_every_profile()
    return caller.view(connection.app.state.coordinator, namespace, profile, session, round)


async def _key(
    key: Annotated[str, Path()],
    exact: Annotated[
        str | None,
        Query(alias="exact_key", description="Replaces the path's key, for one such as `..`."),
    ] = None,
) -> str:
    return key if exact is None else exact


View = Annotated[MemoryCoordinator, Depends(_view)]
Key = Annotated[str, Depends(_key)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
