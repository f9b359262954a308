"""Writes the arguments with which a dispatch function calls its tool."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from ..checks.registration import UNREACHABLE_TOOL
from ..checks.reporter import ToolReporter
from ..discover.resolved import ResolvedTool
from ..evaluate.interpreter import Interpreter
from ..model.references import NoSourceForm, literal, support
from ..model.spec import Absent
from ..source.nodes import Param
from .unparse import Unparser

_SINGLE_DISPATCH = ("functools.singledispatch", "functools.singledispatchmethod")


class ArgumentWriter:
    """Passes the validated `arguments` and the `hidden` values as the tool's framework would."""

    def __init__(self, interpreter: Interpreter, tool: ResolvedTool, report: ToolReporter) -> None:
        self._names = interpreter.names
        self._unparser = Unparser(interpreter, exact=True)
        self._tool = tool
        self._report = report

    def write(self, function: str, *, has_classes: bool) -> tuple[str, ...]:
        """Write the positional arguments, then the keywords. `has_classes` is for their values."""
        tool = self._tool
        hidden = {each.name for each in tool.spec.hidden}
        visible, bound = self._visible(hidden, has_classes), self._bound_values()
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
        for name in self._positional_names(passed.keys() | bound.keys()):
            if name in bound:
                arguments.append(bound.pop(name))
            else:
                mapping = "hidden" if name in hidden else visible
                arguments.append(self._by_position(passed[name], mapping, function))
                taken[mapping].append(name)
        arguments += [f"{name}={value}" for name, value in bound.items()]
        arguments += [f"**{_without(mapping, names)}" for mapping, names in taken.items()]
        if tool.has_supplied:
            arguments.append(f"**{support('SUPPLIED')}")
        return tuple(arguments)

    def _visible(self, hidden: set[str], has_classes: bool) -> str:
        """Write the mapping of the arguments that the model gave."""
        tool, mapping = self._tool, "arguments"
        if tool.spec.model:
            shared = sorted(hidden & tool.spec.model.model_fields.keys())
            mapping = _without(f"{support('fields_of')}(arguments)", shared)
        is_dumped = tool.convention == "dumped" and has_classes
        return f"{support('dumped')}({mapping})" if is_dumped else mapping

    def _positional_names(self, given: Collection[str]) -> list[str]:
        """List those of the given parameters that must be passed by position."""
        candidate = self._tool.candidate
        params = [each for each in candidate.function.node.params if each.name in given]
        decorators = (self._names.symbol(each.expr, each.point) for each in candidate.decorators)
        dispatches = any(each and each.dotted in _SINGLE_DISPATCH for each in decorators)
        return [
            param.name
            for index, param in enumerate(params)
            if param.kind == "positional" or (dispatches and index == 0)
        ]

    def _bound_values(self) -> dict[str, str]:
        """Write the arguments that `functools.partial` binds."""
        values = {}
        for name, placed in self._tool.candidate.bound.items():
            try:
                values[name] = self._unparser.named_value(*placed)
            except NoSourceForm:
                message = (
                    f"the argument that partial binds to {name} has no import path: "
                    "give it a name at top level"
                )
                self._report.add(UNREACHABLE_TOOL, message)
        return values

    def _by_position(self, param: Param, mapping: str, function: str) -> str:
        name = literal(param.name)
        declared = self._tool.signature.visible.get(param.name)
        if param.default is None or (declared and declared.has_field_default):
            return f"{mapping}[{name}]"
        if declared and not isinstance(declared.parameter.default, Absent):
            with suppress(NoSourceForm):
                default = self._unparser.value(param.default, declared.point)
                return f"{mapping}.get({name}, {default})"
        default = f"{support('default_of')}({function}, {name})"
        return f"{mapping}[{name}] if {name} in {mapping} else {default}"


def _without(mapping: str, names: Iterable[str]) -> str:
    listed = ", ".join(map(literal, names))
    return f"{support('without')}({mapping}, {listed})" if listed else mapping
