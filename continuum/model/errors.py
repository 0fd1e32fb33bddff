"""Every error that Continuum raises on purpose."""


class ContinuumError(Exception):
    """The base of all Continuum errors."""


class InvalidInput(ContinuumError, ValueError):
    """An argument, a file or a store was refused. Nothing was written."""


class NotFound(InvalidInput, LookupError):
    """The call needs an entry that does not exist, or that this view cannot see."""


class Conflict(ContinuumError):
    """A precondition such as `if_version` did not hold. Nothing was written."""


class TierUnavailable(ContinuumError):
    """A store could not be reached or could not take the write. Nothing was written."""


class OutcomeUnknown(ContinuumError):
    """The link broke during a commit, which either landed whole or not at all."""


class QuotaExceeded(ContinuumError):
    """The namespace is past one of its quotas. Nothing was written."""


class AccessDenied(ContinuumError):
    """A server refused the token, or the token does not allow the call. Nothing was written."""


class EmbedderMismatch(ContinuumError):
    """The store's vectors were made by another embedder."""


class MissingExtra(ContinuumError, ImportError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra: "
            f"run pip install '.[{extra}]' in a Continuum checkout."
        )
