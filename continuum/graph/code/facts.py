"""What one file says, in a form that is the same for every language.

An expression is a list that starts with one of the operators below. A name that starts with `.`
is a member of its scope, and one with `::` is a type, where types have names of their own.
"""

from typing import Any

import msgspec

Expr = list[Any]

NAME = "n"  # name: look it up from the scope outwards
MEMBER = "a"  # expression, name
CALL = "c"  # expression: what calling it gives
INSTANCE = "i"  # expression: a value of that type
DEFINED = "d"  # the id of a scope of this file
MODULE = "m"  # what an import names
SUPER = "s"  # expression: the bases of that type
MANY = "l"  # expression: a collection of these
MAPPING = "k"  # expression: a mapping to these
MAYBE = "w"  # expression: an option, result or cell that holds one
GIVES = (
    "f"  # expression: something that is no symbol, and gives this when called; then its parameters
)
TUPLE = "T"  # expressions
EACH = "e"  # expression: what iterating over it gives
INDEX = "x"  # expression: what indexing or unwrapping it gives
ITEM = "t"  # expression, position
HANDED = "h"  # callee, position of a callback among its arguments, position of a parameter of that

UNKNOWN: Expr = ["?"]
NOTHING: Expr = ["0"]  # such as None, which does not change what else a name may be

BASES = "<bases>"
RETURNS = "<returns>"
STARS = "<stars>"  # modules whose names are all imported
TARGET = "<for>"  # the type that a Rust `impl` is for
WHOLE = "<whole>"  # what a file assigns to `module.exports`


class Binding(msgspec.Struct, array_like=True, frozen=True):
    """`value` is read in `scope`. A `declared` binding outranks assignments."""

    scope: str
    value: Expr
    declared: bool = False


class Scope(msgspec.Struct, array_like=True):
    """`kind` is file, module, type, impl, object, function or block. The file's id is empty."""

    parent: str
    kind: str
    names: dict[str, list[Binding]] = {}


class Symbol(msgspec.Struct, array_like=True, frozen=True):
    """`id` is its qualified name, with `#2` for a second of that name, and also its scope's id.

    `text` is a hash of its source without its name, so that a renamed symbol keeps it.
    """

    id: str
    name: str
    label: str
    kind: str
    parent: str
    line: int
    end_line: int
    text: str
    signature: str
    doc: str


class Call(msgspec.Struct, array_like=True, frozen=True):
    caller: str
    scope: str
    callee: Expr
    text: str


class Facts(msgspec.Struct, array_like=True):
    """`provides` are keys under which other files can find this one."""

    symbols: dict[str, Symbol] = {}
    scopes: dict[str, Scope] = {}
    calls: list[Call] = []
    imports: list[Binding] = []
    provides: list[str] = []
    doc: str = ""
    problem: str = ""
