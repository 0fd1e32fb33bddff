"""One process of a chaos run: it writes, reads or only works, and logs what it does and sees."""

import asyncio
import io
import json
import logging
import random
import resource
import time
import traceback
import types
from collections import Counter
from contextlib import suppress
from itertools import count

from continuum import Conflict, ContinuumMemory, NotFound, OutcomeUnknown, TierUnavailable
from continuum.memory import inside
from coordinator import Finding, MemoryCoordinator
from tests.faults import broken
from tests.faults.checker import TOKEN
from tests.faults.history import Complaint, Exchanges, Log, Read, Write
from tests.helpers import WordEmbedder

NAMESPACES = ("a", "a:b", "{a}")
GROUPS = tuple(tuple(f"key{group}{letter}" for letter in "xyz") for group in range(3))
# Only the guest creates the first key, and only the usual profile the second. Each edits both.
GUEST, HERS, HIS = "guest", "hers", "his"
KEYS = (*(key for group in GROUPS for key in group), HERS, HIS, "guarded")
TALKER, TOPICS = "talker", ("walrus", "heron", "badger")
# The mark of a put that the network is to hold up, and the seconds until its caller gives up.
HELD_UP, PATIENCE = "held up", 0.2
# Short deadlines make faults cheap. Nothing shared expires, however far a clock is skewed.
SETTINGS = {
    "redis_timeout": 0.2,
    "sql_timeout": 4.0,
    "connect_timeout": 2.0,
    "retry_interval": 0.05,
    "pool_size": 3,
    "flush_interval": 0.5,
    "promote_interval": 0.5,
    "sweep_interval": 2.0,
    "medium_ttl": 1e7,
    "slow_ttl": 1e7,
}
_RECOVERY = 60.0


class _Embedder(WordEmbedder):
    failing = False

    def embed(self, texts):
        if self.failing:
            raise RuntimeError("the model is down")
        return super().embed(texts)


@types.coroutine
def cancelled_at(coroutine, nth, delay=0.0):
    """Run a coroutine, and cancel its task `delay` seconds into its nth await."""
    resume, value = coroutine.send, None
    for step in count():
        try:
            waited = resume(value)
        except StopIteration as finished:
            return finished.value
        if step == nth:
            task = asyncio.current_task()
            task.get_loop().call_later(delay, task.cancel) if delay else task.cancel()
        try:
            resume, value = coroutine.send, (yield waited)
        except BaseException as error:
            resume, value = coroutine.throw, error


class Client:
    def __init__(self, number, role, store, log, seed, favoured=()):
        self.favoured = favoured
        self.name, self.role, self.store, self.log = str(number), role, store, log
        self.random = random.Random(f"{seed} {number}")
        self.numbers = count()
        self.embedder = _Embedder(dimensions=16)
        self.embeds = role == "worker" or number % 4 == 1  # vectors cost more than the calls do
        self.skew = 0.0
        self.cancellations = 0
        self.is_to_abandon = False
        self.stopping = asyncio.Event()

    def obey(self, order, value):
        if order == "stop":
            self.stopping.set()
        elif order == "skew":
            self.skew = value
        elif order == "cancel":
            self.cancellations = value
        elif order == "abandon":
            self.is_to_abandon = True
        elif order == "embedder":
            self.embedder.failing = value
        elif order == "disk":
            most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
            resource.setrlimit(resource.RLIMIT_FSIZE, (most if value is None else value, most))

    async def run(self):
        async with await self._open() as self.memory:
            self.runtime = inside(self.memory)[0]._runtime
            works = self.role == "worker"
            keeper = MemoryCoordinator(self.memory, background=works, all_namespaces=works)
            async with keeper as self.coordinator:
                lanes = {"writer": 3, "reader": 3, "worker": 0}[self.role]
                await asyncio.gather(self.stopping.wait(), *(self._lane() for _ in range(lanes)))
                await self._recover()
                for namespace in NAMESPACES:
                    await self._attempt(self.get(self._view(namespace), KEYS))
                    await self._attempt(self.export(self._view(namespace), None))

    async def _open(self):
        while True:
            with suppress(TierUnavailable, OutcomeUnknown):
                return await ContinuumMemory.open(
                    self.store.url,
                    redis_url=self.store.redis_url,
                    embedder=self.embedder if self.embeds else None,
                    clock=lambda: time.time() + self.skew,
                    settings=SETTINGS,
                )
            await asyncio.sleep(0.05)

    async def _recover(self):
        deadline, degraded = time.monotonic() + _RECOVERY, None
        while time.monotonic() < deadline:
            with suppress(TierUnavailable, OutcomeUnknown):
                await self.memory.remember(f"client {self.name} is well")
                if not (degraded := (await self.memory.stats()).degraded):
                    return
            await asyncio.sleep(0.05)
        self.log.add(Complaint("recovery", f"client {self.name} stays degraded: {degraded}"))

    def _view(self, namespace):
        return self.coordinator.view(namespace=namespace, session=f"s{self.random.randrange(3)}")

    async def _lane(self):
        mix = {
            self.get: 40,
            self.search: 1,
            self.listing: 0.5,
            self.export: 0.8,
            self.get_edited: 4,
        }
        if self.role == "writer":
            mix |= {self.put: 30, self.fast_put: 6, self.transaction: 12, self.delete: 8}
            mix |= {self.update: 3, self.guarded: 4, self.erase: 0.1, self.promote: 1}
            mix |= {self.replace: 3, self.create: 3, self.edit: 4, self.erase_guest: 0.7}
            mix |= {self.crowd: 6, self.observe: 4, self.forget: 1.5}
        mix |= {call: 5 * mix[call] for call in mix if call.__name__ in self.favoured}
        while not self.stopping.is_set():
            (call,) = self.random.choices(list(mix), list(mix.values()))
            if self.is_to_abandon:
                call, self.is_to_abandon = self.abandon, False
            keys = self.random.sample(self.random.choice(GROUPS), 3)
            await self._attempt(call(self._view(self.random.choice(NAMESPACES)), keys))
            await asyncio.sleep(0)

    async def _attempt(self, call):
        try:
            if not self.cancellations:
                return await call
            self.cancellations -= 1
            where = self.random.randrange(10), self.random.choice([0, self.random.random() / 500])

            async def doomed():
                await cancelled_at(call, *where)

            with suppress(asyncio.CancelledError):
                await asyncio.create_task(doomed())
        except (Conflict, NotFound):
            pass
        except (TierUnavailable, OutcomeUnknown):
            await asyncio.sleep(0.01)
        except Exception:
            self.log.add(Complaint("errors", traceback.format_exc()))

    async def _write(self, view, effects, call, base=None, *, reads=False, **fields):
        """`call` is given a function from a key to its text. With `reads`, it may need Redis."""
        name = f"w{self.name}x{next(self.numbers)}"
        write = Write(name, view.memory.namespace, effects, time.monotonic(), base=base, **fields)
        write.guest = view.memory.profile == GUEST
        self.log.add(write)
        try:
            result = await call(lambda key: f"{key} {name}")
            write.outcome = "done"
            if set(effects.values()) == {"edit"}:
                tier = {"medium": "draft", "fast": "fast"}.get(result.tier, "slow")
                write.effects = dict.fromkeys(effects, tier)
            self.log.count(write=True)
        except (Conflict, NotFound, TierUnavailable) as error:
            write.outcome = "refused"
            if "Redis" in str(error) and not reads:
                self.log.add(Complaint("6", f"{write} failed: {error}"))
            raise
        finally:
            write.end = time.monotonic()
            if write.outcome == "unknown" and self.runtime.writer.running:
                await asyncio.wait(self.runtime.writer.running)  # it outlives its cancellation
                write.end = time.monotonic()
            self.log.add(write)

    async def put(self, view, keys, tier=None):
        key, tier = keys[0], tier or self.random.choice(["medium", "medium", "slow", "glacial"])
        put = view.memory.put
        await self._write(
            view, {key: tier}, lambda text: put(text(key), key=key, tier=tier, scope="shared")
        )

    async def fast_put(self, view, keys):
        await self.put(view, keys, "fast")
        await self.get(view, keys[:1] * 2)  # which earns it promotion

    async def crowd(self, view, _):
        """Writes to one namespace at once, so that they share commits. Any may be cancelled."""
        calls = []
        for group in GROUPS:
            if self.random.random() < 0.25:
                calls.append(self.transaction(view, group))
                continue
            for key in group:
                (call,) = self.random.choices([self.put, self.delete, self.update], [6, 1, 1])
                calls.append(call(view, [key]))
        calls.append(self.guarded(view, None))
        waiting = [asyncio.create_task(self._attempt(call)) for call in calls]
        try:
            await asyncio.gather(*waiting)
        finally:  # if this call is cancelled itself, none of its writes may outlast it unseen
            await asyncio.wait(waiting)
            for call in calls:
                call.close()

    async def abandon(self, view, keys):
        """Give up a put of a new key, and draft over it. No other commit comes in between."""
        view, key = view.view(namespace=f"quiet{self.name}"), keys[0]

        def put(text):
            return view.memory.put(f"{text(key)} {HELD_UP}", key=key, tier="slow", scope="shared")

        await self.delete(view, keys)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._write(view, {key: "slow"}, put), PATIENCE)
        await self.put(view, keys, "medium")
        await asyncio.sleep(2 * PATIENCE)
        await self.get(view, [key])

    async def observe(self, view, _):
        talker, topic = view.view(profile=TALKER), self.random.choice(TOPICS)

        async def exchange(text):
            words = text(topic)
            messages = [
                {"role": "user", "content": f"Hello. Mind the {words}.", "id": f"{words} asked"},
                {"role": "assistant", "content": f"Noted, {words}", "id": f"{words} answered"},
            ]

            def extractor(given):
                asked = (n for n, each in enumerate(given) if each.text == messages[0]["content"])
                return [Finding(f"Mind the {words}.", "preference", n) for n in asked]

            await talker.observe(messages, extractor=extractor)
            if self.random.random() < 0.3:
                with suppress(Conflict, TierUnavailable):  # the exchange has landed already
                    await talker.observe(messages, extractor=extractor)

        await self._write(view, {}, exchange, says=topic)

    async def forget(self, view, _):
        forget, topic = view.view(profile=TALKER).forget, self.random.choice(TOPICS)
        await self._write(view, {}, lambda _: forget(topic, mode="delete"), forgets=(topic,))

    async def promote(self, view, _):
        """Only a writer can promote from its own fast tier."""
        await view.promote()

    async def transaction(self, view, keys):
        effects = {
            key: self.random.choice(["draft", "draft", "slow", "slow", "delete"]) for key in keys
        }

        async def commit(text):
            async with view.transaction() as tx:
                for key, effect in effects.items():
                    if effect == "delete":
                        tx.delete(key, scope="shared")
                    else:
                        tier = "medium" if effect == "draft" else effect
                        tx.put(text(key), key=key, tier=tier, scope="shared")

        await self._write(view, effects, commit)

    async def delete(self, view, keys):
        delete = view.memory.delete
        await self._write(view, {keys[0]: "delete"}, lambda _: delete(keys[0], scope="shared"))

    async def erase(self, view, _):
        memory, effects = view.memory, dict.fromkeys(KEYS, "delete")
        await self._write(
            view,
            effects,
            lambda _: memory.erase(namespace=memory.namespace),
            erases=True,
            forgets=TOPICS,
        )

    async def erase_guest(self, view, _):
        erase, effects = view.memory.erase, {HERS: "delete", HIS: "revert"}
        await self._write(view, effects, lambda _: erase(profile=GUEST), erases=True)

    async def create(self, view, _):
        if self.random.random() < 0.5:
            await self.put(view, [HIS], "slow")
        else:
            await self.put(view.view(profile=GUEST), [HERS])

    async def edit(self, view, _):
        editor = self.random.choice([view, view.view(profile=GUEST)])
        await self.update(editor, [self.random.choice([HERS, HIS])])

    async def get_edited(self, view, _):
        await self.get(view, [HERS, HIS])

    async def replace(self, view, keys):
        new, old = keys[:2]

        def remember(text):
            return view.memory.remember(text(new), key=new, scope="shared", replaces=old)

        await self._write(view, {new: "slow", old: "retire"}, remember, reads=True)

    async def update(self, view, keys):
        key, update = keys[0], view.memory.update
        await self._write(view, {key: "edit"}, lambda text: update(key, text(key)), reads=True)

    async def guarded(self, view, _):
        key = KEYS[-1]
        old = await self.get(view, [key])
        where = {"key": key, "tier": "slow", "scope": "shared"}

        def put(text):
            return view.memory.put(text(key), **where, if_version=old.version if old else 0)

        await self._write(view, {key: "slow"}, put, old and TOKEN.search(old.content)[0])

    async def _read(self, view, name, call, keys):
        """Log what `call` finds of `keys`, and return the entries."""
        counters, start = self.runtime.counters, time.monotonic()
        before = counters["redis_failures"], "redis" in self.runtime.degraded
        entries = {entry.key: entry for entry in await call if entry is not None}
        degraded = before[1] or before[0] != counters["redis_failures"]
        end = time.monotonic()
        batch = f"{self.name}.{next(self.numbers)}" if name in ("entries", "export") else None
        for key in keys or [key for key in entries if key in KEYS]:
            entry = entries.get(key)
            saw = (TOKEN.search(entry.content)[0], str(entry.tier)) if entry else (None, None)
            where = self.name, name, view.memory.namespace, key
            self.log.add(Read(*where, *saw, start, end, degraded, batch))
        self.log.count()
        return entries

    async def get(self, view, keys):
        async def one(key):
            return [await view.memory.get(key, touch=self.random.random() < 0.8)]

        for key in keys:
            found = await self._read(view, "get", one(key), [key])
        return found.get(key)

    async def search(self, view, keys):
        async def hits():
            return [hit.entry for hit in await view.memory.search(" ".join(keys))]

        await self._read(view, "search", hits(), None)

    async def listing(self, view, _):
        async def entries():
            return [entry async for entry in view.memory.entries()]

        await self._read(view, "entries", entries(), None)

    async def export(self, view, _):
        async def entries():
            stream, start = io.BytesIO(), time.monotonic()
            await view.export(stream, namespace=view.memory.namespace)
            lines = [types.SimpleNamespace(**json.loads(x)) for x in stream.getvalue().splitlines()]
            lines = [line for line in lines if line.type == "entry"]
            said = (x.content for x in lines if x.profile == TALKER and x.kind != "pattern")
            tokens = Counter(token for content in said for token in TOKEN.findall(content))
            self.log.add(Exchanges(view.memory.namespace, dict(tokens), start, time.monotonic()))
            return [line for line in lines if line.heat != "forgotten"]

        await self._read(view, "export", entries(), KEYS)


def main(number, role, store, path, seed, flaw, orders):
    logging.getLogger("continuum").addHandler(logging.NullHandler())
    # asyncpg leaves a future unread when it is cancelled while it connects.
    logging.getLogger("asyncio").addFilter(lambda line: "connection_lost" not in line.getMessage())
    if flaw:
        broken.FLAWS[flaw].install()
    client = Client(number, role, store, Log(path), seed, broken.FLAWS[flaw].calls if flaw else ())

    def listen():
        try:
            client.obey(*orders.recv())
        except EOFError:  # the run that started this process has gone
            raise SystemExit(1) from None

    async def run():
        asyncio.get_running_loop().add_reader(orders.fileno(), listen)
        await client.run()

    asyncio.run(run())
