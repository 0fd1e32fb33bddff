"""Plans, the patches that carry them out, and completed tasks."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import msgspec

from continuum.graph import lookup, walks
from continuum.graph.edits import KEY_CHARACTERS, Editor, encoded
from continuum.graph.reader import Reader
from continuum.graph.values import Node, PastPlan
from continuum.model import checks, requests
from continuum.model.batch import Put
from continuum.model.errors import InvalidInput, NotFound
from continuum.model.graph_batch import GraphOperation, PutNode, node_id
from continuum.model.requests import Write

# Reads a unified diff: which lines of which files it changes.

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_INDEX = re.compile(r"index [0-9a-f]+\.\.([0-9a-f]+)")


@dataclass
class FileDiff:
    """A path is None on the side where the file does not exist.

    Lines are numbered on their own side. A half, such as 7.5, is the gap between two lines at
    which the other side has something more.
    """

    old: str | None = None
    new: str | None = None
    new_blob: str = ""
    old_lines: list[float] = field(default_factory=list)
    new_lines: list[float] = field(default_factory=list)


def _path(text: str, prefixes: tuple[str, ...] = ("a/", "b/")) -> str | None:
    text = text.rstrip("\r").split("\t")[0]
    if len(text) > 1 and text[0] == text[-1] == '"':
        raw = codecs.escape_decode(text[1:-1].encode("utf-8", "replace"), "replace")[0]
        text = raw.decode("utf-8", "replace").replace("\0", "")
    if text == "/dev/null":
        return None
    return text[2:] if text.startswith(prefixes) else text


def _read_hunk(header: re.Match[str], lines: Iterator[str], diff: FileDiff) -> None:
    old, old_left, new, new_left = (int(number or 1) for number in header.groups())
    old, new = old + (not old_left), new + (not new_left)
    while (old_left > 0 or new_left > 0) and (line := next(lines, None)) is not None:
        removed, added = line.startswith("-"), line.startswith("+")
        if line[1:].strip() and (removed or added):
            diff.old_lines.append(old if removed else old - 0.5)
            diff.new_lines.append(new if added else new - 0.5)
        if not line.startswith("\\"):
            old, old_left = old + (not added), old_left - (not added)
            new, new_left = new + (not removed), new_left - (not removed)


def read_diff(text: str) -> list[FileDiff]:
    found: list[FileDiff] = []
    lines, blob, source = iter(text.split("\n")), "", None
    for line in lines:
        if index := _INDEX.match(line):
            blob = index[1]
        elif line.startswith("rename from "):
            source = _path(line[12:], ())
        elif line.startswith("rename to "):
            found.append(FileDiff(source, _path(line[10:], ())))
        elif line.startswith("--- "):
            source = _path(line[4:])
        elif line.startswith("+++ "):
            found.append(FileDiff(source, _path(line[4:]), blob))
            blob = ""
        elif found and (header := _HUNK.match(line)):
            _read_hunk(header, lines, found[-1])
    return found


# Plans, their patches and how their tasks ended. Each call is one commit with its entry.
#
# The text lives in the entry. A node made from it is owned by it, and so is deleted with it.

_TITLE = 120
_FULL_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def title(text: str) -> str:
    line = text.strip().split("\n", 1)[0].strip()
    return line if len(line) <= _TITLE else line[: _TITLE - 1] + "…"


class Recorder:
    def __init__(self, reader: Reader, editor: Editor) -> None:
        self._reader = reader
        self._editor = editor
        self._host = reader.host

    def _entry(self, field: str, text: str, kind: str, scope: str, **more: Any) -> Put:
        if not checks.text(field, text, checks.CONTENT_BYTES).strip():
            raise InvalidInput(f"{field} is empty.")
        host = self._host
        given: dict[str, Any] = {"tier": "slow", "kind": kind, "scope": scope, "ttl": None} | more
        return requests.put(self._reader.viewpoint, host.settings, host.now(), text, **given)

    def _node_of(self, label: str, entry: Put, name: str) -> tuple[PutNode, GraphOperation]:
        record = entry.record
        node = self._editor.node(
            label,
            record.key,
            title(name),
            {},
            viewer=self._editor.viewer(record.scope),
            expires_at=record.state.expires_at,
            bound=True,
        )
        return node, self._editor.link(record.key, node.record.id, record.scope, owns=True)

    async def _mention(
        self, label: str, given: Node | str, entry: Put, *, shared: bool = False
    ) -> tuple[str, list[Write]]:
        """A task, goal or feature: the one that has this key, or a new one made from the entry."""
        record, editor = entry.record, self._editor
        if isinstance(given, Node):
            key, ids = given.key, [(await lookup.resolve(self._reader, given, [label])).id]
        else:
            key = checks.name(label.lower(), given, KEY_CHARACTERS)
            ids = [key, node_id(label, key), node_id(label, key, record.profile)]
        found = [r for r in await self._reader.records(ids) if r.label == label]
        known = max(found, key=lambda each: each.viewer, default=None)
        if known is not None and not known.bound:
            return known.id, []
        viewer = "" if shared else editor.viewer(record.scope)
        if known is not None:
            key, viewer = known.key, viewer and known.viewer
        put = editor.node(label, key, title(key) or label, {}, viewer=viewer, bound=True, keep=True)
        return put.record.id, [put, editor.link(record.key, put.record.id, record.scope, owns=True)]

    async def _commit(self, commit: str, sources: Iterable[str]) -> list[Write]:
        """A commit that is not ingested yet gets a node, which ingestion fills in."""
        found: list[Write] = []
        if isinstance(commit, str) and _FULL_HASH.fullmatch(commit):
            found.append(self._editor.node("Commit", commit, commit[:7], {}, keep=True))
            target = node_id("Commit", commit)
        else:
            target = (await lookup.resolve(self._reader, commit, ["Commit"], "commit")).id
        return found + [self._editor.edge(source, "LANDED_AS", target) for source in sources]

    async def plan(
        self,
        task: Node | str,
        text: str,
        goal: Node | str | None,
        feature: Node | str | None,
        about: Iterable[Node | str],
        scope: str,
        ttl: float | timedelta | None,
    ) -> Node:
        editor = self._editor
        editor.viewer(scope)
        entry = self._entry("plan", text, "decision", scope, tags=["plan"], ttl=ttl)
        node, link = self._node_of("Plan", entry, text)
        task_id, batch = await self._mention("Task", task, entry)
        batch += [entry, node, link, editor.edge(task_id, "CONTAINS", node.record.id)]
        if goal is not None:
            goal_id, more = await self._mention("Goal", goal, entry)
            batch += [*more, editor.edge(goal_id, "CONTAINS", task_id)]
        if feature is not None:
            feature_id, more = await self._mention("Feature", feature, entry, shared=True)
            batch += [*more, editor.edge(feature_id, "CONTAINS", node.record.id)]
        for each in [about] if isinstance(about, Node) else checks.several("about", about):
            subject = await lookup.resolve(self._reader, each, field="about")
            batch.append(editor.link(entry.record.key, subject, scope))
        await self._host.write(self._reader.viewpoint, batch)
        return editor.shown(node)

    async def patch(
        self, plan: Node | str, diff: str, summary: str | None, commit: str | None
    ) -> Node:
        parent = await lookup.resolve(self._reader, plan, ["Plan"], "plan")
        files = read_diff(checks.text("diff", diff, checks.CONTENT_BYTES))
        if not files:
            raise InvalidInput("diff is not a unified diff, such as `git diff` prints.")
        if summary is None:
            summary = "Patch to " + ", ".join(dict.fromkeys(f.new or f.old or "" for f in files))
        summary = checks.name("summary", summary, KEY_CHARACTERS)
        deadlines = [r.expires_at for r in await self._reader.records([parent.id]) if r.expires_at]
        ttl = deadlines[0] - self._host.now() if deadlines and not parent.gone else None
        text = f"{summary}\n\n{diff}"
        entry = self._entry("diff", text, "observation", parent.scope, tags=["patch"], ttl=ttl)
        entry = Put(msgspec.structs.replace(entry.record, search_text=summary))
        node, link = self._node_of("Patch", entry, summary.strip() or "Patch")
        patch, edge = node.record.id, self._editor.edge
        batch: list[Write] = [entry, node, link, edge(parent.id, "PROPOSED", patch)]
        for file in files:
            batch += [edge(patch, "MODIFIES", each.id) for each in await self._modified(file)]
        if commit is not None:
            batch += await self._commit(commit, [patch])
        await self._host.write(self._reader.viewpoint, batch)
        return self._editor.shown(node)

    async def _modified(self, diff: FileDiff) -> list[Node]:
        for path in filter(None, (diff.old, diff.new)):
            with suppress(NotFound):  # a file that the graph does not have
                file = await lookup.resolve(self._reader, path, ["File"])
                # The graph may have been read before the patch was applied, or after.
                blob = str(file.properties.get("blob"))
                applied = path != diff.old or (diff.new_blob and blob.startswith(diff.new_blob))
                lines = diff.new_lines if applied else diff.old_lines
                symbols = await walks.contents(self._reader, file)
                return [file, *(each for each in symbols if _spans(each, lines))]
        return []

    async def complete(
        self, task: Node | str, outcome: str, succeeded: bool, commit: str | None
    ) -> Node:
        reader, editor = self._reader, self._editor
        done = await lookup.resolve(reader, task, ["Task"], "task")
        status = "succeeded" if checks.flag("succeeded", succeeded) else "failed"
        plans = (await reader.adjacent([done.id], "CONTAINS", forward=True)).get(done.id, [])
        ended = {edge.source for edge in await reader.edges([done.id], ["ENDED"], forward=False)}
        mine = [p for p in plans if p.label == "Plan" and p.profile == reader.viewpoint.profile]
        open_plans = sorted((p for p in mine if p.id not in ended), key=lambda p: (p.at, p.key))
        scope = open_plans[-1].scope if open_plans else done.scope
        details = {"tags": ["outcome"], "metadata": {"status": status}}
        entry = self._entry("outcome", outcome, "lesson", scope, **details)
        bound = any(record.bound for record in await reader.records([done.id]))
        batch: list[Write] = [entry, editor.link(entry.record.key, done, scope, owns=bound)]
        for plan in open_plans:
            state = status if plan is open_plans[-1] else "superseded"
            ending = encoded({"status": state, "outcome": entry.record.key})
            batch.append(editor.edge(plan.id, "ENDED", done.id, ending))
        if commit is not None:
            batch += await self._commit(commit, [done.id, *(p.id for p in open_plans[-1:])])
        await self._host.write(reader.viewpoint, batch)
        return done


def _spans(symbol: Node, lines: Sequence[float]) -> bool:
    first, last = walks.line_of(symbol), walks.line_of(symbol, "end_line")
    return any(first <= line <= last for line in lines)


async def past_plans(reader: Reader, query: str | None, limit: int) -> list[PastPlan]:
    """The profile's own plans: the newest, or those that best match a query."""
    records = await reader.visible(await reader.stored.plans(reader.viewpoint.profile))
    plans = await described(reader, reader.shown(records if query else records[:limit]))
    if not query:
        return plans
    terms = reader.host.terms
    texts = [" ".join(terms(f"{p.task or ''} {p.text} {p.outcome or ''}")) for p in plans]
    ranked = lookup.rank(set(terms(query)), [(f"{n:09}", text) for n, text in enumerate(texts)])
    return [plans[int(number)] for _, number in ranked[:limit]]


async def described(reader: Reader, plans: Sequence[Node]) -> list[PastPlan]:
    ids = [plan.id for plan in plans]
    parents = await reader.adjacent(ids, "CONTAINS", forward=False)
    patches = await reader.adjacent(ids, "PROPOSED", forward=True)
    patch_ids = [patch.id for each in patches.values() for patch in each]
    commits = await reader.adjacent(ids + patch_ids, "LANDED_AS", forward=True)
    endings = {edge.source: edge for edge in await reader.edges(ids, ["ENDED"], forward=True)}
    texts = await reader.linked(ids, owning=True)
    outcomes = await reader.linked({edge.target for edge in endings.values()})
    found = []
    for plan in plans:
        edge = endings.get(plan.id)
        ending = msgspec.json.decode(edge.properties) if edge else {}
        said = outcomes.get(edge.target, ()) if edge else ()
        own = patches.get(plan.id, [])
        landed = {commit: None for each in (plan, *own) for commit in commits.get(each.id, ())}
        found.append(
            PastPlan(
                plan,
                next((record.content for record in texts.get(plan.id, ())), plan.name),
                next((n.key for n in parents.get(plan.id, ()) if n.label == "Task"), None),
                str(ending.get("status", "accepted")),
                next((r.content for r in said if r.key == ending.get("outcome")), None),
                tuple(own),
                tuple(landed),
            )
        )
    return found
