"""Reads what a Rust file defines, imports and calls."""

from tree_sitter import Node, Parser, Range

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Expr
from continuum.graph.code.walker import Walker, comment_above, field, first, parts, text

# Rust's paths, types and expressions as `Expr`s. A field's name starts with `..`.

_POINTERS = {"Box", "Rc", "Arc", "Cow", "Pin", "Ref", "RefMut", "MutexGuard", "ManuallyDrop"}
_HOLDERS = {"Option", "Result", "RefCell", "Cell", "Mutex", "RwLock"}
_COLLECTIONS = {"Vec", "VecDeque", "HashSet", "BTreeSet", "BinaryHeap"}
_MAPPINGS = {"HashMap", "BTreeMap", "IndexMap"}
OWN: Expr = [f.INSTANCE, [f.NAME, "::Self"]]


def step(base: Expr | None, name: str, *, last: bool) -> Expr:
    """One segment of a path. All but the last are modules or types."""
    if name in ("crate", "super") or (name == "self" and not last):
        if base is None or base[0] == f.MODULE:
            return [f.MODULE, name if base is None else f"{base[1]}::{name}"]
        return f.UNKNOWN
    name = name.removeprefix("r#")
    if base is None:
        return [f.NAME, name if last else f"::{name}"]
    return [f.MEMBER, base, f".{name}" if last else f".::{name}"]


def path(node: Node | None, *, last: bool = False) -> Expr:
    """What a path names: a value if `last`, else a module or type."""
    match node and node.type:
        case "identifier" | "type_identifier" | "self" | "super" | "crate":
            return step(None, text(node), last=last)
        case "scoped_identifier" | "scoped_type_identifier":
            base = field(node, "path")
            return step(base and path(base), text(field(node, "name")), last=last)
        case "generic_type" | "generic_type_with_turbofish" | "qualified_type" | "reference_type":
            return path(field(node, "type"))
        case "bracketed_type":
            return path(first(node))
    return f.UNKNOWN


def last_name(node: Node | None) -> str:
    """`T` of `&a::T<X>`."""
    while (inner := field(node, "type") or field(node, "name") or field(node, "trait")) is not None:
        node = inner
    return "".join(text(node).split())


def typed(node: Node | None) -> Expr:
    """A value of the type."""
    match node and node.type:
        case "reference_type" | "pointer_type":
            return typed(field(node, "type"))
        case "dynamic_type" | "abstract_type":
            return typed(field(node, "trait"))
        case "bounded_type":
            return typed(first(node))
        case "array_type":
            return [f.MANY, typed(field(node, "element"))]
        case "tuple_type":
            return [f.TUPLE, *map(typed, parts(node))]
        case "function_type":
            return [f.GIVES, typed(field(node, "return_type"))]
        case "generic_type":
            name = last_name(node)
            given = [a for a in parts(field(node, "type_arguments")) if a.type != "lifetime"]
            if given and name in _POINTERS:
                return typed(given[0])
            if given and name in _HOLDERS | _COLLECTIONS:
                return [f.MAYBE if name in _HOLDERS else f.MANY, typed(given[0])]
            if len(given) > 1 and name in _MAPPINGS:
                return [f.MAPPING, typed(given[1])]
    named = path(node)
    return f.UNKNOWN if named == f.UNKNOWN else [f.INSTANCE, named]


def callee(node: Node | None) -> Expr:
    if node is not None and node.type == "generic_function":
        node = field(node, "function")
    if node is not None and node.type == "field_expression":
        return [f.MEMBER, value(field(node, "value")), f".{text(field(node, 'field'))}"]
    return value(node)


def value(node: Node | None) -> Expr:
    match node and node.type:
        case "identifier" | "self" | "scoped_identifier":
            return path(node, last=True)
        case "field_expression":
            whole, name = value(field(node, "value")), text(field(node, "field"))
            return (
                [f.ITEM, whole, int(name)] if name.isdecimal() else [f.MEMBER, whole, f"..{name}"]
            )
        case "call_expression":
            return _result(field(node, "function"), first(field(node, "arguments")))
        case "struct_expression":
            return [f.INSTANCE, path(field(node, "name"))]
        case "reference_expression":
            return value(field(node, "value"))
        case "parenthesized_expression" | "await_expression" | "unary_expression":
            return value(first(node))
        case "index_expression" if parts(node)[-1].type == "range_expression":
            return value(first(node))
        case "try_expression" | "index_expression":
            return [f.INDEX, value(first(node))]
        case "tuple_expression" if len(parts(node)) <= 8:
            return [f.TUPLE, *map(value, parts(node))]
        case "type_cast_expression":
            return typed(field(node, "type"))
    return f.UNKNOWN


def _result(function: Node | None, argument: Node | None) -> Expr:
    scoped = function is not None and function.type == "scoped_identifier"
    owner = last_name(field(function, "path")) if scoped else ""
    name = text(field(function, "name") if scoped else function)
    if name in ("Some", "Ok") or (name == "new" and owner in _HOLDERS):
        return [f.MAYBE, value(argument)]
    if name == "new" and owner in _POINTERS:
        return value(argument)
    return [f.CALL, callee(function)]


# Reads Rust. Macros are not expanded, but arguments that are plain Rust are read.


def _name(node: Node) -> str:
    return text(field(node, "name")).removeprefix("r#")


class RustWalker(Walker):
    DEFINITIONS = (
        *("function_item", "function_signature_item", "struct_item", "enum_item", "union_item"),
        *("trait_item", "type_item", "macro_definition", "macro_invocation"),
    )

    def _item(self, name: str, value: Expr) -> None:
        """An item is seen in the whole of its function, also above itself."""
        home = self.enclosing("function", "module", "impl", "type")
        self.bind(f".{name}" if self.kind(home) in ("impl", "type") else name, value, to=home)

    def on_call_expression(self, node: Node) -> None:
        if (function := field(node, "function")) is not None:
            self.call(callee(function), function)
        self.inside(node)

    def on_macro_invocation(self, node: Node) -> None:
        name, tokens = field(node, "macro"), parts(node)[-1]
        if name is not None:
            self.call([f.NAME, f"{last_name(name)}!"], name)
        if tokens.type != "token_tree" or not tokens.named_child_count:
            return
        braces = int(self.source[tokens.start_byte] == ord("{"))
        if not braces and self.holders is not None:
            return
        (row, column), (end_row, end_column) = tokens.start_point, tokens.end_point
        points = (row, column + braces), (end_row, max(0, end_column - braces))
        span = Range(*points, tokens.start_byte + braces, tokens.end_byte - braces)
        root = Parser(self.language, included_ranges=[span]).parse(self.source).root_node
        if braces and (root.has_error or last_name(name).startswith("quote")):
            return
        holders, self.holders = self.holders, None
        self.inside(root)
        self.holders = holders

    def on_macro_definition(self, node: Node) -> None:
        defined = self.define(node, _name(node), "macro", doc=comment_above(node))
        self._item(f"{_name(node)}!", defined)
        self.facts.provides.append(f"macro {_name(node)}!")

    def on_attribute_item(self, node: Node) -> None:
        """An attribute's arguments are not calls."""

    def on_use_declaration(self, node: Node) -> None:
        self._use(field(node, "argument"), None)

    def _prefixed(self, node: Node | None, base: Expr | None, *, last: bool = False) -> Expr:
        if node is not None and node.type == "scoped_identifier":
            before = field(node, "path")
            base, node = before and self._prefixed(before, base), field(node, "name")
        return step(base, text(node), last=last)

    def _use(self, node: Node | None, base: Expr | None) -> None:
        if node is None:
            return
        if node.type == "use_list":
            for each in parts(node):
                self._use(each, base)
        elif node.type == "scoped_use_list":
            before = field(node, "path")
            self._use(field(node, "list"), before and self._prefixed(before, base))
        elif node.type == "use_wildcard":
            module = self._prefixed(first(node), base) if first(node) or not base else base
            self._item(f.STARS, module)
            self.imports(module)
        else:
            named = field(node, "path") if node.type == "use_as_clause" else node
            alias = text(field(node, "alias"))
            if base is not None and text(named) == "self":
                self._item(f"::{alias or base[-1].rpartition('::')[2]}", base)
                self.imports(base)
                return
            name = alias or last_name(named)
            self._item(name, self._prefixed(named, base, last=True))
            self._item(f"::{name}", self._prefixed(named, base))
            self.imports(self._prefixed(named, base))

    def on_mod_item(self, node: Node) -> None:
        name, body = _name(node), field(node, "body")
        if body is None:
            self._item(f"::{name}", [f.MODULE, f"mod {self.prefix.replace('.', '/')}{name}"])
            return
        self._item(f"::{name}", [f.DEFINED, scope := self.new_scope("module")])
        with self.within(scope, f"{self.prefix}{name}."):
            self.inside(body)

    def _generics(self, node: Node) -> None:
        """A type parameter stands for its bounds."""
        clauses = [
            each for part in parts(node) if part.type == "where_clause" for each in parts(part)
        ]
        scopes: dict[str, str] = {}
        for each in parts(field(node, "type_parameters")) + clauses:
            name = text(field(each, "name") or field(each, "left"))
            if name.isidentifier() and name != "Self":
                if name not in scopes:
                    scopes[name] = self.new_scope("object")
                    self.bind(f"::{name}", [f.DEFINED, scopes[name]])
                for bound in parts(field(each, "bounds")):
                    self.bind(f.BASES, path(bound), to=scopes[name])

    def on_impl_item(self, node: Node) -> None:
        kind, trait = field(node, "type"), field(node, "trait")
        name, scope = last_name(kind), self.new_scope("impl")
        self.bind(f"impl {name}", [f.DEFINED, scope], to="")
        self.facts.provides.append(f"impl {name}")
        with self.within(scope, f"{self.prefix}{name[:100]}."):
            self._generics(node)
            self.bind(f.TARGET, path(kind))
            self.bind("::Self", path(kind))
            self.bind("Self", path(kind))
            if trait is not None:
                self.bind(f.BASES, path(trait))
            self.inside(field(node, "body"))

    def on_struct_item(self, node: Node) -> None:
        name, kind, body = _name(node), node.type.removesuffix("_item"), field(node, "body")
        if kind == "type" and self.kind() == "impl":  # an associated type is no symbol
            self.bind(f".::{name}", typed(field(node, "type")))
            return
        defined = self.define(node, name, kind, doc=comment_above(node))
        self._item(f"::{name}", defined)
        if kind == "struct" and (body is None or body.type.startswith("ordered")):
            self._item(name, defined)
        with self.within(defined[1]):
            self.bind("::Self", defined)
            self._generics(node)
            if kind == "trait":
                for bound in parts(field(node, "bounds")):
                    self.bind(f.BASES, path(bound))
                self.inside(body)
            elif kind == "type":
                self.bind(f.BASES, typed(field(node, "type")))
            elif kind == "enum":
                for variant in (each for each in parts(body) if each.type == "enum_variant"):
                    shape = field(variant, "body")
                    self.bind(f".{_name(variant)}", [f.GIVES, OWN] if shape else OWN)
                    self._fields(shape, f"..{_name(variant)}.")
            else:
                self._fields(body, "..")

    on_enum_item = on_union_item = on_trait_item = on_type_item = on_struct_item

    def _fields(self, body: Node | None, prefix: str) -> None:
        for place, kind in enumerate(body.children_by_field_name("type") if body else ()):
            self.bind(f"{prefix}{place}", typed(kind))
        for each in parts(body):
            if each.type == "field_declaration":
                self.bind(f"{prefix}{_name(each)}", typed(field(each, "type")))

    def on_const_item(self, node: Node) -> None:
        self._item(_name(node), typed(field(node, "type")))
        self.visit(field(node, "value"))

    on_static_item = on_const_item

    def on_function_item(self, node: Node) -> None:
        kind = "method" if self.kind() in ("impl", "type") else "function"
        kind = kind if field(node, "body") else "signature"
        defined = self.define(node, _name(node), kind, doc=comment_above(node))
        self._item(_name(node), defined)
        with self.within(defined[1]):
            self._generics(node)
            self.bind(f.RETURNS, typed(field(node, "return_type")))
            self._parameters(node)
            self.visit(field(node, "body"))

    on_function_signature_item = on_function_item

    def _parameters(self, node: Node) -> None:
        found: dict[str, Expr] = {}
        for each in parts(field(node, "parameters")):
            if each.type == "self_parameter":
                found["self"] = OWN
            else:
                found |= _pattern(field(each, "pattern") or each, typed(field(each, "type")))
        self._declare(found)

    def _declare(self, values: dict[str, Expr]) -> None:
        """A local name is seen only by what follows it."""
        if values:
            scope = self.new_scope("block")
            for name, each in values.items():
                self.bind(name, each, to=scope)
            self.scope = scope

    def on_closure_expression(self, node: Node) -> None:
        with self.within(self.scope, self.prefix):
            self._parameters(node)
            self.visit(field(node, "body"))

    def on_block(self, node: Node) -> None:
        with self.within(self.scope, self.prefix):
            self.inside(node)

    on_while_expression = on_block

    def on_if_expression(self, node: Node) -> None:
        with self.within(self.scope, self.prefix):
            self.visit(field(node, "condition"))
            self.visit(field(node, "consequence"))
        self.visit(field(node, "alternative"))

    def on_let_declaration(self, node: Node) -> None:
        given, kind = field(node, "value"), field(node, "type")
        self.visit(given)
        self.visit(field(node, "alternative"))
        self._declare(_pattern(field(node, "pattern"), typed(kind) if kind else value(given)))

    on_let_condition = on_let_declaration

    def on_for_expression(self, node: Node) -> None:
        self.visit(given := field(node, "value"))
        with self.within(self.scope, self.prefix):
            self._declare(_pattern(field(node, "pattern"), [f.EACH, value(given)]))
            self.visit(field(node, "body"))

    def on_match_expression(self, node: Node) -> None:
        self.visit(given := field(node, "value"))
        for arm in parts(field(node, "body")):
            with self.within(self.scope, self.prefix):
                self._declare(_pattern(first(field(arm, "pattern")), value(given)))
                self.inside(arm)


def _pattern(node: Node | None, whole: Expr) -> dict[str, Expr]:
    """The names that a pattern binds."""
    if node is None or node.type.startswith("scoped"):
        return {}
    if node.type in ("identifier", "self", "shorthand_field_identifier"):
        return {} if text(node)[:1].isupper() else {text(node): whole}
    kind = field(node, "type")
    inner = [part for part in parts(node) if part != kind]
    if node.type == "tuple_struct_pattern" and text(kind) in ("Some", "Ok"):
        return _pattern(next(iter(inner), None), [f.INDEX, whole])
    found: dict[str, Expr] = {}
    spread = any(part.type == "remaining_field_pattern" for part in inner[:-1])
    for place, part in enumerate(inner):
        value = whole
        if kind is not None:
            name = text(field(part, "name")) if part.type == "field_pattern" else place
            value = _field(kind, name)
        elif node.type == "tuple_pattern":
            value = [f.ITEM, whole, place]
        elif node.type == "slice_pattern":
            value = f.UNKNOWN
        found |= _pattern(part, f.UNKNOWN if spread else value)
    return found


def _field(kind: Node, name: str | int) -> Expr:
    owner = field(kind, "path")
    if owner is not None and last_name(owner)[:1].isupper():  # a variant of an enum
        return [f.MEMBER, path(owner), f"..{last_name(kind)}.{name}"]
    return [f.MEMBER, path(kind), f"..{name}"]
