"""Each kind of token, on every call of the client."""

import inspect
import json
import os
import typing

import httpx
import msgspec
import pytest

from continuum import AccessDenied, ContinuumError, ContinuumMemory, InvalidInput, QuotaExceeded
from coordinator import DebateOutcome, MemoryCoordinator, RunningDebate
from coordinator.admin.access_tokens import Tokens
from coordinator.admin.tenant import Tenant
from coordinator.client import connect, wire
from coordinator.client.calls import CALLS, Effect
from tests.apps.web.support import bearer, furnish

LOCAL = {"": MemoryCoordinator, "memory": ContinuumMemory, "debate": RunningDebate}
METHODS = {
    name: getattr(LOCAL[owner], method)
    for name in CALLS
    for owner, _, method in [name.rpartition(".")]
    if owner in LOCAL
}
# A value for each argument that some call requires. They fit what `furnish` stores.
REQUIRED = {
    **dict.fromkeys(("task", "topic", "query", "text", "content", "conclusion"), "sharding"),
    **dict.fromkeys(("key", "id"), "note"),
    "by": "mound",
    "agent": "ana",
    "confidence": 0.9,
    "worked": True,
    "zone": "Europe/Berlin",
    "items": [{"content": "sharding"}],
    "messages": [{"role": "user", "content": "Always use sharding."}],
    "outcome": DebateOutcome(id="new", topic="sharding", conclusion="yes", confidence=1),
}


async def make(client, name):
    """Make a call with the least that it takes. Its result, or its error, as text."""
    owner, _, method = name.rpartition(".")
    parameters = list(inspect.signature(METHODS[name]).parameters.values())[1:]
    needed = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    arguments = {each: REQUIRED.get(each, "sharding") for each in needed}
    arguments |= {
        "open_debate": {"id": "running", "topic": "sharding"},
        "memory.erase": {"session": "s"},
        "forget": {"mode": "retract"},
    }.get(name, {})
    try:
        target = client.memory if owner == "memory" else client
        if owner == "debate":
            target = await client.open_debate("running")
        result = getattr(target, method)(**arguments)
        return repr([each async for each in result] if method == "entries" else await result)
    except AccessDenied:
        raise
    except ContinuumError as error:
        return repr(error)


async def everything(memory):
    heat = ["hot", "warm", "cold", "forgotten"]
    entries = memory.entries(all_profiles=True, heat=heat)
    return {(each.key, each.version, each.archived) async for each in entries}


@pytest.fixture
async def furnished(coordinator):
    await furnish(coordinator, "common")
    await coordinator.open_debate("running", "sharding")


def classes_in(annotation):
    yield typing.get_origin(annotation) or annotation
    for argument in typing.get_args(annotation):
        yield from classes_in(argument)


@pytest.mark.parametrize("name", METHODS)
def test_no_call_takes_a_path_and_each_result_can_be_read(name):
    hints = typing.get_type_hints(METHODS[name])
    for kind in classes_in(hints.pop("return")):
        if hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__struct_fields__"):
            assert wire.result_type(kind.__name__) is kind
            msgspec.json.Decoder(kind)
    assert not any(os.PathLike in classes_in(hint) for hint in hints.values())


@pytest.mark.usefixtures("furnished")
async def test_a_read_token_makes_every_read_and_no_write(client_with, memory):
    client, before = await client_with("default", "read"), await everything(memory)
    assert not client.may_write
    for name in METHODS:
        if CALLS[name] is Effect.READ:
            await make(client, name)
        else:
            with pytest.raises(AccessDenied, match="only read"):
                await make(client, name)
    with pytest.raises(AccessDenied):
        async with client.transaction() as tx:
            tx.delete("note")
    assert await everything(memory) == before


async def test_a_token_gets_nothing_of_another_namespace(client_with, coordinator):
    theirs = coordinator.view(namespace="canary-corp")
    await furnish(theirs, "canary")
    await theirs.open_debate("running", "canary")
    before, client = await everything(theirs.memory), await client_with("ours", may_erase=True)
    assert client.memory.namespace == "ours"
    for name in METHODS:
        assert "canary" not in await make(client, name), name
        with pytest.raises(AccessDenied, match="another namespace"):
            await make(client.view(namespace="canary-corp"), name)
    with pytest.raises(AccessDenied):
        await client.memory.erase(namespace="canary-corp")
    assert await everything(theirs.memory) == before
    assert (await client.memory.stats()).counters == {}

    # The same calls do find it with the right token, so their silence above means something.
    operator = (await client_with(None)).view(namespace="canary-corp")
    reads = [await make(operator, name) for name in METHODS if CALLS[name] is Effect.READ]
    assert sum("canary" in result for result in reads) >= 12


@pytest.mark.usefixtures("furnished")
async def test_a_confined_token_gets_nothing_of_another_profile(client_with, coordinator):
    theirs = coordinator.view(profile="bo", session="s").memory
    await theirs.put("a canary on sharding", key="note", tier="mound")
    await theirs.put("a canary on sharding", key="draft", tier="medium", scope="session")
    client = await client_with(profile="ana", may_erase=True, session="s")
    assert (client.memory.profile, client.memory.session) == ("ana", "ana/s")
    for name in METHODS:
        assert "canary" not in await make(client, name), name
        with pytest.raises(AccessDenied, match="another profile"):
            await make(client.view(profile="bo"), name)
    for refused in (
        anext(client.memory.entries(all_profiles=True)),
        client.memory.stats(all_profiles=True),
        client.mound(all_profiles=True),
        client.memory.erase(profile="bo"),
        client.memory.erase(namespace="default"),
        client.memory.erase(session="s", all_profiles=True),
    ):
        with pytest.raises(AccessDenied):
            await refused
    (turn,) = (await client.observe([{"role": "user", "content": "Hi"}], session="s")).turns
    assert turn.session == client.view(session="s").memory.session == "ana/s"
    erased = await client.memory.erase(session="s")
    assert erased > 0 and erased.others == ()
    assert await theirs.get("note") and await theirs.get("draft")


async def test_erasing_needs_its_own_right_and_the_trail_names_the_token(url, client_with, memory):
    client = await client_with()
    await client.memory.put_many({"content": key, "key": key, "tier": "slow"} for key in "abc")
    with pytest.raises(AccessDenied, match="may not erase"):
        await client.memory.erase(profile="default")
    await client.retract("a")
    await client.memory.delete("b")
    async with client.transaction() as tx:
        tx.delete("c")
    (token,) = await Tokens(memory).list()
    trail = [(line.action, line.key, line.by) for line in await Tenant(memory).audit(limit=3)]
    by = f"token {token.id}"
    assert trail == [("delete", "c", by), ("delete", "b", by), ("retract", "a", by)]

    await Tokens(memory).revoke(token.id)
    with pytest.raises(AccessDenied, match="valid token"):
        await client.context("anything")
    with pytest.raises(AccessDenied, match="valid token"):
        await connect(url)


async def test_quotas_hold_and_never_refuse_a_removal(url, token, memory):
    async with connect(url, token=await token(may_erase=True), timeout=0.9) as client:
        await client.memory.put_many({"content": key, "key": key, "tier": "slow"} for key in "abc")
        await Tenant(memory).configure({"max_entries": 3, "max_requests": 1})
        with pytest.raises(QuotaExceeded, match="entries"):
            await client.memory.remember("one too many")
        with pytest.raises(QuotaExceeded, match="requests a second"):
            await client.context("the clock stands still")
        assert await client.memory.delete("a")
        async with client.transaction() as tx:
            tx.delete("b")
        assert await client.memory.erase(profile="default") == 1


async def test_what_needs_the_store_says_so(client_with, tmp_path):
    client = await client_with(None)
    for name in ("import_path", "export", "sync_bank", "compress", "publish", "workers"):
        with pytest.raises(InvalidInput, match=f"{name} needs the store itself"):
            getattr(client, name)
    assert not hasattr(client.memory, "graph")
    with pytest.raises(InvalidInput, match="extractor holds a function"):
        await client.observe([], extractor=lambda messages: [])


def message(**fields):
    return {"args": [[{"$": "Message", "v": {"role": "user", "text": "Hello"} | fields}]]}


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("export", {"args": ["out.jsonl"]}, 501),
        ("memory.aclose", {}, 501),
        ("context", [], 422),
        ("context", {"args": [{"$": "Settings", "v": {}}]}, 422),
        ("context", {"args": [{"$": ["tuple"]}]}, 422),
        ("observe", message(text=5), 422),
        ("observe", message(shell=[5]), 422),
        ("observe", message(time=1e300), 422),
        ("observe", message(time=float("nan")), 422),
        ("observe", message(zone="nowhere"), 422),
        ("debate.say", {"args": ["ana", "no debate is named"]}, 422),
        ("client.commit_deletes", {"args": [[["put", {"args": ["text"]}]]]}, 422),
    ],
)
async def test_a_request_that_no_client_sends_is_refused(url, token, memory, name, body, status):
    async with httpx.AsyncClient(headers=bearer(await token()), trust_env=False) as http:
        reply = await http.post(f"{url}/api/calls/{name}?session=s", content=json.dumps(body))
    assert reply.status_code == status, reply.text
    assert await everything(memory) == set()
