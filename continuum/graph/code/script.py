"""Reads JavaScript and TypeScript. A function is a symbol if it has a name, or is given one."""

from tree_sitter import Node

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Expr
from continuum.graph.code.script_values import (
    EXPORTS,
    FUNCTIONS,
    ScriptValues,
    key_of,
    named,
    typed,
    unwrapped,
)
from continuum.graph.code.walker import comment_above, field, first, parts, text

_AROUND = {
    *("export_statement", "lexical_declaration", "variable_declaration", "expression_statement"),
    *("variable_declarator", "assignment_expression", "pair", "ambient_declaration"),
    *("field_definition", "public_field_definition"),
}
_TYPES = {"interface_declaration": "interface", "enum_declaration": "enum"}


def _statement(node: Node) -> Node:
    while (parent := node.parent) is not None and parent.type in _AROUND:
        if sum(part.type == "variable_declarator" for part in parent.named_children) > 1:
            break
        node = parent
    return node


def _overloaded(node: Node) -> bool:
    """Whether the next declaration has the same name."""
    after = _statement(node).next_named_sibling
    while after is not None and after.is_extra:
        after = after.next_named_sibling
    while after is not None and after.type in ("export_statement", "ambient_declaration"):
        after = field(after, "declaration") or first(after)
    return text(field(after, "name")) == text(field(node, "name"))


class ScriptWalker(ScriptValues):
    DEFINITIONS = (
        *(*FUNCTIONS, "function_declaration", "generator_function_declaration", "class"),
        *("class_declaration", "abstract_class_declaration", "method_definition", *_TYPES),
        *("type_alias_declaration", "function_signature", "method_signature"),
        "abstract_method_signature",
    )

    def _symbol(self, node: Node, name: str, kind: str, under: str = "") -> Expr:
        whole = _statement(node)
        return self.define(node, name, kind, doc=comment_above(whole), whole=whole, under=under)

    def _named_value(
        self, node: Node | None, name: str, under: str = "", this: Expr | None = None
    ) -> Expr:
        """Read a value that is being given a name."""
        inner = unwrapped(node)
        while inner is not None and inner.type == "as_expression":
            inner = unwrapped(first(inner))
        if inner is None:
            return f.NOTHING
        if inner.type in FUNCTIONS:
            defined = self._symbol(inner, name, "method" if this else "function", under)
            self._function(inner, defined, this)
        elif inner.type == "class":
            self._class(inner, self._symbol(inner, name, "class", under))
        elif inner.type == "object":
            self.on_object(inner, f"{self.prefix}{under}{name}." if name else self.prefix)
        else:
            self.visit(node)
        return self.value(node)

    def _function(self, node: Node, defined: Expr, this: Expr | None) -> None:
        self.made[node.id] = defined
        scope, body = defined[1], field(node, "body")
        if node.type != "arrow_function":
            own = [f.INSTANCE, defined] if scope.rpartition(".")[2][:1].isupper() else f.UNKNOWN
            self.bind("this", this or own, to=scope)
        if handed := self._handed.get(node.id):  # it is read outside, where no parameter hides it
            self.bind(f"<{scope}>", handed[1])
            handed = [f.HANDED, [f.NAME, f"<{scope}>"], handed[2]]
        with self.within(scope, None if scope in self.facts.symbols else self.prefix):
            if node.type in FUNCTIONS and (name := field(node, "name")) is not None:
                self.bind(text(name), defined)
            self._generics(node)
            listed = parts(field(node, "parameters")) or filter(None, [field(node, "parameter")])
            for place, each in enumerate(listed):
                self._parameter(each, place, [*handed, place] if handed else f.UNKNOWN)
            if (returns := field(node, "return_type")) is not None:
                self.bind(f.RETURNS, typed(returns), declared=True)
            if body is not None and body.type != "statement_block":
                self.visit(body)
                self.bind(f.RETURNS, self.value(body))
            else:
                self.inside(body)

    def _generics(self, node: Node) -> None:
        for each in parts(field(node, "type_parameters")):
            self.bind(f"::{text(field(each, 'name'))}", typed(field(each, "constraint")))

    def _parameter(self, node: Node, place: int, value: Expr) -> None:
        pattern = field(node, "pattern") or node
        if (kind := field(node, "type")) is not None:
            value = typed(kind)
        if value[0] in (f.GIVES, f.INSTANCE):
            self.bind(f"<{place}>", value)
        if pattern.type == "this":
            self.bind("this", value, declared=True)
        self.unpack(pattern, value, declared=value != f.UNKNOWN)
        self.visit(field(node, "value"))
        if any(child.type in ("accessibility_modifier", "readonly") for child in node.children):
            self.bind(f".{text(pattern)}", value, to=self.enclosing("type"), declared=True)

    def on_function_declaration(self, node: Node) -> None:
        if field(node, "body") is not None or not _overloaded(node):
            name = text(field(node, "name"))
            self.bind(name, defined := self._symbol(node, name, "function"))
            self._function(node, defined, None)

    on_generator_function_declaration = on_function_signature = on_function_declaration

    def on_arrow_function(self, node: Node) -> None:
        exported = node.parent is not None and node.parent.type == "export_statement"
        if name := text(field(node, "name")) or "default" * exported:
            self._function(node, self._symbol(node, name, "function"), None)
        else:
            self._function(node, [f.DEFINED, self.new_scope("function")], None)

    on_function_expression = on_generator_function = on_arrow_function

    def on_class_declaration(self, node: Node) -> None:
        name = text(field(node, "name"))
        defined = self._symbol(node, name or "default", "class")
        for space in ("", "::") if name else ():
            self.bind(space + name, defined)
        self._class(node, defined)

    on_abstract_class_declaration = on_class = on_class_declaration

    def _class(self, node: Node, defined: Expr) -> None:
        self.made[node.id] = defined
        for part in parts(node):
            if part.type == "class_heritage" and (base := first(part)) is not None:
                self.bind(f.BASES, self.value(field(base, "value") or base), to=defined[1])
            if part.type in ("class_heritage", "decorator"):
                self.visit(part)
        with self.within(defined[1]):
            self._generics(node)
            self.bind("this", [f.INSTANCE, defined])
            self.inside(field(node, "body"))

    def on_interface_declaration(self, node: Node) -> None:
        name, kind = text(field(node, "name")), _TYPES.get(node.type, "type")
        self.bind(f"::{name}", defined := self._symbol(node, name, kind))
        with self.within(defined[1]):
            self._generics(node)
            for clause in (part for part in parts(node) if part.type == "extends_type_clause"):
                for base in parts(clause):
                    self.bind(f.BASES, named(base))
            self._shape(field(node, "body") or field(node, "value"))

    on_enum_declaration = on_type_alias_declaration = on_interface_declaration

    def _shape(self, node: Node | None) -> None:
        if node is not None and node.type == "intersection_type":
            for part in parts(node):
                self._shape(part)
        elif node is not None and node.type in ("interface_body", "object_type"):
            self.inside(node)
        else:
            self.bind(f.BASES, typed(node))

    def on_call_signature(self, node: Node) -> None:
        self.bind(f.BASES, typed(node))

    def on_type_annotation(self, node: Node) -> None:
        """The members of a type without a name are no symbols."""

    on_object_type = on_type_annotation

    def on_method_definition(self, node: Node) -> None:
        name, body = key_of(field(node, "name")), field(node, "body")
        if body is None and _overloaded(node):
            return
        defined = self._symbol(node, name, "method" if body else "signature")
        words = {child.type for child in node.children}
        if "set" not in words:
            member = f".static {name}" if "static" in words else f".{name}"
            self.bind(member, [f.CALL, defined] if "get" in words else defined, declared=True)
        own: Expr = [f.DEFINED, self.scope]
        self._function(node, defined, own if "static" in words else [f.INSTANCE, own])

    on_method_signature = on_abstract_method_signature = on_method_definition

    def on_field_definition(self, node: Node) -> None:
        name, kind = key_of(field(node, "name") or field(node, "property")), field(node, "type")
        value = self._named_value(field(node, "value"), name, this=[f.NAME, "this"])
        if kind is not None and value[0] != f.DEFINED:
            self.bind(f".{name}", typed(kind), declared=True)
        else:
            self.bind(f".{name}", value)

    on_public_field_definition = on_property_signature = on_field_definition

    def on_object(self, node: Node, prefix: str | None = None) -> None:
        self.made[node.id] = own = [f.DEFINED, self.new_scope("object")]
        with self.within(own[1], prefix):
            for part in parts(node):
                if part.type == "pair":
                    name = key_of(field(part, "key"))
                    value = self._named_value(field(part, "value"), name, this=own)
                    if value != f.UNKNOWN:
                        self.bind(f".{name}", value)
                elif part.type == "shorthand_property_identifier":
                    self.bind(f".{text(part)}", self.value(part))
                else:
                    self.visit(part)

    def on_internal_module(self, node: Node) -> None:
        name, scope = key_of(field(node, "name")), self.new_scope("object")
        self.bind(name, [f.DEFINED, scope])
        with self.within(scope, f"{self.prefix}{name}."):
            self.inside(field(node, "body"))

    on_module = on_internal_module

    def on_variable_declarator(self, node: Node) -> None:
        pattern, kind = field(node, "name"), field(node, "type")
        name = text(pattern) if pattern is not None and pattern.type == "identifier" else ""
        value = self._named_value(field(node, "value"), name)
        hoisted = node.parent is not None and node.parent.type == "variable_declaration"
        to = self.enclosing("function") if hoisted else None
        if value[0] != f.DEFINED and typed(kind) != f.UNKNOWN:
            self.unpack(pattern, typed(kind), to, declared=True)
        else:
            self.unpack(pattern, value, to)

    def on_assignment_expression(self, node: Node) -> None:
        left, right = field(node, "left"), field(node, "right")
        target = self.value(left)
        if target == EXPORTS:
            own = unwrapped(right)
            name = "" if own and own.type == "object" else text(field(own, "name")) or "default"
            self.bind(f.WHOLE, self._named_value(right, name), to="")
        elif target[0] == f.MEMBER:
            owner, name = target[1], target[2][1:]
            under = "".join(text(field(left, "object")).split()).removesuffix(".prototype")
            if owner in (EXPORTS, [f.NAME, "this"]) or not under.replace(".", "").isidentifier():
                under = ""
            if name == "prototype":
                self.later.append((self.scope, owner, f.BASES, self._named_value(right, under)))
                return
            this = [f.INSTANCE, owner[1]] if owner[-1] == ".prototype" else owner
            value = self._named_value(right, name, under and f"{under}.", this)
            self.later.append((self.scope, owner, target[2], value))
            self.visit(left)
        elif target[0] == f.NAME:
            value, scope = self._named_value(right, target[1]), self.scope
            while scope and target[1] not in self.facts.scopes[scope].names:
                scope = self.facts.scopes[scope].parent
            self.bind(target[1], value, to=scope)
        else:
            self.inside(node)

    def on_statement_block(self, node: Node) -> None:
        with self.within(self.new_scope("block")):
            self.unpack(field(node, "parameter"), f.UNKNOWN)
            if node.type == "for_in_statement":
                each = [f.EACH, self.value(field(node, "right"))]
                of = text(field(node, "operator")) == "of"
                self.unpack(field(node, "left"), each if of else f.UNKNOWN)
            self.inside(node)

    on_for_statement = on_for_in_statement = on_catch_clause = on_statement_block

    def on_return_statement(self, node: Node) -> None:
        self.inside(node)
        if first(node) is not None:
            self.bind(f.RETURNS, self.value(first(node)), to=self.enclosing("function"))

    def on_call_expression(self, node: Node) -> None:
        self.visit(function := field(node, "function") or field(node, "constructor"))
        for place, argument in enumerate(parts(field(node, "arguments"))):
            if argument.type in FUNCTIONS:
                self._handed[argument.id] = [f.HANDED, self.value(function), place]
        self.visit(field(node, "arguments"))
        if (module := self.required(node)) is not None:
            self.imports(module)
        elif function is not None:
            callee = self.value(function)
            if callee[0] == f.SUPER:
                callee = [f.MEMBER, callee, ".constructor"]
            self.call(callee, function)

    on_new_expression = on_call_expression

    def on_jsx_opening_element(self, node: Node) -> None:
        name = field(node, "name")
        if name is not None and not text(name).islower():
            self.call(self.value(name), name)
        self.inside(node)

    on_jsx_self_closing_element = on_jsx_opening_element
