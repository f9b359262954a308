"""Evaluates an attribute of a class, a function or a frozen dataclass instance."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from ..model.pythons import cleandoc
from ..source.nodes import Call, ClassDef, Constant
from ..source.project_index import SET
from . import folding, trusted
from .constancy import REBINDING, in_place, refuse
from .errors import NotStaticError
from .names import Names, Symbol
from .scopes import (
    AssignBinding,
    ClassBinding,
    DefinitionBinding,
    FieldBinding,
    FunctionBinding,
    Placed,
)

if TYPE_CHECKING:
    from .interpreter import Interpreter

_INITIALISERS = {"__init__", "__new__", "__post_init__"}


def value_of(interpreter: Interpreter, base: Symbol, name: str) -> Any:
    names, assigned = interpreter.names, (SET + name,)
    match base:
        case DefinitionBinding() if name == "__name__":
            refuse(f"{base.name}.__name__", interpreter.changes(base, assigned))
            return base.name
        case DefinitionBinding() if name == "__doc__":
            return docstring_of(interpreter, base, False)
        case ClassBinding() if not names.is_enum(base):
            for cls in names.project_classes(base):
                refuse(f"{cls.name}.{name}", interpreter.changes(cls, assigned))
                if found := names.final(cls.inner, name):
                    return interpreter.common_value(name, found)
            raise NotStaticError(f"{base.dotted}.{name} cannot be read without running code")
        case AssignBinding() if field := _frozen_field(names, base, name):
            value = interpreter.evaluate(*field)
            if not isinstance(value, dataclasses.Field):
                inside = ((name, *steps) for steps in in_place(value))
                refuse(
                    f"{base.name}.{name}", interpreter.changes(base, REBINDING, assigned, *inside)
                )
                return value
    return folding.attribute(interpreter.value_of(base), name)


def docstring_of(
    interpreter: Interpreter, binding: DefinitionBinding, is_assigned: bool
) -> str | None:
    """Return a docstring. Raises NotStaticError if code changes it.

    `is_assigned` allows for one assignment beside the definition, which the caller evaluates.
    """
    scope = binding.point.scope
    # Every tool asks, and in many projects one look at the text answers for them all.
    if interpreter.names.modules.may_assign(scope.top.file, "__doc__"):
        found = interpreter.changes(binding, (SET + "__doc__",))
        is_beside = is_assigned and "__doc__" in scope.attributes.get(binding.name, ())
        refuse(f"{binding.name}.__doc__", found if len(found) > is_beside else ())
    return binding.node.doc and cleandoc(binding.node.doc)


def inherited_docstring(interpreter: Interpreter, method: FunctionBinding) -> str | None:
    """Return what `inspect.getdoc` finds for a method that has no docstring."""
    names, owner = interpreter.names, method.point.scope.owner
    for base in names.bases(owner) if isinstance(owner, ClassBinding) else ():
        if isinstance(base, ClassBinding):
            match names.class_attribute(base, method.name):
                case [FunctionBinding() as found] if found.node.doc is not None:
                    return docstring_of(interpreter, found, False)
        elif not trusted.knows(base.dotted):
            break
    return None


def _frozen_field(names: Names, instance: AssignBinding, name: str) -> Placed | None:
    """Find the value of a field of `LIMITS = Limits(size=3)`, a frozen dataclass instance."""
    match instance.value, cls := names.class_of(instance):
        case Call(_, [], given), ClassBinding(
            node=ClassDef(decorators=[Call(head, [], options)], bases=[])
        ) if cls and names.canonical(head, cls.point) == "dataclasses.dataclass":
            frozen = next((each.value for each in options if each.name == "frozen"), None)
            is_plain = all(e.name for e in given) and _INITIALISERS.isdisjoint(cls.inner.bindings)
            if is_plain and isinstance(frozen, Constant) and frozen.value:
                if values := [each.value for each in given if each.name == name]:
                    return values[0], instance.point
                match names.final(cls.inner, name):
                    case [FieldBinding(value=default, point=point)]:
                        return default, point
    return None
