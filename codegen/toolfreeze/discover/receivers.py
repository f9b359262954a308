"""Finds the framework that a callable belongs to, and the object that it is a method of."""

from __future__ import annotations

from dataclasses import dataclass, field

from .. import frameworks
from ..evaluate.hidden import is_outside
from ..evaluate.names import External, Member, Names, Symbol
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    ClassBinding,
    FunctionBinding,
    ParamBinding,
    ProgramPoint,
)
from ..frameworks.interface import Framework
from ..source.nodes import Attribute, Call, Expr, ExprStatement
from ..source.walk import unsubscripted
from .arguments import Keywords, is_super_init, keywords_of, returned_by

_MAX_DEPTH = 8


@dataclass(frozen=True)
class Receiver:
    """A callable's framework and, for a method, the class and keywords of its object."""

    framework: Framework | None = None
    class_name: str = ""
    keywords: Keywords = field(default_factory=dict)


class Receivers:
    """Follows variables, attributes, parameters and factory functions back to a class."""

    def __init__(self, names: Names) -> None:
        self._names = names

    def of(self, symbol: Symbol) -> Receiver:
        """Return what is known of the object or package that `symbol` is an attribute of."""
        if not isinstance(symbol, Member):
            return Receiver(frameworks.owner(symbol.dotted) if is_outside(symbol) else None)
        cls, keywords = self._instance(symbol.base)
        ancestors = self._names.bases(cls) if isinstance(cls, Binding) else [cls]
        for each in ancestors:
            if isinstance(each, ClassBinding):
                keywords = self._passed_to_base(each) | keywords
        for each in ancestors:
            if isinstance(each, External) and (framework := frameworks.owner(each.dotted)):
                return Receiver(framework, each.dotted.rpartition(".")[2], keywords)
        return Receiver(keywords=keywords)

    def framework_of(self, expr: Expr, point: ProgramPoint, depth: int = 0) -> Framework | None:
        """Return the framework of a callable, following a chain such as `a.b().c`."""
        symbol = self._names.symbol(expr, point)
        if symbol and (framework := self.of(symbol).framework):
            return framework
        if isinstance(expr, Attribute) and depth < _MAX_DEPTH:
            value, point = self._names.expand(expr.value, point)
            if isinstance(value, Call):
                return self.framework_of(value.func, point, depth + 1)
        return None

    def _passed_to_base(self, cls: ClassBinding) -> Keywords:
        keywords: Keywords = {}
        for init in cls.inner.bindings.get("__init__", ()):
            for point, statement in (
                init.inner.statements if isinstance(init, FunctionBinding) else ()
            ):
                match statement:
                    case ExprStatement(Call() as call) if is_super_init(call):
                        keywords = keywords_of(self._names, call.keywords, point) | keywords
        return keywords

    def _instance(self, symbol: Symbol | None, depth: int = 0) -> tuple[Symbol | None, Keywords]:
        """Return the class of a variable or attribute, and the keywords that it was made with."""
        names = self._names
        if isinstance(symbol, Member) and depth < _MAX_DEPTH:
            cls, _ = self._instance(symbol.base, depth + 1)
            for each in names.project_classes(cls) if isinstance(cls, ClassBinding) else ():
                for method in each.inner.definitions:
                    if value := method.inner.attributes.get("self", {}).get(symbol.name):
                        return self._value(*value, depth + 1)
        elif isinstance(symbol, AssignBinding):
            return self._value(symbol.value, symbol.point, depth + 1)
        elif isinstance(symbol, Binding):
            hint = symbol.node.annotation if isinstance(symbol, ParamBinding) else None
            if hint and symbol.point.scope.outer:
                return names.symbol(unsubscripted(hint), symbol.point.scope.outer), {}
            return names.class_of(symbol), {}
        return None, {}

    def _value(self, expr: Expr, point: ProgramPoint, depth: int) -> tuple[Symbol | None, Keywords]:
        if depth > _MAX_DEPTH:
            return None, {}
        if not isinstance(expr, Call):
            return self._instance(self._names.symbol(expr, point), depth + 1)
        called = self._names.symbol(unsubscripted(expr.func), point)
        if not isinstance(called, FunctionBinding):
            return called, keywords_of(self._names, expr.keywords, point)
        returned = returned_by(called)
        return self._value(*returned[-1], depth + 1) if returned else (None, {})
