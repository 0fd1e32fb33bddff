"""Reads conversations and labelled questions in LoCoMo's format."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_TIME_FORMATS = ("%I:%M %p on %d %B, %Y", "%d.%m.%Y, %H:%M:%S")


@dataclass
class Turn:
    key: str
    session: str
    author: str
    text: str
    at: datetime | None


@dataclass
class Question:
    text: str
    category: int
    evidence: set[str]


@dataclass
class Conversation:
    name: str
    turns: list[Turn]
    questions: list[Question]


def _time(text):
    for form in _TIME_FORMATS:
        try:
            return datetime.strptime(text, form).replace(tzinfo=UTC)
        except ValueError:
            continue
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _turn_ids(text):
    return [f"D{int(session)}:{int(turn)}" for session, turn in re.findall(r"D:?(\d+):(\d+)", text)]


def read(path):
    """Questions without an answer (category 5), or whose evidence names no turn, are left out."""
    conversations = []
    for number, sample in enumerate(json.loads(Path(path).read_text("utf-8-sig"))):
        talk, turns = sample["conversation"], []
        for session in (name for name in talk if re.fullmatch(r"session_\d+", name)):
            at = _time(when) if (when := talk.get(f"{session}_date_time")) else None
            for turn in talk[session]:
                caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                text = f"{turn['speaker']}: {turn['text']}{caption}"
                key = next(iter(_turn_ids(turn["dia_id"])), turn["dia_id"])
                turns.append(Turn(key, session, turn["speaker"], text, at))
        keys = {turn.key for turn in turns}
        questions = [
            Question(qa["question"], qa["category"], evidence)
            for qa in sample["qa"]
            if qa["category"] in CATEGORIES
            and (evidence := keys.intersection(_turn_ids(" ".join(qa.get("evidence", ())))))
        ]
        conversations.append(Conversation(sample.get("sample_id", str(number)), turns, questions))
    return conversations
