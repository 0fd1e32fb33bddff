"""The kinds of text that search is judged on, each read into the same shape."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from pydoc_data.topics import topics

from benchmarks import locomo, notes

_DATA = Path(__file__).parent / "data"
_FIRST_DAY = datetime(2025, 1, 6, 9, tzinfo=UTC)


@dataclass
class Item:
    key: str
    text: str
    author: str | None = None
    session: str | None = None
    at: datetime | None = None


@dataclass
class Question:
    """With `any_one`, each piece of evidence is a whole answer. `update` holds a changed fact."""

    text: str
    evidence: set[str]
    category: str = ""
    any_one: bool = False
    update: set[str] = field(default_factory=set)
    phrase: str = ""  # words that a good passage holds

    def recall(self, keys):
        found = len(self.evidence.intersection(keys))
        return min(found, 1) if self.any_one else found / len(self.evidence)


@dataclass
class Corpus:
    """What one namespace holds, and what is asked of it."""

    name: str
    items: list[Item]
    questions: list[Question]

    def text_only(self):
        return replace(self, items=[Item(item.key, item.text) for item in self.items])


def read_locomo(path):
    corpora = []
    for talk in locomo.read(path):
        items = [Item(t.key, t.text, t.author, t.session, t.at) for t in talk.turns]
        asked = [
            Question(q.text, q.evidence, locomo.CATEGORIES[q.category]) for q in talk.questions
        ]
        corpora.append(Corpus(talk.name, items, asked))
    return corpora


def read_chat(path):
    """A chat between a user and an assistant. Questions without evidence are left out."""
    chat = json.loads(Path(path).read_text("utf-8-sig"))
    items = []
    for message in chat["messages"]:
        at = datetime.fromisoformat(message["occurred_at"]) if message.get("occurred_at") else None
        session = f"session-{message['session']}"
        items.append(Item(str(message["id"]), message["content"], message["role"], session, at))
    questions = []
    for asked in chat["questions"]:
        evidence = set(map(str, asked["evidence"]))
        update = set(map(str, asked.get("parts", {}).get("updated_info", ())))
        if evidence:
            questions.append(Question(asked["question"], evidence, asked["type"], update=update))
    return Corpus(Path(path).stem, items, questions)


def read_changes(path):
    """Stories in which facts change. The evidence is any statement of the current value."""
    corpora = []
    for story in json.loads(Path(path).read_text("utf-8-sig"))["stories"]:
        items = [
            Item(said["id"], said["text"], at=_FIRST_DAY + timedelta(said["day"], seconds=place))
            for place, said in enumerate(story["statements"])
        ]
        questions = [
            Question(q["text"], set(q["current"]), "changed" if q["stale"] else "unchanged", True)
            for q in story["questions"]
            if q["current"]
        ]
        corpora.append(Corpus(story["name"], items, questions))
    return corpora


def read_notes():
    texts, sets, _ = notes.read()
    keys = {text: str(number) for number, text in enumerate(texts)}
    questions = [
        Question(question, {keys[note]}, name)
        for name, pairs in sets.items()
        for question, note in pairs
    ]
    return [Corpus("notes", [Item(key, text) for text, key in keys.items()], questions)]


def read_documents():
    """Python's language reference, up to 60 KB a page, among short texts on the same subject.

    The short ones are the docstrings of the built-in types. They show whether a ranker's liking
    for short entries buries a long one that has the answer.
    """
    pages = {name: " ".join(text.split()) for name, text in topics.items()}
    questions = []
    for line in (_DATA / "documents.txt").read_text("utf-8").splitlines():
        question, _, phrase = line.partition(" | ")
        evidence = {name for name, page in pages.items() if phrase in page}
        if evidence and not line.startswith("#"):  # another Python may word a page differently
            questions.append(Question(question, evidence, any_one=True, phrase=phrase))
    short = {
        member.__doc__
        for built_in in (str, list, dict, set, int, float, range, type, BaseException)
        for member in vars(built_in).values()
        if callable(member) and member.__doc__
    }
    items = [Item(name, text) for name, text in topics.items()]
    items += [Item(str(number), text) for number, text in enumerate(sorted(short))]
    return [Corpus("reference", items, questions)]


def notes_among_talk(kinds):
    """The notes and their questions, in one namespace with a conversation and a chat."""
    (own,) = kinds["notes"]
    talk = [
        replace(item, key=f"{number}0000{item.key}")
        for number, name in enumerate(("conversations", "chats"), start=1)
        for item in kinds[name][0].items
    ]
    return [replace(own, items=own.items + talk)]


def read(path):
    """Every kind by name: the project's own, and those that a file or folder holds."""
    kinds = {}
    files = [Path(path)] if path else []
    if path and Path(path).is_dir():
        files = sorted(Path(path).rglob("*.json"))
    for file in files:
        content = json.loads(file.read_text("utf-8-sig"))
        first = content[0] if isinstance(content, list) and content else None
        if isinstance(first, dict) and {"conversation", "qa"} <= first.keys():
            kinds.setdefault("conversations", []).extend(read_locomo(file))
        elif isinstance(content, dict) and {"messages", "questions"} <= content.keys():
            kinds.setdefault("chats", []).append(read_chat(file))
        elif isinstance(content, dict) and "stories" in content:
            kinds.setdefault("changes", []).extend(read_changes(file))
    if "changes" not in kinds:
        kinds["changes"] = read_changes(_DATA / "changes-dev.json")
    return kinds | {"notes": read_notes(), "documents": read_documents()}
