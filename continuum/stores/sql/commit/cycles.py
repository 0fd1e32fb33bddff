"""The counters by which entries age: one for each profile, and one for the shared entries.

A shared entry has one heat for everybody, so one busy profile must not age it. Its counter goes as
far as the second-busiest profile has gone, or with the only profile of a namespace.
"""

from collections.abc import Sequence

from continuum.model.batch import Change
from continuum.model.entry import Scope
from continuum.model.record import Owner
from continuum.stores.sql.commit.plan import Plan
from continuum.stores.sql.program import Program


def advance(
    namespace: str,
    plan: Plan,
    profiles: Sequence[str],
    to: int | None = None,
    *,
    ages_shared: bool = True,
) -> Program[int | None]:
    """Advance each profile by one, or to a cycle. Gives the last one's, or None if it was there.

    A profile's `lead` is how far it would have aged the shared entries by itself.
    """
    owner = Owner(namespace, Scope.SHARED, "")
    rows = yield "cycle_counters", (namespace, ["", *profiles], profiles[0], owner.id)
    counters = {name: (cycle, lead) for name, cycle, lead in rows if cycle is not None}
    stored, reached = dict(counters), None
    if ages_shared and not counters.keys() - {"", profiles[0]}:
        # A profile that has shared something counts, though it has run no cycle yet.
        counters |= {name: (0, 0) for name, cycle, _ in rows if cycle is None}
    for profile in profiles:
        (own, lead), shared = counters.get(profile, (0, 0)), counters.get("", (0, 0))[0]
        reached = own + 1 if to is None else to
        if reached <= own:
            return None
        if ages_shared:
            lead = max(lead, shared) + reached - own
            others = (pair[1] for name, pair in counters.items() if name not in ("", profile))
            if (aged := min(lead, max(others, default=lead))) > shared:
                counters[""] = (aged, 0)
        counters[profile] = (reached, lead)
        plan.changes.append(Change("cycle", "", ""))
    plan.cycles.update({name: cycle for name, (cycle, _) in counters.items()})
    changed = [(name, pair) for name, pair in counters.items() if pair != stored.get(name)]
    plan.writes["set_cycle"] = [(namespace, name, *pair) for name, pair in changed]
    return reached
