"""Regular expressions that are compiled on first use.

A long one, or one with a wide range of Unicode, takes milliseconds to compile. Each hook and
command is a new process, and needs few of them.
"""

import re
from typing import Any, cast


class _Uncompiled:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        """Only the first use of a method comes here: it is then an attribute like any other."""
        method = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, method)
        return method


def lazily(source: str, flags: int = 0) -> re.Pattern[str]:
    """A stand-in for `re.compile`. Call its methods; `re`'s functions do not take it."""
    return cast(re.Pattern[str], _Uncompiled(source, flags))
