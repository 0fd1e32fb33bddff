"""The bytes of a saved index: its pieces and its head, each with a checksum."""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

import msgspec
import numpy as np
import Stemmer

from continuum.model.entry import Heat, Kind, Tier
from continuum.model.record import Record, Todo
from continuum.search.index import features
from continuum.search.index.postings import posting, term_key
from continuum.search.vectors.exact import quantised
from continuum.stores.sql.saved_index import StoredHead, StoredPiece
from continuum.text import classifier

T = TypeVar("T")
_CHECKSUM_BYTES = 4

KINDS = {kind: number for number, kind in enumerate(Kind)}
COLUMNS: dict[str, Any] = {
    "version": np.int64,
    "position": np.int64,
    "updated": np.float64,
    "kind": np.uint8,
    "searchable": np.bool_,
    "chunks": np.uint16,  # how many vectors it has
    "waiting": np.bool_,  # it had no vectors, and was in the queue for them
    "weight": np.uint32,  # the bytes of its text and vectors
    "author": np.int32,  # counted from 1 in the roster's `authors`; 0 without one
    "conversation": np.int64,
    **features.COLUMNS,
}

# A row whose heat is 0 no longer holds: its entry has changed, or is archived or gone.
STATE = np.dtype([("heat", np.uint8), ("tier", np.uint8), ("deadline", np.float64)])


class Damaged(Exception):
    """Stored bytes are not what was written."""


def _checksum(payload: bytes | memoryview, name: int) -> bytes:
    # Starting from the name also catches a sound value that lies in the wrong row.
    return crc32(payload, name & 0xFFFFFFFF).to_bytes(_CHECKSUM_BYTES)


def seal(value: object, name: int) -> bytes:
    payload = msgspec.msgpack.encode(value)
    return payload + _checksum(payload, name)


def unseal(blob: object, name: int, kind: type[T]) -> T:
    """Fields of type `memoryview` point into the blob, so nothing large is copied."""
    if not isinstance(blob, bytes):  # a SQLite column can hold anything
        raise Damaged
    payload = memoryview(blob)[:-_CHECKSUM_BYTES]
    if blob[-_CHECKSUM_BYTES:] != _checksum(payload, name):
        raise Damaged
    try:
        return msgspec.msgpack.decode(payload, type=kind)
    except msgspec.DecodeError:
        raise Damaged from None


class Roster(msgspec.Struct):
    """Which entries a piece has, and a value for each in every column."""

    ids: memoryview
    authors: list[str]
    columns: dict[str, memoryview]


class Terms(msgspec.Struct):
    """The keys of the terms in rising order, how many postings each has, and the postings."""

    keys: memoryview
    counts: memoryview
    postings: memoryview


class Vectors(msgspec.Struct):
    """One row of codes and one scale for each chunk, in the order of the entries."""

    codes: memoryview
    scales: memoryview


class Piece(NamedTuple):
    """A part that was not asked for is None."""

    name: int
    roster: Roster
    terms: Terms | None
    vectors: Vectors | None


class Row(NamedTuple):
    """One entry on its way into a piece. `vectors` are half-precision, as the store has them."""

    id: str
    author: str | None
    terms: dict[str, int]
    columns: dict[str, Any]
    vectors: list[bytes]


def row_of(record: Record, vectors: list[bytes]) -> Row:
    """An entry that is not to be searched gets an empty row, so that it is not taken for new."""
    columns: dict[str, Any] = dict.fromkeys(COLUMNS, 0)
    columns["version"] = record.version
    if not record.index:
        return Row(record.id, None, {}, columns, [])
    described = features.describe(record)
    columns |= described.columns
    columns |= {
        "position": record.position,
        "updated": record.updated_at,
        "kind": KINDS[record.kind],
        "searchable": True,
        "chunks": len(vectors),
        "waiting": not vectors and bool(record.state.todo & Todo.EMBED.value),
        "weight": len(record.text) + sum(map(len, vectors)),
        "conversation": features.conversation(record),
    }
    return Row(record.id, record.author, described.terms, columns, vectors)


def _raw(values: Any, kind: Any) -> memoryview:
    return memoryview(np.asarray(values, kind).tobytes())


def _roster(rows: Sequence[Row]) -> Roster:
    authors = sorted({row.author for row in rows if row.author is not None})
    numbers: dict[str | None, int] = {name: place for place, name in enumerate(authors, 1)}
    columns = {
        name: _raw([row.columns[name] for row in rows], kind) for name, kind in COLUMNS.items()
    }
    columns["author"] = _raw([numbers.get(row.author, 0) for row in rows], COLUMNS["author"])
    ids = bytes.fromhex("".join(row.id for row in rows))
    return Roster(memoryview(ids), authors, columns)


def _terms(rows: Sequence[Row]) -> Terms:
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for number, row in enumerate(rows):
        for term, count in row.terms.items():
            holders[term].append(posting(number, count))
    by_key: defaultdict[int, list[int]] = defaultdict(list)
    for term, postings in holders.items():
        by_key[term_key(term)] += postings
    keys = sorted(by_key)
    lists = [by_key[key] for key in keys]
    return Terms(
        _raw(keys, np.uint64),
        _raw(list(map(len, lists)), np.uint16),
        _raw(list(chain.from_iterable(lists)), np.uint32),
    )


def _vectors(rows: Sequence[Row]) -> Vectors:
    chunks = [chunk for row in rows for chunk in row.vectors]
    if not chunks:
        return Vectors(memoryview(b""), memoryview(b""))
    halves = np.frombuffer(b"".join(chunks), "<f2").reshape(len(chunks), -1)
    codes, scales = quantised(halves.astype(np.float32))
    return Vectors(_raw(codes, np.int8), _raw(scales, np.float32))


def pack_piece(name: int, rows: Sequence[Row]) -> StoredPiece:
    roster, terms, vectors = _roster(rows), _terms(rows), _vectors(rows)
    return StoredPiece(name, seal(roster, name), seal(terms, name), seal(vectors, name))


def unpack_piece(stored: StoredPiece) -> Piece:
    """Raises `Damaged`."""
    name = stored.name
    return Piece(
        name,
        unseal(stored.roster, name, Roster),
        None if stored.terms is None else unseal(stored.terms, name, Terms),
        None if stored.vectors is None else unseal(stored.vectors, name, Vectors),
    )


class Head(msgspec.Struct):
    """`states` has a `STATE` for each row of each piece, as of the feed's `position`.

    Without a position the pieces are known to lack entries that the feed would not name.
    """

    recipe: str
    model: str  # the identity of the embedder whose vectors the pieces have
    position: tuple[int, int] | None
    pieces: list[tuple[int, int]]  # each one's name, and its number of rows
    states: memoryview


@cache
def recipe() -> str:
    """Stands for all that decides a piece's bytes. An index made to another recipe is rebuilt.

    It is taken from the source of search and of the model, and from the classifier's weights, so
    that no one has to remember to raise a number.
    """
    hasher = blake2b(digest_size=16)
    package = Path(__file__).parents[2]
    folders = ("search/saved", "search/index", "search/vectors", "search", "text", "model")
    sources = [path for folder in folders for path in (package / folder).glob("*.py")]
    for path in [*sorted(sources), classifier.WEIGHTS]:
        hasher.update(path.read_bytes())
    libraries = [Stemmer.version(), unicodedata.unidata_version, sys.byteorder]
    hasher.update(" ".join([*libraries, *Kind, *Tier, *Heat]).encode())
    return hasher.hexdigest()


def pack_head(name: int, head: Head) -> StoredHead:
    return StoredHead(name, seal(head, name))


def unpack_head(stored: StoredHead) -> Head:
    """Raises `Damaged`."""
    return unseal(stored.body, stored.name, Head)
