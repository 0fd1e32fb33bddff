"""Which files an import names, by each language's rules for laying out a project."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from posixpath import basename, dirname, join, normpath, splitext

from continuum.graph.code.parsing import language_of

MANIFESTS = ("go.mod", "Cargo.toml", "package.json", "tsconfig.json", "jsconfig.json")
_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_RUST_ROOTS = ("lib.rs", "main.rs")
_RUST_TARGETS = ("tests", "examples", "benches", "bin")
_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.DOTALL)
# The files that have a key. Asking makes the asker depend on the answer.
Find = Callable[[str], tuple[str, ...]]


def _above(path: str) -> Iterator[str]:
    while path:
        yield (path := dirname(path))


def _at(folder: str, relative: str) -> str:
    path = normpath(join(folder, relative))
    return "" if path == "." else path


def _json(text: str) -> dict[str, object]:
    for _ in range(2):  # a comment may stand between a last comma and its bracket
        text = _JSON_EXTRAS.sub(lambda match: match[1] or "", text)
    return dict(json.loads(text))


class Layout:
    """`root` is the name of the project's folder, and `manifests` has their texts by path."""

    def __init__(self, root: str, paths: Collection[str], manifests: Mapping[str, str]) -> None:
        self._root = root
        self._packages = {
            dirname(p) for p in paths if basename(p) in ("__init__.py", "__init__.pyi")
        }
        self._go: dict[str, str] = {}
        self._crates: dict[str, str] = {}
        self._npm: dict[str, list[str]] = {}
        self._aliases: dict[str, list[tuple[str, str]]] = {}
        for path, text in sorted(manifests.items()):
            # A manifest that cannot be read leaves its imports unresolved.
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                self._read_manifest(dirname(path), basename(path), text)

    def _read_manifest(self, folder: str, name: str, text: str) -> None:
        if name == "go.mod":
            self._go[re.findall(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)[0]] = folder
        elif name == "Cargo.toml":
            cargo = tomllib.loads(text)
            library = cargo.get("lib", {})
            crate = library.get("name", cargo["package"]["name"]).replace("-", "_")
            self._crates[crate] = _at(folder, library.get("path", "src/lib.rs"))
        elif name == "package.json":
            package = _json(text)
            entries = [package.get(key) for key in ("source", "module", "main")]
            listed = [entry for entry in entries if isinstance(entry, str)]
            self._npm[f"{package.get('name')}"] = [_at(folder, x) for x in ("", *listed, "src")]
        else:
            options = dict(_json(text)["compilerOptions"])  # type: ignore[call-overload]
            base = _at(folder, options.get("baseUrl", "."))
            paths = options.get("paths", {}) | ({"*": ["*"]} if "baseUrl" in options else {})
            self._aliases[folder] = [
                (k, join(base, to)) for k, each in paths.items() for to in each
            ]

    def _dotted(self, path: str) -> list[str]:
        """The names that a Python file can be imported by, the likeliest first."""
        steps = splitext(path)[0].split("/")
        top = len(steps) - 1
        while top and "/".join(steps[:top]) in self._packages:
            top -= 1
        names = [[self._root, *steps]] if "" in self._packages else []
        if top < len(steps) - 1 and (top or not names):
            names.append(steps[top:])
        if "" not in self._packages:
            names += [steps[1:], steps] if steps[0] in ("src", "lib") else [steps]
        return [".".join(name).removesuffix(".__init__") for name in names if name]

    def keys(self, path: str) -> list[str]:
        """The keys that a file has by its place alone."""
        language = language_of(path)
        if language == "python":
            folders = (f"folder {folder}" for folder in _above(path))
            return [f"file {path}", *(f"python {name}" for name in self._dotted(path)), *folders]
        return [f"go {dirname(path)}"] if language == "go" else [f"file {path}"] if language else []

    def module(self, path: str) -> tuple[str, str]:
        """The key and name of the module that a file is part of."""
        language, stem = language_of(path), splitext(path)[0]
        if language == "go":
            return f"{dirname(path)}/".lstrip("/"), dirname(path) or self._root
        if language == "rust":
            inner = stem.rpartition("src/")[2].removesuffix("/mod")
            return stem, "crate" if inner in ("lib", "main") else inner.replace("/", "::")
        return stem, self._dotted(path)[0] if language == "python" else stem

    def python(self, origin: str, name: str, find: Find) -> tuple[str, ...]:
        """A module's file, or `folder/` for a package without one."""
        dots = len(name) - len(name.lstrip("."))
        relative = name[dots:].replace(".", "/")
        if dots:
            return self.python_at(_at(dirname(origin), "../" * (dots - 1) + relative), find)
        if not find(f"file {join(dirname(origin), '__init__.py')}"):  # a script sees its folder
            beside = self.python_at(_at(dirname(origin), relative), find)
            if beside and not beside[0].endswith("/"):
                return beside
        files = sorted(find(f"python {name}"), key=lambda path: path.endswith(".pyi"))
        if files:
            return (max(files, key=lambda path: len(posixpath.commonprefix([path, origin]))),)
        if "" in self._packages:
            return ()
        return self.python_at(relative, find) or self.python_at(f"src/{relative}", find)

    def python_at(self, stem: str, find: Find) -> tuple[str, ...]:
        for path in (
            join(stem, "__init__.py"),
            f"{stem}.py",
            f"{stem}.pyi",
            join(stem, "__init__.pyi"),
        ):
            if found := find(f"file {path}"):
                return found
        return (f"{stem}/",) if find(f"folder {stem}") else ()

    def go(self, name: str, find: Find) -> tuple[str, ...]:
        for module in sorted(self._go, key=len, reverse=True):
            if module == "std" or name == module or name.startswith(f"{module}/"):
                folder = _at(self._go[module], name.removeprefix(module).lstrip("/"))
                return tuple(path for path in find(f"go {folder}") if not path.endswith("_test.go"))
        # Without a go.mod, an import is ours if it runs through the project's folder.
        _, ours, rest = f"/{name}/".partition(f"/{self._root}/")
        return find(f"go {rest.rstrip('/')}") if ours and not self._go else ()

    def script(self, origin: str, name: str, find: Find) -> tuple[str, ...]:
        for stem in self._script_stems(origin, name):
            bare = re.sub(r"\.[cm]?jsx?$", "", stem)
            indexes = (join(stem, f"index{ending}") for ending in _SCRIPTS)
            for path in (stem, *(bare + ending for ending in _SCRIPTS), *indexes):
                if found := find(f"file {path}"):
                    return found
        return ()

    def _script_stems(self, origin: str, name: str) -> Iterator[str]:
        if name.startswith("."):
            yield (stem := _at(dirname(origin), name))
            yield from (entry for each in self._npm.values() if each[0] == stem for entry in each)
            return
        for pattern, to in next(
            (self._aliases[x] for x in _above(origin) if x in self._aliases), ()
        ):
            head, star, tail = pattern.partition("*")
            if name == pattern or (star and name.startswith(head) and name.endswith(tail)):
                yield _at("", to.replace("*", name[len(head) :].removesuffix(tail)))
        for package, entries in self._npm.items():
            if name == package:
                yield from entries
            elif name.startswith(f"{package}/"):
                yield from (_at(x, name[len(package) + 1 :]) for x in (entries[0], entries[-1]))

    def _is_crate(self, path: str) -> bool:
        if basename(path) in (*_RUST_ROOTS, "build.rs") or path in self._crates.values():
            return True
        folder = dirname(path)
        inside = basename(folder) != "bin" and "src" in folder.split("/")
        return basename(folder) in _RUST_TARGETS and basename(path) != "mod.rs" and not inside

    def rust_child(self, origin: str, name: str, find: Find) -> tuple[str, ...]:
        owns_folder = basename(origin) == "mod.rs" or self._is_crate(origin)
        stem = join(dirname(origin) if owns_folder else splitext(origin)[0], name)
        return find(f"file {stem}.rs") or find(f"file {stem}/mod.rs")

    def rust_parent(self, origin: str, find: Find) -> tuple[str, ...]:
        if self._is_crate(origin):
            return ()
        folder = dirname(dirname(origin) if basename(origin) == "mod.rs" else origin)
        roots = [path for path in self._crates.values() if dirname(path) == folder]
        named = (join(folder, name) for name in ("mod.rs", *_RUST_ROOTS))
        for path in (*roots, *named, f"{folder}.rs"):
            if path != origin and (found := find(f"file {path}")):
                return found
        return ()

    def crate(self, name: str, find: Find) -> tuple[str, ...]:
        return find(f"file {self._crates[name]}") if name in self._crates else ()
