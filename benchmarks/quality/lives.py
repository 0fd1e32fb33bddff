"""Public data sets as lives: conversations in order, and questions with their evidence."""

import json
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import locomo

Message = dict[str, str]

_FIRST_DAY = datetime(2025, 1, 6, 9, tzinfo=UTC)
_START = 200  # a prompt holds a longer text if it has this many of its first characters
_SHORTEST_SENTENCE = 25
_PREFERENCES = 40  # in one life
_REPLY = 600  # characters of PrefEval's replies that are kept


def plain(text: str) -> str:
    return " ".join(text.split())


def start_of(text: str) -> str:
    return plain(text)[:_START].strip()


def sentences(text: str) -> list[str]:
    """The benchmark has a splitter of its own, so that no change to Continuum's moves its mark."""
    return [part for part in re.split(r"(?<=[.!?])\s+|\n+", text.strip()) if part.strip()]


@dataclass(frozen=True)
class Conversation:
    name: str
    at: datetime
    exchanges: list[list[Message]]


@dataclass(frozen=True)
class Question:
    """Each piece of `evidence` is a list of texts, any one of which is enough for that piece."""

    text: str
    evidence: list[list[str]]

    def share_in(self, prompt: str) -> float:
        shown = plain(prompt)
        return fmean(any(start_of(text) in shown for text in piece) for piece in self.evidence)


@dataclass(frozen=True)
class Life:
    name: str
    conversations: list[Conversation]
    questions: list[Question]


def _json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8-sig"))


def _message(role: str, text: str) -> Message:
    return {"role": role, "content": text}


def _exchanges(messages: Sequence[Message]) -> list[list[Message]]:
    """Each message of the user, with the replies to it."""
    exchanges: list[list[Message]] = []
    for message in messages:
        if message["role"] == "user" or not exchanges:
            exchanges.append([])
        exchanges[-1].append(message)
    return exchanges


def _session_ids(evidence: object) -> Iterator[int]:
    if isinstance(evidence, dict):
        if "session_id" in evidence:
            yield evidence["session_id"]
        evidence = list(evidence.values())
    if isinstance(evidence, list):
        for item in evidence:
            yield from _session_ids(item)


def memora(data: Path) -> Iterator[Life]:
    """One life for each persona's week. Evidence is any sentence that a session has marked."""
    for asked in sorted(data.glob("memora/data/weekly/*/evaluation_questions_*.json")):
        conversations, marked = [], {}
        for path in sorted(asked.parent.glob("conversations/*.json")):
            session = _json(path)
            turns = [(turn["speaker"] == "user_agent", turn) for turn in session["conversation"]]
            said = [_message("user" if own else "assistant", t["message"]) for own, t in turns]
            day = datetime.fromisoformat(session["date"]).replace(hour=8, tzinfo=UTC)
            conversations.append(Conversation(path.stem, day, _exchanges(said)))
            marked[session["session_id"]] = [
                sentence
                for own, turn in turns
                if own and turn["share_memory"]
                for sentence in sentences(turn["message"])
                if len(sentence) >= _SHORTEST_SENTENCE
            ]
        questions = []
        for group in _json(asked)["questions"].values():
            for question in group:
                needed = sorted(set(_session_ids(question["memory_evidence"])))
                if evidence := [marked[name] for name in needed if marked.get(name)]:
                    questions.append(Question(question["question"], evidence))
        yield Life(asked.parent.name, conversations, questions)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower())}


def _stated(item: Any) -> tuple[list[Message], str]:
    said = item["preference"]
    return [_message("user", said), _message("assistant", "Understood, I will remember.")], said


def _in_passing(item: Any) -> tuple[list[Message], str]:
    messages, own = [], []
    for exchange in item["conversation"].values():
        messages.append(_message("user", exchange["user"]))
        messages.append(_message("assistant", exchange.get("assistant", "")[:_REPLY]))
        own += sentences(exchange["user"])
    wanted = _stems(item["preference"])
    return messages, max(own, key=lambda sentence: len(_stems(sentence) & wanted))


def real_chats(data: Path) -> list[list[Message]]:
    """The chats that PrefEval uses as filler. They hold next to nothing that lasts."""
    return [
        [
            _message(each["role"], each["content"][: None if each["role"] == "user" else _REPLY])
            for each in chat["conversation"]
        ]
        for chat in _json(data / "prefeval/benchmark_dataset/filtered_inter_turns.json")
    ]


def _prefeval(
    data: Path, folder: str, told: Callable[[Any], tuple[list[Message], str]]
) -> Iterator[Life]:
    """Forty preferences of mixed topics, one a day, and then the real chats."""
    paths = sorted(data.glob(f"prefeval/benchmark_dataset/{folder}/*.json"))
    items = [item for path in paths for item in _json(path)]
    random.Random(0).shuffle(items)
    for first in range(0, len(items) - _PREFERENCES + 1, _PREFERENCES):
        chats, questions = [], []
        for item in items[first : first + _PREFERENCES]:
            messages, evidence = told(item)
            chats.append(messages)
            questions.append(Question(item["question"], [[evidence]]))
        conversations = [
            Conversation(f"day-{day}", _FIRST_DAY + timedelta(day), _exchanges(chat))
            for day, chat in enumerate([*chats, *real_chats(data)])
        ]
        yield Life(f"life-{first // _PREFERENCES}", conversations, questions)


def prefeval_stated(data: Path) -> Iterator[Life]:
    return _prefeval(data, "explicit_preference", _stated)


def prefeval_in_passing(data: Path) -> Iterator[Life]:
    return _prefeval(data, "implicit_preference/persona-driven", _in_passing)


def locomo_named(data: Path) -> Iterator[Life]:
    """Both people are users, and each message has its speaker in `name`."""
    for path in sorted(data.glob("locomo*.json")):
        for talk in locomo.read(path):
            texts = {turn.key: turn.text.removeprefix(f"{turn.author}: ") for turn in talk.turns}
            conversations = []
            for session in dict.fromkeys(turn.session for turn in talk.turns):
                turns = [turn for turn in talk.turns if turn.session == session]
                said = [_message("user", texts[t.key]) | {"name": t.author} for t in turns]
                pairs = [said[first : first + 2] for first in range(0, len(said), 2)]
                conversations.append(Conversation(session, turns[0].at or _FIRST_DAY, pairs))
            questions = [
                Question(asked.text, [[texts[key]] for key in sorted(asked.evidence)])
                for asked in talk.questions
            ]
            yield Life(talk.name, conversations, questions)


def beam(data: Path) -> Iterator[Life]:
    for path in sorted(data.glob("beam/*.json")):
        chat = _json(path)
        conversations = []
        for session in dict.fromkeys(each["session"] for each in chat["messages"]):
            own = [each for each in chat["messages"] if each["session"] == session]
            times = [each["occurred_at"] for each in own if each.get("occurred_at")]
            at = datetime.fromisoformat(times[0]) if times else _FIRST_DAY
            said = [_message(each["role"], each["content"]) for each in own]
            conversations.append(Conversation(f"session-{session}", at, _exchanges(said)))
        texts = {each["id"]: each["content"] for each in chat["messages"]}
        questions = [
            Question(asked["question"], evidence)
            for asked in chat["questions"]
            if (evidence := [[texts[name]] for name in asked["evidence"] if name in texts])
        ]
        yield Life(path.stem, conversations, questions)
