"""TypeScript's types as `Expr`s."""

from tree_sitter import Node

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Expr
from continuum.graph.code.walker import field, first, parts, text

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
