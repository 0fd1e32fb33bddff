"""The calls that a server offers, and what each does to the store. Client and server both read it.

To offer a method of `MemoryCoordinator`, `ContinuumMemory` or `RunningDebate`, add its line. It
must take no path, and must reach other namespaces, profiles and sessions only through arguments
named `namespace`, `profile`, `session` and `all_profiles`, which the server holds to the token.
"""

from enum import Enum, auto
from urllib.parse import quote

PATH = "/api/calls/"
# The header in which a reply gives a running debate's round, which even a `Conflict` updates.
ROUND = "continuum-round"


class Effect(Enum):
    """It decides which tokens may make a call, and whether the client may send it twice."""

    READ = auto()
    WRITE = auto()
    REPEATABLE = auto()  # a write that changes nothing the second time
    REMOVE = auto()  # a write that no quota refuses
    ERASE = auto()  # a removal that needs a token with --may-erase


CALLS = {
    "observe": Effect.WRITE,
    "extract": Effect.WRITE,
    "context": Effect.READ,
    "explain": Effect.READ,
    "user_profile": Effect.READ,
    "seed": Effect.READ,
    "bank": Effect.READ,
    "cycle": Effect.READ,
    "run_cycle": Effect.WRITE,
    "prune": Effect.WRITE,
    "pin": Effect.WRITE,
    "unpin": Effect.WRITE,
    "resolve": Effect.WRITE,
    "make_hot": Effect.WRITE,
    "restore": Effect.WRITE,
    "replace": Effect.WRITE,
    "supersede": Effect.WRITE,
    "retract": Effect.WRITE,
    "forget": Effect.WRITE,
    "time_zone": Effect.READ,
    "set_time_zone": Effect.REPEATABLE,
    "validate": Effect.WRITE,
    "mound": Effect.READ,
    "waiting_patterns": Effect.READ,
    "why": Effect.READ,
    "provenance": Effect.READ,
    "open_debate": Effect.REPEATABLE,
    "commit_debate": Effect.REPEATABLE,
    "record_result": Effect.WRITE,
    "track_records": Effect.READ,
    "debate": Effect.READ,
    "debate_details": Effect.READ,
    "debates": Effect.READ,
    "running_debates": Effect.READ,
    "similar_debates": Effect.READ,
    "critiques": Effect.READ,
    "delete_debate": Effect.REMOVE,
    "memory.put": Effect.WRITE,
    "memory.put_many": Effect.WRITE,
    "memory.remember": Effect.WRITE,
    "memory.update": Effect.WRITE,
    "memory.get": Effect.READ,
    "memory.history": Effect.READ,
    "memory.search": Effect.READ,
    "memory.similar": Effect.READ,
    "memory.entries": Effect.READ,
    "memory.stats": Effect.READ,
    "memory.delete": Effect.REMOVE,
    "memory.end_session": Effect.REMOVE,
    "memory.erase": Effect.ERASE,
    "debate.say": Effect.WRITE,
    "debate.next_round": Effect.WRITE,
    "debate.turns": Effect.READ,
    "debate.transcript": Effect.READ,
    "debate.conclude": Effect.REPEATABLE,
    # Steps of the client that are no method of a local class.
    "client.greet": Effect.READ,
    "client.resume_debate": Effect.READ,
    "client.commit": Effect.WRITE,
    "client.commit_deletes": Effect.REMOVE,
}


def effect_at(path: str) -> Effect | None:
    """The effect of the call at a request's path. None if there is no call there."""
    return CALLS.get(path.removeprefix(PATH)) if path.startswith(PATH) else None


def own_session(only_profile: str | None, name: str) -> str:
    """The name under which a session is stored, for a token that is confined to `only_profile`.

    Whoever names a session sees its entries. So such a token gets sessions of its own, which start
    with its profile's name.
    """
    if only_profile is None or not name:
        return name
    prefix = quote(only_profile, safe="") + "/"
    return name if name.startswith(prefix) else prefix + name
