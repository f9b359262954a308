"""Reads a call that registers a function which it is given by name.

A function that arrives any other way, such as in a list, is found by `flow`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .. import frameworks
from ..evaluate.names import Either, Names, Symbol
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    ClassBinding,
    FunctionBinding,
    ProgramPoint,
)
from ..frameworks.interface import Container, Factory
from ..frameworks.roles import Role
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Name
from ..source.walk import callee, calls, dotted, is_none, last_name
from . import tool_classes
from .arguments import Placed, keywords_of
from .candidates import (
    AmbiguousName,
    CallSite,
    Candidate,
    InlineWrapper,
    Obstacle,
    Rank,
    UnfollowedCall,
    UnknownAsyncVariant,
    UnlistedRegistrar,
)
from .definitions import Definitions
from .markers import Marker, Markers, starts_with_constant

# The kinds of argument that can be a function.
_MAY_HOLD_FUNCTIONS = (Name, Attribute, Call, nodes.Subscript, nodes.IfExp, nodes.Lambda)


class Registrations:
    """Reads each call for the tools that it registers."""

    def __init__(self, names: Names, markers: Markers) -> None:
        self._names = names
        self._markers = markers
        self._definitions = Definitions(names, markers)

    def made_by(self, call: Call, point: ProgramPoint) -> Iterator[Candidate | CallSite]:
        """Yield the candidates that a call registers, or the call if it has no known function."""
        name = last_name(call.func)
        if self._may_register(call, point) and (marker := self._markers.registrar(call, point)):
            if not isinstance(marker.api, Container):
                yield from self._through_factory(marker, call, point)
        elif name and self._markers.may_be_helper(name):
            yield from self._through_helper(call, point)

    def _may_register(self, call: Call, point: ProgramPoint) -> bool:
        """Tell whether a call has a function to give, and goes to a framework's name or an alias.

        A function that is only listed under `decorators` is read as a helper instead.
        """
        arguments = (*call.args, *(each.value for each in call.keywords))
        if not any(isinstance(each, _MAY_HOLD_FUNCTIONS) for each in arguments):
            return False
        if isinstance(call.func, Call):
            return True
        if last_name(call.func) in frameworks.API_NAMES:
            return True
        return any(
            isinstance(each, AssignBinding)
            or each.dotted.rpartition(".")[2] in frameworks.API_NAMES
            for each in _alternatives(self._names.symbol(call.func, point))
        )

    def _through_factory(
        self, marker: Marker, call: Call, point: ProgramPoint
    ) -> Iterator[Candidate | CallSite]:
        marker, function, variant = _take_functions(marker)
        if marker.api and "json-handler" in marker.api.keywords.values():
            yield UnfollowedCall(call, point, marker.written, "a handler of raw requests")
            return
        if function is None:
            return
        expr, _ = function
        if isinstance(expr, Constant | nodes.FString):
            # This call only makes a decorator.
            return
        for each in self._follow(function, marker, call, point):
            if not (variant and isinstance(each, Candidate)):
                yield each
            elif isinstance(symbol := self._names.symbol(*variant), FunctionBinding):
                yield replace(each, async_variant=symbol)
            else:
                yield each.blocked_by(UnknownAsyncVariant())

    def _through_helper(self, call: Call, point: ProgramPoint) -> Iterator[Candidate]:
        """Yield the function in a call such as `register_tool("name", function)`."""
        written = dotted(call.func) or ""
        helper = self._names.symbol(call.func, point)
        is_listed = self._markers.is_listed(written, helper)
        parameters: list[str | None] = []
        if isinstance(helper, FunctionBinding):
            if not (is_listed or self._definitions.uses_marker(helper)):
                return
            parameters = [p.name for p in helper.node.params if p.name not in ("self", "cls")]
        elif not is_listed:
            return
        args = [(arg, point) for arg in call.args]
        keywords = dict(zip(parameters, args, strict=False))
        keywords |= keywords_of(self._names, call.keywords, point)
        marker = Marker(written, symbol=helper, keywords=keywords)
        unlisted = (UnlistedRegistrar(helper.dotted if helper else written),)
        for target in [*args, *keywords.values()]:
            if not isinstance(self._names.symbol(*target), FunctionBinding):
                continue
            followed = self._follow(target, marker, call, point)
            tools = [each for each in followed if isinstance(each, Candidate)]
            for each in tools:
                yield each if is_listed else replace(each, rank=Rank.SUSPECTED, obstacles=unlisted)
            if tools:
                return

    def _follow(
        self, target: Placed, marker: Marker, call: Call, point: ProgramPoint
    ) -> Iterator[Candidate | UnfollowedCall]:
        """Yield a candidate for each function that an argument of `call` may be."""
        expr, where = target
        symbol = self._names.symbol(expr, where)
        functions = [each for each in _alternatives(symbol) if isinstance(each, FunctionBinding)]
        obstacles: list[Obstacle] = []
        if isinstance(symbol, Either):
            obstacles.append(AmbiguousName(dotted(expr) or ""))
        elif not functions:
            value, where = self._names.expand(expr, where)
            if isinstance(value, Call) and self._makes_tool(value, where):
                return
            wrapped = (self._names.symbol(arg, where) for c in calls(value) for arg in c.args[:1])
            functions = [each for each in wrapped if isinstance(each, FunctionBinding)][:1]
            if not any(_is_rebound_to(symbol, each) for each in functions):
                obstacles.append(InlineWrapper(dotted(callee(value)) or "an expression"))
        if not functions:
            yield UnfollowedCall(call, point, marker.written, dotted(expr) or "an expression")
        rank = Rank.CONFIGURED if marker.args or marker.keywords else Rank.LISTED
        for function in functions:
            candidate = self._definitions.candidate(function, rank).blocked_by(*obstacles)
            is_conditional = candidate.is_conditional or self._definitions.is_conditional(point)
            yield replace(
                candidate,
                registrar=marker,
                is_conditional=is_conditional,
                call=call,
                read_from=(point,),
            )

    def _makes_tool(self, call: Call, point: ProgramPoint) -> bool:
        """Tell whether a call makes a tool, which is then found at that call or at its class."""
        symbol = self._names.symbol(call.func, point)
        if isinstance(symbol, ClassBinding) and tool_classes.base_of(self._names, symbol):
            return True
        return self._markers.registrar(call, point) is not None


def _alternatives(symbol: Symbol | None) -> tuple[Symbol, ...]:
    return symbol.options if isinstance(symbol, Either) else (symbol,) if symbol else ()


def _is_rebound_to(symbol: Symbol | None, function: FunctionBinding) -> bool:
    """Tell whether `symbol` is the `f` of `f = decorator(f)`, where that name can be imported."""
    return (
        isinstance(symbol, Binding)
        and symbol.source == function.source
        and function.point.scope.kind != "function"
    )


def _take_functions(marker: Marker) -> tuple[Marker, Placed | None, Placed | None]:
    """Split a factory's call into its options, the tool's function and its async variant."""
    args, keywords = list(marker.args), dict(marker.keywords)

    def take(*roles: Role) -> Placed | None:
        key = next((key for key in keywords if key and marker.role(key) in roles), None)
        return keywords.pop(key) if key else None

    if isinstance(marker.api, Factory) and marker.api.leading_name and starts_with_constant(args):
        args[:2] = reversed(args[:2])
    function = take("function", "function-or-name") or (args.pop(0) if args else None)
    if isinstance(marker.api, Factory):
        keywords = replace(marker, args=tuple(args)).by_position() | keywords
        args = []
    variant = take("async-variant")
    functions = [(expr, at) for expr, at in filter(None, (function, variant)) if not is_none(expr)]
    function, variant, *_ = *functions, None, None
    return replace(marker, args=tuple(args), keywords=keywords), function, variant
