"""Finding nodes: the one that a caller names, and those that match some words."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

from continuum.graph.edits import KEY_CHARACTERS, NAME_ENDS
from continuum.graph.reader import INDEXED, Reader
from continuum.graph.values import Match, Node
from continuum.model import checks
from continuum.model.errors import InvalidInput, NotFound
from continuum.model.graph_batch import NodeRecord

_HASH = re.compile(r"[0-9a-f]{7,64}")
_SHORT_HASH = re.compile(r"[0-9a-f]{4,64}")  # as short as git allows
_LABELLED = re.compile(r"([A-Z]\w*):(?!:)(.+)", re.DOTALL)
_BOUNDARY = re.compile(r"::|[./]")
_ORDINAL = re.compile(r"#\d+$")
_QUERY_TERMS = 64
_OUTSIDE_NAME = 0.4  # the weight of a word that is only in a node's path or description
_LISTED = 8
# A part of a name scores under any name that has all the words, which gets at least 0.5.
_PART, _PART_COVERED = 0.4, 0.1


def _closeness(record: NodeRecord, text: str) -> int:
    """How well a text names a node; 0 if it does not."""
    if text in (record.id, record.key):
        return 3
    if text == record.key.partition("/")[2]:  # the key without its repository
        return 2
    tail = record.key.endswith(text) and record.key[: -len(text)].endswith((".", "/", "::"))
    short = record.label == "Commit" and _HASH.fullmatch(text) and record.key.startswith(text)
    return int(bool(text == record.name or tail or short))


async def _named(reader: Reader, text: str, labels: Collection[str] | None) -> list[NodeRecord]:
    last = _ORDINAL.sub("", _BOUNDARY.split(text)[-1])
    start = text[:INDEXED]
    found = await reader.stored.nodes_named([start, last[:INDEXED]])
    if _HASH.fullmatch(text):
        found += await reader.stored.nodes([text])
    end = start + "g" if _HASH.fullmatch(text) else start
    found += await reader.stored.nodes_keyed(start, end)
    wanted = {node.id: node for node in found if labels is None or node.label in labels}
    records = await reader.visible(wanted.values())
    # Of equals, a node that is still there comes first, and then the profile's own.
    ranks = [(_closeness(r, text), r.expires_at != 0, bool(r.viewer)) for r in records]
    best = max(ranks, default=(0,))
    return [r for r, rank in zip(records, ranks, strict=True) if best[0] and rank == best]


async def resolve(
    reader: Reader, node: object, labels: Collection[str] | None = None, field: str = "node"
) -> Node:
    """The node with this id, key, name, or end of a key. `Label:` in front narrows the choice."""
    if isinstance(node, Node):
        text, found = node.key, await reader.records([node.id])
        found = [record for record in found if labels is None or record.label in labels]
    else:
        text = checks.name(field, node, KEY_CHARACTERS + 65)
        found = await _named(reader, text.removeprefix("./"), labels)
        labelled = _LABELLED.fullmatch(text)
        if not found and labelled and (labels is None or labelled[1] in labels):
            found = await _named(reader, labelled[2], [labelled[1]])
    if not found:
        what = "node" if labels is None else " or ".join(labels)
        raise NotFound(f"The graph has no {what} called {text!r}.")
    if len(found) > 1:
        choices = sorted(f"{record.label}:{record.key}" for record in found)
        more = f", and {len(found) - _LISTED} more" if len(found) > _LISTED else ""
        raise InvalidInput(
            f"{text!r} names {len(found)} nodes. Use one of: {', '.join(choices[:_LISTED])}{more}."
        )
    return reader.shown(found)[0]


def rank(wanted: Collection[str], candidates: Sequence[tuple[str, str]]) -> list[tuple[float, str]]:
    """Scores and ids, best first. Rare words count most, and so does matching a whole name."""
    parts = []
    for node, terms in candidates:
        head, _, tail = terms.partition(f" {NAME_ENDS} ")
        parts.append((node, set(head.split()), set(tail.split()).intersection(wanted)))
    counts = Counter(term for _, name, rest in parts for term in name.intersection(wanted) | rest)
    weights = {term: math.log(1 + (len(parts) + 1) / count) for term, count in counts.items()}
    total = sum(weights.values())
    scored = []
    for node, name, rest in parts:
        hits = name.intersection(wanted)
        share = sum(weights[t] for t in hits) + _OUTSIDE_NAME * sum(weights[t] for t in rest)
        if share:
            scored.append((share / total * (0.5 + 0.5 * len(hits) / (len(name) or 1)), node))
    return _best_first(scored)


def _best_first(scored: Sequence[tuple[float, str]]) -> list[tuple[float, str]]:
    return sorted(scored, key=lambda pair: (-round(pair[0], 9), pair[1]))


async def _with_parts(
    reader: Reader,
    part: str,
    labels: Collection[str] | None,
    by_words: Sequence[tuple[float, str]],
    weight: float,
) -> list[tuple[float, str]]:
    """Add the nodes that have `part` somewhere in their name, and `weight` those by words."""
    scores = {node: weight * score for score, node in by_words}
    for node, label, name in await reader.stored.with_part(reader.viewpoint.profile, part):
        if labels is None or label in labels:
            score = _PART + _PART_COVERED * len(part) / len(name)
            scores[node] = max(score, scores.get(node, 0))
    return _best_first([(score, node) for node, score in scores.items()])


async def _with_commits(
    reader: Reader, start: str, ranked: Sequence[tuple[float, str]]
) -> list[tuple[float, str]]:
    """Put first the commits whose hash has this start."""
    keyed = await reader.stored.nodes_keyed(start[:INDEXED], start[:INDEXED] + "g")
    commits = {node.id for node in keyed if node.label == "Commit" and node.key.startswith(start)}
    return [(1.0, node) for node in sorted(commits)] + [p for p in ranked if p[1] not in commits]


async def find(
    reader: Reader, text: str, labels: Collection[str] | None, limit: int
) -> list[Match]:
    wanted = list(dict.fromkeys(reader.host.terms(text)))[:_QUERY_TERMS]
    rows = await reader.stored.with_terms(reader.viewpoint.profile, wanted)
    terms = [(node, own) for node, label, own in rows if labels is None or label in labels]
    ranked = rank(set(wanted), terms)
    if len(text.split()) == 1:
        known = {term for _, own in terms for term in own.split()}.intersection(wanted)
        # `run_cy` is more likely the start of a name than a search for `run`.
        share = len(known) / (len(wanted) or 1)
        ranked = await _with_parts(reader, text.strip(), labels, ranked, share)
    short = text.strip().lower()
    if _SHORT_HASH.fullmatch(short) and (labels is None or "Commit" in labels):
        ranked = await _with_commits(reader, short, ranked)
    found: list[Match] = []
    for start in range(0, len(ranked), limit):
        page = ranked[start : start + limit]
        nodes = await reader.nodes(node for _, node in page)
        found += [Match(nodes[node], round(score, 6)) for score, node in page if node in nodes]
        if len(found) >= limit:
            break
    return found[:limit]
