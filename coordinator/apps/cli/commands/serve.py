"""`continuum serve`, and the tokens that it asks for."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Section, Store, command, group

if TYPE_CHECKING:
    from coordinator.admin.access_tokens import Token


def register(app: typer.Typer) -> None:
    command(app, serve, Section.APPS)
    tokens = group(app, "token", "Create, list and revoke the servers' tokens.", Section.APPS)
    command(tokens, create)
    command(tokens, list_tokens, name="list")
    command(tokens, revoke)


async def serve(
    store: Store,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs tokens.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")
    ] = 8000,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which clients reach the server."),
    ] = None,
    require_tokens: Annotated[
        bool, typer.Option("--require-tokens", help="Ask for tokens on loopback too.")
    ] = False,
    max_body: Annotated[
        int | None, typer.Option(min=1, metavar="BYTES", help="The largest body. Default: 8 MiB.")
    ] = None,
    max_import: Annotated[
        int | None, typer.Option(min=1, metavar="BYTES", help="The largest import. Default: 1 GiB.")
    ] = None,
) -> None:
    """Serve the dashboard and the HTTP API."""
    from coordinator import MemoryCoordinator
    from coordinator.apps import web
    from coordinator.apps.web import serving

    async with store.memory() as memory, MemoryCoordinator(memory) as coordinator:
        require_tokens = await serving.needs_tokens(memory, host, allow_host, require_tokens)
        app = web.create_app(
            coordinator,
            require_tokens=require_tokens,
            allowed_hosts=allow_host or (),
            max_body=max_body or web.MAX_BODY,
            max_import=max_import or web.MAX_IMPORT,
        )
        server = serving.Server(app)
        with serving.listen(host, port) as listener, serving.stopped_by_signals(server):
            output.say(f"Serving {serving.address(listener)}")
            output.note(f"{'Requests need a token. ' if require_tokens else ''}Ctrl-C stops it.")
            await server.serve([listener])


async def create(
    store: Store,
    access: Annotated[
        Literal["read", "write"], typer.Option(help="A token that may write may also read.")
    ] = "read",
    name: Annotated[
        str, typer.Option(metavar="TEXT", help="What it is for.", show_default=False)
    ] = "",
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", help="For an operator: it covers the whole store.")
    ] = False,
    only_profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Confine it to this profile.")
    ] = None,
    may_erase: Annotated[
        bool, typer.Option("--may-erase", help="Let it erase what it covers. Needs write access.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a new token for the namespace. It is stored as a hash, and shown only now."""
    import msgspec

    from continuum import InvalidInput
    from coordinator.admin.access_tokens import Tokens

    if all_namespaces and store.namespace is not None:
        raise InvalidInput("Pass --namespace or --all-namespaces, and not both.")
    async with store.memory(model=False) as memory:
        namespace = None if all_namespaces else memory.namespace
        token, secret = await Tokens(memory).create(
            namespace, access, name=name, profile=only_profile, may_erase=may_erase
        )
    if as_json:
        output.json({**msgspec.structs.asdict(token), "token": secret})
        return
    output.say(secret)
    reach = "every namespace" if all_namespaces else f"the namespace {token.namespace}"
    if only_profile is not None:
        reach = f"the profile {only_profile} in {reach}"
    may = "write and erase" if may_erase else access
    output.note(output.line(f"Token {token.id} may {may} {reach}. It is not shown again."))


async def list_tokens(store: Store, as_json: Json = False) -> None:
    """List the store's tokens, or with --namespace those of one namespace."""
    from coordinator.admin.access_tokens import Tokens

    async with store.memory(model=False) as memory:
        tokens = [t for t in await Tokens(memory).list() if store.namespace in (None, t.namespace)]
    if as_json:
        output.json(tokens)
    elif tokens:
        headings = ("id", "namespace", "access", "name", "created", "limits")
        output.table(headings, map(_row, tokens))
    else:
        output.note("There are no tokens. `continuum token create` makes one.")


def _row(token: "Token") -> tuple[str, ...]:
    limits = [f"only {token.profile}"] if token.profile else []
    if token.may_erase:
        limits.append("may erase")
    created = f"{token.created_at:%Y-%m-%d}"
    return (
        token.id,
        token.namespace or "(all)",
        token.access,
        token.name,
        created,
        ", ".join(limits),
    )


async def revoke(
    store: Store,
    token: Annotated[str, typer.Argument(metavar="ID", help="An id, or the token itself.")],
    as_json: Json = False,
) -> None:
    """Revoke a token. Running servers refuse it at once."""
    from continuum import NotFound
    from coordinator.admin.access_tokens import Tokens

    async with store.memory(model=False) as memory:
        tokens = Tokens(memory)
        whole = await tokens.verify(token)
        token_id = whole.id if whole else token
        if not await tokens.revoke(token_id):
            raise NotFound("There is no such token: `continuum token list` gives the ids.")
    if as_json:
        output.json({"revoked": token_id})
    else:
        output.say(f"Revoked the token {token_id}.")
