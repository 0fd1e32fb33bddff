"""A folder of text files, kept as entries, and the commands of Anthropic's memory tool on it."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from continuum import Entry, InvalidInput, NotFound
from continuum.engine.judge_queue import FILE_TAG
from continuum.model import checks
from continuum.support.retry import retry_on_conflict
from coordinator.coordinator import MemoryCoordinator
from coordinator.extraction.secrets import credential_in

# A folder of text files, kept as entries whose keys are their paths.
#
# A folder exists while it holds a file. Every call names the owner's scope, so no path can reach an
# entry of another owner, and a key must start with `/memories/`, so it can reach no other entry.

ROOT = "/memories"
_BLANK = "blank"  # in metadata: the text of a file that is only white space, which no entry can be


def path_of(given: object) -> str:
    """A path in its one spelling. Raises `InvalidInput` unless it lies inside `/memories`."""
    path = checks.name("path", given, checks.KEY_CHARACTERS)
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if not path.startswith("/") or parts[:1] != [ROOT[1:]] or ".." in parts:
        raise InvalidInput(f"A path must be inside {ROOT}, and hold no '..': {path!r} is not.")
    if "\\" in path or not path.isprintable():
        raise InvalidInput("A path cannot hold a backslash or a control character.")
    return "/" + "/".join(parts)


def text_of(file: Entry) -> str:
    blank = file.metadata.get(_BLANK)
    return blank if isinstance(blank, str) and file.content == "(empty)" else file.content


def _stored_as(text: str) -> dict[str, Any]:
    """The arguments of a write that say what a file holds."""
    found = credential_in(text)
    if found:
        raise InvalidInput(f"Nothing was written, because the text holds {found}. Leave it out.")
    if text.strip():
        return {"content": text, "metadata": None, "index": True}
    return {"content": "(empty)", "metadata": {_BLANK: text}, "index": False}


class Files:
    """One owner's files. Each change is one transaction, and starts again if it loses a race."""

    def __init__(self, coordinator: MemoryCoordinator, scope: str) -> None:
        self._coordinator = coordinator
        self._memory = coordinator.memory
        self._scope = scope

    async def file(self, path: str, *, touch: bool = False) -> Entry | None:
        return await self._memory.get(path, scope=self._scope, touch=touch)

    async def under(self, folder: str, limit: int | None = None) -> list[Entry]:
        listing = self._memory.entries(prefix=f"{folder}/", scopes=self._scope, limit=limit)
        return [entry async for entry in listing]

    async def _all_at(self, path: str) -> list[Entry]:
        """The file at this path, or else the files in this folder."""
        if path == ROOT:
            raise InvalidInput(f"The folder {ROOT} itself cannot be deleted or renamed.")
        file = await self.file(path)
        files = await self.under(path) if file is None else [file]
        if not files:
            raise NotFound(f"The path {path} does not exist.")
        return files

    async def _require_free(self, path: str) -> None:
        if path == ROOT or await self.file(path) or await self.under(path, limit=1):
            raise InvalidInput(f"{path} already exists.")
        folder = path.rpartition("/")[0]
        while folder != ROOT:
            if await self.file(folder):
                raise InvalidInput(f"{folder} is a file, and not a folder.")
            folder = folder.rpartition("/")[0]

    async def _placed_at(self, path: str) -> dict[str, Any]:
        """The arguments of a write that make a new file. An archived one still holds its key."""
        past = await self._memory.history(path, scope=self._scope, limit=1, reverse=True)
        archived = [entry.version for entry in past if entry.heat == "forgotten"]
        # A lesson may turn cold, but is never forgotten or pruned.
        lasting = {"tier": "slow", "kind": "lesson", "ttl": None, "tags": [FILE_TAG]}
        return {"key": path, "scope": self._scope, "if_version": max(archived, default=0)} | lasting

    async def create(self, path: str, text: str) -> None:
        async def attempt() -> None:
            await self._require_free(path)
            await self._memory.put(**_stored_as(text), **await self._placed_at(path))

        await retry_on_conflict(attempt)

    async def edit(self, path: str, change: Callable[[str], str]) -> str:
        """Put a file's text through a function, and return the new text."""

        async def attempt() -> str:
            file = await self.file(path)
            if file is None:
                raise NotFound(f"There is no file at {path}.")
            text = change(text_of(file))
            written = _stored_as(text)
            await self._memory.update(path, scope=self._scope, if_version=file.version, **written)
            return text

        return await retry_on_conflict(attempt)

    async def delete(self, path: str) -> None:
        await self._remove(await self._all_at(path))

    async def clear(self) -> None:
        files = await self.under(ROOT)
        for start in range(0, len(files), checks.WRITES):
            await self._remove(files[start : start + checks.WRITES])

    async def _remove(self, files: list[Entry]) -> None:
        async with self._coordinator.transaction() as transaction:
            for file in files:
                transaction.delete(file.key, scope=self._scope)

    async def rename(self, old: str, new: str) -> None:
        async def attempt() -> None:
            files = await self._all_at(old)
            if new.startswith(f"{old}/"):
                raise InvalidInput(f"{old} cannot be moved into itself.")
            await self._require_free(new)
            async with self._coordinator.transaction() as transaction:
                for file in files:
                    placed = await self._placed_at(new + file.key.removeprefix(old))
                    transaction.put(**_stored_as(text_of(file)), **placed)
                    transaction.delete(file.key, scope=self._scope, if_version=file.version)

        await retry_on_conflict(attempt)


# The commands of Anthropic's memory tool, and the replies that a model reads.

_DEPTH = 2  # of a folder's listing
_AROUND = 2  # lines shown on each side of an edit


async def run(files: Files, command: Mapping[str, Any]) -> str:
    """Carry a command out. Its fields come from a model, so any may be missing or mistyped."""
    name = command.get("command")
    if name == "rename":
        old, new = path_of(command.get("old_path")), path_of(command.get("new_path"))
        await files.rename(old, new)
        return f"Renamed {old} to {new}."
    if name not in ("view", "create", "str_replace", "insert", "delete"):
        raise InvalidInput("command is one of: view, create, str_replace, insert, delete, rename.")
    path = path_of(command.get("path"))
    if name == "view":
        return await _view(files, path, command.get("view_range"))
    if name == "create":
        await files.create(path, _text(command, "file_text"))
        return f"Created {path}."
    if name == "str_replace":
        return await _replace(files, path, _text(command, "old_str"), _text(command, "new_str"))
    if name == "insert":
        after = checks.whole("insert_line", command.get("insert_line"))
        await files.edit(path, lambda text: _inserted(text, after, _text(command, "insert_text")))
        return f"Edited {path}."
    await files.delete(path)
    return f"Deleted {path}."


def _text(command: Mapping[str, Any], field: str) -> str:
    return checks.text(field, command.get(field), checks.CONTENT_BYTES)


def _numbered(text: str, first: int, last: int | None) -> str:
    lines = text.split("\n")[first - 1 : last]
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, first))


async def _view(files: Files, path: str, span: object) -> str:
    file = await files.file(path, touch=True)
    if file is None:
        return await _listing(files, path)
    first, last = 1, -1
    if span:
        if not isinstance(span, list) or [type(each) for each in span] != [int, int]:
            raise InvalidInput("view_range is two line numbers. -1 stands for the last line.")
        first, last = max(span[0], 1), span[1]
    lines = _numbered(text_of(file), first, None if last == -1 else last)
    return f"{path}, with line numbers:\n{lines}"


async def _listing(files: Files, folder: str) -> str:
    held = await files.under(folder)
    if not held and folder != ROOT:
        raise NotFound(f"The path {folder} does not exist.")
    sizes: Counter[str] = Counter({f"{folder}/": 0})
    for file in held:
        parts = file.key.removeprefix(f"{folder}/").split("/")
        for depth in range(min(len(parts), _DEPTH) + 1):
            if any(part.startswith(".") for part in parts[:depth]):
                break
            end = "/" if depth < len(parts) else ""
            sizes["/".join([folder, *parts[:depth]]) + end] += len(text_of(file).encode())
    lines = (f"{size}B\t{path}" for path, size in sorted(sizes.items()))
    return f"{folder}, {_DEPTH} levels deep and without hidden files:\n" + "\n".join(lines)


async def _replace(files: Files, path: str, old: str, new: str) -> str:
    line = 1

    def replaced(text: str) -> str:
        nonlocal line
        count = text.count(old)
        if count != 1:
            raise InvalidInput(
                f"Nothing was replaced: old_str must occur once in {path}, word for word, "
                f"and it occurs {count} times."
            )
        line = text.count("\n", 0, text.index(old)) + 1
        return text.replace(old, new)

    text = await files.edit(path, replaced)
    around = _numbered(text, max(line - _AROUND, 1), line + new.count("\n") + _AROUND)
    return f"Edited {path}. It now reads:\n{around}"


def _inserted(text: str, after: int, addition: str) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    if after > len(lines):
        raise InvalidInput(f"insert_line must be from 0 to {len(lines)}.")
    lines.insert(after, addition.rstrip("\n"))
    return "\n".join(lines).removesuffix("\n") + "\n"
