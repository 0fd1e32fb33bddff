"""The sessions that a client of a server makes up, which the server knows by their names."""

import os
import re

# A token that is confined to a profile has that profile's name before each of its sessions.
_UNNAMED = re.compile(r"(?:[^/]+/)?unnamed-[0-9a-f]{16}")


def unnamed() -> str:
    """A new name for the session of a client that was given none."""
    return f"unnamed-{os.urandom(8).hex()}"


def is_unnamed(session: str) -> bool:
    return _UNNAMED.fullmatch(session) is not None
