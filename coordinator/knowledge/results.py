"""Recording how a decision turned out. What follows from that is in `continuum.model.results`."""

from msgspec.structs import replace

from continuum import Heat, NotFound, Scope
from continuum.engine.storage import Storage
from continuum.model.audit import Action, deed
from continuum.model.batch import Move
from continuum.model.debates import edits_of, key_of
from continuum.model.record import Record, Viewpoint
from continuum.model.requests import Removal, Write
from continuum.support.retry import retry_on_conflict
from coordinator.knowledge import consensus
from coordinator.knowledge.consensus import Debate
from coordinator.knowledge.debates import PartWriter


async def record(
    storage: Storage, viewpoint: Viewpoint, name: str, worked: bool | None, note: str
) -> Debate:
    """Write a debate's result in place of any earlier one. With `worked` None, delete it."""
    namespace, key = viewpoint.namespace, key_of(name, "result")

    async def committed() -> Record:
        found = await consensus.records(storage, namespace, [name])
        if not found:
            raise NotFound(f"No debate with the id {name!r} has concluded.")
        return found[0]

    async def attempt() -> None:
        debate = await committed()
        write: Write = Removal(key, Scope.SHARED)
        if worked is not None:
            stored = (await consensus.parts(storage, namespace, [key])).get(key)
            earlier = consensus.result_of(stored, debate)
            facts = {
                "format": consensus.RESULT_FORMAT,
                "worked": worked,
                "edited": edits_of(debate),
                "as_voted": earlier and earlier.as_voted,  # which counts once the text is another
            }
            text = f"{consensus.result_line(worked)}\n{note}".strip()
            writer = PartWriter(name, viewpoint, storage.settings, storage.now())
            put = writer.lasting("result", text, facts, kind="status", tier="glacial", index=False)
            cold = put.record.with_state(heat=Heat.COLD)  # prompts show it with its verdict
            write = replace(put, record=cold, deed=deed(Action.RECORD_RESULT, viewpoint))
        # The move fails if the debate was deleted meanwhile, so that no result is left without one.
        await storage.write(viewpoint, [Move(debate, strict=True), write])

    await retry_on_conflict(attempt)
    return (await consensus.described(storage, [await committed()]))[0]
