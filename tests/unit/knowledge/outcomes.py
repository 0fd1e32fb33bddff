"""A debate and a theme for the tests to start from."""

from coordinator import Critique, DebateOutcome, Dissent

TOPIC = "Which database should hold the ledger?"
THEME = (
    "The redis pool timed out during checkout",
    "Checkout failed: the redis pool timed out",
    "Once more the redis pool timed out at checkout",
)


def outcome(**changes):
    fields = {
        "id": "d1",
        "topic": TOPIC,
        "conclusion": "Use Postgres",
        "confidence": 0.9,
        "validated": True,
        "participants": ["ana", "ben", "cy"],
        "agreed": ["ana", "ben"],
        "dissents": [Dissent("cy", ["Nobody runs backups"])],
        "critiques": [Critique("cy", "ana", ["No restore plan"], ["Drill monthly"], 7, True)],
        "notes": ["Ana argues for transactions", "Ben gives way"],
    }
    return DebateOutcome(**fields | changes)


async def write_theme(memory, texts=THEME, prefix="t", **options):
    """Each text from a session of its own."""
    for number, text in enumerate(texts):
        arguments = {"key": f"{prefix}{number}", "tier": "slow"} | options
        await memory.view(session=f"session-{number}").put(text, **arguments)


async def snapshot(memory):
    """Every entry, archived ones too, with what a write or a move would change."""
    heats = ["hot", "warm", "cold", "forgotten"]
    return {
        e.key: (e.content, e.tier, e.heat, e.version)
        async for e in memory.entries(heat=heats, all_profiles=True)
    }
