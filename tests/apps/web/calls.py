"""Every operation that the server describes, with arguments that find something once furnished."""

OPEN = {"/healthz", "/readyz"}
# A new required parameter or body must be added here, or the tests of access fail.
ARGUMENTS = {
    **dict.fromkeys(["q", "task", "topic", "text"], "sharding"),
    "key": "note",
    "node": "shard",
    "source": "route",
    "target": "shard",
    "by": "mound",
    "session": "s",
    "conversation": "s",
    "all_profiles": True,
    "threshold": 1,
}
_MESSAGES = [{"role": "user", "content": "From now on, always shard ours by tenant."}]
BODIES = {
    "add": {"content": "ours on sharding", "key": "added"},
    "update": {"content": "ours"},
    "replace": {"content": "ours, anew"},
    "commit": {"writes": [{"op": "delete", "key": "own"}]},
    "commit_debate": {"id": "new", "topic": "ours", "conclusion": "ours", "confidence": 1},
    "open_debate": {"id": "running", "topic": "ours"},
    "say": {"agent": "ana", "text": "ours"},
    "record_result": {"worked": True},
    "next_round": {"round": 1},
    "change_many": {"action": "pin", "entries": [{"key": "note"}, {"key": "private"}]},
    "delete_many": {"entries": [{"key": "private"}]},
    "configure": {"hot_tokens": 3000},
    "forget": {"topic": "sharding"},
    "set_time_zone": {"zone": "UTC"},
    "erase": {"session": "s"},
    "extract": {"messages": _MESSAGES},
    "observe": {"messages": _MESSAGES},
    "import_file": [{"content": "ours, from a file"}],
}


async def every_call(client, key="note"):
    """Each operation by its id, as keywords of `client.request`. Reads come before writes."""
    calls = {}
    for path, methods in (await client.get("/openapi.json")).json()["paths"].items():
        for method, operation in methods.items():
            asked = [each for each in operation.get("parameters", []) if each["in"] == "query"]
            names = [p["name"] for p in asked if p["required"] or p["name"] in ARGUMENTS]
            if path not in OPEN:
                calls[operation["operationId"]] = {
                    "method": method,
                    "url": path.replace("{key}", key),
                    "json": BODIES.get(operation["operationId"]),
                    "params": {name: ARGUMENTS[name] for name in names},
                }
    return dict(sorted(calls.items(), key=lambda item: item[1]["method"] != "get"))


def asking(call, **params):
    """The call with other query parameters. None leaves one out."""
    merged = call["params"] | params
    return call | {"params": {name: value for name, value in merged.items() if value is not None}}
