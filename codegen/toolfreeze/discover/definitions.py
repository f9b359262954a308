"""Makes a candidate of a function's definition, following what later happens to its name."""

from __future__ import annotations

from dataclasses import replace

from ..evaluate.names import Names
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    DefinitionBinding,
    FunctionBinding,
    LoopBinding,
    ParamBinding,
    ProgramPoint,
)
from ..source.nodes import Call, Expr, Name, Return
from ..source.walk import own_calls
from .arguments import Placed
from .candidates import (
    AmbiguousName,
    Candidate,
    CopiedSignature,
    Decorator,
    LostName,
    Obstacle,
    Rank,
    UnfollowedCall,
)
from .markers import Markers

_MAX_CALLS_DEEP = 2


class Definitions:
    """Reads the definitions of functions that may be tools, or may register them."""

    def __init__(self, names: Names, markers: Markers) -> None:
        self._names = names
        self._markers = markers

    def candidate(self, function: FunctionBinding, rank: Rank) -> Candidate:
        """Build the candidate for a function, with all of its decorators."""
        applied = [(expr, function.point) for expr in function.node.decorators]
        obstacles: tuple[Obstacle, ...] = ()
        if function.point.scope.kind != "function":
            bindings, wrappers = self.final_bindings(function)
            applied = wrappers + applied
            if function not in bindings:
                obstacles = (LostName(is_defined=bool(bindings)),)
            elif len(bindings) > 1:
                obstacles = (AmbiguousName(function.name),)
        decorators = tuple(Decorator(*each, self._markers.decorator(*each)) for each in applied)
        points = [function.point, *(each.point for each in decorators)]
        is_conditional = any(map(self.is_conditional, points)) or any(
            each.marker and each.marker.is_conditional for each in decorators
        )
        return Candidate(
            function, rank, decorators, is_conditional=is_conditional, obstacles=obstacles
        )

    def final_bindings(self, function: FunctionBinding) -> tuple[list[Binding], list[Placed]]:
        """Return what a function's name may hold in the end, and the decorators on the way.

        It looks through each `f = decorator(f)`.
        """
        names, scope = self._names, function.point.scope
        if len(scope.bindings[function.name]) == 1 and not function.point.guards:
            return [function], []
        bindings = names.final(scope, function.name)
        wrappers: list[Placed] = []
        match bindings:
            # After `if enabled: f = mark(f)`, both bindings lead to the same function.
            case [AssignBinding(value=Call() as call) as latest, earlier] if (
                earlier is function and self._markers.registrar(call, latest.point)
            ):
                bindings = [latest]
        while True:
            match bindings:
                case [AssignBinding(value=Call(head, [Name(name), *rest], keywords)) as last] if (
                    name == function.name
                ):
                    decorator = Call(head, tuple(rest), keywords) if rest or keywords else head
                    wrappers.append((decorator, last.point))
                    bindings = names.branches.reaching(scope.bindings[name], last.point)
                case _:
                    return bindings, wrappers

    def is_conditional(self, point: ProgramPoint) -> bool:
        """Tell whether a point is under an `if` whose outcome is known only at run time."""
        guards = tuple(guard for guard in point.guards if guard.kind == "if")
        return self._names.branches.runs(ProgramPoint(point.scope, point.at, guards)) is None

    def unwrapped(self, candidate: Candidate, site: Expr) -> Candidate | UnfollowedCall:
        """Follow `@wraps(original)`, since a framework reads the signature of the original.

        `site` is the decorator or the call that makes the candidate a tool.
        """
        wrapper = candidate.function
        for expr, point, _ in candidate.decorators if candidate.markers else ():
            if not isinstance(expr, Call):
                continue
            head = self._names.symbol(expr.func, point)
            if head is None or head.dotted != "functools.wraps":
                continue
            original = self._names.symbol(expr.args[0], point) if expr.args else None
            if isinstance(original, ParamBinding | LoopBinding):
                marker = candidate.markers[-1]
                return UnfollowedCall(site, point, marker.written, wrapper.name)
            if (
                isinstance(original, FunctionBinding)
                and not (expr.args[1:] or expr.keywords or original.node.decorators)
                and (original.point.scope.kind == "class") == (point.scope.kind == "class")
            ):
                return replace(candidate, function=original, wrapper=wrapper)
            candidate = candidate.blocked_by(CopiedSignature())
        return candidate

    def uses_marker(self, function: DefinitionBinding, depth: int = 0) -> bool:
        """Tell whether a function uses a marker, itself or in a call whose result it returns."""
        for point, statement in function.inner.statements:
            match statement:
                case Return(Call(head)) if depth < _MAX_CALLS_DEEP:
                    called = self._names.symbol(head, point)
                    if isinstance(called, FunctionBinding) and self.uses_marker(called, depth + 1):
                        return True
            if any(self._markers.registrar(call, point) for call in own_calls(statement)):
                return True
        return any(
            any(self._markers.decorator(expr, each.point) for expr in each.node.decorators)
            or self.uses_marker(each, depth)
            for each in function.inner.definitions
        )
