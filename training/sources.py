"""Reads the labelled sentences that the classifier is trained on."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from continuum.text.classifier import KINDS

HERE = Path(__file__).parent
_NOT_OWN = ("nothing-framed", "nothing-supposing", "nothing-everyday", "nothing-tasks")
_MAY_COMMISSION = re.compile(
    r"(?i)\b(?:write|draw|give me|make|create|generate|plan|find|suggest|recommend|book|draft)\b"
)


class Example(NamedTuple):
    """None is a question that the example does not answer."""

    text: str
    label: str | None = None
    stands: bool | None = None
    lead_in: str | None = None


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def sentences(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"(?<=[.!?])\s+|\n", text) if part.strip()]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def said(text: str, label: str) -> Example:
    """A sentence in the user's own voice."""
    is_unclear = label == "nothing" and _MAY_COMMISSION.search(text)
    return Example(text, label, label in KINDS, None if is_unclear else "own")


def own() -> Iterator[Example]:
    for path in sorted(HERE.glob("examples/*.txt")):
        for line in lines(path):
            example = said(line, path.stem.partition("-")[0])
            yield example._replace(lead_in=None) if path.stem in _NOT_OWN else example


def lead_ins() -> Iterator[Example]:
    """Sentences that announce someone else's words, and under "own" those that do not."""
    for path in sorted(HERE.glob("lead_ins/*.txt")):
        for line in lines(path):
            stands = None if path.stem == "own" else False
            yield Example(line, stands=stands, lead_in=path.stem)


def public(data: Path) -> Iterator[Example]:
    """The large sets are thinned, so that none drowns out the others."""
    folder = data / "training"
    for text in read_json(folder / "persona-facts.json"):
        taste = re.search(r"\b(like|love|enjoy|hate|favou?rite|prefer)", text)
        yield said(text, "preference" if taste else "fact")
    for request in read_json(folder / "assistant-requests.json")[::3]:
        # To-dos and changes of settings are often worth keeping.
        if not re.search(r"^change_|_update$", request["intent"]):
            is_unclear = request["intent"] == "translate"
            example = said(request["text"], "nothing")
            yield example._replace(lead_in=None) if is_unclear else example
    for task in read_json(folder / "one-off-tasks.json"):
        for text in sentences(task["instruction"])[:2] + sentences(task["input"])[:1]:
            yield Example(text, "nothing", stands=False)
    for prompt in read_json(folder / "role-play.json"):
        for place, text in enumerate(sentences(prompt)[:3]):
            yield Example(text, "nothing", stands=False, lead_in=None if place else "play")
    yield from _memora(data / "memora" / "data" / "monthly")


def background(data: Path) -> Iterator[Example]:
    """Many more sentences that do not stand: requests, tasks, and both sides of idle chats."""
    texts = [each["text"] for each in read_json(data / "training" / "assistant-requests.json")]
    for task in read_json(data / "training" / "one-off-tasks.json"):
        texts += [task["instruction"], task["input"]]
    for path in sorted(data.glob("memora/data/monthly/*/conversations/*.json")):
        session = read_json(path)
        if session["session_type"] == "no_memory":
            texts += [turn["message"] for turn in session["conversation"]]
    for sentence in dict.fromkeys(each for text in texts for each in sentences(text)):
        yield Example(sentence, stands=False)


def _memora(folder: Path) -> Iterator[Example]:
    """Memora marks whole messages, so a marked one gives only its longest sentence with an "I".

    That may be the wrong one, so it does not teach what stands.
    """
    for number, path in enumerate(sorted(folder.glob("*/conversations/*.json"))):
        session = read_json(path)
        kind = session["session_type"]
        turns = [turn for turn in session["conversation"] if turn["speaker"] == "user_agent"]
        marked = [turn["message"] for turn in turns if turn["share_memory"]]
        told = [text for text in sentences("".join(marked[:1])) if re.search(r"\bI\b", text)]
        if told and (kind != "activity" or number % 2):
            label = {"preference": "preference", "goal": "decision"}.get(kind, "event")
            yield Example(max(told, key=len), label, False if label == "event" else None, "own")
        if kind == "no_memory" and turns:
            for turn in (turns[number % len(turns)], turns[(number + 3) % len(turns)]):
                for text in sentences(turn["message"]):
                    yield said(text, "nothing")
