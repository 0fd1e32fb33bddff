"""A handle on a running debate, made again from what a client's own handle knows."""

from continuum.memory import inside
from continuum.model import checks
from coordinator.coordinator import MemoryCoordinator, token_counter
from coordinator.knowledge.debates import PartWriter
from coordinator.knowledge.outcome import prose
from coordinator.knowledge.running import RunningDebate


def handle_of(view: MemoryCoordinator, id: str, topic: str, round: int) -> RunningDebate:
    """Unlike `open_debate`, it asks the store nothing.

    So it acts as the client's handle would have locally: it finishes only the round that the client
    saw, and it can conclude a second time. Each of its calls reads the debate before it writes.
    """
    storage, viewpoint = inside(view.memory)
    writer = PartWriter(checks.name("id", id), viewpoint, storage.settings, storage.now())
    facts = {"round": checks.whole("round", round, 1), "turns": 0}
    header = writer.lasting("open", prose("topic", topic, checks.QUERY_BYTES), facts, kind="status")
    return RunningDebate(storage, viewpoint, header.record, token_counter(view))
