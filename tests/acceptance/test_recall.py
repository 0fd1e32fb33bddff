"""Search with the real model keeps the quality that the manual states."""

from statistics import fmean

from benchmarks import notes


async def test_paraphrased_questions_find_their_note_and_unrelated_ones_nothing():
    results = await notes.measure("minilm")
    # A little under the published figures, since the model's arithmetic varies with the processor.
    assert fmean(results["paraphrased"]) > 0.8
    assert fmean(results["unrelated"]) > 0.85
