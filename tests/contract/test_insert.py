"""On Postgres, a new key's one statement stores what a batch does, alone and in a group."""

import asyncio
from itertools import product

import pytest
from msgspec.structs import replace

from continuum.memory import inside
from continuum.model.batch import Move
from continuum.stores import codec
from coordinator import MemoryCoordinator

TEXT = 'é "quoted" ,"profile":"","session":null,"created_at":0,"updated_at":0 \\ \x1f 😀'
DETAILS = {"tier": "slow", "tags": ["a"], "metadata": {"z": 1e100, "a": [1.0]}, "scope": "shared"}
ODD = 'o"d\\d é\x1f'


async def _read(memory, key):
    await memory.put(TEXT, key=key, **DETAILS)
    await memory.get(key), await memory.get(key)


async def _edited_by_another(memory, key):
    await memory.view(profile=ODD, session=ODD).put("first", key=key, **DETAILS)
    await memory.view(profile="editor").update(key, TEXT)
    await memory.view(profile="tagger").update(key, confidence=0.5, author="someone")


async def _deleted(memory, key):
    await memory.put(TEXT, key=key, **DETAILS)
    await memory.delete(key)


async def _pinned(memory, key):
    await memory.put(TEXT, key=key, **DETAILS)
    await MemoryCoordinator(memory).pin(key)


async def _drafted(memory, key):
    await memory.put(TEXT, key=key, **DETAILS)
    await memory.put_many([{"content": "draft", "key": key, **DETAILS, "tier": "medium"}])


async def _finding(memory, key):
    await memory.put(TEXT, key=key, **DETAILS)
    storage, viewpoint = inside(memory)
    (record,) = await storage.find(viewpoint, key, None)
    await storage.move(memory.namespace, [Move(record, {"quoted": True})])


# What a key holds beforehand, and whether it counts as new.
PASTS = {
    "nothing": (lambda memory, key: asyncio.sleep(0), True),
    "read": (_read, False),
    "edited": (_edited_by_another, False),
    "deleted": (_deleted, True),
    "pinned": (_pinned, False),
    "drafted": (_drafted, False),
    "expired": (lambda memory, key: memory.put(TEXT, key=key, ttl=1, **DETAILS), False),
    "finding": (_finding, False),
    "glacial": (
        lambda memory, key: memory.put(TEXT, key=key, **DETAILS | {"tier": "glacial"}),
        False,
    ),
}
PUTS = {
    "other text": ({}, {"content": "other", "occurred_at": "2020-01-01T00:00:00Z", "ttl": None}),
    "the same": ({}, {"content": TEXT}),
    "restated": ({"session": "later"}, {"content": TEXT, "author": "someone", "index": False}),
    "other tags": ({"profile": "stranger"}, {"content": TEXT, "tags": []}),
    "by its creator": ({"profile": ODD, "session": ODD}, {"content": "again", "tier": "mound"}),
}
CASES = list(product(PASTS, PUTS))


async def stored(store, namespace):
    """Every row of the namespace's entries, without what must differ between namespaces."""

    def plain(record):
        return replace(record, namespace="", version=0, position=0)

    mine = f"WHERE namespace = '{namespace}'"
    rows = await store.query(
        "SELECT key, record, state, version, position, kind, scope, profile, session, layer, tier, "
        "heat, life, expires_at, read_at, review, todo FROM continuum_entries "
        f"JOIN continuum_states USING (namespace, id, layer) {mine}"
    )
    found = {}
    for key, body, state, version, position, *columns in rows:
        record = codec.join(body, state)
        assert (record.version, record.position) == (version, position)
        found.setdefault(key, []).append((plain(record), *columns))
    past = "SELECT record, profile, session, valid_from, valid_to FROM continuum_history"
    for body, *columns in await store.query(f"{past} {mine} ORDER BY version"):
        record = codec.decode_record(body)
        found[record.key].append((plain(record), *columns))
    return found


@pytest.mark.parametrize("backend", ["postgres", "postgres+redis"])
async def test_a_put_stores_the_same_by_either_way(memory, store, clock, monkeypatch):
    views = {name: memory.view(namespace=name) for name in ("general", "alone", "together")}
    for view in views.values():
        await MemoryCoordinator(view).run_cycle(5)
        for past, put in CASES:
            await PASTS[past][0](view, f"{past}, {put}")
    await inside(memory)[0].flush()
    clock.advance(2.5)

    def arguments(past, put):
        return DETAILS | PUTS[put][1] | {"key": f"{past}, {put}"}

    for past, put in CASES:
        await views["general"].view(**PUTS[put][0]).put_many([arguments(past, put)])
    sql = inside(memory)[0].sql
    general, batch = [], sql.commit

    def noted(asked, outside):
        general.append(asked.operations[0].record.key)
        return batch(asked, outside)

    def write(name, past, put):
        return views[name].view(**PUTS[put][0]).put(**arguments(past, put))

    monkeypatch.setattr(sql, "commit", noted)
    alone = [await write("alone", *case) for case in CASES]
    together = await asyncio.gather(*(write("together", *case) for case in CASES))
    assert sorted(general) == sorted(2 * [f"{a}, {b}" for a, b in CASES if not PASTS[a][1]])
    expected = await stored(store, "general")
    for name, entries in (("alone", alone), ("together", together)):
        assert await stored(store, name) == expected
        assert entries == [await views[name].get(entry.key, touch=False) for entry in entries]


@pytest.mark.parametrize("backend", ["postgres"])
async def test_a_put_notices_a_cycle_that_another_process_ran(memory, open_memory):
    await memory.put("first", tier="slow")
    await MemoryCoordinator(await open_memory()).run_cycle(5)
    await memory.put("second", key="k", tier="slow")
    storage, viewpoint = inside(memory)
    assert (await storage.find(viewpoint, "k", None))[0].state.read_cycle == 5
