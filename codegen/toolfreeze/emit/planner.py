"""Works out how a dispatch module reaches a tool, and how it validates and passes arguments."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from .. import frameworks
from ..checks.options import DROPPED_OPTION
from ..checks.project import SYNTAX_ERROR
from ..checks.reporter import ToolReporter
from ..checks.signatures import LOCAL_CLASS
from ..discover.checksums import tool_declarations
from ..discover.markers import context_parameters
from ..discover.resolved import ResolvedTool
from ..discover.signature import VisibleParameter
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.names import ExternalSymbol
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import Binding, FunctionBinding, ImportBinding, TypeParamBinding
from ..model.call_plan import ArgumentField, CallPlan, CallTarget, LivePart
from ..model.references import ANY, REFERENCE, NoSourceForm, literal, looked_up, reference, support
from ..model.spec import Absent, OwnStyle, Parameter
from ..runtime.options import OPTIONS
from ..schema import plain
from ..schema.describe import Description, own_defaults
from ..source.nodes import Attribute, Name
from ..source.walk import last_name
from .call_arguments import call_arguments
from .unparse import Unparser

# Matches a code fragment that starts with a reference to one of these types.
_GENERATOR = re.compile(r"\0[\w.]+:(?:Async)?(?:Generator|Iterator|Iterable)\0")


def _for_type_checkers(root: Provenance, *, is_written: bool) -> Iterator[Binding]:
    """Yield the bindings under TYPE_CHECKING that a hint will look up at run time.

    If the hint `is_written` in the dispatch module, that imports what the hint itself names.
    """
    in_hint = set(root.reach(into_definitions=False)) if is_written else set()
    in_hint -= {inner for each in root.reach() if each.is_definition for inner in each.reach()}
    for each in root.reach():
        yield from () if each in in_hint else each.type_checking_only


def _deferred_import(binding: Binding) -> tuple[str, str, str] | None:
    """Return the module, the name and the origin of an import under TYPE_CHECKING."""
    if not (isinstance(binding, ImportBinding) and binding.point.scope.kind == "module"):
        return None
    origin = ":".join(filter(None, (binding.origin, binding.attribute)))
    return binding.module, binding.name, origin


class Planner:
    """Makes the call plan of one tool, and reports what generated code could not import."""

    def __init__(self, interpreter: Interpreter, tool: ResolvedTool, report: ToolReporter) -> None:
        self._interpreter = interpreter
        self._typed = Unparser(interpreter, exact=False)
        self._exact = Unparser(interpreter, exact=True)
        self._tool = tool
        self._report = report
        candidate = tool.candidate
        self._function = candidate.wrapper or candidate.function
        owner = candidate.owner or self._function.point.scope.owner
        # The class of the instance that the tool is called on, if it needs one.
        self._owner = owner if tool.binder == "method" else None
        # An inherited classmethod is called on the class that is listed.
        is_importable = owner and "<locals>" not in owner.qualname
        self._class = owner if tool.binder == "classmethod" and is_importable else None
        self._is_nested = not self._owner and "<locals>" in self._function.qualname
        # The parameters whose hint has metadata of its own, and then their `Field(...)` default.
        self._merged: list[str] = []

    def plan(self, description: Description, *, is_dispatched: bool) -> CallPlan:
        """Plan the call. Unless it `is_dispatched`, leave out what only a running call needs."""
        tool = self._tool
        candidate, spec, omissible = tool.candidate, tool.spec, description.omissible
        target = self._target(self._function, is_wrapped=candidate.is_wrapped)
        namesakes = self._function.point.scope.bindings[self._function.name]
        functions = (each.node for each in namesakes if isinstance(each, FunctionBinding))
        if any("overload" in map(last_name, each.decorators) for each in functions):
            # A type checker sees only the overloads, and the schema is that of the implementation.
            untyped = f"{reference('typing', 'cast')}({ANY}, {target.function})"
            target = target._replace(function=untyped)
        returns = self._typed.hint(candidate.function.node.returns, tool.signature.point)
        if _GENERATOR.match(returns):
            # The runtime collects what a generator yields, so the hint is not the result's type.
            returns, target = ANY, target._replace(is_async=False)
        # A decorator may change what a call returns, and only a type checker would know.
        is_undecorated = tool.binder in ("staticmethod", "classmethod") or all(
            decorator.marker for decorator in candidate.decorators
        )
        has_classes = tool.model or description.flattened or self._replaced(deep=False)
        frozen = None if has_classes else plain.freeze(description.core_schema)
        validator, has_object_union = frozen or (None, False)
        is_exact = validator is None
        fields = tuple(self._field(each, is_exact, omissible) for each in spec.parameters)
        model = self._model()
        owner = self._owner.source if self._owner else None
        result, about_result = self._result_type() if is_dispatched else (None, {})
        # These keys are part of the stored format. An empty value is left out.
        entry = {
            "owner": owner,
            "nested": self._is_nested,
            "source": spec.source,
            "live": {field.name: field.live_parts for field in fields if field.live_parts},
            "merged": self._merged,
            "model": model,
            "imports": is_exact and self._deferred_imports(fields),
            **about_result,
            # The parameters whose Python default overrides a default in their type.
            "own_defaults": is_exact and own_defaults(spec),
            # Whether a class that does not set `extra` refuses unknown keys.
            "closed": is_exact and spec.closes_classes,
            "nulls_first": has_object_union,
            "flattened": description.flattened,
            "validator": validator,
            "async": spec.is_async,
            "options": dict(sorted(spec.options.items())),
            # These three tell `verify` what it cannot compare, and how to read the docstring.
            "advertised": self._handwritten(),
            "described": tool.has_own_description,
            "style": None if spec.style in get_args(OwnStyle) else spec.style,
            "hidden": [
                {"name": h.name, "required": h.required, "kind": h.kind, "marker": h.marker}
                for h in spec.hidden
            ],
            "contexts": self._contexts(),
            # These two are for the stale guard where there is no source. `supplied` says that the
            # function's parameters differ from the tool's, as where a decorator supplies some.
            "marked": self._marked_options(),
            "supplied": bool(tool.has_supplied or candidate.bound or tool.convention == "mapping"),
            "checksums": is_dispatched and self._checksums(),
        }
        return CallPlan(
            name=spec.name,
            target=target,
            async_target=self._async_target(),
            receiver=self._receiver(),
            fields=fields,
            model=reference(*model.split(":")) if model else None,
            fresh_defaults=dict.fromkeys(omissible, "None") | self._mutable_defaults(),
            arguments=call_arguments(self._exact, tool, self._report, target.function, is_exact),
            hidden_fields=self._hidden_fields(),
            returns=returns,
            call_returns=returns if is_undecorated else ANY,
            result=result,
            owner=owner,
            evaluates_hints=is_exact,
            entry=json.dumps({key: value for key, value in entry.items() if value}),
        )

    def _checksums(self) -> dict[str, list[str]]:
        hidden = {each.name for each in self._tool.spec.hidden}
        found = tool_declarations(self._interpreter, self._tool.candidate, hidden)
        # Output without a checksum would differ from that of a Python which can parse the module.
        for module in (each.module for each in found if not each.checksum):
            message = f"this Python cannot parse {module}: correct it, or build with a newer Python"
            self._report.add(SYNTAX_ERROR, message)
        return {module: stored for module, *stored in found}

    def _result_type(self) -> tuple[str | None, dict[str, object]]:
        """Return the type that the serializer is given, and what the entry says of it."""
        annotation, point = self._tool.candidate.function.node.returns, self._tool.signature.point
        try:
            hint = Unparser(self._interpreter, exact=True, is_result=True).hint(annotation, point)
        except NoSourceForm:
            return None, {"live_result": True}
        if annotation is None or hint == ANY or not REFERENCE.search(hint):
            return None if hint == ANY else hint, {}
        # Where the type cannot be read to its end, run time finds the rest of these in the source.
        with self._interpreter.recording(Provenance()) as provenance, suppress(NotStaticError):
            self._interpreter.annotation(annotation, point)
        imports = map(_deferred_import, _for_type_checkers(provenance, is_written=True))
        return hint, {"result_imports": sorted({*filter(None, imports)})}

    def _replaced(self, *, deep: bool) -> tuple[str, ...]:
        """List the parameters that have a type which the settings replace."""
        return tuple(
            name
            for name, parameter in self._tool.signature.visible.items()
            if any(each.replaced for each in parameter.provenance.reach(into_definitions=deep))
        )

    def _handwritten(self) -> tuple[str, ...]:
        """List the parameters whose schema comes from the settings or an explicit schema."""
        tool = self._tool
        if tool.spec.explicit_schema is not None:
            return tuple(each.name for each in tool.spec.parameters)
        if any(provenance.replaced for provenance in tool.model_provenance.reach()):
            return tuple(tool.spec.model.model_fields)
        return self._replaced(deep=True)

    def _marked_options(self) -> tuple[str, ...]:
        """List the options that `@tool` stores on the function with the value that is frozen."""
        frozen, marked = self._tool.spec.options, []
        match self._tool.candidate.markers:
            case [marker] if marker.framework is frameworks.TOOLFREEZE:
                for name in sorted(name for name in frozen if name in marker.keywords):
                    with suppress(NotStaticError):
                        value = self._interpreter.evaluate(*marker.keywords[name])
                        if OPTIONS[name].normalize(value) == frozen[name]:
                            marked.append(name)
        return tuple(marked)

    def _contexts(self) -> tuple[str, ...]:
        """List the hidden parameters that take a framework's own context."""
        tool = self._tool
        given = {
            name
            for marker in tool.candidate.markers
            for name in context_parameters(marker, tool.signature.passed)
        }
        return tuple(
            each.name
            for each in tool.spec.hidden
            if each.name in given or frameworks.is_context((each.kind or "").replace(":", "."))
        )

    def _hidden_fields(self) -> tuple[ArgumentField, ...]:
        tool, point = self._tool, self._tool.signature.point
        hints = {param.name: param.annotation for param in tool.candidate.function.node.params}
        return tuple(
            ArgumentField(h.name, self._typed.hint(hints.get(h.name), point), h.required)
            for h in tool.spec.hidden
        )

    def _receiver(self) -> str | None:
        if owner := self._owner:
            is_importable = self._typed.is_importable(owner)
            return f"instance: {reference(owner.module, owner.qualname) if is_importable else ANY}"
        if self._is_nested:
            return f"function: {reference('collections.abc', 'Callable')}[..., {ANY}]"
        return None

    def _target(self, function: FunctionBinding, *, is_wrapped: bool) -> CallTarget:
        """`is_wrapped` means that a framework's marker has replaced the function with an object."""
        is_async = function.node.is_async
        if self._owner:
            is_main = function is self._function
            name = (is_main and self._tool.entry_method) or function.name
            if name.startswith("__") and not name.endswith("__"):
                name = f"_{self._owner.name.lstrip('_')}{name}"
            unwrapped = f"{support('method_of')}(instance, {literal(name)})"
            return CallTarget(unwrapped if is_wrapped else f"instance.{name}", is_async)
        if self._is_nested:
            return CallTarget("function", is_async)
        text = looked_up(function.module, function.qualname)
        if self._class:
            text = looked_up(self._class.module, f"{self._class.qualname}.{function.name}")
        return CallTarget(f"{support('function_of')}({text})" if is_wrapped else text, is_async)

    def _async_target(self) -> CallTarget | None:
        candidate = self._tool.candidate
        variant = candidate.async_variant
        if variant is None:
            return None
        if variant.point.scope is candidate.function.point.scope and not self._is_nested:
            return self._target(variant, is_wrapped=False)
        if variant.point.scope.kind == "module" and not self._receiver():
            return CallTarget(looked_up(variant.module, variant.name), is_async=True)
        message = f"its coroutine {variant.name} has no import path, and is not used"
        self._report.add(DROPPED_OPTION, message)
        return None

    def _model(self) -> str | None:
        """Return the `module:qualname` of the argument model."""
        if self._tool.model is None:
            return None
        symbol = self._interpreter.names.symbol(*self._tool.model)
        if isinstance(symbol, Binding) and self._exact.is_importable(symbol):
            return symbol.source
        if isinstance(symbol, ExternalSymbol) and symbol.path:
            return f"{symbol.module}:{symbol.path}"
        message = "its argument model has no import path: define it at top level"
        self._report.add(LOCAL_CLASS, message)
        return None

    def _field(self, parameter: Parameter, is_exact: bool, omissible: list[str]) -> ArgumentField:
        name = parameter.name
        declared = self._tool.signature.visible.get(name)
        required = parameter.default is Absent.NONE and name not in omissible
        if declared is None or declared.node.annotation is None:
            # Its type comes from a schema written by hand, or the missing hint is ignored.
            return ArgumentField(name, ANY, required)
        annotation, point = declared.node.annotation, declared.point
        if not is_exact:
            return ArgumentField(name, self._typed.hint(annotation, point), required)
        is_in_hint = declared.has_field_default or declared.validates_default
        default = declared.node.default if is_in_hint else None
        try:
            hint = self._exact.hint(annotation, point)
        except NoSourceForm:
            self._check_reachable(declared)
            live: tuple[LivePart, ...] = ("annotation", "default") if default else ("annotation",)
            return ArgumentField(name, self._typed.hint(annotation, point), required, live)
        try:
            if default and declared.has_field_default:
                own, hint = hint, self._exact.annotated(hint, [default], point)
                if hint != own and parameter.annotation.__metadata__[1:]:
                    self._merged.append(name)
            elif default:
                value = self._exact.value(default, point)
                field = f"{reference('pydantic', 'Field')}(default={value})"
                hint = f"{reference('typing', 'Annotated')}[{hint}, {field}]"
        except NoSourceForm:
            return ArgumentField(name, hint, required, ("default",))
        return ArgumentField(name, hint, required)

    def _check_reachable(self, declared: VisibleParameter) -> None:
        """Report the names that an annotation read from the live function would not find."""
        name, top = declared.parameter.name, declared.point.scope.top
        if all(each.name != name for each in self._tool.candidate.function.node.params):
            message = f"the type of its key {name} has no import path: define it at top level"
            self._report.add(LOCAL_CLASS, message, name)
            return
        is_string = declared.provenance.quoted or any(
            isinstance(each, ImportBinding) and each.origin == "__future__"
            for each in top.bindings.get("annotations", ())
        )
        for binding in filter(None, (use.binding for use in declared.provenance.uses)):
            is_local = (
                binding.point.scope.kind != "module"
                and not isinstance(binding, TypeParamBinding)
                and not self._exact.is_importable(binding)
            )
            is_absent = self._interpreter.names.branches.is_type_checking_only(binding.point)
            if (is_string and is_local) or is_absent:
                message = (
                    f"parameter {name}: {binding.name} cannot be reached from an annotation that "
                    "is a string at run time: define it at top level"
                )
                self._report.add(LOCAL_CLASS, message, name)

    def _deferred_imports(self, fields: tuple[ArgumentField, ...]) -> list[tuple[str, str, str]]:
        """List the TYPE_CHECKING imports that real classes, or live annotations, will look up."""
        tool = self._tool
        live = {field.name for field in fields if field.live_parts}
        roots = [(name, each.provenance) for name, each in tool.signature.visible.items()]
        imports = set()
        for name, root in [*roots, (None, tool.model_provenance)]:
            for binding in _for_type_checkers(root, is_written=name not in live):
                if found := _deferred_import(binding):
                    imports.add(found)
                else:
                    message = f"{binding.dotted} is defined only for type checkers"
                    self._report.add(LOCAL_CLASS, message, name)
        return sorted(imports)

    def _mutable_defaults(self) -> dict[str, str]:
        defaults = {}
        for parameter in self._tool.spec.parameters:
            declared = self._tool.signature.visible.get(parameter.name)
            if not (declared and (default := declared.node.default)):
                continue
            # A default that is given by name is shared on purpose.
            is_shared = isinstance(default, Name | Attribute)
            if not is_shared and isinstance(parameter.default, list | dict | set):
                with suppress(NoSourceForm):
                    defaults[parameter.name] = self._exact.value(default, declared.point)
        return defaults
