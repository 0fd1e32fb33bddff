"""`MemoryCoordinator` for code without `await`, over a memory from `continuum.sync`."""

from types import TracebackType
from typing import Self

import coordinator
from continuum import InvalidInput
from continuum.support.blocking import Face, blocking, portal
from continuum.sync import ContinuumMemory
from coordinator.budget import TokenCounter, estimate_tokens
from coordinator.judging.verdicts import Judge

__all__ = ["MemoryCoordinator", "RunningDebate", "Transaction"]

_Coordinator = coordinator.MemoryCoordinator


class Transaction(coordinator.Transaction):
    """Collects writes, and commits them when its `with` block ends without an error."""

    def __enter__(self) -> Self:
        return portal().run(self.__aenter__())

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        portal().run(self.__aexit__(kind, error, traceback))


class RunningDebate(Face[coordinator.RunningDebate]):
    """A debate that has not concluded. `MemoryCoordinator.open_debate` makes or resumes one."""

    @property
    def id(self) -> str:
        return self._get().id

    @property
    def topic(self) -> str:
        return self._get().topic

    @property
    def round(self) -> int:
        """The round in progress, from 1, as of this handle's last call."""
        return self._get().round

    say = blocking(coordinator.RunningDebate.say)
    next_round = blocking(coordinator.RunningDebate.next_round)
    turns = blocking(coordinator.RunningDebate.turns)
    transcript = blocking(coordinator.RunningDebate.transcript)
    conclude = blocking(coordinator.RunningDebate.conclude)


class MemoryCoordinator(Face[_Coordinator]):
    """Runs a memory. Inside `with`, it promotes and sweeps, and does so once more on exit."""

    def __init__(
        self,
        memory: ContinuumMemory,
        *,
        background: bool = True,
        all_namespaces: bool = False,
        count_tokens: TokenCounter = estimate_tokens,
        judge: Judge | str | None = None,
    ) -> None:
        if not isinstance(memory, ContinuumMemory):
            raise InvalidInput("memory must be from continuum.sync.ContinuumMemory.open.")

        async def make() -> _Coordinator:
            made = _Coordinator(
                await memory._target(),
                background=background,
                all_namespaces=all_namespaces,
                count_tokens=count_tokens,
                judge=judge,
            )
            return await _start(made) if self._entered else made

        super().__init__(make)
        self._memory = memory
        self._entered = False
        self._get()

    @property
    def memory(self) -> ContinuumMemory:
        return self._memory

    def __enter__(self) -> Self:
        self._call(_start)
        self._entered = True
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._entered = False
        if (made := self._made.get(here := portal())) is not None:
            here.opened.pop(made, None)
            here.run(made.__aexit__(kind, error, traceback))

    def close(self) -> None:
        """Stop the background work after one last pass. On a view this does nothing."""
        self.__exit__(None, None, None)

    def view(
        self,
        *,
        namespace: str | None = None,
        profile: str | None = None,
        session: str | None = None,
        round: int | None = None,
    ) -> Self:
        """A coordinator for `memory.view(...)` that shares this one's background work."""

        def step(made: _Coordinator) -> _Coordinator:
            return made.view(namespace=namespace, profile=profile, session=session, round=round)

        view = object.__new__(type(self))
        Face.__init__(view, self._derive(step))
        view._memory = ContinuumMemory(view._derive(lambda made: made.memory))
        view._get()
        return view

    def transaction(self) -> Transaction:
        """Use with `with`. Its writes land together, or not at all."""
        return Transaction(self._get().memory)

    def open_debate(self, id: str, topic: str | None = None) -> RunningDebate:
        """Start a debate, or resume the one that is running under this id, from any process.

        Without a `topic` it must be running already, or this raises `NotFound`. It raises
        `Conflict` if the debate has concluded.
        """

        async def make() -> coordinator.RunningDebate:
            return await (await self._target()).open_debate(id, topic)

        handle = RunningDebate(make)
        handle._get()
        return handle

    promote = blocking(_Coordinator.promote)
    sweep = blocking(_Coordinator.sweep)
    cycle = blocking(_Coordinator.cycle)
    run_cycle = blocking(_Coordinator.run_cycle)
    prune = blocking(_Coordinator.prune)
    pin = blocking(_Coordinator.pin)
    unpin = blocking(_Coordinator.unpin)
    resolve = blocking(_Coordinator.resolve)
    make_hot = blocking(_Coordinator.make_hot)
    restore = blocking(_Coordinator.restore)
    context = blocking(_Coordinator.context)
    explain = blocking(_Coordinator.explain)
    user_profile = blocking(_Coordinator.user_profile)
    bank = blocking(_Coordinator.bank)
    commit_debate = blocking(_Coordinator.commit_debate)
    record_result = blocking(_Coordinator.record_result)
    track_records = blocking(_Coordinator.track_records)
    debate = blocking(_Coordinator.debate)
    debate_details = blocking(_Coordinator.debate_details)
    delete_debate = blocking(_Coordinator.delete_debate)
    debates = blocking(_Coordinator.debates)
    running_debates = blocking(_Coordinator.running_debates)
    similar_debates = blocking(_Coordinator.similar_debates)
    critiques = blocking(_Coordinator.critiques)
    seed = blocking(_Coordinator.seed)
    validate = blocking(_Coordinator.validate)
    mound = blocking(_Coordinator.mound)
    waiting_patterns = blocking(_Coordinator.waiting_patterns)
    replace = blocking(_Coordinator.replace)
    supersede = blocking(_Coordinator.supersede)
    forget = blocking(_Coordinator.forget)
    time_zone = blocking(_Coordinator.time_zone)
    set_time_zone = blocking(_Coordinator.set_time_zone)
    retract = blocking(_Coordinator.retract)
    publish = blocking(_Coordinator.publish)
    why = blocking(_Coordinator.why)
    provenance = blocking(_Coordinator.provenance)
    workers = blocking(_Coordinator.workers)
    run_judge = blocking(_Coordinator.run_judge)
    observe = blocking(_Coordinator.observe)
    extract = blocking(_Coordinator.extract)
    import_path = blocking(_Coordinator.import_path)
    export = blocking(_Coordinator.export)
    sync_bank = blocking(_Coordinator.sync_bank)
    compress = blocking(_Coordinator.compress)


async def _start(made: _Coordinator) -> _Coordinator:
    portal().opened[made] = None
    return await made.__aenter__()
