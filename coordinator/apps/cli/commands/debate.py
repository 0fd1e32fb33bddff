"""`continuum debate`: run a debate from a script, and read or delete those that have concluded."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Json, Section, Store, Yes, command, group
from coordinator.apps.cli.options import option

if TYPE_CHECKING:
    from coordinator import Debate, DebateDetails

Id = Annotated[str, typer.Argument(metavar="ID", help="The debate's id.")]
Names = list[str] | None


class Turnout(StrEnum):
    WORKED = "worked"
    FAILED = "failed"
    UNKNOWN = "unknown"


def register(app: typer.Typer) -> None:
    debate = group(app, "debate", "Run, read and delete debates.", Section.PROMPTS)
    command(debate, list_, name="list")
    command(debate, show)
    command(debate, open_, name="open")
    command(debate, say)
    command(debate, next_, name="next")
    command(debate, transcript)
    command(debate, conclude)
    command(debate, result)
    command(debate, records)
    command(debate, patterns)
    command(debate, delete)


def _unknown(id: str) -> Exception:
    from continuum import NotFound

    return NotFound(f"There is no debate with the id {id!r}.")


async def list_(
    store: Store,
    topic: Annotated[
        list[str] | None, typer.Argument(metavar="TOPIC", help="List the nearest to this.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="At most this many.")] = 20,
    running: Annotated[bool, typer.Option("--running", help="Those not concluded.")] = False,
    as_json: Json = False,
) -> None:
    """List the concluded debates, newest first, whether they stand or not."""
    words = " ".join(topic or ())
    found = []
    async with store.coordinator(model=bool(words) and not running) as coordinator:
        ongoing = await coordinator.running_debates(words, limit=limit)
        if words and not running:
            found = await coordinator.similar_debates(words, limit=limit, archived=True)
        elif not running:
            found = await coordinator.debates(limit=limit)
    if as_json:
        output.json(ongoing if running else found)
    elif running:
        progress = ((d.id, d.updated_at.date(), d.round, d.turns, d.topic) for d in ongoing)
        output.table(("id", "date", "round", "turns", "topic"), progress)
    else:
        rows = ((d.id, d.committed_at.date(), d.standing, d.topic, d.conclusion) for d in found)
        output.table(("id", "date", "standing", "topic", "conclusion"), rows)
        if ongoing:
            output.note("Debates that have not concluded are left out: --running lists them.")


async def show(store: Store, id: Id, as_json: Json = False) -> None:
    """Show a concluded debate: its votes, critiques, round notes and turns."""
    async with store.coordinator(model=False) as coordinator:
        details = await coordinator.debate_details(id)
    if details is None:
        raise _unknown(id)
    if as_json:
        output.json(details)
    else:
        output.pairs([*_summary(details.debate), *_course(details)])


def _summary(debate: "Debate") -> list[tuple[str, object]]:
    facts: list[tuple[str, object]] = [
        ("topic", debate.topic),
        ("conclusion", debate.conclusion),
        ("earlier text's rationale" if debate.edited else "rationale", debate.rationale),
        ("relied on", ", ".join(debate.relied_on)),
        ("result", _result(debate)),
        ("standing", debate.standing),
        ("replaced by", debate.superseded_by or debate.successor),
        ("reason", debate.reason),
        ("overrules", ", ".join(debate.overrules)),
        ("confidence", f"{debate.confidence:g}{', validated' if debate.validated else ''}"),
        ("vote", f"{debate.strength}{', on the text before an edit' * debate.edited}"),
        ("agreed", ", ".join(debate.agreed)),
    ]
    facts += [("dissent", f"{each.agent}: {'; '.join(each.reasons)}") for each in debate.dissents]
    return [(label, value) for label, value in facts if value]


def _result(debate: "Debate") -> str:
    if debate.result is None:
        return ""
    whose = "its earlier text " if debate.result.outdated else ""
    turnout = whose + ("worked" if debate.result.worked else "failed")
    return ": ".join(filter(None, [turnout, debate.result.note]))


def _course(details: "DebateDetails") -> list[tuple[str, object]]:
    said = [(turn.round, f"{turn.agent}: {turn.text}") for turn in details.turns]
    said += [(note.round, f"(note) {note.text}") for note in details.notes]
    said.sort(key=lambda each: each[0])
    critiques = (f"{c.author} on {c.target}: {'; '.join(c.issues)}" for c in details.critiques)
    return [
        *(("critique", text) for text in critiques),
        *((f"round {number}", text) for number, text in said),
    ]


async def open_(
    store: Store,
    id: Id,
    topic: Annotated[list[str], typer.Argument(metavar="TOPIC", help="The question.")],
    as_json: Json = False,
) -> None:
    """Start a debate, or find where a running one stands."""
    async with store.coordinator(model=False) as coordinator:
        debate = await coordinator.open_debate(id, " ".join(topic))
    _print_round(debate.round, as_json)


def _print_round(number: int, as_json: bool) -> None:
    if as_json:
        output.json({"round": number})
    else:
        output.say(f"Round {number} is in progress.")


async def say(
    store: Store,
    id: Id,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="Who speaks.")],
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="What they say.")],
    as_json: Json = False,
) -> None:
    """Add a turn to a running debate."""
    async with store.coordinator(model=False) as coordinator:
        debate = await coordinator.open_debate(id)
        turn = await debate.say(agent, " ".join(text))
    if as_json:
        output.json(turn)
    else:
        output.aside(f"Added to round {turn.round}.")


async def next_(
    store: Store,
    id: Id,
    note: Annotated[str, typer.Option(metavar="TEXT", help="A summary of the round.")] = "",
    as_json: Json = False,
) -> None:
    """Finish the round in progress."""
    async with store.coordinator(model=False) as coordinator:
        debate = await coordinator.open_debate(id)
        number = await debate.next_round(note)
    _print_round(number, as_json)


async def transcript(
    store: Store,
    id: Id,
    budget: Annotated[int, typer.Option(min=1, metavar="TOKENS", help="At most this many.")] = 2500,
    as_json: Json = False,
) -> None:
    """Print a running debate so far, for a prompt."""
    async with store.coordinator(model=False) as coordinator:
        debate = await coordinator.open_debate(id)
        made = await debate.transcript(budget=budget)
    if as_json:
        output.json(made)
    else:
        output.say(made.text.rstrip("\n"))


def _stated(option: str) -> tuple[str, float]:
    agent, _, share = option.rpartition("=")
    try:
        return agent, float(share)
    except ValueError:
        raise typer.BadParameter(
            "give it as AGENT=SHARE, such as ana=0.8.", param_hint="--sure"
        ) from None


async def conclude(
    store: Store,
    id: Id,
    conclusion: Annotated[list[str], typer.Argument(metavar="CONCLUSION", help="The answer.")],
    confidence: Annotated[float, typer.Option(min=0, max=1, metavar="SHARE", help="0 to 1.")],
    validated: Annotated[bool, typer.Option("--validated", help="It was checked.")] = False,
    agreed: Annotated[Names, typer.Option(metavar="AGENT", help="Once for each.")] = None,
    dissent: Annotated[Names, typer.Option(metavar="AGENT[=WHY]", help="Once for each.")] = None,
    supersedes: Annotated[Names, typer.Option(metavar="ID", help="An overruled debate.")] = None,
    rationale: Annotated[str, typer.Option(metavar="TEXT", help="Why it won.")] = "",
    relied_on: Annotated[Names, typer.Option(metavar="KEY", help="An entry it rests on.")] = None,
    relied_scope: Annotated[
        str | None,
        option("--relied-scope", metavar="SCOPE", help="If several have the key.", enum="Scope"),
    ] = None,
    sure: Annotated[
        Names, typer.Option(metavar="AGENT=SHARE", help="A voter's own confidence, 0 to 1.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Commit the outcome of a running debate."""
    from coordinator import Dissent

    objections = (each.partition("=") for each in dissent or ())
    dissents = [Dissent(agent, [why] if why else []) for agent, _, why in objections]
    confidences = dict(map(_stated, sure or ()))
    async with store.coordinator() as coordinator:
        debate = await coordinator.open_debate(id)
        result = await debate.conclude(
            " ".join(conclusion),
            confidence=confidence,
            validated=validated,
            agreed=agreed or (),
            dissents=dissents,
            supersedes=supersedes,
            rationale=rationale,
            relied_on=relied_on or (),
            relied_scope=relied_scope,
            confidences=confidences,
        )
    if as_json:
        output.json(result)
    elif not result.failed:
        output.say(f"Committed {output.count(len(result.landed), 'entry')}.")
        for other in result.same_question:
            output.note(output.line(f"{other.id} still stands on this: {other.conclusion}"))
    if result.failed:
        from continuum import ContinuumError

        key, cause = next(iter(result.failed.items()))
        raise ContinuumError(f"{key!r} was not written, so conclude again. {cause}")


async def result(
    store: Store,
    id: Id,
    turnout: Annotated[Turnout, typer.Argument(help="`unknown` takes a result back.")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="What happened.")] = "",
    as_json: Json = False,
) -> None:
    """Record how a decision turned out, or correct that."""
    worked = None if turnout is Turnout.UNKNOWN else turnout is Turnout.WORKED
    async with store.coordinator(model=False) as coordinator:
        debate = await coordinator.record_result(id, worked=worked, note=note)
    if as_json:
        output.json(debate)
    else:
        output.say("It has no result now." if worked is None else f"Recorded that it {turnout}.")


async def records(
    store: Store,
    topic: Annotated[
        list[str] | None, typer.Argument(metavar="TOPIC", help="Count only debates on this.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show how often each agent's votes, dissent and critiques were right."""
    async with store.coordinator(model=bool(topic)) as coordinator:
        found = await coordinator.track_records(" ".join(topic) if topic else None)
    if as_json:
        output.json(found)
        return
    rows = (
        (r.agent, r.debates, r.votes, r.dissents, r.critiques, r.calibration or "") for r in found
    )
    output.table(("agent", "debates", "votes", "dissents", "critiques", "calibration"), rows)


async def patterns(
    store: Store,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="At most this many.")] = 20,
    as_json: Json = False,
) -> None:
    """List the patterns that wait for `continuum validate`, the likeliest first."""
    async with store.coordinator(model=False) as coordinator:
        found = await coordinator.waiting_patterns(limit=limit)
    if as_json:
        output.json(found)
        return
    rows = ((e.key, e.worked, e.failed, e.content.partition("\n")[0]) for e in found)
    output.table(("key", "worked", "failed", "point"), rows)


async def delete(store: Store, id: Id, yes: Yes = False, as_json: Json = False) -> None:
    """Delete a debate for good: its conclusion, record, critiques, round notes and turns."""
    output.confirm(f"Delete the debate {id!r}, and all that was said in it, for good?", yes=yes)
    async with store.coordinator(model=False) as coordinator:
        deleted = await coordinator.delete_debate(id)
    if not deleted:
        raise _unknown(id)
    if as_json:
        output.json({"deleted": deleted})
    else:
        output.say(f"Deleted {output.count(deleted, 'entry')}.")
