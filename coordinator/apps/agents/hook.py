"""What a hook does: give the context at a start or a prompt, and observe when a turn ends."""

import asyncio
import os
import time
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from continuum import ContinuumError
from coordinator.apps.agents import bookmarks, briefing, projects, team, transcripts
from coordinator.apps.agents.bookmarks import Bookmark
from coordinator.apps.agents.hosts import Event, Moment, warn
from coordinator.apps.agents.projects import USER_NAMESPACE
from coordinator.apps.agents.repositories import root_of
from coordinator.apps.agents.requests import Request, request_in
from coordinator.apps.cli.store import Store
from coordinator.extraction import harness
from coordinator.extraction.messages import sound_text

if TYPE_CHECKING:
    from coordinator import Context, MemoryCoordinator

# Tokens for the project and for the user. Hosts show at most 10,000 characters of a hook's text.
_BUDGETS = {Moment.START: (1500, 400), Moment.PROMPT: (1200, 400)}
_EARLIER_TOKENS = 400  # for what a team's project kept on this machine before it had a server
_TASK_CHARACTERS = 4000
_MODEL_SECONDS = 4
_VECTOR_SECONDS = 0.3  # enough for one turn's vectors; a backlog is found by keywords meanwhile
_SERVER_SECONDS = 5  # for all that a start or a prompt asks of a server
_CATCH_UP_SECONDS = 2  # after which a start begins no more of other conversations' work


class Hook:
    """The answer to one event.

    Args:
        store: Where the project's memory is.
        local: If that is a server, the URL of this machine's store, which has the namespace `user`.
    """

    def __init__(self, event: Event, store: Store, local: str | None = None) -> None:
        self._event = event
        self._store = store
        self._local = team.local_store(local) if store.server else store
        self._bookmark = Bookmark(store, event.session)
        typed = sound_text(harness.typed(event.prompt))
        self._task = typed[:_TASK_CHARACTERS]
        self._request = request_in(typed)
        self._answered = False

    async def answer(self) -> None:
        if self._event.moment not in _BUDGETS:
            await self._observe()
            return
        if self._request is not None and self._is_a_script():
            self._request = None
        if self._request is not None and self._request.refusal is None:
            self._bookmark.requests.update(**{self._request.name: False})
            bookmarks.asked(self._request.name).update()
        if self._store.server:
            await self._brief_from_server()
        else:
            await self._brief_from_store()
        if self._event.moment is Moment.START:
            bookmarks.remove_old()

    def _is_a_script(self) -> bool:
        if os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli":
            return True
        transcript = self._event.transcript
        return transcript is not None and transcripts.is_unattended(transcript)

    # Opening the stores

    def _open(
        self, store: Store, **choices: Any
    ) -> AbstractAsyncContextManager["MemoryCoordinator"]:
        """Without a model, unless one is chosen. Whoever searches next makes new turns' vectors."""
        return store.coordinator(session=self._event.session, **(choices or {"embedder": None}))

    async def _project_in(self, local: "MemoryCoordinator") -> "MemoryCoordinator":
        name = self._local.namespace or await projects.namespace_of(
            self._event.folder, local.memory
        )
        return local.view(namespace=name)

    def _connect(self) -> AbstractAsyncContextManager["MemoryCoordinator"]:
        return self._open(team.for_project(self._store, self._event.folder))

    # A start or a prompt

    async def _brief_from_store(self) -> None:
        async def work(**choices: Any) -> None:
            async with self._open(self._store, **choices) as local:
                project, user = await self._project_in(local), local.view(namespace=USER_NAMESPACE)
                await self._carry_out(project, for_team=True)
                await self._carry_out(user, for_team=False)
                self._reply(await self._users_context(user), [await self._context(project)])

        if self._event.moment is Moment.START:
            await work()
            return
        with_model = asyncio.create_task(work(settings={"vector_wait": _VECTOR_SECONDS}))
        await asyncio.wait([with_model], timeout=_MODEL_SECONDS)
        if with_model.done() or self._answered:
            await with_model
            return
        # It is not waited for: a model that is loading or downloading would hold up its close.
        with_model.cancel()
        warn("the embedder is slow, so this prompt's context was found by keywords.")
        await work()

    async def _brief_from_server(self) -> None:
        """A server that is down costs only its own part of the context."""
        found, failure = [], ""
        try:
            async with asyncio.timeout(_SERVER_SECONDS), self._connect() as project:
                await self._carry_out(project, for_team=True)
                found.append(await self._context(project))
        except (ContinuumError, TimeoutError) as error:
            failure = str(error) or f"No answer from the server in {_SERVER_SECONDS} seconds."
            warn(f"the team's memory is left out: {failure}")
        async with self._open(self._local) as local:
            user, earlier = local.view(namespace=USER_NAMESPACE), await self._project_in(local)
            await self._carry_out(user, for_team=False)
            found.append(await earlier.context(self._task, budget=_EARLIER_TOKENS))
            self._reply(await self._users_context(user), found, failure)

    async def _carry_out(self, target: "MemoryCoordinator", *, for_team: bool) -> None:
        request = self._request
        if request is not None and request.for_team == for_team and request.refusal is None:
            await request.store(target.memory)
            self._bookmark.requests.update(**{request.name: True})

    async def _context(self, project: "MemoryCoordinator") -> "Context":
        if self._event.moment is Moment.START:
            try:
                await self._store_unstored(project, time.monotonic() + _CATCH_UP_SECONDS)
            except (ContinuumError, OSError) as error:  # as on a full disk, which can still be read
                warn(f"an earlier conversation is still not stored: {error}")
        return await project.context(
            self._task,
            budget=_BUDGETS[self._event.moment][0],
            keys=True,
            held=not self._bookmark.shown.read().get("compacted"),
        )

    async def _users_context(self, user: "MemoryCoordinator") -> "Context":
        """Without keys, since the MCP server has only the project's namespace."""
        return await user.context(self._task, budget=_BUDGETS[self._event.moment][1])

    def _reply(self, users: "Context", found: "list[Context]", failure: str = "") -> None:
        event, note = self._event, self._bookmark.shown
        is_start = event.moment is Moment.START
        shown = set() if is_start and not event.resumed else set(note.read().get("lines", ()))
        selection = briefing.Selection(self._task, shown)
        own = selection.lines_of(users)
        lines = [line for context in found for line in selection.lines_of(context)]
        text = briefing.wrapped(self._notice(), own, lines)
        # Hosts do not show stderr, so the user is told: once, and when a request has to wait.
        tells = failure and (is_start or self._request is not None)
        warning = f"Continuum: {failure} What you say will be stored later." if tells else ""
        if text or warning:
            print(event.reply(text, warning), flush=True)
        self._answered = True
        if is_start or not event.is_cursors:  # Cursor keeps a prompt's context for that turn only
            note.update(lines=sorted(shown | selection.taken))

    def _notice(self) -> str:
        """Tells the agent what became of a request to remember."""
        request = self._request
        if request is None:
            return ""
        if request.refusal is not None:
            outcome = f"was not stored, because {request.refusal}"
        elif not self._bookmark.requests.read().get(request.name):
            outcome = "will be shared once the team's server can be reached"
        elif not request.for_team:
            outcome = "is now stored for all projects"
        elif self._store.server:
            outcome = "is now shared with the team"
        else:
            outcome = "is now stored for all who use this store. No team's server is set up"
        return f"The user's request to remember {outcome}."

    # The end of a turn or of a conversation

    async def _observe(self) -> None:
        event = self._event
        if event.moment is Moment.COMPACTION:
            self._bookmark.shown.update(lines=[], compacted=True)
        async with AsyncExitStack() as stack:
            if self._store.server:
                project = await stack.enter_async_context(self._connect())
            else:
                local = await stack.enter_async_context(self._open(self._store))
                project = await self._project_in(local)
            await self._store_unstored(project, float("inf"))
            if event.moment is not Moment.END:
                await project.run_cycle()
        if event.transcript is None:
            warn("the event has no transcript_path, so this turn was not stored.")
        # A session in which nothing was said has no file.
        elif event.moment is not Moment.END and not event.transcript.exists():
            warn("the transcript is not there, so this turn was not stored.")

    async def _store_unstored(self, project: "MemoryCoordinator", until: float) -> None:
        """Store what this project's conversations have said, this one's first."""

        async def carry_out(request: Request) -> None:
            if request.for_team:
                await request.store(project.memory)
                return
            async with self._open(replace(self._local, namespace=USER_NAMESPACE)) as user:
                await request.store(user.memory)

        root, waiting = root_of(self._event.folder), bookmarks.unstored(self._store)
        for work in sorted(waiting, key=lambda work: work.session != self._event.session):
            if self._store.namespace is None and root_of(work.folder) != root:
                continue
            view, bookmark = project.view(session=work.session), Bookmark(self._store, work.session)
            if not await transcripts.store_new_lines(
                work.transcript, bookmark, view, carry_out, self._event.moment, until
            ):
                return
            for note in waiting[work]:
                note.unlink(missing_ok=True)
