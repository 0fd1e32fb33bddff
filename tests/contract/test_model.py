"""Random histories on each configuration, held against a plain model of the rules."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from math import inf

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from continuum import NotFound
from continuum.testing import ManualClock
from coordinator import MemoryCoordinator
from tests.stores import empty_store

TTL = {"fast": 60, "medium": 3600, "slow": inf}
KEYS, PROFILES = ("a", "b"), ("ana", "ben")
keys, profiles = st.sampled_from(KEYS), st.sampled_from(PROFILES)
scopes, tiers = st.sampled_from(["persistent", "shared"]), st.sampled_from(list(TTL))


@dataclass
class Copy:
    text: str
    deadline: float
    timed: bool = False
    reads: int = 0
    rounds: frozenset = field(default_factory=frozenset)


class Model:
    """For each owner and key, a copy on each tier."""

    def __init__(self, clock):
        self.clock = clock
        self.slots = {}

    def copies(self, owner, key):
        slot = self.slots.get((owner, key), {})
        slot = {t: slot[t] for t in TTL if t in slot and slot[t].deadline > self.clock()}
        self.slots[owner, key] = slot
        return slot

    def find(self, profile, key):
        return self.copies(profile, key) or self.copies("shared", key)

    def write(self, slot, tier, copy):
        for faster in list(TTL)[: list(TTL).index(tier)]:
            slot.pop(faster, None)
        slot[tier] = copy

    def put(self, profile, scope, key, tier, text, ttl):
        copy = Copy(text, self.clock() + (ttl or TTL[tier]), timed=bool(ttl))
        self.write(self.copies(profile if scope == "persistent" else scope, key), tier, copy)

    def update(self, profile, key, text):
        slot = self.find(profile, key)
        tier = "slow" if "slow" in slot else next(iter(slot))
        copy = replace(slot[tier], text=text)
        self.renew(copy, tier)
        self.write(slot, tier, copy)

    def renew(self, copy, tier):
        copy.deadline = copy.deadline if copy.timed else self.clock() + TTL[tier]

    def read(self, profile, key, number):
        for tier, copy in list(self.find(profile, key).items())[:1]:
            copy.reads, copy.rounds = copy.reads + 1, copy.rounds | {number}
            if tier != "fast":
                self.renew(copy, tier)

    def promote(self):
        for slot in [self.copies(*name) for name in list(self.slots)]:
            draft, under = slot.get("medium"), slot.get("slow")
            if draft and len(draft.rounds) > 1 and not (under and draft.timed):
                self.renew(draft, "slow")
                slot["slow"] = slot.pop("medium")
            if "fast" in slot and slot["fast"].reads > 1:
                self.renew(slot["fast"], "medium")
                slot["medium"] = slot.pop("fast")


class Machine(RuleBasedStateMachine):
    def __init__(self, backend, folder, urls):
        super().__init__()
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.run = self.runner.run
        self.clock = ManualClock()
        self.model = Model(self.clock)
        self.texts = (f"note {number}" for number in range(10**6))
        store = self.run(self.stack.enter_async_context(empty_store(backend, folder, urls)))
        # The model has no cold entries, so the slow tier must outlast every history.
        opening = store.open(clock=self.clock, settings={"slow_ttl": 1e9})
        self.memory = self.run(self.stack.enter_async_context(opening))
        self.coordinator = MemoryCoordinator(self.memory, background=False)

    def teardown(self):
        with self.runner:
            self.run(self.stack.aclose())

    @rule(profile=profiles, scope=scopes, key=keys, tier=tiers, ttl=st.sampled_from([0, 0, 100]))
    def put(self, profile, scope, key, tier, ttl):
        text, options = next(self.texts), {"ttl": ttl} if ttl else {}
        self.run(
            self.memory.view(profile=profile).put(text, key=key, tier=tier, scope=scope, **options)
        )
        self.model.put(profile, scope, key, tier, text, ttl)

    @rule(profile=profiles, key=keys, rounds=st.lists(st.integers(1, 2), min_size=1, max_size=3))
    def read(self, profile, key, rounds):
        for number in rounds:
            self.run(self.memory.view(profile=profile, round=number).get(key))
            self.model.read(profile, key, number)

    @rule(profile=profiles, key=keys)
    def update(self, profile, key):
        text = next(self.texts)
        try:
            self.run(self.memory.view(profile=profile).update(key, text))
        except NotFound:
            assert not self.model.find(profile, key)
        else:
            self.model.update(profile, key, text)

    @rule(profile=profiles, key=keys)
    def delete(self, profile, key):
        slot = self.model.find(profile, key)
        assert self.run(self.memory.view(profile=profile).delete(key)) == bool(slot)
        slot.clear()

    @rule(
        profile=profiles,
        steps=st.lists(st.tuples(keys, scopes, st.none() | tiers), max_size=4),
        abort=st.booleans(),
    )
    def transact(self, profile, steps, abort):
        steps = [(*step, next(self.texts)) for step in steps]
        tx = self.coordinator.view(profile=profile).transaction()
        self.run(tx.__aenter__())
        for key, scope, tier, text in steps:
            tx.put(text, key=key, scope=scope, tier=tier) if tier else tx.delete(key)
        self.run(tx.__aexit__(KeyError if abort else None, None, None))
        for key, scope, tier, text in [] if abort else steps:
            if tier:
                self.model.put(profile, scope, key, tier, text, 0)
            else:
                self.model.find(profile, key).clear()

    @rule()
    def promote(self):
        self.run(self.coordinator.promote())
        self.model.promote()

    @rule(seconds=st.sampled_from([7, 45, 2000]), sweep=st.booleans())
    def wait(self, seconds, sweep):
        self.promote()  # so that nothing is held past its TTL, which the model leaves out
        self.promote()
        self.clock.advance(seconds)
        if sweep:
            self.run(self.coordinator.sweep())

    @invariant()
    def every_way_of_reading_agrees(self):
        for profile in PROFILES:
            self.run(self.compare(profile))

    async def compare(self, profile):
        view = self.memory.view(profile=profile)
        for key in KEYS:
            entry = await view.get(key, touch=False)
            expected = [(tier, copy.text) for tier, copy in self.model.find(profile, key).items()]
            assert ([(entry.tier, entry.content)] if entry else []) == expected[:1]
        slots = [self.model.copies(owner, key) for owner in (profile, "shared") for key in KEYS]
        visible = sorted(next(iter(slot.values())).text for slot in slots if slot)
        assert sorted([entry.content async for entry in view.entries()]) == visible
        assert (
            sorted(hit.entry.content for hit in await view.search("note", touch=False)) == visible
        )


def test_the_store_behaves_like_the_model(backend, tmp_path, urls):
    budget = settings(max_examples=40 if backend == "sqlite" else 15, stateful_step_count=30)
    run_state_machine_as_test(lambda: Machine(backend, tmp_path, urls), settings=budget)
