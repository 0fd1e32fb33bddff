"""Which of today's files and symbols each commit modified, followed back through renames."""

import re
from collections.abc import Callable, Mapping, Sequence

from cachetools import LRUCache

from continuum.graph.code.facts import Symbol
from continuum.graph.code.git import Blobs, Commit
from continuum.graph.code.parsing import language_of, parse
from continuum.graph.code.renames import Spot, renamed_symbols

Symbols = Mapping[str, Symbol]
_SCOPE = re.compile(r"\w+\(([^()\n]{1,100})\)!?:")
_TRAILER = re.compile(r"^Feature: *(\S[^\n]{0,200}?) *\r?$", re.MULTILINE | re.IGNORECASE)
_SYMBOLS_CACHED = 200_000


def features(message: str) -> list[str]:
    """Named by `Feature:` trailers, and by the scope in a subject such as `fix(login): ...`."""
    scope = _SCOPE.match(message)
    names = [*(scope[1].split(",") if scope else ()), *_TRAILER.findall(message)]
    return list(dict.fromkeys(filter(None, (name.strip() for name in names))))


class History:
    """Fed commits from newest to oldest. A spot with an empty symbol stands for its file."""

    def __init__(self, blobs: Blobs, known: Callable[[str], Symbols | None]) -> None:
        self._blobs = blobs
        self._known = known
        self._cache: LRUCache[tuple[str, str], Symbols] = LRUCache(
            _SYMBOLS_CACHED, lambda symbols: min(len(symbols), 1000) + 1
        )
        self._moved: dict[Spot, Spot | None] = {}  # what a name of that time is called today
        self.touched: dict[str, list[tuple[Spot, Spot | None]]] = {}

    def _symbols(self, path: str, blob: str) -> Symbols:
        if not blob or not (language := language_of(path)):
            return {}
        if (found := self._cache.get((language, blob))) is None:
            if (found := self._known(blob)) is None:
                found = parse(path, self._blobs.read(blob) or b"", outline=True).symbols
            self._cache[language, blob] = found
        return found

    def today(self, spot: Spot) -> Spot | None:
        if spot in self._moved:
            return self._moved[spot]
        file = self._moved.get((spot[0], ""), (spot[0], ""))
        return file and (file[0], spot[1])

    def add(self, commit: Commit) -> None:
        touched: list[Spot] = []
        gone: dict[Spot, Symbol] = {}
        came: dict[Spot, Symbol] = {}
        pairs: dict[Spot, Spot] = {}
        for old, new, old_blob, new_blob in commit.changes:
            before, after = self._symbols(old, old_blob), self._symbols(new, new_blob)
            touched.append((new, ""))
            touched += [
                (new, n) for n, s in after.items() if n not in before or before[n].text != s.text
            ]
            gone |= {(old, name): s for name, s in before.items() if name not in after}
            came |= {(new, name): s for name, s in after.items() if name not in before}
            if old != new:
                pairs |= {
                    (old, name): (new, name) for name in ("", *before) if not name or name in after
                }
        pairs |= renamed_symbols(gone, came)
        self.touched[commit.hash] = [(spot, self.today(spot)) for spot in touched]
        moved = {old: self.today(new) for old, new in pairs.items()}
        # Whatever had the new name in earlier times was something else.
        self._moved |= dict.fromkeys(pairs.values()) | moved

    def modified(self, commit: Commit, exists: Callable[[Spot], bool]) -> list[Spot]:
        found = []
        for spot, then in self.touched[commit.hash]:
            # A side branch may still have used a name that an older commit had already changed.
            options: Sequence[Spot | None] = (then, self.today(spot)) if then else ()
            found += [each for each in options if each is not None and exists(each)][:1]
        return list(dict.fromkeys(found))
