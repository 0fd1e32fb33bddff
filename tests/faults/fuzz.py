"""Feeds damaged and oversized input to the file readers, the filters and the analyzer.

Each input must give a result or `InvalidInput`, within a cap on processor time and on memory.
"""

import argparse
import asyncio
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from datetime import UTC, datetime
from itertools import count, cycle
from pathlib import Path
from random import Random

from continuum import ContinuumMemory, Heat, InvalidInput, Settings
from continuum.formats import sources
from continuum.formats.backup import reader
from continuum.model import checks, requests
from continuum.model.filters import FilterArguments, Filters
from continuum.model.record import Viewpoint
from continuum.text import dates, terms
from coordinator import MemoryCoordinator

_SAMPLES = Path(__file__).parent.parent / "unit" / "transfer" / "samples"
_PACKAGE = str(Path(checks.__file__).parent)
_SECONDS = 5.0  # of processor time for one input, which is at most a few hundred kilobytes
_MEMORY = 1024**3  # beyond what the process has at the start
_PIECES = (
    *"\0\r\n\t \"'`*_#|,;:<>[]{}()-+.\\/$@!=~0aZé北ǅﬃ\u0301\u200b\u2028\ufeff\U0001f600²٣",
    *("```", "---\n", "<!--", "- ", "  - ", "1. ", "## ", "> ", "| a ", "**", "[ ] ", "](", '""'),
    *("null", "true", "NaN", "1e999", "-1", "9" * 30, "\\ud800", "\\u0000", '{"a":', "C++", "a_"),
    *("0000-00-00", "9999-12-31T23:59:59-23:59", "31/12/99", "in May ", "1 jan 0000", "1.2", "aB"),
)
_NAMES = ("n", "a.b", "", "$eq", "$ne", "$gt", "$lte", "$in", "$nin", "$exists", "$or", 1, None)
_ATOMS = (
    *(None, True, 0, -1, 10, 2**63, 10**400, 1.5, float("nan"), float("inf"), b"bytes", object()),
    *("", "slow", "fact", "hot", "shared", "2026-01-01T00:00Z", "\ud800", "x" * 70_000),
    *(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC), datetime.min),  # noqa: DTZ901
)


class TooSlow(BaseException):
    pass


def damaged(random, data):
    """`data` with a few cuts, copies, insertions and long repeats."""
    for _ in range(random.randint(1, 4)):
        start = random.randint(0, len(data))
        end = min(len(data), start + random.choice([0, 1, 3, 20, 200]))
        piece = "".join(random.choices(_PIECES, k=random.randint(1, 2))).encode()
        part = data[start:end] or piece
        changes = (
            b"",
            part * 2,
            piece,
            random.randbytes(2),
            *(x * (60_000 // len(x)) for x in (piece, part)),
        )
        (change,) = random.choices(changes, (5, 3, 10, 0.5, 3, 0.5))
        data = data[:start] + change + (data[end:] if random.random() < 0.95 else b"")
    return data


def value(random, depth=0):
    shape = random.random() + depth / 5
    if shape < 0.35:
        return {random.choice(_NAMES): value(random, depth + 1) for _ in range(random.randrange(3))}
    if shape < 0.5:
        return [value(random, depth + 1) for _ in range(random.randrange(3))]
    return random.choice(_ATOMS + _PIECES[-12:])


async def _export(path):
    async with ContinuumMemory.open(":memory:", embedder=None) as memory:
        for text, tier in (("one", "slow"), ("two", "glacial"), ("three", "medium")):
            await memory.put(text, key="k", tier=tier, tags=["t"], metadata={"n": 1})
        await MemoryCoordinator(memory, background=False).export(path)


class Targets:
    """Each method makes one input, and returns it with the call that tries it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        asyncio.run(_export(self.folder / "export.jsonl"))
        files = (*sorted(_SAMPLES.iterdir()), self.folder / "export.jsonl")
        self.samples = {path.name: path.read_bytes() for path in files if path.is_file()}

    def files(self, random):
        name = random.choice([*self.samples, "bank.md", "bank.md", "notes.csv"])
        data = damaged(random, self.samples[name])
        if random.random() < 0.1:
            data = data.decode(errors="replace").encode(random.choice(["utf-16", "utf-16-be"]))
        with_bank = name == "importance.json"  # which is read only beside a bank

        def read():
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                path = Path(folder, "bank.md" if with_bank else name)
                path.write_bytes(self.samples["bank.md"])
                Path(folder, name).write_bytes(data)
                source = sources.read_one(path, sources.Options())
                if source.format is sources.Format.CONTINUUM:
                    list(reader.read_backup(path))

        return (name, data), read

    def filters(self, random):
        names = random.choices([*FilterArguments.__annotations__, *["where"] * 12], k=1)
        given = {name: value(random) for name in names}
        if "where" in given and random.random() < 0.7:
            given["where"] = {"n": {random.choice(_NAMES[3:10]): value(random, 1)}}
        stored = {"n": value(random, 1), "a": {"b": value(random, 1)}}

        def match():
            filters = Filters.parse(given, Heat)
            viewpoint = Viewpoint("n", "p", "s", None)
            record = requests.put(viewpoint, Settings(), 0.0, "text", metadata=stored).record
            assert filters.matches(record) in (True, False)

        return (given, stored), match

    def text(self, random):
        seed = "".join(random.choices(_PIECES, k=12)).encode()
        text = damaged(random, seed).decode(errors="replace").replace("\0", "")

        def analyse():
            found = terms.terms(text)
            assert set(terms.terms(text, query=True)) <= set(found), "a text must find itself"
            dates.named(checks.text("query", text[:4000], checks.QUERY_BYTES), 0.0, 2e9)

        return text, analyse


def _cap():
    def too_slow(*_):
        raise TooSlow

    signal.signal(signal.SIGVTALRM, too_slow)
    if (sizes := Path("/proc/self/statm")).exists():  # other systems do not enforce the limit
        held = int(sizes.read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (held + _MEMORY, held + _MEMORY))


def attempt(call):
    """`read` or `refused`, or else what went wrong."""
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
    try:
        call()
    except InvalidInput:
        return "refused"
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = [frames[0], *(f for f in frames if f.filename.startswith(_PACKAGE))][-1]
        return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return "read"


def oversized(folder):
    """Inputs past a limit, which must be refused without being read through."""
    path = Path(folder, "huge.md")
    with path.open("wb") as file:
        file.truncate(8 * _MEMORY)  # sparse
    nested = []
    for _ in range(60):
        nested = [nested, nested]
    yield "a huge file", lambda: sources.read_one(path, sources.Options())
    yield "a huge export", lambda: list(reader.read_backup(path))
    yield "a filter that repeats itself", lambda: Filters.parse({"where": {"n": nested}}, Heat)
    yield "endless tags", lambda: Filters.parse({"tags": map(str, count())}, Heat)
    yield "endless kinds", lambda: Filters.parse({"kinds": cycle(["fact"])}, Heat)


def fuzz(seconds, inputs, seed):
    """How often each target had each outcome, and the first input of each fault."""
    outcomes, faults = Counter(), {}
    with tempfile.TemporaryDirectory() as folder:
        targets = Targets(folder)
        _cap()
        for name, call in oversized(folder):
            if (outcome := attempt(call)) != "refused":
                faults[f"{name}: {outcome}"] = name
        deadline = time.process_time() + seconds
        makers = cycle([targets.files, targets.filters, targets.text])
        for number, make in zip(range(inputs), makers, strict=False):
            if time.process_time() > deadline:
                break
            given, call = make(Random(f"{seed} {number}"))
            outcome = attempt(call)
            outcomes[make.__name__, outcome] += 1
            if outcome not in ("read", "refused"):
                faults.setdefault(f"{make.__name__}: {outcome}", f"input {number}, {given!r:.300}")
    return outcomes, faults


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of processor time")
    parser.add_argument("--inputs", type=int, default=10**9)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    outcomes, faults = fuzz(given.seconds, given.inputs, given.seed)
    for (target, outcome), number in sorted(outcomes.items()):
        print(f"{number:>8,}  {target} {outcome}")
    for fault, example in faults.items():
        print(f"FAULT {fault}: {example}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
