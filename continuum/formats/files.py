"""Reading a file as text however it was saved, and replacing one all at once."""

import codecs
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, filterfalse
from os import PathLike
from pathlib import Path
from typing import BinaryIO, NamedTuple

from continuum.model.errors import InvalidInput

FILE_BYTES = 64 * 1024 * 1024

_CONTAINERS = {
    b"PK\x03\x04": "a zip archive, or an Excel or Word file",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file",
    b"\x1f\x8b": "gzip data",
    b"%PDF-": "a PDF",
    b"SQLite format 3": "a SQLite database",
}
_FENCE = re.compile(r"\s*(`{3,})(?:(markdown|md)|jsonl?|af|csv)? *\n", re.I)
_WESTERN = "cp1252"
# Unicode, and what Windows saves. Each further one is another way to misread a short file.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(_WESTERN, "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949"),
)
_WESTERN_HEAD_START = 0.02
_HIGH_BYTE_IN_A_WORD = re.compile(rb"[\x80-\xff](?:[A-Za-z\x80-\xff]|(?<=[A-Za-z].))")
# Not ASCII, and not the rare letters that two Western bytes can spell in UTF-8, as in „Gruß“.
_USUAL_BEYOND_ASCII = re.compile(r"[^\0-\x7f\u0180-\u036f\u0700-\u07ff]")


class Decoded(NamedTuple):
    """A file's text, with plain line ends, and the name of the codec that it was read with."""

    text: str
    encoding: str


class BadFile(InvalidInput):
    """A file that cannot be read. The message gives the file, the line if known, and the cause."""

    def __init__(self, name: str | PathLike[str], line: int | None, cause: str) -> None:
        super().__init__(name, line, cause)

    def __str__(self) -> str:
        name, line, cause = self.args
        return f"{name}, line {line}: {cause}" if line else f"{name}: {cause}"


class NeedsOption(BadFile):
    """A file that can be read once the caller has made a choice. `option` names the argument."""

    def __init__(
        self, name: str | PathLike[str], line: int | None, cause: str, option: str = ""
    ) -> None:
        super().__init__(name, line, cause)
        self.option = option


@contextmanager
def located(name: str | PathLike[str], line: int | None = None) -> Iterator[None]:
    """Give a refusal, or a failure of the file system, the file and line that caused it."""
    try:
        yield
    except BadFile:
        raise
    except InvalidInput as error:
        raise BadFile(name, line, str(error)) from None
    except OSError as error:
        raise BadFile(name, None, f"{error.strerror or error}.") from None


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """The text of a file of at most `FILE_BYTES`. Raises `BadFile`."""
    return read_file(path, encoding).text


def read_file(path: str | PathLike[str], encoding: str | None = None, most: int = 0) -> Decoded:
    """Read a file of at most `most` bytes, or else `FILE_BYTES`. Raises `BadFile`."""
    most = most or FILE_BYTES
    with located(path), Path(path).open("rb") as file:
        return _decoded(file.read(most + 1), str(path), encoding, most)


def decode(data: bytes, name: str) -> str:
    """The text of at most `FILE_BYTES` bytes. Raises `BadFile`, which calls them `name`."""
    return _decoded(data, name, None, FILE_BYTES).text


def _decoded(data: bytes, name: str, encoding: str | None, most: int) -> Decoded:
    if len(data) > most:
        raise BadFile(name, None, f"the file is over the limit of {most >> 20} MiB.")
    for signature, what in _CONTAINERS.items():
        if data.startswith(signature):
            raise BadFile(name, None, f"this is {what}. Save or unpack it as text first.")
    codec = encoding or _detected(data)
    if codec is None:
        raise BadFile(name, None, "this is not a text file.")
    if not encoding and not codec.startswith("utf") and _is_damaged_utf8(data):
        codec = "utf-8"  # which refuses it below, with the line of its first bad byte
    try:
        text = data.decode(codec)
    except LookupError:
        raise InvalidInput(f"encoding {encoding!r} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        line = _plain(data[: error.start].decode(codec, "replace")).count("\n") + 1
        cause = f"this is not {codec.removesuffix('-sig').upper()} text. Save it as UTF-8."
        raise BadFile(name, line, cause) from None
    text = _plain(text).lstrip("\ufeff").removesuffix("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadFile(name, line, "there is a NUL character, so this is not a text file.")
    return Decoded(text, codecs.lookup(codec).name)


def _detected(data: bytes) -> str | None:
    """The codec that chardet finds, or None for binary data. It has no option for two things.

    It scores only the first 16 KB, where English drowns a few lines of Polish, so it is given only
    the lines with a word that is not ASCII. And it takes "mañana" for Polish by a hair, so Western
    text wins a near tie.
    """
    import chardet  # slow to load

    lines = filter(_HIGH_BYTE_IN_A_WORD.search, filterfalse(bytes.isascii, data.splitlines()))
    sample = data if b"\0" in data else b"\n".join(lines)  # UTF-16 has no lines of bytes
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        compat_names=False,
        include_encodings=_ENCODINGS,
        empty_input_encoding="utf-8" if data.isascii() else _WESTERN,
    )
    best = max(
        guesses, key=lambda g: g["confidence"] + _WESTERN_HEAD_START * (g["encoding"] == _WESTERN)
    )
    return best["encoding"]


def _is_damaged_utf8(data: bytes) -> bool:
    """Whether it has as many sound UTF-8 characters beyond ASCII as it has bad bytes.

    One bad byte makes chardet rule UTF-8 out, and any other codec would garble all of those.
    """
    sound = data.decode("utf-8", "ignore")
    bad = len(data) - len(sound.encode())
    return 0 < bad <= sum(1 for _ in _USUAL_BEYOND_ASCII.finditer(sound))


def unfenced(text: str) -> str:
    """A file pasted from a chat often comes with the fence that was around it."""
    opening = _FENCE.match(text)
    inner = text.rstrip() if opening else ""
    if not opening or not inner.endswith("\n" + opening[1]):
        return text
    inner = inner[opening.end() :].rstrip("`")
    return text if opening[2] is None and "```" in inner else "\n" * opening[0].count("\n") + inner


def _plain(text: str) -> str:
    return re.sub(r"(?<!\r)\r++\n", "\n", text).replace("\r", "\n") if "\r" in text else text


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Replace a file all at once, so that a crash or a full disk leaves the old one.

    A link still points at the file, which keeps its permissions. A new file has `mode`.
    """
    if path.exists() and not path.is_file():  # a device or a pipe must not be renamed away
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        stream = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def numbered(path: Path, data: bytes) -> Path:
    """Write `data` under this name or the next free one, unless one of them has it already."""
    for number in count(1):
        free = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
        if not free.exists():
            with replacing(free) as file:
                file.write(data)
        if free.is_file() and free.read_bytes() == data:
            break
    return free
