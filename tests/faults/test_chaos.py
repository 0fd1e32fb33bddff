"""Short chaos and soak runs. `make chaos` and `make soak` are the long ones."""

import pytest

from tests.faults import chaos, soak
from tests.faults.broken import FLAWS


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("arena", "kinds"), [("sqlite", 6), ("redis", 23)])
async def test_the_promises_hold_through_every_kind_of_fault(programs, arena, kinds):
    report = chaos.Report()
    for seed in range(1, 6):  # faults may spoil all of a short round's few calls of one kind
        report.add(await chaos.one_round(arena, faults=kinds, operations=2500, seed=seed))
        assert report.violations == []
        assert len(report.faults) == kinds
        enough = report.reads > 1000 and report.outcomes["done"] > 200
        if enough and report.calls["observe"] and report.calls["forget"]:
            return
    pytest.fail(f"too little was checked:\n{report}")


@pytest.mark.timeout(600)
@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.long
async def test_the_checker_catches_a_broken_protocol(programs, flaw):
    promise, faults = FLAWS[flaw].promise, FLAWS[flaw].faults
    for seed in range(24):  # whether a flaw shows depends on how the processes interleave
        report = await chaos.one_round("redis", 2 * len(faults), 1200, seed, flaw, faults)
        if promise in {violation.promise for violation in report.violations}:
            return
    pytest.fail(f"promise {promise} was never found broken:\n{report}")


@pytest.mark.long
async def test_a_short_soak_runs_clean(programs):
    means, _, load = await soak.soak(seconds=2, namespaces=10, tasks=10, pause=0.02, seed=1)
    assert load.done > 20
    assert not load.failed
    assert max(means["Postgres connections"]) <= 10
    assert 0 < max(means["Redis keys"]) <= 8 * 10 + 2


def test_the_soak_tells_growth_from_settling():
    samples = [{"leak": 100 + 5 * n, "cache": min(100, 10 * n)} for n in range(60)]
    assert soak.growing(soak.quarters(samples), {}) == ["leak"]
