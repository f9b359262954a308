"""Finds the framework that a callable belongs to, and the object that it is a method of."""

from __future__ import annotations

from dataclasses import dataclass

from .. import frameworks
from ..evaluate.hidden import is_outside
from ..evaluate.names import Member, Names, Symbol
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    ClassBinding,
    FunctionBinding,
    ParamBinding,
    ProgramPoint,
)
from ..frameworks.interface import Framework
from ..source.nodes import Call, Expr
from ..source.walk import unsubscripted
from .arguments import returned_by

_MAX_DEPTH = 8


@dataclass(frozen=True)
class Receiver:
    """A callable's framework and, for a method, the class of its object."""

    framework: Framework | None = None
    class_name: str = ""


class Receivers:
    """Follows variables, attributes, parameters and factory functions back to a class."""

    def __init__(self, names: Names) -> None:
        self._names = names

    def of(self, symbol: Symbol) -> Receiver:
        """Return what is known of the object or package that `symbol` is an attribute of."""
        if not isinstance(symbol, Member):
            return Receiver(frameworks.owner(symbol.dotted) if is_outside(symbol) else None)
        cls = self._instance(symbol.base)
        ancestors = self._names.bases(cls) if isinstance(cls, Binding) else [cls]
        for each in ancestors:
            if each and is_outside(each) and (framework := frameworks.owner(each.dotted)):
                return Receiver(framework, each.dotted.rpartition(".")[2])
        return Receiver()

    def _instance(self, symbol: Symbol | None, depth: int = 0) -> Symbol | None:
        """Return the class of a variable or attribute."""
        names = self._names
        if isinstance(symbol, Member) and depth < _MAX_DEPTH:
            cls = self._instance(symbol.base, depth + 1)
            for each in names.project_classes(cls) if isinstance(cls, ClassBinding) else ():
                for method in each.inner.definitions:
                    if value := method.inner.attributes.get("self", {}).get(symbol.name):
                        return self._value(*value, depth + 1)
        elif isinstance(symbol, AssignBinding):
            return self._value(symbol.value, symbol.point, depth + 1)
        elif isinstance(symbol, Binding):
            hint = symbol.node.annotation if isinstance(symbol, ParamBinding) else None
            if hint and symbol.point.scope.outer:
                return names.symbol(unsubscripted(hint), symbol.point.scope.outer)
            return names.class_of(symbol)
        return None

    def _value(self, expr: Expr, point: ProgramPoint, depth: int) -> Symbol | None:
        if depth > _MAX_DEPTH:
            return None
        if not isinstance(expr, Call):
            return self._instance(self._names.symbol(expr, point), depth + 1)
        called = self._names.symbol(unsubscripted(expr.func), point)
        if not isinstance(called, FunctionBinding):
            return called
        returned = returned_by(called)
        return self._value(*returned[-1], depth + 1) if returned else None
