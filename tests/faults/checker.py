"""Judges a history against the promises, by the order of calls in real time alone.

A write takes its place in the order between its start and its end, whether or not it lands.
A read is wrong if it saw a write that had ended before another began, and that other was known
to have landed before the read began. Versions are the store's own claim, so they are not used.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate
from math import inf
from typing import NamedTuple

PROMISES = {
    "1": "an acknowledged durable write survives",
    "2": "a transaction is all or nothing",
    "3": "a deleted entry stays deleted, and SQL keeps none of its text",
    "4": "a promotion overwrites no newer write, and a get misses no key",
    "5": "nothing crosses a namespace",
    "6": "losing Redis or the embedder blocks no write, and is never silent",
    "7": "an export is one moment, and misses no key",
    "8": "an erasure takes what a profile created, and undoes only its edits",
    "late": "an abandoned write never buries a later one",
    "observe": "an observed exchange is stored whole and once, and stays",
    "forget": "what was forgotten is gone, and SQL keeps none of its text",
    "if_version": "one write wins for each version",
    "errors": "only documented errors come out, and a refused write leaves nothing",
    "recovery": "every client recovers by itself",
}
TOKEN = re.compile(r"\bw\d+x\d+\b")
_IN_SQL = frozenset({"slow", "glacial", "draft", "delete", "retire"})
_NO_TEXT = frozenset({"delete", "retire", "revert"})


class Violation(NamedTuple):
    promise: str
    what: str


class Latest:
    """Of (time, rank, item) rows, the item of the highest rank among those before a time."""

    def __init__(self, rows):
        rows = sorted(rows, key=lambda row: row[0])
        self._times = [row[0] for row in rows]
        self._best = list(accumulate(rows, lambda a, b: b if b[1] > a[1] else a))

    def before(self, time):
        place = bisect_left(self._times, time)
        return self._best[place - 1][2] if place else None


class _Key:
    """The writes to one key. `seen` has the time at which each write was first read."""

    def __init__(self, key, writes, seen):
        def landed(write):
            return min(write.end if write.outcome == "done" else inf, seen.get(write.id, inf))

        def those(effects):
            return [w for w in writes if w.effects[key] in effects and w.outcome != "refused"]

        self.firm = Latest((landed(w), w.start, w) for w in those(_IN_SQL))
        self.medium = Latest((landed(w), w.start, w) for w in those({"medium"}))
        self.deletes = Latest((w.start, w.end, w) for w in those({"delete", "retire"}))
        self.created = Latest((landed(w), w.start, w) for w in those({"slow"}) if not w.guest)
        self.reverts = Latest((w.start, w.end, w) for w in those({"revert"}))
        self.reverted = Latest((landed(w), w.start, w) for w in those({"revert"}))
        done = (w for w in those({"delete"}) if w.outcome == "done")
        self.last_delete = max(done, key=lambda write: write.start, default=None)


class Checker:
    """`losses` are the spans in which Redis may have lost data."""

    def __init__(self, writes, reads, losses):
        self._writes = {write.id: write for write in writes}
        self._reads = reads
        self._losses = Latest((start, end, end) for start, end in losses)
        seen, by_key = {}, defaultdict(list)
        for read in reads:
            if read.write is not None and read.tier != "fast":
                seen[read.write] = min(read.end, seen.get(read.write, inf))
        for write in writes:
            for key in write.effects:
                by_key[write.namespace, key].append(write)
        self._keys = {name: _Key(name[1], each, seen) for name, each in by_key.items()}

    def violations(self, sql_text=""):
        """`sql_text` is all that SQL holds once the clients have stopped."""
        found = [self._judge(read) for read in self._reads]
        return [
            *filter(None, found),
            *self._torn(),
            *self._double_wins(),
            *self._left_behind(sql_text),
        ]

    def _judge(self, read):
        write = self._writes.get(read.write)
        if read.write is not None:
            if write is not None and write.namespace != read.namespace:
                return Violation("5", f"{read} saw {write}")
            if write is None or write.outcome == "refused" or read.key not in write.effects:
                return Violation("errors", f"{read} saw {write}")
            if read.tier == "fast":  # a process's own fast drafts stand outside the promises
                own = write.id.startswith(f"w{read.client}x")
                return None if own else Violation("errors", f"{read} saw another's fast draft")
        key = self._keys.get((read.namespace, read.key))
        if key is None:
            return None
        undone = key.reverted.before(read.start)
        if write and write.guest and undone and write.end < undone.start:
            return Violation("8", f"{read} saw {write} after {undone}")
        return self._staleness(read, key, write or key.deletes.before(read.end))

    def _staleness(self, read, key, write):
        ended = -inf if write is None else write.end
        newer = key.firm.before(read.start)
        if newer is not None and ended < newer.start:
            revert = key.reverts.before(read.end)
            if revert is None or revert.end < newer.start:
                return Violation(_broken(read, write, newer), f"{read} saw {write} after {newer}")
            # An erasure may bring an earlier version back. It may not destroy the host's entry,
            # which exists from the host's first write after the last delete.
            created = key.created.before(read.start)
            if read.write is None and created is not None and ended < created.start:
                return Violation("8", f"{read} missed {created} after {revert}")
        newer = key.medium.before(read.start)
        if newer is None or ended >= newer.start or read.degraded:
            return None
        if (self._losses.before(read.end) or -inf) >= newer.start:
            return None
        if read.write is not None and write.outcome == "unknown" and read.tier == "slow":
            return Violation("late", f"{read} saw {write} after {newer}")
        promise = "4" if read.write is None or write.effects[read.key] == "fast" else "6"
        return Violation(promise, f"{read} saw {write} after {newer}")

    def _torn(self):
        """Within one export, or from one place of a listing on, a transaction shows whole."""
        batches = defaultdict(list)
        for read in self._reads:
            if read.batch is not None and read.tier != "fast":
                batches[read.batch].append(read)
        for reads in batches.values():
            for place, witness in enumerate(reads):
                others = reads if witness.call == "export" else reads[place + 1 :]
                shown = self._writes.get(witness.write)
                for read in others if shown else ():
                    if shown.effects.get(read.key) in _IN_SQL and self._predates(read, shown):
                        promise = "7" if read.call == "export" else "2"
                        yield Violation(promise, f"{witness} saw {shown}, but not {read}")

    def _predates(self, read, write):
        key = self._keys.get((read.namespace, read.key))
        saw = self._writes.get(read.write) or (key and key.deletes.before(read.end))
        return saw is None or saw.end < write.start

    def _double_wins(self):
        bases = Counter(w.base for w in self._writes.values() if w.base and w.outcome == "done")
        for base, wins in bases.items():
            if wins > 1:
                yield Violation("if_version", f"{wins} writes replaced {base}")

    def _left_behind(self, sql_text):
        for token in set(TOKEN.findall(sql_text)):
            write = self._writes[token]
            if write.says:  # `ExchangeChecker` judges it
                continue
            keys = [key for key, effect in write.effects.items() if effect not in _NO_TEXT]
            undone = self._keys[write.namespace, keys[0]].reverted.before(inf)
            if write.guest and undone is not None and write.end < undone.start:
                yield Violation("8", f"SQL still holds {write} after {undone}")
            deletes = [self._keys[write.namespace, key].last_delete for key in keys]
            if all(delete is not None and write.end < delete.start for delete in deletes):
                yield Violation("3", f"SQL still holds {write} after {deletes}")


def _broken(read, write, newer):
    """The promise that is broken by a read that missed the write `newer`."""
    effect = newer.effects[read.key]
    if newer.erases:
        return "8"
    if read.call == "export":
        return "7"
    if len(newer.effects) > 1 and (newer.outcome != "done" or newer.end > read.start):
        return "2"
    if effect in ("delete", "retire"):
        return "3"
    if read.write is not None and write.effects[read.key] in ("fast", "medium"):
        return "4" if read.tier != write.effects[read.key] else "1"
    return "1"
