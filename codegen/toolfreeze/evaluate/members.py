"""Evaluates an attribute of a class, a function or a frozen dataclass instance."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from ..model.pythons import cleandoc
from ..source import nodes
from ..source.project_index import SET
from ..source.walk import dotted
from . import folding
from .constancy import refuse
from .errors import NotStaticError
from .names import Names, Symbol
from .scopes import (
    AssignBinding,
    Binding,
    ClassBinding,
    DefinitionBinding,
    FieldBinding,
    Placed,
    Scope,
)

if TYPE_CHECKING:
    from .interpreter import Interpreter

_INITIALISERS = {"__init__", "__new__", "__post_init__"}


def value_of(interpreter: Interpreter, base: Symbol, name: str) -> Any:
    names, changes = interpreter.names, interpreter.changes
    if isinstance(base, Binding) and is_attribute_assigned(base.point.scope, base.name, name):
        raise NotStaticError(f"{base.name}.{name} is changed after it is defined")
    match base:
        case DefinitionBinding() if name == "__name__":
            refuse(f"{base.name}.__name__", changes.to_attribute(base, name))
            return base.name
        case DefinitionBinding() if name == "__doc__":
            return docstring_of(interpreter, base, False)
        case ClassBinding() if not any(e.dotted.startswith("enum.") for e in names.bases(base)):
            for cls in names.project_classes(base):
                refuse(f"{cls.name}.{name}", changes.to_attribute(cls, name))
                if (found := names.final(cls.inner, name))[1:]:
                    return interpreter.common_value(name, tuple(found))
                if found:
                    return interpreter.binding_value(found[0])
            raise NotStaticError(f"{base.dotted}.{name} cannot be read without running code")
        case AssignBinding() if field := _frozen_field(names, base, name):
            value = interpreter.evaluate(*field)
            if not isinstance(value, dataclasses.Field):
                refuse(f"{base.name}.{name}", changes.to_field(base, name, value))
                return value
    return folding.attribute(interpreter.value_of(base), name)


def docstring_of(
    interpreter: Interpreter, binding: DefinitionBinding, is_assigned: bool
) -> str | None:
    """Return a docstring. Raises NotStaticError if code changes it.

    `is_assigned` allows for one assignment beside the definition, which the caller evaluates.
    """
    found = interpreter.changes.all(binding, [(SET + "__doc__",)])
    if not (is_assigned and len(found) == _count_assignments(binding) == 1):
        refuse(f"{binding.name}.__doc__", next(iter(found), None))
    return binding.node.doc and cleandoc(binding.node.doc)


def is_attribute_assigned(scope: Scope, name: str, attribute: str) -> bool:
    # `f.__doc__ += ...` has to read the docstring as it was.
    return attribute in scope.attributes.get(name, ()) and attribute != "__doc__"


def _frozen_field(names: Names, instance: AssignBinding, name: str) -> Placed | None:
    """Find the value of a field of `LIMITS = Limits(size=3)`, a frozen dataclass instance."""
    cls = names.class_of(instance)
    if cls is None or cls.node.bases or cls.inner.bindings.keys() & _INITIALISERS:
        return None
    match instance.value:
        case nodes.Call(_, [], keywords) if all(e.name for e in keywords) and _is_frozen(
            names, cls
        ):
            if given := [each.value for each in keywords if each.name == name]:
                return given[0], instance.point
            match names.final(cls.inner, name):
                case [FieldBinding(value=default, point=point)]:
                    return default, point
    return None


def _is_frozen(names: Names, cls: ClassBinding) -> bool:
    match cls.node.decorators:
        case [nodes.Call(head, [], options)] if (
            names.canonical(head, cls.point) == "dataclasses.dataclass"
        ):
            frozen = (each.value for each in options if each.name == "frozen")
            return any(isinstance(each, nodes.Constant) and each.value for each in frozen)
    return False


def _count_assignments(binding: DefinitionBinding) -> int:
    """Count the statements beside a definition that assign to its `__doc__`."""
    count = 0
    for _, statement in binding.point.scope.statements:
        match statement:
            case nodes.Assign([target]) | nodes.AugAssign(target):
                count += dotted(target) == f"{binding.name}.__doc__"
    return count
