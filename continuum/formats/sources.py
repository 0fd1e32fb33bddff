"""Finds the files of an import, tells their formats apart, and reads them."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from continuum.formats.backup import reader
from continuum.formats.files import BadFile, located, read_file, unfenced
from continuum.formats.importers import IMPORTERS, File, Format, Options
from continuum.formats.markdown import importance, rules
from continuum.formats.notes import Conversation, Note, Unrecognised
from continuum.model.entry import Heat

__all__ = ["Format", "Options", "Skipped", "Source", "read_all", "read_one"]

_TOOLS_OWN = frozenset({"node_modules", "__pycache__", "__MACOSX", "site-packages"})
_NOT_WORTH_A_WORD = frozenset({".git", ".ds_store", importance.FILE_NAME})
_HIDDEN_MEMORY = (*rules.FOLDERS, (".claude", "memory"), (".claude", "memory-bank"), (".aim",))
_HIDDEN_PARENTS = frozenset({".claude", ".cursor", ".windsurf", ".github"})
_MANIFESTS = """
    package.json pyproject.toml setup.py requirements.txt Cargo.toml go.mod pom.xml build.gradle
    build.gradle.kts Gemfile composer.json mix.exs CMakeLists.txt Package.swift pubspec.yaml src
    """.split()  # noqa: SIM905
_MEMORY_FOLDER = re.compile(r"\.?(?:memory(?:[-_]?bank)?|memories|adrs?|decisions|aim)", re.I)
_MEMORY_FILE = re.compile(r"(?:memory|bank|decisions|lessons)\.(?:md|jsonl?)|.*\.af", re.I)
_TEMPLATE_FOLDER = re.compile(r"[\W\d_]*templates?", re.I)
_TEMPLATE_FILE = re.compile(r"(?:.*[\W_])?template\.md", re.I)
_IS_A_TEMPLATE = "it is a template; import it by name"
_NOT_THE_PROJECTS_OWN = frozenset({"vendor", "venv", "target", "dist", "build", "fixtures"})

_SUFFIXES = {suffix: name for name, row in IMPORTERS.items() for suffix in row.suffixes}
_JSON = frozenset({".json", ".jsonl", ".ndjson"})
_CHAT_EXPORT = re.compile(r"conversations.*\.json", re.I)
_CHAT_EXPORT_BYTES = 1 << 30
_ARCHIVES = frozenset({"archive", "archives", "archived"})
_USERS_NAMED = 10
_STARTS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')


class Skipped(NamedTuple):
    path: Path
    reason: str


def files_in(folder: Path) -> list[Path | Skipped]:
    """A folder's own files come before those below it, so a bank wins over its archives."""
    has_code = any((folder / name).exists() for name in _MANIFESTS)
    if has_code and (folder / ".git").exists():
        found = list(_walk(folder, folder, agents_only=True))
        # Without an agent's files, it may be a repository of notes that only has some scripts.
        paths = (each for each in found if isinstance(each, Path))
        if any(
            rules.is_rule_file(path) or path.is_relative_to(folder / ".claude") for path in paths
        ):
            return found
    return list(_walk(folder, folder, agents_only=False))


def _walk(root: Path, folder: Path, *, agents_only: bool) -> Iterator[Path | Skipped]:
    """With `agents_only`, as in a code repository, a README or a test's data is no memory."""
    with located(folder), os.scandir(folder) as listing:
        listed = sorted(listing, key=lambda each: (each.is_dir(), each.name))
    for each in listed:
        path = Path(each)
        if each.name.lower() in _NOT_WORTH_A_WORD or each.name.startswith("~$"):
            continue
        parts = path.relative_to(root).parts
        if each.is_dir(follow_symlinks=False):
            yield from _below(root, path, agents_only=agents_only)
        elif not each.is_file():
            yield Skipped(path, "it is a link to a folder, or no regular file")
        elif rules.is_rule_file(path) and not each.name.startswith("._"):
            yield path
        elif each.name.startswith(".") or _is_hidden(parts[:-1]):
            yield Skipped(path, "it is hidden")
        elif _TEMPLATE_FILE.fullmatch(each.name):
            yield Skipped(path, _IS_A_TEMPLATE)
        elif agents_only and not _holds_memory(parts):
            yield Skipped(path, "it is not an agent's rules or memory; import it by name")
        else:
            yield path


def _below(root: Path, folder: Path, *, agents_only: bool) -> Iterator[Path | Skipped]:
    parts = folder.relative_to(root).parts
    if folder.name in _TOOLS_OWN or (agents_only and folder.name in _NOT_THE_PROJECTS_OWN):
        yield Skipped(folder, "it holds other people's or generated files")
    elif _TEMPLATE_FOLDER.fullmatch(folder.name) and not agents_only:
        yield Skipped(folder, _IS_A_TEMPLATE)
    elif _is_hidden(parts) and folder.name not in _HIDDEN_PARENTS:
        yield Skipped(folder, "it is hidden")
    else:
        found = list(_walk(root, folder, agents_only=agents_only))
        skipped = [each for each in found if isinstance(each, Skipped)]
        if skipped and len(skipped) == len(found):  # one line says it for the whole folder
            yield Skipped(folder, skipped[0].reason)
        else:
            yield from found


def _is_hidden(folders: tuple[str, ...]) -> bool:
    """Whether the path leads through a hidden folder that is not one for rules or memory."""
    return any(
        name.startswith(".")
        and folders[n : n + 1] not in _HIDDEN_MEMORY
        and folders[n : n + 2] not in _HIDDEN_MEMORY
        for n, name in enumerate(folders)
    )


def _holds_memory(parts: tuple[str, ...]) -> bool:
    *folders, name = parts
    return bool(_MEMORY_FILE.fullmatch(name)) or any(map(_MEMORY_FOLDER.fullmatch, folders))


class Source(NamedTuple):
    """An export has no notes: it is streamed from `path` when its turn comes."""

    path: Path
    format: Format
    notes: list[Note]
    conversations: tuple[Conversation, ...] = ()
    remarks: tuple[str, ...] = ()
    encoding: str = "utf-8"


def read_all(path: Path, options: Options) -> tuple[list[Source], list[Skipped]]:
    """The sources at `path`, and what of a folder holds no memory."""
    if not path.is_dir():
        return _users_apart([read_one(path, options)]), []
    sources, skipped = [], []
    for file in files_in(path):
        if isinstance(file, Skipped):
            skipped.append(file)
        elif file.suffix.lower() in _JSON | _SUFFIXES.keys() or rules.is_rule_file(file):
            try:
                sources.append(_in_folder(path, read_one(file, options)))
            except Unrecognised as error:
                skipped.append(Skipped(file, error.args[2].removesuffix(".")))
        else:
            skipped.append(Skipped(file, "it is not a memory file"))
    if not sources:
        raise BadFile(path, None, "the folder has no Markdown, CSV or JSON file of memories.")
    return _users_apart(sources), skipped


def _users_apart(sources: list[Source]) -> list[Source]:
    """One user's memory goes to the importing profile. Of several, each gets their own."""
    if len({user for source in sources for user in _users(source)}) < 2:
        return sources
    return [_in_own_profiles(source) if _users(source) else source for source in sources]


def _users(source: Source) -> set[str]:
    of_notes = {note.user for note in source.notes if note.user}
    return of_notes | {chat.user for chat in source.conversations if chat.user}


def _in_own_profiles(source: Source) -> Source:
    users = sorted(_users(source))
    named = ", ".join(map(repr, users[:_USERS_NAMED]))
    more = f" and {len(users) - _USERS_NAMED:,} more" if users[_USERS_NAMED:] else ""
    remark = f"The import has several users, so each has a profile of that name: {named}{more}."
    return source._replace(
        notes=[replace(note, profile=note.profile or note.user) for note in source.notes],
        conversations=tuple(chat._replace(profile=chat.user) for chat in source.conversations),
        remarks=(*source.remarks, remark),
    )


def _in_folder(folder: Path, source: Source) -> Source:
    if _ARCHIVES.intersection(part.lower() for part in source.path.relative_to(folder).parts):
        return source._replace(notes=list(map(_unheated, source.notes)))
    return source


def _unheated(note: Note) -> Note:
    return replace(note, heat=Heat.WARM) if note.heat is Heat.HOT else note


def read_one(path: Path, options: Options) -> Source:
    chosen = options.format
    if path.name.lower() == importance.FILE_NAME:
        raise BadFile(path, None, "this file holds no text. Import the bank beside it.")
    if path.exists() and not path.is_file():
        raise BadFile(path, None, "this is not a regular file.")
    with located(path), path.open("rb") as file:
        head = file.read(4096)
    if chosen is Format.CONTINUUM or (not chosen and reader.is_backup(head)):
        return Source(path, Format.CONTINUUM, [], encoding=json.detect_encoding(head))
    most = _CHAT_EXPORT_BYTES if _CHAT_EXPORT.fullmatch(path.name) else 0
    text, encoding = read_file(path, options.encoding, most)
    text = unfenced(text)
    if path.suffix.lower() == ".af" or chosen is Format.LETTA:
        text = _unquoted(text)
    if not text.strip():  # as a failed export or download leaves it
        raise Unrecognised(path, None, "the file is empty.")
    contents = File(path, text, options)
    chosen = chosen or _format_of(contents)
    found = list(IMPORTERS[chosen].read(contents))
    notes = [each for each in found if isinstance(each, Note)]
    conversations = tuple(each for each in found if isinstance(each, Conversation))
    return Source(path, chosen, notes, conversations, tuple(contents.remarks), encoding)


def _format_of(file: File) -> Format:
    suffix = file.path.suffix.lower()
    for name in (Format.RULES, Format.AIDER):  # before the suffix, since these end in .md too
        if IMPORTERS[name].recognises(file):
            return name
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    is_json = suffix in _JSON or bool(_STARTS_JSON.match(file.text))
    for name, importer in IMPORTERS.items():
        if importer.json == is_json and importer.recognises(file):
            return name
    if not file.records:  # an empty list is a store with no entries yet
        return Format.ARC
    cause = "this JSON is not ARC's, mem0's, the MCP memory server's, a chat or an export."
    raise Unrecognised(file.name, file.records[0][0], cause)


def _unquoted(text: str) -> str:
    """Letta's API has returned agent files as a JSON string, and people saved them so."""
    if text.lstrip().startswith('"'):
        with suppress(ValueError):  # the reader then names the fault, with its line
            return str(json.loads(text))
    return text
