"""Writes the arguments with which a dispatch function calls its tool."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from ..checks.registration import UNREACHABLE_TOOL
from ..checks.reporter import ToolReporter
from ..discover.resolved import ResolvedTool
from ..model.references import NoSourceForm, literal, support
from ..model.spec import Absent
from ..source.nodes import Param
from .unparse import Unparser

_SINGLE_DISPATCH = ("functools.singledispatch", "functools.singledispatchmethod")


def call_arguments(
    unparser: Unparser, tool: ResolvedTool, report: ToolReporter, function: str, has_classes: bool
) -> tuple[str, ...]:
    """Pass the validated `arguments` and the `hidden` values as the tool's framework would."""
    hidden = {each.name for each in tool.spec.hidden}
    visible = "arguments"
    if tool.spec.model:
        shared = sorted(hidden & tool.spec.model.model_fields.keys())
        visible = _without(f"{support('fields_of')}(arguments)", shared)
    if tool.convention == "dumped" and has_classes:
        visible = f"{support('dumped')}({visible})"
    bound = {}
    for name, placed in tool.candidate.bound.items():
        try:
            bound[name] = unparser.named_value(*placed)
        except NoSourceForm:
            message = f"the argument that partial binds to {name} has no import path"
            report.add(UNREACHABLE_TOOL, f"{message}: give it a name at top level")
    passed = {param.name: param for param in tool.signature.passed}
    arguments = []
    # For each mapping that is spread, the names that are passed by position instead.
    taken: dict[str, list[str]] = {}
    if tool.convention in ("mapping", "model"):
        arguments.append("arguments" if tool.convention == "model" else f"dict({visible})")
        passed = {name: param for name, param in passed.items() if name in hidden}
    else:
        taken[visible] = []
    if hidden:
        taken["hidden"] = []
    for name in _positional_names(unparser, tool, passed.keys() | bound.keys()):
        if name in bound:
            arguments.append(bound.pop(name))
        else:
            mapping = "hidden" if name in hidden else visible
            arguments.append(_by_position(unparser, tool, passed[name], mapping, function))
            taken[mapping].append(name)
    arguments += [f"{name}={value}" for name, value in bound.items()]
    arguments += [f"**{_without(mapping, names)}" for mapping, names in taken.items()]
    if tool.has_supplied:
        arguments.append(f"**{support('SUPPLIED')}")
    return tuple(arguments)


def _positional_names(unparser: Unparser, tool: ResolvedTool, given: Collection[str]) -> list[str]:
    """List those of the given parameters that must be passed by position."""
    params = [each for each in tool.candidate.function.node.params if each.name in given]
    symbols = (unparser.names.symbol(each.expr, each.point) for each in tool.candidate.decorators)
    dispatches = any(each and each.dotted in _SINGLE_DISPATCH for each in symbols)
    return [p.name for p in params if p.kind == "positional" or (dispatches and p is params[0])]


def _by_position(
    unparser: Unparser, tool: ResolvedTool, param: Param, mapping: str, function: str
) -> str:
    name, declared = literal(param.name), tool.signature.visible.get(param.name)
    if param.default is None or (declared and declared.has_field_default):
        return f"{mapping}[{name}]"
    if declared and not isinstance(declared.parameter.default, Absent):
        with suppress(NoSourceForm):
            return f"{mapping}.get({name}, {unparser.value(param.default, declared.point)})"
    default = f"{support('default_of')}({function}, {name})"
    return f"{mapping}[{name}] if {name} in {mapping} else {default}"


def _without(mapping: str, names: Iterable[str]) -> str:
    listed = ", ".join(map(literal, names))
    return f"{support('without')}({mapping}, {listed})" if listed else mapping
