"""Follows a name through scopes, imports and aliases to what it stands for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial, reduce
from typing import TypeAlias, TypeVar

from ..model.pythons import BUILTINS
from ..model.record import ValueRecord
from ..source.errors import SourceError
from ..source.modules import File, Modules
from ..source.nodes import Attribute, Call, Expr, Name
from ..source.walk import dotted, reachable, unsubscripted
from . import trusted
from .branches import Branches
from .errors import NotStaticError
from .imports import Imports
from .provenance import Provenance
from .scopes import (
    END,
    AssignBinding,
    Binding,
    ClassBinding,
    DefinitionBinding,
    FunctionBinding,
    ImportBinding,
    ParamBinding,
    ProgramPoint,
    Scope,
    merge_orders,
)
from .timing import is_passed_over, is_read_early

_T = TypeVar("_T")


class ExternalSymbol(ValueRecord):
    """Something outside the project: `from module import path`, or the module itself."""

    module: str
    path: str = ""

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.path}" if self.path else self.module


class ModuleSymbol(ValueRecord):
    """A module of the project."""

    dotted: str


class MemberSymbol(ValueRecord):
    """An attribute that is not a definition, such as an instance's field or a class constant."""

    base: Symbol
    name: str

    @property
    def dotted(self) -> str:
        return f"{self.base.dotted}.{self.name}"


class Either(ValueRecord):
    """A name that is bound to different things in branches that cannot be decided."""

    dotted: str
    options: tuple[Symbol, ...]


Symbol: TypeAlias = Binding | ExternalSymbol | ModuleSymbol | MemberSymbol | Either

_BUILTINS = {name: ExternalSymbol("builtins", name) for name in BUILTINS if name[0] != "_"}


class Names:
    """Resolves names for one source module's tools.

    `evaluate` gives the value of an `if` test or of `__all__`, and `provenance` the record of what
    is being evaluated.
    """

    def __init__(
        self,
        modules: Modules,
        evaluate: Callable[[Expr, ProgramPoint], object],
        provenance: Callable[[], Provenance],
    ) -> None:
        self.modules, self.evaluate, self._provenance = modules, evaluate, provenance
        self.branches = Branches(evaluate, Imports(modules, self.scope))
        self._followed: list[Binding] | None = None
        self._scopes: dict[str, Scope | None] = {}
        self._following: set[object] = set()
        self._exported: dict[tuple[str, str], bool] = {}
        self._linearized: dict[Binding, list[Symbol]] = {}

    def scope(self, module: str) -> Scope | None:
        """Return a project module's scope, or None if the project has no such module."""
        if module not in self._scopes:
            file = None if module in trusted.MODULES else self.modules.find(module)
            try:
                self._scopes[module] = file and self.adopt(file)
            except SourceError as problem:
                why = f"{module} cannot be read, line {problem.line}: {problem}"
                raise NotStaticError(why) from None
        return self._scopes[module]

    def adopt(self, file: File) -> Scope:
        """Return a file's scope. Raises SourceError."""
        scope = self._scopes.get(file.module) or Scope(
            file.module, "module", self.modules.syntax(file).body, file=file
        )
        if file.module not in trusted.MODULES:
            self._scopes[file.module] = scope
        return scope

    def resolve(self, expr: Expr, point: ProgramPoint) -> Symbol:
        """Return what a name or a chain of attributes refers to. Raises NotStaticError."""
        match expr:
            case Name(name) if name not in point.local:
                return self._lookup(name, point)
            case Attribute(base, name):
                return self.attribute(self.resolve(base, point), name)
        raise NotStaticError("it is not a name")

    def trace(self, expr: Expr, point: ProgramPoint) -> tuple[Symbol, list[Binding]]:
        """Like `resolve`, but also return the bindings on the way, such as imports and aliases."""
        followed: list[Binding] = []
        outer, self._followed = self._followed, followed
        try:
            return self.resolve(expr, point), followed
        finally:
            self._followed = outer

    def symbol(self, expr: Expr, point: ProgramPoint) -> Symbol | None:
        """Like `resolve`, but return None for what cannot be resolved."""
        try:
            return self.resolve(expr, point)
        except NotStaticError:
            return None

    def canonical(self, expr: Expr, point: ProgramPoint) -> str:
        """Return the one dotted name of what an expression names, or "" if it names nothing."""
        symbol = self.symbol(expr, point)
        return trusted.canonical(symbol.dotted) if symbol else ""

    def named(self, name: str) -> Symbol:
        """Return what a dotted name in the settings refers to."""
        top, *rest = name.split(".")
        try:
            return reduce(self.attribute, rest, self._module(top))
        except NotStaticError:
            return ExternalSymbol(name)

    def means(self, name: str, symbol: Symbol) -> bool:
        """Whether a dotted name in the settings refers to a symbol."""
        if name.rpartition(".")[2] != symbol.dotted.rpartition(".")[2]:
            return False
        named = self.named(name)
        if isinstance(named, ExternalSymbol) and isinstance(symbol, ExternalSymbol):
            # A package may export one name from several modules.
            one, other = named.dotted.split("."), symbol.dotted.split(".")
            return (one[0], one[-1]) == (other[0], other[-1])
        return named == symbol

    def scopes(self, modules: Iterable[str]) -> Iterator[Scope]:
        """Yield the scope of each module, unless Python could not import it either."""
        for module in modules:
            with suppress(NotStaticError):
                yield from filter(None, [self.scope(module)])

    def expand(self, expr: Expr, point: ProgramPoint) -> tuple[Expr, ProgramPoint]:
        """Return the expression that was assigned to a name, or else `expr` itself."""
        symbol = self.symbol(expr, point)
        if isinstance(symbol, AssignBinding):
            return symbol.value, symbol.point
        return expr, point

    def attribute(self, base: Symbol, name: str) -> Symbol:
        match base:
            case ExternalSymbol(module, path):
                return ExternalSymbol(module, f"{path}.{name}" if path else name)
            case ModuleSymbol(module):
                return self._from(module, name)
            case Either(_, options):
                return _either(f"{base.dotted}.{name}", [self.attribute(o, name) for o in options])
            case Binding() if owner := self.class_of(base):
                found = self.class_attribute(owner, name)
                if found and isinstance(found[0], DefinitionBinding):
                    return _either(f"{base.dotted}.{name}", list(found))
        return MemberSymbol(base, name)

    def class_of(self, binding: Binding) -> ClassBinding | None:
        """Return the project class that a binding is, or is clearly an instance of."""
        made: Symbol | None = None
        match binding, binding.point.scope.owner:
            case ClassBinding(), _:
                made = binding
            case ParamBinding(node=param), FunctionBinding(node=function, point=outer):
                if outer.scope.kind == "class" and function.params[0] is param:
                    made = outer.scope.owner
                elif param.annotation:
                    made = self.symbol(param.annotation, outer)
            case AssignBinding(value=Call(maker)), _:
                made = self._unless_cyclic(binding, lambda: self.symbol(maker, binding.point))
        return made if isinstance(made, ClassBinding) else None

    def bases(self, cls: Symbol) -> list[Symbol]:
        """Return a class and its ancestors in Python's lookup order, as far as they are known."""
        if not isinstance(cls, ClassBinding):
            return [cls]
        if cls not in self._linearized:
            # This ends the recursion for a class that is its own ancestor.
            self._linearized[cls] = [cls]
            symbols = (self.symbol(unsubscripted(each), cls.point) for each in cls.node.bases)
            lines = [self.bases(each) for each in symbols if each]
            self._linearized[cls] = list(dict.fromkeys([cls, *merge_orders(lines)]))
        return list(self._linearized[cls])

    def project_classes(self, cls: Binding) -> list[ClassBinding]:
        """Return those of `bases` that the project defines."""
        return [each for each in self.bases(cls) if isinstance(each, ClassBinding)]

    def is_enum(self, cls: Binding) -> bool:
        return any(each.dotted.startswith("enum.") for each in self.bases(cls))

    def class_attribute(self, cls: Binding, name: str) -> list[Binding]:
        """Return the bindings of a name in the first of a class's ancestors that has it."""
        for each in self.project_classes(cls):
            if found := self.final(each.inner, name):
                return found
        return []

    def final(self, scope: Scope, name: str) -> list[Binding]:
        """Return the bindings that a name may have once the scope has run."""
        return self.branches.reaching(scope.bindings.get(name, []), ProgramPoint(scope))

    def is_ambiguous(self, scope: Scope, name: str) -> bool:
        """Whether the order of a scope's statements, star imports included, decides a name."""
        with suppress(NotStaticError):
            bindings = self._bindings(scope, name)
            return len(bindings) > 1 and isinstance(self._follow_all(name, bindings), Either)
        return True

    def is_rebound_late(self, binding: Binding, point: ProgramPoint) -> bool:
        """Whether the function around `point` may read a name before it gets this binding."""
        first, *_ = *self._bindings(binding.point.scope, binding.name), binding
        return first.point.at < binding.point.at and is_read_early(binding, point)

    def _lookup(self, name: str, start: ProgramPoint) -> Symbol:
        # Failing all else, a name may be a class's own or a reference to what comes later.
        fallback: list[Binding] = []
        point: ProgramPoint | None = start
        in_function = False
        while point is not None:
            scope = point.scope
            is_visible = not (in_function and scope.kind == "class")
            if is_visible and (bindings := self._bindings(scope, name)):
                here = ProgramPoint(scope, END, point.guards) if in_function else point
                found = self.branches.reaching(bindings, here)
                if found and not (scope.kind == "class" and is_passed_over(found[0], point, start)):
                    return self._follow_all(name, found)
                fallback = (
                    fallback or found or self.branches.reaching(bindings, ProgramPoint(scope))
                )
            in_function = in_function or scope.kind == "function"
            point = scope.outer
        if name in _BUILTINS:
            return _BUILTINS[name]
        if fallback:
            return self._follow_all(name, fallback)
        for star in reversed(start.scope.top.star_imports):
            if star.origin not in trusted.MODULES and self.scope(star.origin) is None:
                return ExternalSymbol(star.origin, name)
        raise NotStaticError(f"the name {name} is not defined")

    def _bindings(self, scope: Scope, name: str) -> list[Binding]:
        """Return a name's bindings in a scope, including those that star imports make."""
        bindings = scope.bindings.get(name, [])
        for star in scope.star_imports:
            if self._exports(star.origin, name):
                made = ImportBinding(name, star.point, star.origin, name)
                bindings = sorted([*bindings, made], key=lambda binding: binding.point.at)
        return bindings

    def _exports(self, module: str, name: str) -> bool:
        """Whether `from module import *` binds a name."""
        answers: list[bool] = []

        def passes_on(current: str) -> Iterator[str]:
            if (scope := self.scope(current)) is None:
                answers.append(trusted.exports(current, name))
            elif isinstance(listed := self._listed(scope), list | tuple):
                answers.append(name in listed)
            elif name[0] != "_":
                answers.append(name in scope.bindings)
                yield from (star.origin for star in scope.star_imports if not answers[-1])

        if (module, name) not in self._exported:
            reachable([module], passes_on)
            self._exported[module, name] = any(answers)
        return self._exported[module, name]

    def _listed(self, scope: Scope) -> object:
        """Return a module's `__all__`, if it has one that can be read."""
        with suppress(NotStaticError):
            read = partial(self.evaluate, Name("__all__"), ProgramPoint(scope))
            return "__all__" in scope.bindings and self._unless_cyclic(scope, read)
        return None

    def _unless_cyclic(self, key: object, compute: Callable[[], _T]) -> _T | None:
        """Call `compute`, or return None if it is already running for this key."""
        if key in self._following:
            return None
        self._following.add(key)
        try:
            return compute()
        finally:
            self._following.remove(key)

    def _follow_all(self, name: str, bindings: list[Binding]) -> Symbol:
        return _either(name, list(map(self._follow, bindings)))

    def _follow(self, binding: Binding) -> Symbol:
        if self._followed is not None:
            self._followed.append(binding)
        if binding.point.guards and self.branches.is_type_checking_only(binding.point):
            self._provenance().type_checking_only.append(binding)
        match binding:
            case ImportBinding(origin=origin, attribute=None):
                return self._module(origin)
            case ImportBinding(origin=origin, attribute=str(attribute)):
                follow = partial(self._from, origin, attribute)
            case AssignBinding(value=value) if "()" not in (dotted(value) or "()"):
                follow = partial(self.resolve, value, binding.point)
            case _:
                return binding
        if found := self._unless_cyclic((binding.point, binding.name), follow):
            return found
        raise NotStaticError(f"{binding.dotted} is defined in terms of itself")

    def _module(self, name: str) -> Symbol:
        inside = name not in trusted.MODULES and self.modules.has(name)
        return ModuleSymbol(name) if inside else ExternalSymbol(name)

    def _from(self, module: str, name: str) -> Symbol:
        scope = self.scope(module)
        if scope is not None:
            found = self.branches.reaching(self._bindings(scope, name), ProgramPoint(scope))
            # `from . import name` in a package's own __init__ means the submodule.
            found = [each for each in found if (each.point, name) not in self._following]
            if found:
                return self._follow_all(f"{module}.{name}", found)
        if module not in trusted.MODULES and self.modules.has(f"{module}.{name}"):
            return self._module(f"{module}.{name}")
        if scope is None:
            return ExternalSymbol(module, name)
        for star in reversed(scope.star_imports):
            if self.scope(star.origin) is None:
                return ExternalSymbol(star.origin, name)
        raise NotStaticError(f"{module} does not define {name}")


def _either(name: str, symbols: list[Symbol]) -> Symbol:
    if len(symbols) == 1:
        return symbols[0]
    distinct = {
        trusted.canonical(s.dotted) if isinstance(s, ExternalSymbol) else s: s for s in symbols
    }
    return symbols[0] if len(distinct) == 1 else Either(name, tuple(distinct.values()))
