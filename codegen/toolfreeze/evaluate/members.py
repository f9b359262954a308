"""Evaluates an attribute of a class, a function or a frozen dataclass instance."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from ..model.pythons import cleandoc
from ..source import nodes
from ..source.nodes import Expr
from ..source.project_index import SET
from ..source.walk import dotted
from . import folding
from .constancy import refuse
from .errors import NotStaticError
from .names import Symbol
from .scopes import (
    AssignBinding,
    Binding,
    ClassBinding,
    DefinitionBinding,
    FieldBinding,
    ProgramPoint,
    Scope,
)

if TYPE_CHECKING:
    from .interpreter import Interpreter

_INITIALISERS = {"__init__", "__new__", "__post_init__"}


class Members:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._names = interpreter.names
        self._changes = interpreter.changes

    def value(self, base: Symbol, name: str) -> Any:
        if isinstance(base, Binding) and is_attribute_assigned(base.point.scope, base.name, name):
            raise NotStaticError(f"{base.name}.{name} is changed after it is defined")
        if isinstance(base, DefinitionBinding):
            if name in ("__name__", "__doc__"):
                return self.name_or_doc(base, name)
            is_enum = any(each.dotted.startswith("enum.") for each in self._names.bases(base))
            if isinstance(base, ClassBinding) and not is_enum:
                for cls in self._names.project_classes(base):
                    refuse(f"{cls.name}.{name}", self._changes.to_attribute(cls, name))
                    if self._names.final(cls.inner, name):
                        break
                found = self._names.class_attribute(base, name)
                if not found:
                    raise NotStaticError(
                        f"{base.dotted}.{name} cannot be read without running code"
                    )
                return (
                    self._interpreter.common_value(name, tuple(found))
                    if found[1:]
                    else self._interpreter.binding_value(found[0])
                )
        if isinstance(base, AssignBinding) and (field := self._frozen_field(base, name)):
            value = self._interpreter.evaluate(*field)
            if not isinstance(value, dataclasses.Field):
                refuse(f"{base.name}.{name}", self._changes.to_field(base, name, value))
                return value
        return folding.attribute(self._interpreter.value_of(base), name)

    def name_or_doc(
        self, binding: DefinitionBinding, name: str, is_assigned: bool = False
    ) -> str | None:
        if name == "__name__":
            refuse(f"{binding.name}.__name__", self._changes.to_attribute(binding, name))
            return binding.name
        self.check_docstring(binding, is_assigned=is_assigned)
        return binding.node.doc and cleandoc(binding.node.doc)

    def _frozen_field(self, instance: AssignBinding, name: str) -> tuple[Expr, ProgramPoint] | None:
        """Find the value of a field of `LIMITS = Limits(size=3)`, a frozen dataclass instance."""
        cls = self._names.class_of(instance)
        if cls is None or cls.node.bases or cls.inner.bindings.keys() & _INITIALISERS:
            return None
        match instance.value:
            case nodes.Call(_, [], keywords) if all(each.name for each in keywords):
                given = {each.name: each.value for each in keywords}
            case _:
                return None
        if not self._is_frozen_dataclass(cls):
            return None
        if name in given:
            return given[name], instance.point
        match self._names.final(cls.inner, name):
            case [FieldBinding(value=default, point=point)]:
                return default, point
        return None

    def _is_frozen_dataclass(self, cls: ClassBinding) -> bool:
        match cls.node.decorators:
            case [nodes.Call(head, [], options)]:
                return self._names.resolve(
                    head, cls.point
                ).dotted == "dataclasses.dataclass" and any(
                    each.name == "frozen"
                    and isinstance(each.value, nodes.Constant)
                    and each.value.value
                    for each in options
                )
        return False

    def check_docstring(self, binding: DefinitionBinding, *, is_assigned: bool = False) -> None:
        """Raise NotStaticError if code changes a docstring.

        `is_assigned` allows for one assignment beside the definition, which the caller evaluates.
        """
        found = self._changes.all(binding, [(SET + "__doc__",)])
        scope = binding.point.scope
        if is_assigned and len(found) == 1 and _count_assignments(scope, binding.name) == 1:
            return
        refuse(f"{binding.name}.__doc__", next(iter(found), None))


def is_attribute_assigned(scope: Scope, name: str, attribute: str) -> bool:
    # `f.__doc__ += ...` has to read the docstring as it was.
    return attribute in scope.attributes.get(name, ()) and attribute != "__doc__"


def _count_assignments(scope: Scope, name: str) -> int:
    """Count the statements of a scope that assign to `name.__doc__`."""
    count = 0
    for _, statement in scope.statements:
        match statement:
            case nodes.Assign([target]) | nodes.AugAssign(target):
                count += dotted(target) == f"{name}.__doc__"
    return count
