"""Random conversations and removals against a simple model.

All that was said and not removed is found, and nothing that was removed is.
"""

import random
from dataclasses import dataclass, field

import pytest

from coordinator import MemoryCoordinator

ANIMALS = ("okapi", "quokka", "axolotl", "narwhal")
SESSIONS = ("mon", "tue", "wed")


@dataclass
class Turn:
    """Each turn has a word of its own. A user's may state a rule, and a reply may echo one."""

    key: str
    session: str
    word: str
    rule: str | None
    by_user: bool


@dataclass
class Model:
    turns: list[Turn] = field(default_factory=list)
    rules: dict[str, str] = field(default_factory=dict)  # each finding's key, by its animal
    retracted: set[str] = field(default_factory=set)
    removed: list[str] = field(default_factory=list)  # the words of turns that are gone

    def delete_rule(self, animal):
        del self.rules[animal]
        self.retracted.discard(animal)
        for turn in self.turns:
            turn.rule = None if turn.rule == animal else turn.rule

    def remove(self, gone):
        self.turns = [turn for turn in self.turns if turn not in gone]
        self.removed += [turn.word for turn in gone]
        for animal in {turn.rule for turn in gone if turn.by_user and turn.rule}:
            if not any(turn.by_user and turn.rule == animal for turn in self.turns):
                self.delete_rule(animal)


class Play:
    def __init__(self, coordinators, clock, seed):
        self.coordinators, self.clock = coordinators, clock
        self.random, self.model = random.Random(seed), Model()
        self.histories = {session: [] for session in SESSIONS}
        self.count = 0

    @property
    def coordinator(self):
        return self.random.choice(self.coordinators)

    async def say(self):
        session, animal = self.random.choice(SESSIONS), self.random.choice([*ANIMALS, None])
        self.count += 1
        words = [f"asked{self.count}x", f"told{self.count}x"]
        rule = f"Never mention the {animal}. " if animal else ""
        echo = f"I will never mention the {animal}. " if animal else ""
        history = self.histories[session]
        history.append({"role": "user", "content": f"{rule}What is {words[0]}?"})
        history.append({"role": "assistant", "content": f"{echo}It means {words[1]}."})
        window = history[-self.random.choice([2, 4, 6, len(history)]) :]
        seen = await self.coordinator.observe(window, session=session)
        for turn, word in zip(seen.turns, words, strict=True):
            self.model.turns.append(Turn(turn.key, session, word, animal, turn.author == "user"))
        if animal:
            self.model.rules[animal] = seen.findings[0].key
            self.model.retracted.discard(animal)

    async def resend(self):
        session = self.random.choice(SESSIONS)
        history = self.histories[session]
        if len(history) >= 4:
            start = self.random.randrange(len(history) - 3)
            window = history[start : self.random.randint(start + 4, len(history))]
            assert (await self.coordinator.observe(window, session=session)).turns == ()

    async def delete_turn(self):
        if self.model.turns:
            turn = self.random.choice(self.model.turns)
            assert await self.coordinator.memory.delete(turn.key)
            self.model.remove([turn])

    async def change_rule(self):
        model, coordinator = self.model, self.coordinator
        if not model.rules:
            return
        animal = self.random.choice(sorted(model.rules))
        if self.random.random() < 0.3:
            assert await coordinator.memory.delete(model.rules[animal])
            model.delete_rule(animal)
        else:
            change = coordinator.restore if animal in model.retracted else coordinator.retract
            await change(model.rules[animal])
            model.retracted ^= {animal}

    async def erase(self):
        session = self.random.choice(SESSIONS)
        await self.coordinator.memory.erase(session=session)
        self.model.remove([turn for turn in self.model.turns if turn.session == session])

    async def age(self):
        self.clock.advance(40 * 86400)
        await self.coordinator.run_cycle(await self.coordinator.cycle() + 250)

    async def check(self):
        model, memory = self.model, self.coordinator.memory

        async def holding(word):
            hits = await memory.search(word, limit=200, touch=False)
            return {hit.entry.key for hit in hits if word in hit.entry.content}

        for turn in model.turns[-3:] + self.random.sample(model.turns, min(3, len(model.turns))):
            assert await holding(turn.word) == {turn.key}
        for word in model.removed[-4:]:
            assert await holding(word) == set()
        for animal in ANIMALS:
            stands = animal in model.rules and animal not in model.retracted
            keys = {model.rules.get(animal), *(t.key for t in model.turns if t.rule == animal)}
            assert await holding(animal) == (keys if stands else set())


@pytest.mark.parametrize("seed", range(4))
async def test_what_was_said_is_found_unless_it_was_removed(open_memory, clock, store, seed):
    coordinators = [MemoryCoordinator(await open_memory(), background=False) for _ in range(2)]
    play = Play(coordinators, clock, seed)
    steps = {"say": 8, "resend": 3, "delete_turn": 3, "change_rule": 4, "erase": 1, "age": 1}
    for step in play.random.choices(list(steps), list(steps.values()), k=70):
        clock.advance(60)
        await getattr(play, step)()
        await play.check()
    model, stored = play.model, await store.dump()
    assert all(turn.word in stored for turn in model.turns)
    assert not [word for word in (*model.removed, *ANIMALS - model.rules.keys()) if word in stored]
