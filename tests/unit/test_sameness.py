"""Whether two texts say the same, by their words."""

from continuum.text.sameness import adds_no_detail, containment, overlap, restates, subject_stems


def test_overlap_is_of_the_larger_set_and_containment_of_the_smaller():
    few, many = {"a", "b"}, {"a", "b", "c", "d"}
    assert (overlap(few, many), containment(few, many)) == (0.5, 1)
    assert (overlap(set(), many), containment(set(), many)) == (0, 1)


def test_a_restatement_says_little_else():
    statement = subject_stems("I prefer Postgres for billing.")
    assert restates("Got it, PostgreSQL for billing.", statement)
    assert not restates("Postgres needs a vacuum after a bulk load.", statement)


def test_a_number_a_name_or_a_negation_is_a_new_detail():
    known = "We deploy with Ana at 9."
    assert adds_no_detail("At 9 we deploy.", known)
    for text in ("We deploy at 10.", "We deploy with Ben.", "We never deploy at 9."):
        assert not adds_no_detail(text, known)
