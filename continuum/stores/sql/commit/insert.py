"""A durable put of a new key on Postgres, in one round trip where a transaction takes several.

It knows no rule of an overwrite. If the key has an entry or a draft, it writes nothing, and the
caller commits a batch.
"""

from typing import Any

from msgspec.structs import replace

from continuum.model import stamps
from continuum.model.ageing import arrival_todo
from continuum.model.batch import Change
from continuum.model.errors import TierUnavailable
from continuum.model.record import Record
from continuum.stores import codec
from continuum.stores.key_state import KeyState
from continuum.stores.sql.commit.rows import read_key_states, state_columns
from continuum.stores.sql.program import Driver, Program, Query, ReplyLost, in_doubt
from continuum.stores.write_queue import Request, still_wanted

_TRIES = 2  # the first may only learn the namespace's last commit, and draw a sequence number


class Insert:
    """One put. `cycle` is its profile's as far as is known, and the statement checks it.

    `with_redis` says that drafts of its key can be written without a commit.
    """

    __slots__ = ("change", "id", "record", "with_redis")

    def __init__(self, record: Record, cycle: int, *, with_redis: bool) -> None:
        self.with_redis = with_redis
        self.record = record.with_state(read_cycle=cycle, review=cycle, todo=arrival_todo(record))
        self.id = record.id
        self.change = Change("put", self.id, record.owner.id, "", record.scope)

    def stamped(self, version: int, position: int) -> Record:
        return replace(self.record, version=version, position=position)

    def columns(self) -> tuple[Any, ...]:
        """One row of `given`, in the statement `insert`."""
        record = self.record
        # The statement adds the version and the position, and closes the JSON.
        open_body = codec.encode_body(record).decode()[:-1]
        return (
            *(self.id, self.change.owner, record.key, str(record.kind), str(record.scope)),
            *(record.profile, record.session, record.counter, open_body),
            *state_columns(record.state),
            codec.encode(self.change).decode(),
        )


Landed = dict[Insert, Record]


class InsertStatement:
    """One statement for a whole group, which holds no lock while it waits for the client.

    It lands only as the commit after `seq`, the namespace's last as far as this process knows.
    Afterwards `seq` is what is known of that now.

    It may be held up in the network until its caller has given up, and it must not then bury a
    later draft in Redis. So with Redis it lands at once only if nobody has taken a stamp since the
    last that this process saw. Otherwise it brings a sequence number back for the second try,
    which is then below that of any later draft, however late that try arrives.
    """

    def __init__(
        self, driver: Driver, stamper: stamps.Stamper, namespace: str, seq: int | None, now: float
    ) -> None:
        self.seq = seq
        self._driver = driver
        self._stamper = stamper
        self._namespace = namespace
        self._now = now
        self._sent: list[Insert] = []
        self._drawn: int | None = None

    async def write(self, requests: list[Request[Insert]]) -> Landed:
        for _ in range(_TRIES):
            try:
                rows = await self._driver.execute_once(lambda: self._statement(requests))
            except ReplyLost:
                return await self._look_for_it()
            if not rows:  # the namespace is new
                break
            expected = self.seq
            self.seq, self._drawn, place, *_ = rows[0]
            if place is not None:
                self.seq = rows[0][0] + 1
                stored = ((self._sent[place - 1], where) for _, _, place, *where in rows)
                return {put: put.stamped(*where) for put, where in stored}
            if self.seq == expected and self._drawn is None:  # these keys are taken
                break
        return {}

    def _statement(self, requests: list[Request[Insert]]) -> Query:
        """Made only once a connection is in hand, so that no cancelled write is sent."""
        self._sent = [request.item for request in still_wanted(requests)]
        rows = [put.columns() for put in self._sent]
        seen = stamps.sequence_of(self._stamper.seen)
        common = (self._namespace, self.seq, seen, self._stamper.writer, self._now)
        # Without Redis a fresh number does, and it is above whatever was seen meanwhile.
        with_redis = requests[0].item.with_redis
        order = (self._drawn if with_redis else None, with_redis)
        if len(rows) == 1:
            return "insert_one", (*common, *rows[0], *order)
        if not rows:
            return "insert_none", ()
        return "insert_many", (*common, *zip(*rows, strict=True), *order)

    async def _look_for_it(self) -> Landed:
        """What landed of a statement whose reply was lost."""
        expected, self.seq = self.seq, None
        if expected is None:  # it could only ask
            return {}
        try:
            return await self._driver.transact(lambda: self._search_feed(expected + 1))
        except TierUnavailable as error:
            raise in_doubt() from error

    def _search_feed(self, seq: int) -> Program[Landed]:
        namespace = self._namespace
        own = (yield "lock", (namespace,))[0][0]
        found = yield "change_at", (namespace, seq)
        if not found and own > seq:  # that row has been erased or trimmed since
            raise in_doubt()
        # Committing anything stops the statement from landing later.
        yield "put_change", (namespace, own, 0, self._now, 0, "[]")
        if not found:
            return {}
        stamp, at, listed = found[0]
        changes = codec.decode_changes(listed)
        sent = {put.change: put for put in self._sent}
        if at != self._now or not self._stamper.made(stamp) or not sent.keys() >= set(changes):
            return {}
        key_states: dict[str, KeyState] = {}
        read_key_states(
            (yield "key_states", (namespace, [c.id for c in changes], [""])), key_states, {}
        )
        landed: Landed = {}
        for change in changes:
            put = sent[change]
            stored = key_states.get(change.id, KeyState()).durable
            if stored is None or stored.version != stamp:  # it has been replaced already
                stored = put.stamped(stamp, stamp)
            landed[put] = stored
        return landed
