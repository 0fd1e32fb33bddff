"""`MemoryCoordinator`, the public face of everything that runs a memory.

Its calls check their arguments, and leave the work to the layers below.
"""

from collections.abc import Iterable
from copy import copy
from datetime import datetime
from functools import partial
from io import TextIOBase
from types import TracebackType
from typing import BinaryIO, Literal, Self, cast

from continuum import ContinuumError, ContinuumMemory, Entry, InvalidInput, Scope
from continuum.engine import replacing
from continuum.formats import values
from continuum.memory import inside
from continuum.model import checks, requests
from continuum.model.entry import Step
from continuum.model.record import Record
from continuum.search.query import trimmed
from continuum.support import log
from continuum.support.retry import retry_on_conflict
from coordinator import forgetting
from coordinator.background import heartbeat
from coordinator.background.heartbeat import WorkerStatus
from coordinator.background.in_process import Keeper
from coordinator.budget import Context, TokenCounter, estimate_tokens
from coordinator.extraction.findings import default_extractor
from coordinator.extraction.histories import History
from coordinator.extraction.messages import Extractor, messages_of
from coordinator.extraction.observing import ExtractReport, Observer
from coordinator.heat import bank_text, marks
from coordinator.heat.cycle import (
    CycleReport,
    PruneReport,
    current_cycle,
    end_turn,
    prune,
    run_cycle,
)
from coordinator.judging.queue import queue_for
from coordinator.judging.verdicts import Judge, Verdict
from coordinator.knowledge import (
    consensus,
    critiques,
    debates,
    details,
    finding,
    mound,
    provenance,
    results,
    running,
    track_records,
)
from coordinator.knowledge.consensus import Debate
from coordinator.knowledge.critiques import CritiqueGroup
from coordinator.knowledge.debates import DebateCommit
from coordinator.knowledge.details import DebateDetails
from coordinator.knowledge.finding import DebateInProgress
from coordinator.knowledge.outcome import REASON_BYTES, DebateOutcome, prose
from coordinator.knowledge.provenance import Provenance
from coordinator.knowledge.running import RunningDebate
from coordinator.knowledge.track_records import TrackRecord
from coordinator.observations import ForgetReport, Observation
from coordinator.promotion.report import PromotionReport
from coordinator.prompts import hot_set, profile, seed
from coordinator.prompts.context import Builder, Explanation, Request
from coordinator.transaction import Transaction
from coordinator.transfer import arguments
from coordinator.transfer.arguments import AnyPath
from coordinator.transfer.reports import (
    CompressReport,
    ExportReport,
    ImportReport,
    Progress,
    SyncReport,
)

_LAST_CYCLE = 2**53
_SOURCE_CHARACTERS = 4096
_REASON_BYTES = 4096


def _query(field: str, text: object) -> str:
    return checks.text(field, text, checks.QUERY_BYTES)


def _task(field: str, text: object) -> str:
    """A task may be far longer than a query: the prompt searches by the parts that matter."""
    return checks.text(field, text, checks.TASK_BYTES)


class MemoryCoordinator:
    """Runs a memory. Inside `async with`, it promotes and sweeps, and does so once more on exit.

    It looks after every profile of its namespace and its views' namespaces, or of all namespaces.

    Any call raises `InvalidInput` for a bad argument, `TierUnavailable` if a store is out of
    reach, and `ContinuumError` once the memory is closed. A call that writes raises
    `OutcomeUnknown` if the link breaks during its commit. A call by key acts on the entry that
    `get` finds, unless `scope` names its owner: "session", "persistent" or "shared".
    """

    def __init__(
        self,
        memory: ContinuumMemory,
        *,
        background: bool = True,
        all_namespaces: bool = False,
        count_tokens: TokenCounter = estimate_tokens,
        judge: Judge | str | None = None,
    ) -> None:
        """
        Args:
            memory: An open memory. The coordinator sees what it sees, and does not close it.
            background: Whether to promote and sweep on a timer. If not, call `promote` and `sweep`.
            all_namespaces: Whether to look after every namespace of the store.
            count_tokens: A function from text to its number of tokens, by which budgets are kept.
            judge: What decides, in the background, whether a new entry replaces older ones. It is
                "openai:<model>", a `ChatJudge`, or a function from the new `Entry` and a list of
                its neighbours to "repeats", "replaces" or "beside" for each. The default is the
                setting `judge`, which is none.
        """
        if not isinstance(memory, ContinuumMemory):
            raise InvalidInput(
                "memory must be an open ContinuumMemory: await ContinuumMemory.open."
            )
        if not callable(count_tokens):
            raise InvalidInput("count_tokens must be a function from text to a number of tokens.")
        self._memory = memory
        self._count_tokens = count_tokens
        self._storage, self._viewpoint = inside(memory)
        self._judging = queue_for(self._storage, judge)
        self._keeper = Keeper(
            self._storage,
            background=checks.flag("background", background),
            all_namespaces=checks.flag("all_namespaces", all_namespaces),
            count_tokens=count_tokens,
            judging=self._judging,
        )
        self._keeper.served.add(memory.namespace)
        self._owns = True
        if memory.settings.tracing:
            from continuum.support.tracing import trace_calls

            trace_calls(self)

    @property
    def memory(self) -> ContinuumMemory:
        """The memory that this coordinator runs, with the same namespace, profile and session."""
        return self._memory

    async def __aenter__(self) -> Self:
        if self._owns:
            self._keeper.start()
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            await self.aclose()
        except ContinuumError as fault:
            if error is None:
                raise
            log.warning("the last pass failed while another error was being raised", fault)

    async def aclose(self) -> None:
        """Stop the background work after one last pass. On a view this does nothing."""
        if self._owns:
            await self._keeper.stop()

    def view(
        self,
        *,
        namespace: str | None = None,
        profile: str | None = None,
        session: str | None = None,
        round: int | None = None,
    ) -> Self:
        """A coordinator for `memory.view(...)` that shares this one's background work.

        What is left out stays as it is here. A view is cheap, and needs no closing.
        """
        view = copy(self)
        view._memory = self._memory.view(
            namespace=namespace, profile=profile, session=session, round=round
        )
        view._storage, view._viewpoint = inside(view._memory)
        view._owns = False
        self._keeper.served.add(view._memory.namespace)
        return view

    def transaction(self) -> Transaction:
        """Writes that land together or not at all, when the `async with` block ends.

        Example:
            async with coordinator.transaction() as tx:
                tx.put("Use Postgres for orders", key="orders", tier="slow")
                tx.delete("open-question")
        """
        return Transaction(self._memory)

    # Upkeep

    async def promote(self) -> PromotionReport:
        """Run one pass of every tier rule, for every profile. An entry climbs one tier a pass.

        Returns:
            A report whose `moves` say what moved, and why.
        """
        await self._storage.refresh_stamp()
        moves = []
        for namespace in await self._keeper.namespaces([self._viewpoint.namespace]):
            moves += await self._keeper.promote(namespace)
        return PromotionReport(tuple(moves))

    async def sweep(self) -> int:
        """Reclaim the space of what has expired or was deleted. No result waits for this.

        Returns:
            The number of expired entries that were removed.
        """
        namespaces = await self._keeper.namespaces([self._viewpoint.namespace])
        return sum([await self._keeper.sweep(name, thorough=True) for name in namespaces])

    async def run_judge(self) -> list[Verdict]:
        """Judge now all that waits for the judge, and summarise the sessions that have ended.

        A coordinator with background work does this by itself.

        Returns:
            One verdict for each neighbour of each new entry.

        Raises:
            InvalidInput: No judge is set.
            ContinuumError: The judge's endpoint failed. The entries go on waiting.
        """
        self._storage.check_open()
        if self._judging is None:
            raise InvalidInput("There is no judge: pass judge=, or set CONTINUUM_JUDGE.")
        verdicts = []
        for namespace in await self._keeper.namespaces([self._viewpoint.namespace]):
            verdicts += await self._judging.drain(namespace)
        return verdicts

    async def workers(self) -> list[WorkerStatus]:
        """The workers that are running on this store, in any process, by their heartbeats."""
        self._storage.check_open()
        return await heartbeat.running(self._storage)

    # Heat

    async def cycle(self) -> int:
        """The cycle that this profile has reached. It starts at 0, and `run_cycle` advances it."""
        self._storage.check_open()
        return await current_cycle(self._storage, self._viewpoint)

    async def run_cycle(self, cycle: int | None = None) -> CycleReport:
        """End a turn: advance this profile's cycle, and heat or cool the entries that are due.

        Args:
            cycle: The cycle to advance to, or else the next. One already reached changes
                nothing, so a retry is safe.

        Returns:
            The cycle reached, the `moves` made, and the `backlog` left to the background.
        """
        target = None if cycle is None else checks.whole("cycle", cycle, most=_LAST_CYCLE)
        self._storage.check_open()
        return await run_cycle(self._storage, self._viewpoint, target, self._count_tokens)

    async def prune(self, threshold: float = 0.1, dry_run: bool = False) -> PruneReport:
        """Archive the durable entries of this view whose relevance has faded.

        It spares pinned and mound entries, open threads, and weighty kinds such as decisions.

        Args:
            threshold: The relevance, from 0 to 1, below which an entry is archived.
            dry_run: Whether only to report what would go.

        Returns:
            A report with one of its `moves` for each entry. `restore` brings one back.
        """
        threshold = checks.fraction("threshold", threshold)
        dry_run = checks.flag("dry_run", dry_run)
        self._storage.check_open()
        return await prune(self._storage, self._viewpoint, threshold, dry_run=dry_run)

    async def pin(self, key: str, *, scope: str | None = None) -> Entry:
        """Keep an entry from turning cold or being pruned, and return it. A draft becomes durable.

        Raises:
            NotFound: There is no such entry, or it is in the archive.
        """
        return await self._mark(key, scope, marks.pin)

    async def unpin(self, key: str, *, scope: str | None = None) -> Entry:
        """Let an entry age again, from its last read, and return it.

        Raises:
            NotFound: There is no such entry, or it is in the archive.
        """
        return await self._mark(key, scope, marks.unpin)

    async def resolve(self, key: str, *, scope: str | None = None) -> Entry:
        """Close a blocker, thread or question, and return it. It then cools like any other entry.

        Raises:
            NotFound: There is no such entry, or it is in the archive.
        """
        return await self._mark(key, scope, marks.resolve)

    async def make_hot(self, key: str, *, scope: str | None = None) -> Entry:
        """Bring an entry into the hot set, ahead of all but pinned entries, and return it.

        Raises:
            NotFound: There is no such entry, or it is in the archive.
        """
        return await self._mark(key, scope, marks.make_hot)

    async def restore(self, key: str, *, scope: str | None = None) -> Entry:
        """Make a forgotten or cold entry warm, and return it. Its idleness starts again.

        It also undoes replacing and retracting, by a call or by the judge: the entry gets back its
        tier, heat, pin and validation, and its turns their words. The successor stays.

        Raises:
            NotFound: There is no such entry, not even in the archive.
        """
        return await self._mark(key, scope, marks.restore)

    async def _mark(self, key: str, scope: str | None, mark: marks.Mark) -> Entry:
        key, owner = checks.key(key), requests.scope_of(scope)
        record = await marks.marked(self._storage, self._viewpoint, key, owner, mark)
        return self._storage.entry(record)

    # Prompts

    async def context(
        self,
        task: str,
        *,
        budget: int | None = None,
        graph: bool = False,
        keys: bool = False,
        touch: bool = True,
        held: Iterable[object] | bool = False,
    ) -> Context:
        """What an agent should read this turn: the hot set, then the best entries for its task.

        Args:
            task: What the agent is about to do, such as the user's message. Of any length.
            budget: The most tokens that the text may take. The default is the settings
                `hot_tokens` and `warm_tokens` together: 2,500.
            graph: Whether to add what the knowledge graph holds about the task, within the budget.
            keys: Whether each line gives its entry's key, so that an agent can correct it.
            touch: Whether the entries that match the task count as read.
            held: The messages that the prompt has anyway, in any shape that `observe` takes.
                Their turns are left out. True leaves out all turns of this view's session.

        Returns:
            The `text` for the prompt, its `tokens`, the `entries` that it shows, and its `lines`
            as data, each with its reason.
        """
        touch = checks.flag("touch", touch)
        builder = await self._builder(task, budget, graph, keys, held)
        return await builder.build(touch=touch)

    async def explain(
        self,
        task: str,
        key: str,
        *,
        scope: str | None = None,
        budget: int | None = None,
        graph: bool = False,
        keys: bool = False,
        held: Iterable[object] | bool = False,
    ) -> Explanation:
        """Why the context for a task shows an entry, or why it does not. It counts no read.

        `key` and `scope` name the entry, as for `why`. The other arguments are those of `context`.

        Raises:
            NotFound: This view sees no such entry.
        """
        builder = await self._builder(task, budget, graph, keys, held)
        return await builder.explain(await self._found(key, scope))

    async def _builder(
        self, task: str, budget: int | None, graph: bool, keys: bool, held: Iterable[object] | bool
    ) -> Builder:
        storage = self._storage
        if budget is None:
            budget = storage.settings.hot_tokens + storage.settings.warm_tokens
        task, budget = _task("task", task), checks.budget(budget)
        keys = checks.flag("keys", keys)
        messages = [] if isinstance(held, bool) else messages_of(held)
        storage.check_open()
        if messages:  # as they would be stored, without secrets and private text
            messages += (await History(storage, self._viewpoint).transcript(messages)).messages
        texts = frozenset(message.text.strip() for message in messages)
        facts: list[str] = []
        if checks.flag("graph", graph) and task.strip():
            from continuum.graph.graph import relevant_lines

            facts = await relevant_lines(self._memory.graph, trimmed(task))
        request = Request(task, budget, keys, held is True or texts, facts)
        return Builder(storage, self._viewpoint, request, self._count_tokens)

    async def user_profile(self, *, budget: int = 2500, keys: bool = False) -> Context:
        """What is known about this profile's user: lasting facts and preferences, by subject.

        It counts no read.

        Args:
            budget: The most tokens that the text may take.
            keys: Whether each line gives its entry's key.
        """
        budget, keys = checks.budget(budget), checks.flag("keys", keys)
        self._storage.check_open()
        count = self._count_tokens
        return await profile.profile(self._storage, self._viewpoint, budget, count, keys=keys)

    async def bank(self) -> str:
        """The hot set as Markdown, with a footer that counts the entries that it leaves out.

        It counts no read.
        """
        lines = await hot_set.bank_lines(self._storage, self._viewpoint, self._count_tokens)
        return bank_text.body(lines) + await self._bank_footer(len(lines))

    async def _bank_footer(self, shown: int) -> str:
        counts = (await self._memory.stats()).heat
        return bank_text.footer(counts["warm"], counts["cold"], hot=counts["hot"] - shown)

    async def seed(self, topic: str, *, budget: int = 2500, touch: bool = True) -> Context:
        """What is known about a topic, as text for a new session or debate.

        Args:
            topic: The question or subject. Of any length.
            budget: The most tokens that the text may take.
            touch: Whether the entries that match the topic count as read.

        Returns:
            The `text`, its `tokens`, and the `entries` that it shows. With nothing relevant, the
            text is empty.
        """
        topic, budget = _task("topic", topic), checks.budget(budget, least=0)
        touch = checks.flag("touch", touch)
        count = self._count_tokens
        return await seed.seed(self._storage, self._viewpoint, topic, budget, count, touch=touch)

    # Transcripts

    async def observe(
        self,
        messages: Iterable[object],
        *,
        session: str | None = None,
        source: str | None = None,
        at: datetime | str | None = None,
        scope: str = "persistent",
        extractor: Extractor = default_extractor,
        cycle: bool = True,
        whole: bool = False,
        progress: Progress | None = None,
    ) -> Observation:
        """Take in an exchange: store its turns, keep what matters in them hot, and end the turn.

        Send the last exchange or the whole history. A history that was observed before adds
        nothing, even if it has been deleted or replaced since. A lone exchange is new unless it is
        a retry. Secrets and private text are left out, and a request to forget is carried out.

        Args:
            messages: Messages in the shape of any major API. Only the words of the user and
                the assistant are stored.
            session: The conversation's name. The default is this view's session.
            source: Where the messages came from, kept in each entry's metadata.
            at: The time of the messages that have no `timestamp`. The default is now.
            scope: "persistent" for this profile, or "shared" for the whole namespace.
            extractor: A function, plain or async, from a list of `Message`s to `Finding`s.
            cycle: Whether to end a cycle, as `run_cycle` does, if any message was new.
            whole: Whether the messages are a conversation from its start, such as a file's. Then
                even a lone exchange adds nothing when it is sent again.
            progress: A function that gets (stored, total) new messages after each commit.

        Returns:
            The new `turns`, their `findings`, and the counts of `known` and `withheld` messages.
        """
        if not callable(extractor):
            raise InvalidInput("extractor must be a function from messages to Findings.")
        origin = None if source is None else checks.name("source", source, _SOURCE_CHARACTERS)
        time = None if at is None else checks.instant("at", at)
        zone = None if at is None else values.offset(at)
        reach = checks.member("scope", scope, Scope)
        if reach is Scope.SESSION:
            raise InvalidInput("scope must be persistent or shared, since turns are durable.")
        if not (progress is None or callable(progress)):
            raise InvalidInput("progress must be a function that takes (done, total).")
        ends_turn = checks.flag("cycle", cycle)
        viewpoint = inside(self._memory.view(session=session))[1]
        transcript = History(self._storage, viewpoint).parsed(messages)
        self._storage.check_open()
        ending = partial(end_turn, self._storage, viewpoint, self._count_tokens)
        observer = Observer(
            self._storage,
            viewpoint,
            reach,
            origin,
            time,
            zone=zone,
            end_turn=ending if ends_turn else None,
            progress=progress,
        )
        return await observer.observe(transcript, extractor, whole=checks.flag("whole", whole))

    async def extract(
        self,
        messages: Iterable[object],
        *,
        source: str | None = None,
        extractor: Extractor = default_extractor,
        dry_run: bool = False,
    ) -> ExtractReport:
        """Store the corrections, preferences, decisions and patterns of a transcript.

        Args:
            messages: Messages in the shape of any major API.
            source: A name for the transcript, kept in each entry's metadata.
            extractor: A function, plain or async, from a list of `Message`s to `Finding`s.
            dry_run: Whether only to report the findings.

        Returns:
            The `findings`, the `entries` that were new, and how many findings were `withheld`
            because they held a secret.
        """
        if not callable(extractor):
            raise InvalidInput("extractor must be a function from messages to Findings.")
        origin = None if source is None else checks.name("source", source, _SOURCE_CHARACTERS)
        transcript = messages_of(messages, to_store=True)
        dry_run = checks.flag("dry_run", dry_run)
        self._storage.check_open()
        observer = Observer(
            self._storage, self._viewpoint, Scope.PERSISTENT, origin, dry_run=dry_run
        )
        return await observer.extract(transcript, extractor)

    async def time_zone(self) -> str | None:
        """This profile's time zone. None if none is set, and then its days are UTC's."""
        self._storage.check_open()
        return await self._storage.lineage.time_zone(self._viewpoint)

    async def set_time_zone(self, zone: str | None) -> None:
        """Store the time zone in which this profile means "tomorrow", from now on.

        Args:
            zone: A name such as "Europe/Berlin", an offset such as "+05:30", or None for none.
        """
        zone = None if zone is None else checks.time_zone("zone", zone)
        self._storage.check_open()
        await self._storage.lineage.set_time_zone(self._viewpoint, zone)

    async def forget(
        self,
        topic: str,
        *,
        mode: str = "preview",
        keys: Iterable[str] | None = None,
        scope: str = "persistent",
    ) -> ForgetReport:
        """Find what is about a topic, and then retract or delete it in one commit.

        Args:
            topic: A few words, such as a name. An entry matches if it has them all, or is a reply
                to a user's message that has.
            mode: "preview" changes nothing. "retract" archives the matches, and `restore` brings
                each back. "delete" removes them for good, archived ones too.
            keys: The entries to take in place of the matches, as chosen from a preview.
            scope: Whose entries: "persistent" for this profile's, "shared" or "session".

        Returns:
            The `matches`, and the `doubtful` entries that seem related and were left alone.

        Raises:
            NotFound: One of `keys` has no entry in that scope.
        """
        topic, how = _query("topic", topic), checks.member("mode", mode, forgetting.Mode)
        reach = checks.member("scope", scope, Scope)
        chosen = None if keys is None else set(map(checks.key, checks.several("keys", keys)))
        self._storage.check_open()
        return await forgetting.forget(self._storage, self._viewpoint, topic, how, reach, chosen)

    # Debates

    async def open_debate(self, id: str, topic: str | None = None) -> RunningDebate:
        """Start a debate, or resume the one that is running under this id, from any process.

        Args:
            id: Unique in the namespace.
            topic: The question. Without it, the debate must be running already.

        Returns:
            A handle with `say`, `next_round`, `turns`, `transcript` and `conclude`.

        Raises:
            Conflict: The debate has concluded.
            InvalidInput: It is running on another topic.
            NotFound: It is not running, and no topic was given.
        """
        name = checks.name("id", id)
        question = None if topic is None else prose("topic", topic, checks.QUERY_BYTES)
        storage = self._storage
        storage.check_open()
        return await running.opened(storage, self._viewpoint, name, question, self._count_tokens)

    async def commit_debate(self, outcome: DebateOutcome) -> DebateCommit:
        """Write all of a debate's outcome, or none of it.

        Committing an id again changes nothing, so it is safe to retry after `OutcomeUnknown`. If
        `open_debate` started this id, the commit concludes it, and its turns stay with it.

        Returns:
            The keys that `landed`, whether the commit was `repeated`, and the other debates that
            still stand on the `same_question`.

        Raises:
            NotFound: A debate that it supersedes, or an entry that it relies on, does not exist.
        """
        if not isinstance(outcome, DebateOutcome):
            raise InvalidInput("outcome must be a DebateOutcome: see DebateOutcome.from_dict.")
        self._storage.check_open()
        return await debates.commit(self._storage, self._viewpoint, outcome)

    async def record_result(self, id: str, *, worked: bool | None, note: str = "") -> Debate:
        """Record how a debate's decision turned out, and return the debate.

        One that worked is validated. One that failed leaves the mound, and its dissent leads the
        seeds that show it. The entries that it relied on rise or fall a little in ranking.
        Recording again corrects the result, and undoes what the earlier one did.

        Args:
            worked: Whether the decision worked. None takes the result back.
            note: What happened, in up to 16 KiB. Seeds show it.

        Raises:
            NotFound: No debate with this id has concluded.
        """
        name, note = checks.name("id", id), checks.text("note", note, REASON_BYTES).strip()
        worked = None if worked is None else checks.flag("worked", worked)
        if worked is None and note:
            raise InvalidInput("note needs a result: say whether the decision worked.")
        self._storage.check_open()
        return await results.record(self._storage, self._viewpoint, name, worked, note)

    async def track_records(self, topic: str | None = None) -> list[TrackRecord]:
        """How often each agent's votes, dissent and critiques were right, with the counts.

        Args:
            topic: Count only the debates that bear on this, the nearest 50 at most.
        """
        topic = None if topic is None else prose("topic", topic, checks.QUERY_BYTES)
        self._storage.check_open()
        return await track_records.read(self._storage, self._viewpoint.namespace, topic)

    async def debate(self, id: str) -> Debate | None:
        """The committed debate with this id, whether it stands or not. None if there is none."""
        self._storage.check_open()
        names = [checks.name("id", id)]
        found = await consensus.records(self._storage, self._viewpoint.namespace, names)
        return next(iter(await consensus.described(self._storage, found)), None)

    async def debate_details(self, id: str) -> DebateDetails | None:
        """A committed debate with its round notes, critiques and turns. None if there is none."""
        self._storage.check_open()
        names = [checks.name("id", id)]
        found = await consensus.records(self._storage, self._viewpoint.namespace, names)
        return await details.read(self._storage, found[0]) if found else None

    async def delete_debate(self, id: str) -> int:
        """Delete every entry of a debate for good, whether it runs, stands or is archived.

        The debates that it superseded stay in the archive.

        Returns:
            How many entries were deleted. 0 if there is no such debate.
        """
        self._storage.check_open()
        return await details.delete(self._storage, self._viewpoint, checks.name("id", id))

    async def debates(self, *, limit: int = 50, offset: int = 0) -> list[Debate]:
        """Up to `limit` of the namespace's debates from `offset` on, newest first.

        Superseded ones are listed too.
        """
        self._storage.check_open()
        limit, offset = checks.limit(limit), checks.whole("offset", offset)
        return await consensus.latest(self._storage, self._viewpoint.namespace, limit, offset)

    async def running_debates(
        self, topic: str = "", *, limit: int = 50, offset: int = 0
    ) -> list[DebateInProgress]:
        """Up to `limit` of the debates that have not concluded, the last to change first.

        With a `topic`, only those that have each of its words, whole or in part.
        """
        self._storage.check_open()
        topic = checks.text("topic", topic, checks.QUERY_BYTES)
        limit, offset = checks.limit(limit), checks.whole("offset", offset)
        found = await finding.in_progress(self._storage, self._viewpoint.namespace, topic)
        return found[offset : offset + limit]

    async def similar_debates(
        self, topic: str, *, limit: int = 5, archived: bool = False, touch: bool = True
    ) -> list[Debate]:
        """Up to `limit` standing debates nearest to a topic, best first, each with its dissent.

        A short topic also finds those that have it inside a word or in their id. With `archived`,
        those that no longer stand are found too. They count as read, unless `touch` is False.
        """
        topic, limit = _query("topic", topic), checks.limit(limit)
        archived = checks.flag("archived", archived)
        namespace = self._viewpoint.namespace
        records = await finding.concluded(self._storage, namespace, topic, limit, archived=archived)
        if checks.flag("touch", touch):
            await self._storage.count_reads(self._viewpoint, records)
        return await consensus.described(self._storage, records)

    async def critiques(self, task: str, *, limit: int = 5) -> list[CritiqueGroup]:
        """The complaints that earlier debates raised about such a task.

        Returns:
            Up to `limit` groups of issues that say the same thing, the most helpful first.
        """
        task, limit = _query("task", task), checks.limit(limit)
        found = await critiques.for_task(self._storage, self._viewpoint.namespace, task, limit)
        await self._storage.count_reads(self._viewpoint, [record for _, record in found])
        return [group for group, _ in found]

    # The Knowledge Mound

    async def validate(
        self, key: str, *, confidence: float = 1.0, scope: str | None = None
    ) -> Entry:
        """Vouch for an entry, and return it.

        Args:
            confidence: From 0 to 1. At the setting `mound_confidence` (0.7) or above, the entry
                enters the mound once it is glacial. Below it, a mound item falls back to glacial.

        Raises:
            NotFound: There is no such entry, or it is in the archive.
        """
        key, owner = checks.key(key), requests.scope_of(scope)
        confidence = checks.fraction("confidence", confidence)
        storage, viewpoint = self._storage, self._viewpoint
        record = await retry_on_conflict(
            lambda: mound.validate(storage, viewpoint, key, owner, confidence)
        )
        return storage.entry(record)

    async def mound(
        self, *, limit: int = 50, offset: int = 0, all_profiles: bool = False
    ) -> list[Entry]:
        """Up to `limit` items of the Knowledge Mound from `offset` on, newest first.

        `all_profiles` adds the private items of other profiles.
        """
        self._storage.check_open()
        owners = None if checks.flag("all_profiles", all_profiles) else self._viewpoint.owners
        limit, offset = checks.limit(limit), checks.whole("offset", offset)
        found = await self._storage.lineage.mound(self._viewpoint.namespace, owners, limit, offset)
        return [self._storage.entry(record) for record in found]

    async def waiting_patterns(
        self, *, limit: int = 50, offset: int = 0, all_profiles: bool = False
    ) -> list[Entry]:
        """Up to `limit` patterns from `offset` on that wait for `validate`, the likeliest first.

        `all_profiles` adds the private patterns of other profiles.
        """
        self._storage.check_open()
        limit, offset = checks.limit(limit), checks.whole("offset", offset)
        everyone = checks.flag("all_profiles", all_profiles)
        found = await mound.waiting(self._storage, self._viewpoint, all_profiles=everyone)
        return [self._storage.entry(record) for record in found[offset : offset + limit]]

    async def replace(
        self, key: str, content: str, *, scope: str | None = None, if_version: int | None = None
    ) -> Entry:
        """Archive an entry in favour of a new text, which takes over all but its key and its date.

        The new entry has the old one's scope, kind, tags, metadata, author, pin and expiry.

        Returns:
            The new entry. `restore(key)` brings the old one back.

        Raises:
            NotFound: There is no such entry, or it is in the archive.
            InvalidInput: It has this text already, or is a debate's conclusion.
            Conflict: Its version is not `if_version`.
        """
        target = replacing.Target.checked(key, scope, if_version)
        record = await replacing.correct(self._storage, self._viewpoint, target, content)
        return self._storage.entry(record)

    async def supersede(
        self,
        key: str,
        *,
        by: str,
        reason: str = "",
        scope: str | None = None,
        by_scope: str | None = None,
        if_version: int | None = None,
    ) -> Entry:
        """Archive an entry in favour of another. It leaves search, prompts and patterns.

        Args:
            by: The key of the successor, which must be durable.
            reason: Why. It is kept with the archived entry, and `provenance` shows it.
            by_scope: The successor's owner, where several have that key.

        Returns:
            The successor. `restore(key)` brings the old entry back.

        Raises:
            NotFound: One of the two does not exist, or is in the archive. A shared entry needs a
                shared successor.
            InvalidInput: The successor is a draft, or they are the same, or parts of one debate.
            Conflict: The old entry's version is not `if_version`.
        """
        old = replacing.Target.checked(key, scope, if_version)
        new = replacing.Target.checked(by, by_scope)
        reason = checks.text("reason", reason, _REASON_BYTES)
        record = await replacing.supersede(self._storage, self._viewpoint, old, new, reason)
        return self._storage.entry(record)

    async def retract(
        self, key: str, *, reason: str = "", scope: str | None = None, if_version: int | None = None
    ) -> Entry:
        """Archive an entry that is not true and has no successor, with a `reason`, and return it.

        It leaves search, prompts and patterns. `restore(key)` brings it back.

        Raises:
            NotFound: There is no such entry, or it is in the archive.
            Conflict: Its version is not `if_version`.
        """
        target = replacing.Target.checked(key, scope, if_version)
        reason = checks.text("reason", reason, _REASON_BYTES)
        record = await replacing.retract(self._storage, self._viewpoint, target, reason)
        return self._storage.entry(record)

    async def publish(
        self, key: str, *, to: str, as_key: str | None = None, scope: str | None = None
    ) -> Entry:
        """Copy a mound item into another namespace, which then owns the copy.

        Args:
            to: The other namespace.
            as_key: The copy's key, if it is to differ.

        Returns:
            The copy. Publishing again replaces it.

        Raises:
            NotFound: There is no such entry, or it is in the archive.
            InvalidInput: It is not in the mound, or `to` is this namespace.
            Conflict: The other namespace has an entry of its own under that key.
        """
        key, owner = checks.key(key), requests.scope_of(scope)
        to = checks.name("to", to)
        new_key = checks.key(key if as_key is None else as_key)
        record = await mound.publish(self._storage, self._viewpoint, key, owner, to, new_key)
        return self._storage.entry(record)

    async def why(self, key: str, *, scope: str | None = None) -> tuple[Step, ...]:
        """Why an entry is where it is: its latest moves between tiers and heats, oldest first.

        Raises:
            NotFound: There is no such entry, not even in the archive.
        """
        record = await self._found(key, scope)
        return provenance.steps(record, self._storage.entry(record))

    async def provenance(self, key: str, *, scope: str | None = None) -> Provenance:
        """The moves, themes, entries and debates behind an entry, and what replaced it.

        Raises:
            NotFound: There is no such entry, not even in the archive.
        """
        return await provenance.trace(self._storage, await self._found(key, scope))

    async def _found(self, key: str, scope: str | None) -> Record:
        key, owner = checks.key(key), requests.scope_of(scope)
        stack = await self._storage.find(self._viewpoint, key, owner)
        return stack[0]

    # Files. Their readers are loaded inside the calls, because most processes never need them.

    async def import_path(
        self,
        path: AnyPath,
        *,
        dry_run: bool = False,
        scope: str = "persistent",
        format: str | None = None,
        encoding: str | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        namespace: str | None = None,
        profile: str | None = None,
        into: str | None = None,
        progress: Progress | None = None,
    ) -> ImportReport:
        """Add what a file or a folder holds. Nothing is overwritten, and a bad file adds nothing.

        A Continuum export goes back to its own namespaces and profiles, and each of several users
        to the profile of that name. All else goes to this view.

        Args:
            dry_run: Whether only to report what would be added.
            scope: "persistent" for this profile, or "shared" for the whole namespace.
            format: The file's format, where it cannot be told from its name and content.
            encoding: The file's encoding, where it cannot be told from its bytes.
            date_order: How to read a date such as 03/04/2026.
            namespace: Take only this namespace's entries, and put there those that name none.
            profile: The same, for a profile.
            into: A namespace to copy the entries into, in place of the one that the file names.
            progress: A function that gets (done, total). The total is None while it is unknown.

        Returns:
            How many entries were `added` or already `existing`, and the `files` that were read.

        Raises:
            InvalidInput: A file cannot be read. The message has its name, the line and the cause.
        """
        from continuum.formats.sources import Format, Options
        from coordinator.transfer.importing import Import
        from coordinator.transfer.selection import Selection

        if date_order not in (None, "dmy", "mdy"):
            raise InvalidInput("date_order must be one of: dmy, mdy.")
        options = Options(
            None if format is None else checks.member("format", format, Format),
            None if encoding is None else checks.name("encoding", encoding),
            date_order,
        )
        dry_run = checks.flag("dry_run", dry_run)
        self._storage.check_open()
        view = self._memory.view(namespace=namespace, profile=profile).view(namespace=into)
        watcher, selection = progress or arguments.unwatched, Selection(namespace, profile)
        work = Import(view, watcher, dry_run=dry_run, selection=selection, copy=into is not None)
        return await work.run(arguments.path("path", path), options, arguments.durable_scope(scope))

    async def export(
        self,
        to: AnyPath | BinaryIO,
        *,
        format: str | None = None,
        namespace: str | None = None,
        profile: str | None = None,
        progress: Progress | None = None,
    ) -> ExportReport:
        """Write the whole store, or a part of it, to a file or a binary stream.

        Each namespace is written as it was at one moment, and no writer waits for the export.

        Args:
            to: A path, whose file is replaced in one step, or a binary stream.
            format: "jsonl", "markdown" or "csv". The default follows the file's suffix, or is
                "jsonl", the one that `import_path` restores in full.
            namespace: Only this namespace.
            profile: Only what this profile wrote.
            progress: A function that gets (done, total). The total is None while it is unknown.

        Returns:
            How many `entries` were written, and which stores were `degraded` and so left out.

        Raises:
            InvalidInput: The file cannot be written, or is a database.
        """
        from coordinator.transfer.exporting import export

        self._storage.check_open()
        if isinstance(to, TextIOBase):
            raise InvalidInput("to must be a path or a binary stream, such as sys.stdout.buffer.")
        target = cast(BinaryIO, to) if hasattr(to, "write") else arguments.path("to", to)
        namespace = None if namespace is None else checks.name("namespace", namespace)
        profile = None if profile is None else checks.name("profile", profile)
        watcher = progress or arguments.unwatched
        return await export(self._memory, target, format, namespace, profile, watcher)

    async def sync_bank(self, path: AnyPath, *, scope: str = "persistent") -> SyncReport:
        """Take in what was added, changed or removed in a Markdown file, then write `bank()` to it.

        Args:
            path: The file. It is created if need be.
            scope: The scope of the entries made from added lines: "persistent" or "shared".

        Returns:
            The keys that were `added` and `changed`, and those `cooled` by removing their line.

        Raises:
            InvalidInput: The file cannot be read, and is left as it is.
            Conflict: The file kept changing during the sync.
        """
        from coordinator.transfer.syncing import Sync

        self._storage.check_open()
        file = arguments.path("path", path)
        work = Sync(self._storage, self._viewpoint, self._count_tokens, file)
        return await work.run(arguments.durable_scope(scope), self._bank_footer)

    async def compress(self, *, archive: AnyPath | None = None) -> CompressReport:
        """Cool all that is due or over the budget, without advancing the cycle.

        Args:
            archive: A folder. Every hot entry is first written to a dated file there, uncut.

        Returns:
            The `archive` file, how many entries were `archived` in it, and the `moves`.

        Raises:
            InvalidInput: The folder cannot be written to.
        """
        from coordinator.transfer.exporting import compress

        self._storage.check_open()
        folder = None if archive is None else arguments.path("archive", archive)
        return await compress(self._storage, self._viewpoint, self._count_tokens, folder)


def token_counter(coordinator: MemoryCoordinator) -> TokenCounter:
    """The counter that a coordinator was given. It is for `coordinator.admin`, not applications."""
    return coordinator._count_tokens
