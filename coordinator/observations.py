"""What `observe` and `forget` return. It imports no engine, so that a client can read them."""

from dataclasses import dataclass

from continuum import Entry


@dataclass(frozen=True, slots=True)
class ForgetReport:
    """What `forget` found about a topic.

    Attributes:
        mode: "preview", "retract" or "delete": what was done with the `matches`.
        matches: The entries that have every word of the topic, and what carries on from such
            messages, as they were before.
        doubtful: The nearest others, which were left alone. Pass their `keys` to take them too.
    """

    mode: str
    matches: tuple[Entry, ...]
    doubtful: tuple[Entry, ...]

    def __repr__(self) -> str:
        """Only counts, since a log must not keep what was to be forgotten."""
        counts = f"{len(self.matches)} matches, {len(self.doubtful)} doubtful"
        return f"<ForgetReport {self.mode}: {counts}>"


@dataclass(frozen=True, slots=True)
class Observation:
    """What `observe` stored.

    Attributes:
        turns: The messages that were new, in order.
        findings: The preferences, corrections and so on that were drawn from them, and are hot.
        known: How many messages had been observed before, and were skipped.
        withheld: How many new messages and findings held a secret or private text.
        forgotten: For each request to forget, what was retracted and what was doubtful.
    """

    turns: tuple[Entry, ...]
    findings: tuple[Entry, ...]
    known: int
    withheld: int
    forgotten: tuple[ForgetReport, ...] = ()
