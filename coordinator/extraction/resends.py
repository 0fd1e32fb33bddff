"""Which of the messages given to `observe` are new, and which were observed before.

Callers send the last exchange, a window or the whole history, and messages seldom have ids. People
also repeat themselves, so the same words alone prove nothing. A message is known if:

- its id or its timestamp is known;
- it has no id, and is in a lone exchange that directly follows itself within ten minutes;
- it is in a list that runs up to where the conversation stands, or is in a stretch of several
  exchanges that followed one another before.

The facts for this are hashes, stored as *marks*. They stay when a turn is deleted or expires, and
that is what keeps a history from bringing it back.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from continuum.model.batch import Swap
from continuum.model.record import digest

RETRY_SECONDS = 600
_TAIL = 16  # messages
_COPIED = 3  # exchanges; nobody says so many again in another conversation, word for word
_SHORT_HASH = 10  # characters
_UNIQUE_ID = 16  # characters; a shorter id may only number the messages of its conversation


class Said(NamedTuple):
    """A message that could be a turn. `words` is a hash of its role, its text and its own time."""

    words: str
    by_user: bool
    timed: bool
    id: str | None = None
    asks_for_a_secret: bool = False


class Head(msgspec.Struct, frozen=True, array_like=True):
    """Where a conversation stands. It is stored as the value of a mark, and holds no text."""

    turns: int = 0  # how many have been stored
    at: float = 0.0  # the time of the last call that added any
    tail: tuple[str, ...] = ()  # short hashes of the last messages
    last: str = ""  # the whole hash of the very last
    asked: str = ""  # the key of the user's last turn
    # That call's list: the short hash of its first message, its length, and whether it had several
    # exchanges.
    first: str = ""
    length: int = 0
    several: bool = False
    frames: dict[str, str] = {}  # what the users' last messages passed on: see `framed`
    awaits_a_secret: bool = False  # a reply has asked for one since the user's last turn
    speaker: str = ""  # the short hash of the last `speaker` of `Resends`


class Arrival(NamedTuple):
    """A new turn: its place in the list, its key, and the marks to leave with it."""

    place: int
    key: str
    marks: tuple[str, ...]


def mark(*parts: str) -> str:
    return f"turn:{digest(*parts)[:24]}"


def head_mark(conversation: str) -> str:
    return f"head:{digest(conversation)[:24]}"


def head_in(stored: str) -> Head:
    return msgspec.json.decode(stored, type=Head) if stored else Head()


def _has_several_exchanges(said: Sequence[Said]) -> bool:
    return any(each.by_user for each in said[1:])


class Resends:
    """One call's messages, beside what is stored about their conversation.

    Args:
        conversation: The session's name. Empty if that was made up, and so says nothing.
        stored: The value of the conversation's `head_mark`.
        at: The time of the call. With `dated`, the caller gave it, and it is a timestamp too.
        whole: Whether the list is a conversation from its start, however short.
        speaker: Who the user is, if several share the conversation and the messages do not say.
    """

    def __init__(
        self,
        said: Sequence[Said],
        conversation: str,
        stored: str,
        at: float,
        *,
        dated: bool,
        whole: bool,
        speaker: str = "",
    ) -> None:
        self._said = said
        self._conversation = conversation
        self._stored = stored
        self._speaker = speaker and digest(speaker)[:_SHORT_HASH]
        self.head = head_in(stored)
        if speaker and self.head.speaker != self._speaker:  # the last call was somebody else's
            self.head = Head(self.head.turns, self.head.at)
        self._at = at
        self._hashes = [each.words[:_SHORT_HASH] for each in said]
        self.several = whole or _has_several_exchanges(said)
        self._dated = dated
        self._call = mark("call", f"{at:.3f}", self._speaker, *self._hashes) if dated else None
        head = self.head
        same_start = self._hashes[:1] == [head.first] and head.length <= len(said)
        # The usual case of a history: the last call's list with more at its end.
        self.continued = head.length if self.several and same_start else 0
        if self.continued and not self._meets_tail(self.continued):
            self.continued = 0
        self.overlap = self.continued or self._longest_overlap()

    def _meets_tail(self, end: int) -> bool:
        """Whether the list, up to `end`, ends as the conversation does.

        A window's first reply may differ: it may be cut, or repeat a secret that was withheld.
        """
        tail = self.head.tail
        count = min(end - (end > 2 and not self._said[0].by_user), len(tail))
        return count > 0 and tuple(self._hashes[end - count : end]) == tail[-count:]

    def _longest_overlap(self) -> int:
        ends = range(len(self._said), 0, -1)
        last = self.head.tail[-1:]
        return next((n for n in ends if (self._hashes[n - 1],) == last and self._meets_tail(n)), 0)

    def _pair(self, place: int) -> str:
        """Taken once these words have followed those before them."""
        before = self._said[place - 1].words if place else self.head.last
        return mark(before, self._said[place].words)

    def _identities(self) -> Iterator[tuple[int, str]]:
        """The marks that name one message for certain, each with its place."""
        new = self._said[self.continued :]
        known = self._said[: self.continued] if any(said.timed for said in new) else ()
        seen = Counter(map(attrgetter("words"), known))
        for place, said in enumerate(new, self.continued):
            count = seen[said.words] = seen[said.words] + 1
            if said.timed:  # a coarse timestamp may be the same for two messages
                yield place, mark(said.words) if count == 1 else mark(said.words, str(count))
            elif said.id is not None:
                within = self._conversation if len(said.id) < _UNIQUE_ID else ""
                yield place, mark("id", within, said.id, said.words)

    def _here(self, place: int) -> str:
        """Taken once the user has said these words in this conversation."""
        return mark("session", self._conversation + self._speaker, self._said[place].words)

    def marks(self) -> list[str]:
        """Every mark that `arrivals` needs to know about."""
        places = range(self.continued, len(self._said))
        marks = [mark(self._said[place].words) for place in places]
        marks += [identity for _, identity in self._identities()]
        if places and not self.continued:
            marks += [*map(self._pair, places[1:]), *map(self._here, self._users(places))]
        return marks if self._call is None else [*marks, self._call]

    def _users(self, places: Iterable[int]) -> list[int]:
        return [place for place in places if self._said[place].by_user]

    def _runs(self, taken: Collection[str]) -> Iterator[range]:
        """The stretches of messages that were all seen before, and in this order."""
        start = None
        for place, said in enumerate(self._said):
            if start is not None and self._pair(place) in taken:
                continue
            if start is not None:
                yield range(start, place)
            start = place if mark(said.words) in taken else None
        if start is not None:
            yield range(start, len(self._said))

    def _is_history(self, run: range, taken: Collection[str], *, opens_known: bool) -> bool:
        """Whether a run is being sent again, rather than said again."""
        users = self._users(run)
        is_here = bool(users) and all(self._here(place) in taken for place in users)
        is_named = bool(self._conversation or self._speaker)
        if len(users) > 1:
            has_own_marks = self._dated or any(self._said[place].id for place in users)
            is_a_copy = len(users) >= _COPIED and not has_own_marks
            return is_here or is_a_copy or not is_named
        if run.start == 0:
            return is_here or not (users and is_named)
        is_repeat = bool(users) and self._hashes[users[0]] in self._hashes[: users[0]]
        return is_here and opens_known and not is_repeat

    def _known_alone(self, taken: Collection[str], *, behind: bool, answers: bool) -> range:
        """The known messages of a lone exchange."""
        everything = range(len(self._said))
        if self.overlap < len(everything) and not behind:
            return range(self.overlap if answers else 0)
        ids = [name for place, name in self._identities() if not self._said[place].timed]
        is_retry = abs(self._at - self.head.at) <= RETRY_SECONDS and (behind or not ids)
        # A conversation of one reply is met by any exchange that has the same reply.
        is_seen = all(mark(said.words) in taken for said in self._said)
        return everything if is_retry and is_seen else range(0)

    def _known(self, taken: Collection[str], *, answers: bool) -> Collection[int]:
        everything, head = range(len(self._said)), self.head
        if self._call in taken:
            return everything
        if self.continued:
            return range(self.continued)
        runs = list(self._runs(taken))
        # Another process has sent more of the same history already.
        behind = head.several and self._hashes[:1] == [head.first] and runs == [everything]
        if not self.several:
            return self._known_alone(taken, behind=behind, answers=answers)
        opens_known = bool(runs) and runs[0].start == 0
        resent = [run for run in runs if self._is_history(run, taken, opens_known=opens_known)]
        if resent == [everything] and (behind or not head.several):
            return everything
        known = {place for place in range(self.overlap) if mark(self._said[place].words) in taken}
        if not self._users(known):
            known.update(place for run in resent for place in run)
        if {1, 2} <= known and not self._said[0].by_user:
            known.add(0)
        return known

    def arrivals(self, taken: Collection[str], *, answers: bool) -> list[Arrival]:
        """The new turns.

        Args:
            taken: Those of `marks` that are stored.
            answers: Whether a lone exchange that starts with the user's last message only adds
                the reply to it. If not, the user has said it again.
        """
        known = self._known(taken, answers=answers)
        identities = dict(self._identities())
        arrivals: list[Arrival] = []
        used = set(taken)
        for place in range(self.continued, len(self._said)):
            said, identity = self._said[place], identities.get(place)
            if identity in taken or (place in known and not said.timed):
                continue
            key = own = mark(said.words)
            if own in used:
                number = str(self.head.turns + len(arrivals))
                key = mark(said.words, self._conversation, number, f"{self._at:.3f}")
            marks = [own, identity, None if said.timed else self._pair(place)]
            if said.by_user and not said.timed:
                marks.append(self._here(place))
            if place == len(self._said) - 1:
                marks.append(self._call)
            used.add(own)
            arrivals.append(Arrival(place, key, tuple(dict.fromkeys(filter(None, marks)))))
        return arrivals

    def swaps(
        self, commits: Sequence[Sequence[Arrival]], frames: Mapping[int, dict[str, str]]
    ) -> Iterator[Swap]:
        """For each commit's arrivals, the change of the head. It fails if another came first.

        `frames` has the frames that each arrival passes on, by its place.
        """
        stored, head = self._stored, self.head
        first = commits[0][0].place if commits else 0
        # The old tail goes on into the list, unless the list has its own messages before the news.
        count = sum(map(len, commits))
        follows = first in (0, self.overlap) and first + count == len(self._said)
        before = self.head.tail if follows else ()
        for arrivals in commits:
            end = len(self._said) if arrivals is commits[-1] else arrivals[-1].place + 1
            asked = [each.key for each in arrivals if self._said[each.place].by_user]
            awaits = head.awaits_a_secret
            for said in (self._said[each.place] for each in arrivals):
                awaits = said.asks_for_a_secret or (awaits and not said.by_user)
            head = Head(
                turns=head.turns + len(arrivals),
                at=self._at,
                tail=(*before, *self._hashes[first if follows else 0 : end])[-_TAIL:],
                last=self._said[end - 1].words,
                asked=asked[-1] if asked else head.asked,
                first=self._hashes[0],
                length=end,
                several=self.several,
                frames=frames[arrivals[-1].place],
                awaits_a_secret=awaits,
                speaker=self._speaker if asked else head.speaker,
            )
            old, stored = stored, msgspec.json.encode(head).decode()
            yield Swap(head_mark(self._conversation), old, stored)
