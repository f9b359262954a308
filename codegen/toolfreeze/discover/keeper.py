"""Runs a project's own decorator or `register`, to see what it would store."""

import re
from contextlib import suppress
from typing import Any

from ..evaluate.errors import NotStaticError
from ..evaluate.objects import Function, ObjectInterpreter, Unknown, attempt
from ..evaluate.scopes import FunctionBinding, ProgramPoint
from ..schema.handwritten import ToolDefinition
from ..source import nodes
from ..source.nodes import Attribute, Call, Expr, Subscript
from ..source.walk import walk
from .candidates import Handwritten
from .signature import passed_params

REGISTERS = re.compile(r"_?(register(_tool|_function)?|add_tool)")


def kept_by(function: Function, args: list[Any], kwargs: dict[str, Any]) -> list[Any]:
    """List what a call stores or returns, and then the values of the dicts among those."""
    keeper = _Keeper(function, kept := list[Any]())
    with suppress(NotStaticError):
        kept.append(keeper.run(keeper.variables(args, kwargs), is_setup=True))
    return kept + [inner for each in kept if isinstance(each, dict) for inner in each.values()]


def kept_by_call(objects: ObjectInterpreter, call: Call, point: ProgramPoint) -> list[Any]:
    """List what a call of one of the project's functions or methods stores."""
    if not isinstance(called := objects.names.symbol(call.func, point), FunctionBinding):
        return []
    own = [Unknown("its registry decides")] * (len(called.node.params) - len(passed_params(called)))
    if isinstance(given := attempt(lambda: objects.arguments(call, point)), Unknown):
        return []
    return kept_by(Function(objects, called, called.point), [*own, *given[0]], given[1])


def unread_registration(
    objects: ObjectInterpreter, name: Expr, call: Call, point: ProgramPoint
) -> list[Handwritten]:
    """Stand for a tool if a call is given its name, a description, and a schema or properties."""
    given = [objects.attempt(e, point) for e in (*call.args, *(e.value for e in call.keywords))]
    is_described = name in call.args[:1] and sum(isinstance(each, str) for each in given) > 1
    dicts = (each for each in given if isinstance(each, dict) and each)
    if is_described and any(
        "properties" in each or all(isinstance(e, dict) and "type" in e for e in each.values())
        for each in dicts
    ):
        text = objects.attempt(name, point)
        definition = ToolDefinition(str(getattr(text, "value", text)), "", {})
        return [Handwritten(definition, call, point, "the definition that its registry makes")]
    return []


class _Keeper(Function):
    """What it would store in a registry or on a function goes to `kept`."""

    def __init__(self, function: Function, kept: list[Any]) -> None:
        super().__init__(function._interpreter, function.binding, function._point)
        self._kept = kept

    def _statement(self, statement: nodes.Statement, point: ProgramPoint) -> None:
        match statement:
            case nodes.Assign([Subscript(holder) | Attribute(holder)], value):
                stored = [value]
            case nodes.ExprStatement(Call(Attribute(holder), args)):
                stored = [*args]
            case _:
                return super()._statement(statement, point)
        own = attempt(lambda: self._interpreter.evaluate(holder, point))
        is_local = any(isinstance(e, nodes.Name) and e.id in point.local for e in walk(holder))
        is_method = any(isinstance(each, Attribute) for each in walk(holder))
        if is_local and not (is_method or isinstance(own, Function)):
            return super()._statement(statement, point)
        self._kept += (self._interpreter.attempt(each, point) for each in stored)
        match statement, self._kept[-1:]:
            case nodes.Assign([Subscript(_, key)]), [dict(entries)] if "description" in entries:
                # A registry may have the name only as the key.
                self._kept[-1] = {"name": self._interpreter.attempt(key, point), **entries}
