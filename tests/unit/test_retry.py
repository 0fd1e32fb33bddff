"""The one retry on conflict."""

import pytest

from continuum import Conflict, NotFound
from continuum.support.retry import retry_on_conflict


def attempt_that_raises(errors):
    async def attempt():
        if errors:
            raise errors.pop(0)
        return "written"

    return attempt


async def test_the_last_try_can_succeed():
    attempt = attempt_that_raises([Conflict(), Conflict()])
    assert await retry_on_conflict(attempt, tries=3) == "written"


@pytest.mark.parametrize(("message", "shown"), [(None, "second"), ("busy", "busy")])
async def test_it_gives_up_after_its_tries(message, shown):
    attempt = attempt_that_raises([Conflict("first"), Conflict("second")])
    with pytest.raises(Conflict, match=shown):
        await retry_on_conflict(attempt, tries=2, message=message)


async def test_other_errors_are_not_retried():
    with pytest.raises(NotFound):
        await retry_on_conflict(attempt_that_raises([NotFound()]))
