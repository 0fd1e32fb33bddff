"""The demo, and the quality of theme detection, both with the real model."""

import pytest

import coordinator
from benchmarks import themes
from coordinator.apps import demo


@pytest.mark.parametrize("backend", ["sqlite", "postgres+redis"])
async def test_the_demo_reaches_the_mound_and_seeds_a_second_debate(store, capfd):
    await demo.run(store.url, store.redis_url)
    printed = " ".join(capfd.readouterr().out.split())
    assert "round:1:ana climbs from slow to glacial" in printed
    assert "mound 2 decisions that relied on it worked" in printed
    warnings, _, rest = printed.partition("is seeded")[2].partition("## Validated knowledge")
    assert "## Warnings" in warnings and "one point of failure" in warnings
    for expected in ("came up 3 times", "(failed, ", "We chose Postgres", "Result: "):
        assert expected in rest
    assert await store.query("SELECT count(*) FROM continuum_entries") == [(0,)]


@pytest.mark.long
async def test_themes_are_found_in_text_that_nothing_was_fitted_to():
    labelled, alone = themes.load("held_out")
    assert len(labelled) >= 20 and len(set(alone)) >= 500
    quality = await themes.measure("held_out", "minilm", seed=0)
    # Just under the lowest figures in docs/benchmarks.md, to leave room for another CPU's rounding.
    assert quality.entry_precision >= 0.85
    assert quality.entry_recall >= 0.76


def test_every_public_name_loads():
    assert all(getattr(coordinator, name).__name__ == name for name in coordinator.__all__)
