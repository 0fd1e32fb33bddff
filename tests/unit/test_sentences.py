"""The sentence splitter, on messages as people type them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from continuum.text.sentences import sentence_ranges, sentences_of

CASES = [
    ["Ask Dr. Okafor first, e.g. by mail. ", "Then deploy."],
    ["ok. ", "no. ", "use tabs! ", "why? ", "The limit is 5 min. ", "Keep it."],
    ["We chose plan B. ", "It needs Python 3.11.  ", "See user.Name in app.py."],
    ["Logs, traces etc. go to the U.S. region... for now. ", "Tests etc. ", "Fine."],
    ["Steps:\n", "1. Build it\r\n", "2. Ship it. ", "Now.\n", "\n", "- a. ", "b"],
    ["Run `a. B` now. ", "Then:\n", "```py\n", "x = 1. Y\n", "```\n", "Done. ", "Yes."],
    ['He said "Stop. Now." ', 'Print "Done. Bye!" at the end. ', "**Really.** ", "(Yes.) ", "Go"],
    ["I like 'em. ", 'A 27" screen. ', 'A 5" phone. ', "The dogs' bowl."],
    ["你好。", "再见！", "Zażółć 😀. ", "a\ud800"],
    [],
]


@pytest.mark.parametrize("sentences", CASES, ids=range(len(CASES)))
def test_where_sentences_end(sentences):
    assert sentences_of("".join(sentences)) == sentences


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*'aB1.!?"`。 \n\r“”', "```", "Dr.", "etc."])).map("".join))
def test_ranges_cover_the_text_without_gaps(text):
    at = 0
    for start, end in sentence_ranges(text):
        assert at == start < end
        at = end
    assert at == len(text)
