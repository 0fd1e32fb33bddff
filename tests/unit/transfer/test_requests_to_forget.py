"""An import's requests to forget: what they take, and how much they read to find it."""

import json
import random

import pytest

from continuum.engine.storage import Storage
from continuum.model.filters import Filters
from coordinator.forgetting import SpokenRequests
from tests.helpers import chat, contents

SAYINGS = [
    "{name} lent me a ladder on day {n}.",
    "He came back on day {n}.",
    "I always buy {name} {n} apples. I never eat quince {n}.",
    "The shed has {n} shelves.",
    "Please forget what I said about {name}.",
    "Forget what I just said.",
]


def written(path, conversations):
    lines = ({"id": f"{path.stem}{n}", "messages": each} for n, each in enumerate(conversations))
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def made_up(seed):
    draw = random.Random(seed)
    conversations = [[], [], []]
    for n in range(60):
        name = draw.choice(["Daniel", "Will", "Priya"])
        text = draw.choices(SAYINGS, [4, 4, 2, 2, 1, 1])[0].format(name=name, n=n)
        asked, reply = chat(text, draw.choice([f"Note {n} is made.", f"Greet {name}, {n} times."]))
        speaker = {"name": draw.choice(["Ana", "Bo"])} if seed % 2 else {}
        conversations[n // 20] += [asked | speaker, reply][: draw.choice([1, 2, 2])]
    return conversations


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("seed", range(6))
async def test_they_take_what_a_reading_of_every_entry_would(
    memory, coordinator, tmp_path, monkeypatch, seed
):
    async def every_entry(self, viewpoint, request, topics):
        found = self._storage.records(viewpoint.namespace, [request.owner.id], Filters())
        return [record async for record in found]

    path = written(tmp_path / "chats.jsonl", made_up(seed))
    await coordinator.import_path(path)
    monkeypatch.setattr(SpokenRequests, "_candidates", every_entry)
    await coordinator.view(profile="plain").import_path(path)
    assert await contents(memory, heat="forgotten")
    assert await contents(memory) == await contents(memory.view(profile="plain"))


async def test_they_find_what_came_after_the_first_request(memory, coordinator, tmp_path):
    folder = tmp_path / "brought"
    folder.mkdir()
    written(folder / "a.jsonl", [chat("Forget about Daniel."), chat("Priya has a red kayak.")])
    written(folder / "b.jsonl", [chat("Forget about Priya.")])
    (folder / "c.csv").write_text("content\nOmar has a blue kayak.\nOur kayak leaks.\n")
    written(folder / "d.jsonl", [chat("Forget about Omar.")])
    await coordinator.import_path(folder)
    assert [text for text in await contents(memory) if "kayak" in text] == ["Our kayak leaks."]


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("length", [20, 600], ids=["many conversations", "one conversation"])
async def test_ten_times_the_messages_read_ten_times_the_entries(
    coordinator, tmp_path, monkeypatch, length
):
    read = []
    records, stacks = Storage.records, Storage.stacks

    async def counted_records(*arguments, **options):
        async for record in records(*arguments, **options):
            read.append(record)
            yield record

    async def counted_stacks(*arguments):
        found = await stacks(*arguments)
        read.extend(found)
        return found

    async def cost(size):
        texts = [f"Box{n} is in the shed." for n in range(size)]
        texts[18::20] = [f"Forget what I said about Box{n - 2}." for n in range(18, size, 20)]
        conversations = [chat(*texts[n : n + length]) for n in range(0, size, length)]
        read.clear()
        view = coordinator.view(profile=str(size))
        await view.import_path(written(tmp_path / "chats.jsonl", conversations))
        count = len(read)
        assert len(await contents(view.memory, heat="forgotten")) == size // 10
        return count

    monkeypatch.setattr(Storage, "records", counted_records)
    monkeypatch.setattr(Storage, "stacks", counted_stacks)
    small = await cost(60)
    assert small < await cost(600) <= 10 * small
