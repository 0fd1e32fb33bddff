"""Reads Go. A method is kept in its file's scope as `Type.method`, since any file may add one."""

from tree_sitter import Node

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Expr
from continuum.graph.code.walker import Walker, comment_above, field, first, parts, text

_KINDS = {"struct_type": "struct", "interface_type": "interface"}


def _base_name(node: Node | None) -> str:
    """`T` of `*pkg.T[X]`."""
    return text(node).partition("[")[0].strip("*() ").rpartition(".")[2]


class GoWalker(Walker):
    DEFINITIONS = (
        "function_declaration",
        "method_declaration",
        "type_spec",
        "type_alias",
        "method_elem",
    )

    def _type(self, node: Node | None) -> Expr:
        """A value of the type."""
        match node and node.type:
            case "type_identifier" | "identifier":
                return [f.INSTANCE, [f.NAME, text(node)]]
            case "qualified_type":
                package = [f.NAME, text(field(node, "package"))]
                return [f.INSTANCE, [f.MEMBER, package, f".{text(field(node, 'name'))}"]]
            case "pointer_type" | "parenthesized_type" | "generic_type" | "type_elem":
                return self._type(first(node))
            case "type_constraint" if len(parts(node)) == 1:
                return self._type(first(node))
            case "slice_type" | "array_type" | "implicit_length_array_type":
                return [f.MANY, self._type(field(node, "element"))]
            case "map_type":
                return [f.MAPPING, self._type(field(node, "value"))]
            case "channel_type":
                return [f.MAYBE, self._type(field(node, "value"))]
            case "function_type":
                return [f.GIVES, self._results(node)]
        return f.UNKNOWN

    def _results(self, function: Node | None) -> Expr:
        result = field(function, "result")
        if result is None or result.type != "parameter_list":
            return self._type(result)
        values = [
            self._type(field(each, "type"))
            for each in parts(result)
            for _ in range(len(each.children_by_field_name("name")) or 1)
        ]
        return values[0] if len(values) == 1 else [f.TUPLE, *values]

    def value(self, node: Node | None) -> Expr:
        match node and node.type:
            case "identifier":
                return [f.NAME, text(node)]
            case "selector_expression":
                member = f".{text(field(node, 'field'))}"
                return [f.MEMBER, self.value(field(node, "operand")), member]
            case "call_expression":
                function, argument = field(node, "function"), first(field(node, "arguments"))
                if text(function) in ("new", "make"):
                    return self._type(argument)
                if text(function) == "append":
                    return self.value(argument)
                return [f.CALL, self.value(function)]
            case "composite_literal" | "type_assertion_expression" | "type_conversion_expression":
                return self._type(field(node, "type"))
            case "unary_expression" if text(field(node, "operator")) == "<-":
                return [f.INDEX, self.value(field(node, "operand"))]
            case "unary_expression" | "slice_expression":
                return self.value(field(node, "operand"))
            case "parenthesized_expression":
                return self.value(first(node))
            case "index_expression":
                return [f.INDEX, self.value(field(node, "operand"))]
            case "func_literal":
                return [f.GIVES, self._results(node)]
        return f.UNKNOWN

    def on_call_expression(self, node: Node) -> None:
        if (function := field(node, "function")) is not None:
            self.call(self.value(function), function)
        self.inside(node)

    def on_import_spec(self, node: Node) -> None:
        module = [f.MODULE, text(field(node, "path")).strip('"`')]
        steps = module[1].split("/")
        versioned = len(steps) > 1 and steps[-1][:1] == "v" and steps[-1][1:].isdigit()
        usual = steps[-2 if versioned else -1].removeprefix("go-").partition(".")[0]
        name = text(field(node, "name")) or usual
        # An import belongs to its file, not to the package, so it gets a scope of its own.
        self._declare({f.STARS if name == "." else name: module}, always=True)
        self.imports(module)

    def _declare(self, values: dict[str, Expr], *, always: bool = False) -> None:
        """A local name is seen only by what follows it."""
        local = always or self.enclosing("function") != ""
        scope = self.new_scope("block") if local else ""
        for name, value in values.items():
            self.bind(name, value, to=scope)
        self.scope = scope if local else self.scope

    def _spread(self, names: list[Node], values: list[Node]) -> dict[str, Expr]:
        if len(names) == len(values):
            return {text(n): self.value(v) for n, v in zip(names, values, strict=True)}
        whole = self.value(values[0]) if values else f.UNKNOWN
        if whole[0] != f.CALL:  # the second of `v, ok :=` is a bool
            whole = [f.TUPLE, whole]
        return {text(name): [f.ITEM, whole, place] for place, name in enumerate(names)}

    def on_short_var_declaration(self, node: Node) -> None:
        self.inside(node)
        right = field(node, "right")
        values = parts(right) if right is None or right.type == "expression_list" else [right]
        self._declare(self._spread(parts(field(node, "left")), values))

    on_receive_statement = on_short_var_declaration

    def on_var_spec(self, node: Node) -> None:
        self.inside(node)
        names = [name for name in node.children_by_field_name("name") if name.is_named]
        if (kind := field(node, "type")) is not None:
            self._declare({text(name): self._type(kind) for name in names})
        else:
            self._declare(self._spread(names, parts(field(node, "value"))))

    on_const_spec = on_var_spec

    def on_range_clause(self, node: Node) -> None:
        self.inside(node)
        values = f.UNKNOWN, [f.INDEX, self.value(field(node, "right"))]
        self._declare(dict(zip(map(text, parts(field(node, "left"))), values, strict=False)))

    def on_block(self, node: Node) -> None:
        with self.within(self.scope):
            self.inside(node)

    on_if_statement = on_for_statement = on_expression_switch_statement = on_block
    on_expression_case = on_default_case = on_communication_case = on_block

    def on_type_switch_statement(self, node: Node) -> None:
        alias = text(field(node, "alias"))
        with self.within(self.scope):
            for child in parts(node):
                if child.type not in ("type_case", "default_case"):
                    self.visit(child)
                    continue
                kinds = child.children_by_field_name("type")
                value = (
                    self._type(kinds[0]) if len(kinds) == 1 else self.value(field(node, "value"))
                )
                with self.within(self.scope):
                    self._declare({alias: value})
                    self.inside(child)

    def _body(self, node: Node, scope: str) -> None:
        generics = self.new_scope("block") if field(node, "type_parameters") else self.scope
        for each in parts(field(node, "type_parameters")):
            for name in each.children_by_field_name("name"):
                self.bind(text(name), self._type(field(each, "type")), to=generics)
        self.facts.scopes[scope].parent = generics
        with self.within(generics, self.prefix):
            self.bind(f.RETURNS, self._results(node), to=scope)
            for group in ("receiver", "parameters", "result"):
                for each in parts(field(node, group)):
                    value = self._type(field(each, "type"))
                    value = [f.MANY, value] if each.type.startswith("variadic") else value
                    for name in each.children_by_field_name("name"):
                        self.bind(text(name), value, to=scope)
        with self.within(scope):
            self.visit(field(node, "body"))

    def on_func_literal(self, node: Node) -> None:
        self._body(node, self.new_scope("function"))

    def on_function_declaration(self, node: Node) -> None:
        name, receiver = text(field(node, "name")), first(field(node, "receiver"))
        under = f"{_base_name(field(receiver, 'type'))}." if receiver else ""
        kind = "method" if receiver else "function"
        defined = self.define(node, name, kind, doc=comment_above(node), under=under)
        self.bind(under + name, defined, to="")
        self._body(node, defined[1])

    on_method_declaration = on_function_declaration

    def on_method_elem(self, node: Node) -> None:
        if self.kind() == "type":
            name = text(field(node, "name"))
            defined = self.define(node, name, "signature", doc=comment_above(node))
            self.bind(f".{name}", defined)
            self._body(node, defined[1])

    def on_type_spec(self, node: Node) -> None:
        name, shape = text(field(node, "name")), field(node, "type")
        kind = _KINDS.get(shape.type if shape else "", "type")
        doc = comment_above(node) or comment_above(node.parent or node)
        defined = self.define(node, name, kind, doc=doc)
        self._declare({name: defined})
        with self.within(defined[1]):
            if kind == "type":
                self.bind(f.BASES, self._type(shape))
            for each in (
                parts(first(shape) if kind == "struct" else shape) if kind != "type" else ()
            ):
                self._member(each)

    on_type_alias = on_type_spec

    def _member(self, node: Node) -> None:
        if node.type == "method_elem":
            self.on_method_elem(node)
            return
        kind, names = field(node, "type") or node, node.children_by_field_name("name")
        for name in [text(name) for name in names] or [_base_name(kind)]:
            self.bind(f".{name}", self._type(kind))
        if not names:
            self.bind(f.BASES, self._type(kind))
