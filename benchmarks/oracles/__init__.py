"""What each language's own tools say of a project: independent answers to measure against.

Each gives `symbols` as [path, line], and `calls` as [path, line, target's path, target's line].
Only the files that have a symbol or a call in the answer are judged.
"""

import ast
import json
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

HERE = Path(__file__).parent
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_RUST_ITEM = re.compile(r"\b(?:fn|struct|enum|trait|union|macro_rules!)\s+$")
_RUST_CALL = re.compile(r"\s*(?:::<.*?>)?\s*(?:\(|![(\[{])")


def _output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout


def ast_symbols(root, paths):
    """Every function and class, as (path, name, line, last line)."""
    return {
        (path, node.name, node.lineno, node.end_lineno)
        for path in paths
        for node in ast.walk(ast.parse((root / path).read_bytes()))
        if isinstance(node, DEFINITIONS)
    }


def _python_targets(script, callee):
    """Jedi's one answer for a callee, with the constructor of a class."""
    where = callee.end_lineno, callee.end_col_offset
    named = script.goto(*where, follow_imports=True)
    found = [n for n in named if n.type in ("function", "class")][-1:] or script.infer(*where)
    if len(found) != 1 or found[0].type not in ("function", "class"):
        return []
    made = found[0].infer() if found[0].type == "class" else []
    own = [name for each in made for name in each.defined_names() if name.name == "__init__"]
    return found + own[-1:]


def python(root, every=1):
    """By Jedi, which must be installed. It is slow, so `every` takes only each nth file."""
    import jedi

    project = jedi.Project(root.parent if (root / "__init__.py").exists() else root)
    paths = sorted(str(path.relative_to(root)) for path in root.rglob("*.py"))
    paths = [path for path in paths if "/." not in f"/{path}"][::every]
    calls = []
    for path in paths:
        script = jedi.Script(path=root / path, project=project)
        lines = (root / path).read_text("utf-8").split("\n")
        for node in ast.walk(ast.parse((root / path).read_bytes())):
            bare = getattr(node, "decorator_list", ())
            for callee in [node.func] if isinstance(node, ast.Call) else bare:
                if isinstance(callee, ast.Name | ast.Attribute):
                    start = lines[callee.end_lineno - 1].encode()[: callee.end_col_offset]
                    callee.end_col_offset = len(start.decode())
                    calls += [
                        [path, callee.end_lineno, str(to.module_path.relative_to(root)), to.line]
                        for to in _python_targets(script, callee)
                        if to.module_path and to.module_path.is_relative_to(root)
                    ]
    return {
        "symbols": [[path, line] for path, _, line, _ in ast_symbols(root, paths)],
        "calls": calls,
    }


def typescript(root):
    """By the TypeScript compiler, also for JavaScript. Node must find it, as through NODE_PATH."""
    return json.loads(_output("node", HERE / "typescript.cjs", root))


def go(root):
    return json.loads(_output("go", "run", HERE / "gotypes.go", root))


def rust(root):
    """From rust-analyzer's index, in which each use of a name leads to its definition."""
    items = [json.loads(line) for line in _output("rust-analyzer", "lsif", root).splitlines()]
    by_id = {item["id"]: item for item in items}
    edges = {label: {} for label in ("contains", "next", "textDocument/definition", "item")}
    for item in items:
        if item["type"] == "edge" and item["label"] in edges:
            edges[item["label"]].setdefault(item["outV"], []).extend(
                item.get("inVs") or [item["inV"]]
            )
    places, defines, called = {}, set(), set()
    for document, ranges in edges["contains"].items():
        path = Path(unquote(urlsplit(by_id[document].get("uri", "")).path))
        if path.is_relative_to(root):
            lines = path.read_text("utf-8").split("\n")
            for each in ranges:
                start, end = by_id[each]["start"], by_id[each]["end"]
                line = lines[start["line"]]
                places[each] = [str(path.relative_to(root)), start["line"] + 1]
                if _RUST_ITEM.search(line[: start["character"]]):
                    defines.add(each)
                elif (
                    _RUST_CALL.match(line, end["character"])
                    and "//" not in line[: start["character"]]
                ):
                    called.add(each)
    calls = [
        places[each] + places[target]
        for each in sorted(called)
        for results in edges["next"].get(each, ())
        for definition in edges["textDocument/definition"].get(results, ())
        for target in edges["item"].get(definition, ())
        if target in defines
    ]
    return {"symbols": [places[each] for each in sorted(defines)], "calls": calls}
