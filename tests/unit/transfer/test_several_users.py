"""An import that holds several people's memory keeps them apart."""

import json

import pytest

from continuum import InvalidInput, Scope
from continuum.formats.sources import Options
from coordinator.transfer.importing import Import
from coordinator.transfer.selection import Bounds
from tests.unit.transfer.test_import import saved

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])
SAID = {"ana": "Tea at noon", "ben": "Coffee at dawn"}
APART = set(SAID.items())


def each(make):
    return json.dumps([make(user, text) for user, text in SAID.items()])


def chat(user, text):
    messages = [{"sender": "human", "text": text}]
    return {"uuid": f"c-{user}", "account": {"uuid": user}, "chat_messages": messages}


def message(text, role="user", **fields):
    return {"role": role, "content": text, **fields}


FILES = {
    "chats.json": each(lambda user, text: {"user_id": user, "messages": [message(text)]}),
    "log.json": each(lambda user, text: {"userId": user, "type": "user", "message": message(text)}),
    "group.json": json.dumps({"messages": [message(x, user_id=user) for user, x in SAID.items()]}),
    "mem0.json": each(lambda user, text: {"memory": text, "user_id": user}),
    "list.json": each(lambda user, text: {"content": text, "userId": user}),
    "memories.json": each(lambda user, text: {"conversations_memory": text, "account_uuid": user}),
    "conversations.json": each(chat),
    "sheet.csv": "User ID,memory\n" + "".join(f"{user},{text}\n" for user, text in SAID.items()),
}


async def held(memory):
    return {(entry.profile, entry.content) async for entry in memory.entries(all_profiles=True)}


@pytest.mark.parametrize("name", FILES)
async def test_each_user_gets_a_profile(coordinator, memory, tmp_path, name):
    path = saved(tmp_path, name, FILES[name])
    report = await coordinator.import_path(path)
    assert await held(memory) == APART
    assert "'ana', 'ben'" in report.files[0].remarks[0]
    assert (await coordinator.context("tea or coffee")).text == ""
    assert (await coordinator.import_path(path)).added == 0


@pytest.mark.parametrize("name", ["mem0.json", "conversations.json", "chats.json", "group.json"])
async def test_one_profile_takes_only_its_own(coordinator, memory, tmp_path, name):
    path = saved(tmp_path, name, FILES[name])
    confined = Import(memory, lambda *_: None, dry_run=False, bounds=Bounds(profile="ana"))
    with pytest.raises(InvalidInput, match="names the profile 'ben'"):
        await confined.run(path, Options(), Scope.PERSISTENT)
    with pytest.raises(InvalidInput, match=r"profile 'cy'.*profiles 'ana', 'ben'"):
        await coordinator.import_path(path, profile="cy")
    assert (await coordinator.import_path(path, profile="ana")).left_out == 1
    assert await held(memory) == {("ana", SAID["ana"])}


async def test_a_folder_with_a_file_for_each_user(coordinator, memory, tmp_path):
    for user, text in SAID.items():
        saved(tmp_path, f"in/{user}.json", json.dumps([{"memory": text, "user_id": user}]))
    await coordinator.import_path(tmp_path / "in")
    assert await held(memory) == APART


async def test_a_relation_goes_to_its_user_or_to_nobody(coordinator, memory, tmp_path):
    links = [("ana", "ghent"), ("ben", "ana"), ("rex", "ben"), ("rex", "oslo")]
    relations = [{"source": a, "relationship": "likes", "target": b} for a, b in links]
    content = json.dumps({"results": json.loads(FILES["mem0.json"]), "relations": relations})
    report = await coordinator.import_path(saved(tmp_path, "all.json", content))
    theirs = {("ana", "ana likes ghent"), ("ben", "ben likes ana"), ("ben", "rex likes ben")}
    assert await held(memory) == APART | theirs
    assert "Passed over 1 of its relations" in report.files[0].remarks[0]


@pytest.mark.parametrize("namespaces", [("default", "default"), ("acme", "zenith")])
async def test_a_markdown_export_keeps_its_owners(coordinator, memory, tmp_path, namespaces):
    owners = dict(zip(SAID, namespaces, strict=True))
    for user, namespace in owners.items():
        await memory.view(namespace=namespace, profile=user).remember(SAID[user])
    await coordinator.export(tmp_path / "all.md")
    for namespace in namespaces:
        await memory.erase(namespace=namespace)
    await coordinator.import_path(tmp_path / "all.md")
    for namespace in namespaces:
        expected = {(user, SAID[user]) for user in SAID if owners[user] == namespace}
        assert await held(memory.view(namespace=namespace)) == expected


async def test_a_reply_goes_to_the_user_that_it_answers(coordinator, memory, tmp_path):
    messages = [
        message("Tea?", user_id="ana"),
        message("Coffee?", user_id="ben"),
        message("Black.", "assistant", user_id="bot"),
        message("Green.", "assistant", user_id="ana"),
        message("Juice?"),
        message("Apple.", "assistant"),
    ]
    await coordinator.import_path(saved(tmp_path, "chat.json", json.dumps(messages)))
    assert await held(memory) == {
        *(("ana", "Tea?"), ("ana", "Green."), ("ben", "Coffee?"), ("ben", "Black.")),
        *(("default", "Juice?"), ("default", "Apple.")),
    }


async def test_a_bot_s_id_makes_no_second_user(coordinator, memory, tmp_path):
    messages = [message("Tea?", user_id="ana"), message("Green.", "assistant", user_id="bot")]
    await coordinator.import_path(saved(tmp_path, "chat.json", json.dumps(messages)))
    assert await held(memory) == {("default", "Tea?"), ("default", "Green.")}


async def owners(memory):
    entries = memory.entries(all_profiles=True)
    return {x.content: "shared" if x.scope == "shared" else x.profile async for x in entries}


async def test_one_user_and_shared_entries_go_back(coordinator, memory, tmp_path):
    await memory.view(profile="ana").remember("Tea at noon")
    await memory.remember("Lunch at one", scope="shared")
    await coordinator.export(path := tmp_path / "all.md")
    await memory.erase(namespace=memory.namespace)
    report = await coordinator.import_path(path)
    assert await owners(memory) == {"Tea at noon": "ana", "Lunch at one": "shared"}
    assert "gives 1 to shared memory" in report.files[0].remarks[0]
    assert (await coordinator.import_path(path)).added == 0


async def test_a_lone_page_changes_owner_with_a_word(coordinator, memory, tmp_path):
    path = saved(tmp_path, "ana.md", "# `default` namespace, `ana` profile\n## Facts\n- Tea")
    report = await coordinator.import_path(path)
    assert await owners(memory) == {"Tea": "default"}
    assert report.files[0].remarks == ("The page of 'ana' gives 1 to the profile 'default'.",)


@pytest.mark.parametrize(
    "above",
    [
        "# Shared",
        "# Notes\n```\n# `default` namespace, shared\n```",
        "# `default` namespace, shared\n- Lunch at one\n# My notes",
    ],
)
async def test_only_what_is_under_the_shared_title_is_shared(coordinator, memory, tmp_path, above):
    await coordinator.import_path(saved(tmp_path, "notes.md", f"{above}\n- Tea"))
    assert (await owners(memory))["Tea"] == "default"


async def test_a_user_beside_an_export_is_one_of_several(coordinator, memory, tmp_path):
    page = "# `default` namespace, {}\n- {}\n".format
    saved(tmp_path, "in/ana.md", page("`ana` profile", "Tea") + page("shared", "Lunch"))
    saved(tmp_path, "in/ben.md", page("`ben` profile", "Coffee"))
    await coordinator.import_path(tmp_path / "in")
    assert await owners(memory) == {"Tea": "ana", "Lunch": "shared", "Coffee": "ben"}
