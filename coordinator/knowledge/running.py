"""A debate in progress: the handle that an engine holds from the first word to the conclusion.

All of its state is in the store. The entry `debate:<id>:open` says which round it is and how many
turns were taken, and each change to the debate rewrites that entry at the version that it read. So
handles in any number of processes agree on the order of the turns.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from continuum import Conflict, InvalidInput, NotFound
from continuum.engine.storage import Storage
from continuum.model import checks
from continuum.model.batch import Put
from continuum.model.debates import key_of
from continuum.model.record import Record, Viewpoint
from continuum.model.requests import Write
from continuum.support.retry import retry_on_conflict
from coordinator.budget import Context, TokenCounter, clipped, one_line
from coordinator.knowledge import consensus, debates, details
from coordinator.knowledge.debates import DebateCommit, PartWriter
from coordinator.knowledge.details import Turn
from coordinator.knowledge.outcome import Critique, DebateOutcome, Dissent, prose

_T = TypeVar("_T")
_TOPIC_SHARE = 0.25
_NOTES_SHARE = 0.3  # of the budget, when not all turns fit
_SHORTEST_TURN = 5  # tokens
# A transcript reads all of a debate, and its conclusion and its deletion are one commit each.
TURNS, ROUNDS, SPOKEN_BYTES = 5000, 1000, 32 * 1024 * 1024


class RunningDebate:
    """A debate that has not concluded. `MemoryCoordinator.open_debate` makes or resumes one."""

    def __init__(
        self, storage: Storage, viewpoint: Viewpoint, header: Record, count_tokens: TokenCounter
    ) -> None:
        self._storage = storage
        self._viewpoint = viewpoint
        self._header = header
        self._topic = header.content  # it outlasts the stored one, which goes with its writer
        self._count_tokens = count_tokens
        self._writing = asyncio.Lock()  # agents that speak at once queue here, and do not race

    @property
    def id(self) -> str:
        return str(self._facts["debate"])

    @property
    def topic(self) -> str:
        return self._topic

    @property
    def round(self) -> int:
        """The round in progress, from 1, as of this handle's last call."""
        return int(self._facts["round"])

    async def say(self, agent: str, text: str) -> Turn:
        """Add a turn to the round in progress. Once this returns, a crash cannot lose it.

        Args:
            agent: Who speaks.
            text: What they say.

        Raises:
            InvalidInput: The name or the text is empty or too long, or the debate is at a limit.
            NotFound: The debate has concluded, or was deleted.
        """
        speaker, words = checks.name("agent", agent), prose("text", text)

        async def attempt() -> Turn:
            number = self._facts["turns"] + 1
            writes = self._writer().spoken(f"turn:{number}", words, self.round, author=speaker)
            if number > TURNS:
                raise InvalidInput(f"A debate is limited to {TURNS:,} turns: conclude it.")
            await self._advance(writes, turns=number, bytes=self._bytes_with(words))
            return details.turn_of(writes[0].record)

        return await self._changing(attempt)

    async def next_round(self, note: str = "") -> int:
        """Finish the round in progress, and return the number of the next.

        Args:
            note: A summary of the finished round. It stands in for the round's turns when a
                transcript has no room for them, and becomes the outcome's note for the round.

        Raises:
            Conflict: Another handle has finished this round already. `round` is now up to date.
            NotFound: The debate has concluded, or was deleted.
        """
        summary = checks.text("note", note, checks.CONTENT_BYTES)
        finished = self.round

        async def attempt() -> bool:
            if self.round != finished:
                return False
            if finished >= ROUNDS:
                raise InvalidInput(f"A debate is limited to {ROUNDS:,} rounds: conclude it.")
            writes = []
            if summary.strip():
                writes = self._writer().spoken(f"round:{finished}", summary, finished)
            await self._advance(writes, round=finished + 1, bytes=self._bytes_with(summary))
            return True

        if not await self._changing(attempt):
            raise Conflict(f"Round {finished} is over already: it is round {self.round}.")
        return finished + 1

    async def turns(self) -> list[Turn]:
        """Every turn so far, in the order spoken, those of the round in progress too.

        Raises:
            NotFound: The debate has concluded, or was deleted.
        """
        await self._refresh()
        return [details.turn_of(record) for record in await self._numbered("turn", "turns")]

    async def transcript(self, *, budget: int = 2500) -> Context:
        """The debate so far as text for a prompt, within `budget` tokens.

        If not all turns fit, the latest are shown, and earlier rounds by their notes. The text
        says how many turns it leaves out.

        Raises:
            NotFound: The debate has concluded, or was deleted.
        """
        limit = checks.budget(budget)
        await self._refresh()
        turns = await self._numbered("turn", "turns")
        notes = await self._numbered("round", "round")
        text, shown = _transcript_text(self.topic, turns, notes, limit, self._count_tokens)
        tokens = self._count_tokens(text) if text else 0
        return Context(text, tokens, tuple(map(self._storage.entry, shown)))

    async def conclude(
        self,
        conclusion: str,
        *,
        confidence: float,
        validated: bool = False,
        agreed: Sequence[str] = (),
        dissents: Sequence[Dissent] = (),
        critiques: Sequence[Critique] = (),
        supersedes: str | Sequence[str] | None = None,
        rationale: str = "",
        confidences: Mapping[str, float] | None = None,
        relied_on: Sequence[str] = (),
        relied_scope: str | None = None,
    ) -> DebateCommit:
        """Commit the debate, as `commit_debate` does. Its turns stay with it.

        The arguments are the fields of `DebateOutcome`. The participants are all who spoke or
        voted. Concluding again changes nothing, and the result's `repeated` says so.

        Raises:
            InvalidInput: A value is not one that `DebateOutcome` takes.
            NotFound: The debate was deleted, or what it supersedes or relies on does not exist.
        """
        votes = DebateOutcome(
            id=self.id,
            topic=self.topic,
            conclusion=conclusion,
            confidence=confidence,
            validated=validated,
            agreed=agreed,
            dissents=dissents,
            critiques=critiques,
            supersedes=supersedes,
            rationale=rationale,
            confidences={} if confidences is None else confidences,
            relied_on=relied_on,
            relied_scope=relied_scope,
        )
        self._storage.check_open()
        return await debates.commit(self._storage, self._viewpoint, votes, running=True)

    @property
    def _facts(self) -> dict[str, Any]:
        return self._header.metadata or {}

    def _bytes_with(self, text: str) -> int:
        size: int = self._facts.get("bytes", 0) + len(text.encode())
        if size > SPOKEN_BYTES:
            raise InvalidInput(
                f"A debate is limited to {SPOKEN_BYTES:,} bytes of turns and notes: conclude it."
            )
        return size

    def _writer(self) -> PartWriter:
        return PartWriter(self.id, self._viewpoint, self._storage.settings, self._storage.now())

    async def _refresh(self) -> None:
        self._storage.check_open()
        header = await details.header(self._storage, self._viewpoint.namespace, self.id)
        if header is None:
            raise NotFound(f"The debate {self.id!r} is not running: it concluded, or was deleted.")
        self._header = header
        if header.content != details.LOST_TOPIC:
            self._topic = header.content

    async def _changing(self, attempt: Callable[[], Awaitable[_T]]) -> _T:
        """Make a change, and work it out again whenever another handle came first."""

        async def afresh() -> _T:
            await self._refresh()
            return await attempt()

        busy = f"The debate {self.id!r} keeps changing: try again."
        async with self._writing:
            return await retry_on_conflict(afresh, message=busy)

    async def _advance(self, writes: Iterable[Write], **facts: int) -> None:
        header = replace(self._header, version=0, metadata=self._facts | facts)
        step = Put(replace(header, updated_at=self._storage.now()), self._header.version)
        written, *_ = await self._storage.write(self._viewpoint, [step, *writes])
        self._header = written or self._header

    async def _numbered(self, part: str, counter: str) -> list[Record]:
        namespace = self._viewpoint.namespace
        return await details.numbered(self._storage, namespace, self.id, part, self._facts[counter])


async def opened(
    storage: Storage, viewpoint: Viewpoint, name: str, topic: str | None, count: TokenCounter
) -> RunningDebate:
    """The running debate with this id. With a topic, it is started if there is none."""
    namespace = viewpoint.namespace
    header = await details.header(storage, namespace, name)
    if header is None:
        if await consensus.records(storage, namespace, [name]):
            raise Conflict(f"The debate {name!r} has concluded: use another id.")
        if topic is None:
            raise NotFound(f"No debate with the id {name!r} is running: give a topic to start it.")
        header = await _started(storage, viewpoint, name, topic)
    if topic is not None and header.content == details.LOST_TOPIC:
        header = await _retitled(storage, viewpoint, header, topic)
    if topic is not None and topic != header.content:
        raise InvalidInput(f"The debate {name!r} is running on another topic.")
    return RunningDebate(storage, viewpoint, header, count)


async def _retitled(storage: Storage, viewpoint: Viewpoint, header: Record, topic: str) -> Record:
    """Give a debate whose opener was erased its topic again, as this writer's words."""
    name = (header.metadata or {})["debate"]

    async def attempt() -> Record:
        current = await details.header(storage, viewpoint.namespace, name)
        if current is None:
            raise NotFound(f"The debate {name!r} is not running: it concluded, or was deleted.")
        if current.content != details.LOST_TOPIC:
            return current
        writer = PartWriter(name, viewpoint, storage.settings, storage.now())
        write = writer.lasting("open", topic, current.metadata or {}, kind="status", index=False)
        (written,) = await storage.write(viewpoint, [replace(write, expect=current.version)])
        return written or current

    return await retry_on_conflict(attempt)


async def _started(storage: Storage, viewpoint: Viewpoint, name: str, topic: str) -> Record:
    writer = PartWriter(name, viewpoint, storage.settings, storage.now())
    facts = {"format": details.RUNNING_FORMAT, "round": 1, "turns": 0}
    write = writer.lasting("open", topic, facts, kind="status", index=False)
    try:
        (header,) = await storage.write(viewpoint, [replace(write, expect=0)])
    except Conflict:  # another process has just started it
        header = await details.header(storage, viewpoint.namespace, name)
    if header is None:
        raise Conflict(f"The key {key_of(name, 'open')!r} is taken by an entry that is no debate.")
    return header


def _transcript_text(
    topic: str, turns: Sequence[Record], notes: Sequence[Record], budget: int, count: TokenCounter
) -> tuple[str, list[Record]]:
    """The text, and the turns and notes that it shows."""
    title = f"# {clipped(topic, max(1, int(budget * _TOPIC_SHARE)), count)[0]}\n"
    lines = {record.key: _line(record, one_line(record.content)) for record in (*turns, *notes)}

    def text_of(shown: Sequence[Record]) -> str:
        left_out = len(turns) - sum(record.author is not None for record in shown)
        return title + _omission(left_out) + _rounds(shown, lines)

    if count(text_of(turns)) <= budget:
        return text_of(turns), list(turns)

    room = budget - count(title + _omission(len(turns)))
    for_turns = room - min(int(room * _NOTES_SHARE), count(_rounds(notes, lines)))
    latest = _latest(turns, lines, for_turns, count)
    if turns and not latest:
        latest = _cut_to_fit(turns[-1], lines, for_turns, count)
    # A note is needed only for a round that has lost turns.
    incomplete = {turn.round for turn in turns[: len(turns) - len(latest)]}
    needed = [note for note in notes if note.round in incomplete]
    shown = _latest(needed, lines, room - count(_rounds(latest, lines)), count) + latest
    # A counter need not be additive, so only the count of the whole text is trusted.
    while shown and count(text_of(shown)) > budget:
        del shown[0]
    text = text_of(shown)
    return (text, shown) if count(text) <= budget else ("", [])


def _line(record: Record, words: str) -> str:
    speaker = "(note on the round)" if record.author is None else f"{one_line(record.author)}:"
    return f"- {speaker} {words}\n"


def _heading(record: Record) -> str:
    return f"\n## Round {record.round}\n\n"


def _omission(turns: int) -> str:
    return f"\n_Earlier turns not shown: {turns:,}._\n" if turns else ""


def _rounds(shown: Sequence[Record], lines: dict[str, str]) -> str:
    pieces, current = [], None
    for record in sorted(shown, key=lambda record: record.round or 0):
        if record.round != current:
            current = record.round
            pieces.append(_heading(record))
        pieces.append(lines[record.key])
    return "".join(pieces)


def _latest(
    records: Sequence[Record], lines: dict[str, str], room: int, count: TokenCounter
) -> list[Record]:
    """As many as fit from the end, without a gap."""
    taken: list[Record] = []
    for record in reversed(records):
        room -= count(lines[record.key])
        if not taken or taken[-1].round != record.round:
            room -= count(_heading(record))
        if room < 0:
            break
        taken.append(record)
    return taken[::-1]


def _cut_to_fit(
    turn: Record, lines: dict[str, str], room: int, count: TokenCounter
) -> list[Record]:
    """The start of the last turn is worth more to the next speaker than nothing."""
    room -= count(_heading(turn) + _line(turn, ""))
    if room < _SHORTEST_TURN:
        return []
    lines[turn.key] = _line(turn, clipped(turn.content, room, count)[0])
    return [turn]
