"""Sample data: what the agents of a small web shop might remember. It fills every view."""

from itertools import pairwise

from continuum import ContinuumMemory
from coordinator import Critique, DebateOutcome, Dissent, MemoryCoordinator

_AGED_CYCLES = 300
# Each is (kind, tag, text).
_SHARED = (
    ("decision", "payments", "Refunds go back to the original payment method only."),
    ("decision", "deploys", "We deploy from main on weekdays, and never after 16:00 on Friday."),
    ("blocker", "payments", "The payment sandbox rejects 3-D Secure test cards."),
    ("lesson", "deploys", "A migration that locks the orders table must run before 07:00."),
    ("lesson", "search", "Rebuilding the search index in place left the shop empty for an hour."),
    ("fact", "payments", "The payment provider allows 100 requests a second."),
    ("fact", "payments", "Payment webhooks are retried for three days."),
    ("fact", "search", "Product search ranks by text match, then by sales in the last month."),
    ("fact", "search", "Search synonyms are edited by the catalogue team."),
    ("fact", "shipping", "Parcels over 30 kg ship by freight, and need a phone number."),
    ("fact", "shipping", "Orders placed before 14:00 ship on the same day."),
    ("question", "shipping", "Should islands pay a shipping surcharge?"),
    ("thread", "deploys", "Moving the build to the new runners is half done."),
)
_PRIVATE = {
    "default": (
        ("preference", "style", "Answer briefly, and give the command before the explanation."),
        ("correction", "payments", "Amounts are stored in cents, not as decimals."),
        ("status", "search", "Adding typo tolerance to product search."),
    ),
    "support": (
        ("preference", "style", "Greet customers by their first name."),
        ("fact", "shipping", "A lost parcel is replaced after ten working days."),
        ("lesson", "payments", "Check for a pending refund before issuing another."),
    ),
}
_OLD_NOTES = (
    ("metric", "The checkout page loaded in 2.4 seconds last spring."),
    ("observation", "The winter sale banner overlapped the menu on tablets."),
    ("status", "The old warehouse is being emptied."),
    ("lesson", "The old warehouse's scanners misread glossy labels."),
)
_DEBATES = (
    DebateOutcome(
        id="page-cache",
        topic="How long should product pages be cached?",
        conclusion="Cache product pages for an hour.",
        confidence=0.8,
        validated=True,
        agreed=("ana", "ben", "cy"),
    ),
    DebateOutcome(
        id="page-cache-again",
        topic="How long should product pages be cached, now that prices change daily?",
        conclusion="Cache product pages for five minutes, and purge a page when its price changes.",
        rationale="Customers must never be shown yesterday's price.",
        confidences={"ana": 0.9, "ben": 0.6},
        confidence=0.85,
        validated=True,
        agreed=("ana", "cy"),
        dissents=(Dissent("ben", ("A purge that fails shows a wrong price.",)),),
        critiques=(
            Critique(
                "ben", "ana", ("Nothing notices a failed purge.",), ("Alert on it.",), 6, True
            ),
        ),
        notes=("Customers saw yesterday's prices.", "A purge costs less than a shorter cache."),
        supersedes="page-cache",
    ),
)
_CODE = {
    "shop/checkout.py": ("checkout", "price_basket", "charge_card"),
    "shop/refunds.py": ("refund_order", "book_refund"),
    "shop/ledger.py": ("post_entry",),
}
_CALL_CHAINS = (
    ("checkout", "price_basket"),
    ("checkout", "charge_card", "post_entry"),
    ("refund_order", "book_refund", "post_entry"),
)
_COMMITS = {
    "4f1c9ab": ("Book each refund in the ledger", "book_refund"),
    "9d27e30": ("Refuse a second refund of one order", "refund_order"),
}


async def add(coordinator: MemoryCoordinator) -> None:
    await _remember(coordinator)
    for outcome in _DEBATES:
        await coordinator.commit_debate(outcome)
    await coordinator.record_result("page-cache-again", worked=True, note="No stale price since.")
    await _draw_graph(coordinator.memory)


async def add_old_notes(coordinator: MemoryCoordinator) -> None:
    """Cold and forgotten entries. They come first, since cycles also age what is shared."""
    warehouse = coordinator.view(profile="warehouse")
    for kind, text in _OLD_NOTES:
        await warehouse.memory.remember(text, kind=kind)
    await warehouse.run_cycle(_AGED_CYCLES)


async def _remember(coordinator: MemoryCoordinator) -> None:
    memory = coordinator.memory
    for kind, tag, text in _SHARED:
        await memory.remember(text, kind=kind, tags=[tag], scope="shared")
    for profile, notes in _PRIVATE.items():
        for kind, tag, text in notes:
            await memory.view(profile=profile).remember(text, kind=kind, tags=[tag])

    # An edit, a replacement, a deadline and a delete, for the history and the audit trail.
    await memory.remember("Standup is at 9:00 in the kitchen.", key="standup", scope="shared")
    await memory.update("standup", "Standup is at 10:30 in the kitchen.", tags=["team"])
    await coordinator.pin("standup")
    old = await memory.remember("Shipping is free above 30 euros.", scope="shared")
    await memory.remember("Shipping is free above 50 euros.", scope="shared", replaces=old.key)
    await memory.remember("The code SPRING gives 10% off this week.", scope="shared", ttl=7 * 86400)
    await memory.remember("A note that somebody thought better of.", key="scratch")
    await memory.delete("scratch")


async def _draw_graph(memory: ContinuumMemory) -> None:
    graph = memory.graph
    for path, functions in _CODE.items():
        file = await graph.add_node("File", path)
        for name in functions:
            function = await graph.add_node("Function", f"{path}::{name}", name=name)
            await graph.add_edge(file, "CONTAINS", function)
    for chain in _CALL_CHAINS:
        for caller, callee in pairwise(chain):
            await graph.add_edge(caller, "CALLS", callee)
    feature = await graph.add_node("Feature", "refunds", name="Refunds")
    for digest, (subject, changed) in _COMMITS.items():
        commit = await graph.add_node("Commit", digest, name=subject)
        await graph.add_edge(commit, "MODIFIES", changed)
        await graph.add_edge(feature, "CONTAINS", commit)
    plan = "Lock the order's row, then refund only what has not been refunded."
    await graph.record_plan("Allow partial refunds", plan, about=["refund_order"])
