"""A tool's JSON or TOML settings, edited so that all else stays as its owner left it."""

import codecs
import json
import os
import re
import tempfile
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import ParseError, TOMLKitError

from continuum.formats.files import BadFile, decode, located

Settings = MutableMapping[str, Any]


class ConfigFile:
    """Change `settings`, then `save`. Raises `BadFile` if the file cannot be understood."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with located(path):
            self._bytes = path.read_bytes() if path.exists() else b""
        self.old_text = decode(self._bytes, str(path))
        self.settings = self._parsed()

    def _parsed(self) -> Settings:
        try:
            if self.path.suffix == ".toml":
                return tomlkit.parse(self.old_text)
            settings = json.loads(self.old_text) if self.old_text.strip() else {}
        except json.JSONDecodeError as error:
            cause = f"this is not valid JSON ({error.msg}). Mend it, and run this again."
            raise BadFile(self.path, error.lineno, cause) from None
        except TOMLKitError as error:
            line = error.line if isinstance(error, ParseError) else None
            raise BadFile(self.path, line, f"this is not valid TOML ({error}).") from None
        if not isinstance(settings, dict):
            raise BadFile(self.path, 1, "the settings must be a JSON object.")
        return settings

    def table(self, name: str) -> Settings:
        """The object under `name`, which is added if it is not there."""
        if name not in self.settings:
            is_toml = isinstance(self.settings, tomlkit.TOMLDocument)
            self.settings[name] = tomlkit.table(is_super_table=True) if is_toml else {}
        table = self.settings[name]
        if not isinstance(table, MutableMapping):
            raise BadFile(self.path, None, f"{name!r} must hold named settings.")
        return table

    @property
    def changed(self) -> bool:
        return self.settings != self._parsed()

    @property
    def new_text(self) -> str:
        """Empty if nothing is left, and then `save` removes the file."""
        if isinstance(self.settings, tomlkit.TOMLDocument):
            text = tomlkit.dumps(self.settings)
        elif self.settings:
            indented = re.search(r"^[ \t]+", self.old_text, re.MULTILINE)
            indent = indented[0] if indented else 2
            text = json.dumps(self.settings, indent=indent, ensure_ascii=False)
        else:
            text = ""
        ending = self.old_text[len(self.old_text.rstrip("\n")) :] if self.old_text else "\n"
        return text.rstrip("\n") + ending if text.strip() else ""

    def save(self) -> None:
        text = self.new_text
        with located(self.path):
            if not text and not self.path.is_symlink():
                self.path.unlink(missing_ok=True)
                return
            if not text and self.path.suffix == ".json":
                text = "{}\n"
            if b"\r\n" in self._bytes:
                text = text.replace("\n", "\r\n")
            mark = codecs.BOM_UTF8 if self._bytes.startswith(codecs.BOM_UTF8) else b""
            # Half of an emoji, which a tool may have kept in a string, goes back as its escape.
            _replace(self.path.resolve(), mark + text.encode(errors="backslashreplace"))


def _replace(path: Path, data: bytes) -> None:
    """In one step, because the tool may be running, and reads its settings when they change."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
