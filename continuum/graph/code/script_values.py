"""JavaScript's expressions, patterns, imports and exports, and TypeScript's types, as `Expr`s."""

from tree_sitter import Node

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Expr, Facts
from continuum.graph.code.walker import Walker, field, first, parts, text

# TypeScript's types as `Expr`s.

_WRAPPERS = {"Promise", "PromiseLike", "Readonly", "Partial", "Required", "NonNullable", "Awaited"}
_COLLECTIONS = {"Array", "ReadonlyArray", "Set", "ReadonlySet", "Iterable", "AsyncIterable"}
_MAPPINGS = {"Map", "ReadonlyMap", "WeakMap", "Record"}


def named(node: Node | None) -> Expr:
    match node and node.type:
        case "type_identifier":
            return [f.NAME, f"::{text(node)}"]
        case "generic_type":
            return named(field(node, "name"))
        case "nested_type_identifier":
            top, *steps = text(field(node, "module")).split(".")
            found: Expr = [f.NAME, top]
            for name in [*steps, f"::{text(field(node, 'name'))}"]:
                found = [f.MEMBER, found, f".{name}"]
            return found
    return f.UNKNOWN


def typed(node: Node | None) -> Expr:
    """A value of the type."""
    match node and node.type:
        case "type_annotation" | "parenthesized_type" | "readonly_type" | "constraint":
            return typed(first(node))
        case "union_type":
            some = [each for each in map(typed, parts(node)) if each != f.NOTHING]
            return some[0] if len(some) == 1 else f.UNKNOWN if some else f.NOTHING
        case "literal_type" | "predefined_type" if text(node) in ("null", "undefined", "void"):
            return f.NOTHING
        case "array_type":
            return [f.MANY, typed(first(node))]
        case "tuple_type":
            return [f.TUPLE, *map(typed, parts(node))]
        case "function_type" | "call_signature":
            given = [
                p for p in parts(field(node, "parameters")) if text(field(p, "pattern")) != "this"
            ]
            return [
                f.GIVES,
                typed(field(node, "return_type")),
                *(typed(field(p, "type")) for p in given),
            ]
        case "this_type":
            return [f.NAME, "this"]
        case "generic_type" if given := parts(field(node, "type_arguments")):
            name = text(field(node, "name"))
            if name in _WRAPPERS:
                return typed(given[0])
            if name in _COLLECTIONS or name in _MAPPINGS:
                return [f.MAPPING if name in _MAPPINGS else f.MANY, typed(given[-1])]
    found = named(node)
    return f.UNKNOWN if found == f.UNKNOWN else [f.INSTANCE, found]


# JavaScript's expressions, patterns, imports and exports. Exports are members of the file.

FUNCTIONS = {"function_expression", "generator_function", "arrow_function"}
EXPORTS: Expr = [f.DEFINED, ""]
_TRANSPARENT = {"parenthesized_expression", "non_null_expression", "satisfies_expression"}


def key_of(node: Node | None) -> str:
    return "".join(text(node).strip("'\"`").split())


def unwrapped(node: Node | None) -> Node | None:
    while node is not None and node.type in _TRANSPARENT:
        node = first(node)
    return node


class ScriptValues(Walker):
    def read(self, root: Node) -> Facts:
        self.made: dict[int, Expr] = {}  # the functions, classes and objects read so far
        self._handed: dict[int, Expr] = {}  # the calls that callbacks are arguments of
        self.later: list[tuple[str, Expr, str, Expr]] = []  # scope, object, member, value
        super().read(root)
        for scope, target, name, value in self.later:
            self.scope = scope
            if (home := self._home(target, self.scope, 8)) is not None:
                self.bind(name, value, to=home)
        return self.facts

    def _home(self, target: Expr, scope: str, steps: int) -> str | None:
        """The scope of this file that takes the members which are assigned to `target`."""
        if target[0] == f.DEFINED:
            return str(target[1])
        if target[0] == f.INSTANCE or (target[0] == f.MEMBER and target[2] == ".prototype"):
            return self._home(target[1], scope, steps)
        while target[0] == f.NAME and steps:
            names = self.facts.scopes[scope].names
            if bindings := [b for b in names.get(target[1], ()) if b.value != f.NOTHING]:
                if len(bindings) > 1:
                    return None
                home = self._home(bindings[0].value, bindings[0].scope, steps - 1)
                if home is None and not scope:  # such as the result of `Object.create`
                    home = self.new_scope("object")
                    self.facts.scopes[home].names[f.BASES] = bindings
                    names[target[1]] = [f.Binding("", [f.DEFINED, home])]
                return home
            if not scope:
                break
            scope = self.facts.scopes[scope].parent
        return None

    def value(self, node: Node | None) -> Expr:
        """For a function, class or object, this is known once it has been visited."""
        if (node := unwrapped(node)) is None:
            return f.UNKNOWN
        match node.type:
            case "identifier" | "this" | "shorthand_property_identifier":
                return EXPORTS if text(node) == "exports" else [f.NAME, text(node)]
            case "super":
                return [f.SUPER, [f.NAME, "this"]]
            case "member_expression":
                whole, name = self.value(field(node, "object")), text(field(node, "property"))
                exported = whole == [f.NAME, "module"] and name == "exports"
                return EXPORTS if exported else [f.MEMBER, whole, f".{name}"]
            case "call_expression":
                return self.required(node) or [f.CALL, self.value(field(node, "function"))]
            case "new_expression":
                return [f.INSTANCE, self.value(field(node, "constructor"))]
            case "await_expression":
                return self.value(first(node))
            case "as_expression":
                kind = typed(parts(node)[-1]) if len(parts(node)) > 1 else f.UNKNOWN
                return self.value(first(node)) if kind == f.UNKNOWN else kind
            case "assignment_expression":
                return self.value(field(node, "right"))
            case "subscript_expression":
                return [f.INDEX, self.value(field(node, "object"))]
            case "null" | "undefined":
                return f.NOTHING
        return self.made.get(node.id, f.UNKNOWN)

    def required(self, call: Node) -> Expr | None:
        function, argument = field(call, "function"), first(field(call, "arguments"))
        if function is None or argument is None or argument.type != "string":
            return None
        if function.type == "import" or (
            function.type == "identifier" and text(function) == "require"
        ):
            return [f.MODULE, text(argument)[1:-1]]
        return None

    def unpack(
        self, pattern: Node | None, value: Expr, to: str | None = None, *, declared: bool = False
    ) -> None:
        match pattern and pattern.type:
            case "identifier" | "shorthand_property_identifier_pattern":
                self.bind(text(pattern), value, to=to, declared=declared)
            case "assignment_pattern" | "object_assignment_pattern":
                self.unpack(field(pattern, "left"), value, to, declared=declared)
                self.visit(field(pattern, "right"))
            case "rest_pattern":
                self.unpack(first(pattern), value if declared else f.UNKNOWN, to)
            case "array_pattern":
                gaps = ",," in "".join(text(pattern).replace("[", ",").split())
                for place, part in enumerate(parts(pattern)):
                    self.unpack(part, f.UNKNOWN if gaps else [f.ITEM, value, place], to)
            case "object_pattern":
                for part in parts(pattern):
                    name = key_of(field(part, "key") or field(part, "left") or part)
                    self.unpack(field(part, "value") or part, [f.MEMBER, value, f".{name}"], to)

    def _both(self, name: str, module: Expr | None, original: str, *, export: bool = False) -> None:
        """Bind a name as a value and as a type, since an import or export may be either."""
        for space in ("", "::"):
            value = (
                [f.MEMBER, module, f".{space}{original}"] if module else [f.NAME, space + original]
            )
            self.bind(f"{'.' * export}{space}{name}", value)

    def on_import_statement(self, node: Node) -> None:
        clause = first(node)
        module = [f.MODULE, text(field(node, "source") or field(clause, "source"))[1:-1]]
        self.imports(module)
        if clause is not None and clause.type == "import_require_clause":
            self.bind(text(first(clause)), module)
        for part in parts(clause) if clause is not None and clause.type == "import_clause" else ():
            if part.type == "identifier":
                self._both(text(part), module, "default")
            elif part.type == "namespace_import":
                self.bind(text(first(part)), module)
            else:
                for each in parts(part):
                    name = key_of(field(each, "name"))
                    self._both(text(field(each, "alias")) or name, module, name)

    def on_export_statement(self, node: Node) -> None:
        source, declaration = field(node, "source"), field(node, "declaration")
        module = None if source is None else [f.MODULE, text(source)[1:-1]]
        words = {child.type: child for child in node.children}
        self.inside(node)
        if module is not None:
            self.imports(module)
        if "namespace_export" in words and module is not None:
            self.bind(f".{text(first(words['namespace_export']))}", module)
        elif "*" in words and module is not None:
            self.bind(f.BASES, module)
        for each in parts(words.get("export_clause")):
            name = key_of(field(each, "name"))
            self._both(key_of(field(each, "alias")) or name, module, name, export=True)
        if declaration is not None:
            for name in _declared_names(declaration):
                self._both("default" if "default" in words else name, None, name, export=True)
        elif "default" in words or "=" in words:
            value = self.value(field(node, "value") or first(node))
            self.bind(".default" if "default" in words else f.WHOLE, value)
            if value[0] == f.NAME:
                self.bind(".::default", [f.NAME, f"::{value[1]}"])


def _declared_names(node: Node | None) -> list[str]:
    if node is None:
        return []
    if node.type in ("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
        return [text(node)]
    if (name := field(node, "name") or field(node, "value") or field(node, "left")) is not None:
        return _declared_names(name)
    return [name for part in parts(node) for name in _declared_names(part)]
