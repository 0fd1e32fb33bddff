"""`continuum stats` and `doctor`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.failures import Code
from coordinator.apps.cli.frame import Json, Section, Store, command
from coordinator.apps.cli.options import AllProfiles

if TYPE_CHECKING:
    from continuum import ContinuumMemory, Stats
    from coordinator.admin.fleet import FleetRow
    from coordinator.admin.health import Health


def register(app: typer.Typer) -> None:
    command(app, stats, Section.UPKEEP)
    command(app, doctor, Section.UPKEEP)


_BAR = 16
_STYLES = {"healthy": "green", "attention": "yellow", "degraded": "red"}


async def stats(
    store: Store,
    all_profiles: AllProfiles = False,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", help="One line for each namespace, worst first.")
    ] = False,
    sort: Annotated[
        Literal["health", "name", "entries", "bytes", "growth", "backlog"] | None,
        typer.Option(help="The order of --all-namespaces."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show tiers by heat, hot tokens, scores and health."""
    if all_namespaces or sort:
        await _fleet(store, sort or "health", as_json)
    else:
        await _namespace(store, all_profiles, as_json)


async def _fleet(store: Store, sort: str, as_json: bool) -> None:
    from coordinator.admin.activity import Activity
    from coordinator.admin.fleet import Fleet, Order

    async with store.coordinator() as coordinator:
        rows = await Fleet(coordinator).rows(store.namespace, Order(sort))
        if store.namespace and not (rows[0].entries or await Activity(coordinator.memory).begun()):
            rows = []
    if as_json:
        output.json(rows)
    elif rows:
        headings = ("namespace", "entries", "bytes", "last day", "backlog", "health")
        output.table(headings, map(_fleet_line, rows))
    else:
        output.note("No such namespace." if store.namespace else "Nothing is stored yet.")


def _fleet_line(row: "FleetRow") -> tuple[object, ...]:
    health = row.verdict if row.verdict == "healthy" else f"{row.verdict}: {row.reason}"
    return row.namespace, row.entries, row.bytes, row.growth, row.backlog, health


async def _namespace(store: Store, all_profiles: bool, as_json: bool) -> None:
    from dataclasses import asdict

    from msgspec import to_builtins

    from coordinator.admin.activity import Activity, with_fast_tiers
    from coordinator.admin.health import health

    async with store.coordinator() as coordinator:
        memory = coordinator.memory
        counts = await memory.stats(all_profiles=all_profiles)
        if all_profiles:
            counts = with_fast_tiers(counts, await Activity(memory).processes())
        state = await health(coordinator, counts, all_profiles=all_profiles)
        if not counts.entries:
            state = await _of_an_empty_view(state, memory, counts)
    if as_json:
        output.json(to_builtins(counts) | {"health": asdict(state)})
        return
    who = "all profiles" if all_profiles else f"profile {memory.profile}"
    output.say(output.line(f"Namespace {memory.namespace}, {who}, cycle {counts.cycle:,}"), "bold")
    _print_cells(counts)
    if state.sampled:
        _print_scores(counts, state)
    output.say()
    output.pairs(_summary(counts, state))
    output.say()
    output.say(output.line(f"{state.verdict.title()}. {state.reason}"), _STYLES[state.verdict])


async def _of_an_empty_view(
    state: "Health", memory: "ContinuumMemory", counts: "Stats"
) -> "Health":
    """Says where else to look, if this view is empty and the store is not."""
    from coordinator.admin.activity import Activity

    name, others = memory.namespace, await memory.namespaces()
    if counts.fast_elsewhere:
        reason = "Only other processes hold entries here, in their fast tiers: see --all-profiles."
    elif await memory.profiles():
        reason = "This profile has no entries, but others do: pass --all-profiles."
    elif name != "default" and not await Activity(memory).begun():
        return state.of_unknown(name, others)
    elif others:
        held = output.count(len(others), "namespace")
        reason = f"This namespace is empty, and the store holds {held}: pass --all-namespaces."
    else:
        return state
    return state.saying(reason)


def _print_cells(counts: "Stats") -> None:
    rows = [(tier, *cells.values(), counts.tiers[tier]) for tier, cells in counts.cells.items()]
    rows.append(("all", *counts.heat.values(), counts.entries))
    output.say()
    output.say(f"{'tier':<8}" + "".join(f"{name:>11}" for name in (*counts.heat, "all")), "bold")
    for tier, *numbers in rows:
        output.say(f"{tier:<8}" + "".join(f"{n:>11,}" if n else f"{'-':>11}" for n in numbers))


def _print_scores(counts: "Stats", state: "Health") -> None:
    def bars(bins: Sequence[int]) -> list[str]:
        return [f"{n:>5,} {output.bar(n / max(bins), _BAR)}" if n else f"{'-':>5}" for n in bins]

    output.say()
    output.say(f"{'score':<14}{'importance':<{_BAR + 11}}relevance", "bold")
    steps = list(enumerate(zip(bars(state.importance), bars(state.relevance), strict=True)))
    for step, (left, right) in reversed(steps):
        low, high = step / len(steps), (step + 1) / len(steps)
        output.say(f"{low:.1f} to {high:.1f}    {left:<{_BAR + 11}}{right}")
    if state.sampled < counts.entries - counts.heat["forgotten"]:
        output.say(f"from an even sample of {state.sampled:,} entries", "dim")


def _summary(counts: "Stats", state: "Health") -> list[tuple[str, str]]:
    waiting = f", {counts.unembedded:,} waiting for a vector" if counts.unembedded else ""
    whose = output.line(f"profile {state.hot_profile}")
    elsewhere = f"{counts.fast_elsewhere:,} more in other processes, which --all-profiles counts"
    return [
        *([("fast entries", elsewhere)] if counts.fast_elsewhere else []),
        ("hot tokens", f"{state.hot_tokens:,} of {state.hot_budget:,}, in {whose}"),
        ("forgetting", f"{state.forgotten:,} forgotten so far, {state.restored:,} restored"),
        ("embedder", (counts.embedder or "none, so search is by keyword") + waiting),
        ("backend", counts.backend),
    ]


_CHECK_STYLES = {"ok": None, "warning": "yellow", "failed": "red"}


async def doctor(store: Store, as_json: Json = False) -> None:
    """Check the install, the store, Redis and the embedder.

    It exits with 1 if a check fails. A warning does not fail it.
    """
    from coordinator.apps.cli.checkup import Status, checks

    done = []
    async for check in checks(store):
        done.append(check)
        if not as_json:
            text = f"{check.status:<9}{check.name:<10}{output.line(check.detail)}"
            output.say(text, _CHECK_STYLES[check.status])
    sound = all(check.status is not Status.FAILED for check in done)
    if as_json:
        output.json({"ok": sound, "checks": done})
    if not sound:
        raise typer.Exit(Code.FAILED)
