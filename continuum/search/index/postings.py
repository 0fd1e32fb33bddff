"""For each term, the rows that have it. A posting is a row, then how often the term is there."""

from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np

COUNT_BITS = 4
_MOST_COUNT = (1 << COUNT_BITS) - 1
# Two of a million terms share a key of this length in about one index of 500, and a query meets
# such a term almost never. The bits above the key number a piece.
_KEY_BYTES = 6
_TERM_BYTES = 200

Array = np.ndarray[Any, Any]
_NONE = np.zeros(0, np.uint32)


def posting(row: int, count: int) -> int:
    return row << COUNT_BITS | min(count, _MOST_COUNT)


@lru_cache(maxsize=4096)
def term_key(term: str) -> int:
    """What a saved index has in a term's place."""
    return int.from_bytes(blake2b(term.encode(), digest_size=_KEY_BYTES).digest())


class SavedPostings:
    """The postings of a saved index's pieces, searched as they lie.

    Merging the pieces would take longer than a new process should wait. So each piece's number is
    put above its sorted keys, which makes one sorted array, and one bisection serves all pieces.
    """

    def __init__(
        self,
        keys: Sequence[Array],
        counts: Sequence[Array],
        postings: Sequence[Array],
        sizes: Sequence[int],
    ) -> None:
        """Each argument has an item for each piece. `sizes` are their numbers of rows."""
        self._prefixes = np.arange(len(keys), dtype=np.uint64) << np.uint64(8 * _KEY_BYTES)
        # A last key above all others gives every bisection a place to end.
        self._keys = np.full(sum(map(len, keys)) + 1, np.iinfo(np.uint64).max, np.uint64)
        self._postings = np.empty(sum(map(len, postings)), np.uint32)
        self._starts = np.zeros(len(self._keys), np.uint32)
        np.cumsum(np.concatenate(counts), dtype=np.uint32, out=self._starts[1:])
        key_at = posting_at = first_row = 0
        for prefix, own_keys, own, size in zip(self._prefixes, keys, postings, sizes, strict=True):
            np.bitwise_or(own_keys, prefix, out=self._keys[key_at : key_at + len(own_keys)])
            np.add(own, first_row << COUNT_BITS, out=self._postings[posting_at:][: len(own)])
            key_at += len(own_keys)
            posting_at += len(own)
            first_row += size
        self._key_view, self._start_view = self._keys.data, self._starts.data

    @property
    def bytes(self) -> int:
        return self._keys.nbytes + self._starts.nbytes + self._postings.nbytes

    @property
    def merged(self) -> bool:
        return len(self._prefixes) == 1

    def merge(self) -> "SavedPostings":
        """The same postings as one piece, in which a term is found several times sooner."""
        keys = self._keys[:-1] & np.uint64(2 ** (8 * _KEY_BYTES) - 1)
        order = np.argsort(keys, kind="stable")
        counts = np.diff(self._starts)[order].astype(np.intp)
        ends = np.cumsum(counts)
        # Each run of postings moves from where it started to where its key now puts it.
        sources = np.repeat(self._starts[order] - (ends - counts), counts)
        sources += np.arange(len(sources))
        distinct, firsts = np.unique(keys[order], return_index=True)
        totals = np.add.reduceat(counts, firsts) if len(firsts) else counts
        return SavedPostings([distinct], [totals.astype(np.uint32)], [self._postings[sources]], [0])

    def get(self, term: str) -> Array:
        if self.merged:
            return self._of_one_piece(term_key(term))
        wanted = self._prefixes | np.uint64(term_key(term))
        places = self._keys.searchsorted(wanted)
        places = places[self._keys[places] == wanted]
        spans = zip(self._starts[places].tolist(), self._starts[places + 1].tolist(), strict=True)
        found = [self._postings[start:end] for start, end in spans]
        return np.concatenate(found) if found else _NONE

    def _of_one_piece(self, key: int) -> Array:
        # For one key, plain views are much quicker than numpy's calls.
        place = bisect_left(self._key_view, key)
        if self._key_view[place] != key:
            return _NONE
        return self._postings[self._start_view[place] : self._start_view[place + 1]]


class Postings:
    """Those of a saved index, if the segment started from one, and those of the rows since."""

    def __init__(self, saved: SavedPostings | None = None) -> None:
        self._saved = saved
        self._added: dict[str, array[int]] = {}
        self._present: dict[tuple[str, ...], tuple[int, frozenset[str]]] = {}
        self.bytes = 0 if saved is None else saved.bytes

    @property
    def merged(self) -> bool:
        return self._saved is None or self._saved.merged

    def merge(self) -> None:
        """Worth its time only in a process that searches often."""
        if self._saved is not None:
            self.bytes -= self._saved.bytes
            self._saved = self._saved.merge()
            self.bytes += self._saved.bytes

    def add(self, row: int, counts: Mapping[str, int]) -> None:
        added, shifted = self._added, row << COUNT_BITS
        for term, count in counts.items():
            postings = added.get(term)
            if postings is None:
                postings = added[term] = array("I")
                self.bytes += _TERM_BYTES
            # This is `posting`, written out because a load comes here for every word.
            postings.append(shifted | (count if count < _MOST_COUNT else _MOST_COUNT))
        self.bytes += 4 * len(counts)

    def present(self, terms: tuple[str, ...]) -> frozenset[str]:
        """Those that any row ever had. The answer is kept, so ask only about fixed lists."""
        known = self._present.get(terms)
        if known is None or known[0] != len(self._added):
            found = frozenset(term for term in terms if self.get(term) is not None)
            known = self._present[terms] = len(self._added), found
        return known[1]

    def get(self, term: str) -> Array | None:
        """The term's postings as `uint32`, dead rows' too. None if no row ever had it."""
        added = self._added.get(term)
        # A copy, since an `array` cannot grow while numpy looks into it.
        recent = None if added is None else np.array(added, np.uint32)
        saved = None if self._saved is None else self._saved.get(term)
        if saved is None or not len(saved):
            return recent
        return saved if recent is None else np.concatenate([saved, recent])


class Renumbered(Postings):
    """The postings of some rows. `numbers` has each row's new number, or -1 if it is left out."""

    def __init__(self, whole: Postings, numbers: Array) -> None:
        super().__init__()
        self._whole = whole
        self._numbers = numbers

    def present(self, terms: tuple[str, ...]) -> frozenset[str]:
        return self._whole.present(terms)

    def get(self, term: str) -> Array | None:
        packed = self._whole.get(term)
        if packed is None:
            return None
        rows = self._numbers.take(packed >> COUNT_BITS)
        kept = rows >= 0
        return rows[kept].astype(np.uint32) << COUNT_BITS | packed[kept] & _MOST_COUNT
