"""`continuum setup`, `hook` and `project`."""

import os
import re
from difflib import unified_diff
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Section, Store, command

if TYPE_CHECKING:
    from coordinator.apps.agents.config_files import ConfigFile

_PASSWORD = re.compile(r"://[^/@]*:[^/@]+@|[?&]password=")
_URL_FLAGS = {"CONTINUUM_URL": "--url", "CONTINUUM_REDIS_URL": "--redis-url"}


def register(app: typer.Typer) -> None:
    command(app, setup, Section.APPS)
    command(app, hook, Section.APPS)
    command(app, project, Section.APPS)


def setup(
    store: Store,
    tool: Annotated[Literal["claude-code", "codex", "cursor"], typer.Argument()],
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Change this project's settings, not your own."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take out what setup added.")] = False,
) -> None:
    """Give a coding agent a memory: add the MCP server and the hooks to its settings.

    Everything else in the settings stays, and a second run changes nothing. With a server's
    address as --url, and your token in CONTINUUM_TOKEN, a project uses its team's memory.
    """
    import asyncio
    from importlib import import_module

    from continuum import InvalidInput
    from coordinator.apps.agents import command_lines, team
    from coordinator.apps.agents.hosts import HOSTS
    from coordinator.apps.agents.setup import plan

    if project is not None and not project.is_dir():
        raise InvalidInput(f"--project must be a folder, and {project} is not.")
    if store.namespace is not None or store.session is not None:
        raise InvalidInput("setup takes no namespace or session: each project gets its own.")
    if not undo:
        import_module("coordinator.apps.mcp")  # which names the extra if it is missing
    host = HOSTS[tool]
    if undo:
        files, warnings = plan(host, project, None)
    elif not store.server:
        files, warnings = plan(host, project, _store_options(store))
    elif project is None:
        raise InvalidInput("A server keeps one project's memory for a token: add --project DIR.")
    else:
        member = asyncio.run(team.member(store))
        options = [f"--{name}={getattr(member, name)}" for name in ("namespace", "profile")]
        # The namespace `user` stays in the store that the hooks have used so far.
        local = team.local_store(command_lines.local_url(host, project))
        saved = _store_options(local)
        for_hooks = ["--local", saved[1]] if saved[:1] == ["--url"] else []
        files, warnings = plan(host, project, ["--url", str(member.url), *options], for_hooks)
        output.note(output.line(f"You are {member.profile} in {member.namespace}."))
        output.note("The token is not saved: set CONTINUUM_TOKEN for the agent too.")
    changed = [file for file in files if file.changed]
    for file in changed:
        if dry_run:
            _show_changes(file)
        else:
            file.save()
            output.say(f"{'Updated' if file.new_text else 'Removed'} {output.line(str(file.path))}")
    for warning in warnings:
        output.note(output.line(warning), "yellow")
    if not changed:
        output.say("There is nothing to undo." if undo else "It is set up already.")
    elif dry_run:
        output.note("Nothing was changed (dry run).")
    else:
        output.note("What was remembered is still stored." if undo else HOSTS[tool].next_step)


def _store_options(store: Store) -> list[str]:
    """The store as it is chosen here and now, since the agent may not share this environment."""
    from continuum import InvalidInput
    from continuum.support.location import locate

    location = locate(store.url, store.redis_url)
    if location.path is None and location.postgres is None:
        raise InvalidInput("A store in memory would be lost after each hook: name a file.")
    # With forward slashes, which every shell on Windows leaves alone.
    urls = (location.path.as_posix() if location.path else location.postgres, location.redis)
    options = []
    for (variable, flag), url in zip(_URL_FLAGS.items(), urls, strict=True):
        if url and not _PASSWORD.search(url):
            options += [flag, url]
        elif url and os.environ.get(variable, "").strip() == url:
            output.note(f"{variable} has a password, so it is not saved: set it for the agent too.")
        elif url:
            raise InvalidInput(f"A password is not saved in settings: put the URL in {variable}.")
    chosen = store.arguments()
    if chosen["profile"] != "default":
        options += ["--profile", chosen["profile"]]
    if chosen["embedder"] != "auto":
        options += ["--embedder", chosen["embedder"] or "none"]
    return options


def _show_changes(file: "ConfigFile") -> None:
    """With no lines of context, which could hold the keys of other servers."""
    name = str(file.path)
    old, new = file.old_text.splitlines(), file.new_text.splitlines()
    output.say("\n".join(unified_diff(old, new, name, name, n=0, lineterm="")))


def hook(
    store: Store,
    local: Annotated[
        str | None,
        typer.Option(metavar="URL", help="With a server: the store of the namespace `user`."),
    ] = None,
) -> None:
    """Answer one hook event of Claude Code, Codex or Cursor, given as JSON on stdin.

    It prints the context when a conversation starts and for each prompt, and stores what was said
    when a turn ends. It always exits with 0.
    """
    from coordinator.apps.agents import hook_process

    hook_process.run(lambda: (store, local))


async def project(
    store: Store,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A folder in it.")] = Path(),
    merge: Annotated[
        str | None,
        typer.Option(metavar="NAMESPACE", help="Copy this namespace into the project's."),
    ] = None,
) -> None:
    """Print the namespace in which the hooks keep a project's memory."""
    from continuum import InvalidInput
    from coordinator.apps.agents import merging, projects, team

    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder.")
    if store.server:
        if merge is not None:
            raise InvalidInput("--merge needs the store itself, and the URL is a server's.")
        output.say(str(team.for_project(store, folder).namespace))
        return
    async with store.coordinator(embedder=None) as coordinator:
        namespace = await projects.namespace_of(folder, coordinator.memory)
        if merge is not None:
            report = await merging.merge(coordinator, merge, namespace)
            output.note(
                f"Entries copied from {merge}: {report.added:,}. Left out because their keys hold "
                f"another text here: {report.differing:,}. {merge} is unchanged, and out of use."
            )
        output.say(namespace)
        for other in await projects.relatives(folder, namespace, coordinator.memory):
            output.note(f"{other} also has memory of this project. Add it with --merge {other}")
