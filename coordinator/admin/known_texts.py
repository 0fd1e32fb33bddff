"""Telling a new text from one that is stored, so that an app can say what `remember` did."""

from contextlib import suppress
from itertools import count

from continuum import ContinuumMemory, TierUnavailable
from continuum.model import checks, requests


async def is_known(memory: ContinuumMemory, content: str, scope: str) -> bool:
    """Whether `remember`, without a key, is seen to add this text to an entry that has it.

    It makes only public calls, since `memory` may be a client's.
    """
    key = first = requests.content_key(checks.content(content))
    numbers = count(2)
    with suppress(TierUnavailable):  # a Redis that is down must not block the write
        while (entry := await memory.get(key, scope=scope, touch=False)) is not None:
            if entry.content.strip() == content.strip():
                return True
            key = f"{first}-{next(numbers)}"  # that entry was edited away from this text
    return False
