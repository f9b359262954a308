"""Follows a name through scopes, imports and aliases to what it stands for."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from ..source.modules import File, Modules
from ..source.nodes import Expr, callee, dotted
from ..source.text import SourceError
from . import trusted
from .branches import Branches
from .errors import NotStaticError
from .scopes import END, Binding, ProgramPoint, Scope

_T = TypeVar("_T")


@dataclass(frozen=True)
class External:
    """Something outside the project: `from module import path`, or the module itself."""

    module: str
    path: str = ""

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.path}" if self.path else self.module


@dataclass(frozen=True)
class Module:
    """A module of the project."""

    dotted: str


@dataclass(frozen=True)
class Member:
    """An attribute that is no definition: of an instance, say, or a class's constant."""

    base: Symbol
    name: str

    @property
    def dotted(self) -> str:
        return f"{self.base.dotted}.{self.name}"


@dataclass(frozen=True)
class Either:
    """A name that branches which cannot be decided bind to different things."""

    dotted: str
    options: tuple[Symbol, ...]


Symbol: TypeAlias = Binding | External | Module | Member | Either


class Names:
    """Resolves names for one source module's tools.

    `fold` evaluates an `if` test. `on_late` hears of each binding passed on the way that exists
    only under TYPE_CHECKING.
    """

    def __init__(
        self,
        modules: Modules,
        fold: Callable[[Expr, ProgramPoint], object],
        on_late: Callable[[Binding], None],
    ) -> None:
        self.modules = modules
        self.branches = Branches(fold, self._is_installed)
        self._on_late = on_late
        self._fold = fold
        self._scopes: dict[str, Scope | None] = {}
        self._following: set[object] = set()

    def scope(self, module: str) -> Scope | None:
        """A project module's scope, or None if the project has no such module."""
        if module not in self._scopes:
            file = None if module in trusted.MODULES else self.modules.find(module)
            try:
                self._scopes[module] = file and self.adopt(file)
            except SourceError as problem:
                raise NotStaticError(
                    f"{module} cannot be read, line {problem.line}: {problem}"
                ) from None
        return self._scopes[module]

    def adopt(self, file: File) -> Scope:
        """A file's scope. Raises SourceError."""
        scope = self._scopes.get(file.module) or Scope(
            file.module, "module", self.modules.summary(file), is_package=file.is_package
        )
        if file.module not in trusted.MODULES:
            self._scopes[file.module] = scope
        return scope

    def resolve(self, expr: Expr, point: ProgramPoint) -> Symbol:
        """What a name or a chain of attributes stands for. Raises Unfoldable."""
        match expr:
            case ["name", name] if name not in (point.local or ()):
                return self._lookup(name, point)
            case ["attr", base, name]:
                return self.attribute(self.resolve(base, point), name)
        raise NotStaticError("it is not a name")

    def symbol(self, expr: Expr, point: ProgramPoint) -> Symbol | None:
        """As `resolve`, but None for what cannot be resolved."""
        try:
            return self.resolve(expr, point)
        except NotStaticError:
            return None

    def named(self, name: str) -> Symbol:
        """What a dotted name in the settings stands for."""
        top, *rest = name.split(".")
        try:
            symbol = self._module(top)
            for part in rest:
                symbol = self.attribute(symbol, part)
        except NotStaticError:
            return External(name)
        return symbol

    def expand(self, expr: Expr, point: ProgramPoint) -> tuple[Expr, ProgramPoint]:
        """The expression that was assigned to a name, or else `expr` as it is."""
        symbol = self.symbol(expr, point)
        if isinstance(symbol, Binding) and symbol.kind == "assign":
            return symbol.node, symbol.point
        return expr, point

    def attribute(self, base: Symbol, name: str) -> Symbol:
        match base:
            case External(module, path):
                return External(module, f"{path}.{name}" if path else name)
            case Module(module):
                return self._from(module, name)
            case Either(_, options):
                return _either(f"{base.dotted}.{name}", [self.attribute(o, name) for o in options])
            case Binding() if owner := self.class_of(base):
                found = self.class_attribute(owner, name)
                if found and found[0].kind in ("def", "class"):
                    return _either(f"{base.dotted}.{name}", list(found))
        return Member(base, name)

    def class_of(self, binding: Binding) -> Binding | None:
        """The project class that a binding is, or is plainly an instance of."""
        scope, made = binding.point.scope, None
        if binding.kind == "class":
            return binding
        if binding.kind == "param" and scope.owner:
            outer = scope.owner.point
            if outer.scope.kind == "class" and scope.owner.node["params"][0] is binding.node:
                return outer.scope.owner
            if binding.node["annotation"]:
                made = self.symbol(binding.node["annotation"], outer)
        elif binding.kind == "assign" and binding.node[0] == "call":
            made = self._guarded(binding, lambda: self.symbol(callee(binding.node), binding.point))
        return made if isinstance(made, Binding) and made.kind == "class" else None

    def bases(self, cls: Binding) -> list[Symbol]:
        """A class and its ancestors, depth first, as far as they can be followed."""
        found: list[Symbol] = []
        waiting: list[Symbol | None] = [cls]
        while waiting:
            symbol = waiting.pop()
            if symbol is not None and symbol not in found:
                found.append(symbol)
                if isinstance(symbol, Binding) and symbol.kind == "class":
                    heads = [b[1] if b[0] == "index" else b for b in symbol.node["bases"]]
                    waiting += [self.symbol(head, symbol.point) for head in reversed(heads)]
        return found

    def class_attribute(self, cls: Binding, name: str) -> list[Binding]:
        for each in self.bases(cls):
            if (
                isinstance(each, Binding)
                and each.kind == "class"
                and (found := self.final(each.inner, name))
            ):
                return found
        return []

    def final(self, scope: Scope, name: str) -> list[Binding]:
        """The bindings that a name may have once the scope has run."""
        return self.branches.reaching(scope.bindings.get(name, []), ProgramPoint(scope))

    def _lookup(self, name: str, start: ProgramPoint) -> Symbol:
        # Failing all else, a name may be a class's own field or a reference to what comes later.
        fallback: list[Binding] = []
        point: ProgramPoint | None = start
        in_function = False
        while point is not None:
            scope = point.scope
            if not (in_function and scope.kind == "class"):
                bindings = self._bindings(scope, name)
                here = ProgramPoint(scope, END, point.guards) if in_function else point
                found = self.branches.reaching(bindings, here)
                if found and found[0].kind != "field":
                    return self._follow_all(name, found)
                fallback = (
                    fallback or found or self.branches.reaching(bindings, ProgramPoint(scope))
                )
            in_function = in_function or scope.kind == "function"
            point = scope.outer
        if hasattr(builtins, name) and name[0] != "_":
            return External("builtins", name)
        if fallback:
            return self._follow_all(name, fallback)
        for star in reversed(start.scope.top.bindings.get("*", ())):
            if star.node[0] not in trusted.MODULES and self.scope(star.node[0]) is None:
                return External(star.node[0], name)
        raise NotStaticError(f"the name {name} is not defined")

    def _bindings(self, scope: Scope, name: str) -> list[Binding]:
        """A name's bindings in a scope, with those that star imports make."""
        bindings = scope.bindings.get(name, [])
        for star in scope.bindings.get("*", ()):
            module = star.node[0]
            if self._guarded((module, name), lambda: self._exports(module, name)):  # noqa: B023
                made = Binding("from", name, star.point, (module, name))
                bindings = sorted([*bindings, made], key=lambda binding: binding.point.at)
        return bindings

    def _exports(self, module: str, name: str) -> bool:
        scope = self.scope(module)
        if scope is None:
            return trusted.exports(module, name)
        if "__all__" in scope.bindings:
            try:
                listed = self._fold(["name", "__all__"], ProgramPoint(scope))
            except NotStaticError:
                pass
            else:
                return isinstance(listed, list | tuple) and name in listed
        return name[0] != "_" and bool(self._bindings(scope, name))

    def _guarded(self, key: object, compute: Callable[[], _T]) -> _T | None:
        """What `compute` gives, or None where it is reached again from within itself."""
        if key in self._following:
            return None
        self._following.add(key)
        try:
            return compute()
        finally:
            self._following.remove(key)

    def _follow_all(self, name: str, bindings: list[Binding]) -> Symbol:
        return _either(name, [self._follow(binding) for binding in bindings])

    def _follow(self, binding: Binding) -> Symbol:
        if binding.point.guards and self.branches.is_type_checking_only(binding.point):
            self._on_late(binding)
        if binding.kind == "import":
            return self._module(binding.node)
        is_alias = binding.kind == "assign" and "()" not in (dotted(binding.node) or "()")
        if binding.kind != "from" and not is_alias:
            return binding
        key = (binding.point, binding.name)
        if key in self._following:
            raise NotStaticError(f"{binding.dotted} is defined in terms of itself")
        self._following.add(key)
        try:
            if is_alias:
                return self.resolve(binding.node, binding.point)
            return self._from(*binding.node)
        finally:
            self._following.remove(key)

    def _module(self, name: str) -> Symbol:
        inside = name not in trusted.MODULES and self.modules.has(name)
        return Module(name) if inside else External(name)

    def _from(self, module: str, name: str) -> Symbol:
        scope = self.scope(module)
        if scope is not None:
            found = self.branches.reaching(self._bindings(scope, name), ProgramPoint(scope))
            # `from . import name` in a package's own __init__ means the submodule.
            found = [each for each in found if (each.point, name) not in self._following]
            if found:
                return self._follow_all(f"{module}.{name}", found)
        if self.modules.has(f"{module}.{name}"):
            return self._module(f"{module}.{name}")
        if scope is None:
            return External(module, name)
        for star in reversed(scope.bindings.get("*", ())):
            if self.scope(star.node[0]) is None:
                return External(star.node[0], name)
        raise NotStaticError(f"{module} does not define {name}")

    def _is_installed(self, binding: Binding) -> bool:
        """Whether an import is sure to succeed."""
        module = binding.node if binding.kind == "import" else binding.node[0]
        return module in trusted.MODULES or self.modules.has(module)


def _either(name: str, symbols: list[Symbol]) -> Symbol:
    distinct = {trusted.canonical(s.dotted) if isinstance(s, External) else s: s for s in symbols}
    return symbols[0] if len(distinct) == 1 else Either(name, tuple(distinct.values()))


def same_thing(one: Symbol, other: Symbol) -> bool:
    """Whether two symbols are one. Another package may export a name from several modules."""
    if isinstance(one, External) and isinstance(other, External):
        a, b = one.dotted.split("."), other.dotted.split(".")
        return (a[0], a[-1]) == (b[0], b[-1])
    return one == other
