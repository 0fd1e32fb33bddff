"""The one way in for conversations. `observe` stores turns and findings, `extract` findings."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec
from anyio import to_thread

from continuum import Conflict, Entry, InvalidInput, QuotaExceeded, Scope, TierUnavailable
from continuum.engine.storage import Storage
from continuum.model import checks, requests, retirement, turns
from continuum.model.batch import Put
from continuum.model.record import Record, Viewpoint
from continuum.model.speech import CONVERSATION, TIME_ZONE
from continuum.support.retry import retry_on_conflict
from continuum.text import frames
from continuum.text.sentences import sentences_of
from coordinator import forgetting
from coordinator.extraction.findings import FindingWriter, extracted, is_secret
from coordinator.extraction.histories import History
from coordinator.extraction.messages import Extractor, Finding, Message
from coordinator.extraction.privacy import PRIVATE, is_private
from coordinator.extraction.redaction import may_be_a_password
from coordinator.extraction.resends import Arrival, Head, Resends, head_in, head_mark, mark
from coordinator.extraction.secrets import has_secret
from coordinator.extraction.statements import framed, own_sentences
from coordinator.extraction.transcript import Transcript
from coordinator.observations import Observation

_ENTRIES_A_COMMIT = 500
_FOR_THAT_CHAT = "for that conversation only"  # labels a turn that is nothing but such a rule
Write = Callable[[Sequence[Put]], Awaitable[list[Record | None]]]
Stated = dict[str, str]  # the findings of the user's last message: each one's text, by key


@dataclass(frozen=True, slots=True)
class ExtractReport:
    """`findings` is all that was found, and `entries` what was new and so was stored.

    `withheld` counts the findings left out of both because they held a secret.
    """

    findings: tuple[Finding, ...]
    entries: tuple[Entry, ...]
    withheld: int


class Observer:
    """One call of `observe` or `extract`. `at` is the time of the messages that have none.

    `zone` is the offset that `at` was given in. With `dry_run`, it tells what it would store.
    `end_turn` makes the commit of the last new turns. An import's conversations share `to_forget`.
    """

    def __init__(
        self,
        storage: Storage,
        viewpoint: Viewpoint,
        scope: Scope,
        source: str | None,
        at: float | None = None,
        *,
        zone: str | None = None,
        dry_run: bool = False,
        end_turn: Write | None = None,
        progress: Callable[[int, int | None], object] | None = None,
        to_forget: forgetting.SpokenRequests | None = None,
    ) -> None:
        self._to_forget = to_forget or forgetting.SpokenRequests(storage)
        self._progress = progress
        self._end_turn = end_turn
        self._dry_run = dry_run
        self._turns_stored = 0
        self._tried = False
        self._storage = storage
        self._viewpoint = viewpoint
        self._scope = scope
        (self._owner,) = viewpoint.owners_of(scope)
        self._source = source
        self._findings = FindingWriter(storage, viewpoint, scope, source)
        self._zone = zone
        self._dated = at is not None
        self._at = storage.now() if at is None else at
        self._conversation = (
            "" if storage.judge_queue.made_up(viewpoint.session) else viewpoint.session
        )

    async def observe(
        self, given: Sequence[Message], extractor: Extractor, *, whole: bool = False
    ) -> Observation:
        """With `whole`, the messages are a conversation from its start, such as a file's."""
        self._storage.judge_queue.observed = True
        transcript = await self._transcript(given)
        # Calls on one conversation would only make one another start again.
        async with self._storage.turn_lock(self._owner, self._conversation):
            try:
                return await retry_on_conflict(lambda: self._attempt(transcript, extractor, whole))
            except (Conflict, InvalidInput, QuotaExceeded, TierUnavailable) as error:
                if not self._turns_stored:
                    raise
                # These errors mean that nothing was written, but a long list takes several commits.
                cause = str(error).replace("Nothing was written", "None of them was written")
                raise type(error)(
                    f"The first {self._turns_stored:,} new messages were stored, and sending the "
                    f"same list again goes on from there. The next were refused: {cause}"
                ) from error

    async def extract(self, given: Sequence[Message], extractor: Extractor) -> ExtractReport:
        transcript = await to_thread.run_sync(Transcript, given)
        self._localise(transcript, await self._storage.lineage.time_zone(self._viewpoint))
        found = await extracted(self._storage, extractor, transcript.messages)
        safe = [finding for finding in found if not is_secret(finding)]
        puts = await self._findings.without_turns(safe, transcript, None)
        if len(puts) > checks.WRITES:
            raise InvalidInput(
                f"messages give over {checks.WRITES:,} new entries: pass fewer at once."
            )
        records = [] if self._dry_run else await self._write(puts)
        distinct: dict[tuple[str, str | None], Finding] = {}
        for finding in safe:
            speaker = None if finding.message is None else transcript.messages[finding.message].name
            distinct.setdefault((finding.content.strip(), speaker), finding)
        entries = tuple(map(self._storage.entry, records))
        all_secret = transcript.withheld.difference(transcript.indexes)
        withheld = len(found) - len(safe) + len(all_secret)
        return ExtractReport(tuple(distinct.values()), entries, withheld)

    async def _transcript(self, given: Sequence[Message]) -> Transcript:
        """One word alone may be the password that the last call's reply asked for."""
        said, answering = [message.text for message in given if message.role == "user"], ""
        if len(said) == 1 and may_be_a_password(said[0]):
            name = head_mark(self._conversation)
            marks = await self._storage.lineage.marks(self._owner, [name])
            if head_in(marks.get(name, "")).awaits_a_secret:
                answering = "Password?"
        return await History(self._storage, self._viewpoint).transcript(given, answering)

    def _localise(self, transcript: Transcript, of_profile: str | None, start: int = 0) -> None:
        """Give each message its time zone: that of its time, or else the profile's."""
        for index, message in enumerate(transcript.messages[start:], start):
            zone = (self._zone if message.time is None else None) or of_profile
            if zone and not message.zone:
                transcript.messages[index] = replace(message, zone=zone)

    async def _resends(self, transcript: Transcript, whole: bool) -> Resends:
        lineage, name = self._storage.lineage, head_mark(self._conversation)
        marks = await lineage.marks(self._owner, [name, TIME_ZONE])
        stored, zone, speaker = marks.get(name, ""), marks.get(TIME_ZONE), ""
        if self._scope is Scope.SHARED:
            zone = await lineage.time_zone(self._viewpoint)
            if any(each.role == "user" and not each.name for each in transcript.messages):
                speaker = self._viewpoint.profile
        while True:
            resends = Resends(
                transcript.said,
                self._conversation,
                stored,
                self._at,
                dated=self._dated,
                whole=whole,
                speaker=speaker,
            )
            # Of a history that goes on, only the last known exchange is read again.
            asked = (n for n in reversed(range(resends.continued)) if transcript.said[n].by_user)
            first = next(asked, 0)
            self._localise(transcript, zone or None, transcript.indexes[first] if first else 0)
            if resends.continued:
                return resends
            alone = not resends.several
            taken = await lineage.marks(self._owner, transcript.alias_marks(alone=alone))
            if not transcript.take_aliases(taken, alone=alone):
                return resends

    async def _attempt(
        self, transcript: Transcript, extractor: Extractor, whole: bool
    ) -> Observation:
        """Raises `Conflict` if another process has added to the conversation meanwhile."""
        storage = self._storage
        resends = await self._resends(transcript, whole)
        taken = await storage.lineage.marks(self._owner, resends.marks())
        if self._tried:  # the conflict may be with imported turns, which have keys and no marks
            ids = (self._owner.entry_id(mark(said.words)) for said in transcript.said)
            held = await storage.lineage.durable(self._owner.namespace, ids)
            taken = {turn.key: "" for turn in held.values()} | taken
            self._to_forget.start_over()
        self._tried = True
        asked = await self._last_asked(transcript, resends)
        arrivals = resends.arrivals(taken, answers=asked is not None and _stands(asked))

        passed_on = self._frame(transcript, arrivals, resends.head, whole)
        new_turns, topics = self._turns(transcript, arrivals, asked)
        self._embed_early(new_turns.values())

        first_new = arrivals[0].place if arrivals else len(transcript.said)
        answered = transcript.answered_by(first_new)
        # The extractor also gets the last known turn, which the first new one may answer.
        earliest = first_new - 1 if answered is None else answered
        start = transcript.indexes[earliest] if first_new else 0
        await asyncio.sleep(0)  # which hands those texts to the model
        found = [
            each if each.message is None else replace(each, message=start + each.message)
            for each in await extracted(storage, extractor, transcript.messages[start:])
        ]
        asking = {transcript.indexes[place]: new_turns[place] for place in topics}
        safe = [f for f in found if not (is_secret(f) or _is_withdrawn(f, asking))]
        if answered is None:
            stated = {} if asked is None else _stated_in(asked)
        else:
            message, key_of = transcript.messages[start], self._findings.key_of
            stated = {key_of(f, message): f.content for f in safe if f.message == start}

        drawn = Counter(finding.message for finding in safe)
        entries = {each.place: 1 + drawn[transcript.indexes[each.place]] for each in arrivals}
        commits = _commits(arrivals, entries, topics)
        stored: list[Record] = []
        forgotten, done = [], 0
        for some, swap in zip(commits, resends.swaps(commits, passed_on), strict=True):
            first, *rest = await self._writes(transcript, some, new_turns, safe, stated)
            retractions: list[Put] = []
            if (named := topics.get(some[0].place)) is not None:
                # They land with the request's marks, so a log observed again repeats nothing.
                retractions, report = await self._to_forget.carry_out(
                    self._viewpoint, first.record, named
                )
                forgotten.append(report)
            puts = [msgspec.structs.replace(first, swap=swap), *rest]
            ending = self._end_turn if some is commits[-1] else None
            stored += await self._write(puts, ending, retractions)
            self._turns_stored += 0 if self._dry_run else len(some)
            if self._progress is not None:
                done += len(some)
                self._progress(done, len(arrivals))
        # What comes from no turn, such as a workflow, is found again each time that it is sent.
        spoken = set(transcript.indexes)
        loose = [finding for finding in safe if finding.message not in spoken]
        stored += await self._write(await self._findings.without_turns(loose, transcript, self._at))
        # An entry is written twice if two turns say the same.
        records = {record.id: record for record in stored}.values()
        last_known = transcript.indexes[first_new - 1] if first_new else -1
        return Observation(
            turns=tuple(storage.entry(each) for each in records if each.is_turn),
            findings=tuple(storage.entry(each) for each in records if not each.is_turn),
            known=len(transcript.said) - len(arrivals),
            withheld=sum(index > last_known for index in transcript.withheld)
            + sum(has_secret(finding.content) for finding in found),
            forgotten=tuple(forgotten),
        )

    def _frame(
        self, transcript: Transcript, arrivals: Sequence[Arrival], head: Head, whole: bool
    ) -> dict[int, dict[str, str]]:
        """Give the new messages their frames, and return what each passes on, by its place."""
        starts_over = whole and bool(arrivals) and arrivals[0].place == 0
        places = [arrival.place for arrival in arrivals]
        messages = [transcript.message(place) for place in places]
        results = framed(messages, None if starts_over else head.frames, self._at - head.at)
        passed_on = {}
        for place, (message, frame) in zip(places, results, strict=True):
            transcript.messages[transcript.indexes[place]], passed_on[place] = message, frame
        return passed_on

    def _turns(
        self, transcript: Transcript, arrivals: Sequence[Arrival], asked: Record | None
    ) -> tuple[dict[int, Record], dict[int, list[str]]]:
        """The new turns, and the topics of those that ask to forget something, by their places.

        Such a request stays out of prompts, and so do the replies to it, which name the topic too.
        If its message says more, only the rest is kept.
        """
        records, topics = {}, {}
        hidden = asked is not None and not asked.in_prompts
        # A reply's echo cannot be told from the rest once the private words are gone.
        unknown = asked is not None and PRIVATE in asked.content and not transcript.said[0].by_user
        for place, key, _ in arrivals:
            message, rest = transcript.message(place), ""
            if message.role == "user":
                if named := _topics_to_forget(message):
                    topics[place] = named
                    rest = forgetting.beside_the_request(message.text, named)
                hidden, unknown = bool(named), False
            elif (before := transcript.answered_by(place)) is not None and before not in records:
                hidden = bool(_topics_to_forget(transcript.message(before)))
            if unknown or rest:
                message = replace(message, text=f"{PRIVATE} {rest}")
            shown = not ((hidden and not rest) or is_private(message.text))
            records[place] = self._turn(key, message, shown=shown)
        return records, topics

    async def _last_asked(self, transcript: Transcript, resends: Resends) -> Record | None:
        """The user's last stored turn, if this call may bring the reply to it."""
        opens_with_reply = bool(transcript.said) and not transcript.said[0].by_user
        continues = not resends.several and 0 < resends.overlap < len(transcript.said)
        if not (resends.head.asked and (opens_with_reply or continues)):
            return None
        entry_id = self._owner.entry_id(resends.head.asked)
        found = await self._storage.lineage.durable(self._owner.namespace, [entry_id])
        return found.get(entry_id)

    def _embed_early(self, records: Iterable[Record]) -> None:
        """The model works on its own threads meanwhile, so the next `context` seldom waits."""
        if not self._dry_run:
            texts = [record.text for record in records if record.index]
            self._storage.embedding.anticipate(self._owner.namespace, texts)

    async def _write(
        self, puts: Sequence[Put], write: Write | None = None, retractions: Sequence[Put] = ()
    ) -> list[Record]:
        """Returns what `puts` stored. The `retractions` land in the same commit."""
        if self._dry_run or not puts:
            return [put.record for put in puts]
        self._embed_early([put.record for put in puts if not put.record.position])
        write = write or partial(self._storage.write, self._viewpoint)
        stored = list(filter(None, await write([*retractions, *puts])))[len(retractions) :]
        self._to_forget.add(stored)
        return stored

    async def _writes(
        self,
        transcript: Transcript,
        arrivals: Sequence[Arrival],
        new_turns: Mapping[int, Record],
        findings: Sequence[Finding],
        stated: Stated,
    ) -> list[Put]:
        """One commit's turns, each with its findings and its marks. It keeps `stated` current."""
        by_message: dict[int | None, list[Finding]] = {}
        for finding in findings:
            by_message.setdefault(finding.message, []).append(finding)
        writes: list[Put] = []
        for arrival in arrivals:
            turn = new_turns[arrival.place]
            by_user = transcript.said[arrival.place].by_user
            if by_user:
                stated.clear()
            for key, words in stated.items():
                turn = turns.with_echoes(turn, key, words)
            drawn = []
            for finding in by_message.get(transcript.indexes[arrival.place], ()):
                name, put = await self._findings.of_turn(finding, turn)
                drawn += [] if put is None else [put]
                if name is not None:
                    turn = turns.with_origin(turn, name, finding.content)
                    stated |= {name: finding.content} if by_user else {}
            if any(CONVERSATION in p.record.tags and p.record.text == turn.text for p in drawn):
                turn = msgspec.structs.replace(turn, frame=_FOR_THAT_CHAT)
            marks = (*arrival.marks, *(put.record.key for put in drawn))
            writes += [Put(turn, expect=0, marks=marks), *drawn]
        return writes

    def _turn(self, key: str, message: Message, *, shown: bool) -> Record:
        settings = self._storage.settings
        put = requests.put(
            self._viewpoint,
            settings,
            self._storage.now(),
            message.text.strip(),
            key=key,
            tier="slow",
            scope=self._scope,
            tags=[turns.TURN],
            metadata=None if self._source is None else {"source": self._source},
            author=message.name or message.role,
            ttl=settings.turn_retention or None,
            index=shown,
        )
        time = self._at if message.time is None else message.time
        role = message.role if message.name else None
        return msgspec.structs.replace(
            put.record, occurred_at=time, role=role, zone=message.zone, frame=message.frame
        )


def _topics_to_forget(message: Message) -> list[str]:
    if not forgetting.may_ask(message.text):
        return []
    sentences = own_sentences(message)
    # "Forget that I am a pilot" sounds like the start of a game, so it would frame itself.
    labels = {frame.label for frame in frames.frames(message.text)}
    if message.frame is None and not sentences and labels <= {frames.ROLE_PLAY, frames.PREAMBLE}:
        first, *rest = sentences_of(message.text.strip())
        sentences = [] if frames.frames("".join(rest)) else [first.strip()]
    return forgetting.topics_in(sentences)


def _is_withdrawn(finding: Finding, asking: Mapping[int, Record]) -> bool:
    """Of a message that asks to forget, only what its turn still shows can be a finding."""
    turn = None if finding.message is None else asking.get(finding.message)
    return turn is not None and not (turn.in_prompts and finding.content in turn.content)


def _commits(
    arrivals: Sequence[Arrival], entries: Mapping[int, int], alone: Collection[int]
) -> list[list[Arrival]]:
    """A request to forget is a commit of its own, so that it finds all that came before it.

    `entries` has the number that each turn makes with its findings, by its place.
    """
    commits: list[list[Arrival]] = []
    room = 0
    for arrival in arrivals:
        room -= entries[arrival.place]
        if room < 0 or arrival.place in alone or commits[-1][0].place in alone:
            commits.append([])
            room = _ENTRIES_A_COMMIT - entries[arrival.place]
        commits[-1].append(arrival)
    return commits


def _stands(turn: Record) -> bool:
    """Whether none of its words have been taken back."""
    return not (retirement.is_retired(turn) or any(span.hidden for span in turn.spans))


def _stated_in(turn: Record) -> Stated:
    text = turns.whole_text(turn)
    return {span.finding: text[span.start : span.end] for span in turn.spans}
