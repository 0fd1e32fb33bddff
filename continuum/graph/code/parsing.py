"""From a file's bytes to its `Facts`."""

import ast
import codecs
import io
import posixpath
import tokenize
import warnings
from contextlib import suppress
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from continuum.graph.code.facts import Facts
from continuum.graph.code.go import GoWalker
from continuum.graph.code.python import PythonWalker
from continuum.graph.code.rust import RustWalker
from continuum.graph.code.script import ScriptWalker
from continuum.graph.code.walker import Walker

LARGEST = 2 * 1024 * 1024
_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".rs": "rust",
    ".go": "go",
}
_WALKERS: dict[str, type[Walker]] = {"python": PythonWalker, "rust": RustWalker, "go": GoWalker}


def _grammar(path: str) -> str:
    return _GRAMMARS.get(posixpath.splitext(path)[1].lower(), "")


def language_of(path: str) -> str:
    """Empty for a file whose symbols are not read."""
    return _grammar(path).replace("tsx", "typescript")


@cache
def _language(grammar: str) -> Language:
    if grammar in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{grammar}")())
    return Language(import_module(f"tree_sitter_{grammar}").language())


@cache
def _definitions(grammar: str) -> Query:
    language, kinds = _language(grammar), _WALKERS.get(grammar, ScriptWalker).DEFINITIONS
    known = " ".join(f"({kind})" for kind in kinds if language.id_for_node_kind(kind, True))
    return Query(language, f"[{known}] @definition")


def _holders(grammar: str, root: Node) -> set[int]:
    found: set[int] = set()
    for each in QueryCursor(_definitions(grammar)).captures(root).get("definition", ()):
        node: Node | None = each
        while node is not None and node.id not in found:
            found.add(node.id)
            node = node.parent
    return found


def _decoded(data: bytes, grammar: str) -> str:
    """The text, however an editor saved it."""
    encodings = ["utf-8-sig"]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif grammar == "python":
        with suppress(SyntaxError):
            encodings.insert(0, tokenize.detect_encoding(io.BytesIO(data).readline)[0])
    for encoding in encodings:
        with suppress(UnicodeError, LookupError):
            return data.decode(encoding)
    return data.decode("latin-1")


def _first_error(node: Node) -> int:
    while not node.is_error and (bad := next((c for c in node.children if c.has_error), None)):
        node = bad
    return node.start_point[0] + 1


def _fully_read(source: bytes, facts: Facts) -> bool:
    """The grammar stumbles on a few valid statements, which is no problem if no symbol is lost."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.decode())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    kinds = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
    wanted = {(node.name, node.lineno) for node in ast.walk(tree) if isinstance(node, kinds)}
    return wanted == {(symbol.name, symbol.line) for symbol in facts.symbols.values()}


def parse(path: str, data: bytes, *, outline: bool = False) -> Facts:
    """With `outline`, only the symbols are complete. What can be read of a broken file is kept."""
    grammar = _grammar(path)
    if len(data) > LARGEST:
        return Facts(problem=f"is over the limit of {LARGEST:,} bytes")
    words = _decoded(data, grammar)
    if words.count("\0") > len(words) // 1000 + 1:
        return Facts(problem="is not text")
    source = (
        words.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ").encode(errors="replace")
    )
    language = _language(grammar)
    root = Parser(language).parse(source + b"\n").root_node
    walker = _WALKERS.get(grammar, ScriptWalker)
    try:
        facts = walker(language, source, _holders(grammar, root) if outline else None).read(root)
    except RecursionError:
        return Facts(problem="is nested too deeply")
    if root.has_error and not (grammar == "python" and _fully_read(source, facts)):
        facts.problem = f"does not parse at line {_first_error(root)}"
    return facts
