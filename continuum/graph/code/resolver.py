"""Works out which symbol each call reaches, from scopes, imports and declared types alone."""

from collections.abc import Iterator

from continuum.graph.code import facts as f
from continuum.graph.code.facts import Binding, Call, Expr
from continuum.graph.code.names import Holder, Lack, Meaning, Names, Place, holding, method_result

_DEEPEST = 60
_HOLDERS = (f.MANY, f.MAPPING, f.MAYBE, f.GIVES, f.TUPLE)
_CONSTRUCTORS = {"python": ".__init__", "script": ".constructor"}
_DERIVED = (".clone", ".to_owned", ".default")  # a Rust type has these without any source


class Resolver(Names):
    _depth = 0

    def meaning(self, path: str, scope: str, expression: Expr) -> Meaning:
        if self._depth >= _DEEPEST:
            return Lack.UNKNOWN
        self._depth += 1
        try:
            return self._meaning(path, scope, *expression)
        finally:
            self._depth -= 1

    def _meaning(self, path: str, scope: str, operator: str, *rest: Expr | str | int) -> Meaning:
        match operator, rest:
            case f.NAME, [str(name)]:
                found = self.lookup(path, scope, name)
                # Where values and types have separate names, an export or import is only one.
                lacking = found is Lack.MISSING and self.language in ("python", "go")
                return Lack.UNKNOWN if lacking else found
            case f.DEFINED, [str(name)]:
                return Place(path, name)
            case f.MODULE, [str(name)]:
                return self.module(path, scope, name)
            case f.MEMBER, [[f.SUPER, list(own)], str(name)]:
                kind = self.meaning(path, scope, own)
                found = self.member(kind, name, inherited=True) if isinstance(kind, Place) else kind
                return found if isinstance(found, Place) else Lack.UNKNOWN
            case f.MEMBER, [list(owner), str(name)]:
                return self._member(self.meaning(path, scope, owner), name)
            case f.ITEM, [list(whole), int(place)]:
                return self._item(self.meaning(path, scope, whole), place)
            case f.HANDED, [list(callee), int(argument), int(place)]:
                return self._handed(self.meaning(path, scope, callee), argument, place)
            case _ if operator in _HOLDERS:
                items = (self.meaning(path, scope, x) for x in rest if isinstance(x, list))
                return holding(operator, *items)
            case _, [list(operand)]:
                found = self._apply(operator, self.meaning(path, scope, operand))
                return Lack.UNKNOWN if found is Lack.MISSING else found
        return Lack.MISSING if [operator] == f.NOTHING else Lack.UNKNOWN

    def _handed(self, callee: Meaning, argument: int, place: int) -> Meaning:
        """What a function declares that it passes to a callback."""
        if isinstance(callee, Place) and self._kind(callee) == "type":
            callee = self.member(callee, ".constructor")
        if not isinstance(callee, Place):
            return Lack.UNKNOWN
        callback = self._container(self.bound(callee.path, callee.scope, f"<{argument}>"))
        if callback is None or callback.kind != f.GIVES or place + 1 >= len(callback.items):
            return Lack.UNKNOWN
        return callback.items[place + 1]

    def _kind(self, place: Place) -> str:
        return self.project.scope(place.path, place.scope).kind

    def _whole(self, meaning: Meaning) -> Meaning:
        """What a CommonJS module stands for."""
        for _ in range(4):
            if self.language != "script" or not isinstance(meaning, Place) or meaning.scope:
                break
            meaning = self.bound(meaning.path, "", f.WHOLE)
        return meaning

    def _container(self, meaning: Meaning) -> Holder | None:
        line = self.line(meaning) if isinstance(meaning, Place) and meaning.scope else [meaning]
        return next((each for each in line if isinstance(each, Holder)), None)

    def _member(self, owner: Meaning, name: str) -> Meaning:
        if isinstance(owner, Place):
            if (found := self.member(owner, name)) is not Lack.MISSING:
                return found
            if self.language == "script" and (given := self._script_member(owner, name)):
                return given
            if self.is_module(owner):
                return Lack.MISSING
            if self.language == "rust" and name in _DERIVED:
                return holding(f.GIVES, Place(owner.path, owner.scope, True))
        if (holder := self._container(owner)) is None:
            return Lack.UNKNOWN
        return holding(f.GIVES, method_result(holder, name[1:], rust=self.language == "rust"))

    def _script_member(self, owner: Place, name: str) -> Meaning | None:
        if name == ".default" and not owner.scope:
            whole = self._whole(owner)
            return owner if whole is Lack.MISSING else whole
        if name == ".prototype":
            return self._apply(f.INSTANCE, owner)
        whole = self._whole(owner)
        if isinstance(whole, Place) and not whole.instance and self._kind(whole) == "function":
            if name == ".bind":
                return holding(f.GIVES, whole)
            return whole if name in (".call", ".apply") else None
        return None

    def _item(self, whole: Meaning, place: int) -> Meaning:
        if isinstance(whole, Place) and self.language == "rust":
            return self._member(whole, f"..{place}")
        holder = self._container(whole)
        if holder is not None and holder.kind == f.TUPLE and place < len(holder.items):
            return holder.items[place]
        return holder.items[0] if holder is not None and holder.kind == f.MANY else Lack.UNKNOWN

    def _apply(self, operator: str, operand: Meaning) -> Meaning:
        operand = self._whole(operand)
        if operator == f.INSTANCE:
            if isinstance(operand, Place) and operand.scope:
                return Place(operand.path, operand.scope, True)
            return operand if isinstance(operand, Holder) else Lack.UNKNOWN
        if isinstance(operand, Place) and not operand.instance:
            kind = self._kind(operand)
            if operator == f.CALL and kind == "function":
                return self.bound(operand.path, operand.scope, f.RETURNS)
            if operator == f.CALL and kind == "type":
                return Place(operand.path, operand.scope, True)
            return operand if operator == f.INDEX and kind != "object" else Lack.UNKNOWN  # generics
        if isinstance(operand, Place) and self.language == "python" and operator != f.EACH:
            method = self.member(operand, ".__call__" if operator == f.CALL else ".__getitem__")
            if isinstance(method, Place) and not method.instance:
                return self._apply(f.CALL, method)
        kinds = {f.CALL: (f.GIVES,), f.EACH: (f.MANY,), f.INDEX: (f.MANY, f.MAPPING, f.MAYBE)}
        holder = self._container(operand)
        return (
            holder.items[0] if holder and holder.kind in kinds.get(operator, ()) else Lack.UNKNOWN
        )

    def targets(self, path: str, call: Call) -> Iterator[Place]:
        """The symbol that a call names and, for a class, its constructor. None if unsure."""
        found = self._whole(self.meaning(path, call.scope, call.callee))
        if isinstance(found, Place) and found.instance and self.language == "python":
            found = self.member(found, ".__call__")
        if not self._is_symbol(found):
            return
        assert isinstance(found, Place)
        yield found
        if self._kind(found) == "type" and self.language in _CONSTRUCTORS:
            constructor = self.member(found, _CONSTRUCTORS[self.language])
            if isinstance(constructor, Place) and self._is_symbol(constructor):
                yield constructor

    def _is_symbol(self, found: Meaning) -> bool:
        if not isinstance(found, Place) or found.instance:
            return False
        return self._kind(found) != "file" and found.scope in self.project.facts(found.path).symbols

    def imported(self, path: str, statement: Binding) -> str | None:
        """A file of the innermost module that an import names."""
        expression = statement.value
        while True:
            found = self.meaning(path, statement.scope, expression)
            if isinstance(found, Place) and self.is_module(found):
                return None if found.path.endswith("/") else found.path
            if expression[0] != f.MEMBER:
                return None
            expression = expression[1]
