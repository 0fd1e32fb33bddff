"""`continuum forget` and `time-zone`."""

from tests.helpers import contents


async def test_forget_lists_first_and_deletes_only_when_told(cli, memory, coordinator):
    await memory.remember("Daniel likes jazz", key="k")
    assert "Daniel likes jazz" in (await cli("forget", "Daniel")).stdout
    await cli("forget", "Daniel", "--delete", code=2)
    assert await contents(memory) == ["Daniel likes jazz"]
    assert (await cli.json("forget", "Daniel", "--retract"))["matches"][0]["key"] == "k"
    assert await contents(memory) == []
    await cli("forget", "Daniel", "--delete", "--yes")
    assert await contents(memory, heat="forgotten") == []


async def test_a_time_zone_is_stored(cli, coordinator):
    assert (await cli("time-zone")).stdout == "UTC\n"
    await cli("time-zone", "Europe/Oslo")
    await cli("time-zone", "Europe/Atlantis", code=2)
    assert await coordinator.time_zone() == "Europe/Oslo"
