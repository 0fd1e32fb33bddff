"""Rust's paths, types and expressions as `Expr`s. A field's name starts with `..`."""

from tree_sitter import Node

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Expr
from continuum.graph.code.walker import field, first, parts, text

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
