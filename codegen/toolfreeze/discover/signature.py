"""Reads a function's parameters: those that the model fills, and those that are hidden from it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field
from pydantic.fields import FieldInfo

from ..evaluate import hints, trusted
from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import Hiding
from ..evaluate.interpreter import Interpreter
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import ProgramPoint
from ..evaluate.standins import may_make_field
from ..model.spec import Absent, Parameter
from ..runtime.table import Hidden
from ..source.nodes import Param
from .arguments import Placed
from .given_arguments import GivenArguments
from .unpacked import Declared, keys_of, unpacked_type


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


def _validates_default(hint: Any) -> bool:
    items = getattr(hint, "__metadata__", ())
    return any(isinstance(each, FieldInfo) and each.validate_default for each in items)


class SignatureReader:
    """Evaluates the annotations and defaults of parameters."""

    def __init__(self, interpreter: Interpreter, hiding: Hiding) -> None:
        self._interpreter = interpreter
        self._hiding = hiding

    def read(
        self,
        params: Sequence[Param],
        point: ProgramPoint,
        hidden_names: Collection[str],
        given: GivenArguments,
    ) -> Signature:
        """Sort the parameters. The types of visible ones are not read if there is a model."""
        declared = list(self._declared(params, point, given.types))
        variadic = tuple(param for param, _ in declared if param.kind in ("*", "**"))
        passed = [each for each in declared if each.node not in variadic]
        hidden: list[Hidden] = []
        visible: dict[str, VisibleParameter] = {}
        unreadable: dict[str, NotStaticError] = {}
        for param, where in passed:
            if param.name in hidden_names or self._hiding.is_hidden(param, where):
                hidden.append(self._hidden(param, where, is_fixed=param.name in given.fixed))
            elif given.model is None:
                try:
                    visible[param.name] = self._visible(param, where)
                except NotStaticError as problem:
                    unreadable[param.name] = problem
        nodes = tuple(each.node for each in passed)
        return Signature(point, nodes, variadic, tuple(hidden), visible, unreadable)

    def _declared(
        self, params: Sequence[Param], point: ProgramPoint, types: Placed | None
    ) -> Iterator[Declared]:
        """Yield the parameters, with `**kwargs` replaced by its keys if source gives them."""
        names = self._interpreter.names
        for param in params:
            keys = (types if param.kind == "**" else None) or unpacked_type(names, param, point)
            yield from keys_of(names, *keys) if keys else [Declared(param, point)]

    def _hidden(self, param: Param, point: ProgramPoint, is_fixed: bool) -> Hidden:
        # If it were left out, Python would pass the `Depends(...)` or `Field(...)` object itself.
        is_required = (
            is_fixed
            or param.default is None
            or self._hiding.is_injection(param.default, point)
            or may_make_field(self._interpreter, param.default, point)
        )
        return Hidden(param.name, is_required, self._hiding.class_name(param.annotation, point))

    def _visible(self, param: Param, point: ProgramPoint) -> VisibleParameter:
        interpreter = self._interpreter
        with interpreter.recording(Provenance()) as provenance:
            hint = interpreter.annotation(param.annotation, point) if param.annotation else Any
            default, injector = self._default(param, point)
        hint = _with_description(hint)
        is_field = isinstance(default, FieldInfo)
        validates = bool(param.default) and not is_field and _validates_default(hint)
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
        try:
            value = self._interpreter.evaluate(param.default, point)
        except NotStaticError as problem:
            if problem.shapes_schema or may_make_field(self._interpreter, param.default, point):
                raise
            return Absent.UNKNOWN, self._hiding.possible_injector(param.default, point)
        return Absent.UNKNOWN if callable(value) or value is ... else value, None
