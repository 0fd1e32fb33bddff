"""The judge on facts that change: what it is shown, and what a real model makes of that.

Each story's statements are stored in order, and a judge that answers from the labels runs after
each. It retires a statement only if that is among the neighbours shown, so it measures those.

With `--model`, a chat model is asked the same questions, from a story's first change on. Its
answers are scored and not carried out, so that one mistake does not alter the later questions.
"""

import argparse
import asyncio
from collections import Counter
from datetime import timedelta

from benchmarks.changes import DATA, Remembering, stories
from continuum import ContinuumMemory
from continuum.testing import ManualClock
from coordinator import ChatJudge, MemoryCoordinator
from coordinator.judging.verdicts import MalformedAnswer


class Labels:
    """Answers from a story's labels, and keeps the questions that it was asked."""

    def __init__(self, story):
        self.statements = {each["text"]: each for each in story["statements"]}
        # A statement that repeats another is the same fact, and is replaced with it.
        self._facts = {s["id"]: s.get("repeats", s["id"]) for s in story["statements"]}
        self.asked = []

    def _statement(self, entry):
        """A finding may be one sentence of its statement."""
        return next(each for text, each in self.statements.items() if entry.content in text)

    def __call__(self, new, neighbours):
        statement = self._statement(new)
        replaced = {self._facts[name] for name in statement.get("replaces", ())}
        verdicts = []
        for fact in (self._facts[self._statement(old)["id"]] for old in neighbours):
            repeated = fact == statement.get("repeats")
            verdicts.append("replaces" if fact in replaced else "repeats" if repeated else "beside")
        self.asked.append((statement, new, neighbours, verdicts))
        return verdicts


async def by_remember(coordinator, statement):
    kind = "preference" if statement.get("standing") else "fact"
    await coordinator.memory.remember(statement["text"], kind=kind)


async def by_observe(coordinator, statement):
    await coordinator.observe([{"role": "user", "content": statement["text"]}])


async def play(story, store, embedder):
    """The judge, and for each statement that the story replaces whether it is gone at the end."""
    clock, today, labels = ManualClock(), 0, Labels(story)
    async with ContinuumMemory.open(":memory:", embedder=embedder, clock=clock) as memory:
        coordinator = MemoryCoordinator(memory, background=False, judge=labels)
        for statement in story["statements"]:
            clock.advance(timedelta(days=statement["day"] - today, minutes=1))
            today = statement["day"]
            await store(coordinator.view(session=statement["id"]), statement)
            await coordinator.run_judge()
        standing = {entry.content async for entry in memory.entries()}
    replaced = {name for each in story["statements"] for name in each.get("replaces", ())}
    return labels, [s["text"] not in standing for s in story["statements"] if s["id"] in replaced]


async def retired(told, store, embedder):
    outcomes = [gone for story in told for gone in (await play(story, store, embedder))[1]]
    return sum(outcomes), len(outcomes)


def score(counts, statement, expected, verdicts):
    """Both "repeats" and "replaces" retire the neighbour."""
    pairs = [(a != "beside", b != "beside") for a, b in zip(expected, verdicts, strict=True)]
    sort = next((name for name in ("replaces", "repeats") if name in statement), "neither")
    counts[sort, "statements"] += 1
    counts[sort, "retired what they should"] += (True, True) in pairs
    counts[sort, "retired a true fact"] += (False, True) in pairs


async def examine(told, embedder, model, only):
    judge, counts = ChatJudge(model), Counter()
    for story in told:
        labels, _ = await play(story, by_remember, embedder)
        first = next(n for n, (statement, *_) in enumerate(labels.asked) if "replaces" in statement)
        for statement, new, neighbours, expected in labels.asked[first:]:
            if only and statement["id"] not in only:
                continue
            try:
                verdicts = await judge(new, neighbours)
            except MalformedAnswer:
                counts["any", "answers refused as malformed"] += 1
                verdicts = ["beside"] * len(neighbours)
            score(counts, statement, expected, verdicts)
            gone = [n.content for n, v in zip(neighbours, verdicts, strict=True) if v != "beside"]
            print(f"{new.content!r} retires {gone}", flush=True)
        print(f"\nUp to and with {story['name']}, by each statement's label:")
        for (sort, what), count in sorted(counts.items()):
            print(f"  {sort}: {what}: {count}", flush=True)


async def report(path, embedder, model, first, only):
    told, vectors = stories(path)[:first], Remembering(embedder)
    if model:
        await examine(told, vectors, model, only)
        return
    print("| stored through | replaced statements retired |\n|---|---|")
    for name, store, chosen in (
        ("`remember`", by_remember, vectors),
        ("`observe`", by_observe, vectors),
        ("`remember`, no embedder", by_remember, None),
    ):
        gone, total = await retired(told, store, chosen)
        print(f"| {name} | {gone} of {total}, {gone / total:.1%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", default=DATA, help="stories in the shape of the default")
    parser.add_argument("--embedder", default="minilm")
    parser.add_argument("--model", help="such as openai:gpt-4.1-mini")
    parser.add_argument("--first", type=int, help="only this many stories")
    parser.add_argument("--only", nargs="+", metavar="ID", help="ask only about these statements")
    asyncio.run(report(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
