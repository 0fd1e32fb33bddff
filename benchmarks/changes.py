"""Facts that change: how often a small prompt holds what is true now, and how often it misleads.

Each story's statements are stored in order on their days, each followed by a promotion pass and a
cycle. No judge runs and nothing is marked as replaced. The questions are asked at the end, and
only the text of each prompt is judged.
"""

import argparse
import asyncio
import json
import re
from collections import defaultdict
from datetime import timedelta
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from continuum import ContinuumMemory
from continuum.search.embedding.embedders import resolve
from continuum.testing import ManualClock
from coordinator import MemoryCoordinator, estimate_tokens

DATA = Path(__file__).parent / "data" / "changes-dev.json"
MEASURES = ("current value", "unchanged fact", "every preference", "misleads")
PATIENT = {"vector_wait": 120}  # so that a busy machine gives the same prompts
DAY = re.compile(r"\d{4}-\d\d-\d\d")


def stories(path=DATA):
    return json.loads(Path(path).read_text("utf-8"))["stories"]


class Remembering:
    """A model that embeds each text once, since every run meets the same texts."""

    def __init__(self, name):
        self._model = resolve(name)
        self.name, self.dimensions = self._model.name, self._model.dimensions
        self.floor = getattr(self._model, "floor", None)
        self._one = cache(lambda text: self._model.embed([text])[0])

    def embed(self, texts):
        return np.stack([self._one(text) for text in texts])


async def by_remember(coordinator, statement):
    kind = "preference" if statement.get("standing") else "fact"
    await coordinator.memory.remember(statement["text"], kind=kind)
    await coordinator.promote()
    await coordinator.run_cycle()


async def by_observe(coordinator, statement):
    """Nothing tells it which statements are preferences. `observe` runs the cycle itself."""
    exchange = [
        {"role": "user", "content": statement["text"]},
        {"role": "assistant", "content": "Noted, thank you."},
    ]
    await coordinator.observe(exchange)
    await coordinator.promote()


async def continuum_prompts(story, store, embedder, budget):
    """Each statement comes from a session of its own, as it would on different days."""
    clock, today = ManualClock(), 0
    options = {"embedder": embedder, "clock": clock, "settings": PATIENT}
    async with ContinuumMemory.open(":memory:", **options) as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        for statement in story["statements"]:
            clock.advance(timedelta(days=statement["day"] - today, minutes=1))
            today = statement["day"]
            await store(coordinator.view(session=statement["id"]), statement)
        asked = [question["text"] for question in story["questions"]]
        return [(await coordinator.context(text, budget=budget)).text for text in asked]


def baseline_prompts(story, embedder, budget):
    """The preferences, which it is told, and then the nearest statements by cosine, all dated."""
    statements, start = story["statements"], ManualClock().now()
    lines = [f"- {(start + timedelta(s['day'])).date()} {s['text']}\n" for s in statements]
    standing = [place for place, each in enumerate(statements) if each.get("standing")]
    vectors = embedder.embed([each["text"] for each in statements])
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    prompts = []
    for question in story["questions"]:
        nearest = np.argsort(-vectors @ embedder.embed([question["text"]])[0]).tolist()
        prompt = ""
        for place in dict.fromkeys(standing + nearest):
            if estimate_tokens(prompt + lines[place]) <= budget:
                prompt += lines[place]
        prompts.append(prompt)
    return prompts


def _days(prompt, texts):
    """The date of each line that holds one of these texts whole. Empty for a line without one."""
    lines = [line for line in prompt.splitlines() if any(text in line for text in texts)]
    return [match[0] if (match := DAY.search(line)) else "" for line in lines]


def judge(story, prompts):
    """For each measure, its outcome for each question that it applies to.

    A prompt misleads if it holds an outdated value, and no current one with a later date.
    """
    text_of = {each["id"]: each["text"] for each in story["statements"]}
    standing = [each["text"] for each in story["statements"] if each.get("standing")]
    outcomes = defaultdict(list)
    for question, prompt in zip(story["questions"], prompts, strict=True):
        current = _days(prompt, [text_of[name] for name in question["current"]])
        stale = _days(prompt, [text_of[name] for name in question["stale"]])
        outcomes["every preference"].append(all(text in prompt for text in standing))
        if not question["stale"]:
            outcomes["unchanged fact"].append(bool(current))
            continue
        outcomes["current value"].append(bool(current))
        told_apart = all(stale) and max(current, default="") > max(stale, default="")
        outcomes["misleads"].append(bool(stale) and not told_apart)
    return outcomes


def shares(told, prompts):
    judged = [judge(story, each) for story, each in zip(told, prompts, strict=True)]
    return {name: fmean(x for each in judged for x in each[name]) for name in MEASURES}


async def measure(told, store, embedder, budget=500):
    prompts = [await continuum_prompts(story, store, embedder, budget) for story in told]
    return shares(told, prompts)


async def report(path, budget, embedder):
    told, model = stories(path), Remembering(embedder)
    baseline = [baseline_prompts(story, model, budget) for story in told]
    rows = {
        "`remember`": await measure(told, by_remember, model, budget),
        "`observe`": await measure(told, by_observe, model, budget),
        "baseline: preferences, then the nearest by cosine": shares(told, baseline),
        "`remember`, no embedder": await measure(told, by_remember, None, budget),
        "`observe`, no embedder": await measure(told, by_observe, None, budget),
    }
    print(f"| stored through | {' | '.join(MEASURES)} |\n|---|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in row.values())} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", default=DATA, help="stories in the shape of the default")
    parser.add_argument("--budget", type=int, default=500)
    parser.add_argument("--embedder", default="minilm")
    asyncio.run(report(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
