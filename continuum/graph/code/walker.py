"""What the readers of all languages share: a walk over a syntax tree that collects `Facts`."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import ClassVar

from tree_sitter import Language, Node

from continuum.graph.code.facts import DEFINED, Binding, Call, Expr, Facts, Scope, Symbol

_LONGEST_NAME = 200
_SIGNATURE = 240
_DOC = 300
_TRIVIAL = 24  # source this short is too common to identify a symbol by


def text(node: Node | None) -> str:
    return "" if node is None else (node.text or b"").decode()


def field(node: Node | None, name: str) -> Node | None:
    return None if node is None else node.child_by_field_name(name)


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [] if node is None else [child for child in node.named_children if not child.is_extra]


def first(node: Node | None) -> Node | None:
    return next(iter(parts(node)), None)


def summary(words: str) -> str:
    """The first paragraph of some documentation, on one line."""
    return " ".join(words.strip().split("\n\n")[0].split())[:_DOC]


def comment_above(node: Node) -> str:
    lines: list[str] = []
    row, before = node.start_point[0], node.prev_named_sibling
    while before is not None and before.end_point[0] >= row - 1:
        if "comment" in before.type:
            lines[:0] = [line.strip().strip("/*! ") for line in text(before).strip().split("\n")]
        elif before.type not in ("attribute_item", "decorator"):
            break
        row, before = before.start_point[0], before.prev_named_sibling
    return summary("\n".join(lines))


def _last_line(node: Node) -> int:
    while (last := next((c for c in reversed(node.children) if not c.is_extra), None)) is not None:
        node = last
    return node.end_point[0] + 1


class Walker:
    """A method `on_<node type>` handles that node, with all that is below it.

    With `holders`, only those nodes are visited, which is enough to find the symbols.
    """

    # The nodes that are, or may hold, a symbol.
    DEFINITIONS: ClassVar[tuple[str, ...]] = ()

    def __init__(self, language: Language, source: bytes, holders: set[int] | None) -> None:
        self.language = language
        self.source = source
        self.holders = holders
        self.facts = Facts(scopes={"": Scope("", "file")})
        self.scope = ""
        self.owner = ""  # the symbol that is being read
        self.prefix = ""  # what the names of its symbols start with
        self._counts: Counter[str] = Counter()
        self._handlers: dict[str, Callable[[Node], None]] = {
            name[3:]: getattr(self, name) for name in dir(type(self)) if name.startswith("on_")
        }

    def read(self, root: Node) -> Facts:
        self.inside(root)
        return self.facts

    def visit(self, node: Node | None) -> None:
        # A loop, since generated code nests expressions deeper than Python may recurse.
        waiting, holders = [] if node is None else [node], self.holders
        while waiting:
            node = waiting.pop()
            if holders is None or node.id in holders:
                if (handler := self._handlers.get(node.type)) is not None:
                    handler(node)
                elif node.named_child_count:
                    waiting += reversed(node.named_children)

    def inside(self, node: Node | None) -> None:
        for child in () if node is None else node.named_children:
            self.visit(child)

    def bind(
        self, name: str, value: Expr, *, to: str | None = None, declared: bool = False
    ) -> None:
        """`value` is read in the current scope, and the name goes into the scope `to`."""
        bindings = self.facts.scopes[self.scope if to is None else to].names.setdefault(name, [])
        if (binding := Binding(self.scope, value, declared)) not in bindings[-8:]:
            bindings.append(binding)

    def call(self, callee: Expr, node: Node) -> None:
        start = max(node.start_byte, node.end_byte - 4 * _LONGEST_NAME)
        written = "".join(self.source[start : node.end_byte].decode(errors="ignore").split())
        if len(written) > 60 or "(" in written:
            written = "…." + written.rpartition(".")[2][-60:]
        self.facts.calls.append(Call(self.owner, self.scope, callee, written))

    def imports(self, module: Expr) -> None:
        self.facts.imports.append(Binding(self.scope, module))

    def new_scope(self, kind: str) -> str:
        self._counts[stem := f"{self.owner}~"] += 1
        name = f"{stem}{self._counts[stem]}"
        self.facts.scopes[name] = Scope(self.scope, kind)
        return name

    @contextmanager
    def within(self, scope: str, prefix: str | None = None) -> Iterator[None]:
        before = self.scope, self.owner, self.prefix
        self.scope = scope
        if scope in self.facts.symbols:
            self.owner, self.prefix = scope, f"{scope}."
        if prefix is not None:
            self.prefix = prefix
        try:
            yield
        finally:
            self.scope, self.owner, self.prefix = before

    def define(
        self,
        node: Node,
        name: str,
        kind: str,
        *,
        doc: str = "",
        whole: Node | None = None,
        under: str = "",
    ) -> Expr:
        """Add a symbol and its scope. `whole` is the node with its decorators, or its statement."""
        name, whole = name[:_LONGEST_NAME] or "_", whole or node
        qualname = f"{self.prefix}{under[:_LONGEST_NAME]}{name}"[-4 * _LONGEST_NAME :]
        self._counts[qualname] += 1
        if self._counts[qualname] > 1:
            qualname += f"#{self._counts[qualname]}"
        label = "Function" if kind in ("function", "method", "signature", "macro") else "Type"
        body = field(node, "body")
        head = self.source[node.start_byte : body.start_byte if body else node.end_byte]
        signature = " ".join(head[: 4 * _SIGNATURE].decode(errors="ignore").split())[:_SIGNATURE]
        source = self.source[whole.start_byte : whole.end_byte].replace(name.encode(), b"", 1)
        mark = "" if len(source) > _TRIVIAL else qualname
        self.facts.symbols[qualname] = Symbol(
            qualname,
            name,
            label,
            kind,
            self.owner,
            node.start_point[0] + 1,
            _last_line(node),
            blake2b(source + mark.encode(), digest_size=8).hexdigest(),
            signature.rstrip(": "),
            doc,
        )
        self.facts.scopes[qualname] = Scope(self.scope, label.lower())
        return [DEFINED, qualname]

    def kind(self, scope: str | None = None) -> str:
        return self.facts.scopes[self.scope if scope is None else scope].kind

    def enclosing(self, *kinds: str) -> str:
        """The nearest scope of one of these kinds, or else the file."""
        scope = self.scope
        while scope and self.kind(scope) not in kinds:
            scope = self.facts.scopes[scope].parent
        return scope
