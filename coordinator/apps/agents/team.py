"""A project whose memory is on a team's server, beside the store of this machine."""

import os
from dataclasses import replace
from pathlib import Path

from continuum import InvalidInput
from continuum.support.location import default_path, names_an_api
from coordinator.apps.agents.command_lines import team_namespace
from coordinator.apps.agents.repositories import Checkout
from coordinator.apps.cli.store import Store


def local_store(url: str | None) -> Store:
    """The store at `url`, or else the one that this machine uses when no server is named."""
    if url is not None and names_an_api(url):
        raise InvalidInput("--local must be a store on this machine, and not a server.")
    usual = os.environ.get("CONTINUUM_URL", "").strip()
    return Store(url=url or (usual if usual and not names_an_api(usual) else str(default_path())))


def for_project(server: Store, folder: Path) -> Store:
    """The server, with the project's namespace there.

    It is never left to the token, or one project's token would take in all projects' conversations.
    """
    named = server.namespace or team_namespace(str(server.server), folder)
    return replace(server, namespace=named or Checkout.around(folder).name_by_origin)


async def member(server: Store) -> Store:
    """The server, with the namespace and profile of a token that suits one member's agent."""
    async with server.client() as client:
        if client.only_profile is None:
            raise InvalidInput(
                "CONTINUUM_TOKEN must be confined to your profile, or others could read your "
                "conversations. On the server, run: continuum token create --namespace PROJECT "
                "--only-profile NAME --access write"
            )
        if not client.may_write:
            raise InvalidInput("CONTINUUM_TOKEN may only read. Create one with --access write.")
        memory = client.memory
        return Store(url=server.server, namespace=memory.namespace, profile=memory.profile)
