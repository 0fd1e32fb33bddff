"""What clients did and saw. Times are `time.monotonic()`, which all processes share."""

import mmap
import struct

import msgspec

_SIZE = 256 * 1024 * 1024  # sparse
_COUNT = struct.Struct("qq")  # completed operations, and the writes among them


class Write(msgspec.Struct, array_like=True, tag="w"):
    """One call. It is logged as it starts, and again as it ends.

    `effects` gives each key a tier, or `delete`; `draft` is a medium write that SQL holds.
    `retire` sends a key to the archive, and `revert` undoes the guest's edits of it.
    An `observe` has no effects, but a topic that it `says`. A `forget` names one that it `forgets`.
    `outcome` is `done`, `refused` (so nothing was written) or `unknown`.
    """

    id: str
    namespace: str
    effects: dict[str, str]
    start: float
    end: float | None = None
    outcome: str = "unknown"
    base: str | None = None  # the write whose version `if_version` named
    guest: bool = False  # made by the profile that gets erased
    erases: bool = False
    says: str | None = None
    forgets: tuple[str, ...] = ()


class Read(msgspec.Struct, array_like=True, tag="r"):
    """`write` is the id of the write that it saw, or None for a miss.

    The reads of one listing or export share a `batch`, and are logged in the order it gave them.
    """

    client: str
    call: str
    namespace: str
    key: str
    write: str | None
    tier: str | None
    start: float
    end: float
    degraded: bool = False
    batch: str | None = None


class Exchanges(msgspec.Struct, array_like=True, tag="e"):
    """What one export held of observed exchanges: the number of entries, by the id of the write."""

    namespace: str
    entries: dict[str, int]
    start: float
    end: float


class Complaint(msgspec.Struct, array_like=True, tag="c"):
    """Something that was wrong on its face, such as an error that no promise allows."""

    promise: str
    what: str


class Log:
    """A mapped file, so that it costs no system call and survives `kill -9`."""

    def __init__(self, path):
        with path.open("a+b") as file:
            file.truncate(_SIZE)
            self._map = mmap.mmap(file.fileno(), _SIZE)
        self._map.seek(_COUNT.size)

    @property
    def operations(self):
        return _COUNT.unpack_from(self._map)[0]

    @property
    def writes(self):
        return _COUNT.unpack_from(self._map)[1]

    def count(self, *, write=False):
        _COUNT.pack_into(self._map, 0, self.operations + 1, self.writes + write)

    def add(self, event):
        line = msgspec.json.encode(event)
        self._map.write(line)
        self._map.write(b"\n")

    def events(self):
        lines = self._map[_COUNT.size : self._map.find(b"\0", _COUNT.size)].split(b"\n")[:-1]
        return map(msgspec.json.Decoder(Write | Read | Exchanges | Complaint).decode, lines)

    def close(self):
        self._map.close()
