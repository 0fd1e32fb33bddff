"""Reads Python."""

import ast
import unicodedata

from tree_sitter import Node

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Expr, Facts
from continuum.graph.code.walker import Walker, field, first, parts, summary, text

_WRAPPERS = {"Optional", "Final", "ClassVar", "Annotated", "Awaitable", "Required", "InitVar"}
_MAPPINGS = {"dict", "Dict", "Mapping", "MutableMapping", "defaultdict", "OrderedDict"}
_COLLECTIONS = {
    *("list", "List", "set", "Set", "frozenset", "FrozenSet", "deque", "Deque", "Sequence"),
    *("Collection", "Iterable", "Iterator", "Generator", "MutableSequence", "AbstractSet"),
    *("AsyncIterable", "AsyncIterator", "AsyncGenerator", "ContextManager", "AsyncContextManager"),
}
_SAME_ITEMS = {"list", "sorted", "reversed", "tuple", "set", "iter"}
_PATTERNS = {"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list"}


def _name(node: Node | None) -> str:
    name = text(node)
    return name if name.isascii() else unicodedata.normalize("NFKC", name)


def _docstring(body: Node | None) -> str:
    string = first(first(body))
    if string is None or string.type != "string":
        return ""
    return summary("".join(text(part) for part in parts(string) if part.type == "string_content"))


def _module(node: Node | None) -> Expr:
    return [f.MODULE, "".join(text(node).split())]


def _named(node: ast.expr) -> Expr:
    if isinstance(node, ast.Attribute):
        return [f.MEMBER, _named(node.value), f".{node.attr}"]
    return [f.NAME, node.id] if isinstance(node, ast.Name) else f.UNKNOWN


def _either(options: list[Expr]) -> Expr:
    some = [option for option in options if option != f.NOTHING]
    return some[0] if len(some) == 1 else f.UNKNOWN


def _annotated(node: ast.expr | str, own: Expr) -> Expr:
    """The value that an annotation describes. Parsing one runs nothing."""
    match node:
        case str(source) | ast.Constant(str(source)):
            try:
                return _annotated(ast.parse(f"({source})", mode="eval").body, own)
            except (SyntaxError, ValueError, MemoryError):
                return f.UNKNOWN
        case ast.Constant(None):
            return f.NOTHING
        case ast.BinOp(left, ast.BitOr(), right):
            return _either([_annotated(left, own), _annotated(right, own)])
        case ast.Name("Self") | ast.Attribute(attr="Self"):
            return own
        case ast.Subscript(value, inner):
            items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return _generic(value, items, own) if items else f.UNKNOWN
    return [f.INSTANCE, _named(node)]


def _generic(base: ast.expr, items: list[ast.expr], own: Expr) -> Expr:
    name = getattr(base, "id", None) or getattr(base, "attr", "")
    if name == "Literal":
        return f.UNKNOWN
    values = [_annotated(item, own) for item in (items[:1] if name in _WRAPPERS else items)]
    if name in _WRAPPERS or name == "Union":
        return _either(values)
    if name in ("type", "Type"):
        return values[0][1] if values[0][0] == f.INSTANCE else f.UNKNOWN
    if name in ("tuple", "Tuple"):
        endless = getattr(items[-1], "value", None) is Ellipsis
        return [f.MANY, values[0]] if endless else [f.TUPLE, *values]
    if name in _COLLECTIONS:
        return [f.MANY, values[0]]
    if name in _MAPPINGS or name == "Callable":
        return [f.GIVES if name == "Callable" else f.MAPPING, values[-1]]
    return [f.INSTANCE, _named(base)]


class PythonWalker(Walker):
    DEFINITIONS = ("function_definition", "class_definition")

    def read(self, root: Node) -> Facts:
        self._receivers: dict[str, tuple[str, str]] = {}  # a method's `self`, and its class
        self._outer: dict[tuple[str, str], str] = {}  # global and nonlocal names
        self.facts.doc = _docstring(root)
        return super().read(root)

    def _own(self) -> Expr:
        scope = self.enclosing("type")
        return [f.INSTANCE, [f.DEFINED, scope]] if scope else f.UNKNOWN

    def _type(self, node: Node | None) -> Expr:
        return _annotated(text(node), self._own()) if self.holders is None else f.UNKNOWN

    def value(self, node: Node | None) -> Expr:
        match node and node.type:
            case "identifier":
                return [f.NAME, _name(node)]
            case "attribute":
                member = f".{_name(field(node, 'attribute'))}"
                return [f.MEMBER, self.value(field(node, "object")), member]
            case "call":
                return self._result(field(node, "function"), parts(field(node, "arguments")))
            case "await" | "parenthesized_expression":
                return self.value(first(node))
            case "assignment" | "named_expression":
                return self.value(field(node, "right") or field(node, "value"))
            case "subscript":
                sliced = getattr(field(node, "subscript"), "type", "") == "slice"
                whole = self.value(field(node, "value"))
                return whole if sliced else [f.INDEX, whole]
            case "tuple" | "expression_list" if len(parts(node)) <= 8:
                return [f.TUPLE, *map(self.value, parts(node))]
            case "none":
                return f.NOTHING
        return f.UNKNOWN

    def _result(self, function: Node | None, arguments: list[Node]) -> Expr:
        callee = self.value(function)
        name = callee[1] if callee[0] == f.NAME else ""
        if name == "super":
            return [f.SUPER, self._own()]
        if arguments and name == "cast":
            return self._type(arguments[0])
        if arguments and name in _SAME_ITEMS:
            return [f.MANY, [f.EACH, self.value(arguments[0])]]
        if arguments and name == "enumerate":
            return [f.MANY, [f.TUPLE, f.UNKNOWN, [f.EACH, self.value(arguments[0])]]]
        return [f.CALL, callee]

    def _set(self, name: str, value: Expr, *, declared: bool = False) -> None:
        to = self._outer.get((self.scope, name))
        self.bind(f".{name}" if self.kind() == "type" else name, value, to=to, declared=declared)

    def _assign(self, target: Node | None, value: Expr, *, declared: bool = False) -> None:
        if target is None:
            return
        if target.type == "identifier":
            self._set(_name(target), value, declared=declared)
        elif target.type == "attribute":
            name, owner = self._receivers.get(self.enclosing("function"), ("", ""))
            if name and _name(field(target, "object")) == name:
                member = f".{_name(field(target, 'attribute'))}"
                self.bind(member, value, to=owner, declared=declared)
        elif target.type in _PATTERNS:
            starred = any("splat" in part.type for part in parts(target))
            for place, part in enumerate(parts(target)):
                self._assign(part, f.UNKNOWN if starred else [f.ITEM, value, place])
        elif target.type != "subscript":
            self._assign(first(target), value)

    def on_call(self, node: Node) -> None:
        if (function := field(node, "function")) is not None:
            self.call(self.value(function), function)
        self.inside(node)

    def on_decorator(self, node: Node) -> None:
        if (applied := first(node)) is not None and applied.type != "call":
            self.call(self.value(applied), applied)
        self.inside(node)

    def on_assignment(self, node: Node) -> None:
        kind, right = field(node, "type"), field(node, "right")
        if kind is not None and text(kind).rpartition(".")[2] not in ("Final", "TypeAlias"):
            self._assign(field(node, "left"), self._type(kind), declared=True)
        else:
            self._assign(field(node, "left"), self.value(right))
        self.visit(field(node, "left"))
        self.visit(right)

    def on_named_expression(self, node: Node) -> None:
        self._assign(field(node, "name"), self.value(field(node, "value")))
        self.inside(node)

    def on_for_statement(self, node: Node) -> None:
        self._assign(field(node, "left"), [f.EACH, self.value(field(node, "right"))])
        self.inside(node)

    on_for_in_clause = on_for_statement

    def on_as_pattern(self, node: Node) -> None:
        value, place = self.value(first(node)), node.parent
        if place is not None and place.type == "with_item":
            statement = place.parent and place.parent.parent
            waits = statement is not None and statement.children[0].type == "async"
            value = [f.CALL, [f.MEMBER, value, ".__aenter__" if waits else ".__enter__"]]
        else:
            value = [f.INSTANCE, value]
        self._assign(field(node, "alias"), value)
        self.inside(node)

    def on_case_pattern(self, node: Node) -> None:
        name = first(node)
        if name is not None and name.type == "dotted_name" and name.named_child_count == 1:
            self._set(_name(name), f.UNKNOWN)
        self.inside(node)

    def on_global_statement(self, node: Node) -> None:
        outer = self.facts.scopes[self.scope].parent if node.type == "nonlocal_statement" else ""
        self._outer |= {(self.scope, _name(name)): outer for name in parts(node)}

    on_nonlocal_statement = on_global_statement

    def on_return_statement(self, node: Node) -> None:
        value = f.UNKNOWN if node.type == "yield" else self.value(first(node))
        if first(node) is not None:
            self.bind(f.RETURNS, value, to=self.enclosing("function"))
        self.inside(node)

    on_yield = on_return_statement

    def on_lambda(self, node: Node) -> None:
        with self.within(self.new_scope("block")):
            for parameter in parts(field(node, "parameters")):
                self._assign(field(parameter, "name") or parameter, f.UNKNOWN)
            self.inside(node)

    on_list_comprehension = on_set_comprehension = on_lambda
    on_dictionary_comprehension = on_generator_expression = on_lambda

    def on_import_statement(self, node: Node) -> None:
        for each in parts(node):
            module = _module(field(each, "name") or each)
            self.imports(module)
            if alias := _name(field(each, "alias")):
                self._set(alias, module)
            else:
                top = module[1].partition(".")[0]
                self._set(top, [f.MODULE, top])

    def on_import_from_statement(self, node: Node) -> None:
        module = _module(field(node, "module_name"))
        if any(part.type == "wildcard_import" for part in parts(node)):
            self.bind(f.STARS, module)
            self.imports(module)
        for each in node.children_by_field_name("name"):
            name = _name(field(each, "name") or each)
            self._set(_name(field(each, "alias")) or name, [f.MEMBER, module, f".{name}"])
            self.imports([f.MEMBER, module, f".{name}"])

    def _define(self, node: Node, kind: str) -> tuple[Expr, set[str]]:
        """The symbol, and the last names of its decorators."""
        whole = node.parent if node.parent and node.parent.type == "decorated_definition" else node
        doc = _docstring(field(node, "body"))
        defined = self.define(node, _name(field(node, "name")), kind, doc=doc, whole=whole)
        marks = (text(first(part)) for part in parts(whole) if part.type == "decorator")
        return defined, {mark.partition("(")[0].rpartition(".")[2] for mark in marks}

    def on_class_definition(self, node: Node) -> None:
        defined, _ = self._define(node, "class")
        self._set(_name(field(node, "name")), defined)
        for base in parts(field(node, "superclasses")):
            if base.type != "keyword_argument":
                named = field(base, "value") if base.type == "subscript" else base
                self.bind(f.BASES, self.value(named), to=defined[1])
        self.visit(field(node, "superclasses"))
        with self.within(defined[1]):
            self.inside(field(node, "body"))

    def on_function_definition(self, node: Node) -> None:
        method, name = self.kind() == "type", _name(field(node, "name"))
        defined, marks = self._define(node, "method" if method else "function")
        if any(mark.endswith("property") for mark in marks):
            self._set(name, [f.CALL, defined], declared=True)
        elif not marks & {"overload", "setter", "deleter"}:
            self._set(name, defined, declared=method)
        if (returns := field(node, "return_type")) is not None:
            self.bind(f.RETURNS, self._type(returns), to=defined[1], declared=True)
        for place, parameter in enumerate(parts(field(node, "parameters"))):
            named = field(parameter, "name") or first(parameter) or parameter
            value = f.UNKNOWN
            if method and not place and named.type == "identifier" and "staticmethod" not in marks:
                self._receivers[defined[1]] = _name(named), self.scope
                of_class = "classmethod" in marks or name in ("__new__", "__init_subclass__")
                value = [f.DEFINED, self.scope] if of_class else self._own()
            elif "splat" not in named.type and (kind := field(parameter, "type")) is not None:
                value = self._type(kind)
            self.bind(_name(named).lstrip("*"), value, to=defined[1], declared=value != f.UNKNOWN)
            self.visit(field(parameter, "value"))
        with self.within(defined[1]):
            self.inside(field(node, "body"))
