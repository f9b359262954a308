"""Reads a function's parameters: those that the model fills, and those that are hidden from it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field
from pydantic.fields import FieldInfo

from ..evaluate import hints, trusted
from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import Hiding
from ..evaluate.interpreter import Interpreter
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import Binding, ProgramPoint
from ..evaluate.special_forms import default_of, may_make_field
from ..model.spec import Absent, Parameter
from ..runtime.table import Hidden
from ..schema.recorded import recorded_type
from ..source.nodes import Expr, Name, Opaque, Param
from ..source.walk import calls, last_name, used_names
from .arguments import Declared, declared_by
from .options import ToolOptions


@dataclass(frozen=True)
class VisibleParameter:
    """A parameter that the model fills, with what its dispatch code needs to know of it.

    Attributes:
        point: Where its annotation is evaluated. A TypedDict's key has that of its class.
        validates_default: Whether its type asks for its plain default to be validated.
        possible_injector: Another package's function that makes its default.
    """

    node: Param
    point: ProgramPoint
    parameter: Parameter
    provenance: Provenance
    has_field_default: bool
    possible_injector: str | None
    validates_default: bool = False


@dataclass(frozen=True)
class Signature:
    """A tool's parameters, apart from `self` and those that a decorator supplies.

    Attributes:
        point: Where its annotations and defaults are evaluated.
        passed: Those that dispatch passes, in order.
        variadic: `*args` and `**kwargs`, unless a TypedDict gives its keys.
        visible: Those that the model fills. It is empty if an argument model describes them.
        unreadable: Those that would be visible, but whose type is not known from source.
    """

    point: ProgramPoint
    passed: tuple[Param, ...]
    variadic: tuple[Param, ...]
    hidden: tuple[Hidden, ...]
    visible: Mapping[str, VisibleParameter]
    unreadable: Mapping[str, NotStaticError]

    @property
    def takes_any_keyword(self) -> bool:
        """Whether it has `**kwargs`."""
        return any(param.kind == "**" for param in self.variadic)


def _with_description(hint: Any) -> Any:
    """Turn the description in `Annotated[str, {"description": ...}]` into a plain string."""
    for item in getattr(hint, "__metadata__", ()):
        if isinstance(item, dict) and isinstance(item.get("description"), str):
            return Annotated[hint, item["description"]]
    return hint


def _default_in_field(param: Param) -> Expr | None:
    """Find the default that a `Field(...)` in a parameter's own text gives."""
    for call in calls(*filter(None, (param.default, param.annotation))):
        if last_name(call.func) == "Field":
            named = (each.value for each in call.keywords if each.name == "default")
            if found := next(iter([*call.args[:1], *named]), None):
                return found
    return None


class SignatureReader:
    """Evaluates the annotations and defaults of parameters."""

    def __init__(self, interpreter: Interpreter, hiding: Hiding) -> None:
        self._interpreter, self._hiding = interpreter, hiding

    def read(
        self,
        params: Sequence[Param],
        options: ToolOptions,
        hidden_names: Collection[str],
        supplied: Collection[str],
    ) -> Signature:
        """Sort the parameters. The types of visible ones are not read if there is a model."""
        given, point = options.arguments, options.candidate.function.header
        names, own = self._interpreter.names, (e for e in params if e.name not in supplied)
        keys = (each for param in own for each in declared_by(names, param, point, given.types))
        spread = [each for each in keys if each.node.name not in supplied]
        variadic = tuple(each.node for each in spread if each.node.kind in ("*", "**"))
        passed = [each for each in spread if each.node not in variadic]
        hidden: list[Hidden] = []
        visible: dict[str, VisibleParameter] = {}
        unreadable: dict[str, NotStaticError] = {}
        for each in passed:
            param, is_fixed = each.node, each.node.name in given.fixed
            if is_fixed or param.name in hidden_names or self._hiding.is_hidden(param, each.point):
                hidden.append(self._hidden(param, each.point, is_fixed))
            elif given.model is None:
                try:
                    visible[param.name] = self._completed(each, options)
                except NotStaticError as problem:
                    unreadable[param.name] = problem
        kept = tuple(each.node for each in passed)
        return Signature(point, kept, variadic, tuple(hidden), visible, unreadable)

    def _completed(self, declared: Declared, options: ToolOptions) -> VisibleParameter:
        """Read a parameter from source, or from its recorded schema if some of it is not there."""
        recorded, is_in_marker = options.recorded, options.arguments.convention == "mapping"
        may_have = recorded.may_have("parameter")
        try:
            read = self._visible(declared.node, declared.point)
        except NotStaticError as problem:
            if not (may_have and (fact := recorded.parameter(declared, is_in_marker))):
                raise
            return self._recorded(declared, fact, problem.cause == "ambiguous")
        is_partial = may_have and any(each.dropped for each in read.provenance.reach())
        fact = recorded.parameter(declared, is_in_marker) if is_partial else None
        return self._recorded(declared, fact, False) if fact else read

    def _recorded(
        self, declared: Declared, fact: Mapping[str, Any], is_ambiguous: bool
    ) -> VisibleParameter:
        """Give a parameter its recorded schema. Its default still comes from source."""
        interpreter, (param, point, _) = self._interpreter, declared
        field: dict[str, Any] = {"alias": fact.get("alias")}
        if fact.get("optional"):
            value = self._constant(_default_in_field(param), point)
            is_known = value is not Absent.UNKNOWN
            field |= {"default": value} if is_known else {"default_factory": trusted.inert}
        hint: Any = Annotated[recorded_type(fact["schema"]), Field(**field)]
        is_field = bool(param.default and may_make_field(interpreter, param.default, point))
        default, injector = Absent.NONE, None
        if param.default and not is_field:
            default = self._constant(param.default, point)
            if default is Absent.UNKNOWN:
                injector = self._hiding.possible_injector(param.default, point)
        with interpreter.recording(Provenance()) as provenance:
            for name in sorted(used_names(*filter(None, (param.annotation, param.default)))):
                if isinstance(symbol := interpreter.names.symbol(Name(name), point), Binding):
                    provenance.uses[Provenance(symbol)] = None
        if is_ambiguous:
            # With no source form, the hint is taken from the function, whichever branch has run.
            param = replace(param, annotation=Opaque())
        parameter = Parameter(param.name, hint, default)
        return VisibleParameter(param, point, parameter, provenance, is_field, injector)

    def _constant(self, expr: Expr | None, point: ProgramPoint) -> Any:
        try:
            value = self._interpreter.evaluate(expr, point) if expr else ...
        except NotStaticError:
            return Absent.UNKNOWN
        return Absent.UNKNOWN if callable(value) or value is ... else value

    def _hidden(self, param: Param, point: ProgramPoint, is_fixed: bool) -> Hidden:
        # If it were left out, Python would pass the `Depends(...)` or `Field(...)` object itself.
        is_required = (
            is_fixed
            or param.default is None
            or self._hiding.is_injection(param.default, point)
            or may_make_field(self._interpreter, param.default, point)
        )
        kind = self._hiding.class_name(param.annotation, point)
        return Hidden(param.name, is_required, kind, self._hiding.marker(param, point))

    def _visible(self, param: Param, point: ProgramPoint) -> VisibleParameter:
        interpreter = self._interpreter
        with interpreter.recording(Provenance()) as provenance:
            hint = interpreter.annotation(param.annotation, point) if param.annotation else Any
            default, injector = self._default(param, point)
        hint = _with_description(hint)
        is_field = isinstance(default, FieldInfo)
        fields = (each for each in getattr(hint, "__metadata__", ()) if isinstance(each, FieldInfo))
        validates = bool(param.default) and not is_field and any(e.validate_default for e in fields)
        if validates:
            is_known = default is not Absent.UNKNOWN
            default = Field(default) if is_known else Field(default_factory=trusted.inert)
        own_default = Absent.NONE if is_field or validates else default
        parameter = Parameter(param.name, hints.with_default(hint, default), own_default)
        return VisibleParameter(param, point, parameter, provenance, is_field, injector, validates)

    def _default(self, param: Param, point: ProgramPoint) -> tuple[Any, str | None]:
        """Return a parameter's default, and any function of another package that makes it."""
        if param.default is None:
            return Absent.NONE, None
        value = default_of(self._interpreter, param.default, point)
        if value is trusted.inert:
            return Absent.UNKNOWN, self._hiding.possible_injector(param.default, point)
        return Absent.UNKNOWN if callable(value) or value is ... else value, None
