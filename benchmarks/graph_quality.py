"""Symbols and calls of a real project, against what its language's own tools find.

    make bench-graph_quality ARGS="LANGUAGE FOLDER"

LANGUAGE is python, typescript (also for JavaScript), go or rust; or ast, which compares only
Python's symbols, exactly. An edge that the tool does not confirm counts as wrong.
"""

import argparse
import asyncio
import json
from pathlib import Path

from benchmarks import oracles
from continuum import ContinuumMemory
from continuum.graph.graph import dump


async def ingested(root):
    """The files, the symbols, and the CALLS edges as pairs of ids."""
    async with ContinuumMemory.open(":memory:", embedder=None) as memory:
        await memory.graph.ingest(root, history=0)
        items = [item async for item in dump(memory.graph, all_profiles=True)]
    nodes = [
        {"id": i["id"], "name": i["name"], "label": i["label"]} | i["properties"]
        for i in items
        if i["type"] == "node"
    ]
    files = {node["path"]: node["id"] for node in nodes if node["label"] == "File"}
    calls = {
        (i["source"], i["target"]) for i in items if i["type"] == "edge" and i["label"] == "CALLS"
    }
    return files, [node for node in nodes if "line" in node], calls


def against_ast(root, files, symbols):
    paths = [path for path in files if path.endswith((".py", ".pyi"))]
    wanted = oracles.ast_symbols(root, paths)
    found = {
        (s["path"], s["name"], s["line"], s["end_line"])
        for s in symbols
        if s["language"] == "python"
    }
    lines = sum(len((root / path).read_bytes().splitlines()) for path in paths)
    print(f"{lines:,} lines; ast finds {len(wanted):,} symbols")
    print(f"missing {sorted(wanted - found)}, extra {sorted(found - wanted)}")


def against(truth, files, symbols, calls, show):
    by_path = {}
    for symbol in sorted(symbols, key=lambda each: (each["line"], -each["end_line"])):
        by_path.setdefault(symbol["path"], []).append(symbol)

    def around(path, line):
        inside = [s["id"] for s in by_path.get(path, ()) if s["line"] <= line <= s["end_line"]]
        return inside[-1] if inside else files.get(path)

    def defined(path, line):  # decorators may stand above the name
        near = [
            s for s in by_path.get(path, ()) if 0 <= line - s["line"] <= 3 and line <= s["end_line"]
        ]
        return near[-1]["id"] if near else None

    labelled = {tuple(each) for each in truth["symbols"]}
    starts = {(symbol["path"], symbol["line"]) for symbol in symbols}
    judged = {each[0] for each in truth["symbols"] + truth["calls"]}
    names = {s["id"]: (s["path"], s["qualname"]) for s in symbols} | {
        i: (p, "") for p, i in files.items()
    }
    wanted = {(around(*c[:2]), defined(*c[2:]) or tuple(c[2:])) for c in truth["calls"]}
    found = {edge for edge in calls if names[edge[0]][0] in judged}
    right = len(found & wanted)
    print(f"symbols: {len(labelled & starts):,} of {len(labelled):,} found")
    print(f"CALLS: precision {right / len(found):.3f} ({right:,} of {len(found):,}), ", end="")
    print(f"recall {right / len(wanted):.3f} (of {len(wanted):,})")
    for what, edges in (("unconfirmed", found - wanted), ("missed", wanted - found)):
        listed = sorted(str([names.get(end, end) for end in edge]) for edge in edges)
        for line in listed[:: max(1, len(listed) // show)] if show else ():
            print(what, line)
    if show:
        print("symbols missed", sorted(labelled - starts)[:show])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=["ast", "python", "typescript", "go", "rust"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="judge each nth Python file")
    parser.add_argument("--keep", type=Path, help="a file that keeps the tool's answer")
    parser.add_argument("--show", type=int, default=0, help="list about this many differences")
    given = parser.parse_args()
    root = given.folder.resolve()
    files, symbols, calls = asyncio.run(ingested(root))
    if given.language == "ast":
        against_ast(root, files, symbols)
        return
    if given.keep and given.keep.exists():
        truth = json.loads(given.keep.read_text())
    else:
        more = [given.every] if given.language == "python" else []
        truth = getattr(oracles, given.language)(root, *more)
        if given.keep:
            given.keep.write_text(json.dumps(truth))
    against(truth, files, symbols, calls, given.show)


if __name__ == "__main__":
    main()
