"""With the real model, a 500-token prompt tells the current truth as often as the manual states."""

from benchmarks import changes


async def test_a_small_prompt_holds_what_is_true_now():
    model = changes.Remembering("minilm")
    shares = await changes.measure(changes.stories(), changes.by_remember, model)
    assert shares["current value"] >= 0.92
    assert shares["unchanged fact"] >= 0.95
    assert shares["every preference"] == 1
    assert shares["misleads"] <= 0.08


def test_the_benchmark_sees_a_prompt_that_misleads():
    statements = [{"id": "old", "text": "Porto"}, {"id": "new", "text": "Ghent"}]
    prompts = ["- 2026-01-01 Porto", "- Porto\n- Ghent", "- 2026-01-01 Porto\n- 2026-02-01 Ghent"]
    questions = [{"current": ["new"], "stale": ["old"]}] * len(prompts)
    judged = changes.judge({"statements": statements, "questions": questions}, prompts)
    assert judged["misleads"] == [True, True, False]
    assert judged["current value"] == [False, True, True]
