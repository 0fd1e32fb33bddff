"""An error costs far more than the bytes that cause it, so a bad body makes only a few."""

import pytest
from pydantic import ValidationError

from coordinator.apps.web import bodies

UNKNOWN = {"content": "x"} | dict.fromkeys(map(str, range(5000)), 0)
DEBATE = {"id": "a", "topic": "t", "conclusion": "c", "confidence": 0.5}
CASES = {
    "unknown fields": (bodies.NewEntry, UNKNOWN),
    "unknown fields of a write": (bodies.Writes, {"writes": [UNKNOWN | {"op": "put"}] * 50}),
    "empty writes": (bodies.Writes, {"writes": [{}] * 5000}),
    "numbers for notes": (bodies.Outcome, DEBATE | {"notes": [1] * 5000}),
    "numbers for ids": (bodies.Outcome, DEBATE | {"supersedes": [1] * 5000}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_body_of_many_faults_is_refused_at_the_first_few(case):
    shape, sent = CASES[case]
    with pytest.raises(ValidationError) as refusal:
        shape.model_validate(sent)
    assert 1 <= refusal.value.error_count() <= 5
