"""Completes a tool's signature from recorded facts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from ..evaluate import trusted
from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import Hiding
from ..evaluate.interpreter import Interpreter
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import ProgramPoint
from ..evaluate.standins import may_make_field
from ..model.spec import Absent, Parameter
from ..schema.recorded import recorded_type
from ..source import nodes
from ..source.nodes import Expr, Param
from ..source.walk import calls, last_name
from .arguments import Placed
from .options import ToolOptions
from .resolved import ResolvedTool
from .signature import VisibleParameter
from .unpacked import Declared, keys_of, unpacked_type


def incomplete(
    interpreter: Interpreter, tool: ResolvedTool, options: ToolOptions
) -> Iterator[tuple[Declared, Placed | None]]:
    """Yield each parameter whose type, or some description in it, is known only at run time.

    A key of `**kwargs` comes with the TypedDict or dict of types that declares it.
    """
    names, signature = interpreter.names, tool.signature
    wanted = signature.unreadable.keys() | {
        name
        for name, each in signature.visible.items()
        if any(provenance.dropped for provenance in each.provenance.reach())
    }
    params, point = tool.candidate.function.node.params, signature.point
    given = options.arguments.types
    unpacked = (unpacked_type(names, each, point) for each in params)
    types = (given or next(filter(None, unpacked), None)) if wanted else None
    keys = {each.node.name: each for each in keys_of(names, *types)} if types else {}
    for param in signature.passed:
        if param.name in wanted:
            key = keys.get(param.name)
            yield (key, types) if key else (Declared(param, point), None)


def with_parameter(
    interpreter: Interpreter,
    tool: ResolvedTool,
    declared: Declared,
    recorded: Mapping[str, Any],
    provenance: Provenance,
) -> ResolvedTool:
    """Give a parameter its recorded schema. Its default still comes from source."""
    signature, (param, point) = tool.signature, declared
    field: dict[str, Any] = {"alias": recorded.get("alias")}
    if recorded.get("optional"):
        value = _constant(interpreter, _default_in_field(param), point)
        field |= (
            {"default_factory": trusted.inert} if value is Absent.UNKNOWN else {"default": value}
        )
    hint: Any = Annotated[recorded_type(recorded["schema"]), Field(**field)]
    is_field = bool(param.default and may_make_field(interpreter, param.default, point))
    default, injector = Absent.NONE, None
    if param.default and not is_field:
        default = _constant(interpreter, param.default, point)
        if default is Absent.UNKNOWN:
            injector = Hiding(interpreter.names).possible_injector(param.default, point)
    problem = signature.unreadable.get(param.name)
    if problem and problem.cause == "ambiguous":
        # With no source form, the hint is taken from the function, whichever branch has run.
        param = replace(param, annotation=nodes.Opaque())
    parameter = Parameter(param.name, hint, default)
    made = VisibleParameter(param, point, parameter, provenance, is_field, injector)
    visible = {**signature.visible, param.name: made}
    signature = replace(
        signature,
        visible={
            each.name: visible[each.name] for each in signature.passed if each.name in visible
        },
        unreadable={k: each for k, each in signature.unreadable.items() if k != param.name},
    )
    if tool.spec.explicit_schema is None:
        parameters = tuple(each.parameter for each in signature.visible.values())
    else:
        parameters = tuple(parameter if p.name == param.name else p for p in tool.spec.parameters)
    return replace(tool, signature=signature, spec=replace(tool.spec, parameters=parameters))


def with_listing(tool: ResolvedTool, listed: Mapping[str, Any]) -> ResolvedTool:
    """Drop the parameters that a decorator supplies, and trust the defaults of those listed."""
    signature, shown = tool.signature, listed.get("shown", ())
    supplied = listed.get("supplied", ())
    signature = replace(
        signature,
        passed=tuple(each for each in signature.passed if each.name not in supplied),
        hidden=tuple(each for each in signature.hidden if each.name not in supplied),
        visible={
            name: replace(each, possible_injector=None) if name in shown else each
            for name, each in signature.visible.items()
            if name not in supplied
        },
        unreadable={k: each for k, each in signature.unreadable.items() if k not in supplied},
    )
    parameters = tuple(each for each in tool.spec.parameters if each.name not in supplied)
    spec = replace(tool.spec, parameters=parameters, hidden=signature.hidden)
    if "supplied" in listed:
        # This says all that an entry of `wrappers` would.
        decorators = (replace(each, sets_signature=False, wrappers=()) for each in tool.decorators)
        tool = replace(
            tool, decorators=tuple(decorators), assigned_signature=None, has_supplied=True
        )
    return replace(tool, signature=signature, spec=spec)


def _default_in_field(param: Param) -> Expr | None:
    """Find the default that a `Field(...)` in a parameter's own text gives."""
    for call in calls(*filter(None, (param.default, param.annotation))):
        if last_name(call.func) == "Field":
            named = (each.value for each in call.keywords if each.name == "default")
            if found := next(iter([*call.args[:1], *named]), None):
                return found
    return None


def _constant(interpreter: Interpreter, expr: Expr | None, point: ProgramPoint) -> Any:
    try:
        value = interpreter.evaluate(expr, point) if expr else ...
    except NotStaticError:
        return Absent.UNKNOWN
    return Absent.UNKNOWN if callable(value) or value is ... else value
