"""What a name can mean in a project, following scopes and imports."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from posixpath import dirname, join

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Expr
from continuum.graph.code.project import Project

# What an expression can turn out to be, and what the languages' own containers do.


class Lack(Enum):
    UNKNOWN = "it could be anything"
    MISSING = "there is no such name here, so the search may go on"


@dataclass(frozen=True, slots=True)
class Place:
    """A scope of a file: a function, type, module or object. Or an `instance` of that type."""

    path: str
    scope: str
    instance: bool = False


@dataclass(frozen=True, slots=True)
class Holder:
    """A container, whose `kind` is the operator that makes it."""

    kind: str
    items: "tuple[Meaning, ...]"


Meaning = Lack | Place | Holder

_ONE_OF_MANY = {"pop", "popleft", "shift", "at", "find", "__enter__", "__aenter__"}
_SAME_MANY = {
    *("iter", "iter_mut", "into_iter", "rev", "skip", "take", "cloned", "copied", "peekable"),
    *("drain", "clone", "to_vec", "as_slice", "copy", "slice", "filter", "values", "sort"),
}
_MAYBE_OF_MANY = {"pop", "first", "last", "next", "get", "get_mut", "last_mut", "peek", "find"}
_UNWRAPS = {
    *("unwrap", "expect", "unwrap_or", "unwrap_or_else", "unwrap_or_default"),
    *("borrow", "borrow_mut", "get", "get_mut", "into_inner"),
}
_SAME_MAYBE = {
    *("as_ref", "as_mut", "as_deref", "ok", "ok_or", "ok_or_else", "map_err", "take", "clone"),
    *("cloned", "copied", "lock", "read", "write", "context", "with_context"),
}


def holding(kind: str, *items: Meaning) -> Holder:
    return Holder(kind, items)


def method_result(holder: Holder, name: str, *, rust: bool) -> Meaning:
    """What a built-in method of a container gives."""
    if holder.kind in (f.TUPLE, f.GIVES):
        return Lack.UNKNOWN
    item = holder.items[0]
    one = holding(f.MAYBE, item) if rust else item
    if holder.kind == f.MAYBE:
        return item if name in _UNWRAPS else holder if name in _SAME_MAYBE else Lack.UNKNOWN
    if holder.kind == f.MANY and name in (_MAYBE_OF_MANY if rust else _ONE_OF_MANY):
        return one
    if holder.kind == f.MANY and name in _SAME_MANY:
        return holder
    if name in ("enumerate", "items", "entries", "iter", "iter_mut"):
        return holding(f.MANY, holding(f.TUPLE, Lack.UNKNOWN, item))
    if holder.kind == f.MAPPING and name in ("get", "get_mut", "pop", "remove", "setdefault"):
        return one
    return holding(f.MANY, item) if name in ("values", "values_mut") else Lack.UNKNOWN


def agreed(meanings: list[Meaning]) -> Meaning:
    """A name that may be either of two things is unknown: it is never guessed."""
    found = {meaning for meaning in meanings if meaning is not Lack.MISSING}
    return found.pop() if len(found) == 1 else Lack.UNKNOWN if found else Lack.MISSING


# Looks names up: outwards through scopes, across modules, and along the bases of types.

_MOST_BINDINGS = 24
_FILES_SEARCHED = 200


class Names(ABC):
    """Imports never cross languages, so one `language` holds for all that a file reaches."""

    def __init__(self, project: Project, language: str) -> None:
        self.project = project
        self.language = "script" if language.endswith("script") else language
        self._known: dict[tuple[str, str, str], Meaning] = {}
        self._lines: dict[Place, list[Meaning]] = {}
        self._listed: dict[tuple[str, str, str], list[Meaning]] = {}

    @abstractmethod
    def meaning(self, path: str, scope: str, expression: Expr) -> Meaning: ...

    def bound(self, path: str, scope: str, name: str) -> Meaning:
        """What one scope itself says of a name."""
        key = (path, scope, name)
        if (known := self._known.get(key)) is None:
            bindings = self.project.bindings(*key)
            if not bindings:
                return Lack.MISSING
            self._known[key] = Lack.MISSING  # a name that leads back to itself adds nothing
            chosen = [each for each in bindings if each.declared] or bindings
            known = Lack.UNKNOWN
            if len(chosen) <= _MOST_BINDINGS:
                known = agreed([self.meaning(path, each.scope, each.value) for each in chosen])
            if known is Lack.MISSING and all(each.value == f.NOTHING for each in chosen):
                known = Lack.UNKNOWN
            self._known[key] = known
        return known

    def listed(self, path: str, scope: str, name: str) -> list[Meaning]:
        """Each binding of a name that stands for several things, such as the bases."""
        key = (path, scope, name)
        if key not in self._listed:
            # Each one may be reached through those before it.
            found = self._listed[key] = []
            for each in self.project.bindings(*key):
                found.append(self.meaning(path, each.scope, each.value))
        return self._listed[key]

    def lookup(self, path: str, scope: str, name: str) -> Meaning:
        if (
            self.language == "python"
            and (own := self.bound(path, scope, f".{name}")) is not Lack.MISSING
        ):
            return own  # a class body sees its own members, and its methods do not
        while scope:
            if (found := self._declared(path, scope, name, set())) is not Lack.MISSING:
                return found
            here = self.project.scope(path, scope)
            if here.kind == "module":
                return self._global(path, name)
            scope = here.parent
        found = self._in_module(Place(path, ""), name, set())
        return self._global(path, name) if found is Lack.MISSING else found

    def _global(self, path: str, name: str) -> Meaning:
        if self.language != "rust":
            return Lack.MISSING
        if name.endswith("!"):
            return agreed(
                [self.bound(each, "", name) for each in self.project.find(f"macro {name}")]
            )
        crate = self.project.layout.crate(name.removeprefix("::"), self.project.find)
        return Place(crate[0], "") if crate and name.startswith("::") else Lack.MISSING

    def _declared(self, path: str, scope: str, name: str, seen: set[Place]) -> Meaning:
        found = self.bound(path, scope, name)
        if found is not Lack.MISSING or (self.language == "python" and name.startswith("_")):
            return found
        for star in self.listed(path, scope, f.STARS)[::-1]:
            if isinstance(star, Place) and star not in seen and len(seen) < _FILES_SEARCHED:
                seen.add(star)
                if self.is_module(star):
                    found = self._in_module(star, name, seen)
                else:  # the variants of an enum
                    found = self.bound(star.path, star.scope, f".{name}")
                if found is not Lack.MISSING:
                    break
        return found

    def is_module(self, place: Place) -> bool:
        return not place.scope or self.project.scope(place.path, place.scope).kind == "module"

    def _in_module(self, module: Place, name: str, seen: set[Place]) -> Meaning:
        if self.language != "go":
            return self._declared(module.path, module.scope, name, seen)
        # A name declared in several files is for different platforms: only a file's own is sure.
        if (own := self.bound(module.path, "", name)) is not Lack.MISSING and not module.instance:
            return own
        files = self.project.find(f"go {dirname(module.path)}")
        found = agreed([self.bound(p, "", name) for p in files if not p.endswith("_test.go")])
        if found is Lack.MISSING and module.path.endswith("_test.go"):
            return agreed([self.bound(path, "", name) for path in files])
        return found

    def module(self, path: str, scope: str, name: str) -> Meaning:
        layout, find = self.project.layout, self.project.find
        if self.language == "rust":
            return self._rust_module(Place(path, scope), name)
        if self.language == "go":
            files = layout.go(name, find)
        else:
            files = (layout.python if self.language == "python" else layout.script)(
                path, name, find
            )
        return Place(files[0], "", self.language == "go") if files else Lack.UNKNOWN

    def _rust_module(self, here: Place, name: str) -> Meaning:
        layout, find = self.project.layout, self.project.find
        if name.startswith("mod "):
            files = layout.rust_child(here.path, name[4:], find)
            return Place(files[0], "") if files else Lack.UNKNOWN
        here = self._module_around(here.path, here.scope)
        for step in name.split("::"):
            while step != "self":
                if here.scope:
                    outer = self.project.scope(here.path, here.scope).parent
                    here = self._module_around(here.path, outer)
                elif files := layout.rust_parent(here.path, find):
                    here = Place(files[0], "")
                else:
                    break
                if step == "super":
                    break
        return here

    def _module_around(self, path: str, scope: str) -> Place:
        while not self.is_module(Place(path, scope)):
            scope = self.project.scope(path, scope).parent
        return Place(path, scope)

    def member(self, owner: Place, name: str, *, inherited: bool = False) -> Meaning:
        if self.language != "script" and self.is_module(owner):
            return self._exported(owner, name[1:])
        for each in self.line(owner)[inherited:]:
            if not isinstance(each, Place):
                continue
            if (found := self._own_member(each, name, owner.instance)) is not Lack.MISSING:
                return found
        return Lack.MISSING

    def _exported(self, module: Place, name: str) -> Meaning:
        path = module.path
        found = Lack.MISSING if path.endswith("/") else self._in_module(module, name, set())
        package = path.endswith(("/", "__init__.py", "__init__.pyi"))
        if package and found is Lack.MISSING:
            files = self.project.layout.python_at(
                join(dirname(path).strip("/"), name), self.project.find
            )
            found = Place(files[0], "") if files else found
        return found

    def _own_member(self, place: Place, name: str, instance: bool) -> Meaning:
        path, scope = place.path, place.scope
        found: Meaning = Lack.MISSING
        if self.language == "script" and not instance:
            found = self.bound(path, scope, f".static {name[1:]}")
        if found is Lack.MISSING:
            found = self.bound(path, scope, name)
        if found is Lack.MISSING and self.language == "go":
            return self._in_module(Place(path, ""), scope + name, set())
        if found is Lack.MISSING and self.language == "rust" and not name.startswith(".."):
            impls = list(self.impls(place))
            inherent = [x for x in impls if not self.project.bindings(x.path, x.scope, f.BASES)]
            found = agreed([self.bound(x.path, x.scope, name) for x in inherent])
            if found is Lack.MISSING:
                return agreed([self.bound(x.path, x.scope, name) for x in impls])
        return found

    def impls(self, kind: Place) -> Iterator[Place]:
        key = f"impl {kind.scope.rpartition('.')[2].partition('#')[0]}"
        for path in self.project.find(key):
            for impl in self.listed(path, "", key):
                if isinstance(impl, Place):
                    target = self.bound(path, impl.scope, f.TARGET)
                    if target == Place(kind.path, kind.scope):
                        yield impl

    def line(self, owner: Place) -> list[Meaning]:
        """A type and then its bases, each after all that derive from it."""
        kind = Place(owner.path, owner.scope)
        if kind not in self._lines:
            self._lines[kind] = [kind]
            found: list[Meaning] = []
            for base in self._bases(kind):
                found += self.line(base) if isinstance(base, Place) else [base]
            last = list(dict.fromkeys(reversed(found)))[::-1]
            self._lines[kind] = [kind, *(each for each in last if each != kind)]
        return self._lines[kind]

    def _bases(self, kind: Place) -> list[Meaning]:
        bases = list(self.listed(kind.path, kind.scope, f.BASES))
        if self.language == "script" and not kind.scope:
            bases += self.listed(kind.path, "", f.WHOLE)
        if self.language == "rust":
            for impl in self.impls(kind):
                bases += self.listed(impl.path, impl.scope, f.BASES)
                bases.append(self.bound(impl.path, impl.scope, ".::Target"))
        return [base for base in bases if isinstance(base, Place | Holder)]
