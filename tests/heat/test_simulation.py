"""A thousand cycles of an agent whose notes go out of date."""

from tests.benchmarks.simulation import simulate


async def test_the_context_stays_small_and_nothing_is_lost():
    result = await simulate(1000, lifetime=50)
    assert max(result["tokens"]["continuum"]) <= 2500 < result["tokens"]["whole"][-1] / 10
    assert result["hit rate"]["continuum"] > 0.7
    assert result["forgotten"] > 500
    assert result["decisions forgotten"] == result["lost"] == 0
    assert result["asked again"] <= result["restored"] < result["forgotten"] / 100
