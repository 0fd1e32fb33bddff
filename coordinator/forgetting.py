"""Forgetting by topic, for `forget` and for a user who asks for it in a conversation.

An entry is a *close* match if it has every word of the topic, or carries on from a user's message
that has. Only those are touched. One that search merely finds related is *doubtful*, and is
reported, since a guess must not cost a memory.
"""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from enum import StrEnum
from operator import attrgetter

from continuum import InvalidInput, Kind, NotFound, Scope, Tier
from continuum.engine import replacing
from continuum.engine.judge_queue import FILE_TAG
from continuum.engine.storage import Storage
from continuum.model import checks, requests, turns
from continuum.model.ageing import is_archived
from continuum.model.batch import Move, Put
from continuum.model.entry import RESERVED_KINDS
from continuum.model.filters import Filters
from continuum.model.record import Owner, Record, Viewpoint, Writer
from continuum.search.query import Query
from continuum.support.retry import retry_on_conflict
from continuum.text.sentences import sentences_of
from continuum.text.small_talk import is_small_talk
from continuum.text.terms import STOP_WORDS, terms
from coordinator.observations import ForgetReport
from coordinator.promotion.cosines import FLOOR, on_one_scale

LAST_MESSAGE = ""  # the topic of "forget what I just said"
_MOST_DOUBTFUL = 10
_DOCUMENT = 2000  # characters; a spoken request takes no longer entry for one mention in it
_NEAR = 2 / 3 * FLOOR  # the cosine of a doubtful entry; "my health" is only so near to an illness
_VAGUE = frozenset(
    terms("everything anything all thing stuff information info detail earlier before now ever ex")
)
_TOLD = r"(?:i|we)(?:.ve| have| had)?(?: \w+)? (?:said|told you|mentioned|shared|wrote|discussed)"
_REQUEST = re.compile(
    r"\W*(?:(?:please|ok|okay|oh|and|also|actually|now|just|hey|so|(?P<polite>can you|could you"
    r"|would you|(?:i want|i need|i.d like|i would like) you to))\W+)*(?:"
    r"(?:(?:i.d|i would) (?:rather|prefer(?: that| if)?) you (?:forg[eo]t|didn.t remember)"
    r"|(?:don.?t|do not) (?:remember|keep)(?= anything)|stop remembering)"
    r"(?:(?: anything| everything| all| what i said| what i told you)? about|(?= my )) (?P<d>.+?)|"
    rf"(?P<last>(?:forget|(?:don.?t|do not) (?:store|save|remember))"
    r" (?:what i just (?:said|told you|wrote)|my (?:last|previous) message)"
    r"|forget (?:that )?i (?:ever )?said (?:that|this|it)"
    r"|(?:don.?t|do not) (?:store|remember) that)"
    rf"|(?:forget|erase|delete|wipe) (?:about )?(?:what(?:ever)?|everything|anything|all)"
    rf"(?: that)? (?:{_TOLD}|you (?:know|remember|have|stored))(?: \w+)?"
    r" (?:about|regarding|on) (?P<a>.+?)"
    rf"|forget (?:(?:everything|anything|all) about|(?:that )?{_TOLD}(?: anything)?(?: about"
    r"| that)?"
    r"|(?:the fact )?that(?= (?:i|my|we)\b)|(?P<bare>about |)(?=my |(?-i:[A-Z][a-z])))"
    r" ?(?P<b>.+?)"
    r"|(?:forget|erase|delete|remove|wipe) (?:(?:everything|anything|all) about )?(?P<c>.+?)"
    r" from your memor(?:y|ies)"
    r")(?: please)?"
    r"(?:(?P<more>\s*[,;:\u2014].*|\s+(?:-|because|and (?:then|just|never|don.t)) .*)|[.!?\s]*)",
    re.IGNORECASE,
)
_VERB = re.compile(r"(?i)forg[eo]t|keep anything|erase|delete|remove|wipe|store|save|remember")
_FOR_A_WHILE = re.compile(r"(?i)\bfor (?:now|a (?:moment|second|minute|bit|while)|the moment)\b")
_A_REASON = re.compile(
    r"(?i)\b(?:please|because|private|personal|secret|remember\w*|want you|no longer|anymore"
    r"|(?:i|we)(?:.ve| have)? moved(?=\W*$)|it(?:.s| has)? changed|out of date|outdated)\b"
)
_AN_UPDATE = re.compile(r"(?i)\b(?:now|new|instead|moved|changed|meant)\b")
_HE_OR_SHE = re.compile(r"(?i)(?<![\w/])(?:he|him|his|she|hers?)(?![\w/])")  # not "she/her"
_WILL = re.compile(r"\bWill\b(?! (?:I|you|he|she|it|we|they|the|this|that|there|my|do)\b)")
_DETERMINERS = frozenset({"my", "our", "your", "their", "a", "an", "the", "this"})


class Mode(StrEnum):
    PREVIEW = "preview"
    RETRACT = "retract"
    DELETE = "delete"


def may_ask(text: str) -> bool:
    """A quick test that rules out most messages."""
    return _VERB.search(text) is not None


def topic_in(sentence: str, others: str = "") -> str | None:
    """The topic, if the sentence is an explicit request to forget one.

    "Forget it" and "forget the tests" are figures of speech, and name none. So is "Forget Paris,
    let's go to Rome": a bare "forget" counts only alone, or with a "please" or a reason.

    Args:
        others: The sentences before and after it.
    """
    request = _REQUEST.fullmatch(sentence)
    if request is None or _FOR_A_WHILE.search(sentence):
        return None
    is_meant = request["polite"] or _A_REASON.search(f"{sentence} {others}")
    if request["bare"] is not None and (request["more"] or others) and not is_meant:
        return None
    return _topic_of(request)


def _topic_of(request: re.Match[str]) -> str | None:
    if request["last"]:
        return LAST_MESSAGE
    topic = request["a"] or request["b"] or request["c"] or request["d"]
    return topic if _terms_of(topic) else None


def topics_in(sentences: Sequence[str]) -> list[str]:
    """The topics that a message of these sentences asks to forget."""
    said = [sentence for sentence in sentences if not is_small_talk(sentence)]
    topics = (
        topic_in(
            sentence, " ".join([*said[max(0, place - 1) : place], *said[place + 1 : place + 2]])
        )
        for place, sentence in enumerate(said)
        if may_ask(sentence)
    )
    return [topic for topic in topics if topic is not None]


def beside_the_request(text: str, topics: Sequence[str]) -> str:
    """What else a message says, such as the new date of an appointment that is to be forgotten.

    A sentence on the topic, or the rest of the request's own, is kept only if it follows the
    request and tells of a change.
    """
    wanted, kept, asked = list(map(_terms_of, topics)), [], False
    for sentence in sentences_of(text):
        if (request := _REQUEST.fullmatch(sentence.strip())) and _topic_of(request) in topics:
            asked, clause = True, (request["more"] or "").lstrip(" ,;:-\u2014")
            kept += [f"{clause} "] if _AN_UPDATE.search(clause) else []
        elif _leans_back(sentence) or any(_names(sentence, each) for each in wanted):
            kept += [sentence] if asked and _AN_UPDATE.search(sentence) else []
        elif not is_small_talk(sentence):
            kept.append(sentence)
    return "".join(kept).strip()


def _terms_of(topic: str) -> set[str]:
    return set(terms(topic, query=True)) - STOP_WORDS - _VAGUE | _hidden_names(topic)


def _hidden_names(text: str) -> set[str]:
    """Search has no term for Will, which it takes for the verb."""
    return set(_WILL.findall(text))


def _has(record: Record, wanted: set[str]) -> bool:
    return _names(_matched_text(record), wanted)


def _names(text: str, wanted: set[str]) -> bool:
    return (wanted - _hidden_names(text)).issubset(terms(text))


def _matched_text(record: Record) -> str:
    own_tags = set(record.tags) - {turns.TURN, turns.EXTRACTED}
    return f"{turns.whole_text(record)} {' '.join(own_tags)}"


def _leans_back(text: str) -> bool:
    """Whether it says "he" or "she" before it has named anyone, and so means someone earlier."""
    pronoun = _HE_OR_SHE.search(text)
    if pronoun is None:
        return False
    before = re.findall(r"\w+", text[: pronoun.start()])
    telling = [word for word in before if not (word.lower() in STOP_WORDS or is_small_talk(word))]
    # One plain word is a verb, as in "What should I bring her?". With two, one may be a person.
    is_plain = len(telling) <= 1 and all(map(str.islower, telling))
    return is_plain and _DETERMINERS.isdisjoint(map(str.lower, before))


class _Topics:
    """Tells the close matches of any of some topics, among records that come oldest first.

    A reply goes with the message that it answers, since it speaks of the topic in other words:
    "He should not have left you" gives away as much as "Daniel left me". So does the user's next
    message if it goes on with "he" or "she", whom it could no longer name, and so do its findings.
    """

    def __init__(self, *wanted: set[str]) -> None:
        self._wanted = wanted
        self._asked: dict[Writer, bool] = {}  # whether a conversation's last user turn matched
        self.drawn: set[str] = set()  # the keys of the findings of the matching turns

    def match(self, record: Record) -> bool:
        if FILE_TAG in record.tags:  # it has many subjects, and its model edits it
            return False
        follows = self._asked.get(record.created_by, False)
        if record.is_turn and not record.by_user:
            return follows or self._is_named_in(record)
        follows = follows if record.is_turn else record.key in self.drawn
        matches = self._is_named_in(record) or (follows and _leans_back(turns.whole_text(record)))
        if record.is_turn:
            self._asked[record.created_by] = matches
            self.drawn.update(turns.finding_keys_of(record) if matches else ())
        return matches

    def _is_named_in(self, record: Record) -> bool:
        return any(_has(record, each) for each in self._wanted)


async def _records(storage: Storage, viewpoint: Viewpoint, scope: Scope) -> AsyncIterator[Record]:
    """Every entry is read, oldest first: a ranked search could leave one out."""
    (owner,) = viewpoint.owners_of(scope)
    async for record in storage.records(viewpoint.namespace, [owner.id], Filters()):
        if record.kind not in RESERVED_KINDS:
            yield record


async def _doubtful(
    storage: Storage, owners: Sequence[Owner], topic: str, close: Sequence[Record]
) -> list[Record]:
    filters = Filters(kinds=frozenset(Kind) - RESERVED_KINDS, archived=False)
    query = Query(topic, filters, len(close) + _MOST_DOUBTFUL, floor=False)
    hits = await storage.search(owners[0].namespace, owners, query)
    taken = {record.id for record in close}
    near = (h for h in hits if h.coverage or on_one_scale(storage, h.cosine or 0) >= _NEAR)
    others = (hit.record for hit in near if hit.record.id not in taken)
    return [record for record in others if not is_small_talk(record.content)][:_MOST_DOUBTFUL]


async def _once_about(storage: Storage, edited: Sequence[Record], wanted: set[str]) -> list[Record]:
    """Those that have the topic in an earlier version, which their history keeps."""
    ids = [record.id for record in edited]
    past = await storage.sql.history(edited[0].namespace, ids) if edited else {}
    return [each for each in edited if any(_has(old, wanted) for old in past.get(each.id, ()))]


def _report(
    storage: Storage, mode: Mode, close: Sequence[Record], doubtful: Sequence[Record]
) -> ForgetReport:
    entry = storage.entry
    return ForgetReport(mode.value, tuple(map(entry, close)), tuple(map(entry, doubtful)))


async def _retractions(
    storage: Storage, viewpoint: Viewpoint, close: Sequence[Record]
) -> list[Put]:
    stacks = await storage.stacks(viewpoint.namespace, [(each.owner, each.key) for each in close])
    return [replacing.forgetting(storage, viewpoint, stack) for stack in stacks if stack]


async def _sparing(
    storage: Storage, viewpoint: Viewpoint, scope: Scope, keys: Collection[str]
) -> list[Move]:
    """The writes that let findings on other subjects outlive their turns, which would take them."""
    (owner,) = viewpoint.owners_of(scope)
    stacks = await storage.stacks(viewpoint.namespace, [(owner, key) for key in sorted(keys)])
    return [Move(stack[-1], {"drawn": False}, strict=True) for stack in stacks if stack]


async def forget(
    storage: Storage,
    viewpoint: Viewpoint,
    topic: str,
    mode: Mode,
    scope: Scope,
    keys: Collection[str] | None,
) -> ForgetReport:
    """With `keys`, those entries are taken in place of the close matches. It is one commit."""
    wanted = _terms_of(topic)
    if not wanted:
        raise InvalidInput("topic must name something, such as a person or a subject.")
    if scope is Scope.SESSION and mode is Mode.RETRACT:
        raise InvalidInput("scope 'session' has no archive: use the mode 'delete'.")

    async def attempt() -> ForgetReport:
        about = _Topics(wanted)
        close: list[Record] = []
        matched: set[str] = set()
        edited: list[Record] = []
        async for record in _records(storage, viewpoint, scope):
            if about.match(record):
                matched.add(record.key)
            if record.key in (matched if keys is None else keys):
                close.append(record)
            elif record.version > record.position and not record.is_turn:
                edited.append(record)
        if missing := set(keys or ()).difference(record.key for record in close):
            raise NotFound(f"There is no {scope} entry with the key {min(missing)!r}.")
        if mode is Mode.RETRACT:
            close = [record for record in close if not is_archived(record)]
        past = await _once_about(storage, edited, wanted)
        near = await _doubtful(storage, viewpoint.owners_of(scope), topic, [*close, *past])
        report = _report(storage, mode, close, [*past, *near])
        if mode is not Mode.PREVIEW and len(close) > checks.WRITES:
            raise InvalidInput(f"topic matches over {checks.WRITES:,} entries: pass some `keys`.")
        if mode is Mode.RETRACT:
            await storage.write(viewpoint, await _retractions(storage, viewpoint, close))
        elif mode is Mode.DELETE:
            drawn = {key for turn in close for key in turns.finding_keys_of(turn)} & about.drawn
            spared = await _sparing(
                storage, viewpoint, scope, drawn.difference(matched, keys or ())
            )
            removals = [requests.Removal(each.key, scope) for each in close]
            await storage.write(viewpoint, [*spared, *removals])
        return report

    return await retry_on_conflict(attempt)


class _Threads:
    """The keys of a profile's entries, in groups that hold all that one match can take along.

    A thread is a user's message, its findings and replies, and what carries on from it with "he" or
    "she". Any other entry is a thread by itself.
    """

    def __init__(self) -> None:
        self._keys: list[list[str]] = []  # by the number of the thread
        self._with_term: defaultdict[str, list[int]] = defaultdict(list)
        self._answering: dict[str | None, int] = {}  # by session, where a reply belongs
        # By session and speaker, when each thread began, and its number.
        self._begun: defaultdict[tuple[str | None, ...], list[tuple[float, int]]]
        self._begun = defaultdict(list)

    def add(self, record: Record) -> None:
        """Entries must come oldest first."""
        thread = self._place(record)
        if thread == len(self._keys):
            self._keys.append([])
        self._keys[thread] += [record.key, *turns.finding_keys_of(record)]
        text = _matched_text(record)
        for term in _hidden_names(text).union(terms(text)):
            self._with_term[term].append(thread)

    def _place(self, record: Record) -> int:
        new = len(self._keys)
        if not record.is_turn:
            return new
        if record.by_user:
            begun = self._begun[record.session, record.speaker]
            if not (begun and _leans_back(turns.whole_text(record))):
                begun.append((record.said, new))
            self._answering[record.session] = begun[-1][1]
        return self._answering.get(record.session, new)

    def about(self, wanted: set[str]) -> list[str]:
        """Those of the threads with the topic's rarest term, and so of all its close matches."""
        rarest = min((self._with_term[term] for term in wanted), key=len)
        return [key for thread in set(rarest) for key in self._keys[thread]]

    def before(self, request: Record) -> list[str]:
        """Those of the last thread that the same speaker began in the request's conversation."""
        begun = reversed(self._begun[request.session, request.speaker])
        return next((self._keys[thread] for said, thread in begun if said <= request.said), [])


class SpokenRequests:
    """Carries out the requests of one call or import, and reads a profile only once for them all.

    The search index cannot serve here: it lacks hidden and unindexed text, which must go too.
    Without `doubts`, the reports name no doubtful entries, whose search waits for every vector.
    """

    def __init__(self, storage: Storage, *, doubts: bool = True) -> None:
        self._storage = storage
        self._doubts = doubts
        self._threads: dict[str, _Threads] = {}  # by the id of the owner

    def add(self, stored: Iterable[Record]) -> None:
        """Take in what was stored since the last request, for the next one to find."""
        for record in stored if self._threads else ():
            if (threads := self._threads.get(record.owner.id)) is not None:
                threads.add(record)

    def start_over(self) -> None:
        """For when entries were stored that `add` has not had."""
        self._threads.clear()

    async def carry_out(
        self, viewpoint: Viewpoint, request: Record, topics: Sequence[str]
    ) -> tuple[list[Put], ForgetReport]:
        """The writes for the commit that stores the request's turn, and the report on them."""
        storage = self._storage
        close = _taken_by(request, topics, await self._candidates(viewpoint, request, topics))
        doubtful = []
        if self._doubts and any(topic != LAST_MESSAGE for topic in topics):
            doubtful = await _doubtful(storage, viewpoint.owners, " ".join(topics), close)
        writes = await _retractions(storage, viewpoint, close)
        return writes, _report(storage, Mode.RETRACT, close, doubtful)

    async def _candidates(
        self, viewpoint: Viewpoint, request: Record, topics: Sequence[str]
    ) -> list[Record]:
        """The entries that the request may mean, as they are now, oldest first."""
        (owner,) = viewpoint.owners_of(Scope.PERSISTENT)
        if (threads := self._threads.get(owner.id)) is None:
            threads = _Threads()
            async for record in _records(self._storage, viewpoint, Scope.PERSISTENT):
                threads.add(record)
            self._threads[owner.id] = threads
        keys: set[str] = set()
        for topic in topics:
            is_last = topic == LAST_MESSAGE
            keys.update(threads.before(request) if is_last else threads.about(_terms_of(topic)))
        stacks = await self._storage.stacks(owner.namespace, [(owner, key) for key in keys])
        return sorted((stack[0] for stack in stacks if stack), key=attrgetter("position", "id"))


def _taken_by(request: Record, topics: Sequence[str], records: Iterable[Record]) -> list[Record]:
    """A spoken request takes only what is earlier, and what its speaker said or was answered.

    If no speaker has a name, that is all of the profile's entries.
    """
    about = _Topics(*(_terms_of(topic) for topic in topics if topic != LAST_MESSAGE))
    close: list[Record] = []
    exchange: list[Record] = []  # the speaker's last one in this conversation
    answered: dict[str | None, str | None] = {}  # by session, the user who spoke last
    for record in records:
        is_reply = record.is_turn and not record.by_user
        if record.is_turn and record.by_user:
            answered[record.session] = record.speaker
        speaker = answered.get(record.session) if is_reply else record.speaker
        if speaker != request.speaker or record.said > request.said:
            continue
        if record.session == request.session and (record.is_turn or record.state.quoted):
            exchange = [record] if record.is_turn and record.by_user else [*exchange, record]
        is_document = len(record.content) > _DOCUMENT and not record.is_turn
        if not (is_document or record.state.tier is Tier.MOUND):
            close += [record] * about.match(record)
    close += exchange if LAST_MESSAGE in topics else ()
    live = {each.id: each for each in close if each.in_prompts and not is_archived(each)}
    return list(live.values())[-checks.WRITES // 2 :]  # the commit needs room for its turn
