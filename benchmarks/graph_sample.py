"""Symbols found in a model-labelled sample: a language model read each file and listed them.

    make bench-graph_sample ARGS="NODE_MODULES SEMVER_CRATE GOROOT"

The files are of express 4.22.3 and immer 10.2.0, the semver crate 1.0.14, and Go 1.26.3.
"""

import sys
from collections import Counter
from pathlib import Path

from continuum.graph.code.parsing import parse

NODE_MODULES, SEMVER, GOROOT = range(3)
LABELS = {
    (NODE_MODULES, "express/lib/view.js"): "View View.lookup View.render View.resolve tryStat",
    (NODE_MODULES, "immer/src/core/scope.ts"): """ImmerScope getCurrentScope createScope
        usePatchesInScope revokeScope leaveScope enterScope revokeDraft""",
    (SEMVER, "src/eval.rs"): """matches_req matches_comparator matches_impl matches_exact
        matches_greater matches_less matches_tilde matches_caret pre_is_compatible""",
    (SEMVER, "src/display.rs"): """Version.fmt VersionReq.fmt Comparator.fmt Prerelease.fmt
        BuildMetadata.fmt Version.fmt Prerelease.fmt BuildMetadata.fmt pad digits""",
    (GOROOT, "src/container/ring/ring.go"): """Ring Ring.init Ring.Next Ring.Prev Ring.Move New
        Ring.Link Ring.Unlink Ring.Len Ring.Do""",
    (GOROOT, "src/container/heap/heap.go"): """Interface Interface.Push Interface.Pop Init Push
        Pop Remove Fix up down""",
}

if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    for (root, path), names in LABELS.items():
        symbols = parse(path, Path(sys.argv[1 + root], path).read_bytes()).symbols
        wanted, found = Counter(names.split()), Counter(name.partition("#")[0] for name in symbols)
        print(f"{path}: {(wanted & found).total()} of {wanted.total()}, extra {[*found - wanted]}")
