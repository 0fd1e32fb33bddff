"""Judges the history of `observe` and `forget`, by the order of calls in real time alone."""

from collections import defaultdict
from math import inf

from tests.faults.checker import TOKEN, Latest, Violation

ENTRIES = 3  # of one exchange: the user's turn, the reply and a finding


class ExchangeChecker:
    def __init__(self, writes):
        self._observed = {write.id: write for write in writes if write.says}
        forgets = defaultdict(list)
        for write in writes:
            for topic in write.forgets if write.outcome != "refused" else ():
                forgets[write.namespace, topic].append(write)
        self._tried = {
            name: Latest((w.start, w.end, w) for w in of) for name, of in forgets.items()
        }
        self._done = {
            name: Latest((w.end, w.start, w) for w in of if w.outcome == "done")
            for name, of in forgets.items()
        }

    def violations(self, exports, sql_text=""):
        """`sql_text` is all that SQL holds once the clients have stopped."""
        found = [violation for export in exports for violation in self._judge(export)]
        for token in self._observed.keys() & TOKEN.findall(sql_text):
            write = self._observed[token]
            if forget := self._forgotten(write, inf):
                found.append(Violation("forget", f"SQL still holds {write} after {forget}"))
        return found

    def _judge(self, export):
        when = f"an export from {export.start} to {export.end}"
        for token, entries in export.entries.items():
            write = self._observed[token]
            if write.namespace != export.namespace:
                yield Violation("5", f"{when} of {export.namespace} has {write}")
            elif write.outcome == "refused":
                yield Violation("errors", f"{when} has {write}")
            elif forget := self._forgotten(write, export.start):
                yield Violation("forget", f"{when} has {write} after {forget}")
            elif entries != ENTRIES:
                yield Violation("observe", f"{when} has {entries} entries of {write}")
        for write in self._observed.values():
            if write.id not in export.entries and self._must_stand(write, export):
                yield Violation("observe", f"{when} misses {write}")

    def _forgotten(self, write, by):
        """A forget that had to take the exchange. It cannot find one that was still on its way."""
        done = self._done.get((write.namespace, write.says))
        forget = done and done.before(by)
        return forget if forget and write.outcome == "done" and write.end < forget.start else None

    def _must_stand(self, write, export):
        if write.namespace != export.namespace or write.outcome != "done":
            return False
        tried = self._tried.get((write.namespace, write.says))
        forget = tried and tried.before(export.end)
        return write.end < export.start and not (forget and forget.end > write.start)
