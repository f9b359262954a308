"""Judges a tool's other decorators: what they supply, and whether they can be trusted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..evaluate.names import Either, Member, Names, Symbol, same_thing
from ..evaluate.scopes import Binding, ProgramPoint, Scope, own_calls
from ..model.diagnostics import Report
from ..source.nodes import Expr, Statement, callee, calls, dotted
from .candidates import Candidate

_SIGNATURE = ("__signature__", "__annotations__")
_BINDERS = ("builtins.staticmethod", "builtins.classmethod")
_MAX_CALLS_DEEP = 4


class Decorators:
    def __init__(self, names: Names, wrappers: Mapping[str, Sequence[str]]) -> None:
        self._names = names
        self._wrappers = wrappers
        self._rewriters: dict[Binding, bool] = {}

    def supplied(self, found: Candidate, report: Report) -> set[str]:
        """The parameters that the tool's decorators pass themselves. Reports the unsafe ones."""
        supplied: set[str] = set()
        if any(map(found.assigned, _SIGNATURE)):
            declared = self._declared(found.function, None)
            supplied.update(declared or ())
            if declared is None:
                report(
                    "signature-rewritten",
                    "its signature is assigned to: list under `wrappers` the parameters that "
                    f"this removes, as {found.function.dotted!r} = [...]",
                )
        for index, ((expr, point), marker) in enumerate(found.decorators):
            expr, point = self._names.expand(expr, point)
            symbol = self._names.symbol(callee(expr), point)
            name = symbol.dotted if symbol else dotted(callee(expr)) or "a decorator"
            declared = self._declared(symbol, dotted(callee(expr)))
            if declared is not None:
                supplied.update(declared)
            elif symbol and self._rewrites(symbol):
                report("signature-rewritten", _rewritten(name))
            elif isinstance(symbol, Binding) and symbol.kind == "def" and not marker:
                takes = [param["name"] for param in found.function.node["params"]]
                for wrapper, call in _wrappers(symbol, expr[0] == "call"):
                    _judge(wrapper, call, name, takes, report)
            below = (each for _, each in found.decorators[index + 1 :] if each and each.name)
            wrapped = next((each for each in below if each.returns_object), None)
            if wrapped and not marker and name not in _BINDERS:
                report(
                    "decorator-above-marker",
                    f"@{name} is given the object that @{wrapped.written} returns, not the "
                    "function, so frozen calls would pass it by: move it below",
                )
        return supplied

    def setter(self, found: Candidate, attribute: str) -> str | None:
        """A decorator of the project, below any marker, that gives `attribute` a new value."""
        for (expr, point), marker in reversed(found.decorators):
            if marker:
                break
            symbol = self._names.symbol(callee(expr), point)
            if isinstance(symbol, Binding) and symbol.kind == "def":
                assigned = (each for s in _scopes(symbol.inner) for each in s.attributes.values())
                values = (each[attribute] for each in assigned if attribute in each)
                if not all(self._is_copy(*value, (attribute,)) for value in values):
                    return symbol.dotted
        return None

    def binder(self, found: Candidate) -> str | None:
        """`staticmethod` or `classmethod`, if the function is one."""
        for (expr, point), _ in found.decorators:
            symbol = self._names.symbol(expr, point)
            if symbol and symbol.dotted in _BINDERS:
                return symbol.dotted.removeprefix("builtins.")
        return None

    def _declared(self, symbol: Symbol | None, written: str | None) -> Sequence[str] | None:
        for name, parameters in self._wrappers.items():
            if name == written or (
                symbol
                and name.rpartition(".")[2] == symbol.dotted.rpartition(".")[2]
                and (name == symbol.dotted or same_thing(self._names.named(name), symbol))
            ):
                return parameters
        return None

    def _rewrites(self, symbol: Symbol, depth: int = 0) -> bool:
        if isinstance(symbol, Either):
            return any(self._rewrites(option, depth) for option in symbol.options)
        if not isinstance(symbol, Binding):
            return False
        if symbol.kind == "assign":
            made = self._names.symbol(callee(symbol.node), symbol.point)
            return made is not None and depth < _MAX_CALLS_DEEP and self._rewrites(made, depth + 1)
        if symbol.kind not in ("def", "class"):
            return False
        if symbol not in self._rewriters:
            self._rewriters[symbol] = False
            self._rewriters[symbol] = any(
                self._scope_rewrites(scope, depth) for scope in _scopes(symbol.inner)
            )
        return self._rewriters[symbol]

    def _scope_rewrites(self, scope: Scope, depth: int) -> bool:
        if scope.kind == "class" and "__signature__" in scope.bindings:
            return True
        for point, statement in scope.statements:
            if self._changes_signature(statement, point):
                return True
            for call in own_calls(statement) if depth < _MAX_CALLS_DEEP else ():
                # Only a function that is handed the tool or its wrapper could rewrite it.
                args = [*call[2], *(value for _, value in call[3])]
                handed = (self._names.symbol(arg, point) for arg in args if arg[0] == "name")
                is_handed = any(
                    isinstance(s, Binding) and s.kind in ("param", "def", "assign") for s in handed
                )
                is_delegated = statement[0] == "return" and statement[1] is call
                if is_handed or is_delegated:
                    target = self._names.symbol(callee(call[1]), point)
                    if target and self._rewrites(target, depth + 1):
                        return True
        return False

    def _changes_signature(self, statement: Statement, point: ProgramPoint) -> bool:
        match statement:
            case ["assign", targets, value] if any(map(_is_signature, targets)):
                return not self._is_copy(value, point, _SIGNATURE)
            case ["declare" | "augment" | "del", target, *_] if _is_signature(target):
                return True
        for call in own_calls(statement):
            match call:
                case ["call", ["name", "setattr"], [_, ["const", name], value], _] if (
                    name in _SIGNATURE
                ):
                    return not self._is_copy(value, point, _SIGNATURE)
                case ["call", ["attr", target, "pop" | "update" | "clear" | "setdefault"], *_] if (
                    _is_signature(target)
                ):
                    return True
        return False

    def _is_copy(self, value: Expr, point: ProgramPoint, attributes: Sequence[str]) -> bool:
        """Whether a value is one of another function's attributes, as it is."""
        if isinstance(member := self._names.symbol(value, point), Member):
            return member.name in attributes
        value, point = self._names.expand(value, point)
        match value:
            case ["attr", _, name] | ["call", ["name", "getattr"], [_, ["const", name], *_], _]:
                return name in attributes
            case (
                ["boolean", "or", inner, _]
                | ["call", ["attr", inner, "copy"], *_]
                | ["call", ["name", "dict"], [inner], []]
                | ["dict", [[None, inner]]]
            ):
                # A name here may be the very one that is being assigned.
                return inner[0] != "name" and self._is_copy(inner, point, attributes)
            case ["call", head, [["name", _]], []]:
                return (dotted(head) or "").rpartition(".")[2] in ("signature", "getdoc")
        return False


def _scopes(scope: Scope) -> Iterator[Scope]:
    yield scope
    for each in scope.definitions:
        yield from _scopes(each.inner)


def _wrappers(decorator: Binding, is_called: bool) -> Iterator[tuple[Binding, Expr]]:
    """Each function that a decorator gives back, with each of its calls of what is decorated."""
    for scope in list(_scopes(decorator.inner))[is_called:]:
        params = scope.owner.node.get("params", []) if scope.owner else []
        returned = [statement[1] for _, statement in scope.statements if statement[0] == "return"]
        for inner in scope.definitions if params else ():
            if inner.kind == "def" and ["name", inner.name] in returned:
                made = calls(inner.node["body"])
                yield from ((inner, c) for c in made if c[1] == ["name", params[0]["name"]])


def _judge(wrapper: Binding, call: Expr, name: str, takes: list[str], report: Report) -> None:
    """Reports a wrapper that cannot be called as a function that `takes` those names would be."""
    kinds = {param["name"]: param["kind"] for param in wrapper.node["params"]}
    if list(kinds.values()) == ["*"] and takes:
        report("unreachable-tool", f"the wrapper of @{name} takes no keywords: add `**kwargs`")
    elif not (wrapper.node["decorators"] or {"*", "**"} & set(kinds.values())):
        if list(kinds) != takes:
            report("signature-rewritten", _rewritten(name))
    else:
        passed = [keyword for keyword, _ in call[3]]
        for point, statement in wrapper.inner.statements:
            match statement:
                case ["assign", [["index", ["name", holder], ["const", key]]], value] if (
                    kinds.get(holder) == "**" and not point.guards and repr(key) not in str(value)
                ):
                    passed.append(key)
        for each in passed:
            if each in takes and each not in kinds:
                report("supplied-parameter", f"@{name} passes {each} itself", each)


def _rewritten(name: str) -> str:
    return (
        f"@{name} rewrites the signature: list under `wrappers` the parameters that it supplies, "
        f"if any, as {name!r} = [...]"
    )


def _is_signature(expr: Expr) -> bool:
    while expr[0] == "index":
        expr = expr[1]
    return expr[0] == "attr" and expr[2] in _SIGNATURE
