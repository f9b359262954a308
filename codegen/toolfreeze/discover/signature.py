"""Reads a function's parameters: those that the model fills, and those that it must not."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from pydantic.fields import FieldInfo

from ..evaluate import hints
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import ProgramPoint
from ..evaluate.standins import may_make_field
from ..model.diagnostics import Report
from ..model.spec import Absent, Parameter
from ..runtime.table import Hidden
from ..source.nodes import Param
from .hidden import Hiding

_RULES = {"unknown": "unknown-type", "ambiguous": "ambiguous-name", "own-schema": "own-schema"}


@dataclass
class Read:
    """A parameter that the model fills, with what its dispatch code needs to know of it."""

    node: Param
    parameter: Parameter
    provenance: Provenance
    has_field_default: bool = False


@dataclass
class Signature:
    point: ProgramPoint
    # Those that dispatch passes, in order: all but `self` and what a wrapper supplies.
    passed: list[Param] = field(default_factory=list)
    read: dict[str, Read] = field(default_factory=dict)
    hidden: list[Hidden] = field(default_factory=list)
    takes_any_keyword: bool = False


def explain(problem: NotStaticError, start: str) -> tuple[str, str]:
    """The rule and the message for a type that cannot be read, with the route to it."""
    route = " > ".join([start, *problem.route])
    remedy = "" if problem.cause == "ambiguous" else ". Say what to advertise under `types`"
    return _RULES[problem.cause], f"{route}: {problem}{remedy}"


class SignatureReader:
    def __init__(self, interpreter: Interpreter, hiding: Hiding, report: Report) -> None:
        self._interpreter = interpreter
        self._hiding = hiding
        self._report = report

    def read(
        self,
        params: list[Param],
        point: ProgramPoint,
        hidden: set[str],
        needs_hints: bool,
        has_model: bool,
    ) -> Signature:
        signature = Signature(point)
        for param in params:
            name = param["name"]
            if param["kind"] in ("*", "**"):
                signature.takes_any_keyword |= param["kind"] == "**"
                if needs_hints:
                    why = f"{param['kind']}{name} is left out of the schema"
                    self._report("variadic-parameter", why, name)
                continue
            signature.passed.append(param)
            if name in hidden or self._hiding.is_hidden(param, point):
                # Python would pass `Depends(...)` or `Field(...)` itself.
                default = param["default"]
                required = (
                    not default
                    or self._hiding.is_injection(default, point)
                    or may_make_field(self._interpreter, default, point)
                )
                kind = self._hiding.kind(param["annotation"], point)
                signature.hidden.append(Hidden(name, required, kind))
            elif not has_model:
                if param["annotation"] is None and needs_hints:
                    self._report("missing-hint", f"the parameter {name} has no type hint", name)
                try:
                    signature.read[name] = self._parameter(param, point)
                except NotStaticError as problem:
                    self._report(*explain(problem, f"parameter {name}"), name)
        return signature

    def _parameter(self, param: Param, point: ProgramPoint) -> Read:
        interpreter, name = self._interpreter, param["name"]
        with interpreter.noting(Provenance()) as provenance:
            hint = (
                interpreter.annotation(param["annotation"], point) if param["annotation"] else Any
            )
            default = self._default(param, point)
        is_field = isinstance(default, FieldInfo)
        parameter = Parameter(
            name, hints.with_default(hint, default), Absent.NONE if is_field else default
        )
        return Read(param, parameter, provenance, is_field)

    def _default(self, param: Param, point: ProgramPoint) -> Any:
        expr = param["default"]
        if expr is None:
            return Absent.NONE
        try:
            value = self._interpreter.evaluate(expr, point)
        except NotStaticError as problem:
            if problem.shapes_schema or may_make_field(self._interpreter, expr, point):
                raise
            if maker := self._hiding.unknown_call(expr, point):
                self._report(
                    "unknown-default",
                    f"the default of {param['name']} is made by {maker}(), which may be an "
                    "injection: if it is, list the parameter under `inject`",
                    param["name"],
                )
            return Absent.UNKNOWN
        return Absent.UNKNOWN if callable(value) or value is ... else value
