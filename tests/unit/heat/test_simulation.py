"""A thousand cycles of an agent that may need any old note at any time: the default workload."""

import pytest

from benchmarks.simulation import simulate


@pytest.mark.long
async def test_the_context_beats_an_lru_and_nothing_is_lost():
    result = await simulate(1000)
    hit_rate = result["hit rate"]
    assert max(result["tokens"]["continuum"]) <= 2500 < result["tokens"]["whole"][-1] / 10
    assert hit_rate["continuum"] > hit_rate["lru"]
    assert result["forgotten"] > 300
    assert result["decisions forgotten"] == result["lost"] == 0
    assert result["read again"] > 0
